"""Recognisers' JSON, such as Whisper's, Vosk's and AssemblyAI's, and manifests.

A file is one result, or a list or lines of results. The words are read from its segments, or else
from its whole `text`. Every other copy of them is kept in step, or the file is refused. Whisper's
`tokens` are its decoder's own record, and stay as they are.
"""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from rapidfuzz.distance import Indel, LCSseq

from wordctc.corpus.fields import MAX_TIMESTAMP_SECONDS
from wordctc.errors import InputError
from wordctc.transcript_files.editing import Copy, TranscriptFile, WrittenWord
from wordctc.transcript_files.json_nodes import Node, parse_nodes
from wordctc.transcript_files.lines import located, turns_of
from wordctc.transcript_files.passage import Passage, Patch

Keys = tuple[str, ...]  # the way from the top of a file to a value, without the indices of lists
Held = tuple[Node, Node]  # an object, and a string in it

# The lists whose objects, taken together, hold all of the text.
_SEGMENTS = ("segments", "utterances", "transcription", "sentences", "paragraphs")
_LISTS = {*_SEGMENTS, "words", "word_segments", "chunks", "result", "sentiment_analysis_results"}
_TEXT_KEYS = ("text", "word")
_MOST_WORD_SECONDS = 40  # integer times with a longer mean word than this are milliseconds


class _ObjectList(Passage):
    """A copy of the transcript that has a JSON object for each word or phrase."""

    def __init__(self, content: str, escape: Callable[[str], str], held: Sequence[Held]) -> None:
        super().__init__(content, escape)
        self.objects, self.strings = zip(*held, strict=True)
        self.places = [self.add(string.characters(content)) for string in self.strings]

    def index(self, place: int) -> int:
        """The index of the object that holds the character at `place`."""
        return bisect_right(self.places, place, key=lambda places: places.start) - 1

    def patches(self, start: int, end: int, text: str) -> list[Patch] | None:
        """Several objects become one, which has the first one's start and the last one's end."""
        first, last = self.index(start), self.index(end - 1)
        if first == last:
            return super().patches(start, end, text)
        objects = self.objects[first : last + 1]
        between = "".join(self.content[a.end : b.start] for a, b in pairwise(objects))
        speakers = {str(speaker.value) for each in objects if (speaker := each.get("speaker"))}
        more_words = any(map(str.isalnum, self.text(end, self.places[last].stop)))
        if between.strip(", \t\r\n") or len(speakers) > 1 or more_words:
            return None
        rest = self.content[self.characters[end - 1].end : self.strings[last].end]
        patches = [
            Patch(self.characters[start].start, self.strings[first].end, self.escape(text) + rest),
            Patch(objects[0].end, objects[-1].end, ""),
        ]
        if (old := _time_nodes(objects[0])[1]) and (new := _time_nodes(objects[-1])[1]):
            patches.append(Patch(old.start, old.end, self.content[new.start : new.end]))
        return patches


def read_json(name: str, content: str) -> TranscriptFile:
    """Read the JSON file `name`. Words have their own times where it has those."""
    nodes = parse_nodes(name, content)
    strings = _strings(name, content, nodes)
    copies = {keys: held for keys, held in strings.items() if _is_copy(keys)}
    main = next((k for k in [*((key, "text") for key in _SEGMENTS), ("text",)] if k in copies), ())
    if not main and any(node.value and not node.get("segments") for node in nodes):
        raise InputError(
            f'{located(name, content, nodes[0].start)}: expected "text" or "segments", as Whisper '
            "writes them; convert other JSON to SubRip (.srt) or plain text"
        )
    file = TranscriptFile(Passage(content, partial(_escaped, content.isascii())))
    segments, turn, speaker = copies.pop(main, []), 0, None
    for cue, ((segment, string), times) in enumerate(zip(segments, _times(segments), strict=True)):
        label = (label_node := segment.get("speaker")) and label_node.value
        turn, speaker = turn + (label != speaker or _is_utterance(segment)), label
        turns = turns_of(list(string.characters(content)))
        turn = file.add_turns(turns, WrittenWord("", cue, turn, *times))
    for held in sorted(copies.values(), key=len):  # so the finest times are taken last
        _add_copy(file, held, has_times=len(held) >= len(segments))

    # A manifest's other fields, such as `pred_text`, are meant to differ from its text.
    for keys, held in () if any(_is_utterance(each) for each, _ in segments) else strings.items():
        if _is_unmendable(keys, [string.value for _, string in held], file.words):
            key = next((key for key in keys if key not in _LISTS - {"chunks"}), "text")
            raise InputError(f'{name}: "{key}" holds another copy of the text; remove it')
    return file


