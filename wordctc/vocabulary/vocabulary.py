"""`Vocabulary`: applies the added words to what was recognised. Nothing else changes a word."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from wordctc.text.transcript import Edit, Transcript, Word, text_of
from wordctc.vocabulary import namesakes
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.evidence import Evidence, cheap_evidence, full_evidence
from wordctc.vocabulary.hypothesis import Hypothesis, Rival, heard_in
from wordctc.vocabulary.judge import shipped_judge
from wordctc.vocabulary.prior import effective_lengths
from wordctc.vocabulary.rules import MEANING_RULES, broken_rule
from wordctc.vocabulary.scorer import Scorer
from wordctc.vocabulary.spotting import Match, spot
from wordctc.vocabulary.tables import RowTables
from wordctc.vocabulary.third_words import with_third_words
from wordctc.vocabulary.verdicts import (
    CLOSE_DISTANCE,
    CLOSE_NATS,
    Verdict,
    chosen,
    close_calls,
    in_agreement,
)
from wordctc.vocabulary.written import Splice, WrittenText, in_place_of

HOPELESS_NATS = -5.0  # by the cheap evidence; no score of the audio would make up for less
BY_THE_SEARCH = "the word head prefers what was heard"

Matches = dict[Match, Evidence]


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
        scorer = self.scorer(hypothesis)
        verdicts, text = self.verdicts(self.hopeful_matches(scorer), scorer), scorer.text
        winners = chosen(verdicts)
        edits = [_edit(text, group) for group in _by_word(text, winners)]
        refusals = (self.refusal(verdict, scorer) for verdict in close_calls(verdicts, winners))
        return sorted([*edits, *(e for e in refusals if e.changes_text)], key=lambda e: e.first)

    def open_words(self, hypothesis: Hypothesis) -> Iterator[int]:
        """Yield the indices of the words that the audio might still lead `edits` to change."""
        scorer = self.scorer(hypothesis)
        for match in self.hopeful_matches(scorer):
            splice = scorer.text.splice(*match.run[:2], match.text)
            if not (scorer.text.is_unchanged_by(splice) or broken_rule(match, scorer)):
                yield from scorer.text.words_under(splice)

    def scorer(self, hypothesis: Hypothesis) -> Scorer:
        return Scorer(hypothesis, self.rows.alphabet, self.rows.lexicon)

    def matches(self, scorer: Scorer, everywhere: bool = False) -> Matches:
        """Each entry that resembles some of the kept words. No audio is scored yet."""
        text, hypothesis, kept = scorer.text, scorer.hypothesis, set(scorer.hypothesis.kept.words)
        is_kept = [text.words[term.word] in kept for term in text.terms]
        found = spot(text, hypothesis.embed, self.lists, self.rows, self.boost, everywhere)
        return {m: cheap_evidence(m, scorer) for m in found if all(is_kept[slice(*m.run[:2])])}

    def hopeful_matches(self, scorer: Scorer) -> Matches:
        """The matches that are worth scoring against the audio. On a long list, few are."""
        matches = self.matches(scorer)
        if scorer.hypothesis.compete:
            return matches
        all_odds = shipped_judge().first_log_odds(list(matches.values()), len(self))
        return {
            match: evidence
            for (match, evidence), odds in zip(matches.items(), all_odds, strict=True)
            if odds + max(0.0, self.boost + match.boost) > HOPELESS_NATS
            or evidence.distance <= CLOSE_DISTANCE
            or namesakes.is_homophone(match, scorer)
        }

    def verdicts(self, matches: Matches, scorer: Scorer) -> list[Verdict]:
        """A verdict on each match. The rules that read the text come before the judge, and those
        that score the audio come after it.
        """
        verdicts, undecided = list[Verdict](), Matches()
        for match, evidence in matches.items():
            if rule := broken_rule(match, scorer):
                verdicts.append(Verdict(match, evidence, -math.inf, rule.reason, is_forbidden=True))
            elif namesakes.is_homophone(match, scorer) or (match.is_exact and match.boost >= 0):
                verdicts.append(Verdict(match, evidence, math.inf))
            else:
                undecided[match] = evidence
        # An entry that is forbidden in some place may not get there by another reading.
        forbidden = {(v.match.text, v.match.run) for v in verdicts if v.reason in MEANING_RULES}
        undecided = {m: known for m, known in undecided.items() if (m.text, m.run) not in forbidden}
        verdicts += self.weighed(undecided, scorer)
        verdicts = namesakes.by_the_sentence(verdicts, scorer, len(self), self.boost)
        return [_checked(verdict, scorer) for verdict in in_agreement(verdicts)]

    def weighed(self, matches: Matches, scorer: Scorer) -> Iterator[Verdict]:
        """The verdicts of the judge or of the word head's own search, with no rule applied."""
        return (self._competed if scorer.hypothesis.compete else self._judged)(matches, scorer)

    def refusal(self, verdict: Verdict, scorer: Scorer) -> Edit:
        """The edit that a verdict refuses, with the reason."""
        (length,) = effective_lengths([verdict.match.run], scorer, self.lists)
        reason = verdict.reason or shipped_judge().objection(verdict.evidence, length)
        return replace(_edit(scorer.text, [verdict]), reason=reason)

    def _judged(self, matches: Matches, scorer: Scorer) -> Iterator[Verdict]:
        def judge(some: Matches) -> Iterator[Verdict]:
            lengths = list(effective_lengths((match.run for match in some), scorer, self.lists))
            all_odds = shipped_judge().log_odds(list(some.values()), lengths)
            for (match, evidence), odds in zip(some.items(), all_odds, strict=True):
                yield Verdict(match, evidence, odds + self.boost + match.boost)

        # A third word can only lower the odds, so none is looked for where they are low already.
        first = list(judge(full_evidence(matches, scorer)))
        yield from (verdict for verdict in first if verdict.log_odds <= CLOSE_NATS)
        close = {v.match: v.evidence for v in first if v.log_odds > CLOSE_NATS}
        yield from judge(with_third_words(close, scorer, self.rows))

    def _competed(self, matches: Matches, scorer: Scorer) -> Iterator[Verdict]:
        """By a word head's own search, in which an entry is one more row. No row has an ending."""
        assert scorer.hypothesis.compete
        plain = [match for match in matches if match.spoken == match.reading.spoken]
        rivals = [Rival(*scorer.text.word_span(*m.run[:2]), m.spoken, m.cosine) for m in plain]
        for match, nats in zip(plain, scorer.hypothesis.compete(rivals), strict=True):
            yield Verdict(match, matches[match], nats + self.boost + match.boost, BY_THE_SEARCH)


