"""Whole chapters with one glossary each: what a list mends, and what its close calls hold.

A chapter's glossary has two thirds of its rare words, a neighbour of each other one, and
distractors. Its utterances are transcribed one at a time, all with that glossary.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from benchmarks.lists import Lists, Sample
from benchmarks.neighbours import neighbour_of
from benchmarks.systems import Request, System
from wordctc import Transcript
from wordctc.corpus.audio_files import Recording
from wordctc.metrics.wer import align
from wordctc.text.spelling import plain_words

DISTRACTORS = 300


def glossary(
    lists: Lists, name: str, samples: Sequence[Sample]
) -> tuple[set[str], tuple[str, ...]]:
    """The entries that are said in a chapter, and all of its entries."""
    rng, said = random.Random(name), {word for sample in samples for word in sample.words}
    rare = sorted(word for word in said - lists.common if word.isalpha() and len(word) > 3)
    listed = set(rng.sample(rare, 2 * len(rare) // 3))
    others = [neighbour_of(word) for word in rare if word not in listed]
    others += rng.sample(lists.rare, DISTRACTORS)
    return listed, (*sorted(listed), *(word for word in others if word and word not in said))


def chapter_rows(
    system: System, lists: Lists, samples: Sequence[Sample]
) -> Iterator[tuple[str, str]]:
    """For LibriSpeech's utterances, whose ids begin with their chapter's."""
    counts = Counter[str]()
    for name, group in groupby(samples, lambda sample: sample.utterance.id.rpartition("-")[0]):
        listed, entries = glossary(lists, name, chapter := list(group))
        plain = system([Request(sample) for sample in chapter])
        edited = system([Request(sample, (), entries) for sample in chapter])
        for sample, before, after in zip(chapter, plain, edited, strict=True):
            counts += _counts(sample.words, listed, before, after)
    hours = sum(Recording.describe(sample.utterance.path).seconds for sample in samples) / 3600
    misses = f"{counts['missed before']} → {counts['missed']} of {counts['listed']}"
    share = f"{100 * counts['missed'] / counts['missed before']:.0f}%"
    yield "Chapters, listed words that are missed", f"{misses} ({share} remain)"
    yield "Chapters, right words that are spoiled", f"{counts['spoiled']} of {counts['right']:,}"
    yield "Chapters, close calls for an hour", f"{counts['close calls'] / hours:.0f}"
    yield "Chapters, misses that those hold", f"{counts['held']} of {counts['missed']}"


def _counts(said: list[str], listed: set[str], before: Transcript, after: Transcript) -> Counter:
    was_right, is_right = _rights(said, before), _rights(said, after)
    places = {place for place, word in enumerate(said) if word in listed}
    made, held = [edit for edit in after.edits if edit.is_made], set[int]()
    calls = [edit for edit in after.edits if not edit.is_made]
    for call in calls:  # as a reader who accepts it would have the text
        others = [edit for edit in made if edit.stop <= call.first or call.stop <= edit.first]
        held |= _rights(said, after.edited([*others, replace(call, reason=None)]))
    return Counter(
        {
            "listed": len(places),
            "missed before": len(places - was_right),
            "missed": len(places - is_right),
            "right": len(was_right),
            "spoiled": len(was_right - is_right),
            "close calls": len(calls),
            "held": len(places & held - is_right),
        }
    )


def _rights(said: list[str], transcript: Transcript) -> set[int]:
    """The places of the words that were said and that the transcript has."""
    steps = [step for step in align(said, plain_words(transcript.text)) if step[0]]
    return {place for place, (word, written) in enumerate(steps) if word == written}
