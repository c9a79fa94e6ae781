"""Live audio: provisional words while someone speaks, and final ones after each pause.

The encoder is not causal, so nothing is carried from one call of it to the next. A phrase is
encoded whole once it has ended, and its latest seconds again and again while it lasts.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np

from wordctc.audio import SAMPLE_RATE
from wordctc.audio.chunks import LONGEST_TICKS, SHORTEST_TICKS, TICK_SECONDS, Chunk, speech_chunks
from wordctc.audio.conversion import Block, Converter
from wordctc.audio.endpoints import Endpointer, Phrase
from wordctc.audio.levels import LASTING_STEP_DB
from wordctc.audio.tones import is_steady
from wordctc.encoders.encoding import cutting_for, preload
from wordctc.recognition.chunk import History, recognize_chunk
from wordctc.recognition.decoder import Decoder
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.compiled import AddReport, CompiledWords, Lines

# Of earlier speech, encoded again so that a short phrase is not alone.
CONTEXT_TICKS, PROVISIONAL_CONTEXT_TICKS = 800, 300
KEPT_PHRASES = 10  # from which that speech is chosen
UNWRITTEN_TICKS = 150
FAINT_DB = 25.0  # below the speech before it, a sound with no pitch is a breath or a rustle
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
        self, decoding: Callable[[CompiledWords], Decoder], words: CompiledWords, sample_rate: int
    ) -> None:
        self.words = words  # this session's own added words
        decoder = decoding(words)  # now, so that what cannot be done is refused at once
        encoder = decoder.backend.encoder
        self._converter, self._cutting = Converter(sample_rate), cutting_for(encoder)
        self._endpointer = Endpointer(self._cutting.lookahead_ticks)
        self._decoding = decoding
        # Whisper would translate a phrase into the language of its context.
        self._in_context = encoder.subwords is not None or self._cutting.least_ticks > 0
        self._history = History(decoder.language)
        self._speech = deque[Chunk](maxlen=KEPT_PHRASES)  # as it came, less its silence
        # Speech that got no words, such as a lone "my", is decoded again with the next phrase.
        self._unwritten = Chunk(np.zeros(0, np.float32), np.zeros(0))
        self._shown: tuple[Word, ...] = ()  # the open phrase's provisional words
        self._shown_until = 0.0  # seconds of audio that they reach to
        self._due = 0.0  # the time in the audio from which they may be renewed
        self._lag = 0.0  # seconds of audio that would be waiting, were it coming in real time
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
            transcript, history, speech = self._transcribe(phrase, self._history)
            if transcript.words:
                self._history, self._unwritten = history, speech[:0]
                self._speech.append(speech)
            elif speech.is_speech:
                self._unwritten = speech[-UNWRITTEN_TICKS:]
            if transcript.words or self._shown:  # an empty one takes provisional words back
                updates.append(Update(**vars(transcript), final=True))
            self._shown, self._due = (), 0.0
        return updates

    def _provisional(self, phrase: Phrase) -> list[Update]:
        if phrase.stop < self._due:
            return []
        began, settling = perf_counter(), self._shown_until - UNSETTLED_SECONDS
        # The last word is never settled, since its start is where the rest is taken up.
        settled, history = tuple(w for w in self._shown[:-1] if w.end <= settling), self._history
        if settled:
            history = replace(history, until=self._shown[len(settled)].start, last=settled[-1])
        rest, _, _ = self._transcribe(phrase, history, provisional=True)
        before, self._shown = self._shown, settled + rest.words
        wait = max(PROVISIONAL_SECONDS, (perf_counter() - began) / PROVISIONAL_SHARE)
        self._shown_until, self._due = phrase.stop, phrase.stop + wait
        changed = [word.text for word in before] != [word.text for word in self._shown]
        return [Update(self._shown)] if changed else []

    def _transcribe(
        self, phrase: Phrase, history: History, provisional: bool = False
    ) -> tuple[Transcript, History, Chunk]:
        """The words that are not in `history`, the history after them, and the phrase's speech.

        The phrase is cut and levelled together with the speech before it, as in a file.
        """
        start, sound = max(history.until, phrase.start), phrase.chunk
        own = sound.between(start, phrase.stop)
        if len(own.times) < SHORTEST_TICKS or is_steady(own.ticks) or self._is_faint(own):
            return Transcript(), history, own[:0]
        if len(self._unwritten.times) and history.until <= phrase.start + TICK_SECONDS:
            start = float(self._unwritten.times[0])
            sound, own = self._unwritten + sound, self._unwritten + own
        if self._in_context:
            # Speech at another level would only be cut off from it again.
            alike = (each for each in self._speech if abs(each.peak - own.peak) < LASTING_STEP_DB)
            before = sum(alike, sound[:0]) + sound.between(-math.inf, start)
            ticks = PROVISIONAL_CONTEXT_TICKS if provisional else CONTEXT_TICKS
            sound = before[-ticks:] + sound.between(start, math.inf)
        else:
            sound = own
        decoder, history = self._decoding(self.words), replace(history, until=start)
        parts, kept = [], np.zeros(len(sound.times), bool)
        for chunk in speech_chunks([sound.samples], self._cutting):
            places = np.rint(chunk.times / TICK_SECONDS).astype(int)
            chunk, kept[places] = replace(chunk, times=sound.times[places]), True
            if len(chunk.between(start, phrase.stop).times) >= SHORTEST_TICKS:
                heard, history = recognize_chunk(
                    decoder.backend, chunk, history, stop=phrase.stop, provisional=provisional
                )
                parts.append(decoder.vocabulary.apply(*heard))
        transcript = Transcript.join(parts, max((len(part.nbest) for part in parts), default=0))
        return transcript, history, sound[kept].between(start, phrase.stop)

    def _is_faint(self, sound: Chunk) -> bool:
        """Whether it would be mere background in a file's chunk, beside the speech before it."""
        recent = (s for s in self._speech if sound.end - s.end < LONGEST_TICKS * TICK_SECONDS)
        is_quieter = any(sound.peak < speech.peak - FAINT_DB for speech in recent)
        return is_quieter and not (len(sound.voice) or sound.is_speech)
