"""Train the judge of added words: `python -m recipes.judge CORPORA RUNS`.

It learns from the mistakes of every kind of recogniser, and is written into the package.
"""

import json
import logging
import math
import random
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

from benchmarks.remembering import remembering
from recipes.jargon import medical_words
from recipes.judge_cases import POOLS, POOLS_EVERY, Case, Effect, collect
from recipes.measuring_words import measuring_words
from recipes.traps import RARE_ZIPF, Kind, ListMaker, garbled, with_unsaid_words
from wordctc import Transcript, Word, load
from wordctc.audio.chunks import speech_chunks
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import cutting_for
from wordctc.files import replacing, write_text
from wordctc.recognition.chunk import History, recognize_chunk
from wordctc.recognition.recognizer import Options
from wordctc.text.spelling import plain_words
from wordctc.training import loop
from wordctc.training.recipe import Recipe
from wordctc.vocabulary.evidence import SOURCES, Evidence
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.judge import JUDGE, USUAL_LIST, Judge, inputs_of, prior_odds
from wordctc.vocabulary.tables import RowTables

TDT, WHISPER = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-base"
SYNTHETIC = "jargon"
# For each system, the step between the utterances that it hears of each manifest.
STEPS = {
    "default": {"judge-voices": 1, "judge-other": 1, SYNTHETIC: 1},
    "no-rescore": {"judge-voices": 2, "judge-other": 4, SYNTHETIC: 4},
    "tdt": {"judge-voices": 2, SYNTHETIC: 4},
    "whisper": {"judge-voices": 8, SYNTHETIC: 24},
    "tdt-text": {"judge-voices": 2, SYNTHETIC: 4},
    "whisper-text": {"judge-voices": 8, SYNTHETIC: 24},
    "garbled-text": {"judge-voices": 3, SYNTHETIC: 4},
}
# The sources of evidence that each system's cases are shown with, and how much each way counts.
VIEWS = {
    "default": {"head subword phone": 1, "head subword": 0.3, "subword": 0.3, "head": 0.2},
    "no-rescore": {"head phone": 1, "head": 1},
    "tdt": {"decoder phone": 2, "decoder": 0.5, "": 0.5},
    "whisper": {"decoder": 1.5, "": 0.5},
    **{f"{name}-text": {"subword phone": 1, "": 0.3} for name in ("tdt", "whisper", "garbled")},
}
RECIPE = Recipe(
    steps=8000,
    learning_rate=1e-2,
    weight_decay=0.03,
    report_every=8000,
    checkpoint_every=8000,
)
NETWORKS, WIDTHS, BATCH = 4, (48, 24), 512
# What such an entry counts for, beside one that was said.
TRAP_WEIGHTS = {Kind.SAID: 1.0, Kind.NEAR: 0.3, Kind.PART: 0.3, Kind.PHRASE: 0.5, Kind.ALIKE: 0.5}
TRAPS = (Kind.NEAR, Kind.PART, Kind.ALIKE)
HARMS = {Effect.SPOILS: 2.0, Effect.MISLEADS: 1.5}  # of a trap that is taken
# A glossary is full of long words that differ in one phone, so spoiling a known one costs more.
LONG_HARMS = {0: 1.0, 8: 2.5, 10: 6.0}  # by the letters in the entry
# Little is lost by a wrong entry in place of words that fit the phones so much worse than it does.
GARBLED_NATS, GARBLED_SHARE = 8.0, 0.25
MOST_SPOILED = {False: 0.016, True: 0.026}  # of rare words' traps, in real and in synthetic speech
MOST_MISLED = {False: 0.19, True: 0.25}
FEWEST_TRAPS = 100  # from which a threshold can be estimated

log = logging.getLogger(__name__)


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
        for case, odds in zip(self.cases, judge.outputs(self.evidence)[:, 0], strict=True):
            if wanted(case) and not _is_made_up(case):
                key = case.utterance, case.entry.lower().removesuffix("s").removesuffix("'")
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


def _is_made_up(case: Case) -> bool:
    """The limits are for real neighbours. Those that no lexicon has only add to the lesson."""
    return case.kind == Kind.NEAR and not case.evidence.entry_frequency


def mends(case: Case) -> bool:
    return case.effect == Effect.MENDS


