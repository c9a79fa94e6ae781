"""Word lists to train the judge on: entries that were said, near misses, and distractors."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise

from rapidfuzz.distance import Levenshtein, Postfix, Prefix
from rapidfuzz.process import cdist

from benchmarks.neighbours import neighbour_of
from wordctc.text.dictionary import homophones, pronunciations
from wordctc.text.english import ENDINGS, is_ordinary, sounds_of, takes_ending
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.tables import RowTables

REAL_WORDS = 80_000  # of a lexicon's most frequent: further down, most are typing mistakes
NAME_WORDS = 30_000
SHORTEST_TRAP, SHORTEST_PART = 4, 4  # letters
NEAR_EDITS, LONGEST_PREFIX = 2, 5
ALIKE_EDITS, ALIKE_SHARE = 4, 0.4  # of the word's letters
MADE_UP_SHARE = 0.35  # of distractors, since a lexicon lacks many of the words that people add
VOWELS, CONSONANTS = "aeiou", "bdfglmnprstv"
RARE_ZIPF, GARBLED_SHARE = 4.0, 0.3
BRAND_SHARE = 0.5  # of utterances, in which a few words are run together into a trap
PHRASES = 1  # of each sort, for an utterance
EVERYDAY_SHARE = 0.25  # of everyday words, which are given a trap
# What people type into a transcript that nobody said: doses, notes and tidied grammar.
UNSAID = ("5 mg", "20 mg", "100 mcg", "2", "daily", "twice", "(sic)", "unclear", "approx", "Dr")
UNSAID += ("the", "a", "of", "to", "and", "that", "is", "was", "has", "then", "also", "very")


def garbled(texts: Sequence[str], rows: RowTables, rng: random.Random) -> list[str]:
    """With some rare words written as a weak recogniser might: as one or two that sound alike."""

    def misheard(text: str) -> str:
        found = re.search(r"[A-Za-z]{5,}", text)
        word = found[0].lower() if found else ""
        if not found or rows.lexicon.zipf_of(word) > RARE_ZIPF or rng.random() > GARBLED_SHARE:
            return text
        cut = rng.randrange(2, len(word) - 1)
        pieces = rng.choice([[word], [word[:cut], word[cut:]], [word[:cut], word[cut:]]])
        near = (sorted(each, key=each.get)[-4:] for each in rows.candidates(rows.embed(pieces)))
        written = " ".join(rng.choice([w for w in words if w != word]) for words in near)
        return text.replace(found[0], written if found[0].islower() else written.title())

    return " ".join(map(misheard, texts)).split()


def with_unsaid_words(texts: Sequence[str], rng: random.Random) -> list[str]:
    """With up to two insertions, most of them beside a long word."""
    edited = list(texts)
    for _ in range(rng.randrange(3) if texts else 0):
        (place,) = rng.choices(range(len(edited)), [len(text) ** 2 for text in edited])
        edited.insert(place + rng.randrange(2), rng.choice(UNSAID))
    return " ".join(edited).split()


class Kind(IntEnum):
    """Why an entry is on a list."""

    SAID = 0
    NEAR = 1  # "bother" for brother: a real word that is spelt almost alike, but sounds different
    PART = 2  # "tolerant" for intolerant, and the other way round
    PHRASE = 3  # "Holmes Moore" for holmes: only some of it was said
    RANDOM = 4
    NAME = 5  # as on a list of contacts
    ALIKE = 6  # a long word that is spelt much alike, as the drugs of one glossary are
    NEAREST = 7  # the neighbour that the safety benchmark would choose; these set the thresholds


class ListMaker:
    """Makes entries from a lexicon alone, for transcripts that have these `words`."""

    def __init__(
        self, lexicon: Lexicon, words: Iterable[str], terms: Iterable[str], held_out: set[str]
    ) -> None:
        """`terms` are further real words. No entry is one of `held_out`."""
        self.lexicon, self.held_out = lexicon, held_out
        rarer = filter(pronunciations, lexicon.words[REAL_WORDS:])
        real = [
            word
            for word in dict.fromkeys([*lexicon.words[:REAL_WORDS], *rarer, *terms])
            if word.isalpha() and len(word) >= SHORTEST_TRAP and word not in held_out
        ]
        self._longer = defaultdict(list)  # the words that a prefix makes of each
        for word in real:
            for cut in range(1, min(LONGEST_PREFIX, len(word) - SHORTEST_TRAP - 1) + 1):
                self._longer[word[cut:]].append(word)
        self._real = set(real)
        self._names = [w for w in real[:NAME_WORDS] if not is_ordinary(w)] or real or lexicon.words
        self._near: dict[str, list[str]] = {}
        self._alike: dict[str, list[str]] = {}
        long = sorted({word for word in words if len(word) >= SHORTEST_TRAP})
        for first in range(0, len(long), 500):
            some = long[first : first + 500]
            edits = cdist(
                some, real, scorer=Levenshtein.distance, score_cutoff=ALIKE_EDITS, dtype="u1"
            )
            for word, row in zip(some, edits, strict=True):
                close = (real[i] for i in (row <= NEAR_EDITS).nonzero()[0])
                self._near[word] = [other for other in close if self._differ(word, other)]
                alike = (row > NEAR_EDITS) & (row <= min(ALIKE_EDITS, ALIKE_SHARE * len(word)))
                self._alike[word] = [real[i] for i in alike.nonzero()[0]]

    def entries(self, said: Sequence[str], rng: random.Random) -> dict[str, Kind]:
        """What a list may hold that bears on these words, rightly or not."""
        rare = [i for i, word in enumerate(said) if not self.lexicon.is_everyday(word)]
        # Everyday words are most of the speech, and the easiest to protect.
        trapped = [w for i, w in enumerate(said) if i in rare or rng.random() < EVERYDAY_SHARE]
        traps = [(entry, kind) for word in trapped for entry, kind in self._traps(word, rng)]
        true = [self._listed_as(said[i], rng) for i in rare]
        for i in rng.sample(rare, min(PHRASES, len(rare))):
            first = max(0, i - rng.randrange(2))
            phrase = list(said[first : first + rng.choice([2, 2, 3])])
            true.append(" ".join(phrase))
            traps += [(wrong, Kind.PHRASE) for wrong in self._not_quite(phrase, said[i], rng)]
        joined = (a + b for a, b in pairwise(said))
        traps += [(word, Kind.PART) for word in joined if word in self._real]
        if len(said) > 2 and rng.random() < BRAND_SHARE:
            first = rng.randrange(len(said) - 2)
            letters = "".join(said[first : first + rng.choice([2, 2, 3])]).replace("'", "")
            traps += self._made_up(letters, rng)
        traps += [(other, Kind.NEAREST) for word in said if (other := self.nearest(word))]
        text = f" {' '.join(said)} "
        untrue = {entry: kind for entry, kind in traps if f" {entry} " not in text}
        entries = untrue | dict.fromkeys(true, Kind.SAID)
        return {
            text: kind for text, kind in entries.items() if self.held_out.isdisjoint(text.split())
        }

    def nearest(self, word: str) -> str | None:
        """The neighbour that the safety benchmark would list, if `word` is a rare one."""
        is_rare = word.isalpha() and len(word) > 3 and self.lexicon.zipf_of(word) < RARE_ZIPF
        return neighbour_of(word) if is_rare else None

    def random_words(self, count: int, rng: random.Random) -> list[str]:
        """Rare words of the lexicon, and some made of the start of one and the end of another."""
        words = self.lexicon.words

        def drawn() -> str:
            return words[int(len(words) * rng.random() ** 1.5)]

        def made_up() -> str:
            first, second = drawn(), drawn()
            return first[: len(first) // 2 + 1] + second[len(second) // 2 :]

        found = (made_up() if rng.random() < MADE_UP_SHARE else drawn() for _ in range(count))
        return [word for word in found if word not in self.held_out]

    def names(self, count: int, rng: random.Random) -> list[str]:
        """Frequent words that are seldom in lower case, alone and in pairs."""
        return [" ".join(rng.choices(self._names, k=rng.choice([1, 1, 2]))) for _ in range(count)]

    def _traps(self, word: str, rng: random.Random) -> Iterator[tuple[str, Kind]]:
        if near := self._near.get(word):
            # A short word has hundreds within two letters, and those within one are the danger.
            weights = [8 if Levenshtein.distance(word, other) == 1 else 1 for other in near]
            for other in rng.choices(near, weights, k=1 if self.lexicon.is_everyday(word) else 2):
                yield other, Kind.PART if other in word or word in other else Kind.NEAR
        if alike := self._alike.get(word):
            # Those that begin and end as it does are the danger.
            weights = [
                2 ** min(6, Prefix.similarity(word, o) + Postfix.similarity(word, o)) for o in alike
            ]
            yield from (
                (o, Kind.ALIKE) for o in rng.choices(alike, weights) if self._differ(word, o)
            )
        if rng.random() < MADE_UP_SHARE:
            yield from self._made_up(word, rng)
        cuts = range(1, len(word) - SHORTEST_PART + 1)
        parts = [p for n in cuts for p in (word[n:], word[:-n]) if p in self._real]
        parts += self._longer.get(word, ())
        if parts := [part for part in parts if self._differ(word, part)]:
            yield rng.choice(parts), Kind.PART

    def _made_up(self, word: str, rng: random.Random) -> Iterator[tuple[str, Kind]]:
        """One letter away. Else the judge would learn that an unknown entry is always right."""
        place = rng.randrange(len(word))
        letter = rng.choice(["", *rng.sample(VOWELS if word[place] in VOWELS else CONSONANTS, 3)])
        other = word[:place] + letter + word[place + (rng.randrange(2) if letter else 1) :]
        is_long = len(other) > SHORTEST_TRAP
        if is_long and self._differ(word, other) and sounds_of(other) != sounds_of(word):
            yield other, Kind.NEAR

    def _listed_as(self, word: str, rng: random.Random) -> str:
        """People list "Dante", and then say "Dante's"."""
        stems = (word.removesuffix(ending) for ending in ENDINGS if word.endswith(ending))
        stem = next((s for s in stems if len(s) > 3 and takes_ending(s, word[len(s) :])), word)
        return stem if rng.random() < 0.5 and ("'" in word or stem in self._real) else word

    def _not_quite(self, phrase: list[str], word: str, rng: random.Random) -> Iterator[str]:
        """With a word that was not said: beside the rare one, and in place of another."""
        name = rng.choice(self._names)
        yield rng.choice([f"{word} {name}", f"{name} {word}"])
        place = rng.randrange(len(phrase))
        common = self.lexicon.words[: NAME_WORDS // 10]
        other = rng.choice(self._near.get(phrase[place]) or common)
        yield " ".join(
            [*phrase[:place], rng.choice([other, rng.choice(common)]), *phrase[place + 1 :]]
        )

    def _differ(self, word: str, other: str) -> bool:
        """Whether someone who said one did not say the other, nor its plural or possessive."""
        if word.startswith(other) and word[len(other) :] in ("", *ENDINGS):
            return False
        return other not in homophones(word)
