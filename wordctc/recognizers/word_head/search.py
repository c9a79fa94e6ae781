"""From the word head's output for one chunk of speech to the lexicon's words."""

from dataclasses import dataclass, replace

from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.word_head.beam import LanguageModel, beam_search
from wordctc.recognizers.word_head.candidates import (
    build_lattice,
    find_candidates,
    restore_words,
    settle_starts,
    split_phrases,
)
from wordctc.recognizers.word_head.chosen import ChosenPath
from wordctc.recognizers.word_head.lattice import Lattice, ScoredPath, best_path
from wordctc.recognizers.word_head.rescoring import Rescorer
from wordctc.recognizers.word_head.weights import SearchWeights
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.tables import RowTables


@dataclass(frozen=True)
class WordSearch:
    """A search over the lexicon's rows. It keeps no state, so threads may share it."""

    rows: RowTables
    weights: SearchWeights
    beam: int | None = None  # by default, the best path alone
    lm: LanguageModel | None = None
    judged: bool = False  # whether the judge decides on added words, in place of this search

    def __call__(self, output: ChunkOutput, rescorer: Rescorer | None = None) -> Hypothesis:
        """Decode one chunk. Times count the head's frames, and a word ends as the next starts."""
        rescorer = rescorer if self.weights.subword else None
        output = settle_starts(output, rescorer)
        found = find_candidates(output, self.rows, rescorer, self.weights.endings)
        if rescorer:
            output, found = restore_words(output, found, self.rows, self.weights, rescorer)
            output, found = split_phrases(output, found, self.rows, self.weights, rescorer)
        lattice = build_lattice(output, found, self.weights)
        paths = beam_search(lattice, self.beam, self.lm) if self.beam else [best_path(lattice)]
        nbest = tuple(_transcript(path, lattice) for path in paths)
        transcript = replace(nbest[0], nbest=nbest if self.beam else ())
        chosen = ChosenPath(paths[0].arcs, found, output, self.rows, self.weights, rescorer)
        compete = None if self.judged else chosen.compete
        return Hypothesis(transcript, embed=chosen.embed, compete=compete)


def _transcript(path: ScoredPath, lattice: Lattice) -> Transcript:
    ends = [*(arc.frame for arc in path.arcs), len(lattice.blank)][1:]
    words: list[Word] = []
    for arc, end in zip(path.arcs, ends, strict=True):
        texts = arc.text.split()  # a phrase's words share its time equally
        step = (end - arc.frame) / len(texts)
        words += [
            Word(text, arc.frame + i * step, arc.frame + (i + 1) * step, lattice.confidence(arc))
            for i, text in enumerate(texts)
        ]
    return Transcript(tuple(words), path.score)
