"""An encoder as a recipe or a model folder names it, and what the word head reads from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from wordctc.encoders import plugins, wav2vec2
from wordctc.encoders.filterbank import FEATURES, Features
from wordctc.encoders.hub import pin, read_settings
from wordctc.encoders.parakeet import Parakeet
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.whisper import Whisper
from wordctc.errors import InputError

PARAKEET = "nvidia/parakeet-ctc-0.6b"
PINNED = {PARAKEET: "ad09ba1cc62743fbc9814de5d2016fca9096485a"}
ARCHITECTURES: dict[str, Callable[[str, str | None, str], Encoder]] = {
    "parakeet_ctc": Parakeet,
    "whisper": Whisper,
    **dict.fromkeys(wav2vec2.KINDS, wav2vec2.Wav2Vec2),
}

TEMPERATURE = 2.0  # lets the runners-up show: they say what else the frame sounded like
BEST_SUBWORDS = 8
BLANK_ABOVE = 0.97


@dataclass(frozen=True)
class EncoderConfig:
    """`source` is a hub id, a folder, `filterbank`, `mfcc` or `plugin:NAME`, and never code."""

    source: str = PARAKEET
    revision: str | None = None
    input: Literal["posteriors", "hidden"] = "posteriors"

    def __post_init__(self) -> None:
        object.__setattr__(self, "revision", self.revision or PINNED.get(self.source))
        if self.source in FEATURES:
            object.__setattr__(self, "input", "hidden")

    def open(self, device: str = "cpu") -> Encoder:
        """The encoder itself."""
        if self.source in FEATURES:
            return Features(self.source)
        if self.source.startswith(plugins.PREFIX):
            return plugins.Plugin(self.source, device)
        kind = str(read_settings(self.source, self.revision).get("model_type"))
        if kind not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise InputError(f"the encoder {self.source} is a {kind}; expected one of {known}")
        return ARCHITECTURES[kind](self.source, self.revision, device)

    def pinned(self) -> "EncoderConfig":
        """With a hub model's revision, or a folder's whole path."""
        if self.source in FEATURES or self.source.startswith(plugins.PREFIX):
            return self
        return EncoderConfig(*pin(self.source, self.revision), self.input)

    def input_dim(self, encoder: Encoder) -> int:
        """The size of the frames that `head_input` gives."""
        if self.input == "hidden":
            return encoder.dim
        if encoder.subwords is None:
            raise InputError(f"{self.source} has no CTC layer: set encoder.input to hidden")
        return len(encoder.subwords.pieces)

    def head_input(self, encoder: Encoder, frames: Frames) -> tuple[Tensor, Tensor]:
        """The head's frames (K, input_dim), and which of the encoder's they are (K,)."""
        if self.input == "hidden" or encoder.subwords is None or not len(frames):
            return frames.hidden, torch.arange(len(frames))
        kept = _telling_frames(frames.log_probs, encoder.subwords.blank)
        best, columns = frames.log_probs[kept].topk(min(BEST_SUBWORDS, frames.log_probs.shape[1]))
        posteriors = torch.zeros(len(kept), frames.log_probs.shape[1])
        return posteriors.scatter(1, columns, (best / TEMPERATURE).softmax(dim=1)), kept


def _telling_frames(log_probs: Tensor, blank: int) -> Tensor:
    """The frames that are not surely blank, and a blank between any two that say the same."""
    kept = (log_probs[:, blank].exp() < BLANK_ABOVE).nonzero()[:, 0]
    likeliest = log_probs[kept].index_fill(1, torch.tensor(blank), -torch.inf).argmax(dim=1)
    repeated = (likeliest.diff() == 0) & (kept.diff() > 1)
    return torch.cat([kept, kept[:-1][repeated] + 1]).sort().values
