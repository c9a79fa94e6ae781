"""A word list from documents and from corrected transcripts, and its score."""

import json
import zipfile
from pathlib import Path

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from sounds import SAMPLE

from wordctc.corpus.utterance import Utterance
from wordctc.glossary.learning import learn_entries
from wordctc.glossary.scoring import ListScore
from wordctc.glossary.terms import extract_terms
from wordctc.text.transcript import Edit, Transcript, Word
from wordctc.text.wordlist import Entry, parse_line
from wordctc.vocabulary.written import in_place_of
from wordctc.writing.forms import safe_form
from wordctc.writing.writers import Result

LINES = ["We asked Siobhán about apixaban.", "The GPU workflow runs on Kubernetes at AT&T."]
TERMS = ["Siobhán", "apixaban", "GPU", "Kubernetes", "AT&T"]
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def write_docx(path):
    """Word breaks a paragraph into runs anywhere, even inside a word."""
    runs = ([line[:12], line[12:].replace("&", "&amp;")] for line in LINES)
    texts = ("".join(f'<w:r><w:t xml:space="preserve">{t}</w:t></w:r>' for t in r) for r in runs)
    body = "<w:body>" + "".join(f"<w:p>{text}</w:p>" for text in texts) + "</w:body>"
    link = f'<Relationship Id="a" Type="{OFFICE}/officeDocument" Target="word/document.xml"/>'
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(
            "_rels/.rels", f'<Relationships xmlns="{PACKAGE}/relationships">{link}</Relationships>'
        )
        file.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{WORD}" xmlns:r="{OFFICE}">{body}</w:document>',
        )


def write_pdf(path, lines=LINES):
    figure = Figure()
    figure.figimage([[0, 1]])
    figure.text(0.1, 0.5, "\n".join(lines))
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(path)


WRITERS = {
    "a.txt": lambda path: path.write_text("\r\n".join(LINES), encoding="utf-8-sig"),
    "a.md": lambda path: path.write_bytes(
        "# Our Weekly Notes\nWe asked **Siobhán** about [apixaban](xyzzy.md).\n```\nfooBar\n```\n"
        "- The GPU workflow runs on `Kubernetes` at AT&T.".encode()
    ),
    "a.HTML": lambda path: path.write_bytes(
        "<meta charset=latin-1><script>fooBar()</script><td>We asked Siobhán about api<b>xaban</b>"
        "</td><td>The GPU workflow runs on Kuber&shy;netes at AT&amp;T.</td>".encode("latin-1")
    ),
    "a.pdf": write_pdf,
    "a.docx": write_docx,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_its_terms_and_no_markup(name, cli, tmp_path):
    WRITERS[name](tmp_path / name)
    outcome = cli("vocab", "extract", tmp_path / name)
    assert (outcome.status, outcome.out.splitlines()) == (0, TERMS)


def test_a_document_that_cannot_be_read_is_named_and_the_others_go_on(cli, tmp_path):
    write_pdf(tmp_path / "scan.pdf", [])
    WRITERS["a.txt"](tmp_path / "a.txt")
    written = {"cut.pdf": b"%PDF-1.4", "b.docx": b"no", "old.doc": b"a", "b.txt": b"a\ncaf\xe9"}
    for name, content in written.items():
        (tmp_path / name).write_bytes(content)
    outcome = cli("vocab", "extract", *sorted(tmp_path.iterdir()), tmp_path / "none.md")
    assert (outcome.status, outcome.out.splitlines()) == (1, TERMS)
    for message in (
        *("scan.pdf: no text in this PDF; if it is a scan", "cut.pdf: not a readable .pdf"),
        *(
            "b.docx: not a readable",
            "old.doc: save it as",
            "b.txt:2: not UTF-8",
            "none.md: No such",
        ),
    ):
        assert message in outcome.err


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("Yesterday New Relic's agent told us on Slack.", ["New Relic", "Slack"]),
        ("Use C#, Node.js, B12 or COVID-19 data.", ["C#", "Node.js", "B12", "COVID-19"]),
        ("Two SLAs and one SLA cover the Traefik-based iPhone app.", ["SLA", "Traefik", "iPhone"]),
        ("Tirzepatide helps. We give tirzepatide, as Dr. Patel said.", ["tirzepatide", "Patel"]),
        ("On Monday, e.g. the 3rd of April at 9 PM, I'll take 10mg. DO NOT REPLY.", []),
        ("Hey, see https://qzx.example/fooBar or ask qzx@qzx.example about 北京大学.", []),
        ("Getting Started With Billing\nThey kept unindenting the semicolons.", []),
    ],
)
def test_terms_are_told_from_ordinary_words(text, terms):
    assert [entry.text for entry in extract_terms([text])] == terms


