import itertools
import math
import random

import numpy as np
import pytest
import torch

from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import log_softmax, normalize, sigmoid
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.word_head.candidates import settle_starts
from wordctc.recognizers.word_head.lattice import Arc, Lattice, best_path
from wordctc.recognizers.word_head.rescoring import PlacedText, Rescorer
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.row_index import RowIndex

PIECES = Subwords(["a", "b", "ab", "▁a", "▁ba", "<blank>"], blank=5, tokenizer=None)


@pytest.mark.parametrize("seed", range(5))
def test_subword_scores_equal_the_sum_over_every_path(seed):
    log_probs = (
        torch.randn(6, 6, generator=torch.Generator().manual_seed(seed)).log_softmax(1).numpy()
    )
    claims = [
        PlacedText("ab", 0, 3),
        PlacedText("aab", 1, 5),
        PlacedText("ba ab", 2, 6),
        PlacedText("b", 5, 6),
    ]
    expected = []
    for text, start, stop in claims:
        total, frames = 0.0, log_probs[start:stop].tolist()
        for path in itertools.product(range(6), repeat=stop - start):
            chance = math.exp(sum(frame[unit] for frame, unit in zip(frames, path, strict=True)))
            # A unit in two frames running may be held, or may be said again.
            is_new = [{True, a != b or b == PIECES.blank} for a, b in itertools.pairwise(path)]
            for marks in itertools.product([True], *is_new):
                spelt = PIECES.spell(itertools.compress(path, marks))
                total += chance * (spelt.replace(" ", "") == text.replace(" ", ""))
        expected.append(math.log(total))
    scores = Rescorer(PIECES, log_probs, np.arange(6)).scores(claims)
    assert scores == pytest.approx(expected, abs=1e-4)


def settled(chances, rescorer=None):
    output = ChunkOutput(np.zeros((len(chances), 2)), torch.tensor(chances).logit().numpy())
    return sigmoid(settle_starts(output, rescorer).start_logits).tolist()


def test_a_start_spread_over_two_frames_is_gathered_at_the_first():
    assert settled([0.9, 0.4, 0.3, 0.05]) == pytest.approx([0.9, 1 - 0.6 * 0.7, 0, 0.05], abs=1e-4)


def test_a_held_piece_starts_one_word():
    log_probs = log_softmax(20 * np.eye(6)[[4, 4, 1, 5, 3]])  # ▁ba ▁ba b <blank> ▁a
    chances = settled([0.9] * 5, Rescorer(PIECES, log_probs, np.arange(5)))
    assert chances == pytest.approx([0.99, 0, 0, 0, 0.9], abs=1e-4)


def every_path(lattice, t=0):
    if t == len(lattice.blank):
        yield (), 0.0
        return
    for arcs, score in every_path(lattice, t + 1):
        yield arcs, score + lattice.blank[t]
    for arc in lattice.arcs[t]:
        for arcs, score in every_path(lattice, t + 1):
            yield (arc, *arcs), score + arc.score


@pytest.mark.parametrize("seed", range(20))
def test_the_best_path_and_its_confidences_equal_exhaustive_search(seed):
    chance = random.Random(seed)
    arcs = [[Arc(f"{w}{t}", t, chance.uniform(-3, 0)) for w in "xy"] for t in range(5)]
    lattice = Lattice([chance.uniform(-3, 0) for _ in arcs], arcs)
    paths = list(every_path(lattice))
    best, score = max(paths, key=lambda path: path[1])
    assert best_path(lattice) == (best, pytest.approx(score))
    total = sum(math.exp(score) for _, score in paths)
    output = [sum(math.exp(s) for arcs, s in paths if arc in arcs) / total for arc in best]
    assert list(map(lattice.confidence, best)) == pytest.approx(output)


def test_a_large_index_finds_what_exact_search_finds():
    torch.manual_seed(0)
    rows = normalize(torch.randn(30_000, 16).numpy())
    queries = normalize(rows[:200] + 0.08 * torch.randn(200, 16).numpy())
    cosines, ids = RowIndex.build(rows.copy()).search(queries, 3)
    torch.testing.assert_close(cosines, (queries[:, None] * rows[ids]).sum(2))
    assert (ids[:, 0] == (queries @ rows.T).argmax(1)).mean() >= 0.99


def test_joined_pieces_keep_the_best_combinations():
    def piece(**scores):
        options = tuple(Transcript((Word(w, 0, 1, 1),), score) for w, score in scores.items())
        return Transcript(options[0].words, options[0].score, options)

    joined = Transcript.join([piece(a=0, b=-3), piece(c=-1, d=-2)], nbest=3)
    assert joined.text == "a c"
    assert [(t.text, t.score) for t in joined.nbest] == [("a c", -1), ("a d", -2), ("b c", -4)]
