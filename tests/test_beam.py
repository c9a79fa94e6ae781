import math
import random
from collections import defaultdict

import pytest

from wordctc.recognizers.word_head.lattice import Arc, Lattice, ScoredPath, beam_search, best_path

WORDS = ["a", "b", "New York"]


class WholeHistory:
    """A language model with no structure to lean on: each history has scores of its own."""

    def start(self):
        return ()

    def advance(self, state, arc):
        return self.finish((*state, arc.text)), (*state, arc.text)

    def finish(self, state):
        return random.Random(repr(state)).uniform(-3, 1)


def random_lattice(seed, frames):
    draw = random.Random(seed)

    def arc(t):
        return Arc(draw.choice(WORDS), t, draw.uniform(-4, 1))

    blank = [draw.uniform(-4, 0) if draw.random() < 0.8 else -math.inf for _ in range(frames)]
    return Lattice(blank, [[arc(t) for _ in range(draw.randint(0, 4))] for t in range(frames)])


def alignments(lattice, t=0, last=None):
    """Every way from frame t to the end, as the arcs that begin a word and a score."""
    if t == len(lattice.blank):
        yield (), 0.0
        return
    for arcs, score in alignments(lattice, t + 1):
        yield arcs, lattice.blank[t] + score
    for arc in lattice.arcs[t]:
        for arcs, score in alignments(lattice, t + 1, arc.text):
            yield arcs if arc.text == last else (arc, *arcs), arc.score + score


def exhaustive(lattice, lm):
    by_text = defaultdict(list)
    for arcs, score in alignments(lattice):
        if lm:
            texts = tuple(arc.text for arc in arcs)
            score += sum(lm.advance(texts[:i], arc)[0] for i, arc in enumerate(arcs))
            score += lm.finish(texts)
        if score > -math.inf:
            by_text[tuple(arc.text for arc in arcs)].append((score, arcs))
    paths = [
        ScoredPath(max(ways)[1], math.log(sum(math.exp(score) for score, _ in ways)))
        for ways in by_text.values()
    ]
    return sorted(paths, key=lambda path: -path.score)


@pytest.mark.parametrize("lm", [None, WholeHistory()], ids=["alone", "with a language model"])
def test_a_wide_beam_equals_exhaustive_search(lm):
    for seed in range(140):
        lattice = random_lattice(seed, frames=seed % 7)
        found, expected = beam_search(lattice, 2000, lm), exhaustive(lattice, lm)
        assert [path.arcs for path in found] == [path.arcs for path in expected]
        assert [path.score for path in found] == pytest.approx([path.score for path in expected])


@pytest.mark.parametrize("width", [1, 3])
def test_a_narrow_beam_gives_distinct_hypotheses_and_never_overrates_one(width):
    for seed in range(60):
        lattice = random_lattice(seed, frames=6)
        exact = {tuple(a.text for a in arcs): score for arcs, score in exhaustive(lattice, None)}
        paths = beam_search(lattice, width)
        found = {tuple(arc.text for arc in arcs): score for arcs, score in paths}
        assert bool(exact) <= len(found) == len(paths) <= width
        assert all(score <= exact[text] + 1e-9 for text, score in found.items())


def test_alignments_together_outweigh_the_best_single_one():
    lattice = Lattice([math.log(0.6)] * 2, [[Arc("a", t, math.log(0.4))] for t in (0, 1)])
    assert best_path(lattice).arcs == ()
    first, second = beam_search(lattice, 2)
    assert [arc.text for arc in first.arcs] == ["a"]
    assert [math.exp(first.score), math.exp(second.score)] == pytest.approx([0.64, 0.36])


def test_a_long_lattice_neither_recurses_nor_underflows():
    arcs = [[Arc("ab"[t % 2], t, -1.0), Arc("c", t, -9.0)] for t in range(3000)]
    lattice = Lattice([-9.0] * 3000, arcs)
    assert beam_search(lattice, 2)[0] == best_path(lattice)
