"""An embedder of isolated words, and its folder. `docs/formats.md` describes the files."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from wordctc.embeddings.segment_networks import SegmentNetwork, Templates
from wordctc.encoders.config import EncoderConfig
from wordctc.model.stored import Stored
from wordctc.nn.char_rnn import CharRNN
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.settings import require_positive


@dataclass(frozen=True)
class EmbedderConfig:
    """The `embedder` section of a recipe."""

    dim: int = 128
    letter_width: int = 128
    templates: int = 0  # if above 0, DTW distances to this many segments replace `network`
    network: NetworkConfig = field(default_factory=NetworkConfig)

    def __post_init__(self) -> None:
        require_positive(self, "dim", "letter_width")


@dataclass(frozen=True)
class IsolatedConfig:
    """All that is needed to build an `IsolatedModel`."""

    encoder: EncoderConfig
    input_dim: int
    embedder: EmbedderConfig
    alphabet: str | None  # None if the model cannot embed text


class IsolatedModel(nn.Module):
    """A network that embeds spoken words, and after multi-view training one for written words."""

    def __init__(self, config: IsolatedConfig) -> None:
        super().__init__()
        self.config, shape = config, config.embedder
        self.spoken = (
            Templates(config.input_dim, shape.dim, shape.templates)
            if shape.templates
            else SegmentNetwork(config.input_dim, shape.dim, shape.network)
        )
        self.written = (
            CharRNN(config.alphabet, shape.dim, shape.letter_width) if config.alphabet else None
        )

    @torch.no_grad()
    def embed(self, segments: Sequence[Tensor]) -> Tensor:
        """Return (segments, dim) unit vectors for segments of shape (T, input_dim)."""
        return self.spoken(self.spoken.prepare(segments))


ISOLATED = Stored("embedder", 1, IsolatedConfig, IsolatedModel)
