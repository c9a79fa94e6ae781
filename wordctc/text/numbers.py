"""Numbers in English: the ways to say digits, and the numbers that some words name."""

import re
from collections.abc import Sequence

_UNIT_NAMES = (
    "zero,one,two,three,four,five,six,seven,eight,nine,ten,eleven,twelve,thirteen,fourteen,"
    "fifteen,sixteen,seventeen,eighteen,nineteen"
)
_UNITS = _UNIT_NAMES.split(",")
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_ROMAN_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
ROMAN = {"x" * (value // 10) + _ROMAN_UNITS[value % 10]: value for value in range(1, 40)}


def numbers_in(words: Sequence[str]) -> list[str]:
    """The numbers that some lower-case words name, as cardinals: "iii" and "third" are "three".

    One letter is a Roman numeral only after another word.
    """
    found: list[str] = []
    for place, word in enumerate(words):
        if word in ROMAN and (place or len(word) > 1):
            found += cardinal(ROMAN[word]).split()
        elif word in _NAMED:
            found.append(_NAMED[word])
        elif word == "oh" and found:
            found.append("zero")
    return found


def continues_number(before: str, after: str) -> bool:
    """Whether the last word of one text and the first of the next are parts of one number."""
    left, right = before.rpartition(" ")[2], after.partition(" ")[0]
    if _NAMED.get(left) != left or _NAMED.get(right) != right:
        return False
    if left in _SCALES.values() or right in _SCALES.values():
        return True
    return right in _UNITS[:10] and (left in _TENS or left in _UNITS[:10])


def number_readings(digits: str, ending: str) -> list[str]:
    """The ways to say a run of digits with its ending, if it has one: 21st, 1990s."""
    singly = " ".join(_UNITS[int(digit)] for digit in digits)
    choices = [singly, singly.replace("zero", "oh")]
    if len(digits) <= 12 and int(digits[0]):
        value = int(digits)
        whole = [cardinal(value), cardinal(value, "and ")]
        if 100 < value < 10_000 and value % 1000:  # in pairs, as years and model numbers are
            high, low = divmod(value, 100)
            rest = "hundred" if low == 0 else f"oh {_UNITS[low]}" if low < 10 else cardinal(low)
            whole.insert(0, f"{cardinal(high)} {rest}")
        choices = whole if ending else whole + choices
    if ending == "s":
        choices = [re.sub("y$", "ie", choice) + "s" for choice in choices]
    elif ending:
        choices = [choice + ending if ending == "'s" else ordinal(choice) for choice in choices]
    return list(dict.fromkeys(choices))


def cardinal(value: int, joint: str = "") -> str:
    """`joint` comes before a last part under a hundred: one hundred *and* five."""
    for scale, name in _SCALES.items():
        if value >= scale:
            count, rest = divmod(value, scale)
            tail = f" {joint if rest < 100 else ''}{cardinal(rest, joint)}" if rest else ""
            return f"{cardinal(count, joint)} {name}{tail}"
    if value < 20:
        return _UNITS[value]
    return _TENS[value // 10 - 2] + (f" {_UNITS[value % 10]}" if value % 10 else "")


def ordinal(number: str) -> str:
    *words, last = number.split()
    return " ".join([*words, _ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])


_NAMED = {
    form: word for word in (*_UNITS, *_TENS, *_SCALES.values()) for form in (word, ordinal(word))
}
