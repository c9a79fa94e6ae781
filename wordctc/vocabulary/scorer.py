"""`Scorer`: how well other words fit the audio in place of some that were recognised."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.nn.forward import Floats
from wordctc.text.foreign import foreign_odds
from wordctc.text.phones import Phones
from wordctc.vocabulary.ctc_graphs import ANYTHING, NOTHING, Substitution, TextScorer, UnitGraph
from wordctc.vocabulary.hypothesis import Hypothesis, Rewording
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.pronouncing import letter_phones, non_rhotic_too, pronounce, said_as
from wordctc.vocabulary.written import WrittenText

# A confident frame gives every other unit far less than this, however alike the two are.
SUBWORD_FLOOR_NATS, PHONE_FLOOR_NATS = -16.0, -9.0
SLACK_STEPS = 16  # by which an entry may overrun the recognised words: about 0.4 s of phones
DOUBTFUL_ODDS = 1.0  # for another language, as a power of ten; even this calls for more caution
UNSAID_PASSES = 4  # each finds one word of every stretch that was not said


class Alternative(NamedTuple):
    """Other words for the terms from number `first` to just before `stop`."""

    first: int
    stop: int
    readings: Sequence[str]  # the ways to say them, in lower case
    typed: str | None = None  # as they are written, if that is known
    phones: Sequence[Phones] = ()  # any further pronunciations


class Score(NamedTuple):
    """Both are in nats."""

    gain: float  # the alternative's log-probability, less that of the recognised words
    fit: float  # how well the recognised words fit the audio; 0 is the best


class Scorer:
    """For one hypothesis, by each source that it has: `subword`, `decoder` and `phone`."""

    def __init__(self, hypothesis: Hypothesis, alphabet: str, lexicon: Lexicon) -> None:
        self.hypothesis, self.lexicon = hypothesis, lexicon
        self.text = WrittenText(hypothesis.transcript.words, alphabet)

    @cached_property
    def is_foreign(self) -> bool:
        return self.hypothesis.cased and foreign_odds(self.text.text.split()) > DOUBTFUL_ODDS

    def scores(self, alternatives: Sequence[Alternative]) -> list[dict[str, Score]]:
        """For each alternative, the score of its best reading by each source."""
        found = self.layer_scores(alternatives)
        if alternatives and self.hypothesis.force:
            for scores, forced in zip(found, self._forced(alternatives), strict=True):
                scores["decoder"] = forced
        return found

    def layer_scores(self, alternatives: Sequence[Alternative]) -> list[dict[str, Score]]:
        """The same by the CTC layers alone, which cost far less than a decoder."""
        layers = self._layers[0] if alternatives else {}
        found = {s: _best(layers[s], alternatives, self._graphs(s, alternatives)) for s in layers}
        return [{s: each[i] for s, each in found.items()} for i in range(len(alternatives))]

    @property
    def unsaid(self) -> Collection[int]:
        """The terms of a given text that the audio lacks, such as a dose that was only typed."""
        return self._layers[1] if self.hypothesis.is_given else ()

    def was_spelt_out(self, first: int, stop: int, word: str) -> bool:
        """Whether the phones favour saying those terms as the letters of `word`."""
        if not (word.isascii() and word.isalpha() and (layer := self._layers[0].get("phone"))):
            return False
        return bool(layer.scores([Substitution(first, stop, said_as(letter_phones(word)))])[0] > 0)

    def gain_as_typed(self, first: int, stop: int, typed: str) -> float:
        """The nats by which the recogniser's decoder prefers a text, capitals and all."""
        force = self.hypothesis.force
        return force([self._rewording(first, stop, typed)])[0][0] if force else -math.inf

    @cached_property
    def _layers(self) -> tuple[dict[str, TextScorer], set[int]]:
        """The CTC layers, and the terms that they leave out since those were not said.

        Any entry would beat a run with such a term in it, simply by dropping the term.
        """
        spoken, layers = [term.spoken for term in self.text.terms], {}
        if self.hypothesis.posteriors:
            layers["subword"] = subword_scorer(*self.hypothesis.posteriors, spoken)
        if self.hypothesis.phones and not self.is_foreign:  # they are English phones
            scores = np.exp(np.maximum(self.hypothesis.phones(), PHONE_FLOOR_NATS), dtype=float)
            # Only the recognised words get the benefit of an accent, so it never favours an entry.
            words = list(map(non_rhotic_too, pronounce(spoken)))
            layers["phone"] = TextScorer(scores, 0, words, SLACK_STEPS)
        unsaid = set[int]()
        for _ in range(UNSAID_PASSES if self.hypothesis.is_given and layers else 0):
            if not (found := _better_left_out(layers.values(), len(spoken), unsaid)):
                break
            unsaid |= found
            layers = {source: layer.without(found) for source, layer in layers.items()}
        return layers, unsaid

    def _graphs(self, source: str, alternatives: Sequence[Alternative]) -> list[list[UnitGraph]]:
        if source == "phone":
            graphs = iter(pronounce([text for each in alternatives for text in each.readings]))
            return [
                [*(next(graphs) for _ in each.readings), *map(said_as, each.phones)]
                for each in alternatives
            ]
        assert self.hypothesis.posteriors
        subwords = self.hypothesis.posteriors.subwords
        return [[subword_splits(subwords, text) for text in each.readings] for each in alternatives]

    def _forced(self, alternatives: Sequence[Alternative]) -> list[Score]:
        """The decoder's scores. It tries each text as typed, and in the recognised words' case."""
        assert self.hypothesis.force
        ways = [
            [self._rewording(*each[:2], text) for text in (each.typed, self._in_case(each)) if text]
            for each in alternatives
        ]
        wanted = list({rewording for each in ways for rewording in each})
        scores = dict(zip(wanted, self.hypothesis.force(wanted), strict=True))
        return [Score(*max(map(scores.__getitem__, each))) for each in ways]

    def _in_case(self, alternative: Alternative) -> str:
        said = alternative.readings[0].split()
        capitals = [term[0].isupper() for term in self.text.heard(*alternative[:2]).split()]
        cases = capitals if len(capitals) == len(said) else [capitals[0]] * len(said)
        return " ".join(w.capitalize() if up else w for w, up in zip(said, cases, strict=True))

    def _rewording(self, first: int, stop: int, text: str) -> Rewording:
        splice = self.text.splice(first, stop, text)
        words = self.text.words_under(splice)
        return Rewording(words.start, words.stop, self.text.rewritten([splice]))


