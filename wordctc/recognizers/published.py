"""The back ends for recognisers that others have trained, by their `model_type`."""

from collections.abc import Callable
from functools import partial

from wordctc.encoders.config import WAV2VEC2, EncoderConfig
from wordctc.encoders.parakeet import Parakeet
from wordctc.errors import InputError, needing_pytorch
from wordctc.recognizers.autoregressive import Autoregressive
from wordctc.recognizers.backend import Backend
from wordctc.recognizers.ctc import GreedyCtc
from wordctc.recognizers.transducer import Transducer
from wordctc.runtime.hub import MissingFileError, read_settings, read_tokenizer

Opener = Callable[[str, str | None, str], Backend]  # takes a source, its revision and a device


def _tdt(source: str, revision: str | None, device: str) -> Backend:
    encoder = Parakeet(source, revision, device, precise=True)
    decoder = partial(Transducer, source, revision)
    return Autoregressive(encoder, read_tokenizer(source, revision), decoder, lead=0.05)


def _whisper(source: str, revision: str | None, device: str) -> Backend:
    with needing_pytorch(source):
        from wordctc.encoders.whisper import Whisper
        from wordctc.recognizers.whisper.decoder import WhisperDecoder

    encoder = Whisper(source, revision, device, padded=True)
    tokenizer = read_tokenizer(source, revision)

    def decoder() -> WhisperDecoder:
        settings = read_settings(source, revision, "generation_config.json")
        return WhisperDecoder(encoder.network().decoder, tokenizer, settings)

    return Autoregressive(encoder, tokenizer, decoder, lead=0.07)


def _wav2vec2(source: str, revision: str | None, device: str) -> Backend:
    with needing_pytorch(source):
        from wordctc.encoders.wav2vec2 import Wav2Vec2

    return GreedyCtc(Wav2Vec2(source, revision, device, greedy=True))


BACKENDS: dict[str, Opener] = {
    "parakeet_tdt": _tdt,
    "whisper": _whisper,
    "parakeet_ctc": lambda *model: GreedyCtc(Parakeet(*model)),
    **dict.fromkeys(WAV2VEC2, _wav2vec2),
}


def backend_for(config: EncoderConfig) -> Opener:
    """Return the function that opens a `transformers` model. One that writes no text is refused."""
    try:
        settings = read_settings(config.source, config.revision)
    except MissingFileError:
        settings = {}
    kind, classes = settings.get("model_type"), str(settings.get("architectures"))
    textless = "Classification" in classes or (kind in WAV2VEC2 and "ForCTC" not in classes)
    if kind in BACKENDS and not textless:
        return BACKENDS[kind]
    lack = " that writes no text" if kind in BACKENDS else ""
    what = f"a {kind} model{lack}" if kind else "no recogniser"
    raise InputError(
        f"{config.source} is {what}; expected a wordctc model, Parakeet TDT, Whisper, or a CTC "
        f"model of one of these kinds: Parakeet, {', '.join(WAV2VEC2)}"
    )
