"""A transcript in each of the forms that OpenAI's API gives."""

import json
import math
import zlib
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse, Response

from wordctc.server.uploads import Form
from wordctc.text.transcript import Transcript, Word
from wordctc.writing.subtitles import cues, to_srt, to_vtt

CONFIDENCE_FLOOR = 1e-6  # since JSON cannot hold the logarithm of zero


def whole_response(
    form: Form, transcript: Transcript, seconds: float, remarks: dict[str, Any]
) -> Response:
    """The `transcript` of so many `seconds` as `form` asks for it. JSON also has the `remarks`."""
    match form.response_format:
        case "text":
            return PlainTextResponse(transcript.text + "\n")
        case "srt":
            return PlainTextResponse(to_srt(transcript))
        case "vtt":
            return PlainTextResponse(to_vtt(transcript))
    body: dict[str, Any] = {"text": transcript.text}
    if form.response_format == "verbose_json":
        body |= {"task": "transcribe", "language": form.language, "duration": round(seconds, 3)}
        if "segment" in form.timestamp_granularities:
            body["segments"] = [_segment(i, cue.words) for i, cue in enumerate(cues(transcript))]
        if "word" in form.timestamp_granularities:
            body["words"] = list(map(_word, transcript.words))
    usage = {"type": "duration", "seconds": math.ceil(seconds)}
    return JSONResponse(body | {"usage": usage} | remarks)


def event(body: dict[str, Any]) -> str:
    """One server-sent event."""
    return f"data: {json.dumps(body)}\n\n"


def _word(word: Word) -> dict[str, Any]:
    times = {"word": word.text, "start": word.start, "end": word.end}
    return times | {"confidence": round(word.confidence, 3), "added": word.added}


def _segment(number: int, words: Sequence[Word]) -> dict[str, Any]:
    text = "".join(f" {word.text}" for word in words)  # clients join segments with nothing between
    log_confidences = (math.log(max(word.confidence, CONFIDENCE_FLOOR)) for word in words)
    return {
        "id": number,
        "seek": 0,
        "start": words[0].start,
        "end": words[-1].end,
        "text": text,
        "tokens": [],
        "temperature": 0.0,
        "avg_logprob": round(fmean(log_confidences), 4),
        "compression_ratio": round(len(text.encode()) / len(zlib.compress(text.encode())), 4),
        "no_speech_prob": 0.0,
    }
