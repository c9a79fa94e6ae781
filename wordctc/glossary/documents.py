"""The paragraphs of a text, Markdown, HTML, PDF or Word document."""

import io
import logging
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from wordctc.errors import InputError
from wordctc.files import numbered_lines
from wordctc.text.list_syntax import INVISIBLE

MAX_BYTES = 100_000_000

_NOT_PROSE = ["script", "style", "pre", "template", "noscript", "svg"]
_BLOCKS = re.compile(
    r"^(?:p|div|li|d[dt]|t[dh]|h\d|br|title|section|blockquote|(?:fig)?caption|option|button|nav)$"
)


def read_document(path: Path) -> list[str]:
    """Its suffix gives the format. Blocks of code are left out, as nobody says them."""
    if path.is_dir():
        raise InputError(f"{path}: a folder; name its documents, as in {path / '*.pdf'}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over {MAX_BYTES // 10**6} MB; split the document")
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
    # NFKC takes apart the ligatures of typeset text, and would make letters of a trade mark.
    text = unicodedata.normalize("NFKC", INVISIBLE.sub("", text).replace("™", ""))
    if not (paragraphs := [part.strip() for part in re.split(r"\n\s*\n", text) if part.strip()]):
        raise InputError(f"{path}: no text in this document")
    return paragraphs


def _plain(path: Path) -> str:
    if path.suffix.lower() in (".doc", ".odt", ".rtf", ".pages", ".pptx", ".xlsx", ".epub"):
        raise InputError(f"{path}: save it as text, Markdown, HTML, PDF or DOCX")
    lines = dict(numbered_lines(path))
    return "\n".join(lines.get(number + 1, "") for number in range(max(lines, default=0)))


def _markdown(path: Path) -> str:
    from markdown_it import MarkdownIt

    _plain(path)  # names the line that is not UTF-8
    return _visible(MarkdownIt().enable("table").render(path.read_text(encoding="utf-8-sig")))


def _visible(markup: str | bytes) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(markup, "html.parser")
    for element in page.find_all(_NOT_PROSE):
        element.extract()
    for element in page.find_all(_BLOCKS):
        element.insert_before("\n\n")
        element.append("\n\n")
    return page.get_text()


def _pdf(path: Path) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it remarks on every flaw that it mends
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError(f"{path}: it needs a password; save a copy without one")
    text = "\n\n".join(page.extract_text() for page in reader.pages)
    if not any(map(str.isalpha, text)):
        raise InputError(f"{path}: no text in this PDF; if it is a scan, run OCR on it first")
    return re.sub(r"(?<=[a-z]) ?-\n(?=[a-z])", "", text)  # a word that was broken at the margin


def _docx(path: Path) -> str:
    from docx2python import docx2python

    with docx2python(io.BytesIO(path.read_bytes())) as document:
        # It writes links as HTML, and pictures and notes as marks between dashes.
        return re.sub(r"</?a\b[^<>]*>|----.*?----|(?:foot|end)note\d+\)", " ", document.text)


_READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm", ".xhtml"), lambda path: _visible(path.read_bytes())),
    ".pdf": _pdf,
    ".docx": _docx,
}
