"""The words that the benchmarks measure, which no training may use."""

import json
from pathlib import Path

from wordctc.text.spelling import plain_words
from wordctc.training.splicing import read_held_out

LEXICONS = Path(__file__).parents[1] / "lexicons"


def measuring_words(corpora: Path) -> set[str]:
    """The jargon and its neighbours, the hard names, and the entries of the known faults."""
    texts = (corpora / "dictation/glossary.txt").read_text(encoding="utf-8").split()
    for manifest in (corpora / "jargon/pairs.jsonl", *corpora.glob("faults/*/cases.jsonl")):
        for line in map(json.loads, manifest.read_text(encoding="utf-8").splitlines()):
            texts += [line.get("word", ""), line.get("neighbour", "")]
            texts += [text for key in ("add_words", "contains") for text in line.get(key, ())]
    names = (read_held_out(LEXICONS / name) for name in ("names.tsv", "misleading.txt"))
    return set(plain_words(" ".join(texts))).union(*names)
