"""Endpointing: cutting live audio into phrases at each pause, or after 15 s without one.

No audio is dropped here, so a wrong cut costs some context or some delay, and never speech.
"""

from typing import NamedTuple

import numpy as np

from wordctc.audio.chunks import SILENT_DB, TICK_SECONDS, Chunk, quietest_tick
from wordctc.audio.envelopes import TICK, decibels
from wordctc.audio.timeline import SAMPLE_RATE, Samples

STEP_TICKS = 10  # decisions are this far apart, so they do not depend on the size of the blocks
PAUSE_TICKS = 50
PHRASE_TICKS = 1500  # the longest phrase
LOOKAHEAD_TICKS = 100  # the least audio that follows a cut which is made without a pause
CONTRAST_DB = 10.0  # audio with a smaller range of levels is taken for background noise
DEEPEST_DB = 60.0  # the range is limited to this, or digital silence would stretch it
QUIET_SHARE = 0.4  # a pause stays in this lowest part of the range
SPEECH_DB = 45.0  # a pause this near to the peak may be a quieter speaker, so the VAD checks it


class Phrase(NamedTuple):
    """The audio between two cuts. Times are seconds from the start of the stream."""

    samples: Samples  # from `start`, including the audio that had arrived after `stop`
    start: float
    stop: float

    @property
    def chunk(self) -> Chunk:
        """The samples as a chunk, without any incomplete tick at the end."""
        count = len(self.samples) // TICK
        return Chunk(self.samples[: count * TICK], self.start + TICK_SECONDS * np.arange(count))


class Endpointer:
    """Holds the audio since the last cut. It waits `lookahead` ticks more after a pause."""

    def __init__(self, lookahead: int = 0) -> None:
        self._lookahead = lookahead
        self._held: Samples = np.zeros(0, np.float32)
        self._start = 0  # samples before `_held`
        self._examined = 0  # ticks of `_held`
        self.has_signal = False  # whether anything in `_held` stands out from the background

    @property
    def open(self) -> Phrase:
        """The phrase that has not ended yet."""
        return self._phrase(len(self._held), len(self._held))

    def feed(self, samples: Samples) -> list[Phrase]:
        """Take the next (samples,), and return the phrases that they end."""
        if len(samples):
            self._held = np.concatenate([self._held, samples])
        phrases = []
        while len(self._held) >= (self._examined + STEP_TICKS) * TICK:
            self._examined += STEP_TICKS
            if cut := self._examine(self._held[: self._examined * TICK].reshape(-1, TICK)):
                phrases.append(self._cut(cut * TICK, self._examined * TICK))
        return phrases

    def flush(self) -> Phrase:
        """End the open phrase where the audio does."""
        return self._cut(len(self._held), len(self._held))

    def _examine(self, ticks: Samples) -> int | None:
        """The tick at which to cut, if it is time to."""
        level = decibels(ticks, 5)
        peak = level.max()
        floor = max(level.min(), peak - DEEPEST_DB, SILENT_DB)
        self.has_signal = bool(peak - floor >= CONTRAST_DB)
        quiet = level[: max(0, len(ticks) - self._lookahead)] < floor + QUIET_SHARE * (peak - floor)
        if self.has_signal and quiet[-PAUSE_TICKS:].all() and not quiet.all():
            pause = self.open.chunk[len(quiet) - PAUSE_TICKS : len(quiet)]
            if pause.peak < peak - SPEECH_DB or not pause.is_speech:
                return len(quiet) - PAUSE_TICKS // 2
        is_long = len(ticks) + STEP_TICKS > PHRASE_TICKS
        return quietest_tick(ticks, LOOKAHEAD_TICKS) if is_long else None

    def _cut(self, stop: int, reach: int) -> Phrase:
        phrase = self._phrase(stop, reach)
        self._held, self._start = self._held[stop:], self._start + stop
        self._examined = (reach - stop) // TICK
        self.has_signal = self._examined > PAUSE_TICKS  # a guess, until the rest is examined
        return phrase

    def _phrase(self, stop: int, reach: int) -> Phrase:
        times = self._start / SAMPLE_RATE, (self._start + stop) / SAMPLE_RATE
        return Phrase(self._held[:reach], *times)
