"""The judge on evidence of every kind, most of which is unlike any that it learned from."""

import numpy as np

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
    neighbour |= {"distance": 0.2, "extra_letters": 0, "sound_edits": 1}
    neighbour |= {"subword_fit": -4, "phone_fit": -6, "head_fit": 0.95}
    assert share_accepted(drawn(**neighbour, subword_gain=3, phone_gain=5, head_gain=0)) > 0.8
    assert share_accepted(drawn(**neighbour, subword_gain=-30, phone_gain=-15, head_gain=-0.2)) == 0


def test_a_longer_list_needs_more_evidence():
    one, few, many = (share_accepted(drawn(), entries) for entries in (1, 5, 10_000))
    assert one == few > many
    rare = drawn(heard_ordinary=0)  # against an ordinary word, a list counts as longer
    assert share_accepted(rare, 1) == share_accepted(rare, 30) > share_accepted(rare, 10_000)
