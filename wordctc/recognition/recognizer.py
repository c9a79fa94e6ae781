"""`Recognizer`: an encoder and a word head, from audio to a transcript."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from wordctc import audio, progress
from wordctc.audio.sources import is_array
from wordctc.corpus.failures import Failures
from wordctc.corpus.utterance import Utterance
from wordctc.encoders import plugins
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.head_input import head_input_dim
from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.encoders.parakeet import Parakeet
from wordctc.encoders.plugins import OwnEncoder
from wordctc.encoders.protocol import Encoder
from wordctc.encoders.subword_layer import Layered, StoredLayer
from wordctc.errors import InputError, TruncatedAudioError, in_one_line
from wordctc.files import AnyPath
from wordctc.model.folder import save_model
from wordctc.model.head import Head
from wordctc.recognition import pipeline
from wordctc.recognition.decoder import Channels, Decoder, WithPhones
from wordctc.recognition.decoder import Options as Options
from wordctc.recognition.inputs import UNNAMED, gather, style_of
from wordctc.recognition.mending import mend
from wordctc.recognition.streaming import Session
from wordctc.recognition.teaching import Clip, taught_entry
from wordctc.recognizers.backend import Backend
from wordctc.recognizers.published import backend_for
from wordctc.recognizers.word_head.ngram import NgramModel
from wordctc.recognizers.word_head.search import WordHead
from wordctc.runtime.concurrency import Lazy
from wordctc.settings import require
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.compiled import AddReport, CompiledWords, Lines
from wordctc.vocabulary.phone_model import PhoneModel, phone_layer_for
from wordctc.vocabulary.row_index import EXACT_UP_TO
from wordctc.writing.speakers import GivenTurns, recording_key, turns_by_recording
from wordctc.writing.writers import Result

log = logging.getLogger(__name__)

USUAL_SECONDS = 3.0  # of a short recording

Numbers = Literal["spoken", "digits"]


class Recognizer:
    """Made by `wordctc.load`. Threads may share one. Only the encoder runs on `device`.

    With `published`, the `encoder` is a whole recogniser such as TDT, and the `head` serves only
    to find added words in its transcripts.
    """

    def __init__(
        self,
        head: Head,
        encoder: EncoderConfig,
        device: str = "cpu",
        layer: StoredLayer | None = None,
        phones: PhoneModel | None = None,
        own: OwnEncoder | None = None,
        updates: LowRankUpdates | None = None,
        published: bool = False,
    ) -> None:
        require(not (own and published), f"encoder= has no effect: {encoder.source} has its own")
        self.head, self.encoder_config, self.device, self.layer = head, encoder, device, layer
        self.phones, self.updates = phones, updates
        # Opened on first use, so that editing the vocabulary needs no download.
        self._published = Lazy(self._open_published) if published else None
        self._encoder = Lazy(partial(self._open_encoder, own or plugins.offered(encoder.source)))

    def compile_words(self, lines: Lines) -> CompiledWords:
        """Read a word list's `lines`, or its `Path`, once for `add_words=` of many calls."""
        return self.head.compile_words(lines)

    def add_words(self, entries: Lines) -> AddReport:
        """Add `entries` for all later calls: a list's `Path`, or lines like `"Nguyễn = win :2"`."""
        return self.head.add_words(entries)

    def teach(
        self, text: str, clips: Clip | Iterable[Clip], sample_rate: int | None = None
    ) -> AddReport:
        """Add the word `text` from `clips` in which it is said. The model's weights do not change.

        A clip is anything that `transcribe` takes, or `(path, start, end)` for a stretch of a
        longer recording, in seconds. Arrays of samples need their `sample_rate` in Hz.
        """
        return self.add_words([taught_entry(self.decoder(Options()), text, clips, sample_rate)])

    def remove_words(self, words: Lines) -> list[str]:
        """Take added `words` out again, whatever their case, and return those that were there."""
        return self.head.remove_words(words)

    def save(self, folder: AnyPath, overwrite: bool = False) -> None:
        """Write the model and its added words to `folder`. To replace one, give `overwrite`."""
        save_model(Path(folder), self.files(), overwrite)

    def transcribe(
        self,
        source: AnyPath | bytes | BinaryIO | ArrayLike,
        sample_rate: int | None = None,
        *,
        add_words: Lines = (),
        rescore: bool = True,
        boost: float | None = None,
        beam: int | None = None,
        lm: NgramModel | None = None,
        channels: Channels = "mix",
        track: int | None = None,
        language: str | None = None,
        numbers: Numbers = "spoken",
        fillers: bool = True,
        speakers: AnyPath | GivenTurns | None = None,
    ) -> Transcript:
        """Transcribe one recording.

        Args:
            source: An audio file, as a path, bytes or a binary file object; or an array of samples.
            sample_rate: In Hz, for an array.
            add_words: A word list for this call alone: its `Path`, its lines or `CompiledWords`.
            rescore: False skips the subword layer's check of the word head's words.
            boost: Nats that are added to the log odds of every added word.
            beam: Searches with so many hypotheses, and returns them as `nbest`.
            lm: An n-gram model for that search.
            channels: `split` transcribes each channel separately.
            track: Which of a file's audio tracks to read, from 0.
            language: A code such as `fr`, for a model that has several.
            numbers: `digits` writes English numbers as people type them.
            fillers: False leaves out "uh" and "um" in English.
            speakers: A diariser's turns: an RTTM file, or `(start, end, name)` in seconds for each.
        """
        options = Options(rescore, boost, beam, lm, channels, language)
        style = style_of(numbers, fillers, language)
        require(track is None or not is_array(source), "track is for files; an array has none")
        file = audio.source_of(source, sample_rate)
        path = file if isinstance(file, Path) else Path(UNNAMED)
        utterance = Utterance(str(path), path, track=track)
        (turns,) = turns_by_recording(speakers, [utterance]).values()
        decoder = self.decoder(options, add_words)
        job = pipeline.Input(utterance, file, decoder, options, style, turns)
        (result,) = pipeline.run(self.encoder, [job], _only_if_partly_read)
        return result.transcript

    def transcribe_all(
        self,
        inputs: AnyPath | Iterable[AnyPath | Utterance],
        *,
        add_words: Lines = (),
        rescore: bool = True,
        boost: float | None = None,
        beam: int | None = None,
        lm: NgramModel | None = None,
        channels: Channels = "mix",
        track: int | None = None,
        language: str | None = None,
        numbers: Numbers = "spoken",
        fillers: bool = True,
        speakers: AnyPath | Mapping[str, GivenTurns] | None = None,
        on_error: Callable[[str], object] = log.warning,
        on_chunk: Callable[[Utterance, Transcript], object] | None = None,
    ) -> Iterator[Result]:
        """Yield a result for each recording of some files, folders and manifests, as it is done.

        Args:
            inputs: The paths of audio files, folders or manifests.
            speakers: An RTTM file, or the turns of each recording by its file's stem.
            on_error: Gets a message for each input that cannot be read. The others go on.
            on_chunk: Gets the words of each chunk of up to 30 s, ahead of the recording's result,
                and before `numbers`, `fillers` and `speakers` are applied.

        The other arguments are those of `transcribe`.
        """
        options = Options(rescore, boost, beam, lm, channels, language)
        style = style_of(numbers, fillers, language)
        failures = Failures(on_error)
        utterances, decoder = gather(inputs, failures), self.decoder(options, add_words)
        if track is not None:
            utterances = [replace(utterance, track=track) for utterance in utterances]
        turns = turns_by_recording(speakers, utterances)
        shown = progress.track(utterances, "transcribing") if utterances[1:] else utterances

        def jobs() -> Iterator[pipeline.Input]:
            for utterance in shown:
                with failures.caught():  # a manifest's line may add words that cannot be taken
                    own = self._with_own_words(decoder, utterance)
                    spoken = turns[recording_key(utterance)]
                    job = pipeline.Input(utterance, utterance.path, own, options, style, spoken)
                    yield replace(job, show_progress=len(utterances) == 1, on_chunk=on_chunk)
                decoder.prepare()  # while the encoder works on the first recording

        return pipeline.run(self.encoder, jobs(), lambda u, e: failures.add(in_one_line(u.id, e)))

    def mend(
        self,
        source: AnyPath | bytes | BinaryIO | ArrayLike,
        transcript: str | Transcript | Iterable[Word],
        sample_rate: int | None = None,
        *,
        add_words: Lines = (),
        boost: float | None = None,
    ) -> Transcript:
        """Correct the added words in any recogniser's `transcript` of the recording `source`.

        The transcript is a string, or words with their times. The rest is as in `transcribe`.
        """
        decoder = self.decoder(Options(boost=boost), add_words)
        mended = mend(decoder, audio.source_of(source, sample_rate), transcript)
        return pipeline.with_origin(mended, decoder, source)

    def stream(
        self,
        sample_rate: int = audio.SAMPLE_RATE,
        *,
        add_words: Lines = (),
        rescore: bool = True,
        boost: float | None = None,
        beam: int | None = None,
        lm: NgramModel | None = None,
        language: str | None = None,
    ) -> Session:
        """Start transcribing live audio at `sample_rate` Hz. The rest is as in `transcribe`."""
        decoding = partial(self.decoder, Options(rescore, boost, beam, lm, language=language))
        words = self.head.words_for_one_call(add_words)
        return Session(decoding, words, sample_rate)

    # What follows is for the rest of wordctc, and for benchmarks, which bring their own frames.

    @property
    def encoder(self) -> Encoder:
        return self._published().encoder if self._published else self._encoder()

    @property
    def languages(self) -> Collection[str]:
        """The codes that `language` chooses among; none, if the model has no choice."""
        return self._published().languages if self._published else ()

    def open_ahead(self, recordings: int) -> None:
        """Load the encoder on another core, while the caller reads its words and its audio."""
        if isinstance(self.encoder, Parakeet):
            self.encoder.open_ahead(USUAL_SECONDS * (recordings - 1))

    def sparing_cores(self) -> AbstractContextManager[object]:
        """For a process that only transcribes: keep NumPy off the cores that the encoder fills.

        Its idle threads spin, and would slow the encoder's own.
        """
        # Only the index of a very long list gains from them.
        with threadpool_limits(None if len(self.head.added) > EXACT_UP_TO else 1, "blas"):
            self.compile_words(self.head.added)
        return threadpool_limits(1, "blas")

    def files(self) -> dict[str, bytes]:
        """The content of its model folder."""
        parts = self.layer, self.phones, self.updates
        return self.head.files(self.encoder_config, *parts, published=bool(self._published))

    def decoder(self, options: Options, add_words: Lines = ()) -> Decoder:
        """What `transcribe` runs on each chunk for these arguments."""
        searches = options.beam or options.lm or not options.rescore
        backend = self._published() if self._published and not searches else self.word_head(options)
        if (language := Language.named(options.language)).code:
            language.check(backend.languages)
        vocabulary = self.head.vocabulary(add_words, options.boost)
        phones = self.phones or phone_layer_for(self.encoder_config.source)
        return Decoder(WithPhones(backend, phones), vocabulary, language)

    def require_word_head(self, purpose: str) -> None:
        """Refuse `purpose` on a published recogniser, which has no acoustic word embeddings."""
        name = self.encoder_config.source
        problem = f"{purpose} needs a wordctc model, and {name} is a published recogniser"
        require(not self._published, problem)

    def word_head(self, options: Options | None = None) -> WordHead:
        """wordctc's own back end, which searches the word head's scores."""
        self.require_word_head("a beam, an n-gram model or decoding with no rescoring")
        options = options or Options()
        search = self.head.search(options.rescore and bool(self.encoder.subwords))
        search = replace(search, beam=options.width, lm=options.lm)
        return WordHead(
            self.head.embed_chunk,
            self.head.config.network.stride,
            self.encoder_config,
            self.encoder,
            search,
        )

    def _with_own_words(self, decoder: Decoder, utterance: Utterance) -> Decoder:
        own, vocabulary = self.head.words_for_one_call(utterance.add_words), decoder.vocabulary
        lists = [own, *vocabulary.lists] if own else vocabulary.lists
        return replace(decoder, vocabulary=replace(vocabulary, lists=lists))

    def _open_published(self) -> Backend:
        config = self.encoder_config
        return backend_for(config)(config.source, config.revision, self.device)

    def _open_encoder(self, own: OwnEncoder | None) -> Encoder:
        config, layer = self.encoder_config, self.layer
        encoder = config.open(self.device, own, self.updates)
        expected = layer.config.input_dim if layer else self.head.input_dim
        if (given := encoder.dim if layer else head_input_dim(config, encoder)) != expected:
            raise InputError(
                f"expected an encoder with frames of size {expected}; {config.source} has {given}"
            )
        return Layered(encoder, layer) if layer else encoder


def _only_if_partly_read(_: Utterance, error: Exception) -> None:
    """A lone recording's fault is raised, unless some of its speech can still be given."""
    if not isinstance(error, TruncatedAudioError):
        raise error
    log.warning("%s", error)
