"""What the other words of a chunk say about a list, and what the lexicon says about an entry."""

import random

import numpy as np
import pytest

from wordctc import Transcript, Word, WordCTC
from wordctc.encoders.labels import Labels
from wordctc.recognizers.ctc import greedy_hypothesis
from wordctc.text.dictionary import respellings
from wordctc.vocabulary.evidence import full_evidence
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.prior import effective_lengths
from wordctc.vocabulary.spotting import Run
from wordctc.vocabulary.third_words import with_third_words

LABELS = ["<blank>", " ", *"abcdefghijklmnopqrstuvwxyz"]
FILLERS = [f"zz{a}{b}ium" for a in "aeiou" for b in "bdfgklmnprstv"]


@pytest.fixture(scope="module")
def head():
    return WordCTC.load()


def scorer_of(vocabulary, text, confidences=None):
    texts = text.split()
    sure = confidences or [1.0] * len(texts)
    words = tuple(Word(text, i, i + 1, sure[i]) for i, text in enumerate(texts))
    return vocabulary.scorer(Hypothesis(Transcript(words)))


def length(head, text, listed=(), confidences=None):
    """As a multiple of the list's real length, for a match at the first word."""
    vocabulary = head.vocabulary([*FILLERS, *listed])
    scorer = scorer_of(vocabulary, text, confidences)
    (found,) = effective_lengths([Run(0, 1, text.split()[0])], scorer, vocabulary.lists)
    return found / len(vocabulary)


def test_a_list_that_holds_the_other_rare_words_counts_as_shorter(head):
    text, rare = "pixavan is like warfarin and heparin", ["warfarin", "heparin"]
    none, one, both = (length(head, text, rare[:count]) for count in range(3))
    assert none > length(head, "pixavan is like that") == 1 > one > both
    assert 1 > length(head, text.replace("pixavan", "water"), rare) > both


def test_a_long_passage_of_unlisted_words_costs_a_glossary_little(head):
    rare = [word for word in head.lexicon.words[20_000:20_100] if word.isalpha()]
    assert length(head, " ".join(["pixavan", *rare])) == 2


def test_only_the_doubt_about_other_words_counts(head):
    text = "pixavan is what she takes"
    assert length(head, text, confidences=[0.3, 1, 1, 1, 1]) == 1
    assert length(head, text, confidences=[1, 0.7, 1, 0.6, 0.5]) > 20


def test_a_respelling_is_no_way_round_an_entrys_own_spelling(head):
    plurals = [w for w in head.lexicon.words[:60_000] if w.endswith("s") and respellings(w)]
    plurals = [w for w in plurals if w.isalpha() and len(w) > 5 and head.lexicon.zipf_of(w[:-1])]
    matched = 0
    for plural in random.Random(0).sample(plurals, 100):
        vocabulary = head.vocabulary([f"{plural} :0"])
        matches = vocabulary.matches(scorer_of(vocabulary, plural[:-1]))
        assert all(m.spoken in (plural, plural[:-1]) for m in matches)
        matched += bool(matches)
    assert matched > 80


def test_a_third_word_leads_by_as_much_as_the_audio_prefers_it(head):
    """The audio says "cover", and then perhaps "s", or less probably "t"."""
    scores = np.full((6, len(LABELS)), 1e-9)
    scores[range(5), list(map(LABELS.index, "cover"))] = 1
    scores[5, [0, LABELS.index("s"), LABELS.index("t")]] = 0.6, 0.39, 0.01
    labels = Labels(LABELS, 0)
    hypothesis = greedy_hypothesis(labels.subwords, labels.convert(np.log(scores), greedy=True))

    def lead(entry):
        vocabulary = head.vocabulary([f"{entry} :0"])
        scorer = vocabulary.scorer(hypothesis)
        evidence = full_evidence(vocabulary.matches(scorer), scorer)
        (known,) = with_third_words(evidence, scorer, vocabulary.rows).values()
        return known.subword_lead

    assert lead("covert") == pytest.approx(np.log(39), abs=0.01)
    assert lead("covers") == pytest.approx(-np.log(39), abs=0.01)
