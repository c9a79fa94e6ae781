import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordctc.errors import InputError
from wordctc.text.readings import MAX_READINGS, readings
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.text.wordlist import Entry, parse_entry


def read(line, alphabet=ENGLISH_LETTERS):
    return readings(parse_entry(line), alphabet)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Traefik", ["traefik"]),
        ("APIXABAN", ["apixaban"]),
        ("McDonald", ["mcdonald"]),
        ("O’Brien", ["o'brien"]),
        ("Straße", ["strasse"]),
        ("Łódź", ["lodz"]),
        ("Søren İnönü", ["soren inonu"]),
        ("Coca-Cola™", ["coca cola"]),
        ("Nguyễn = win, New Yen, newyen", ["nguyen", "win", "new yen"]),
        ("北京 = bay jing", ["bay jing"]),
        ("OpenAI", ["openai", "open ay eye"]),
        ("PostgreSQL", ["postgresql", "postgre ess cue el"]),
        ("B12", ["b twelve", "b one two", "bee twelve", "bee one two"]),
    ],
)
def test_all_readings(line, expected):
    assert list(read(line)) == expected


@pytest.mark.parametrize(
    ("line", "spoken"),
    [
        ("C#", "c sharp"),
        ("C++", "see plus plus"),
        ("AT&T", "ay tee and tee"),
        ("Node.js", "node dot js"),
        (".NET", "dot net"),
        ("U.S.A.", "you ess ay"),
        ("iOS", "eye oh ess"),
        ("IBM's", "eye bee em's"),
        ("1984", "nineteen eighty four"),
        ("1905", "nineteen oh five"),
        ("2001", "two thousand and one"),
        ("1990s", "nineteen nineties"),
        ("21st Century", "twenty first century"),
        ("40th", "fortieth"),
        ("GPT-3.5", "gpt three point five"),
        ("1,000", "one thousand"),
        ("007", "oh oh seven"),
        ("H₂O", "h two o"),
        ("Henry VIII", "henry the eighth"),
        ("St. Louis", "saint louis"),
    ],
)
def test_a_usual_reading_is_among_them(line, spoken):
    assert spoken in read(line)


def test_letters_of_the_alphabet_are_kept():
    assert read("Größe", ENGLISH_LETTERS + "öß") == ("größe",)
    assert read("Größe", ENGLISH_LETTERS + "ß") == ("große",)
    assert read("Київ", "квиї") == ("київ",)
    assert read("B12", ENGLISH_LETTERS + "12")[0] == "b12"


def test_sounds_like_forms_are_never_crowded_out():
    found = read("A1 B2 C3 D4 = first, second")
    assert len(found) == MAX_READINGS
    assert found[-2:] == ("first", "second")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("+?!", "no letters"),
        ("'", "no letters"),
        ("Kyiv Київ", r"lacks \(киів\); give a sounds-like form"),
        ("Beijing = 北京", "form '北京' has letters"),
    ],
)
def test_an_entry_without_a_reading_is_refused(line, reason):
    with pytest.raises(InputError, match=reason):
        read(line)


@given(st.integers(1, 10**12 - 1))
def test_a_number_can_be_added_up_from_one_of_its_readings(number):
    small = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    small += "fifteen sixteen seventeen eighteen nineteen "
    small += "twenty thirty forty fifty sixty seventy eighty ninety"
    values = dict(zip(small.split(), [*range(1, 20), *range(20, 100, 10)], strict=True))
    scales = {"thousand": 10**3, "million": 10**6, "billion": 10**9}

    def value(reading):
        total = group = 0
        for word in reading.split():
            if word in scales:
                total, group = total + group * scales[word], 0
            else:
                group = group * 100 if word == "hundred" else group + values.get(word, 0)
        return total + group

    assert number in map(value, read(str(number)))


@given(st.text() | st.text("aBsST019 .,'#+&-éßſ½"))
def test_any_text_gives_a_few_distinct_readings_or_a_reason(text):
    try:
        found = readings(Entry(text), ENGLISH_LETTERS)
    except InputError as error:
        assert "sounds-like" in str(error)
    else:
        assert 1 <= len({reading.replace(" ", "") for reading in found}) == len(found) <= 8
        assert all(re.fullmatch("[a-z']+( [a-z']+)*", reading) for reading in found)
