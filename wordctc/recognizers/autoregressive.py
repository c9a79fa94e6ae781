"""The back end for TDT and Whisper, whose decoders write one token at a time.

An added word is scored by forcing its tokens through the decoder in place of the decoder's own.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from rapidfuzz.distance import Prefix
from tokenizers import Tokenizer

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.recognizers.forcing import Continuation, Decoding, force
from wordctc.recognizers.timing import in_seconds
from wordctc.recognizers.tokens import OPENERS, words_of_tokens
from wordctc.runtime.concurrency import Lazy
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.hypothesis import Hypothesis, Rewording

FOLLOWING_TOKENS = 2  # forced after an entry, so that it cannot leave some audio unexplained
FLOOR_NATS = -30.0  # forcing stops when an entry is this far behind the decoder's own words
SLACK_NATS = 4.0  # forcing may score the decoder's own words at most this much below decoding


class TokenDecoder(Protocol):
    @property
    def languages(self) -> Collection[str]: ...

    def __call__(self, frames: Frames, language: Language, /) -> Decoding: ...


class Autoregressive:
    """A `Backend`. A word is taken to start `lead` seconds before its first token's frame."""

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer,
        opener: Callable[[], TokenDecoder],
        lead: float,
    ) -> None:
        self.encoder, self.tokenizer, self.decoder, self._lead = (
            encoder,
            tokenizer,
            Lazy(opener),
            lead,
        )

    @property
    def languages(self) -> Collection[str]:
        return self.decoder().languages

    def prepare(self) -> None:
        self.decoder()

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        timed = partial(
            in_seconds,
            times=frames.times.tolist(),
            step=self.encoder.frame_seconds,
            shift=(self._lead, 0.0),
        )
        return hypothesis_of(self.decoder()(frames, language), self.tokenizer, timed)


def hypothesis_of(
    decoding: Decoding, tokenizer: Tokenizer, timed: Callable[[Transcript], Transcript]
) -> Hypothesis:
    """Turn a decoded chunk into a `Hypothesis`. `timed` converts frame numbers to seconds."""
    words, edges = words_of_tokens(decoding.tokens, tokenizer)
    score = sum(token.nats for token in decoding.tokens)
    transcript = timed(Transcript(tuple(words), score, language=decoding.language))
    return Hypothesis(transcript, cased=True, force=_Forcing(decoding, tokenizer, edges))


class _Contest(NamedTuple):
    """An entry's tokens and the decoder's own, from where they differ, with the same ending."""

    entry: Continuation
    own: Continuation
    written: float  # the log-probability of the decoder's own tokens when it wrote them
    least: float  # a lower bound on their log-probability when they are forced


@dataclass(frozen=True)
class _Forcing:
    """A `Force`: it scores each rewording against the words that the decoder wrote."""

    decoding: Decoding
    tokenizer: Tokenizer
    edges: Sequence[int]  # the index of each word's first token, then the number of tokens

    def __call__(self, rewordings: Sequence[Rewording]) -> list[tuple[float, float]]:
        # SentencePiece adds the space before a text by itself, and byte-level BPE does not.
        opening = self.tokenizer.encode("a", add_special_tokens=False).tokens[0]
        space = "" if opening.startswith(OPENERS) else " "
        contests = [self._contest(r._replace(text=space + r.text)) for r in rewordings]
        wanted = [each for contest in contests for each in contest[:2]]
        totals = dict(zip(wanted, force(self.decoding, wanted), strict=True))
        return [
            (max(FLOOR_NATS, totals[entry] - max(totals[own], least)) * (entry != own), written)
            for entry, own, written, least in contests
        ]

    def _contest(self, rewording: Rewording) -> _Contest:
        first, stop = self.edges[rewording.first], self.edges[rewording.stop]
        own = [token.id for token in self.decoding.tokens[first:stop]]
        ids = self.tokenizer.encode(rewording.text, add_special_tokens=False).ids
        shared = Prefix.similarity(own, ids)
        following = self.decoding.following(stop, FOLLOWING_TOKENS)
        place = first + shared
        least = self._nats(place, stop + len(following)) - SLACK_NATS
        entry, theirs = (
            Continuation(place, (*each[shared:], *following), least + FLOOR_NATS)
            for each in (ids, own)
        )
        return _Contest(entry, theirs, self._nats(place, stop), least)

    def _nats(self, first: int, stop: int) -> float:
        return sum(token.nats for token in self.decoding.tokens[first:stop])
