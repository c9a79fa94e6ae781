"""Finding a chunk's words in a transcript. Chunks may be skipped or come in any order."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from rapidfuzz.distance import LCSseq, Levenshtein

from wordctc.alignment.anchors import Anchor, AnchorIndex
from wordctc.alignment.greedy import GreedyChunk
from wordctc.errors import InputError
from wordctc.text.foreign import in_foreign_sentences
from wordctc.text.readings import readings
from wordctc.text.spelling import ENGLISH_LETTERS, plain_words
from wordctc.text.wordlist import MAX_CHARACTERS, Entry

# Between two anchors, the texts differ if their edit distance in letters exceeds both of these.
MOST_EDITS, MOST_EDITS_SHARE = 12, 0.6
SEGMENT_WORDS = 4  # the fewest words in a segment, unless the segment is its whole chunk
OUTER_WORDS = 6  # so many greedy words beyond the outer anchors may be the text, misrecognised
CHANCE_SHARE = 0.34  # the share of letters that unrelated words have in the same order by chance
LEAST_LIKENESS = 0.47  # the similarity that two short texts need; 1 unrelated pair in 200 has it
WIDEST_MARGIN = 0.4  # seconds kept beyond a segment's outer subwords, inside a chunk

_UNITS = {"$": "dollars", "£": "pounds", "€": "euros"}


@dataclass(frozen=True)
class AlignedSegment:
    """A segment: a part of one chunk, and the written words that are said in it."""

    words: range  # of the transcript
    greedy: range  # of the chunk's greedy words
    frames: range  # of the chunk
    start: float  # seconds
    end: float


class Aligner:
    """Places chunks among a transcript's `words`, which may have digits and punctuation."""

    def __init__(self, words: Sequence[str], most_edits: int = MOST_EDITS) -> None:
        self.words, self._most_edits = words, most_edits
        self.expected = 0  # the word after the last that was placed
        # A foreign word becomes a filler of its length, which matches nothing and so is not placed.
        marked = zip(words, in_foreign_sentences(words), strict=True)
        spoken = [("#" * len(word),) if foreign else _spoken(word) for word, foreign in marked]
        self._owners = [place for place, reading in enumerate(spoken) for _ in reading]
        self._index = AnchorIndex([said for reading in spoken for said in reading])

    def place(self, chunk: GreedyChunk, expected: int | None = None) -> list[AlignedSegment]:
        """The parts of `chunk` that agree with the text, in order. Usually all of it is one part.

        `expected` is the word that it probably starts with, by default the one after the last
        chunk. A short chunk is only found near there. Text that is said twice is placed twice.
        """
        near = bisect_left(self._owners, self.expected if expected is None else expected)
        greedy = ["".join(plain_words(word.text)) for word in chunk.words]
        anchors = self._index.anchors(greedy, near)
        runs = self._runs(greedy, anchors, near) if anchors else self._unanchored(greedy, near)
        segments = [self._segment(chunk, *run) for run in runs]
        if segments:
            self.expected = segments[-1].words.stop
        return segments

    def place_clip(self, chunk: GreedyChunk) -> list[AlignedSegment]:
        """As `place`, for a chunk that is a whole short recording.

        A rare name and a dose such as "0.5 mg/kg" may leave too few anchors in one sentence, and
        a few words fit any text loosely. So the letters of the two texts are compared as well.
        """
        greedy, text = ["".join(plain_words(w.text)) for w in chunk.words], self._index.words
        segments = self.place(chunk, 0)
        placed = sum(len(segment.greedy) for segment in segments)
        if 2 * placed < len(greedy) and _are_alike(greedy, text):
            return [self._segment(chunk, Anchor(0, 0), Anchor(len(greedy), len(text)))]
        if not segments or self._index.anchors(greedy, 0):
            return segments
        # With no anchor, accept a clip that ends the text (such as a name) or resembles its words.
        stop = bisect_left(self._owners, segments[0].words.stop)
        return segments if stop == len(text) or _are_alike(greedy, text[:stop]) else []

    def _runs(
        self, greedy: Sequence[str], anchors: Sequence[Anchor], near: int
    ) -> list[tuple[Anchor, Anchor]]:
        """The start and the stop of each run of anchors along which speech and text agree."""
        text, groups = self._index.words, [[anchors[0]]]
        for a, b in pairwise(anchors):
            if self._differ(greedy[a.greedy + 1 : b.greedy], text[a.text + 1 : b.text]):
                groups.append([])
            groups[-1].append(b)
        runs = [(g[0], Anchor(g[-1].greedy + 1, g[-1].text + 1)) for g in groups]

        # A name at either end of a chunk is often misrecognised, and has no anchor beyond it.
        start, stop = runs[0]
        before = text[max(0, start.text - 2 * OUTER_WORDS) : start.text]
        if (
            count := self._edge(_backwards(greedy[: start.greedy]), _backwards(before))
        ) is not None:
            word_for_word = start.text - near == start.greedy
            runs[0] = Anchor(0, near if word_for_word else start.text - count), stop
        start, stop = runs[-1]
        after = text[stop.text : stop.text + 2 * OUTER_WORDS]
        if (count := self._edge(greedy[stop.greedy :], after)) is not None:
            runs[-1] = start, Anchor(len(greedy), stop.text + count)
        # A very short run among words that differ is probably a chance match, so it is dropped.
        runs = [(a, b) for a, b in runs if b.greedy - a.greedy >= min(len(greedy), SEGMENT_WORDS)]
        return list(_widened(runs, greedy, text))

    def _unanchored(self, greedy: Sequence[str], near: int) -> list[tuple[Anchor, Anchor]]:
        """Place a short chunk that has no anchor, such as a name alone, at the word `near`."""
        count = self._edge(greedy, self._index.words[near : near + 2 * OUTER_WORDS])
        return [(Anchor(0, near), Anchor(len(greedy), near + count))] if count else []

    def _segment(self, chunk: GreedyChunk, start: Anchor, stop: Anchor) -> AlignedSegment:
        first, last = chunk.words[start.greedy], chunk.words[stop.greedy - 1]
        frames, times = [0, chunk.frames], [chunk.start, chunk.end]
        if start.greedy:
            before = chunk.words[start.greedy - 1]
            frames[0] = before.stop
            times[0] = max((before.end + first.start) / 2, first.start - WIDEST_MARGIN)
        if stop.greedy < len(chunk.words):
            after = chunk.words[stop.greedy]
            frames[1] = after.first
            times[1] = min((last.end + after.start) / 2, last.end + WIDEST_MARGIN)
        words = range(self._owners[start.text], self._owners[stop.text - 1] + 1)
        return AlignedSegment(
            words, range(start.greedy, stop.greedy), range(*frames), times[0], times[1]
        )

    def _differ(self, greedy: Sequence[str], text: Sequence[str]) -> bool:
        if len(text) > self._most_edits + 3 * len(greedy):  # the text may be hours long
            return True
        a, b = "".join(greedy), "".join(text)
        return Levenshtein.distance(a, b) > max(
            self._most_edits, MOST_EDITS_SHARE * max(len(a), len(b))
        )

    def _edge(self, greedy: Sequence[str], text: Sequence[str]) -> int | None:
        """How many of the first words of `text` the greedy words match; None if they differ."""
        if len(greedy) > OUTER_WORDS:
            return None
        letters, starts = "".join(greedy), ["".join(text[:count]) for count in range(len(text) + 1)]
        fits = [LCSseq.similarity(letters, start) - CHANCE_SHARE * len(start) for start in starts]
        count = fits.index(max(fits))
        return None if self._differ(greedy, text[:count]) else count


