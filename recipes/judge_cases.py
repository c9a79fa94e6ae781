"""Matches to train the judge on, each with its evidence and the truth about it."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from recipes.traps import Kind, ListMaker
from wordctc import CompiledWords, WordCTC
from wordctc.corpus.utterance import Utterance
from wordctc.text.spelling import plain_words
from wordctc.text.wordlist import Entry
from wordctc.vocabulary.evidence import Evidence, Scorer
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.rules import broken_rule
from wordctc.vocabulary.spotting import Match, spot

POOLS = {Kind.RANDOM: 4000, Kind.NAME: 2000}  # distractors of each kind
POOLS_EVERY, NEW_POOLS_EVERY = 3, 150  # utterances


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


def collect(
    head: WordCTC,
    maker: ListMaker,
    utterances: Sequence[Utterance],
    hear: Callable[[Utterance], Hypothesis],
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
        said, scorer = plain_words(utterance.text), vocabulary.scorer(hear(utterance))
        made = maker.entries(said, rng).items()
        kinds = {_typed(entry, kind, utterance.text, rng): kind for entry, kind in made}
        lists = {None: compiled(list(kinds))} | ({} if number % POOLS_EVERY else pools)
        found = {
            match: pool or kinds[match.reading.entry.text]
            for pool, words in lists.items()
            if words
            for match in spot(scorer.text, scorer.hypothesis.embed, [words], vocabulary.rows)
            if not (match.is_exact or broken_rule(match, scorer))
            if not scorer.at_a_glance(match).is_far
        }
        weighed = scorer.weigh(list(found))
        for match, effect in zip(weighed, _effects(scorer, list(weighed), said), strict=True):
            # A distractor that was said is none.
            if (kind := found[match]) == Kind.SAID or effect in (Effect.SPOILS, Effect.MISLEADS):
                yield Case(weighed[match], kind, effect, number, match.text, match.run.spoken)


def _typed(entry: str, kind: Kind, reference: str, rng: random.Random) -> str:
    """What was said has the reference's capitals, and half of the traps have some."""
    names = [name.lower() for name in re.findall(r"(?<!^)\b[A-Z][a-z']+", reference)]
    is_name = kind != Kind.SAID and rng.random() < 0.5
    return " ".join(
        word.capitalize()
        if is_name or (kind == Kind.SAID and any(name.startswith(word) for name in names))
        else word
        for word in entry.split()
    )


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
