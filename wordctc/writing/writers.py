"""Transcripts in each output format."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from wordctc import audio
from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.utterance import Utterance
from wordctc.files import one_cell
from wordctc.settings import require
from wordctc.text.transcript import Transcript, Word, text_of
from wordctc.writing.markdown import to_markdown
from wordctc.writing.review import review_page
from wordctc.writing.subtitles import clock, to_srt, to_vtt
from wordctc.writing.turns import channel_letter, turns

OUTPUT_FORMATS = ("txt", "md", "html", "jsonl", "ctm", "srt", "vtt", "changes")
CONTEXT_WORDS = 4  # on either side of a change


@dataclass(frozen=True)
class Result:
    """One input's `transcript`. Its `id` is a manifest's, or else the file's path as typed."""

    utterance: Utterance
    transcript: Transcript
    # The audio that was read, since a pipe gives it only once.
    source: audio.Source | None = field(default=None, repr=False)

    @property
    def id(self) -> str:
        """The name of the input, as the output formats write it."""
        return self.utterance.id

    def render(self, format: str, with_id: bool = True, explain: bool = False) -> str:
        """The transcript as the command writes it.

        Args:
            format: `txt`, `md`, `html`, `jsonl`, `ctm`, `srt`, `vtt` or `changes`.
            with_id: Whether `txt`, `md` and `changes` name the recording.
            explain: Whether `jsonl` lists the close calls too.
        """
        choices = ", ".join(OUTPUT_FORMATS)
        require(format in OUTPUT_FORMATS, f"the format is one of {choices}, not {format!r}")
        match format:
            case "changes":
                return _changes(self.transcript, self.id if with_id else None)
            case "md":
                return to_markdown(self.transcript, self.id if with_id else None)
            case "html":
                return review_page(self.transcript, self.id, self.read_audio)
            case "jsonl":
                return json.dumps(self.record(explain), ensure_ascii=False) + "\n"
            case "ctm":
                return "".join(f"{word.line()}\n" for word in self._ctm())
            case "srt" | "vtt":
                return (to_srt if format == "srt" else to_vtt)(self.transcript)
        prefix = f"{one_cell(self.id)}\t" if with_id else ""
        texts = [turn.text for turn in turns(self.transcript)] or [""]
        return "".join(f"{prefix}{text}\n" for text in texts)

    def explanations(self) -> list[str]:
        """The lines of `--explain`: one for each change and each close call, in order of time."""
        lines = []
        for edit in sorted(self.transcript.edits, key=lambda edit: edit.heard[0].start):
            if edit.changes_text:
                verb = "wrote" if edit.is_made else "refused"
                verdict = f'{verb} "{edit.form}" for "{text_of(edit.heard)}"'
                verdict += f", probability {edit.probability:.3f}" if edit.probability else ""
                verdict += f": {edit.reason}" if edit.reason else ""
                lines.append(f"{one_cell(self.id)} {edit.heard[0].start:.2f} s: {verdict}")
        return lines

    def record(self, explain: bool = False) -> dict[str, Any]:
        """What a line of `jsonl` holds. With `explain`, it has the close calls too."""
        words = sorted(self.transcript.words, key=lambda word: word.start)
        record = {"id": self.id, "text": self.transcript.text, "words": list(map(_fields, words))}
        nbest = [
            {"text": t.text, "score": round(t.score, 3), "words": list(map(_fields, t.words))}
            for side in self.transcript.sides or [self.transcript]
            for t in side.nbest
        ]
        refused = {"refused": list(map(_fields, self.transcript.refused))} if explain else {}
        return record | ({"nbest": nbest} if nbest else {}) | refused

    def read_audio(self, start: float, end: float, channel: int | None) -> audio.Samples:
        """The (samples,) of one `channel` or of the mix, from `start` to `end` in seconds."""
        source = self.source or self.utterance.path
        blocks = audio.stream(source, start, end - start, channel, self.utterance.track)
        # If the recording is cut short, that was reported when it was transcribed.
        readable = audio.as_far_as_possible(blocks, lambda _: None)
        return np.concatenate([np.zeros(0, np.float32), *readable])

    def _ctm(self) -> list[CtmWord]:
        recording = self.utterance.recording or self.utterance.path.stem
        sides = self.transcript.sides or [self.transcript]
        given = self.utterance.channel_name if len(sides) == 1 else None
        return [
            CtmWord(recording, given or _name(w), w.start, w.end - w.start, w.text, w.confidence)
            for side in sides
            for w in side.words
        ]


def _changes(transcript: Transcript, id: str | None) -> str:
    """A line for each change, in order of time, with tabs between its cells.

    The cells are the `id` if there is one, the time, the recognised words, what was written in
    their place, and the words around it.
    """
    rows = []
    for side in transcript.sides or [transcript]:
        words, shift = side.edited(side.edits).words, 0  # as they were before any restyling
        for edit in (edit for edit in side.edits if edit.is_made):
            first, written = edit.first + shift, text_of(edit.written)
            shift += len(edit.written) - len(edit.heard)
            before = text_of(words[max(0, first - CONTEXT_WORDS) : first])
            after = text_of(words[edit.stop + shift : edit.stop + shift + CONTEXT_WORDS])
            if edit.changes_text:
                context = f"{before} [{written}] {after}".strip()
                rows.append((edit.heard[0].start, text_of(edit.heard), written, context))
    prefix = [] if id is None else [id]
    lines = ([*prefix, clock(start, 1), *cells] for start, *cells in sorted(rows))
    return "".join("\t".join(map(one_cell, cells)) + "\n" for cells in lines)


def _name(word: Word) -> str:
    return "1" if word.channel is None else channel_letter(word.channel)


def _fields(word: Word) -> dict[str, Any]:
    fields = asdict(word) | {"confidence": round(word.confidence, 3)}
    return {key: value for key, value in fields.items() if value is not None or key == "heard"}
