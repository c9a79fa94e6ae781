"""Choosing the weights that fine-tuning keeps: the best on dev, if they gain beyond chance."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.metrics.wer import word_errors
from wordctc.training.summary import TextPairs

BEST_WER = "wer/best"  # in `memory`, beside the weights


class BestWeights:
    """Keeps a module's best weights, measured after undoing the share `guard` of their change.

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


def chance_of_gain(before: TextPairs, after: TextPairs, tries: int = 1) -> float:
    """The probability that a recogniser which is no better would save so many errors.

    This is the exact, one-sided permutation test on matched pairs: between two equal recognisers,
    each utterance's difference in errors is as likely to have one sign as the other. If `after` is
    the best of several `tries` on this same speech, each had that chance (Bonferroni's bound).
    """
    saved = [
        word_errors([old]).total - word_errors([new]).total
        for old, new in zip(before, after, strict=True)
    ]
    # The probability of each total of the differences whose sign falls in favour of `after`.
    chances = np.ones(1)
    for size in filter(None, map(abs, saved)):
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return min(1.0, tries * float(chances[sum(max(0, each) for each in saved) :].sum()))
