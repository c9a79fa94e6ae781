"""`Vocabulary`: spots, judges and chooses entries. Nothing else changes a word that was heard."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

from wordctc.text.transcript import Edit, Transcript, Word, text_of
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.evidence import Evidence, Scorer
from wordctc.vocabulary.hypothesis import Hypothesis, Rival, heard_in
from wordctc.vocabulary.judge import shipped_judge
from wordctc.vocabulary.rules import broken_rule
from wordctc.vocabulary.spotting import Match, spot
from wordctc.vocabulary.tables import RowTables
from wordctc.vocabulary.written import Splice, WrittenText, in_place_of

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

    def apply(self, *hypotheses: Hypothesis) -> Transcript:
        """The kept words of one chunk's hypotheses, with their `edits`."""
        heard, edits, taken = heard_in(hypotheses), [], set[int]()
        places = {word: place for place, word in enumerate(heard.words)} if self else {}
        for hypothesis in hypotheses:
            for edit in self.edits(hypothesis):
                if hypothesis.stands_for:
                    edit = _in_other_script(edit, hypothesis.stands_for)
                found = [places.get(word, -1) for word in edit.heard]
                # Words from another hypothesis may lie between them.
                if not found or found != list(range(max(0, found[0]), found[-1] + 1)):
                    continue
                if not edit.is_made or taken.isdisjoint(found):
                    edits.append(replace(edit, first=found[0]))
                    taken.update(found * edit.is_made)
        return heard.edited(edits) if edits else heard

    def edits(self, hypothesis: Hypothesis) -> list[Edit]:
        """The edits to make among its kept words, and the close calls, in the text's order."""
        if not (self and hypothesis.kept.words):
            return []
        scorer, kept = self.scorer(hypothesis), set(hypothesis.kept.words)
        text = scorer.text
        verdicts = [
            v
            for v in self.verdicts(scorer)
            if all(text.words[t.word] in kept for t in text.terms[slice(*v.match.run[:2])])
        ]
        chosen = _chosen([verdict for verdict in verdicts if verdict.is_accepted])
        edits = [_edit(text, group) for group in _by_word(text, chosen)]
        for verdict in _close_calls(verdicts, chosen, text):
            reason = verdict.rule or shipped_judge().objection(
                verdict.evidence, self._effective_length(text)
            )
            reason = "another entry fits better" if verdict.is_accepted else reason
            edits.append(replace(_edit(text, [verdict]), reason=reason))
        return sorted(edits, key=lambda edit: edit.first)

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
        if scorer.hypothesis.compete:
            verdicts += self._competed(scorer, open_matches)
            open_matches = []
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

    def _competed(self, scorer: Scorer, matches: Sequence[Match]) -> list[Verdict]:
        """By a word head's own search, in which an entry is one more row."""
        assert scorer.hypothesis.compete
        terms, verdicts = scorer.text.terms, []
        matches = [match for match in matches if match.spoken == match.reading.spoken]
        rivals = [
            Rival(terms[m.run.first].word, terms[m.run.stop - 1].word + 1, m.spoken, m.cosine)
            for m in matches
        ]
        for match, nats in zip(matches, scorer.hypothesis.compete(rivals), strict=True):
            margin = nats + self.boost + match.boost
            probability = 0.5 + 0.5 * math.tanh(margin / 2)
            verdicts.append(Verdict(match, scorer.at_a_glance(match), probability, margin))
        return verdicts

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
        match, edit = verdict.match, _splice(text, verdict)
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


def _splice(text: WrittenText, verdict: Verdict) -> Splice:
    return text.splice(*verdict.match.run[:2], verdict.match.text)


def _by_word(text: WrittenText, verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """In order. Entries that share a written word, as in a name with a hyphen, make one edit."""
    groups: list[list[Verdict]] = []
    reached = 0
    for verdict in sorted(verdicts, key=lambda verdict: verdict.match.run):
        words = text.words_under(_splice(text, verdict))
        if words.start >= reached:
            groups.append([])
        groups[-1].append(verdict)
        reached = words.stop
    return groups


def _edit(text: WrittenText, verdicts: Sequence[Verdict]) -> Edit:
    splices = [_splice(text, verdict) for verdict in verdicts]
    first, stop = text.words_under(splices[0]).start, text.words_under(splices[-1]).stop
    heard, probability = tuple(text.words[first:stop]), min(v.probability for v in verdicts)
    written = in_place_of(heard, text.rewritten(splices), probability)
    match = verdicts[0].match
    return Edit(match.reading.entry.text, match.text, heard, written, probability, first=first)


def _in_other_script(edit: Edit, foreign: Sequence[Word]) -> Edit:
    """An edit of a Latin reading, moved to the foreign words that were said at the same time."""
    heard = tuple(word for word in foreign if any(map(word.overlaps, edit.heard)))
    written = in_place_of(heard, text_of(edit.written), edit.probability) if heard else ()
    return replace(edit, heard=heard, written=written)
