"""Numbers in digits, on NeMo's cases: `python -m benchmarks.digits FOLDER [OUTCOME...]`.

`FOLDER` is `tests/nemo_text_processing/en/data_inverse_text_normalization` of
NVIDIA/NeMo-text-processing. The cases with the named outcomes are listed after the table.

NeMo's style differs from ours ("08:00 p.m.", "200 m"), so values are compared and not texts.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from wordctc import Transcript, Word
from wordctc.writing.readable import Style

OUTCOMES = ("right", "left", "half", "wrong")
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
NUMBER = re.compile(rf"((?<!\w)-)?[$€]?(\d[\d,.:]*\d|\.?\d+)(?: ({'|'.join(SCALES)})\b)?", re.I)
# This list is independent of the package's, so that a word which the package forgets still shows.
NUMBER_WORD = re.compile(
    r"\b(?:zero|oh|o(?!'| ?clock)|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ies|ieth)|hundreds?|thousands?"
    r"|\w+illions?|lakh|crore|first|(?<!per )second|third|(?:four|fif|six|seven|eigh|nin|ten)th"
    r"|point|minus|half|double|triple)\b",
    re.I,
)


def values(text: str) -> list[Decimal | str]:
    """The numbers that a text has in digits. A time or a version is kept as text."""
    text = re.sub(r"\b(\d+) cents?\b", lambda cents: f"{int(cents[1]) / 100:.2f}", text, flags=re.I)
    found: list[Decimal | str] = []
    for sign, digits, scale in NUMBER.findall(text):
        digits = digits.replace(",", "").removesuffix(":00")
        if ":" in digits or digits.count(".") > 1:
            found.append(digits.removeprefix("0"))
        else:
            found.append(Decimal(sign + digits) * SCALES.get(scale.lower(), 1))
    return found


def outcome(spoken: str, ours: str, expected: str, kind: str) -> str:
    """Which of `OUTCOMES` our text is, for a case of that `kind`."""
    if ours == spoken:
        return "left"
    if NUMBER_WORD.search(NUMBER.sub("", ours)):
        return "half"
    if kind == "telephone":  # NeMo puts hyphens among the digits
        return "right" if re.sub(r"\D", "", ours) == re.sub(r"\D", "", expected) else "wrong"
    return "right" if values(ours) == values(expected) else "wrong"


def cases(folder: Path) -> Iterator[tuple[str, str, str]]:
    """The kind, the spoken form and NeMo's written form of each case that has a number."""
    for path in sorted(folder.glob("test_cases_*.txt")):
        for line in dict.fromkeys(path.read_text(encoding="utf-8").splitlines()):
            spoken, _, expected = line.partition("~")
            if re.search(r"\d", expected):
                yield path.stem.removeprefix("test_cases_"), " ".join(spoken.split()), expected


def main(folder: Path, listed: list[str]) -> None:
    counts, lines = defaultdict[str, Counter[str]](Counter), []
    for name, spoken, expected in cases(folder):
        words = (Word(text, i / 2, i / 2 + 0.4, 1.0) for i, text in enumerate(spoken.split()))
        ours = Style(digits=True)(Transcript(tuple(words))).text
        kind, _, cased = name.partition("_")
        found = outcome(spoken, ours, expected, kind)
        for row in ["All with capitals"] if cased else [kind, "All in lower case"]:
            counts[row][found] += 1
        lines += [f"{found}\t{name}\t{spoken}\t{ours}\t{expected}"] * (found in listed)
    if not counts:
        sys.exit(f"{folder}: no test_cases_*.txt in this folder")
    print(
        "| Cases | Right | Left in words | Half converted | Wrong in value |\n" + "|---" * 5 + "|"
    )
    for row in sorted(counts, key=lambda row: (row.startswith("All"), row)):
        print(f"| {row} | {' | '.join(str(counts[row][each]) for each in OUTCOMES)} |")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
