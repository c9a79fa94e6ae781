"""From one chunk of speech to its words. Files, streams and the server all come this way."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from wordctc.audio.chunks import Chunk, with_context, with_tail
from wordctc.encoders.encoding import cutting_for, encode_chunk
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.recognition.coverage import (
    gaps,
    is_credible,
    letters,
    without_invented_end,
    without_noise,
)
from wordctc.text.languages import ENGLISH, UNKNOWN, Language, scripts
from wordctc.text.transcript import Transcript, Word

EARLY_SECONDS = 0.4  # by which a decoder may write a word before it is said
SEAM_SECONDS = 1.0  # decoded again, since a word at a seam may now fall on its other side
NAME_WORDS = 3  # more words than this in another script are another language, and no name
STRAY_CONFIDENCE = 0.5
ALPHABETS = {"LATIN", "CYRILLIC", "GREEK"}  # in other scripts, a word may be a whole sentence


class Decode(Protocol):
    """The words of some frames, at those frames' times. It keeps no state."""

    def __call__(self, frames: Frames, /, *, language: Language = ...) -> Transcript: ...


@dataclass(frozen=True)
class History:
    """What a recording's earlier chunks leave for the next one."""

    language: Language = UNKNOWN
    until: float = -math.inf  # seconds; sound before this is context, whose words are written
    last: Word | None = None  # of those words
    speech: Chunk | None = None  # the latest that had words


def recognize_chunk(
    encoder: Encoder,
    decode: Decode,
    chunk: Chunk,
    history: History,
    frames: Frames | None = None,
    stop: float = math.inf,
    provisional: bool = False,
) -> tuple[Transcript, History]:
    """A chunk's words from `history.until` to `stop` seconds, and the history for the next.

    Give the chunk's `frames` if they are at hand. `provisional` words are not held against the
    sound, since its end is yet to come.
    """
    cutting, own = cutting_for(encoder), chunk.between(history.until, stop)
    plain = with_context(chunk, history.speech, cutting)
    start = float(own.times[0]) if plain.times[0] < own.times[0] else -math.inf
    read = partial(_in_one_script, decode, language=history.language)

    def words_of(sound: Chunk) -> Transcript:
        encoded = frames if frames is not None and sound is chunk else encode_chunk(encoder, sound)
        if encoder.subwords:  # a CTC layer ties a word to its own frames, so needs no earlier ones
            found = read(encoded[encoded.times >= start - SEAM_SECONDS])
        else:
            found = without_invented_end(read(encoded), chunk)
        new = _new_words(found, start, stop, history.last)
        return new if sound is plain else new.retimed(partial(_before, plain.end))

    tailed, is_alone = with_tail(plain, cutting), own is plain
    first, second = (tailed, plain) if plain.breaks_off else (plain, tailed)
    transcript = words_of(first)
    if provisional:
        return transcript, _after(history, own, transcript)
    # A transducer may write nothing at all for a few words, and seldom does so both ways.
    if not transcript.words and is_alone and second is not first and own.is_speech:
        again = words_of(second)
        transcript = again if is_credible(again.words, own) else transcript
    transcript = without_noise(transcript, chunk)
    # A recogniser passes over speech that is unlike the rest, as in another language.
    for gap in gaps(own, transcript.words, is_alone, history.last):
        again, _ = recognize_chunk(encoder, decode, gap, History(history.language))
        if is_credible(again.words, gap):
            transcript = transcript.with_words_of(again)
    return transcript, _after(history, own, transcript)


def _in_one_script(decode: Decode, frames: Frames, language: Language) -> Transcript:
    """A word or two say little of their language, and may stray into Cyrillic.

    A listed name does not stay there, and nor does a doubtful word among Latin ones.
    """
    transcript = decode(frames, language=language)
    foreign = [word for word in transcript.words if scripts(word.text) - {"LATIN"}]
    if language.fixed or not 0 < len(foreign) <= NAME_WORDS:
        return transcript
    latin = decode(frames, language=Language(ENGLISH, fixed=True))
    names = [word for word in latin.words if word.added]
    is_latin = len(transcript.words) >= 2 * len(foreign)

    def has_strayed(word: Word) -> bool:
        is_doubtful = word.confidence < STRAY_CONFIDENCE and scripts(word.text) <= ALPHABETS
        return (is_latin and is_doubtful) or any(_overlap(word, name) for name in names)

    strays = list(filter(has_strayed, foreign))
    placed = latin.only(lambda word: any(_overlap(stray, word) for stray in strays))
    kept = transcript.only(lambda word: word not in strays or not placed.words)
    return kept.with_words_of(replace(placed, score=0))


def _overlap(one: Word, other: Word) -> bool:
    """Whether they share over half of the shorter one's time."""
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 2 * shared > min(one.end - one.start, other.end - other.start)


def _new_words(transcript: Transcript, start: float, stop: float, last: Word | None) -> Transcript:
    """Without those of the context, of which `last` was written last, and of the lookahead."""
    seam = -math.inf if last is None or math.isinf(start) else min(last.end, start)

    def is_old(word: Word) -> bool:
        return word.start < start - EARLY_SECONDS or (word.start + word.end) / 2 < seam

    old = [word for word in transcript.words if is_old(word)]
    if last and math.isfinite(start):  # a decoder may now write that word later than it did
        is_missing = bool(old) and letters(old[-1]) != letters(last)
        again = (w for w in transcript.words[len(old) :][:1] if letters(w) == letters(last))
        old += [word for word in again if is_missing or _overlap(word, last)]
    return transcript.only(lambda word: word.start < stop and not (is_old(word) or word in old))


def _before(end: float, word: Word) -> tuple[float, float]:
    return min(word.start, end), min(word.end, end)


def _after(history: History, own: Chunk, transcript: Transcript) -> History:
    if not transcript.words:
        return replace(history, until=own.end)
    language = history.language if history.language.fixed else Language(transcript.language)
    return History(language, own.end, transcript.words[-1], own)
