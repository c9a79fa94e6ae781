"""Telling English from other languages."""

import json
import random

import pytest

from wordctc.text.foreign import FOREIGN_ODDS, foreign_odds, odds_by_sentence


def share_foreign(texts):
    return sum(foreign_odds(text.split()) > FOREIGN_ODDS for text in texts) / len(texts)


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(("name", "least", "most"), [("dev", 0, 0), ("fr", 0.9, 1), ("es", 0.9, 1)])
def test_sentences_of_common_voice(data, name, least, most, case):
    lines = (data / f"common-voice/{name}.jsonl").read_text(encoding="utf-8").splitlines()
    texts = [case(json.loads(line)["text"]) for line in lines]
    assert least <= share_foreign([text for text in texts if " " in text]) <= most


@pytest.mark.parametrize("case", [str, str.lower])
@pytest.mark.parametrize("name", ["contacts", "earnings21"])
def test_a_row_of_names_is_not_foreign(data, name, case):
    names, draw = (data / f"words/{name}.txt").read_text().splitlines(), random.Random(0)
    assert share_foreign([case(" ".join(draw.sample(names, 10))) for _ in range(100)]) == 0


def test_a_few_words_are_enough():
    foreign = ["Er kommt nicht.", "Ik weet het.", "Non lo so ancora.", "Nie wiem.", "Я не знаю."]
    english = ["Maria de la Cruz left.", "I was in a café.", "Die hard.", "metformin apixaban", ""]
    assert (share_foreign(foreign), share_foreign(english)) == (1, 0)


@pytest.mark.parametrize(
    "sentences",
    [
        {"He bowed and said this to them.": False, "Je ne sais pas.": True, "Paris.": False},
        {"Je ne sais pas où il est allé.": True, "Paris.": True, "He went with her.": False},
    ],
)
def test_a_sentence_with_no_sign_follows_the_whole_text(sentences):
    found = [odds > FOREIGN_ODDS for odds in odds_by_sentence(" ".join(sentences).split())]
    assert found == [foreign for text, foreign in sentences.items() for _ in text.split()]
