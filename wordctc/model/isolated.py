"""An embedder of isolated words, and its folder. `docs/embeddings.md` describes the files."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from wordctc.embedding.characters import CharRNN
from wordctc.embedding.frames import NetworkConfig
from wordctc.embedding.segments import SegmentNetwork, Templates
from wordctc.encoders.config import EncoderConfig
from wordctc.errors import InputError
from wordctc.files import replacing, write_text
from wordctc.settings import build, require_positive

FORMAT = 1
CONFIG, WEIGHTS = "embedder.json", "embedder.safetensors"


@dataclass(frozen=True)
class EmbedderConfig:
    """The `embedder` section of a recipe."""

    dim: int = 128
    letter_width: int = 128
    templates: int = 0  # so many reference segments take the place of `network`
    network: NetworkConfig = field(default_factory=NetworkConfig)

    def __post_init__(self) -> None:
        require_positive(self, "dim", "letter_width")


@dataclass(frozen=True)
class IsolatedConfig:
    """All that is needed to build an `IsolatedModel`."""

    encoder: EncoderConfig
    input_dim: int
    embedder: EmbedderConfig
    alphabet: str | None  # None where there is no written view


class IsolatedModel(nn.Module):
    """A spoken view, and after multi-view training a written one."""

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


def is_isolated(folder: Path) -> bool:
    """Whether the folder holds an `IsolatedModel` rather than a recogniser."""
    return (folder / CONFIG).is_file()


def read_isolated(folder: Path) -> IsolatedModel:
    """The model in a folder, ready to embed."""
    place = CONFIG
    try:
        stored = dict(json.loads((folder / CONFIG).read_text(encoding="utf-8-sig")))
        if (version := stored.pop("format")) != FORMAT:
            raise InputError(f"its format is {version}, and this wordctc reads {FORMAT}; upgrade")
        model = IsolatedModel(build(IsolatedConfig, stored))
        place = WEIGHTS
        model.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{folder / place}: cannot load the embedder: {cause}") from error
    return model.eval()


def write_isolated(folder: Path, model: IsolatedModel) -> None:
    """The config comes last, since it is what marks the folder as whole."""
    with replacing(folder / WEIGHTS) as scratch:
        scratch.write_bytes(save({name: value.cpu() for name, value in model.state_dict().items()}))
    stored = {"format": FORMAT, **asdict(model.config)}
    write_text(folder / CONFIG, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")
