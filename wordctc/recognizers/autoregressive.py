"""The back end for TDT and Whisper, whose decoders write one token at a time.

An added word is scored by forcing its tokens through the decoder in place of the decoder's own.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Prefix
from tokenizers import Tokenizer

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.nn.forward import Ints
from wordctc.recognizers.timing import in_seconds
from wordctc.runtime.concurrency import Lazy
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis, Rewording

OPENERS = ("▁", "Ġ")  # how sentencepiece and byte-level BPE write the space before a word
BATCH = 128  # continuations at a time; each needs scores for the whole vocabulary

FOLLOWING_TOKENS = 2  # forced after an entry, so that it cannot leave some audio unexplained
GIVE_UP_NATS = -30.0  # forcing stops when an entry is this far behind the decoder's own words
SLACK_NATS = 4.0  # forcing may score the decoder's own words at most this much below decoding


class Token(NamedTuple):
    """A token that covers the frames from `start` to just before `stop`."""

    id: int
    start: int
    stop: int
    nats: float  # its log-probability


class Decoding(Protocol):
    """A decoded chunk that can score other tokens too. A state is a batch of token prefixes."""

    @property
    def tokens(self) -> Sequence[Token]:
        """The tokens that the recogniser wrote."""

    @property
    def language(self) -> str | None:
        """The code of their language, if it is known."""

    def following(self, place: int, count: int) -> list[int]:
        """Return 1 to `count` of its own token ids from `place` on. The last may be an end mark."""

    def start(self, places: Ints) -> Any:
        """Return the state just before each of its own tokens `places` (N,), with a score of 0."""

    def totals(self, state: Any, rows: Ints, ids: Ints) -> NDArray[np.floating]:
        """Return the log-probability (M,) of each prefix `rows` (M,) extended by `ids` (M,)."""

    def advance(self, state: Any, rows: Ints, ids: Ints) -> Any:
        """Return the state of the prefixes `rows` (M,) after they are extended by `ids` (M,)."""


class Continuation(NamedTuple):
    """Tokens to force, after the decoder's own first `place` tokens."""

    place: int
    ids: tuple[int, ...]
    floor: float  # forcing stops when the log-probability falls below this


def force(decoding: Decoding, continuations: Sequence[Continuation]) -> list[float]:
    """Return each continuation's log-probability, up to the token that took it below its floor."""
    distinct = sorted(set(continuations))
    totals: dict[Continuation, float] = {}
    for first in range(0, len(distinct), BATCH):
        totals |= _as_a_tree(decoding, distinct[first : first + BATCH])
    return [totals[each] for each in continuations]


def _as_a_tree(decoding: Decoding, batch: Sequence[Continuation]) -> dict[Continuation, float]:
    """Force a batch one token at a time. Continuations with a common prefix share its work."""
    places = list(dict.fromkeys(each.place for each in batch))
    state = decoding.start(np.array(places))
    rows, done = {each: places.index(each.place) for each in batch}, 0
    totals: dict[Continuation, float] = {}
    while True:
        steps = {each: (row, each.ids[done]) for each, row in rows.items()}
        reached = decoding.totals(state, *np.array(list(steps.values())).T).tolist()
        totals.update(zip(steps, reached, strict=True))
        nodes, rows, done = dict[tuple[int, int], int](), {}, done + 1
        for each, step in steps.items():
            if totals[each] > each.floor and done < len(each.ids):
                rows[each] = nodes.setdefault(step, len(nodes))
        if not rows:
            return totals
        state = decoding.advance(state, *np.array(list(nodes)).T)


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
        self.encoder, self.tokenizer = encoder, tokenizer
        self.decoder, self._shift = Lazy(opener), (lead, 0.0)

    @property
    def languages(self) -> Collection[str]:
        return self.decoder().languages

    def prepare(self) -> None:
        self.decoder()

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        found = hypothesis_of(self.decoder()(frames, language), self.tokenizer)
        timing = frames.times, self.encoder.frame_seconds, self._shift
        return replace(found, transcript=in_seconds(found.transcript, *timing))


def hypothesis_of(decoding: Decoding, tokenizer: Tokenizer) -> Hypothesis:
    """Turn a decoded chunk into a `Hypothesis`, whose words' times are frame numbers."""
    words, edges = _words_of(decoding.tokens, tokenizer)
    score = sum(token.nats for token in decoding.tokens)
    transcript = Transcript(tuple(words), score, language=decoding.language)
    return Hypothesis(transcript, cased=True, force=_Forcing(decoding, tokenizer, edges))


def _words_of(tokens: Sequence[Token], tokenizer: Tokenizer) -> tuple[list[Word], list[int]]:
    """Group tokens into words, whose times are frame numbers.

    It also returns the index of each word's first token, followed by the number of tokens.
    """
    pieces = (tokenizer.id_to_token(token.id) or "" for token in tokens)
    opening = (i for i, piece in enumerate(pieces) if piece.startswith(OPENERS))
    words, edges = list[Word](), list[int]()
    for first, stop in pairwise(dict.fromkeys([0, *opening, len(tokens)])):
        own = tokens[first:stop]
        if text := " ".join(tokenizer.decode([token.id for token in own]).split()):
            # Punctuation is emitted in the pause after a word, so its time and score are left out.
            said = [token for token in own if _is_said(tokenizer.decode([token.id]))] or own
            confidence = math.exp(sum(token.nats for token in said))
            words.append(Word(text, said[0].start, said[-1].stop, confidence))
            edges.append(first)
    return words, [*edges, len(tokens)]


def _is_said(text: str) -> bool:
    # A token that holds only some of a letter's bytes decodes to U+FFFD.
    return any(letter.isalnum() or letter == "\ufffd" for letter in text)


class _TokenContest(NamedTuple):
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
            (max(GIVE_UP_NATS, totals[entry] - max(totals[own], least)) * (entry != own), written)
            for entry, own, written, least in contests
        ]

    def _contest(self, rewording: Rewording) -> _TokenContest:
        first, stop = self.edges[rewording.first], self.edges[rewording.stop]
        own = [token.id for token in self.decoding.tokens[first:stop]]
        ids = self.tokenizer.encode(rewording.text, add_special_tokens=False).ids
        shared = Prefix.similarity(own, ids)
        following = self.decoding.following(stop, FOLLOWING_TOKENS)
        place = first + shared
        least = self._nats(place, stop + len(following)) - SLACK_NATS
        entry, theirs = (
            Continuation(place, (*each[shared:], *following), least + GIVE_UP_NATS)
            for each in (ids, own)
        )
        return _TokenContest(entry, theirs, self._nats(place, stop), least)

    def _nats(self, first: int, stop: int) -> float:
        return sum(token.nats for token in self.decoding.tokens[first:stop])
