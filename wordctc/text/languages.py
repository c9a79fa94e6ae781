"""The language that a multilingual recogniser is given, or has detected so far in a recording."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from wordctc.errors import UsageError

ENGLISH = "en"


class Language(NamedTuple):
    """What is known of a chunk's language before it is decoded."""

    code: str | None = None  # ISO 639-1
    fixed: bool = False  # if not, `code` is the language of the preceding speech, and may change

    @staticmethod
    def named(tag: str | None) -> "Language":
        """Return the fixed language for a user's code, in any case and with any region: `pt-BR`."""
        return Language(re.split("[-_]", tag.lower())[0], True) if tag else ANY_LANGUAGE

    def check(self, known: Collection[str]) -> None:
        """Refuse a language that is not in `known`. If that is empty, only English is accepted."""
        if self.code is None or self.code in (known or [ENGLISH]):
            return
        if not known:
            raise UsageError(f"this model has no choice of language, so it cannot take {self.code}")
        raise UsageError(f"the language is one of {', '.join(sorted(known))}; got {self.code}")


ANY_LANGUAGE = Language()  # none was given, and none has been detected yet


def scripts(text: str) -> set[str]:
    """Return the scripts of a text's letters, by Unicode's names: LATIN, CYRILLIC and so on."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKD", text))
    return {unicodedata.name(letter, "?").split()[0] for letter in letters} - {"MODIFIER"}
