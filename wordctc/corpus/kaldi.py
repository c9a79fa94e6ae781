"""Kaldi data folders: `wav.scp`, and any of `text`, `segments`, `utt2spk` and the CTM's names."""

import re
from functools import cache
from pathlib import Path

from wordctc.corpus.audio_files import Recording
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import read_table
from wordctc.corpus.folders import locate
from wordctc.corpus.utterance import Utterance
from wordctc.corpus.wav_commands import CHANNEL_NUMBERS, Excerpt, parse_command
from wordctc.errors import InputError
from wordctc.progress import track

TO_THE_END = re.compile(r"-1(\.0*)?")  # as a segment's end


def read_kaldi(folder: Path, failures: Failures) -> list[Utterance]:
    """The utterances of `folder` in the order of `segments`, or else of `wav.scp`.

    The channel comes from a fifth column of `segments`, a command or `reco2file_and_channel`.
    Failing those, the channels are mixed. A bad line is added to `failures` and left out.
    """
    sources = read_table(folder / "wav.scp")
    texts, segments, speakers, sides = (
        read_table(folder / name) if (folder / name).exists() else {}
        for name in ("text", "segments", "utt2spk", "reco2file_and_channel")
    )
    open_source = cache(_source)  # many segments share a recording
    utterances = []
    for id, (where, line) in track((segments or sources).items(), "Checking audio"):
        with failures.caught():
            source, *times = line.split() if segments and line else [id]
            if segments and len(times) not in (2, 3):
                raise InputError(f"{where}: expected `utterance recording start end [channel]`")
            if source not in sources:
                raise InputError(f"{where}: wav.scp has no recording {source}")
            if texts and id not in texts:
                raise InputError(f"{where}: {id} has no line in {folder / 'text'}")
            audio, excerpt = open_source(*sources[source], folder)
            excerpt = _segment(where, excerpt, *times) if segments else excerpt
            audio.check_start(where, excerpt.start)
            channel = _channel(where, audio, excerpt)
            recording, side = _side(*sides[source]) if source in sides else (source, None)
            if side and audio.channels > 1 and not excerpt.mono:
                channel = audio.channel(side)
            text, speaker = (table[id][1] if id in table else None for table in (texts, speakers))
            cut = excerpt.start, excerpt.duration, channel
            utterances.append(Utterance(id, audio.path, text, *cut, speaker, recording, side))
    for id, (where, _) in texts.items():
        if id not in (segments or sources):
            failures.add(f"{where}: {id} has no line in {'segments' if segments else 'wav.scp'}")
    return utterances


def _source(where: str, line: str, folder: Path) -> tuple[Recording, Excerpt]:
    """The file that a line of `wav.scp` reads, and the part of it that the line stands for."""
    excerpt = parse_command(where, line) if line.endswith("|") else Excerpt(line)
    recording = _opened(locate(where, excerpt.file, folder))
    _channel(where, recording, excerpt)  # so that a wrong channel is blamed on this line
    return recording, excerpt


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
        problem = f"no such channel in {recording.path}, which has {recording.channels}"
        raise InputError(f"{where}: {problem}; {CHANNEL_NUMBERS}")
    return excerpt.channel if recording.channels > 1 else None


def _segment(where: str, whole: Excerpt, start: str, end: str, channel: str = "") -> Excerpt:
    """The part of a `wav.scp` entry, `whole`, that a line of `segments` selects."""
    if not re.fullmatch(r"\d{0,4}", channel):
        raise InputError(f"{where}: the channel must be a number from 0, not {channel[:20]!r}")
    part = whole.trimmed(where, start, "" if TO_THE_END.fullmatch(end) else end)
    return part.picked(where, int(channel)) if channel else part


def _side(where: str, line: str) -> list[str]:
    """What a CTM calls the file and the channel, from a line of `reco2file_and_channel`."""
    if len(names := line.split()) != 2:
        raise InputError(f"{where}: expected `recording file channel`")
    return names
