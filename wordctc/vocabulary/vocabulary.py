"""`Vocabulary`: spots, judges and chooses entries. Nothing else changes a word that was heard."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.evidence import Evidence, Scorer
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.judge import shipped_judge
from wordctc.vocabulary.rules import broken_rule
from wordctc.vocabulary.spotting import Match, spot
from wordctc.vocabulary.tables import RowTables
from wordctc.vocabulary.written import Edit, WrittenText

HOPELESS_NATS = -7.0  # at a glance; no hearing of the sound would make up for it
LEAST_CONFIDENCE = 0.3
# A refusal is a close call if the entry had this probability, or is long and nearly the heard word.
CLOSE_PROBABILITY, CLOSE_DISTANCE, CLOSE_LETTERS = 0.2, 0.2, 7
# Many entries come near some ordinary word, and a reader has nothing to check there.
CLOSE_ORDINARY_PROBABILITY = 0.7


class Verdict(NamedTuple):
    """What became of a match."""

    match: Match
    evidence: Evidence
    probability: float  # that the entry was said there, whatever the boost
    margin: float  # nats above the threshold; infinite if it was heard to the letter
    rule: str | None = None  # that forbids it

    @property
    def is_accepted(self) -> bool:
        return self.margin > 0 and not self.rule


@dataclass(frozen=True)
class Vocabulary:
    """The added words of one call. It keeps no state, so threads may share it."""

    rows: RowTables
    lists: Sequence[CompiledWords] = ()
    boost: float = 0.0  # nats, for every entry

    def __len__(self) -> int:
        return sum(map(len, self.lists))

    def edits(self, hypothesis: Hypothesis) -> list[Edit]:
        """The entries to write and the close calls, which have a `reason`, in the text's order."""
        if not (self and hypothesis.transcript.words):
            return []
        scorer = self.scorer(hypothesis)
        verdicts = self.verdicts(scorer)
        chosen = _chosen([verdict for verdict in verdicts if verdict.is_accepted])
        edits = [_edit(scorer.text, verdict) for verdict in chosen]
        for verdict in _close_calls(verdicts, chosen, scorer.text):
            reason = verdict.rule or shipped_judge().objection(
                verdict.evidence, self._effective_length(scorer.text)
            )
            reason = "another entry fits better" if verdict.is_accepted else reason
            edits.append(_edit(scorer.text, verdict)._replace(reason=reason))
        return sorted(edits, key=lambda edit: edit.start)

    def apply(self, hypothesis: Hypothesis) -> Transcript:
        """The transcript with its `edits`. Its n best get those whose words they have too."""
        transcript = hypothesis.transcript
        if not (edits := self.edits(hypothesis)):
            return transcript
        text = WrittenText(transcript.words, self.rows.alphabet)
        changes = text.changes([edit for edit in edits if not edit.reason])
        refused = tuple(text.refused(edit) for edit in edits if edit.reason)
        nbest = tuple(replace(t, words=_changed(t.words, changes)) for t in transcript.nbest)
        words = _changed(transcript.words, changes)
        return replace(transcript, words=words, nbest=nbest, refused=refused)

    def scorer(self, hypothesis: Hypothesis) -> Scorer:
        text = WrittenText(hypothesis.transcript.words, self.rows.alphabet)
        return Scorer(hypothesis, text, self.rows.lexicon)

    def verdicts(self, scorer: Scorer) -> list[Verdict]:
        """One on each entry that resembles some of the words."""
        judge, verdicts, open_matches = shipped_judge(), list[Verdict](), list[Match]()
        for match in spot(scorer.text, scorer.hypothesis.embed, self.lists, self.rows, self.boost):
            is_exact = match.is_exact and match.boost >= 0
            if (rule := broken_rule(match, scorer)) or is_exact:
                probability = scorer.text.confidence(*match.run[:2]) if is_exact else 0.0
                glance = scorer.at_a_glance(match)
                verdicts.append(Verdict(match, glance, probability, math.inf, rule))
            else:
                open_matches.append(match)
        glances = list(map(scorer.at_a_glance, open_matches))
        first_odds = judge.log_odds(glances, len(self)).tolist()
        hopeful = map(self._is_hopeful, open_matches, glances, first_odds)
        weighed = scorer.weigh(list(compress(open_matches, hopeful)))
        decisions = judge.decide(list(weighed.values()), self._effective_length(scorer.text))
        for (match, evidence), (probability, margin) in zip(
            weighed.items(), decisions, strict=True
        ):
            verdicts.append(
                Verdict(match, evidence, probability, margin + self.boost + match.boost)
            )
        # An entry that is forbidden in some place may not get there by another reading.
        forbidden = {(v.match.text, v.match.run): v.rule for v in verdicts if v.rule}
        return [v._replace(rule=forbidden.get((v.match.text, v.match.run))) for v in verdicts]

    def _effective_length(self, text: WrittenText) -> float:
        """The list's length, or more where all is unclear: some entry fits any garbled word."""
        return len(self) / max(text.usual_confidence, LEAST_CONFIDENCE) ** 3

    def _is_hopeful(self, match: Match, glance: Evidence, log_odds: float) -> bool:
        """Whether a match is worth listening to. Few are, on a long list."""
        boost = max(0.0, self.boost + match.boost)  # what a boost holds back is still a close call
        if glance.is_far and not (boost > 0 or match.reading.is_taught):
            return False
        return log_odds + boost > HOPELESS_NATS or glance.distance <= CLOSE_DISTANCE


