"""Write the manifests that recipes and benchmarks name: `python recipes/splits.py CORPORA data`.

CORPORA is the folder that docs/development.md describes.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wordctc.corpus.failures import Failures
from wordctc.corpus.kaldi import read_kaldi
from wordctc.corpus.librispeech import read_librispeech
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.utterance import Utterance


def hold_out(
    utterances: list[Utterance], order: Callable[[Any], Any], every: int = 5
) -> tuple[list[Utterance], list[Utterance]]:
    """The speech to train on, and that of every so many speakers from the first."""
    held = sorted({utterance.speaker for utterance in utterances}, key=order)[::every]
    return [u for u in utterances if u.speaker not in held], [
        u for u in utterances if u.speaker in held
    ]


def splits(corpora: Path) -> dict[str, list[Utterance]]:
    """Each manifest's name and lines."""
    train, clean, other = (
        read_librispeech(corpora / "LibriSpeech" / name, Failures())
        for name in ("train-clean-5", "dev-clean", "dev-other")
    )
    other, hard = hold_out(other, int)
    learners, held_learners = hold_out(
        read_kaldi(corpora / "speechocean762/train", Failures()), str
    )
    an4 = read_manifest(corpora / "an4/train.jsonl")
    an4_rest, an4_held = hold_out(an4, str)
    voices = read_manifest(corpora / "common-voice/train.jsonl")
    # The judge must meet the phone layer's mistakes, so the two learn from different speakers.
    (judge_other, phones_other), (judge_voices, phones_voices) = (
        hold_out(each, str, every=3) for each in (other, voices)
    )
    return {
        "train-phones": train[::3] + train[1::3] + phones_other + phones_voices,
        "train-phones-noisy": train[2::3] + phones_voices,
        "train-judge-other": judge_other,
        "train-judge-voices": judge_voices,
        "train-clean-5": train,
        "train-clean-half": train[::2],
        "train-other": other,
        "train-other-half": other[::2],
        "train-other-rest": other[1::2],
        "train-noisy": other[::5],
        "train-learners": learners[::3],
        "train-learners-all": learners,
        "train-voices": voices,
        "dev-clean": clean,
        "dev-quarter": clean[::4],
        "dev-tune": clean[2::4],
        "dev-small": clean[2::12],
        "dev-hard": hard,
        "dev-learners": held_learners,
        "an4-train": an4,
        "an4-tune-train": an4_rest,
        "an4-tune": an4_held,
        "an4-test": read_manifest(corpora / "an4/test.jsonl"),
    }


if __name__ == "__main__":
    for name, utterances in splits(Path(sys.argv[1])).items():
        write_manifest(Path(sys.argv[2]) / f"{name}.jsonl", utterances)
