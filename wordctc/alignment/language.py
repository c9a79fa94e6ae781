"""Telling text that is not English, which an English encoder may yet spell nearly right."""

import re
from collections.abc import Sequence

from wordctc.text.english import is_ordinary
from wordctc.text.spelling import plain_words

LEAST_ORDINARY = 0.45  # of running text's words; other languages share some, such as "on" and "die"
FEWEST_WORDS = 8

# The commonest words of French, Spanish, Portuguese, Italian, German and Dutch.
_FUNCTION_WORD = re.compile(
    r"l[aeo]s?|de[lnrs]?|d[iu]|das?|e[lnt]|il|une?|una|qu[ei]?|es?|est|[ldnsy]|se|ne|à|au|dans"
    r"|nous|vous|por|para|con|não|uma|che|non|und|ist|nicht|eine?|ich|zu|mit|het|een|niet"
)


def is_foreign(words: Sequence[str]) -> bool:
    """Whether running text is long enough to tell, and is not English."""
    plain = _plain(words)
    ordinary = sum(is_ordinary(word) and not _FUNCTION_WORD.fullmatch(word) for word in plain)
    return len(plain) >= FEWEST_WORDS and ordinary < LEAST_ORDINARY * len(plain)


def in_foreign_sentences(words: Sequence[str]) -> list[bool]:
    """For each word. A row of names has few ordinary words too, but no other language's grammar."""
    marks: list[bool] = []
    for stop, word in enumerate(words, 1):
        if stop == len(words) or word.rstrip("\"'”’»)").endswith((".", "?", "!")):
            sentence = words[len(marks) : stop]
            grammar = sum(bool(_FUNCTION_WORD.fullmatch(each)) for each in _plain(sentence))
            marks += [grammar >= 2 and is_foreign(sentence)] * len(sentence)
    return marks


def _plain(words: Sequence[str]) -> list[str]:
    return [w.partition("'")[0] for w in plain_words(" ".join(words)) if any(map(str.isalpha, w))]
