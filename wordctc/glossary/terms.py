"""The names, acronyms, products and rare words of some English text, in its own spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache
from itertools import groupby
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.model.folder import DEFAULT_MODEL, LEXICON
from wordctc.text.english import is_ordinary
from wordctc.text.readings import readings
from wordctc.text.spelling import ENGLISH_LETTERS, normalise
from wordctc.text.wordlist import Entry
from wordctc.vocabulary.lexicon import Lexicon

RARE_ZIPF = 2.8  # where the ordinary words end
FAMILY_ZIPF = 2.0  # of the forms that show a rare word to be English, as "logarithms" does
FAMILIAR_ZIPF = 4.5  # above it, a spelling such as TV or Hey says nothing
LONGEST_ACRONYM = 6  # letters
LONGEST_NAME = 4  # words
LONGEST_WORD = 40  # characters

_ADDRESS = re.compile(r"(?<!\S)\S{0,200}(?:://|@|\bwww\.)\S+")
_WRAPPED = re.compile(r"(?<=[^\n]{60})\n")  # the end of a long line is only the margin
_WORD = re.compile(r"\w+(?:[-.&'’]\w+)*(?:\+\+|#(?!\w))?")
_NO_TERM = re.compile(
    r"[\d\W_]+[a-z]{0,4}|\d+[AP]M|\d+x\d+|v?\d[\d.]*|(?:\w\.)+\w|[IVX]+|_+|.*\d{5}.*"  # 3rd, e.g
    r"|(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?"
    r"|june|july|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    r"|sections?|chapters?|appendix|figures?|tables?"
    r"|mrs?|ms|dr|prof|inc|ltd|etc|vs|\w+n['’]t|\w+['’](?:d|ll|m|re|ve))"
)
_CODED = re.compile(r".*(?:[_&+#]|\d|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\.[a-z])")
_ENDINGS = ("", "e", "s", "es", "ed", "ing", "ly")
_PREFIX = re.compile(r"^(?:un|re|non|pre|mis|over|under|sub|multi)")
_SUFFIX = re.compile(r"(?:e?s|ed|ings?|ers?|est|ly|ness|ments?|able|less|ful)$")


class _Use(NamedTuple):
    """A word where it stands."""

    text: str
    opens: bool  # a sentence, a line or a title's word, so that its capital says nothing
    joined: bool  # to the word before, by a space alone


def extract_terms(paragraphs: Iterable[str]) -> list[Entry]:
    """The most used first. Each has its commonest spelling."""
    runs = [run for paragraph in paragraphs for run in _runs(list(_uses(paragraph)))]
    lower = Counter(use.text for run in runs for use in run if use.text.islower())
    inner = Counter(use.text for run in runs for use in run if not use.opens)
    names = {word for word in inner if word[0].isupper() and inner[word] > lower[word.lower()]}

    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for term in (term for run in runs for term in _terms(run, names)):
        if term.istitle() and term not in names and lower[term.lower()]:
            term = term.lower()  # its capital was the sentence's
            if not is_term(term):
                continue
        spellings[normalise(term)][term] += 1
    return [Entry(term) for term in _commonest(spellings) if is_readable(term)]


def is_term(word: str) -> bool:
    """Whether its spelling alone shows it to be one, wherever it stands."""
    zipf = _lexicon().zipf_of(plain := normalise(word))
    if not 1 < len(word) <= LONGEST_WORD or _NO_TERM.fullmatch(word):
        return False
    if _CODED.match(word):
        return True
    if is_ordinary(plain) or zipf >= FAMILIAR_ZIPF:
        return False
    if word.isupper() and len(word) <= LONGEST_ACRONYM:
        return True
    if zipf >= RARE_ZIPF:
        return word.istitle()
    return len(word) > 3 and not all(map(_has_family, plain.split("-")))


def is_everyday(word: str) -> bool:
    """Whether a list would ignore it, or it is a number, a date's word or a title."""
    return _lexicon().is_everyday(normalise(word)) or bool(_NO_TERM.fullmatch(word))


