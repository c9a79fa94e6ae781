"""Which entries are paired with a run of words."""

import numpy as np

import wordctc
from wordctc.vocabulary.spotting import NEAREST_ROWS, spot
from wordctc.vocabulary.written import WrittenText


def test_the_readings_of_a_phrase_do_not_crowd_out_its_rare_word():
    head = wordctc.WordCTC.load()
    words, vocabulary = head.compile_words(["apixaban 5 mg"]), head.row_tables()
    sound = vocabulary.embed(["apixaban five mg"])
    (nearest,) = vocabulary.nearest_readings(words, sound, NEAREST_ROWS)
    assert not any(reading.is_part for _, reading in nearest)
    text = WrittenText([wordctc.Word("apixaven", 0, 1, 1.0)], vocabulary.alphabet)
    matches = spot(text, lambda spans: (sound, np.array([0.7])), [words], vocabulary)
    assert "apixaban" in [match.text for match in matches]
