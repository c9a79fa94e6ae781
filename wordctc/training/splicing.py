"""Any word, spliced together from real frames of its subwords.

A few hours of speech hold too few different words to teach spelling. Spliced, any word of the
lexicon can be trained on, and each word's frames are known without alignment.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.files import numbered_lines
from wordctc.model.word_ctc import WordCTC
from wordctc.nn.forward import Floats, Ints
from wordctc.settings import Count, OneOrMore
from wordctc.text.spelling import normalise
from wordctc.training.respelling import pronunciations, respelt
from wordctc.training.segments import token_starts

T = TypeVar("T")
UpToOne = Annotated[float, Field(le=1)]

CHUNKS_PER_SUBWORD, PHRASES = 300, 20_000  # bound the memory, whatever the size of the corpus
PHRASE_WORDS = 6
SPLICED_MULTIPLE = 64  # so that a CPU compiles its kernels for only a few shapes
LONGEST_CHUNK = 8  # frames
SHORTEST_BROKEN, SHORTEST_SLURRED = 5, 6  # letters
# In decoding a word competes with the whole lexicon, but a batch holds few of those words. The
# loss therefore asks for a margin of cosine, and also pulls the word's vector towards its own row.
COSINE_MARGIN = 0.1
PULL = 6.0


@dataclass(frozen=True)
class SpliceConfig:
    """The `splice` section of a recipe. Shares run from 0 to 1."""

    share: UpToOne = 0.8  # of the steps; the rest are CTC on real speech
    words: Count = 128  # drawn for a step; their nearest neighbours join them
    real: int = 0  # words of real phrases that join them, encoded in their context
    resplit: UpToOne = 0.25  # of words, split into subwords otherwise than the tokenizer would
    broken: UpToOne = 0.1  # of words, broken into two or three words
    respelt: UpToOne = 0.0  # of words, spliced from another spelling of their pronunciation
    slurred: UpToOne = 0.0  # of words, spliced with letters dropped or doubled
    held_out: OneOrMore | None = None  # files whose first column names words never to splice


def read_held_out(path: Path) -> set[str]:
    """The words in the first column of a tab-separated file."""
    return {normalise(line.split("\t")[0]) for _, line in numbered_lines(path)}


class Spliced(NamedTuple):
    """The frames of some words, one word after another."""

    words: list[str]  # those that have frames, which may repeat
    frames: Tensor  # (T, input_dim)
    owners: Tensor  # (T,) the word that each frame belongs to
    starts: Tensor  # (T,) 1 where the encoder would begin a word

    def loss(self, head: WordCTC) -> Tensor:
        """The loss for classifying each word by its summed frames, and for finding its start."""
        device = head.log_scale.device
        count = len(self.frames)
        padded = nn.functional.pad(self.frames, (0, 0, 0, -count % SPLICED_MULTIPLE))
        output = head.embed_frames(padded[None].to(device), torch.tensor([count]))
        columns = {word: i for i, word in enumerate(dict.fromkeys(self.words))}
        labels = torch.tensor([columns[word] for word in self.words], device=device)
        rows = head.rows(list(columns))
        sums = rows.new_zeros(len(labels), rows.shape[1])
        sums = sums.index_add(0, self.owners.to(device), output.parts[0, :count])
        with torch.autocast(device.type, enabled=False):  # the scale would magnify its rounding
            cosines = nn.functional.normalize(sums, dim=1) @ rows.T
        own = nn.functional.one_hot(labels, len(rows))
        logits = head.log_scale.exp() * (cosines - COSINE_MARGIN * own)
        naming = nn.functional.cross_entropy(logits, labels)
        timing = nn.functional.binary_cross_entropy_with_logits(
            output.start_logits[0, :count], self.starts.to(device), reduction="sum"
        )
        return naming + PULL * (1 - (cosines * own).sum(dim=1)).mean() + timing / len(labels)


class Reservoir(list[T]):
    """A sample of bounded size, in which every item offered has the same chance to stay."""

    def __init__(self, size: int) -> None:
        self.size, self.offered = size, 0

    def offer(self, item: T, rng: random.Random) -> None:
        self.offered += 1
        if len(self) < self.size:
            self.append(item)
        elif (place := rng.randrange(self.offered)) < self.size:
            self[place] = item


class Splicer:
    """Collects each subword's frames from real speech, and puts words together from them."""

    def __init__(self, subwords: Subwords, config: SpliceConfig, posteriors: bool) -> None:
        self.subwords, self.config = subwords, config
        if config.respelt:
            pronunciations()  # a missing dictionary should fail before the speech is encoded
        self.held_out = {w for path in config.held_out or () for w in read_held_out(Path(path))}
        self.chunks: dict[int, Reservoir[Tensor]]  # real frames (T, input_dim) of each subword
        self.chunks = defaultdict(lambda: Reservoir(CHUNKS_PER_SUBWORD))
        self.phrases = Reservoir[Spliced](PHRASES)
        self._rng = random.Random(0)
        self.posteriors = posteriors  # whether the head's input begins with subword posteriors
        self.blank: Tensor | None = None

    def collect(self, text: str, log_probs: Floats, inputs: Tensor, kept: Ints) -> None:
        """Cut the head's `inputs` (K, input_dim), which are the frames `kept`, at the subwords."""
        if self.posteriors and self.blank is None:
            # A one-hot frame stands in for each subword that the speech never has.
            one_hot = torch.eye(len(self.subwords.pieces), inputs.shape[1]).half().split(1)
            self.blank = one_hot[self.subwords.blank]
            for token in self.subwords.ids.values():
                self._keep(token, one_hot[token])
        tokens = self.subwords.split(text)
        starts = token_starts(log_probs, tokens, self.subwords.blank)
        if starts is None:
            return
        edges = [*kept.searchsorted(starts).tolist(), len(kept)]
        for token, first, last in zip(tokens, edges, edges[1:], strict=False):
            if first < last:
                self._keep(token, inputs[first:last][:LONGEST_CHUNK])
        opening = (self.subwords.pieces[token][0] == WORD_START for token in tokens)
        bounds, words = [*compress(edges, opening), len(kept)], text.split()
        if self.config.real and len(bounds) == len(words) + 1:
            for first in range(0, len(words), PHRASE_WORDS):
                stop = first + PHRASE_WORDS
                self._keep_phrase(words[first:stop], bounds[first : stop + 1], inputs)

    def splice(self, words: Sequence[str], rng: random.Random) -> Spliced:
        """The words in a random order, less any that cannot be made from the subwords collected."""
        made: list[str] = []
        chunks: list[Tensor] = []
        owners: list[int] = []
        starts: list[float] = []
        words = [word for word in words if word not in self.held_out]
        for word in rng.sample(words, len(words)):
            tokens = self._tokens(self._distorted(word, rng), rng)
            for token, following in zip(tokens, [*tokens[1:], None], strict=False):
                chunks.append(rng.choice(self.chunks[token]))
                size = len(chunks[-1])
                if token == following and self.blank is not None:  # a blank separates a repeat
                    chunks.append(self.blank)
                    size += 1
                owners += [len(made)] * size
                starts += [self.subwords.pieces[token][0] == WORD_START] + [0.0] * (size - 1)
            if tokens:
                made.append(word)
        phrases = min(len(self.phrases), self.config.real // PHRASE_WORDS)
        for phrase in rng.sample(self.phrases, phrases):
            chunks.append(phrase.frames)
            owners += (phrase.owners + len(made)).tolist()
            starts += phrase.starts.tolist()
            made += phrase.words
        with torch.autocast("cpu", enabled=False):  # autocast cannot concatenate float16
            frames = torch.cat(chunks).float()
        return Spliced(made, frames, torch.tensor(owners), torch.tensor(starts).float())

    def _keep(self, token: int, chunk: Tensor) -> None:
        self.chunks[token].offer(chunk.half(), self._rng)

    def _keep_phrase(self, words: list[str], bounds: list[int], inputs: Tensor) -> None:
        if (sizes := torch.tensor(bounds).diff()).all() and self.held_out.isdisjoint(words):
            owners = torch.arange(len(words)).repeat_interleave(sizes)
            starts = owners.diff(prepend=torch.tensor([-1])).float()
            frames = inputs[bounds[0] : bounds[-1]].half()
            self.phrases.offer(Spliced(words, frames, owners, starts), self._rng)

    def _distorted(self, word: str, rng: random.Random) -> str:
        if self.config.respelt and rng.random() < self.config.respelt:
            word = respelt(word, rng)
        if len(word) >= SHORTEST_SLURRED and rng.random() < self.config.slurred:
            # Where CTC is unsure between two splits of a word, it writes "sengal" or "haammer".
            place = rng.randrange(1, len(word) - 2)
            word = word[:place] + word[place + rng.choice([-1, 1, 1, 2]) :]
        if len(word) >= SHORTEST_BROKEN and rng.random() < self.config.broken:
            for _ in range(rng.choice([1, 1, 2])):
                place = rng.randrange(1, len(word))
                word = f"{word[:place]} {word[place:]}"
        return " ".join(word.split())

    def _tokens(self, text: str, rng: random.Random) -> list[int]:
        tokens = self.subwords.split(text)
        if rng.random() >= self.config.resplit and all(token in self.chunks for token in tokens):
            return tokens
        tokens, rest = [], WORD_START + text.replace(" ", WORD_START)
        while rest:
            fitting = (self.subwords.ids.get(rest[:n]) for n in range(1, len(rest) + 1))
            options = [token for token in fitting if token in self.chunks]
            if not options:
                return []
            # Longer pieces are likelier, as they are from the encoder.
            tokens += rng.choices(options, [3**n for n in range(len(options))])
            rest = rest[len(self.subwords.pieces[tokens[-1]]) :]
        return tokens
