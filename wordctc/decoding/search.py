"""From the spoken view of one stretch of speech to its words."""

from collections.abc import Sequence
from dataclasses import dataclass

from wordctc.decoding.beam import LanguageModel, beam_search
from wordctc.decoding.candidates import Vocabulary, build_lattice, find_candidates
from wordctc.decoding.lattice import Lattice, Path, best_path, confidences
from wordctc.decoding.rescoring import Rescorer
from wordctc.decoding.spans import AddedRows, find_matches, rescore_matches, with_matches
from wordctc.decoding.transcript import Transcript, Word
from wordctc.decoding.weights import Weights
from wordctc.embedding.frames import Shares

HOPELESS_NATS = -1.0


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
        found = find_candidates(shares, self.vocabulary, rescorer)
        lattice = build_lattice(shares, found, self.weights)
        if self.added:
            boost = self.weights.default_boost(sum(added.count for added in self.added))
            boost = boost if self.boost is None else self.boost
            matches = find_matches(shares, lattice, found, self.added, self.vocabulary.scale)
            # The subword layer seldom prefers another spelling to the one that it heard.
            matches = [m for m in matches if m.gain(self.weights, boost) > HOPELESS_NATS]
            matches = rescore_matches(matches, rescorer) if rescorer else matches
            lattice = with_matches(lattice, matches, self.weights, boost)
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
