"""Whisper's decoder on one chunk, for tokens that may form a tree."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear, scaled_dot_product_attention

Past = list[tuple[Tensor, Tensor]]  # each layer's keys and values, (1, heads, tokens, size)


class Step(NamedTuple):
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
        self.sound = [self._keys_and_values(layer.encoder_attn, hidden) for layer in decoder.layers]
        self.nothing: Past = [(keys[:, :, :0], values[:, :, :0]) for keys, values in self.sound]

    @property
    def frames(self) -> int:
        """The number of encoder frames, including the padding."""
        return self.sound[0][0].shape[2]

    def leave_out(self, first: int, stop: int) -> None:
        """Stop attending to the encoder frames from `first` to just before `stop`."""
        kept = [*range(first), *range(stop, self.frames)]
        self.sound = [(keys[:, :, kept], values[:, :, kept]) for keys, values in self.sound]

    def __call__(
        self, ids: Tensor, seen: Tensor, past: Past, audible: Tensor | None = None
    ) -> Step:
        """Decode the tokens `ids` (N,). `seen` (N, past + N) marks each one's prefix and itself.

        `audible` (N, frames) marks the encoder frames that each attends to; by default, all.
        """
        audible = None if audible is None else audible.to(self.embedding.device)
        ids, seen = ids.to(self.embedding.device), seen.to(self.embedding.device)
        positions = self.decoder.embed_positions.weight
        x = self.embedding[ids] + positions[(seen.sum(dim=1) - 1).clamp(max=len(positions) - 1)]
        longer, queries = [], []
        for layer, before, sound in zip(self.decoder.layers, past, self.sound, strict=True):
            normed = layer.self_attn_layer_norm(x)
            new = self._keys_and_values(layer.self_attn, normed)
            keys, values = (torch.cat(pair, dim=2) for pair in zip(before, new, strict=True))
            query = self._split(layer.self_attn.q_proj(normed))
            x = x + self._attend(layer.self_attn, query, keys, values, seen)
            query = self._split(layer.encoder_attn.q_proj(layer.encoder_attn_layer_norm(x)))
            x = x + self._attend(layer.encoder_attn, query, *sound, audible)
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
            longer.append((keys, values))
            queries.append(query)
        return Step(self.decoder.layer_norm(x), longer, queries)

    def after(self, ids: list[int], past: Past) -> Step:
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
