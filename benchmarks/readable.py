"""Published recognisers with added words: `python -m benchmarks.readable CORPORA RUNS [PART...]`.

The parts are tdt, whisper, default, traps, languages, times and long; by default, all.
`RUNS` keeps the texts of the stock `transformers` models.
"""

import csv
import json
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import stock
from benchmarks.processes import WORDCTC, run
from benchmarks.remembering import remembering
from benchmarks.safety import KINDS, TDT, WHISPER
from benchmarks.speed import QUARTER, Joined
from wordctc import Transcript, load
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.metrics.normalising import normalised
from wordctc.metrics.pairing import Pair
from wordctc.metrics.wer import align, count, split_errors, word_errors
from wordctc.progress import track
from wordctc.text.spelling import plain_words

# Steps between the clips that are used, where all would take too long.
STOCK_EVERY, CONTACTS_EVERY, QUARTER_EVERY = {TDT: 3, WHISPER: 6}, 3, 5
HEADER = "| WER | Normalised | As written | Other words | Names found |\n" + "|---" * 6 + "|"

Listen = Callable[[Sequence[str]], Transcript]  # one utterance, with any list


class System:
    """A model that encodes each utterance once, however many lists are tried on it."""

    def __init__(self, name: str | None) -> None:
        self.model = remembering(load(name))
        self._compiled = cache(self.model.compile_words)

    def listen(self, utterance: Utterance) -> Listen:
        path = utterance.path
        return lambda words: self.model.transcribe(path, add_words=self._compiled(tuple(words)))


class Voices:
    """One of Common Voice's sets, with its names."""

    def __init__(self, corpora: Path, name: str, every: int = 1) -> None:
        manifest = corpora / f"common-voice/{name}.jsonl"
        self.utterances, self.names = (
            read_manifest(manifest)[::every],
            _lines(manifest, ".names.txt"),
        )
        self.said = [json.loads(line)["names"] for line in _lines(manifest)[::every]]

    def texts(self, system: System, *lists: Sequence[str]) -> list[tuple[str, ...]]:
        """For each list, every utterance's text."""
        heard = (system.listen(utterance) for utterance in track(self.utterances, "decoding"))
        return list(
            zip(*([listen(words).text for words in lists] for listen in heard), strict=True)
        )

    def row(self, name: str, texts: Sequence[str]) -> str:
        written = [(u.text or "", text) for u, text in zip(self.utterances, texts, strict=True)]
        plain = [(_plain(said), _plain(heard)) for said, heard in written]
        spoken = (normalised(Pair("", *pair)) for pair in written)
        straight = ([text.replace("’", "'").split() for text in pair] for pair in written)
        others = {word for pair in plain for text in pair for word in text.split()}
        others -= {word for entry in self.names for word in plain_words(entry)}
        found = [  # the sets list "Wagner" where the reference has "Wagner's"
            any(name in f" {said} " and name in f" {heard} " for name in _forms(entry))
            for entries, (said, heard) in zip(self.said, plain, strict=True)
            for entry in entries
        ]
        errors = (
            word_errors(plain),
            word_errors((pair.reference, pair.hypothesis) for pair in spoken),
            count(step for pair in straight for step in align(*pair)),
            split_errors(plain, others)[0],
        )
        rates = " | ".join(f"{each.wer:.2f}" for each in errors)
        return f"| {name} | {rates} | {sum(found)} of {len(found)} ({np.mean(found):.1%}) |"


def with_lists(corpora: Path, name: str | None) -> Iterator[str]:
    """With no list, with the names that are said, and with a list that is beside the point."""
    dev, some = Voices(corpora, "dev"), Voices(corpora, "dev", CONTACTS_EVERY)
    system, contacts = System(name), _lines(corpora / "words/contacts.txt")
    yield f"\n| {name or 'The default model'} {HEADER}"
    yield from map(dev.row, ("no list", "names"), dev.texts(system, (), dev.names))
    yield from map(some.row, ("some, no list", "some, contacts"), some.texts(system, (), contacts))


def tdt(corpora: Path, runs: Path) -> Iterator[str]:
    yield from with_lists(corpora, TDT)
    yield from _stock_rows(corpora, runs, TDT, stock.tdt(TDT))


def whisper(corpora: Path, runs: Path) -> Iterator[str]:
    yield from with_lists(corpora, WHISPER)
    recognise = stock.whisper(WHISPER, Voices(corpora, "dev").names)
    yield from _stock_rows(corpora, runs, WHISPER, recognise)


def default(corpora: Path, runs: Path) -> Iterator[str]:
    return with_lists(corpora, None)


def languages(corpora: Path, runs: Path) -> Iterator[str]:
    system, contacts = System(TDT), _lines(corpora / "words/contacts.txt")
    for language in ("fr", "es"):
        voices = Voices(corpora, language)
        lists = {"no list": (), "names": voices.names, "contacts": contacts}
        yield f"\n| {language} {HEADER}"
        yield from map(voices.row, lists, voices.texts(system, *lists.values()))


