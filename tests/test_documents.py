"""A document's layout and markup neither join its words nor break them."""

import zipfile

import pytest
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf import PdfWriter

from wordctc.errors import InputError
from wordctc.glossary.documents import read_document
from wordctc.glossary.terms import extract_terms

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def words_in(path):
    return " ".join(read_document(path)).split()


def write_pdf(path, *pages):
    """A page is a list of texts, each with its place in points and its size."""
    with rc_context({"pdf.use14corefonts": True}), PdfPages(path) as file:
        for page in pages:
            figure = Figure((8, 8), dpi=72)
            for text, x, y, size in page:
                figure.text(x / 576, y / 576, text, size=size, weight="medium")
            file.savefig(figure)
    return path


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        ("footnotes.html", "Traefik|Grafana|apixaban|tirzepatide"),
        ("minified.html", "Acme|Grafana|Zabbix|Loki|Mimir|Kafka|Kubernetes"),
        ("marks.docx", "anti-Xa|Jean-Luc|Newname"),
        ("no-password-AES-256.pdf", "tirzepatide"),
        (
            "page-break.pdf",
            "warfarin|apixaban|Priya Raghunathan|Priya|Raghunathan|tirzepatide"
            "|Siobhan|Nguyen|Leeds",
        ),
    ],
)
def test_documents_that_once_failed(data, name, terms):
    entries = extract_terms(read_document(data / "faults/documents" / name))
    assert [entry.text for entry in entries] == terms.split("|")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.html", "<a>nginx</a><a><b>redis</b></a>Helm", "nginx redis Helm"),
        ("a.html", "<span>Traefik</span><span>Loki</span><my-tag>Mimir", "Traefik Loki Mimir"),
        (
            "a.html",
            "<span>Kuber</span><span>netes</span> <b>Java</b>Script",
            "Kubernetes JavaScript",
        ),
        ("a.html", "HbA<sub>1c</sub> apixaban<span class=note>1,2</span>", "HbA1c apixaban"),
        ("a.html", "<svg><style>a</style>b</svg>Loki<sup>3<p>Mimir", "Loki 3 Mimir"),
        (
            "a.md",
            "---\r\nslug: fooBar\r\n---\r\nLoki[^why-fooBar]\n# Mimir {#fooBar}",
            "Loki Mimir",
        ),
        ("a.md", '+++ \nslug = "fooBar"\n+++ \nLoki', "Loki"),
        ("a.md", "---\nLoki is here\n\n---\nMimir", "Loki is here Mimir"),
        ("a.txt", "apixaban¹² Eliquis™ Jean\u2011Luc", "apixaban Eliquis Jean-Luc"),
        ("a.txt", "tirzepa-\ntide Kuber\xad\nnetes SE-\nQUENCE", "tirzepatide Kubernetes SEQUENCE"),
        ("a.txt", "Jean-\nLuc COVID-\n19 risk-\nbased", "Jean-Luc COVID-19 risk-based"),
        ("a.txt", "Traefik or Traefik-\nbased", "Traefik or Traefik-based"),
    ],
)
def test_words_stay_whole_and_apart(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content.encode())
    assert words_in(tmp_path / name) == words.split()


def test_words_marks_symbols_and_text_boxes_join_no_word(tmp_path):
    def run(text, style=""):
        return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"

    runs = run("apix"), run("aban"), run("12", '<w:vertAlign w:val="superscript"/>'), run("Loki")
    runs += run("J", '<w:rFonts w:ascii="Wingdings"/>'), run("Helm"), f"<w:p>{run('Box')}</w:p>"
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as file:
        for part, inside in {
            "document": "".join(runs) + run("End"),
            "footnotes": run("Note"),
        }.items():
            file.writestr(f"word/{part}.xml", f'<w:p xmlns:w="{WORD}">{inside}</w:p>')
    assert words_in(tmp_path / "a.docx") == ["apixaban", "Loki", "Helm", "Box", "End", "Note"]


def test_a_pdfs_footers_and_footnote_marks_spoil_no_word(tmp_path):
    first = [("apixaban", 50, 500, 12), ("12", 98, 504, 7), ("python3 or tirze-", 50, 480, 12)]
    second = [("Heart Journal", 50, 550, 9), ("patide", 50, 500, 12)]
    path = write_pdf(tmp_path / "a.pdf", [*first, ("Page 1", 50, 20, 9)], second)
    assert " ".join(words_in(path)) == "apixaban 12 python3 or tirzepatide Page 1 Heart Journal"


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_an_encrypted_pdf_is_refused_only_if_it_has_a_password(tmp_path, algorithm):
    plain = write_pdf(tmp_path / "plain.pdf", [("apixaban", 50, 500, 12)])
    for name, password in {"open.pdf": "", "locked.pdf": "secret"}.items():
        (writer := PdfWriter(clone_from=plain)).encrypt(password, "owner", algorithm=algorithm)
        writer.write(tmp_path / name)
    assert words_in(tmp_path / "open.pdf") == ["apixaban"]
    with pytest.raises(InputError, match="needs a password"):
        read_document(tmp_path / "locked.pdf")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("We told the regulator (“SEC”) that it is NOT a BIG DEAL.", "SEC"),
        ("It shows non-GAAP sales at re:Invent to Capital One.", "non-GAAP|re:Invent|Capital One"),
        ("Our Vice President wants Same-Day Shipping.", "Same-Day Shipping"),
        (
            "An ex-Goldman Sachs trader joined Rolls-Royce.",
            "Goldman Sachs|Goldman|Sachs|Rolls-Royce",
        ),
    ],
)
def test_a_press_releases_names_are_found_whole(text, terms):
    assert [entry.text for entry in extract_terms([text])] == terms.split("|")
