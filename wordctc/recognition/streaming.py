"""Live audio: provisional words while someone speaks, and final ones after each pause.

The encoder is not causal, so no state is carried from one call to the next. While a phrase lasts,
its last few seconds are encoded repeatedly. Once it has ended, the whole of it is encoded.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from wordctc.audio import SAMPLE_RATE
from wordctc.audio.chunks import SHORTEST_TICKS, TICK_SECONDS, Chunk, speech_chunks
from wordctc.audio.conversion import Converter, LiveSamples
from wordctc.audio.endpoints import Endpointer, Phrase
from wordctc.audio.levels import LASTING_STEP_DB
from wordctc.audio.tones import is_steady
from wordctc.encoders.encoding import cutting_for, preload
from wordctc.recognition.chunk import EARLY_SECONDS, History, recognize_chunk
from wordctc.recognition.decoder import Decoder
from wordctc.recognition.held_words import joined, split
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.compiled import AddReport, CompiledWords, Lines
from wordctc.vocabulary.hypothesis import Hypothesis

# This much earlier speech is encoded with a phrase, since a short phrase alone is often wrong.
CONTEXT_TICKS, PROVISIONAL_CONTEXT_TICKS = 800, 300
KEPT_PHRASES = 10  # that speech is chosen from this many of the latest phrases
UNWRITTEN_TICKS = 150  # the most speech without words that is decoded again with the next phrase
HOLD_SECONDS = 2.0  # a listed phrase is not found across a longer pause
UNSETTLED_SECONDS = 2.0  # older provisional words stay as they are until the phrase ends
PROVISIONAL_SECONDS = 0.4  # the least audio between two provisional updates
PROVISIONAL_SHARE = 0.3  # the largest share of real time that provisional updates may take


@dataclass(frozen=True)
class Update(Transcript):
    """The words since the last final update. They replace any provisional ones before them."""

    final: bool = False


class Session:
    """One stream of live audio, made by `Recognizer.stream`. Use it from one thread at a time."""

    def __init__(
        self, decoding: Callable[[CompiledWords], Decoder], words: CompiledWords, sample_rate: int
    ) -> None:
        self.words = words  # this session's own added words
        decoder = decoding(words)  # made now, so that bad options are refused at once
        decoder.prepare()
        encoder = decoder.backend.encoder
        self._converter, self._cutting = Converter(sample_rate), cutting_for(encoder)
        self._endpointer = Endpointer(self._cutting.lookahead_ticks)
        self._decoding = decoding
        # Whisper would translate a phrase into the language of its context.
        self._in_context = encoder.subwords is not None or self._cutting.least_ticks > 0
        self._history = History(decoder.language)
        self._speech = deque[Chunk](maxlen=KEPT_PHRASES)  # the latest phrases, without silence
        # Speech that got no words, such as a lone "my", is decoded again with the next phrase.
        self._unwritten = Chunk(np.zeros(0, np.float32), np.zeros(0))
        self._held = Transcript()  # the last phrase's last words, which may begin a listed phrase
        self._shown: tuple[Word, ...] = ()  # the open phrase's provisional words
        self._shown_until = 0.0  # the time in the audio up to which they were decoded
        self._due = 0.0  # the time in the audio from which they may be renewed
        self._lag = 0.0  # seconds of audio that would be waiting if it came in real time
        preload(encoder)

    def feed(self, samples: LiveSamples, *, provisional: bool = True) -> list[Update]:
        """Take the next `samples`, and return a final update for each phrase that they end.

        They are an array of shape (samples,) or (samples, channels), or bytes of 16-bit mono PCM.
        With `provisional`, a provisional update follows if there is time for one.
        """
        converted, began = self._converter.feed(samples), perf_counter()
        self._lag = max(0.0, self._lag - len(converted) / SAMPLE_RATE)
        updates = self._final(self._endpointer.feed(converted))
        if not self._endpointer.has_signal:
            updates += self._released(self._endpointer.open.stop - EARLY_SECONDS)
        if provisional and updates and self._held.words:
            updates.append(Update(self._held.words))
        if provisional and not self._lag and self._endpointer.has_signal:
            updates += self._provisional(self._endpointer.open)
        self._lag += perf_counter() - began
        return updates

    def finish(self) -> list[Update]:
        """Return final updates for all that was fed. If more is fed later, the times continue."""
        ended = self._endpointer.feed(self._converter.flush())
        return self._final([*ended, self._endpointer.flush()]) + self._released(math.inf)

    def add_words(self, entries: Lines) -> AddReport:
        """Add `entries`, the lines of a word list, to this session from the open phrase onwards."""
        self._decoding(words := self.words.plus(entries)).prepare()
        self.words = words
        return words.report

    def _final(self, phrases: list[Phrase]) -> list[Update]:
        updates = []
        for phrase in phrases:
            transcript, last, history, speech = self._transcribe(phrase, self._history)
            updates += self._released(transcript.words[0].start if last else phrase.stop)
            if last:
                self._history, self._unwritten = history, speech[:0]
                self._speech.append(speech)
                vocabulary = self._decoding(self.words).vocabulary
                if self._held.words:
                    transcript = joined(self._held, transcript, vocabulary, last.cased)
                transcript, self._held = split(transcript, vocabulary, last)
            elif speech.is_speech:
                self._unwritten = speech[-UNWRITTEN_TICKS:]
            if transcript.words or self._shown:  # an empty one takes provisional words back
                updates.append(Update(**vars(transcript), final=True))
            self._shown, self._due = (), 0.0
        return updates

    def _released(self, silent_until: float) -> list[Update]:
        """Make the held words final, if no word has followed them for too long."""
        if not self._held.words or silent_until < self._held.words[-1].end + HOLD_SECONDS:
            return []
        held, self._held = self._held, Transcript()
        return [Update(**vars(held), final=True)]

    def _provisional(self, phrase: Phrase) -> list[Update]:
        if phrase.stop < self._due:
            return []
        began, settling = perf_counter(), self._shown_until - UNSETTLED_SECONDS
        # The last word is never settled, since decoding resumes at its start.
        settled, history = tuple(w for w in self._shown[:-1] if w.end <= settling), self._history
        if settled:
            history = replace(history, until=self._shown[len(settled)].start, last=settled[-1])
        rest, *_ = self._transcribe(phrase, history, provisional=True)
        before, self._shown = self._shown, settled + rest.words
        wait = max(PROVISIONAL_SECONDS, (perf_counter() - began) / PROVISIONAL_SHARE)
        self._shown_until, self._due = phrase.stop, phrase.stop + wait
        changed = [word.text for word in before] != [word.text for word in self._shown]
        return [Update(self._held.words + self._shown)] if changed else []

    def _transcribe(
        self, phrase: Phrase, history: History, provisional: bool = False
    ) -> tuple[Transcript, Hypothesis | None, History, Chunk]:
        """The new words, their last hypothesis if any, the history after them, and the speech.

        The phrase is cut and levelled together with the speech before it, as in a file.
        """
        start, audio = max(history.until, phrase.start), phrase.chunk
        own = audio.between(start, phrase.stop)
        if len(own.times) < SHORTEST_TICKS or is_steady(own.ticks):
            return Transcript(), None, history, own[:0]
        if len(self._unwritten.times) and history.until <= phrase.start + TICK_SECONDS:
            start = float(self._unwritten.times[0])
            audio, own = self._unwritten + audio, self._unwritten + own
        if self._in_context:
            # Speech at another level would end up in a chunk of its own.
            alike = (each for each in self._speech if abs(each.peak - own.peak) < LASTING_STEP_DB)
            before = sum(alike, audio[:0]) + audio.between(-math.inf, start)
            ticks = PROVISIONAL_CONTEXT_TICKS if provisional else CONTEXT_TICKS
            audio = before[-ticks:] + audio.between(start, math.inf)
        else:
            audio = own
        decoder, history = self._decoding(self.words), replace(history, until=start)
        parts, last, kept = [], None, np.zeros(len(audio.times), bool)
        for chunk in speech_chunks([audio.samples], self._cutting):
            places = np.rint(chunk.times / TICK_SECONDS).astype(int)
            chunk, kept[places] = replace(chunk, times=audio.times[places]), True
            if len(chunk.between(start, phrase.stop).times) >= SHORTEST_TICKS:
                found, history = recognize_chunk(
                    decoder.backend, chunk, history, stop=phrase.stop, provisional=provisional
                )
                parts.append(decoder.vocabulary.apply(*found))
                last = found[0] if parts[-1].words else last
        transcript = Transcript.join(parts, max((len(part.nbest) for part in parts), default=0))
        return transcript, last, history, audio[kept].between(start, phrase.stop)
