"""The paragraphs of a text, Markdown, HTML, PDF or Word document."""

import logging
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from wordctc.errors import InputError
from wordctc.files import numbered_lines
from wordctc.glossary.terms import is_known
from wordctc.text.english import is_ordinary
from wordctc.text.list_syntax import INVISIBLE

MAX_FILE_BYTES = 100_000_000

# NFKC takes apart the ligatures of typeset text, but it would turn these marks into plain letters.
_MARKS = re.compile("[™℠⁰¹²³⁴-⁹ªº①-⑳ʰ-ʸᵃ-ᵡᶜᶠ]")
_FOOTNOTE_MARK = r"[\d,–*†‡]+"
# A word that was hyphenated at the margin. At the end of a page, which a form feed marks, a few
# lines of footer and header may stand between its halves.
_OTHER_LINES = r"(?:[^a-z\f\n].*\n){0,4}"
_BROKEN_WORD = re.compile(rf"\b([^\W\d]+)-\n({_OTHER_LINES}\f\n{_OTHER_LINES}(?=[a-z]))?(\w+)")
_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+) *\n(?:#.*\n)*[\w-]+ ?[:=](?s:.*?)\n(?:\1|\.\.\.) *$", re.M
)

_NOT_PROSE = re.compile("script|style|pre|template|noscript|svg|math")
_INLINE = re.compile(
    "abbr|b|bd[io]|big|cite|code|del|dfn|em|font|i|ins|kbd|mark|nobr|q|s|samp|small|span|strong"
    "|time|tt|u|var"
)
_OPEN, _CLOSE, _LINK = "\2", "\3", "\4"  # stand for tags while a page's text is put together
# Styles may change inside a word. But a link, a footnote's number, or a capital that opens the next
# element starts another word, which the page's style sheet would have set apart.
_WORD_BREAK = re.compile(
    rf"(?<=\w)[{_OPEN}{_CLOSE}]*{_LINK}[{_OPEN}{_CLOSE}{_LINK}]*(?=\w)"
    rf"|(?<=\w\w){_CLOSE}+{_OPEN}+(?=[A-Z])|(?<=[a-z]){_CLOSE}*{_OPEN}+{_FOOTNOTE_MARK}{_CLOSE}"
)

_WORD_PARTS = re.compile(r"word/(?:document|footnotes|endnotes|header|footer)\d*\.xml")
_WORD_CHARACTERS = {"noBreakHyphen": "-", "tab": "\t", "br": "\n", "cr": "\n", "p": "\n\n"}
_WORD_CHARACTERS |= dict.fromkeys(["sym", "oMath", "footnoteReference", "endnoteReference"], " ")
_WORD_SYMBOLS = re.compile("superscript|Symbol|Wingdings.*|Webdings")


