"""Finding the entries on a line of a word list, among its bullets, comments and quotes."""

import re
from typing import NamedTuple

from wordctc.errors import InputError

MAX_LINE_CHARACTERS = 20_000  # a spreadsheet can end a row with 16,383 empty cells

INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")  # pasted in from web pages

_ONLY_WORDS = re.compile(r"\w+(?:[ '’-]\w+)*")
_EMPTY_CELLS = re.compile(r'(?:(?:"")?[,;|\s])*')
_LAYOUT = re.compile(r"```[^`]*|sep=|[-=*_|:\s]{3,}|[-*•]|\d+[.)]")  # `sep=` is Excel's own note
_MARKERS = re.compile(
    r"(?:[•◦▪▫‣⁃●○■□►➢→✓✔☐☑\uf0a7\uf0b7]\s*"  # the last two are Word's, from its symbol fonts
    r"|[-*+–—·>]\s+|[-–—](?=[^\W\d]{2})|o\t|\[[ xX]\]\s+"
    r"|\d+(?:\.\d+)*(?:[.)]\s+|\t(?=\D))|\d{1,3}(?:[.)](?=[^\W\d]{2})|(?::| [-–])\s+(?=\D))"
    r"|\(?(?:\d+|[a-zA-Z]|[ivx]+)\)\s+|\[\d+\]\s+|(?:[ivx]{2,}\.\s|[a-zA-Z]\.\t)\s*)*"
)
_EMPHASIS = re.compile(r"(?<!\S)(\*\*|\*|`)(\w[^*`]*)\1(?!\w)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"|\'((?:[^\']|\'\')*)\'|“([^“”]*)”|‘([^‘’]*)’')
_ENTRY_TAIL = re.compile(r"\s[=:]|=\s")  # where the sounds-like forms or the boost begin
_JSON = re.compile(r"""[\[{]\s*(?:["'{]|$)""")

_HASHTAG = r"#(?:\d|[A-Z][a-z]+[A-Z\d])"  # #1 and #MeToo, but not a word that was commented out
_COMMENT = re.compile(rf"(?:^|\s)(?:(?!{_HASHTAG})#|//|--(?:\s|$))|(?<=[a-z]{{3}})#\s+\D")
_GLOSS = re.compile(r"\s\([a-z]{2}[^()]*\)$|(?:\s[-–—]|(?<=\S):)\s+(?=[a-z]{2}|an? ).*")
_WEIGHT = re.compile(
    r"(?<=\S)(?:(?:[:,;]\s*|[=|^]| *\t\s*| \| )[-+]?(?:\d{1,2}|100)(?:\.\d+)?| \(\d\d?\.\d+\))$"
)
_ENDS_IN_NUMBER = re.compile(r"(?<!\S)[\d.:,]+$")

# People put a space after a comma, except inside a number (1,000; 2,4-D). Spreadsheets never do.
_NEXT_COLUMN = re.compile(r"\t|[;|]\S|(?<!\d),\S|,[^\s\d]")
_LOCANTS = re.compile(r"\b\w'?(?:,\w'?){1,9}-")  # N,N-dimethyl
_SEMICOLON = re.compile(r"\s*;\s+|\s+[|•]\s+")
_NUMBERED_RUN = re.compile(r"1[.)]\s.*\s2[.)]\s")
_COMMA = re.compile(
    r"\s*,\s+(?!(?:Jr|Sr|Inc|Ltd|LLC|LLP|Co|Esq|M\.?D|Ph\.?D|II|III|IV)\b)|\s*[，、]\s*"
)
_DOUBTFUL = re.compile(r"^#|^[a-z]\. |\s[-–—]\s|\s\(.*\)$")

_ARROW = re.compile(
    r"\s?(?:(<[-=]{1,3}|[←⟵⇐])|[-–—=]{1,3}>|[→⟶⇒➔➜➡↦])\ufe0f?\s?"
)  # group: leftward
_TOKEN_MARK = "▁"  # starts a word in SentencePiece's tokens
_TOKEN_SETTINGS = re.compile(r"\s[:#@].*")  # sherpa-onnx's boost, threshold and label
# Names and terms have "of", "and" and "the", but hardly ever one of these in lower case.
_CLAUSE = re.compile(
    r"(?<!\S)(?:is|are|was|were|has|have|had|will|would|should|we|you|they|she|he|please)(?!\S)"
)
SHORTEST_SENTENCE, LONGEST_TERM = 4, 8  # words; the second counts only those in lower case

_QUOTE = "put it in double quotes"
COMMENT = f"is read as a comment; if it is an entry, {_QUOTE}"
HEADING = f"is read as a heading and left out; if it is an entry, {_QUOTE}"
NOTE = f"is read without the note at its end; if that is part of the entry, {_QUOTE}"
SEVERAL = f"is read as several entries; if it is one, {_QUOTE}"
ONE = f"is read as one entry, commas included; give each entry a line, or if it is one, {_QUOTE}"
WHOLE = f"is written out whole; put '# ' before a comment, or if it is all one entry, {_QUOTE}"
REPLACEMENT = "is read as 'right = wrong': what its arrow points to is written, for the other side"
TOKENS = "is read as another recogniser's tokens, which are joined into words with no boost"
WEIGHT = (
    "is read without its weight, since each tool has its own scale; "
    f"write a boost as in 'Traefik :2', or if the number is part of the entry, {_QUOTE}"
)


