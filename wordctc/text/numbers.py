"""Numbers in English: the ways to say digits, and the numbers that some words name."""

import re
from collections.abc import Sequence

_UNIT_NAMES = (
    "zero,one,two,three,four,five,six,seven,eight,nine,ten,eleven,twelve,thirteen,fourteen,"
    "fifteen,sixteen,seventeen,eighteen,nineteen"
)
_UNITS = _UNIT_NAMES.split(",")
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
_ROMAN_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
ROMAN = {"x" * (value // 10) + _ROMAN_UNITS[value % 10]: value for value in range(1, 40)}


def numbers_in(words: Sequence[str]) -> list[str]:
    """The numbers that lower-case `words` name, as cardinals: "iii" and "third" are "three".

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
    """Whether the last word of `before` and the first of `after` are parts of one number."""
    left, right = before.rpartition(" ")[2], after.partition(" ")[0]
    if _NAMED.get(left) != left or _NAMED.get(right) != right:
        return False
    if left in _SCALES.values() or right in _SCALES.values():
        return True
    return right in _UNITS[:10] and (left in _TENS or left in _UNITS[:10])


def number_readings(digits: str, ending: str) -> list[str]:
    """The ways to say `digits` with an `ending`, which is empty or as in 21st and 1990s."""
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
    """`value` in words. `joint` comes before a last part under 100: one hundred *and* five."""
    for scale, name in _SCALES.items():
        if value >= scale:
            count, rest = divmod(value, scale)
            tail = f" {joint if rest < 100 else ''}{cardinal(rest, joint)}" if rest else ""
            return f"{cardinal(count, joint)} {name}{tail}"
    if value < 20:
        return _UNITS[value]
    return _TENS[value // 10 - 2] + (f" {_UNITS[value % 10]}" if value % 10 else "")


def ordinal(number: str) -> str:
    """The ordinal of a `number` in words: "twenty one" gives "twenty first"."""
    *words, last = number.split()
    return " ".join([*words, _ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])


def value_of(words: Sequence[str]) -> int | None:
    """The value of lower-case `words` if they are exactly one cardinal or ordinal, or else None."""
    named, total, count = [_NAMED.get(word, "?") for word in words if word != "and"], 0, 0
    if "?" in named or len(named) > 30:  # no number up to the trillions is longer
        return None
    for value in map(VALUES.__getitem__, named):
        if value > 100:
            total, count = total + count * value, 0
        else:
            count = count * value if value == 100 else count + value
    # Any number words add up to something, so check that the sum is really said in these words.
    hundreds, rest = divmod(total := total + count, 100)
    in_hundreds = f"{cardinal(hundreds)} hundred {cardinal(rest)}".removesuffix(" zero")
    return (
        total if " ".join(named) in (cardinal(total), in_hundreds * (0 < hundreds < 100)) else None
    )


VALUES = {cardinal(n).split()[-1]: n for n in (*range(20), *range(20, 100, 10), *_SCALES)}
_NAMED = {form: word for word in VALUES for form in (word, ordinal(word))}
