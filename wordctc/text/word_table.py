"""A word list as a table, whose heading row names the columns of entries, forms and boosts."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from wordctc.errors import InputError
from wordctc.files import NumberedLine
from wordctc.text.table import MAX_TITLE_ROWS, TOTAL, heading_key, separated_rows

log = logging.getLogger(__name__)

FIRST_ROWS = MAX_TITLE_ROWS + 2  # with the heading and a row under it

# The patterns are for headings in lower case, with one space between words.
WORDS = re.compile(
    r"(\w+ ){0,2}(word|name|term|phrase|keyword|hotword|customer|product)s?( ?list)?"
    r"|vocabulary|glossary|entry|entries|text|(column|table|sheet) ?1"
)
_PLAINLY_WORDS = re.compile(r"(word|name|term|phrase|keyword|hotword|text)s?|entry|entries")
_FORMS = re.compile(r"(sounds? ?like|pronunciations?|pronounced( as)?|spoken)( forms?)?( ?\d)?")
_DISPLAY, _IPA = re.compile(r"display ?as"), re.compile("ipa")  # in Amazon Transcribe's tables
_BOOST = re.compile(r"boosts?( nats)?")
_OTHER = re.compile(r"(weight|score|note|comment|description|definition|category|type|id)s?")
_NO_ROW = re.compile(r"(?s)(:?---+:?|```|# .*)?")  # Markdown's rule or fence, a comment, nothing
_SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class WordTable:
    """Where a table starts, and what its columns hold. Columns count from 0."""

    number: int  # of the heading's line
    separator: str
    headings: Sequence[str]
    words: int
    forms: Sequence[int]
    boost: int | None
    display: int | None  # how to write the entry; the column of words then says how it is spoken
    ipa: Sequence[int]

    @classmethod
    def find(cls, first: Sequence[NumberedLine]) -> "WordTable | None":
        """The table whose heading is among a file's first lines, if there is one."""
        for (place, (number, line)), separator in product(enumerate(first), _SEPARATORS):
            cells = _cells(line, separator)
            names = list(map(heading_key, cells))
            words = _columns(_PLAINLY_WORDS, names)[:1] or _columns(WORDS, names)
            if len(words) != 1 or sum(map(bool, cells)) < 2 or line.startswith(("# ", '"# ')):
                continue
            forms, boosts = _columns(_FORMS, names), _columns(_BOOST, names)
            # "Word, Excel, Boost" could be a line of entries, so a heading needs more evidence.
            exported = separator == "|" or f"{separator} " not in line
            displays, ipa = _columns(_DISPLAY, names), _columns(_IPA, names)
            plain, others = [*forms, *boosts, *displays, *ipa], _columns(_OTHER, names)
            below = [len(_cells(row, separator)) for _, row in first[place + 1 :]]
            signs = exported + (len(cells) in below) + bool(plain or others)
            all_headings = len([*words, *plain, *others]) == sum(map(bool, cells))
            if (signs >= 2 and (below or all_headings)) or (all_headings and plain):
                boost, display = next(iter(boosts), None), next(iter(displays), None)
                return cls(number, separator, cells, words[0], forms, boost, display, ipa)
        return None

    def terms(self, path: Path, lines: Iterable[NumberedLine]) -> Iterator[tuple[str, str]]:
        """Yield the `file:line` of each row under the heading, and its `text = form :boost`."""
        lines, unnamed = iter(lines), 0
        for number, whole in lines:
            line = whole.strip()
            if number == self.number:  # a tab before it is an empty cell, as above pandas' index
                unnamed = whole[: whole.index(line)].count("\t")
                break
            if line.strip('",;|\t') and not line.startswith(("#", '"#', "sep=", "```")):
                log.warning("%s:%d: %r is above the heading, so left out", path, number, line[:40])
        used = (self.words, *self.forms, self.boost, self.display, *self.ipa)
        if unused := [repr(h) for n, h in enumerate(self.headings) if h and n not in used]:
            notice = "%s:%d: the entries are under %r, and nothing is read from %s"
            log.warning(notice, path, self.number, self.headings[self.words], ", ".join(unused))
        located = ((f"{path}:{n}", line.split("\t", unnamed)[-1]) for n, line in lines)
        total: tuple[str, str] | None = None  # held back, since it is an entry unless it comes last
        earlier_forms: dict[str, list[str]] = {}
        for where, cells in separated_rows(located, self.separator):
            first = next(filter(None, cells), "")
            if cells == self.headings or _NO_ROW.fullmatch(first):
                continue
            if any(cells[len(self.headings) :]):
                raise InputError(
                    f"{where}: {len(cells)} cells, but the heading has {len(self.headings)}; "
                    f"put double quotes around a cell that holds {self.separator!r}"
                )
            cells += [""] * len(self.headings)
            if total:
                yield total
            term = self._term(cells, earlier_forms)
            total = (where, term) if TOTAL.fullmatch(first) and "=" not in term else None
            if not total:
                yield where, term
        if total:
            log.warning("%s: the last row is read as a total, so left out", total[0])

    def _term(self, cells: Sequence[str], earlier_forms: dict[str, list[str]]) -> str:
        term, forms = cells[self.words], [cells[column] for column in self.forms]
        # Amazon puts a space after each IPA symbol, where a form has spaces only between words.
        phonetic = ("".join(cells[column].strip("/[]").split()) for column in self.ipa)
        forms += [f"/{symbols}/" for symbols in phonetic if symbols]
        if self.display is not None:
            spoken = _amazon_phrase(term)
            term = cells[self.display] or spoken
            forms += [spoken] if _letters(spoken) != _letters(term) else []
            # Amazon's way to give an entry several pronunciations is a row for each.
            forms = earlier_forms[term] = [*earlier_forms.get(term, ()), *forms]
        if joined := ", ".join(dict.fromkeys(filter(None, forms))):
            term += " = " + re.sub(r"[;|\n]", ",", joined)
        if self.boost is not None and (boost := cells[self.boost]):
            # Many European spreadsheets write 2,5. A thousands comma would have three digits.
            term += " :" + re.sub(r",(?=\d\d?$)", ".", boost.replace("−", "-"))
        return term


def _amazon_phrase(phrase: str) -> str:
    """A phrase in ordinary spelling. Amazon writes "Los-Angeles", "C.L.I." and "A.B.C.-s"."""
    phrase = re.sub(r"(?<=\.)-(?='?s\b)", "", phrase)
    return re.sub(r"(?<=\b[^\W\d])\.", "", phrase).replace("-", " ")


def _letters(text: str) -> str:
    return heading_key(text).replace(" ", "")


def _cells(line: str, separator: str) -> list[str]:
    if separator not in line or len(line) > csv.field_size_limit():
        return []
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _columns(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    return [column for column, name in enumerate(names) if pattern.fullmatch(name)]
