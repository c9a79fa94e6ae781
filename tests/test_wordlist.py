import csv
import io
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from wordctc.errors import InputError
from wordctc.text import wordlist
from wordctc.text.wordlist import Entry, parse_entry, parse_line, read_word_list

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
        ("Traefik\tLyon", "several columns"),
        ("Nguyen,win,4", "several columns"),
        ("Nguyen = win; new yen", "one entry or several"),
        ("apixaban, heparin :3", "one entry or several"),
        ("Drugs: apixaban, heparin", "heading with its entries"),
        ('["Traefik", "Lyon"]', "JSON"),
        ("She takes tirzepatide for her weight.", "reads as a sentence"),
        ("The caller is Aoife Brennan", "reads as a sentence"),
        ("Today we discuss apixaban, warfarin and heparin", "reads as a sentence"),
        ("aa -> bb, cc -> dd", "no single replacement"),
        ("aa <-> bb", "no single replacement"),
        ("aa -> bb = cc", "no single replacement"),
        ("aa ->", "no single replacement"),
        ("axum ▁a x u m", "tokens"),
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
        ("Traefik, Lyon\n", ["Traefik, Lyon"], "commas included"),
        ("Traefik 20\nNew Relic 5\n", ["Traefik 20", "New Relic 5"], "ends in a number"),
        ("Lyon - The City\n", ["Lyon - The City"], "written out whole"),
        ("# nothing yet\n", [], "empty"),
    ],
)
def test_a_doubtful_list_is_read_as_typed_with_a_notice(read, caplog, text, texts, notice):
    assert [entry.text for entry in read(text)] == texts
    assert notice in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        *("#MeToo", "C#", "C# developer", "Chanel #5", "Smith, John", "Acme, Inc.", "July 4, 1776"),
        *("John 3:16", "ISO 9001:2015", "Space: 1999", "Alien: Covenant", "E=mc2", "2,4-D", "3M"),
        *("7-Eleven", "N,N-dimethyltryptamine", "1,000", "2.5 mg", "50 Cent", "E. coli", "401(k)"),
        *("(R)-ibuprofen", "*NSYNC", "M*A*S*H", ".NET", "'Til Tuesday", '"Weird Al" Yankovic'),
        *("Crosby, Stills, Nash & Young", "Centers for Disease Control and Prevention"),
        *("Smith and Sons of London Ltd.", "acute on chronic diastolic heart failure"),
    ],
)
def test_text_that_only_looks_like_syntax_stays(read, text):
    assert parse_line(text) == read(text) == [Entry(text)]
    assert parse_line(f"- {text} :2  # why") == [Entry(text, (), 2.0)]


@pytest.mark.parametrize(
    "line",
    [
        *("- {}", "-{}", "* {}", "•{}", "\uf0b7\t{}", "- [x] {}", "> - **{}**", "`{}`", "{},"),
        *("1. {}", "12) {}", "(3) {}", "2.1.\t{}", "4\t{}", "b) {}", "iv. {}", '1. "{}" # why'),
        *("{} # a, b; c", "{} #why", "{}\t// why", "{} -- Why"),
    ],
)
def test_list_syntax_is_dropped_without_a_word(read, caplog, line):
    line = line.format("New Relic")
    assert parse_line(line) == read(line) == [Entry("New Relic")]
    assert not caplog.records


