"""The judge: from the evidence on a match to the odds that its entry was said."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from safetensors import safe_open

from wordctc.nn.forward import Floats, Weights, sigmoid
from wordctc.vocabulary.evidence import SOURCES, Evidence
from wordctc.vocabulary.phone_model import WEIGHTS

JUDGE = WEIGHTS / "judge.safetensors"  # written by `recipes/judge.py`
USUAL_LIST = 1000  # entries: the length for which the network gives its odds against a distractor
# A shorter list is judged like one of this length: its entries are not said in every sentence.
SHORT_LIST = 30
DISSENT = 0.25  # the weight of a source that is against an entry, beside the one most for it
USUAL_NATS, BEYOND_WEIGHT = (-12.0, 5.0), 0.4
RIVAL_LETTERS, RIVAL_DISTANCE, RIVALRY_NATS = 9, 0.25, 2.0
RIVAL_THRESHOLD = 1.0  # further nats, since mistaking one such word for the other does most harm
TILT, TILT_FROM_NATS = 0.06, 5.0  # chosen on the rare words of the safety benchmark
# Real lists hold more odd spellings of ordinary words than the distractors of training do.
ORDINARY_CROWDING = 4
# Each input is clipped to a range, beyond which it says nothing new.
RANGES = {
    "heard_frequency": (0, 7),
    "heard_ordinary": (0, 1),
    "heard_words": (1, 4),
    "entry_frequency": (2.5, 6),
    "entry_words": (1, 3),
    "entry_letters": (2, 14),
    "shared_letters": (0, 10),
    "distance": (0, 1),
    "extra_letters": (-4, 4),
    "letters_from_end": (0, 5),
    "sound_edits": (0, 4),
    "heard_confidence": (0.3, 1),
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
_CONFIDENCE = Evidence._fields.index("heard_confidence")


def inputs_of(evidence: ArrayLike) -> Floats:
    """(matches, fields of `Evidence`) → what the network reads (matches, inputs)."""
    values = _as_array(evidence).clip(_LOW, _HIGH)
    scaled = 4 * values / (_HIGH - _LOW)
    overall = _overall_gain(values).clip(*USUAL_NATS) / 10
    # A gain counts most where it is near zero.
    gains = np.arcsinh(2 * np.column_stack([scaled[:, _GAINS], 2 * overall]))
    scaled -= 2 * (_HIGH + _LOW) / (_HIGH - _LOW)
    is_there, rivalry = ~np.isnan(values[:, [*_GAINS, _CONFIDENCE]]), _rivalry(values)
    columns = [scaled, gains, is_there, Evidence(*values.T).heard_frequency > 0, 2 * rivalry]
    return np.nan_to_num(np.column_stack(columns)).astype(np.float32)


def prior_odds(evidence: ArrayLike) -> Floats:
    """(matches, 1): the log odds to which the networks add, and which they can learn to undo.

    Training has few matches for which the audio is overwhelming. A gain is a log-likelihood ratio,
    so beyond the usual range it goes on counting. Against an unknown word, a loss does not.
    """
    raw = _as_array(evidence)
    overall = np.nan_to_num(_overall_gain(raw))
    beyond = overall - overall.clip(*USUAL_NATS)
    beyond = np.where(Evidence(*raw.T).heard_frequency > 0, beyond, beyond.clip(0))
    return (BEYOND_WEIGHT * beyond - RIVALRY_NATS * _rivalry(raw))[:, None]


def _tilt(evidence: Evidence) -> float:
    """Nats that are added to the threshold against a known word that a rescored head wrote.

    On speech that is new to the head, the networks make too little of a large loss in the audio.
    """
    if not evidence.heard_frequency or math.isnan(evidence.head_gain + evidence.subword_gain):
        return 0.0
    return TILT * (max(-evidence.nats, TILT_FROM_NATS) - 2 * TILT_FROM_NATS)


def _as_array(evidence: ArrayLike) -> Floats:
    return np.asarray(evidence, np.float32).reshape(-1, len(RANGES))


def _rivalry(values: Floats) -> Floats:
    """(matches,): near 1 if a long known word is much like the entry, and the audio favours it.

    A glossary is full of such pairs, as "hyperkalemia" and "hypokalemia" are.
    """
    known = Evidence(*values.T)
    is_word = (known.heard_frequency > 0) & (known.heard_words == 1) & (known.sound_edits > 0)
    is_alike = (known.entry_letters >= RIVAL_LETTERS) & (known.distance <= RIVAL_DISTANCE)
    return np.nan_to_num(is_word * is_alike * sigmoid(2 - 2 * _overall_gain(values)))


def _overall_gain(values: Floats) -> Floats:
    """The recogniser's own layers doubt any rare word, so the kindest source counts most."""
    nats = values[:, _GAINS[1:]]
    return np.fmax.reduce(nats, axis=1) + DISSENT * np.fmin.reduce(nats, axis=1).clip(max=0)


