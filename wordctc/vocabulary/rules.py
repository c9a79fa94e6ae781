"""What an entry may never do, whatever the judge's odds and whatever its boost."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rapidfuzz.distance import Indel

from wordctc.text.dictionary import homophones
from wordctc.text.english import is_mixed_case, is_ordinary
from wordctc.text.numbers import ROMAN, continues_number, numbers_in
from wordctc.text.readings import MAX_INITIALS
from wordctc.vocabulary import boundaries
from wordctc.vocabulary.evidence import alternative, cheap_evidence
from wordctc.vocabulary.judge import COMMON_ZIPF
from wordctc.vocabulary.scorer import Scorer
from wordctc.vocabulary.spotting import Match

FOREIGN_NATS = -3.0  # the most that an entry's capitals or accents may cost in another language
_INITIALS = re.compile(rf"\b[A-Z]{{1,{MAX_INITIALS}}}(?=s?\b|\d)")


class Rule(NamedTuple):
    """One test that can forbid a match."""

    reason: str  # as `--explain` prints it
    is_broken: Callable[[Match, Scorer], bool]
    # The rule trusts the recogniser's own word, so it holds only if the entry could have been that.
    trusts: bool = False
    scores_audio: bool = False  # it is slow, and is tried only on a match that the judge favours


def changes_a_number(match: Match, scorer: Scorer) -> bool:
    """Whether the entry has another number than the recognised words, or only a part of theirs."""
    terms, (first, stop) = [term.spoken for term in scorer.text.terms], match.run[:2]
    if (
        any(map(str.isdigit, match.text))
        and (  # "5 mg" is no part of "twenty five mg"
            continues_number(" ".join(terms[:first]), match.run.spoken)
            or continues_number(match.run.spoken, " ".join(terms[stop:]))
        )
    ):
        return True
    if match.has_same_letters:
        return False
    ways = [numbers_in(text.split()) for text in alternative(match, scorer).readings]
    if not any(ways):
        differing = match.differing[1]
        return bool(differing) and all(numbers_in([word]) for word in differing)
    return bool(said := _numbers_heard(match)) and said not in ways


def changes_a_letter(match: Match, scorer: Scorer) -> bool:
    """Whether the entry spells other letters, as "metformin IR" does against "metformin ER"."""
    typed = "".join(_INITIALS.findall(match.reading.text)).lower()
    if not typed or match.has_same_letters or (typed in ROMAN and _numbers_heard(match)):
        return False
    others = _INITIALS.sub(" ", match.reading.text).lower().split()
    written = re.findall(r"[^\W\d]+", scorer.text.heard(*match.run[:2]))
    said = "".join(_letters(w, scorer.hypothesis.cased) for w in written if w.lower() not in others)
    only_lacks_one = 1 < len(said) < len(typed) and Indel.distance(said, typed) == 1  # "i o", ISO
    return len(said) >= max(1, len(typed) - 1) and typed not in said and not only_lacks_one


def takes_an_ordinary_word(match: Match, scorer: Scorer) -> bool:
    """Whether a sounds-like form that is an ordinary word would take some other ordinary word."""
    spoken, forms = match.run.spoken, match.reading.entry.sounds_like
    if not is_ordinary(spoken) or match.text == scorer.text.heard(*match.run[:2]):
        return False
    if spoken not in forms and any(map(is_ordinary, forms)):
        # With `colour = color` listed, "collar" stays: the recogniser could have written "color".
        return not match.has_same_letters or bool(match.ending)
    # With `Nguyen = win` listed, the user has asked for "win" to be replaced, but not for "wins".
    return match.reading.insisted and bool(match.ending)


def overrules_case(match: Match, scorer: Scorer) -> bool:
    """Whether the entry would only change the case of a recogniser that writes capitals itself.

    The entry "london" leaves "London" alone, and "Paris" leaves the French noun "paris" alone.
    """
    (first, stop, *_), text = match.run, scorer.text
    if not (scorer.hypothesis.cased and match.has_same_letters) or match.reading.insisted:
        return False
    if (heard := text.heard(first, stop)) == match.text:
        return False
    if heard.lower() == match.text:
        return not any(map(str.isdigit, heard))  # the case of "N8N" is only a guess
    if not (scorer.is_foreign and text.is_lower_case(first, stop)) or is_mixed_case(match.text):
        return False
    return scorer.gain_as_typed(first, stop, match.text) < FOREIGN_NATS


def is_unlike_common_words(match: Match, scorer: Scorer) -> bool:
    """Whether the recognised words are common, and neither spelt nor said much like the entry."""
    if match.boost > 0 or match.reading.is_taught or match.has_same_letters:
        return False
    known = cheap_evidence(match, scorer)
    is_near = known.shared_letters or known.head_gain > -0.1 or known.distance <= 0.5
    return known.heard_frequency >= COMMON_ZIPF and not is_near


def takes_punctuation(match: Match, scorer: Scorer) -> bool:
    """Whether a punctuation mark inside the run would be lost."""
    return not scorer.text.can_replace(*match.run[:2], match.text)


NEIGHBOUR, UNSAID = "a word beside the entry stays", "each word of an entry must be said"
UNLIKE = "common words that are unlike the entry stay"
RULES = (
    Rule("punctuation stays", takes_punctuation),
    Rule(NEIGHBOUR, boundaries.holds_entry_and_more),
    Rule(UNSAID, boundaries.adds_a_word),
    Rule("a number never changes", changes_a_number, trusts=True),
    Rule("a spoken letter never changes", changes_a_letter, trusts=True),
    Rule("a sounds-like form stands for itself alone", takes_an_ordinary_word, trusts=True),
    Rule("the recogniser's capitals stay", overrules_case),
    Rule(UNLIKE, is_unlike_common_words),
    Rule("a word that was not said stays", boundaries.spans_an_unsaid_word, scores_audio=True),
    Rule(NEIGHBOUR, boundaries.fits_fewer_words, scores_audio=True),
    Rule("a split term is replaced whole", boundaries.fits_more_words, scores_audio=True),
    Rule(UNSAID, boundaries.fits_only_in_part, scores_audio=True),
)
MEANING_RULES = {rule.reason for rule in RULES if rule.trusts}


def broken_rule(match: Match, scorer: Scorer, by_audio: bool = False) -> Rule | None:
    """The first that forbids the match, among the rules of the text or else those of the audio."""
    could_write = not scorer.hypothesis.compete or all(
        word in scorer.lexicon.ids for word in match.reading.spoken.split()
    )
    rules = (r for r in RULES if r.scores_audio == by_audio and (could_write or not r.trusts))
    return next((rule for rule in rules if rule.is_broken(match, scorer)), None)


def _numbers_heard(match: Match) -> list[str]:
    alike = [other for word in match.differing[1] for other in homophones(word)]  # "to" and "two"
    return numbers_in(match.run.spoken.split()) or numbers_in(alike)


def _letters(word: str, cased: bool) -> str:
    """The letters that a written word names, if it is not said as a word."""
    lower = word.lower()
    if named := [other for other in (lower, *homophones(lower)) if len(other) == 1]:
        return named[0]
    is_scrap = len(word) <= 2 or (len(word) == 3 and not is_ordinary(lower))
    is_spelt = not re.search("[aeiouy]", lower) or (cased and _INITIALS.fullmatch(word))
    return lower if is_scrap or is_spelt else ""
