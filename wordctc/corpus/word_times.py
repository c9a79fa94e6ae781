"""When each word was said, from a CTM or from a table with a heading row."""

from pathlib import Path

from wordctc.corpus.ctm import CtmWord, read_ctm
from wordctc.corpus.fields import stretch
from wordctc.corpus.spreadsheet import Table, table_rows
from wordctc.errors import InputError
from wordctc.text.table import TOTAL

_FILES = ("recording", "filename", "file", "audiofilepath", "audiofilename")
TIME_HEADINGS = {
    "recording": (*_FILES, "utterance", "id"),
    "word": ("word", "text", "label"),
    "start": ("start", "starttime", "begin", "offset"),
    "end": ("end", "endtime", "stop"),
    "duration": ("duration",),
    "channel": ("channel",),
}


def read_word_times(path: Path) -> list[CtmWord]:
    """The words of a `.ctm` file, or else of a table, whose words may have an empty `channel`."""
    if path.suffix.lower() == ".ctm":
        return read_ctm(path)
    rows = table_rows(path)
    table = Table.under_heading(rows, TIME_HEADINGS, "recording", "word", "start")
    if not (table and table.columns.keys() & {"end", "duration"}):
        raise InputError(
            f"{path}: expected a .ctm file, or a table whose heading row names the columns "
            "recording, word, start, and end or duration"
        )
    words, (_, heading) = [], rows[-len(table.rows) - 1]
    for where, cells in table.rows:
        row = table.values(where, cells)
        recording, word = row["recording"], row["word"]
        if cells == heading or _is_total(cells, recording, word):
            continue
        start, duration = stretch(where, row["start"], row.get("end", ""), row.get("duration", ""))
        if duration is None:
            raise InputError(f"{where}: no end or duration on this line")
        words.append(CtmWord(recording, row.get("channel", ""), start, duration, word, where=where))
    return words


def _is_total(cells: list[str], recording: str, word: str) -> bool:
    """Whether this is a spreadsheet's row of sums. The spoken word "total" has a recording."""
    if not TOTAL.search(next(filter(None, cells))):
        return False
    return not recording or not any(map(str.isalpha, word)) or bool(TOTAL.fullmatch(recording))
