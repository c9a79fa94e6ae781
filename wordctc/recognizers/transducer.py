"""Parakeet's token-and-duration transducer (Xu et al. 2023): greedy decoding, and forcing."""

from functools import cached_property
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import linear, pad

from wordctc.encoders.protocol import Frames
from wordctc.recognizers.tokens import Token
from wordctc.runtime.devices import has_bfloat16
from wordctc.runtime.hub import locate, read_settings, read_tokenizer, weight_files
from wordctc.text.languages import UNKNOWN, Language, scripts

# A forced token is looked for in so many frames, from about where the one before it ends.
WINDOW_FRAMES = 8
EARLY_FRAMES = 3  # the most by which the window opens before the likeliest of those ends
LEAST_SHARE = 0.01  # of that end's probability, for an earlier one to count
# The languages of the multilingual model, by its card, with their scripts.
_CODES = {
    "LATIN": "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv",
    "CYRILLIC": "bg ru uk",
    "GREEK": "el",
}
SCRIPTS = {code: script for script, codes in _CODES.items() for code in codes.split()}


class Transducer:
    """The prediction and joint networks, on the CPU. It keeps no state, so threads may share it."""

    def __init__(self, source: str, revision: str | None = None) -> None:
        self._source, config = (source, revision), read_settings(source, revision)
        self.blank: int = config["blank_token_id"]
        self.size: int = config["vocab_size"]
        self.durations: list[int] = config["durations"]
        self.most_at_a_frame: int = config["max_symbols_per_step"]
        self.layers: int = config["num_decoder_layers"]
        self.weights: dict[str, Tensor] = {}
        for path in weight_files(locate(source, revision)):
            with safe_open(path, "pt") as file:
                own = (name for name in file.keys() if not name.startswith("encoder."))  # noqa: SIM118
                self.weights |= {n: file.get_tensor(n).to(torch.float32, copy=True) for n in own}
        # A softmax ignores what its logits share, and bfloat16 rounds small ones less.
        for part in ("weight", "bias"):
            for rows in self.weights[f"joint.head.{part}"].split(self.size):
                rows -= rows.mean(dim=0)
        dtype = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
        self.weights = {n: w.to(dtype) if w.ndim == 2 else w for n, w in self.weights.items()}

    def __call__(self, frames: Frames, language: Language = UNKNOWN) -> "TransducerDecoding":
        encoded = self._linear(frames.hidden, "encoder_projector.{}")
        return TransducerDecoding(self, encoded, language.code if language.fixed else None)

    @property
    def languages(self) -> list[str]:
        """A model with one script is taken to have one language."""
        return list(SCRIPTS) if self.foreign["LATIN"].any() else []

    @cached_property
    def foreign(self) -> dict[str, Tensor]:
        """For each script, marks (size,) on the tokens that have letters of another."""
        tokenizer = read_tokenizer(*self._source)
        used = [scripts(tokenizer.decode([id])) for id in range(self.size)]
        used[self.blank] = set()
        return {script: torch.tensor([bool(each - {script}) for each in used]) for script in _CODES}

    def predict(self, ids: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """One step of the LSTM: its output (N, dim), and its memory (N, layers, 2, dim)."""
        x, layers = self.weights["decoder.embedding.weight"][ids], []
        memory = torch.zeros(len(x), self.layers, 2, x.shape[1]) if memory is None else memory
        for number in range(self.layers):
            hidden, cell = memory[:, number].unbind(dim=1)
            gates = self._linear(x, f"decoder.lstm.{{}}_ih_l{number}")
            gates += self._linear(hidden, f"decoder.lstm.{{}}_hh_l{number}")
            let_in, keep, new, let_out = gates.chunk(4, dim=1)
            cell = keep.sigmoid() * cell + let_in.sigmoid() * new.tanh()
            x = let_out.sigmoid() * cell.tanh()
            layers.append(torch.stack([x, cell], dim=1))
        return self._linear(x, "decoder.decoder_projector.{}"), torch.stack(layers, dim=1)

    def join(self, encoded: Tensor, predicted: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities of the tokens (..., size), and of the durations."""
        logits = self._linear((encoded + predicted).relu(), "joint.head.{}")
        return logits[..., : self.size].log_softmax(-1), logits[..., self.size :].log_softmax(-1)

    def _linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = (self.weights[name.format(part)] for part in ("weight", "bias"))
        return linear(x.to(weight.dtype), weight) + bias


class _State(NamedTuple):
    """Prefixes, each with the window of frames at which its next token may come."""

    memory: Tensor  # (N, layers, 2, dim)
    first: Tensor  # (N,) the window's first frame
    reached: Tensor  # (N, window) the probability of the prefix and of being at that frame
    passed: Tensor  # (N,) that of the prefix and of only blanks in the window
    tokens: Tensor  # (N, window, size) log-probabilities
    durations: Tensor  # (N, window, durations) probabilities


class TransducerDecoding:
    """A `Decoding`. Forcing sums over alignments, and a forced blank means that nothing follows."""

    def __init__(self, network: Transducer, encoded: Tensor, language: str | None) -> None:
        self.network, self.encoded, self.tokens = network, encoded, list[Token]()
        self.language = language
        predicted, memory = network.predict(torch.tensor([network.blank]))
        self._before = [(predicted, memory, 0)]  # each token, with the frame that was reached
        frame = stalled = 0
        while frame < len(encoded):
            tokens, durations = network.join(encoded[frame], predicted[0])
            if language:
                tokens = tokens.masked_fill(network.foreign[SCRIPTS[language]], -torch.inf)
            best, step = int(tokens.argmax()), network.durations[int(durations.argmax())]
            if best == network.blank or stalled + 1 >= network.most_at_a_frame:
                step = max(1, step)
            if best != network.blank:
                stop = min(len(encoded), frame + max(1, step))
                self.tokens.append(Token(best, frame, stop, float(tokens[best])))
                predicted, memory = network.predict(torch.tensor([best]), memory)
                self._before.append((predicted, memory, frame + step))
            frame, stalled = frame + step, 0 if step else stalled + 1

    def following(self, place: int, count: int) -> list[int]:
        ids: list[int] = []
        for i, token in enumerate(self.tokens[place : place + count], place):
            if token.start - self._before[i][2] >= WINDOW_FRAMES - EARLY_FRAMES:
                return ids or [self.network.blank]
            ids.append(token.id)
        return ids if len(ids) == count else [*ids, self.network.blank]

    def start(self, places: Tensor) -> _State:
        predicted, memory, frames = zip(*(self._before[place] for place in places), strict=True)
        first = torch.tensor(frames)
        for i, place in enumerate(places.tolist()):
            if place < len(self.tokens):  # a pause before it may be longer than the window
                first[i] = max(frames[i], self.tokens[place].start - EARLY_FRAMES)
        arriving = pad(torch.ones(len(places), 1, dtype=torch.float64), (0, WINDOW_FRAMES - 1))
        return self._waiting(torch.cat(predicted), torch.cat(memory), first, arriving)

    def totals(self, state: _State, rows: Tensor, ids: Tensor) -> Tensor:
        emitted = self._emitted(state, rows, ids).sum(dim=1)
        return torch.where(ids == self.network.blank, state.passed[rows], emitted).log()

    def advance(self, state: _State, rows: Tensor, ids: Tensor) -> _State:
        emitted, steps = self._emitted(state, rows, ids), self.network.durations
        ends = emitted.new_zeros(len(rows), 2 * WINDOW_FRAMES + max(steps))
        for i, step in enumerate(steps):
            ends[:, step : step + WINDOW_FRAMES] += emitted * state.durations[rows, :, i]
        inside = ends * (state.first[rows, None] + torch.arange(ends.shape[1]) < len(self.encoded))
        most, likeliest = inside.max(dim=1)
        earliest = (inside >= LEAST_SHARE * most[:, None]).int().argmax(dim=1)
        shift = earliest.maximum(likeliest - EARLY_FRAMES)
        arriving = ends.gather(1, shift[:, None] + torch.arange(WINDOW_FRAMES))
        predicted, memory = self.network.predict(ids, state.memory[rows])
        return self._waiting(predicted, memory, state.first[rows] + shift, arriving)

    def _emitted(self, state: _State, rows: Tensor, ids: Tensor) -> Tensor:
        """(M, window): the probability of each prefix, and of its token coming at that frame."""
        return state.reached[rows] * state.tokens[rows, :, ids].double().exp()

    def _waiting(self, predicted: Tensor, memory: Tensor, first: Tensor, ends: Tensor) -> _State:
        """From where each prefix `ends` (N, window), blanks lead on to the later frames."""
        frames, steps = first[:, None] + torch.arange(WINDOW_FRAMES), self.network.durations
        encoded = self.encoded[frames.clamp(max=len(self.encoded) - 1)]
        tokens, durations = self.network.join(encoded, predicted[:, None])
        inside, durations = frames < len(self.encoded), durations.double().exp()
        blanks = (tokens[..., self.network.blank].double().exp() * inside)[..., None] * durations
        moves = [i for i, step in enumerate(steps) if step]  # a blank always moves on
        reached, onward = pad(ends, (0, max(steps))), torch.tensor(steps)[moves]
        for frame, moving in enumerate(blanks[..., moves].unbind(dim=1)):
            reached[:, frame + onward] += reached[:, frame, None] * moving
        within, beyond = reached[:, :WINDOW_FRAMES], reached[:, WINDOW_FRAMES:]
        passed = beyond.sum(dim=1) + (within * ~inside).sum(dim=1)
        return _State(memory, first, within * inside, passed, tokens, durations)
