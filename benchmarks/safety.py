"""What a word list spoils beside what it mends: `python -m benchmarks.safety CORPORA [SYSTEM...]`.

`PARTS` names the systems, which by default are all run. `SYSTEM:PART,PART` runs only those parts.
"""

import csv
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.chapters import chapter_rows
from benchmarks.lists import Lists, Sample, read_samples
from benchmarks.neighbours import Pair, jargon_pairs, on_one_list, outcomes, rare_pairs
from benchmarks.remembering import remembering
from benchmarks.systems import Request, System, nemo, on_any_model, ours, pyctcdecode
from wordctc import Hotwords, load
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.protocol import Encoder
from wordctc.metrics.wer import align, split_errors, word_errors
from wordctc.recognition.recognizer import Options
from wordctc.runtime.concurrency import Lazy
from wordctc.text.spelling import plain_words

QUARTER = Path("data/dev-quarter.jsonl")
HARD = Path("data/dev-hard.jsonl")
TDT, WHISPER = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-base"
# A number is that of the distractors on dev-quarter. The peers would take hours with long lists.
PARTS = {
    "wordctc": "jargon glossary namesakes rare chapters traps 0 100 2000 10000 contacts names "
    "calibration",
    "no-rescore": "jargon namesakes rare chapters traps 0 100 2000 10000 contacts",
    "boosted": "jargon",
    "pyctcdecode": "jargon namesakes rare chapters 0 100",
    "tdt": "jargon glossary namesakes rare",
    "nemo-1": "jargon",
    "nemo-2": "jargon",
    "whisper": "rare",
    "wav2vec2": "jargon",
}
RARE_EVERY = {"tdt": 4, "whisper": 10, "pyctcdecode": 4}  # utterances, for the slow systems
KINDS = ("near", "part", "ending", "half")
KNOWN_BOOST = 6.0  # for a user who knows that the word is there


