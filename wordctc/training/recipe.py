"""Recipes: YAML files with `key=value` overrides, checked against a dataclass before any work."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from wordctc import migrations
from wordctc.errors import InputError, UsageError
from wordctc.runtime.devices import check_device, has_bfloat16
from wordctc.settings import Count, Positive, Share, require
from wordctc.training import distributed
from wordctc.training.installed import FOLDER, installed

RECIPE_BYTES = 100_000
MAX_NESTING = 10


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The keys that every task has. Each task's own recipe adds more."""

    task: str = "ctc"
    seed: int = 0
    steps: Count = 1000
    batches_per_step: Count | None = None  # by default, one for each process
    learning_rate: Positive = 3e-3
    warmup: Share = 0.03  # of the steps, over which the rate rises; then it falls to zero
    weight_decay: float = 0.01
    clip_norm: float = 5.0
    muon: bool = False  # whether linear layers learn by Muon in place of AdamW
    checkpoint_every: Count = 200  # steps
    report_every: Count = 500  # steps
    device: str = "cpu"
    bfloat16: bool = False  # a GPU that has bfloat16 always uses it; this asks a CPU to as well

    def __post_init__(self) -> None:
        check_device(self.device)

    @property
    def mixed_precision(self) -> bool:
        """Whether to train in bfloat16. Float16 is never used, since the loss is not scaled."""
        return (self.bfloat16 or self.device != "cpu") and has_bfloat16(self.device)

    @property
    def batches(self) -> int:
        """The number of batches in each step."""
        return self.batches_per_step or distributed.size()

    @property
    def adapts(self) -> bool:
        """Whether it starts from a recogniser, whose WER the result should beat."""
        return False

    def rate_share(self, name: str) -> float:
        """How much of `learning_rate` the weights of this name get."""
        return 1.0


def read_values(path: Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """A recipe file's keys over those of its `base`, and overrides like `head.dim=64` on top."""
    try:
        with open(path, "rb") as file:
            content = file.read(RECIPE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    require(len(content) <= RECIPE_BYTES, f"{path}: over {RECIPE_BYTES:,} bytes, so not a recipe")
    values = _parse(content, str(path))
    if not isinstance(values, dict):
        raise UsageError(f"{path}: expected `key: value` lines")
    values = migrations.recipe(values)
    if (base := values.pop("base", None)) is not None:
        names = installed()
        require(str(base) in names, f"{path}: base must be one of {', '.join(names)}, not {base!r}")
        values = merged(read_values(FOLDER / f"{base}.yaml"), values)
    for override in overrides:
        key, equals, text = override.partition("=")
        require(bool(equals), f"expected key=value, not {override!r}")
        *sections, last = key.strip().split(".")
        place = values
        for section in sections:
            if not isinstance(place.get(section), dict):
                place[section] = {}
            place = place[section]
        place[last] = _parse(text, key)
    return values


def merged(below: Any, above: Any) -> Any:
    """The keys of `above`, and in each section those of `below` that it leaves out."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: merged(below.get(key), value) for key, value in above.items()}
    return above


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of `before`, with dots for sections, whose values are not those of `after`."""
    changed: dict[str, Any] = {}
    for key, old in before.items():
        if isinstance(old, Mapping) and isinstance(after.get(key), Mapping):
            changed |= {f"{key}.{k}": value for k, value in differences(old, after[key]).items()}
        elif after.get(key) not in (old, [old]):  # a key that took one name may now take several
            changed[key] = old
    return changed


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a key that is given twice, where PyYAML would silently take the last."""
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name} is given twice", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


# YAML 1.1 would read 1e-3 as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def _parse(content: bytes | str, where: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(content, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            require(depth <= MAX_NESTING, f"{where}: nested more than {MAX_NESTING} deep")
            # A few aliases can stand for billions of values.
            require(not isinstance(event, yaml.AliasEvent), f"{where}: aliases are not allowed")
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{where}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{where}: not UTF-8 text; save the file as UTF-8") from error
