"""NVIDIA's Parakeet encoders: int8 on a CPU, half precision on a GPU."""

import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.audio.chunks import CLOSE, LOOSE
from wordctc.encoders.conformer_weights import CTC_LAYER, ConformerWeights
from wordctc.encoders.features import HOP, log_mel
from wordctc.encoders.graph_cache import Graphs, Tap
from wordctc.encoders.low_rank import LowRankUpdates, Shapes
from wordctc.encoders.protocol import Mask, Outputs
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, log_softmax
from wordctc.runtime.concurrency import Lazy
from wordctc.runtime.devices import cpu_threads
from wordctc.runtime.hub import locate, read_settings, read_tokenizer, weights_key

if TYPE_CHECKING:
    import torch

    from wordctc.encoders.conformer_top import ConformerTop
    from wordctc.encoders.parakeet_network import ParakeetNetwork

GRAPH_VERSION = 2  # raise it whenever `conformer.write_graph` gives other frames
NETWORKS = {  # the class in `transformers` for each `model_type`
    "parakeet_ctc": "ParakeetForCTC",
    "parakeet_rnnt": "ParakeetForRNNT",
    "parakeet_tdt": "ParakeetForTDT",
}
# What the graph takes for granted. Every published Parakeet agrees.
FIXED = {"hidden_act": "silu", "subsampler_hidden_act": "relu", "subsampling_conv_stride": 2}
GPU_BATCH = 16  # chunks; a CPU gains nothing from batches
# Packing the weights takes up to 3 s and saves up to a quarter of the time on every chunk after
# it, so it waits for a sign that there will be many.
PACK_AFTER_SECONDS = 60


class Parakeet:
    """An `Encoder` that loads its weights on first use, so cached frames never wait for them.

    A transducer's encoder has no CTC layer, so it has no `subwords` and its scores no columns.
    A `precise` one keeps closer to the published network, by less rounding and looser cutting.
    That is for published decoders: word heads have learned on the other frames.
    """

    workers = 2  # one chunk's small steps leave cores idle, which another's products fill

    def __init__(
        self,
        source: str,
        revision: str | None = None,
        device: str = "cpu",
        updates: LowRankUpdates | None = None,
        precise: bool = False,
    ) -> None:
        self.source, self.revision, self.device = source, revision, device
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
        # The lowest third of the layers hear sounds, and have yet to learn how words are spelt.
        self._low = Tap(max(1, 2 * self.depth // 3), stops=False)
        self._inner_dim: int = sizes["intermediate_size"]
        key = weights_key(source, revision, device.partition(":")[0], GRAPH_VERSION)
        self.name = f"parakeet-{key}{'-fine' * precise}"
        self._graphs = Graphs(self.name, source, revision, updates, precise)
        if updates:
            updates.check_fit(self.shapes(updates.config.layers), source)
            self.name += f"-{updates.key}"
        self._seconds_encoded, self._sessions = 0.0, dict[tuple[bool, Tap], Any]()
        # However many threads call, only so many chunks take up memory at once.
        self._lock, self._turns = threading.Lock(), threading.Semaphore(self.workers)
        self._network = Lazy(partial(_published, NETWORKS[kind], source, revision, device, updates))

    def encode(self, samples: Samples) -> tuple[Floats, Floats]:
        """Hidden states (T, dim) and subword log-probabilities (T, subwords)."""
        return self.encode_with_low(samples)[:2]

    def encode_with_low(self, samples: Samples) -> Outputs:
        """The same, and then the low states (T, dim)."""
        if self.device != "cpu":
            return self.encode_batch([samples])[0]
        hidden, *logits, low = self._run(log_mel(samples, self.mels), self._low)
        return hidden, log_softmax(logits[0]) if logits else hidden[:, :0], low

    def low_states(self, samples: Samples) -> Floats:
        """Those alone, in a third of the time."""
        return self.tap(samples, self._low.layers, mask=lambda features: features)[0]

    def encode_batch(self, batch: Sequence[Samples]) -> list[Outputs]:
        """As `encode_with_low`, for several chunks, by the published network."""
        return self._network()([log_mel(samples, self.mels) for samples in batch], self._low.layers)

    def preload(self) -> None:
        """Load and pack the weights now, for a process that will encode for long."""
        if self.device == "cpu":
            self._session(math.inf, self._low)
        else:
            self._network()

    def open_ahead(self, seconds: float) -> None:
        """Begin to load the weights for so much speech. A fault is left for `encode` to meet."""
        if self.device == "cpu" and self._graphs.folder.exists():  # else it is too long to wait for
            ThreadPoolExecutor(1).submit(self._session, seconds, self._low)

    def shapes(self, layers: int) -> Shapes:
        """As `Tunable` has it: the feed-forward, query, value, output and CTC matrices."""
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
        """The states (T, dim) that enter so many top layers, and the scores that they give."""
        features = log_mel(samples, self.mels)
        features = mask(features[None])[0] if mask else features
        if self.device == "cpu":
            *above, states = self._run(features, Tap(layers, stops=bool(mask)))
            return states, log_softmax(above[1]) if above else states[:, :0]
        ((_, log_probs, states),) = self._network()([features], layers)
        return states, log_probs[:, :0] if mask else log_probs

    def top(self, layers: int, dtype: "torch.dtype") -> "ConformerTop":
        from wordctc.encoders.conformer_top import ConformerTop

        assert self.subwords
        weights = ConformerWeights(locate(self.source, self.revision))
        return ConformerTop(weights, layers, self.subwords, self.device, dtype)

    def _run(self, features: Floats, tap: Tap) -> list[Floats]:
        """The int8 graph's outputs for (time, mels)."""
        frames = -(-len(features) // self.subsampling)
        distances = np.arange(frames - 1, -frames, -1, dtype=np.int64)
        inputs = {"features": features[None, None], "distances": distances}
        with self._turns:
            session = self._session(len(features) * HOP / SAMPLE_RATE, tap)
            return session.run(None, inputs)

    def _session(self, seconds: float, tap: Tap) -> Any:
        """The one session that all threads share, for so many more seconds of speech."""
        with self._lock:
            self._seconds_encoded += seconds
            if (kind := (self._seconds_encoded > PACK_AFTER_SECONDS, tap)) not in self._sessions:
                self._sessions.clear()  # first, so that the weights are not in memory twice
                self._sessions[kind] = self._graphs.session(*kind, cpu_threads())
            return self._sessions[kind]


def _published(
    kind: str, source: str, revision: str | None, device: str, updates: LowRankUpdates | None
) -> "ParakeetNetwork":
    from wordctc.encoders.parakeet_network import ParakeetNetwork

    return ParakeetNetwork(kind, source, revision, device, updates)
