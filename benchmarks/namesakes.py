"""Whether the sentence tells a name from an everyday word, measured on text alone.

    python -m benchmarks.namesakes [--recognisers]

The first row is the sentences of `namesakes`, with all thirty entries listed. The next are real
cased text with `contacts.txt` listed. It is put in lower case with no punctuation, and its own
capitals tell where a name was meant. `--recognisers` adds `namesakes` as two recognisers write it.
"""

import json
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rapidfuzz.fuzz import ratio

import wordctc
from benchmarks.remembering import remembering
from wordctc.text.dictionary import homophones
from wordctc.text.english import is_ordinary, sounds_of
from wordctc.text.sentences import ends_sentence
from wordctc.vocabulary.names import Namesake, log_odds

TDT = "nvidia/parakeet-tdt-0.6b-v3"
CHUNK_SENTENCES = 2  # so that some sentences begin in the middle of a chunk, with no sign of it
BOOK_SENTENCES = 1_000
TWENTY_MINUTES = 3_300  # words


def plain(text: str) -> str:
    """As the default model writes it."""
    return " ".join(re.findall(r"\w+(?:'\w+)*", text.lower()))


def place_of(entry: str, text: str, cased: bool) -> Namesake:
    """The run of one or two words in the text that sounds most like the entry."""
    words = list(re.finditer(r"\w+(?:['-]\w+)*", text))
    runs = [(one.start(), last.end()) for i, one in enumerate(words) for last in words[i : i + 2]]
    wanted = sounds_of(plain(entry))
    start, end = max(runs, key=lambda run: ratio(sounds_of(plain(text[slice(*run)])), wanted))
    return Namesake(text[:start], text[start:end], entry, text[end:], cased)


def places_in(sentences: Sequence[str], names: set[str]) -> Iterator[tuple[Namesake, str]]:
    """Each ordinary word that is said like a name, in lower-case chunks, and how it was printed."""
    for first in range(0, len(sentences), CHUNK_SENTENCES):
        text = " ".join(sentences[first : first + CHUNK_SENTENCES])
        for word in re.finditer(r"\w+(?:'\w+)*", text):
            before, heard, after = text[: word.start()], word[0].lower(), text[word.end() :]
            last = before.rstrip("\"'( ").split()[-1:]
            opens = not last or ends_sentence(last[0]) or before.endswith('"') or word[0].isupper()
            use = "everyday" if word[0].islower() else "opening" if opens else "capital"
            for entry in map(str.capitalize, [heard, *homophones(heard)]):
                if entry in names and is_ordinary(heard):
                    kind = use if entry.lower() == heard else "respelt"
                    yield Namesake(plain(before), heard, entry, plain(after), False), kind


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def report_pairs(title: str, pairs: Sequence[dict], texts: Sequence[str], cased: bool) -> None:
    places = [place_of(p["entry"], text, cased) for p, text in zip(pairs, texts, strict=True)]
    odds = log_odds(places, len({pair["entry"] for pair in pairs}))
    meant, not_meant = (
        sum(each > 0 for each, pair in zip(odds, pairs, strict=True) if pair["meant"] == wanted)
        for wanted in (True, False)
    )
    print(f"{title}: written {meant} times where meant, and {not_meant} where not")


def report_text(title: str, sentences: Sequence[str], names: set[str]) -> None:
    places, kinds = zip(*places_in(sentences, names), strict=True)
    start = time.process_time()
    odds = log_odds(places, len(names))
    words = len(plain(" ".join(sentences)).split())
    seconds = (time.process_time() - start) * TWENTY_MINUTES / words
    print(f"{title}: {words} words, at {seconds:.1f} CPU-seconds for {TWENTY_MINUTES}")
    for wanted in ("everyday", "opening", "capital", "respelt"):
        written = [each > 0 for each, kind in zip(odds, kinds, strict=True) if kind == wanted]
        print(f"  {wanted}: {sum(written)} of {len(written)} written as the entry")


def main() -> None:
    corpora = Path(os.environ["WORDCTC_DATA"])
    pairs = read_lines(corpora / "namesakes/pairs.jsonl")
    report_pairs("namesakes, lower case", pairs, [plain(pair["text"]) for pair in pairs], False)
    names = set((corpora / "words/contacts.txt").read_text(encoding="utf-8").split())
    voice = [line["text"] for line in read_lines(corpora / "common-voice/dev.jsonl")]
    report_text("Common Voice dev", voice, names)
    books = (corpora / "text/libritts-train-clean-100.txt").read_text(encoding="utf-8")
    report_text("text", books.splitlines()[:BOOK_SENTENCES], names)
    if "--recognisers" in sys.argv:
        clips = [corpora / "namesakes" / pair["audio_filepath"] for pair in pairs]
        for title, source in (("default model", ()), ("TDT", (TDT,))):
            model = remembering(wordctc.load(*source))
            texts = [model.transcribe(clip).text for clip in clips]
            report_pairs(f"namesakes, {title}", pairs, texts, cased=bool(source))


if __name__ == "__main__":
    main()
