"""Writing a transcript part by part, while the rest of it is still being recognised."""

import json
import logging
import math
from collections.abc import Callable

from wordctc.corpus.utterance import Utterance
from wordctc.recognition.streaming import Update
from wordctc.text.transcript import Transcript, Word
from wordctc.writing.subtitles import cue_text, cues
from wordctc.writing.writers import Result

log = logging.getLogger(__name__)


class PartWriter:
    """Writes the same text as `Result.render`, but with `line_each` each part of `txt` is a line.

    A recording's `jsonl` record is written only once it is whole. A stream has one for each update.
    """

    def __init__(
        self,
        write: Callable[[str], object],
        format: str,
        with_id: bool = False,
        explain: bool = False,
        line_each: bool = False,
    ) -> None:
        self._write, self.format, self._line_each = write, format, line_each
        self._with_id, self._explain = with_id, explain
        self._open: Utterance | None = None  # the recording that is partly written
        self._cues = 0  # how many have been written for it
        self._held: tuple[Word, ...] = ()  # its last cue's words, which later ones may join

    def add(self, utterance: Utterance, part: Transcript) -> None:
        """Write the next words of a recording, whose channels are not split."""
        if self.format == "jsonl" or not part.words:
            return
        result = Result(utterance, part)
        if first := utterance is not self._open:
            self.close()  # the recording before may have failed halfway
            self._open = utterance
        if self.format in ("srt", "vtt"):
            self._write_cues(self._held + part.words, hold_last=True)
        elif self.format == "txt" and not self._line_each:
            self._write(result.render("txt", self._with_id)[:-1] if first else f" {part.text}")
        else:
            self._write(result.render(self.format, self._with_id))

    def end(self, result: Result) -> None:
        """Write whatever of a result has not been given as parts."""
        begun = result.utterance is self._open
        self.close()
        if not begun:
            self._write(result.render(self.format, self._with_id, self._explain))
        self._log_explanations(result)

    def update(self, utterance: Utterance, update: Update) -> None:
        """Write a stream's update. Only `jsonl` has the provisional ones."""
        result = Result(utterance, update)
        if self.format == "jsonl":
            record = result.record(self._explain) | {"final": update.final}
            self._write(json.dumps(record, ensure_ascii=False) + "\n")
        if update.final:
            self.add(utterance, update)
            self._log_explanations(result)

    def close(self) -> None:
        """Finish the line or the cue that was left open."""
        if self._held:
            self._write_cues(self._held, hold_last=False)
        elif self._open and self.format == "txt" and not self._line_each:
            self._write("\n")
        self._open, self._cues = None, 0

    def _log_explanations(self, result: Result) -> None:
        for line in result.explanations() if self._explain else ():
            log.info("%s", line)

    def _write_cues(self, words: tuple[Word, ...], hold_last: bool) -> None:
        ready, vtt = cues(Transcript(words)), self.format == "vtt"
        rooms = [*(cue.start for cue in ready[1:]), math.inf]
        self._held = tuple(ready.pop().words) if hold_last else ()
        for cue, room in zip(ready, rooms, strict=False):
            before = "\n" if self._cues else "WEBVTT\n\n" if vtt else ""
            self._cues += 1
            self._write(before + cue_text(cue, self._cues, room, vtt))
