"""The judge's inputs: what speaks for and against a match, in the text and in the audio."""

import math
import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein, Prefix

from wordctc.errors import InputError
from wordctc.text.dictionary import pronunciations
from wordctc.text.english import is_ordinary
from wordctc.text.phones import is_phonetic, read_phones
from wordctc.text.readings import readings
from wordctc.text.spelling import UNKNOWN
from wordctc.vocabulary.pronouncing import pronunciation_edits, ways_to_say
from wordctc.vocabulary.scorer import Alternative, Scorer
from wordctc.vocabulary.spotting import Match

ABSENT = math.nan
SOURCES = ("head", "subword", "decoder", "phone")
ENDING_NATS = 3.0  # in favour of keeping a plural's or a possessive's ending that was recognised
LOOKALIKE_LETTERS, LOOKALIKE_DISTANCE, ENDING_LETTERS = 8, 0.25, 4
FOREIGN_ZIPF = 4.0  # for a word in lower case that the English lexicon cannot speak for


class Evidence(NamedTuple):
    """Where a phrase shares words with the run, only the other words are compared.

    A gain is how much better the entry fits the audio than the recognised words do. A fit is how
    well those words do themselves. Both are in nats, but for the head's, which are cosines.
    """

    heard_frequency: float  # the Zipf frequency of the rarest recognised word; 0 if it is unknown
    heard_ordinary: float  # 1 if none of the recognised words is a name or a rare term
    heard_words: float
    entry_frequency: float  # the recogniser seldom misses a word that it knows well
    entry_words: float
    entry_letters: float
    shared_letters: float  # of the words that the entry and the run both have
    distance: float  # the share of the letters that differ
    extra_letters: float  # the entry's, less the recognised words'
    letters_from_end: float  # at which the two first differ; few, if only an ending does
    pronunciation_edits: float  # by the dictionary or by rough rules; 0 for homophones

    heard_confidence: float = ABSENT  # of a word head or a decoder
    head_gain: float = ABSENT
    head_fit: float = ABSENT
    subword_gain: float = ABSENT
    subword_fit: float = ABSENT
    decoder_gain: float = ABSENT
    decoder_fit: float = ABSENT
    phone_gain: float = ABSENT
    phone_fit: float = ABSENT
    # These compare the nearest pronunciations, which are known once the phones are scored.
    phone_edits: float = ABSENT
    phone_consonant_edits: float = ABSENT  # the same, if all vowels counted as one
    phone_surplus: float = ABSENT  # the entry's number of phones, less the recognised words'
    # The nats by which some third word fits better than the entry, if one has been found.
    subword_lead: float = -math.inf
    phone_lead: float = -math.inf

    @property
    def gains(self) -> dict[str, float]:
        """Those that there are, by their source."""
        found = {source: getattr(self, f"{source}_gain") for source in SOURCES}
        return {source: gain for source, gain in found.items() if not math.isnan(gain)}

    @property
    def is_lookalike(self) -> bool:
        """Whether the recognised word is a long known one that the entry nearly repeats.

        A glossary is full of such pairs, as "hyperkalemia" and "hypokalemia" are. Homophones, and
        two forms of one word, do not count.
        """
        is_word = (self.heard_frequency > 0) & (self.heard_words == 1)
        is_alike = (self.entry_letters >= LOOKALIKE_LETTERS) & (self.distance <= LOOKALIKE_DISTANCE)
        is_other_word = (self.pronunciation_edits > 0) & (self.phone_edits != 0)
        return is_word & is_alike & is_other_word & (self.letters_from_end > ENDING_LETTERS)

    @property
    def nats(self) -> float:
        """All the gains that are in nats, together."""
        return sum(gain for source, gain in self.gains.items() if source != "head")


