"""When each word was said, from a CTM or from a table with a heading row."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.fields import located_lines, seconds, span
from wordctc.corpus.spreadsheet import columns_of, csv_rows
from wordctc.errors import InputError
from wordctc.text.table import MAX_TITLE_ROWS, TOTAL

_FILES = ("recording", "filename", "file", "audiofilepath", "audiofilename")
HEADINGS = {  # what each column may be called, in order of preference
    "recording": (*_FILES, "utterance", "id"),
    "word": ("word", "text", "label"),
    "start": ("start", "starttime", "begin", "offset"),
    "end": ("end", "endtime", "stop"),
    "duration": ("duration",),
    "channel": ("channel",),
}
NAMES = ("recording", "word")


@dataclass(frozen=True)
class TimedWord:
    """A word and its times, in seconds from the start of the recording."""

    where: str
    recording: str
    channel: str  # empty where the file does not say
    word: str
    start: float
    end: float


def read_word_times(path: Path) -> list[TimedWord]:
    """The words of a `.ctm` file, or else of a table, in the file's order."""
    lines = list(located_lines(path))
    if path.suffix.lower() == ".ctm":
        return [_from_ctm(where, line) for where, line in lines if not line.startswith(";;")]
    for number, heading in enumerate(islice(lines, MAX_TITLE_ROWS + 1)):
        for separator in ",;\t":
            named = (columns := columns_of(heading[1].split(separator), HEADINGS)).keys()
            if named >= {*NAMES, "start"} and named & {"end", "duration"}:
                return _from_table(lines[number:], columns)
    raise InputError(
        f"{path}: expected a .ctm file, or a table whose heading row names the columns "
        "recording, word, start, and end or duration"
    )


def _from_ctm(where: str, line: str) -> TimedWord:
    word = CtmWord.parse(where, line)
    end = word.start + word.duration
    return TimedWord(where, word.recording, word.channel, word.word, word.start, end)


def _from_table(lines: list[tuple[str, str]], columns: dict[str, int]) -> list[TimedWord]:
    (_, heading), *rows = csv_rows(lines)
    words = []
    for where, cells in rows:
        if not any(cells) or cells == heading or _is_total(cells, columns):
            continue
        if len(cells) <= max(columns.values()) or any(cells[len(heading) :]):
            raise InputError(f"{where}: {len(cells)} cells, but the heading has {len(heading)}")
        row = {name: cells[column] for name, column in columns.items()}
        if "end" in row:
            start, end = span(where, row["start"], row["end"])
        else:
            start = seconds(where, "the start", row["start"])
            end = start + seconds(where, "the duration", row["duration"])
        channel = row.get("channel", "")
        words.append(TimedWord(where, row["recording"], channel, row["word"], start, end))
    return words


def _is_total(cells: list[str], columns: dict[str, int]) -> bool:
    """Whether this is a spreadsheet's row of sums. The spoken word "total" has a recording."""
    recording, word = ("".join(cells[n : n + 1]) for n in map(columns.__getitem__, NAMES))
    if not TOTAL.search(next(filter(None, cells))):
        return False
    return not recording or not any(map(str.isalpha, word)) or bool(TOTAL.fullmatch(recording))
