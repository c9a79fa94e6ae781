"""What a recogniser gives the vocabulary: its words with no list, and ways to weigh others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Floats
from wordctc.text.transcript import Transcript, Word


class Rewording(NamedTuple):
    """`text` in place of the hypothesis's words from number `first` to just before `stop`."""

    first: int
    stop: int
    text: str


class Rival(NamedTuple):
    """An entry's row in place of the hypothesis's words from number `first` to before `stop`."""

    first: int
    stop: int
    spoken: str  # the entry's reading
    cosine: float  # of its row with the acoustic embedding of those words


class Posteriors(NamedTuple):
    """A CTC layer's output for the chunk."""

    subwords: Subwords
    log_probs: Floats  # (T, subwords)


# From spans of words to their acoustic embeddings (spans, dim), of unit length, and each one's mean
# cosine with the rows of its own words (spans,).
Embed = Callable[[Sequence[tuple[int, int]]], tuple[Floats, Floats]]
# For each rewording, the nats by which a decoder prefers it to its own words, and their nats.
Force = Callable[[Sequence[Rewording]], Sequence[tuple[float, float]]]
# For each rival, the nats by which a word head's own search prefers it to the words that it chose.
Compete = Callable[[Sequence[Rival]], Sequence[float]]


@dataclass(frozen=True)
class Hypothesis:
    """One chunk of speech as it was recognised. The judge uses whichever evidence there is.

    The evidence refers to the words of `transcript` by their indices, so no word is ever taken out
    of it. Those that are context, or were made of a noise, are only left out of `kept`.
    """

    transcript: Transcript
    cased: bool = False  # the recogniser gives names their capitals, and other words none
    is_given: bool = False  # the words are from a transcript, and some may not have been said
    embed: Embed | None = None
    posteriors: Posteriors | None = None
    force: Force | None = None
    phones: Callable[[], Floats] | None = None  # a phone layer's log-probabilities (T, 1 + phones)
    compete: Compete | None = None  # replaces the judge, on a head that it did not learn from
    selected: Transcript | None = None  # by default, all of `transcript`
    # In a second decoding, in Latin letters: the foreign words that an entry may replace.
    stands_for: tuple[Word, ...] = ()

    @property
    def kept(self) -> Transcript:
        """The words that go into the recording's transcript, and that a list may edit."""
        return self.selected or self.transcript

    def only(self, wanted: Callable[[Word], bool]) -> "Hypothesis":
        """Keeping fewer words."""
        return replace(self, selected=self.kept.only(wanted))

    def retimed(self, times: Callable[[Word], tuple[float, float]]) -> "Hypothesis":
        transcript, kept = self.transcript.retimed(times), self.kept.retimed(times)
        stands_for = Transcript(self.stands_for).retimed(times).words
        return replace(self, transcript=transcript, selected=kept, stands_for=stands_for)


def heard_in(hypotheses: Sequence[Hypothesis]) -> Transcript:
    """The kept words of one chunk's hypotheses, in order of time."""
    parts = [hypothesis.kept for hypothesis in hypotheses if not hypothesis.stands_for]
    return reduce(Transcript.with_words_of, parts) if parts else Transcript()
