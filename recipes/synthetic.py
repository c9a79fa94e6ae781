"""Speak rare words, so that training meets the encoder's mistakes on them.

python -m recipes.synthetic data/english.tsv.gz data/train-synthetic.jsonl
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path

from recipes.voices import TRAINING_VOICES, speak
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.training.splicing import read_held_out
from wordctc.vocabulary.lexicon import Lexicon

SENTENCES = 400
RARE_ZIPF = (1.3, 3.0)
NAMES = Path(__file__).parents[1] / "lexicons/names.tsv"
LEADS = ["we saw", "ask about", "it was", "they took", "i called", "this is", "tell me if"]
LINKS = ["and", "with", "in", "or", "from", "near", "to", "for the", "of", "then a", "at"]


def rare_words(lexicon: Lexicon) -> list[str]:
    """None of them is a name of the benchmark."""
    held_out = read_held_out(NAMES)
    return [
        word
        for word, zipf in zip(lexicon.words, lexicon.zipf, strict=True)
        if RARE_ZIPF[0] < zipf < RARE_ZIPF[1] and len(word) > 4 and word.isalpha()
        if word not in held_out
    ]


def sentences(words: Sequence[str], count: int = SENTENCES) -> list[str]:
    """Five of the words each, between little words that give the voice its rhythm."""
    rng = random.Random(0)
    return [
        " ".join(f"{rng.choice(LINKS if i else LEADS)} {rng.choice(words)}" for i in range(5))
        for _ in range(count)
    ]


if __name__ == "__main__":
    texts, manifest = (
        sentences(rare_words(Lexicon.from_bytes(Path(sys.argv[1]).read_bytes()))),
        Path(sys.argv[2]),
    )
    paths = speak(texts, TRAINING_VOICES[0], manifest.with_suffix(""))
    write_manifest(manifest, [Utterance(p.stem, p, t) for p, t in zip(paths, texts, strict=True)])
