"""Adding a word by saying it: making an entry from the recogniser's output for a few clips."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from wordctc.errors import InputError
from wordctc.nn.forward import Floats, normalize
from wordctc.text.english import is_ordinary
from wordctc.text.phones import PHONES
from wordctc.text.readings import hinted
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.text.wordlist import MAX_FORMS, Entry, Sound
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.pronouncing import likeliest
from wordctc.vocabulary.spotting import EXTRA_WORDS, LONGEST_RUN
from wordctc.vocabulary.tables import RowTables
from wordctc.vocabulary.written import WrittenText

log = logging.getLogger(__name__)

SLACK_SECONDS = 0.02
AGREEING_COSINE = 0.55
SAME_COSINE = 0.92  # above this, a clip's vector is no different from its recognised words' row
EVERYDAY_RARITY = 7.0  # a phrase's sum of 9 − Zipf: "good morning" is 6.6, "view glass" 7.9
FEWEST_PHONES = 4  # a shorter sounds-like form would match too many other words


class Take(NamedTuple):
    """The taught word as it was recognised in one clip."""

    name: str
    words: list[str]  # the recognised words
    vector: Floats  # (dim,) unit acoustic embedding; without a word head, the row of `words`
    phones: list[str] | None  # the recognised phones; None if `vector` is an acoustic embedding


def take_of(
    name: str, chunks: Iterable[Hypothesis], start: float, end: float, rows: RowTables
) -> Take:
    """Return the take that a clip's recognised chunks have from `start` to `end` seconds."""
    words, vectors, phones = list[str](), list[Floats](), list[str]()
    for chunk in chunks:
        text = WrittenText(chunk.transcript.words, rows.alphabet)
        if inside := _inside(text, start, end, rows):
            first, stop = inside[0], inside[-1] + 1
            terms = text.terms[first:stop]
            words += filter(rows.can_spell, " ".join(term.spoken for term in terms).split())
            if chunk.embed:
                vectors.append(chunk.embed([text.word_span(first, stop)])[0][0])
            elif chunk.phones:
                phones += _phones_of(text, first, stop, chunk.phones())
    if not words:
        raise InputError(f"{name}: no word was heard in it; is it silent?")
    if vectors:
        return Take(name, words, normalize(np.sum(vectors, axis=0)), None)
    return Take(name, words, rows.embed([" ".join(words)])[0], phones)


def taught(entry: Entry, takes: Sequence[Take], rows: RowTables) -> Entry:
    """Give `entry` the mean vector of the takes that agree, as an offset from a spelling's row."""
    for take in takes:
        _refuse_sentence(take, entry, rows)
    takes = _agreeing(list(takes))
    row = normalize(np.sum([take.vector for take in takes], axis=0))
    spellings = [" ".join(take.words) for take in takes]
    spelt = rows.embed(spellings)
    cosines = spelt @ row
    nearest = int(cosines.argmax())
    heard = spellings[nearest]
    # Without an acoustic embedding, nothing distinguishes the word from the recognised words.
    is_same = cosines[nearest] >= SAME_COSINE or takes[nearest].phones is not None
    is_everyday = is_same and _is_common(heard.split(), rows)
    if is_everyday and not entry.is_boosted:
        raise InputError(
            f"{takes[nearest].name}: it sounds like the everyday {heard!r}, which would be written "
            f"{entry.text} wherever it is said; if that is what you want, teach '{entry.text} :0'"
        )
    offset = (round(value, 4) for value in (row - spelt[nearest]).tolist())
    # The judge would never replace an everyday word, but a sounds-like form always replaces it.
    own = [heard] if is_everyday else _forms(takes, heard, rows)
    forms = tuple(dict.fromkeys([*entry.sounds_like, *own]))[:MAX_FORMS]
    return replace(entry, sounds_like=forms, sound=Sound(heard, tuple(offset)))


def _forms(takes: Sequence[Take], heard: str, rows: RowTables) -> Iterator[str]:
    """Yield sounds-like forms from the takes with no acoustic embedding, the commonest first.

    The forms are their spellings and their phones. Text that matches a form exactly is always
    replaced, so a form that spells lexicon words other than `heard` is left out.
    """
    forms = Counter[str]()
    for take in takes:
        if take.phones is not None:
            forms[" ".join(take.words)] += 1
            forms.update([f"/{' '.join(take.phones)}/"] * (len(take.phones) >= FEWEST_PHONES))
    for form, _ in forms.most_common():
        others = set(hinted(form, rows.alphabet)) - {heard}
        if not any(all(map(rows.lexicon.zipf_of, other.split())) for other in others):
            yield form


def _phones_of(text: WrittenText, first: int, stop: int, log_probs: Floats) -> list[str]:
    """Decode `log_probs` (T, 1 + phones) greedily, and keep the phones of terms `first:stop`."""
    heard = [PHONES[column - 1] for column, _ in groupby(log_probs.argmax(axis=1)) if column]
    expected: list[str] = []
    edges = [0]
    for term in text.terms:
        words = [word for word in term.spoken.split() if not word.strip(ENGLISH_LETTERS)]
        expected += [phone.rstrip("012") for ways in likeliest(words) for phone in ways[0]]
        edges.append(len(expected))
    places = {0: 0, len(expected): len(heard)}
    for op in Levenshtein.opcodes(expected, heard):
        for place in range(op.src_start, op.src_end):
            places.setdefault(place, min(op.dest_start + place - op.src_start, op.dest_end))
    return heard[places[edges[first]] : places[edges[stop]]]


def _inside(text: WrittenText, start: float, end: float, rows: RowTables) -> list[int]:
    """Return the indices of the terms from `start` to `end` seconds.

    Users give rough times. A common word must therefore lie wholly inside them, or else a
    neighbouring "the" would become part of the taught word.
    """
    surely, mostly = [], []
    for i, term in enumerate(text.terms):
        begins, ends = text.words[term.word].start, text.words[term.word].end
        if start <= (begins + ends) / 2 <= end:
            mostly.append(i)
            wholly = start - SLACK_SECONDS <= begins and ends <= end + SLACK_SECONDS
            if wholly or not _is_common(term.spoken.split(), rows):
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
