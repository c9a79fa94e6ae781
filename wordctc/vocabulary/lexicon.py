"""The words that a model knows, and how often each is said."""

import gzip
import math
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from wordctc.errors import InputError
from wordctc.text.english import is_ordinary
from wordctc.text.spelling import UNKNOWN, normalise

EVERYDAY_WORDS = 2_000
UNKNOWN_ZIPF = 7.0  # the Zipf frequency of all the words that have no row, taken together
# Lines of equal frequency are parsed together, which nearly halves the time to read a lexicon.
_EQUALLY_FREQUENT = re.compile(
    r"""
    ^ [^\t]* (?P<ending> \t .* \n )  # a word, and the rest of its line: the frequency
    (?: [^\t]* (?P=ending) )*        # each next word whose line ends the same
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Lexicon:
    """Spellings with Zipf frequencies: log10 of the uses in a billion words."""

    words: Sequence[str]  # most frequent first
    zipf: Sequence[float]

    @staticmethod
    def of(words: Iterable[str]) -> "Lexicon":
        """A lexicon of `words` in the order given, all equally frequent."""
        spellings = list(dict.fromkeys(map(normalise, words)))
        return Lexicon(spellings, [round(9 - math.log10(len(spellings) or 1), 2)] * len(spellings))

    @staticmethod
    def from_counts(counts: Mapping[str, float]) -> "Lexicon":
        """A lexicon from each word's `counts`, or from frequencies on any scale."""
        total = sum(counts.values())
        zipf = {word: max(0.0, round(math.log10(n / total) + 9, 2)) for word, n in counts.items()}
        words = sorted(zipf, key=lambda word: (-zipf[word], word))
        return Lexicon(words, [zipf[word] for word in words])

    @staticmethod
    def from_bytes(content: bytes) -> "Lexicon":
        """Read the `content` that `to_bytes` wrote."""
        try:
            words, zipf = list[str](), list[float]()
            for run in _EQUALLY_FREQUENT.finditer(text := gzip.decompress(content).decode()):
                words += (same := run[0].split(run["ending"])[:-1])
                zipf += [float(run["ending"])] * len(same)
            if not len(words) == text.count("\n") == text.count("\t"):
                raise ValueError("a line has no tab, or more than one")
            return Lexicon(words, zipf)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise InputError(f"not gzipped `word<TAB>zipf` lines ({error})") from error

    def to_bytes(self) -> bytes:
        """Gzipped `word<TAB>zipf` lines."""
        lines = (f"{word}\t{zipf:g}\n" for word, zipf in zip(self.words, self.zipf, strict=True))
        return gzip.compress("".join(lines).encode(), 6, mtime=0)

    def extended(self, words: Iterable[str]) -> "Lexicon":
        """This lexicon with any new `words` at its end, each as rare as its rarest word."""
        new = [word for word in dict.fromkeys(words) if word not in self.ids]
        return Lexicon([*self.words, *new], [*self.zipf, *[self.zipf[-1]] * len(new)])

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each word's place in `words`."""
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def zipf_of(self, word: str) -> float:
        """The Zipf frequency of `word`, or 0 if the lexicon lacks it."""
        if word == UNKNOWN:
            return UNKNOWN_ZIPF
        return self.zipf[self.ids[word]] if word in self.ids else 0.0

    def is_everyday(self, word: str) -> bool:
        """Whether `word` is so common that boosting it would do more harm than good."""
        rank = self.ids.get(word, EVERYDAY_WORDS)
        if rank >= EVERYDAY_WORDS or self.zipf[rank] <= self.zipf[-1]:
            return False
        is_name = self.is_english and len(word) > 2 and word.isalpha() and not is_ordinary(word)
        return not is_name  # such as "john" or "https"

    @cached_property
    def is_english(self) -> bool:
        """Whether the lexicon is English, so that the rules for English words apply to it."""
        commonest = self.words[:100]
        return sum(map(is_ordinary, commonest)) > 0.8 * len(commonest)
