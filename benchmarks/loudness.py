"""Speech that is easily lost, and noise: `python -m benchmarks.loudness [PART...]`.

The parts are quieter, far_quieter, pauses and answers; by default, all four. The last reads `ami`
from the folder that `WORDCTC_DATA` names.
"""

import os
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import LCSseq

from benchmarks.live_audio import MANIFEST, Speech, as_file, as_stream, shuffled, wer
from benchmarks.remembering import remembering
from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.audio.envelopes import TICK, decibels
from wordctc.corpus.failures import Failures
from wordctc.corpus.stm import read_stm_corpus
from wordctc.corpus.utterance import Utterance
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Recognizer
from wordctc.text.spelling import words_of

SPEECH_DB, HISS_DB = -23, -55  # mean powers, below full scale
SENTENCES, QUIETER_DB, FAR_QUIETER_DB = 30, (12, 15), 30
FAR_QUIETER_SENTENCES = 40
PAUSE_SECONDS, PAUSES = 6, 4  # each kind of noise fills that many pauses
ANSWER_SECONDS = 1.5  # the longest turn that counts as a short answer


def sentences(utterances: list[Utterance]) -> Iterator[Speech]:
    """The utterances of two to five seconds, at one level, with 0.1 s of quiet at each end."""
    for speech in map(Speech.of, utterances):
        ticks = speech.samples[: len(speech.samples) // TICK * TICK].reshape(-1, TICK)
        level = decibels(ticks, 5)
        first, *_, last = np.flatnonzero(level > level.max() - 30)
        if 200 <= len(ticks := ticks[max(0, first - 10) : last + 10]) <= 500:
            yield Speech(speech.text, ticks.ravel() / ticks.std() * 10 ** (SPEECH_DB / 20))


def over_hiss(*parts: Samples) -> Samples:
    whole = np.concatenate(parts)
    hiss = np.random.default_rng(0).normal(0, 10 ** (HISS_DB / 20), len(whole))
    return (whole + hiss).astype(np.float32)


def quieter(model: Recognizer, utterances: list[Utterance]) -> None:
    """The share of a quiet sentence's words that are found when it lies between two louder ones."""
    supply, said, hits = sentences(utterances), 0, np.zeros(3)
    for number in range(SENTENCES):
        before, quiet, after = next(supply), next(supply), next(supply)
        low = quiet.samples / 10 ** (QUIETER_DB[number % 2] / 20)
        whole, said = over_hiss(before.samples, low, after.samples), said + len(quiet.text.split())
        hits += [
            found(as_file(model, over_hiss(low)), quiet.text),
            found(as_file(model, whole), quiet.text, before.text, after.text),
            found(as_stream(model, whole), quiet.text, before.text, after.text),
        ]
    print("| Words | Alone | In a file | In a stream |\n|---|---|---|---|")
    print(f"| {said} | {' | '.join(f'{100 * each / said:.1f}' for each in hits)} |\n")


def found(transcript: str, text: str, before: str = "", after: str = "") -> int:
    """How many words of `text` are in a `transcript` that also covers `before` and `after`."""
    first, stop = len(before.split()), len(f"{before} {text}".split())
    blocks = LCSseq.opcodes(f"{before} {text} {after}".split(), words_of(transcript))
    right = (i for b in blocks if b.tag == "equal" for i in range(b.src_start, b.src_end))
    return sum(first <= i < stop for i in right)


def far_quieter(model: Recognizer, utterances: list[Utterance]) -> None:
    """WER of sentences end to end, with every other one turned down, in 16 bits."""
    said = [
        each for _, each in zip(range(FAR_QUIETER_SENTENCES), sentences(utterances), strict=False)
    ]
    low = [each.samples / 10 ** (i % 2 * FAR_QUIETER_DB / 20) for i, each in enumerate(said)]
    whole = Speech(" ".join(s.text for s in said), np.round(np.concatenate(low) * 2**15) / 2**15)
    rates = wer(model, as_file, said), wer(model, as_file, [whole]), wer(model, as_stream, [whole])
    print("| Words | Apart | In a file | In a stream |\n|---|---|---|---|")
    print(f"| {len(whole.text.split())} | {' | '.join(f'{rate:.2f}' for rate in rates)} |\n")


def noises(seed: int) -> dict[str, Samples]:
    """Synthetic noises of a room, each with a mean power of 1."""
    generator, count = np.random.default_rng(seed), PAUSE_SECONDS * SAMPLE_RATE
    white, t = generator.normal(size=count), np.arange(count) / SAMPLE_RATE
    rumble = np.convolve(white, np.hanning(40), "same")
    clicks = np.convolve(generator.random(count) < 4 / SAMPLE_RATE, np.exp(-t[:1600] * 60), "same")
    swell = np.sin(np.pi * t / generator.uniform(0.8, 2)) ** 4
    pitch = 2 * np.pi * np.cumsum(generator.uniform(90, 200) * (1 + 0.2 * np.sin(t))) / SAMPLE_RATE
    notes = 220 * 2 ** (generator.integers(-6, 12, 3 * PAUSE_SECONDS) / 12)
    kinds = {
        "Hiss": white,
        "Typing": white * clicks,
        "Knocks": rumble * clicks,
        "Breaths": np.convolve(white, np.hanning(8), "same") * swell,
        "A passing motor": _buzz(pitch) * swell,
        "A siren": _buzz(2 * np.pi * np.cumsum(700 + 250 * np.sin(5 * t)) / SAMPLE_RATE),
        "A vibrating telephone": _buzz(2 * np.pi * 170 * t) * (t % 1.5 < 0.6),
        "A tune": _buzz(2 * np.pi * notes[(3 * t).astype(int)] * t) * np.exp(-3 * (3 * t % 1)),
    }
    return {name: (sound / sound.std()).astype(np.float32) for name, sound in kinds.items()}


def _buzz(phase: np.ndarray) -> np.ndarray:
    return sum(np.sin(k * phase) / k for k in range(1, 9))


def pauses(model: Recognizer, utterances: list[Utterance]) -> None:
    """The words that start within a long pause, whose noise is 12 to 30 dB below the speech."""
    supply, counts = sentences(utterances), dict[str, list[int]]()
    for seed, down in enumerate(np.linspace(12, 30, PAUSES)):
        before, after = next(supply).samples, next(supply).samples
        start = len(before) / SAMPLE_RATE
        for name, noise in noises(seed).items():
            whole = over_hiss(before, noise * 10 ** ((SPEECH_DB - down) / 20), after)
            session = model.stream()
            live = session.feed(whole, provisional=False) + session.finish()
            for way, parts in enumerate(([model.transcribe(whole, SAMPLE_RATE)], live)):
                starts = [word.start - start for part in parts for word in part.words]
                inside = sum(0.2 < each < PAUSE_SECONDS - 0.5 for each in starts)
                counts.setdefault(name, [0, 0])[way] += inside
    print("| Words from | In a file | In a stream |\n|---|---|---|")
    for name, (file, stream) in counts.items():
        print(f"| {name} | {file} | {stream} |")


def short_turns(corpora: Path) -> list[Speech]:
    """AMI's short turns, each cut out at the reference's times. Other speakers may overlap them."""
    turns = read_stm_corpus(corpora / "ami/ref.stm", None, Failures())
    return [Speech.of(turn) for turn in turns if turn.duration < ANSWER_SECONDS]


def answers(model: Recognizer, _: list[Utterance]) -> None:
    """How many short turns give any words alone, and how many of their words are found."""
    turns = short_turns(Path(os.environ["WORDCTC_DATA"]))
    texts = [as_file(model, turn.samples) for turn in turns]
    hits = sum(found(text, turn.text) for text, turn in zip(texts, turns, strict=True))
    said = sum(len(turn.text.split()) for turn in turns)
    print("| Turns | With any words | Words | Found |\n|---|---|---|---|")
    print(f"| {len(turns)} | {sum(map(bool, texts))} | {said} | {hits} |\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quieter, far_quieter, pauses, answers)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--manifest", type=Path, default=MANIFEST)
    parser.add_argument("--model")
    parser.add_argument("--remember", action="store_true", help="cache the encoder's outputs")
    given = parser.parse_args()
    recognizer = remembering(load(given.model)) if given.remember else load(given.model)
    for wanted in given.parts:
        parts[wanted](recognizer, shuffled(given.manifest))
