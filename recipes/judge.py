"""Train the judge of added words: `python -m recipes.judge CORPORA RUNS`.

It learns from the mistakes of every kind of recogniser, and is written into the package.
"""

import json
import logging
import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from recipes.jargon import medical_words
from recipes.judge_cases import POOLS, POOLS_EVERY, Case, Effect, collect
from recipes.measuring_words import measuring_words
from recipes.traps import Kind, ListMaker
from wordctc import load
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cached_frames
from wordctc.files import replacing, write_text
from wordctc.recognition.recognizer import Options
from wordctc.text.spelling import plain_words
from wordctc.training import loop
from wordctc.training.recipe import Recipe
from wordctc.vocabulary.evidence import SOURCES, Evidence
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.judge import JUDGE, USUAL_LIST, Judge, inputs_of
from wordctc.vocabulary.vocabulary import HOPELESS_NATS

TDT, WHISPER = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-base"
SYNTHETIC = "jargon"
# For each system, the step between the utterances that it hears of each manifest.
STEPS = {
    "default": {"judge-voices": 1, "judge-other": 1, SYNTHETIC: 1},
    "no-rescore": {"judge-voices": 2, "judge-other": 2, SYNTHETIC: 3},
    "tdt": {"judge-voices": 1, SYNTHETIC: 2},
    "whisper": {"judge-voices": 6, SYNTHETIC: 16},
    "whisper-text": {"judge-voices": 5, SYNTHETIC: 8},
}
# The sources of evidence that each system's cases are shown with, and how much each way counts.
VIEWS = {
    "default": {"head subword phone": 1, "head subword": 0.3, "subword": 0.3, "subword phone": 0.3},
    "no-rescore": {"head phone": 1, "head": 1},
    "tdt": {"decoder phone": 1, "decoder": 0.3, "": 0.5},
    "whisper": {"decoder": 1, "": 0.5},
    "whisper-text": {"subword phone": 1},
}
RECIPE = Recipe(
    steps=16_000, learning_rate=2e-2, weight_decay=0.02, report_every=8000, checkpoint_every=8000
)
WIDTH, BATCH = 96, 1024
# What such an entry counts for, beside one that was said.
TRAP_WEIGHTS = {Kind.SAID: 1.0, Kind.NEAR: 0.3, Kind.PART: 0.3, Kind.PHRASE: 0.5, Kind.ALIKE: 0.5}
TRAPS = (Kind.NEAR, Kind.PART, Kind.ALIKE)
HARMS = {Effect.SPOILS: 2.0, Effect.MISLEADS: 1.5}  # of a trap that is taken
RARE_ZIPF = 4.0
MOST_SPOILED = {False: 0.016, True: 0.035}  # of rare words' traps, in real and in synthetic speech
MOST_MISLED = 0.21


class Table(NamedTuple):
    """The cases of one system and manifest, with some sources of evidence."""

    system: str
    sources: str
    weight: float
    is_synthetic: bool
    cases: Sequence[Case]
    evidence: np.ndarray  # (cases, fields of `Evidence`)

    def best_odds(self, judge: Judge, wanted: Callable[[Case], bool]) -> np.ndarray:
        """For each lone entry that has a wanted case, the log odds of its best."""
        best: dict[tuple[int, str], float] = {}
        all_odds = judge.log_odds(self.evidence, 1)
        for case, row, odds in zip(self.cases, self.evidence, all_odds, strict=True):
            if wanted(case):
                odds = odds if Evidence(*row).ceiling > 0 else HOPELESS_NATS
                key = case.utterance, case.entry.removesuffix("s").removesuffix("'")
                best[key] = max(odds, best.get(key, -math.inf))
        return np.array(list(best.values()))


def spoils(case: Case) -> bool:
    """Whether it is a trap that sounds different, in place of a rare word that was heard right."""
    is_rare = case.evidence.heard_frequency < RARE_ZIPF and " " not in case.heard
    return case.effect == Effect.SPOILS and _is_trap(case) and is_rare


def misleads(case: Case) -> bool:
    return case.effect == Effect.MISLEADS and _is_trap(case)


def _is_trap(case: Case) -> bool:
    """Of two words that sound the same, the one that is listed is the one that is wanted."""
    return case.kind in TRAPS and (case.evidence.sound_edits > 0 or " " in case.heard)


def mends(case: Case) -> bool:
    return case.effect == Effect.MENDS


