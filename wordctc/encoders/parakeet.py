"""NVIDIA's Parakeet encoders: int8 on a CPU, half precision on a GPU."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.audio.chunks import CLOSE, LOOSE
from wordctc.encoders.conformer_weights import CTC_LAYER, ConformerWeights
from wordctc.encoders.features import HOP, log_mel
from wordctc.encoders.low_rank import LowRankUpdates, Shapes
from wordctc.encoders.protocol import Mask, Outputs
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, log_softmax
from wordctc.runtime.cache import cache_folder
from wordctc.runtime.concurrency import Lazy
from wordctc.runtime.devices import cpu_threads
from wordctc.runtime.hub import locate, read_settings, read_tokenizer, weights_key
from wordctc.runtime.session import GRAPHS, SharedSession, cached_graph, open_graph

if TYPE_CHECKING:
    import torch

    from wordctc.encoders.conformer_top import ConformerTop
    from wordctc.encoders.parakeet_network import ParakeetNetwork
    from wordctc.runtime.graph import Graph

FRAMES_VERSION = 2  # Raise it when the frames change, so that cached frames are encoded again.
GRAPH_VERSION = 1  # Raise it when `conformer.build` changes, even if the frames stay the same.
NETWORKS = {  # the class in `transformers` for each `model_type`
    "parakeet_ctc": "ParakeetForCTC",
    "parakeet_rnnt": "ParakeetForRNNT",
    "parakeet_tdt": "ParakeetForTDT",
}
# The graph assumes these settings, which every published Parakeet has.
FIXED = {"hidden_act": "silu", "subsampler_hidden_act": "relu", "subsampling_conv_stride": 2}
GPU_BATCH = 16  # chunks; a CPU gains nothing from batches
# Packing the weights takes a second or more, and saves up to a quarter of the time of every later
# chunk. It is therefore put off until this much speech has been encoded or is expected.
PACK_AFTER_SECONDS = 60


class _Tap(NamedTuple):
    """The graph's last output, which is the states that enter so many of its top layers."""

    layers: int
    stops: bool  # The top layers are left out.


