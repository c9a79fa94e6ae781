"""Fit the weights in wordctc/vocabulary/names.py, and print them.

    python -m recipes.namesakes FOLDER

A short list is taught by the model-written pairs in namesakes.txt, in lower case and as TDT writes
their synthetic speech, which is kept in FOLDER. A long list is taught by Common Voice's `train`.
No entry that a benchmark lists is used.
"""

import os
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import wordctc
from benchmarks.namesakes import TDT, place_of, places_in, plain, read_lines
from benchmarks.remembering import remembering
from recipes.voices import TRAINING_VOICES, speak
from wordctc.text.dictionary import homophones
from wordctc.text.english import is_ordinary
from wordctc.vocabulary.names import FITTED_LIST, Namesake, gain, in_context, signs
from wordctc.vocabulary.text_model import TextModel

VOICE = TRAINING_VOICES[0]
LONG_LIST = 1_500  # entries
# An entry's everyday word is said more often than the entry, and far more so on a long list.
EVERYDAY_WEIGHT = {FITTED_LIST: 3, LONG_LIST: 8}
SAMPLED = {"everyday": 150, "capital": 50, "respelt": 50}  # places in Common Voice


class Case(NamedTuple):
    namesake: Namesake
    entries: int
    meant: bool


def measured_entries(corpora: Path) -> set[str]:
    """In lower case."""
    lists = [corpora / "words/contacts.txt", corpora / "words/earnings21.txt"]
    entries = [line for path in lists for line in path.read_text(encoding="utf-8").splitlines()]
    entries += [pair["entry"] for pair in read_lines(corpora / "namesakes/pairs.jsonl")]
    return set(map(plain, entries))


def written_cases(measured: set[str], folder: Path) -> Iterator[Case]:
    """Each sentence of each pair, once in lower case and once from TDT."""
    tdt = remembering(wordctc.load(TDT))
    lines = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()[1:]
    speak([re.sub(r"[][]", "", s) for line in lines for s in line.split(" | ")], VOICE, folder)
    for line in lines:
        pair = [re.split(r"[][]", sentence) for sentence in line.split(" | ")]
        (_, entry, _), (_, heard, _) = pair
        if plain(entry) in measured:
            continue
        clips = speak(["".join(parts) for parts in pair], VOICE, folder)
        for (before, _, after), clip, meant in zip(pair, clips, (True, False), strict=True):
            lower = Namesake(plain(before), plain(heard), entry, plain(after), False)
            cased = place_of(entry, tdt.transcribe(clip).text, cased=True)
            is_asked = cased.heard != entry and plain(cased.heard) in (plain(entry), plain(heard))
            for namesake in (lower, cased)[: 1 + is_asked]:
                yield Case(namesake, FITTED_LIST, meant)


def common_voice_cases(corpora: Path, measured: set[str]) -> Iterator[Case]:
    """The list has the words of its names, and every homophone that is no ordinary word."""
    lines = read_lines(corpora / "common-voice/train.jsonl")
    sentences = [line["text"] for line in lines]
    listed = {word for line in lines for name in line["names"] for word in plain(name).split()}
    said = set(plain(" ".join(sentences)).split())
    listed |= {other for word in said for other in homophones(word) if not is_ordinary(other)}
    entries = {word.capitalize() for word in listed - measured if word.isalpha() and len(word) > 2}
    places = list(places_in(sentences, entries - {"The", "And", "For"}))
    for kind, count in SAMPLED.items():
        found = [namesake for namesake, use in places if use == kind]
        for namesake in random.Random(0).sample(found, count):
            yield Case(namesake, LONG_LIST, kind == "capital")
    for text in sentences:  # a right capital, as in "New York", is no sign of another spelling
        for word in re.finditer(r"(?<=\w )[A-Z][a-z]+\b", text):
            heard, before, after = word[0], text[: word.start()], text[word.end() :]
            others = entries & set(map(str.capitalize, homophones(heard.lower())))
            if others and is_ordinary(heard.lower()):
                yield Case(Namesake(before, heard, min(others), after, True), LONG_LIST, False)


def fit(cases: list[Case]) -> None:
    """Print the weights, and what they make of the cases that they were fitted to."""
    model, rows = TextModel(), []
    for case in cases:
        place = in_context(case.namesake)
        gains = [gain(model, place, hinted) for hinted in (True, False)]
        rows.append([*gains, *signs(place, case.entries)])
    weights = [1 if case.meant else EVERYDAY_WEIGHT[case.entries] for case in cases]
    regression = LogisticRegression(fit_intercept=False, max_iter=1_000)
    written = regression.fit(rows, [case.meant for case in cases], weights).predict(rows)
    print(", ".join(f"{weight:.2f}" for weight in regression.coef_[0]))
    groups = [(case.entries, case.namesake.cased, case.meant) for case in cases]
    for group in sorted(set(groups)):
        chosen = written[np.array([each == group for each in groups])]
        print("{} entries, cased {}, meant {}:".format(*group), chosen.sum(), "of", len(chosen))


if __name__ == "__main__":
    corpora = Path(os.environ["WORDCTC_DATA"])
    measured = measured_entries(corpora)
    fit([*written_cases(measured, Path(sys.argv[1])), *common_voice_cases(corpora, measured)])
