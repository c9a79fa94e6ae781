import csv
from collections import Counter
from pathlib import Path

from wordctc.text.spelling import words_of


def test_each_name_is_said_once_in_its_own_sentence_and_in_no_other():
    text = (Path(__file__).parent.parent / "lexicons" / "names.tsv").read_text(encoding="utf-8")
    rows = list(csv.DictReader(text.splitlines(), delimiter="\t"))
    said = Counter(word for row in rows for word in words_of(row["sentence"]))
    kinds = Counter(row["kind"] for row in rows)
    assert kinds == dict.fromkeys(["person", "place", "drug", "product"], 50)
    assert all(row["name"] in row["sentence"] and said[row["name"].lower()] == 1 for row in rows)
