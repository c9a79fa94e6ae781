"""A CSV or TSV file of recordings and their texts. Common Voice's lists are such tables."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from wordctc.corpus.audio_files import SUFFIXES, Recording
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import seconds, span
from wordctc.corpus.folders import locate
from wordctc.corpus.spreadsheet import TEXT_HEADINGS, columns_of, table_rows
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.progress import track
from wordctc.text.table import MAX_TITLE_ROWS, Row

HEADINGS = {  # best first, and written without case, spaces or punctuation
    "path": (
        *("path", "audiofilepath", "audiopath", "filepath", "filename", "wavfilename", "wavpath"),
        *("audiofilename", "audiofile", "file", "audio", "wav", "clip", "recording"),
    ),
    "text": (*TEXT_HEADINGS[:4], "wrd", "words"),
    "id": ("id", "uttid", "utteranceid"),
    "speaker": ("speaker", "speakerid", "clientid", "spkid", "spk", "speakername"),
    "start": ("start", "starttime", "offset"),
    "end": ("end", "endtime"),
    "duration": ("duration",),
}
COMMON_VOICE_SETS = ("train", "dev", "test")


def read_clip_table(table: Path, audio: Path | None, failures: Failures) -> list[Utterance]:
    """Read `table` as utterances. Relative paths start from `audio`, or the table's folder."""
    rows = [row for row in table_rows(table) if any(row[1])]
    first, columns, width = _layout(table, rows)
    utterances: dict[str, Utterance] = {}
    for where, cells in track(rows[first:], "Checking audio"):
        with failures.caught():
            if any(cells[width:]):
                raise InputError(f"{where}: more than {width} columns; put the text in quotes")
            values = {name: cells[place] for name, place in columns.items() if place < len(cells)}
            utterance = _utterance(where, values, audio or table.parent)
            if utterances.setdefault(utterance.id, utterance) is not utterance:
                raise InputError(f"{where}: {utterance.id} is already on an earlier line")
    return list(utterances.values())


def read_common_voice(table: Path, failures: Failures) -> list[Utterance]:
    """Read a Common Voice `table`, such as validated.tsv, that lies beside its `clips` folder."""
    if table.exists() and not (clips := table.parent / "clips").is_dir():
        raise InputError(f"{clips}: no such folder; Common Voice keeps its clips beside its lists")
    return read_clip_table(table, table.parent / "clips", failures)


def _layout(table: Path, rows: Sequence[Row]) -> tuple[int, dict[str, int], int]:
    """The first row of data, the place of each column that is read, and how many there are."""
    top = [cells for _, cells in islice(rows, MAX_TITLE_ROWS + 1)]
    for number, cells in enumerate(top):
        if (columns := columns_of(cells, HEADINGS)).keys() >= {"path", "text"}:
            return number + 1, columns, max(place for place, cell in enumerate(cells, 1) if cell)
    for number, cells in enumerate(top):  # with at most a title, two columns can only be these
        is_audio = [cell.lower().endswith(SUFFIXES) for cell in cells]
        is_first = not any(any(row[1:]) for row in top[:number])
        if any(is_audio[:2]) and is_first and not any(cells[2:]):
            return number, {"path": is_audio.index(True), "text": 1 - is_audio.index(True)}, 2
        if any(is_audio):
            break
    raise InputError(f"{table}: expected a heading row that names the columns `path` and `text`")


def _utterance(where: str, values: dict[str, str], folder: Path) -> Utterance:
    if not (name := values.get("path")) or "\0" in name:
        raise InputError(f"{where}: no path on this line")
    if not (text := " ".join(values.get("text", "").split())):
        raise InputError(f"{where}: no text on this line")
    recording = Recording.open(locate(where, name.replace("\\", "/"), folder))
    offset, duration = _stretch(where, values)
    recording.check_start(where, offset)
    id = values.get("id") or name + (f"@{offset}" if offset else "")
    return Utterance(
        id, recording.path, text, offset, duration, speaker=values.get("speaker") or None
    )


def _stretch(where: str, values: dict[str, str]) -> tuple[float, float | None]:
    """A row's offset and duration. A duration with no start is ignored: its unit is unknown."""
    start, end, duration = (
        values.get(key, "").replace(",", ".") for key in ("start", "end", "duration")
    )
    if end:
        first, last = span(where, start or "0", end)
        return first, round(last - first, 6)
    if not start:
        return 0.0, None
    first = seconds(where, "the start", start)
    return first, seconds(where, "the duration", duration) if duration else None
