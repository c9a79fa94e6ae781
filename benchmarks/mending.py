"""Mending other recognisers' text: `python -m benchmarks.mending CORPORA RUNS [PART...]`.

The parts are `names`, `contacts`, `jargon`, `unsaid`, `time` and `extract`.
`faster_whisper_texts.py` fills RUNS.
"""

import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.neighbours import with_unsaid_words
from benchmarks.remembering import remembering
from benchmarks.systems import Compiler, Request
from wordctc import load
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.files import write_text
from wordctc.glossary.documents import read_document
from wordctc.glossary.scoring import Mentions
from wordctc.glossary.terms import extract_terms
from wordctc.metrics.wer import word_errors
from wordctc.recognition.mending import Speech, mend_file
from wordctc.recognition.recognizer import Options
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import read_word_list
from wordctc.transcript_files.reading import read_transcript

TDT = "nvidia/parakeet-tdt-0.6b-v3"
MANIFESTS = {"voices": "common-voice/dev.jsonl", "jargon": "jargon/pairs.jsonl"}
TDT_EVERY = {"voices": 4, "jargon": 1}  # clips
Texts = dict[str, str]  # by the utterance's id


class Bench:
    def __init__(self, corpora: Path, runs: Path) -> None:
        self.corpora, self.runs, self.model = corpora, runs, remembering(load())
        self.compiled = Compiler(self.model)
        manifests = [corpora / name for name in MANIFESTS.values()]
        self.utterances = {u.id: u for path in manifests for u in read_manifest(path)}
        self.records = {each["id"]: each for path in manifests for each in _records(path)}
        self.refused = 0

    def names(self) -> Iterator[str]:
        """Common Voice, with its names and with a list that is beside the point."""
        lists = {"its names": "common-voice/dev.names.txt", "contacts alone": "words/contacts.txt"}
        yield "| Text | List | Names missed | WER | Lines refused |"
        for system, texts in self._systems("voices"):
            yield f"| {system} | none | {self._errors(texts)} | |"
            for title, path in lists.items():
                self.refused = 0
                shared = tuple(read_word_list(self.corpora / path))
                mended = {id: self._mended(id, text, shared=shared) for id, text in texts.items()}
                yield f"| {system}, mended | {title} | {self._errors(mended)} | {self.refused} |"
        prompted, plain = self._texts("voices-hotwords"), self._texts("voices")
        for system, texts in {
            "": {id: plain[id] for id in prompted},
            ", `hotwords`": prompted,
            ", mended": {
                id: self._mended(id, plain[id], self.records[id]["names"]) for id in prompted
            },
        }.items():
            title = f"{len(prompted)} clips, {'each with its own names' if system else 'none'}"
            yield f"| faster-whisper{system} | {title} | {self._errors(texts)} | |"

    def jargon(self) -> Iterator[str]:
        """Synthetic speech. The list is a word's neighbour, or for a rescue the word itself."""
        yield "| Text | Spoiled | Misled | Rescued |"
        for system, texts in self._systems("jargon"):
            outcomes: dict[str, list[bool]] = {"spoiled": [], "misled": [], "rescued": []}
            for id, text in texts.items():
                word, neighbour = self.records[id]["word"], self.records[id]["neighbour"]
                cases = {"misled": neighbour, "rescued": word}
                for outcome, entry in (
                    {"spoiled": neighbour} if _has(text, word) else cases
                ).items():
                    if not _has(text, entry):
                        outcomes[outcome].append(_has(self._mended(id, text, [entry]), entry))
            yield f"| {system}, mended | {' | '.join(map(_count, outcomes.values()))} |"

    def unsaid(self) -> Iterator[str]:
        """The jargon's right text, with a word that nobody said beside each term."""
        outcomes = with_unsaid_words(self.model, self.corpora)
        yield "| Lines | Lost a word | Spoiled by the neighbour | Refused |"
        counts = outcomes.total(), outcomes["lost"], outcomes["spoiled"], outcomes["refused"]
        yield f"| {' | '.join(map(str, counts))} |"

    def contacts(self) -> Iterator[str]:
        """Right transcripts, which a list that is beside the point can only harm."""
        shared = tuple(read_word_list(self.corpora / "words/contacts.txt"))
        judged = {u.speaker for u in read_manifest(Path("data/train-judge-voices.jsonl"))}
        train = read_manifest(self.corpora / "common-voice/train.jsonl")
        sets = {
            "dev": read_manifest(self.corpora / MANIFESTS["voices"]),
            "train, speakers new to the judge": [u for u in train if u.speaker not in judged],
        }
        yield "| Common Voice's own text | WER with the contacts | Lines refused |"
        for name, utterances in sets.items():
            self.utterances.update((u.id, u) for u in utterances)
            self.refused = 0
            pairs = [(u.text, self._mended(u.id, u.text, shared=shared)) for u in utterances]
            yield f"| {name} | {_wer(pairs):.2f} | {self.refused} |"

    def time(self) -> Iterator[str]:
        """The processor's time for the dictation, with the model open and no frames cached."""
        folder, model = self.corpora / "dictation", load()
        whole = Utterance("dictation", folder / "dictation.opus")
        words = model.compile_words(read_word_list(folder / "glossary.txt"))
        model.transcribe("examples/sample.flac", add_words=words)
        began, reference = time.process_time(), (folder / "dictation.txt").read_text()
        model.transcribe(whole.path, add_words=words)
        yield "| The dictation | Seconds | Changes | WER |"
        yield f"| Transcribing | {time.process_time() - began:.1f} | | |"
        for path in sorted(self.runs.glob("dictation.*")):
            began, file = time.process_time(), read_transcript(path)
            speech = Speech.of(model.encoder, whole)
            mended = mend_file(model.decoder(Options(), words), speech, file, path.name)
            seconds, count = time.process_time() - began, len(mended.replacements)
            texts = " ".join(word.text for word in file.words), mended.transcript.text
            wers = " → ".join(f"{_wer([(reference, text)]):.2f}" for text in texts)
            yield f"| Mending {path.name} | {seconds:.1f} | {count} | {wers} |"

    def extract(self) -> Iterator[str]:
        """Beside the terms of the dictation's model-written glossary that its text has."""
        text, listed = (
            self.corpora / f"dictation/{name}.txt" for name in ("dictation", "glossary")
        )
        found = [entry.text for entry in extract_terms(read_document(text))]
        said = {t for t, _ in Mentions(read_word_list(listed)).find(plain_words(text.read_text()))}
        missed = [term for term in said if not _has(" ".join(found), term)]
        yield "| Terms found | Missed | Other entries |"
        others = [each for each in found if not any(_has(each, term) for term in said)]
        cells = f"{len(said) - len(missed)} of {len(said)}", ", ".join(missed), ", ".join(others)
        yield f"| {' | '.join(cells)} |"

    def _systems(self, name: str) -> Iterator[tuple[str, Texts]]:
        yield "faster-whisper", self._texts(name)
        if not (path := self.runs / f"{name}-tdt.jsonl").exists():
            utterances = read_manifest(self.corpora / MANIFESTS[name])[:: TDT_EVERY[name]]
            results = remembering(load(TDT)).transcribe_all(utterances)
            lines = ({"id": result.id, "text": result.transcript.text} for result in results)
            write_text(path, "".join(json.dumps(line) + "\n" for line in lines))
        yield "TDT", self._texts(f"{name}-tdt")

    def _texts(self, name: str) -> Texts:
        return {each["id"]: each["text"] for each in _records(self.runs / f"{name}.jsonl")}

    def _mended(self, id: str, text: str, own: Sequence[str] = (), shared: tuple = ()) -> str:
        words = self.compiled(Request(None, own, shared))
        try:
            return self.model.mend(self.utterances[id].path, text, add_words=words).text
        except InputError:
            self.refused += 1
            return text

    def _errors(self, texts: Texts) -> str:
        missed = [not _has(texts[id], name) for id in texts for name in self.records[id]["names"]]
        pairs = [(self.records[id]["text"], text) for id, text in texts.items()]
        return f"{_count(missed)} | {_wer(pairs):.2f}"


def _records(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def _plain(text: str) -> str:
    return " ".join(plain_words(text))


def _has(text: str, term: str) -> bool:
    return f" {_plain(term)} " in f" {_plain(text)} "


def _wer(pairs: Sequence[tuple[str, str]]) -> float:
    return word_errors((_plain(said), _plain(written)) for said, written in pairs).wer


def _count(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"


if __name__ == "__main__":
    bench = Bench(Path(sys.argv[1]), Path(sys.argv[2]))
    for part in sys.argv[3:] or ("names", "contacts", "jargon", "unsaid", "time", "extract"):
        heading = next(rows := getattr(bench, part)())
        print(f"\n{heading}\n{re.sub('[^|]+', '---', heading)}")
        for row in rows:
            print(row, flush=True)
