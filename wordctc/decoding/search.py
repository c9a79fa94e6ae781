"""From the spoken view of one stretch of speech to its words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from wordctc.decoding.beam import LanguageModel, beam_search
from wordctc.decoding.candidates import Vocabulary, build_lattice, find_candidates
from wordctc.decoding.lattice import Lattice, Path, best_path, confidences
from wordctc.decoding.rescoring import Rescorer
from wordctc.decoding.spans import AddedRows, Heard, summed, with_added
from wordctc.decoding.starts import settle_starts
from wordctc.decoding.transcript import Transcript, Word
from wordctc.decoding.weights import Weights
from wordctc.embedding.frames import Shares


@dataclass(frozen=True)
class Search:
    """Everything about a search but the speech."""

    vocabulary: Vocabulary
    weights: Weights
    added: Sequence[AddedRows] = ()
    boost: float | None = None  # by default, chosen from the number of entries
    beam: int | None = None  # by default, the best path alone
    lm: LanguageModel | None = None

    def __call__(self, shares: Shares, rescorer: Rescorer | None = None) -> Transcript:
        """Decode a batch of one. Times count the head's frames, and a word ends at the next."""
        rescorer = rescorer if self.weights.subword else None
        shares = settle_starts(shares, rescorer)
        found = find_candidates(shares, self.vocabulary, rescorer)
        lattice = build_lattice(shares, found, self.weights)
        heard = Heard(lattice, found, partial(summed, shares), self.vocabulary.scale, rescorer)
        lattice = with_added(heard, self.added, self.weights, self.boost)
        if self.beam is None:
            return _transcript(best_path(lattice), lattice)
        nbest = tuple(_transcript(p, lattice) for p in beam_search(lattice, self.beam, self.lm))
        return Transcript(nbest[0].words, nbest[0].score, nbest)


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
