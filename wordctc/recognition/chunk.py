"""Recognising one chunk of speech. Files, streams and the server all use this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from wordctc.audio.chunks import Chunk, with_context, with_tail
from wordctc.encoders.encoding import cutting_for, encode_chunk
from wordctc.encoders.protocol import Frames
from wordctc.recognition.coverage import Wanted, gaps, is_credible, letters, not_invented, not_noise
from wordctc.recognizers.backend import Backend
from wordctc.text.languages import ANY_LANGUAGE, ENGLISH, Language, scripts
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis, heard_in

EARLY_SECONDS = 0.4  # a decoder may place a word this long before it is said
SEAM_SECONDS = 1.0  # of the context are decoded again, as a word may have moved across the seam
ANSWER_TICKS = 100  # a chunk up to this long is a word or two, which is easily lost
NAME_WORDS = 3  # more words than this in another script are another language, and not a name
STRAY_CONFIDENCE = 0.5  # under this, a word in another script among Latin words is a mistake
ALPHABETS = {"LATIN", "CYRILLIC", "GREEK"}  # in other scripts, a word may be a whole sentence


@dataclass(frozen=True)
class History:
    """What a recording's earlier chunks leave for the next one."""

    language: Language = ANY_LANGUAGE
    until: float = -math.inf  # seconds; the words before this are already written
    last: Word | None = None  # the last of those words
    speech: Chunk | None = None  # the latest chunk that had words


def recognize_chunk(
    backend: Backend,
    chunk: Chunk,
    history: History,
    frames: Frames | None = None,
    stop: float = math.inf,
    provisional: bool = False,
) -> tuple[list[Hypothesis], History]:
    """The hypotheses that `backend` gives for `chunk`, and the history for the next chunk.

    They keep the words from `history.until` to `stop` seconds. Pass `frames` if the chunk is
    already encoded. `provisional` words are not checked against the audio, which is incomplete.
    """
    encoder = backend.encoder
    cutting, own = cutting_for(encoder), chunk.between(history.until, stop)
    plain = with_context(chunk, history.speech, cutting)
    start = float(own.times[0]) if plain.times[0] < own.times[0] else -math.inf

    def recognized(audio: Chunk) -> list[Hypothesis]:
        encoded = frames if frames is not None and audio is chunk else encode_chunk(encoder, audio)
        if encoder.subwords:  # a CTC layer does not need the context's frames to decode the rest
            encoded = encoded[encoded.times >= start - SEAM_SECONDS]
        found = _in_one_script(backend, encoded, history.language)
        if not encoder.subwords:
            found = _only(found, not_invented(heard_in(found).words, chunk))
        found = _only(found, _is_new(heard_in(found).words, start, stop, history.last))
        return found if audio is plain else [h.retimed(partial(_before, plain.end)) for h in found]

    tailed, is_alone = with_tail(plain, cutting), own is plain
    first, second = (tailed, plain) if cutting.tail_first and plain.breaks_off else (plain, tailed)
    found = recognized(first)
    if provisional:
        return found, _after(history, own, heard_in(found))
    found = _only(found, not_noise(heard_in(found).words, chunk))
    # A decoder may write nothing for a few words, but seldom both with and without the tail.
    is_empty = not heard_in(found).words and is_alone and second is not first
    if is_empty and (own.may_be_speech if len(own.times) <= ANSWER_TICKS else own.is_speech):
        again = recognized(second)
        again = _only(again, not_noise(heard_in(again).words, chunk))
        # A CTC layer invents no sentence, so its words need no further check.
        found = again if encoder.subwords or is_credible(heard_in(again).words, own) else found
    # A recogniser may skip speech that is unlike the rest, such as another language.
    for gap in gaps(own, heard_in(found).words, is_alone, history.last):
        again, _ = recognize_chunk(backend, gap, History(history.language))
        if is_credible(heard_in(again).words, gap):
            found += again
    return found, _after(history, own, heard_in(found))


def _only(hypotheses: list[Hypothesis], wanted: Wanted) -> list[Hypothesis]:
    return [hypothesis.only(wanted) for hypothesis in hypotheses]


def _in_one_script(backend: Backend, frames: Frames, language: Language) -> list[Hypothesis]:
    """Decode `frames`, and again as English if a few words came out in another script.

    The English words replace doubtful foreign words in a Latin sentence. For any other foreign
    words they form an extra hypothesis, in which a word list can find its names.
    """
    first = backend.recognize(frames, language)
    foreign = [word for word in first.kept.words if scripts(word.text) - {"LATIN"}]
    if language.fixed or not 0 < len(foreign) <= NAME_WORDS:
        return [first]
    latin = backend.recognize(frames, Language(ENGLISH, fixed=True))
    latin = replace(latin, transcript=replace(latin.transcript, score=0))
    is_latin = len(first.kept.words) >= 2 * len(foreign)
    strays = [
        word
        for word in foreign
        if is_latin and word.confidence < STRAY_CONFIDENCE and scripts(word.text) <= ALPHABETS
        if any(map(word.overlaps, latin.kept.words))
    ]
    found = [first.only(lambda word: word not in strays)]
    found.append(latin.only(lambda word: any(map(word.overlaps, strays))))
    if others := tuple(word for word in foreign if word not in strays):
        beside = latin.only(lambda word: any(map(word.overlaps, others)))
        found.append(replace(beside, stands_for=others))
    return found


def _is_new(words: Sequence[Word], start: float, stop: float, last: Word | None) -> Wanted:
    """A filter that drops the context's words, which end with `last`, and those after `stop`."""
    seam = -math.inf if last is None or math.isinf(start) else min(last.end, start)

    def is_old(word: Word) -> bool:
        return word.start < start - EARLY_SECONDS or (word.start + word.end) / 2 < seam

    old = [word for word in words if is_old(word)]
    if last and math.isfinite(start):  # the decoder may now place that word later than before
        is_missing = bool(old) and letters(old[-1]) != letters(last)
        again = (w for w in words[len(old) :][:1] if letters(w) == letters(last))
        old += [word for word in again if is_missing or word.overlaps(last)]
    return lambda word: word.start < stop and not (is_old(word) or word in old)


def _before(end: float, word: Word) -> tuple[float, float]:
    return min(word.start, end), min(word.end, end)


def _after(history: History, own: Chunk, transcript: Transcript) -> History:
    if not transcript.words:
        return replace(history, until=own.end)
    language = history.language if history.language.fixed else Language(transcript.language)
    return History(language, own.end, transcript.words[-1], own)
