"""The word lists of the LibriSpeech biasing benchmark (Le et al. 2021)."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.metrics.wer import split_errors
from wordctc.text.spelling import words_of


@dataclass(frozen=True)
class Sample:
    """An utterance, ready for any decoder."""

    utterance: Utterance
    words: list[str]
    encoder: Encoder

    @cached_property
    def frames(self) -> Frames:
        return cached_frames(self.encoder, self.utterance)


def read_samples(encoder: Encoder, manifest: Path) -> list[Sample]:
    """A manifest's utterances, whose frames come from the cache after the first time."""
    return [Sample(u, words_of(u.text or ""), encoder) for u in read_manifest(manifest)]


class Lists:
    """An utterance's added words are its own rare words, and distractors."""

    def __init__(self, corpora: Path) -> None:
        self.common = set((corpora / "words/common_words_5k.txt").read_text().split())
        self.rare = (corpora / "words/all_rare_words.txt").read_text().split()

    def own(self, sample: Sample) -> list[str]:
        return [word for word in dict.fromkeys(sample.words) if word not in self.common]

    def groups(
        self, samples: Sequence[Sample], distractors: int
    ) -> Iterator[tuple[Sequence[Sample], list[str]]]:
        """Utterances with their distractors. A draw serves one utterance for each 100 words."""
        size, rng = max(1, distractors // 100), random.Random(distractors)
        for first in range(0, len(samples), size):
            group = samples[first : first + size]
            said = {word for sample in group for word in sample.words}
            drawn = rng.sample(self.rare, distractors + len(said))
            yield group, [word for word in drawn if word not in said][:distractors]

    def each(self, samples: Sequence[Sample], distractors: int) -> list[list[str]]:
        """Every utterance's whole list."""
        groups = self.groups(samples, distractors)
        return [self.own(sample) + drawn for group, drawn in groups for sample in group]

    def row(self, name: str, samples: Sequence[Sample], texts: Sequence[str]) -> str:
        """A table's row: WER, U-WER and B-WER."""
        pairs = zip((" ".join(sample.words) for sample in samples), texts, strict=True)
        usual, rare = split_errors(pairs, self.common)
        return f"| {name} | {(usual + rare).wer:.2f} | {usual.wer:.2f} | {rare.wer:.2f} |"
