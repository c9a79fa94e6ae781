"""Transcripts in each output format."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.utterance import Utterance
from wordctc.files import one_cell
from wordctc.settings import require
from wordctc.text.transcript import Transcript, Word, text_of
from wordctc.writing.changes import change_lines
from wordctc.writing.subtitles import to_srt, to_vtt
from wordctc.writing.turns import channel_letter, turns


@dataclass(frozen=True)
class Result:
    """An input's transcript. `id` is a manifest's, or else the file's path as it was typed."""

    utterance: Utterance
    transcript: Transcript

    @property
    def id(self) -> str:
        return self.utterance.id

    def render(self, format: str, with_id: bool = True, explain: bool = False) -> str:
        """Whole lines of `txt`, `jsonl`, `ctm`, `srt`, `vtt` or `changes`."""
        if format == "changes":
            return change_lines(self.transcript, self.id if with_id else None)
        if format == "jsonl":
            return json.dumps(self.record(explain), ensure_ascii=False) + "\n"
        if format == "ctm":
            return "".join(f"{word.line()}\n" for word in self._ctm())
        if format in ("srt", "vtt"):
            return (to_srt if format == "srt" else to_vtt)(self.transcript)
        require(
            format == "txt", f"the format is txt, jsonl, ctm, srt, vtt or changes, not {format!r}"
        )
        prefix = f"{one_cell(self.id)}\t" if with_id else ""
        texts = [turn.text for turn in turns(self.transcript)] or [""]
        return "".join(f"{prefix}{text}\n" for text in texts)

    def explanations(self) -> list[str]:
        """A line for each entry that was written, and for each close call, in order of time."""
        lines = []
        for edit in sorted(self.transcript.edits, key=lambda edit: edit.heard[0].start):
            first, verb = edit.heard[0], "wrote" if edit.is_made else "refused"
            verdict = f'{verb} "{edit.form}" for "{text_of(edit.heard)}"'
            verdict += f", probability {edit.probability:.3f}"
            verdict += f": {edit.reason}" if edit.reason else ""
            lines.append(f"{one_cell(self.id)} {first.start:.2f} s: {verdict}")
        return lines

    def record(self, explain: bool = False) -> dict[str, Any]:
        """What a line of `jsonl` holds."""
        words = sorted(self.transcript.words, key=lambda word: word.start)
        record = {"id": self.id, "text": self.transcript.text, "words": list(map(_fields, words))}
        nbest = [
            {"text": t.text, "score": round(t.score, 3), "words": list(map(_fields, t.words))}
            for side in self.transcript.sides or [self.transcript]
            for t in side.nbest
        ]
        refused = {"refused": list(map(_fields, self.transcript.refused))} if explain else {}
        return record | ({"nbest": nbest} if nbest else {}) | refused

    def _ctm(self) -> list[CtmWord]:
        recording = self.utterance.recording or self.utterance.path.stem
        sides = self.transcript.sides or [self.transcript]
        given = self.utterance.channel_name if len(sides) == 1 else None
        return [
            CtmWord(recording, given or _name(w), w.start, w.end - w.start, w.text, w.confidence)
            for side in sides
            for w in side.words
        ]


def _name(word: Word) -> str:
    return "1" if word.channel is None else channel_letter(word.channel)


def _fields(word: Word) -> dict[str, Any]:
    fields = asdict(word) | {"confidence": round(word.confidence, 3)}
    for key in ("channel", "reason"):
        if fields[key] is None:
            del fields[key]
    return fields
