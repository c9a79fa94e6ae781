"""Speed and memory: `python -m benchmarks.speed CORPORA [PART...]`; by default, all the parts.

The speech is the utterances of dev-quarter, joined into one file and repeated where need be.
"""

import itertools
import os
import random
import re
import subprocess
import sys
import tempfile
import time
import wave
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from benchmarks import exported
from benchmarks.lists import Lists, read_samples
from benchmarks.processes import WORDCTC, Process, run
from benchmarks.systems import MODES, greedy, plain
from wordctc import audio, load
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.config import PARAKEET, PINNED
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.parakeet import Parakeet
from wordctc.metrics.wer import word_errors
from wordctc.recognition.recognizer import Options
from wordctc.runtime.devices import cpu_threads
from wordctc.runtime.graph import Graph
from wordctc.training.segments import timed_segments
from wordctc.vocabulary.row_index import EXACT_UP_TO

QUARTER = Path("data/dev-quarter.jsonl")
CLIP, GLOSSARY = "examples/clinic.flac", "examples/glossary.txt"
TDT = "nvidia/parakeet-tdt-0.6b-v3"
STARTS = 3
MULTIPLICATIONS = 7.2e9  # in the encoder's layers, for a second of speech
HEADER = "| Seconds | × real time | Peak GB | WER |\n|---|---|---|---|---|"


