"""Whether a text is English, by how common its words are in English and in other languages."""

import gzip
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from wordctc.text.languages import ENGLISH
from wordctc.text.sentences import ends_sentence
from wordctc.text.spelling import normalise

# Odds are in powers of ten, as Zipf frequencies are.
FOREIGN_ODDS = 3.0  # a text with higher odds is taken to be in another language
MOST_PER_WORD = 2.0  # so that a single borrowed word never decides
UNLISTED_ZIPF = 3.0  # the frequency of a word that is not among a language's common words

_WORD = re.compile(r"([^\W\d_]+)(?:'(?:s|t|d|m|ll|re|ve)\b)?")
# A name tells nothing of the language around it, and neither does the "de la" inside one.
_PARTICLES = r"(?:(?:d[aeiou]s?|de[lnr]|della|l[ae]s?|los|v[ao]n|te[nr]|[ae]l|y|et) ){1,2}"
_NAME = re.compile(rf"(?<= )(?:{_PARTICLES})?[A-ZÀ-ÖØ-Þ]\S*")


def foreign_odds(words: Sequence[str]) -> float:
    """How much likelier `words` are in the likeliest other language than in English.

    The words may have capitals and punctuation. The result is a power of ten, and is near zero
    for a text that gives no sign, such as a row of names or of technical terms.
    """
    text = " ".join(words)
    text = _NAME.sub("", text) if any(map(str.islower, words)) else text
    distinct = {word for word in _WORD.findall(normalise(text)) if len(word) > 1 or word > "z"}
    return max(map(sum, zip(*map(_odds_by_language, distinct), strict=True)), default=0.0)


def odds_by_sentence(words: Sequence[str]) -> list[float]:
    """For each of `words`, the `foreign_odds` of its sentence.

    In a text that is foreign as a whole, a sentence that gives no sign is foreign too.
    """
    odds: list[float] = []
    prior = FOREIGN_ODDS + 1 if foreign_odds(words) > FOREIGN_ODDS else 0.0
    for stop, word in enumerate(words, 1):
        if stop == len(words) or ends_sentence(word):
            sentence = words[len(odds) : stop]
            odds += [prior + foreign_odds(sentence)] * len(sentence)
    return odds


def is_foreign(words: Sequence[str]) -> bool:
    """Whether `words`, taken together, are clearly in another language than English."""
    return foreign_odds(words) > FOREIGN_ODDS


def in_foreign_sentences(words: Sequence[str]) -> list[bool]:
    """For each of `words`, whether its sentence is clearly in another language than English."""
    return [odds > FOREIGN_ODDS for odds in odds_by_sentence(words)]


@lru_cache(maxsize=20_000)
def _odds_by_language(word: str) -> list[float]:
    unlisted = UNLISTED_ZIPF + (not word.isascii()) * MOST_PER_WORD
    english = _zipfs()[ENGLISH].get(word, UNLISTED_ZIPF)
    others = (zipfs.get(word, unlisted) for code, zipfs in _zipfs().items() if code != ENGLISH)
    return [max(-MOST_PER_WORD, min(zipf - english, MOST_PER_WORD)) for zipf in others]


@cache
def _zipfs() -> dict[str, dict[str, float]]:
    """Each language's common words and their frequencies, from `lexicons/common_words.py`."""
    zipfs: dict[str, dict[str, float]] = {}
    packed = Path(__file__).with_name("common.tsv.gz").read_bytes()
    for line in gzip.decompress(packed).decode().splitlines():
        language, zipf, *words = line.split()
        zipfs.setdefault(language, {}).update(dict.fromkeys(words, float(zipf)))
    return zipfs
