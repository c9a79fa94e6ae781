"""A frozen encoder's frames, computed once for each utterance and then read from disk."""

from collections.abc import Callable, Iterator

import numpy as np

from wordctc.audio import Samples
from wordctc.audio.chunks import Chunk, sound_chunks
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import cutting_for, encode_chunks
from wordctc.encoders.parakeet import Parakeet
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subword_layer import Layered
from wordctc.errors import AudioError
from wordctc.files import fingerprint
from wordctc.nn.forward import Floats
from wordctc.runtime.cache import Arrays, cached_arrays

Distort = Callable[[Samples], Samples] | None  # its `repr` is a cache key, so must say all it does

FRAMES_VERSION = 3  # raise it whenever the cutting of audio or the stored tensors change


def cached_frames(encoder: Encoder, utterance: Utterance, distort: Distort = None) -> Frames:
    """The frames that `encoder` gives for `utterance`, after `distort` has changed its samples."""

    def encode() -> Arrays:
        if isinstance(encoder, Layered):
            frames = encoder.on(cached_frames(encoder.base, utterance, distort))
        else:
            chunks = chunks_of(encoder, utterance, distort)
            frames = Frames.join(list(encode_chunks(encoder, chunks)))
        return _in_precision(vars(frames), np.float16)

    stored = cached_arrays(cache_name(encoder.name, utterance, distort), encode)
    return Frames(**_in_precision(stored, np.float32))


def _in_precision(frames: Arrays, dtype: type[np.floating]) -> Arrays:
    """Convert all the fields of `Frames` but the times, which need double precision."""
    return {k: np.ascontiguousarray(v, None if k == "times" else dtype) for k, v in frames.items()}


def cached_low_states(encoder: Parakeet, utterance: Utterance, distort: Distort = None) -> Floats:
    """The `low` states (T, dim) of `cached_frames`, for which only the low layers have to run."""

    def encode() -> Arrays:
        parts = [encoder.low_states(c.samples) for c in chunks_of(encoder, utterance, distort)]
        return {"low": np.concatenate([np.zeros((0, encoder.dim)), *parts], dtype=np.float16)}

    stored = cached_arrays(cache_name(f"{encoder.name}-low", utterance, distort), encode)
    return stored["low"].astype(np.float32)


def chunks_of(encoder: Encoder, utterance: Utterance, distort: Distort) -> Iterator[Chunk]:
    """Read `utterance`, apply any `distort`, and cut it as `encoder` needs."""
    blocks = utterance.stream() if distort is None else [distort(utterance.read())]
    return sound_chunks(blocks, cutting_for(encoder))


def cache_name(encoder: str, utterance: Utterance, distort: Distort) -> str:
    """The file, within the cache, for what the encoder of that name makes of an utterance."""
    stretch = (float(utterance.offset), utterance.duration, utterance.channel)
    track = () if utterance.track is None else (utterance.track,)
    try:
        key = fingerprint(FRAMES_VERSION, utterance.path, stretch, distort, *track)
    except OSError as error:
        raise AudioError(f"{utterance.path}: cannot read audio: {error.strerror}") from error
    return f"frames/{encoder}/{key[:2]}/{key[2:]}.safetensors"