def cheap_evidence(match: Match, scorer: Scorer) -> Evidence:
    """What costs next to nothing: the spellings, and the word head's cosines."""
    (first, stop, *_), text, zipf_of = match.run, scorer.text, scorer.lexicon.zipf_of
    spoken, heard = _compared(match)
    ours, theirs = "".join(spoken), "".join(heard)
    # A possessive is as familiar as its noun, though it is far less frequent.
    nouns = [word.removesuffix("'s") if zipf_of(word) else word for word in heard]
    frequency = min(zipf_of(word) * (word != UNKNOWN) for word in nouns)
    ordinary = all(map(is_ordinary, nouns))
    is_alike = match.has_same_letters or len(match.run.spoken.split()) > len(heard)
    if match.reading.is_taught and is_alike and not is_ordinary(match.run.spoken):
        # Teaching refuses a common phrase, so these words are only the recogniser's spelling of it.
        ours, theirs = match.spoken.replace(" ", ""), match.run.spoken.replace(" ", "")
        frequency, ordinary, heard, spoken = 0.0, False, [theirs], [ours]
    elif scorer.is_foreign and text.is_lower_case(first, stop):
        frequency, ordinary = max(frequency, FOREIGN_ZIPF), True
    elif scorer.hypothesis.cased and text.has_name(first, stop, heard):
        ordinary = False
    spelt = match.spelt.split() if match.reading.respells else spoken
    has_head = scorer.hypothesis.embed is not None
    return Evidence(
        heard_frequency=frequency,
        heard_ordinary=ordinary,
        heard_words=len(heard),
        entry_frequency=0.0 if match.reading.is_taught else min(map(zipf_of, spelt)),
        entry_words=len(spoken),
        entry_letters=len(ours.replace("'", "")),
        shared_letters=len(match.spoken.replace(" ", "")) - len(ours),
        distance=Levenshtein.normalized_distance(ours, theirs),
        extra_letters=len(ours) - len(theirs),
        letters_from_end=max(len(ours), len(theirs)) - Prefix.similarity(ours, theirs),
        pronunciation_edits=_pronunciation_edits(match),
        heard_confidence=text.confidence(first, stop)
        if has_head or scorer.hypothesis.force
        else ABSENT,
        head_gain=match.cosine - match.run.cosine if has_head else ABSENT,
        head_fit=match.run.cosine if has_head else ABSENT,
    )


def full_evidence(cheap: dict[Match, Evidence], scorer: Scorer) -> dict[Match, Evidence]:
    """With the scores of every layer and decoder that the hypothesis has.

    Of a reading's matches with one run, only that with the likeliest ending is kept.
    """
    found = []
    all_scores = scorer.scores([alternative(match, scorer) for match in cheap])
    for (match, evidence), scores in zip(cheap.items(), all_scores, strict=True):
        known = {f"{s}_{k}": v for s, score in scores.items() for k, v in score._asdict().items()}
        known |= _phones_compared(match) if "phone" in scores else {}
        found.append((match, evidence._replace(**known)))
    ranked = sorted(found, key=lambda pair: _ending_rank(*pair))
    return dict({(m.reading, m.run): (m, known) for m, known in ranked}.values())


def alternative(match: Match, scorer: Scorer) -> Alternative:
    """The match with all its entry's readings, since any one of them may have been said."""
    # "calculate total" would fit "calculate the total" well, but only by dropping a word.
    heard = set(match.run.spoken.split())
    others = (way for way in other_readings(match, scorer) if not set(way.split()) < heard)
    texts, phones = [match.reading.spoken, *others], []
    if not (match.reading.is_part or match.before):
        for form in map(read_phones, filter(is_phonetic, match.reading.entry.sounds_like)):
            phones.append(
                [phone for word in form for phone in word] + ["Z"] * ("s" in match.ending)
            )
    ways = [match.before + text + match.ending for text in dict.fromkeys(texts)]
    return Alternative(*match.run[:2], ways, match.text, phones)


def other_readings(match: Match, scorer: Scorer) -> Sequence[str]:
    """All the readings of the match's entry, unless the match is for only one of its words."""
    try:
        return () if match.reading.is_part else readings(match.reading.entry, scorer.text.alphabet)
    except InputError:  # a taught word needs no spelling that can be read
        return ()


def _pronunciation_edits(match: Match) -> int:
    """A respelling is only a rough guide, so the dictionary decides if it has both words."""
    if match.reading.respells and pronunciations(match.spelt) and pronunciations(match.run.spoken):
        return pronunciation_edits(match.spelt, match.run.spoken)
    return pronunciation_edits(*map(" ".join, _compared(match)))


def _phones_compared(match: Match) -> dict[str, float]:
    spoken, heard = _compared(match)
    if match.reading.respells:  # the dictionary has the entry itself, and not its respelling
        spoken, heard = match.spelt.split(), match.run.spoken.split()
    both = min(
        product(*map(ways_to_say, (spoken, heard))), key=lambda two: Levenshtein.distance(*two)
    )
    consonants = (["V" if phone[0] in "AEIOU" else phone for phone in each] for each in both)
    return {
        "phone_edits": Levenshtein.distance(*both),
        "phone_consonant_edits": Levenshtein.distance(*consonants),
        "phone_surplus": len(both[0]) - len(both[1]),
    }


def _compared(match: Match) -> tuple[Sequence[str], Sequence[str]]:
    spoken, heard = match.differing
    return (spoken, heard) if spoken and heard else (match.spoken.split(), match.run.spoken.split())


def _ending_rank(match: Match, evidence: Evidence) -> tuple[float, int, int]:
    """Rank a match among its variants. A recognised ending stays, unless it costs many nats."""
    keeps = match.run.spoken.endswith("s") and not re.search("[sxz]$|[scz]e$", match.reading.spoken)
    bonus = ENDING_NATS * bool(keeps and match.ending)
    return evidence.nats + bonus, len(match.before), -len(match.ending)
