"""A frozen encoder's frames, computed once for each utterance and then read from disk."""

from collections.abc import Callable

from safetensors.torch import load, save_file

from wordctc.audio import Samples
from wordctc.audio.chunks import speech_chunks
from wordctc.cache import cached
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.encoding import cutting_for, encode_speech
from wordctc.encoders.protocol import Encoder, Frames, Stacked
from wordctc.errors import AudioError
from wordctc.files import fingerprint

VERSION = 3  # raise it whenever the cutting of audio or the stored tensors change


def cached_frames(
    encoder: Encoder, utterance: Utterance, distort: Callable[[Samples], Samples] | None = None
) -> Frames:
    """The utterance's frames, after `distort`, whose `repr` must say all that it does."""

    def encode() -> Frames:
        if isinstance(encoder, Stacked):
            frames = encoder.on(cached_frames(encoder.base, utterance, distort))
        else:
            blocks = utterance.stream() if distort is None else [distort(utterance.read())]
            frames = Frames.join(list(encode_speech(encoder, blocks)))
        return Frames(
            frames.hidden.half(), frames.log_probs.half(), frames.times, frames.low.half()
        )

    stored = cached(
        cache_name(encoder.name, utterance, distort),
        encode,
        write=lambda frames, path: save_file(vars(frames), path),
        read=lambda path: Frames(**load(path.read_bytes())),
    )
    return Frames(stored.hidden.float(), stored.log_probs.float(), stored.times, stored.low.float())


def cached_chunks(encoder: Encoder, utterance: Utterance) -> list[Frames]:
    """The same frames, in the chunks that transcribing would decode one by one."""
    frames = cached_frames(encoder, utterance)
    return [
        frames[(frames.times >= chunk.times[0]) & (frames.times <= chunk.times[-1])]
        for chunk in speech_chunks(utterance.stream(), cutting_for(encoder))
    ]


def cache_name(encoder: str, utterance: Utterance, distort: object) -> str:
    """The file, within the cache, for what the encoder of that name makes of an utterance."""
    stretch = (float(utterance.offset), utterance.duration, utterance.channel)
    track = () if utterance.track is None else (utterance.track,)
    try:
        key = fingerprint(VERSION, utterance.path, stretch, distort, *track)
    except OSError as error:
        raise AudioError(f"{utterance.path}: cannot read audio: {error.strerror}") from error
    return f"frames/{encoder}/{key[:2]}/{key[2:]}.safetensors"
