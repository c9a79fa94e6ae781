"""Names that are said like everyday words, as Slack and Knight are. Only the sentence can tell."""

import re
from collections.abc import Sequence

from wordctc.text.dictionary import homophones
from wordctc.text.english import is_mixed_case, is_ordinary, is_short_name, sounds_of
from wordctc.vocabulary import names
from wordctc.vocabulary.pronouncing import are_homophones, pronunciation_edits
from wordctc.vocabulary.scorer import Scorer
from wordctc.vocabulary.spotting import Match
from wordctc.vocabulary.verdicts import CLOSE_NATS, Verdict

BY_THE_SENTENCE = "the sentence calls for the everyday word"
HOMOPHONE_EDITS = 3  # spellings that the rough rules find further apart are never homophones
_WORDS_ALONE = re.compile(r"[^\W\d_]+(?:[ '’-][^\W\d_]+)*'?")


def is_homophone(match: Match, scorer: Scorer) -> bool:
    """Whether everyday words were recognised, and the entry is pronounced just like them."""
    if not _takes_everyday_words(match, scorer):
        return False
    if match.has_same_letters:
        return not (match.text.isupper() and scorer.was_spelt_out(*match.run[:3]))
    ours, theirs = match.spoken, match.run.spoken
    if theirs in homophones(match.spelt):
        return True
    if pronunciation_edits(ours, theirs) > HOMOPHONE_EDITS:
        return False
    return sounds_of(ours) == sounds_of(theirs) or are_homophones(ours, theirs)


def by_the_sentence(
    verdicts: Sequence[Verdict], scorer: Scorer, entries: int, boost: float
) -> list[Verdict]:
    """With the language model's odds where they are lower, for an entry that is an everyday word.

    A `boost` of the whole list may only lower them, since it says nothing of what is meant.
    """
    asked = [
        place
        for place, (match, _, odds, *_) in enumerate(verdicts)
        if odds > CLOSE_NATS and _takes_everyday_words(match, scorer)
        if is_homophone(match, scorer)
        or _is_everyday(match.reading.respells or match.reading.spoken, scorer)
    ]
    questions = [_question(verdicts[place].match, scorer) for place in asked]
    found = list(verdicts)
    for place, odds in zip(asked, names.log_odds(questions, entries) if asked else (), strict=True):
        odds += min(0.0, boost + found[place].match.boost)
        if odds < found[place].log_odds:
            found[place] = found[place]._replace(log_odds=odds, reason=BY_THE_SENTENCE)
    return found


def _takes_everyday_words(match: Match, scorer: Scorer) -> bool:
    """Whether a name or a word with a hyphen would replace everyday words."""
    text, heard = match.text, match.run.spoken
    if match.reading.insisted or scorer.is_foreign or match.is_spelt_out:
        return False
    if text.islower() and "-" not in text:  # of "grey" and "gray", the listed one is wanted
        return False
    if match.ending and is_mixed_case(match.reading.text):
        heard = heard.removesuffix(match.ending)  # "iphones" is no everyday word
    if text == scorer.text.heard(*match.run[:2]):
        return False
    # Symbols and digits are seldom said by chance, but "a one-way street" is no "A1".
    if not (_WORDS_ALONE.fullmatch(text) or heard.startswith("a ") or " " not in heard):
        return False
    return _is_everyday(heard, scorer) or (text.isupper() and is_short_name(heard))


def _is_everyday(spoken: str, scorer: Scorer) -> bool:
    words = [word.removesuffix("'s") for word in spoken.split()]
    return all(is_ordinary(word) or scorer.lexicon.is_everyday(word) for word in words)


def _question(match: Match, scorer: Scorer) -> names.Namesake:
    text, (first, stop, *_) = scorer.text, match.run
    before, after = text.text[: text.terms[first].start], text.text[text.terms[stop - 1].stop :]
    heard = text.heard(first, stop) if text.has_case else match.run.spoken
    heard = heard.capitalize() if is_short_name(heard) and heard.islower() else heard  # Sam, SAM
    if not text.has_case:
        before, after = before.lower(), after.lower()
    return names.Namesake(before, heard, match.text, after, scorer.hypothesis.cased)
