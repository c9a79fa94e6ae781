"""One HTML file on which a person listens to a word list's edits, and accepts or rejects each.

This module gathers the page's data. Its markup, style and script are in `review_page/`.
"""

import hashlib
import io
import json
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template
from typing import Any

import av
import numpy as np
from rapidfuzz.distance import LCSseq

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.audio.containers import uninterrupted
from wordctc.files import fingerprint
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import Edit, Transcript, Word, text_of
from wordctc.text.wordlist import MAX_FORMS, Entry
from wordctc.transcript_files.editing import Replacement, TranscriptFile
from wordctc.writing.forms import safe_form
from wordctc.writing.markdown import MARKDOWN_SYNTAX, opening
from wordctc.writing.turns import paragraphs

MARGIN_SECONDS = 1.0  # of audio on either side of a mark
# In bits a second. The lower rate keeps an hour's page under 10 MB even if all of it is marked.
BIT_RATE, LOWER_BIT_RATE, LOWER_AFTER_SECONDS = 24_000, 12_000, 1500
# Long frames waste fewer bytes on headers, and the highest effort is slow.
OPUS_OPTIONS: dict[str, object] = {"frame_duration": "60", "compression_level": "4"}

# Reads the samples from a start to an end, in seconds, of one channel or else of their mix.
ReadAudio = Callable[[float, float, int | None], Samples]


def review_page(
    transcript: Transcript, name: str, read: ReadAudio, file: TranscriptFile | None = None
) -> str:
    """The page saves Markdown, or else the `file` called `name`, whose words the edits index."""
    edits, sides, words = list[Edit](), list[Transcript](), list[Word]()
    for side in transcript.sides or [transcript]:
        edits += (replace(e, first=e.first + len(words)) for e in side.edits if e.changes_text)
        sides.append(Transcript(_styled_heard(side)))
        words += sides[-1].words
    patches = {edit: _byte_patches(file, edit) if file else [] for edit in edits}
    edits = [edit for edit in edits if patches[edit] is not None]
    clips, opus = _clips(edits, read)
    entries = {entry.text: entry for entry in transcript.origin.entries}
    places = {id(word): place for place, word in enumerate(words)}
    data = {
        "name": Path(name).name,
        "words": [word.text for word in words],
        "paragraphs": [
            {"first": places[id(p.words[0])], "count": len(p.words), "start": p.start}
            | {"label": p.label, "markdown": opening(p)}
            for p in paragraphs(Transcript(sides=tuple(sides)))
        ],
        "marks": [
            _mark(edit, entries.get(edit.entry)) | {"clip": clips[edit], "patches": patches[edit]}
            for edit in edits
        ],
        "markup": MARKDOWN_SYNTAX,
        "file": b64encode(file.rewritten()).decode() if file else None,
    }
    data |= {"key": fingerprint(data), "audio": b64encode(opus).decode()}
    page, style, script = (
        (Path(__file__).with_name("review_page") / part).read_text(encoding="utf-8")
        for part in ("page.html", "style.css", "script.js")
    )
    # With no "<" in it, nothing in the data can end its element.
    embedded = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(page).substitute(style=style, script=script, digest=digest, data=embedded)


def _mark(edit: Edit, entry: Entry | None) -> dict[str, Any]:
    """An edit as the script takes it. A close call may bring a sounds-like form for its entry."""
    heard, written = text_of(edit.heard), text_of(edit.written)
    mark: dict[str, Any] = {"entry": edit.entry, "written": written, "heard": heard}
    mark |= {"first": edit.first, "stop": edit.stop, "start": edit.heard[0].start}
    mark |= {"probability": round(edit.probability, 3), "reason": edit.reason}
    # A plural, or one word of a phrase, says nothing of how the whole entry is recognised.
    is_whole = plain_words(written) == plain_words(edit.entry)
    if entry and is_whole and not edit.is_made and (form := safe_form(entry, heard)):
        # A line replaces the entry's earlier one, so it keeps that one's forms and boost.
        mark |= {"form": form, "line": replace(entry, sounds_like=(*entry.sounds_like, "…")).line()}
        mark["room"] = MAX_FORMS - len(entry.sounds_like)
    return mark


def _styled_heard(side: Transcript) -> tuple[Word, ...]:
    """The recognised words, one for one, with the digits and fillers of the finished transcript.

    A word that went into a number, or was left out, has no text. A marked word is never restyled.
    """
    words, places = [replace(word) for word in side.heard], list(range(len(side.heard)))
    marked = {-1, *(p for e in side.edits if e.changes_text for p in range(e.first, e.stop))}
    for edit in reversed(side.edits):
        if edit.is_made and edit.changes_text:
            places[edit.first : edit.stop] = [-1] * len(edit.written)
    plain, styled = ([(w.start, w.end) for w in t.words] for t in (side.edited(side.edits), side))
    reached, styled_reached = 0, 0
    for first, styled_first, size in LCSseq.opcodes(plain, styled).as_matching_blocks():
        runs = [(places[reached:first], side.words[styled_reached:styled_first])]
        runs += (([places[first + i]], (side.words[styled_first + i],)) for i in range(size))
        for run, new in runs:
            for place in run if marked.isdisjoint(run) else ():
                words[place] = replace(words[place], text=text_of(new) if place == run[0] else "")
        reached, styled_reached = first + size, styled_first + size
    return tuple(words)


def _byte_patches(file: TranscriptFile, edit: Edit) -> list[tuple[int, int, str]] | None:
    """Each start, end and new bytes in base64; None if the file cannot take the edit."""
    if (patches := file.patches(Replacement(edit.first, edit.stop, text_of(edit.written)))) is None:
        return None

    def offset(characters: int) -> int:
        return len(file.passage.content[:characters].encode(file.encoding))

    return [
        (offset(start), offset(end), b64encode(text.encode(file.encoding)).decode())
        for start, end, text in patches
    ]


def _clips(edits: Sequence[Edit], read: ReadAudio) -> tuple[dict[Edit, list[float]], bytes]:
    """One audio file that has each marked stretch once, and each edit's start and end in it."""
    clips, parts, length = dict[Edit, list[float]](), list[Samples](), 0.0
    channel, reached = None, 0.0  # the parts end at this time of this channel
    for edit in sorted(edits, key=lambda e: (e.heard[0].channel or 0, e.heard[0].start)):
        start = max(0.0, edit.heard[0].start - MARGIN_SECONDS)
        end = edit.heard[-1].end + MARGIN_SECONDS
        if start > reached or edit.heard[0].channel != channel:
            channel, reached = edit.heard[0].channel, start
        clips[edit] = [round(length + time - reached, 3) for time in (start, end)]
        if (count := round((end - reached) * SAMPLE_RATE)) > 0:
            samples = read(reached, end, channel)[:count]
            parts.append(np.pad(samples, (0, count - len(samples))))
            length, reached = length + count / SAMPLE_RATE, end
    rate = LOWER_BIT_RATE if length > LOWER_AFTER_SECONDS else BIT_RATE
    return clips, _opus(parts, rate) if parts else b""


@uninterrupted()
def _opus(parts: Sequence[Samples], bit_rate: int) -> bytes:
    content = io.BytesIO()
    with av.open(content, "w", "webm", container_options={"fflags": "+bitexact"}) as container:
        track = container.add_stream("libopus", SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        track.options = OPUS_OPTIONS
        frame = av.AudioFrame.from_ndarray(np.concatenate(parts)[None], "flt", "mono")
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        container.mux([*track.encode(frame), *track.encode(None)])
    return content.getvalue()
