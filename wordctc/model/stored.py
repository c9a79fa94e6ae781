"""A small network on disk: `NAME.json` for its settings and `NAME.safetensors` beside it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from safetensors.torch import load_file, save
from torch import nn

from wordctc.files import replacing, write_text
from wordctc.model.folder import blaming, stored_settings
from wordctc.settings import build

Network = TypeVar("Network", bound=nn.Module)


def weights_of(network: nn.Module) -> bytes:
    """A network's weights, as the content of a safetensors file."""
    return save({name: value.cpu() for name, value in network.state_dict().items()})


@dataclass(frozen=True)
class Stored(Generic[Network]):
    """One kind of network, which `make` builds from the dataclass that it keeps as `config`."""

    name: str
    format: int
    settings: type
    make: Callable[[Any], Network]

    def is_in(self, folder: Path) -> bool:
        return (folder / f"{self.name}.json").is_file()

    def read(self, folder: Path) -> Network:
        """The network in a folder, ready to use."""
        problem = f"cannot load the {self.name}"
        with blaming(path := folder / f"{self.name}.json", problem):
            stored = stored_settings(path.read_bytes(), self.format)
            del stored["format"]
            network = self.make(build(self.settings, stored))
        with blaming(path := path.with_suffix(".safetensors"), problem):
            network.load_state_dict(load_file(path))
        return network.eval()

    def write(self, folder: Path, network: Network) -> None:
        """Store a network. Its settings are written last, since they mark it as complete."""
        with replacing(folder / f"{self.name}.safetensors") as scratch:
            scratch.write_bytes(weights_of(network))
        config: Any = network.config
        text = json.dumps({"format": self.format, **asdict(config)}, indent=2, ensure_ascii=False)
        write_text(folder / f"{self.name}.json", text + "\n")
