"""How any spelling may be said: by the dictionary, and by a grapheme-to-phoneme network."""

import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice, product

import numpy as np
from rapidfuzz.distance import Levenshtein

from wordctc.nn.forward import Floats
from wordctc.text.dictionary import pronunciations
from wordctc.text.english import is_ordinary, sounds_of
from wordctc.text.phones import PHONES, Phones
from wordctc.text.readings import spelt_out
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.vocabulary.ctc_graphs import ANYTHING, UnitGraph, chain, either
from wordctc.vocabulary.phone_model import shipped

COLUMNS = {phone: column for column, phone in enumerate(PHONES, 1)}
SLOTS = 2  # phones that a letter may give, as "x" does
LEAST_PROBABILITY = 0.01  # of a guessed phone
READ_AS_SPELT = 0.2  # the weight of that, for a name: speakers seldom know the dictionary's way
MOST_INITIALS = 4  # an unknown word this short may be letters
MOST_WAYS = 16  # to say a phrase, each of whose words may have several
KEPT_WORDS = 50_000

_graphs: dict[str, UnitGraph] = {}
_guesses: dict[str, Phones] = {}
_lock = threading.Lock()


def pronounce(texts: Sequence[str]) -> list[UnitGraph]:
    """For each text of lower-case words, the ways to say it. Other letters match any phone."""
    with _lock:
        if len(_graphs) > KEPT_WORDS:
            _graphs.clear()
            _guesses.clear()
        new = list({word for text in texts for word in text.split() if word not in _graphs})
        unusual = [word for word in new if not (is_ordinary(word) or word.strip(ENGLISH_LETTERS))]
        guesses = dict(zip(unusual, guess(unusual), strict=True))
        _guesses.update((word, _best(slots)) for word, slots in guesses.items())
        _graphs.update((word, _ways(word, guesses.get(word))) for word in new)
        return [chain([_graphs[word] for word in text.split()] or [ANYTHING]) for text in texts]


def said_as(phones: Iterable[str]) -> UnitGraph:
    """The graph of one pronunciation in ARPAbet."""
    return UnitGraph.path([COLUMNS[phone.rstrip("012")] for phone in phones])


def non_rhotic_too(graph: UnitGraph) -> UnitGraph:
    """With the plain vowel that many accents have for "er", in which "hyper" is "hypo"."""
    plain = graph.units == COLUMNS["ER"]
    sources, targets, units, weights = (np.append(column, column[plain]) for column in graph[1:])
    units[len(plain) :] = COLUMNS["AH"]
    return UnitGraph(graph.last, sources, targets, units, weights)


def letter_phones(letters: str) -> Phones:
    """Those of the letters' names."""
    return [phone for name in spelt_out(letters).split() for phone in likeliest([name])[0][-1]]


def likeliest(words: Sequence[str]) -> list[list[Phones]]:
    """For each word of English letters, the dictionary's pronunciations or else the best guess."""
    guessed = {word: _guesses.get(word) for word in words if not pronunciations(word)}
    unknown = [word for word, phones in guessed.items() if phones is None]
    guessed.update(zip(unknown, map(_best, guess(unknown)), strict=True))
    return [[*pronunciations(word)] or [guessed[word] or []] for word in words]


def ways_to_say(words: Sequence[str]) -> list[Phones]:
    """The first few pronunciations of the whole of `words`, from the `likeliest` of each."""
    ways = islice(product(*likeliest(words)), MOST_WAYS)
    return [[phone for word in way for phone in word] for way in ways]


def pronunciation_edits(one: str, other: str) -> int:
    """How many phones differ: by the dictionary if it has both texts, or else by rough rules."""
    by_rule = Levenshtein.distance(sounds_of(one), sounds_of(other))
    if not (by_rule or is_ordinary(one) or is_ordinary(other)):
        return 0  # a dictionary has only some of the ways to say a name
    both = product(pronunciations(one), pronunciations(other))
    return min((Levenshtein.distance(*ways) for ways in both), default=by_rule)


@lru_cache(maxsize=KEPT_WORDS)
def are_homophones(entry: str, heard: str) -> bool:
    """Whether two texts in lower case may be said alike, if "ih" and "uh" count as one."""
    if (entry + heard).strip(ENGLISH_LETTERS + " "):
        return False
    ours, theirs = (
        {" ".join(way).replace("IH", "AH") for way in ways_to_say(text.split())}
        for text in (entry, heard)
    )
    return not ours.isdisjoint(theirs)


def guess(words: Sequence[str]) -> list[Floats]:
    """For each word, (letters × SLOTS, 1 + phones): the probability of no phone, and of each."""
    if not words:
        return []
    letters = one_hot(" ".join(words))
    probabilities = np.exp(shipped("g2p")(letters, gaps=letters.sum(axis=1) == 0))
    ends = SLOTS * np.cumsum([len(word) + 1 for word in words])
    return [
        part[:-SLOTS] if i + 1 < len(words) else part
        for i, part in enumerate(np.split(probabilities, ends[:-1]))
    ]


def one_hot(text: str) -> Floats:
    """(characters, letters), with a row of zeros for a space."""
    return (np.array(list(text))[:, None] == np.array(list(ENGLISH_LETTERS))).astype(np.float32)


def _best(slots: Floats) -> Phones:
    return [PHONES[column - 1] for column in slots.argmax(axis=1).tolist() if column]


def _ways(word: str, guessed: Floats | None) -> UnitGraph:
    choices = [(said_as(phones), 1.0) for phones in pronunciations(word)]
    if guessed is not None:
        if len(word) <= MOST_INITIALS and word.isalpha() and not choices:
            choices.append((said_as(letter_phones(word)), READ_AS_SPELT))
        if (graph := _of_guess(guessed)).last:
            choices.append((graph, READ_AS_SPELT if pronunciations(word) else 1.0))
    return either(choices) if choices else ANYTHING


def _of_guess(slots: Floats) -> UnitGraph:
    """Every likely choice of phones. An arc also spans the slots beside it that give none."""
    rows = slots[slots[:, 1:].max(axis=1) >= LEAST_PROBABILITY]
    nothing, arcs = rows[:, 0].tolist(), []
    to_the_end = np.append(np.cumprod(rows[::-1, 0])[::-1], 1.0).tolist()
    for slot, column in np.argwhere(rows[:, 1:] >= LEAST_PROBABILITY).tolist():
        source, weight = slot, float(rows[slot, column + 1])
        while source >= 0 and weight >= LEAST_PROBABILITY / 2:
            arcs.append((source, slot + 1, column + 1, weight))
            if slot + 1 < len(rows) and weight * to_the_end[slot + 1] > LEAST_PROBABILITY / 2:
                arcs.append((source, len(rows), column + 1, weight * to_the_end[slot + 1]))
            source -= 1
            weight *= nothing[source]
    return UnitGraph.of(len(rows), arcs)
