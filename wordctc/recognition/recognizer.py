"""`Recognizer`: an encoder and a word head, from audio to a transcript."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from numpy.typing import ArrayLike

from wordctc import audio
from wordctc.decoding.ngram import NgramModel
from wordctc.decoding.rescoring import Rescorer
from wordctc.decoding.search import Search
from wordctc.decoding.transcript import Transcript
from wordctc.embedding.frames import Shares
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.devices import check_device
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.plugins import OwnEncoder, offer
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import InputError, UsageError
from wordctc.files import AnyPath
from wordctc.model.added import AddReport
from wordctc.model.folder import DEFAULT_MODEL, Model, read_model, save_model
from wordctc.model.head import WordCTC
from wordctc.model.subword_layer import Layered, SubwordLayer
from wordctc.recognition.timing import Clock
from wordctc.settings import require
from wordctc.text.wordlist import MAX_BOOST, Entry

log = logging.getLogger(__name__)

BEAM_WITH_LM = 16
MAX_BEAM = 1000


def load(
    model: AnyPath | None = None,
    device: str = "cpu",
    *,
    encoder: OwnEncoder | None = None,
) -> "Recognizer":
    """The default English model, or the one in a folder, which may need your own `encoder`."""
    check_device(device)
    head, config, layer = read_model(DEFAULT_MODEL if model is None else Path(model))
    if encoder is not None:
        source = offer(encoder)
        config = config or EncoderConfig(source, input="hidden")
        if config.source != source:
            raise InputError(f"expected the model's own encoder, {config.source}; got {source}")
    if config is None:
        raise InputError(f"{model}: a head with no encoder; use WordCTC.load, or give encoder=")
    return Recognizer(head, config, device, layer)


@dataclass(frozen=True)
class Options:
    """How to search; `Recognizer.transcribe` explains each."""

    rescore: bool = True
    boost: float | None = None
    beam: int | None = None
    lm: NgramModel | None = None

    def __post_init__(self) -> None:
        require(self.beam is None or 1 <= self.beam <= MAX_BEAM, f"the beam is 1 to {MAX_BEAM}")
        require(abs(self.boost or 0) <= MAX_BOOST, f"the boost is a number within ±{MAX_BOOST:g}")


@dataclass(frozen=True)
class Hearing:
    """One piece of speech, after everything that does not depend on the words."""

    shares: Shares  # a batch of one
    rescorer: Rescorer | None
    clock: Clock


class Recognizer:
    """Made by `wordctc.load`. Only the encoder runs on `device`: the head is small."""

    def __init__(
        self,
        head: WordCTC,
        encoder: EncoderConfig,
        device: str = "cpu",
        layer: SubwordLayer | None = None,
    ) -> None:
        self.head, self.encoder_config, self.device, self.layer = head, encoder, device, layer
        self.stored = Model(head, encoder, layer)

    @cached_property
    def encoder(self) -> Encoder:
        """Opened on first use, so that editing the vocabulary needs no download."""
        config, layer = self.encoder_config, self.layer
        encoder = config.open(self.device)
        expected = layer.config.input_dim if layer else self.head.input_dim
        if (given := encoder.dim if layer else config.input_dim(encoder)) != expected:
            raise InputError(
                f"expected an encoder with frames of size {expected}; {config.source} has {given}"
            )
        return Layered(encoder, layer) if layer else encoder

    def add_words(self, entries: Iterable[str | Entry]) -> AddReport:
        """Add lines of a word list, such as `"Nguyễn = win :2"`. No weight changes."""
        return self.head.add_words(entries)

    def remove_words(self, words: Iterable[str]) -> list[str]:
        """Take added words out again, and return those that were there."""
        return self.head.remove_words(words)

    def save(self, folder: AnyPath, overwrite: bool = False) -> None:
        """Write a model folder, with the added words."""
        save_model(Path(folder), self.stored, overwrite)

    def transcribe(
        self,
        source: AnyPath | ArrayLike,
        sample_rate: int | None = None,
        *,
        add_words: Iterable[str] = (),
        rescore: bool = True,
        boost: float | None = None,
        beam: int | None = None,
        lm: NgramModel | None = None,
    ) -> Transcript:
        """Transcribe an audio file, or an array of samples at `sample_rate` Hz.

        `add_words` holds for this call alone. `boost` replaces the one chosen from the number of
        added words. `beam` searches with so many hypotheses, and returns them as `nbest`.
        """
        if isinstance(source, str | os.PathLike):
            if sample_rate is not None:
                raise UsageError("sample_rate is for arrays; a file says its own")
            blocks: Iterable[audio.Samples] = audio.stream(Path(source))
            blocks = audio.as_far_as_possible(blocks, log.warning)
        elif sample_rate is None:
            raise UsageError("an array of samples needs sample_rate=")
        else:
            blocks = [audio.from_array(source, sample_rate)]
        search = self.search(Options(rescore, boost, beam, lm), add_words)
        return self.decode(encode_speech(self.encoder, blocks), search)

    # What follows is for the commands, training and benchmarks, which bring their own frames.

    def search(self, options: Options, add_words: Iterable[str] = ()) -> Search:
        """The search that `transcribe` runs for these arguments."""
        extra = self.head.added.extra(add_words)
        search = self.head.search(options.rescore and self.encoder.subwords is not None, extra)
        beam = options.beam or (BEAM_WITH_LM if options.lm else None)
        return replace(search, boost=options.boost, beam=beam, lm=options.lm)

    def decode(self, pieces: Iterable[Frames], search: Search, offset: float = 0.0) -> Transcript:
        """The words of consecutive pieces, the first of which starts at `offset` seconds."""
        heard = (self.hear(frames, offset) for frames in pieces)
        parts = (search(h.shares, h.rescorer).retimed(h.clock) for h in heard if h)
        return Transcript.join(parts, search.beam or 0)

    @torch.no_grad()
    def hear(self, frames: Frames, offset: float = 0.0) -> Hearing | None:
        """Run the head's spoken view on one piece; None if there is nothing in it."""
        inputs, kept = self.encoder_config.head_input(self.encoder, frames)
        if not len(kept):
            return None
        inputs = inputs[None].to(self.head.log_scale.device)
        (shares,) = self.head.shares(inputs, torch.tensor([len(kept)])).apart()
        stride, subwords = self.head.spoken.stride, self.encoder.subwords
        kept, times = kept[::stride], frames.times + offset
        seconds = self.encoder.frame_seconds
        limits = float(times[0]), float(times[-1]) + seconds
        clock = Clock(times[kept].tolist(), (times[kept] + stride * seconds).tolist(), limits)
        rescorer = Rescorer(subwords, frames.log_probs, kept) if subwords else None
        return Hearing(shares, rescorer, clock)
