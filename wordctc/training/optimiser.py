"""AdamW, with Muon (Jordan et al. 2024) for the wide linear layers if a recipe asks for it."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from wordctc.runtime.devices import has_bfloat16
from wordctc.training.recipe import Recipe

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAMW_RMS = 0.2  # of its updates (Liu et al. 2025); matching it lets both share one learning rate


class Optimiser(torch.optim.AdamW):
    """Adam crawls where inputs are strongly correlated, as an encoder's hidden states are.

    Muon steps equally far in every direction. PyTorch's own always works in bfloat16, which most
    CPUs only emulate.
    """

    def __init__(self, module: nn.Module, recipe: Recipe) -> None:
        shares = {w: recipe.rate_share(k) for k, w in module.named_parameters() if w.requires_grad}
        self.trained, alike = list(shares), defaultdict(list)
        for weights, share in shares.items():  # biases, norms and scales are not decayed
            alike[share, recipe.weight_decay if weights.ndim > 1 else 0.0].append(weights)
        groups = [
            {"params": members, "share": share, "weight_decay": decay}
            for (share, decay), members in alike.items()
        ]
        super().__init__(groups, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True)
        linear = [layer.weight for layer in module.modules() if isinstance(layer, nn.Linear)]
        wide = {w for w in linear if recipe.muon and min(w.shape) > 1}
        self.matrices = {weights: share for weights, share in shares.items() if weights in wide}

    @torch.no_grad()
    def step_at(self, rate: float) -> None:
        """Take one step at this learning rate."""
        for weights, share in self.matrices.items():
            if (gradient := weights.grad) is not None:
                momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
                momentum.lerp_(gradient, 1 - MOMENTUM)
                direction = orthogonalised(gradient.lerp(momentum, MOMENTUM))
                weights.mul_(1 - rate * share * self.defaults["weight_decay"])
                weights.sub_(direction, alpha=rate * share * ADAMW_RMS * max(weights.shape) ** 0.5)
                weights.grad = None  # so that AdamW passes over it
        for group in self.param_groups:
            group["lr"] = rate * group["share"]
        self.step()


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / matrix.norm().clamp(min=1e-7)
    x = x.bfloat16() if has_bfloat16(str(x.device)) else x
    a, b, c = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