@dataclass(frozen=True)
class Judge:
    """A few small networks, averaged. They serve every recogniser, whatever evidence it lacks.

    They give the log odds of the entry against two other causes of the match: that a word near it
    was said, and that it only happens to fit. The second grows with the length of the list.
    """

    weights: Weights
    # The log odds against a neighbour that an entry must pass, by the sources of its evidence.
    thresholds: Mapping[str, float]

    def log_odds(self, evidence: Sequence[Evidence], entries: float) -> list[float]:
        """That each match's entry was said, on a list of so many. Above 0, it is written."""
        thresholds = [self.threshold(list(known.gains)) for known in evidence]
        caution = RIVAL_THRESHOLD * _rivalry(_as_array(evidence)) + list(map(_tilt, evidence))
        lengths = [entries * (ORDINARY_CROWDING if e.heard_ordinary else 1) for e in evidence]
        return self.against_both(self.outputs(evidence), caution + thresholds, lengths).tolist()

    def first_log_odds(self, evidence: Sequence[Evidence], entries: float) -> list[float]:
        """A rough guess at the same, from the evidence that there is before any audio is scored.

        The list's length counts only by its square root, since the audio can still overcome it.
        """
        length = math.sqrt(100 * entries)
        return self.against_both(self.outputs(evidence), 0.0, length).tolist()

    def threshold(self, sources: Sequence[str]) -> float:
        """The strictest of all stands in for sources that it was not calibrated on."""
        return self.thresholds.get(" ".join(sources), max(self.thresholds.values()))

    def objection(self, evidence: Evidence, entries: float) -> str:
        """In words, the evidence that counts most against a match."""
        reasons = {
            _PREFERS[source].format(-gain): evidence._replace(**{f"{source}_gain": 0.0})
            for source, gain in evidence.gains.items()
            if gain < 0
        }
        if evidence.heard_frequency:
            unknown = evidence._replace(heard_frequency=0, heard_ordinary=0)
            reasons["a known word was heard"] = unknown
        without = dict(zip(reasons, self.log_odds(list(reasons.values()), entries), strict=True))
        if entries > SHORT_LIST:
            without["the list is long"] = self.log_odds([evidence], 1)[0]
        return max(without, key=without.__getitem__, default="the spellings differ")

    def outputs(self, evidence: ArrayLike) -> Floats:
        """(matches, 2): the log odds against a neighbour, and against a distractor."""
        values = inputs_of(evidence)
        for layer in range(len(self.weights) // 2):  # each has a (networks, inputs, outputs) weight
            values = values * sigmoid(values) if layer else values
            values = values @ self.weights[f"{layer}.weight"] + self.weights[f"{layer}.bias"]
        return values.mean(axis=0) + prior_odds(evidence)

    def against_both(self, outputs: Floats, thresholds: ArrayLike, entries: ArrayLike) -> Floats:
        """(matches,): the log odds against either cause, of which the first has a threshold."""
        crowding = np.log(np.maximum(entries, SHORT_LIST) / USUAL_LIST)
        return -np.logaddexp(np.subtract(thresholds, outputs[:, 0]), crowding - outputs[:, 1])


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
        return Judge(weights, **json.loads(file.metadata()["settings"]))
