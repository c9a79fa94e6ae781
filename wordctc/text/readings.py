"""The few ways that a typed entry may be spoken, in a model's own letters."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

from wordctc.errors import InputError
from wordctc.text.numbers import ROMAN, cardinal, number_readings, ordinal
from wordctc.text.phones import is_phonetic, read_phones, spellings
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry

MAX_READINGS = 8
MAX_INITIALS = 5  # a longer run of capitals is a word typed in capitals

_LETTER_NAMES = (
    "ay,bee,see,dee,ee,eff,gee,aitch,eye,jay,kay,el,em,en,oh,pee,cue,are,ess,tee,you,vee,"
    "double you,ex,why,zee"
)
_LETTERS = dict(zip(ascii_lowercase, _LETTER_NAMES.split(","), strict=True))
# What Unicode does not decompose into a plain letter and an accent.
_FOLDS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th"}
_FOLDS |= {"ı": "i", "ħ": "h", "ŋ": "ng", "ə": "a", "ʻ": "", "ʿ": "", "ʾ": "", "'": ""}
_SYMBOLS = {
    "&": ["and"],
    "+": ["plus"],
    "@": ["at"],
    "%": ["percent"],
    "=": ["equals"],
    "°": ["degrees"],
    "#": ["sharp", "hash"],
    "*": ["star", ""],
    "/": ["", "slash"],
    "_": ["", "underscore"],
    "$": ["s", "dollar", ""],
}
_ABBREVIATIONS = {
    "Dr": ["doctor", "drive"],
    "Jr": ["junior"],
    "Mr": ["mister"],
    "Mrs": ["missus"],
    "Mt": ["mount"],
    "St": ["saint", "street"],
}

_ENTRY_TOKEN = re.compile(
    r"(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?P<ending>(?:st|nd|rd|th|'?s)\b)?"
    r"|(?P<word>[^\W\d_]+(?:'[^\W\d_]+)*)"
    r"|\S",
    re.IGNORECASE,
)
# Splits camel case. It matches a word's shape, in which "A" stands for a capital, "s" for itself
# and "a" for any other letter.
_PART = re.compile(r"A'A+[as']*|A{2,}(?:'?s)?(?![as])|A?[as']+|A")


def readings(entry: Entry, alphabet: str) -> tuple[str, ...]:
    """Return an entry's readings in `alphabet`: the most literal first, sounds-like forms last.

    No two differ only in their spaces. Numbers, symbols and letter names are read in English.
    """
    hints = [spoken for form in entry.sounds_like for spoken in hinted(form, alphabet)]
    own = _spoken(entry.text, alphabet)
    if hints:
        return tuple(_distinct(own[: max(1, MAX_READINGS - len(hints))] + hints))
    if not own:
        raise InputError(
            f"it {_fault(entry.text, alphabet)}; "
            f"give a sounds-like form, as in '{entry.text} = how it is said'"
        )
    return tuple(own)


def hinted(form: str, alphabet: str) -> list[str]:
    """Return the readings of a sounds-like form: a spelling, or ARPAbet or IPA between slashes."""
    try:
        if is_phonetic(form):
            words = list(map(spellings, read_phones(form)))
            texts = [" ".join(word[end] for word in words) for end in (0, -1)]
        else:
            texts = [form]
        if spoken := [reading for text in texts for reading in _spoken(text, alphabet)[:1]]:
            return spoken
        raise InputError(_fault(texts[0], alphabet))
    except InputError as error:
        raise InputError(f"its sounds-like form {form!r} {error}") from None


def spelt_out(letters: str) -> str:
    """Return the English names of lower-case letters: "ab" gives "ay bee"."""
    return " ".join(_LETTERS.get(letter, letter) for letter in letters)


def _spoken(text: str, alphabet: str) -> list[str]:
    """The readings of one spelling: none if it cannot be put in the alphabet."""
    lower = text.lower()
    one_part = text[1:] == lower[1:] or (len(text) > MAX_INITIALS and text.isupper())
    if one_part and not lower.strip(alphabet) and lower.replace("'", "").isalpha():
        return [lower]  # a shortcut for a plain word, as nearly all of a long list's are

    text = _fold(text, alphabet)
    if not any(map(str.isalnum, text)):
        return []
    # A reading's rank is the sum of its choices' positions in their lists. Keeping only the best
    # after each part stops a long entry's combinations from multiplying.
    ranked = [(0, "")]
    for choices in _parts(text):
        usable = [choice for choice in choices if not choice.strip(alphabet + " ")]
        longer = [
            (rank + i, f"{so} {more}") for rank, so in ranked for i, more in enumerate(usable)
        ]
        ranked = sorted(longer, key=lambda pair: pair[0])[: 2 * MAX_READINGS]
    candidates = [text.lower(), *(reading for _, reading in ranked)]
    return _distinct(c for c in candidates if not c.strip(alphabet + " "))[:MAX_READINGS]


def _distinct(candidates: Iterable[str]) -> list[str]:
    by_letters: dict[str, str] = {}
    for candidate in candidates:
        if words := candidate.split():
            by_letters.setdefault("".join(words), " ".join(words))
    return list(by_letters.values())


def _fault(text: str, alphabet: str) -> str:
    letters = filter(str.isalpha, _fold(text, alphabet).lower())
    if foreign := "".join(dict.fromkeys(c for c in letters if c not in alphabet)):
        return f"has letters that the model lacks ({foreign[:10]})"
    return "has no letters to read"


def _fold(text: str, alphabet: str) -> str:
    """Take the accents off the letters that the alphabet lacks, keeping their case."""
    folded = []
    for typed in unicodedata.normalize("NFC", text):
        letter = normalise(typed)
        if letter not in alphabet:
            # Symbols stay whole, or ™ would be read as two letters.
            pieces = unicodedata.normalize("NFKD", letter) if letter.isalnum() else letter
            kept = (piece for piece in pieces if not unicodedata.combining(piece))
            letter = "".join(c if c in alphabet else _FOLDS.get(c, c) for c in kept)
        folded.append(letter.capitalize() if typed.isupper() and letter != "ß" else letter)
    return "".join(folded)


def _parts(text: str) -> Iterator[list[str]]:
    """Yield the ways to say each number, part of a word and symbol, likeliest first."""
    for token in _ENTRY_TOKEN.finditer(text):
        if digits := token["digits"]:
            yield number_readings(digits.replace(",", ""), (token["ending"] or "").lower())
        elif word := token["word"]:
            shape = "".join("A" if c.isupper() else c if c in "s'" else "a" for c in word)
            for part in _PART.finditer(shape):
                yield _letters(word[part.start() : part.end()], " " in text[: token.start()])
        else:
            yield _symbol(token[0], text[: token.start()][-1:], text[token.end() :][:2])


def _letters(part: str, follows: bool) -> list[str]:
    """Return the ways to say letters. A lone one can be a numeral only if it `follows` a word."""
    choices = [part.lower(), *_ABBREVIATIONS.get(part, [])]
    if part.isupper() and part.lower() in ROMAN and (len(part) > 1 or follows):
        number = cardinal(ROMAN[part.lower()])
        choices += [number, f"the {ordinal(number)}"]
    stem = part.removesuffix("s").removesuffix("'") or part  # GPUs, IBM's
    if len(part) == 1 or (stem.isupper() and stem.isalpha() and len(stem) <= MAX_INITIALS):
        choices.append(spelt_out(stem.lower()) + part[len(stem) :])
    return choices


def _symbol(symbol: str, before: str, after: str) -> list[str]:
    if symbol == "." and after[:1].isdecimal():
        return ["point", ""]
    if symbol == "." and len(after) == 2 and after.isalpha():  # not between initials
        return ["", "dot"] if before.isalnum() else ["dot", ""]  # Node.js, but .NET
    if symbol == "#" and after[:1].isalnum():
        return ["number" if after[0].isdecimal() else "hashtag", ""]
    return _SYMBOLS.get(symbol, [""])
