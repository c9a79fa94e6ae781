"""The names, acronyms, products and rare words of some English text, in its own spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import groupby
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.text.english import PREFIXES, is_ordinary
from wordctc.text.readings import readings
from wordctc.text.spelling import ENGLISH_LETTERS, normalise
from wordctc.text.wordlist import Entry
from wordctc.writing.forms import shipped_lexicon

ORDINARY_ZIPF = 2.8  # the frequency of the rarest ordinary words
FAMILY_ZIPF = 2.0  # A rare word is no term if an inflected form of it is this frequent.
FAMILIAR_ZIPF = 4.5  # A more frequent word, such as "TV" or "Hey", is no term for its capitals.
LONGEST_ACRONYM = 6  # letters
LONGEST_NAME = 4  # words
LONGEST_WORD = 40  # characters

_ADDRESS = re.compile(r"(?<!\S)\S{0,200}(?:://|@|\bwww\.)\S+")
_WRAPPED = re.compile(r"(?<=[^\n]{60})\n")  # A long line ends only because it was wrapped.
# A colon belongs to a word only as in "re:Invent".
_WORD = re.compile(r"(?:[a-z]{1,2}:(?=[A-Z]))?\w+(?:[-.&'’]\w+)*(?:\+\+|#(?!\w))?")
_CAPITALS = re.compile(r"\b[A-Z]+(?: [A-Z]+\b)+")
_JOB_TITLE = re.compile(r"President|Officer|Director|Manager|Executive|Secretary|Minister|Chair")
_NO_TERM = re.compile(
    r"[\d\W_]+[a-z]{0,4}|\d*[AP]M|TM|\d+x\d+|v?\d[\d.]*|(?:\w\.)+\w|[IVX]+|_+|.*\d{5}.*"  # 3rd, e.g
    r"|(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|jan(?:uary)?|feb(?:ruary)?|march|apr(?:il)?"
    r"|june|july|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    r"|sections?|chapters?|appendix|figures?|tables?"
    r"|mrs?|ms|dr|prof|inc|ltd|etc|vs|\w+n['’]t|\w+['’](?:d|ll|m|re|ve))"
)
_CODED = re.compile(r"[a-z]+-[A-Z]|.*(?:[_&+#]|\d|[a-z]:?[A-Z]|[A-Z]{2}[a-z]{2}|\w\.[a-z])")
_ENDINGS = ("", "e", "s", "es", "ed", "ing", "ly")
_PREFIX = re.compile(r"^(?:un|re|non|pre|mis|over|under|sub|multi)")
_SUFFIX = re.compile(r"(?:e?s|ed|ings?|ers?|est|ly|ness|ments?|able|less|ful)$")


class _Use(NamedTuple):
    """One occurrence of a word in a text."""

    text: str
    opens: bool  # It starts a sentence or a line, or is in a title, so it needs its capital.
    joined: bool  # Only a space separates it from the word before.


def extract_terms(paragraphs: Iterable[str]) -> list[Entry]:
    """The terms of some `paragraphs`, the most used first, each in its commonest spelling."""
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
    """Whether the spelling of `word` alone shows it to be a term, wherever it stands."""
    zipf = shipped_lexicon().zipf_of(plain := normalise(word))
    if not 1 < len(word) <= LONGEST_WORD or _NO_TERM.fullmatch(word):
        return False
    if _CODED.match(word):
        return True
    if is_ordinary(plain) or zipf >= FAMILIAR_ZIPF:
        return False
    if word.isupper() and len(word) <= LONGEST_ACRONYM:
        return True
    if zipf >= ORDINARY_ZIPF:
        return word.istitle()
    return len(word) > 3 and not all(map(_has_family, plain.split("-")))


def is_everyday(word: str) -> bool:
    """Whether a list would ignore `word`, or it is a number, part of a date or a title."""
    return shipped_lexicon().is_everyday(normalise(word)) or bool(_NO_TERM.fullmatch(word))


def is_known(word: str) -> bool:
    """Whether `word` is common enough in English to be no accident of spelling."""
    return shipped_lexicon().zipf_of(normalise(word)) >= FAMILY_ZIPF


def is_readable(text: str) -> bool:
    """Whether `text` can be an entry without a sounds-like form."""
    try:
        return bool(readings(Entry(text), ENGLISH_LETTERS))
    except InputError:
        return False


def _terms(run: Sequence[_Use], names: Set[str]) -> list[str]:
    """A name of several words, and those of its words that are terms by themselves."""
    first, is_inside = run[0].text, not run[0].opens
    if run[1:] and not (is_inside or first in names or "-" in first or is_term(first)):
        run = run[1:]
    words = [use.text for use in run]
    if 1 < len(run) <= LONGEST_NAME and not any(use.opens for use in run[1:]):
        # Only capitals inside a sentence show that everyday words are a name, as in Capital One.
        is_name = not _JOB_TITLE.fullmatch(words[-1]) and (
            is_inside or not all(map(is_everyday, words))
        )
        return [" ".join(words)] * is_name + list(filter(is_term, words))
    # An ordinary word may be a name too, as Slack is, or an acronym, as SEC is.
    named = (w for w in words if w in names and (w.istitle() or len(w) <= LONGEST_ACRONYM))
    return [*filter(is_term, words), *(w for w in named if not (is_term(w) or is_everyday(w)))]


def _uses(paragraph: str) -> Iterator[_Use]:
    for line in _WRAPPED.sub(" ", _ADDRESS.sub(" . ", paragraph)).splitlines():
        is_title = not any(word.islower() and len(word) > 4 for word in _WORD.findall(line))
        is_title &= not line.rstrip().endswith((".", ",", "?", "!"))
        line, reached = _CAPITALS.sub(_without_emphasis, line), 0
        for word in _WORD.finditer(line):
            gap, before = line[reached : word.start()], line[max(0, reached - 4) : reached]
            stops = re.search(r"[.?!:|•\"“\t]", gap) and not re.search(r"\b(?:Dr|Mrs?|Ms)$", before)
            for place, part in enumerate(_parts(re.sub(r"['’][sS]$", "", word[0]), is_title)):
                joined = gap == " " and not place and not before.endswith(("'s", "’s"))
                opens = (not reached or bool(stops)) and not (
                    part.isupper() and gap.endswith(tuple('"“'))
                )
                yield _Use(part, is_title or opens, joined)
            reached = word.end()


def _without_emphasis(capitals: re.Match[str]) -> str:
    """Several ordinary words in capitals, as in "DO NOT REPLY", are emphasis and no acronyms."""
    lowered = [word if is_term(word) else word.lower() for word in capitals[0].split()]
    return " ".join(lowered) if sum(map(str.islower, lowered)) > 1 else capitals[0]


def _parts(word: str, in_title: bool) -> list[str]:
    """COVID-19, Rolls-Royce and non-GAAP are one word each, and "Python-based" is two."""
    if re.fullmatch(r"[A-Z]{2,}s", word):  # APIs
        return [word[:-1]]
    first, *rest = parts = word.split("-")
    if len(rest) == 1 and first.lower() in PREFIXES and rest[0][0].isupper():
        return [word] if shipped_lexicon().zipf_of(rest[0].lower()) < FAMILIAR_ZIPF else [rest[0]]
    plain = (part.islower() or (part.istitle() and is_ordinary(part.lower())) for part in parts)
    if not any(plain) or (not in_title and all(map(str.istitle, parts))):
        return [word]
    # The "Day" of "2-Day Shipping" does not begin a name.
    return [first, *(part.lower() if is_everyday(part) else part for part in rest)]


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
    """Each term's commonest spelling, the most used first. A term's plural is left out."""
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
        if len(stem) > 4 and any(shipped_lexicon().zipf_of(form) >= FAMILY_ZIPF for form in forms):
            return True
    return False