def _is_unmendable(keys: Keys, texts: list[str], words: Sequence[WrittenWord]) -> bool:
    """Whether the strings under `keys` hold the words, or some of them, and cannot be mended."""
    if _is_copy(keys):  # unless it has an object for each character
        return sum(map(len, texts)) == len(texts) > 2 * len(words)
    if "tokens" in keys or not keys:
        return False
    other, least = _bare(texts), max(3, len(words) // 2)  # fewer words may be shared by chance
    is_whole = (
        len(other) >= least and LCSseq.similarity(_bare(w.text for w in words), other) >= least
    )
    return is_whole or keys[-1] in (*_TEXT_KEYS, "char")


def _bare(texts: Iterable[str]) -> list[str]:
    return [word.strip('.,;:?!"') for text in texts for word in text.lower().split()]


def _strings(name: str, content: str, nodes: list[Node]) -> dict[Keys, list[Held]]:
    """All of the file's strings in order, by their keys. The shape of its text is checked too."""
    found = defaultdict[Keys, list[Held]](list)
    waiting: list[tuple[Keys, Node, Node]] = [((), node, node) for node in reversed(nodes)]
    while waiting:
        keys, owner, node = waiting.pop()
        if isinstance(node.value, str):
            found[keys].append((owner, node))
        elif keys and _is_copy(keys) and node.value is not None:
            raise InputError(f'{located(name, content, node.start)}: "{keys[-1]}" must be text')
        elif isinstance(node.value, dict):
            waiting += [((*keys, key), node, each) for key, each in reversed(node.value.items())]
        elif isinstance(node.value, list):
            for each in node.value if {"segments", "words"}.issuperset(keys) else ():
                if not isinstance(each.value, dict):
                    kind = "a word" if "words" in keys else "a segment"
                    where = located(name, content, each.start)
                    raise InputError(f'{where}: expected {kind}: an object with a "text"')
            waiting += [(keys, owner, each) for each in reversed(node.value)]
    return found


def _is_copy(keys: Keys) -> bool:
    return bool(keys) and keys[-1] in _TEXT_KEYS and _LISTS.issuperset(keys[:-1])


def _add_copy(file: TranscriptFile, held: Sequence[Held], has_times: bool) -> None:
    """Match a copy's tokens with the main passage's. With `has_times`, the words take its times."""
    copy = _ObjectList(file.passage.content, file.passage.escape, held)
    main, other = ([p.text(*token).lower() for token in p.tokens] for p in (file.passage, copy))
    blocks = Indel.opcodes(main, other).as_matching_blocks()
    own = {block.a + i: block.b + i for block in blocks for i in range(block.size)}
    # Where two channels overlap, a copy may have their words in another order.
    spare = defaultdict[str, list[int]](list)
    for token in sorted(set(range(len(other))).difference(own.values()), reverse=True):
        spare[other[token]].append(token)
    own |= {i: spare[text].pop() for i, text in enumerate(main) if i not in own and spare[text]}
    file.copies.append(Copy(copy, own))
    times = _times(held)
    for place, word in enumerate(file.words if has_times else ()):
        if tokens := [own[token] for token in file.tokens_of(place) if token in own]:
            first, last = (copy.index(copy.tokens[tokens[i]][0]) for i in (0, -1))
            if None not in (times[first][0], times[last][1]):  # WhisperX has none for digits
                file.words[place] = replace(word, start=times[first][0], end=times[last][1])


def _escaped(is_ascii: bool, text: str) -> str:
    return json.dumps(text, ensure_ascii=is_ascii)[1:-1]


def _is_utterance(segment: Node) -> bool:
    """Whether `segment` is a manifest's line, and so is independent of the one before it."""
    return bool(segment.get("audio_filepath") or segment.get("audio_filename"))


def _time_nodes(node: Node) -> Sequence[Node | None]:
    """An object's start and end, which transformers writes as a pair under `timestamp`."""
    if (pair := node.get("timestamp")) and isinstance(pair.value, list) and len(pair.value) == 2:
        return pair.value
    return node.get("start"), node.get("end")


def _number(node: Node | None) -> float | None:
    is_time = node and type(node.value) in (int, float) and 0 <= node.value < MAX_TIMESTAMP_SECONDS
    return node.value if node and is_time else None


def _times(held: Sequence[Held]) -> list[list[float | None]]:
    """The start and end of each object in seconds, though AssemblyAI writes milliseconds."""
    times = [list(map(_number, _time_nodes(each))) for each, _ in held]
    length = sum((b or 0) - (a or 0) for a, b in times if type(a) is type(b) is int)
    words = sum(len(string.value.split()) for _, string in held)
    unit = 1000 if length > _MOST_WORD_SECONDS * words else 1
    return [[time and time / unit for time in pair] for pair in times]
