"""`WordCTC`: the whole-word CTC layer, as a module for any encoder's frames."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import overload
from weakref import WeakKeyDictionary

import torch
from safetensors.torch import load
from torch import Tensor, nn

from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.model import folder as folders
from wordctc.model.folder import HeadConfig, ModelFolder
from wordctc.model.head import Head, StoredHead
from wordctc.model.stored import weights_of
from wordctc.nn.acoustic import FrameEmbedder, HeadOutput
from wordctc.nn.forward import Floats, as_floats
from wordctc.nn.losses import ctc_loss, frames_needed
from wordctc.nn.rows import CharRNN, Rows
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.text.spelling import words_of
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.tables import RowTables

BLANK = "<blank>"
FIRST_SCALE = 20.0
PRIOR_NATS = 1.0  # for each tenfold in a word's frequency
SAMPLED_WORDS = 256  # so many random words join a batch's own words in its softmax
# The shipped head reads posteriors and then hidden states, and takes the posteriors alone too.
SHIPPED_INPUTS = (1025, 2049)

# Each head's tables, with a checksum of their weights. They are kept outside the module, so that
# it can be copied and moved between devices as plain weights can.
_tables: WeakKeyDictionary["WordCTC", tuple[list[float], RowTables]] = WeakKeyDictionary()
_looking_up = threading.Lock()


class WordCTC(Head, nn.Module):
    """Scores frames against one row for each word, computed from the word's spelling.

    Blank has a sigmoid of its own and the words share the rest, so adding words never moves it.
    Throughout, `frames` is (N, T, input_dim) and `lengths` is (N,).

    `input_dim` is the size of the encoder's frames. `words` is the lexicon, by default the shipped
    one. `config` sets the head's shape, and `pretrained` starts from the shipped character RNN.
    """

    blank = 0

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
        words = StoredHead().lexicon if words is None else words
        if isinstance(words, str) or not isinstance(words, Lexicon | Iterable):
            raise InputError(f"expected a list of words; got a {type(words).__name__}")
        self.lexicon = words if isinstance(words, Lexicon) else Lexicon.of(words)
        if not self.lexicon.words:
            raise InputError("expected at least one word")
        alphabet = config.alphabet_for(self.lexicon)
        self.config = replace(config, alphabet=alphabet)

        trained = self.lexicon.words[: config.trained_words]
        self.spoken = FrameEmbedder(input_dim, config.dim, config.network)
        self.rows = Rows(CharRNN(alphabet, config.dim, config.letter_width), config.rows, trained)
        self.log_scale = nn.Parameter(torch.tensor(math.log(FIRST_SCALE)))
        self.added = CompiledWords(self.lexicon, alphabet)
        if pretrained:
            self.rows.start_from(Rows(WordCTC.load().rows.spelling, "tied", ()))

    @staticmethod
    def load(folder: AnyPath | None = None) -> "WordCTC":
        """Read the head in `folder`, which is any model folder or by default the shipped one."""
        return WordCTC.read(ModelFolder(folders.DEFAULT_MODEL if folder is None else Path(folder)))

    def save(self, folder: AnyPath, overwrite: bool = False) -> None:
        """Write the weights, lexicon and added words to `folder`. `overwrite` replaces a model."""
        folders.save_model(Path(folder), self.files(), overwrite)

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
        output = self.embed_frames(frames, lengths)
        return self._log_probs(output, list(self._columns())), output.lengths

    def loss(
        self, frames: Tensor, lengths: Tensor, texts: Sequence[str], negatives: Iterable[str] = ()
    ) -> Tensor:
        """The CTC loss per word of `texts`, against the words of `negatives` and a sample."""
        output = self.embed_frames(frames, lengths)
        said = [self.targets(text) for text in texts]
        if len(said) != len(frames):
            raise InputError(f"expected {len(frames)} texts, one an utterance; got {len(said)}")
        for i, (words, length) in enumerate(zip(said, output.lengths.tolist(), strict=True)):
            if frames_needed(words) > length:
                raise InputError(f"text {i} needs {frames_needed(words)} frames, and has {length}")

        flat = [word for words in said for word in words]
        competing = dict.fromkeys([*flat, *negatives, *self._sample()])
        columns = {word: i for i, word in enumerate(competing, 1)}
        targets = [[columns[word] for word in words] for words in said]
        return ctc_loss(self._log_probs(output, list(columns)), output.lengths, targets)

    @torch.no_grad()
    def decode(self, frames: Tensor, lengths: Tensor) -> list[Transcript]:
        """Decode each utterance of `frames`, with the added words. Times count input frames."""
        search, vocabulary, stride = self.search(), self.vocabulary(), self.spoken.stride
        return [
            vocabulary.apply(search(output)).retimed(lambda w: (w.start * stride, w.end * stride))
            for output in self.embed_frames(frames, lengths).apart()
        ]

    # What follows is for the rest of wordctc.

    @staticmethod
    def read(folder: ModelFolder) -> "WordCTC":
        """The head of a model, ready to decode."""
        head = WordCTC(folder.config.input_dim, folder.lexicon(), folder.config.head)
        with folder.reading(folders.HEAD) as content:
            head.load_state_dict(load(content))
        head.added = head.added.plus(folder.entries())
        head.cache_rows_on_disk()
        return head.eval()

    def embed_frames(self, frames: Tensor, lengths: Tensor) -> HeadOutput:
        """Run the acoustic network on a batch."""
        lengths = torch.as_tensor(lengths, device=frames.device)
        if (*frames.shape[2:], self.input_dim) == SHIPPED_INPUTS:
            frames = nn.functional.pad(frames, (0, self.input_dim - frames.shape[2]))
        if frames.ndim != 3 or frames.shape[2] != self.input_dim:
            shape = tuple(frames.shape)
            raise InputError(f"expected frames of shape (N, T, {self.input_dim}); got {shape}")
        if lengths.shape != frames.shape[:1] or ((lengths < 0) | (lengths > frames.shape[1])).any():
            count, longest, _ = frames.shape
            raise InputError(f"expected {count} lengths from 0 to {longest}; got {lengths}")
        return self.spoken(frames, lengths)

    @torch.no_grad()
    def embed_chunk(self, inputs: Floats) -> ChunkOutput:
        batch = self.log_scale.new_tensor(inputs[None])
        return self.embed_frames(batch, torch.tensor([len(inputs)])).apart()[0]

    def content(self) -> bytes:
        return weights_of(self)

    def part_weight(self) -> Floats:
        return as_floats(self.spoken.part.weight)

    def targets(self, text: str) -> list[str]:
        """The words that training teaches for a transcript."""
        return [self.rows.target(word) for word in words_of(text)]

    def has_room(self, frames: int, text: str) -> bool:
        """Whether so many input frames are enough for CTC to emit the words of `text`."""
        return math.ceil(frames / self.spoken.stride) >= max(1, frames_needed(self.targets(text)))

    def row_tables(self) -> RowTables:
        """The words with their rows, which are computed again only when the weights change."""
        checksum = self._checksum()
        with _looking_up:
            if self not in _tables or _tables[self][0] != checksum:
                _tables[self] = checksum, self.make_tables(self.rows.state_dict())
            return _tables[self][1]

    def cache_rows_on_disk(self) -> None:
        """Keep the current weights' rows in the disk cache, which suits weights that will stay."""
        _tables[self] = self._checksum(), self.make_tables(self.rows.state_dict(), on_disk=True)

    def make_tables(self, rows: Mapping[str, Tensor], on_disk: bool = False) -> RowTables:
        """The tables for a copy of `rows`, which is a `state_dict` of this head's output layer."""
        copies = {name: as_floats(weights).copy() for name, weights in rows.items()}
        return self._tables_of(copies, self.log_scale.item(), on_disk)

    def _checksum(self) -> list[float]:
        weights = self.log_scale, *self.rows.parameters()
        return [float(tensor.detach().double().sum()) for tensor in weights]

    def _log_probs(self, output: HeadOutput, words: Sequence[str]) -> Tensor:
        """(N, T, 1 + words), blank first, in float32 whatever the precision outside."""
        rows = self.rows(words).float()
        with torch.autocast(rows.device.type, enabled=False):
            prior = rows.new_tensor([PRIOR_NATS * self.lexicon.zipf_of(word) for word in words])
            logits = output.word_vectors() @ (self.log_scale.float().exp() * rows.T) + prior
            start = output.start_logits[..., None]
            spoken = nn.functional.logsigmoid(start) + logits.log_softmax(dim=2)
            return torch.cat([nn.functional.logsigmoid(-start), spoken], dim=2)

    def _columns(self) -> dict[str, str]:
        """The spelling behind each dense column, and its label."""
        columns = {word: word for word in self.rows.words}
        firsts: dict[str, str] = {}
        for reading in self.added.readings():
            if not reading.is_part:
                firsts.setdefault(reading.text, reading.spoken)
        return columns | {spoken: text for text, spoken in firsts.items()}

    def _sample(self) -> Sequence[str]:
        # Stored rows cost nothing to look up, so they all take part, as in the papers.
        if self.rows.stored or len(self.rows.words) <= SAMPLED_WORDS:
            return self.rows.words
        return [self.rows.words[i] for i in torch.randint(len(self.rows.words), [SAMPLED_WORDS])]
