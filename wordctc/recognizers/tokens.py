"""A recogniser's own tokens for one chunk, and the words that they make."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tokenizers import Tokenizer

from wordctc.text.transcript import Word

OPENERS = ("▁", "Ġ")  # how sentencepiece and byte-level BPE write the space before a word


class Token(NamedTuple):
    """A token that covers the frames from `start` to just before `stop`."""

    id: int
    start: int
    stop: int
    nats: float  # its log-probability


def words_of_tokens(tokens: Sequence[Token], tokenizer: Tokenizer) -> tuple[list[Word], list[int]]:
    """Group tokens into words, whose times are frame numbers.

    It also returns the index of each word's first token, followed by the number of tokens.
    """
    pieces = (tokenizer.id_to_token(token.id) or "" for token in tokens)
    opening = (i for i, piece in enumerate(pieces) if piece.startswith(OPENERS))
    words, edges = list[Word](), list[int]()
    for first, stop in pairwise(dict.fromkeys([0, *opening, len(tokens)])):
        own = tokens[first:stop]
        if text := " ".join(tokenizer.decode([token.id for token in own]).split()):
            # Punctuation is emitted in the pause after a word, so its time and score are left out.
            said = [token for token in own if _is_said(tokenizer.decode([token.id]))] or own
            confidence = math.exp(sum(token.nats for token in said))
            words.append(Word(text, said[0].start, said[-1].stop, confidence))
            edges.append(first)
    return words, [*edges, len(tokens)]


def _is_said(text: str) -> bool:
    # A token that holds only some of a letter's bytes decodes to U+FFFD.
    return any(letter.isalnum() or letter == "\ufffd" for letter in text)
