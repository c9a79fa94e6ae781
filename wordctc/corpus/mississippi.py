"""The Mississippi State transcripts of Switchboard: markup and acronyms, as Kaldi writes them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from wordctc.files import numbered_lines

UNSPOKEN = re.compile(r"^\[silence\]$|<[be]_aside>", re.IGNORECASE)
MARKUP = [  # in this order, since they nest
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"^\[laughter-(.+)\](-?)$", r"\1\2"),  # [laughter-boat]
        (r"^\[(.+)/.+\](-?)$", r"\1\2"),  # [gunna/gonna], spoken and intended
        (r"^-?\[[^\[\]]+\](?=.)", "-"),  # -[be]cause
        (r"(?<=.)\[[^\[\]]+\]-?$", "-"),  # th[e]-
        (r"(?<=[^\[\]])\[.+\]$", ""),  # ex[specially]-/especially], a slip in the corpus
        (r"^\{(.+)\}$", r"\1"),  # {boatery}, a coinage
        (r"(?<=[a-z])\[[^\[\]]+\](?=[a-z])", "-"),  # ammu[n]it-, which Kaldi makes ammn-t-
        (r"_\d", ""),  # them_1, another pronunciation
    ]
]
LETTER_NAMES = {  # in the dictionary's phones
    "a": "ey", "b": "b iy", "c": "s iy", "d": "d iy", "e": "iy", "f": "eh f", "g": "jh iy",
    "h": "ey ch", "i": "ay", "j": "jh ey", "k": "k ey", "l": "eh l", "m": "eh m", "n": "eh n",
    "o": "ow", "p": "p iy", "q": "k y uw", "r": "aa r", "s": "eh s", "t": "t iy", "u": "y uw",
    "v": "v iy", "w": "d ah b ax l y uw", "x": "eh k s", "y": "w ay", "z": "z iy",
}  # fmt: skip
LETTERS_AND_ENDING = re.compile(r"([A-Za-z]+?)('?s)?")
CAPITAL = re.compile("[A-Z]")


def unmarked(token: str) -> str:
    """The word that `token` marks up, in its own case. It is empty for silence and aside marks."""
    if token.isalpha():
        return token
    token = UNSPOKEN.sub("", token)
    for pattern, replacement in MARKUP:
        token = pattern.sub(replacement, token)
    return token


def read_acronyms(dictionary: Path) -> dict[str, str]:
    """The words that the dictionary pronounces letter by letter: `IBM's` is `i._b._m.'s`."""
    acronyms = {letter.upper(): f"{letter}." for letter in LETTER_NAMES}
    for _, line in numbered_lines(dictionary):
        token, *phones = line.split()
        if match := LETTERS_AND_ENDING.fullmatch(unmarked(token)):
            letters, ending = match[1].lower(), match[2] or ""
            names = " ".join(LETTER_NAMES[letter] for letter in letters)
            if " ".join(phones) in ([f"{names} s", f"{names} z"] if ending else [names]):
                acronyms[match[0]] = "._".join(letters) + "." + ending
    return {word: spelt for word, spelt in acronyms.items() if word not in ("a", "i", "I")}


def written(words: Sequence[str], acronyms: Mapping[str, str]) -> list[str]:
    """Lower-case `words`, with `acronyms` spelt out. `I` is a letter only beside another letter."""
    result = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        is_letter = word == "I" and (CAPITAL.fullmatch(before) or CAPITAL.fullmatch(after))
        result.append("i." if is_letter else acronyms.get(word, word).lower())
    return result
