"""A run's weights, optimiser and step, in one safetensors file."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from wordctc import migrations
from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.training.optimiser import Optimiser

CHECKPOINT, CHECKPOINT_FORMAT = "checkpoint.safetensors", "1"


class Checkpoint:
    """A run's state in `folder`. Making one restores whatever is stored there."""

    def __init__(
        self,
        folder: Path,
        module: nn.Module,
        optimiser: Optimiser,
        memory: dict[str, Tensor],  # whatever else the task's later steps depend on
        inputs: Mapping[str, str],  # a fingerprint of each file that the recipe names
    ) -> None:
        self.path, self.module, self.optimiser = folder / CHECKPOINT, module, optimiser
        self.memory, self.inputs = memory, inputs
        self.first_step, seconds = self._restore() if self.path.exists() else (0, 0.0)
        self._started = time.monotonic() - seconds

    @property
    def seconds(self) -> float:
        """How long the run has trained, counting the time before it was resumed."""
        return time.monotonic() - self._started

    def content(self, step: int) -> bytes:
        """The file for the state as it is now, after `step` steps."""
        tensors = {f"model/{name}": value for name, value in self.module.state_dict().items()}
        tensors |= {f"memory/{name}": value for name, value in self.memory.items()}
        for name, weights in self.module.named_parameters():
            state = self.optimiser.state.get(weights, {})
            tensors |= {f"{key}/{name}": value for key, value in state.items()}
        facts = {"format": CHECKPOINT_FORMAT, "step": str(step), "seconds": f"{self.seconds:.1f}"}
        facts["inputs"] = json.dumps(self.inputs)
        return save({name: value.cpu().contiguous() for name, value in tensors.items()}, facts)

    def store(self, content: bytes) -> None:
        with replacing(self.path) as scratch:
            scratch.write_bytes(content)

    def _restore(self) -> tuple[int, float]:
        kinds: dict[str, dict[str, Tensor]] = defaultdict(dict)
        with _opened(self.path) as file:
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


def stored_progress(folder: Path) -> tuple[int, dict[str, str]]:
    """The step of a folder's checkpoint, and its inputs' fingerprints if it has any."""
    with _opened(folder / CHECKPOINT) as file:
        return int(file.metadata()["step"]), json.loads(file.metadata().get("inputs", "{}"))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            if (file.metadata() or {}).get("format") != CHECKPOINT_FORMAT:
                raise InputError(f"{path}: its format is not {CHECKPOINT_FORMAT}; upgrade wordctc")
            yield file
    except (SafetensorError, RuntimeError) as error:
        raise InputError(f"{path}: damaged, or of another model; remove it to restart") from error
