"""The task that teaches a model when to believe an added word, from its own mistakes."""

import math
import random as stdlib_random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from wordctc.decoding.biasing.evidence import (
    HEAD_FEATURES,
    RESCORED_FEATURES,
    SHORT_LIST,
    Evidence,
    gather_evidence,
)
from wordctc.decoding.biasing.spotting import FirstPass, Match, spot
from wordctc.decoding.biasing.verifier import (
    NetworkShape,
    TrainedVerifier,
    VerifierConfig,
    VerifierNetwork,
)
from wordctc.errors import InputError
from wordctc.model.folder import write_model
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.settings import OneOrMore, require, require_positive
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import Entry
from wordctc.training.data import Example, encoded, read_examples
from wordctc.training.distortion import Distortion
from wordctc.training.recipe import Recipe
from wordctc.training.tasks.starting_model import model_folder
from wordctc.training.traps import Kind, ListMaker
from wordctc.vocabulary.compiled import CompiledWords

POOLS = {Kind.RANDOM: 10_000, Kind.NAME: 3_000}  # distractors of each kind, for every utterance
NEAR_MISSES = torch.tensor([Kind.NEAR])
NAME_WEIGHT = 6.0  # long lists of names are common, and most of them are beside the point
LONGEST_LIST = 50_000  # that training pretends to have
LOWEST_CUT = -1.5  # below it, long lists would let in more distractors than they mend mistakes
GRAVE = 4.0  # a wrong dose or drug costs more than another near miss
NEW_POOLS_EVERY = 200  # utterances
SIZE, LONG = map(Evidence._fields.index, ("list_size", "long_list"))


@dataclass(frozen=True, kw_only=True)
class VerifierRecipe(Recipe):
    """`docs/training.md` explains the keys."""

    init: str = "default"
    train: OneOrMore
    noisy: OneOrMore = ()
    dev: OneOrMore = ()
    batch_size: int = 1024  # matches
    width: int = 48
    members: int = 4
    trap_weight: float = 0.15
    spoils: float = 0.016  # the share of near misses that may be taken, which sets the threshold
    spoils_alone: float = 0.035  # the same without rescoring

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "batch_size", "width", "members", "trap_weight")
        require(max(self.spoils, self.spoils_alone) < 1, "spoils is a share, below 1")


class Case(NamedTuple):
    """A match, and the truth about it."""

    evidence: Evidence
    kind: Kind
    right: bool  # its entry was said there
    mends: bool  # it is right, and what was heard is not
    spoils: bool  # it would change words that were heard right
    entry: int  # the same for all the matches of one entry in one utterance


