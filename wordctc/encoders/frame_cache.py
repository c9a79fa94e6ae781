"""A frozen encoder's frames, computed once for each utterance and then read from disk."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save_file

from wordctc.audio import Samples
from wordctc.audio.chunks import sound_chunks
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import cutting_for, encode_speech
from wordctc.encoders.protocol import Deep, Encoder, Frames, Stacked
from wordctc.errors import AudioError
from wordctc.files import fingerprint
from wordctc.runtime.cache import cached

FRAMES_VERSION = 3  # raise it whenever the cutting of audio or the stored tensors change


def cached_frames(
    encoder: Encoder, utterance: Utterance, distort: Callable[[Samples], Samples] | None = None
) -> Frames:
    """The utterance's frames, after `distort`, whose `repr` must say all that it does."""

    def encode() -> Frames:
        if isinstance(encoder, Stacked):
            return encoder.on(cached_frames(encoder.base, utterance, distort))
        blocks = utterance.stream() if distort is None else [distort(utterance.read())]
        return Frames.join(list(encode_speech(encoder, blocks)))

    stored = cached(
        cache_name(encoder.name, utterance, distort),
        lambda: _in_precision(encode(), np.float16),
        write=lambda frames, path: save_file(vars(frames), path),
        read=lambda path: Frames(**load(path.read_bytes())),
    )
    return _in_precision(stored, np.float32)


def _in_precision(frames: Frames, dtype: type[Any]) -> Frames:
    stored = partial(np.ascontiguousarray, dtype=dtype)
    times = np.ascontiguousarray(frames.times)
    return Frames(stored(frames.hidden), stored(frames.log_probs), times, stored(frames.low))


def cached_low_states(
    encoder: Encoder, utterance: Utterance, distort: Callable[[Samples], Samples] | None = None
) -> NDArray[np.float16]:
    """The `low` of its frames (T, dim) in float16, for which only the low layers have to run."""

    def encode() -> NDArray[np.float16]:
        assert isinstance(encoder, Deep)
        blocks = utterance.stream() if distort is None else [distort(utterance.read())]
        parts = [encoder.low_states(c.samples) for c in sound_chunks(blocks, cutting_for(encoder))]
        return np.concatenate([np.zeros((0, encoder.dim)), *parts], dtype=np.float16)

    return cached(
        cache_name(f"{encoder.name}-low", utterance, distort),
        encode,
        write=lambda states, path: save_file({"low": states}, path),
        read=lambda path: load(path.read_bytes())["low"],
    )


def cache_name(encoder: str, utterance: Utterance, distort: object) -> str:
    """The file, within the cache, for what the encoder of that name makes of an utterance."""
    stretch = (float(utterance.offset), utterance.duration, utterance.channel)
    track = () if utterance.track is None else (utterance.track,)
    try:
        key = fingerprint(FRAMES_VERSION, utterance.path, stretch, distort, *track)
    except OSError as error:
        raise AudioError(f"{utterance.path}: cannot read audio: {error.strerror}") from error
    return f"frames/{encoder}/{key[:2]}/{key[2:]}.safetensors"
