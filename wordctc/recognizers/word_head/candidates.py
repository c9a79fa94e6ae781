"""Where words may start, and the lexicon's few best words at each such frame."""

import bisect
from collections.abc import Iterable, Sequence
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
from wordctc.vocabulary.tables import RowTable, RowTables

LEAST_PROBABILITY = 0.1  # that a word starts; a frame with less gets no candidates
WITHIN_NATS = 7.0  # of the best row; neither the prior nor rescoring can close a wider gap
SO_FAR = SearchWeights(head=0.5, rarity=1.0, unlisted=2.0)  # a rough score, before rescoring
BEHIND_NATS = 2.0  # a candidate this far below the subword layer's own spelling is not rescored
RESTORED_NATS = 2.0  # a doubtful word must win by this margin, which becomes its start's log odds
FITTING_COSINE, BEST_STEMS = 0.955, 4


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


def settle_starts(output: ChunkOutput, rescorer: Rescorer | None) -> ChunkOutput:
    """Move each word's start probability to a single frame, where it is spread over several."""
    probabilities = np.exp(-np.logaddexp(0, -output.start_logits, dtype=float))
    if rescorer:  # the head may start twice on a held piece, which would give "tri trivialities"
        allowed, held = rescorer.openings
        probabilities = np.minimum(_gathered(probabilities, held), _gathered(allowed, held))
    # A start that is spread over two frames would lose to the blank at both.
    doubtful = (probabilities > LEAST_PROBABILITY) & (probabilities <= 0.5)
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


def find_candidates(
    output: ChunkOutput,
    tables: RowTables,
    rescorer: Rescorer | None,
    endings: bool,
    frames: Sequence[int] = (),
) -> dict[int, list[Candidate]]:
    """The few best words at each of `frames`, which by default are all where a word may start."""
    frames = (
        list(frames) or np.flatnonzero(sigmoid(output.start_logits) > LEAST_PROBABILITY).tolist()
    )
    vectors = output.word_vectors()
    found: dict[int, list[Candidate]] = {t: [] for t in frames}
    for t, nearest in zip(frames, tables.candidates(vectors[frames]), strict=True):
        best = max(nearest.values())
        for word, cosine in nearest.items():
            if tables.scale * (best - cosine) < WITHIN_NATS:
                candidate = Candidate.of(word, cosine, tables)
                if candidate.text == UNKNOWN and tables.spare:
                    candidate = _looked_up(candidate, vectors[t], tables.spare())
                found[t].append(candidate)
    if endings:
        _add_endings(found, vectors, tables)
    return _rescored(found, output, vectors, tables, rescorer) if rescorer else found


def frame_spans(output: ChunkOutput, starts: Iterable[int]) -> dict[int, tuple[int, int]]:
    """For a word at each of some frames, its first frame and the one after its last.

    A word lasts until the next one starts, and the first also takes what comes before it.
    """
    bounds = [*np.flatnonzero(output.start_logits > 0).tolist(), len(output.start_logits)]
    return {t: (t if t != bounds[0] else 0, bounds[bisect.bisect(bounds, t)]) for t in starts}


def _add_endings(found: dict[int, list[Candidate]], vectors: Floats, tables: RowTables) -> None:
    """Where no word fits well, try the nearest with the endings that the lexicon lacks."""
    forms = [
        (t, form)
        for t, candidates in found.items()
        if candidates[0].cosine < FITTING_COSINE
        for form in dict.fromkeys(f for c in candidates[:BEST_STEMS] for f in inflections(c.text))
        if form not in tables.lexicon.ids
    ]
    rows = tables.embed([text for _, text in forms])
    cosines = np.vecdot(rows, vectors[[t for t, _ in forms]]).tolist()
    for (t, text), cosine in zip(forms, cosines, strict=True):
        if cosine > found[t][0].cosine:
            found[t].append(Candidate.if_listed(text, cosine, tables))


def _rescored(
    found: dict[int, list[Candidate]],
    output: ChunkOutput,
    vectors: Floats,
    tables: RowTables,
    rescorer: Rescorer,
) -> dict[int, list[Candidate]]:
    """Add the subword layer's own spellings to the candidates, and its score to each."""
    reach = frame_spans(output, found)
    own = {t: text for t in found if tables.can_spell(text := rescorer.own_spelling(*reach[t]))}
    new = [t for t, text in own.items() if all(c.text != text for c in found[t])]
    cosines = np.vecdot(tables.embed([own[t] for t in new]), vectors[new])
    for t, cosine in zip(new, cosines.tolist(), strict=True):
        found[t].append(Candidate.of(own[t], cosine, tables))

    # The layer will favour its own spelling, so a word that is well behind that already has lost.
    for t, text in own.items():
        bar = next(c for c in found[t] if c.text == text).score(SO_FAR) - BEHIND_NATS
        found[t] = [c for c in found[t] if c.score(SO_FAR) > bar and not _miscounts(c.text, text)]
    contested = [t for t in found if len(found[t]) > 1]
    hypotheses = [
        PlacedText(candidate.text, *reach[t]) for t in contested for candidate in found[t]
    ]
    opinions = iter(rescorer.scores(hypotheses))
    return found | {t: [replace(c, subword=next(opinions)) for c in found[t]] for t in contested}