@pytest.mark.parametrize(
    ("line", "texts", "notice"),
    [
        ("apixaban, Traefik", "apixaban/Traefik", "several entries"),
        ("Lyon, Oslo, and Bonn", "Lyon/Oslo/Bonn", "several entries"),
        ("Smith, John; aa, bb | cc", "Smith, John/aa/bb/cc", "several entries"),
        ("1. Lyon 2. Oslo", "Lyon/Oslo", "several entries"),
        ("Lyon:2, Oslo:3.5", "Lyon/Oslo", "weight"),
        ("B12:2", "B12", "weight"),
        ("Windows 11:2.0", "Windows 11", "weight"),
        ("Windows 11\t20", "Windows 11", "weight"),
        ('"New Relic": 2.0,', "New Relic", "weight"),
        ("apixaban (blood thinner)", "apixaban", "note at its end"),
        ("apixaban - a blood thinner", "apixaban", "note at its end"),
        ("apixaban, warfarin, and heparin.", "apixaban/warfarin/heparin", "several entries"),
        ("▁a x u m :3.5", "axum", "tokens"),
        ("▁New ▁Re lic :1.5 #0.35 @NR", "New Relic", "tokens"),
        ("Blood thinners:", "", "heading"),
        ("#apixaban", "", "comment"),
    ],
)
def test_a_line_that_is_not_read_as_typed_gets_a_notice(read, caplog, line, texts, notice):
    for reader in (parse_line, read):
        caplog.clear()
        assert reader(line) == [Entry(text) for text in texts.split("/") if text]
        assert notice in caplog.text


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        *((f"trafic{arrow}Traefik", "") for arrow in (" -> ", "→", " => ", "\t-->\t", " ➡\ufe0f ")),
        ('- "trafic" => "Traefik",  # why', ""),
        ("Traefik <- trafic", ""),
        ("trafic, tray fick -> Traefik :2", ", tray fick :2"),
    ],
)
def test_a_replacement_writes_what_its_arrow_points_to(read, caplog, line, meant):
    assert parse_line(line) == read(line) == [parse_entry("Traefik = trafic" + meant)]
    assert "right = wrong" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{\\rtf1\\ansi\n\\f0 apixaban\\\n}", "rich text"),
        ("%PDF-1.7\n", "a PDF"),
        ("<!DOCTYPE html>\n<li>apixaban", "a web page"),
        ("PK\x03\x04\0", "Word's and Excel's"),
        ("Apixaban,Boost,Name,Warfarin", "several columns"),
    ],
)
def test_a_file_of_another_kind_is_named(read, text, cause):
    with pytest.raises(InputError, match=rf"names\.txt:1: .*{cause}"):
        read(text)


def test_entries_on_one_line_keep_their_own_forms_and_boosts():
    assert parse_line("Nguyen = win, nwin; Ng = ing; Will :2") == [
        Entry("Nguyen", ("win", "nwin")),
        Entry("Ng", ("ing",)),
        Entry("Will", (), 2.0),
    ]


@pytest.mark.parametrize(
    "text",
    ["#metoo", "Eat, Pray, Love", "1. FC Köln", "TL;DR", "C18:1", "a -> b", "what have you done"],
)
def test_double_quotes_keep_a_line_whole(read, caplog, text):
    assert read(f'"{text}"') == [Entry(text)]
    assert read(f'"{text}" = so :2') == [Entry(text, ("so",), 2.0)]
    assert not caplog.records


def test_a_notice_comes_once_for_a_file(read, caplog):
    read("Lyon\naa:2\nbb:3\n")
    assert len(caplog.records) == 1 and "names.txt:2: 'aa:2' (the first of 2" in caplog.text


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("list-bullets.txt", "apixaban/Traefik/Kubernetes/heparin"),
        ("list-comment.txt", "apixaban/Traefik"),
        ("list-commas.txt", "apixaban/warfarin/heparin/Traefik/Kubernetes"),
        ("list-semicolons.txt", "apixaban/Traefik/Kubernetes"),
        ("list-weights.txt", "apixaban/New Relic"),
        ("list-columns.csv", "Nguyen = win :4"),
    ],
)
def test_lists_that_once_failed(data, name, clean):
    assert read_word_list(data / "faults/text" / name) == list(map(parse_entry, clean.split("/")))


TABLE = [["Nguyễn", "win, new yen", "4.5"], ["Smith, John", "", ""], ["C#", "", "-1"]]
HEADING = ["name", "sounds like", "boost"]