def _best(
    layer: TextScorer, alternatives: Sequence[Alternative], ways: Sequence[Sequence[UnitGraph]]
) -> list[Score]:
    spans = list({each[:2] for each in alternatives})
    wanted = [Substitution(*span, ANYTHING) for span in spans]
    for each, graphs in zip(alternatives, ways, strict=True):
        wanted += [Substitution(*each[:2], graph) for graph in graphs]
    scores = iter(layer.scores(wanted).tolist())
    fits = {span: -next(scores) for span in spans}
    return [
        Score(max([next(scores) for _ in graphs]), fits[each[:2]])
        for each, graphs in zip(alternatives, ways, strict=True)
    ]


def _better_left_out(layers: Collection[TextScorer], count: int, gone: set[int]) -> set[int]:
    """The terms without which the text fits the audio better.

    Of two that stand side by side only the worse is taken, since either may explain the audio.
    """
    places = [place for place in range(count) if place not in gone]
    deletions = [Substitution(place, place + 1, NOTHING) for place in places]
    gains = np.pad(np.sum([layer.scores(deletions) for layer in layers], axis=0), 1)
    is_peak = (gains[1:-1] > np.maximum(0, gains[:-2])) & (gains[1:-1] >= gains[2:])
    return {places[i] for i in is_peak.nonzero()[0]}


def subword_scorer(subwords: Subwords, log_probs: Floats, texts: Sequence[str] = ()) -> TextScorer:
    """The scorer of `texts` against a subword layer's `log_probs` (T, subwords)."""
    scores = np.exp(np.maximum(log_probs, SUBWORD_FLOOR_NATS), dtype=float)
    if WORD_START in subwords.ids:  # where words begin is not held against a text
        scores[:, subwords.blank] += scores[:, subwords.ids[WORD_START]]
    words = [subword_splits(subwords, text) for text in texts]
    return TextScorer(scores, subwords.blank, words, SLACK_STEPS)


@lru_cache(maxsize=20_000)
def subword_splits(subwords: Subwords, text: str) -> UnitGraph:
    """Every split of the text's letters into subwords. A letter that none has may be anything."""
    letters = text.replace(" ", "")
    if not all(letter in subwords.by_letters for letter in letters):
        return ANYTHING
    arcs = (
        (i, j, unit, 1.0)
        for i in range(len(letters))
        for j in range(i + 1, min(len(letters), i + subwords.longest) + 1)
        for unit in subwords.by_letters.get(letters[i:j], ())
    )
    return UnitGraph.of(len(letters), arcs)
