"""`WordCTC`: the whole-word CTC layer, as a module for any encoder's frames."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import overload

import torch
from torch import Tensor, nn

from wordctc.decoding.candidates import Vocabulary
from wordctc.decoding.search import Search
from wordctc.decoding.spans import AddedRows
from wordctc.decoding.transcript import Transcript
from wordctc.decoding.weights import DecodingConfig
from wordctc.embedding.characters import CharRNN
from wordctc.embedding.frames import FrameEmbedder, NetworkConfig, Shares
from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.model.added import AddedWords, AddReport
from wordctc.model.lexicon import Lexicon
from wordctc.model.row_cache import RowCache
from wordctc.model.rows import Mode, Rows
from wordctc.settings import require_positive
from wordctc.text.spelling import ENGLISH, UNKNOWN, words_of
from wordctc.text.wordlist import Entry

BLANK = "<blank>"
FIRST_SCALE = 20.0
PRIOR_NATS = 1.0  # for each tenfold in a word's frequency
UNKNOWN_ZIPF = 7.0
SAMPLED_WORDS = 256  # join a batch's own words in its softmax


@dataclass(frozen=True)
class HeadConfig:
    """The shape of a `WordCTC`."""

    dim: int = 128
    letter_width: int = 128
    alphabet: str | None = None  # by default English, and whatever else the lexicon uses
    rows: Mode = "tied"
    trained_words: int | None = None  # how many of the lexicon's words have rows; by default, all
    network: NetworkConfig = field(default_factory=NetworkConfig)
    decoding: DecodingConfig = field(default_factory=DecodingConfig)

    def __post_init__(self) -> None:
        require_positive(self, "dim", "letter_width")


class WordCTC(nn.Module):
    """Scores frames against one row for each word, computed from the word's spelling.

    Blank has a sigmoid of its own and the words share the rest, so adding words never moves it.
    Throughout, `frames` is (N, T, input_dim) and `lengths` is (N,).

    Without `words` it has the shipped lexicon. `pretrained` starts from the shipped character RNN.
    """

    blank = 0
    lexicon: Lexicon

    def __init__(
        self,
        input_dim: int,
        words: Iterable[str] | Lexicon | None = None,
        config: HeadConfig | None = None,
        *,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.input_dim, config = input_dim, config or HeadConfig()
        words = WordCTC.load().lexicon if words is None else words
        if isinstance(words, str) or not isinstance(words, Lexicon | Iterable):
            raise InputError(f"expected a list of words; got a {type(words).__name__}")
        self.lexicon = words if isinstance(words, Lexicon) else Lexicon.of(words)
        if not self.lexicon.words:
            raise InputError("expected at least one word")
        alphabet = config.alphabet or "".join(sorted(set(ENGLISH).union(*self.lexicon.words)))
        self.config = replace(config, alphabet=alphabet)

        trained = self.lexicon.words[: config.trained_words]
        self.listed_words = trained if config.rows == "tied" else [*trained, UNKNOWN]
        self.spoken = FrameEmbedder(input_dim, config.dim, config.network)
        self.rows = Rows(CharRNN(alphabet, config.dim, config.letter_width), config.rows, trained)
        self.log_scale = nn.Parameter(torch.tensor(math.log(FIRST_SCALE)))
        self.added = AddedWords(self.lexicon, alphabet)
        self.cache = RowCache()
        if pretrained:
            self.rows.start_from(Rows(WordCTC.load().rows.spelling, "tied", ()))

    @staticmethod
    def load(folder: AnyPath | None = None) -> "WordCTC":
        """What `save` wrote, or the head of any model folder; by default, the shipped one."""
        from wordctc.model.folder import DEFAULT_MODEL, read_model  # which imports this module

        return read_model(DEFAULT_MODEL if folder is None else Path(folder)).head

    def save(self, folder: AnyPath, overwrite: bool = False) -> None:
        """Write the weights, the lexicon and the added words: a model folder with no encoder."""
        from wordctc.model.folder import Model, save_model

        save_model(Path(folder), Model(self, None), overwrite)

    @property
    def scale(self) -> float:
        """Nats for a unit of cosine."""
        return math.exp(self.log_scale.item())

    @property
    def labels(self) -> list[str]:
        """What each column of `forward` stands for: blank, the lexicon, then the added words."""
        return [BLANK, *self._columns().values()]

    @overload
    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]: ...
    @overload
    def forward(self, frames: Tensor, lengths: Tensor, texts: Sequence[str]) -> Tensor: ...
    def forward(
        self, frames: Tensor, lengths: Tensor, texts: Sequence[str] | None = None
    ) -> tuple[Tensor, Tensor] | Tensor:
        """Dense log-probabilities (N, T, len(labels)), and their lengths.

        With `texts` it is `loss`, since DistributedDataParallel sees only calls of the module.
        """
        if texts is not None:
            return self.loss(frames, lengths, texts)
        shares = self.shares(frames, lengths)
        return self._log_probs(shares, list(self._columns())), shares.lengths

    def loss(
        self, frames: Tensor, lengths: Tensor, texts: Sequence[str], rivals: Iterable[str] = ()
    ) -> Tensor:
        """CTC loss for each word of `texts`, in a softmax over those, `rivals` and a sample."""
        shares = self.shares(frames, lengths)
        said = [self.targets(text) for text in texts]
        if len(said) != len(frames):
            raise InputError(f"expected {len(frames)} texts, one an utterance; got {len(said)}")
        for i, (words, length) in enumerate(zip(said, shares.lengths.tolist(), strict=True)):
            if frames_needed(words) > length:
                raise InputError(f"text {i} needs {frames_needed(words)} frames, and has {length}")

        flat = [word for words in said for word in words]
        columns = {w: i for i, w in enumerate(dict.fromkeys([*flat, *rivals, *self._sample()]), 1)}
        total = nn.functional.ctc_loss(
            self._log_probs(shares, list(columns)).transpose(0, 1),
            torch.tensor([columns[word] for word in flat], dtype=torch.long, device=frames.device),
            shares.lengths.cpu(),
            torch.tensor([len(words) for words in said]),
            reduction="sum",
        )
        return total / max(1, len(flat))

    @torch.no_grad()
    def decode(self, frames: Tensor, lengths: Tensor) -> list[Transcript]:
        """A transcript for each utterance. Its times count input frames, not seconds."""
        search, stride = self.search(), self.spoken.stride
        return [
            search(shares).retimed(lambda word: (word.start * stride, word.end * stride))
            for shares in self.shares(frames, lengths).apart()
        ]

    def add_words(self, entries: Iterable[str | Entry]) -> AddReport:
        """Add lines of a word list. No weight changes."""
        if self.rows.mode == "random":
            raise InputError("a model with random rows cannot take added words")
        return self.added.add(entries)

    def remove_words(self, words: Iterable[str]) -> list[str]:
        """Take added words out again, and return those that were there."""
        return self.added.remove(words)

    def shares(self, frames: Tensor, lengths: Tensor) -> Shares:
        """The spoken view of a batch."""
        lengths = torch.as_tensor(lengths, device=frames.device)
        if frames.ndim != 3 or frames.shape[2] != self.input_dim:
            shape = tuple(frames.shape)
            raise InputError(f"expected frames of shape (N, T, {self.input_dim}); got {shape}")
        if lengths.shape != frames.shape[:1] or ((lengths < 0) | (lengths > frames.shape[1])).any():
            count, longest, _ = frames.shape
            raise InputError(f"expected {count} lengths from 0 to {longest}; got {lengths}")
        return self.spoken(frames, lengths)

    def knows(self, word: str) -> bool:
        """Whether the lexicon or an added word has this spelling."""
        return word in self.lexicon.ids or word in self.added.spoken.by_letters

    def targets(self, text: str) -> list[str]:
        """The words that training teaches for a transcript."""
        return [self.rows.target(word) for word in words_of(text)]

    def search(self, rescore: bool = False, extra: AddedWords | None = None) -> Search:
        """A search over the lexicon, the added words, and `extra` entries for it alone."""
        spare = self.lexicon.words[len(self.rows.stored) :] if self.rows.mode == "frozen" else None
        vocabulary = Vocabulary(
            listed=self.cache.listed("lexicon", self.rows, self.listed_words),
            spare=None if spare is None else self.cache.listed("spare", self.rows, spare),
            zipf=self._zipf,
            rows=lambda words: self.rows(words).detach().float().cpu(),
            can_spell=self.rows.spelling.can_spell,
            scale=self.scale,
        )
        decoding = self.config.decoding
        weights = decoding.rescored if rescore else decoding.alone
        return Search(vocabulary, weights, self.added_rows(extra))

    def added_rows(self, extra: AddedWords | None = None) -> list[AddedRows]:
        """The rows of `extra` and of the added words, for each of the two that has any."""
        return [
            AddedRows(
                self.cache.listed(purpose, self.rows, words.spoken.readings),
                words.spoken.entries,
                words.spoken.by_letters,
                len(words.entries),
                words.spoken.most_words,
            )
            for purpose, words in (("extra", extra), ("added", self.added))
            if words and words.entries
        ]

    def _log_probs(self, shares: Shares, words: Sequence[str]) -> Tensor:
        """(N, T, 1 + words), blank first, in float32 whatever the precision outside."""
        rows = self.rows(words).float()
        with torch.autocast(rows.device.type, enabled=False):
            prior = rows.new_tensor([PRIOR_NATS * self._zipf(word) for word in words])
            logits = shares.word_vectors() @ (self.log_scale.float().exp() * rows.T) + prior
            start = shares.start_logits[..., None]
            spoken = nn.functional.logsigmoid(start) + logits.log_softmax(dim=2)
            return torch.cat([nn.functional.logsigmoid(-start), spoken], dim=2)

    def _columns(self) -> dict[str, str]:
        """The spelling behind each dense column, and its label."""
        columns = {word: word for word in self.listed_words}
        # Backwards, so that an entry's first reading is the one that stays.
        spoken = self.added.spoken
        firsts = {
            e.text: r for r, e in zip(spoken.readings[::-1], spoken.entries[::-1], strict=True)
        }
        return columns | {reading: text for text, reading in reversed(firsts.items())}

    def _sample(self) -> Sequence[str]:
        # Stored rows cost nothing to look up, so they all take part, as in the papers.
        if self.rows.stored or len(self.listed_words) <= SAMPLED_WORDS:
            return self.listed_words
        return [
            self.listed_words[i] for i in torch.randint(len(self.listed_words), [SAMPLED_WORDS])
        ]

    def _zipf(self, word: str) -> float:
        return UNKNOWN_ZIPF if word == UNKNOWN else self.lexicon.zipf_of(word)


def frames_needed(words: Sequence[object]) -> int:
    """CTC takes a frame for each word, and a blank between a word and its repeat."""
    return len(words) + sum(a == b for a, b in pairwise(words))