class Parakeet:
    """The `Encoder` for the Parakeet at `source` and `revision`, with any low-rank `updates`.

    Its weights are loaded onto `device` on first use, so cached frames never wait for them. A
    transducer's encoder has no CTC layer, so it has no `subwords` and its scores have no columns.
    A `precise` encoder stays closer to the published network, by rounding less and keeping more
    silence. That suits published decoders. Word heads are trained on the frames without it.
    """

    workers = 2  # One chunk's small operators leave cores idle, which another chunk then uses.

    def __init__(
        self,
        source: str,
        revision: str | None = None,
        device: str = "cpu",
        updates: LowRankUpdates | None = None,
        precise: bool = False,
    ) -> None:
        self.source, self.revision, self.device = source, revision, device
        self.updates, self.precise = updates, precise
        self.cutting = LOOSE if precise else CLOSE
        self.batch_size = 1 if device == "cpu" else GPU_BATCH
        config = read_settings(source, revision)
        kind, sizes = config["model_type"], config["encoder_config"]
        for key, expected in FIXED.items():
            if sizes.get(key, expected) != expected:
                raise InputError(f"{source}: expected {key} to be {expected}; got {sizes[key]}")
        self.subwords: Subwords | None = None
        if kind == "parakeet_ctc":
            tokenizer = read_tokenizer(source, revision)
            pieces = [tokenizer.id_to_token(i) or "<blank>" for i in range(config["vocab_size"])]
            self.subwords = Subwords(pieces, config["pad_token_id"], tokenizer)
        self.dim: int = sizes["hidden_size"]
        self.mels: int = sizes["num_mel_bins"]
        self.subsampling: int = sizes["subsampling_factor"]
        self.frame_seconds = self.subsampling * HOP / SAMPLE_RATE
        self.depth: int = sizes["num_hidden_layers"]
        # The states after the lowest third of the layers represent phones more than spellings.
        self._low = _Tap(max(1, 2 * self.depth // 3), stops=False)
        self._inner_dim: int = sizes["intermediate_size"]
        key = weights_key(source, revision, device.partition(":")[0], FRAMES_VERSION)
        self.name = f"parakeet-{key}{'-fine' * precise}"
        self._graph_name = f"{self.name}.{GRAPH_VERSION}"
        if updates:
            updates.check_fit(self.shapes(updates.config.layers), source)
            self.name += f"-{updates.key}"
        self._seconds_encoded, self._sessions = 0.0, dict[tuple[bool, _Tap], Any]()
        # However many threads call, only so many chunks take up memory at once.
        self._lock, self._turns = threading.Lock(), threading.Semaphore(self.workers)
        self._network = Lazy(partial(_published, NETWORKS[kind], source, revision, device, updates))

    def encode(self, samples: Samples) -> tuple[Floats, Floats]:
        """Encode `samples` as hidden states (T, dim) and log-probabilities (T, subwords)."""
        return self.encode_with_low(samples)[:2]

    def encode_with_low(self, samples: Samples) -> Outputs:
        """Return what `encode` gives for `samples`, and the states of the low layers (T, dim)."""
        if self.device != "cpu":
            return self.encode_batch([samples])[0]
        hidden, *logits, low = self._run(log_mel(samples, self.mels), self._low)
        return hidden, log_softmax(logits[0]) if logits else hidden[:, :0], low

    def low_states(self, samples: Samples) -> Floats:
        """Run only the low layers on `samples`, which takes a third of the time."""
        return self.tap(samples, self._low.layers, mask=lambda features: features)[0]

    def encode_batch(self, batch: Sequence[Samples]) -> list[Outputs]:
        """Run `encode_with_low` on a `batch` of chunks, with the published PyTorch network."""
        return self._network()([log_mel(samples, self.mels) for samples in batch], self._low.layers)

    def preload(self) -> None:
        """Load and pack the weights now, for a process that will encode for long."""
        if self.device == "cpu":
            self._session(math.inf, self._low)
        else:
            self._network()

    def open_ahead(self, seconds: float) -> None:
        """Start loading the weights in another thread, for so many `seconds` of speech.

        Errors are left for `encode` to raise. A graph that is not in the cache is also left to it,
        since a process that fails early would have to wait for the thread to write it.
        """
        if self.device == "cpu" and (cache_folder() / GRAPHS / self._graph_name).exists():
            ThreadPoolExecutor(1).submit(self._session, seconds, self._low)

    def shapes(self, layers: int) -> Shapes:
        """The shapes of the matrices that fine-tuning updates in so many top `layers`."""
        dim, inner = self.dim, self._inner_dim
        block = {f"self_attn.{part}_proj": (dim, dim) for part in "qvo"}
        for half in ("feed_forward1", "feed_forward2"):
            block |= {f"{half}.linear1": (inner, dim), f"{half}.linear2": (dim, inner)}
        numbers = range(self.depth)[-layers:]
        shapes = {
            f"encoder.layers.{n}.{part}": shape for n in numbers for part, shape in block.items()
        }
        return shapes | {CTC_LAYER: (len(self.subwords.pieces) if self.subwords else 0, dim)}

    def tap(self, samples: Samples, layers: int, mask: Mask | None = None) -> tuple[Floats, Floats]:
        """Implement `Tunable.tap`: the states that enter the top `layers`, and the final scores."""
        features = log_mel(samples, self.mels)
        features = mask(features[None])[0] if mask else features
        if self.device == "cpu":
            *above, states = self._run(features, _Tap(layers, stops=bool(mask)))
            return states, log_softmax(above[1]) if above else states[:, :0]
        ((_, log_probs, states),) = self._network()([features], layers)
        return states, log_probs[:, :0] if mask else log_probs

    def top(self, layers: int, dtype: "torch.dtype") -> "ConformerTop":
        """So many top `layers` in PyTorch, for fine-tuning. They multiply in `dtype`."""
        from wordctc.encoders.conformer_top import ConformerTop

        assert self.subwords
        weights = ConformerWeights(locate(self.source, self.revision))
        return ConformerTop(weights, layers, self.subwords, self.device, dtype)

    def _run(self, features: Floats, tap: _Tap) -> list[Floats]:
        """Run the int8 graph on `features` (time, mels)."""
        with self._turns:
            session = self._session(len(features) * HOP / SAMPLE_RATE, tap)
            return session.run(None, {"features": features[None, None]})

    def _session(self, seconds: float, tap: _Tap) -> Any:
        """Count so many more `seconds` of speech, and return the session that all threads share."""
        with self._lock:
            self._seconds_encoded += seconds
            packed, threads = self._seconds_encoded > PACK_AFTER_SECONDS, cpu_threads()
            if (packed, tap) not in self._sessions:
                self._sessions.clear()  # This comes first, so the weights are not in memory twice.
                session = open_graph(self._model(tap), threads, packed)
                # A short recording is not shared, as its second chunk may need every core.
                shared = packed and threads > 1
                self._sessions[packed, tap] = SharedSession(session) if shared else session
            return self._sessions[packed, tap]

    def _model(self, tap: _Tap) -> bytes:
        model = cached_graph(self._graph_name, self._build, self.precise)
        if self.updates:
            name = f"{self._graph_name}-{self.updates.key}"
            model = cached_graph(name, partial(self._build, published=model), self.precise)
        if tap == self._low:
            return model
        from wordctc.encoders.conformer import retapped

        return retapped(model, *tap)

    def _build(self, graph: "Graph", published: bytes = b"") -> bytes:
        from wordctc.encoders.conformer import build  # ONNX is slow to import.

        updates = self.updates if published else None
        weights = ConformerWeights(locate(self.source, self.revision), updates)
        return build(graph, weights, self._low.layers, published)


def _published(
    kind: str, source: str, revision: str | None, device: str, updates: LowRankUpdates | None
) -> "ParakeetNetwork":
    from wordctc.encoders.parakeet_network import ParakeetNetwork

    return ParakeetNetwork(kind, source, revision, device, updates)
