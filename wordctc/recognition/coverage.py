"""Checking a chunk's words against its audio, for speech with no words and words with no speech."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import fmean

from wordctc.audio.chunks import TICK_SECONDS, Chunk
from wordctc.audio.levels import BRIEF_TICKS, SYLLABLE_TICKS, has_pitch
from wordctc.audio.tones import holds_level
from wordctc.text.transcript import Word

NEAR_SECONDS = 0.3  # audio this near to a word may belong to it
LETTER_SECONDS = 0.15  # the time that a letter takes in very slow speech
PAUSE_SECONDS = 0.5  # words with such a pause on each side are checked as one group
# A recogniser may be confident of a text this short in a noise, but doubts any longer one.
NOISE_WORDS, NOISE_BYTES = 3, 5
INTERJECTION = re.compile("[aou]+h+m*|h?m+h?")  # how a hum, a siren or an animal is written
BUZZ_SHARE = 0.85  # a buzz has an even level in this share of its pitched ticks, a voice in less
BYTES_A_SECOND, LEAST_BYTES = 8, 2  # even slow speech gives more text than this
DOUBTFUL = 0.5  # under this confidence, a whole sentence may have come from a noise
CREDIBLE = 0.75  # the confidence that words need when the audio gives a reason to doubt them
CREDIBLE_ALONE = 0.9  # for one late word, since a decoder readily adds "much" to "thank you very"
LATE_SECONDS = 0.15  # a real word starts no later than this after the last voiced audio

Wanted = Callable[[Word], bool]


def gaps(chunk: Chunk, words: Sequence[Word], is_alone: bool, last: Word | None) -> Iterator[Chunk]:
    """The stretches of `chunk` that have speech but none of `words`, to be decoded again.

    If the chunk `is_alone`, it was decoded with no context, so the whole of it is not tried again.
    `last` is the word before the chunk, which may reach into it.
    """
    ends = [_latest_end(last) if last else -math.inf, *map(_latest_end, words)]
    starts = [*(word.start for word in words), math.inf]
    for end, start in zip(ends, starts, strict=True):
        if chunk.between(end + NEAR_SECONDS, start - NEAR_SECONDS).is_speech:
            gap = chunk.between(end, start).from_pause_to_pause(NEAR_SECONDS) if words else chunk
            if len(gap.times) < len(chunk.times) or not is_alone:
                yield gap


def _latest_end(word: Word) -> float:
    """A decoder may stretch a word over the speech that it skipped, so its letters limit it."""
    spelt = word.text.isascii() and not any(map(str.isdigit, word.text))
    longest = NEAR_SECONDS + LETTER_SECONDS * len(word.text) if spelt else math.inf
    return min(word.end, word.start + longest)


def is_credible(words: Sequence[Word], gap: Chunk) -> bool:
    """Whether to keep the `words` from a second decoding of `gap`. A short gap often goes wrong."""
    if _bytes(words) < max(LEAST_BYTES, BYTES_A_SECOND * TICK_SECONDS * len(gap.voice)):
        return False
    return len(gap.voice) >= BRIEF_TICKS or _confidence(words) >= CREDIBLE


def not_noise(words: Sequence[Word], chunk: Chunk) -> Wanted:
    """A filter that drops each group of `words` that came from a noise in `chunk`."""
    ends = [-math.inf, *(word.end for word in words)]
    firsts = [n for n, word in enumerate(words) if word.start - ends[n] >= PAUSE_SECONDS]
    groups = (words[first:stop] for first, stop in pairwise([*firsts, len(words)]))
    noises = [group for group in groups if _is_noise(group, chunk)]
    return lambda word: not any(n[0].start <= word.start <= n[-1].end for n in noises)


def _is_noise(words: Sequence[Word], chunk: Chunk) -> bool:
    is_few, confidence = len(words) <= NOISE_WORDS, _confidence(words)
    if confidence >= DOUBTFUL and not (is_few and _bytes(words) <= NOISE_BYTES):
        return False
    audio = chunk.between(words[0].start - PAUSE_SECONDS, words[-1].end + PAUSE_SECONDS)
    texts, pitch = list(map(letters, words)), has_pitch(audio.ticks)
    if all(map(INTERJECTION.fullmatch, texts)):
        # A buzz can fool both the recogniser and the detector, but its level is too even.
        is_buzz = (pitch & holds_level(audio.ticks)).sum() > BUZZ_SHARE * pitch.sum()
        return confidence < CREDIBLE or not audio.is_speech or is_buzz
    is_voiced = pitch.sum() >= SYLLABLE_TICKS
    if set("".join(texts)) == set("hm") and not is_voiced:  # a breath; "mhm" cannot be whispered
        return True
    if audio.is_speech or (is_few and pitch.sum() < BRIEF_TICKS and audio.may_be_speech):
        return False
    # The detector may miss a whisper altogether, so the recogniser decides where there is no pitch.
    return confidence < CREDIBLE or is_voiced


def not_invented(words: Sequence[Word], chunk: Chunk) -> Wanted:
    """A filter that drops doubtful `words` which finish a sentence after the voice has stopped."""
    ended = chunk.voice[-1] + LATE_SECONDS if len(chunk.voice) else math.inf
    late = list(takewhile(lambda word: word.start > ended, reversed(words)))
    least = CREDIBLE if len(late) > 1 else CREDIBLE_ALONE
    is_sure = all(word.confidence >= least for word in late)
    return lambda word: is_sure or word.start <= ended


def letters(word: Word) -> str:
    """Its text without case or punctuation."""
    return "".join(filter(str.isalnum, word.text.lower()))


def _bytes(words: Sequence[Word]) -> int:
    """The length in UTF-8, which is fair to dense scripts. A repeated word counts once."""
    return sum(len(text.encode()) for text in set(map(letters, words)))


def _confidence(words: Sequence[Word]) -> float:
    return fmean(word.confidence for word in words)
