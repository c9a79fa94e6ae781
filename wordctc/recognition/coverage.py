"""Holding a chunk's words against its voice: voice with no words, and words with no voice."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import fmean

from wordctc.audio.chunks import TICK_SECONDS, Chunk
from wordctc.audio.levels import BRIEF_TICKS, PASSAGE_TICKS
from wordctc.text.transcript import Transcript, Word

SLACK_SECONDS = 0.3  # voice so near a word may be that word's
LETTER_SECONDS = 0.15  # in very slow speech
GAP_TICKS = 20  # of voice with no words: two syllables or so
# Of UTF-8, for each second of voice. Even slow speech gives more.
BYTES_A_SECOND, LEAST_BYTES = 8, 3
CREDIBLE = 0.75  # the confidence that words need where something speaks against them
LATE_SECONDS = 0.15  # the most by which a real word starts after the last voice


def gaps(chunk: Chunk, words: Sequence[Word], is_alone: bool) -> Iterator[Chunk]:
    """The stretches of voice that got no words, and are worth decoding by themselves.

    The whole chunk is not, if it `is_alone`: if it was decoded with no other sound beside it.
    """
    voice = chunk.voice
    if not words:
        if not is_alone and len(voice) >= PASSAGE_TICKS:
            yield chunk
        return
    ends, starts = [-math.inf, *map(_latest_end, words)], [*(w.start for w in words), math.inf]
    for end, start in zip(ends, starts, strict=True):
        if ((voice > end + SLACK_SECONDS) & (voice < start - SLACK_SECONDS)).sum() >= GAP_TICKS:
            gap = chunk.between(end, start).cut_at_pauses(SLACK_SECONDS)
            if len(gap.times) < len(chunk.times) or not is_alone:
                yield gap


def _latest_end(word: Word) -> float:
    """A word's times may stretch over the speech that was passed over after it."""
    spelt = word.text.isascii() and not any(map(str.isdigit, word.text))
    longest = SLACK_SECONDS + LETTER_SECONDS * len(word.text) if spelt else math.inf
    return min(word.end, word.start + longest)


def is_credible(words: Sequence[Word], gap: Chunk) -> bool:
    """Whether a gap's words are of speech. Of a pitched noise, a recogniser makes "oh, oh"."""
    written = sum(len(text.encode()) for text in {word.text.lower() for word in words})
    if written < max(LEAST_BYTES, BYTES_A_SECOND * TICK_SECONDS * len(gap.voice)):
        return False
    return len(gap.voice) >= BRIEF_TICKS or fmean(w.confidence for w in words) >= CREDIBLE


def without_invented_end(transcript: Transcript, chunk: Chunk) -> Transcript:
    """Without the doubtful words by which a decoder finishes a sentence after the voice has."""
    ended = chunk.voice[-1] + LATE_SECONDS if len(chunk.voice) else math.inf
    late = list(takewhile(lambda word: word.start > ended, reversed(transcript.words)))
    if all(word.confidence >= CREDIBLE for word in late):
        return transcript
    return transcript.only(lambda word: word.start <= ended)
