"""Fit the first pass's weights: `python -m benchmarks.tune MODEL OUTPUT [MANIFEST...]`.

The speech, by default dev-tune, should be new to the model.
"""

import itertools
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz.distance.Levenshtein import distance

from benchmarks.lists import Sample, read_samples
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.recognizers.word_head.candidates import Candidates
from wordctc.recognizers.word_head.weights import DecodingConfig, SearchWeights
from wordctc.text.spelling import plain_words


class Tuner:
    """Finds each utterance's evidence once, so that trying a set of weights costs little."""

    def __init__(self, recognizer: Recognizer, samples: Sequence[Sample], rescore: bool) -> None:
        self.recognizer, self.options = recognizer, Options(rescore)
        search = recognizer.word_head(self.options).search
        self.rows = search.rows
        self.weights = replace(search.weights, endings=search.rows.lexicon.is_english)
        self.evidence = []
        for sample in samples:
            if scores := recognizer.word_head().scores(sample.frames):
                rescorer = scores.rescorer if rescore else None
                found = Candidates(scores.output, self.rows, self.weights, rescorer)
                starts = [each for t, each in found.at.items() if found.output.start_logits[t] > 0]
                self.evidence.append((plain_words(sample.utterance.text or ""), starts))

    def lexicon_weights(self) -> SearchWeights:
        """The point of a grid with the fewest errors, each averaged with those beside it."""
        if self.options.rescore:
            axes = [
                (0.25, 0.5, 1.0),
                (0.5, 0.75, 1.0, 1.5),
                (2.0, 3.5, 5.0),
            ]
        else:
            axes = [(1.0,), (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0), (0.0,)]
        grid = [
            replace(self.weights, head=head, rarity=rarity, unlisted=unlisted)
            for head, rarity, unlisted in itertools.product(*axes)
        ]
        errors = np.reshape([self._errors(weights) for weights in grid], [len(a) for a in axes])
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(errors, 1, "edge"), (3, 3, 3))
        return grid[(errors + windows.mean(axis=(3, 4, 5))).argmin()]

    def _errors(self, weights: SearchWeights) -> int:
        total = 0
        for said, starts in self.evidence:
            best = (max(found, key=lambda candidate: candidate.score(weights)) for found in starts)
            total += distance(said, " ".join(candidate.text for candidate in best).split())
        return total


def tune(model: Recognizer, manifests: Sequence[str]) -> None:
    """Give the model the weights that suit this speech."""
    speech, fitted = [s for name in manifests for s in read_samples(model.encoder, Path(name))], []
    for rescore in (False, True):
        tuner = Tuner(model, speech, rescore)
        fitted.append(tuner.lexicon_weights())
        print(fitted[-1], file=sys.stderr)
    model.head.config = replace(model.head.config, decoding=DecodingConfig(*fitted))


if __name__ == "__main__":
    source, destination = map(Path, sys.argv[1:3])
    tune(model := load(source), sys.argv[3:] or ["data/dev-tune.jsonl"])
    model.save(destination, overwrite=True)
