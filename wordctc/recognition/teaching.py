"""Adding a word by saying it: from a few clips to an entry whose row is their sound."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wordctc.encoders.encoding import encode_speech
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, normalize
from wordctc.recognition.clips import ReadClip
from wordctc.recognition.decoder import Decoder
from wordctc.text.english import is_ordinary
from wordctc.text.transcript import Word
from wordctc.text.wordlist import Entry, Sound, parse_entry
from wordctc.vocabulary.spotting import LONGEST_RUN
from wordctc.vocabulary.tables import RowTables

log = logging.getLogger(__name__)

EXTRA_WORDS = 2  # a name that the model has never met is often heard as two or three
SLACK_SECONDS = 0.02
AGREEING_COSINE = 0.55
SAME_COSINE = 0.92  # with the row of the words that were heard
EVERYDAY_RARITY = 7.0  # of a phrase: "good morning" has 6.6, and "view glass" 7.9


class Take(NamedTuple):
    """The word as one clip has it."""

    name: str
    words: list[str]  # that were heard
    vector: Floats  # (dim,) of unit length


def taught_entry(decoder: Decoder, text: str, clips: Sequence[ReadClip]) -> Entry:
    """The entry for a line of a word list, with the sound that the clips have in common."""
    entry = parse_entry(text)
    takes = [_take(decoder, clip) for clip in clips]
    for take in takes:
        _refuse_sentence(take, entry, decoder.vocabulary.rows)
    return with_sound(entry, _agreeing(takes), decoder.vocabulary.rows)


def with_sound(entry: Entry, takes: Sequence[Take], rows: RowTables) -> Entry:
    """The entry with the mean of some takes, held as an offset from the nearest one's spelling."""
    row = normalize(np.sum([take.vector for take in takes], axis=0))
    spellings = [" ".join(take.words) for take in takes]
    spelt = rows.embed(spellings)
    cosines = spelt @ row
    nearest = int(cosines.argmax())
    heard, insisted = spellings[nearest], entry.boost is not None and entry.boost >= 0
    if cosines[nearest] >= SAME_COSINE and _is_common(heard.split(), rows) and not insisted:
        raise InputError(
            f"{takes[nearest].name}: it sounds like the everyday {heard!r}, which would be written "
            f"{entry.text} wherever it is said; if that is what you want, teach '{entry.text} :0'"
        )
    offset = (round(value, 4) for value in (row - spelt[nearest]).tolist())
    return replace(entry, sound=Sound(heard, tuple(offset)))


def _take(decoder: Decoder, clip: ReadClip) -> Take:
    name, samples, start, end = clip
    words, vector = list[str](), np.zeros((), np.float32)
    for frames in encode_speech(decoder.backend.encoder, [samples]):
        found = decoder.hypothesis(frames)
        inside = _inside(found.transcript.words, start, end, decoder.vocabulary.rows)
        if inside and found.embed:
            words += [found.transcript.words[place].text for place in inside]
            vector = vector + found.embed([(inside[0], inside[-1] + 1)])[0][0]
    if not (words := list(filter(decoder.vocabulary.rows.can_spell, words))):
        raise InputError(f"{name}: no word was heard in it; is it silent?")
    return Take(name, words, normalize(vector))


def _inside(words: Sequence[Word], start: float, end: float, rows: RowTables) -> list[int]:
    """The places of the words between two times. People's marks are loose, so a common word must
    lie wholly inside, or the taught word would swallow it ever after.
    """
    surely, mostly = [], []
    for i, word in enumerate(words):
        begins, ends = word.start, word.end
        if start <= (begins + ends) / 2 <= end:
            mostly.append(i)
            wholly = start - SLACK_SECONDS <= begins and ends <= end + SLACK_SECONDS
            if wholly or not _is_common([word.text], rows):
                surely.append(i)
    return list(range(surely[0], surely[-1] + 1)) if surely else mostly


def _refuse_sentence(take: Take, entry: Entry, rows: RowTables) -> None:
    extra = len(take.words) - len(entry.text.split())
    everyday = sum(map(rows.lexicon.is_everyday, take.words))
    is_sentence = extra > 2 * EXTRA_WORDS or (
        extra > EXTRA_WORDS and 2 * everyday >= len(take.words)
    )
    if is_sentence or len(take.words) > LONGEST_RUN:
        raise InputError(
            f"{take.name}: it is a whole sentence, {' '.join(take.words)!r}; say the word alone, "
            "or give its start and end"
        )


def _agreeing(takes: list[Take]) -> list[Take]:
    """The takes that agree with the most typical one, if they are more than half."""
    vectors = np.stack([take.vector for take in takes])
    cosines = vectors @ vectors.T
    typical = int(cosines.sum(axis=1).argmax())
    agree = (cosines[typical] >= AGREEING_COSINE).tolist()
    kept = [take for take, agrees in zip(takes, agree, strict=True) if agrees]
    for odd in (take for take, agrees in zip(takes, agree, strict=True) if not agrees):
        says = (f"{t.name} sounds like {' '.join(t.words)!r}" for t in (takes[typical], odd))
        message = "the clips disagree: {}, and {}".format(*says)
        if 2 * len(kept) <= len(takes):
            raise InputError(message)
        log.warning("%s, so that one is left out", message)
    return kept


def _is_common(words: list[str], rows: RowTables) -> bool:
    lexicon = rows.lexicon
    if len(words) == 1:
        return lexicon.is_everyday(words[0]) or (lexicon.is_english and is_ordinary(words[0]))
    rarity = sum(9 - lexicon.zipf_of(word) for word in words)
    return all(map(lexicon.is_everyday, words)) and rarity < EVERYDAY_RARITY
