"""A CSV or TSV file of recordings and their texts. Common Voice's lists are such tables."""

from collections.abc import Sequence
from pathlib import Path

from wordctc.corpus.audio_files import CORPUS_SUFFIXES, Recording
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import stretch
from wordctc.corpus.folders import locate
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.spreadsheet import TEXT_HEADINGS, Table, table_rows
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.progress import track
from wordctc.text.table import MAX_TITLE_ROWS, Row

CLIP_HEADINGS = {
    "path": (
        *("path", "audiofilepath", "audiopath", "filepath", "filename", "wavfilename", "wavpath"),
        *("audiofilename", "audiofile", "file", "audio", "wav", "clip", "recording"),
    ),
    "text": (*TEXT_HEADINGS, "wrd", "words"),
    "id": ("id", "uttid", "utteranceid"),
    "speaker": ("speaker", "speakerid", "clientid", "spkid", "spk", "speakername"),
    "start": ("start", "starttime", "offset"),
    "end": ("end", "endtime"),
    "duration": ("duration",),
}


def read_clip_table(path: Path, audio: Path | None, failures: Failures) -> list[Utterance]:
    """Read the table at `path`. Relative paths in it start from `audio`, or else its folder."""
    rows = table_rows(path)
    table = Table.under_heading(rows, CLIP_HEADINGS, "path", "text") or _two_columns(path, rows)
    utterances: dict[str, Utterance] = {}
    for where, cells in track(table.rows, "Checking audio"):
        with failures.caught():
            utterance = _utterance(where, table.values(where, cells), audio or path.parent)
            if utterances.setdefault(utterance.id, utterance) is not utterance:
                raise InputError(f"{where}: {utterance.id} is already on an earlier line")
    return list(utterances.values())


def read_common_voice(table: Path, failures: Failures) -> list[Utterance]:
    """Read a Common Voice `table`, such as validated.tsv, that lies beside its `clips` folder."""
    if table.exists() and not (clips := table.parent / "clips").is_dir():
        raise InputError(f"{clips}: no such folder; Common Voice keeps its clips beside its lists")
    return read_clip_table(table, table.parent / "clips", failures)


def prepare_common_voice(folder: Path, out: Path, failures: Failures) -> None:
    """Write a manifest into `out` for each of a language `folder`'s train, dev and test lists."""
    tables = [folder / f"{name}.tsv" for name in ("train", "dev", "test")]
    if not any(map(Path.exists, tables)):
        raise InputError(f"{folder}: no train.tsv; name a language's folder, or its validated.tsv")
    for table in filter(Path.exists, tables):
        write_manifest(out / f"{table.stem}.jsonl", read_common_voice(table, failures))


def _two_columns(path: Path, rows: Sequence[Row]) -> Table:
    """A table with no heading row. It may have a title, and then only a path and a text a row."""
    for number, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        is_audio = [cell.lower().endswith(CORPUS_SUFFIXES) for cell in cells]
        if any(is_audio[:2]) and not any(cells[2:]):
            column = is_audio.index(True)
            return Table(rows[number:], {"path": column, "text": 1 - column}, 2)
        if any(cells[1:]):  # so this is no title
            break
    raise InputError(f"{path}: expected a heading row that names the columns `path` and `text`")


def _utterance(where: str, values: dict[str, str], folder: Path) -> Utterance:
    if not (name := values["path"]) or "\0" in name:
        raise InputError(f"{where}: no path on this line")
    if not (text := " ".join(values["text"].split())):
        raise InputError(f"{where}: no text on this line")
    recording = Recording.open(locate(where, name.replace("\\", "/"), folder))
    start, end, length = (values.get(k, "").replace(",", ".") for k in ("start", "end", "duration"))
    # A duration with no start is ignored, since its unit is unknown.
    offset, duration = stretch(where, start or "0", end, length if start else "")
    recording.check_start(where, offset)
    id = values.get("id") or name + (f"@{offset}" if offset else "")
    speaker = values.get("speaker") or None
    return Utterance(id, recording.path, text, offset, duration, speaker=speaker)