class Cases:
    """Many cases as tensors."""

    def __init__(self, cases: Sequence[Case], traps: int) -> None:
        """`traps` counts the near misses that were listed, even those that matched nothing."""
        columns = (torch.tensor(column) for column in zip(*cases, strict=True))
        self.evidence, self.kinds, self.right, self.mends, self.spoils, self.entries = columns
        self.traps = traps

    def loss(self, network: VerifierNetwork, recipe: VerifierRecipe) -> Tensor:
        """On a batch in which each match is given a list of a random size."""
        # Mistakes that an entry mends are few, so they get more than their share of a batch.
        chances = 0.75 / len(self.mends) + 0.25 * self.mends / self.mends.sum().clamp(min=1)
        batch = torch.multinomial(chances, recipe.batch_size, replacement=True)
        sizes = math.log(LONGEST_LIST) * torch.rand(len(batch)) ** 1.5
        evidence, kinds = _on_lists(self.evidence[batch], sizes), self.kinds[batch]
        # A distractor of a pool is on a list in proportion to the list's size.
        weights = torch.where(kinds == Kind.SAID, 1.0, recipe.trap_weight)
        weights = torch.where(
            (kinds == Kind.PHRASE) | (kinds == Kind.ALIKE), GRAVE * weights, weights
        )
        weights = torch.where(kinds == Kind.RANDOM, sizes.exp() / POOLS[Kind.RANDOM], weights)
        names = NAME_WEIGHT * (sizes.exp() / POOLS[Kind.NAME]).clamp(max=3)
        weights = torch.where(kinds == Kind.NAME, names, weights) / chances[batch]
        log_odds = network(evidence.to(recipe.device)).float().cpu()
        truth = self.right[batch, None].float().expand_as(log_odds)
        losses = nn.functional.binary_cross_entropy_with_logits(log_odds, truth, reduction="none")
        return (losses.mean(dim=1) * weights).sum() / len(batch) / self.mends.sum().clamp(min=1)

    @torch.no_grad()
    def lone_log_odds(self, network: VerifierNetwork, traps: Tensor) -> tuple[Tensor, Tensor]:
        """The best of each lone entry that would mend a mistake, and of each of the kinds `traps`
        that would spoil.
        """
        evidence = _on_lists(self.evidence, torch.zeros(()))
        log_odds = network(evidence.to(network.cut.device)).mean(dim=1).cpu()

        def best_of_each_entry(chosen: Tensor) -> Tensor:
            entries, places = self.entries[chosen].unique(return_inverse=True)
            best = torch.full([len(entries)], -math.inf)
            return best.scatter_reduce(0, places, log_odds[chosen], "amax")

        useful = best_of_each_entry(self.mends & (self.kinds == Kind.SAID))
        return useful, best_of_each_entry(self.spoils & torch.isin(self.kinds, traps))

    def calibrate(self, network: VerifierNetwork, spoils: float) -> str:
        """Set the lowest threshold at which no more lone near misses spoil, and say how it does."""
        useful, harmful = self.lone_log_odds(network, NEAR_MISSES)
        allowed = int(spoils * self.traps)
        if allowed < len(harmful):
            network.cut.fill_(harmful.sort(descending=True).values[allowed].clamp(min=LOWEST_CUT))
        taken = [int((scores > network.threshold).sum()) for scores in (useful, harmful)]
        return (
            f"mends {taken[0]} of {len(useful)} mistakes, takes {taken[1]} of {self.traps} near "
            f"misses, at log odds above {network.threshold:.1f}"
        )


def _on_lists(evidence: Tensor, sizes: Tensor) -> Tensor:
    """(matches, fields of `Evidence`) as it would be on lists whose sizes have these logs."""
    evidence = evidence.to(torch.float32, copy=True)
    evidence[:, SIZE], evidence[:, LONG] = sizes, (sizes - math.log(SHORT_LIST)).clamp(min=0)
    return evidence


class VerifierTask:
    """Trains a `TrainedVerifier` for the model `init`, and saves that model with it."""

    def __init__(self, recipe: VerifierRecipe, folder: Path) -> None:
        self.recipe, self.recognizer = recipe, load(model_folder(recipe.init), recipe.device)
        self.recognizer.require_word_head("training a verifier")
        examples = read_examples(recipe.train) + read_examples(recipe.noisy, Distortion())
        self.train = collect_cases(self.recognizer, examples, recipe.seed)
        dev = read_examples(recipe.dev)
        self.dev = collect_cases(self.recognizer, dev, recipe.seed) if dev else self.train
        alone = NetworkShape(HEAD_FEATURES, recipe.width, recipe.members)
        rescored = replace(alone, features=RESCORED_FEATURES) if len(self.train) > 1 else None
        self.module = TrainedVerifier(VerifierConfig(alone, rescored)).to(recipe.device)
        # A little speech can adjust a verifier, but is not enough to train one from nothing.
        if (known := self.recognizer.verifier) and known.config == self.module.config:
            self.module.load_state_dict(known.state_dict())

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        losses = [
            cases.loss(self.module.network(mode), self.recipe) for mode, cases in self.train.items()
        ]
        return torch.stack(losses).sum().to(self.recipe.device)

    def report(self) -> str:
        lines = ["on dev:" if self.recipe.dev else "on the training speech:"]
        for rescore, cases in self.dev.items():
            spoils = self.recipe.spoils if rescore else self.recipe.spoils_alone
            outcome = cases.calibrate(self.module.network(rescore), spoils)
            lines.append(f"{'rescored' if rescore else 'head alone'}: {outcome}")
        return "\n  ".join(lines)

    def save(self, folder: Path) -> None:
        self.report()  # sets the thresholds, which a run that had already ended has not done
        self.recognizer.verifier = self.module
        write_model(folder, self.recognizer.files())