class Measures:
    """Each method yields rows of a name and a figure, for one system on both sets."""

    def __init__(self, corpora: Path, encoder: Encoder, system: System) -> None:
        self.corpora, self.lists, self.system = corpora, Lists(corpora), system
        self.quarter, self.voices = (
            [replace(s, words=plain_words(s.utterance.text or "")) for s in samples]
            for path in (QUARTER, corpora / "common-voice/dev.jsonl")
            for samples in [read_samples(encoder, path)]
        )
        self.samples = {sample.utterance.id: sample for sample in self.quarter + self.voices}
        self.added: list[tuple[float, bool]] = []  # each replacement's confidence, and if right
        self._unlisted: dict[str, list[str]] = {}

    def unlisted(self, samples: Sequence[Sample]) -> list[list[str]]:
        """Each one's words with no list."""
        new = {s.utterance.id: Request(s) for s in samples if s.utterance.id not in self._unlisted}
        texts = self._run(list(new.values())) if new else []
        self._unlisted.update(zip(new, map(plain_words, texts), strict=True))
        return [self._unlisted[sample.utterance.id] for sample in samples]

    def traps(self) -> Iterator[tuple[str, str]]:
        """A trap counts if its word is right with no list, and spoils if it changes the text."""
        with open(self.corpora / "words/traps.tsv", encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t")
            traps = [t for t in rows if (t["said"],) * 2 in self._steps(self.samples[t["id"]])]
        texts = self._run([Request(self.samples[t["id"]], [t["entry"]]) for t in traps])
        spoilt = defaultdict(list)
        for trap, text in zip(traps, texts, strict=True):
            spoilt[trap["kind"]].append(plain_words(text) != self._unlisted[trap["id"]])
        yield f"Traps, % spoilt: {' / '.join(KINDS)}", " / ".join(_share(spoilt[k]) for k in KINDS)

    def contacts(self) -> Iterator[tuple[str, str]]:
        """A list that is beside the point."""
        names = self._lines("words/contacts.txt")
        for name, samples in (("dev-quarter", self.quarter), ("Common Voice", self.voices)):
            texts = self._run([Request(sample, (), names) for sample in samples])
            yield f"Contacts alone, WER on {name}", self._wer_beside_no_list(samples, texts)
        cased = [
            (said, heard)
            for sample, text in zip(samples, texts, strict=True)
            for said, heard in _cased_pairs(sample.utterance.text or "", text)
        ]
        raised = sum(said.islower() and not heard.islower() for said, heard in cased)
        total = sum(len(sample.words) for sample in samples)
        yield "The same, words wrongly capitalised", f"{raised} in {total:,}"

    def names(self) -> Iterator[tuple[str, str]]:
        """Common Voice's own names, among two lists that are beside the point."""
        files = "common-voice/dev.names.txt", "words/contacts.txt", "words/earnings21.txt"
        listed = sum(map(self._lines, files), ())
        texts = self._run([Request(sample, (), listed) for sample in self.voices])
        records = map(json.loads, self._lines("common-voice/dev.jsonl"))
        found = [
            f" {' '.join(plain_words(name))} " in f" {' '.join(plain_words(text))} "
            for record, text in zip(records, texts, strict=True)
            for name in record["names"]
        ]
        yield "Names among 3,700 entries, % found", _share(found)
        yield "The same, WER", self._wer_beside_no_list(self.voices, texts)

    def rare_words(self, distractors: int) -> Iterator[tuple[str, str]]:
        requests = [
            Request(sample, self.lists.own(sample), tuple(drawn))
            for group, drawn in self.lists.groups(self.quarter, distractors)
            for sample in group
        ]
        said = [" ".join(sample.words) for sample in self.quarter]
        texts = self._run(requests) if distractors else self._unlisted_texts(self.quarter)
        usual, rare = split_errors(zip(said, texts, strict=True), self.lists.common)
        name = f"N = {distractors:,}" if distractors else "no list"
        figures = (f"{errors.wer:.2f}" for errors in (usual + rare, usual, rare))
        yield f"dev-quarter, {name}: WER / U-WER / B-WER", " / ".join(figures)

    def calibration(self) -> Iterator[tuple[str, str]]:
        """Over the entries that replaced other words in all the rows so far."""
        for low, high in ((0.9, 1.01), (0.5, 0.9), (0.0, 0.5)):
            rights = [right for confidence, right in self.added if low <= confidence < high]
            yield f"Replacements of confidence {low} to {min(high, 1)}, % right", _share(rights)

    def _run(self, requests: Sequence[Request]) -> list[str]:
        transcripts = self.system(requests)
        for request, transcript in zip(requests, transcripts, strict=True):
            owners = [word for word in transcript.words for _ in plain_words(word.text)]
            steps = align(request.sample.words, plain_words(transcript.text))
            rights = (said == heard for said, heard in steps if heard)
            self.added += [
                (word.confidence, right)
                for word, right in zip(owners, rights, strict=True)
                if word.added
                and not set(plain_words(word.text)) <= set(plain_words(word.heard or ""))
            ]
        return [transcript.text for transcript in transcripts]

    def _steps(self, sample: Sample) -> list[tuple[str | None, str | None]]:
        return align(sample.words, *self.unlisted([sample]))

    def _unlisted_texts(self, samples: Sequence[Sample]) -> list[str]:
        return list(map(" ".join, self.unlisted(samples)))

    def _wer_beside_no_list(self, samples: Sequence[Sample], texts: Sequence[str]) -> str:
        said = [" ".join(sample.words) for sample in samples]
        before, after = (
            word_errors(zip(said, (" ".join(plain_words(t)) for t in each), strict=True)).wer
            for each in (self._unlisted_texts(samples), texts)
        )
        return f"{before:.2f} → {after:.2f}"

    def _lines(self, name: str) -> tuple[str, ...]:
        return tuple((self.corpora / name).read_text(encoding="utf-8").splitlines())


def _cased_pairs(reference: str, hypothesis: str) -> Iterator[tuple[str, str]]:
    """Each word that was heard right, as the two texts write it."""
    said, heard = (re.findall(r"\w+(?:['’]\w+)*", text) for text in (reference, hypothesis))
    steps = align(*([word.lower() for word in words] for words in (said, heard)))
    ours, theirs = iter(said), iter(heard)
    for left, right in steps:
        pair = next(ours) if left else "", next(theirs) if right else ""
        if left == right:
            yield pair


def _share(outcomes: Sequence[bool]) -> str:
    return f"{100 * sum(outcomes) / len(outcomes):.1f} ({len(outcomes)})" if outcomes else "-"


def neighbour_rows(name: str, system: System, pairs: Sequence[Pair]) -> Iterator[tuple[str, str]]:
    yield f"{name}, % spoiled / misled / rescued", " / ".join(map(_share, outcomes(system, pairs)))


def namesake_rows(corpora: Path, encoder: Encoder, system: System) -> Iterator[tuple[str, str]]:
    """With all thirty names listed. One counts as written only if it is just as it was typed."""
    manifest = corpora / "namesakes/pairs.jsonl"
    records = list(map(json.loads, manifest.read_text(encoding="utf-8").splitlines()))
    entries = tuple(dict.fromkeys(record["entry"] for record in records))
    transcripts = system([Request(s, (), entries) for s in read_samples(encoder, manifest)])
    written = Counter(
        record["meant"]
        for record, transcript in zip(records, transcripts, strict=True)
        if re.search(rf"(?<![\w-]){re.escape(record['entry'])}(?![\w-])", transcript.text)
    )
    yield (
        f"Namesakes of {len(entries)}, written where meant / where not",
        f"{written[True]} / {written[False]}",
    )


def system_of(name: str) -> tuple[Encoder, System]:
    if name == "wav2vec2":  # the cache has its delimiter folded in, as `Hotwords` would do
        encoder = EncoderConfig("facebook/wav2vec2-base-960h").pinned().open()
        return encoder, on_any_model(
            Hotwords(encoder.subwords.pieces, blank=encoder.subwords.blank)
        )
    if name.startswith("nemo-"):  # and its alpha
        return (model := load(TDT)).encoder, nemo(model, float(name.removeprefix("nemo-")))
    model = remembering(load({"tdt": TDT, "whisper": WHISPER}.get(name)))
    if name == "pyctcdecode":
        return model.encoder, pyctcdecode(model)
    boost = KNOWN_BOOST if name == "boosted" else None
    return model.encoder, ours(model, Options(name != "no-rescore", boost))


def rows(name: str, parts: Sequence[str], corpora: Path) -> Iterator[tuple[str, str]]:
    encoder, system = system_of(name)
    measures = Lazy(lambda: Measures(corpora, encoder, system))
    jargon = jargon_pairs(corpora, read_samples(encoder, corpora / "jargon/pairs.jsonl"))
    for part in parts:
        if part == "jargon":
            yield from neighbour_rows("Jargon", system, jargon)
        elif part == "glossary":
            spoiled, found = map(_share, on_one_list(system, jargon))
            yield "Jargon among all its neighbours, % spoiled", spoiled
            yield "Jargon among all its words and neighbours, % right", found
        elif part == "namesakes":
            yield from namesake_rows(corpora, encoder, system)
        elif part == "chapters":
            yield from chapter_rows(system, Lists(corpora), read_samples(encoder, HARD))
        elif part == "rare":
            manifests = HARD, corpora / "common-voice/dev.jsonl"
            samples = [s for path in manifests for s in read_samples(encoder, path)]
            pairs = rare_pairs(corpora, samples[:: RARE_EVERY.get(name, 1)])
            yield from neighbour_rows("Rare words", system, pairs)
        elif part.isdigit():
            yield from measures().rare_words(int(part))
        else:
            yield from getattr(measures(), part)()


if __name__ == "__main__":
    for wanted in sys.argv[2:] or PARTS:
        called, _, chosen = wanted.partition(":")
        print(f"\n| | {called} |\n|---|---|")
        for row in rows(
            called, chosen.split(",") if chosen else PARTS[called].split(), Path(sys.argv[1])
        ):
            print("| {} | {} |".format(*row), flush=True)
