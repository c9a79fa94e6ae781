"""Numbers that are spoken at random come back with their values, or stay wholly in words.

The speaker here and the reader in `benchmarks.digits` share no code with the package.
"""

import random
import re
from decimal import Decimal

import pytest

from benchmarks.digits import NUMBER, NUMBER_WORD, SCALES, outcome, values
from wordctc.text.transcript import Transcript, Word
from wordctc.writing.readable import Style

SMALL = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen",
)
TENS = re.findall(r"\w+", "twenty thirty forty fifty sixty seventy eighty ninety")
AMOUNTS = [
    *("{}", "we counted {} of them", "it rose by {} percent last year", "they paid {} dollars"),
    *("the road is {} kilometers long", "about {} people came", "a loss of {} euros a day"),
    *("it was {} and it grew", "in {} cases it failed", "give {} milligrams at night"),
]
YEARS = ["she was born in {}", "since {} it has grown", "on june third {} we met", "in {} it fell"]


def spell(value, joint=""):
    for name, scale in (*reversed(SCALES.items()), ("hundred", 100)):
        if value >= scale:
            count, rest = divmod(value, scale)
            tail = f" {joint * (rest < 100)}{spell(rest, joint)}" if rest else ""
            return f"{spell(count, joint)} {name}{tail}"
    if value < 20:
        return SMALL[value]
    return TENS[value // 10 - 2] + f" {SMALL[value % 10]}" * bool(value % 10)


def singly(digits, draw):
    zero = draw.choice(["zero", "oh", "o"])
    return " ".join(SMALL[int(digit)] if int(digit) else zero for digit in digits)


def in_pairs(high, low):
    return f"{spell(high)} {'oh ' * (low < 10)}{spell(low)}"


def whole(draw):
    value = draw.randrange(11, 1000) * 10 ** draw.randrange(10)
    value += draw.choice([0, 0, draw.randrange(value)])
    spoken = spell(value, draw.choice(["", "and "]))
    return AMOUNTS, re.sub("^one", "a", spoken) if draw.random() < 0.3 else spoken, [value]


def in_hundreds(draw):
    high, low = draw.randrange(11, 100), draw.choice([0, draw.randrange(100)])
    return AMOUNTS, f"{spell(high)} hundred" + f" and {spell(low)}" * bool(low), [high * 100 + low]


def decimal(draw):
    value, digits = draw.randrange(300), str(draw.random())[2 : draw.randrange(3, 6)]
    as_one = len(digits) == 2 and digits[0] != "0" and draw.random() < 0.5
    scale = draw.choice(["", "", *SCALES])
    spoken = (
        f"{spell(value)} point {spell(int(digits)) if as_one else singly(digits, draw)} {scale}"
    )
    return AMOUNTS, spoken, [Decimal(f"{value}.{digits}") * SCALES.get(scale, 1)]


def and_a_half(draw):
    value, scale = draw.randrange(1, 100), draw.choice(["", *SCALES])
    return AMOUNTS, f"{spell(value)} and a half {scale}", [(value + 0.5) * SCALES.get(scale, 1)]


def negative(draw):
    value = draw.randrange(1, 2000)
    return ["it fell to {} degrees", "growth was {} percent"], f"minus {spell(value)}", [-value]


def money(draw):
    dollars, cents = draw.randrange(1, 5000), draw.randrange(1, 100)
    spoken = f"{spell(dollars)} dollars {draw.choice(['', 'and'])} {spell(cents)} cents"
    return ["it costs {}", "pay {} by friday"], spoken, [dollars + Decimal(cents) / 100]


def year(draw):
    high, low = divmod(draw.randrange(1701, 2040), 100)
    return YEARS, in_pairs(high, low) if low else f"{spell(high)} hundred", [high * 100 + low]


def decade(draw):
    high, tens = draw.randrange(15, 21), draw.randrange(2, 10)
    spoken = f"{spell(high)} {TENS[tens - 2][:-1]}ies"
    return ["built in the {}", "the late {} were hard"], spoken, [high * 100 + tens * 10]


def time_of_day(draw):
    hour, minute = draw.randrange(1, 13), draw.randrange(1, 60)
    contexts = ["we meet at {}", "it is {} p m", "by {} in the morning", "the train leaves at {}"]
    return contexts, in_pairs(hour, minute), [f"{hour}:{minute:02}"]


def version(draw):
    parts = [draw.randrange(2, 30), draw.randrange(30), draw.randrange(30)]
    return (
        ["install version {} now"],
        " point ".join(map(spell, parts)),
        [".".join(map(str, parts))],
    )


def row_of_digits(draw):
    digits = str(draw.random())[2 : draw.randrange(6, 13)]
    return ["the extension is {}", "call {} today"], singly(digits, draw), [int(digits)]


def full_range(draw):
    low = draw.randrange(2, 90) * (scale := draw.choice([1, 1, 100, 1000, 10**6]))
    high = low + draw.randrange(10, 40) * scale
    way = draw.choice(["{} to {}", "{} or {}", "between {} and {}", "{} out of {}"])
    return AMOUNTS, way.format(spell(low), spell(high)), [low, high]


def shared_scale(draw):
    low, name = draw.randrange(1, 60), draw.choice(["hundred", "thousand", "hundred thousand"])
    high, scale = (
        low + draw.choice([1, 2, 5, 10]),
        {"hundred": 100, "thousand": 1000}.get(name, 1e5),
    )
    way = draw.choice(["{} to {}", "{} or {}", "between {} and {}", "{}, {}", "{} or maybe {}"])
    spoken = way.format(*draw.sample([spell(low), spell(high)], 2))
    ends = [low, high] if re.search(rf"{spell(high)}$", spoken) else [high, low]
    return AMOUNTS, f"{spoken} {name}", [end * scale for end in ends]


def shared_start(draw):
    low = draw.randrange(2, 100) * 10 + draw.randrange(1, 9)
    return AMOUNTS, f"{spell(low, 'and ')} or {SMALL[low % 10 + 1]}", [low, low + 1]


def rough_range(draw):
    low = draw.choice([10, 15, 20, 25, 30, 40, 50])
    high = low + draw.choice([5, 10])
    contexts = [*AMOUNTS[:7], "wait {} minutes", "we start in {} minutes", "at {} miles an hour"]
    return contexts, f"{spell(low)} {spell(high)}", [low, high]


def rough_decimals(draw):
    ends = [Decimal(draw.randrange(1, 99)) / 10 for _ in range(2)]
    spoken = (f"{spell(int(end))} point {spell(int(end * 10 % 10))}" for end in ends)
    return AMOUNTS, " ".join(spoken), ends


def price(draw):
    dollars, cents = draw.randrange(1, 30), draw.choice([25, 49, 50, 75, 95, 99])
    contexts = ["it is {} a month", "on sale from {}", "it was priced at {}", "that will be {}"]
    return contexts, in_pairs(dollars, cents), [dollars + Decimal(cents) / 100]


def pressure(draw):
    high, low = draw.randrange(110, 190), draw.randrange(60, 100)
    contexts = ["she is stable at {}", "on monday it was at {}"]
    return contexts, f"{in_pairs(1, high - 100)} over {spell(low)}", [high, low]


def point_as_a_noun(draw):
    value = draw.randrange(2, 200)
    contexts = ["{} people left", "and {} percent were ill", "{} miles were flooded"]
    return contexts, f"at {draw.choice(['one', 'that', 'some'])} point {spell(value)}", [value]


def fraction(draw):
    value = draw.randrange(10, 100)
    spoken, meant = draw.choice(
        [
            (f"{spell(value)} and three quarters", value + 0.75),
            (f"{spell(value)} and a third", value + 1 / 3),
            (f"{spell(value)} hundredths", value / 100),
            (f"{spell(value)} dozen", value * 12),
            (f"{spell(value)} odd thousand", value * 1000),
            ("half a million", 500_000),
            ("three quarters of a billion", 750_000_000),
        ]
    )
    return AMOUNTS, spoken, [meant]


CLEAR = [whole, in_hundreds, decimal, and_a_half, negative, money, year, decade, time_of_day]
CLEAR += [version, row_of_digits, full_range]
UNCLEAR = [shared_scale, shared_start, rough_range, price, pressure, point_as_a_noun, fraction]
UNCLEAR += [rough_decimals]


def rewritten(text, style=Style(digits=True)):  # noqa: B008
    """A "|" in the text stands for a long pause."""
    timed = ((i / 2, word) for i, word in enumerate(text.replace("|", "| | |").split()))
    words = tuple(Word(word, start, start + 0.4, 0.9) for start, word in timed if word != "|")
    return style(Transcript(words)).text


def sentences(way, count, hesitant=False):
    draw = random.Random(way.__name__)
    for _ in range(count):
        contexts, spoken, meant = way(draw)
        words, is_cased = spoken.split(), draw.random() < 0.5
        if hesitant and len(words) > 1:
            breaks = ["|", ", um,", "...", "— uh"] if is_cased else ["|", "um", "uh"]
            words.insert(draw.randrange(1, len(words)), draw.choice(breaks))
        text = re.sub(" (?=[,.—])", "", draw.choice(contexts).format(" ".join(words)))
        if is_cased:
            text = re.sub(rf"(ty) ({'|'.join(SMALL[1:10])})\b", r"\1-\2", text).capitalize() + "."
        yield text, meant


def is_right(text, written, meant):
    """Whether it is all in digits with the values meant. It fails unless that or all in words."""
    written = re.sub("(?i)june 3rd", "", written)
    if not re.search(r"\d", written):
        return False
    assert not NUMBER_WORD.search(NUMBER.sub("", written)), (text, written)
    assert values(written) == meant, (text, written)
    return True


@pytest.mark.parametrize("way", CLEAR + UNCLEAR)
def test_digits_have_the_value_that_was_said(way):
    right = [is_right(text, rewritten(text), meant) for text, meant in sentences(way, 200)]
    assert way in UNCLEAR or sum(right) >= 150


@pytest.mark.parametrize("way", CLEAR + UNCLEAR)
def test_a_hesitation_leaves_no_number_half_in_words(way):
    for text, meant in sentences(way, 100, hesitant=True):
        is_right(text, rewritten(text, Style(digits=True, fillers=False)), meant)


@pytest.mark.parametrize(
    ("ours", "expected", "found"),
    [
        ("1,200,000 feet", "1.2 million ft", "right"),
        ("8:05 p m", "08:05 p.m.", "right"),
        ("as it was", "12", "left"),
        ("one point 25", "1.25", "half"),
        ("minus 60", "-60", "half"),
        ("1:20", "120", "wrong"),
        ("60", "-60", "wrong"),
    ],
)
def test_the_benchmark_shows_harm(ours, expected, found):
    assert outcome("as it was", ours, expected, "measure") == found