class Joined:
    """A WAV file of the fewest utterances from the start that last so long."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.path, self.utterances, self.seconds = folder / "speech.wav", [], 0.0
        with wave.open(str(self.path), "wb") as file:
            file.setparams((1, 2, audio.SAMPLE_RATE, 0, "NONE", ""))
            for utterance in itertools.cycle(read_manifest(QUARTER)):
                if self.seconds >= seconds:
                    break
                file.writeframes((32767 * utterance.read().clip(-1, 1)).astype("<i2").tobytes())
                self.seconds = file.tell() / audio.SAMPLE_RATE
                self.utterances.append(utterance)

    def wer(self, printed: str) -> float:
        text = re.sub(r"(?m)^.*\t", "", printed)  # a manifest's lines start with their ids
        return word_errors([(" ".join(u.text or "" for u in self.utterances), text)]).wer

    def row(self, name: str, *command: str | Path) -> str:
        return self.cells(name, run([*command, self.path]))

    def cells(self, name: str, process: Process) -> str:
        printed, took, gigabytes = process
        figures = f"{took:.1f} | {self.seconds / took:.1f} | {gigabytes:.2f}"
        return f"| {name} | {figures} | {self.wer(printed):.2f} |"


def headline(corpora: Path, folder: Path, seconds: float = 1200) -> None:
    """Whole processes of wordctc and of the exported peer: one clip, then many `seconds`."""
    ours, theirs = [*WORDCTC, "transcribe"], exported.command()
    starts = {
        "wordctc, with a glossary": [*ours, CLIP, "--words", GLOSSARY],
        "wordctc on TDT, with a glossary": [*ours, CLIP, "--words", GLOSSARY, "--model", TDT],
        "onnx-asr, with no word list": [*theirs, CLIP],
    }
    # They take turns, since a machine's speed drifts. The first round only fills the caches.
    rounds = [[_costs(command)[1] for command in starts.values()] for _ in range(1 + STARTS)]
    print("| From start to text | Seconds | CPU seconds | Peak GB |\n|---|---|---|---|")
    for name, costs in zip(starts, np.median(rounds[1:], axis=0), strict=True):
        print(f"| {name} |", *(f"{cost:.2f} |" for cost in costs), flush=True)

    (words := folder / "words.txt").write_text("\n".join(Lists(corpora).rare[::20][:10_000]))
    speech = Joined(folder, seconds)
    write_manifest(manifest := folder / "speech.jsonl", speech.utterances)
    commands = {
        "wordctc, with 10,000 words": [*ours, "--words", words, manifest],
        "onnx-asr, with no word list": [*theirs, *(each.path for each in speech.utterances)],
    }
    limits, results = [_int8_limit(folder)], []
    for command in commands.values():
        results.append(_costs(command))
        limits.append(_int8_limit(folder))
    limit = speech.seconds * np.min(limits, axis=0)
    columns = "Seconds | Share of the limit | CPU seconds | Share of the limit | Peak GB | WER"
    print(f"\n| {speech.seconds:.0f} s of speech | {columns} |\n{'|---' * 7}|")
    print(f"| The int8 limit | {limit[0]:.1f} | | {limit[1]:.1f} | | | |")
    for name, (text, (*took, gigabytes)) in zip(commands, results, strict=True):
        shares = (
            f"{own:.1f} | {least / own:.0%} |" for own, least in zip(took, limit, strict=True)
        )
        print(f"| {name} |", *shares, f"{gigabytes:.2f} | {speech.wer(text):.2f} |")


def _costs(command: list[str | Path]) -> tuple[str, tuple[float, float, float]]:
    """What a process printed, and its seconds, CPU seconds and peak gigabytes."""
    before, (text, seconds, gigabytes), after = os.times(), run(command), os.times()
    cpu = after.children_user + after.children_system
    return text, (seconds, cpu - before.children_user - before.children_system, gigabytes)


def _int8_limit(folder: Path) -> tuple[float, float]:
    """The seconds and CPU seconds that bare int8 products take at best for a second of speech."""
    rng, rows, (inner, outer), repeats = np.random.default_rng(0), 375, (1024, 4096), 30
    with open(folder / "weights.bin", "wb") as weights:
        graph = Graph(weights)
        product = graph("MatMulInteger", "x", rng.integers(-63, 64, (inner, outer), np.int8))
        first_row = graph("Cast", graph("Slice", product, [0], [1]), to=onnx.TensorProto.FLOAT)
        graph.save(folder / "bare.onnx", {"x": onnx.TensorProto.UINT8}, {"y": first_row})
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_threads()
    session = onnxruntime.InferenceSession(folder / "bare.onnx", options)
    inputs, marks = {"x": rng.integers(256, size=(rows, inner), dtype=np.uint8)}, []
    for _ in range(7):
        for _ in range(repeats):
            session.run(None, inputs)
        marks.append((time.perf_counter(), time.process_time()))
    best = np.diff(marks, axis=0).min(axis=0)
    return tuple(best * MULTIPLICATIONS / (repeats * rows * inner * outer))


def install(corpora: Path, folder: Path) -> None:
    """The size of a new environment with no extra, with pip itself and all the bytecode."""
    subprocess.run([sys.executable, "-m", "venv", environment := folder / "plain"], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", "."], check=True)
    kibibytes = int(subprocess.check_output(["du", "-sk", environment]).split()[0])
    print(f"A plain install takes {kibibytes * 1024 / 1e6:.0f} MB.")


def precision(corpora: Path, folder: Path) -> None:
    """The int8 encoder and the published one, on forty minutes of utterances."""
    model, speech = load(), Joined(folder, 2400)
    write_manifest(manifest := folder / "speech.jsonl", speech.utterances)
    published = Parakeet(PARAKEET, PINNED[PARAKEET])
    published.batch_size = 2  # batches go through `transformers`
    published.name += "-float32"
    print("\n| WER | The encoder, greedy | wordctc | `--no-rescore` |\n|---|---|---|---|")
    for name, encoder in (("int8", model.encoder), ("float32", published)):
        samples = read_samples(encoder, manifest)
        columns = [[greedy(model, sample.frames) for sample in samples]]
        columns += [plain(model, samples, options) for options in MODES.values()]
        print(f"| {name} |", *(f"{speech.wer(' '.join(texts)):.2f} |" for texts in columns))


def long(corpora: Path, folder: Path) -> None:
    """One hour in a file, beside the same utterances apart; then ten hours."""
    model, speech = load(), Joined(folder, 3600)
    samples = read_samples(model.encoder, QUARTER)[: len(speech.utterances)]
    print(f"apart: WER {speech.wer(' '.join(plain(model, samples, Options()))):.2f}")
    print(f"\n| One file {HEADER}")
    print(speech.row("1 hour", *WORDCTC, "transcribe"), flush=True)
    print(Joined(folder, 36_000).row("10 hours", *WORDCTC, "transcribe"), flush=True)


def lists(corpora: Path, folder: Path) -> None:
    """What a long list costs a run on one clip, and what one more word costs a call."""
    rare, speech = Lists(corpora).rare, Joined(folder, 5)
    print(f"\n| Words added {HEADER}")
    print(speech.row("none", *WORDCTC, "transcribe"))
    for size in (10_000, 1_000_000):
        (folder / "words.txt").write_text("\n".join(_made_up(rare, size)))
        for when in ("the first time", "again")[: 1 + (size > EXACT_UP_TO)]:
            command = *WORDCTC, "transcribe", "--words", folder / "words.txt"
            print(speech.row(f"{size:,}, {when}", *command), flush=True)

    model, words = load(), _made_up(rare, 100_050)
    frames = cached_frames(model.encoder, speech.utterances[0])

    def decode(*more: str) -> None:
        if more:
            model.add_words(more)
        model.decoder(Options())(frames)

    decode(*words[:100_000])
    pairs = [(_seconds(decode), _seconds(decode, word)) for word in words[100_000:]]
    alone, adding = 1000 * np.median(pairs, axis=0)
    print(
        f"\nWith 100,000 words, a search takes {alone:.1f} ms; adding one first, {adding:.1f} ms."
    )


def times(corpora: Path, folder: Path) -> None:
    """The errors of the words' starts and ends, against the Montreal Forced Aligner's."""
    model, errors = load(), []
    samples, decoder = read_samples(model.encoder, QUARTER), model.decoder(Options())
    written = {s.utterance: decoder(s.frames).words for s in samples}
    table = corpora / "word-times/dev-clean.csv"
    for utterance, said in timed_segments(list(written), table, Failures()):
        same = [(w.start, w.end) for w in written[utterance] if w.text == (said.text or "").lower()]
        errors += sorted((np.abs(np.subtract(pair, _bounds(said))) for pair in same), key=sum)[:1]
    start, end = 1000 * np.median(errors, axis=0)
    print(
        f"{len(errors)} words: median errors of {start:.0f} ms at the start, {end:.0f} at the end"
    )


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def _bounds(word: Utterance) -> tuple[float, float]:
    return word.offset, word.offset + (word.duration or 0)


def _made_up(rare: list[str], count: int) -> list[str]:
    """Spellings from the start of one rare word and the end of another, which no cache has seen."""
    words: dict[str, None] = {}
    while len(words) < count:
        first, second = random.choices(rare, k=2)
        words[first[: len(first) // 2 + 1] + second[len(second) // 2 :]] = None
    return list(words)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (headline, install, precision, long, lists, times)}
    os.environ.pop("OMP_NUM_THREADS", None)  # Every process is to use all the cores.
    run([*WORDCTC, "transcribe", "examples/sample.flac"])  # warms the caches
    with tempfile.TemporaryDirectory() as scratch:
        for wanted in sys.argv[2:] or parts:
            parts[wanted](Path(sys.argv[1]), Path(scratch))