def _miscounts(word: str, spelling: str) -> bool:
    """Whether it is a Roman numeral for another number than the subwords begin with.

    Such numerals have nearly the same rows, since each is a sum over the same few letters.
    """
    if word not in ROMAN or len(word) == 1:
        return False
    starts = (numbers_in([spelling[:stop]]) for stop in range(len(spelling), 1, -1))
    return next(filter(None, starts), None) not in (None, numbers_in([word]))


def _looked_up(unknown: Candidate, vector: Floats, spare: RowTable) -> Candidate:
    """Replace `<unk>` by the nearest word of `spare`. If that is empty, any added word wins."""
    if not spare.words:
        return replace(unknown, cosine=-1.0)
    cosine, row = spare.row_index.search(vector[None], 1)
    return replace(unknown, text=spare.words[row.item()], cosine=cosine.item())


def restore_words(
    output: ChunkOutput,
    found: dict[int, list[Candidate]],
    tables: RowTables,
    weights: SearchWeights,
    rescorer: Rescorer,
) -> tuple[ChunkOutput, dict[int, list[Candidate]]]:
    """Start a word at each doubtful frame, if the speech there fits better with it than without.

    A start's probability rests on the word's first subword alone, so a weak one would lose the
    whole word. The two readings are compared on all the frames of that word and its neighbour.
    """
    for t in _doubtful_starts(output, found, rescorer):
        if not (starts := np.flatnonzero(output.start_logits > 0).tolist()):
            break
        neighbour = starts[max(0, bisect.bisect(starts, t) - 1)]
        first, stop = frame_spans(output, [neighbour])[neighbour]
        trial = output._replace(start_logits=output.start_logits.copy())
        trial.start_logits[t] = RESTORED_NATS
        apart = find_candidates(trial, tables, rescorer, weights.endings, sorted([neighbour, t]))
        without = best_of(found[neighbour], weights).text
        texts = [without, " ".join(best_of(each, weights).text for each in apart.values())]
        cosines = tables.embed(texts) @ normalize(output.parts[first:stop].sum(axis=0))
        subword = rescorer.scores([PlacedText(text, first, stop) for text in texts])
        # The subword layer is undecided here, so the head gets its full weight.
        old, new = (
            replace(Candidate.of(text, cosine, tables), subword=nats).score(
                replace(weights, head=1)
            )
            for text, cosine, nats in zip(texts, cosines.tolist(), subword, strict=True)
        )
        if new - old > RESTORED_NATS:
            output, found = trial, found | apart
    return output, found


def _doubtful_starts(output: ChunkOutput, found: Iterable[int], rescorer: Rescorer) -> list[int]:
    """The frames that have candidates but no start, and those at which a word's first subword
    lost to the blank while later subwords follow it. The head may see no start at all in those.
    """
    is_blank = output.start_logits <= 0
    weak = np.flatnonzero(is_blank & (rescorer.openings[0] > LEAST_PROBABILITY)).tolist()
    headless = [
        t
        for t, (_, stop) in frame_spans(output, weak).items()
        if rescorer.own_spelling(t + 1, stop) and not rescorer.own_spelling(t, t + 1)
    ]
    return sorted({*headless, *(t for t in found if is_blank[t])})


def best_of(candidates: Iterable[Candidate], weights: SearchWeights) -> Candidate:
    """The candidate with the highest score."""
    return max(candidates, key=lambda candidate: candidate.score(weights))


def split_phrases(
    output: ChunkOutput,
    found: dict[int, list[Candidate]],
    tables: RowTables,
    weights: SearchWeights,
    rescorer: Rescorer,
) -> tuple[ChunkOutput, dict[int, list[Candidate]]]:
    """Where the head missed a start and a phrase won, give each of its words a frame of its own.

    The text stays the same, but an added word can then stand for one word of the phrase.
    """
    logits, words = output.start_logits.copy(), dict[int, str]()
    starts = [*np.flatnonzero(logits > 0).tolist(), len(logits)]
    for t, stop in pairwise(starts):
        phrase = best_of(found[t], weights).text.split()
        if 1 < len(phrase) == len(set(phrase)) <= stop - t:
            likeliest = t + 1 + np.argsort(-rescorer.openings[0][t + 1 : stop], kind="stable")
            frames = [t, *sorted(likeliest[: len(phrase) - 1].tolist())]
            scores = np.array([candidate.score(weights) for candidate in found[t]])
            logits[frames] = max(0.1, _logits(np.exp(log_softmax(scores)), 1e-4).max())
            words |= dict(zip(frames, phrase, strict=True))
    if not words:
        return output, found
    output = output._replace(start_logits=logits)
    vectors = output.word_vectors()[list(words)]
    cosines = np.vecdot(tables.embed(list(words.values())), vectors).tolist()
    return output, found | {
        t: [Candidate.of(word, cosine, tables)]
        for (t, word), cosine in zip(words.items(), cosines, strict=True)
    }


def build_lattice(
    output: ChunkOutput, found: dict[int, list[Candidate]], weights: SearchWeights
) -> Lattice:
    """A frame's best candidate takes the whole start probability, so doubt never deletes a word."""
    logits = output.start_logits
    start = (-np.logaddexp(0, -logits)).tolist()
    arcs: list[list[Arc]] = [[] for _ in start]
    for t, candidates in found.items():
        scores = [candidate.score(weights) for candidate in candidates]
        offset = start[t] - max(scores)
        arcs[t] = [
            Arc(candidate.text, t, score + offset)
            for candidate, score in zip(candidates, scores, strict=True)
        ]
    return Lattice((-np.logaddexp(0, logits)).tolist(), arcs)
