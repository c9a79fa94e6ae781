"""Accuracy beside the encoder's own output: `python -m benchmarks.accuracy CORPORA`."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.lists import Lists, Sample, read_samples
from benchmarks.systems import MODES, decode, decoders, greedy, plain, wers
from wordctc.metrics.wer import align
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Recognizer
from wordctc.recognizers.word_head.ngram import NgramModel

TRIGRAM = Path("data/trigram.arpa")


def read_speech(model: Recognizer, samples: Sequence[Sample], lists: Lists) -> None:
    print("| dev-quarter | WER | U-WER | B-WER |\n|---|---|---|---|")
    print(lists.row("the encoder, greedy", samples, [greedy(model, s.frames) for s in samples]))
    for mode, options in MODES.items():
        print(lists.row(mode, samples, plain(model, samples, options)), flush=True)


def common_voice(model: Recognizer, manifest: Path) -> None:
    print("\n| Common Voice | WER |\n|---|---|")
    for name, wer in zip([*MODES, "the encoder, greedy"], wers(model, manifest), strict=True):
        print(f"| {name} | {wer:.2f} |", flush=True)


def unseen_words(model: Recognizer, samples: Sequence[Sample], lists: Lists) -> None:
    """Training puts every word that it hears or splices in the lexicon, so the rest are unseen."""
    unseen = {w for sample in samples for w in sample.words if w not in model.head.lexicon.ids}
    samples = [sample for sample in samples if unseen.intersection(sample.words)]

    def row(name: str, texts: Sequence[str]) -> str:
        steps = (s for x, t in zip(samples, texts, strict=True) for s in align(x.words, t.split()))
        found = [said == heard for said, heard in steps if said in unseen]
        return f"| {name} | {100 * sum(found) / len(found):.1f} ({sum(found)} of {len(found)}) |"

    print("\n| Words never met | Recall |\n|---|---|")
    print(row("the encoder, greedy", [greedy(model, sample.frames) for sample in samples]))
    for mode, options in MODES.items():
        print(row(f"{mode}, N = 100", decode(model, decoders(model, samples, options, lists, 100))))


def with_language_model(model: Recognizer, samples: Sequence[Sample], lists: Lists) -> None:
    lm = NgramModel(TRIGRAM)
    for mode, options in MODES.items():
        texts = plain(model, samples, replace(options, lm=lm))
        print(lists.row(f"{mode}, trigram", samples, texts), flush=True)


if __name__ == "__main__":
    corpora, recognizer = Path(sys.argv[1]), load()
    quarter = read_samples(recognizer.encoder, Path("data/dev-quarter.jsonl"))
    read_speech(recognizer, quarter, Lists(corpora))
    if TRIGRAM.exists():
        with_language_model(recognizer, quarter, Lists(corpora))
    unseen_words(recognizer, quarter, Lists(corpora))
    common_voice(recognizer, corpora / "common-voice/dev.jsonl")
