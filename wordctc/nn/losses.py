"""The CTC loss, and those that shape an embedding space, where d is 1 − cosine of unit vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from torch import Tensor, nn

from wordctc.settings import Count, require

CLASSIFIER_SCALE = 16.0  # nats for a unit of cosine


@dataclass(frozen=True)
class LossConfig:
    """The `loss` section of a recipe. A triplet loss has no use for l0 to l3 or `max_edits`."""

    margin: float = 0.4
    temperature: float = 0.0  # above 0, every negative counts, and the harder ones count more
    hardest: int = 5  # negatives for each anchor; 0 takes one at random
    hardest_at_first: int | None = None  # falls evenly to `hardest` over the run
    l0: float = 1.0
    l1: float = 0.0
    l2: float = 1.0
    l3: float = 0.0
    max_edits: Count | None = None  # cost-sensitive: words this far apart get the whole margin

    def __post_init__(self) -> None:
        require(self.l0 + self.l1 + self.l2 + self.l3 > 0, "one of loss.l0 to l3 must be above 0")
        require(
            not (self.temperature and self.hardest_at_first),
            "loss.hardest_at_first has no effect with loss.temperature; set that to 0",
        )

    def negatives(self, progress: float) -> int:
        """How many of the hardest negatives to take, when the share `progress` is done."""
        first = self.hardest_at_first or self.hardest
        return round(first + progress * (self.hardest - first))


def ctc_loss(
    log_probs: Tensor, lengths: Tensor, targets: Sequence[Sequence[int]], blank: int = 0
) -> Tensor:
    """The loss for each label of `targets`, from `log_probs` (N, T, labels) and their `lengths`.

    An utterance that has too few frames for its labels, as sped-up speech may, adds nothing.
    """
    flat = log_probs.new_tensor([label for each in targets for label in each], dtype=torch.long)
    sizes = lengths.cpu(), torch.tensor(list(map(len, targets)))
    total = nn.functional.ctc_loss(log_probs.transpose(0, 1), flat, *sizes, blank, "sum", True)
    return total / max(1, len(flat))


def frames_needed(labels: Sequence[object]) -> int:
    """CTC takes a frame for each label, and a blank between a label and its repeat."""
    return len(labels) + sum(a == b for a, b in pairwise(labels))


def classifier_loss(spoken: Tensor, classes: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy over the cosines of `spoken` (N, dim) with a row for each word (W, dim)."""
    cosines = spoken @ classes.T / classes.norm(dim=1)
    return nn.functional.cross_entropy(CLASSIFIER_SCALE * cosines, labels)


def triplet_loss(
    spoken: Tensor, labels: Tensor, config: LossConfig, progress: float = 1.0
) -> Tensor:
    """max(0, m + d(x₁, x₂) − d(x₁, x⁻)) over the pairs in `spoken` (N, dim) with equal `labels`."""
    distances, same = 1 - spoken @ spoken.T, labels[:, None] == labels
    anchors, partners = same.clone().fill_diagonal_(False).nonzero().T
    excess = config.margin + distances[anchors, partners, None] - distances[anchors]
    return _penalty(excess, ~same[anchors], config, progress)


def multiview_loss(
    spoken: Tensor,
    written: Tensor,
    labels: Tensor,
    words: Sequence[str],
    config: LossConfig,
    progress: float = 1.0,
) -> Tensor:
    """The weighted sum of l0 to l3 (He et al. 2017), each max(0, m + d(x, c) − D).

    `spoken` is (N, dim). `written` (W, dim) embeds the different `words`, and `labels` (N,) says
    which of them each spoken one is.
    """
    own = written[labels]
    # (N, W): what D must reach, for each spoken word against each word.
    wanted = _margins(words, config).to(spoken)[labels] + 1 - (spoken * own).sum(1, keepdim=True)
    each_word = torch.arange(len(words), device=labels.device)
    terms = (  # D runs from an anchor to a negative
        (config.l0, spoken, written, each_word),
        (config.l1, own, written, each_word),
        (config.l2, own, spoken, labels),
        (config.l3, spoken, spoken, labels),
    )
    total = spoken.new_zeros(())
    for weight, anchors, negatives, theirs in terms:
        if weight:
            excess = wanted[:, theirs] - (1 - anchors @ negatives.T)
            other = labels[:, None] != theirs
            total = total + weight * _penalty(excess, other, config, progress)
    return total


def _margins(words: Sequence[str], config: LossConfig) -> Tensor:
    """(W, W): the margin between any two words."""
    if config.max_edits is None:
        return torch.full((len(words), len(words)), config.margin)
    edits = torch.from_numpy(cdist(words, words, scorer=Levenshtein.distance, dtype="float32"))
    return config.margin * edits.clamp(max=config.max_edits) / config.max_edits


def _penalty(excess: Tensor, negative: Tensor, config: LossConfig, progress: float) -> Tensor:
    """The loss for negatives that lie `excess` (N, M) too near their anchors."""
    if config.temperature:
        return _soft_hinge(excess.float(), negative, config.temperature)
    return _hinge(excess, negative, config.negatives(progress))


def _soft_hinge(excess: Tensor, negative: Tensor, temperature: float) -> Tensor:
    """The mean over the rows of a soft maximum of 0 and all their negatives' `excess`.

    While the hardest negatives lie nearer than the right answer, as they do for a new network,
    `_hinge` gains most by drawing all words together. Here the easy ones keep them apart.
    """
    logits = nn.functional.pad((excess / temperature).masked_fill(~negative, -torch.inf), (1, 0))
    return temperature * logits.logsumexp(dim=1).sum() / max(1, len(logits))


def _hinge(excess: Tensor, negative: Tensor, hardest: int) -> Tensor:
    """The mean of max(0, `excess`) over the negatives chosen in each row. Both are (N, M)."""
    priority = excess.detach() if hardest else torch.rand_like(excess)
    count = min(max(1, hardest), excess.shape[1])
    chosen = priority.masked_fill(~negative, -torch.inf).topk(count).indices
    real = negative.gather(1, chosen)  # a row may have fewer negatives than were asked for
    return (excess.gather(1, chosen).relu() * real).sum() / real.sum().clamp(min=1)
