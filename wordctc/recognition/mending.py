"""Putting listed words right in any recogniser's transcript, by the sound around each of them."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wordctc import audio
from wordctc.alignment.greedy import GreedyChunk, encode_greedily
from wordctc.alignment.language import in_foreign_sentences
from wordctc.alignment.probing import Prober
from wordctc.alignment.timeline import Times, WordTimeline
from wordctc.audio.sources import reopenable
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.files import AnyPath
from wordctc.recognition.candidates import candidates
from wordctc.recognition.decoder import Decoder
from wordctc.recognition.inputs import sound_of
from wordctc.recognizers.given_text import GivenText
from wordctc.settings import require
from wordctc.text.languages import UNKNOWN
from wordctc.text.transcript import Edit, Transcript, Word, text_of
from wordctc.transcript_files.editing import Replacement, TranscriptFile
from wordctc.transcript_files.plain import read_plain

log = logging.getLogger(__name__)

STRETCH_WORDS = 10  # words that are left alone count as one stretch if they are this close


class Speech(NamedTuple):
    """A recording, any stretch of which can be heard."""

    seconds: float
    encode: Callable[[float, float], Iterable[tuple[Frames, GreedyChunk]]]

    @staticmethod
    def of(encoder: Encoder, utterance: Utterance, source: audio.Source | None = None) -> "Speech":
        """Times count from the utterance's start. `source` takes the place of its path."""
        source, offset = reopenable(source or utterance.path), utterance.offset
        stream = partial(audio.stream, source, channel=utterance.channel, track=utterance.track)
        seconds = Recording.describe(source, utterance.track).seconds - offset
        if math.isinf(seconds := min(seconds, utterance.duration or math.inf)):
            seconds = sum(map(len, stream(offset))) / audio.SAMPLE_RATE
        return Speech(seconds, lambda a, b: encode_greedily(encoder, stream(offset + a, b - a), a))

    @staticmethod
    def of_samples(encoder: Encoder, samples: audio.Samples) -> "Speech":
        def encode(start: float, end: float) -> Iterator[tuple[Frames, GreedyChunk]]:
            first, stop = round(start * audio.SAMPLE_RATE), round(end * audio.SAMPLE_RATE)
            return encode_greedily(encoder, [samples[first:stop]], start)

        return Speech(len(samples) / audio.SAMPLE_RATE, encode)


@dataclass(frozen=True)
class Mended:
    """A transcript after mending, and the stretches of it that were left alone, by their cause."""

    transcript: Transcript
    replacements: list[Replacement]
    left_alone: dict[str, int]

    def notices(self, name: str) -> list[str]:
        causes = (f"{count:,} stretch(es) {why}" for why, count in self.left_alone.items() if count)
        return [f"{name}: left alone: {cause}" for cause in causes]


def mend(
    decoder: Decoder,
    source: AnyPath | bytes | BinaryIO | ArrayLike,
    transcript: str | Transcript | Iterable[Word],
    sample_rate: int | None = None,
) -> Transcript:
    """What `Recognizer.mend` does. Untimed words that were not heard get estimated times."""
    encoder, sound = decoder.backend.encoder, sound_of(source, sample_rate)
    if isinstance(sound, list):
        name, speech = "the samples", Speech.of_samples(encoder, sound[0])
    else:
        name, speech = str(sound), Speech.of(encoder, Utterance("", Path()), sound)
    if isinstance(transcript, str):
        mended = mend_file(decoder, speech, read_plain(transcript), name)
    else:
        given = list(transcript.words if isinstance(transcript, Transcript) else transcript)
        require(all(isinstance(w, Word) for w in given), "expected a string, or words of type Word")
        words = [replace(word, text=text) for word in given for text in word.text.split()]
        times = [(word.start, word.end) for word in words]
        mended = _Mender(decoder, name, [w.text for w in words], times, words).mend(speech)
    for notice in mended.notices(name):
        log.warning("%s", notice)
    return mended.transcript


def mend_file(
    decoder: Decoder, speech: Speech, file: TranscriptFile, name: str, check: bool = True
) -> Mended:
    """With `check`, a text that holds no candidate is still compared with some of the sound."""
    texts, times = [w.text for w in file.words], [(w.start, w.end) for w in file.words]
    return _Mender(decoder, name, texts, times, (), file.can_replace).mend(speech, check)


@dataclass(frozen=True)
class _Mender:
    decoder: Decoder
    name: str
    texts: Sequence[str]
    times: Sequence[Times]
    given: Sequence[Word] = ()  # the same words, if the caller has them
    can_replace: Callable[[Replacement], bool] = lambda _: True

    def mend(self, speech: Speech, check: bool = True) -> Mended:
        text, vocabulary = "".join(self.texts), self.decoder.vocabulary
        encoder = self.decoder.backend.encoder
        cased = text not in (text.lower(), text.upper())
        foreign = {i for i, is_foreign in enumerate(in_foreign_sentences(self.texts)) if is_foreign}
        wanted = candidates(vocabulary, self.texts, cased) - foreign
        sample = [len(self.texts) // 2] if check and vocabulary and self.texts else []
        prober = Prober(self.name, self.texts, *speech, self.times)

        edits, replacements = list[Edit](), list[Replacement]()
        judged, taken, unwritable = set[int](), set[int](), set[int]()
        for located in prober.find(wanted or sample) if wanted or sample else ():
            frames, segment, whole = located
            words = [self._word(place, prober.timeline) for place in segment.words]
            backend = replace(self.decoder.backend, backend=GivenText(encoder, words, cased))
            hypothesis = backend.recognize(
                frames[segment.frames.start : segment.frames.stop], UNKNOWN
            )
            # A word is judged only where it is first heard, or a spoil would get several chances.
            new = set(whole) - judged
            judged |= new
            for edit in vocabulary.edits(hypothesis):
                edit = replace(edit, first=segment.words[edit.first])
                run = range(edit.first, edit.stop)
                replacement = Replacement(edit.first, edit.stop, text_of(edit.written))
                if new.isdisjoint(run) or not (run[0] in whole and run[-1] in whole):
                    continue
                if not edit.changes_text:
                    continue
                if not edit.is_made:
                    edits.append(edit)
                elif not self.can_replace(replacement):
                    unwritable.add(run.start)
                elif taken.isdisjoint(run):  # two probes may each have found a part of it
                    edits.append(edit)
                    replacements.append(replacement)
                    taken.update(run)

        words = [self._word(place, prober.timeline) for place in range(len(self.texts))]
        for edit in edits:  # their times were estimated before the later probes
            words[edit.first : edit.stop] = edit.heard
        left_alone = {
            "not matching the sound": _stretches(wanted - judged),
            "in another language": _stretches(foreign),
            "where an entry would join two cues or speakers": _stretches(unwritable - taken),
        }
        return Mended(Transcript(tuple(words)).edited(edits), replacements, left_alone)

    def _word(self, place: int, timeline: WordTimeline) -> Word:
        if self.given:
            return self.given[place]
        start, end = round(timeline.start_of(place), 2), round(timeline.end_of(place), 2)
        return Word(self.texts[place], start, end, 1.0)


def _stretches(places: set[int]) -> int:
    return int((np.diff(sorted(places), prepend=-math.inf) > STRETCH_WORDS).sum())
