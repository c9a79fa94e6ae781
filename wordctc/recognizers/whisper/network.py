"""Running Whisper's decoder on one chunk, and timing its tokens from its cross-attention."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, pad, scaled_dot_product_attention

Past = list[tuple[Tensor, Tensor]]  # each layer's keys and values, (1, heads, tokens, size)

MEDIAN_FRAMES = 7


class DecoderStep(NamedTuple):
    """The decoder's result for some more tokens."""

    output: Tensor  # (N, dim)
    past: Past  # with these tokens at its end
    queries: list[Tensor]  # each layer's cross-attention queries, (1, heads, N, size)


class WhisperNetwork:
    """Runs the layers of a `transformers` decoder on a tree of tokens.

    Its own `forward` takes only a batch of sequences, each with a copy of the audio's keys and
    values.
    """

    def __init__(self, decoder: Any, hidden: Tensor) -> None:
        self.decoder, self.heads = decoder, decoder.config.decoder_attention_heads
        self.embedding: Tensor = decoder.embed_tokens.weight
        hidden = hidden.to(self.embedding)
        self.encoded = [
            self._keys_and_values(layer.encoder_attn, hidden) for layer in decoder.layers
        ]
        self.nothing: Past = [(keys[:, :, :0], values[:, :, :0]) for keys, values in self.encoded]

    @property
    def frames(self) -> int:
        """The number of encoder frames, including the padding."""
        return self.encoded[0][0].shape[2]

    def leave_out(self, first: int, stop: int) -> None:
        """Stop attending to the encoder frames from `first` to just before `stop`."""
        kept = [*range(first), *range(stop, self.frames)]
        self.encoded = [(keys[:, :, kept], values[:, :, kept]) for keys, values in self.encoded]

    def __call__(
        self, ids: Tensor, seen: Tensor, past: Past, attended: Tensor | None = None
    ) -> DecoderStep:
        """Decode the tokens `ids` (N,). `seen` (N, past + N) marks each one's prefix and itself.

        `attended` (N, frames) marks the encoder frames that each attends to; by default, all.
        """
        attended = None if attended is None else attended.to(self.embedding.device)
        ids, seen = ids.to(self.embedding.device), seen.to(self.embedding.device)
        positions = self.decoder.embed_positions.weight
        x = self.embedding[ids] + positions[(seen.sum(dim=1) - 1).clamp(max=len(positions) - 1)]
        longer, queries = [], []
        for layer, before, encoded in zip(self.decoder.layers, past, self.encoded, strict=True):
            normed = layer.self_attn_layer_norm(x)
            new = self._keys_and_values(layer.self_attn, normed)
            keys, values = (torch.cat(pair, dim=2) for pair in zip(before, new, strict=True))
            query = self._split(layer.self_attn.q_proj(normed))
            x = x + self._attend(layer.self_attn, query, keys, values, seen)
            query = self._split(layer.encoder_attn.q_proj(layer.encoder_attn_layer_norm(x)))
            x = x + self._attend(layer.encoder_attn, query, *encoded, attended)
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
            longer.append((keys, values))
            queries.append(query)
        return DecoderStep(self.decoder.layer_norm(x), longer, queries)

    def after(self, ids: list[int], past: Past) -> DecoderStep:
        """Decode a plain sequence of tokens that comes after all of `past`."""
        before = past[0][0].shape[2]
        seen = torch.ones(len(ids), before + len(ids), dtype=torch.bool).tril(before)
        return self(torch.tensor(ids), seen, past)

    def logits(self, output: Tensor) -> Tensor:
        """(N, dim) → (N, vocabulary), in float32 on the CPU."""
        return linear(output, self.embedding).float().cpu()

    def _keys_and_values(self, attention: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        return self._split(attention.k_proj(x)), self._split(attention.v_proj(x))

    def _split(self, x: Tensor) -> Tensor:
        """Split into heads, as float32, in which a CPU attends much faster with few queries."""
        return x.view(1, len(x), self.heads, -1).transpose(1, 2).contiguous().float()

    def _attend(
        self, attention: Any, query: Tensor, keys: Tensor, values: Tensor, seen: Tensor | None
    ) -> Tensor:
        mixed = scaled_dot_product_attention(query, keys, values, seen)
        return attention.out_proj(mixed[0].transpose(0, 1).flatten(1).to(self.embedding.dtype))


def token_starts(queries: Tensor, keys: Tensor) -> list[int]:
    """Return each token's start frame: the peak of its attention within its DTW segment.

    `queries` (heads, tokens, size) predicted the tokens, and `keys` is (heads, frames, size). A
    segment's edge lies between two tokens' starts, so using it would cut a long word short.
    """
    weights = (queries @ keys.mT / keys.shape[2] ** 0.5).softmax(dim=2).cpu()
    firsts = [min(first, keys.shape[1] - 1) for first in _stretches(weights)]
    spans = zip(weights.mean(dim=0), firsts, [*firsts[1:], keys.shape[1]], strict=True)
    return [first + int(own[first : max(first + 1, stop)].argmax()) for own, first, stop in spans]


def _stretches(weights: Tensor) -> list[int]:
    """Each token's first frame, by dynamic time warping over (heads, tokens, frames)."""
    deviation, mean = torch.std_mean(weights, dim=1, keepdim=True, correction=0)
    padded = pad((weights - mean) / (deviation + 1e-9), [MEDIAN_FRAMES // 2] * 2, mode="replicate")
    fit = padded.unfold(2, MEDIAN_FRAMES, 1).median(dim=3).values.mean(dim=0).double().numpy()

    # `best[t]` is the greatest fit of the tokens so far, if they end just before frame t.
    sums = np.pad(fit.cumsum(axis=1), ((0, 0), (1, 0)))
    best, entries = sums[0], []
    for own in sums[1:]:
        entries.append(best - own)
        best = own + np.maximum.accumulate(entries[-1])
    starts = [fit.shape[1]]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]
