"""Word segments: manifest lines of one word each, by forced alignment or from known times."""

import bisect
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from wordctc.corpus.audio_files import CHANNELS, Recording
from wordctc.corpus.ctm import CtmWord, name_key
from wordctc.corpus.failures import Failures
from wordctc.corpus.utterance import Utterance
from wordctc.corpus.word_times import read_word_times
from wordctc.embeddings.context import check_inside
from wordctc.embeddings.evaluation import word_of
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.protocol import Encoder
from wordctc.errors import InputError, UsageError
from wordctc.progress import track
from wordctc.text.spelling import words_of
from wordctc.training.alignment import word_frames

log = logging.getLogger(__name__)

# A word begins this long before CTC emits its first subword, and ends this long after its last.
LEAD_SECONDS = 0.1
TAIL_SECONDS = 0.2

FoundWords = Iterator[tuple[Utterance, Utterance]]  # an utterance, and one of its words


def aligned_segments(
    utterances: Sequence[Utterance], encoder: Encoder, failures: Failures
) -> FoundWords:
    """Each transcript's words, placed by the encoder's own CTC layer."""
    if encoder.subwords is None:
        raise UsageError("this encoder has no CTC layer to align with; give the words' times")
    for utterance in track(utterances, "aligning"):
        with failures.caught():
            if utterance.text is None:
                raise InputError(f"{utterance.id}: no text to align")
            words, frames = words_of(utterance.text), cached_frames(encoder, utterance)
            aligned = word_frames(frames.log_probs, words, encoder.subwords)
            if aligned is None:
                if words:
                    raise InputError(f"{utterance.id}: too short for its words")
                continue
            firsts, lasts = frames.times[aligned].T
            starts = (firsts - LEAD_SECONDS).clip(min=0)
            ends = np.minimum(lasts + TAIL_SECONDS, np.append(starts[1:], frames.times[-1]))
            for word, start, end in zip(words, starts.tolist(), ends.tolist(), strict=True):
                segment = _segment(utterance, word, utterance.offset + start, end - start)
                with failures.caught():
                    word_of(segment, utterance.id)
                    yield utterance, segment


def timed_segments(utterances: Sequence[Utterance], times: Path, failures: Failures) -> FoundWords:
    """The words of a CTM or a table that lie in these utterances, in the file's order."""
    finder, describe = _Finder(utterances), cache(Recording.describe)
    words, elsewhere = read_word_times(times), []
    for word in words:
        with failures.caught():
            if (utterance := finder.nearest(word)) is None:
                elsewhere.append(word)
                continue
            segment = _segment(utterance, word.word, word.start, word.end - word.start)
            word_of(segment, word.where)
            check_inside(word.where, segment, describe(utterance.path))
            if _gap(utterance, word):
                elsewhere.append(word)
            else:
                yield utterance, segment
    if len(elsewhere) == len(words):
        raise InputError(f"{times}: none of its words lies in an utterance of the manifest")
    if elsewhere:
        first = f"the first is {elsewhere[0].where}, in {elsewhere[0].recording!r}"
        log.info("%d word(s) lie in no utterance of the manifest; %s", len(elsewhere), first)


def long_enough(found: FoundWords, letters: int, seconds: float) -> list[Utterance]:
    """The segments of at least so many letters and seconds. One listed twice comes once."""
    return list(
        {
            segment.id: segment
            for _, segment in found
            if sum(map(str.isalpha, segment.text or "")) >= letters
            and (segment.duration or 0) >= seconds
        }.values()
    )


class _Finder:
    """Utterances by the names that a file of times may use, and by channel, in order of time."""

    def __init__(self, utterances: Iterable[Utterance]) -> None:
        self.sides: dict[str, dict[tuple[Path, int | None], list[Utterance]]]
        self.sides = defaultdict(lambda: defaultdict(list))
        for u in sorted(utterances, key=lambda u: u.offset):
            for name in set(map(name_key, filter(None, [u.recording, u.id, u.path.stem]))):
                self.sides[name][u.path, u.channel].append(u)

    def nearest(self, word: CtmWord) -> Utterance | None:
        names = (name_key(name) for name in (word.recording, Path(word.recording).stem))
        sides = next((self.sides[name] for name in names if name in self.sides), {})
        fitting = [side for side in sides.values() if _on_channel(side[0], word.channel)]
        if len(fitting) > 1:
            raise InputError(
                f"{word.where}: {word.recording!r} names more than one file or channel; "
                "give the utterance's id, or the channel"
            )
        if not fitting:
            return None
        after = bisect.bisect(fitting[0], (word.start + word.end) / 2, key=lambda u: u.offset)
        return fitting[0][max(0, after - 1)]


def _on_channel(utterance: Utterance, name: str) -> bool:
    if not name or utterance.channel is None:
        return True
    if utterance.channel_name and name_key(name) == name_key(utterance.channel_name):
        return True
    return CHANNELS.get(name.lower()) == utterance.channel


def _gap(utterance: Utterance, word: CtmWord) -> bool:
    """Whether the middle of the word lies outside the utterance."""
    middle = (word.start + word.end) / 2 - utterance.offset
    return middle < 0 or (utterance.duration is not None and middle > utterance.duration)


def _segment(utterance: Utterance, word: str, start: float, duration: float) -> Utterance:
    start, duration = round(start, 3), round(max(0.0, duration), 3)
    id = f"{utterance.id}@{start}:{word}"
    return replace(utterance, id=id, text=word, offset=start, duration=duration, add_words=())
