"""What speaks for and against a match: the words themselves, and each way of hearing them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.errors import InputError
from wordctc.text.english import is_ordinary
from wordctc.text.phones import is_phonetic, read_phones
from wordctc.text.readings import readings
from wordctc.text.spelling import UNKNOWN
from wordctc.vocabulary.ctc_graphs import ANYTHING, Graph, Substitution, TextScorer
from wordctc.vocabulary.hypothesis import Hypothesis, Rewording
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.pronouncing import (
    letter_phones,
    non_rhotic_too,
    pronounce,
    said_as,
    sound_edits,
    sound_the_same,
)
from wordctc.vocabulary.spotting import Match, Run
from wordctc.vocabulary.written import WrittenText

ABSENT = math.nan
# A sure frame gives the other units far less than this, however alike they sound.
SUBWORD_FLOOR_NATS, PHONE_FLOOR_NATS = -16.0, -9.0
SLACK_STEPS = 16  # by which an entry may overrun the heard words: about 0.4 s of phones
ENDING_NATS = 3.0
LONG_LETTERS = 8
CLEAR_NATS = 15.0
DISSENT = 0.25  # the weight of a source that is against an entry, beside the one most for it
FOREIGN_ZIPF = 4.0  # for a word in lower case that the English lexicon cannot speak for


class Evidence(NamedTuple):
    """The judge's inputs. Where a phrase shares words with the run, only the others are compared.

    A gain is how much better the entry fits the sound than the heard words do. A fit is how well
    those words do themselves. Both are in nats, but for the head's, which are cosines.
    """

    heard_frequency: float  # the Zipf frequency of the rarest heard word; 0 if it is unknown
    heard_ordinary: float  # 1 if none of the heard words is a name or a rare term
    heard_words: float
    entry_letters: float
    shared_letters: float  # of the words that the entry and the run both have
    distance: float  # the share of the letters that differ
    extra_letters: float  # the entry's, less the heard words'
    sound_edits: float  # between the two; 0 for homophones

    head_gain: float = ABSENT
    head_fit: float = ABSENT
    subword_gain: float = ABSENT
    subword_fit: float = ABSENT
    decoder_gain: float = ABSENT
    decoder_fit: float = ABSENT
    phone_gain: float = ABSENT
    phone_fit: float = ABSENT

    @property
    def gains(self) -> dict[str, float]:
        """Those that there are, by their source."""
        found = {source: getattr(self, f"{source}_gain") for source in SOURCES}
        return {source: gain for source, gain in found.items() if not math.isnan(gain)}

    @property
    def is_far(self) -> bool:
        """Whether everyday words were heard, which share little with the entry, as most do."""
        sounds_near = self.head_gain > -0.1
        is_unlike = self.distance > 0.5 and not (self.shared_letters or sounds_near)
        return is_unlike and self.heard_frequency >= 4.5

    @property
    def has_a_known_rival(self) -> bool:
        """Whether the entry is long, and one known word that sounds different was heard."""
        is_known = self.heard_frequency > 0 and self.heard_words == 1
        return is_known and self.entry_letters >= LONG_LETTERS and self.sound_edits > 0

    @property
    def ceiling(self) -> float:
        """The most nats by which it may pass the judge's threshold.

        Known words stay if the sound is clearly for them. A glossary is full of long words that
        differ in one sound, so a known word gives way to a long entry only if the sound prefers it.
        """
        gains = [gain for source, gain in self.gains.items() if source != "head"]
        if not (gains and self.heard_frequency):
            return math.inf
        *others, best = sorted(gains)
        return best + DISSENT * min([0, *others]) + (0 if self.has_a_known_rival else CLEAR_NATS)

    @property
    def nats(self) -> float:
        """All the gains that are in nats, together."""
        return sum(gain for source, gain in self.gains.items() if source != "head")


SOURCES = ("head", "subword", "decoder", "phone")


class Scorer:
    """Gathers the evidence on matches in one hypothesis."""

    def __init__(self, hypothesis: Hypothesis, text: WrittenText, lexicon: Lexicon) -> None:
        self.hypothesis, self.text, self.lexicon = hypothesis, text, lexicon

    @cached_property
    def is_foreign(self) -> bool:
        return self.hypothesis.cased and not self.text.is_english(self.lexicon)

    def at_a_glance(self, match: Match) -> Evidence:
        """What costs next to nothing: the spellings, and the word head's cosines."""
        spoken, heard = match.differing
        if not (spoken and heard):
            spoken, heard = match.spoken.split(), match.run.spoken.split()
        letters, (first, stop, *_) = "".join(spoken), match.run
        frequency = min(self.lexicon.zipf_of(word) * (word != UNKNOWN) for word in heard)
        ordinary = all(map(is_ordinary, heard))
        if match.reading.is_taught and match.reading.entry.is_boosted and match.has_same_letters:
            frequency, ordinary = 0.0, False  # its author knows that it is heard as those words
        elif self.is_foreign and self.text.is_lower_case(first, stop):
            frequency, ordinary = max(frequency, FOREIGN_ZIPF), True
        elif self.hypothesis.cased and self.text.has_name(first, stop, heard):
            ordinary = False
        evidence = Evidence(
            heard_frequency=frequency,
            heard_ordinary=ordinary,
            heard_words=len(heard),
            entry_letters=len(letters.replace("'", "")),
            shared_letters=len(match.spoken.replace(" ", "")) - len(letters),
            distance=Levenshtein.normalized_distance(letters, "".join(heard)),
            extra_letters=len(letters) - len("".join(heard)),
            sound_edits=sound_edits(" ".join(spoken), " ".join(heard)),
        )
        if self.hypothesis.embed is None:
            return evidence
        own = match.run.cosine
        return evidence._replace(head_gain=match.cosine - own, head_fit=own)

    def weigh(self, matches: Sequence[Match]) -> dict[Match, Evidence]:
        """With the scores of every layer and decoder that the hypothesis has.

        Of a reading's matches with one run, only that with the likeliest ending is kept.
        """
        evidence = list(map(self.at_a_glance, matches))
        for i, (match, known) in enumerate(zip(matches, evidence, strict=True)):
            if known.has_a_known_rival and sound_the_same(*map(" ".join, match.differing)):
                evidence[i] = known._replace(sound_edits=0)
        scores: dict[str, Sequence[tuple[float, float]]] = {}
        if matches and (posteriors := self.hypothesis.posteriors):
            ways = [[_splits(posteriors.subwords, t) for t in self.readings(m)] for m in matches]
            scores["subword"] = _best(self._subwords, matches, ways)
        if matches and self.hypothesis.force:
            scores["decoder"] = self._forced(matches)
        if matches and self.hypothesis.phones and not self.is_foreign:  # they are English phones
            scores["phone"] = _best(self._phones, matches, self._pronunciations(matches))
        for source, pairs in scores.items():
            evidence = [
                known._replace(**{f"{source}_gain": gain, f"{source}_fit": fit})
                for known, (gain, fit) in zip(evidence, pairs, strict=True)
            ]
        ranked = sorted(zip(matches, evidence, strict=True), key=lambda pair: _fit(*pair))
        return dict({(m.reading, m.run): (m, known) for m, known in ranked}.values())

    def readings(self, match: Match) -> set[str]:
        """All those of its entry, since the one that was spotted may not be the one said."""
        texts = {match.reading.spoken}
        if not match.reading.is_part:
            with suppress(InputError):  # a taught word needs no spelling that can be read
                texts.update(readings(match.reading.entry, self.text.alphabet))
        return {match.before + text + match.ending for text in texts}

    def was_spelt_out(self, run: Run) -> bool:
        """Whether a word was said letter by letter, as far as the phones can tell."""
        if not (self.hypothesis.phones and run.spoken.isascii() and run.spoken.isalpha()):
            return False
        letters = Substitution(run.first, run.stop, said_as(letter_phones(run.spoken)))
        return bool(self._phones.scores([letters])[0] > 0)

    def gain_as_typed(self, match: Match) -> float:
        """The nats by which the recogniser's decoder prefers the entry, capitals and all."""
        force = self.hypothesis.force
        return force([self._rewording(match.run, match.text)])[0][0] if force else -math.inf

    @cached_property
    def _subwords(self) -> TextScorer:
        assert self.hypothesis.posteriors
        subwords, log_probs = self.hypothesis.posteriors
        probabilities = np.exp(np.maximum(log_probs, SUBWORD_FLOOR_NATS), dtype=float)
        if WORD_START in subwords.ids:  # where words begin is not held against a text
            probabilities[:, subwords.blank] += probabilities[:, subwords.ids[WORD_START]]
        words = [_splits(subwords, term.spoken) for term in self.text.terms]
        return TextScorer(probabilities, subwords.blank, words, SLACK_STEPS)

    @cached_property
    def _phones(self) -> TextScorer:
        assert self.hypothesis.phones
        probabilities = np.exp(np.maximum(self.hypothesis.phones(), PHONE_FLOOR_NATS), dtype=float)
        words = pronounce([term.spoken for term in self.text.terms])
        # Only the heard words get the benefit of an accent, so that it never brings an entry in.
        return TextScorer(probabilities, 0, list(map(non_rhotic_too, words)), SLACK_STEPS)

    def _pronunciations(self, matches: Sequence[Match]) -> list[list[Graph]]:
        ways = list(map(self.readings, matches))
        graphs = iter(pronounce([text for texts in ways for text in texts]))
        return [
            [*(next(graphs) for _ in texts), *_typed_phones(match)]
            for match, texts in zip(matches, ways, strict=True)
        ]

    def _forced(self, matches: Sequence[Match]) -> list[tuple[float, float]]:
        """Each as it was typed, and as it is said in the case of the heard words."""
        assert self.hypothesis.force
        ways = [
            [self._rewording(m.run, text) for text in (m.text, self._in_heard_case(m))]
            for m in matches
        ]
        wanted = list({rewording for each in ways for rewording in each})
        scores = dict(zip(wanted, self.hypothesis.force(wanted), strict=True))
        return [max(map(scores.__getitem__, each)) for each in ways]

    def _in_heard_case(self, match: Match) -> str:
        said = match.spoken.split()
        capitals = [term[0].isupper() for term in self.text.heard(*match.run[:2]).split()]
        cases = capitals if len(capitals) == len(said) else [capitals[0]] * len(said)
        return " ".join(w.capitalize() if up else w for w, up in zip(said, cases, strict=True))

    def _rewording(self, run: Run, entry: str) -> Rewording:
        splice = self.text.splice(run.first, run.stop, entry)
        words = self.text.words_under(splice)
        return Rewording(words.start, words.stop, self.text.rewritten([splice]))


