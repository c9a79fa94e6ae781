"""CTC over graphs, against a sum over every path."""

from itertools import product

import numpy as np
import pytest
import torch
from torch.nn.functional import ctc_loss

from wordctc.vocabulary.ctc_graphs import (
    ANYTHING,
    Substitution,
    TextScorer,
    UnitGraph,
    chain,
    either,
)

FRAMES, UNITS = 7, 4


def probabilities(seed, frames=FRAMES):
    return np.random.default_rng(seed).dirichlet(np.ones(UNITS), frames)


def exhaustive(chances, texts):
    """The weighted probability of some texts, none of which repeats a unit."""
    total = 0.0
    for path in product(range(UNITS), repeat=len(chances)):
        said = tuple(u for t, u in enumerate(path) if u and (t == 0 or path[t - 1] != u))
        if said in texts:
            total += texts[said] * np.prod(chances[np.arange(len(chances)), path])
    return total


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_is_the_ratio_of_the_sums_over_every_path(seed):
    chances, words = (
        probabilities(seed),
        [UnitGraph.path([1]), UnitGraph.path([2]), UnitGraph.path([3])],
    )
    other = either([(UnitGraph.path([3, 2]), 0.25), (UnitGraph.path([2, 1]), 0.75)])
    wanted = [
        (Substitution(1, 2, other), {(1, 3, 2, 3): 0.25, (1, 2, 1, 3): 0.75}),
        (Substitution(0, 2, UnitGraph.path([2])), {(2, 3): 1}),
        (
            Substitution(2, 3, chain([UnitGraph.path([1]), other])),
            {(1, 2, 1, 3, 2): 0.25, (1, 2, 1, 2, 1): 0.75},
        ),
        (Substitution(0, 3, chain(words)), {(1, 2, 3): 1}),
    ]
    scores = TextScorer(chances, 0, words, FRAMES).scores([each for each, _ in wanted])
    own = exhaustive(chances, {(1, 2, 3): 1})
    expected = [np.log(exhaustive(chances, texts) / own) for _, texts in wanted]
    np.testing.assert_allclose(scores, expected, atol=1e-9)


def test_a_window_of_a_long_text_gives_the_gain_of_pytorchs_ctc_over_all_of_it():
    units = [1, 2, 3] * 200
    chances = 0.002 * probabilities(0, 3 * len(units))
    chances[np.arange(len(chances)), [u for unit in units for u in (0, unit, 0)]] += 0.998

    def nats(text):
        log_probs = torch.from_numpy(chances).log()
        sizes = (len(chances),), (len(text),)
        return -float(ctc_loss(log_probs, torch.tensor(text), *sizes, reduction="sum"))

    alignment = TextScorer(chances, 0, [UnitGraph.path([unit]) for unit in units], 12)
    changed, anything = alignment.scores(
        [Substitution(301, 302, UnitGraph.path([3, 2])), Substitution(301, 302, ANYTHING)]
    )
    assert changed == pytest.approx(nats([*units[:301], 3, *units[301:]]) - nats(units), abs=1e-3)
    assert anything > 0 > changed


def test_a_text_that_is_too_long_for_its_frames_gives_finite_scores():
    alignment = TextScorer(probabilities(0, 2), 0, [UnitGraph.path([1, 2, 3])] * 3, 4)
    assert np.isfinite(alignment.scores([Substitution(1, 2, UnitGraph.path([2]))])).all()
