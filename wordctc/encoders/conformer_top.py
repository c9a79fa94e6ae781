"""Parakeet's top layers in PyTorch, for fine-tuning.

The published network would load all its layers, and multiply padding and positions at every step.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

import torch
from torch import Tensor
from torch.nn import functional

from wordctc.encoders.conformer_weights import CTC_LAYER, ConformerWeights
from wordctc.encoders.subwords import Subwords
from wordctc.encoders.tunable import LearnedUpdates
from wordctc.nn.forward import Floats

ROWS_STEP = 32  # PyTorch compiles a kernel for each size of product, so sizes are rounded up


class ConformerTop:
    """`TopLayers`. Values are (frames, dim), chunk after chunk, unless a comment says more."""

    def __init__(
        self,
        weights: ConformerWeights,
        layers: int,
        subwords: Subwords,
        device: str,
        dtype: torch.dtype,
    ) -> None:
        self.blocks, self.heads, self.reach = weights.blocks[-layers:], weights.heads, weights.reach
        self.blank, self.labels, self.device = subwords.blank, subwords.split, torch.device(device)
        self.in_int8 = dtype == torch.int8
        self.dtype = dtype = torch.float32 if self.in_int8 else dtype

        moved = partial(torch.as_tensor, device=device)

        @cache
        def layer(name: str, exact: bool = False) -> tuple[Tensor, Tensor]:
            weight, bias = (
                moved(w, dtype=torch.float32 if exact else dtype) for w in weights.layer(name)
            )
            return weight.squeeze(2) if weight.ndim == 3 else weight, bias

        @cache
        def int8_layer(name: str) -> tuple[Callable[[Tensor], Tensor], Tensor]:
            from wordctc.encoders.int8_linear import Int8Linear  # ONNX is slow to import

            weight, bias = weights.layer(name)
            return Int8Linear(moved(weight).flatten(1)), moved(bias)

        self._layer, self._int8_layer = layer, int8_layer
        self._tensor = cache(lambda name: moved(weights.tensors[name]))
        self._keys = cache(lambda name: moved(weights.position_keys(name)))
        self._depthwise = cache(lambda name: list(map(moved, weights.depthwise(name))))

    def __call__(self, chunks: Sequence[Tensor], updates: LearnedUpdates) -> tuple[Tensor, Tensor]:
        sizes = [len(chunk) for chunk in chunks]
        frames = sum(sizes)
        if not self.in_int8 and frames % ROWS_STEP:
            sizes.append(-frames % ROWS_STEP)  # a chunk of zeros, which is dropped at the end
        with torch.autocast(self.device.type, enabled=False):  # sums and softmaxes stay in float32
            x = torch.cat(list(chunks)).to(self.device).float()
            x = functional.pad(x, (0, 0, 0, sum(sizes) - frames))
            for name in self.blocks:
                x = x.add(self._feed_forward(x, name, 1, updates), alpha=0.5)
                x = x + self._attention(x, name, sizes, updates)
                x = x + self._convolution(x, name, sizes, updates)
                x = x.add(self._feed_forward(x, name, 2, updates), alpha=0.5)
                x = self._norm(x, f"{name}.norm_out")
            x = x[:frames]
            return x, self._linear(x, CTC_LAYER, updates, exact=True).log_softmax(dim=1)

    def subword_scores(self, log_probs: Floats) -> Floats:
        return log_probs

    def _feed_forward(self, x: Tensor, block: str, which: int, updates: LearnedUpdates) -> Tensor:
        x, name = self._norm(x, f"{block}.norm_feed_forward{which}"), f"{block}.feed_forward{which}"
        x = functional.silu(self._linear(x, f"{name}.linear1", updates))
        return self._linear(x, f"{name}.linear2", updates)

    def _attention(
        self, x: Tensor, block: str, sizes: list[int], updates: LearnedUpdates
    ) -> Tensor:
        x, name = self._norm(x, f"{block}.norm_self_att").to(self.dtype), f"{block}.self_attn"
        parts = torch.stack([self._linear(x, f"{name}.{part}_proj", updates) for part in "qkv"])
        parts = parts.float().unflatten(2, (self.heads, -1)).transpose(1, 2)
        mixed = [self._attended(name, *chunk) for chunk in parts.split(sizes, dim=2)]
        return self._linear(torch.cat(mixed), f"{name}.o_proj", updates)

    def _attended(self, name: str, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """One chunk's attention (T, dim), from three tensors (heads, T, size)."""
        heads, length, size = query.shape
        for_content, for_position = (
            query + self._tensor(f"{name}.bias_{w}")[:, None] for w in "uv"
        )
        keys = self._keys(name)[:, self.reach - length + 1 : self.reach + length]
        by_distance = for_position @ keys.mT  # for each distance from 1 − T to T − 1
        steps = torch.arange(length, device=self.device)
        distances = (steps[:, None] - steps + length - 1).expand(heads, -1, -1)
        scores = (for_content @ key.mT + by_distance.gather(2, distances)) * size**-0.5
        return (scores.softmax(dim=2) @ value).transpose(0, 1).flatten(1)

    def _convolution(
        self, x: Tensor, block: str, sizes: list[int], updates: LearnedUpdates
    ) -> Tensor:
        x, name = self._norm(x, f"{block}.norm_conv"), f"{block}.conv"
        x = functional.glu(self._linear(x, f"{name}.pointwise_conv1", updates)).float()
        kernel, bias = self._depthwise(name)
        taps = kernel[:, 0].T.contiguous()  # (width, dim)
        x = torch.cat([_convolved(chunk, taps) for chunk in x.split(sizes)]) + bias
        return self._linear(functional.silu(x), f"{name}.pointwise_conv2", updates)

    def _linear(self, x: Tensor, name: str, updates: LearnedUpdates, exact: bool = False) -> Tensor:
        if self.in_int8 and not exact:
            product, bias = self._int8_layer(name)
            y = product(x) + bias
        else:
            weight, bias = self._layer(name, exact)
            y = functional.linear(x := x.to(weight.dtype), weight, bias)
        if name not in updates.shapes:
            return y
        down, up = (factor.to(x.dtype) for factor in updates.factors(name))
        return y.addmm_(x @ down.T, up.T)

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return functional.layer_norm(x, x.shape[1:], *self._layer(name, True))


def _convolved(x: Tensor, taps: Tensor) -> Tensor:
    """As a sum of shifted copies, since `conv1d` would compile a kernel for each new length."""
    wide = functional.pad(x, (0, 0, len(taps) // 2, len(taps) // 2))
    return reduce(torch.add, (wide[shift : shift + len(x)] * tap for shift, tap in enumerate(taps)))