def _chosen(accepted: Sequence[Verdict]) -> list[Verdict]:
    """Of those that overlap, the surest, unless a fuller match takes its place."""
    chosen: list[Verdict] = []
    left = [v for v in accepted if not any(_supersedes(other, v) for other in accepted)]
    for verdict in sorted(left, key=lambda v: (v.margin, len(v.match.run.spoken)), reverse=True):
        if not any(verdict.match.run.overlaps(other.match.run) for other in chosen):
            chosen.append(verdict)
    return chosen


def _supersedes(one: Verdict, other: Verdict) -> bool:
    ours, theirs = one.match, other.match
    if one is other or not ours.run.overlaps(theirs.run):
        return False
    if ours.reading.entry is not theirs.reading.entry:  # "Alex Yoong" says all that "Alex" does
        return theirs.is_exact and ours.run.contains(theirs.run)
    if ours.is_exact or theirs.is_exact or ours.reading.is_part != theirs.reading.is_part:
        whole = theirs.reading.is_part and not ours.reading.is_part
        return (ours.is_exact or whole) and ours.run.contains(theirs.run)
    # The sound says whether the "a" of "a pixavan" is a word of its own.
    fits = ((v.evidence.nats, v.match.has_same_letters, v.match.cosine) for v in (one, other))
    return next(fits) > next(fits)


def _close_calls(
    verdicts: Iterable[Verdict], chosen: Sequence[Verdict], text: WrittenText
) -> list[Verdict]:
    """The entries that came close and were not written, each at its likeliest free place."""

    def rank(verdict: Verdict) -> tuple[bool, float, float]:
        is_taken = any(verdict.match.run.overlaps(other.match.run) for other in chosen)
        return is_taken, -verdict.probability, verdict.evidence.distance

    shown = list(chosen)
    for verdict in sorted(verdicts, key=rank):
        match, edit = verdict.match, _edit(text, verdict)
        spoken = match.spoken.replace(" ", "")
        distance = verdict.evidence.distance * verdict.evidence.entry_letters / len(spoken)
        is_alike = not distance or (distance <= CLOSE_DISTANCE and len(spoken) >= CLOSE_LETTERS)
        least = CLOSE_ORDINARY_PROBABILITY if verdict.evidence.heard_ordinary else CLOSE_PROBABILITY
        if verdict.probability < least and not is_alike:
            continue
        beside = [other.match for other in shown if other.match.run.overlaps(match.run)]
        if not text.is_unchanged_by(edit) and not any(
            other.reading.entry is match.reading.entry or match.reading.text in other.text
            for other in beside
        ):
            shown.append(verdict)
    return shown[len(chosen) :]


def _edit(text: WrittenText, verdict: Verdict) -> Edit:
    return text.edit(*verdict.match.run[:2], verdict.match.text, verdict.probability)


def _changed(
    words: Sequence[Word], changes: Iterable[tuple[Sequence[Word], Sequence[Word]]]
) -> tuple[Word, ...]:
    """With each change's words in place of those that were heard, wherever those stand."""
    result, keys = list(words), [(word.text, word.start) for word in words]
    for heard, written in reversed(list(changes)):
        wanted = [(word.text, word.start) for word in heard]
        places = (i for i in reversed(range(len(keys))) if keys[i : i + len(heard)] == wanted)
        if (first := next(places, None)) is not None:
            result[first : first + len(heard)], keys = written, keys[:first]
    return tuple(result)
