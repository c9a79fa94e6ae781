"""Fit TDT's and Whisper's verifiers: `python -m recipes.published_verifiers CORPORA RUNS`.

They learn from Common Voice's `train` and from synthetic jargon, and are written into the package.
They read no row of the character RNN, so a new word head does not call for new ones.
"""

import json
import random
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from recipes.synthetic import rare_words, sentences
from recipes.voices import TRAINING_VOICES, speak
from wordctc import load
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.decoding.biasing.spotting import spot
from wordctc.decoding.biasing.verifier import NetworkShape, TrainedVerifier, VerifierConfig
from wordctc.decoding.published.forced_pass import OWN_COSINE, weigh
from wordctc.decoding.published.forced_scores import ForcedScorer
from wordctc.decoding.published.spelt_pass import first_pass
from wordctc.encoders.frame_cache import cached_chunks
from wordctc.progress import track
from wordctc.recognition.published import TDT, VERIFIERS, WHISPER, stored_verifier
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import Entry
from wordctc.training import loop
from wordctc.training.tasks.verifier_task import POOLS, Case, Cases, VerifierRecipe, truths_of
from wordctc.training.traps import Kind, ListMaker

POOLS_EVERY = 8  # utterances, since so many distractors are costly to force
# Each with the step between the clips that it hears. Whisper is slower, and misses far more names.
MODELS = {TDT: ("nvidia/parakeet-tdt-0.6b-v3", 1), WHISPER: ("openai/whisper-base", 2)}
# Sentences. TDT spells a word that it has never met with confidence, which real names seldom show.
JARGON = {TDT: 150, WHISPER: 0}
FEATURES = """
    long_list exact same_letters has_ending is_part shared_letters entry_words heard_words
    entry_letters extra_letters confidence edits edit_share sound_edits sound_edit_share
    consonant_edits syllable_change entry_unexplained heard_unexplained
    entry_zipf entry_known entry_ordinary heard_zipf heard_known heard_ordinary
    subword_gain subword_gain_log subword_gain_per_edit subword_heard subword_doubt
    heard_capitals
"""
FOLDS = 3
RECIPE = VerifierRecipe(train=(), steps=300, learning_rate=2e-2, width=16)
# Whisper doubts many words that it hears right. Unless a near miss counts as much as a word that
# was said, real words replace one another at better odds than names replace their misspellings.
RECIPES = {
    TDT: replace(RECIPE, weight_decay=1.0, trap_weight=0.4),
    WHISPER: replace(RECIPE, weight_decay=0.3, trap_weight=1.0, spoils=0.01),
}

Clip = tuple[Utterance, list[str]]  # with the names that are said in it
Found = tuple[list[Case], int]  # an utterance's cases, and how many near misses its list has


class Task:
    """For the training loop."""

    def __init__(self, cases: Cases, recipe: VerifierRecipe) -> None:
        shape = NetworkShape(tuple(FEATURES.split()), recipe.width, recipe.members)
        self.cases, self.recipe, self.module = cases, recipe, TrainedVerifier(VerifierConfig(shape))

    def loss(self, step: int, random: np.random.Generator) -> torch.Tensor:
        return self.cases.loss(self.module.alone, self.recipe)

    def report(self) -> str:
        return ""

    def save(self, folder: Path) -> None:
        """`fit` does, once it has the threshold."""


def fit(found: Sequence[Found], recipe: VerifierRecipe, folder: Path) -> TrainedVerifier:
    """The cases are few, so the threshold comes from networks that have not seen some of them."""

    def trained(some: Sequence[Found], name: str) -> TrainedVerifier:
        torch.manual_seed(recipe.seed)
        loop.run(task := Task(_joined(some), recipe), recipe, folder / name)
        return task.module

    thresholds = []
    for fold in range(FOLDS):
        others = [each for i, each in enumerate(found) if i % FOLDS != fold]
        network = trained(others, f"fold-{fold}").alone
        print(f"{folder.name}:", _joined(found[fold::FOLDS]).calibrate(network, recipe.spoils))
        thresholds.append(network.threshold)
    verifier = trained(found, "all")
    verifier.alone.cut.fill_(np.mean(thresholds))
    return verifier


def _joined(found: Sequence[Found]) -> Cases:
    return Cases([case for cases, _ in found for case in cases], sum(traps for _, traps in found))


