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
from recipes.judge_cases import POOLS, Case, Cases, Effect, collect
from recipes.measuring_words import measuring_words
from recipes.traps import Kind, ListMaker, garbled, with_unsaid_words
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
from wordctc.vocabulary.judge import GAINS, JUDGE, RANGES, USUAL_LIST, Judge, inputs_of
from wordctc.vocabulary.tables import RowTables

TDT, WHISPER = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-base"
SYNTHETIC = "jargon"
# For each system, the step between the utterances that it hears of each manifest.
STEPS = {
    "default": {"judge-voices": 1, "judge-other": 1, SYNTHETIC: 1},
    "no-rescore": {"judge-voices": 1, "judge-other": 4, SYNTHETIC: 3},
    "tdt": {"judge-voices": 1, SYNTHETIC: 3},
    "whisper": {"judge-voices": 6, SYNTHETIC: 24},
    "tdt-text": {"judge-voices": 2, SYNTHETIC: 6},
    "whisper-text": {"judge-voices": 6, SYNTHETIC: 24},
    "garbled-text": {"judge-voices": 3, SYNTHETIC: 6},
}
# Distractors take most of the time, so the other systems get them in one utterance of eight.
POOLS_EVERY = defaultdict(lambda: 8, {"default": 2, "no-rescore": 2, "tdt": 2})
# The sources of evidence that each system's cases are shown with, and how much each way counts.
VIEWS = {
    "default": {"head subword phone": 2, "head subword": 0.3, "subword": 0.5, "head": 0.2},
    "no-rescore": {"head phone": 1, "head": 1},
    "tdt": {"decoder phone": 2, "decoder": 0.5, "": 0.5},
    "whisper": {"decoder": 1.5, "": 0.5},
    **{f"{name}-text": {"subword phone": 1, "": 0.3} for name in ("tdt", "whisper", "garbled")},
}
# The logarithms of the factors by which another CTC model's scores may differ from ours.
SHARPER = {"subword_gain": (-0.2, 1.0), "subword_lead": (-0.2, 1.0), "subword_fit": (-0.5, 2.0)}
RECIPE = Recipe(
    steps=12_000,
    learning_rate=1e-2,
    weight_decay=0.02,
    report_every=12_000,
    checkpoint_every=12_000,
)
NETWORKS, WIDTHS, BATCH = 5, (80, 40), 320
# A few thousand real mistakes are easily learned by heart, and noise on the inputs prevents that.
INPUT_NOISE = 0.2
# Even where training has no such cases, a greater gain must count for an entry, and so must a rarer
# or less certain recognised word. Each is tried in steps of up to this share of its range.
FAVOURS = {f"{source}_gain": 0.06 for source in SOURCES}
FAVOURS |= {"heard_frequency": -0.15, "heard_ordinary": -1, "heard_confidence": -0.2}
FAVOURS |= {"subword_lead": -0.3, "phone_lead": -0.3}  # and so must a third word that fits worse
MONOTONY, MONOTONY_PAIRS = 0.3, 200_000
# Within these ranges an entry must lose by so many nats: every source is far against it, or is
# clearly against it while one word, however rare, fits the audio well.
HOPELESS = (
    {"heard_frequency": (2, 7), "head_gain": (-0.5, -0.25), "decoder_gain": (-40, -15)}
    | {"subword_gain": (-50, -20), "phone_gain": (-40, -20)},
    {"heard_frequency": (1, 4), "head_gain": (-0.4, -0.1), "decoder_gain": (-30, -10)}
    | {"subword_gain": (-30, -10), "phone_gain": (-25, -12), "phone_fit": (-9, 0)}
    | {"heard_words": (1, 1), "entry_words": (1, 1), "shared_letters": (0, 0)}
    | {"heard_confidence": (0.8, 1), "subword_fit": (-4, 0), "head_fit": (0.85, 1)},
)
HOPELESS_NATS = 2.5
# The weights of the cases. Synthetic speech is clearer than real speech.
SPEECH_WEIGHTS = {"judge-voices": 1.0, "judge-other": 1.0, SYNTHETIC: 0.6}
TRAP_WEIGHTS = {Kind.NEAR: 0.2, Kind.NEAREST: 0.2, Kind.PART: 0.3, Kind.ALIKE: 0.5}
PHRASE_WEIGHT = 0.2  # rules of their own see to most of what is wrong with a phrase
HARMS = {Effect.SPOILS: 1.0, Effect.MISLEADS: 0.7}  # of a trap that is taken
LONG_LETTERS, LONG_HARM = 8, 2.2  # a long word that is wrong misleads a reader more
LOOKALIKE_HARM = 4.5  # a drug or a diagnosis is turned into another, or into its opposite
COMMON_ZIPF, COMMON_HARM = 4.3, 0.7  # a common word's neighbours are seldom on a list
# Lower harms would rescue more on a long list, but would add errors among the common words.
DISTRACTOR_HARMS = {Effect.SPOILS: 0.9, Effect.MISLEADS: 0.15}
FAMILIAR_ZIPF, HOMOPHONE_HARM = 3.3, 3.0  # of a trap that would only respell so frequent a word
GIVEN_HARM = 4.0  # of a distractor in `mend`, whose text is often right where the encoder is wrong
MOST_SPOILED = {False: 0.02, True: 0.05}  # by the nearest traps, in real and in synthetic speech
MOST_MISLED = {False: 0.26, True: 0.28}
FEWEST_TRAPS = 100  # from which a threshold can be estimated
SPARE_NATS = 0.4  # are added if the highest of so few traps sets it, since new ones may be higher

