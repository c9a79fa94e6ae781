"""A cache of clients' compiled word lists, keyed by their content."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.recognition.recognizer import Recognizer
from wordctc.server.limits import Limits
from wordctc.server.monitoring import Metrics
from wordctc.server.prompts import has_weight, hotwords_in, keyword_entries, terms_in
from wordctc.server.refusals import Refusal
from wordctc.text.list_syntax import WEIGHT
from wordctc.text.wordlist import Entry, read_word_list
from wordctc.vocabulary.compiled import CompiledWords

FULL_LISTS_KEPT = 5
EMPTY_LIST_ROWS = 10  # a list's fixed overhead in memory, counted in rows
NOTICES_IN_RESPONSE = 20


class ClientList(NamedTuple):
    """A client's entries, with a notice for each line that it may have meant in another way."""

    words: CompiledWords
    notices: Sequence[str] = ()

    def remarks(self) -> dict[str, Any]:
        """The fields of a JSON response that tell the client what became of its list."""
        refused = {text: self.words.report.reasons[text] for text in self.words.report.refused}
        fields = {"refused_words": refused, "notices": self.notices[:NOTICES_IN_RESPONSE]}
        return {name: value for name, value in fields.items() if value}


class ListCache:
    """Compiles each list once. A compiled list is immutable, so requests can safely share it."""

    def __init__(self, recognizer: Recognizer, limits: Limits, metrics: Metrics) -> None:
        self._recognizer, self._limits, self._metrics = recognizer, limits, metrics
        self._none = replace(recognizer.compile_words([]), private=True)
        kept = LRUCache[str, ClientList](FULL_LISTS_KEPT * limits.words, _rows)
        # The condition makes clients that send one list at the same time wait for one compilation.
        self._cached = cached(kept, lambda key, _: key, condition=threading.Condition())(
            self._compile
        )

    def for_request(
        self, file: bytes, prompt: str, hotwords: str, keywords: Sequence[str]
    ) -> ClientList:
        """The entries of a word-list `file`, together with the terms of the other fields."""

        def terms() -> list[Entry]:
            lexicon = self._none.lexicon
            given = [entry for keyword in keywords for entry in keyword_entries(keyword)]
            return [*terms_in(prompt, lexicon), *hotwords_in(hotwords, lexicon), *given]

        self._check_bytes(len(file) + (size := sum(map(len, [prompt, hotwords, *keywords]))))
        weighted = [f"{text[:40]!r} {WEIGHT}" for text in (hotwords, *keywords) if has_weight(text)]
        if not file:
            words = self._get((prompt, hotwords, keywords), terms).words if size else self._none
            return ClientList(words, weighted)
        words, notices = self._get(file, lambda: _entries_in(file))
        if more := [term for term in terms() if not words.entry(term.text)]:
            self._check_entries(len(words) + len(more))
            earlier, words = words.report, self._recognizer.compile_words(words.plus(more))
            words.report.refused.extend(earlier.refused)  # a report covers only the last lines
            words.report.reasons.update(earlier.reasons)
        return ClientList(words, [*notices, *weighted])

    def for_stream(self, lines: Sequence[str]) -> ClientList:
        """The entries of a stream's `phrase_list`, whose items are `lines` of a word list."""
        return self._get(list(lines), lambda: lines) if lines else ClientList(self._none)

    def _get(self, content: object, read: Callable[[], Sequence[str | Entry]]) -> ClientList:
        self._metrics.lists.inc()
        return self._cached(fingerprint(type(content).__name__, content), read)

    def _compile(self, _key: str, read: Callable[[], Sequence[str | Entry]]) -> ClientList:
        # The list parsers log their notices. Those logged by other threads are for other clients.
        thread, logged = threading.get_ident(), BufferingHandler(self._limits.list_bytes)
        logged.addFilter(lambda record: record.thread == thread)
        (readers := logging.getLogger("wordctc.text")).addHandler(logged)
        try:
            self._check_entries(len(lines := read()))
            self._check_entries(len(words := self._none.plus(lines)))  # a line may hold several
        finally:
            readers.removeHandler(logged)
        self._metrics.lists_compiled.inc()
        notices = [record.getMessage() for record in logged.buffer[:NOTICES_IN_RESPONSE]]
        return ClientList(self._recognizer.compile_words(words), notices)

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


def _rows(kept: ClientList) -> int:
    readings = sum(len(block.readings) for block in kept.words.blocks)
    return EMPTY_LIST_ROWS + readings + len(kept.words.report.reasons) + len(kept.notices)
