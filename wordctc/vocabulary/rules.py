"""What an entry may never do, whatever the judge thinks of its sound."""

import re
from collections.abc import Callable

from rapidfuzz.distance import Indel

from wordctc.text.dictionary import homophones
from wordctc.text.english import is_mixed_case, is_ordinary, is_short_name, sounds_of
from wordctc.text.numbers import ROMAN, continues_number, numbers_in
from wordctc.text.readings import MAX_INITIALS
from wordctc.vocabulary.evidence import Scorer
from wordctc.vocabulary.spotting import Match

FOREIGN_NATS = -3.0  # the most that an entry's capitals or accents may cost in another language
_DETERMINERS = {"a", "an", "the", "my", "your", "his", "our", "their", "its", "another", "every"}
_INITIALS = re.compile(rf"\b[A-Z]{{1,{MAX_INITIALS}}}(?=s?\b|\d)")


def changes_a_number(match: Match, scorer: Scorer) -> bool:
    """No likeness of the rest makes phase three phase II, or a dose of ten one of five."""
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
    ways = [numbers_in(text.split()) for text in scorer.readings(match)]
    if not any(ways):
        differing = match.differing[1]
        return bool(differing) and all(numbers_in([word]) for word in differing)
    return bool(said := _numbers_heard(match)) and said not in ways


def changes_a_letter(match: Match, scorer: Scorer) -> bool:
    """One spoken letter is all that tells "metformin ER" from "metformin IR"."""
    typed = "".join(_INITIALS.findall(match.reading.text)).lower()
    if not typed or match.has_same_letters or (typed in ROMAN and _numbers_heard(match)):
        return False
    others = _INITIALS.sub(" ", match.reading.text).lower().split()
    written = re.findall(r"[^\W\d]+", scorer.text.heard(*match.run[:2]))
    said = "".join(_letters(w, scorer.hypothesis.cased) for w in written if w.lower() not in others)
    only_lacks_one = 1 < len(said) < len(typed) and Indel.distance(said, typed) == 1  # "i o", ISO
    return len(said) >= max(1, len(typed) - 1) and typed not in said and not only_lacks_one


def takes_an_ordinary_word(match: Match, scorer: Scorer) -> bool:
    """ "Grant" on a contact list is no reason to think that "grant a refund" is about him."""
    spoken, forms = match.run.spoken, match.reading.entry.sounds_like
    if match.text == scorer.text.heard(*match.run[:2]):
        return False
    if is_ordinary(spoken) and spoken not in forms and any(map(is_ordinary, forms)):
        # The recogniser knows "color" too, and would have written it in place of "collar".
        return not match.has_same_letters or bool(match.ending)
    if match.reading.insisted:  # on "win", which says nothing of "wins"
        return bool(match.ending) and is_ordinary(spoken)
    if match.reading.respells or not match.has_same_letters:
        return _names_a_homophone(match, scorer)
    return _gives_capitals(match, scorer) or _overrules_case(match, scorer)


def takes_a_verb(match: Match, scorer: Scorer) -> bool:
    """ "To do" and "follow up" have a hyphen only as nouns, which a determiner shows them to be."""
    words, first = match.run.spoken.split(), match.run.first
    if match.reading.insisted or len(words) < 2 or not all(map(is_ordinary, words)):
        return False
    is_noun = first > 0 and scorer.text.terms[first - 1].spoken in _DETERMINERS
    return match.text.lower() == "-".join(words) and match.text[1:].islower() and not is_noun


RULES: dict[str, Callable[[Match, Scorer], bool]] = {
    "a number never changes": changes_a_number,
    "a spoken letter never changes": changes_a_letter,
    "an ordinary word stays": takes_an_ordinary_word,
    "a verb takes no hyphen": takes_a_verb,
}


def broken_rule(match: Match, scorer: Scorer) -> str | None:
    """The name of the first rule that forbids the match."""
    spoken = match.reading.spoken.split()
    if scorer.hypothesis.compete and not all(word in scorer.lexicon.ids for word in spoken):
        return None  # each rule takes it that the recogniser could have written the entry
    return next((name for name, breaks in RULES.items() if breaks(match, scorer)), None)


def _names_a_homophone(match: Match, scorer: Scorer) -> bool:
    """No sound tells Knight from "night", or Colonel from "kernel"."""
    first, stop, spoken, _ = match.run
    was_a_name = scorer.hypothesis.cased and scorer.text.has_name(first, stop, [spoken])
    heard, ways = spoken.removesuffix("'s"), (match.spoken, match.reading.spoken)
    if match.text.islower() or was_a_name or not is_ordinary(heard):
        return False
    return bool(match.reading.respells) or any(
        way in homophones(heard) or sounds_of(way) == sounds_of(heard) for way in ways
    )


def _gives_capitals(match: Match, scorer: Scorer) -> bool:
    """To one word that has a meaning without them. "SEC" may, if it was said as three letters."""
    spoken, typed = match.run.spoken, match.reading.text
    if " " in spoken or not match.text.lower() == spoken != match.text:
        return False
    is_plural = is_ordinary(spoken) and not is_mixed_case(typed)  # "lens" is no plural of "Len"
    is_word = is_plural or is_ordinary(match.reading.spoken)
    if typed.isupper():
        return (is_word or is_short_name(spoken)) and not scorer.was_spelt_out(match.run)
    return is_word


def _overrules_case(match: Match, scorer: Scorer) -> bool:
    """Of a recogniser that gives names capitals. Its "the best buy" is no shop."""
    first, stop, spoken, _ = match.run
    heard = scorer.text.heard(first, stop)
    if not scorer.hypothesis.cased:
        return False
    if heard.lower() == match.text:  # "london" on a list takes no capital from London
        return True
    if not scorer.text.is_lower_case(first, stop) or any(map(is_mixed_case, match.text.split())):
        return False
    if match.reading.text.isupper() and scorer.was_spelt_out(match.run):
        return False
    if scorer.is_foreign:
        return scorer.gain_as_typed(match) < FOREIGN_NATS
    # "A one-way street" is no "A1".
    is_coincidence = match.text.lower() == heard.lower() or is_ordinary(match.text.lower())
    return (is_coincidence or spoken.startswith("a ")) and all(map(is_ordinary, spoken.split()))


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