class Layers(nn.Module):
    """One linear layer of each network: (networks, N, inputs) → (networks, N, outputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(NETWORKS, inputs, outputs) / (3 * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(NETWORKS, 1, outputs))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class Task:
    """For the training loop. A match is right, a neighbour of what was said, or a distractor."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.inputs = torch.from_numpy(np.vstack([inputs_of(t.evidence) for t in tables]))
        self.priors = torch.from_numpy(np.vstack([prior_odds(t.evidence) for t in tables]))
        cases = [(case, table.weight) for table in tables for case in table.cases]
        self.causes = torch.tensor([0 if mends(c) else 1 + (c.kind in POOLS) for c, _ in cases])
        weights = torch.tensor([weight * case.weight * _weight(case) for case, weight in cases])
        # A batch gets more than its share of the matches that mend, which are few, and less of
        # those that stand for many, which are easy. The loss makes up for both.
        self.excess = torch.where(self.causes == 0, 8.0, 1 / weights.clamp(min=1))
        self.cumulative = (weights * self.excess).double().cumsum(dim=0)
        sizes = pairwise([self.inputs.shape[1], *WIDTHS, 2])
        self.module = nn.ModuleList(Layers(*size) for size in sizes)

    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor:
        """Each network of the ensemble has a batch of its own."""
        points = torch.from_numpy(rng.random((NETWORKS, BATCH))) * self.cumulative[-1]
        batch = torch.searchsorted(self.cumulative, points)
        values = self.module[0](self.inputs[batch])
        for layer in self.module[1:]:
            values = layer(nn.functional.silu(values))
        logits = nn.functional.pad(-values - self.priors[batch], (1, 0)).transpose(1, 2)
        losses = nn.functional.cross_entropy(logits, self.causes[batch], reduction="none")
        return (losses / self.excess[batch]).mean()

    def judge(self) -> Judge:
        """With the lowest thresholds at which few enough of the traps spoil or mislead."""
        judge = Judge({k: v.numpy() for k, v in self.module.state_dict().items()}, {})
        thresholds: dict[str, float] = {}
        groups = defaultdict(list)  # by system, or one with many cases would outvote the others
        for table in filter(lambda table: table.sources, self.tables):
            groups[table.system, table.sources, table.is_synthetic].append(table)
        for (system, sources, synthetic), alike in groups.items():
            for harm, most in ((spoils, MOST_SPOILED), (misleads, MOST_MISLED)):
                odds = np.concatenate([table.best_odds(judge, harm) for table in alike])
                if len(odds) < FEWEST_TRAPS:
                    continue
                needed = round(float(np.quantile(odds, 1 - most[synthetic])), 2)
                log.info("%s with %s, %s: %.2f", system, sources, harm.__name__, needed)
                thresholds[sources] = max(needed, thresholds.get(sources, -math.inf))
        return replace(judge, thresholds=dict(sorted(thresholds.items())))

    def report(self) -> str:
        return f"thresholds {self.judge().thresholds}"

    def save(self, folder: Path) -> None:
        settings = {"thresholds": self.judge().thresholds}
        metadata = {"settings": json.dumps(settings)}
        with replacing(JUDGE) as scratch:
            save_file(self.module.state_dict(), scratch, metadata)


def _weight(case: Case) -> float:
    share = 1.0
    if case.effect == Effect.MISLEADS and (
        case.evidence.phone_gain > GARBLED_NATS or _is_made_up(case)
    ):
        share = GARBLED_SHARE
    if case.kind in POOLS:  # half of a usual list is of each kind
        return share * POOLS_EVERY * USUAL_LIST / 2 / POOLS[case.kind]
    if case.effect == Effect.MISPLACES or (case.kind in TRAPS and not _is_trap(case)):
        return 0.0
    letters = case.evidence.entry_letters * (spoils(case) and case.evidence.heard_frequency > 0)
    harm = max(harm for least, harm in LONG_HARMS.items() if letters >= least)
    return (
        TRAP_WEIGHTS[case.kind] * share * (harm * HARMS[case.effect] if case.kind in TRAPS else 1)
    )


@cache
def recogniser(system: str) -> Callable[[Utterance], Hypothesis | None]:
    """What the system makes of an utterance, if that is one chunk, as nearly all are."""
    if system.endswith("-text"):
        return partial(given_text, system.removesuffix("-text"))
    model = remembering(load({"tdt": TDT, "whisper": WHISPER}.get(system)))
    backend = model.decoder(Options(rescore=system != "no-rescore")).backend

    def recognize(utterance: Utterance) -> Hypothesis | None:
        chunks = list(speech_chunks(utterance.stream(), cutting_for(model.encoder)))
        found = recognize_chunk(backend, chunks[0], History())[0] if len(chunks) == 1 else ()
        return found[0] if len(found) == 1 else None

    return recognize


@cache
def shipped_rows() -> RowTables:
    return load().head.row_tables()


def given_text(source: str, utterance: Utterance) -> Hypothesis | None:
    """As `mend` has it: another recogniser's text or a garbled one, which a person has edited."""
    rng = random.Random(utterance.id)
    if not (ours := recogniser("default")(utterance)):
        return None
    if source == "garbled":
        texts = garbled(utterance.text.split(), shipped_rows(), rng)
    else:
        texts = theirs.kept.text.split() if (theirs := recogniser(source)(utterance)) else []
    texts = with_unsaid_words(texts, rng)
    words = tuple(Word(text, place, place + 1, 1.0) for place, text in enumerate(texts))
    return replace(
        ours, transcript=Transcript(words), selected=None, cased=True, is_given=True, embed=None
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
        maker = ListMaker(head.lexicon, said, terms, held_out)
        write_text(path, json.dumps(list(collect(head, maker, utterances, recogniser(system)))))
    return [Case(Evidence(*known), *rest) for known, *rest in json.loads(path.read_text())]


def tables_of(system: str, name: str, cases: Sequence[Case]) -> Iterator[Table]:
    for sources, weight in VIEWS[system].items():
        absent = tuple(f"{source}_" for source in SOURCES if source not in sources)
        absent += ("heard_confidence",) * (sources == "subword")  # as a greedy CTC model has it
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
