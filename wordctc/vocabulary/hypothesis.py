"""What a recogniser gives the vocabulary: its words with no list, and ways to weigh others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Floats
from wordctc.text.transcript import Transcript


class Rewording(NamedTuple):
    """`text` in place of the hypothesis's words from number `first` to just before `stop`."""

    first: int
    stop: int
    text: str


class Posteriors(NamedTuple):
    """A CTC layer's output for the chunk."""

    subwords: Subwords
    log_probs: Floats  # (T, subwords)


# From spans of words to the unit vectors of their sound (spans, dim), and each one's mean cosine
# with the rows of its own words (spans,).
Embed = Callable[[Sequence[tuple[int, int]]], tuple[Floats, Floats]]
# For each rewording, the nats by which a decoder prefers it to its own words, and their nats.
Force = Callable[[Sequence[Rewording]], Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class Hypothesis:
    """One chunk of speech as it was heard. The judge uses whichever evidence there is."""

    transcript: Transcript
    cased: bool = False  # the recogniser gives names their capitals, and other words none
    embed: Embed | None = None
    posteriors: Posteriors | None = None
    force: Force | None = None
    phones: Callable[[], Floats] | None = None  # a phone layer's log-probabilities (T, 1 + phones)