@pytest.mark.parametrize(
    "text",
    [
        spreadsheet([HEADING, *TABLE]),
        "\ufeffsep=;\n" + spreadsheet([HEADING, *TABLE], delimiter=";").replace(".", ","),
        spreadsheet([["Drugs, May"], [], HEADING, [""] * 3, *TABLE, ["Total", "", "3.5"]]),
        spreadsheet([["Boost", "SoundsLike", "Term"], *(r[::-1] for r in TABLE)], delimiter="\t"),
        spreadsheet([["", *HEADING], *([n, *r] for n, r in enumerate(TABLE))], delimiter="\t"),
        spreadsheet([["Customer Name", "Pronunciation", "BOOST", "City"], *TABLE]),
        spreadsheet([HEADING, *TABLE], quoting=csv.QUOTE_ALL).replace("win, ", "win\n"),
        "".join(f"| {' | '.join(row)} |\n" for row in [HEADING, ["---"] * 3, *TABLE]) + "```",
    ],
    ids=["csv", "european", "title", "tsv", "pandas", "headings", "two lines", "markdown"],
)
def test_a_table_is_read_by_its_headings(read, text):
    assert read(text) == [
        Entry("Nguyễn", ("win", "new yen"), 4.5),
        Entry("Smith, John"),
        Entry("C#", (), -1.0),
    ]


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 0, 1)])
def test_amazons_table_gives_what_is_displayed_and_how_it_is_said(read, caplog, delimiter, order):
    rows = [
        ["Phrase", "SoundsLike", "IPA", "DisplayAs"],
        ["San-Diego", "", "", "San Diego"],
        ["Los-Angeles", "", "", ""],
        ["A.B.C.-s", "", "", ""],
        ["Dynamo-D.B.", "", "", "DynamoDB"],
        ["Jean-Luc", "zhon-luke", "", "Jean-Luc"],
        ["Siobhan", "", "ʃ ɪ v ɔ n", ""],
        ["cube-control", "", "", "kubectl"],
        ["cube-cuddle", "", "", "kubectl"],
    ]
    entries = read(spreadsheet([[row[n] for n in order] for row in rows], delimiter=delimiter))
    assert list({entry.text: entry.line() for entry in entries}.values()) == [
        *("San Diego", "Los Angeles", "ABCs", "DynamoDB", "Jean-Luc = zhon-luke"),
        *("Siobhan = /ʃɪvɔn/", "kubectl = cube control, cube cuddle"),
    ]
    assert not caplog.text


def test_total_is_an_entry_anywhere_but_in_the_last_row(read):
    assert read("name,boost\nTotal,2\nShell,\n") == [Entry("Total", (), 2.0), Entry("Shell")]


def test_columns_that_are_not_read_are_named(read, caplog):
    assert read("phrase,weight\nNew Relic,20\n") == [Entry("New Relic")]
    assert "nothing is read from 'weight'" in caplog.text


def test_entries_that_are_also_headings_make_no_table(read):
    assert read("Word, Excel, Access\naa, bb, cc") == read("Word\nExcel\nAccess\naa\nbb\ncc")
    six = ["Apixaban", "Boost", "Eliquis", "Name", "Tirzepatide", "Warfarin"]
    assert read(", ".join(six)) == read("; ".join(six)) == list(map(Entry, six))
    assert read(", ".join(six) + "\naa") == list(map(Entry, [*six, "aa"]))
    assert read("aa\nname, note\nbb\n3.") == read("aa\nname\nnote\nbb")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Ng,ing,ung,2", "4 cells"),
        ("Ng,,high", "not a number"),
        (",ing", "no word"),
        ('"Ng', "CSV"),
    ],
)
def test_a_bad_row_is_named(read, row, cause):
    with pytest.raises(InputError, match=rf"names\.txt:3: .*{cause}"):
        read(f"name,sounds like,boost\nLyon\n{row}\n")


PIECES = [*"=:,;|\"'“”#*-•().\t", " ", " ", ", ", " = ", " :2", "1", "2.5", "aa", "Bb", "MeToo"]
PIECES += ["->", "←", "▁"]
ANY_LINE = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)


def outcome(reader, line):
    try:
        return reader(line)
    except InputError as error:
        return str(error).split("names.txt:1: ")[-1]


@settings(max_examples=500)
@given(ANY_LINE)
def test_python_and_a_file_read_a_line_alike(read, line):
    assert outcome(parse_line, line) == outcome(read, line)


@settings(max_examples=500)
@given(ANY_LINE, st.none() | st.floats(-1000, 1000))
def test_an_entry_reads_back_from_its_line(line, boost):
    entry = outcome(parse_entry, line)
    assume(isinstance(entry, Entry))
    entry = replace(entry, boost=boost)
    assert parse_line(entry.line()) == [entry]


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
