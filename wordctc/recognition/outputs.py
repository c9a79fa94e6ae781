"""An utterance's transcripts in each output format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.utterance import Utterance
from wordctc.decoding.transcript import Transcript, Word
from wordctc.files import one_cell
from wordctc.recognition.subtitles import subtitles
from wordctc.recognition.turns import turns


@dataclass(frozen=True)
class Result:
    """An utterance, and a transcript for each of its channels; None stands for their mix."""

    utterance: Utterance
    sides: Mapping[int | None, Transcript]

    def render(self, format: str, with_id: bool = True) -> str:
        """Whole lines of `txt`, `jsonl`, `ctm`, `srt` or `vtt`."""
        if format == "jsonl":
            return json.dumps(self._record(), ensure_ascii=False) + "\n"
        if format == "ctm":
            return "".join(f"{word.line()}\n" for word in self._ctm())
        said = turns({self._name(channel): side for channel, side in self.sides.items()})
        if format in ("srt", "vtt"):
            return subtitles(said, vtt=format == "vtt")
        prefix = f"{one_cell(self.utterance.id)}\t" if with_id else ""
        return "".join(f"{prefix}{text}\n" for text in [turn.text for turn in said] or [""])

    def _record(self) -> dict[str, Any]:
        said = turns({str(channel): side for channel, side in self.sides.items()})
        text = " ".join(replace(turn, label=None).text for turn in said)
        words = [word for channel, side in self.sides.items() for word in _words(side, channel)]
        record = {
            "id": self.utterance.id,
            "text": text,
            "words": sorted(words, key=lambda w: w["start"]),
        }
        nbest = [
            {"text": other.text, "score": round(other.score, 3), "words": _words(other, channel)}
            for channel, side in self.sides.items()
            for other in side.nbest
        ]
        return record | {"nbest": nbest} if nbest else record

    def _ctm(self) -> list[CtmWord]:
        recording = self.utterance.recording or self.utterance.path.stem
        return [
            CtmWord(recording, self._name(channel), w.start, w.end - w.start, w.text, w.confidence)
            for channel, side in self.sides.items()
            for w in side.words
        ]

    def _name(self, channel: int | None) -> str:
        if self.utterance.channel_name and len(self.sides) == 1:
            return self.utterance.channel_name
        return "1" if channel is None else chr(ord("A") + channel)


def _words(transcript: Transcript, channel: int | None) -> list[dict[str, Any]]:
    def record(word: Word) -> dict[str, Any]:
        fields = vars(word) | {"confidence": round(word.confidence, 3)}
        return fields if channel is None else fields | {"channel": channel}

    return [record(word) for word in transcript.words]
