"""Listed words against the same words in the lexicon, on a model that was trained without them.

    python -m benchmarks.held_out_words MODEL MANIFEST [DISTRACTORS.txt]

The held-out words are those of the manifest that the model's lexicon lacks, and any distractors.
"""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.remembering import remembering
from wordctc import Recognizer, load
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.metrics.wer import Step, align_texts, count
from wordctc.model.folder import LEXICON, write_model
from wordctc.text.spelling import words_of
from wordctc.vocabulary.lexicon import Lexicon


def with_lexicon(model: Recognizer, lexicon: Lexicon) -> Recognizer:
    """A copy of a model with tied rows, which knows other words."""
    with TemporaryDirectory() as folder:
        write_model(Path(folder), model.files() | {LEXICON: lexicon.to_bytes()})
        return remembering(load(folder))


def missing_words(known: Collection[str], utterances: Sequence[Utterance]) -> list[str]:
    return sorted({word for u in utterances for word in words_of(u.text or "")}.difference(known))


def aligned(
    model: Recognizer, utterances: Sequence[Utterance], rescore: bool, listed: Sequence[str] = ()
) -> list[list[Step]]:
    """Each reference's words beside those that `transcribe` writes with a list."""
    words = model.compile_words(listed)
    texts = (model.transcribe(u.path, add_words=words, rescore=rescore).text for u in utterances)
    return [align_texts(u.text or "", text) for u, text in zip(utterances, texts, strict=True)]


def cells(alignments: Sequence[Sequence[Step]], words: Collection[str]) -> str:
    """The WER, and how often the words were said, found, and written where they were not said."""
    steps = [step for alignment in alignments for step in alignment]
    said = sum(ref in words for ref, _ in steps)
    found = sum(ref == hyp and ref in words for ref, hyp in steps)
    false = sum(ref != hyp and hyp in words for ref, hyp in steps)
    return f"{count(steps).wer:.2f} | {said} | {found} | {false}"


def main(folder: str, manifest: str, distractors: str | None = None) -> None:
    model, utterances = remembering(load(folder)), read_manifest(Path(manifest))
    lexicon, others = (
        model.head.lexicon,
        Path(distractors).read_text().split() if distractors else [],
    )
    words = missing_words(lexicon.ids, utterances) + [w for w in others if w not in lexicon.ids]
    extended = with_lexicon(model, lexicon.extended(words))
    print(
        f"| {len(words)} words | Rescored | WER | Said | Found | Falsely written |\n{'|---' * 6}|"
    )
    for rescore in (False, True) if model.encoder.subwords else (False,):
        for name, steps in {
            "Without them": aligned(model, utterances, rescore),
            "As a list": aligned(model, utterances, rescore, words),
            "In the lexicon": aligned(extended, utterances, rescore),
        }.items():
            print(f"| {name} | {rescore} | {cells(steps, set(words))} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
