"""Putting the matches that a verifier believes into the lattice, and keeping the near misses."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Indel

from wordctc.decoding.biasing.evidence import Evidence, gather_evidence
from wordctc.decoding.biasing.spotting import FirstPass, Match, is_coincidence, spot
from wordctc.decoding.biasing.verifier import (
    Verifier,
    is_surely_heard,
    probability,
    taught_log_odds,
)
from wordctc.decoding.lattice import Arc, Lattice
from wordctc.vocabulary.compiled import CompiledWords

EXACT_NATS = 1.0  # the least that an entry gains by being heard to the letter
SURE_LOG_ODDS = -6.0  # the most for an entry in place of a word that was surely heard
HOPELESS_NATS = -4.0  # not even worth a place among the n best
# A refused entry is a near miss if it had this chance, or shares this much of its spelling.
NEAR_PROBABILITY, NEAR_SIMILARITY = 0.02, 0.7


class Verdict(NamedTuple):
    """What a verifier made of a match."""

    match: Match
    probability: float  # that the entry was said there, whatever the boost
    gain: float  # nats by which the entry beats the words that were heard


def verify(
    first: FirstPass, lists: Sequence[CompiledWords], verifier: Verifier, boost: float
) -> list[Verdict]:
    """A verdict on each entry that resembles some of the words."""
    matches = spot(first, lists, boost) if lists else []
    if not matches:
        return []
    evidence = gather_evidence(first, matches, sum(map(len, lists)))
    return judge(matches, evidence, verifier, boost)


def judge(
    matches: Sequence[Match], evidence: Sequence[Evidence], verifier: Verifier, boost: float
) -> list[Verdict]:
    """The verdict on each match, from its evidence."""
    verdicts = []
    for match, known, log_odds in zip(matches, evidence, verifier.log_odds(evidence), strict=True):
        threshold = verifier.threshold
        if match.reading.is_taught:
            by_sound = taught_log_odds(known)
            # That rule was fitted to single words. Only the verifier knows what it says for a
            # phrase that its other words were heard.
            partly_heard = known.shared_letters and not known.same_letters
            if not (partly_heard and log_odds - threshold > by_sound):
                log_odds, threshold = by_sound, 0.0
        log_odds = min(log_odds, SURE_LOG_ODDS) if is_surely_heard(known) else log_odds
        own_boost = match.reading.entry.boost or 0.0
        # The threshold may take an entry at less than even odds, since a missed name costs its
        # user more. But the model knows an ordinary word well, and would have heard it.
        threshold = max(0.0, threshold) if match.reading.is_also_a_word else threshold
        gain = log_odds - threshold + boost + own_boost
        if is_coincidence(match):
            gain = -float("inf")
        elif match.is_exact and own_boost >= 0:
            gain = max(gain, EXACT_NATS)
        verdicts.append(Verdict(match, probability(log_odds), gain))
    return verdicts


def with_entries(first: FirstPass, verdicts: Sequence[Verdict]) -> Lattice:
    """The lattice with an arc for each match, scoring its gain more than the run that it spans."""
    lattice = first.lattice
    arcs, blanks = [list(starting) for starting in lattice.arcs], [0.0, *accumulate(lattice.blank)]
    taken = [verdict for verdict in verdicts if verdict.gain > 0]
    verdicts = [v for v in verdicts if not any(_supersedes(other, v) for other in taken)]
    exact = [verdict for verdict in verdicts if verdict.match.is_exact and verdict.gain > 0]
    best: dict[tuple[str, int, int], Arc] = {}  # an entry's readings make one arc
    for verdict in verdicts:
        if verdict.gain > HOPELESS_NATS and not any(_cuts(verdict, other) for other in exact):
            run = first.arcs[verdict.match.run.first : verdict.match.run.stop]
            start, stop = run[0].start, run[-1].stop
            words = sum(arc.score - (blanks[arc.stop] - blanks[arc.start]) for arc in run)
            # "Alex Yoong" has all that "Alex" would gain, so it competes with "young" alone.
            kept = sum(other.gain for other in exact if _includes(verdict, other))
            score = blanks[stop] - blanks[start] + words + verdict.gain + kept
            arc = _arc(first, verdict)._replace(score=score)
            best[arc[:3]] = max(arc, best.get(arc[:3], arc), key=lambda arc: arc.score)
    for arc in best.values():
        arcs[arc.start].append(arc)
    return Lattice(lattice.blank, arcs)


def near_misses(first: FirstPass, verdicts: Sequence[Verdict], path: Sequence[Arc]) -> list[Arc]:
    """The entries that came close and are not on the path, each at its likeliest place."""

    def nearness(verdict: Verdict) -> tuple[float, float]:
        """Smaller chances than a near miss needs are too rough to choose a place by."""
        similarity = Indel.normalized_similarity(verdict.match.spoken, verdict.match.run.text)
        return verdict.probability if verdict.probability >= NEAR_PROBABILITY else 0.0, similarity

    misses: list[Arc] = []
    for verdict in sorted(verdicts, key=nearness, reverse=True):
        match, (chance, similarity) = verdict.match, nearness(verdict)
        if chance or similarity >= NEAR_SIMILARITY:
            arc = _arc(first, verdict)
            beside = (a for a in (*path, *misses) if a.start < arc.stop and arc.start < a.stop)
            if not any(other.added and match.reading.text in other.text for other in beside):
                misses.append(arc)
    return sorted(misses, key=lambda arc: arc.start)


def _arc(first: FirstPass, verdict: Verdict) -> Arc:
    run = verdict.match.run
    start, stop = first.arcs[run.first].start, first.arcs[run.stop - 1].stop
    return Arc(verdict.match.text, start, stop, 0.0, True, run.text, verdict.probability)


def _supersedes(longer: Verdict, shorter: Verdict) -> bool:
    """Whether the same entry fits more fully: "SLAs" for "SLA", or a whole name for its half."""
    ours, theirs = longer.match, shorter.match
    fuller = ours.is_exact or (theirs.reading.is_part and not ours.reading.is_part)
    # "a pixavan" is nearer to apixaban than "pixavan" is, so the "a" is no word of its own.
    fuller |= ours.reading == theirs.reading and ours.cosine > theirs.cosine and not theirs.is_exact
    return ours.reading.entry is theirs.reading.entry and fuller and ours.run.contains(theirs.run)


def _cuts(verdict: Verdict, exact: Verdict) -> bool:
    """Whether a doubtful match would take some words of one heard to the letter, and leave some."""
    ours, theirs = verdict.match.run, exact.match.run
    leaves_some = ours.overlaps(theirs) and ours != theirs and not ours.contains(theirs)
    return leaves_some and not verdict.match.is_exact


def _includes(verdict: Verdict, exact: Verdict) -> bool:
    """Whether a longer match says all that a shorter one does."""
    ours, theirs = verdict.match, exact.match.run
    return ours.run.contains(theirs) and f" {theirs.text} " in f" {ours.spoken} "
