"""Words that are taught by voice: `python -m benchmarks.taught CORPORA [MODEL [wake-words]]`.

Each is taught under a meaningless spelling, so that only its sound can find it. The peer is the
same model with the word's true spelling on a list. MODEL may be `default`, or TDT's id.
"""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.lists import Sample, read_samples
from benchmarks.remembering import remembering
from benchmarks.systems import MODES, Request, System, ours
from wordctc import InputError, Recognizer, Transcript, load
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.metrics.wer import align
from wordctc.recognition.recognizer import Options
from wordctc.text.spelling import plain_words, words_of
from wordctc.text.wordlist import Entry, read_word_list
from wordctc.training.segments import word_frames

NAMES = [entry.text for entry in read_word_list(Path("lexicons/recurring-names.txt"))]
MEANINGLESS = "Xqzvk"
CLIPS = 3
DRAWS = 3  # of the clips that teach a wake word: the first three, the next three, and so on
VOICES_EVERY = 4  # clips of Common Voice


def sample_of(model: Recognizer, utterance: Utterance) -> Sample:
    return Sample(utterance, words_of(utterance.text or ""), model.encoder)


def taught(model: Recognizer, clips: Sequence[object]) -> list[Entry]:
    """A list of the one entry, which is empty if teaching was refused."""
    try:
        model.teach(MEANINGLESS, clips)
    except InputError as error:
        logging.warning("%s", error)
    entries = list(model.head.added)
    model.remove_words(MEANINGLESS)
    return entries


def wake_words(model: Recognizer, corpora: Path, modes: dict[str, Options]) -> None:
    """A false alarm is a clip of another wake word, or an utterance, in which it is written."""
    clips = {each.name: sorted(each.iterdir()) for each in (corpora / "wake-words").iterdir()}
    voices = read_samples(model.encoder, corpora / "common-voice/dev.jsonl")[::VOICES_EVERY]
    print("| Word | System | Found, % | False in the other words' clips | False in Common Voice |")
    print("|---|---|---|---|---|")
    systems = {mode: ours(model, options) for mode, options in modes.items()}
    for word, own in sorted(clips.items()):
        others = [clip for name in clips if name != word for clip in clips[name]]
        draws = [own[CLIPS * n : CLIPS * (n + 1)] for n in range(DRAWS)]
        rows = [(mode, "taught", [taught(model, draw) for draw in draws]) for mode in modes]
        for mode, how, lists in [*rows, ("wordctc", "typed", [[Entry(word.replace("-", " "))]])]:
            figures = []
            for draw, entries in zip(draws, lists, strict=False):
                hear = partial(model.transcribe, add_words=entries, rescore=modes[mode].rescore)
                rest = [clip for clip in own if clip not in draw]
                said = systems[mode]([Request(sample, (), tuple(entries)) for sample in voices])
                name = [w for entry in entries for w in plain_words(entry.text)] or [None]
                hits = sum(set(name) <= set(plain_words(hear(clip).text)) for clip in rest)
                found = round(100 * hits / len(rest))
                figures.append((found, _with_entry(map(hear, others)), _with_entry(said)))
            cells = (", ".join(map(str, column)) for column in zip(*figures, strict=True))
            print(f"| {word} | {mode}, {how} | {' | '.join(cells)} |", flush=True)


def _with_entry(transcripts: Iterable[Transcript]) -> int:
    return sum(any(word.added for word in transcript.words) for transcript in transcripts)


def recurring_names(model: Recognizer, systems: dict[str, System]) -> None:
    """Each name is taught by its first token in dev-clean, and looked for in other utterances."""
    utterances, saying = read_manifest(Path("data/dev-clean.jsonl")), defaultdict(list)
    named = [sample_of(model, u) for u in utterances if set(words_of(u.text or "")) & set(NAMES)]
    for sample in named:
        for name in set(sample.words).intersection(NAMES):
            saying[name].append(sample)
    lists = {name: taught(model, [_stretch(model, saying[name][0], name)]) for name in NAMES}
    print(f"\n{sum(not entries for entries in lists.values())} of {len(NAMES)} names were refused")
    print("| System | Other tokens found, % | Other words replaced |\n|---|---|---|")
    rows = [(f"{mode}, taught", system, lists) for mode, system in systems.items()]
    rows += [("wordctc, typed", systems["wordctc"], {name: [Entry(name)] for name in NAMES})]
    for title, system, tried in rows:
        # All at once, so that each also has the chance to spoil the others' utterances.
        entries = [
            replace(e, text=f"{e.text}{i}" if e.sound else e.text)
            for i, name in enumerate(NAMES)
            for e in tried[name]
        ]
        names = dict(zip((e.text.lower() for e in entries), filter(tried.get, NAMES), strict=True))
        found, false = [], 0
        for sample, transcript in zip(
            named, system([Request(s, (), tuple(entries)) for s in named]), strict=True
        ):
            heard = [_as_name(word, names) for word in words_of(transcript.text)]
            for said, word in align(sample.words, heard):
                if said in NAMES and sample is not saying[said][0]:
                    found.append(word == f"*{said}")
                false += bool(word and word[0] == "*" and not (said or "").startswith(word[1:]))
        print(f"| {title} | {100 * sum(found) / len(found):.1f} of {len(found)} | {false} |")


def _as_name(word: str, names: dict[str, str]) -> str:
    """A listed word as a star and the name that it stands for, with any ending that it has."""
    stems: Iterator[str] = (word.removesuffix(ending) for ending in ("", "'s", "s"))
    stem = next((stem for stem in stems if stem in names), None)
    return f"*{names[stem]}{word[len(stem) :]}" if stem else word


def _stretch(model: Recognizer, sample: Sample, name: str) -> tuple[Path, float, float]:
    """Where the name is first said, by forced alignment."""
    assert model.encoder.subwords
    spans = word_frames(sample.frames.log_probs, sample.words, model.encoder.subwords)
    assert spans is not None
    first, last = sample.frames.times[spans[sample.words.index(name)]].tolist()
    return sample.utterance.path, max(0.0, first - 0.08), last + 0.16


if __name__ == "__main__":
    name = sys.argv[2] if sys.argv[2:] else "default"
    recognizer = remembering(load(None if name == "default" else name))
    in_full = recognizer.encoder.subwords is not None and sys.argv[3:] != ["wake-words"]
    wake_words(recognizer, Path(sys.argv[1]), MODES if in_full else {"wordctc": Options()})
    if in_full:
        recurring_names(recognizer, {mode: ours(recognizer, each) for mode, each in MODES.items()})
