"""The one way from audio to transcripts: read, cut at pauses, encode, decode, join.

All the inputs make one stream of chunks, so the encoder never waits at the end of a recording.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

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
from wordctc.recognition.decoder import Decoder, Options
from wordctc.recognition.inputs import UNNAMED
from wordctc.text.transcript import Origin, Transcript
from wordctc.writing.readable import Style
from wordctc.writing.speakers import SpeakerTurn, with_speakers
from wordctc.writing.turns import merged_sides
from wordctc.writing.writers import Result


@dataclass(frozen=True)
class Input:
    """An utterance to transcribe, with all that its transcript depends on."""

    utterance: Utterance
    source: audio.Source
    decoder: Decoder
    options: Options = field(default_factory=Options)
    style: Style = field(default_factory=Style)
    speakers: Sequence[SpeakerTurn] = ()
    show_progress: bool = False
    on_chunk: Callable[[Utterance, Transcript], object] | None = None  # ahead of the whole result

    def channels(self) -> Sequence[int | None]:
        """The channels to transcribe separately. None stands for their mix."""
        if self.options.channels == "mix" or self.utterance.channel is not None:
            return [self.utterance.channel]
        return range(Recording.describe(self.source, self.utterance.track).channels)

    def blocks(self, channel: int | None) -> Iterable[audio.Samples]:
        """The samples of one of `channels`."""
        offset, duration = self.utterance.offset, self.utterance.duration
        blocks = audio.stream(self.source, offset, duration, channel, self.utterance.track)
        if self.show_progress:
            seconds = Recording.describe(self.source, self.utterance.track).seconds
            return track(blocks, "seconds of audio", seconds)
        return blocks


class _Side(NamedTuple):
    """One channel of a job, or the mix of its channels."""

    job: Input
    channel: int | None


# For each job, the stream has each side followed by its chunks and errors, and then the job itself.
_Item = _Side | Chunk | Exception | Input


def run(
    encoder: Encoder, jobs: Iterable[Input], on_error: Callable[[Utterance, Exception], None]
) -> Iterator[Result]:
    """Yield each job's result in order, as soon as it is done.

    A job's failure, of any kind, goes to `on_error`. Unless that raises, the other jobs go on.
    """
    sides: dict[int | None, list[Transcript]] = {}
    faults: list[Exception] = []
    for item, frames in _with_frames(encoder, _stream(jobs, cutting_for(encoder))):
        match item:
            case _Side(job, channel):
                sides[channel], history = [], History(job.decoder.language)
            case Chunk():
                try:
                    found, history = recognize_chunk(job.decoder.backend, item, history, frames)
                    sides[channel].append(job.decoder.vocabulary.apply(*found))
                except Exception as error:
                    faults.append(error)
                if job.on_chunk and not faults:
                    job.on_chunk(job.utterance, sides[channel][-1].on_channel(channel))
            case Exception():
                faults.append(item)
            case Input() as job:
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
    given = None if source is None else audio.source_of(source, sample_rate)
    return Result(Utterance(path or UNNAMED, Path(path or UNNAMED), track=track), transcript, given)


def _stream(jobs: Iterable[Input], cutting: Cutting) -> Iterator[_Item]:
    held = lru_cache(maxsize=1)(reopenable)  # a manifest may name one pipe on line after line
    for job in jobs:
        try:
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
        yield job


def _with_frames(encoder: Encoder, items: Iterator[_Item]) -> Iterator[tuple[_Item, Frames | None]]:
    """Yield each item, with its frames if it is a chunk that could be encoded ahead."""
    waiting = deque[_Item]()

    def noted() -> Iterator[_Item]:
        for item in items:
            waiting.append(item)
            yield item

    while True:
        try:
            for done in encode_chunks(encoder, noted()):
                yield waiting.popleft(), done if isinstance(done, Frames) else None
            return
        except Exception as error:
            # If the encoder cannot even be opened, no job can be done.
            if isinstance(error, InputError | OSError) or not waiting:
                raise
        # A batch does not say which chunk was at fault, so `recognize_chunk` encodes each alone.
        while waiting:
            yield waiting.popleft(), None


def _result(job: Input, sides: dict[int | None, list[Transcript]]) -> Result:
    nbest = job.options.width or 0
    joined = (Transcript.join(parts, nbest).on_channel(c) for c, parts in sides.items())
    finished = [job.style(with_speakers(side, job.speakers)) for side in joined]
    whole = merged_sides(finished) if job.options.channels == "split" else finished[0]
    whole = with_origin(whole, job.decoder, job.source, job.utterance.track)
    return Result(job.utterance, whole, job.source)
