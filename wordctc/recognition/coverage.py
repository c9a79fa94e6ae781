"""Holding a chunk's words against its sound: speech with no words, and words with no speech."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import fmean

from wordctc.audio.chunks import TICK_SECONDS, Chunk
from wordctc.audio.levels import BRIEF_TICKS, SYLLABLE_TICKS, has_pitch
from wordctc.text.transcript import Word

SLACK_SECONDS = 0.3  # sound so near a word may be that word's
LETTER_SECONDS = 0.15  # in very slow speech
PAUSE_SECONDS = 0.5  # on each side of words that stand alone
# The most that a recogniser is sure of in a noise, as in "oh, oh".
NOISE_WORDS, NOISE_BYTES = 3, 5
# Of text, for each second of voice. Even slow speech gives more.
BYTES_A_SECOND, LEAST_BYTES = 8, 2
DOUBTFUL = 0.5  # the confidence under which a whole sentence may be made of a noise
CREDIBLE = 0.75  # the confidence that words need where something speaks against them
LATE_SECONDS = 0.15  # the most by which a real word starts after the last voice

Wanted = Callable[[Word], bool]


def gaps(chunk: Chunk, words: Sequence[Word], is_alone: bool, last: Word | None) -> Iterator[Chunk]:
    """The stretches of speech that got no words, and are worth decoding by themselves.

    The whole chunk is not, if it `is_alone`: if it was decoded with no other sound beside it.
    The `last` word before the chunk may reach into it.
    """
    ends = [_latest_end(last) if last else -math.inf, *map(_latest_end, words)]
    starts = [*(word.start for word in words), math.inf]
    for end, start in zip(ends, starts, strict=True):
        if chunk.between(end + SLACK_SECONDS, start - SLACK_SECONDS).is_speech:
            gap = chunk.between(end, start).from_pause_to_pause(SLACK_SECONDS) if words else chunk
            if len(gap.times) < len(chunk.times) or not is_alone:
                yield gap


def _latest_end(word: Word) -> float:
    """A word's times may stretch over the speech that was passed over after it."""
    spelt = word.text.isascii() and not any(map(str.isdigit, word.text))
    longest = SLACK_SECONDS + LETTER_SECONDS * len(word.text) if spelt else math.inf
    return min(word.end, word.start + longest)


def is_credible(words: Sequence[Word], gap: Chunk) -> bool:
    """Whether a gap's words can be taken. A scrap of speech is easily misheard."""
    if _bytes(words) < max(LEAST_BYTES, BYTES_A_SECOND * TICK_SECONDS * len(gap.voice)):
        return False
    return len(gap.voice) >= BRIEF_TICKS or _confidence(words) >= CREDIBLE


def not_noise(words: Sequence[Word], chunk: Chunk) -> Wanted:
    """All but the words between two pauses that were made of a motor, an animal or a breath."""
    ends = [-math.inf, *(word.end for word in words)]
    firsts = [n for n, word in enumerate(words) if word.start - ends[n] >= PAUSE_SECONDS]
    groups = (words[first:stop] for first, stop in pairwise([*firsts, len(words)]))
    noises = [group for group in groups if _is_noise(group, chunk)]
    return lambda word: not any(n[0].start <= word.start <= n[-1].end for n in noises)


def _is_noise(words: Sequence[Word], chunk: Chunk) -> bool:
    is_short = len(words) <= NOISE_WORDS and _bytes(words) <= NOISE_BYTES
    if not is_short and _confidence(words) >= DOUBTFUL:
        return False
    sound = chunk.between(words[0].start - PAUSE_SECONDS, words[-1].end + PAUSE_SECONDS)
    if sound.is_speech:
        return False
    # The detector doubts a whisper, so there the recogniser decides.
    return _confidence(words) < CREDIBLE or has_pitch(sound.ticks).sum() >= SYLLABLE_TICKS


def not_invented(words: Sequence[Word], chunk: Chunk) -> Wanted:
    """All but the doubtful words by which a decoder finishes a sentence after the voice has."""
    ended = chunk.voice[-1] + LATE_SECONDS if len(chunk.voice) else math.inf
    late = list(takewhile(lambda word: word.start > ended, reversed(words)))
    is_sure = all(word.confidence >= CREDIBLE for word in late)
    return lambda word: is_sure or word.start <= ended


def letters(word: Word) -> str:
    """Its text without case or punctuation."""
    return "".join(filter(str.isalnum, word.text.lower()))


def _bytes(words: Sequence[Word]) -> int:
    """Of UTF-8, which is fair to a dense script. A repeated word counts once."""
    return sum(len(text.encode()) for text in set(map(letters, words)))


def _confidence(words: Sequence[Word]) -> float:
    return fmean(word.confidence for word in words)
