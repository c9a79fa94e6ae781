import tracemalloc

import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score

from wordctc.embeddings import dtw
from wordctc.metrics import discrimination
from wordctc.metrics.discrimination import Pairs, cosine_distances

WORDS = ["cat", "cart", "dog", "dodge", "elephant", "a"]


@pytest.fixture(params=range(5))
def random(request, monkeypatch):
    monkeypatch.setattr(discrimination, "BLOCK_PAIRS", 200)
    return np.random.default_rng(request.param)


def test_acoustic_ap_is_scikit_learns_ties_included(random):
    words, distances = random.choice(WORDS, 40), random.random((40, 40)).round(1)
    pairs, wanted = Pairs(distances, list(words)), words < "d"
    i, j = np.triu_indices(40, 1)
    for subset, taken in ((None, i < j), (wanted, wanted[i] | wanted[j])):
        expected = average_precision_score((words[i] == words[j])[taken], -distances[i, j][taken])
        assert pairs.curve(subset).average_precision == pytest.approx(expected)


def test_cross_view_ap_is_scikit_learns(random):
    words, distances = random.choice(WORDS, 90), random.random((90, 6)).round(2)
    pairs, same = Pairs(distances, list(words), WORDS), words[:, None] == WORDS
    for wanted in (words != "", words < "d"):
        expected = average_precision_score(same[wanted].ravel(), -distances[wanted].ravel())
        assert pairs.curve(wanted).average_precision == pytest.approx(expected)


def test_the_correlation_with_edit_distance_is_scipys(random):
    words, distances = random.choice(WORDS, 30), random.random((30, 6)).round(1)
    edits = np.array([[Levenshtein.distance(a, b) for b in WORDS] for a in words])
    expected = spearmanr(distances[edits > 0], edits[edits > 0]).statistic
    assert Pairs(distances, list(words), WORDS).edit_correlation() == pytest.approx(expected)


def test_figures_with_nothing_to_go_on_are_none():
    pairs = Pairs(np.ones((2, 2)), ["cat", "dog"])
    assert (pairs.curve(), pairs.edit_correlation()) == (None, None)


def test_sixty_million_pairs_fit_in_a_gigabyte():
    labels = np.random.default_rng(0).integers(3000, size=11_000)
    vectors = np.random.default_rng(1).standard_normal((3000, 32), np.float32)[labels]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    tracemalloc.start()
    curve = Pairs(cosine_distances(vectors, vectors), list(map(str, labels))).curve()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert curve.average_precision == pytest.approx(1) and peak < 2**30


def textbook_dtw(a, b):
    costs = 1 - torch.cosine_similarity(a[:, None], b[None], dim=2).numpy()
    table = np.full((len(a) + 1, len(b) + 1), np.inf)
    table[0, 0] = 0
    for (i, j), cost in np.ndenumerate(costs):
        table[i + 1, j + 1] = cost + min(table[i, j] + cost, table[i, j + 1], table[i + 1, j])
    return table[-1, -1] / (len(a) + len(b))


def test_dtw_is_the_textbook_recurrence(random, monkeypatch):
    monkeypatch.setattr(dtw, "GROUP_SEGMENTS", 3)
    segments = [torch.tensor(random.standard_normal((n, 4))) for n in random.integers(1, 9, 8)]
    expected = np.array([[textbook_dtw(a, b) for b in segments] for a in segments])
    assert dtw.dtw_distances(segments) == pytest.approx(expected, abs=1e-5)
    assert dtw.dtw_distances(segments[:2], segments) == pytest.approx(expected[:2], abs=1e-5)


def test_dtw_ignores_tempo_and_puts_an_empty_segment_far_from_all():
    frames = torch.eye(4)
    distances = dtw.dtw_distances([frames], [frames.repeat_interleave(3, dim=0), frames[:0]])
    assert distances.tolist() == [[0, 1]]
