"""Reading and recognising the clips from which a word is taught by voice."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from numpy.typing import ArrayLike

from wordctc import audio
from wordctc.audio.sources import is_array
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import encode_speech
from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.recognition.decoder import Decoder
from wordctc.settings import require
from wordctc.text.languages import ANY_LANGUAGE, ENGLISH, Language
from wordctc.text.wordlist import Entry, parse_entry
from wordctc.vocabulary.teaching import take_of, taught

Stretch = tuple[AnyPath, float, float]  # a recording, and the seconds of the word's start and end
Clip = AnyPath | bytes | BinaryIO | ArrayLike | Stretch | Utterance

MAX_CLIPS = 100
CLIP_SECONDS = 15.0  # the longest clip, including its silence
CONTEXT_SECONDS = 5.0  # the audio that is encoded on each side of a stretch


class _ReadClip(NamedTuple):
    """A clip's samples, with the speech around it if it is a stretch."""

    name: str
    samples: audio.Samples
    start: float = 0.0  # seconds into `samples`
    end: float = float("inf")


def taught_entry(
    decoder: Decoder, text: str, clips: Clip | Iterable[Clip], sample_rate: int | None
) -> Entry:
    """Return the entry for the word-list line `text`, with the pronunciation in `clips`."""
    read, entry = _read_clips(clips, sample_rate), parse_entry(text)
    rows, takes = decoder.vocabulary.rows, []
    # One word is too little to detect a language from, and TDT might write it in Cyrillic.
    latin = Language(ENGLISH, fixed=True) if ENGLISH in decoder.backend.languages else ANY_LANGUAGE
    for name, samples, start, end in read:
        chunks = encode_speech(decoder.backend.encoder, [samples])
        hypotheses = (decoder.backend.recognize(frames, latin) for frames in chunks)
        takes.append(take_of(name, hypotheses, start, end, rows))
    return taught(entry, takes, rows)


def _read_clips(given: Any, sample_rate: int | None) -> list[_ReadClip]:
    """Read one clip or several. `sample_rate` applies to those that are arrays."""
    is_one = not is_array(given) or hasattr(given, "shape")
    is_one = is_one or _is_stretch(given) or not isinstance(given, Iterable)
    given = [given] if is_one else list(given)
    require(0 < len(given) <= MAX_CLIPS, f"expected 1 to {MAX_CLIPS} clips; got {len(given)}")
    return [_read(clip, number, sample_rate) for number, clip in enumerate(given, 1)]


def _is_stretch(clip: object) -> bool:
    return isinstance(clip, tuple) and len(clip) == 3 and isinstance(clip[2], int | float)


def _read(clip: Any, number: int, sample_rate: int | None) -> _ReadClip:
    if _is_stretch(clip):
        path, start, end = clip
        require(0 <= start < end, f"{path}: a stretch starts at 0 s or later, and before its end")
        clip = Utterance(f"{path} from {start:g} s", Path(path), None, start, end - start)
    if isinstance(clip, Utterance) and clip.duration is not None:
        _refuse_length(clip.id, clip.duration)
        first = max(0.0, clip.offset - CONTEXT_SECONDS)
        start, end = clip.offset - first, clip.offset - first + clip.duration
        around = replace(clip, offset=first, duration=end + CONTEXT_SECONDS)
        return _ReadClip(clip.id, around.read(), start, end)

    if isinstance(clip, Utterance):
        name, samples = clip.id, replace(clip, duration=CLIP_SECONDS + 1).read()
    else:
        source = audio.source_of(clip, sample_rate if is_array(clip) else None)
        name = f"clip {number}" if is_array(clip) else str(source)
        samples = audio.read(source, 0.0, CLIP_SECONDS + 1)
    _refuse_length(name, len(samples) / audio.SAMPLE_RATE)
    return _ReadClip(name, samples)


def _refuse_length(name: str, seconds: float) -> None:
    if seconds > CLIP_SECONDS:
        raise InputError(f"{name}: over {CLIP_SECONDS:g} s long; give the word's start and end")
