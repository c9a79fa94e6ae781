"""Where words may start, and the lexicon's few best words at each such frame."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from wordctc.nn.forward import Doubles, Floats, log_softmax, normalize, sigmoid
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.word_head.lattice import Arc, Lattice
from wordctc.recognizers.word_head.rescoring import PlacedText, Rescorer
from wordctc.recognizers.word_head.weights import SearchWeights
from wordctc.text.english import inflections
from wordctc.text.numbers import ROMAN, numbers_in
from wordctc.text.spelling import UNKNOWN
from wordctc.vocabulary.tables import RowTables

POSSIBLE_START = 0.1  # a frame with a lower probability that a word starts gets no candidates
WITHIN_NATS = 7.0  # of the best row; neither the prior nor rescoring can close a wider gap
SO_FAR = SearchWeights(head=0.5, rarity=1.0, unlisted=2.0)  # a rough score, before rescoring
BEHIND_NATS = 2.0  # a candidate this far below the subword layer's own spelling is not rescored
RESTORED_NATS = 2.0  # a doubtful word must win by this margin, which becomes its start's log odds
FITTING_COSINE, BEST_STEMS = 0.955, 4  # under that cosine, so many words are tried with endings


@dataclass(frozen=True)
class Candidate:
    """A word that may start at a frame, and the evidence for it."""

    text: str
    head: float  # nats
    cosine: float  # with its own row
    rarity: float  # −log10 of how often it is said
    subword: float = 0.0  # nats
    listed: bool = True

    @staticmethod
    def of(text: str, cosine: float, tables: RowTables) -> "Candidate":
        """The candidate for `text`, one or more words whose row has `cosine` with the frames."""
        zipfs = [tables.lexicon.zipf_of(word) for word in text.split()]
        rarity = sum(9 - zipf for zipf in zipfs)
        return Candidate(text, tables.scale * cosine, cosine, rarity, listed=all(zipfs))

    @staticmethod
    def if_listed(text: str, cosine: float, tables: RowTables) -> "Candidate":
        """The same, if the lexicon had those words. Any that it lacks are as rare as its rarest."""
        lexicon = tables.lexicon
        rarity = sum(9 - (lexicon.zipf_of(word) or lexicon.zipf[-1]) for word in text.split())
        return Candidate(text, tables.scale * cosine, cosine, rarity)

    def score(self, weights: SearchWeights) -> float:
        """The weighted sum of its evidence, in nats."""
        acoustic = weights.head * self.head + weights.subword * self.subword
        return acoustic - weights.rarity * self.rarity - (0.0 if self.listed else weights.unlisted)


ByFrame = dict[int, list[Candidate]]


def settle_starts(output: ChunkOutput, rescorer: Rescorer | None) -> ChunkOutput:
    """Move each word's start probability to a single frame, where it is spread over several."""
    probabilities = np.exp(-np.logaddexp(0, -output.start_logits, dtype=float))
    if rescorer:  # the head may start twice on a held piece, which would give "tri trivialities"
        allowed, held = rescorer.openings
        probabilities = np.minimum(_gathered(probabilities, held), _gathered(allowed, held))
    # A start that is spread over two frames would lose to the blank at both.
    doubtful = (probabilities > POSSIBLE_START) & (probabilities <= 0.5)
    probabilities = _gathered(probabilities, np.append(False, doubtful[1:] & doubtful[:-1]))
    return output._replace(start_logits=_logits(probabilities, 1e-9))


def _logits(probabilities: Doubles, least: float) -> Floats:
    probabilities = probabilities.clip(least, 1 - least)
    return np.log(probabilities / (1 - probabilities)).astype(np.float32)


def _gathered(probabilities: Doubles, follows: NDArray[np.bool_]) -> Doubles:
    """(T,): each frame that `follows` gives its probability to the one before it."""
    values = probabilities.tolist()
    for t in reversed(np.flatnonzero(follows).tolist()):
        values[t - 1], values[t] = 1 - (1 - values[t - 1]) * (1 - values[t]), 0.0
    return np.array(values)


