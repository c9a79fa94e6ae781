"""`wordctc vocab check`: the entries of a list that its author should do something about."""

from collections.abc import Iterator
from typing import NamedTuple

from wordctc.text.dictionary import homophones
from wordctc.vocabulary.compiled import LISTED, ORDINARY, CompiledWords


class Finding(NamedTuple):
    """One line of the command's output."""

    kind: str  # refused, ignored, ordinary or same
    text: str
    detail: str


def check_words(words: CompiledWords) -> Iterator[Finding]:
    """Yield what the report on `words` says, and then their homophones among everyday words."""
    report = words.report
    kinds = dict.fromkeys(report.refused, "refused") | dict.fromkeys(report.ignored, "ignored")
    named = {text: reason for text, reason in report.reasons.items() if reason != LISTED}
    for text, reason in named.items():
        yield Finding(kinds.get(text, "ordinary" if reason == ORDINARY else "same"), text, reason)
    for reading in words.readings():
        if not (reading.insisted or reading.is_part or reading.respells or reading.text in named):
            for word in filter(words.lexicon.is_everyday, homophones(reading.spoken)):
                detail = f"sounds the same as {word!r}, so the sentence decides between them"
                yield Finding("same", reading.text, detail)
                break
