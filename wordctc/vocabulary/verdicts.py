"""The verdict on a match, and the choice among verdicts that compete for the same words."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wordctc.vocabulary.evidence import Evidence
from wordctc.vocabulary.spotting import Match

CLOSE_NATS = -1.5  # a refusal with higher log odds than this is a close call
# A match that a rule forbids is a close call if the entry is long and nearly the recognised words.
CLOSE_DISTANCE, CLOSE_LETTERS = 0.2, 7
FAR_PHRASE_DISTANCE = 0.4  # if this share of the letters differs, a phrase is no close call
OUTVOTED = "another entry fits better"


class Verdict(NamedTuple):
    """What became of a match."""

    match: Match
    evidence: Evidence
    log_odds: float  # that the entry was said, with its boost; infinite if recognised exactly
    reason: str | None = None  # for a refusal that is not the judge's
    is_forbidden: bool = False  # by a rule, so that no boost would help

    @property
    def is_accepted(self) -> bool:
        return self.log_odds > 0 and not self.is_forbidden

    @property
    def probability(self) -> float:
        return 0.0 if self.is_forbidden else 0.5 + 0.5 * math.tanh(self.log_odds / 2)

    @property
    def is_close(self) -> bool:
        """Whether a reader might want the entry after all."""
        if self.evidence.entry_words > 1 and self.evidence.distance >= FAR_PHRASE_DISTANCE:
            return False
        if not self.is_forbidden or math.isfinite(self.log_odds):
            return self.log_odds > (0 if self.is_forbidden else CLOSE_NATS)
        letters = len(self.match.spoken.replace(" ", ""))
        edits = self.evidence.distance * self.evidence.entry_letters
        return not edits or (edits <= CLOSE_DISTANCE * letters and letters >= CLOSE_LETTERS)


def chosen(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The matches to write. Of those that overlap, the likeliest wins, and then the longest."""
    accepted = [verdict for verdict in verdicts if verdict.is_accepted]
    accepted = [v for v in accepted if not any(_is_better_placed(o, v) for o in accepted)]

    def rank(verdict: Verdict) -> tuple[float, int]:
        inner = (other.log_odds for other in accepted if _includes(verdict.match, other.match))
        return max([verdict.log_odds, *inner]), len(verdict.match.run.spoken)

    winners: list[Verdict] = []
    for verdict in sorted(accepted, key=rank, reverse=True):
        if not any(verdict.match.run.overlaps(other.match.run) for other in winners):
            winners.append(verdict)
    return winners


def in_agreement(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """A phrase is as likely as an entry inside it, if its other words were recognised exactly.

    Otherwise a boost for "GAAP" would break "non-GAAP".
    """
    accepted = [v for v in verdicts if v.is_accepted and not v.match.is_exact]

    def agreeing(verdict: Verdict) -> Verdict:
        match = verdict.match
        inner = (v for v in accepted if _includes(match, v.match))
        odds = [v.log_odds for v in inner if v.match.differing == match.differing]
        return verdict._replace(log_odds=max([verdict.log_odds, *odds])) if odds else verdict

    return list(map(agreeing, verdicts))


def close_calls(verdicts: Iterable[Verdict], winners: Sequence[Verdict]) -> list[Verdict]:
    """The entries that came close and were not written, each at its likeliest place."""
    shown = list(winners)
    for verdict in sorted(verdicts, key=lambda v: (-v.probability, v.evidence.distance)):
        match = verdict.match
        beside = [other.match for other in shown if other.match.run.overlaps(match.run)]
        if any(
            o.reading.entry is match.reading.entry or match.reading.text in o.text for o in beside
        ):
            continue
        if rivals := [v.log_odds for v in winners if v.match.run.overlaps(match.run)]:
            # It now has to beat the winner, and not only the recognised words.
            odds = min(-1e-3, min(verdict.log_odds, max(rivals)) - max(0, *rivals))
            if verdict.is_forbidden or math.isinf(max(rivals)):
                continue
            verdict = verdict._replace(log_odds=odds, reason=OUTVOTED)
        if verdict.is_close and not verdict.is_accepted:
            shown.append(verdict)
    return shown[len(winners) :]


def _includes(outer: Match, inner: Match) -> bool:
    """Whether writing the longer match also does all that the shorter one would."""
    if not outer.run.contains(inner.run):
        return False
    is_other_entry = outer.reading.entry is not inner.reading.entry
    # "one minima" does not include a listed "maxima", but competes with it for that very word.
    is_piece = is_other_entry and outer.differing[1] != inner.run.spoken.split()
    return inner.text.lower() in outer.text.lower() or (is_piece and inner.is_exact)


def _is_better_placed(one: Verdict, other: Verdict) -> bool:
    """Of two matches of the same entry. The audio says whether "a" belongs to "a pixavan"."""
    ours, theirs = one.match, other.match
    if ours.reading.entry is not theirs.reading.entry or not ours.run.overlaps(theirs.run):
        return False
    if ours.text != theirs.text:  # an ending that was recognised stays as it is
        return ours.run == theirs.run and ours.has_same_letters > theirs.has_same_letters
    if ours.is_exact or theirs.is_exact:
        return ours.is_exact and ours.run.contains(theirs.run)
    fits = ((v.evidence.nats, v.match.has_same_letters, v.match.cosine) for v in (one, other))
    return next(fits) > next(fits)
