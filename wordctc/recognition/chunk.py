"""From one chunk of speech to its words. Files, streams and the server all come this way."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from wordctc.audio.chunks import Chunk, with_context, with_tail
from wordctc.encoders.encoding import cutting_for, encode_chunk
from wordctc.encoders.protocol import Encoder, Frames, Stacked
from wordctc.recognition.coverage import gaps, is_credible, without_invented_end
from wordctc.text.languages import ENGLISH, UNKNOWN, Language, scripts
from wordctc.text.transcript import Transcript, Word

EARLY_SECONDS = 0.4  # by which a decoder may write a word before it is said
NAME_WORDS = 3  # more words than this in another script are another language, and no name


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
) -> tuple[Transcript, History]:
    """A chunk's words from `history.until` to `stop` seconds, and the history for the next.

    Give the chunk's `frames` if they are at hand.
    """
    cutting, own = cutting_for(encoder), chunk.between(history.until, stop)
    plain = with_context(chunk, history.speech, cutting)
    start = float(own.times[0]) if plain.times[0] < own.times[0] else -math.inf
    read = partial(_in_the_lists_script, decode, language=history.language)

    def words_of(sound: Chunk) -> Transcript:
        encoded = frames if frames is not None and sound is chunk else encode_chunk(encoder, sound)
        if encoder.subwords:  # a CTC layer ties what is said to its own frames, which can be cut
            return read(encoded[(encoded.times >= start) & (encoded.times < stop)])
        new = _new_words(without_invented_end(read(encoded), chunk), start, stop, history.last)
        return new if sound is plain else new.retimed(partial(_before, plain.end))

    tailed, is_alone = with_tail(plain, cutting), own is plain
    first, second = (tailed, plain) if plain.breaks_off else (plain, tailed)
    transcript = words_of(first)
    # A transducer may write nothing at all for a few words, and seldom does so both ways.
    if not transcript.words and is_alone and second is not first and len(own.voice):
        again = words_of(second)
        transcript = again if is_credible(again.words, own) else transcript
    # A recogniser passes over speech that is unlike the rest, as in another language. A subword
    # layer has heard too little to keep its words near their sound, so its gaps mean nothing.
    for gap in () if isinstance(encoder, Stacked) else gaps(own, transcript.words, is_alone):
        again, _ = recognize_chunk(encoder, decode, gap, History(history.language))
        if is_credible(again.words, gap):
            transcript = transcript.with_words_of(again)
    return transcript, _after(history, own, transcript)


def _in_the_lists_script(decode: Decode, frames: Frames, language: Language) -> Transcript:
    """A name says little of its language, so one that is listed is not left in Cyrillic."""
    transcript = decode(frames, language=language)
    foreign = [word for word in transcript.words if scripts(word.text) - {"LATIN"}]
    if language.fixed or not 0 < len(foreign) <= NAME_WORDS:
        return transcript
    latin = decode(frames, language=Language(ENGLISH, fixed=True))
    names = [word for word in latin.words if word.added]
    named = [old for old in foreign if any(_overlap(old, name) for name in names)]
    placed = latin.only(lambda name: name.added and any(_overlap(old, name) for old in named))
    return transcript.only(lambda word: word not in named).with_words_of(replace(placed, score=0))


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
    # A decoder may now write the context's last word later than it did.
    if last and old and _letters(old[-1]) != _letters(last):
        old += [w for w in transcript.words[len(old) :][:1] if _letters(w) == _letters(last)]
    return transcript.only(lambda word: word.start < stop and not (is_old(word) or word in old))


def _letters(word: Word) -> str:
    return "".join(filter(str.isalnum, word.text.lower()))


def _before(end: float, word: Word) -> tuple[float, float]:
    return min(word.start, end), min(word.end, end)


def _after(history: History, own: Chunk, transcript: Transcript) -> History:
    if not transcript.words:
        return replace(history, until=own.end)
    language = history.language if history.language.fixed else Language(transcript.language)
    return History(language, own.end, transcript.words[-1], own)
