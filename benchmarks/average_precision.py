"""AP over 60 M pairs, beside scikit-learn: `python -m benchmarks.average_precision`."""

import sys

import numpy as np

from benchmarks.processes import run
from wordctc.metrics.discrimination import Pairs, cosine_distances

SEGMENTS, WORDS, DIM = 11_000, 3_400, 128


def average_precision(method: str) -> float:
    random = np.random.default_rng(0)
    labels = random.integers(WORDS, size=SEGMENTS)
    vectors = random.normal(size=(WORDS, DIM))[labels] + 1.5 * random.normal(size=(SEGMENTS, DIM))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    distances = cosine_distances(vectors, vectors)
    if method == "wordctc":
        return Pairs(distances, list(map(str, labels))).curve().average_precision
    from sklearn.metrics import average_precision_score

    pairs = np.triu(np.ones(distances.shape, bool), 1)
    return average_precision_score((labels[:, None] == labels)[pairs], -distances[pairs])


if __name__ == "__main__":
    if sys.argv[1:]:
        print(f"{average_precision(sys.argv[1]):.6f}")
    else:
        for name in ("wordctc", "scikit-learn"):
            value, seconds, gigabytes = run([sys.executable, "-m", __spec__.name, name])
            print(f"{name}: AP {value} in {seconds:.1f} s and {gigabytes:.2f} GB")
