"""The judge on evidence of every kind, most of which is unlike any that it learned from."""

import numpy as np
import pytest

from wordctc.vocabulary.evidence import ABSENT, Evidence
from wordctc.vocabulary.judge import RANGES, shipped_judge

NO_DECODER = {"decoder_gain": ABSENT, "decoder_fit": ABSENT}


def drawn(**fixed):
    rng = np.random.default_rng(0)
    rows = ({name: rng.uniform(*ends) for name, ends in RANGES.items()} for _ in range(2000))
    return [Evidence(**row | NO_DECODER | fixed) for row in rows]


def share_accepted(evidence, entries=1):
    return np.mean(np.array(shipped_judge().log_odds(evidence, entries)) > 0)


def test_a_known_word_gives_way_only_if_the_audio_is_for_the_entry():
    neighbour = {"heard_frequency": 3.5, "heard_words": 1, "entry_words": 1, "shared_letters": 0}
    neighbour |= {"distance": 0.2, "extra_letters": 0, "pronunciation_edits": 1}
    neighbour |= {"subword_fit": -4, "phone_fit": -6, "head_fit": 0.95}
    assert share_accepted(drawn(**neighbour, subword_gain=3, phone_gain=5, head_gain=0)) > 0.8
    assert share_accepted(drawn(**neighbour, subword_gain=-30, phone_gain=-15, head_gain=-0.2)) == 0


def test_known_words_stay_when_every_source_is_clearly_for_them():
    assert share_accepted(drawn(heard_frequency=3)) > 0
    against = {"subword_gain": -25, "phone_gain": -25, "head_gain": -0.3}
    assert share_accepted(drawn(heard_frequency=3, **against)) == 0


@pytest.mark.parametrize("source", ["head", "subword", "phone"])
def test_a_greater_gain_counts_for_the_entry(source):
    low, high = RANGES[field := f"{source}_gain"]
    worse, better = (
        np.array(shipped_judge().log_odds(drawn(**{field: low + share * (high - low)}), 1))
        for share in (0.4, 0.7)
    )
    assert np.median(better - worse) > 0.5
    assert np.mean(better - worse < -0.5) < 0.02


def test_a_longer_list_needs_more_evidence():
    one, few, many = (share_accepted(drawn(), entries) for entries in (1, 60, 10_000))
    assert one == few > many
