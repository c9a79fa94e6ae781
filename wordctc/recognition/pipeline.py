"""The one way from audio to transcripts: read, cut at pauses, encode, decode, join.

All the inputs make one stream of chunks, so the encoder never waits at the end of a recording.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from wordctc import audio
from wordctc.audio.chunks import Chunk, Cutting, speech_chunks
from wordctc.audio.sources import reopenable
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import cutting_for, encode_chunks
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import InputError, TruncatedAudioError
from wordctc.progress import track
from wordctc.recognition.chunk import History, recognize_chunk
from wordctc.recognition.decoder import Decoder
from wordctc.recognition.inputs import UNNAMED, sound_of
from wordctc.text.transcript import Origin, Transcript
from wordctc.writing.readable import Style
from wordctc.writing.speakers import SpeakerTurn, with_speakers
from wordctc.writing.turns import merged_sides
from wordctc.writing.writers import Result


@dataclass(frozen=True)
class Input:
    """An utterance to transcribe, with all that its transcript depends on."""

    utterance: Utterance
    source: audio.Source | Sequence[audio.Samples]  # encoded audio, or each channel's samples
    decoder: Decoder
    nbest: int = 0
    split_channels: bool = False
    style: Style = field(default_factory=Style)
    speakers: Sequence[SpeakerTurn] = ()
    show_progress: bool = False
    on_chunk: Callable[[Utterance, Transcript], object] | None = None  # ahead of the whole result

    def channels(self) -> Sequence[int | None]:
        """The channels to transcribe separately. None stands for their mix."""
        if not self.split_channels or self.utterance.channel is not None:
            return [self.utterance.channel]
        if isinstance(self.source, Sequence):
            return range(len(self.source))
        return range(Recording.describe(self.source, self.utterance.track).channels)

    def blocks(self, channel: int | None) -> Iterable[audio.Samples]:
        """The samples of one of `channels`."""
        if isinstance(self.source, Sequence):
            return [self.source[channel or 0]]
        offset, duration = self.utterance.offset, self.utterance.duration
        blocks = audio.stream(self.source, offset, duration, channel, self.utterance.track)
        if self.show_progress:
            seconds = Recording.describe(self.source, self.utterance.track).seconds
            return track(blocks, "seconds of audio", seconds)
        return blocks


class _Side(NamedTuple):
    """In the stream: the chunks that follow are of this channel."""

    job: Input
    channel: int | None


class _End(NamedTuple):
    """In the stream: the job is over."""

    job: Input


class _Encoded(NamedTuple):
    """In the stream: a chunk that is ready to be decoded."""

    chunk: Chunk
    frames: Frames


_Mark = _Side | _End | Exception


def run(
    encoder: Encoder, jobs: Iterable[Input], on_error: Callable[[Utterance, Exception], None]
) -> Iterator[Result]:
    """Yield each job's result in order, as soon as it is done.

    A job's failure, of any kind, goes to `on_error`. Unless that raises, the other jobs go on.
    """
    sides: dict[int | None, list[Transcript]] = {}
    faults: list[Exception] = []
    for item in _encoded(encoder, _stream(jobs, cutting_for(encoder))):
        match item:
            case _Side(job, channel):
                sides[channel], history = [], History(job.decoder.language)
            case _Encoded(chunk, frames):
                try:
                    heard, history = recognize_chunk(job.decoder.backend, chunk, history, frames)
                    sides[channel].append(job.decoder.vocabulary.apply(*heard))
                except Exception as error:
                    faults.append(error)
                if job.on_chunk and not faults:
                    job.on_chunk(job.utterance, sides[channel][-1].on_channel(channel))
            case Exception():
                faults.append(item)
            case _End(job):
                for fault in faults:
                    on_error(job.utterance, fault)
                if all(isinstance(fault, TruncatedAudioError) for fault in faults):
                    yield _result(job, sides)
                sides, faults = {}, []


def with_origin(
    transcript: Transcript, decoder: Decoder, source: object, track: int | None = None
) -> Transcript:
    """The transcript with its `origin`. Audio that is in memory is not kept alive by it."""
    texts, lists = dict.fromkeys(e.entry for e in transcript.edits), decoder.vocabulary.lists
    found = (next(filter(None, (words.entry(text) for words in lists)), None) for text in texts)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return replace(transcript, origin=Origin(path, track, tuple(filter(None, found))))


def as_result(transcript: Transcript, source: object, sample_rate: int | None) -> Result:
    """What `Transcript.render` writes out: the transcript with its recording's name and audio."""
    path, track, _ = transcript.origin
    given = None if source is None else sound_of(source, sample_rate, bool(transcript.sides))
    return Result(Utterance(path or UNNAMED, Path(path or UNNAMED), track=track), transcript, given)


def failure_message(utterance: Utterance, error: Exception) -> str:
    """One line, which does not blame the recording for a failure of wordctc's own."""
    if isinstance(error, InputError):
        return str(error)
    cause = " ".join([f"{type(error).__name__}:", *str(error).split()])
    return f"{utterance.id}: wordctc itself failed with {cause}"


def _stream(jobs: Iterable[Input], cutting: Cutting) -> Iterator[Chunk | _Mark]:
    held = lru_cache(maxsize=1)(reopenable)  # a manifest may name one pipe on line after line
    for job in jobs:
        try:
            if not isinstance(job.source, Sequence):
                job = replace(job, source=held(job.source))
            for channel in job.channels():
                yield _Side(job, channel)
                faults: list[TruncatedAudioError] = []
                blocks = audio.as_far_as_possible(job.blocks(channel), faults.append)
                for chunk in speech_chunks(blocks, cutting):
                    yield replace(chunk, times=chunk.times + job.utterance.offset)
                yield from faults
        except Exception as error:
            yield error
        yield _End(job)


def _encoded(encoder: Encoder, items: Iterator[Chunk | _Mark]) -> Iterator[_Encoded | _Mark]:
    """`encode_chunks`, with an exception in the place of a chunk that the encoder fails on."""
    waiting: deque[Chunk | _Mark] = deque()

    def noted() -> Iterator[Chunk | _Mark]:
        for item in items:
            waiting.append(item)
            yield item

    def paired(done: Frames | _Mark) -> _Encoded | _Mark:
        item = waiting.popleft()
        return _Encoded(cast(Chunk, item), done) if isinstance(done, Frames) else done

    while True:
        try:
            yield from map(paired, encode_chunks(encoder, noted()))
            return
        except (InputError, OSError):  # the encoder cannot be opened, so no job can be done
            raise
        except Exception:
            if not waiting:
                raise
        while waiting:  # one at a time, since a batch does not say which chunk was at fault
            try:
                yield from map(paired, encode_chunks(encoder, [waiting[0]]))
            except Exception as error:
                waiting.popleft()
                yield error


def _result(job: Input, sides: dict[int | None, list[Transcript]]) -> Result:
    joined = (Transcript.join(parts, job.nbest).on_channel(c) for c, parts in sides.items())
    finished = [job.style(with_speakers(side, job.speakers)) for side in joined]
    whole = merged_sides(finished) if job.split_channels else finished[0]
    whole = with_origin(whole, job.decoder, job.source, job.utterance.track)
    return Result(job.utterance, whole, job.source)
