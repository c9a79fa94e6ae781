"""The words that a search chose, and how the rows of added words compare with them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordctc.nn.forward import Floats, normalize
from wordctc.recognizers.word_head.candidates import Candidate, Candidates, frame_spans
from wordctc.recognizers.word_head.lattice import Arc
from wordctc.recognizers.word_head.rescoring import PlacedText
from wordctc.vocabulary.hypothesis import Rival


class _Contest(NamedTuple):
    """A rival against the words of some arcs."""

    arcs: range
    gain: float  # nats, before rescoring
    new: PlacedText
    old: PlacedText


@dataclass(frozen=True)
class ChosenPath:
    """The best path through one chunk, with all that the search knew when it chose that path.

    An arc is usually one word, but may be a phrase in which the head found only one start.
    """

    arcs: Sequence[Arc]
    found: Candidates

    def embed(self, spans: Sequence[tuple[int, int]]) -> tuple[Floats, Floats]:
        """Serve as `Hypothesis.embed`. Because frames add up, any span of words has a vector."""
        firsts, lasts = np.take(self._owners, np.array(spans) - [0, 1]).T[..., None]
        numbers = np.arange(len(self.arcs))
        inside = (firsts <= numbers) & (numbers <= lasts)  # (spans, arcs)
        cosines = [candidate.cosine for candidate in self._chosen]
        return normalize(inside.astype(np.float32) @ self._sums), inside @ cosines / inside.sum(1)

    def compete(self, rivals: Sequence[Rival]) -> list[float]:
        """Serve as `Hypothesis.compete`: each rival's score as a candidate, less the chosen words'.

        Against one word, the result is above zero just where the search would have chosen the
        rival from its lexicon. Against several, both sides are scored on the sum of their frames.
        """
        contests = [self._contest(rival) for rival in rivals]
        gains = np.array([contest.gain for contest in contests])
        if rescorer := self.found.rescorer:
            texts = [text for contest in contests for text in (contest.new, contest.old)]
            gains -= self.found.weights.subword * np.diff(rescorer.scores(texts))[::2]
        # CTC merges a word that is held over adjacent frames, so only its best place there counts.
        nats = {
            (each.new.text, each.arcs): gain for each, gain in zip(contests, gains, strict=True)
        }
        return [
            -math.inf
            if any(nats.get((each.new.text, other), gain) > gain for other in self._held(each.arcs))
            else float(gain)
            for each, gain in zip(contests, gains, strict=True)
        ]

    def _held(self, arcs: range) -> Iterator[range]:
        """Each arc just before or after `arcs` that no blank frame parts from them."""
        for first, other in ((arcs.start - 1, arcs.start - 1), (arcs.stop - 1, arcs.stop)):
            if 0 <= other < len(self.arcs):
                between = slice(self.arcs[first].frame, self.arcs[first + 1].frame)
                if (self.found.output.start_logits[between] > 0).all():
                    yield range(other, other + 1)

    def _contest(self, rival: Rival) -> _Contest:
        span, text = self._disputed(rival)
        frames, sums = [arc.frame for arc in self.arcs[span]], self._sums[span]
        vector, tables, weights = normalize(sums.sum(axis=0)), self.found.tables, self.found.weights
        cosine = rival.cosine if text == rival.spoken else tables.embed([text])[0] @ vector
        new = Candidate.if_listed(text, float(cosine), tables)
        if len(frames) == 1:
            # A language model may have chosen another than the best. It has no say in added words.
            old = self.found.best(self.found.at[frames[0]])
            fit = max(old.cosine, self._spelt_cosine(old.text, vector))
            old = replace(old, head=tables.scale * fit, subword=0.0)
            gain = new.score(weights) - old.score(weights)
        else:
            row = normalize(np.linalg.norm(sums, axis=1) @ self._rows[span])
            chosen = " ".join(arc.text for arc in self.arcs[span])
            fit = max(float(row @ vector), self._spelt_cosine(chosen, vector))
            old = Candidate.of(chosen, fit, tables)
            # Having fewer words earns the rival no better prior, and it pays for each lost start.
            kept = len(text.split())
            rarity = sum(sorted(each.rarity for each in self._chosen[span])[-kept:])
            lost = np.sort(self.found.output.start_logits[frames[1:]])[: max(0, len(frames) - kept)]
            gain = new.score(weights) - replace(old, rarity=rarity).score(weights) - lost.sum()
            # The sum divides each word's evidence by the number of words.
            gain += (len(frames) - 1) * weights.head * (new.head - old.head)
        spans = frame_spans(self.found.output, frames)
        place = spans[frames[0]][0], spans[frames[-1]][1]
        texts = PlacedText(text, *place), PlacedText(old.text, *place)
        return _Contest(range(span.start, span.stop), gain, *texts)

    def _spelt_cosine(self, text: str, vector: Floats) -> float:
        """The cosine that the chosen `text` would have as an added word, if that is another.

        A trained row drifts away from its spelling's. Against that row alone, any added word that
        resembles the chosen one could win.
        """
        rows = self.found.tables.rows
        is_other = rows.stored and rows.alphabet.can_spell(text)
        return float(rows.spelt([text])[0] @ vector) if is_other else -1.0

    def _disputed(self, rival: Rival) -> tuple[slice, str]:
        """The arcs in which a rival differs from the chosen words, and its text for those arcs."""
        owners, words, (first, stop, spoken, _) = self._owners, self._words, rival
        new = spoken.split()
        if new != words[first:stop]:  # a word that was taught by voice may differ only in its row
            while min(len(new), stop - first) > 1 and new[0] == words[first]:
                first, new = first + 1, new[1:]
            while min(len(new), stop - first) > 1 and new[-1] == words[stop - 1]:
                stop, new = stop - 1, new[:-1]
        span = slice(owners[first], owners[stop - 1] + 1)
        before = words[owners.index(span.start) : first]
        after = words[stop : owners.index(span.stop - 1) + owners.count(span.stop - 1)]
        return span, " ".join([*before, *new, *after])

    @cached_property
    def _words(self) -> list[str]:
        return [word for arc in self.arcs for word in arc.text.split()]

    @cached_property
    def _owners(self) -> list[int]:
        """The number of each word's arc."""
        return [number for number, arc in enumerate(self.arcs) for _ in arc.text.split()]

    @cached_property
    def _chosen(self) -> list[Candidate]:
        return [next(c for c in self.found.at[a.frame] if c.text == a.text) for a in self.arcs]

    @cached_property
    def _sums(self) -> Floats:
        """(arcs, dim): the sum of each arc's frames."""
        return self.found.output.word_sums()[[arc.frame for arc in self.arcs]]

    @cached_property
    def _rows(self) -> Floats:
        """(arcs, dim): the row of each arc's text."""
        return self.found.tables.embed([arc.text for arc in self.arcs])
