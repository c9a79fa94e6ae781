"""Parakeet's token-and-duration transducer (Xu et al. 2023): greedy and forced decoding."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordctc.encoders.protocol import Frames
from wordctc.nn.forward import Doubles, Floats, Ints, linear, log_softmax, lstm_step, under
from wordctc.recognizers.autoregressive import Token
from wordctc.runtime.hub import Tensors, locate, read_settings, read_tokenizer
from wordctc.text.languages import ANY_LANGUAGE, Language, scripts

# A forced token may fall in a window of this many frames, near the end of the token before it.
WINDOW_FRAMES = 8
EARLY_FRAMES = 3  # The window opens at most this long before that token's likeliest end.
LEAST_SHARE = 0.01  # An earlier end is ignored if it has less of the likeliest end's probability.
# The languages that the multilingual model's card lists, by their scripts.
_CODES = {
    "LATIN": "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv",
    "CYRILLIC": "bg ru uk",
    "GREEK": "el",
}
SCRIPTS = {code: script for script, codes in _CODES.items() for code in codes.split()}


class Transducer:
    """The prediction and joint networks at `source` and `revision`. Threads may share them."""

    def __init__(self, source: str, revision: str | None = None) -> None:
        self._source, config = (source, revision), read_settings(source, revision)
        self.blank: int = config["blank_token_id"]
        self.size: int = config["vocab_size"]
        self.durations: list[int] = config["durations"]
        self.most_at_a_frame: int = config["max_symbols_per_step"]
        self.layers: int = config["num_decoder_layers"]
        tensors = Tensors(locate(source, revision))
        own = (name for name in tensors if not name.startswith("encoder."))
        # A matrix that is stored by columns is faster to multiply by a few rows.
        self.weights = {name: np.asfortranarray(tensors[name]) for name in own}

    def __call__(self, frames: Frames, language: Language = ANY_LANGUAGE) -> "TransducerDecoding":
        encoded = linear(frames.hidden, self.weights, "encoder_projector")
        return TransducerDecoding(self, encoded, language.code if language.fixed else None)

    @property
    def languages(self) -> list[str]:
        """The codes to choose among. A model with only Latin tokens is assumed to offer none."""
        return list(SCRIPTS) if self.foreign["LATIN"].any() else []

    @cached_property
    def foreign(self) -> dict[str, NDArray[np.bool_]]:
        """For each script, a mask (size,) of the tokens that have letters of another script."""
        tokenizer = read_tokenizer(*self._source)
        used = [scripts(tokenizer.decode([id])) for id in range(self.size)]
        used[self.blank] = set()
        return {script: np.array([bool(each - {script}) for each in used]) for script in _CODES}

    def predict(self, ids: Ints, memory: Floats | None = None) -> tuple[Floats, Floats]:
        """Feed `ids` (N,) to the LSTM. Return (N, dim) and its new `memory` (N, layers, 2, dim)."""
        x, lstm = self.weights["decoder.embedding.weight"][ids], under("decoder.lstm", self.weights)
        shape = len(x), self.layers, 2, x.shape[1]
        memory = np.zeros(shape, np.float32) if memory is None else memory.copy()
        for n in range(self.layers):
            gates = x @ lstm[f"weight_ih_l{n}"].T + lstm[f"bias_ih_l{n}"]
            gates += memory[:, n, 0] @ lstm[f"weight_hh_l{n}"].T + lstm[f"bias_hh_l{n}"]
            x, memory[:, n, 1] = lstm_step(gates, memory[:, n, 1])
            memory[:, n, 0] = x
        return linear(x, self.weights, "decoder.decoder_projector"), memory

    def join(self, encoded: Floats, predicted: Floats) -> tuple[Floats, Floats]:
        """Join `encoded` and `predicted` into log-probabilities of tokens and of durations."""
        x = np.maximum(encoded + predicted, 0)
        # Without flattening, NumPy would read the weights again for each matrix of a stack.
        logits = linear(x.reshape(-1, x.shape[-1]), self.weights, "joint.head")
        logits = logits.reshape(*x.shape[:-1], -1)
        return log_softmax(logits[..., : self.size]), log_softmax(logits[..., self.size :])


class _State(NamedTuple):
    """Prefixes, each with the window of frames at which its next token may come."""

    memory: Floats  # (N, layers, 2, dim)
    first: Ints  # (N,) the window's first frame
    reached: Doubles  # (N, window) the probability of the prefix and of being at that frame
    passed: Doubles  # (N,) the probability of the prefix, followed by blanks to the window's end
    tokens: Floats  # (N, window, size) log-probabilities
    durations: Doubles  # (N, window, durations) probabilities


class TransducerDecoding:
    """The greedy `Decoding` of the `encoded` frames, in the script of any `language`.

    Forced decoding sums over alignments. A forced blank means that no token follows.
    """

    def __init__(self, network: Transducer, encoded: Floats, language: str | None) -> None:
        self.network, self.encoded, self.tokens = network, encoded, list[Token]()
        self.language = language
        predicted, memory = network.predict(np.array([network.blank]))
        self._before = [(predicted, memory, 0)]  # the state and the frame before each token
        frame = stalled = 0
        while frame < len(encoded):
            tokens, durations = network.join(encoded[frame], predicted[0])
            if language:
                tokens[network.foreign[SCRIPTS[language]]] = -np.inf
            best, step = int(tokens.argmax()), network.durations[int(durations.argmax())]
            if best == network.blank or stalled + 1 >= network.most_at_a_frame:
                step = max(1, step)
            if best != network.blank:
                stop = min(len(encoded), frame + max(1, step))
                self.tokens.append(Token(best, frame, stop, float(tokens[best])))
                predicted, memory = network.predict(np.array([best]), memory)
                self._before.append((predicted, memory, frame + step))
            frame, stalled = frame + step, 0 if step else stalled + 1

    def following(self, place: int, count: int) -> list[int]:
        ids: list[int] = []
        for i, token in enumerate(self.tokens[place : place + count], place):
            if token.start - self._before[i][2] >= WINDOW_FRAMES - EARLY_FRAMES:
                return ids or [self.network.blank]
            ids.append(token.id)
        return ids if len(ids) == count else [*ids, self.network.blank]

    def start(self, places: Ints) -> _State:
        predicted, memory, frames = zip(*(self._before[place] for place in places), strict=True)
        first = np.array(frames)
        for i, place in enumerate(places.tolist()):
            if place < len(self.tokens):  # a pause before it may be longer than the window
                first[i] = max(frames[i], self.tokens[place].start - EARLY_FRAMES)
        arriving = np.eye(1, WINDOW_FRAMES).repeat(len(places), axis=0)
        return self._waiting(np.vstack(predicted), np.vstack(memory), first, arriving)

    def totals(self, state: _State, rows: Ints, ids: Ints) -> Doubles:
        emitted = self._emitted(state, rows, ids).sum(axis=1)
        with np.errstate(divide="ignore"):  # past the last frame, no token can come
            return np.log(np.where(ids == self.network.blank, state.passed[rows], emitted))

    def advance(self, state: _State, rows: Ints, ids: Ints) -> _State:
        emitted, steps = self._emitted(state, rows, ids), self.network.durations
        ends = np.zeros((len(rows), 2 * WINDOW_FRAMES + max(steps)))
        for i, step in enumerate(steps):
            ends[:, step : step + WINDOW_FRAMES] += emitted * state.durations[rows, :, i]
        inside = ends * (state.first[rows, None] + np.arange(ends.shape[1]) < len(self.encoded))
        earliest = (inside >= LEAST_SHARE * inside.max(axis=1, keepdims=True)).argmax(axis=1)
        shift = np.maximum(earliest, inside.argmax(axis=1) - EARLY_FRAMES)
        arriving = np.take_along_axis(ends, shift[:, None] + np.arange(WINDOW_FRAMES), 1)
        predicted, memory = self.network.predict(ids, state.memory[rows])
        return self._waiting(predicted, memory, state.first[rows] + shift, arriving)

    def _emitted(self, state: _State, rows: Ints, ids: Ints) -> Doubles:
        """(M, window): the probability of each prefix, and of its token coming at that frame."""
        return state.reached[rows] * np.exp(state.tokens[rows, :, ids], dtype=float)

    def _waiting(self, predicted: Floats, memory: Floats, first: Ints, ends: Doubles) -> _State:
        """Carry the probabilities of the prefixes' `ends` (N, window) to later frames by blanks."""
        frames, steps = first[:, None] + np.arange(WINDOW_FRAMES), np.array(self.network.durations)
        encoded = self.encoded.take(frames, axis=0, mode="clip")
        tokens, lasting = self.network.join(encoded, predicted[:, None])
        inside, durations = frames < len(self.encoded), np.exp(lasting, dtype=float)
        blanks = np.exp(tokens[..., self.network.blank], dtype=float) * inside
        moving = blanks[..., None] * durations[..., steps > 0]  # a blank always moves on
        reached = np.pad(ends, ((0, 0), (0, steps.max())))
        for frame in range(WINDOW_FRAMES):
            reached[:, frame + steps[steps > 0]] += reached[:, frame, None] * moving[:, frame]
        within, beyond = reached[:, :WINDOW_FRAMES], reached[:, WINDOW_FRAMES:]
        passed = beyond.sum(axis=1) + (within * ~inside).sum(axis=1)
        return _State(memory, first, within * inside, passed, tokens, durations)
