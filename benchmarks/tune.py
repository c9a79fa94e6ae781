"""Fit a model's decoding weights on dev-tune, and print them as a recipe's `head.decoding`.

python -m benchmarks.tune CORPORA [MODEL]
"""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import yaml
from rapidfuzz.distance.Levenshtein import distance
from sklearn.linear_model import LogisticRegression

from benchmarks.lists import Lists, Sample, read_samples
from benchmarks.systems import searches
from wordctc.decoding.candidates import build_lattice, find_candidates
from wordctc.decoding.lattice import best_path
from wordctc.decoding.spans import find_matches
from wordctc.decoding.weights import Weights
from wordctc.recognition.recognizer import Options, Recognizer, load

DISTRACTORS = (100, 2_000, 10_000)


class Tuner:
    """Finds each utterance's evidence once, so that trying a set of weights costs little."""

    def __init__(self, recognizer: Recognizer, samples: Sequence[Sample], rescore: bool) -> None:
        self.recognizer, self.options = recognizer, Options(rescore)
        self.vocabulary = recognizer.search(self.options).vocabulary
        self.samples, self.evidence = [], {}
        for sample in samples:
            if heard := recognizer.hear(sample.frames):
                rescorer = heard.rescorer if rescore else None
                found = find_candidates(heard.shares, self.vocabulary, rescorer)
                self.samples.append(sample)
                self.evidence[sample.utterance.id] = heard.shares, found, rescorer

    def lexicon_weights(self) -> Weights:
        """The point of a grid with the fewest errors, each averaged with those beside it."""
        if self.options.rescore:
            axes = [
                (0.0, 0.25, 0.5, 1.0, 1.5, 2.5),
                (0.0, 0.5, 1.0, 1.5, 2.0, 3.0),
                (0.0, 2.0, 4.0),
            ]
        else:
            axes = [(1.0,), (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0), (0.0,)]
        grid = [
            Weights(head, float(self.options.rescore), rarity, unlisted)
            for head, rarity, unlisted in itertools.product(*axes)
        ]
        errors = np.reshape([self._errors(weights) for weights in grid], [len(a) for a in axes])
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(errors, 1, "edge"), (3, 3, 3))
        return grid[(errors + windows.mean(axis=(3, 4, 5))).argmin()]

    def added_weights(self, weights: Weights, lists: Lists) -> Weights:
        """A logistic regression on whether taking a match removes errors or adds them."""
        features, helps = zip(*self._matches(weights, lists), strict=True)
        fit = LogisticRegression(C=10, solver="newton-cholesky").fit(features, helps)
        names = ["added_head", "added_subword", "added_rarity", "added_word", "added_letter"]
        values = (round(float(value), 3) for value in [*fit.coef_[0], *fit.intercept_])
        return replace(weights, **dict(zip([*names, "crowding", "boost"], values, strict=True)))

    def _errors(self, weights: Weights) -> int:
        total = 0
        for sample in self.samples:
            shares, found, _ = self.evidence[sample.utterance.id]
            arcs = best_path(build_lattice(shares, found, weights)).arcs
            total += distance(sample.words, " ".join(arc.text for arc in arcs).split())
        return total

    def _matches(self, weights: Weights, lists: Lists) -> Iterator[tuple[list[float], bool]]:
        for size in DISTRACTORS:
            for sample, search in searches(
                self.recognizer, self.samples, self.options, lists, size
            ):
                shares, found, rescorer = self.evidence[sample.utterance.id]
                lattice = build_lattice(shares, found, weights)
                arcs = best_path(lattice).arcs
                before = distance(sample.words, " ".join(arc.text for arc in arcs).split())
                for match in find_matches(shares, lattice, search.added, self.vocabulary, rescorer):
                    texts = [
                        match.reading if arc is match.run[0] else arc.text
                        for arc in arcs
                        if arc not in match.run[1:]
                    ]
                    after = distance(sample.words, " ".join(texts).split())
                    right = match.reading in sample.words
                    if after > before or (after < before and right):
                        evidence = [match.head, match.subword, match.rarity, -len(match.run)]
                        yield [*evidence, len(match.reading), -math.log(size)], after < before


if __name__ == "__main__":
    model = load(*sys.argv[2:])
    speech, fitted = read_samples(model, Path("data/dev-tune.jsonl")), {}
    for name, rescore in (("alone", False), ("rescored", True)):
        tuner = Tuner(model, speech, rescore)
        fitted[name] = asdict(
            tuner.added_weights(tuner.lexicon_weights(), Lists(Path(sys.argv[1])))
        )
    print(yaml.safe_dump(fitted, sort_keys=False))
