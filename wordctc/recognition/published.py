"""`PublishedRecognizer`: a recogniser that someone else trained, with wordctc's added words."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NoReturn

import torch
from tokenizers import Tokenizer

from wordctc.concurrency import Lazy
from wordctc.decoding.biasing.verifier import TrainedVerifier, Verifier, VerifierConfig
from wordctc.decoding.decoder import Decoder
from wordctc.decoding.languages import UNKNOWN, Language
from wordctc.decoding.published.forced_pass import decode_tokens
from wordctc.decoding.published.forcing import Decoding
from wordctc.decoding.published.greedy_ctc import decode_ctc
from wordctc.decoding.published.transducer import Transducer
from wordctc.decoding.published.whisper_decoder import WhisperDecoder
from wordctc.decoding.transcript import Transcript
from wordctc.encoders import wav2vec2
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.hub import MissingFileError, read_settings, read_tokenizer
from wordctc.encoders.own_greedy import GreedyWav2Vec2
from wordctc.encoders.parakeet import Parakeet
from wordctc.encoders.plugins import OwnEncoder
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.whisper import WhisperWindow
from wordctc.errors import InputError, UsageError
from wordctc.model import folder as folders
from wordctc.model.head import WordCTC
from wordctc.model.stored import Stored, weights_of
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.recognition.timing import LEAD_SECONDS, TAIL_SECONDS, in_seconds
from wordctc.vocabulary.compiled import Lines

TDT, WHISPER, CTC = "parakeet_tdt", "whisper", "ctc"
VERIFIERS = Path(__file__).with_name("verifiers")  # written by `recipes/published_verifiers.py`
# Seconds by which a word starts before its first token's frames, and ends after its last one's.
SHIFTS = {TDT: (0.05, 0.0), WHISPER: (0.07, 0.0), CTC: (LEAD_SECONDS, TAIL_SECONDS)}


def kind_of(source: str, revision: str | None) -> str:
    """How a `transformers` model decodes."""
    try:
        config = read_settings(source, revision)
    except MissingFileError:
        config = {}
    kind, classes = config.get("model_type"), str(config.get("architectures"))
    if kind == TDT or (kind == WHISPER and "Classification" not in classes):
        return str(kind)
    if kind == "parakeet_ctc" or (kind in wav2vec2.KINDS and "ForCTC" in classes):
        return CTC
    known = kind == WHISPER or kind in wav2vec2.KINDS
    what = f"a {kind} model{' that writes no text' * known}" if kind else "no recogniser"
    raise InputError(
        f"{source} is {what}; expected a wordctc model, Parakeet TDT, Whisper, or a CTC model of "
        f"one of these kinds: Parakeet, {', '.join(wav2vec2.KINDS)}"
    )


def stored_verifier(kind: str) -> Stored[TrainedVerifier]:
    """The files of the verifier for a kind of decoder."""
    return Stored(kind, 1, VerifierConfig, TrainedVerifier)


class PublishedRecognizer(Recognizer):
    """Its text is the recogniser's own. Of `head`, it uses the character RNN and the words."""

    def __init__(self, head: WordCTC, encoder: EncoderConfig, device: str = "cpu") -> None:
        super().__init__(head, encoder, device)
        self._source = encoder.source, encoder.revision
        # As with the encoder, editing the vocabulary needs none of them.
        self.kind = Lazy(partial(kind_of, *self._source))
        self.tokenizer: Lazy[Tokenizer] = Lazy(partial(read_tokenizer, *self._source))
        self._own_decoder = Lazy(self._open_decoder)
        self._verifier = Lazy(self._open_verifier)

    @property
    def languages(self) -> Collection[str]:
        return () if self.kind() == CTC else self._own_decoder().languages

    def files(self) -> dict[str, bytes]:
        head = self.head
        config = folders.ModelConfig(
            folders.FORMAT, self.encoder_config, head.input_dim, head.config, published=True
        )
        weights = {folders.WEIGHTS: weights_of(head)}
        return folders.model_files(config, head.lexicon, head.added, weights)

    def decoder(self, options: Options, add_words: Lines = ()) -> Decoder:
        if options.language:
            Language.named(options.language).check(self.languages)
        given = {"a beam": options.beam, "an n-gram model": options.lm}
        for option in filter(given.get, given):
            self.require_word_head(option)
        if not options.rescore:
            self.require_word_head("decoding with no rescoring")
        decoder = replace(self.head.decoder(True, add_words), boost=options.boost or 0.0)
        return decoder if self.kind() == CTC else replace(decoder, verifier=self._verifier())

    @torch.no_grad()
    def decode(
        self, frames: Frames, decoder: Decoder, offset: float = 0.0, language: Language = UNKNOWN
    ) -> Transcript:
        if not len(frames):
            return Transcript()
        if subwords := self.encoder.subwords:
            return self._timed(decode_ctc(subwords, frames.log_probs, decoder), frames, offset)
        return self.write(self.decoding(frames, language), frames, decoder, offset)

    def decoding(self, frames: Frames, language: Language = UNKNOWN) -> Decoding:
        """One chunk, as the transducer or Whisper's decoder has it."""
        return self._own_decoder()(frames, language)

    def write(
        self, decoding: Decoding, frames: Frames, decoder: Decoder, offset: float = 0.0
    ) -> Transcript:
        """Its words, with the decoder's entries among them."""
        written = decode_tokens(decoding, self.tokenizer(), decoder)
        return self._timed(replace(written, language=decoding.language), frames, offset)

    def run_head(self, frames: Frames, offset: float = 0.0) -> NoReturn:
        self.require_word_head("the acoustic view of words")

    def require_word_head(self, purpose: str) -> NoReturn:
        name = self.encoder_config.source
        raise UsageError(f"{purpose} needs a wordctc model, and {name} is a published recogniser")

    def _timed(self, transcript: Transcript, frames: Frames, offset: float) -> Transcript:
        times = (frames.times + offset).tolist()
        return in_seconds(transcript, times, self.encoder.frame_seconds, SHIFTS[self.kind()])

    def _prepare(self, decoder: Decoder) -> None:
        if self.kind() != CTC:
            self.tokenizer()
            self._own_decoder()

    def _open_encoder(self, own: OwnEncoder | None) -> Encoder:
        if self.kind() == WHISPER:
            return WhisperWindow(*self._source, self.device)
        if self.kind() == TDT:
            return Parakeet(*self._source, self.device, fine=True)
        if read_settings(*self._source)["model_type"] in wav2vec2.KINDS:
            return GreedyWav2Vec2(*self._source, self.device)
        return self.encoder_config.open(self.device)

    def _open_verifier(self) -> Verifier:
        return stored_verifier(self.kind()).read(VERIFIERS).alone

    def _open_decoder(self) -> Transducer | WhisperDecoder:
        if isinstance(self.encoder, WhisperWindow):
            settings = read_settings(*self._source, "generation_config.json")
            return WhisperDecoder(self.encoder.network().decoder, self.tokenizer(), settings)
        return Transducer(*self._source)
