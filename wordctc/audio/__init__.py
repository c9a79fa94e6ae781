"""From the bytes of a recording to chunks of speech at 16 kHz."""

from wordctc.audio.containers import opened
from wordctc.audio.reading import as_far_as_possible, read, stream
from wordctc.audio.sources import Source, source_of
from wordctc.audio.timeline import SAMPLE_RATE, Samples

__all__ = [
    "SAMPLE_RATE",
    "Samples",
    "Source",
    "as_far_as_possible",
    "opened",
    "read",
    "source_of",
    "stream",
]
