"""Whisper's encoder, both for a word head and for Whisper's own decoder."""

from functools import partial

import numpy as np
import torch
from torch.nn.functional import gelu

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.encoders.features import whisper_log_mel
from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Floats, as_floats
from wordctc.runtime.concurrency import Lazy
from wordctc.runtime.devices import has_bfloat16
from wordctc.runtime.hub import load_network, read_settings, weights_key

VERSION = 1  # Raise it whenever the frames change.


class Whisper:
    """The `Encoder` of the Whisper at `source` and `revision`, loaded on `device` on first use."""

    frame_seconds = 0.02
    subwords: Subwords | None = None

    def __init__(self, source: str, revision: str | None = None, device: str = "cpu") -> None:
        self.source, self.revision, self.device = source, revision, device
        config = read_settings(source, revision)
        self.dim: int = config["d_model"]
        self.mels: int = config["num_mel_bins"]
        self.name = f"whisper-{weights_key(source, revision, has_bfloat16(device), VERSION)}"
        self.network = Lazy(lambda: load_network("WhisperModel", source, revision, device).encoder)

    @torch.no_grad()
    def encode(self, samples: Samples) -> tuple[Floats, None]:
        """Encode `samples` as hidden states (T, dim). There is no CTC layer to give scores."""
        network = self.network()
        features = torch.from_numpy(whisper_log_mel(samples, self.mels)).T[None]
        # Its own `forward` wants everything padded to 30 s, which is mostly wasted work.
        x = gelu(network.conv2(gelu(network.conv1(features.to(network.conv1.weight))))).mT
        x = x + network.embed_positions.weight[: x.shape[1]]
        for layer in network.layers:
            x = layer(x, None)
        return as_floats(network.layer_norm(x)[0]), None


class WhisperWindow:
    """The encoder as Whisper's own decoder expects it: every chunk is padded to 30 s.

    The frames of the padding are kept, and they all take the time at which the chunk ends.
    """

    frame_seconds = Whisper.frame_seconds
    subwords: Subwords | None = None

    def __init__(self, source: str, revision: str | None = None, device: str = "cpu") -> None:
        config = read_settings(source, revision)
        self.dim: int = config["d_model"]
        self.mels: int = config["num_mel_bins"]
        self.frames: int = config["max_source_positions"]
        self.name = f"whisper-30s-{weights_key(source, revision, has_bfloat16(device), VERSION)}"
        self.network = Lazy(partial(load_network, "WhisperModel", source, revision, device))

    def preload(self) -> None:
        """Load the weights now."""
        self.network()

    @torch.no_grad()
    def encode(self, samples: Samples) -> tuple[Floats, None]:
        """Encode `samples` as hidden states (1500, dim)."""
        network = self.network().encoder
        lacking = round(self.frames * self.frame_seconds * SAMPLE_RATE) - len(samples)
        padded = np.pad(samples, (0, max(0, lacking)))[: len(samples) + lacking]
        features = network.conv1.weight.new_tensor(whisper_log_mel(padded, self.mels).T[None])
        return as_floats(network(features).last_hidden_state[0]), None
