"""Putting listed words right in any recogniser's transcript, by the audio around each of them."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wordctc import audio
from wordctc.alignment.greedy import GreedyChunk, encode_greedily, subwords_of
from wordctc.alignment.probing import EDGE_WORDS, Located, Prober, Times, WordTimeline
from wordctc.audio.sources import reopenable
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.recognition.decoder import Decoder
from wordctc.settings import require
from wordctc.text.foreign import in_foreign_sentences
from wordctc.text.transcript import Edit, Transcript, Word, text_of
from wordctc.transcript_files.editing import Replacement, TranscriptFile
from wordctc.transcript_files.reading import parse_text
from wordctc.vocabulary.hypothesis import Hypothesis, Posteriors

log = logging.getLogger(__name__)

WINDOW_WORDS, OVERLAP_WORDS = 100, 6  # the text is searched for candidates so much at a time
STRETCH_WORDS = 10  # words that are left alone count as one stretch if they are this close


class Speech(NamedTuple):
    """A recording, any stretch of which can be encoded."""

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


@dataclass(frozen=True)
class Mended:
    """A transcript after mending, and the places of the words that were left alone, by cause."""

    transcript: Transcript
    left_alone: dict[str, set[int]]

    @property
    def replacements(self) -> list[Replacement]:
        return [_replacement(edit) for edit in self.transcript.edits if edit.is_made]

    def notices(self, name: str) -> list[str]:
        """A line for each cause, with the time at which each of its stretches begins."""
        lines = []
        for cause, places in filter(lambda pair: pair[1], self.left_alone.items()):
            pairs = pairwise([-math.inf, *sorted(places)])
            firsts = [int(place) for before, place in pairs if place - before > STRETCH_WORDS]
            times = ", ".join(f"{self.transcript.heard[place].start:.1f} s" for place in firsts)
            lines.append(f"{name}: left alone: {len(firsts):,} stretch(es) {cause}, at {times}")
        return lines


@dataclass(frozen=True)
class MendedText(Transcript):
    """The transcript of a string. Its `text` keeps that string's labels, notes and line breaks."""

    content: str = field(default="", repr=False)

    @property
    def text(self) -> str:
        return self.content


def mend(
    decoder: Decoder, source: audio.Source, transcript: str | Transcript | Iterable[Word]
) -> Transcript:
    """What `Recognizer.mend` does. Untimed words that were not found get estimated times."""
    name, speech = str(source), Speech.of(decoder.backend.encoder, Utterance("", Path()), source)
    if isinstance(transcript, str):
        mended = mend_file(decoder, speech, file := parse_text(transcript), name)
        content = file.rewritten(mended.replacements).decode(errors="surrogatepass")
        result: Transcript = MendedText(**vars(mended.transcript), content=content)
    else:
        given = list(transcript.words if isinstance(transcript, Transcript) else transcript)
        require(all(isinstance(w, Word) for w in given), "expected a string, or words of type Word")
        words = [replace(word, text=text) for word in given for text in word.text.split()]
        times = [(word.start, word.end) for word in words]
        mended = _Mender(decoder, name, [w.text for w in words], times, words).mend(speech)
        result = mended.transcript
    for notice in mended.notices(name):
        log.warning("%s", notice)
    return result


def mend_file(
    decoder: Decoder, speech: Speech, file: TranscriptFile, name: str, check: bool = True
) -> Mended:
    """With `check`, a text that holds no candidate is still compared with some of the audio."""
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

    @cached_property
    def is_cased(self) -> bool:
        text = "".join(self.texts)
        return text not in (text.lower(), text.upper())

    def mend(self, speech: Speech, check: bool = True) -> Mended:
        foreign = {i for i, is_foreign in enumerate(in_foreign_sentences(self.texts)) if is_foreign}
        wanted = self._candidates() - foreign
        sample = [len(self.texts) // 2] if check and self.decoder.vocabulary and self.texts else []
        prober, edits = Prober(self.name, self.texts, *speech, self.times), list[Edit]()
        judged, taken, unwritable = set[int](), set[int](), set[int]()
        for located in prober.find(wanted or sample) if wanted or sample else ():
            # A word is judged only where it is first found, or a spoil would get several chances.
            new = set(located.whole) - judged
            judged |= new
            for edit in self._edits(located, prober.timeline):
                if new.isdisjoint(run := range(edit.first, edit.stop)):
                    continue
                if not self.can_replace(_replacement(edit)):
                    unwritable.update(run if edit.is_made else ())
                elif not edit.is_made or taken.isdisjoint(run):  # two probes may share words
                    edits.append(edit)
                    taken.update(run if edit.is_made else ())
        words = [self._word(place, prober.timeline) for place in range(len(self.texts))]
        for edit in edits:  # later probes may have moved the estimates of their times
            words[edit.first : edit.stop] = edit.heard
        left_alone = {
            "not matching the audio": wanted - judged - taken,
            "in another language": foreign,
            "where an entry would join two cues, speakers or styles": unwritable - taken,
        }
        return Mended(Transcript(tuple(words)).edited(edits), left_alone)

    def _candidates(self) -> set[int]:
        """The places of the words that an entry might replace. Only their audio is encoded."""
        places, vocabulary = set[int](), self.decoder.vocabulary
        for first in range(0, len(self.texts) if vocabulary else 0, WINDOW_WORDS):
            texts = self.texts[first : first + WINDOW_WORDS + OVERLAP_WORDS]
            untimed = Transcript(tuple(Word(text, 0, 0, 1) for text in texts))
            hypothesis = Hypothesis(untimed, self.is_cased, is_given=True)
            places.update(first + place for place in vocabulary.open_words(hypothesis))
        return places

    def _edits(self, located: Located, timeline: WordTimeline) -> Iterator[Edit]:
        """Those among the words that a probe holds whole, at their places in the whole text."""
        frames, segment, whole = located
        # The aligner may have left out a piece of a misheard term at an end of the segment.
        first, stop = max(0, segment.words.start - EDGE_WORDS), segment.words.stop + EDGE_WORDS
        places = range(first, min(stop, len(self.texts)))
        first = first if whole.start == segment.words.start else whole.start
        stop = stop if whole.stop == segment.words.stop else whole.stop
        text = Transcript(tuple(self._word(place, timeline) for place in places))
        backend, frames = self.decoder.backend, frames[segment.frames.start : segment.frames.stop]
        posteriors = Posteriors(subwords_of(backend.encoder), frames.log_probs)
        given = Hypothesis(text, self.is_cased, is_given=True, posteriors=posteriors)
        for edit in self.decoder.vocabulary.edits(backend.with_phones(given, frames)):
            edit = replace(edit, first=places[edit.first])
            if edit.changes_text and first <= edit.first and edit.stop <= stop:
                yield edit

    def _word(self, place: int, timeline: WordTimeline) -> Word:
        if self.given:
            return self.given[place]
        start, end = round(timeline.start_of(place), 2), round(timeline.end_of(place), 2)
        return Word(self.texts[place], start, end, 1.0)


def _replacement(edit: Edit) -> Replacement:
    return Replacement(edit.first, edit.stop, text_of(edit.written))
