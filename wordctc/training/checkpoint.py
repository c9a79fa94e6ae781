"""A run's weights, optimiser and step, in one safetensors file."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from wordctc import migrations
from wordctc.errors import InputError
from wordctc.files import replacing

NAME = "checkpoint.safetensors"
FORMAT = "1"


@dataclass(frozen=True)
class Checkpoint:
    """What is stored in a folder, and restored from it."""

    folder: Path
    module: nn.Module
    optimiser: Optimizer
    memory: dict[str, Tensor]  # whatever else the task's later steps depend on
    inputs: Mapping[str, str]  # a fingerprint of each file that the recipe names

    def exists(self) -> bool:
        return (self.folder / NAME).exists()

    def content(self, step: int, seconds: float) -> bytes:
        """The file for the state as it is now, after `step` steps that took `seconds`."""
        tensors = {f"model/{name}": value for name, value in self.module.state_dict().items()}
        tensors |= {f"memory/{name}": value for name, value in self.memory.items()}
        for name, weights in self.module.named_parameters():
            state = self.optimiser.state.get(weights, {})
            tensors |= {f"{key}/{name}": value for key, value in state.items()}
        facts = {"format": FORMAT, "step": str(step), "seconds": f"{seconds:.1f}"}
        facts["inputs"] = json.dumps(self.inputs)
        return save({name: value.cpu().contiguous() for name, value in tensors.items()}, facts)

    def store(self, content: bytes) -> None:
        with replacing(self.folder / NAME) as scratch:
            scratch.write_bytes(content)

    def restore(self) -> tuple[int, float]:
        """Load what was stored, if anything, and return its step and seconds."""
        if not self.exists():
            return 0, 0.0
        kinds: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with _opened(self.folder) as file:
            facts = file.metadata()
            for key in file.keys():  # noqa: SIM118 (not a mapping)
                kind, name = key.split("/", 1)
                kinds[kind][name] = file.get_tensor(key).clone()
            for tensors in kinds.values():
                migrations.checkpoint(tensors, self.module.state_dict())
            self.module.load_state_dict(kinds.pop("model"))
        self.memory.update(kinds.pop("memory", {}))
        for name, weights in self.module.named_parameters():
            state = {kind: by[name].to(weights.device) for kind, by in kinds.items() if name in by}
            if state:
                self.optimiser.state[weights] = state
        return int(facts["step"]), float(facts["seconds"])


def stored_inputs(folder: Path) -> dict[str, str]:
    """The fingerprints in a folder's checkpoint. The first releases stored none."""
    with _opened(folder) as file:
        return dict(json.loads(file.metadata().get("inputs", "{}")))


def stored_step(folder: Path) -> int:
    """How many steps the run in a folder has taken."""
    with _opened(folder) as file:
        return int(file.metadata()["step"])


@contextmanager
def _opened(folder: Path) -> Iterator[Any]:
    path = folder / NAME
    try:
        with safe_open(path, "pt") as file:
            if (file.metadata() or {}).get("format") != FORMAT:
                raise InputError(f"{path}: its format is not {FORMAT}; upgrade wordctc")
            yield file
    except (SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{path}: damaged, or not of this model; remove it to start again"
        ) from error
