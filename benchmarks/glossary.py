"""A list learned from half of the recordings of some names, on those names in the other half.

`python -m benchmarks.glossary [NAMES]` takes the first NAMES of `lexicons/recurring-names.txt`, or
all of them. It needs `data/dev-clean.jsonl`, and takes every other utterance that says one.
"""

import sys
from pathlib import Path

from benchmarks.remembering import remembering
from wordctc import load
from wordctc.corpus.manifest import read_manifest
from wordctc.glossary.learning import learn_entries
from wordctc.glossary.scoring import ListScore, Mentions
from wordctc.metrics.wer import word_errors
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.text.wordlist import read_word_list


def main(count: int | None) -> None:
    names = read_word_list(Path("lexicons/recurring-names.txt"))[:count]
    mentions, utterances = Mentions(names), read_manifest(Path("data/dev-clean.jsonl"))
    saying = [u for u in utterances if any(mentions.find(plain_words(u.text or "")))]
    corrected, others, model = saying[::2], saying[1::2], remembering(load())

    learned = learn_entries(
        lambda some, lines: model.transcribe_all(some, add_words=lines), corrected
    )
    print(f"From {len(corrected)} utterances:", "; ".join(e.line() for e in learned.entries))
    results = list(model.transcribe_all(others, add_words=learned.entries))
    score = ListScore(names, results)
    said, references = score.columns["said"].total(), [r.utterance.text or "" for r in results]
    print(f"\n| {len(others)} other utterances | Names missed, of {said} | Falsely written | WER |")
    print("|---|---|---|---|")
    for title, how, texts in (
        ("No list", "without", [text_of(r.transcript.heard) for r in results]),
        ("The learned list", "with", [r.transcript.text for r in results]),
    ):
        wer = word_errors(zip(references, texts, strict=True)).wer
        found, false = (score.columns[f"{kind} {how}"].total() for kind in ("found", "false"))
        print(f"| {title} | {said - found} | {false} | {wer:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else None)
