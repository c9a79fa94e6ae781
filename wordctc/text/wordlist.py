"""Word lists: one entry a line, as `Nguyễn = win, new yen :4`, or a table with a heading row."""

import logging
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import Any

from wordctc.errors import InputError
from wordctc.files import NumberedLine, whole_lines
from wordctc.text.list_syntax import INVISIBLE, Terms, protected, terms_of
from wordctc.text.table import heading_key
from wordctc.text.word_table import FIRST_ROWS, WORDS, WordTable

log = logging.getLogger(__name__)

MAX_ENTRIES = 5_000_000
MAX_CHARACTERS = 200  # of an entry's text, and of each sounds-like form
MAX_FORMS = 8
MAX_BOOST = 1000.0  # nats, of either sign: more than enough to force a word, yet safe from overflow

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_EQUALS = re.compile(r"(?:^| )=|=(?: |$)")  # does not match in E=mc2
_LIST_FILE = re.compile(r"(?i).*\.(txt|text|csv|tsv|lst|list|md|json|xlsx?|docx?|pdf)")
_BARE_WEIGHT = re.compile(r" \d{1,3}(\.\d+)?$")


@dataclass(frozen=True, slots=True)
class Sound:
    """The pronunciation of a word that was taught by voice: the row of `heard`, plus `offset`.

    It is stored as a difference so that it stays valid if the character RNN is trained further.
    """

    heard: str  # the text that the model recognised in the recording
    offset: tuple[float, ...] = field(hash=False, repr=False)  # (dim,)


@dataclass(frozen=True, slots=True)
class Entry:
    """A word or phrase to recognise."""

    text: str  # as it was typed, and as it will be written out
    sounds_like: tuple[str, ...] = ()
    boost: float | None = None  # nats, added to the boost of the whole call
    sound: Sound | None = None

    @property
    def is_boosted(self) -> bool:
        """Whether it has a boost of 0 or more, which lets it replace an ordinary word."""
        return self.boost is not None and self.boost >= 0

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> "Entry":
        """The entry for a `record` from a model folder."""
        taught = record.get("sound")
        sound = taught and Sound(str(taught["heard"]), tuple(map(float, taught["offset"])))
        return Entry(record["text"], tuple(record["sounds_like"]), record["boost"], sound)

    def record(self) -> dict[str, Any]:
        """The entry as a record for a model folder."""
        return {key: value for key, value in asdict(self).items() if value or key != "sound"}

    def line(self) -> str:
        """The entry as a line of a word list. A taught pronunciation becomes a sounds-like form."""
        forms = dict.fromkeys([*self.sounds_like, *([self.sound.heard] if self.sound else [])])
        term = self.text + (f" = {', '.join(forms)}" if forms else "")
        term += "" if self.boost is None else f" :{self.boost}".removesuffix(".0")
        return protected(term)


# A word list as a program gives it: its lines, its file, or a mapping from entries to boosts.
Lines = Iterable[str | Entry] | os.PathLike[str] | Mapping[str, float | None]


def each_line(lines: Lines) -> Iterator[str | Entry]:
    """Yield the lines of a list in any of its forms. A string never causes a file to be read."""
    if isinstance(lines, str) and (_LIST_FILE.fullmatch(lines) or os.path.isfile(lines)):
        raise InputError(
            f"{lines!r} looks like a file's name; give Path({lines!r}) to read the file, "
            f"or [{lines!r}] to add the name as a word"
        )
    # A Counter's numbers say how often a word occurs, and are not meant as boosts.
    boosts = lines if isinstance(lines, Mapping) and not isinstance(lines, Counter) else None
    for line in [lines] if isinstance(lines, str) or not isinstance(lines, Iterable) else lines:
        if boosts and isinstance(line, str) and (boost := boosts[line]) is not None:
            if isinstance(boost, bool) or not isinstance(boost, Real):
                raise InputError(f"{line!r}: expected a number as its boost; got {boost!r:.40}")
            yield f"{line} :{boost}"
        elif isinstance(line, str | Entry):
            yield line
        elif isinstance(line, os.PathLike):
            yield from read_word_list(Path(line))
        else:
            raise InputError(f"expected a line of a word list, or a Path; got {line!r:.40}")


def parse_line(line: str) -> list[Entry]:
    """The entries on a line of a word list: none on a comment, several between semicolons."""
    if _is_plain(line):
        return [Entry(line)]
    entries: list[Entry] = []
    for row in re.split("[\r\n]", line):
        terms, notice = terms_of(row := row.strip())
        entries += map(parse_entry, terms)
        if notice and terms != (row,):  # a string that is kept whole needs no notice
            log.warning("%r %s", row[:40], notice)
    return entries


