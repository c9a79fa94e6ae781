"""The JSON of Whisper, faster-whisper, WhisperX and OpenAI's API, and manifests.

Each has `segments` with a `text`, or is a list or lines of such segments, or has one `text`. The
whole `text`, the segments' `words`, and the file's `words` or `word_segments` repeat them.
Whisper's `tokens` are its decoder's own record, and stay as they are.
"""

import json
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from rapidfuzz.distance import Indel

from wordctc.corpus.fields import KINDS
from wordctc.errors import InputError
from wordctc.transcript_files.editing import Copy, TranscriptFile, WrittenWord
from wordctc.transcript_files.json_nodes import Node, located, parse_nodes
from wordctc.transcript_files.passage import Passage, Patch


class _WordList(Passage):
    """An object for each word. Several words that replace one share its object and its times."""

    def __init__(self, content: str, escape: Callable[[str], str]) -> None:
        super().__init__(content, escape)
        self.objects: list[Node] = []
        self.strings: list[Node] = []
        self.places: list[range] = []

    def add_word(self, word: Node, string: Node) -> None:
        self.objects.append(word)
        self.strings.append(string)
        self.places.append(self.add(string.characters(self.content)))

    def index(self, place: int) -> int:
        """Of the object that holds a character."""
        return bisect_right(self.places, place, key=lambda places: places.start) - 1

    def patches(self, start: int, end: int, text: str) -> list[Patch] | None:
        """Several objects become one, which has the first one's start and the last one's end."""
        first, last = self.index(start), self.index(end - 1)
        if first == last:
            return super().patches(start, end, text)
        objects = self.objects[first : last + 1]
        between = "".join(self.content[a.end : b.start] for a, b in pairwise(objects))
        speakers = {speaker.value for each in objects if (speaker := each.get("speaker"))}
        more_words = any(map(str.isalnum, self.text(end, self.places[last].stop)))
        if between.strip(", \t\r\n") or len(speakers) > 1 or more_words:
            return None
        rest = self.content[self.characters[end - 1].end : self.strings[last].end]
        patches = [
            Patch(self.characters[start].start, self.strings[first].end, self.escape(text) + rest),
            Patch(objects[0].end, objects[-1].end, ""),
        ]
        if (old := objects[0].get("end")) and (new := objects[-1].get("end")):
            patches.append(Patch(old.start, old.end, self.content[new.start : new.end]))
        return patches


def read_json(name: str, content: str) -> TranscriptFile:
    """The words of each segment, with their own times where the file has those."""
    return _Reader(name, content).read()


class _Reader:
    def __init__(self, name: str, content: str) -> None:
        self.name, self.content, self.ascii = name, content, content.isascii()
        self.file = TranscriptFile(Passage(content, self._escaped))

    def read(self) -> TranscriptFile:
        nodes = parse_nodes(self.name, self.content)
        whole = nodes[0] if len(nodes) == 1 else Node(nodes, 0, 0)
        parts = self._member(whole, "segments", list)
        segments = parts or (whole.value if isinstance(whole.value, list) else [whole])
        if segments and not (whole.get("segments") or any(s.get("text") for s in segments)):
            raise self._fault(segments[0], 'expected "text" or "segments", as Whisper writes them')

        turn, speaker = 0, None
        for cue, segment in enumerate(segments):
            self._check(segment)
            label = (label_node := segment.get("speaker")) and label_node.value
            turn += label != speaker or _is_utterance(segment)
            speaker = label
            if self._member(segment, "text", str):
                said = segment.value["text"].characters(self.content)
                self.file.add(said, WrittenWord("", cue, turn, *_times(segment)))

        self._add_words(w for each in segments for w in self._member(each, "words", list) or [])
        if parts:
            for key in ("words", "word_segments"):
                self._add_words(self._member(whole, key, list) or [])
            if self._member(whole, "text", str):
                text = Passage(self.content, self._escaped)
                text.add(whole.value["text"].characters(self.content))
                self._add_copy(text)
        return self.file

    def _check(self, segment: Node) -> None:
        if not isinstance(segment.value, dict):
            raise self._fault(segment, 'expected a segment: an object with a "text"')
        if self._member(segment, "chars", list):
            cause = "the times of characters cannot be kept in step; save the file without them"
            raise self._fault(segment, cause)

    def _add_words(self, objects: Iterable[Node]) -> None:
        listed = _WordList(self.content, self._escaped)
        for each in objects:
            string = each.get("word") or each.get("text")
            if not (string and isinstance(string.value, str)):
                raise self._fault(each, 'expected a word: an object with text under "word"')
            listed.add_word(each, string)
        if not listed.objects:
            return
        own, words = self._add_copy(listed), self.file.words
        for place, word in enumerate(words):
            if tokens := [own[token] for token in self.file.tokens_of(place) if token in own]:
                first, last = (listed.index(listed.tokens[tokens[i]][0]) for i in (0, -1))
                start, end = _times(listed.objects[first])[0], _times(listed.objects[last])[1]
                if start is not None and end is not None:  # WhisperX has none for digits
                    words[place] = replace(word, start=start, end=end)

    def _add_copy(self, passage: Passage) -> dict[int, int]:
        blocks = Indel.opcodes(_tokens(self.file.passage), _tokens(passage)).as_matching_blocks()
        own = {block.a + i: block.b + i for block in blocks for i in range(block.size)}
        self.file.copies.append(Copy(passage, own))
        return own

    def _member(self, node: Node, key: str, kind: type) -> Sequence[Node] | None:
        member = node.get(key)
        if member and not isinstance(member.value, kind):
            raise self._fault(member, f'"{key}" must be {KINDS[kind]}')
        return member.value if member else None

    def _escaped(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self.ascii)[1:-1]

    def _fault(self, node: Node, cause: str) -> InputError:
        return InputError(f"{located(self.name, self.content, node.start)}: {cause}")


def _is_utterance(segment: Node) -> bool:
    """Whether it is a manifest's line, and so has nothing to do with the one before."""
    return bool(segment.get("audio_filepath") or segment.get("audio_filename"))


def _times(node: Node) -> tuple[float | None, float | None]:
    members = (node.get("start"), node.get("end"))
    start, end = (
        time.value
        if time and type(time.value) in (int, float) and 0 <= time.value < math.inf
        else None
        for time in members
    )
    return start, end


def _tokens(passage: Passage) -> list[str]:
    return [passage.text(*token).lower() for token in passage.tokens]