def traps(corpora: Path, runs: Path) -> Iterator[str]:
    """A trap counts if its word is right with no list, and spoils if it changes the text."""
    yield f"\n| Spoilt | {' | '.join(KINDS)} |\n" + "|---" * 5 + "|"
    sets = {
        "Common Voice": Voices(corpora, "dev").utterances,
        "dev-quarter": read_manifest(QUARTER)[::QUARTER_EVERY],
    }
    for name, (speech, utterances) in product((TDT, WHISPER), sets.items()):
        spoilt = spoils(corpora, System(name), utterances)
        counts = (f"{sum(spoilt[kind])} of {len(spoilt[kind])}" for kind in KINDS)
        yield f"| {name}, {speech} | {' | '.join(counts)} |"


def spoils(corpora: Path, system: System, utterances: Sequence[Utterance]) -> dict[str, list[bool]]:
    set_for, spoilt = defaultdict(list), defaultdict(list)
    for trap in csv.DictReader(_lines(corpora / "words/traps.tsv"), delimiter="\t"):
        set_for[trap["id"]].append(trap)
    for utterance in track([u for u in utterances if u.id in set_for], "traps"):
        listen = system.listen(utterance)
        unlisted = plain_words(listen(()).text)
        steps = align(plain_words(utterance.text or ""), unlisted)
        for trap in set_for[utterance.id]:
            if (trap["said"],) * 2 in steps:
                spoilt[trap["kind"]].append(plain_words(listen([trap["entry"]]).text) != unlisted)
    return spoilt


def times(corpora: Path, runs: Path) -> Iterator[str]:
    """Against the Montreal Forced Aligner, on every tenth utterance of dev-quarter."""
    aligned = defaultdict(list)
    for row in csv.DictReader(_lines(corpora / "word-times/dev-clean.csv")):
        aligned[row["filename"], row["word"]].append((float(row["start"]), float(row["end"])))
    for name in (TDT, WHISPER):
        system = System(name)
        errors = [
            min(np.abs(np.subtract(pairs, (word.start, word.end))).tolist(), key=sum)
            for utterance in read_manifest(QUARTER)[::10]
            for word in system.listen(utterance)(()).words
            if (pairs := aligned.get((utterance.id, _plain(word.text))))
        ]
        start, end = 1000 * np.median(errors, axis=0)
        yield f"{name}: {len(errors)} words, median errors of {start:.0f} and {end:.0f} ms"


def long(corpora: Path, runs: Path) -> Iterator[str]:
    """Whole processes: two minutes in turns with the default model, and then an hour."""
    yield "\n| One file | Seconds of CPU | Peak GB | WER |\n" + "|---" * 4 + "|"
    with tempfile.TemporaryDirectory() as scratch:
        for seconds, models in ((120, [None, TDT]), (3600, [TDT])):
            speech = Joined(Path(scratch), seconds)
            said = _plain(" ".join(u.text or "" for u in speech.utterances))
            for model in models:
                before = _cpu_seconds()
                done = run([*WORDCTC, "transcribe", *["--model", model] * bool(model), speech.path])
                wer = word_errors([(said, _plain(done.output))]).wer
                figures = f"{_cpu_seconds() - before:.1f} | {done.gigabytes:.2f} | {wer:.2f}"
                yield f"| {model or 'default'}, {speech.seconds:.0f} s | {figures} |"


def _stock_rows(corpora: Path, runs: Path, model: str, recognise: stock.Recognise) -> Iterator[str]:
    dev = Voices(corpora, "dev", STOCK_EVERY[model])
    yield f"\n| Beside `transformers`, {len(dev.utterances)} clips {HEADER}"
    yield from map(dev.row, ("no list", "names"), dev.texts(System(model), (), dev.names))
    texts = stock.kept(runs / f"{Path(model).name}.jsonl", dev.utterances, recognise)
    yield from (dev.row(name, [each[name] for each in texts]) for name in texts[0])


def _forms(name: str) -> list[str]:
    return [f" {_plain(name)}{ending} " for ending in ("", "'s")]


def _cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def _lines(path: Path, suffix: str | None = None) -> tuple[str, ...]:
    return tuple(path.with_suffix(suffix or path.suffix).read_text(encoding="utf-8").splitlines())


def _plain(text: str) -> str:
    return " ".join(plain_words(text))


if __name__ == "__main__":
    parts = {p.__name__: p for p in (tdt, whisper, default, traps, languages, times, long)}
    for wanted in sys.argv[3:] or parts:
        for line in parts[wanted](Path(sys.argv[1]), Path(sys.argv[2])):
            print(line, flush=True)
