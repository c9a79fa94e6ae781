"""Whole processes beside the stock pipeline: `python -m benchmarks.speed CORPORA [MINUTES]`.

The speech is utterances of dev-quarter joined into one file, 40 minutes of them by default.
"""

import os
import subprocess
import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

from benchmarks.lists import Lists
from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.config import PARAKEET, PINNED
from wordctc.metrics.wer import word_errors

STOCK = f"""
import sys, torch, transformers
from pathlib import Path
from wordctc import audio
recognise = transformers.pipeline(
    "automatic-speech-recognition", "{PARAKEET}", revision="{PINNED[PARAKEET]}", dtype=torch.float32
)
samples, step = audio.read(Path(sys.argv[1])), 30 * audio.SAMPLE_RATE
print(*(recognise(samples[i : i + step])["text"] for i in range(0, len(samples), step)))
"""


def measure(name: str, command: list[str], said: str, seconds: float) -> str:
    """A table's row for one whole process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    assert process.stdout
    heard = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    took = time.perf_counter() - started
    if status:
        raise subprocess.CalledProcessError(status, command)
    wer, gigabytes = word_errors([(said, heard)]).wer, usage.ru_maxrss * 1024 / 1e9
    return f"| {name} | {took:.1f} | {seconds / took:.1f} | {gigabytes:.2f} | {wer:.2f} |"


def joined(seconds: float) -> tuple[Samples, str]:
    """The fewest utterances from the start that last so long, and their text."""
    samples, texts = [], []
    for utterance in read_manifest(Path("data/dev-quarter.jsonl")):
        samples.append(utterance.read())
        texts.append(utterance.text or "")
        if sum(map(len, samples)) >= seconds * SAMPLE_RATE:
            break
    return np.concatenate(samples), " ".join(texts)


def compare(folder: Path, seconds: float, words: list[str]) -> None:
    samples, said = joined(seconds)
    speech, seconds = str(folder / "speech.wav"), len(samples) / SAMPLE_RATE
    with wave.open(speech, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((32767 * samples.clip(-1, 1)).astype("<i2").tobytes())
    ours = ["-m", "wordctc", "transcribe", speech]
    if words:
        (folder / "words.txt").write_text("\n".join(words))
        ours += ["--words", str(folder / "words.txt")]
    print(
        f"\n| {seconds:.0f} s, {len(words):,} words added | Seconds | × real time | Peak GB | WER |"
    )
    print("|---|---|---|---|---|")
    print(measure("`transformers` pipeline, float32", ["-c", STOCK, speech], said, seconds))
    print(measure("wordctc", ours, said, seconds), flush=True)


if __name__ == "__main__":
    warm_up = [sys.executable, "-m", "wordctc", "transcribe", "examples/sample.flac"]
    subprocess.run(warm_up, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), 5, [])
        minutes = float(sys.argv[2]) if sys.argv[2:] else 40
        compare(Path(scratch), 60 * minutes, Lists(Path(sys.argv[1])).rare[::20][:10_000])
