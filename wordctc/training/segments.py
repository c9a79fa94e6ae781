"""Finding each word of an utterance, by forced alignment or from a file of word times."""

import bisect
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torchaudio.functional import forced_align

from wordctc.corpus.audio_files import CHANNELS, Recording
from wordctc.corpus.ctm import CtmWord, name_key
from wordctc.corpus.failures import Failures
from wordctc.corpus.utterance import Utterance
from wordctc.corpus.word_times import read_word_times
from wordctc.embeddings.context import check_inside
from wordctc.embeddings.evaluation import word_of
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.protocol import Encoder
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError, UsageError
from wordctc.nn.forward import Floats, Ints
from wordctc.nn.losses import frames_needed
from wordctc.progress import track
from wordctc.text.spelling import words_of

log = logging.getLogger(__name__)

# A word begins this long before CTC emits its first subword, and ends this long after its last.
LEAD_SECONDS = 0.1
TAIL_SECONDS = 0.2

FoundWords = Iterator[tuple[Utterance, Utterance]]  # an utterance, and one of its words


def token_starts(log_probs: Floats, tokens: Sequence[int], blank: int) -> Ints | None:
    """The first frame (tokens,) of each token; None if (T, subwords) has too few frames."""
    if not tokens or frames_needed(tokens) > len(log_probs):
        return None
    paths, _ = forced_align(torch.tensor(log_probs[None]), torch.tensor([tokens]), blank=blank)
    path = paths[0].numpy()
    return np.flatnonzero((np.diff(path, prepend=blank) != 0) & (path != blank))


def word_frames(log_probs: Floats, words: Sequence[str], subwords: Subwords) -> Ints | None:
    """(words, 2): the frames at which each word's first and last subwords start, if they fit."""
    splits = [subwords.split(word) for word in words]
    starts = token_starts(log_probs, [token for split in splits for token in split], subwords.blank)
    if starts is None or not all(splits):
        return None
    ends = np.cumsum(sizes := [len(split) for split in splits])
    return np.column_stack([starts[ends - sizes], starts[ends - 1]])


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
            if _lies_outside(utterance, word):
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
    distinct = {segment.id: segment for _, segment in found}
    lasting = (segment for segment in distinct.values() if (segment.duration or 0) >= seconds)
    return [segment for segment in lasting if sum(map(str.isalpha, segment.text or "")) >= letters]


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


def _lies_outside(utterance: Utterance, word: CtmWord) -> bool:
    """Whether the middle of the word lies outside the utterance."""
    middle = (word.start + word.end) / 2 - utterance.offset
    return middle < 0 or (utterance.duration is not None and middle > utterance.duration)


def _segment(utterance: Utterance, word: str, start: float, duration: float) -> Utterance:
    start, duration = round(start, 3), round(max(0.0, duration), 3)
    id = f"{utterance.id}@{start}:{word}"
    return replace(utterance, id=id, text=word, offset=start, duration=duration, add_words=())