def _best(
    alignment: TextScorer, matches: Sequence[Match], ways: Sequence[Sequence[Graph]]
) -> list[tuple[float, float]]:
    """For each match, the gain of the best way to say it, and the fit of the heard words."""
    spans = list({match.run[:2] for match in matches})
    wanted = [Substitution(*span, ANYTHING) for span in spans]
    for match, graphs in zip(matches, ways, strict=True):
        wanted += [Substitution(*match.run[:2], graph) for graph in graphs]
    scores = iter(alignment.scores(wanted).tolist())
    fits = {span: -next(scores) for span in spans}
    return [
        (max([next(scores) for _ in graphs]), fits[match.run[:2]])
        for match, graphs in zip(matches, ways, strict=True)
    ]


def _fit(match: Match, evidence: Evidence) -> tuple[float, int, int]:
    """To choose among its variants. An ending that was heard stays, unless it costs much."""
    keeps = match.run.spoken.endswith("s") and not re.search("[sxz]$|[scz]e$", match.reading.spoken)
    bonus = ENDING_NATS * bool(keeps and match.ending)
    return evidence.nats + bonus, len(match.before), -len(match.ending)


def _typed_phones(match: Match) -> list[Graph]:
    """The pronunciations that the entry gives between slashes."""
    if match.reading.is_part or match.before:
        return []
    forms = map(read_phones, filter(is_phonetic, match.reading.entry.sounds_like))
    ending = ["Z"] if "s" in match.ending else []
    return [said_as([*(phone for word in form for phone in word), *ending]) for form in forms]


@lru_cache(maxsize=20_000)
def _splits(subwords: Subwords, text: str) -> Graph:
    """Every split of its letters into subwords. Letters that none has may be any sound."""
    letters = text.replace(" ", "")
    if not all(letter in subwords.by_letters for letter in letters):
        return ANYTHING
    arcs = (
        (i, j, unit, 1.0)
        for i in range(len(letters))
        for j in range(i + 1, min(len(letters), i + subwords.longest) + 1)
        for unit in subwords.by_letters.get(letters[i:j], ())
    )
    return Graph.of(len(letters), arcs)
