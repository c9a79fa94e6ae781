"""Whether an entry covers exactly its own words: none beside it, and none that nobody said.

The judge compares an entry with one run of words. These tests compare it with the texts that would
result if it began or ended elsewhere. The audio decides, and the letters where it is unclear.
"""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

from rapidfuzz.distance import Levenshtein

from wordctc.text.dictionary import homophones
from wordctc.text.english import is_ordinary
from wordctc.vocabulary.evidence import alternative, other_readings
from wordctc.vocabulary.scorer import Alternative, Score, Scorer
from wordctc.vocabulary.spotting import Match

ALIKE_DISTANCE = 0.35  # the share of letters that may differ
SLIGHT_NATS = 2.0  # by which another text must fit better, if the letters are for the match
CLEAR_NATS = 8.0  # by which the audio must favour a match, if the letters are against it


def holds_entry_and_more(match: Match, scorer: Scorer) -> bool:
    """Whether the entry was recognised whole, and the run has another word besides."""
    spoken, heard = match.reading.spoken, match.run.spoken
    ways = spoken, match.reading.text.lower(), *homophones(spoken), *other_readings(match, scorer)
    if heard not in ways and any(f" {way} " in f" {heard} " for way in ways):
        return True
    ours, theirs = match.differing
    # "in phase" is not "phase two": one word would be lost, and another invented.
    return bool(theirs) and (not ours or ours[0] == theirs[-1] or ours[-1] == theirs[0])


def adds_a_word(match: Match, scorer: Scorer) -> bool:
    """Whether a phrase has a word for which nothing at all was recognised."""
    ours, theirs = match.differing
    return " " in match.reading.text and bool(ours) and not theirs


def spans_an_unsaid_word(match: Match, scorer: Scorer) -> bool:
    """One garbled word may still be replaced, since the entry must then beat leaving it out."""
    places = range(*match.run[:2])
    return len(places) > 1 and any(place in scorer.unsaid for place in places)


def fits_fewer_words(match: Match, scorer: Scorer) -> bool:
    """Whether the entry had better leave the run's first or last word beside it."""
    first, stop = match.run[:2]
    limit = -CLEAR_NATS if run_seems_too_long(match, scorer) else SLIGHT_NATS
    return _moved_gain(match, scorer, [(first + 1, stop), (first, stop - 1)]) > limit


def fits_more_words(match: Match, scorer: Scorer) -> bool:
    """Whether it had better also take the word before or after, as "nicks" after "proto"."""
    first, stop = match.run[:2]
    return _moved_gain(match, scorer, [(first - 1, stop), (first, stop + 1)]) > 2 * SLIGHT_NATS


def fits_only_in_part(match: Match, scorer: Scorer) -> bool:
    """Whether a phrase fits better without some words, or with recognised words in their place.

    The source that favours the whole phrase most decides, since top layers doubt any rare word.
    """
    (first, stop, *_), words, is_doubtful = (
        match.run,
        match.spoken.split(),
        entry_seems_too_long(match),
    )
    if len(words) < 2 or not (is_doubtful or " " in match.reading.text):
        return False
    cuts = range(1, len(words))
    shorter = [part for cut in cuts for part in (words[:cut], words[cut:])]
    shorter += [words[:cut] + words[cut + 1 :] for cut in cuts[:-1]]
    dropped = [Alternative(first, stop, [" ".join(part)]) for part in shorter]
    heard, mixed = [term.spoken for term in scorer.text.terms[first:stop]], []
    for cut, joint in product(cuts, range(1, len(heard))):
        # Recognised words that are spelt much like the phrase's are evidence enough for those.
        if not _are_alike(words[cut:], heard[joint:]):
            mixed.append(Alternative(first, first + joint, [" ".join(words[:cut])]))
        if not _are_alike(words[:cut], heard[:joint]):
            mixed.append(Alternative(first + joint, stop, [" ".join(words[cut:])]))
    whole, *others = scorer.scores([alternative(match, scorer), *dropped, *mixed])
    limits = (-CLEAR_NATS, 0.0) if is_doubtful else (SLIGHT_NATS, CLEAR_NATS)
    return any(
        min(_differences(other, whole), default=0.0) > limits[place >= len(dropped)]
        for place, other in enumerate(others)
    )


def run_seems_too_long(match: Match, scorer: Scorer) -> bool:
    """Whether the letters show a word at an end of the run to be no part of the entry."""
    ours, theirs = match.differing
    if not ours or _has_unmatched_edge(theirs, ours):
        return bool(theirs)
    # "algorithms" may stand for "algorithm", but must leave the "for" after it. The rest must be
    # nearer than the whole, or as near and a word: the "a" of "a liquis" belongs to "Eliquis".
    edits = partial(Levenshtein.distance, ours[0])
    whole = edits("".join(theirs))
    return len(ours) == 1 and any(
        edits(rest) < whole or (edits(rest) == whole and scorer.lexicon.zipf_of(rest))
        for edge, rest in _edges(theirs)
        if is_ordinary(edge) and 2 * edits(rest) <= len(ours[0])
    )


def entry_seems_too_long(match: Match) -> bool:
    """Whether a word at an end of the entry's reading matches none of the run's letters."""
    ours, theirs = match.differing
    return bool(ours) and (not theirs or _has_unmatched_edge(ours, theirs))


def _moved_gain(match: Match, scorer: Scorer, spans: Sequence[tuple[int, int]]) -> float:
    """The most nats that the entry gains, over all the sources, in place of one of those spans."""
    own = alternative(match, scorer)
    moved = [
        own._replace(first=first, stop=stop)
        for first, stop in spans
        if 0 <= first < stop <= len(scorer.text.terms)
    ]
    here, *others = scorer.scores([own, *moved]) if moved else [{}]
    return max((sum(_differences(other, here)) for other in others), default=-math.inf)


def _differences(one: dict[str, Score], other: dict[str, Score]) -> list[float]:
    return [score.gain - other[source].gain for source, score in one.items()]


def _are_alike(words: Sequence[str], others: Sequence[str]) -> bool:
    return Levenshtein.normalized_distance("".join(words), "".join(others)) <= ALIKE_DISTANCE


def _has_unmatched_edge(words: Sequence[str], others: Sequence[str]) -> bool:
    """Whether the first or last word matches nothing. One of a letter or two may be a fragment."""
    edits = partial(Levenshtein.distance, "".join(others))
    whole = edits("".join(words))
    return any(len(edge) > 2 and whole - edits(rest) == len(edge) for edge, rest in _edges(words))


def _edges(words: Sequence[str]) -> list[tuple[str, str]]:
    """The first and the last of several words, each with the letters of the others."""
    return [(words[0], "".join(words[1:])), (words[-1], "".join(words[:-1]))] if words[1:] else []