def read_document(path: Path) -> list[str]:
    """The paragraphs of the file at `path`, whose suffix gives its format. Code is left out."""
    if path.is_dir():
        raise InputError(f"{path}: a folder; name its documents, as in {path / '*.pdf'}")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: over {MAX_FILE_BYTES // 10**6} MB; split the document")
        text = _READERS.get(path.suffix.lower(), _plain)(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: reading it needs pip install 'wordctc[documents]'") from error
    except Exception as error:  # each library has its own, and a damaged file can raise any other
        cause = " ".join(str(error).split())[:100]
        raise InputError(f"{path}: not a readable {path.suffix} file ({cause})") from error
    text = _MARKS.sub(" ", INVISIBLE.sub("", text.replace("\xad\n", "-\n")))
    text = _unbroken(unicodedata.normalize("NFKC", text).replace("\u2010", "-"))
    if not (paragraphs := [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]):
        raise InputError(f"{path}: no text in this document")
    return paragraphs


def _unbroken(text: str) -> str:
    """Join the words that were broken at a line's end. "Evidence-based" keeps its own hyphen."""
    whole_words = set(re.findall(r"\w+", _BROKEN_WORD.sub(" ", text).lower()))

    def is_word(spelling: str) -> bool:
        return spelling.lower() in whole_words or is_known(spelling)

    def joined(found: re.Match[str]) -> str:
        head, between, tail = found.groups("")
        has_two = not tail[0].islower() or (is_word(head) and is_ordinary(tail))
        is_compound = has_two and not (tail.isalpha() and is_word(head + tail))
        return head + "-" * is_compound + tail + (f"\n\n{between}\n" if between else "")

    return _BROKEN_WORD.sub(joined, text)


def _plain(path: Path) -> str:
    if path.suffix.lower() in (".doc", ".odt", ".rtf", ".pages", ".pptx", ".xlsx", ".epub"):
        raise InputError(f"{path}: save it as text, Markdown, HTML, PDF or DOCX")
    lines = dict(numbered_lines(path))
    return "\n".join(lines.get(number + 1, "") for number in range(max(lines, default=0)))


def _markdown(path: Path) -> str:
    from markdown_it import MarkdownIt

    _plain(path)  # names the line that is not UTF-8
    source = _FRONT_MATTER.sub("", path.read_text(encoding="utf-8-sig"))
    source = re.sub(r"\[\^[\w-]+]:?|\{#[\w-]+}", " ", source)  # labels of footnotes and headings
    return _Page.text_of(MarkdownIt().enable("table").render(source))


def _html(path: Path) -> str:
    from bs4 import UnicodeDammit

    return _Page.text_of(UnicodeDammit(path.read_bytes(), is_html=True).unicode_markup or "")


class _Page(HTMLParser):
    """Collects a page's prose. An element ends a paragraph unless it is known to be inline."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces, self._hidden_by = list[str](), ""

    @classmethod
    def text_of(cls, markup: str) -> str:
        (page := cls()).feed(markup)
        page.close()
        return re.sub(
            f"[{_OPEN}{_CLOSE}{_LINK}]", "", _WORD_BREAK.sub("\n\n", "".join(page._pieces))
        )

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._note(tag, _OPEN)
        self._hidden_by = self._hidden_by or (tag if _NOT_PROSE.fullmatch(tag) else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden_by = "" if tag == self._hidden_by else self._hidden_by
        self._note(tag, _CLOSE)

    def handle_data(self, data: str) -> None:
        self._pieces += [] if self._hidden_by else [data]

    def _note(self, tag: str, edge: str) -> None:
        usual = edge if _INLINE.fullmatch(tag) else "\n\n"
        self.handle_data({"a": _LINK, "sup": " ", "sub": "", "wbr": ""}.get(tag, usual))


def _pdf(path: Path) -> str:
    from pypdf import PdfReader

    pieces, usual_size = [""], 0.0

    def take(text: str, _page: object, matrix: list[float], _font: object, size: float) -> None:
        nonlocal usual_size
        size *= abs(matrix[3])
        follows_word = pieces[-1][-1:].islower()
        if size < usual_size and follows_word and re.fullmatch(_FOOTNOTE_MARK, text.strip()):
            text = f" {text}"
        if text:
            pieces.append(text)
            usual_size = size

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it remarks on every flaw that it mends
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError(f"{path}: it needs a password; save a copy without one")
    for page in reader.pages:
        page.extract_text(visitor_text=take)
        pieces.append("\n\f\n")
    if not any(map(str.isalpha, text := "".join(pieces))):
        raise InputError(f"{path}: no text in this PDF; if it is a scan, run OCR on it first")
    # Spaces at the end of a line would hide a broken word, as would empty lines around a page.
    lines = (re.sub(r"(?<=\w) -$", "-", line.strip(" ")) for line in text.split("\n"))
    return re.sub(r"(?<!\n)\n+\f\n+", "\n\f\n", "\n".join(lines))


def _docx(path: Path) -> str:
    with zipfile.ZipFile(path) as package:
        parts = [part for part in package.infolist() if _WORD_PARTS.fullmatch(part.filename)]
        if sum(part.file_size for part in parts) > MAX_FILE_BYTES:
            raise InputError(
                f"{path}: over {MAX_FILE_BYTES // 10**6} MB unpacked; split the document"
            )
        return "".join(text for part in parts for text in _word_texts(package.open(part)))


def _word_texts(part: IO[bytes]) -> Iterator[str]:
    """Yield the text of one XML file of a Word document, without formulas, symbols or deletions."""
    is_prose = True  # of the current run, whose properties come before its text
    for event, element in ElementTree.iterparse(part, ("start", "end")):
        namespace, _, tag = element.tag.rpartition("}")
        if event == "start":
            is_prose |= tag == "r"
            if tag in ("vertAlign", "rFonts"):
                values = (v for k, v in element.items() if k.endswith(("}val", "}ascii")))
                is_prose &= not any(map(_WORD_SYMBOLS.fullmatch, values))
            yield _WORD_CHARACTERS.get(tag, "")
        elif tag == "t" and "wordprocessingml" in namespace:
            yield (element.text or "") if is_prose else " "
        elif tag == "p":  # it may be in a text box, in the middle of another paragraph
            element.clear()
            yield "\n\n"


_READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".pdf": _pdf,
    ".docx": _docx,
}