def parse_entry(line: str) -> Entry:
    """Parse `text = form, form :boost`, in which the forms and the boost are optional."""
    line = " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", line)).split())
    if control := _CONTROL.search(line):
        raise InputError(f"the entry holds {control[0]!r}, which is not text; remove it")

    boost = None
    if " :" in f" {line}":
        line, number = f" {line}".rsplit(" :", 1)
        boost = _parse_boost(number.strip())
    text, *after = (part.strip() for part in _EQUALS.split(line))
    forms = tuple(filter(None, (form.strip() for form in ",".join(after).split(","))))

    if not text:
        raise InputError("the entry has no word")
    if (longest := max(map(len, (text, *forms)))) > MAX_CHARACTERS:
        raise InputError(
            f"{text[:30]!r}: {longest:,} characters, and the limit is {MAX_CHARACTERS}; "
            "put one word or phrase on each line"
        )
    if any(part.startswith("=") or part.endswith("=") for part in (text, *forms)):
        raise InputError(f"{text!r}: an '=' too many; write it as in 'Nguyen = win, new yen'")
    if " :" in line or any(form.startswith(":") for form in forms):
        raise InputError(f"{text!r}: a boost comes once, at the end, as in 'Nguyen = win :4'")
    if after and not forms:
        raise InputError(f"{text!r}: no sounds-like form after '='")
    if len(forms) > MAX_FORMS:
        raise InputError(f"{text!r}: {len(forms)} sounds-like forms, and the limit is {MAX_FORMS}")
    return Entry(text, forms, boost)


def read_word_list(path: Path, content: bytes | None = None) -> list[Entry]:
    """The entries of a text file or a table, in order. If given, `content` replaces the file's."""
    rest = whole_lines(path, content)
    top = list(islice(rest, FIRST_ROWS))
    table = WordTable.find(first := [(number, line.strip()) for number, line in top])
    lines = ((f"{path}:{number}", line.strip()) for number, line in chain(top, rest))
    entries = list[Entry]()
    # Each kind of notice is logged once, with its first line, so that a long list gives only a few.
    counts, examples = Counter[str](), dict[str, str]()
    for where, line in table.terms(path, chain(top, rest)) if table else lines:
        if _is_plain(line):
            entries.append(Entry(line))
        else:
            try:
                terms, notice = Terms((line,)) if table else terms_of(line)
                entries += map(parse_entry, terms)
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
            if notice:
                counts[notice] += 1
                examples.setdefault(notice, f"{where}: {line[:40]!r}")
        if len(entries) > MAX_ENTRIES:
            raise InputError(f"{where}: over {MAX_ENTRIES:,} entries; shorten the list")

    for notice, count in counts.items():
        more = f" (the first of {count:,} such lines)" if count > 1 else ""
        log.warning("%s%s %s", examples[notice], more, notice)
    if not entries:
        log.warning("%s: the word list is empty", path)
    elif not table:
        _note_title(path, entries[0].text, first)
        if len(entries) > 1 and all(_BARE_WEIGHT.search(entry.text) for entry in entries):
            log.warning(
                "%s: every entry ends in a number, which is written out with it; "
                "write a boost as in 'Traefik :2'",
                path,
            )
    return entries


def _is_plain(line: str) -> bool:
    """Whether there is nothing to parse, as on nearly every line of a very long list."""
    return line.isascii() and line.isalpha() and len(line) <= MAX_CHARACTERS


def _note_title(path: Path, text: str, first: Sequence[NumberedLine]) -> None:
    """Warn if the first entry is a common heading, or a blank line parts it from the next two."""
    rows = [number for number, line in first if terms_of(line).terms]
    apart = len(rows) >= 3 and rows[1] - rows[0] > 1 and rows[2] - rows[1] == 1
    if rows and (apart or WORDS.fullmatch(heading_key(text))):
        # It may be a real entry, as "Word" is, and a stray entry does less harm than a lost one.
        notice = "%s:%d: %r is read as an entry; if it is a title row, put '# ' before it"
        log.warning(notice, path, rows[0], text)


def _parse_boost(number: str) -> float:
    try:
        boost = float(number)
    except ValueError:
        boost = math.nan
    if not abs(boost) <= MAX_BOOST:
        raise InputError(
            f"the boost {number[:30]!r} is not a number from {-MAX_BOOST:g} to {MAX_BOOST:g}; "
            "write it as in 'Traefik :4.5', or remove the space before a colon that is no boost"
        )
    return boost
