"""Kaldi data folders: `wav.scp`, and any of `text`, `segments`, `utt2spk` and the CTM's names."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from wordctc.corpus.audio_files import Recording
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import read_table, seconds, span
from wordctc.corpus.folders import locate
from wordctc.corpus.utterance import Utterance
from wordctc.corpus.wav_commands import Excerpt, parse_command
from wordctc.errors import InputError
from wordctc.progress import track

TO_THE_END = re.compile(r"-1(\.0*)?")  # as a segment's end


class _Segment(NamedTuple):
    """A line of `segments`. Its times and channel are relative to its `wav.scp` entry."""

    recording: str
    offset: float = 0.0
    duration: float | None = None
    channel: int | None = None


@dataclass(frozen=True)
class _Source:
    """One `wav.scp` entry."""

    recording: Recording
    excerpt: Excerpt
    whole: Utterance

    def utterance(self, where: str, segment: _Segment) -> Utterance:
        excerpt, channel = self.excerpt.trimmed(where, segment.offset, segment.duration), None
        self.recording.check_start(where, excerpt.start)
        if segment.channel is not None:
            channel = _channel(where, self.recording, excerpt.picked(where, segment.channel))
        return replace(
            self.whole,
            offset=excerpt.start,
            duration=excerpt.duration,
            channel=self.whole.channel if channel is None else channel,
        )


def read_kaldi(folder: Path, failures: Failures) -> list[Utterance]:
    """The utterances in the order of `segments`, or else of `wav.scp`.

    The channel comes from a fifth column of `segments`, a command or `reco2file_and_channel`.
    Failing those, the channels are mixed.
    """
    sources = read_table(folder / "wav.scp")
    texts, segments, speakers, names = (
        read_table(folder / name) if (folder / name).exists() else {}
        for name in ("text", "segments", "utt2spk", "reco2file_and_channel")
    )
    sides: dict[str, _Source | None] = dict.fromkeys(sources)
    for id, (where, line) in track(sources.items(), "Checking audio"):
        with failures.caught():
            sides[id] = _source(id, where, line, folder, names.get(id))

    utterances = []
    for id, (where, line) in (segments or sources).items():
        with failures.caught():
            segment = _segment(where, line) if segments else _Segment(id)
            if segment.recording not in sides:
                raise InputError(f"{where}: wav.scp has no recording {segment.recording}")
            if texts and id not in texts:
                raise InputError(f"{where}: {id} has no line in {folder / 'text'}")
            if side := sides[segment.recording]:
                text = texts[id][1] if texts else None
                speaker = speakers[id][1] if id in speakers else None
                part = side.utterance(where, segment)
                utterances.append(replace(part, id=id, text=text, speaker=speaker))
    for id, (where, _) in texts.items():
        if id not in (segments or sources):
            failures.add(f"{where}: {id} has no line in {'segments' if segments else 'wav.scp'}")
    return utterances


def _source(id: str, where: str, line: str, folder: Path, names: tuple[str, str] | None) -> _Source:
    """A `wav.scp` entry, under the names that `reco2file_and_channel` gives it."""
    excerpt = parse_command(where, line) if line.endswith("|") else Excerpt(line)
    recording = _opened(locate(where, excerpt.file, folder))
    whole = Utterance(id, recording.path, channel=_channel(where, recording, excerpt), recording=id)
    if names:
        if len(fields := names[1].split()) != 2:
            raise InputError(f"{names[0]}: expected `recording file channel`")
        whole = replace(whole, recording=fields[0], channel_name=fields[1])
        if recording.channels > 1 and not excerpt.mono:
            whole = replace(whole, channel=recording.channel(fields[1]))
    return _Source(recording, excerpt, whole)


def _opened(path: Path) -> Recording:
    """Open `path`. For a SPHERE file that is unreadable (shorten), open the WAV beside it."""
    try:
        return Recording.open(path)
    except InputError:
        if path.suffix.lower() != ".sph" or not path.with_suffix(".wav").is_file():
            raise
        return Recording.open(path.with_suffix(".wav"))


def _channel(where: str, recording: Recording, excerpt: Excerpt) -> int | None:
    """The index of the channel to read. It is None for a mix, and for a mono file."""
    if (excerpt.channel or 0) >= recording.channels:
        raise InputError(
            f"{where}: no such channel in {recording.path}, which has {recording.channels}; "
            "`segments` counts them from 0, and sph2pipe and sox from 1"
        )
    return excerpt.channel if recording.channels > 1 else None


def _segment(where: str, line: str) -> _Segment:
    fields = line.split()
    if len(fields) not in (3, 4):
        raise InputError(f"{where}: expected `utterance recording start end [channel]`")
    name, start, end, *more = fields
    if more and not re.fullmatch(r"\d{1,4}", more[0]):
        raise InputError(f"{where}: the channel must be a number from 0, not {more[0][:20]!r}")
    channel = int(more[0]) if more else None
    if TO_THE_END.fullmatch(end):
        return _Segment(name, seconds(where, "the start", start), None, channel)
    first, last = span(where, start, end)
    return _Segment(name, first, round(last - first, 6), channel)
