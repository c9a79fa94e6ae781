"""Conversation and the Switchboard recipe: `python -m benchmarks.telephone CORPORA runs [PART...]`.

The parts are conversation, miniature and scale; by default, all of them.
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.lists import read_samples
from benchmarks.processes import WORDCTC, run
from benchmarks.runs import trained
from benchmarks.systems import greedy
from tests.miniatures import Turn, write_eval2000, write_switchboard
from wordctc import load, train
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.stm import Segment, read_stm
from wordctc.files import write_text
from wordctc.training.switchboard import RECIPES

TURNS = 20  # to a side
SMALL = ["head.dim=64", "head.letter_width=32", "head.network.width=64", "head.network.layers=2"]
SMALL += ["head.network.stride=6", "steps=150", "batch_size=4"]


def conversation(corpora: Path, runs: Path) -> None:
    """Through the commands, on the segments that overlap no other."""
    print("| WER | Words | The encoder, greedy | wordctc | `--no-rescore` |\n|---|---|---|---|---|")
    for name in ("harper-valley", "ami"):
        stm, manifest, ctm, txt = (runs / f"{name}.{end}" for end in ("stm", "jsonl", "ctm", "txt"))
        segments = read_stm(corpora / name / "ref.stm")
        alone = [s for s in segments if not any(_overlap(s, other) for other in segments)]
        lines = (f"{s.recording} {s.channel} {s.speaker} {s.start} {s.end} {s.text}" for s in alone)
        write_text(stm, "\n".join(lines))
        _wordctc("prepare", "stm", stm, manifest, "--audio", corpora / name)
        samples = read_samples((model := load()).encoder, manifest)
        write_text(txt, "".join(f"{s.utterance.id}\t{greedy(model, s.frames)}\n" for s in samples))
        scores = [json.loads(_wordctc("score", manifest, txt, "--json"))]
        for options in ([], ["--no-rescore"]):
            _wordctc("transcribe", manifest, "--format", "ctm", "--output", ctm, *options)
            scores.append(json.loads(_wordctc("score", stm, ctm, "--json")))
        print(f"| {name} | {scores[0]['words']} |", *(f"{s['wer']:.1f} |" for s in scores))


def miniature(corpora: Path, runs: Path) -> None:
    """The one command, on LibriSpeech in the LDC's layouts and in 8 kHz µ-law."""
    folder = runs / "miniature"
    if not (folder / "out").exists():
        calls = enumerate(_calls("train-clean-5"), 2001)
        write_switchboard(folder / "swb", {str(number): call for number, call in calls})
        calls = enumerate(_calls("dev-quarter"), 4001)
        named = {f"{('sw', 'en')[number % 2]}_{number}": call for number, call in calls}
        write_eval2000(
            folder / "hub5", named, (corpora / "hub5/en20030506.glm").read_text("latin1")
        )
    keys = [f"switchboard={folder / 'swb'}", f"hub5={folder / 'hub5'}", "dev_utterances=40"]
    train("switchboard", folder / "out", [*keys, *SMALL, "vocabularies=[1000]"])
    print((folder / "out/table.md").read_text())


def scale(corpora: Path, runs: Path) -> None:
    """Memory as the corpus grows, and the time of a step at the published size."""
    recipe, utterances = (
        RECIPES / "ctc.yaml",
        read_manifest(runs / "miniature/out/data/train.jsonl"),
    )
    settings = ["head.rows=random", "head.trained_words=1000", "hold_out=0"]
    for name, part in (("tenth", utterances[::10]), ("whole", utterances)):
        write_manifest(manifest := runs / f"scale-{name}.jsonl", part)
        output = ["--output", runs / f"scale-{name}", f"train={manifest}"]
        process = run([*WORDCTC, "train", recipe, *output, *settings, *SMALL])
        hours = sum(utterance.duration or 0 for utterance in part) / 3600
        print(f"{hours:.2f} h: {process.gigabytes:.2f} GB at the peak")

    # Switchboard's utterances last about 4.5 s, and LibriSpeech's much longer.
    short = [replace(u, duration=4.5, text=" ".join((u.text or "").split()[:12])) for u in part]
    write_manifest(manifest := runs / "scale-short.jsonl", short[:64])
    settings += [f"train={manifest}", "steps=2"]
    print(f"{trained(recipe, runs / 'scale-published', settings) / 2:.0f} s a step, full size")


def _overlap(a: Segment, b: Segment) -> bool:
    return a is not b and a.side == b.side and a.start < b.end and b.start < a.end


def _calls(name: str) -> list[list[list[Turn]]]:
    utterances = read_manifest(Path(f"data/{name}.jsonl"))
    turns = [Turn((utterance.text or "").lower(), utterance.read()) for utterance in utterances]
    calls = (turns[first : first + 2 * TURNS] for first in range(0, len(turns), 2 * TURNS))
    return [[call[::2], call[1::2]] for call in calls]


def _wordctc(*arguments: str | Path) -> bytes:
    return subprocess.check_output([*WORDCTC, *arguments])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (conversation, miniature, scale)}
    for wanted in sys.argv[3:] or parts:
        parts[wanted](Path(sys.argv[1]), Path(sys.argv[2]))
