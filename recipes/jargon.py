"""Speak technical words: `python -m recipes.jargon CORPORA data/train-jargon.jsonl`.

It needs `piper-tts`, and Debian's `flite` and `hunspell-en-med`. Real speech with transcripts has
too few such words for the judge to learn that a rare word may well be right.
"""

import random
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extract

from recipes.measuring_words import measuring_words
from recipes.synthetic import LEADS, LINKS, rare_words
from recipes.voices import TRAINING_VOICES, speak
from wordctc import WordCTC
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.files import fingerprint

MEDICAL = Path("/usr/share/hunspell/en_med_glut.dic")
FLITE_VOICES = ("slt", "rms", "awb")
SENTENCES = {TRAINING_VOICES[0]: 400, TRAINING_VOICES[1]: 60} | dict.fromkeys(FLITE_VOICES, 130)
WORDS_EACH = 4


def medical_words(held_out: set[str]) -> list[str]:
    lines = MEDICAL.read_text(encoding="utf-8", errors="replace").splitlines()
    words = {line.partition("/")[0].lower() for line in lines} - held_out
    return sorted(w for w in words if w.isascii() and w.isalpha() and 6 <= len(w) <= 17)


def chosen_words(held_out: set[str], rng: random.Random) -> list[str]:
    """Mostly terms that the lexicon knows, and that have a neighbour which is spelt much alike."""
    lexicon, medical = WordCTC.load().lexicon, medical_words(held_out)
    known = [word for word in medical if 0 < lexicon.zipf_of(word) < 3.3]
    unknown = [word for word in medical if not lexicon.zipf_of(word)]
    others = [word for word in rare_words(lexicon) if word not in held_out]
    wanted, words = WORDS_EACH * sum(SENTENCES.values()), []
    for word in rng.sample(known, len(known)):
        near = extract(word, known, scorer=Levenshtein.distance, score_cutoff=3, limit=3)
        # One that differs only in its ending is the same term.
        if any(o[:4] != word[:4] or o[-3:] == word[-3:] for o, *_ in near if o != word):
            words.append(word)
        if len(words) >= 0.7 * wanted:
            break
    words += rng.sample(unknown, wanted // 8)
    words += rng.sample(others, wanted - len(words))
    return rng.sample(words, wanted)


def flite(sentences: Sequence[str], voice: str, folder: Path) -> list[Path]:
    paths = [folder / f"{fingerprint(voice, sentence)}.wav" for sentence in sentences]
    for sentence, path in zip(sentences, paths, strict=True):
        subprocess.run(["flite", "-voice", voice, "-t", sentence, "-o", path], check=True)
    return paths


def main(corpora: Path, manifest: Path) -> None:
    rng, utterances = random.Random(0), []
    words = iter(chosen_words(measuring_words(corpora), rng))
    for voice, count in SENTENCES.items():
        texts = [
            " ".join(
                f"{rng.choice(LINKS if i else LEADS)} {next(words)}" for i in range(WORDS_EACH)
            )
            + rng.choice([".", " today.", " again.", " last week."])
            for _ in range(count)
        ]
        paths = (flite if voice in FLITE_VOICES else speak)(texts, voice, manifest.with_suffix(""))
        utterances += [
            Utterance(path.stem, path, text, speaker=voice)
            for path, text in zip(paths, texts, strict=True)
        ]
    write_manifest(manifest, utterances)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
