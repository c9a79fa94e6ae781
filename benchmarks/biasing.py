"""Added words beside pyctcdecode's hotwords: `python -m benchmarks.biasing CORPORA [TABLE...]`.

The tables are hard, names, misleading and speed; by default, all of them. `benchmarks.safety` has
dev-quarter.
"""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.lists import Lists, Sample, read_samples
from benchmarks.systems import MODES, decode, decoders, greedy, peer, plain
from recipes.voices import HELD_OUT_VOICE, pronounced, speak
from wordctc.corpus.utterance import Utterance
from wordctc.files import numbered_lines
from wordctc.metrics.wer import word_errors
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Recognizer
from wordctc.text.spelling import words_of
from wordctc.text.wordlist import read_word_list
from wordctc.training.respelling import pronunciations

NAMES = Path(__file__).parents[1] / "lexicons/names.tsv"
MISLEADING = NAMES.with_name("misleading.txt")
CARRIERS = (
    "Please write {} on the form.",
    "I think she said {} just now.",
    "We talked about {} all morning.",
    "Could you look up {} for me?",
)


def hard(model: Recognizer, lists: Lists) -> None:
    samples = _hundred_words(model, lists, "dev-hard")
    print(lists.row("the encoder, greedy", samples, [greedy(model, s.frames) for s in samples]))
    for mode, options in MODES.items():
        print(lists.row(f"{mode}, no list", samples, plain(model, samples, options)))


def names(model: Recognizer, lists: Lists) -> None:
    rows = [line.split("\t") for _, line in numbered_lines(NAMES)][1:]
    wanted, _, sentences = zip(*rows, strict=True)
    samples = _spoken(model, sentences, sentences)
    _recall("200 names", wanted, samples, _texts(model, samples, wanted))


def misleading(model: Recognizer, lists: Lists) -> None:
    """The voice is given each word's pronunciation, which it would not guess either."""
    wanted, phones = [entry.text for entry in read_word_list(MISLEADING)], pronunciations()
    frames = list(zip(cycle(CARRIERS), wanted))
    sayings = [frame.format(pronounced(phones[word][0])) for frame, word in frames]
    samples = _spoken(model, [frame.format(word) for frame, word in frames], sayings)
    texts = _texts(model, samples, wanted)
    # A sounds-like form takes the dictionary's place, and this one adds nothing.
    spelt = _texts(model, samples, [f"{word} = {word}" for word in wanted], peers=False)
    texts |= {f"{mode}, without the dictionary": each for mode, each in spelt.items()}
    _recall("200 misleading spellings", wanted, samples, texts)


def _spoken(model: Recognizer, sentences: Sequence[str], sayings: Sequence[str]) -> list[Sample]:
    utterances = [Utterance(p.stem, p) for p in speak(sayings, HELD_OUT_VOICE, Path("data/names"))]
    return [
        Sample(utterance, words_of(sentence), model.encoder)
        for utterance, sentence in zip(utterances, sentences, strict=True)
    ]


def _texts(
    model: Recognizer, samples: Sequence[Sample], lines: Sequence[str], peers: bool = True
) -> dict[str, list[str]]:
    """Each system's text for each sample, with all the lines on its list."""
    texts = {}
    if peers:
        texts["the encoder, greedy"] = [greedy(model, sample.frames) for sample in samples]
        texts["pyctcdecode"] = peer(model, samples, [list(map(str.lower, lines))] * len(samples))[0]
    for mode, options in MODES.items():
        decoder = model.decoder(options, lines)
        texts[mode] = [decoder(sample.frames).text for sample in samples]
    return texts


def _recall(
    title: str, wanted: Sequence[str], samples: Sequence[Sample], systems: dict[str, list[str]]
) -> None:
    """Each sample says one of the words. A false alarm is a listed word that was not said."""
    listed = [name.lower() for name in wanted]
    print(f"\n| {title}, synthetic speech | Recall | False alarms | WER |\n|---|---|---|---|")
    for system, texts in systems.items():
        found = false = 0
        for name, text in zip(listed, texts, strict=True):
            heard = Counter(word for word in words_of(text) if word in listed)
            found += name in heard
            false += heard.total() - (name in heard)
        wer = word_errors(zip((" ".join(s.words) for s in samples), texts, strict=True)).wer
        print(f"| {system} | {100 * found / len(listed):.1f} | {false} | {wer:.2f} |")


def speed(model: Recognizer, lists: Lists) -> None:
    """From posteriors to text, so wordctc's time includes its word head and its lexicon."""
    samples = read_samples(model.encoder, Path("data/dev-quarter.jsonl"))[::10]
    heard = sum(len(sample.frames) for sample in samples) * model.encoder.frame_seconds
    print("\n| N = 1,000 | WER | U-WER | B-WER | Search, s | × real time | Rows, s |")
    print("|---|---|---|---|---|---|---|")
    texts, seconds = peer(model, samples, lists.each(samples, 1000))
    print(lists.row("pyctcdecode", samples, texts), f"{seconds:.1f} | {heard / seconds:.1f} | |")
    for mode, options in MODES.items():
        model.decoder(options)  # loads the lexicon's rows
        started = time.perf_counter()
        prepared = list(decoders(model, samples, options, lists, 1000))
        ready = time.perf_counter()
        texts = decode(model, iter(prepared))
        seconds = time.perf_counter() - ready
        times = f"{seconds:.2f} | {heard / seconds:.0f} | {ready - started:.2f} |"
        print(lists.row(mode, samples, texts), times)


def _hundred_words(model: Recognizer, lists: Lists, name: str) -> list[Sample]:
    samples = read_samples(model.encoder, Path(f"data/{name}.jsonl"))
    print(f"\n| {name} | WER | U-WER | B-WER |\n|---|---|---|---|")
    texts, _ = peer(model, samples, lists.each(samples, 100))
    print(lists.row("pyctcdecode, N = 100", samples, texts))
    for mode, options in MODES.items():
        texts = decode(model, decoders(model, samples, options, lists, 100))
        print(lists.row(f"{mode}, N = 100", samples, texts), flush=True)
    return samples


if __name__ == "__main__":
    tables = {table.__name__: table for table in (hard, names, misleading, speed)}
    recognizer, benchmark = load(), Lists(Path(sys.argv[1]))
    for wanted_table in sys.argv[2:] or tables:
        tables[wanted_table](recognizer, benchmark)
