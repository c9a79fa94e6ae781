"""A stream beside the same audio as a file: `python -m benchmarks.live_audio CORPORA [PART...]`.

The parts are accuracy and delay; by default, both. The second runs in real time.
"""

import random
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.lists import Lists
from wordctc import audio
from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.stm import read_stm_corpus
from wordctc.corpus.utterance import Utterance
from wordctc.metrics.normalising import normalised
from wordctc.metrics.pairing import Pair
from wordctc.metrics.wer import word_errors
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Recognizer
from wordctc.recognition.streaming import Update
from wordctc.text.spelling import words_of

MANIFEST = Path("data/dev-quarter.jsonl")
BLOCK = SAMPLE_RATE // 10
PAUSE_SECONDS = 0.5  # between two words of the file's transcript


class Speech(NamedTuple):
    text: str
    samples: Samples

    @staticmethod
    def of(utterance: Utterance) -> "Speech":
        return Speech(" ".join(words_of(utterance.text or "")), utterance.read())

    def blocks(self) -> list[Samples]:
        return np.split(self.samples, range(BLOCK, len(self.samples), BLOCK))


def shuffled(manifest: Path) -> list[Utterance]:
    utterances = read_manifest(manifest)
    random.Random(0).shuffle(utterances)
    return utterances


def joined(minutes: float, manifest: Path = MANIFEST) -> Speech:
    """Utterances in a seeded order, end to end, so the speaker keeps changing."""
    supply, parts = map(Speech.of, shuffled(manifest)), list[Speech]()
    while sum(len(part.samples) for part in parts) < 60 * minutes * SAMPLE_RATE:
        parts.append(next(supply))
    return Speech(" ".join(p.text for p in parts), np.concatenate([p.samples for p in parts]))


def whole_sides(corpora: Path) -> list[Speech]:
    """Harper Valley's, with no help from the reference's times."""
    sides = defaultdict(list)
    for segment in read_stm_corpus(corpora / "harper-valley/ref.stm", None, Failures()):
        sides[segment.path] += words_of(segment.text or "")
    return [Speech(" ".join(words), audio.read(path)) for path, words in sides.items()]


def as_file(model: Recognizer, samples: Samples) -> str:
    return model.transcribe(samples, SAMPLE_RATE).text


def as_stream(model: Recognizer, samples: Samples) -> str:
    """The final words, which do not depend on the size of the blocks."""
    session = model.stream()
    return " ".join(u.text for u in session.feed(samples, provisional=False) + session.finish())


def wer(model: Recognizer, way: Callable[[Recognizer, Samples], str], said: list[Speech]) -> float:
    """After Whisper's normaliser, since "Mr" and "mister" are one word to a listener."""
    pairs = (normalised(Pair("", each.text, way(model, each.samples))) for each in said)
    return word_errors((pair.reference, pair.hypothesis) for pair in pairs).wer


def hundred(speech: Speech, lists: Lists) -> list[str]:
    """All its own rare words, and 100 distractors."""
    said = dict.fromkeys(speech.text.split())
    drawn = [word for word in random.Random(100).sample(lists.rare, 200) if word not in said]
    return [word for word in said if word not in lists.common] + drawn[:100]


def accuracy(model: Recognizer, speech: Speech, corpora: Path) -> None:
    print("| | Words | WER, file | WER, stream |\n|---|---|---|---|")
    for name, said in {"Joined": [speech], "Harper Valley": whole_sides(corpora)}.items():
        rates = " | ".join(f"{wer(model, way, said):.2f}" for way in (as_file, as_stream))
        print(f"| {name} | {sum(len(s.text.split()) for s in said):,} | {rates} |", flush=True)


def delay(model: Recognizer, speech: Speech, corpora: Path) -> None:
    """Pauses are found in the file's transcript, so one that the stream misses counts in full."""
    added = model.compile_words(hundred(speech, Lists(corpora)))
    session = model.stream(add_words=added)
    came, lags = list[tuple[float, Update]](), list[float]()
    began, cpu = time.perf_counter(), time.process_time()
    for count, block in enumerate(speech.blocks(), 1):
        due = count * BLOCK / SAMPLE_RATE
        time.sleep(max(0.0, began + due - time.perf_counter()))
        updates = session.feed(block)
        came += [(time.perf_counter() - began, update) for update in updates]
        lags.append(time.perf_counter() - began - due)
    last = session.finish()
    came += [(time.perf_counter() - began, update) for update in last]
    cores = (time.process_time() - cpu) / (time.perf_counter() - began)

    def reached(seconds: float, final: bool) -> float:
        """When an update first had a word that starts about then, or later."""
        fitting = ((t, u.words[-1]) for t, u in came if u.words and (u.final or not final))
        return next((t for t, word in fitting if word.start > seconds - 0.2), np.inf)

    words = model.transcribe(speech.samples, SAMPLE_RATE, add_words=added).words
    pauses = [(a, b) for a, b in pairwise(words) if b.start - a.end >= PAUSE_SECONDS]
    minute = 60 * SAMPLE_RATE // BLOCK
    rows = {
        "From a pause to its final words": [reached(a.start, True) - a.end for a, _ in pauses],
        "From the end of a pause to the first provisional word": [
            reached(b.start, False) - b.start for _, b in pauses
        ],
        "From the end of any word until it is final": [
            reached(w.start, True) - w.end for w in words
        ],
        "Lag behind the audio, first minute": lags[:minute],
        "Lag behind the audio, last minute": lags[-minute:],
        "Lag behind the audio, throughout": lags,
    }
    print("\n| Seconds | Cases | Median | 90th percentile | Longest |\n|---|---|---|---|---|")
    for name, seconds in rows.items():
        figures = np.percentile(seconds, [50, 90, 100], method="nearest")
        print(f"| {name} | {len(seconds):,} | {' | '.join(f'{s:.2f}' for s in figures)} |")
    finals = sum(update.final for _, update in came)
    print(f"\n{finals} final and {len(came) - finals} provisional updates, on {cores:.2f} cores")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, delay)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--manifest", type=Path, default=MANIFEST)
    parser.add_argument("--model")
    given = parser.parse_args()
    recognizer = load(given.model)
    with recognizer.sparing_cores():
        for wanted in given.parts:
            parts[wanted](recognizer, joined(given.minutes, given.manifest), given.corpora)
