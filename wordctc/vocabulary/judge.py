"""The judge: from the evidence on a match to the odds that its entry was said."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from safetensors import safe_open

from wordctc.nn.forward import Floats, Weights, linear, sigmoid
from wordctc.vocabulary.evidence import SOURCES, Evidence
from wordctc.vocabulary.phone_model import WEIGHTS

JUDGE = WEIGHTS / "judge.safetensors"  # written by `recipes/judge.py`
USUAL_LIST = 1000  # entries: the length for which the network gives its odds against a distractor
# A shorter list is judged like one of this length: its entries are not said in every sentence.
SHORT_LIST = 100
# Training is cautious: it gives neighbours this many times the weight that they have on real lists.
CAUTION = 5.0
# Each input is clipped to a range, beyond which it says nothing new.
RANGES = {
    "heard_frequency": (0, 7),
    "heard_ordinary": (0, 1),
    "heard_words": (1, 4),
    "entry_letters": (2, 14),
    "shared_letters": (0, 10),
    "distance": (0, 1),
    "extra_letters": (-4, 4),
    "sound_edits": (0, 4),
    "head_gain": (-0.4, 0.2),
    "head_fit": (0.6, 1),
    "subword_gain": (-50, 10),
    "subword_fit": (-20, 0),
    "decoder_gain": (-30, 10),
    "decoder_fit": (-10, 0),
    "phone_gain": (-25, 15),
    "phone_fit": (-30, 0),
}
_LOW, _HIGH = np.array([RANGES[name] for name in Evidence._fields], np.float32).T
_GAINS = [Evidence._fields.index(f"{source}_gain") for source in SOURCES]
_FREQUENCY = Evidence._fields.index("heard_frequency")


def inputs_of(evidence: ArrayLike) -> Floats:
    """(matches, fields of `Evidence`) → what the network reads (matches, inputs)."""
    values = np.asarray(evidence, np.float32).reshape(-1, len(RANGES)).clip(_LOW, _HIGH)
    scaled = 4 * values / (_HIGH - _LOW)
    # A gain counts most where it is near zero.
    gains = np.arcsinh(2 * scaled[:, _GAINS])
    scaled -= 2 * (_HIGH + _LOW) / (_HIGH - _LOW)
    flags = np.column_stack([~np.isnan(gains), values[:, _FREQUENCY] > 0])
    return np.nan_to_num(np.hstack([scaled, gains, flags], dtype=np.float32))


@dataclass(frozen=True)
class Judge:
    """One small network for every recogniser, which does without the evidence that one lacks.

    It gives the log odds of the entry against two other causes of the match: that a word near it
    was said, and that it only happens to fit. The second grows with the length of the list.
    """

    weights: Weights
    thresholds: Mapping[str, float]  # of the log odds, by the sources of evidence that there are

    def log_odds(self, evidence: ArrayLike, entries: float) -> Floats:
        """(matches,) on a list of so many entries."""
        return _against_both(self._outputs(evidence), entries, CAUTION)

    def decide(self, evidence: Sequence[Evidence], entries: float) -> Iterator[tuple[float, float]]:
        """For each match, the probability that its entry was said, and its nats to spare."""
        outputs = self._outputs(evidence)
        both = (_against_both(outputs, entries, caution).tolist() for caution in (CAUTION, 1))
        for known, cautious, fair in zip(evidence, *both, strict=True):
            margin = min(cautious - self.threshold(list(known.gains)), known.ceiling)
            # On a long list, the threshold alone would let an unlikely entry take ordinary words.
            margin = min(margin, fair) if known.heard_ordinary else margin
            yield 0.5 + 0.5 * math.tanh(fair / 2), margin

    def threshold(self, sources: Sequence[str]) -> float:
        """The strictest of all stands in for sources that it was not calibrated on."""
        return self.thresholds.get(" ".join(sources), max(self.thresholds.values()))

    def objection(self, evidence: Evidence, entries: float) -> str:
        """In words, the evidence that counts most against a match."""
        reasons = {
            _PREFERS[source].format(-gain): evidence._replace(**{f"{source}_gain": 0.0})
            for source, gain in evidence.gains.items()
        }
        if evidence.heard_frequency:
            unknown = evidence._replace(heard_frequency=0, heard_ordinary=0)
            reasons["a known word was heard"] = unknown
        without = dict(zip(reasons, self.log_odds(list(reasons.values()), entries), strict=True))
        if entries > SHORT_LIST:
            without["the list is long"] = self.log_odds(evidence, 1)[0]
        return max(without, key=without.__getitem__, default="the spellings differ")

    def _outputs(self, evidence: ArrayLike) -> Floats:
        """(matches, 2): the log odds against a neighbour, and against a distractor."""
        hidden = linear(inputs_of(evidence), self.weights, "hidden")
        return linear(hidden * sigmoid(hidden), self.weights, "output")


def _against_both(outputs: Floats, entries: float, caution: float) -> Floats:
    priors = caution / CAUTION, max(entries, SHORT_LIST) / USUAL_LIST
    return -np.logaddexp(*(np.log(priors, dtype=np.float32) - outputs).T)


_PREFERS = {
    "head": "the word head prefers what was heard, by a cosine of {:.2f}",
    "subword": "the subwords prefer what was heard, by {:.1f} nats",
    "decoder": "the decoder prefers what was heard, by {:.1f} nats",
    "phone": "the phones prefer what was heard, by {:.1f} nats",
}


@cache
def shipped_judge() -> Judge:
    with safe_open(JUDGE, "np") as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return Judge(weights, json.loads(file.metadata()["thresholds"]))