class Terms(NamedTuple):
    """A line's entries, each as `text = form, form :boost`."""

    terms: tuple[str, ...] = ()
    notice: str | None = None  # how the line was read, if it could have been meant in another way


def terms_of(line: str) -> Terms:
    """Split `line` into entries, without its bullet, number, comment, quotes and empty cells."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"over {MAX_LINE_CHARACTERS:,} characters; put one word or phrase on each line"
        )
    if _ONLY_WORDS.fullmatch(line) and not _is_prose(line):
        return Terms((line,))
    # Each run of white space becomes one character, or the patterns would take quadratic time.
    line = re.sub(r"\s+", lambda gap: "\t" if "\t" in gap[0] else " ", INVISIBLE.sub("", line))
    line = _without_empty_cells(line)
    if not line or _LAYOUT.fullmatch(line):
        return Terms()
    if _NUMBERED_RUN.match(line):
        line = re.sub(r"[,;]?\s(?=\d+[.)]\s)", "; ", line)
    line = line[_matched(_MARKERS, line) :]
    if quoted := _quoted_terms(line):
        return quoted
    if line.startswith(_TOKEN_MARK):
        return _converted(line)
    if comment := _COMMENT.search(line):
        if not comment.start():
            return Terms((), COMMENT if _is_one_tag(line) else None)
        line = _without_empty_cells(line[: comment.start()])
    line = _EMPHASIS.sub(r"\2", line)
    return _converted(line) if has_other_syntax(line) else _bare_terms(line)


def has_other_syntax(line: str) -> bool:
    """Whether `line` is in another tool's syntax: a replacement with an arrow, or tokens."""
    return _TOKEN_MARK in line or bool(_ARROW.search(line))


def protected(term: str) -> str:
    """A line that is read back as exactly `term`, with no notice. It is quoted if it has to be."""
    double = '"' + term.replace('"', '""') + '"'
    for line in (term, double):
        try:
            if terms_of(line) == Terms((term,)):
                return line
        except InputError:
            continue
    return "'" + term.replace("'", "''") + "'"


def _quoted_terms(line: str) -> Terms | None:
    """The entry of a line that starts with quotes. Nothing inside them is list syntax."""
    if not (quoted := _QUOTED.match(line)):
        if line.startswith('"') and not line.startswith('"#'):
            raise InputError(f"{line[:40]!r} opens a quote and does not close it on the same line")
        return Terms() if line.startswith('"#') else None
    inside = "".join(quoted.groups("")).replace(line[0] * 2, line[0]).strip()
    if line.startswith('"#') and not (_is_one_tag(inside) or re.match(_HASHTAG, inside)):
        return Terms()  # a comment that a spreadsheet has put in quotes
    after = _COMMENT.split(line[quoted.end() :], maxsplit=1)[0]
    if not _without_empty_cells(after):
        return Terms((inside,) if inside else ())
    if _ARROW.match(after):
        return None
    if _WEIGHT.fullmatch(f'"{after.rstrip()}', 1):
        return Terms((inside,), WEIGHT)
    if _ENTRY_TAIL.match(after):
        return Terms((inside + after,))
    if after.lstrip(" ")[0] in ",;\t":
        raise _columns(line)
    return None  # "Weird Al" Yankovic


def _converted(line: str) -> Terms:
    """Convert a line in another tool's syntax to the entry that it stands for."""
    if line.startswith(_TOKEN_MARK):
        words = "".join(_TOKEN_SETTINGS.sub("", line).split()).replace(_TOKEN_MARK, " ")
        return Terms((words.strip(),), TOKENS)
    if _TOKEN_MARK in line:
        raise InputError(f"{line[:40]!r} holds another recogniser's tokens; write plain words")
    before, points_left, after, *more = _ARROW.split(line)
    if not (before or more):  # a bullet
        return _bare_terms(after) if after else Terms()
    after, colon, boost = after.partition(" :")
    right, wrong = (before, after) if points_left else (after, before)
    terms = _bare_terms(right).terms if right and not more else ()
    if len(terms) != 1 or not wrong or after.startswith(">") or _ENTRY_TAIL.search(before + after):
        raise InputError(
            f"{line[:40]!r} is no single replacement; give each a line, as 'right = wrong, wrong'"
        )
    forms = ", ".join(_unquoted(form.strip()) for form in re.split("[,;|]", wrong))
    return Terms((f"{_unquoted(terms[0])} = {forms}{colon}{boost}",), REPLACEMENT)