def _checked(verdict: Verdict, scorer: Scorer) -> Verdict:
    """Apply the rules that score the audio, if the match might be written or shown to a reader."""
    if verdict.is_forbidden or verdict.log_odds <= CLOSE_NATS or verdict.match.is_exact:
        return verdict
    rule = broken_rule(verdict.match, scorer, by_audio=True)
    return verdict._replace(reason=rule.reason, is_forbidden=True) if rule else verdict


def _splice(text: WrittenText, verdict: Verdict) -> Splice:
    return text.splice(*verdict.match.run[:2], verdict.match.text)


def _by_word(text: WrittenText, verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    """Group the verdicts that share a written word, as in a name with a hyphen, into one edit."""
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
    splices, match = [_splice(text, verdict) for verdict in verdicts], verdicts[0].match
    first, stop = text.words_under(splices[0]).start, text.words_under(splices[-1]).stop
    heard, probability = tuple(text.words[first:stop]), min(v.probability for v in verdicts)
    written = in_place_of(heard, text.rewritten(splices), probability)
    return Edit(match.reading.entry.text, match.text, heard, written, probability, first=first)


def _in_other_script(edit: Edit, foreign: Sequence[Word]) -> Edit:
    """An edit of a Latin decoding, moved to the foreign words that were said at the same time."""
    heard = tuple(word for word in foreign if any(map(word.overlaps, edit.heard)))
    written = in_place_of(heard, text_of(edit.written), edit.probability) if heard else ()
    return replace(edit, heard=heard, written=written)
