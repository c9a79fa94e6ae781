"""A recogniser's text as it was spoken, and that text with entries in place of some of it."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.text.readings import readings
from wordctc.text.sentences import ends_sentence, is_abbreviation
from wordctc.text.spelling import UNKNOWN
from wordctc.text.transcript import Word, text_of
from wordctc.text.wordlist import MAX_CHARACTERS, Entry

UNREADABLE = "?"

_LETTER = r"[\w\u0300-\u036f]"  # with the accents that were not composed
_TERM = re.compile(
    r"\b(?i:[cdjlmnst]|\w*qu|[dns]?[aeu]ll)['’](?=\w{3}|[A-Z])"  # l'Allemagne has two
    r"|<unk>|(?<![A-Z\d.])\.[A-Z]{3,}\b"  # a recogniser may run .NET into the word before it
    rf"|[$€£#@]?{_LETTER}+(?:(?:[&'’@]|(?<![a-z])\.|\.(?![A-Z]{{3}})|(?<=\d)[,:](?=\d)){_LETTER}+)*[+#%]*"
    r"|&"
)


class Term(NamedTuple):
    """A word or number without the marks around it. "B-12," has two."""

    start: int  # characters into the text
    stop: int
    word: int  # the number of the word that it is in
    spoken: str  # its first reading, as an entry would have it, or `UNREADABLE`


class Splice(NamedTuple):
    """`text` in place of the characters from `start` to just before `stop`."""

    start: int
    stop: int
    text: str


class WrittenText:
    """The words of one chunk, as a recogniser wrote them."""

    def __init__(self, words: Sequence[Word], alphabet: str) -> None:
        self.words, self.alphabet = words, alphabet
        self.text = " ".join(word.text for word in words)
        self.has_case = not self.text.isupper()  # as wav2vec 2.0's has not
        self.starts = [0, *accumulate(len(word.text) + 1 for word in words)]
        self.terms = [
            Term(*found.span(), self.word_at(found.start()), _spoken(found[0], alphabet))
            for found in _TERM.finditer(self.text)
        ]

    def word_at(self, character: int) -> int:
        return bisect_right(self.starts, character) - 1

    def word_span(self, first: int, stop: int) -> tuple[int, int]:
        """The first of the words that hold those terms, and the word after the last."""
        return self.terms[first].word, self.terms[stop - 1].word + 1

    def heard(self, first: int, stop: int) -> str:
        """Those terms, with what lies between them."""
        return self.text[self.terms[first].start : self.terms[stop - 1].stop]

    def opens_sentence(self, first: int) -> bool:
        before = self.text[: self.terms[first].start].rstrip(" \"'“‘«(¿¡-")
        return not before or ends_sentence(before.rpartition(" ")[2])

    def is_lower_case(self, first: int, stop: int) -> bool:
        """Whether those terms have no capital, but for a sentence's first, and no digit."""
        heard = self.heard(first, stop)
        heard = heard[0].lower() + heard[1:] if self.opens_sentence(first) else heard
        return heard.islower() and not any(map(str.isdigit, heard))

    def has_name(self, first: int, stop: int, spoken: Sequence[str]) -> bool:
        """Whether one of those terms is among `spoken`, with a capital that opens no sentence."""
        return any(
            term.spoken in spoken and self.text[term.start].isupper() and not self.opens_sentence(i)
            for i, term in enumerate(self.terms[first:stop], first)
        )

    def confidence(self, first: int, stop: int) -> float:
        """The lowest confidence among those terms."""
        return min(self.words[term.word].confidence for term in self.terms[first:stop])

    def can_replace(self, first: int, stop: int, entry: str) -> bool:
        """Whether the entry would take no punctuation, and is not there already, as in ASP.NET."""
        heard = self.heard(first, stop)
        if entry != heard and entry in heard and re.search(rf"\b{re.escape(entry)}\b", heard):
            return False
        for left, right in pairwise(self.terms[first:stop]):
            marks = set(self.text[left.stop : right.start]) - set(entry) - set(" -–")
            if marks - set("." * is_abbreviation(self.text[left.start : left.stop + 1])):
                return False
        return True

    def splice(self, first: int, stop: int, entry: str) -> Splice:
        """The entry in place of those terms, with a capital if it opens a sentence that had one."""
        start, end = self.terms[first].start, self.terms[stop - 1].stop
        heard = self.text[start:end]
        entry = _with_marks_of(heard, entry)
        if self.opens_sentence(first) and heard[0].isupper() and self.has_case:
            head = entry.split()[0]
            entry = entry[0].upper() + entry[1:] if head.islower() else entry  # but not iPhone
        # The text may already have the marks at the entry's ends, as of "Inc." and ".NET".
        before, after = (re.findall(marks, entry)[0] for marks in (r"^\W*", r"\W*$"))
        start -= len(before) * self.text.endswith(before, 0, start)
        end += len(after) * self.text.startswith(after, end)
        entry = " " * (bool(before) and self.text[:start][-1:].isalnum()) + entry
        return Splice(start, end, entry)

    def words_under(self, splice: Splice) -> range:
        return range(self.word_at(splice.start), self.word_at(splice.stop - 1) + 1)

    def is_unchanged_by(self, splice: Splice) -> bool:
        return splice.text == self.text[splice.start : splice.stop]

    def rewritten(self, splices: Sequence[Splice]) -> str:
        """The whole words that some splices touch, after them. The splices are in order."""
        first, last = self.words_under(splices[0])[0], self.words_under(splices[-1])[-1]
        parts, place = [], self.starts[first]
        for splice in splices:
            parts += [self.text[place : splice.start], splice.text]
            place = splice.stop
        return "".join(parts) + self.text[place : self.starts[last + 1] - 1]


def in_place_of(heard: Sequence[Word], text: str, probability: float) -> tuple[Word, ...]:
    """Added words, with the times of those that they replace: one for one, or in equal shares."""
    texts, times = text.split(), [(word.start, word.end) for word in heard]
    if len(texts) != len(heard):
        start, step = heard[0].start, (heard[-1].end - heard[0].start) / len(texts)
        times = list(pairwise([*(start + i * step for i in range(len(texts))), heard[-1].end]))
    return tuple(
        Word(text, start, end, probability, heard[0].channel, added=True, heard=text_of(heard))
        for text, (start, end) in zip(texts, times, strict=True)
    )


def _with_marks_of(heard: str, entry: str) -> str:
    """Lists often lack marks, so "Maria" and "Obrien" must not take those of María and O'Brien."""
    if re.match(r"\w['’]\w{3}", heard) and (heard[0] + heard[2:]).lower() == entry.lower():
        marked = entry[0] + heard[1] + entry[1:]
        return marked.title() if entry.istitle() else marked
    accented = {
        re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)).lower(): word
        for word in re.findall(f"{_LETTER}+", heard)
        if not word.isascii()
    }
    return re.sub(r"\w+", lambda typed: accented.get(typed[0].lower(), typed[0]), entry)


@lru_cache(maxsize=10_000)
def _spoken(term: str, alphabet: str) -> str:
    if term in ("&", UNKNOWN):
        return term.replace("&", "and")
    try:
        return readings(Entry(term), alphabet)[0] if len(term) <= MAX_CHARACTERS else UNREADABLE
    except InputError:
        return UNREADABLE
