"""A run's weights, optimiser and step, in one safetensors file."""

from collections import defaultdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from wordctc.errors import InputError
from wordctc.files import replacing

NAME = "checkpoint.safetensors"
FORMAT = "1"


def store(folder: Path, module: nn.Module, optimiser: Optimizer, step: int, seconds: float) -> None:
    """Record the state after `step` steps, which took `seconds`."""
    tensors = {f"model/{name}": value for name, value in module.state_dict().items()}
    for name, weights in module.named_parameters():
        tensors |= {
            f"{key}/{name}": value for key, value in optimiser.state.get(weights, {}).items()
        }
    facts = {"format": FORMAT, "step": str(step), "seconds": f"{seconds:.1f}"}
    with replacing(folder / NAME) as scratch:
        scratch.write_bytes(save({k: v.cpu().contiguous() for k, v in tensors.items()}, facts))


def restore(folder: Path, module: nn.Module, optimiser: Optimizer) -> tuple[int, float]:
    """Load what `store` recorded, if anything, and return its step and seconds."""
    path = folder / NAME
    if not path.exists():
        return 0, 0.0
    kinds: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with safe_open(path, "pt") as file:
            facts = file.metadata() or {}
            if facts.get("format") != FORMAT:
                raise InputError(f"{path}: its format is not {FORMAT}; upgrade wordctc")
            for key in file.keys():  # noqa: SIM118 (not a mapping)
                kind, name = key.split("/", 1)
                kinds[kind][name] = file.get_tensor(key).clone()
        module.load_state_dict(kinds.pop("model"))
    except (SafetensorError, RuntimeError) as error:
        raise InputError(
            f"{path}: damaged, or not of this model; remove it to start again"
        ) from error
    for name, weights in module.named_parameters():
        state = {kind: by[name].to(weights.device) for kind, by in kinds.items() if name in by}
        if state:
            optimiser.state[weights] = state
    return int(facts["step"]), float(facts["seconds"])
