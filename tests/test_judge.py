"""The judge on evidence of every kind, most of which is unlike any that it learned from."""

import numpy as np
import pytest

from wordctc.vocabulary.evidence import Evidence
from wordctc.vocabulary.judge import RANGES, shipped_judge


def drawn(**fixed):
    rng = np.random.default_rng(0)
    rows = ({name: rng.uniform(*ends) for name, ends in RANGES.items()} for _ in range(2000))
    return [Evidence(**row | fixed) for row in rows]


def accepted(evidence, entries):
    """The probabilities of those that would be written."""
    return [p for p, margin in shipped_judge().decide(evidence, entries) if margin > 0]


def test_known_words_stay_when_every_source_is_clearly_for_them():
    assert accepted(drawn(heard_frequency=3), 1)
    against = {f"{source}_gain": -15 for source in ("subword", "decoder", "phone")}
    assert not accepted(drawn(heard_frequency=3, **against), 1)


@pytest.mark.parametrize("entries", [1, 1000, 100_000])
def test_ordinary_words_give_way_only_to_a_likely_entry(entries):
    assert min(accepted(drawn(heard_ordinary=1), entries)) > 0.5


def test_a_longer_list_needs_more_evidence():
    one, few, many = (len(accepted(drawn(), entries)) for entries in (1, 30, 10_000))
    assert one == few > many
