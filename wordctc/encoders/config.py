"""An encoder as a recipe or a model folder names it, and what the word head reads from it."""

from dataclasses import dataclass
from typing import Literal

from wordctc.encoders import parakeet, plugins
from wordctc.encoders.features import FEATURES, Features
from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.encoders.protocol import Encoder
from wordctc.errors import InputError, needing_pytorch
from wordctc.runtime.devices import check_device
from wordctc.runtime.hub import pin, read_settings

PARAKEET = "nvidia/parakeet-ctc-0.6b"
PINNED = {PARAKEET: "ad09ba1cc62743fbc9814de5d2016fca9096485a"}
WAV2VEC2 = (
    "wav2vec2",
    "wav2vec2-conformer",
    "hubert",
    "wavlm",
    "data2vec-audio",
    "unispeech",
    "unispeech-sat",
)
ARCHITECTURES = [*parakeet.NETWORKS, *WAV2VEC2, "whisper"]


@dataclass(frozen=True)
class EncoderConfig:
    """`source` is a hub id, a folder, `filterbank`, `mfcc` or `plugin:NAME`, and never code.

    `revision` is a hub model's commit or branch, and `input` is what the word head reads.
    """

    source: str = PARAKEET
    revision: str | None = None
    input: Literal["posteriors", "hidden", "both"] = "posteriors"

    def __post_init__(self) -> None:
        object.__setattr__(self, "revision", self.revision or PINNED.get(self.source))
        if self.source in FEATURES:
            object.__setattr__(self, "input", "hidden")

    def open(
        self,
        device: str = "cpu",
        own: plugins.OwnEncoder | None = None,
        updates: LowRankUpdates | None = None,
    ) -> Encoder:
        """Open the encoder on `device`, with any `updates`. `own` is the object behind a plugin."""
        check_device(device)
        if self.source in FEATURES:
            return Features(self.source)
        if self.source.startswith(plugins.PREFIX):
            own = own or plugins.offered(self.source)
            return plugins.Plugin(own or plugins.from_entry_point(self.source, device))
        kind = str(read_settings(self.source, self.revision).get("model_type"))
        if kind not in ARCHITECTURES:
            known = ", ".join(ARCHITECTURES)
            raise InputError(f"the encoder {self.source} is a {kind}; expected one of {known}")
        if kind in parakeet.NETWORKS:
            return parakeet.Parakeet(self.source, self.revision, device, updates)
        with needing_pytorch(f"the encoder {self.source}"):
            from wordctc.encoders.wav2vec2 import Wav2Vec2
            from wordctc.encoders.whisper import Whisper

        if kind in WAV2VEC2:
            return Wav2Vec2(self.source, self.revision, device, updates)
        return Whisper(self.source, self.revision, device)

    def pinned(self) -> "EncoderConfig":
        """A copy that names a hub model by its commit, or a folder by its absolute path."""
        if self.source in FEATURES or self.source.startswith(plugins.PREFIX):
            return self
        return EncoderConfig(*pin(self.source, self.revision), self.input)