def collect_cases(model: Recognizer, examples: Sequence[Example], seed: int) -> dict[bool, Cases]:
    """Every match of lists that are made for these examples, without and with rescoring."""
    modes = (False, True) if model.encoder.subwords else (False,)
    decoders = {rescore: model.decoder(Options(rescore)) for rescore in modes}
    maker = ListMaker(model.head.lexicon, (w for e in examples for w in plain_words(e.text)))
    chance, cases = stdlib_random.Random(seed), {rescore: list[Case]() for rescore in modes}
    traps = dict.fromkeys(modes, 0)
    numbers: dict[tuple[int, str], int] = {}

    def compiled(texts: Sequence[str]) -> CompiledWords:
        return model.compile_words(Entry(text, boost=0.0) for text in texts)  # everyday ones too

    # A reference with digits does not say which words were spoken.
    usable = [example for example in examples if not any(map(str.isdigit, example.text))]
    for number, (example, frames) in enumerate(encoded(usable, model.encoder)):
        if number % NEW_POOLS_EVERY == 0:
            pools = {
                Kind.RANDOM: compiled(maker.random_words(POOLS[Kind.RANDOM], chance)),
                Kind.NAME: compiled(maker.names(POOLS[Kind.NAME], chance)),
            }
        said, scores = plain_words(example.text), model.run_head(frames)
        kinds = maker.entries(said, chance)
        if scores is None or not (own := compiled(list(kinds))):
            continue
        for rescore, decoder in decoders.items():
            first = decoder.first_pass(scores.output, scores.rescorer)
            found = [(kinds[match.reading.entry.text], match) for match in spot(first, [own])]
            found += [(kind, m) for kind, pool in pools.items() for m in spot(first, [pool])]
            matches = [match for _, match in found]
            truths = truths_of(first, matches, said)
            for (kind, match), evidence, truth in zip(
                found, gather_evidence(first, matches, 1), truths, strict=True
            ):
                entry = numbers.setdefault((number, match.reading.entry.text), len(numbers))
                if kind not in POOLS or not truth[0]:  # a distractor that was said is none
                    cases[rescore].append(Case(evidence, kind, *truth, entry))
            traps[rescore] += sum(kind == Kind.NEAR for kind in kinds.values())
    if not all(any(case.right for case in found) for found in cases.values()):
        raise InputError("a verifier needs speech with words that are not everyday ones")
    return {rescore: Cases(cases[rescore], traps[rescore]) for rescore in modes}


def truths_of(
    first: FirstPass, matches: Sequence[Match], said: list[str]
) -> Iterator[tuple[bool, bool, bool]]:
    """For each match: whether it is right, whether it mends a mistake, and whether it spoils."""
    heard = [word.text.split() for word in first.words]

    def errors(match: Match | None) -> tuple[int, list[bool]]:
        """With the match in place, the word errors, and which of the words are right."""
        first_word, stop = match.run[:2] if match else (0, 0)
        spoken = match.spoken.split() if match else []
        before, after = (list(chain(*words)) for words in (heard[:first_word], heard[stop:]))
        edits = Levenshtein.editops([*before, *spoken, *after], said)
        wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
        places = range(len(before), len(before) + len(spoken)) if match else range(len(after))
        return len(edits), [place not in wrong for place in places]

    unlisted, correct = errors(None)
    starts = np.cumsum([0, *map(len, heard)])
    outcomes = [errors(match) for match in matches]
    for match, (count, right_words) in zip(matches, outcomes, strict=True):
        # Of an entry's overlapping matches, one that leaves a scrap beside it is not the right one.
        right = (
            all(right_words)
            and count <= unlisted
            and not any(
                other.reading == match.reading and fewer < count
                for other, (fewer, _) in zip(matches, outcomes, strict=True)
                if other.run.overlaps(match.run)
            )
        )
        was_right = all(correct[starts[match.run.first] : starts[match.run.stop]])
        yield right, right and count < unlisted, was_right and match.spoken != match.run.text
