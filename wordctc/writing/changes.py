"""What a word list changed in a transcript, in lines that a person can check quickly."""

from wordctc.files import one_cell
from wordctc.text.transcript import Transcript, text_of

CONTEXT_WORDS = 4  # on either side


def change_lines(transcript: Transcript, id: str | None = None) -> str:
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
    lines = ([*prefix, clock(start), *cells] for start, *cells in sorted(rows))
    return "".join("\t".join(map(one_cell, cells)) + "\n" for cells in lines)


def explanations(transcript: Transcript, id: str) -> list[str]:
    """The lines of `--explain`: one for each change and each close call, in order of time."""
    lines = []
    for edit in sorted(transcript.edits, key=lambda edit: edit.heard[0].start):
        if edit.changes_text:
            verb = "wrote" if edit.is_made else "refused"
            verdict = f'{verb} "{edit.form}" for "{text_of(edit.heard)}"'
            verdict += f", probability {edit.probability:.3f}" if edit.probability else ""
            verdict += f": {edit.reason}" if edit.reason else ""
            lines.append(f"{one_cell(id)} {edit.heard[0].start:.2f} s: {verdict}")
    return lines


def clock(seconds: float) -> str:
    """A time as hours, minutes and seconds, with one decimal."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