def _is_prose(term: str) -> bool:
    """Whether a term reads as a sentence. One with a form or a boost is always an entry."""
    words = term.split()
    if len(words) < SHORTEST_SENTENCE or _ENTRY_TAIL.search(term):
        return False
    plain = sum(map(str.islower, words))
    ended = term.endswith((".", "?", "!")) and 2 * plain > len(words)
    return ended or plain > LONGEST_TERM or bool(_CLAUSE.search(term))


def _bare_terms(line: str) -> Terms:
    if _JSON.match(line):
        raise InputError(f"{line[:40]!r} looks like JSON; put one word or phrase on each line")
    if line.endswith(":") and not _ENTRY_TAIL.search(line):
        return Terms((), HEADING)
    notice = None
    if (gloss := _GLOSS.search(line)) and not _ENTRY_TAIL.search(line):
        if gloss[0][0] == ":" and re.search("[,;]", gloss[0]):
            raise InputError(
                f"{line[:40]!r} may be a heading with its entries, or an entry with a note; "
                "put one word or phrase on each line, and '# ' before anything else"
            )
        line, notice = line[: gloss.start()].rstrip(), NOTE

    parts = _parts(line)
    if any(map(_is_prose, parts)):
        raise InputError(
            f"{line[:40]!r} reads as a sentence; give each of its terms a line, put '# ' before "
            f"a comment, or if it is one entry, {_QUOTE}"
        )
    terms = tuple(_without_weight(part) for part in parts)
    texts = [_ENTRY_TAIL.split(term)[0].strip() for term in terms]
    if any(_NEXT_COLUMN.search(_LOCANTS.sub("", text)) for text in texts):
        raise _columns(line)
    if terms != parts:
        return Terms(terms, WEIGHT)
    if len(terms) > 1:
        return Terms(terms, SEVERAL)
    if len(_COMMA.findall(texts[0])) > _is_firm(texts[0]):  # Smith, Jones & Co leaves no doubt
        return Terms(terms, ONE)
    return Terms(terms, notice or (WHOLE if _DOUBTFUL.search(texts[0]) else None))


def _parts(line: str) -> tuple[str, ...]:
    """The line cut at its semicolons or, where they do not belong to a name, at its commas."""
    whole = _without_weight(line)
    text = _ENTRY_TAIL.split(whole)[0]
    if len(parts := _SEMICOLON.split(whole)) > 1:
        doubtful = "=" in parts[0] and "=" not in parts[1]  # a second form, or a second entry?
    elif len(parts := _COMMA.split(whole)) == 1:
        return (line,)
    elif " :" in parts[0] and "=" not in whole:
        doubtful = False
    elif _is_name(text, whole) or not _COMMA.search(text):
        return (line,)
    else:
        doubtful = text != whole  # whose form or boost is it?
    if doubtful:
        raise InputError(
            f"{line[:40]!r} may be one entry or several; give each entry a line, with commas "
            f"between its sounds-like forms, or if it is one, {_QUOTE}"
        )
    parts[-1] = re.sub(r"^(?:and|or) |(?<=[a-z]{4})\.$", "", parts[-1]) + line[len(whole) :]
    unmarked = (part[_matched(_MARKERS, part) :] for part in parts if part)
    return tuple(_unquoted(term) for part in unmarked for term in _parts(part))


def _is_name(text: str, term: str) -> bool:
    """Whether the commas in `text` belong to a name, as in `Smith, John`, a firm or a title."""
    parts = _COMMA.split(text)
    proper = all(part != part.lower() or part.isdecimal() for part in parts)
    unweighted = all(_without_weight(part) == part for part in parts)
    return proper and unweighted and (len(parts) == 2 or _is_firm(text) or text != term)


def _is_firm(text: str) -> bool:
    return " & " in text.rpartition(",")[2]


def _is_one_tag(line: str) -> bool:
    return bool(re.fullmatch(r"#\w+", _ENTRY_TAIL.split(line)[0]))


def _without_weight(term: str) -> str:
    if not (weight := _WEIGHT.search(term)) or _ENTRY_TAIL.search(term):
        return term
    text = term[: weight.start()]
    # John 3:16 and 2,4 are text. Windows 11:2.0 has a weight, and so has anything before a tab.
    in_number = _ENDS_IN_NUMBER.search(text) and "\t" not in weight[0]
    has_letters = any(map(str.isalpha, text))
    return text if has_letters and not (in_number and "." not in weight[0]) else term


def _unquoted(part: str) -> str:
    return "".join(quoted.groups("")) if (quoted := _QUOTED.fullmatch(part)) else part


def _without_empty_cells(row: str) -> str:
    row = row[_matched(_EMPTY_CELLS, row) :]
    return row[: len(row) - _matched(_EMPTY_CELLS, row[::-1])]


def _matched(pattern: re.Pattern[str], text: str) -> int:
    """The number of characters that `pattern` matches at the start of `text`."""
    return found.end() if (found := pattern.match(text)) else 0


def _columns(line: str) -> InputError:
    return InputError(
        f"{line[:40]!r} looks like several columns; give each entry a line, or the file a heading "
        f"row such as 'word,sounds like,boost', or if it is one entry, {_QUOTE}"
    )