def collect(name: str, clips: Sequence[Clip]) -> Iterator[Found]:
    """Every match of lists that are made for these clips."""
    model, chance = load(name), random.Random(0)
    head, numbers = model.head, dict[tuple[int, str], int]()
    maker = ListMaker(head.lexicon, (word for u, _ in clips for word in plain_words(u.text)))

    def compiled(texts):
        return model.compile_words(Entry(text, boost=0.0) for text in texts)  # everyday ones too

    # Real names share words with what is said, as "High School" does, and made-up ones seldom do.
    real = model.compile_words(sorted({name for _, names in clips for name in names}))
    pools = [
        (Kind.RANDOM, compiled(maker.random_words(POOLS[Kind.RANDOM], chance))),
        (Kind.NAME, compiled(map(str.title, maker.names(POOLS[Kind.NAME], chance)))),
    ]
    for number, (utterance, names) in enumerate(track(clips, name)):
        chunks = cached_chunks(model.encoder, utterance)
        decoding = model.decoding(max(chunks, key=lambda chunk: chunk.times[-1] - chunk.times[0]))
        scorer = ForcedScorer(decoding, model.tokenizer(), head.added.alphabet)
        first = first_pass(scorer.written, head.vocabulary(), OWN_COSINE)
        made = maker.entries(said := plain_words(utterance.text), chance).items()
        kinds = {_typed(entry, kind, utterance.text, chance): kind for entry, kind in made}
        kinds |= dict.fromkeys(names, Kind.SAID)
        lists, cases = [(None, compiled(kinds)), (Kind.NAME, real)], []
        for pool, words in lists if number % POOLS_EVERY else lists + pools:
            weighed = weigh(first, scorer, spot(first, [words]), 1)
            truths = truths_of(first, [match for match, _ in weighed], said)
            for (match, evidence), truth in zip(weighed, truths, strict=True):
                entry = numbers.setdefault((number, match.reading.entry.text), len(numbers))
                if pool is None:
                    cases.append(Case(evidence, kinds[match.reading.entry.text], *truth, entry))
                elif not truth[0]:  # a distractor that was said is none
                    copies = POOLS_EVERY if pool == Kind.RANDOM else 1
                    cases += [Case(evidence, pool, *truth, entry)] * copies
        yield cases, sum(kind == Kind.NEAR for kind in kinds.values())


def _typed(entry: str, kind: Kind, reference: str, chance: random.Random) -> str:
    """What was said has the reference's capitals, and half of the traps have some."""
    names = [name.lower() for name in re.findall(r"(?<!^)\b[A-Z][\w']*", reference)]
    is_name = kind != Kind.SAID and chance.random() < 0.5
    return " ".join(
        word.capitalize()
        if is_name or (kind == Kind.SAID and any(name.startswith(word) for name in names))
        else word
        for word in entry.split()
    )


def jargon(count: int, folder: Path) -> list[Clip]:
    """Synthetic sentences of long words that are new, each made of parts of two rare ones."""
    rare, chance = [w for w in rare_words(load().head.lexicon) if len(w) > 7], random.Random(0)
    pairs = (chance.sample(rare, 2) for _ in rare)
    texts = sentences([a[: len(a) // 2 + 1] + b[len(b) // 2 :] for a, b in pairs], count)
    paths = speak(texts, TRAINING_VOICES[0], folder)
    return [(Utterance(path.stem, path, text), []) for path, text in zip(paths, texts, strict=True)]


def named_clips(corpora: Path) -> list[Clip]:
    manifest = corpora / "common-voice/train.jsonl"
    records = map(json.loads, manifest.read_text(encoding="utf-8").splitlines())
    return [
        (utterance, record["names"])
        for utterance, record in zip(read_manifest(manifest), records, strict=True)
        # A reference with digits does not say which words were spoken.
        if record["names"] and not re.search(r"\d", utterance.text)
    ]


def main(corpora: Path, runs: Path) -> None:
    for kind, (name, step) in MODELS.items():
        clips = named_clips(corpora)[::step] + jargon(JARGON[kind], runs / "jargon")
        found = list(collect(name, clips))
        stored_verifier(kind).write(VERIFIERS, fit(found, RECIPES[kind], runs / f"verifier-{kind}"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
