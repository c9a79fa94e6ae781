"""What a word list changed in a transcript, in lines that a person can check quickly."""

from wordctc.files import one_cell
from wordctc.text.transcript import Transcript, text_of

CONTEXT_WORDS = 4  # on either side


def change_lines(transcript: Transcript, id: str | None = None) -> str:
    """A line for each change, in order of time. Its cells have tabs between them.

    They are the `id` if there is one, the time, what was heard, what was written, and the words
    around it. An entry that was heard just as it is typed changed nothing.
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
    lines = ([*prefix, _clock(start), *cells] for start, *cells in sorted(rows))
    return "".join("\t".join(map(one_cell, cells)) + "\n" for cells in lines)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
