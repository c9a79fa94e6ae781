"""How words are spelt inside a model: in lower case and Unicode NFC, with straight apostrophes."""

import re
import unicodedata

ENGLISH_LETTERS = "'abcdefghijklmnopqrstuvwxyz"
UNKNOWN = "<unk>"  # stands for any word that a model has no row for

_APOSTROPHES = str.maketrans("’‘ʼ`´", "'''''")
_JOINS_AND_QUOTES = re.compile(r"[-–]|(?<!\w)'|'(?!\w)")
# The full stops in Kaldi's acronyms, such as "i._b._m." and "a.'s", do not match.
_SENTENCE_MARKS = re.compile(r"""[,;:!?"“”„«»()…—]|(?<!\._\w)(?!(?<=\b\w)\.'s\b)\.(?!\w)""")


def normalise(text: str) -> str:
    """Remove the differences that do not affect speech: case, Unicode form and apostrophe style."""
    return unicodedata.normalize("NFC", text.translate(_APOSTROPHES).lower())


def plain_words(transcript: str) -> list[str]:
    """As `words_of`, and without the hyphens and single quotes that a recogniser never writes."""
    return words_of(_JOINS_AND_QUOTES.sub(" ", normalise(transcript)))


def words_of(transcript: str) -> list[str]:
    """A transcript's words, without the punctuation around them."""
    return _SENTENCE_MARKS.sub(" ", normalise(transcript)).split()