class Candidates:
    """The few best words at each frame of one chunk where a word may start."""

    def __init__(
        self,
        output: ChunkOutput,
        tables: RowTables,
        weights: SearchWeights,
        rescorer: Rescorer | None = None,
    ) -> None:
        self.tables, self.weights, self.rescorer = tables, weights, rescorer
        self.output = settle_starts(output, rescorer)
        frames = np.flatnonzero(sigmoid(self.output.start_logits) > POSSIBLE_START)
        self.at = self._find(self.output, frames.tolist())
        if rescorer:
            self._restore_words(rescorer)
            self._split_phrases(rescorer)

    def best(self, candidates: Iterable[Candidate]) -> Candidate:
        """The one of `candidates` with the highest score."""
        return max(candidates, key=lambda candidate: candidate.score(self.weights))

    def lattice(self) -> Lattice:
        """A frame's best candidate gets all the start probability, so doubt deletes no word."""
        logits = self.output.start_logits
        start = (-np.logaddexp(0, -logits)).tolist()
        arcs: list[list[Arc]] = [[] for _ in start]
        for t, candidates in self.at.items():
            offset = start[t] - self.best(candidates).score(self.weights)
            arcs[t] = [Arc(each.text, t, each.score(self.weights) + offset) for each in candidates]
        return Lattice((-np.logaddexp(0, logits)).tolist(), arcs)

    def _find(self, output: ChunkOutput, frames: list[int]) -> ByFrame:
        """The candidates at each of `frames`, if the words start where `output` says."""
        tables, vectors, found = self.tables, output.word_vectors(), ByFrame()
        for t, nearest in zip(frames, tables.candidates(vectors[frames]), strict=True):
            least = max(nearest.values()) - WITHIN_NATS / tables.scale
            found[t] = [
                _looked_up(Candidate.of(word, cosine, tables), vectors[t], tables)
                for word, cosine in nearest.items()
                if cosine > least
            ]
        if self.weights.endings:
            self._add_endings(found, vectors)
        if self.rescorer:
            self._rescore(found, vectors, frame_spans(output, frames), self.rescorer)
        return found

    def _add_endings(self, found: ByFrame, vectors: Floats) -> None:
        """Where no word fits well, try the nearest with the endings that the lexicon lacks."""
        forms = [
            (t, form)
            for t, near in found.items()
            if near[0].cosine < FITTING_COSINE
            for form in dict.fromkeys(f for c in near[:BEST_STEMS] for f in inflections(c.text))
            if form not in self.tables.lexicon.ids
        ]
        for t, text, cosine in self._cosines(forms, vectors):
            if cosine > found[t][0].cosine:
                found[t].append(Candidate.if_listed(text, cosine, self.tables))

    def _rescore(
        self, found: ByFrame, vectors: Floats, spans: dict[int, tuple[int, int]], rescorer: Rescorer
    ) -> None:
        """Add the subword layer's own spellings to the candidates, and its score to each."""
        spellings = {t: rescorer.own_spelling(*span) for t, span in spans.items()}
        own = {t: text for t, text in spellings.items() if self.tables.can_spell(text)}
        new = [(t, text) for t, text in own.items() if all(c.text != text for c in found[t])]
        for t, text, cosine in self._cosines(new, vectors):
            found[t].append(Candidate.of(text, cosine, self.tables))

        # The layer will favour its own spelling, so a word that is well behind it has already lost.
        for t, text in own.items():
            bar = next(c for c in found[t] if c.text == text).score(SO_FAR) - BEHIND_NATS
            close = (c for c in found[t] if c.score(SO_FAR) > bar)
            found[t] = [c for c in close if not _miscounts(c.text, text)]
        contested = [t for t in found if len(found[t]) > 1]
        texts = [PlacedText(each.text, *spans[t]) for t in contested for each in found[t]]
        scores = iter(rescorer.scores(texts))
        found |= {t: [replace(c, subword=next(scores)) for c in found[t]] for t in contested}

    def _restore_words(self, rescorer: Rescorer) -> None:
        """Start a word at each doubtful frame, if the speech fits better with it than without.

        A start's probability rests on the word's first subword alone, so a weak one would lose the
        whole word. The two readings are compared on all the frames of that word and its neighbour.
        """
        # The head counts in full, since the subword layer is undecided. A word that the lexicon
        # lacks pays nothing extra, or a new name would be broken into known words.
        weights = replace(self.weights, head=1.0, unlisted=0.0)
        for t in self._doubtful_starts(rescorer):
            logits = self.output.start_logits.copy()
            if not (starts := np.flatnonzero(logits > 0).tolist()):
                return
            neighbour = starts[max(0, bisect.bisect(starts, t) - 1)]
            first, stop = frame_spans(self.output, [neighbour])[neighbour]
            logits[t] = RESTORED_NATS
            trial = self.output._replace(start_logits=logits)
            apart = self._find(trial, sorted([neighbour, t]))
            both = " ".join(self.best(candidates).text for candidates in apart.values())
            texts = [self.best(self.at[neighbour]).text, both]
            cosines = self.tables.embed(texts) @ normalize(trial.parts[first:stop].sum(axis=0))
            scores = rescorer.scores([PlacedText(text, first, stop) for text in texts])
            without, with_word = (
                replace(Candidate.of(text, cosine, self.tables), subword=score).score(weights)
                for text, cosine, score in zip(texts, cosines.tolist(), scores, strict=True)
            )
            if with_word - without > RESTORED_NATS:
                self.output, self.at = trial, self.at | apart

    def _doubtful_starts(self, rescorer: Rescorer) -> list[int]:
        """The frames that have candidates but no start, and those at which a word's first subword
        lost to the blank while later subwords follow. The head may find no start at all in those.
        """
        is_blank = self.output.start_logits <= 0
        weak = np.flatnonzero(is_blank & (rescorer.openings[0] > POSSIBLE_START)).tolist()
        lost = [
            t
            for t, (_, stop) in frame_spans(self.output, weak).items()
            if rescorer.own_spelling(t + 1, stop) and not rescorer.own_spelling(t, t + 1)
        ]
        return sorted({*lost, *(t for t in self.at if is_blank[t])})

    def _split_phrases(self, rescorer: Rescorer) -> None:
        """Where the head missed a start and a phrase won, give each word a frame of its own.

        The text stays the same, but an added word can then stand for one word of the phrase.
        """
        logits, words = self.output.start_logits, list[tuple[int, str]]()
        for t, stop in pairwise([*np.flatnonzero(logits > 0).tolist(), len(logits)]):
            phrase = self.best(self.at[t]).text.split()
            if 1 < len(phrase) == len(set(phrase)) <= stop - t:
                likeliest = t + 1 + np.argsort(-rescorer.openings[0][t + 1 : stop], kind="stable")
                frames = [t, *sorted(likeliest[: len(phrase) - 1].tolist())]
                scores = np.array([candidate.score(self.weights) for candidate in self.at[t]])
                logits[frames] = max(0.1, _logits(np.exp(log_softmax(scores)), 1e-4).max())
                words += zip(frames, phrase, strict=True)
        for t, word, cosine in self._cosines(words, self.output.word_vectors()) if words else ():
            self.at[t] = [Candidate.of(word, cosine, self.tables)]

    def _cosines(
        self, texts: Sequence[tuple[int, str]], vectors: Floats
    ) -> Iterator[tuple[int, str, float]]:
        """Yield each frame and text, with the cosine of the text's row and the frame's vector."""
        rows = self.tables.embed([text for _, text in texts])
        for (t, text), row in zip(texts, rows, strict=True):
            yield t, text, float(row @ vectors[t])


