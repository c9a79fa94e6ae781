"""Speed and memory: `python -m benchmarks.speed CORPORA [PART...]`; by default, all the parts.

The speech is the utterances of dev-quarter, joined into one file and repeated where need be.
"""

import itertools
import random
import re
import subprocess
import sys
import tempfile
import time
import timeit
import wave
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from benchmarks.lists import Lists, read_samples
from benchmarks.processes import WORDCTC, Process, run
from benchmarks.server_load import ALONE, latencies
from benchmarks.servers import started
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
from wordctc.runtime.graph import WEIGHTS, Graph
from wordctc.training.segments import timed_segments
from wordctc.vocabulary.row_index import EXACT_UP_TO

QUARTER = Path("data/dev-quarter.jsonl")
BASELINE = "0fd363c"  # a commit that still transcribed with PyTorch
CLIP = [Path("examples/clinic.flac").resolve(), "--words", Path("examples/glossary.txt").resolve()]
MODELS = {"default": [], "TDT": ["--model", "nvidia/parakeet-tdt-0.6b-v3"]}
STARTS, REQUESTS = 5, 15
STOCK = f"""
import sys, torch, transformers
from pathlib import Path
from wordctc import audio
from wordctc.corpus.manifest import read_manifest
recognise = transformers.pipeline(
    "automatic-speech-recognition", "{PARAKEET}", revision="{PINNED[PARAKEET]}", dtype=torch.float32
)
for utterance in read_manifest(Path(sys.argv[1])):
    print(recognise(audio.read(utterance.path))["text"])
"""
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


def targets(corpora: Path, folder: Path) -> None:
    """Each figure that has a target, beside the baseline's. They are measured in turns."""
    (baseline := folder / BASELINE).mkdir()
    archive = subprocess.check_output(["git", "archive", BASELINE, "wordctc"])
    subprocess.run(["tar", "-x", "-C", baseline], input=archive, check=True)
    sources = baseline, Path.cwd()

    def row(name: str, target: str, figures: Iterable[str]) -> None:
        print(f"| {name} | {target} | {' | '.join(figures)} |", flush=True)

    print(f"| | Target | {BASELINE} | Now |\n|---|---|---|---|")
    row("A plain install", "700 MB", ["not measured", f"{_installed_bytes(folder) / 1e6:.0f} MB"])
    for name, model in MODELS.items():
        command = *WORDCTC, "transcribe", *CLIP, *model
        rounds = [[run(command, source)[1:] for source in sources] for _ in range(1 + STARTS)]
        medians = np.median(rounds[1:], axis=0)  # the first round only fills the caches
        figures = (f"{seconds:.2f} s, {gigabytes:.1f} GB" for seconds, gigabytes in medians)
        row(f"Start to text, {name}", f"{medians[0, 0] / 2:.2f} s", figures)

    speech, command = _twenty_minutes(corpora, folder)
    rates, processes = [_int8_rate(folder)], []
    for source in sources:
        processes.append(run(command, source))
        rates.append(_int8_rate(folder))
    least = MULTIPLICATIONS * speech.seconds / max(rates)
    figures = (
        f"{least / s:.0%} ({s:.1f} s, WER {speech.wer(text):.2f})" for text, s, _ in processes
    )
    row(f"Twenty minutes with 10,000 words, of the int8 limit ({least:.1f} s)", "75%", figures)

    with started(source=baseline) as before, started() as now:
        both = latencies([before, now], Lists(corpora), REQUESTS)
    for case in list(both[0])[1:]:
        figures = (f"{medians[case] / medians[ALONE]:.2f}" for medians in both)
        row(
            f"A request over its encoder's {1000 * both[0][ALONE]:.0f} ms: {case.lower()}",
            "1.2",
            figures,
        )


def stock(corpora: Path, folder: Path) -> None:
    """The twenty minutes of `targets`, beside the `transformers` pipeline on the same encoder."""
    speech, ours = _twenty_minutes(corpora, folder)
    print(f"\n| {speech.seconds:.0f} s {HEADER}")
    theirs = sys.executable, "-c", STOCK, ours[-1]
    for name, command in (("`transformers` pipeline", theirs), ("wordctc", ours)):
        print(speech.cells(name, run(command)), flush=True)


def _twenty_minutes(corpora: Path, folder: Path) -> tuple[Joined, list[str | Path]]:
    """Separate utterances, and the command that transcribes them with 10,000 words added."""
    (words := folder / "words.txt").write_text("\n".join(Lists(corpora).rare[::20][:10_000]))
    speech = Joined(folder, 1200)
    write_manifest(manifest := folder / "speech.jsonl", speech.utterances)
    return speech, [*WORDCTC, "transcribe", "--words", words, manifest]


def _installed_bytes(folder: Path) -> int:
    """Of a new environment with no extra, with pip itself and all the bytecode."""
    subprocess.run([sys.executable, "-m", "venv", environment := folder / "plain"], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", "."], check=True)
    return int(subprocess.check_output(["du", "-sk", environment]).split()[0]) * 1024


def _int8_rate(folder: Path) -> float:
    """Multiplications a second in bare int8 products, on all the cores, in their best second."""
    with open(folder / WEIGHTS, "wb") as weights:
        graph = Graph(weights)
        product = graph(
            "MatMulInteger", "x", np.random.default_rng(0).integers(-63, 64, (1024, 4096), np.int8)
        )
        graph.save(
            folder / "bare.onnx",
            {"x": onnx.TensorProto.UINT8},
            {"y": graph("Cast", graph("Slice", product, [0], [1]), to=1)},
        )
    session = onnxruntime.InferenceSession(folder / "bare.onnx")
    inputs = {"x": np.random.default_rng(0).integers(256, size=(375, 1024), dtype=np.uint8)}
    best = min(timeit.repeat(lambda: session.run(None, inputs), number=60, repeat=6))
    return 60 * 375 * 1024 * 4096 / best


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
    parts = {part.__name__: part for part in (targets, stock, precision, long, lists, times)}
    run([*WORDCTC, "transcribe", "examples/sample.flac"])  # warms the caches
    with tempfile.TemporaryDirectory() as scratch:
        for wanted in sys.argv[2:] or parts:
            parts[wanted](Path(sys.argv[1]), Path(scratch))