log = logging.getLogger(__name__)


class Table(NamedTuple):
    """The cases of one system and manifest, with some sources of evidence."""

    system: str
    speech: str
    sources: str
    cases: Cases
    evidence: np.ndarray  # (cases, fields of `Evidence`)

    def weights(self) -> list[float]:
        """What each case counts for in the loss."""
        share = VIEWS[self.system][self.sources] * SPEECH_WEIGHTS[self.speech]
        return [share * case.weight * _importance(case, self.system) for case in self.cases.matches]

    def trap_odds(self, judge: Judge, effect: Effect) -> list[float]:
        """The best log odds of each nearest trap that has this effect, if it is the only entry."""
        best: dict[tuple[int, str], float] = defaultdict(lambda: -math.inf)
        all_odds = judge.against_all(self.evidence, 0.0, 1)
        for case, odds in zip(self.cases.matches, all_odds, strict=True):
            if case.kind == Kind.NEAREST and case.effect == effect:
                key = case.utterance, case.entry.lower().removesuffix("s").removesuffix("'")
                best[key] = max(odds, best[key])
        unmatched = self.cases.traps[effect == Effect.MISLEADS] - len(best)
        return [*best.values(), *[-math.inf] * unmatched]


class Layers(nn.Module):
    """One linear layer of each network: (networks, N, inputs) → (networks, N, outputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(NETWORKS, inputs, outputs) / (3 * inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(NETWORKS, 1, outputs))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class Task:
    """For the training loop. A match mends, spoils, misleads, or is a distractor."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables, evidence = tables, np.vstack([table.evidence for table in tables])
        self.inputs, self.pairs = torch.from_numpy(inputs_of(evidence)), _ordered_pairs(evidence)
        self.hopeless = _hopeless(evidence)
        cases = (case for table in tables for case in table.cases.matches)
        self.causes = torch.tensor([3 if _is_distractor(case) else case.effect for case in cases])
        weights = torch.tensor([weight for table in tables for weight in table.weights()])
        # A batch gets more than its share of the matches that mend, which are few, and less of
        # those that stand for many, which are easy. The loss makes up for both.
        self.excess = torch.where(self.causes == Effect.MENDS, 4.0, 1 / weights.clamp(min=0.1))
        self.cumulative = (weights * self.excess).double().cumsum(dim=0)
        sizes = pairwise([self.inputs.shape[1], *WIDTHS, 3])
        self.module = nn.ModuleList(Layers(*size) for size in sizes)

    def loss(self, number: int, rng: np.random.Generator) -> torch.Tensor:
        """Each network of the ensemble has a batch of its own."""
        points = torch.from_numpy(rng.random((NETWORKS, BATCH))) * self.cumulative[-1]
        batch = torch.searchsorted(self.cumulative, points)
        inputs = self.inputs[batch]
        odds = self._outputs(inputs + INPUT_NOISE * torch.randn_like(inputs))
        logits = nn.functional.pad(-odds, (1, 0)).transpose(1, 2)
        losses = nn.functional.cross_entropy(logits, self.causes[batch], reduction="none")
        drawn = rng.integers(MONOTONY_PAIRS, size=(NETWORKS, BATCH // 5))
        lower, higher = map(self._outputs, self.pairs[:, drawn])
        against_right = self._outputs(self.hopeless[drawn])[..., 0]
        penalties = (lower - higher).relu().mean() + (against_right + HOPELESS_NATS).relu().mean()
        return (losses / self.excess[batch]).mean() + MONOTONY * penalties

    def judge(self) -> Judge:
        """With the lowest thresholds at which few enough of the traps spoil or mislead."""
        judge = Judge({k: v.numpy() for k, v in self.module.state_dict().items()}, {})
        thresholds: dict[str, float] = {}
        groups = defaultdict(list)  # by system, or one with many cases would outvote the others
        for table in filter(lambda table: table.sources, self.tables):
            system = (
                "others' text" if table.system in ("tdt-text", "whisper-text") else table.system
            )
            groups[system, table.sources, table.speech == SYNTHETIC].append(table)
        for (system, sources, synthetic), alike in groups.items():
            for effect, most in ((Effect.SPOILS, MOST_SPOILED), (Effect.MISLEADS, MOST_MISLED)):
                odds = sorted(each for table in alike for each in table.trap_odds(judge, effect))
                if len(odds) >= FEWEST_TRAPS:
                    allowed = most[synthetic] * len(odds)  # less its standard error, below
                    passing = int(allowed - math.sqrt(allowed))
                    needed = round(float(odds[-1 - passing]) + SPARE_NATS * (not passing), 2)
                    log.info("%s with %s, %s: %.2f", system, sources, effect.name, needed)
                    thresholds[sources] = max(needed, thresholds.get(sources, -math.inf))
        return replace(judge, thresholds=dict(sorted(thresholds.items())))

    def report(self) -> str:
        return f"thresholds {self.judge().thresholds}"

    def save(self, folder: Path) -> None:
        settings = {"thresholds": self.judge().thresholds}
        metadata = {"settings": json.dumps(settings)}
        with replacing(JUDGE) as scratch:
            save_file(self.module.state_dict(), scratch, metadata)

    def _outputs(self, inputs: torch.Tensor) -> torch.Tensor:
        values = self.module[0](inputs)
        for layer in self.module[1:]:
            values = layer(nn.functional.silu(values))
        return values


def _ordered_pairs(evidence: np.ndarray) -> torch.Tensor:
    """(2, pairs, inputs): real cases with random gains, and the same with more in their favour."""
    rng, size = np.random.default_rng(0), (MONOTONY_PAIRS, len(RANGES))
    spans = np.ptp(list(RANGES.values()), axis=1)
    lower = evidence[rng.integers(len(evidence), size=MONOTONY_PAIRS)]
    lower[:, GAINS] += (0.2 * spans * rng.standard_normal(size))[:, GAINS]
    steps = np.array([FAVOURS.get(field, 0) for field in RANGES]) * spans
    higher = lower + steps * rng.random(size) * (rng.random(size) < 0.25)
    known = Evidence._fields.index("heard_frequency")
    higher[:, known] = higher[:, known].clip(lower[:, known].clip(max=1))  # it stays a known word
    return torch.from_numpy(np.stack([inputs_of(lower), inputs_of(higher)]))


def _hopeless(evidence: np.ndarray) -> torch.Tensor:
    """(cases, inputs): random evidence with the sources of real cases, all against the entry."""
    rng = np.random.default_rng(0)
    ranges = np.array([list((RANGES | each).values()) for each in HOPELESS])
    low, high = ranges[rng.integers(len(ranges), size=MONOTONY_PAIRS)].transpose(2, 0, 1)
    scored = evidence[~np.isnan(evidence[:, GAINS[1:]]).all(axis=1)]
    is_absent = np.isnan(scored[rng.integers(len(scored), size=MONOTONY_PAIRS)])
    drawn = rng.uniform(low, high, is_absent.shape)
    return torch.from_numpy(inputs_of(np.where(is_absent, np.nan, drawn)))


def _is_distractor(case: Case) -> bool:
    """A trap that is pronounced like the recognised word is one too.

    Of two such words, a short list has the one that is wanted. A long list has many by chance.
    """
    is_homophone = 0 in (case.evidence.pronunciation_edits, case.evidence.phone_edits)
    return case.kind in POOLS or (
        case.kind in TRAP_WEIGHTS and is_homophone and " " not in case.heard
    )


def _importance(case: Case, system: str) -> float:
    """How much it matters to decide this match rightly. An entry that mends has 1."""
    known = case.evidence
    if case.kind in POOLS:  # half of a usual list is of each kind
        harm = DISTRACTOR_HARMS[case.effect] * (GIVEN_HARM if system.endswith("-text") else 1)
        return harm * POOLS_EVERY[system] * USUAL_LIST / 2 / POOLS[case.kind]
    if case.effect == Effect.MISPLACES or _is_distractor(case):
        is_familiar = case.effect == Effect.SPOILS and known.heard_frequency > FAMILIAR_ZIPF
        return HOMOPHONE_HARM * is_familiar
    weight = PHRASE_WEIGHT if " " in case.entry else TRAP_WEIGHTS.get(case.kind, 1.0)
    if case.effect != Effect.MENDS and known.entry_letters >= LONG_LETTERS:
        weight *= LONG_HARM
    if case.effect == Effect.SPOILS and known.heard_frequency:
        weight *= LOOKALIKE_HARM if known.is_lookalike else 1
        weight *= COMMON_HARM if known.heard_frequency > COMMON_ZIPF else 1
    return weight * HARMS.get(case.effect, 1.0)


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


def cases_of(system: str, name: str, corpora: Path, runs: Path) -> Cases:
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
        found = collect(head, maker, utterances, recogniser(system), POOLS_EVERY[system])
        write_text(path, json.dumps(found))
    matches, traps = json.loads(path.read_text())
    return Cases([Case(Evidence(*known), *rest) for known, *rest in matches], traps)


def tables_of(system: str, name: str, cases: Cases) -> Iterator[Table]:
    rng = np.random.default_rng(0)
    for sources in VIEWS[system]:
        absent = tuple(f"{source}_" for source in SOURCES if source not in sources)
        absent += ("heard_confidence",) * (sources == "subword")  # as a greedy CTC model has it
        evidence = np.array([case.evidence for case in cases.matches], np.float32)
        for field, default in Evidence._field_defaults.items():
            if field.startswith(absent):
                evidence[:, Evidence._fields.index(field)] = default
        if sources == "subword":  # it stands for any CTC model, and many are far surer than ours
            for field, (low, high) in SHARPER.items():
                scales = np.exp(rng.uniform(low, high, len(evidence)))
                evidence[:, Evidence._fields.index(field)] *= scales
        yield Table(system, name, sources, cases, evidence)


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
