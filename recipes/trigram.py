"""Build a lower-case trigram model in ARPA format from a text with one sentence a line."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from math import log10
from pathlib import Path

from wordctc.errors import InputError
from wordctc.files import numbered_lines, write_text
from wordctc.text.spelling import normalise

ORDER = 3
DISCOUNT = 0.75  # what each count gives up to the next order down
SPOKEN = {"mr": "mister", "mrs": "missus", "dr": "doctor"}

Ngram = tuple[str, ...]


def sentences(path: Path) -> Iterator[list[str]]:
    """Each line's words as a recogniser writes them: no capitals, hyphens or quotation marks."""
    for _, line in numbered_lines(path):
        if words := re.findall(r"[^\W_]+(?:'[^\W_]+)*", normalise(line)):
            yield [SPOKEN.get(word, word) for word in words]


def count(text: Iterable[list[str]]) -> list[Counter[Ngram]]:
    """Kneser-Ney counts, unigrams first: below the top, how many different words come before."""
    counts: list[Counter[Ngram]] = [Counter() for _ in range(ORDER)]
    for words in text:
        padded = ("<s>", *words, "</s>")
        for stop in range(2, len(padded) + 1):
            ngram = padded[max(0, stop - ORDER) : stop]  # shorter at the start, with nothing before
            counts[len(ngram) - 1][ngram] += 1
    for n in reversed(range(1, ORDER)):
        counts[n - 1].update(ngram[1:] for ngram in counts[n])
    return counts


def arpa(counts: list[Counter[Ngram]]) -> Iterator[str]:
    """The lines of the interpolated model."""
    uniform = 1 / (len(counts[0]) + 1)  # over the words and <unk>
    probability: dict[Ngram, float] = {(): uniform}
    backoff: dict[Ngram, float] = {}
    for order in counts:
        kinds = Counter(ngram[:-1] for ngram in order)
        totals: Counter[Ngram] = Counter()
        for ngram, seen in order.items():
            totals[ngram[:-1]] += seen
        backoff |= {history: DISCOUNT * kinds[history] / totals[history] for history in totals}
        for ngram, seen in order.items():
            own = (seen - DISCOUNT) / totals[ngram[:-1]]
            probability[ngram] = own + backoff[ngram[:-1]] * probability[ngram[1:]]
    special: dict[Ngram, float] = {("<unk>",): backoff[()] * uniform, ("<s>",): 1e-99}
    probability |= special

    sections = [[*special, *counts[0]], *map(list, counts[1:])]
    yield "\\data\\"
    yield from (f"ngram {n}={len(section)}" for n, section in enumerate(sections, 1))
    for n, section in enumerate(sections, 1):
        yield f"\n\\{n}-grams:"
        for ngram in section:
            row = f"{log10(probability[ngram]):.6f}\t{' '.join(ngram)}"
            yield f"{row}\t{log10(backoff[ngram]):.6f}" if ngram in backoff else row
    yield "\n\\end\\\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    try:
        counts = count(sentences(arguments.text))
        if not counts[0]:
            raise InputError(f"{arguments.text}: no words in this file")
        write_text(arguments.output, "\n".join(arpa(counts)))
    except (InputError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
