"""Clients' word lists, compiled once and found again by their content alone."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache, cached

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.recognition.recognizer import Recognizer
from wordctc.server.limits import Limits
from wordctc.server.monitoring import Metrics
from wordctc.server.prompts import hotwords_in, keyword_entries, terms_in
from wordctc.server.refusals import Refusal
from wordctc.text.wordlist import Entry, read_word_list
from wordctc.vocabulary.compiled import CompiledWords

FULL_LISTS_KEPT = 5
EMPTY_LIST_ROWS = 10  # about what a list takes up besides its rows


class ListCache:
    """A compiled list never changes, so the requests that share one cannot affect each other."""

    def __init__(self, recognizer: Recognizer, limits: Limits, metrics: Metrics) -> None:
        self._recognizer, self._limits, self._metrics = recognizer, limits, metrics
        recognizer.compile_words(recognizer.head.added)  # the server's own may use the disk cache
        self._none = replace(recognizer.compile_words([]), private=True)
        kept = LRUCache[str, CompiledWords](FULL_LISTS_KEPT * limits.words, _rows)
        # With the condition, those who send one list at the same time wait for the first.
        self._cached = cached(kept, lambda key, _: key, condition=threading.Condition())(
            self._compile
        )

    def for_request(
        self, file: bytes, prompt: str, hotwords: str, keywords: Sequence[str]
    ) -> CompiledWords:
        """The content of a word-list file, with the terms of the other fields."""

        def terms() -> list[Entry]:
            lexicon = self._none.lexicon
            given = [entry for keyword in keywords for entry in keyword_entries(keyword)]
            return [*terms_in(prompt, lexicon), *hotwords_in(hotwords, lexicon), *given]

        self._check_bytes(len(file) + (size := sum(map(len, [prompt, hotwords, *keywords]))))
        if not file:
            return self._get((prompt, hotwords, keywords), terms) if size else self._none
        listed = self._get(file, lambda: _entries_in(file))
        if not (more := [term for term in terms() if not listed.entry(term.text)]):
            return listed
        self._check_entries(len(listed) + len(more))
        both = listed.plus(more)
        both.report.refused.extend(listed.report.refused)  # it tells of the last lines alone
        both.report.reasons.update(listed.report.reasons)
        return both

    def for_stream(self, lines: Sequence[str]) -> CompiledWords:
        """Lines of a word list."""
        return self._get(list(lines), lambda: lines) if lines else self._none

    def _get(self, content: object, read: Callable[[], Sequence[str | Entry]]) -> CompiledWords:
        self._metrics.lists.inc()
        return self._cached(fingerprint(type(content).__name__, content), read)

    def _compile(self, _key: str, read: Callable[[], Sequence[str | Entry]]) -> CompiledWords:
        self._check_entries(len(lines := read()))
        self._check_entries(len(words := self._none.plus(lines)))  # a line may hold several
        self._metrics.lists_compiled.inc()
        return self._recognizer.compile_words(words)

    def _check_entries(self, count: int) -> None:
        if count > self._limits.words:
            message = f"the list has {count:,} entries, and the limit is {self._limits.words:,}"
            raise Refusal(413, "list_too_long", message, "words")

    def _check_bytes(self, count: int) -> None:
        if count > self._limits.list_bytes:
            message = f"the list has {count:,} bytes, and the limit is {self._limits.list_bytes:,}"
            raise Refusal(413, "list_too_long", message, "words")


def _entries_in(content: bytes) -> list[Entry]:
    try:
        return read_word_list(Path("words"), content)
    except InputError as error:
        raise Refusal(400, "invalid_value", str(error), "words") from None


def _rows(words: CompiledWords) -> int:
    readings = sum(len(block.readings) for block in words.blocks)
    return EMPTY_LIST_ROWS + readings + len(words.report.reasons)
