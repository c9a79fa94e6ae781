"""NIST's global mapping files, applied as SCTK's `csrfilt.sh -dh` applies them.

That script is not called, because conda-forge's build of SCTK leaves it out.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from wordctc.corpus.fields import located_lines
from wordctc.errors import InputError

UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)  # SCTK knows only ASCII
DIRECTIVE = re.compile(r';;[ \t]+INPUT_DEPENDENT_APPLICATION\s*=\s*"([^"\n]*)"')
SETTING = re.compile(r"""\*\s*(\w+)[^"']*["']([^"']*)""")
INNER_HYPHEN = re.compile(r"([^( ])-(?=[^) ])")
PARENTHESES = re.compile(r"\(([^()]*)\)")


class GlmRule(NamedTuple):
    """`old => new / left __ right`. It matches characters, not words."""

    old: str
    new: str
    left: str
    right: str
    inputs: re.Pattern[str]  # applies where this finds `stm`, `ref`, `ctm` or `hyp`


class Glm:
    """The rules of the GLM file at `path`."""

    def __init__(self, path: Path) -> None:
        lines = list(located_lines(path))
        if not lines or "=>" in lines[0][1] or lines[0][1][0].isalnum():
            raise InputError(f"{path}: a GLM starts with a comment line, such as `;; name`")
        comment, inputs = lines[0][1].split()[0], re.compile("")
        self._settings = {"case_sensitive": True, "copy_no_hit": True}
        written = []
        for where, line in lines[1:]:
            if directive := DIRECTIVE.match(line):
                inputs = _pattern(where, directive[1].lower())
            elif setting := SETTING.match(line):
                self._settings[setting[1].lower()] = setting[2].upper() in ("T", "TRUE", "YES")
            elif text := line.partition(comment)[0]:
                written.append((where, text, inputs))
        self.rules: dict[str, list[GlmRule]] = defaultdict(list)  # by first character, in order
        for where, text, inputs in written:
            rule = _rule(where, text, inputs, self._settings["case_sensitive"])
            self.rules[rule.old[0]].append(rule)

    def apply(self, text: str, *names: str) -> str:
        """Rewrite a `text` of the input that `names` gives by format and role: `stm`, `ref`."""
        padded = f" {text} ".translate(UPPER).replace("(", "( ").replace(")", " )")
        text = INNER_HYPHEN.sub(r"\1 ", "".join(self._rewritten(padded, names)))
        text = PARENTHESES.sub(lambda inside: _each_optional(inside[1].split()), text)
        return " ".join(text.split())

    def _rewritten(self, text: str, names: Iterable[str]) -> Iterator[str]:
        """At each position the first matching rule applies, and its output is not matched again."""
        at = 0
        while at < len(text):
            for old, new, left, right, inputs in self.rules[text[at]]:
                matches = text.startswith(old + right, at) and text.endswith(left, 0, at)
                if matches and any(map(inputs.search, names)):
                    yield new
                    at += len(old)
                    break
            else:
                yield text[at] if self._settings["copy_no_hit"] else ""
                at += 1


def _rule(where: str, line: str, inputs: re.Pattern[str], case_sensitive: bool) -> GlmRule:
    old, arrow, rest = line.partition("=>")
    if not arrow or not _bare(old):
        raise InputError(f"{where}: expected a rule such as `GONNA => GOING TO / [ ] __ [ ]`")
    new, slash, context = rest.rpartition("/")
    if not slash or context.find("]") < context.find("["):  # the slash is between brackets
        new, context = rest, ""
    left, right = re.split("_+", context, maxsplit=1) if "_" in context else ("", "")
    if not case_sensitive:  # the text is in upper case by the time that rules are matched
        old, left, right = (each.translate(UPPER) for each in (old, left, right))
    return GlmRule(_bare(old), _bare(new), _bare(left), _bare(right), inputs)


def _bare(field: str) -> str:
    """A field without the brackets or quotes that protect its spaces."""
    field = field.strip()
    return field[1:-1] if field[:1] + field[1:][-1:] in ("[]", '""') else field


def _each_optional(words: Iterable[str]) -> str:
    return " ".join(f"({word})" for word in words) or "()"


def _pattern(where: str, expression: str) -> re.Pattern[str]:
    try:
        return re.compile(expression)
    except re.error as error:
        raise InputError(f"{where}: {expression!r} is no regular expression: {error}") from error
