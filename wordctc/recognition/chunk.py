"""From one chunk of speech to its words. Files, streams and the server all come this way."""

from dataclasses import dataclass, replace
from typing import Protocol

from wordctc.audio.chunks import Chunk
from wordctc.decoding.languages import UNKNOWN, Language
from wordctc.decoding.transcript import Transcript
from wordctc.encoders.encoding import encode_chunk
from wordctc.encoders.protocol import Encoder, Frames


class Decode(Protocol):
    """The words of some frames, at those frames' times. It keeps no state."""

    def __call__(self, frames: Frames, /, *, language: Language = ...) -> Transcript: ...


@dataclass(frozen=True)
class History:
    """What a recording's earlier chunks leave for the next one."""

    language: Language = UNKNOWN


def recognize_chunk(
    encoder: Encoder, decode: Decode, chunk: Chunk, history: History, frames: Frames | None = None
) -> tuple[Transcript, History]:
    """A chunk's words, and the history for the next. Give its `frames` if they are at hand."""
    frames = encode_chunk(encoder, chunk) if frames is None else frames
    transcript = decode(frames, language=history.language)
    if transcript.language and not history.language.fixed:
        history = replace(history, language=Language(transcript.language))
    return transcript, history
