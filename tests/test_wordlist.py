import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordctc.errors import InputError
from wordctc.text import wordlist
from wordctc.text.wordlist import Entry, parse_entry, read_word_list

LINES = ["Traefik", "Nguyễn = win, new yen :4", "C#", "Smith, Jones & Co", "2,4-D", "Word"]
ENTRIES = [Entry("Traefik"), Entry("Nguyễn", ("win", "new yen"), 4.0), *map(Entry, LINES[2:])]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "names.txt"

    def read(text):
        path.write_bytes(text.encode())
        return read_word_list(path)

    return read


def spreadsheet(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("  New\u00a0 York\u200b ", Entry("New York")),
        ("Will :-2.5", Entry("Will", (), -2.5)),
        ("Will : 0", Entry("Will", (), 0.0)),
        ("Siobhan= shivon,shiv awn,", Entry("Siobhan", ("shivon", "shiv awn"))),
        ("E=mc2", Entry("E=mc2")),
        ("John 3:16", Entry("John 3:16")),
        ("Alien: Covenant :3", Entry("Alien: Covenant", (), 3.0)),
    ],
)
def test_an_entry_is_parsed(line, entry):
    assert parse_entry(line) == entry


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Traefik :high", "not a number"),
        ("Traefik :nan", "not a number"),
        ("Traefik :inf", "not a number"),
        ("Traefik :4,5", "not a number"),
        ("Traefik :", "not a number"),
        ("Nguyen :4 = win", "not a number"),
        ("Traefik :1 :2", "once"),
        ("Nguyen =", "no sounds-like form"),
        ("= win", "no word"),
        (":4", "no word"),
        ("a" * 201, "the limit is 200"),
        ("a " * 20_000, "one word or phrase on each line"),
        ("a = " + "b," * 9, "the limit is 8"),
        ("red\x1b[0m", "not text"),
        ('"New\nYork"', "does not close"),
        ("Traefik,Lyon", "several columns"),
        ("Traefik;Lyon", "several columns"),
        ("Traefik\t4", "several columns"),
        ("7,Traefik", "several columns"),
        ('"Smith, Jones", "Lyon"', "several columns"),
        ('"Nguyen = win, new yen",Hanoi', "several columns"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_line_is_named(read, line, cause):
    with pytest.raises(InputError, match=rf"names\.txt:3: .*{cause}"):
        read(f"apixaban\n\n{line}\n")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n\r\n".join(LINES),
        "# names, for the call\n" + "".join(f" \t{line}  \n" for line in LINES),
        unicodedata.normalize("NFD", "\n".join(LINES)),
        "".join(f"“{line}”\n" for line in LINES),
        "\n".join(["```text", *LINES, "```"]),
        "sep=;\n" + spreadsheet([[line, ""] for line in LINES], delimiter=";"),
        spreadsheet([["", line, "", ""] for line in ["# a, b", *LINES, ""]]),
        spreadsheet([["", line, ""] for line in ["", *LINES]], quoting=csv.QUOTE_ALL),
        spreadsheet([[line, ""] for line in LINES], delimiter="\t"),
    ],
    ids=range(9),
)
def test_lists_as_people_save_them(read, caplog, text):
    assert read(text) == ENTRIES
    assert not caplog.records


@pytest.mark.parametrize(
    ("text", "texts", "notice"),
    [
        ("Customer Name,,\nTraefik,,\n", ["Customer Name", "Traefik"], "title row"),
        ("Spring call\n,\nLyon\nOslo\n", ["Spring call", "Lyon", "Oslo"], "title row"),
        ("Traefik, apixaban\n", ["Traefik, apixaban"], "commas included"),
        ("# nothing yet\n", [], "empty"),
    ],
)
def test_a_doubtful_list_is_read_as_typed_with_a_notice(read, caplog, text, texts, notice):
    assert [entry.text for entry in read(text)] == texts
    assert notice in caplog.text


def test_a_list_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(wordlist, "MAX_ENTRIES", 2)
    assert len(read("a\nb\n")) == 2
    with pytest.raises(InputError, match=":3: over 2 entries"):
        read("a\nb\nc\n")


def phrases(marks):
    word = st.builds(str.__add__, st.sampled_from("aZé7"), st.text("bQßễ2" + marks, max_size=4))
    return st.lists(word, min_size=1, max_size=3).map(" ".join)


@given(
    phrases("#+&.,;'\"-:"),
    st.lists(phrases("'-"), max_size=3),
    st.none() | st.floats(-1000, 1000),
    st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_writes_is_read_back(read, text, forms, boost, delimiter):
    line = text + (" = " + ", ".join(forms)) * bool(forms) + f" :{boost}" * (boost is not None)
    saved = spreadsheet([[line, ""]], delimiter=delimiter, quoting=csv.QUOTE_ALL)
    assert read(saved) == [parse_entry(line)] == [Entry(text, tuple(forms), boost)]


@given(st.text() | st.text(" \t\n=:,;\"'#a1\u200b"))
def test_any_text_gives_tidy_entries_or_one_line(read, text):
    try:
        entries = read(text)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert all(entry.text == " ".join(entry.text.split()) != "" for entry in entries)
