"""LibriSpeech: `speaker/chapter/`, with a file for each utterance and one `.trans.txt`."""

from pathlib import Path

from wordctc.corpus.audio_files import CorpusFiles
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import read_table
from wordctc.corpus.folders import walk
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.progress import track


def read_librispeech(folder: Path, failures: Failures) -> list[Utterance]:
    """The utterances under a subset's folder, by id."""
    files = list(walk(folder))
    chapters = [path for path in files if path.name.lower().endswith(".trans.txt")]
    if not chapters:
        raise InputError(
            f"{folder}: no .trans.txt files; name a subset's folder, such as dev-clean"
        )
    transcripts: dict[str, tuple[str, str]] = {}
    for chapter in chapters:
        with failures.caught():
            transcripts |= read_table(chapter)

    corpus = CorpusFiles(folder, files)
    for id in sorted(corpus.audio.keys() - {id.lower() for id in transcripts}):
        failures.add(f"{corpus.audio[id][0]}: no transcript")
    utterances = []
    for id, (_, text) in track(sorted(transcripts.items()), "Checking audio"):
        with failures.caught():
            utterances.append(Utterance(id, corpus.open(id).path, text, speaker=id.split("-")[0]))
    return utterances
