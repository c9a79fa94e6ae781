import random

import jiwer
import nist
from hypothesis import given
from hypothesis import strategies as st
from miniatures import write

from wordctc.metrics import wer
from wordctc.metrics.wer import Errors, align, count, split_errors, word_errors

words = st.lists(st.sampled_from("abcd"), max_size=10)


@given(words, words)
def test_an_alignment_keeps_both_texts_and_has_no_fewer_errors_than_jiwers(said, heard):
    steps = align(said, heard)
    assert [word for word, _ in steps if word] == said
    assert [word for _, word in steps if word] == heard
    least = jiwer.process_words(" ".join(said), " ".join(heard))
    assert count(steps).total >= least.substitutions + least.deletions + least.insertions


@nist.needs("sclite")
def test_counts_equal_sclites_ties_included(tmp_path):
    rng = random.Random(0)
    pairs = [
        [" ".join(rng.choices("abcD", k=rng.randrange(12))) for _ in "rh"] for _ in range(2000)
    ]
    ref, hyp = (
        write(tmp_path / name, "".join(f"{pair[i]} (s-{n})\n" for n, pair in enumerate(pairs)))
        for i, name in enumerate(["ref", "hyp"])
    )
    expected = nist.sclite("-r", ref, "-h", hyp, "-i", "spu_id")
    assert [word_errors([pair]) for pair in pairs] == expected


def test_case_unicode_form_and_apostrophe_shape_are_no_errors():
    assert word_errors([("Caf\u00e9 IT'S", "cafe\u0301 it’s")]) == Errors(words=2)


def test_empty_texts():
    assert word_errors([("a b", ""), ("", "c"), ("", "")]) == Errors(2, deletions=2, insertions=1)
    assert word_errors([]).wer == 0


def test_an_inserted_word_is_rare_only_if_its_own_reference_has_it():
    pairs = [("the Zorp ran", "the zorp zorp ran"), ("the blick", "zorp the click")]
    unbiased, biased = split_errors(pairs, {"THE", "ran"})
    assert unbiased == Errors(words=3, insertions=1)
    assert biased == Errors(words=2, substitutions=1, insertions=1)


def test_a_long_text_aligned_in_parts_has_the_counts_of_the_whole(monkeypatch):
    rng = random.Random(0)
    said = [str(rng.randrange(200)) for _ in range(2000)]
    heard = [new for word in said for new in rng.choice([[word]] * 20 + [[], ["x"], [word, "y"]])]
    whole = count(align(said, heard))
    monkeypatch.setattr(wer, "MAX_CELLS", 10_000)
    assert count(align(said, heard)) == whole
    assert count(align(said, ["x"] * 1500)) == Errors(2000, substitutions=1500, deletions=500)
