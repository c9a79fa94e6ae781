"""Labelling a transcript's words with the speakers that a diariser found."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordctc.corpus.ctm import name_key
from wordctc.corpus.fields import located_lines, seconds
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError, UsageError
from wordctc.files import AnyPath
from wordctc.settings import require
from wordctc.text.transcript import Transcript, Word

log = logging.getLogger(__name__)

FARTHEST_SECONDS = 2.0  # a word that is further than this from every turn gets no speaker
# NIST's RTTM has these kinds of record too, and they hold no speaker's turn.
_OTHER_RECORDS = re.compile(
    "SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|SU|IP|CB|A/P"
)
# Type, recording, channel, start, duration, two unused fields, speaker and one or two scores.
# A speaker's name may hold spaces, as it does once a person has put a real name in.
_SPEAKER = re.compile(
    r"(?i)SPEAKER (\S+) (\S+) (\S+?)\** (\S+?)\** <NA> <NA> ([^<]+?)(?: (?:<NA>|[\d.]+) <NA>"
    r"| (?:<NA> )?(?:<NA>|[\d.]+))"
)


class SpeakerTurn(NamedTuple):
    """A time during which one person speaks, in seconds from the start of the recording."""

    start: float
    end: float
    speaker: str
    channel: str = "1"  # from 1, as RTTM counts


# As a caller gives them: `(start, end, speaker)`.
GivenTurns = Iterable[tuple[float, float, str] | SpeakerTurn]


def turns_by_recording(
    speakers: AnyPath | GivenTurns | Mapping[str, GivenTurns] | None,
    utterances: Iterable[Utterance],
) -> dict[str, list[SpeakerTurn]]:
    """The argument `speakers` of a call, as the turns for each utterance's `recording_key`."""
    wanted = {recording_key(utterance): utterance.id for utterance in utterances}
    if isinstance(speakers, str | os.PathLike):
        speakers = _turns_in_file(Path(speakers), wanted)
    if not isinstance(speakers, Mapping):
        require(not speakers or len(wanted) == 1, "speakers= needs the turns by recording")
        speakers = dict.fromkeys(wanted, speakers or ())
    given = {name_key(name): turns for name, turns in speakers.items()}
    try:
        return {key: sorted(SpeakerTurn(*turn) for turn in given.get(key, ())) for key in wanted}
    except TypeError as error:
        raise UsageError("expected each of the speakers' turns as (start, end, name)") from error


def recording_key(utterance: Utterance) -> str:
    """The name by which an RTTM file knows the utterance's recording."""
    return name_key(utterance.recording or utterance.path.stem)


def with_speakers(transcript: Transcript, turns: Sequence[SpeakerTurn]) -> Transcript:
    """Give each word the speaker whose turn overlaps it most, or else lies nearest to it.

    The `turns` are in order, so a word that two of them cover goes to whoever was speaking first.
    """
    if not turns:
        return transcript
    starts, ends, speakers, channels = map(np.array, zip(*turns, strict=True))  # each (turns,)
    is_by_channel = len(set(channels)) > 1

    def labelled(word: Word) -> Word:
        overlaps = np.minimum(ends, word.end) - np.maximum(starts, word.start)  # negative for a gap
        if is_by_channel and word.channel is not None:
            overlaps = np.where(channels == str(word.channel + 1), overlaps, -np.inf)
        is_near = overlaps[best := overlaps.argmax()] >= -FARTHEST_SECONDS
        return replace(word, speaker=str(speakers[best]) if is_near else None)

    return transcript.with_each_word(labelled)


def _turns_in_file(path: Path, wanted: Mapping[str, str]) -> dict[str, list[SpeakerTurn]]:
    """An RTTM file's turns by recording. `wanted` has an id for each recording's key."""
    found = defaultdict[str, list[SpeakerTurn]](list)
    for where, line in located_lines(path):
        if line.startswith((";", "#")) or _OTHER_RECORDS.fullmatch(line.split()[0].upper()):
            continue
        if not (record := _SPEAKER.fullmatch(" ".join(line.split()))):
            expected = "SPEAKER recording channel start duration <NA> <NA> name <NA> <NA>"
            raise InputError(f"{where}: expected a line of RTTM, `{expected}`")
        recording, channel, start, duration, speaker = record.groups()
        first = seconds(where, "the start", start)
        last = first + seconds(where, "the duration", duration)
        found[name_key(recording)].append(SpeakerTurn(first, last, speaker, channel))
    if len(found) == len(wanted) == 1 and found.keys() != wanted.keys():
        # A diariser that is given samples makes up a name for them, such as "waveform".
        log.warning("%s: taking the turns of %r, the only recording that it names", path, *found)
        return dict(zip(wanted, found.values(), strict=True))
    if missing := [id for key, id in wanted.items() if key not in found]:
        problem = f"{path}: no turns for {len(missing):,} recording(s), such as {missing[0]!r}"
        if found and len(missing) == len(wanted):
            raise InputError(f"{problem}; it names others, such as {next(iter(found))!r}")
        log.warning("%s", problem)
    return found
