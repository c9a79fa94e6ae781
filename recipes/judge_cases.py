"""Matches to train the judge on, each with its evidence and the truth about it."""

import random
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from recipes.traps import Kind, ListMaker
from wordctc import CompiledWords, WordCTC
from wordctc.corpus.utterance import Utterance
from wordctc.text.english import is_ordinary
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import Entry
from wordctc.vocabulary.boundaries import (
    entry_seems_too_long,
    run_seems_too_long,
    spans_an_unsaid_word,
)
from wordctc.vocabulary.evidence import Evidence, cheap_evidence, full_evidence
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.rules import broken_rule
from wordctc.vocabulary.scorer import Scorer
from wordctc.vocabulary.spotting import Match, spot

POOLS = {Kind.RANDOM: 4000, Kind.NAME: 2000}  # distractors of each kind
POOLS_EVERY, NEW_POOLS_EVERY = 3, 150  # utterances
FAR_EVERY = 8  # of the matches in which everyday words share little with the entry, as most do


class Effect(IntEnum):
    """What writing a match would do."""

    MENDS = 0
    SPOILS = 1  # the words were heard right
    MISLEADS = 2  # they were wrong, and so is the entry
    MISPLACES = 3  # the entry was said, but another of its matches is the right one


class Case(NamedTuple):
    evidence: Evidence
    kind: Kind
    effect: Effect
    utterance: int
    entry: str
    heard: str
    weight: float  # how many matches it stands for


def collect(
    head: WordCTC,
    maker: ListMaker,
    utterances: Sequence[Utterance],
    hear: Callable[[Utterance], Hypothesis | None],
) -> Iterator[Case]:
    """Every open match of lists that are made for these utterances."""
    rng, vocabulary = random.Random(0), head.vocabulary()

    def compiled(texts: Sequence[str]) -> CompiledWords:
        return head.compile_words(Entry(text, boost=0.0) for text in texts)  # everyday ones too

    for number, utterance in enumerate(utterances):
        if number % NEW_POOLS_EVERY == 0:
            pools = {
                Kind.RANDOM: compiled(maker.random_words(POOLS[Kind.RANDOM], rng)),
                Kind.NAME: compiled([name.title() for name in maker.names(POOLS[Kind.NAME], rng)]),
            }
        if not ((hypothesis := hear(utterance)) and hypothesis.kept.words):
            continue
        said, scorer = plain_words(utterance.text), vocabulary.scorer(hypothesis)
        made = maker.entries(said, rng).items()
        kinds = {_typed(entry, rng): kind for entry, kind in made}
        lists = {None: compiled(list(kinds))} | ({} if number % POOLS_EVERY else pools)
        found = {
            match: pool or kinds[match.reading.entry.text]
            for pool, words in lists.items()
            if words
            for match in spot(scorer.text, scorer.hypothesis.embed, [words], vocabulary.rows)
            if not match.is_exact
        }
        cheap = {match: cheap_evidence(match, scorer) for match in found}
        weights = {m: FAR_EVERY if _is_far(cheap[m], found[m]) else 1 for m in found}
        cheap = {
            match: evidence
            for match, evidence in cheap.items()
            if rng.random() < 1 / weights[match]
            if not (broken_rule(match, scorer) or spans_an_unsaid_word(match, scorer))
            # Nearly all of these are the right entry in the wrong place, which teaches nothing.
            if not (run_seems_too_long(match, scorer) or entry_seems_too_long(match))
        }
        full = full_evidence(cheap, scorer)
        for match, effect in zip(full, _effects(scorer, list(full), said), strict=True):
            # A distractor that was said is none.
            if (kind := found[match]) == Kind.SAID or effect in (Effect.SPOILS, Effect.MISLEADS):
                texts = match.text, match.run.spoken
                yield Case(full[match], kind, effect, number, *texts, weights[match])


def _is_far(evidence: Evidence, kind: Kind) -> bool:
    is_unlike = evidence.distance > 0.5 and evidence.heard_frequency >= 4.5
    return kind != Kind.SAID and is_unlike and not evidence.head_gain > -0.05


def _typed(entry: str, rng: random.Random) -> str:
    """With capitals or without, at random. Names have them more often, whether said or not."""
    is_name = not all(map(is_ordinary, entry.split()))
    return entry.title().replace("'S", "'s") if rng.random() < (0.6 if is_name else 0.25) else entry


def _effects(scorer: Scorer, matches: Sequence[Match], said: list[str]) -> Iterator[Effect]:
    # No listener can tell a plural from a possessive.
    heard = [term.spoken.replace("'", "").split() for term in scorer.text.terms]
    said = [word.replace("'", "") for word in said]

    def errors(first: int, stop: int, words: list[str]) -> tuple[int, bool]:
        """With `words` in place of some terms: the word errors, and whether those are right."""
        before, after = list(chain(*heard[:first])), chain(*heard[stop:])
        edits = Levenshtein.editops([*before, *words, *after], said)
        wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
        return len(edits), wrong.isdisjoint(range(len(before), len(before) + len(words)))

    outcomes = [errors(*m.run[:2], m.spoken.replace("'", "").split()) for m in matches]
    for match, (count, is_right) in zip(matches, outcomes, strict=True):
        first, stop = match.run[:2]
        unlisted, was_right = errors(first, stop, list(chain(*heard[first:stop])))
        rivals = (
            fewer
            for other, (fewer, _) in zip(matches, outcomes, strict=True)
            if other.reading == match.reading and other.run.overlaps(match.run)
        )
        if is_right:
            yield Effect.MENDS if count < unlisted and count <= min(rivals) else Effect.MISPLACES
        else:
            yield Effect.SPOILS if was_right else Effect.MISLEADS
