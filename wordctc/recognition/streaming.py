"""Live audio: provisional words while someone speaks, and final ones after each pause.

The encoder is not causal, so nothing is carried from one call of it to the next. A phrase is
encoded whole once it has ended, and its latest seconds again and again while it lasts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.audio.chunks import SHORTEST_TICKS, speech_chunks
from wordctc.audio.conversion import Block, Converter
from wordctc.audio.endpoints import Endpointer, Phrase
from wordctc.audio.envelopes import TICK
from wordctc.audio.tones import is_steady
from wordctc.decoding.languages import UNKNOWN, Language
from wordctc.decoding.transcript import Transcript, Word
from wordctc.encoders.encoding import cutting_for, encode_chunk, preload
from wordctc.encoders.protocol import Encoder
from wordctc.recognition.pipeline import Decode
from wordctc.vocabulary.compiled import AddReport, CompiledWords, Lines

CONTEXT_SECONDS = 3.0  # of earlier speech, encoded again so that a short phrase is not heard alone
UNSETTLED_SECONDS = 2.0  # older provisional words stay as they are until the phrase ends
PROVISIONAL_SECONDS = 0.4  # of audio between provisional updates, at the least
PROVISIONAL_SHARE = 0.3  # of the audio's duration, which is the most that they may take


@dataclass(frozen=True)
class Update(Transcript):
    """The words since the last final update. They replace any provisional ones before them."""

    final: bool = False


class Session:
    """Made by `Recognizer.stream`, for one stream of audio and one thread at a time."""

    def __init__(
        self,
        encoder: Encoder,
        decoding: Callable[[CompiledWords], Decode],
        words: CompiledWords,
        sample_rate: int,
        language: Language = UNKNOWN,
    ) -> None:
        self.words = words  # this session's own added words
        self._converter, self._endpointer = Converter(sample_rate), Endpointer()
        self._encoder, self._decoding = encoder, decoding
        self._language = language
        self._context: Samples = np.zeros(0, np.float32)
        self._shown: tuple[Word, ...] = ()  # the open phrase's provisional words
        self._shown_until = 0.0  # seconds of audio that they reach to
        self._due = 0.0  # the time in the audio from which they may be renewed
        self._lag = 0.0  # seconds of audio that would be waiting, were it coming in real time
        decoding(words)  # so that what cannot be done is refused now
        preload(encoder)

    def feed(self, samples: Block, *, provisional: bool = True) -> list[Update]:
        """Take the next samples, and return a final update for each phrase that they end.

        A provisional update may follow those, if it is wanted and there is time for it.
        """
        converted, began = self._converter.feed(samples), perf_counter()
        self._lag = max(0.0, self._lag - len(converted) / SAMPLE_RATE)
        updates = self._final(self._endpointer.feed(converted))
        if provisional and not self._lag and self._endpointer.has_sound:
            updates += self._provisional(self._endpointer.open)
        self._lag += perf_counter() - began
        return updates

    def finish(self) -> list[Update]:
        """Make final whatever has been fed. If more is fed after this, the times run on."""
        ended = self._endpointer.feed(self._converter.flush())
        return self._final([*ended, self._endpointer.flush()])

    def add_words(self, entries: Lines) -> AddReport:
        """Add lines of a word list for this session alone. They hold for all that is not final."""
        self._decoding(words := self.words.plus(entries))
        self.words = words
        return words.report

    def _final(self, phrases: list[Phrase]) -> list[Update]:
        updates = []
        for phrase in phrases:
            transcript = self._transcribe(phrase, phrase.start)
            if transcript.words:
                self._context = self._context_at(phrase, phrase.stop)
            if transcript.words or self._shown:  # an empty one takes provisional words back
                updates.append(Update(**vars(transcript), final=True))
            self._shown, self._due = (), 0.0
        return updates

    def _provisional(self, phrase: Phrase) -> list[Update]:
        if phrase.stop < self._due:
            return []
        began, settling = perf_counter(), self._shown_until - UNSETTLED_SECONDS
        # The last word is never settled, since its start is where the rest is taken up.
        settled = tuple(word for word in self._shown[:-1] if word.end <= settling)
        start = self._shown[len(settled)].start if settled else phrase.start
        before, self._shown = self._shown, settled + self._transcribe(phrase, start).words
        rest = max(PROVISIONAL_SECONDS, (perf_counter() - began) / PROVISIONAL_SHARE)
        self._shown_until, self._due = phrase.stop, phrase.stop + rest
        changed = [word.text for word in before] != [word.text for word in self._shown]
        return [Update(self._shown)] if changed else []

    def _transcribe(self, phrase: Phrase, start: float) -> Transcript:
        """The words of a phrase from `start` seconds, by the steps that a file goes through."""
        samples = phrase.samples[phrase.place(start) :]
        if is_steady(samples[: len(samples) // TICK * TICK].reshape(-1, TICK)):
            return Transcript()
        # Only a CTC layer ties what is said to its own frames, so that those can be cut off.
        by_frames = self._encoder.subwords is not None
        context = self._context_at(phrase, start) if by_frames else samples[:0]
        heard = samples if by_frames else samples[: phrase.place(phrase.stop) - phrase.place(start)]
        decode, parts = self._decoding(self.words), []
        for chunk in speech_chunks([context, heard], cutting_for(self._encoder)):
            times = chunk.times + (start - len(context) / SAMPLE_RATE)
            if ((times >= start) & (times < phrase.stop)).sum() >= SHORTEST_TICKS:
                frames = encode_chunk(self._encoder, replace(chunk, times=times))
                parts.append(decode(frames[(frames.times >= start) & (frames.times < phrase.stop)]))
        return Transcript.join(parts, max((len(part.nbest) for part in parts), default=0))

    def _context_at(self, phrase: Phrase, seconds: float) -> Samples:
        """The speech that leads up to a time in a phrase."""
        before = np.concatenate([self._context, phrase.samples[: phrase.place(seconds)]])
        return before[max(0, len(before) - round(CONTEXT_SECONDS * SAMPLE_RATE)) :]
