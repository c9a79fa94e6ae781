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
from wordctc.vocabulary.phone_model import WEIGHTS_FOLDER

JUDGE = WEIGHTS_FOLDER / "judge.safetensors"  # written by `recipes/judge.py`
USUAL_LIST = 2000  # entries: the length for which the network gives its odds against a distractor
# A shorter list is judged like one of this length: its entries are not said in every sentence.
SHORT_LIST = 60
# The thresholds are calibrated on rare words. Common ones are said far more often, so an entry
# needs more to replace them where the subword layer is clearly on their side.
CAUTION_NATS, COMMON_ZIPF, CLEAR_GAIN = 0.6, 4.5, -6.0
DISSENT = 0.25  # the weight of a source that is against an entry, beside the one most for it
SMALL_NATS = 4.0  # beyond this size, each further nat of a gain says less than the one before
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
    "pronunciation_edits": (0, 4),
    "heard_confidence": (0.3, 1),
    "head_gain": (-0.5, 0.2),
    "head_fit": (0.6, 1),
    "subword_gain": (-50, 10),
    "subword_fit": (-20, 0),
    "decoder_gain": (-40, 10),
    "decoder_fit": (-10, 0),
    "phone_gain": (-40, 25),
    "phone_fit": (-35, 0),
    "phone_edits": (0, 5),
    "phone_consonant_edits": (0, 4),
    "phone_surplus": (-3, 3),
    "subword_lead": (-10, 10),
    "phone_lead": (-10, 10),
}
_LOW, _HIGH = np.array([RANGES[name] for name in Evidence._fields], np.float32).T
GAINS = [Evidence._fields.index(f"{source}_gain") for source in SOURCES]
_FITS = [Evidence._fields.index(f"{source}_fit") for source in SOURCES]
_CONFIDENCE = Evidence._fields.index("heard_confidence")
_PREFERS = {
    "head": "the word head prefers what was heard, by a cosine of {:.2f}",
    "subword": "the subwords prefer what was heard, by {:.1f} nats",
    "decoder": "the decoder prefers what was heard, by {:.1f} nats",
    "phone": "the phones prefer what was heard, by {:.1f} nats",
}


def inputs_of(evidence: ArrayLike) -> Floats:
    """(matches, fields of `Evidence`) → what the networks read (matches, inputs)."""
    values = np.asarray(evidence, np.float32).reshape(-1, len(RANGES)).clip(_LOW, _HIGH)
    scaled = (4 * values - 2 * (_HIGH + _LOW)) / (_HIGH - _LOW)  # from −2 to 2
    head_nats, gains = 50 * values[:, GAINS[0]], values[:, GAINS[1:]]  # cosines are much smaller
    entry_fits = gains + values[:, _FITS[1:]]
    # The recogniser's own layers doubt any rare word, so the kindest source counts most.
    overall = np.fmax.reduce(gains, axis=1) + DISSENT * np.fmin.reduce(gains, axis=1).clip(max=0)
    nats = np.arcsinh(np.column_stack([head_nats, gains, entry_fits, overall]) / SMALL_NATS)
    is_there = ~np.isnan(values[:, [*GAINS, _CONFIDENCE]])
    known = Evidence(*values.T)  # each field is now a column
    columns = [scaled, nats, 2 * is_there, known.heard_frequency > 0, 2 * known.is_lookalike]
    return np.nan_to_num(np.column_stack(columns)).astype(np.float32)


@dataclass(frozen=True)
class Judge:
    """A few small networks, averaged. They serve every recogniser, whatever evidence it lacks.

    They give the log odds of the entry against three other causes of the match. The recognised
    words may be right, or a third word near both may have been said. Or the entry is a distractor
    that only happens to fit, which grows likelier with the length of the list.
    """

    weights: Weights
    # The log odds against the first two causes that an entry must pass, by its sources of evidence.
    thresholds: Mapping[str, float]

    def log_odds(self, evidence: Sequence[Evidence], entries: ArrayLike) -> list[float]:
        """That each match's entry was said, on a list of so many. Above 0, it is written."""
        strictest = max(self.thresholds.values())  # for sources that it was not calibrated on
        thresholds = [self.thresholds.get(" ".join(known.gains), strictest) for known in evidence]
        thresholds = [
            t + CAUTION_NATS * _overrules_common_words(e)
            for t, e in zip(thresholds, evidence, strict=True)
        ]
        return self.against_all(evidence, thresholds, entries).tolist()

    def first_log_odds(self, evidence: Sequence[Evidence], entries: float) -> list[float]:
        """A rough guess at the same, from the evidence that there is before any audio is scored.

        The list's length counts only by its square root, since the audio can still overcome it.
        """
        return self.against_all(evidence, 0.0, math.sqrt(SHORT_LIST * entries)).tolist()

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
        if max(evidence.subword_lead, evidence.phone_lead) > 0:
            alone = evidence._replace(subword_lead=-math.inf, phone_lead=-math.inf)
            reasons["a third word fits better"] = alone
        without = dict(zip(reasons, self.log_odds(list(reasons.values()), entries), strict=True))
        if entries > SHORT_LIST:
            without["the list is long"] = self.log_odds([evidence], 1)[0]
        return max(without, key=without.__getitem__, default="the spellings differ")

    def against_all(self, evidence: ArrayLike, thresholds: ArrayLike, entries: ArrayLike) -> Floats:
        """(matches,): the log odds against the three causes together."""
        values = inputs_of(evidence)
        for layer in range(len(self.weights) // 2):  # each has a (networks, inputs, outputs) weight
            values = values * sigmoid(values) if layer else values
            values = values @ self.weights[f"{layer}.weight"] + self.weights[f"{layer}.bias"]
        right, third, distractor = -values.mean(axis=0).T  # each cause's odds against the entry
        distractor += np.log(np.maximum(entries, SHORT_LIST) / USUAL_LIST)
        return -np.logaddexp(np.logaddexp(right, third) + thresholds, distractor)


def _overrules_common_words(known: Evidence) -> bool:
    """A homophone does not count, since the subword layer can only guess at its spelling."""
    is_common = known.heard_frequency >= COMMON_ZIPF
    return is_common and known.pronunciation_edits > 0 and known.subword_gain < CLEAR_GAIN


@cache
def shipped_judge() -> Judge:
    """The judge that is installed with wordctc."""
    with safe_open(JUDGE, "np") as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return Judge(weights, **json.loads(file.metadata()["settings"]))
