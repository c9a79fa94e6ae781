"""How often `--speakers` gives a word to the person who said it, when the turns are right.

`python -m benchmarks.speakers` reads the AMI clips under `WORDCTC_DATA`, and takes the turns from
their reference. It counts each recognised word that only one person says in its clip, since the
text alone then tells whose it is.
"""

import os
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.remembering import remembering
from wordctc import load
from wordctc.text.spelling import plain_words


def main() -> None:
    folder, model = Path(os.environ["WORDCTC_DATA"]) / "ami", remembering(load())
    turns, sayers = defaultdict(list), defaultdict(set)
    for line in (folder / "ref.stm").read_text().splitlines():
        clip, _, speaker, start, end, *text = line.split()
        turns[clip].append((float(start), float(end), speaker))
        for word in plain_words(" ".join(text)):
            sayers[clip, word].add(speaker)
    counted, right = Counter[str](), Counter[str]()
    for clip, own in turns.items():
        for word in model.transcribe(folder / f"{clip}.flac", speakers=own).words:
            if len(sayers[clip, word.text]) == 1:
                speaking = sum(start < word.end and word.start < end for start, end, _ in own)
                kind = "Several speak at once" if speaking > 1 else "One person speaks"
                counted[kind] += 1
                right[kind] += word.speaker in sayers[clip, word.text]
    print("| Where | Words | Right speaker |\n|---|---|---|")
    for kind, count in counted.most_common():
        print(f"| {kind} | {count} | {right[kind]} |")


if __name__ == "__main__":
    main()
