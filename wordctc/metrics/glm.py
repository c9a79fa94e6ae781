"""NIST's global mapping files, applied as SCTK's `csrfilt.sh -dh` applies them.

That script is used wherever it is installed. conda-forge's build of SCTK leaves it out.
"""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordctc.corpus.fields import located_lines
from wordctc.errors import InputError
from wordctc.metrics import sctk

UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)  # SCTK knows only ASCII
DIRECTIVE = re.compile(r'(?m)^;;[ \t]+INPUT_DEPENDENT_APPLICATION\s*=\s*"([^"\n]*)"')
SETTING = re.compile(r"""\*\s*(\w+)[^"']*["']([^"']*)""")
INNER_HYPHEN = re.compile(r"([^( ])-(?=[^) ])")
PARENTHESES = re.compile(r"\(([^()]*)\)")


@dataclass(frozen=True)
class Rule:
    """`old => new / left __ right`. It matches characters, not words."""

    old: str
    new: str
    left: str
    right: str
    inputs: re.Pattern[str]  # applies where this finds `stm`, `ref`, `ctm` or `hyp`

    @classmethod
    def parse(cls, where: str, line: str, inputs: re.Pattern[str]) -> "Rule":
        old, arrow, new = line.partition("=>")
        if not arrow or not _bare(old):
            raise InputError(f"{where}: expected a rule such as `GONNA => GOING TO / [ ] __ [ ]`")
        before, slash, context = new.rpartition("/")
        if not slash or context.find("]") < context.find("["):  # the slash is between brackets
            before, context = new, ""
        left, right = re.split("_+", context, maxsplit=1) if "_" in context else ("", "")
        return cls(_bare(old), _bare(before), _bare(left), _bare(right), inputs)


@dataclass(frozen=True)
class Glm:
    """A GLM's rules in order, its settings, and its text without a BOM or blank lines."""

    rules: tuple[Rule, ...]
    case_sensitive: bool
    copy_no_hit: bool
    text: str

    @classmethod
    def read(cls, path: Path) -> "Glm":
        lines = list(located_lines(path))
        if not lines or "=>" in lines[0][1] or lines[0][1][0].isalnum():
            raise InputError(f"{path}: a GLM starts with a comment line, such as `;; name`")
        comment = lines[0][1].split()[0]
        rules, settings, inputs = [], {}, re.compile("")
        for where, line in lines[1:]:
            if directive := DIRECTIVE.match(line):
                inputs = _pattern(where, directive[1].lower())
            elif setting := SETTING.match(line):
                settings[setting[1].lower()] = setting[2].upper() in ("T", "TRUE", "YES")
            elif rule := line.partition(comment)[0]:
                rules.append(Rule.parse(where, rule, inputs))
        flags = (settings.get(name, True) for name in ("case_sensitive", "copy_no_hit"))
        return cls(
            tuple(rules), next(flags), next(flags), "".join(f"{line}\n" for _, line in lines)
        )

    def apply(self, texts: Sequence[str], *names: str) -> list[str]:
        """Rewrite the texts of one input, named by its format and its role: `stm`, `ref`."""
        script = sctk.find("csrfilt.sh")
        if not script:
            return list(map(Filter(self, *names), texts))

        def for_plain_text(directive: re.Match[str]) -> str:
            applies = any(re.search(directive[1].lower(), name) for name in names)
            return f';; INPUT_DEPENDENT_APPLICATION = "{"txt" if applies else "none"}"'

        files = {"glm": DIRECTIVE.sub(for_plain_text, self.text)}
        lines = "".join(f" {text}\n" for text in texts)
        return sctk.run(script, ["-i", "txt", "-dh", "glm"], files, lines).split("\n")[:-1]


class Filter:
    """A Python version of `csrfilt.sh`, with the rules that apply to one input."""

    def __init__(self, glm: Glm, *names: str) -> None:
        self.glm = glm
        self.rules: dict[str, list[tuple[str, str, Rule]]] = defaultdict(list)  # by first letter
        for rule in glm.rules:
            if any(map(rule.inputs.search, names)):
                left, ahead = rule.left, rule.old + rule.right
                if not glm.case_sensitive:
                    left, ahead = left.translate(UPPER), ahead.translate(UPPER)
                self.rules[ahead[0]].append((left, ahead, rule))

    def __call__(self, text: str) -> str:
        padded = f" {text} ".translate(UPPER).replace("(", "( ").replace(")", " )")
        text = INNER_HYPHEN.sub(r"\1 ", "".join(self._rewritten(padded)))
        text = PARENTHESES.sub(lambda inside: _each_optional(inside[1].split()), text)
        return " ".join(text.split())

    def _rewritten(self, text: str) -> Iterator[str]:
        """At each position the first matching rule applies, and its output is not matched again."""
        at = 0
        while at < len(text):
            for left, ahead, rule in self.rules[text[at]]:
                if text.startswith(ahead, at) and text.endswith(left, 0, at):
                    yield rule.new
                    at += len(rule.old)
                    break
            else:
                yield text[at] if self.glm.copy_no_hit else ""
                at += 1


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
