"""Whisper's encoder, both for a word head and for Whisper's own decoder."""

from functools import partial
from typing import Any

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

FRAMES_VERSION = 1  # Raise it whenever the frames change.


class Whisper:
    """The `Encoder` of the Whisper at `source` and `revision`, loaded on `device` on first use.

    Whisper's own decoder needs every chunk `padded` to 30 s. The frames of the padding then all
    take the time at which the chunk ends. For a word head, padding is wasted work.
    """

    frame_seconds = 0.02
    subwords: Subwords | None = None

    def __init__(
        self, source: str, revision: str | None = None, device: str = "cpu", padded: bool = False
    ) -> None:
        config, self.padded = read_settings(source, revision), padded
        self.dim: int = config["d_model"]
        self.mels: int = config["num_mel_bins"]
        self._window = round(config["max_source_positions"] * self.frame_seconds * SAMPLE_RATE)
        key = weights_key(source, revision, has_bfloat16(device), FRAMES_VERSION)
        self.name = f"whisper-30s-{key}" if padded else f"whisper-{key}"
        self.network = Lazy(partial(self._load, source, revision, device))

    def preload(self) -> None:
        """Load the weights now."""
        self.network()

    @torch.no_grad()
    def encode(self, samples: Samples) -> tuple[Floats, None]:
        """Encode `samples` as hidden states (T, dim). There is no CTC layer to give scores."""
        if self.padded:
            samples = np.pad(samples, (0, self._window))[: self._window]
        network = self.network().encoder
        features = network.conv1.weight.new_tensor(whisper_log_mel(samples, self.mels).T[None])
        # These are the steps of its own `forward`, which refuses anything but 30 s.
        x = gelu(network.conv2(gelu(network.conv1(features)))).mT
        x = x + network.embed_positions.weight[: x.shape[1]]
        for layer in network.layers:
            x = layer(x, None)
        return as_floats(network.layer_norm(x)[0]), None

    def _load(self, source: str, revision: str | None, device: str) -> Any:
        network = load_network("WhisperModel", source, revision, device)
        if not self.padded:
            del network.decoder  # A word head has no use for it.
        return network
