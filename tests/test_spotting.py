"""Which entries are paired with a run of words."""

from types import SimpleNamespace

import torch

import wordctc
from wordctc.decoding.biasing.spotting import NEAREST_ROWS, spot


def test_the_readings_of_a_phrase_do_not_crowd_out_its_rare_word():
    head = wordctc.WordCTC.load()
    words, vocabulary = head.compile_words(["apixaban 5 mg"]), head.vocabulary()
    sound = torch.nn.functional.normalize(vocabulary.embed(["apixaban five mg"]), dim=1)
    (nearest,) = vocabulary.nearest_readings(words, sound, NEAREST_ROWS)
    assert not any(reading.is_part for _, reading in nearest)
    first = SimpleNamespace(
        words=[SimpleNamespace(text="apixaven")],
        vocabulary=vocabulary,
        embed=lambda first, runs: sound,
        cosine=lambda run: 0.7,
    )
    assert "apixaban" in [match.text for match in spot(first, [words])]
