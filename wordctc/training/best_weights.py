"""The best weights of a fine-tuning run on its dev set, guarded against forgetting."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

BEST_WER = "wer/best"  # in `memory`, beside the weights


class BestWeights:
    """Measures a module's weights after undoing the share `guard` of their change, and keeps the
    best.

    The harm to other speech grows with about the square of a change, while the gain levels off, so
    the last part of a change costs the most and brings the least. Undoing it needs no old speech.
    """

    def __init__(self, module: nn.Module, guard: float) -> None:
        self.module, self.guard, self.first = module, guard, _weights(module)
        self.memory: dict[str, Tensor] = {}  # for checkpoints

    def measure(self, find_wer: Callable[[], float]) -> float:
        """The WER that `find_wer` gives with the guarded weights. The module keeps its own."""
        learned = _weights(self.module)
        guarded = {
            name: now.lerp(self.first[name], self._share(name)) for name, now in learned.items()
        }
        self.module.load_state_dict(guarded)
        wer = torch.tensor(find_wer(), dtype=torch.float64)
        self.module.load_state_dict(learned)
        if wer <= self.memory.get(BEST_WER, wer):
            self.memory |= guarded | {BEST_WER: wer}
        return float(wer)

    def restore(self) -> None:
        """Give the module the weights that had the lowest WER, which may be its first."""
        self.module.load_state_dict({name: self.memory[name] for name in self.first})

    def _share(self, name: str) -> Tensor:
        """How much of a weight's change to undo. Of two factors whose product began at zero, only
        one is moved back, since that already scales the product.
        """
        share = self.first[name].new_tensor(self.guard)
        if ".down." not in name:
            return share
        return share * self.first[name.replace(".down.", ".up.")].any(dim=0)[:, None]


def _weights(module: nn.Module) -> dict[str, Tensor]:
    return {name: value.clone() for name, value in module.state_dict().items()}