def recogniser(heard, near):
    """Hears each text as `heard` has it, and writes an entry for its forms and for `near` words."""

    def transcribe(utterances, entries):
        for utterance in utterances:
            words, edits = [], []
            for token in heard[utterance.text].split():
                said = token.replace("_", " ")
                run = tuple(Word(word, 0, 0, 1) for word in said.split())
                fits = [e.text for e in entries if said in (*e.sounds_like, *near.get(e.text, ()))]
                edits += (
                    Edit(text, text, run, in_place_of(run, text, 1), 1, first=len(words))
                    for text in fits[:1]
                )
                words += run
            yield Result(utterance, Transcript(tuple(words)).edited(edits))

    return transcribe, [Utterance(text, Path(), text) for text in heard]


def test_what_mends_is_learned_and_what_spoils_or_does_nothing_is_not():
    heard = {
        "Ask Siobhan's team about New Relic.": "ask siobhan's team about neurelic",
        "Then Siobhan took Eliquis.": "then chevonne took eloquis",
        "Eliquis is dear.": "eloquis is deer",
        "We met Wynne.": "we met win",
        "They win in 1984.": "they win in nineteen eighty four",
        "It is Nguyen.": "it is when",
        "Call Aoife now.": "call eefa now",
    }
    near = {"Eliquis": ["eloquis"], "New Relic": ["neurelic"], "Wynne": ["win"]}
    learned = learn_entries(*recogniser(heard, near), parse_line("Aoife = eva :2"))
    lines = ["Eliquis", "New Relic", "Aoife = eva, eefa :2", "Siobhan = chevonne"]
    assert [entry.line() for entry in learned.entries] == lines
    assert (learned.mended, learned.spoilers) == (6, ["Wynne"])


def test_terms_are_learned_as_typed_and_from_text_without_capitals():
    heard = {"We met Jean-Luc today.": "we met john luke today", "HE MET PATEL": "he met petal"}
    learned = learn_entries(*recogniser(heard, {"Jean-Luc": ["luke"], "patel": ["petal"]}))
    assert [entry.text for entry in learned.entries] == ["Jean-Luc", "patel"]


def test_a_form_that_is_also_said_in_earnest_is_not_learned():
    heard = {"HE MET RANDAL": "he met randall", "AND RANDALL TOO": "and randall too"}
    assert learn_entries(*recogniser(heard, {})).entries == []


@pytest.mark.parametrize(
    ("entry", "heard"),
    [
        ("hypoplastic", "hyperplastic"),  # in the lexicon
        ("hypoplastic", "hyper plastic"),
        ("hypovolaemically", "hypervolaemically"),  # in no dictionary, but its opposite
        ("Kalemex", "hyperkalemic"),  # the lexicon has "hyperkalemia"
        ("clonazepam", "clobazam"),  # drugs that the lexicon lacks
        ("afatinib", "apatinib"),
        ("tirzepatide", "teriparatide"),
        ("Kerendia", "korlym"),
        ("Zeposia", "zepbound"),
        ("Randal", "randall"),
        ("Jon Smyth", "john smith"),
        ("Siobhan", "shove on"),
        ("P&L", "pnl you know"),
        ("Kubernetes", "the kubernettis"),
        ("Kubernetes", "kubernettis um"),
        ("Ng", "eng"),
        ("Fyve", "5ive"),
    ],
)
def test_a_real_word_or_a_neighbour_is_never_in_a_form(entry, heard):
    assert safe_form(Entry(entry), heard) is None
    said = {f"We saw {entry} today.": f"we saw {heard.replace(' ', '_')} today"}
    assert not any(each.sounds_like for each in learn_entries(*recogniser(said, {})).entries)


@pytest.mark.parametrize(
    ("entry", "heard"),
    [("Siobhan", "chevonne"), ("apixaban", "a pixavan"), ("Kubernetes", "cuber nettees")],
)
def test_a_misspelling_of_the_entry_alone_is_a_form(entry, heard):
    assert safe_form(Entry(entry), f"{heard.capitalize()},") == heard


