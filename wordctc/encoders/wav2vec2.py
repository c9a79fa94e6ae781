"""wav2vec 2.0 and its relatives, with their CTC layer if they were fine-tuned with one."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.encoders.labels import SILENT, Labels
from wordctc.encoders.low_rank import LowRankUpdates, Shapes
from wordctc.encoders.protocol import Mask
from wordctc.encoders.tunable import LearnedUpdates
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, as_floats, log_softmax
from wordctc.runtime.concurrency import Lazy
from wordctc.runtime.devices import has_bfloat16
from wordctc.runtime.hub import Tensors, load_network, locate, read_settings, weights_key

# The other relatives pass positions from layer to layer, so their top layers cannot run alone.
# Each has the attribute that holds its network.
TUNABLE = {"wav2vec2": "wav2vec2", "hubert": "hubert", "data2vec-audio": "data2vec_audio"}
CTC_LAYER = "lm_head"
FRAMES_VERSION = 1  # raise it whenever the frames change


class Wav2Vec2:
    """The `Encoder` at `source` and `revision`, loaded on `device` on first use, with `updates`.

    If it is `greedy`, each frame's best subword is the one that the model itself would write.
    """

    def __init__(
        self,
        source: str,
        revision: str | None = None,
        device: str = "cpu",
        updates: LowRankUpdates | None = None,
        greedy: bool = False,
    ) -> None:
        self.source, self.revision, self.device, self.greedy = source, revision, device, greedy
        config = read_settings(source, revision)
        if config.get("add_adapter") or config.get("adapter_attn_dim"):
            raise InputError(f"the encoder {source} has adapters; expected one without")
        self.dim: int = config["hidden_size"]
        self.frame_seconds: float = math.prod(config["conv_stride"]) / SAMPLE_RATE
        key = weights_key(source, revision, has_bfloat16(device), FRAMES_VERSION)
        self.name = f"wav2vec2-{key}-greedy" if greedy else f"wav2vec2-{key}"
        features = read_settings(source, revision, "preprocessor_config.json")
        self._standardises = features.get("do_normalize", True)
        self._labels = None
        if any(name.endswith("ForCTC") for name in config.get("architectures") or ()):
            texts = {i: text for text, i in read_settings(source, revision, "vocab.json").items()}
            labels = [texts.get(i, SILENT) for i in range(config["vocab_size"])]
            self._labels = Labels(labels, config["pad_token_id"])
        self.subwords = self._labels.subwords if self._labels else None
        kind = "AutoModelForCTC" if self._labels else "AutoModel"
        self._load = partial(load_network, kind, source, revision, device)
        self.network = Lazy(partial(self._with_updates, updates))
        self._config, self._base = config, TUNABLE.get(config["model_type"])
        self.depth: int = config["num_hidden_layers"] if self._base else 0
        if updates:
            updates.check_fit(self.shapes(updates.config.layers), source)
            self.name += f"-{updates.key}"

    def encode(self, samples: Samples) -> tuple[Floats, Floats | None]:
        """Hidden states (T, dim), and subword log-probabilities (T, subwords) if it has them."""
        hidden, logits = self._run(samples)
        return hidden, self._labels.convert(logits, self.greedy) if self._labels else None

    def shapes(self, layers: int) -> Shapes:
        """As `Tunable` has it: the feed-forward, query, value, output and CTC matrices."""
        dim, inner = self.dim, self._config["intermediate_size"]
        block = {f"attention.{part}_proj": (dim, dim) for part in ("q", "v", "out")}
        block["feed_forward.intermediate_dense"] = inner, dim
        block["feed_forward.output_dense"] = dim, inner
        blocks = [f"{self._base}.encoder.layers.{n}" for n in range(self.depth)[-layers:]]
        shapes = {f"{name}.{part}": shape for name in blocks for part, shape in block.items()}
        return shapes | {CTC_LAYER: (self._config["vocab_size"], dim)}

    def tap(self, samples: Samples, layers: int, mask: Mask | None = None) -> tuple[Floats, Floats]:
        """The states (T, dim) that enter so many top layers, and the labels' scores after them."""
        encoder, entering = self.network().base_model.encoder, list[Floats]()
        with ExitStack() as hooks:
            hook = encoder.layers[-layers].register_forward_pre_hook(
                lambda _, x: entering.append(as_floats(x[0][0]))
            )
            hooks.enter_context(hook)
            if mask:  # having no spectrogram, it masks what its convolutions give
                hook = encoder.register_forward_pre_hook(
                    lambda _, x: (x[0].new_tensor(mask(as_floats(x[0]))), *x[1:])
                )
                hooks.enter_context(hook)
            logits = self._run(samples)[1]
        return entering[0], logits[:, :0] if mask else log_softmax(logits)

    def top(self, layers: int, dtype: torch.dtype) -> "Wav2Vec2Top":
        """So many top `layers`, for fine-tuning. They multiply in `dtype`, but never in int8."""
        assert self._labels
        dtype = dtype if dtype.is_floating_point else torch.float32
        return Wav2Vec2Top(self._load(), layers, self._labels, dtype)

    def _with_updates(self, updates: LowRankUpdates | None) -> Any:
        network = self._load()
        if network.device.type != "cpu" and hasattr(network, CTC_LAYER):
            network.lm_head.float()  # in bfloat16, similar letters would often tie
        if updates:
            updates.merge_into(network, Tensors(locate(self.source, self.revision)))
        return network

    @torch.no_grad()
    def _run(self, samples: Samples) -> tuple[Floats, Floats]:
        """Hidden states (T, dim) and logits (T, labels), with no columns if it has no CTC layer."""
        signal, network = torch.from_numpy(samples), self.network()
        if self._standardises:
            signal = (signal - signal.mean()) / (signal.var(correction=0) + 1e-7).sqrt()
        hidden = network.base_model(signal[None].to(self.device, network.dtype))[0][0]
        logits = hidden[:, :0]
        if self._labels:
            logits = network.lm_head(hidden.to(network.lm_head.weight.dtype))
        return as_floats(hidden), as_floats(logits)


class Wav2Vec2Top:
    """`TopLayers`, taken out of the published network. Chunks go through them one at a time."""

    def __init__(self, network: Any, layers: int, labels: Labels, dtype: torch.dtype) -> None:
        self.blank, self.subword_scores = labels.subwords.blank, labels.convert
        self.labels, self._dtype = labels.split, dtype
        encoder = network.requires_grad_(False).base_model.encoder
        self._layers = list(encoder.layers[-layers:].to(dtype))
        if getattr(network.config, "do_stable_layer_norm", False):  # it then comes after the layers
            self._layers.append(encoder.layer_norm.to(dtype))
        self._ctc = network.lm_head.float()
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


def _updated(down: Tensor, up: Tensor, _: object, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + inputs[0] @ down.T.to(output.dtype) @ up.T.to(output.dtype)
