"""The back ends that write a token at a time, whose decoders can be forced to write others."""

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

FOLLOWING_TOKENS = 2  # are forced too, or an entry could leave some of the sound unexplained
FLOOR_NATS = -30.0  # an entry that falls so far behind is given up
SLACK_NATS = 4.0  # the most that forcing may take from the decoder's own words, by their timing


class TokenDecoder(Protocol):
    @property
    def languages(self) -> Collection[str]: ...

    def __call__(self, frames: Frames, language: Language, /) -> Decoding: ...


class Autoregressive:
    """A `Backend`. A word starts `lead` seconds before its first token's frames."""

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
    """`timed` turns times in frames into seconds."""
    words, edges = words_of_tokens(decoding.tokens, tokenizer)
    score = sum(token.nats for token in decoding.tokens)
    transcript = timed(Transcript(tuple(words), score, language=decoding.language))
    return Hypothesis(transcript, cased=True, force=_Forcing(decoding, tokenizer, edges))


class _Contest(NamedTuple):
    """An entry's tokens and the decoder's own, from where they part. The same ones follow both."""

    entry: Continuation
    own: Continuation
    written: float  # nats, of the decoder's own as it wrote them
    least: float  # nats that forcing those must give


@dataclass(frozen=True)
class _Forcing:
    """A `Force`."""

    decoding: Decoding
    tokenizer: Tokenizer
    edges: Sequence[int]  # each word's first token, and then the last one's end

    def __call__(self, rewordings: Sequence[Rewording]) -> list[tuple[float, float]]:
        # Sentencepiece puts a space before a text by itself.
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
