"""Matches to train the judge on, each with its evidence and the truth about it."""

import math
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
from wordctc.vocabulary.rules import UNLIKE, broken_rule
from wordctc.vocabulary.scorer import Scorer
from wordctc.vocabulary.spotting import Match, spot
from wordctc.vocabulary.third_words import with_third_words

POOLS = {Kind.RANDOM: 10_000, Kind.NAME: 2000}  # distractors of each kind
NEW_POOLS_EVERY = 150  # utterances
# Most matches are far and teach little, so only a sample of those is scored, with more weight.
NEAR_GAP, GAP_SCALE, LEAST_SHARE = 0.17, 0.05, 1 / 32  # the first two are cosines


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


class Cases(NamedTuple):
    """All that one recogniser gave on one manifest."""

    matches: list[Case]
    # How many `NEAREST` traps there were, matched or not, for right words and for missed ones.
    traps: tuple[int, int]


def collect(
    head: WordCTC,
    maker: ListMaker,
    utterances: Sequence[Utterance],
    recognize: Callable[[Utterance], Hypothesis | None],
    pools_every: int,
) -> Cases:
    """The matches that the judge would decide, on lists that are made for these utterances.

    Only one utterance in `pools_every` is given distractors.
    """
    rng, vocabulary, cases, is_right = random.Random(0), head.vocabulary(), [], []

    def compiled(texts: Sequence[str]) -> CompiledWords:
        return head.compile_words(Entry(text, boost=0.0) for text in texts)  # everyday ones too

    for number, utterance in enumerate(utterances):
        if number % NEW_POOLS_EVERY == 0:
            pools = {
                Kind.RANDOM: compiled(maker.random_words(POOLS[Kind.RANDOM], rng)),
                Kind.NAME: compiled([name.title() for name in maker.names(POOLS[Kind.NAME], rng)]),
            }
        if not ((hypothesis := recognize(utterance)) and hypothesis.kept.words):
            continue
        said, scorer = plain_words(utterance.text), vocabulary.scorer(hypothesis)
        made, written = maker.entries(said, rng), plain_words(hypothesis.kept.text)
        is_right += [w in written for w in set(said) if made.get(maker.nearest(w)) == Kind.NEAREST]
        kinds = {_typed(entry, rng): kind for entry, kind in made.items()}
        lists = {None: compiled(list(kinds))} | ({} if number % pools_every else pools)
        found = {
            match: pool or kinds[match.reading.entry.text]
            for pool, words in lists.items()
            if words
            for match in spot(scorer.text, scorer.hypothesis.embed, [words], vocabulary.rows)
            if not match.is_exact
        }
        shares = {match: _share(match, kind) for match, kind in found.items()}
        drawn = (m for m, share in shares.items() if rng.random() < share and _is_open(m, scorer))
        full = full_evidence({match: cheap_evidence(match, scorer) for match in drawn}, scorer)
        full = with_third_words(full, scorer, vocabulary.rows)
        for match, effect in zip(full, _effects(scorer, list(full), said), strict=True):
            # A distractor that was said is none.
            if (kind := found[match]) == Kind.SAID or effect in (Effect.SPOILS, Effect.MISLEADS):
                texts = match.text, match.run.spoken
                cases.append(Case(full[match], kind, effect, number, *texts, 1 / shares[match]))
    return Cases(cases, (is_right.count(True), is_right.count(False)))


def _share(match: Match, kind: Kind) -> float:
    """The probability with which such a match is drawn."""
    gap = match.run.cosine - match.cosine - (NEAR_GAP if kind in POOLS else 2 * NEAR_GAP)
    is_wanted = kind in (Kind.SAID, Kind.NEAREST) or gap < 0
    return 1.0 if is_wanted else max(LEAST_SHARE, math.exp(-gap / GAP_SCALE))


def _is_open(match: Match, scorer: Scorer) -> bool:
    """Whether no rule settles it. One that seems too long is nearly always just misplaced."""
    is_misplaced = run_seems_too_long(match, scorer) or entry_seems_too_long(match)
    if is_misplaced or spans_an_unsaid_word(match, scorer):
        return False
    rule = broken_rule(match, scorer)
    return not rule or rule.reason == UNLIKE  # a boost lifts that rule, and then the judge decides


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

    outcomes = [errors(*m.run[:2], m.spelt.replace("'", "").split()) for m in matches]
    for match, (count, is_right) in zip(matches, outcomes, strict=True):
        first, stop = match.run[:2]
        unlisted, was_right = errors(first, stop, list(chain(*heard[first:stop])))
        rivals = [
            outcome
            for other, outcome in zip(matches, outcomes, strict=True)
            if other.reading.entry is match.reading.entry and other.run.overlaps(match.run)
        ]
        fewest = min((fewer for fewer, right in rivals if right), default=None)
        if is_right and unlisted > count == fewest:
            yield Effect.MENDS
        elif was_right and not is_right:
            yield Effect.SPOILS
        else:
            yield Effect.MISLEADS if fewest is None else Effect.MISPLACES