def is_readable(text: str) -> bool:
    """Whether it can be an entry without a sounds-like form."""
    try:
        return bool(readings(Entry(text), ENGLISH_LETTERS))
    except InputError:
        return False


def _terms(run: Sequence[_Use], names: Set[str]) -> list[str]:
    """A name of several words, and those of its words that are terms by themselves."""
    if run[0].opens and run[1:] and not (run[0].text in names or is_term(run[0].text)):
        run = run[1:]
    words = [use.text for use in run]
    if 1 < len(run) <= LONGEST_NAME and not any(use.opens for use in run[1:]):
        return [] if all(map(is_everyday, words)) else [" ".join(words), *filter(is_term, words)]
    # An ordinary word may be a name too, as Slack is. Capitals throughout are for emphasis.
    return [
        word
        for word in words
        if is_term(word) or (word in names and word.istitle() and not is_everyday(word))
    ]


def _uses(paragraph: str) -> Iterator[_Use]:
    for line in _WRAPPED.sub(" ", _ADDRESS.sub(" . ", paragraph)).splitlines():
        found, reached = list(_WORD.finditer(line)), 0
        is_title = not any(word[0].islower() and len(word[0]) > 4 for word in found)
        is_title &= not line.rstrip().endswith((".", ",", "?", "!"))
        for word in found:
            gap, before = line[reached : word.start()], line[max(0, reached - 4) : reached]
            stops = re.search(r"[.?!:|•\"“\t]", gap) and not re.search(r"\b(?:Dr|Mrs?|Ms)$", before)
            for place, part in enumerate(_parts(re.sub(r"['’][sS]$", "", word[0]))):
                joined = gap == " " and not place and not before.endswith(("'s", "’s"))
                yield _Use(part, is_title or not reached or bool(stops), joined)
            reached = word.end()


def _parts(word: str) -> list[str]:
    """COVID-19 and Jean-Luc are one word each, and "Python-based" is two."""
    if re.fullmatch(r"[A-Z]{2,}s", word):  # APIs
        return [word[:-1]]
    parts = word.split("-")
    plain = (part.islower() or (part.istitle() and is_ordinary(part.lower())) for part in parts)
    return parts if any(plain) else [word]


def _runs(uses: Sequence[_Use]) -> Iterator[list[_Use]]:
    """Words with capitals that stand together, and each other word alone."""

    def is_capital(use: _Use) -> bool:
        shouted = use.text.isupper() and not is_term(use.text)
        return use.text[0].isupper() and not (shouted or _NO_TERM.fullmatch(use.text))

    for capitals, group in groupby(uses, is_capital):
        run: list[_Use] = []
        for use in group:
            if run and not (capitals and use.joined):
                yield run
                run = []
            run.append(use)
        yield run


def _commonest(spellings: dict[str, Counter[str]]) -> list[str]:
    """An entry stands for its plural too."""
    kept = [c for key, c in spellings.items() if not (key[-1] == "s" and key[:-1] in spellings)]
    return [counts.most_common(1)[0][0] for counts in sorted(kept, key=lambda c: -c.total())]


def _has_family(word: str) -> bool:
    """Whether it is an ordinary word with an affix, or is inflected as a dictionary's words are."""
    for whole in (word, _PREFIX.sub("", word)):
        stem = _SUFFIX.sub("", whole)
        stems = {whole, stem, stem + "e", re.sub(r"(.)\1$", r"\1", stem), re.sub("i$", "y", stem)}
        if any(len(each) > 2 and is_ordinary(each) for each in stems):
            return True
        forms = {stem.removesuffix("e") + ending for ending in _ENDINGS} - {whole}
        if len(stem) > 4 and any(_lexicon().zipf_of(form) >= FAMILY_ZIPF for form in forms):
            return True
    return False


@cache
def _lexicon() -> Lexicon:
    return Lexicon.from_bytes((DEFAULT_MODEL / LEXICON).read_bytes())