def frame_spans(output: ChunkOutput, starts: Iterable[int]) -> dict[int, tuple[int, int]]:
    """For a word at each of some frames, its first frame and the one after its last.

    A word lasts until the next one starts, and the first also takes what comes before it.
    """
    bounds = [*np.flatnonzero(output.start_logits > 0).tolist(), len(output.start_logits)]
    return {t: (t if t != bounds[0] else 0, bounds[bisect.bisect(bounds, t)]) for t in starts}


def _miscounts(word: str, spelling: str) -> bool:
    """Whether it is a Roman numeral for another number than the subwords begin with.

    Such numerals have nearly the same rows, since each is a sum over the same few letters.
    """
    if word not in ROMAN or len(word) == 1:
        return False
    starts = (numbers_in([spelling[:stop]]) for stop in range(len(spelling), 1, -1))
    return next(filter(None, starts), None) not in (None, numbers_in([word]))


def _looked_up(candidate: Candidate, vector: Floats, tables: RowTables) -> Candidate:
    """Replace `<unk>` by the nearest spare word. If there are none, any added word wins."""
    if candidate.text != UNKNOWN or not tables.spare:
        return candidate
    if not (spare := tables.spare()).words:
        return replace(candidate, cosine=-1.0)
    cosine, row = spare.row_index.search(vector[None], 1)
    return replace(candidate, text=spare.words[row.item()], cosine=cosine.item())
