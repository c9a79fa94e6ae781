"""From the word head's output for one chunk of speech to the lexicon's words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wordctc.nn.forward import Floats, normalize
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.word_head.beam import LanguageModel, beam_search
from wordctc.recognizers.word_head.candidates import (
    Candidate,
    build_lattice,
    find_candidates,
    settle_starts,
    split_phrases,
)
from wordctc.recognizers.word_head.lattice import Arc, Lattice, Path, best_path, confidences
from wordctc.recognizers.word_head.rescoring import Rescorer
from wordctc.recognizers.word_head.weights import Weights
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.tables import RowTables


@dataclass(frozen=True)
class Search:
    """Everything about a search but the speech. It keeps no state, so threads may share it."""

    rows: RowTables
    weights: Weights
    beam: int | None = None  # by default, the best path alone
    lm: LanguageModel | None = None

    def __call__(self, output: ChunkOutput, rescorer: Rescorer | None = None) -> Hypothesis:
        """Times count the head's frames, and a word ends at the next."""
        rescorer = rescorer if self.weights.subword else None
        output = settle_starts(output, rescorer)
        found = find_candidates(output, self.rows, rescorer, self.weights.endings)
        if rescorer:
            output, found = split_phrases(output, found, self.rows, self.weights, rescorer)
        lattice = build_lattice(output, found, self.weights)
        paths = beam_search(lattice, self.beam, self.lm) if self.beam else [best_path(lattice)]
        nbest = tuple(_transcript(path, lattice) for path in paths)
        transcript = replace(nbest[0], nbest=nbest if self.beam else ())
        return Hypothesis(transcript, embed=partial(_embed, output, found, paths[0].arcs))


def _embed(
    output: ChunkOutput,
    found: Mapping[int, Sequence[Candidate]],
    arcs: Sequence[Arc],
    spans: Sequence[tuple[int, int]],
) -> tuple[Floats, Floats]:
    """An `Embed` for the words of some arcs. Frames add up, so any span has a vector."""
    owners = [number for number, arc in enumerate(arcs) for _ in arc.text.split()]
    firsts, lasts = np.take(owners, np.array(spans) - [0, 1]).T[..., None]
    inside = (firsts <= np.arange(len(arcs))) & (np.arange(len(arcs)) <= lasts)  # (spans, arcs)
    sums = inside.astype(np.float32) @ output.word_sums()[[arc.start for arc in arcs]]
    cosines = [next(c.cosine for c in found[arc.start] if c.text == arc.text) for arc in arcs]
    return normalize(sums), inside @ cosines / inside.sum(axis=1)


def _transcript(path: Path, lattice: Lattice) -> Transcript:
    ends = [*(arc.start for arc in path.arcs), len(lattice.blank)][1:]
    words: list[Word] = []
    for arc, end, confidence in zip(path.arcs, ends, confidences(lattice, path.arcs), strict=True):
        texts = arc.text.split()  # a phrase's words share its time equally
        step = (end - arc.start) / len(texts)
        words += [
            Word(text, arc.start + i * step, arc.start + (i + 1) * step, confidence)
            for i, text in enumerate(texts)
        ]
    return Transcript(tuple(words), path.score)
