"""The top layers of wav2vec 2.0 and its relatives, for fine-tuning."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor

from wordctc.encoders.labels import Labels
from wordctc.encoders.tunable import LearnedUpdates


class Wav2Vec2Top:
    """`TopLayers`, taken out of the published network. Chunks go through them one at a time."""

    def __init__(
        self, network: Any, layers: int, labels: Labels, delimiter: int | None, dtype: torch.dtype
    ) -> None:
        encoder, self._labels, self._dtype = network.base_model.encoder, labels, dtype
        self.blank, self.subword_scores = labels.subwords.blank, labels.convert
        self._layers = list(encoder.layers[-layers:].requires_grad_(False).to(dtype))
        if getattr(network.config, "do_stable_layer_norm", False):  # it then comes after the layers
            self._layers.append(encoder.layer_norm.requires_grad_(False).to(dtype))
        self._delimiter = delimiter
        self._ctc = network.lm_head.requires_grad_(False).float()
        kept = {inner for layer in (*self._layers, self._ctc) for inner in layer.modules()}
        self._modules = {name: module for name, module in network.named_modules() if module in kept}

    def __call__(self, chunks: Sequence[Tensor], updates: LearnedUpdates) -> tuple[Tensor, Tensor]:
        device, outputs = self._ctc.weight.device, []
        with ExitStack() as hooks, torch.autocast(device.type, enabled=False):
            for name in updates.shapes:
                update = partial(_updated, *updates.factors(name))
                hooks.enter_context(self._modules[name].register_forward_hook(update))
            for chunk in chunks:
                x = chunk[None].to(device, self._dtype)
                for layer in self._layers:
                    x = x[0] if isinstance(x := layer(x), tuple) else x
                outputs.append(x[0].float())
            hidden = torch.cat(outputs)
            return hidden, self._ctc(hidden).log_softmax(dim=1)

    def labels(self, text: str) -> list[int]:
        """A letter that opens a word is a delimiter and that letter, in the model's own labels."""
        subwords = self._labels.subwords.split(text)
        if self._delimiter is None:
            return subwords
        columns, own = self._labels.columns, list[int]()
        for subword in subwords:
            own += [subword] if subword < columns else [self._delimiter, subword - columns]
        return own[1:]


def _updated(down: Tensor, up: Tensor, _: object, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + inputs[0] @ down.T.to(output.dtype) @ up.T.to(output.dtype)