class Task:
    """For the training loop. A match is right, a neighbour of what was said, or a distractor."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.inputs = torch.from_numpy(np.vstack([inputs_of(t.evidence) for t in tables]))
        cases = [(case, table.weight) for table in tables for case in table.cases]
        self.causes = torch.tensor([0 if mends(c) else 1 + (c.kind in POOLS) for c, _ in cases])
        weights = torch.tensor([weight * _weight(case) for case, weight in cases])
        # Matches that mend are few, so a batch gets more than its share of them.
        self.excess = torch.where(self.causes == 0, 8.0, 1.0)
        self.cumulative = (weights * self.excess).double().cumsum(dim=0)
        hidden, output = nn.Linear(self.inputs.shape[1], WIDTH), nn.Linear(WIDTH, 2)
        self.module = nn.ModuleDict({"hidden": hidden, "output": output})

    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor:
        points = torch.from_numpy(rng.random(BATCH)) * self.cumulative[-1]
        batch = torch.searchsorted(self.cumulative, points)
        odds = self.module.output(nn.functional.silu(self.module.hidden(self.inputs[batch])))
        logits = nn.functional.pad(-odds, (1, 0))
        losses = nn.functional.cross_entropy(logits, self.causes[batch], reduction="none")
        return (losses / self.excess[batch]).mean()

    def judge(self) -> Judge:
        """With the lowest thresholds at which few enough of the traps spoil or mislead."""
        judge = Judge({k: v.numpy() for k, v in self.module.state_dict().items()}, {})
        thresholds: dict[str, float] = {}
        groups = defaultdict(list)  # by system, or one with many cases would outvote the others
        for table in filter(lambda table: table.sources, self.tables):
            groups[table.system, table.sources, table.is_synthetic].append(table)
        for (_, sources, synthetic), alike in groups.items():
            for harm, most in ((spoils, MOST_SPOILED[synthetic]), (misleads, MOST_MISLED)):
                odds = np.concatenate([table.best_odds(judge, harm) for table in alike])
                needed = round(float(np.quantile(odds, 1 - most)), 2)
                thresholds[sources] = max(needed, thresholds.get(sources, -math.inf))
        return replace(judge, thresholds=dict(sorted(thresholds.items())))

    def report(self) -> str:
        return f"thresholds {self.judge().thresholds}"

    def save(self, folder: Path) -> None:
        metadata = {"thresholds": json.dumps(self.judge().thresholds)}
        with replacing(JUDGE) as scratch:
            save_file(self.module.state_dict(), scratch, metadata)


def _weight(case: Case) -> float:
    if case.kind in POOLS:  # half of a usual list is of each kind
        return POOLS_EVERY * USUAL_LIST / 2 / POOLS[case.kind]
    if case.effect == Effect.MISPLACES or (case.kind in TRAPS and not _is_trap(case)):
        return 0.0
    return TRAP_WEIGHTS[case.kind] * (HARMS[case.effect] if case.kind in TRAPS else 1)


@cache
def listener(system: str) -> Callable[[Utterance], Hypothesis]:
    if system == "whisper-text":  # as when another recogniser's transcript is mended
        theirs, ours = listener("whisper"), listener("default")
        return lambda u: replace(ours(u), transcript=theirs(u).transcript, cased=True, embed=None)
    model = load({"tdt": TDT, "whisper": WHISPER}.get(system))
    decoder = model.decoder(Options(rescore=system != "no-rescore"))
    # Whisper can hear only one chunk at a time, and nearly every clip is one.
    frames = slice(model.encoder.frames if system == "whisper" else None)
    return lambda utterance: decoder.backend.recognize(
        cached_frames(model.encoder, utterance)[frames], decoder.language
    )


def cases_of(system: str, name: str, corpora: Path, runs: Path) -> list[Case]:
    """Collected once, and then read from `runs`."""
    path = runs / f"cases-{system}-{name}.json"
    if not path.exists():
        head, held_out = load().head, measuring_words(corpora)
        utterances = read_manifest(Path(f"data/train-{name}.jsonl"))[:: STEPS[system][name]]
        # A reference with digits does not say which words were spoken.
        utterances = [u for u in utterances if not re.search(r"\d", u.text)]
        said = (word for utterance in utterances for word in plain_words(utterance.text))
        terms = medical_words(held_out) if name == SYNTHETIC else ()
        maker = ListMaker(head.lexicon, said, filter(head.lexicon.zipf_of, terms), held_out)
        write_text(path, json.dumps(list(collect(head, maker, utterances, listener(system)))))
    return [Case(Evidence(*known), *rest) for known, *rest in json.loads(path.read_text())]


def tables_of(system: str, name: str, cases: Sequence[Case]) -> Iterator[Table]:
    for sources, weight in VIEWS[system].items():
        absent = tuple(f"{source}_" for source in SOURCES if source not in sources)
        evidence = np.array([case.evidence for case in cases], np.float32)
        evidence[:, [field.startswith(absent) for field in Evidence._fields]] = np.nan
        yield Table(system, sources, weight, name == SYNTHETIC, cases, evidence)


def main(corpora: Path, runs: Path) -> None:
    tables = [
        table
        for system, names in STEPS.items()
        for name in names
        for table in tables_of(system, name, cases_of(system, name, corpora, runs))
    ]
    torch.manual_seed(RECIPE.seed)
    loop.run(Task(tables), RECIPE, runs / "judge")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(*map(Path, sys.argv[1:]))
