"""English numbers in digits, as in 25%, $5.50, 10:30, March 3rd and 1984.

A number is converted whole or not at all. So `_NUMBER` takes in every word that could belong to
one, even in forms that cannot be written, and the ends of a range are converted together.
The patterns match lower-case text in which each word and punctuation mark is followed by a space.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from wordctc.text.numbers import VALUES, ordinal, value_of
from wordctc.text.transcript import Word

HESITATION_SECONDS = 0.7  # words with so long a pause between them may be one number or two
CONTEXT = 60  # characters on each side of a number that may settle how it is read


def _any(words: str) -> str:
    return f"(?:(?:{words.replace(' ', '|')}) )"


_PARTS = re.compile(r"""(["“‘(\[]*)(.*?)([,;:.?!…—"”’)\]-]*)$""", re.DOTALL)
_ONES, _OH = _any("one two three four five six seven eight nine"), "(?:oh? (?!clock))"
_TEN = "(?:twen|thir|for|fif|six|seven|eigh|nine)t"
_SMALL = _any(" ".join(word for word in VALUES if VALUES[word] < 100))
_SCALE = _any(r"hundreds? thousands? \w*illions? tens dozen score lakh crore")
_NTH = "|".join(map(ordinal, VALUES))
_DIGIT, _ORDINAL = f"(?:{_ONES}|zero |{_OH})", _any(_NTH)
_FRACTION = f"(?:half |quarters? |(?!second)(?:{_NTH})s )"
_CARDINAL = f"(?:{_SMALL}|{_SCALE}|{_TEN}ies |# )"  # "#" is a number that must not change
_WORD = f"(?:{_CARDINAL}|{_ORDINAL}|{_FRACTION}|{_OH})"
_CLOCK = r"(?:[ap]\.? ?m (?!i )|o['’ ]?clock |in the (?:morning|afternoon|evening) )"
# Each of these makes one number with the number word that follows it. Line by line, examples are:
# "hundred and" five; "two and a" half; "five dollars" fifty; "at ten to" six; "two point" five;
# "twenty odd" thousand; "quarter of a" million; "ten past" six.
_LINK = (
    rf"(?P<scale>{_SCALE})(?:, )?and (?:, )?(?!{_SMALL}+(?P=scale))"
    rf"|{_CARDINAL}(?:\w+ )??and (?:an? |{_ONES})(?={_FRACTION}|third |\w+th )"
    rf"|{_CARDINAL}(?:dollar|euro)s? (?:(?!{_SMALL}+cent)|and (?={_SMALL}+(?:[.,] |$)))"
    rf"|{_CARDINAL}(?:(?!{_WORD})\w+ ){{1,2}}dollars and |(?<=\bat )(?:five|ten|twenty) to "
    rf"|(?:{_CARDINAL}|{_OH})(?:(?:, )?(?:point|dot) (?:, )?|double |triple |minus |)"
    rf"|{_CARDINAL}(?:, |a |odd |plus |some\w* |or so )(?={_SCALE})|{_SCALE}, |half "
    rf"|(?:{_FRACTION}|{_ORDINAL})(?:of )?a (?={_SCALE})|{_TEN}y , (?={_ONES})|nineteen , "
    rf"|{_WORD}(?:min\w* )?past |(?:quarter|{_WORD}min\w*) to |(?:five|ten) to (?=\w+ {_CLOCK})"
)
_NUMBER = (
    rf"(?<!\S)(?!{_OH}(?!{_DIGIT}|point |double ))(?P<said>(?:(?<!or )minus |negative )?"
    rf"(?:point |a (?={_SCALE})|double |triple )?(?:(?:{_LINK})(?={_WORD}))*{_WORD})"
    rf"(?P<unit>per ?cent |(?:dollar|euro)s? (?:(?:and )?(?P<cents>{_SMALL}{_ONES}?)cents? )?)?"
)
_LISTED = "(?:, )?and |, "
_PAIRED = (  # as in "5 to 10", "120 over 80" and "6 feet 2"
    r"(?:, )?(?:or|to|through|over|by|out of|times) (?:maybe |even )?"
    r"|(?:f[eo]+t|pounds?|hours?|minutes?) (?:and )?"
)
_METRIC = r"(?:[kmgtcn]\w+[aio] ?)?(?:gram|met(?:er|re)|lit(?:er|re)|byte|watt|volt)"
_MEASURE = f"(?:square |cubic )?(?:{_METRIC}|mile|yard|inche?|ounce|pound|ton|hectare|degree)"
_UNIT = f"(?:{_MEASURE}|foot|dollar|euro|cent|second|minute|hour|day|week|month|year)"
_PLURAL = r"(?!(?:[hw]?[ai]s|this|plus) )(?:\w+s|people|men|women|children) "
_MONTH = _any("january february april june july august september october november december")
_ANY_MONTH = f"(?:{_MONTH}|march |may )"
_MONEY = r"\b(?:price|cost|pa(?:y|id)|s(?:ell|old|ale)|buy|bought|stock|share|trad)"
_SCHEDULE = r"\b(?:meet|call|leav|arriv|wake|alarm|lunch|appointment|tomorrow|see you|\w+day at)"
_AFTER_TIME = r"$|, |\w+day |" + _any("and or to on in for with so but tomorrow tonight sharp")
_BEFORE_YEAR = (
    rf"{_any('in since year fiscal early late')}|{_ANY_MONTH}(?:\w+ ){{0,2}}{_ORDINAL}(?:, )?"
    rf"|(?:{_ANY_MONTH}|{_any('summer winter spring autumn quarter end')})(?:of |, )?"
    rf"|(?:in|from|between) (?:nineteen|twenty) (?:{_WORD}){{1,2}}(?:and|or|to) "
)
# A number that begins with a round year, as "two thousand twenty" and "nineteen eighty four" do.
_STARTS_WITH_YEAR = rf"(?:two thousand |(?:\w+teen|twenty) (?:hundred |{_TEN}y ))\w"
_NOT_COUNTED = _any(
    "a an the my your his her its our their this that these those i you he she it we they there "
    "and or but as when in on at to by for from with is was"
)
# The words after a count, as in twenty "new stores", twenty "percent" and twenty "of them".
_COUNTED = (
    rf"(?:(?!{_NOT_COUNTED})[\w-]+ ){{0,2}}(?!{_NOT_COUNTED}){_PLURAL}"
    rf"|{_any('percent per of out more were staff police personnel feet cattle sheep fish')}"
)
_BEFORE_AMOUNT = "^|, |" + _any("is was are were be to of at by from about only than and or")


def with_digits(words: Sequence[Word], foreign: Sequence[bool]) -> list[Word]:
    """One speaker's `words`, with each clear number as one word that spans its words' times.

    Added words never change, and neither do those that `foreign` marks as not English.
    """
    pieces = list(_pieces(words, foreign))
    text, starts = "".join(pieces), [0, *accumulate(map(len, pieces))]
    result, reached = list[Word](), 0
    for series in _series(text.replace("\t", " ")):
        if any("\t" in text[number.start() : number.end() - 1] for number in series):
            continue
        for number, digits in zip(series, _written_together(series), strict=False):
            first, stop = (bisect_right(starts, at) for at in (number.start(), number.end() - 2))
            run = words[first - 1 : stop]
            digits = _parts(run[0].text)[0] + digits + _parts(run[-1].text)[2]
            confidence = min(word.confidence for word in run)
            result += words[reached : first - 1]
            result.append(replace(run[0], text=digits, end=run[-1].end, confidence=confidence))
            reached = stop
    return [*result, *words[reached:]]


def would_join(before: str, after: str) -> bool:
    """Whether the end of the text `before` and the start of `after` could read as one number."""
    left, right = (" ".join(re.findall(r"\w+", text.lower())) + " " for text in (before, after))
    ends = _ends(left, rf"(?:{_CARDINAL}|\d+ )(?:and |point |{_OH})?")
    return ends and bool(re.match(rf"(?:and |point )?(?:{_WORD}|\d)", right))


def _parts(text: str) -> tuple[str, ...]:
    """The punctuation before a word, the word, and the punctuation after it."""
    return tuple(_PARTS.findall(text)[0])


def _pieces(words: Sequence[Word], foreign: Sequence[bool]) -> Iterator[str]:
    """Each word for the patterns, with "," or "." for its marks and a tab for a hesitation."""
    parts = [_parts(word.text) for word in words]
    hesitates = [bool(re.fullmatch("|u+[hm]+|erm*|[ae]h", core.lower())) for _, core, _ in parts]
    for i, (word, (opens, core, closes)) in enumerate(zip(words, parts, strict=True)):
        said = re.sub(r"\W+", " ", core.lower()) + " "
        is_name = i and core.istitle() and not (opens or parts[i - 1][2].strip(","))
        is_compound = not core.isalpha() and value_of(core.lower().split("-")) is None
        if re.search(rf"\d|(?<!\S)(?!o ){_WORD}", said):
            said = "# " if word.added or foreign[i] or is_name or is_compound else said
        else:
            said = "x " if word.added else f"{core.lower()} " * (not hesitates[i])
        marks, is_late = re.subn(r"\.\.\.|[…—-]", "", closes)
        if following := words[i + 1 : i + 2]:
            is_late += hesitates[i + 1] or following[0].start - word.end >= HESITATION_SECONDS
        marks = marks.replace(",", "") if is_late or hesitates[i] else marks
        said = ". " * bool(opens) + said + (", " if marks == "," else ". " * bool(marks))
        yield f"{said[:-1]}\t" if is_late and said else said


def _series(text: str) -> list[list[re.Match[str]]]:
    """Runs of numbers, such as ranges and lists, that must be all in digits or all in words."""
    found: list[list[re.Match[str]]] = []
    for number in re.finditer(_NUMBER, text):
        last = found[-1][-1] if found else None
        is_apart = last and _ends(last[0], f"{_ORDINAL}|# ") and not _ends(number[0], _ORDINAL)
        joint = _PAIRED if is_apart else f"{_PAIRED}|{_LISTED}"  # as in "May first, twenty ten"
        if not (last and re.fullmatch(joint, text[last.end() : number.start()])):
            found.append([])
        found[-1].append(number)
    return found


def _written_together(series: Sequence[re.Match[str]]) -> Iterator[str]:
    """Each number of a series with its unit, or nothing if the series must stay in words."""
    text, texts, is_minor = series[0].string, list[str](), list[bool]()
    for number in series:
        start, stop = number.span("said")
        before = text[max(0, start - CONTEXT) : start].rpartition(". ")[2]
        after = text[stop : stop + CONTEXT].partition(". ")[0]
        texts.append(digits := _written(number["said"], before, after))
        if not digits or (number["cents"] and not re.fullmatch(r"[\d,]+", digits)):
            return
        is_measured = number["unit"] or re.match(f"{_CLOCK}|cents? |feet |{_MEASURE}s ", after)
        is_minor.append(not is_measured and bool(re.fullmatch(f"{_DIGIT}|a {_SCALE}", number[0])))
    if all(is_minor):  # "one or two things" reads better in words
        return
    for i, (left, right) in enumerate(pairwise(series)):
        is_range = text.endswith("between ", 0, left.start())
        is_listed = not is_range and re.fullmatch(_LISTED, text[left.end() : right.start()])
        may_share = not left["unit"] and _may_share(texts[i], texts[i + 1], right["said"])
        if may_share or (is_listed and any(is_minor[i : i + 2])):  # "five and twenty" may be 25
            return
    for number, digits in zip(series, texts, strict=True):
        unit, cents = number["unit"] or "", number["cents"]
        sign = {"doll": "$", "euro": "€"}.get(unit[:4])
        if sign and (cents or series[0]["unit"]):
            digits += f".{value_of(cents.split()):02}" if cents else ""
            yield re.sub("^-?", rf"\g<0>{sign}", digits)
        else:  # the sign in "5 to $10" would seem to belong to one end alone
            yield f"{digits} {unit.strip()}" if sign else digits + "%" * bool(unit)


def _may_share(left: str, right: str, right_said: str) -> bool:
    """Whether one number may borrow from the other: "two or three hundred", "forty five or six"."""
    low, high = (float(re.findall(r"\d+", text.replace(",", ""))[0]) for text in (left, right))
    scales = [VALUES[w] for w in right_said.split() if VALUES.get(w, 0) >= 100 and w not in right]
    place = 10 ** len(f"{high:.0f}")
    borrows_scale = any(low * scale < 10 * high for scale in scales) and left != "0"
    borrows_start = low > 2 * place and 0 < low % place < high and " " not in right
    return borrows_scale or borrows_start


def _written(said: str, before: str, after: str) -> str:
    """The digits for `said` in its sentence. They are empty unless it has exactly one reading."""
    if decade := re.fullmatch(rf"(\w+teen|twenty) (?:hundred|({_TEN})ie)s ", said):
        tens = VALUES.get(f"{decade[2]}y", 0)
        return f"{VALUES[decade[1]]}{tens:02}s" * _ends(before, "the |early |mid |late ")
    if _ends(said, _ORDINAL):
        return _ordinal(said, before, after)
    if _may_be_year_and_count(said, before, after):
        return ""
    if re.match("minus |negative ", said):  # "tested negative twenty times" has no sign
        amount = _amount(said.partition(" ")[2], "", after)
        return f"-{amount}" if amount and _ends(before, _BEFORE_AMOUNT) else ""
    return _amount(said, before, after) or _in_groups(said, before, after)


def _may_be_year_and_count(said: str, before: str, after: str) -> bool:
    """Whether it may be two numbers, as in "in two thousand, twenty people died"."""
    counted = rf"(?!{_NOT_COUNTED})\w" if said.endswith(" one ") else _COUNTED
    is_dated = _ends(before, f"{_BEFORE_YEAR}|{_any('by until before after')}")
    return is_dated and bool(re.match(_STARTS_WITH_YEAR, said) and re.match(counted, after))


def _ordinal(said: str, before: str, after: str) -> str:
    """An ordinal in a date, or any clear one from the tenth on."""
    year, value = "(?:, )?(?:nineteen|twenty|two thousand) ", value_of(said.split())
    month = _ANY_MONTH if re.match(year, after) else f"{_MONTH}|(?:on|by|of|until) {_ANY_MONTH}"
    is_date = _ends(before, f"(?:{month})(?:the )?")  # but not "you may first ask"
    is_date = is_date or bool(re.match(f"of {_ANY_MONTH}|quarter of {year}", after))
    # These may be a count, as in "twenty first graders" and "the ten second gap", or a fraction.
    is_count = " " in said.strip() and after[:1].isalpha()
    is_count = is_count and ("second" in said or not _ends(before, "the |my |his |her |our |its "))
    is_fraction = _ends(before, "an? ") or re.fullmatch(r"one \w+ ", said)
    is_clear = value and (is_date or (value >= 10 and not is_count and not is_fraction))
    return f"{value:,}{said[-3:-1]}" if is_clear else ""


def _amount(said: str, before: str, after: str) -> str:
    """A whole number, a decimal or a version. A single "million" or larger scale stays a word."""
    # "Twenty five milligram tablets" may be twenty tablets. "A hundred dollar bill" needs its "a".
    sized = f"{_UNIT} " + (r"\w" if said.startswith("a ") else _PLURAL)
    is_split = _ends(before, "between ") and " and " in said and not after.startswith("and ")
    said = re.sub("^a ", "one ", said.replace("and a half ", "point five "))
    is_short = re.search(f"illion (?:point )?{_ONES}(?:hundred )?$", said)  # "a million two"
    if is_split or is_short or (" " in said.strip() and re.match(sized, after)):
        return ""
    scale = r"thousand |\w+illion " if "point " in said else r"\w+illion "
    number, scale = re.findall(f"^((?:(?!illion).)*?)({scale})$|$", said)[0]
    whole, *parts = (number or said).split("point ")
    value = 0 if re.fullmatch(f"{_OH}?", whole) and parts else value_of(whole.split())
    decimals = [_groups(part) for part in parts]
    # "One point five one point six" is two decimals, so each part of a version must be one group.
    form = r"\d\d?" if parts[1:] else r"\d(?: \d)*|(?:0 )*\d\d"
    if value is None or not all(re.fullmatch(form, each) for each in decimals):
        return ""
    # "Point" is a noun in "at one point two people left" and in "at that point five days passed".
    is_measured = re.match(f"{_MEASURE}s? |per ?cent ", after) or " " in "".join(decimals)
    is_bare = not whole and not (is_measured and _ends(before, _BEFORE_AMOUNT))
    is_noun = _ends(before, "at |on |makes? |made ") or re.match("people |of (?:us|them) ", after)
    if is_bare or (said.startswith("one point ") and is_noun):
        return ""
    may_be_year = 1000 < value < 2100 or (value < 10_000 and "thousand" not in said)
    comma = "" if may_be_year and not re.match("dollar|euro", after) else ","
    return f"{'.'.join([f'{value:{comma}}', *decimals]).replace(' ', '')} {scale}".strip()


def _in_groups(said: str, before: str, after: str) -> str:
    """A time, a year or a row of digits. Other groups, such as "fifty fifty", are unclear."""
    digits = (groups := _groups(said)).replace(" ", "")
    if re.match(f"(?:an? |per )?{_UNIT}s? |per ?cent |over |each ", after):
        return ""  # a range, a price or a blood pressure
    if re.fullmatch(r"\d(?: \d){2,}", groups):
        is_counting = digits in "0123456789 9876543210" or len(set(digits)) == 1
        is_clear = not is_counting and len(digits) > 3  # "eight oh six" may be a time
        is_label = _ends(before, "(?:room|number|code|call|extension) (?:is )?")
        if is_clear or (is_label and not re.match(_CLOCK, after)):
            return digits
    if not re.fullmatch(r"[1-9]\d? (?:\d\d|0 [1-9])", groups):
        return ""
    high, low, is_money = int(digits[:-2]), int(digits[-2:]), re.search(_MONEY, before + after)
    may_be_time = low < 60 and not is_money and re.search(f"{_SCHEDULE}|{_CLOCK}", before + after)
    is_time = may_be_time and _ends(before, "at |until |till ") and re.match(_AFTER_TIME, after)
    if high <= 12 and low < 60 and (re.match(_CLOCK, after) or is_time):
        return f"{high}:{low:02}"
    may_be_range = high <= low <= 2 * high and (low % 5 == 0 or low <= high + 2)
    if _ends(before, _BEFORE_YEAR):  # but "in fifteen twenty" is more likely to mean minutes
        is_range = may_be_range and (high < 19 or re.match(_PLURAL, after))
        return digits if 13 <= high <= 20 and not is_range else ""
    is_unclear = may_be_range or may_be_time or is_money or low in (95, 99)
    is_cued = _ends(before, _any("of from until by before after between the"))
    return digits if 17 <= high <= 20 and is_cued and not is_unclear else ""


def _groups(said: str) -> str:
    """Such as "0 0 21" for "double oh twenty one". It is empty if a word belongs to no group."""
    said = re.sub(f"double ({_DIGIT})", r"\1\1", re.sub(rf"\b{_OH}", "zero ", said))
    groups = re.findall(rf"{_TEN}y {_ONES}|\S+ ", said) if re.fullmatch(f"{_SMALL}+", said) else []
    return " ".join(str(value_of(group.split())) for group in groups)


def _ends(text: str, pattern: str) -> bool:
    return bool(re.search(rf"(?<!\S)(?:{pattern})$", text))
