"""Cutting long recordings into utterances whose text agrees with their speech."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from wordctc.alignment.agreement import Disagreement, Placement, check_agreement, disagreements
from wordctc.alignment.aligner import Aligner
from wordctc.alignment.greedy import GreedyChunk, encode_greedily
from wordctc.corpus import audio_files
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.ctm import name_key
from wordctc.corpus.failures import Failures
from wordctc.corpus.folders import walk
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cache_name
from wordctc.encoders.protocol import Encoder
from wordctc.errors import InputError
from wordctc.files import one_cell, replacing
from wordctc.progress import track
from wordctc.runtime.cache import cached
from wordctc.settings import require
from wordctc.transcript_files.plain import read_plain
from wordctc.transcript_files.reading import TRANSCRIPT_SUFFIXES, read_transcript

log = logging.getLogger(__name__)


class Transcribed(NamedTuple):
    """A recording and its written `words`, without speakers' labels, notes and markup."""

    utterance: Utterance
    words: tuple[str, ...]

    @staticmethod
    def of(utterance: Utterance) -> "Transcribed":
        """Take the words from the text of a manifest's line."""
        if utterance.text is None:
            raise InputError(f"{utterance.id} has no text")
        return Transcribed(utterance, tuple(w.text for w in read_plain(utterance.text).words))


@dataclass(frozen=True)
class Segmentation:
    """The utterances that were cut from one recording, and the disagreements that were left out."""

    recording: Transcribed
    utterances: list[Utterance]
    disagreements: list[Disagreement]

    def summary(self) -> str:
        minutes = sum(utterance.duration or 0 for utterance in self.utterances) / 60
        return (
            f"{self.recording.utterance.id}: {minutes:.1f} minutes in {len(self.utterances):,} "
            f"utterance(s); {len(self.disagreements):,} disagreement(s) left out"
        )


def read_recordings(source: Path, transcript: Path | None, failures: Failures) -> list[Transcribed]:
    """Read `source`: a manifest, or a recording or a folder with transcripts of the same names."""
    is_manifest = source.suffix.lower() in (".jsonl", ".json")
    several = is_manifest or source.is_dir()
    require(not (several and transcript), "--transcript is for one recording")
    if not several:
        return [_paired(source.name, source, source.parent.iterdir(), transcript)]
    recordings = []
    if is_manifest:
        for utterance in read_manifest(source):
            with failures.caught():
                recordings.append(Transcribed.of(utterance))
        return recordings
    namesakes = defaultdict(list)
    for path in walk(source):
        namesakes[path.parent, name_key(path.stem)].append(path)
    for paths in namesakes.values():
        if audio := _preferred(paths, audio_files.CORPUS_SUFFIXES):
            with failures.caught():
                recordings.append(_paired(audio.relative_to(source).as_posix(), audio, paths))
    return recordings


def _paired(id: str, audio: Path, beside: Iterable[Path], given: Path | None = None) -> Transcribed:
    """`audio` with the `given` transcript, or else with one of the same name `beside` it."""
    Recording.open(audio)
    namesakes = (path for path in beside if name_key(path.stem) == name_key(audio.stem))
    if not (transcript := given or _preferred(namesakes, TRANSCRIPT_SUFFIXES)):
        raise InputError(f"{audio}: no transcript beside it, such as {audio.stem}.txt")
    words = tuple(word.text for word in read_transcript(transcript).words)
    return Transcribed(Utterance(id, audio), words)


def _preferred(paths: Iterable[Path], suffixes: Sequence[str]) -> Path | None:
    by_suffix = {path.suffix.lower(): path for path in paths}
    return next((by_suffix[suffix] for suffix in suffixes if suffix in by_suffix), None)


def cut_recording(encoder: Encoder, recording: Transcribed) -> Segmentation:
    """Cut a recording into utterances of up to 30 s, with their text as it is written."""
    whole, words = recording
    aligner = Aligner(words)
    placements = [Placement(chunk, aligner.place(chunk)) for chunk in _chunks(encoder, whole)]
    check_agreement(whole.id, words, placements)
    utterances = [
        replace(
            whole,
            id=f"{whole.id}@{segment.start:.2f}",
            text=" ".join(words[segment.words.start : segment.words.stop]),
            offset=round(segment.start, 2),
            duration=round(segment.end - segment.start, 2),
        )
        for _, segments in placements
        for segment in segments
    ]
    return Segmentation(recording, utterances, disagreements(words, placements))


def cut_recordings(
    encoder: Encoder, recordings: Sequence[Transcribed], failures: Failures
) -> list[Segmentation]:
    """Cut each recording. One that is unreadable or has the wrong transcript goes to `failures`."""
    done = []
    for recording in recordings:
        with failures.caught():
            done.append(cut_recording(encoder, recording))
            log.info("%s", done[-1].summary())
    return done


def write_disagreements(path: Path, cuts: Sequence[Segmentation]) -> None:
    """Write a table with a row for each disagreement, so that a person can correct the text."""
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["id", "start", "end", "kind", "text", "heard"])
        for each in cuts:
            whole, words = each.recording
            for found in each.disagreements:
                text = " ".join(words[found.words.start : found.words.stop])
                times = f"{found.start:.2f}", f"{found.end:.2f}"
                table.writerow([one_cell(whole.id), *times, found.kind, text, found.greedy])
    if any(each.disagreements for each in cuts):
        log.info("The disagreements are in %s", path)


def _chunks(encoder: Encoder, whole: Utterance) -> list[GreedyChunk]:
    """The recording's greedy words. They are cached, so that a second run encodes nothing again."""

    def encode() -> list[GreedyChunk]:
        blocks = track(whole.stream(), "seconds encoded")
        return [chunk for _, chunk in encode_greedily(encoder, blocks, whole.offset)]

    stored = TypeAdapter(list[GreedyChunk])
    name = Path(cache_name(encoder.name, whole, None)).with_suffix(".greedy.json").as_posix()
    return cached(
        name,
        encode,
        write=lambda chunks, path: path.write_bytes(stored.dump_json(chunks)),
        read=lambda path: stored.validate_json(path.read_bytes()),
    )
