"""Transcripts as people write them, turned into the words that were said."""

import re
from collections.abc import Callable, Iterator, Sequence

from wordctc.errors import InputError
from wordctc.text.readings import readings
from wordctc.text.spelling import plain_words, words_of
from wordctc.text.wordlist import Entry

Choices = Sequence[str]  # the ways to say one stretch of a text, likeliest first

_CURRENCIES = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
_UNITS = {"km": "kilometer", "cm": "centimeter", "mm": "millimeter", "kg": "kilogram"}
_UNITS |= {"mg": "milligram", "ml": "milliliter", "lb": "pound", "ft": "foot"}
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
# Running text has forms that a word list's entry does not: tags, money, hours, units and ranges.
_STRETCH = re.compile(
    r"(?P<tag>\[[^\[\]]*\]|<[^<>\s]*>)"
    rf"|(?P<sign>[$£€]) ?(?P<amount>{_NUMBER})(?P<scale> (?:thousand|[mbt]r?illion))?"
    rf"|(?P<amount_first>{_NUMBER}) ?(?P<sign_last>[$£€])"
    r"|\b(?P<hour>\d\d?):00(?!\d)"
    rf"|(?P<measure>{_NUMBER}) ?(?P<unit>{'|'.join(_UNITS)})\b"
    r"|(?P<range>(?<=\d)[-–](?=\d))"
    r"|(?P<minus>(?<!\S)[-−](?=\d))"
    r"|[^\s\-–—−\[<$£€]+",
    re.IGNORECASE,
)
_ABBREVIATED = re.compile(r"Dr|Jr|Mrs?|Mt|St|[IVX]{2,4}")
_AROUND = re.compile(r"^[^\w#&@+=]+|[^\w%&+#°]+$")


def ways_to_say(text: str, alphabet: str) -> list[Choices]:
    """A transcript, stretch by stretch, in lower-case words of `alphabet`.

    Whatever the alphabet can spell stays as it is, so a model that writes `uh-huh` still does.
    A stretch that cannot be read in the alphabet raises an `InputError` whose message is its text.
    """
    if _is_spelt(words_of(text), alphabet) and not _ABBREVIATED.search(text):
        return [[_joined([word.strip("'") for word in words_of(text)])]]  # those are quotes
    return [choices for choices in _stretches(text, alphabet) if any(choices)]


def as_said(ways: Sequence[Choices], score: Callable[[str], float] | None = None) -> str:
    """Choose each stretch's reading in turn, by the whole text's `score` or else the first."""
    chosen = [choices[0] for choices in ways]
    for place, choices in enumerate(ways):
        if score and len(choices) > 1:
            texts = {_joined([*chosen[:place], way, *chosen[place + 1 :]]): way for way in choices}
            chosen[place] = texts[max(texts, key=score)]
    return _joined(chosen)


def _stretches(text: str, alphabet: str) -> Iterator[Choices]:
    for found in _STRETCH.finditer(text):
        if found["tag"]:  # such as [noise]
            continue
        if sign := found["sign"] or found["sign_last"]:
            amount = found["amount"] or found["amount_first"]
            yield from _money(amount, found["scale"] or "", sign, alphabet)
        elif found["hour"]:
            yield from (_read(str(int(found["hour"])), alphabet), ["", "o'clock", "hundred"])
        elif found["range"] or found["minus"]:
            yield ["", "to"] if found["range"] else ["minus", "negative", ""]
        elif found["measure"]:
            unit = _UNITS[short := found["unit"].lower()]
            yield _read(found["measure"], alphabet)
            yield ["feet" if unit == "foot" else f"{unit}s", unit, " ".join(short)]
        else:
            yield _word(found[0], alphabet, text.isupper())


def _word(token: str, alphabet: str, all_capitals: bool) -> Choices:
    bare = _AROUND.sub("", token)
    abbreviated = not all_capitals and _ABBREVIATED.fullmatch(bare)
    if _is_spelt(plain_words(token), alphabet) and not abbreviated:
        return [" ".join(plain_words(token))]
    if not any(map(str.isalnum, bare)):  # a symbol has a reading only beside a letter
        return [way[3:] for way in _read(f"ab {bare}", alphabet)] if bare else [""]
    return _read(f"{bare}." if abbreviated else bare, alphabet)


def _money(amount: str, scale: str, sign: str, alphabet: str) -> Iterator[Choices]:
    """$5.50 is five dollars fifty, and $2.5 million is two point five million dollars."""
    (unit, small), (whole, _, cents) = _CURRENCIES[sign], amount.partition(".")
    in_cents = len(cents) == 2 and not scale
    yield _read(whole if in_cents else amount, alphabet)
    yield [scale.lower().strip()]
    yield [unit, ""] if whole == "1" and not scale else [f"{unit}s", unit, ""]
    if in_cents and int(cents):
        yield from (["", "and"], _read(str(int(cents)), alphabet), [small, ""])


def _read(text: str, alphabet: str) -> Choices:
    try:
        ways = readings(Entry(text), alphabet)
    except InputError as error:
        raise InputError(text) from error
    return [*ways, *(f"a {way[4:]}" for way in ways if re.match("one (hundred|thousand)", way))]


def _is_spelt(words: Sequence[str], alphabet: str) -> bool:
    return set("".join(words)) <= set(alphabet)


def _joined(parts: Sequence[str]) -> str:
    return " ".join(" ".join(parts).split())