def test_no_technical_word_is_a_form_of_its_neighbour(data):
    for pair in map(json.loads, (data / "jargon/pairs.jsonl").read_text().splitlines()):
        assert safe_form(Entry(pair["word"]), pair["neighbour"]) is None
        assert safe_form(Entry(pair["neighbour"]), pair["word"]) is None


def test_another_entry_of_the_list_is_never_a_form():
    heard, listed = {"We gave Durezol.": "we gave durasal"}, [Entry("Durezol"), Entry("Durasal")]
    assert learn_entries(*recogniser(heard, {}), listed).entries == []


def test_no_form_holds_a_common_word_from_beside_a_misspelt_term():
    terms = {
        "tirzepatide": "terzipetide",
        "Aoife": "eefa",
        "Eliquis": "eloquis",
        "New Relic": "neurelic",
    }
    common = "a an and but for he i in is it like my of oh on so that the to uh um we well you"
    for term, heard in terms.items():
        for word in common.split():
            assert safe_form(Entry(term), f"{word} {heard}") is None
            assert safe_form(Entry(term), f"{heard} {word}") is None


def test_one_mishearing_does_not_reverse_the_true_word(english, data):
    def transcribe(some, lines):
        return english.transcribe_all(some, add_words=lines)

    missed, right = (data / f"faults/edits/learn-{name}.opus" for name in ("missed", "right"))
    utterance = Utterance("a", missed, "She wrote hypoplastic in the chart.")
    entries = learn_entries(transcribe, [utterance]).entries
    assert "hyperplastic" in english.transcribe(right, add_words=entries).text


def test_an_entry_stays_without_the_form_that_would_spoil():
    heard = {"Bozzle came.": "bozle came", "So did Bozzle.": "so did bossel", "My boss.": "my boss"}
    _, utterances = recogniser(heard, {})

    def fuzzy(some, entries):
        near = ["bozle", *(["boss"] if any(entry.sounds_like for entry in entries) else [])]
        return recogniser(heard, {"Bozzle": near})[0](some, entries)

    assert learn_entries(fuzzy, utterances) == ([Entry("Bozzle")], 1, [])


def test_entries_are_counted_as_by_hand():
    heard = {
        "Patel's team uses New Relic.": "patel's team uses neurelic",
        "They win, said Wynne to the Patels.": "they win said win to the petals",
        "A new relic of old.": "a new relic of old",
        "No petal fell.": "no patel fell",
    }
    transcribe, utterances = recogniser(heard, {"New Relic": ["neurelic"], "Wynne": ["win"]})
    entries = [Entry(text) for text in ("Patel", "New Relic", "Wynne", "Unsaid")]
    score = ListScore(entries, transcribe(utterances, entries))
    assert [row.split("\t") for row in score.table().splitlines()[1:]] == [
        ["Patel", "2", "1", "1", "1", "1", "0", "0"],
        ["Wynne", "1", "0", "1", "0", "1", "1", "1"],
        ["New Relic", "2", "1", "2", "0", "0", "2", "0"],
    ]
    assert score.summary().splitlines() == [
        "without the list: precision 66.7, recall 40.0, F 50.0",
        "with the list:    precision 66.7, recall 80.0, F 72.7",
    ]


def test_a_list_learned_from_real_speech_scores_on_it(english, cli, tmp_path, monkeypatch):
    text = "The doctor prescribed tirzepatide for her diabetes."
    line = {"audio_filepath": str(SAMPLE.with_name("clinic.flac")), "text": text}
    (manifest := tmp_path / "a.jsonl").write_text(json.dumps(line))
    monkeypatch.setattr("wordctc.load", lambda *_: english)
    assert cli("vocab", "learn", manifest, "--output", tmp_path / "a.txt").status == 0
    assert (tmp_path / "a.txt").read_text() == "tirzepatide\n"
    outcome = cli("vocab", "score", manifest, "--words", tmp_path / "a.txt")
    assert outcome.out.splitlines()[1:] == ["tirzepatide\t1\t0\t1\t0\t0\t1\t0"]


def test_a_line_without_text_is_named_before_any_work(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"audio_filepath": "a.wav"}')
    outcome = cli("vocab", "learn", tmp_path / "a.jsonl")
    assert (outcome.status, outcome.out) == (1, "")
    assert 'a.wav has no "text"' in outcome.err
