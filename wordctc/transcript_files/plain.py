"""Plain text, whose paragraphs stand for cues."""

from wordctc.transcript_files.editing import TranscriptFile, WrittenWord
from wordctc.transcript_files.lines import Line, line_end, lines_of, turns_of
from wordctc.transcript_files.passage import Character, Passage


def read_plain(content: str) -> TranscriptFile:
    """Any text is well formed."""
    file, paragraph, turn = TranscriptFile(Passage(content, str)), 0, 0
    before: Line | None = None
    for line in lines_of(content):
        if not line.text.strip():
            paragraph, before = paragraph + bool(before), None
            continue
        written = [Character(each, i, i + 1) for i, each in enumerate(line.text, line.start)]
        for place, said in enumerate(turns_of(written)):
            turn += bool(place)
            after = line_end(before, line) if before and not place else None
            file.add(said, WrittenWord("", paragraph, turn), after)
        before = line
    return file
