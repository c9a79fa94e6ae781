"""The terms in a prompt, which people write as a list, as prose or as an earlier transcript."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from wordctc.errors import InputError
from wordctc.text.english import is_ordinary
from wordctc.text.list_syntax import has_other_syntax
from wordctc.text.spelling import normalise
from wordctc.text.table import heading_key
from wordctc.text.word_table import WORDS
from wordctc.text.wordlist import Entry, parse_entry, parse_line
from wordctc.vocabulary.lexicon import Lexicon

MOST_WORDS = 4  # in a term
FUNCTION_ZIPF = 6.0  # "the", "is" and "about" are commoner
COMMON_TERM_ZIPF = 4.5  # a word as common as "hello"
RARE_TERM_ZIPF = 3.3  # twice in a million words

# Neither 1,000 nor Node.js nor Dr. Okafor is split.
_BREAKS = re.compile(r'[\n\r\t;|()\[\]"“”，、。—]|(?<!\d),|,(?!\d)|(?<=\w{3})\.\s|(?<=[!?:…])\s')
_SYNTAX = re.compile(r" = | :[-+]?\d")  # of a word list
_EDGES = ".!?:…'‘’*`-–•= "
# Another tool's weight, as in "Traefik:20". It follows a word, so "John 3:16" has none.
_WEIGHT = re.compile(r"([^\W\d][\d.+#-]{0,6})(?:: ?|[|^\t]| \()[-+]?\d+(?:\.\d+)?\)?(?![^,;\s])")
_JSON_WEIGHT = re.compile(r"""["']\s*:\s*[-+]?\d""")
_KEY = re.compile(r"""(["'])[^"']*\1\s*:""")


def terms_in(prompt: str, lexicon: Lexicon) -> list[Entry]:
    """The terms of a `prompt`: each item of a list, and a sentence's names and rare words."""
    entries: dict[Entry, None] = {}
    for piece in _BREAKS.split(_without_keys(prompt)):
        if has_other_syntax(piece):
            with suppress(InputError):
                entries |= dict.fromkeys(parse_line(piece.strip(". ")))
            continue
        if _SYNTAX.search(piece):
            with suppress(InputError):
                entries[parse_entry(piece)] = None
                continue
        if piece.endswith(":") and len(piece.split()) == 1:  # a heading, such as "Glossary:"
            continue
        words = [word for word in piece.strip(_EDGES).split() if any(map(str.isalnum, word))]
        words = words[1:] if words[:1] in (["and"], ["or"]) else words
        for term in [" ".join(words)] if _is_term(words, lexicon) else _notable(words, lexicon):
            with suppress(InputError):  # a prompt is free text, so a bad term is just skipped
                if any(map(str.isalpha, term)):
                    entries[parse_entry(term.strip(_EDGES))] = None
    return list(entries)


def hotwords_in(text: str, lexicon: Lexicon) -> list[Entry]:
    """The terms of `hotwords`. Clients may separate them by spaces, so each rare word is a term."""
    entries = terms_in(text := _WEIGHT.sub("\\1\n", text), lexicon)
    if _BREAKS.search(text := text.strip()) or _SYNTAX.search(text) or has_other_syntax(text):
        return entries
    rare = "\n".join(word for word in text.split() if not is_ordinary(normalise(word)))
    return list(dict.fromkeys([*entries, *terms_in(rare, lexicon)]))


def keyword_entries(keyword: str) -> list[Entry]:
    """The entry in one `keywords[]` field, or none if it is empty."""
    if has_other_syntax(keyword):
        return parse_line(keyword)
    return [parse_entry(_WEIGHT.sub(r"\1", keyword))] if keyword.strip() else []


def has_weight(text: str) -> bool:
    """Whether `hotwords` or a keyword gives a weight, which its entry will not have."""
    return bool(_WEIGHT.search(text) or _JSON_WEIGHT.search(text))


def _without_keys(prompt: str) -> str:
    """The texts in a prompt that is JSON, each on a line. Any other prompt stays as it is."""
    if not prompt.lstrip().startswith(("{", "[")):
        return prompt
    try:
        return "\n".join(_texts_in(json.loads(prompt)))
    except (ValueError, RecursionError):  # truncated, or as Python prints it
        return re.sub("[{}]", "\n", _KEY.sub("\n", prompt))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, dict):
        if all(type(each) in (int, float) for each in value.values()):  # terms and their weights
            yield from value
            return
        named = [k for k in value if WORDS.fullmatch(heading_key(k)) or k in ("content", "value")]
        yield from _texts_in([value[key] for key in named or value])


def _is_term(words: list[str], lexicon: Lexicon) -> bool:
    """Whether the words make one term, as "atrial flutter" does and "thank you" does not."""
    plain = [word for word in words if word.islower()]
    if len(words) > MOST_WORDS or any(lexicon.zipf_of(word) >= FUNCTION_ZIPF for word in plain):
        return False
    return not plain or any(lexicon.zipf_of(normalise(w)) < COMMON_TERM_ZIPF for w in words)


def _notable(words: list[str], lexicon: Lexicon) -> Iterator[str]:
    def is_name(place: int) -> bool:
        word = words[place]
        if word == word.lower() or normalise(word).split("'")[0] == "i":
            return False
        # A capital says nothing at the start of a sentence, or where all is in capitals.
        if place == 0 and lexicon.zipf_of(normalise(word)) >= COMMON_TERM_ZIPF:
            return False
        return (place > 0 and not word.isupper()) or not is_ordinary(normalise(word))

    for named, places in groupby(range(len(words)), is_name):
        run = [words[place] for place in places]
        if named and len(run) <= MOST_WORDS:
            yield " ".join(run)
        else:
            spellings = ((word, re.findall(r"[\w']+", normalise(word))) for word in run)
            for word, parts in spellings:
                if any(lexicon.zipf_of(part) < RARE_TERM_ZIPF for part in parts):
                    yield word