def _widened(
    runs: Sequence[tuple[Anchor, Anchor]], greedy: Sequence[str], text: Sequence[str]
) -> Iterator[tuple[Anchor, Anchor]]:
    """Yield each run, extended back over equal words that a chance match may have taken."""
    floor = Anchor(0, 0)
    for (row, column), stop in runs:
        while row > floor.greedy and column > floor.text and greedy[row - 1] == text[column - 1]:
            row, column = row - 1, column - 1
        yield Anchor(row, column), stop
        floor = stop


def _are_alike(greedy: Sequence[str], text: Sequence[str]) -> bool:
    """Whether the letters are similar. Using the geometric mean length tolerates abbreviations."""
    a, b = "".join(greedy), "".join(text)
    return LCSseq.similarity(a, b) > LEAST_LIKENESS * (len(a) * len(b)) ** 0.5


def _backwards(words: Sequence[str]) -> list[str]:
    return [word[::-1] for word in reversed(words)]


@lru_cache(maxsize=50_000)
def _spoken(word: str) -> tuple[str, ...]:
    """The likeliest spoken form of `word`. It may be rough, as the nearby anchors place it."""
    if not "".join(plain := plain_words(word)).strip(ENGLISH_LETTERS):
        return tuple(plain)
    bare = word[:MAX_CHARACTERS].strip("\"'“”‘’()[],;:!?.…")
    if bare[:1] in _UNITS:
        bare = f"{bare[1:]} {_UNITS[bare[0]]}"
    try:
        return tuple(readings(Entry(bare.replace(":00", "")), ENGLISH_LETTERS)[0].split())
    except InputError:  # a word in another script is kept, and counts as text that was not said
        return tuple(plain) if any(map(str.isalnum, word)) else ()
