"""The commands in Kaldi's `wav.scp`, parsed for the audio that they would print. None is run.

The parser understands `flac` and `cat`; `sph2pipe` with `-c` and `-t`; `sox` with `remix`, a mix to
one channel and `trim` in seconds; and `ffmpeg` with `-i` and `-ac 1`. Times count from the start of
the file, even after a trim.

Changes of rate, encoding and volume are ignored, since every recording is resampled anyway.
"""

import getopt
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import PurePosixPath

from wordctc.corpus.fields import stretch
from wordctc.errors import InputError

PIPE = "-"
MAX_COMMAND_CHARACTERS = 10_000
CHANNEL_NUMBERS = "`segments` counts them from 0, and sph2pipe and sox from 1"

FLAC_NAMES = ["stdout", "decode", "silent", "totally-silent", "force", "decode-through-errors"]
SOX_LETTERS = "b:c:e:r:t:v:V:12348BDGLRqsu"
SOX_NAMES = ["bits=", "channels=", "encoding=", "rate=", "type=", "volume=", "endian=", "no-dither"]
SOX_NAMES += ["ignore-length", "guard", "no-show-progress"]
SOX_EFFECTS = re.compile(r"\b(?=[a-z]{3})(?<!-)")  # an argument is a number or an option
HEADERLESS = re.compile(r"raw|[sufal][blw\d]\d?|pcm")
FFMPEG_FLAGS = ("-nostdin", "-hide_banner", "-nostats", "-vn", "-y")
FFMPEG_OPTIONS = ("-v", "-loglevel", "-f", "-ar", "-acodec", "-c:a", "-ab", "-b:a", "-threads")


@dataclass(frozen=True)
class Excerpt:
    """A part of an audio file. Times are seconds from the file's start."""

    file: str
    start: float = 0.0
    duration: float | None = None  # None runs to the end
    channel: int | None = None  # from 0
    mono: bool = False  # one channel was picked, or all were mixed

    def picked(self, where: str, channel: int) -> "Excerpt":
        """The excerpt of one `channel`, counted from 0 among this excerpt's channels."""
        if self.mono and channel:
            problem = "the command leaves one channel, so there is no other to choose"
            raise InputError(f"{where}: {problem}; {CHANNEL_NUMBERS}")
        return self if self.mono else replace(self, channel=channel, mono=True)

    def trimmed(self, where: str, start: str, end: str = "", length: str = "") -> "Excerpt":
        """The part from `start` to `end`, or for `length`, in seconds within this excerpt."""
        offset, duration = stretch(where, start, end, length)
        if self.duration is not None:
            if (left := round(self.duration - offset, 6)) < 0:
                raise InputError(f"{where}: starts at {offset:g} s, after what the command keeps")
            duration = left if duration is None else min(duration, left)
        return replace(self, start=round(self.start + offset, 6), duration=duration)


class _UnreadError(Exception):
    """The part of a command that is not understood."""


def parse_command(where: str, line: str) -> Excerpt:
    """What a pipeline such as `flac -c -d -s a.flac | sox - -t wav - remix 1 |` stands for."""
    excerpt = Excerpt(PIPE)
    try:
        for program, *arguments in _stages(line):
            excerpt = _output(where, PurePosixPath(program).name, arguments, excerpt)
        if excerpt.file == PIPE:
            raise _UnreadError("a pipe with no file")
    except (_UnreadError, getopt.GetoptError) as error:
        cause = error if isinstance(error, _UnreadError) else f"the option {error.opt[:30]!r}"
        raise InputError(
            f"{where}: a command, which is never run, and {cause} is not understood; "
            "write its output to a file and name that instead"
        ) from None
    return excerpt


def _output(where: str, program: str, arguments: list[str], piped: Excerpt) -> Excerpt:
    """What one stage of a pipeline would print, if the stage before it printed `piped`."""
    match program:
        case "cat":
            return _reading(getopt.gnu_getopt(arguments, "")[1], piped)
        case "flac":
            return _reading(getopt.gnu_getopt(arguments, "cdsfF", FLAC_NAMES)[1], piped)
        case "sph2pipe":
            return _sph2pipe(where, arguments, piped)
        case "sox":
            return _sox(where, arguments, piped)
        case "ffmpeg":
            return _ffmpeg(arguments, piped)
    raise _UnreadError(f"the program {program[:30]!r}")


def _stages(line: str) -> list[list[str]]:
    """The words of each command between pipes, unquoted as a shell would."""
    if len(line) > MAX_COMMAND_CHARACTERS:
        raise _UnreadError(f"a line of over {MAX_COMMAND_CHARACTERS:,} characters")
    lexer = shlex.shlex(re.sub(r"\s2> ?/dev/null", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        raise _UnreadError("an unclosed quote") from None
    for word in words:
        if word != "|" and re.fullmatch(r"[();<>|&]+|.*(?:`|\$[\w{(]).*", word):
            raise _UnreadError(f"the shell's {word[:30]!r}")
    return [list(stage) for is_pipe, stage in groupby(words, "|".__eq__) if not is_pipe]


def _reading(files: Sequence[str], piped: Excerpt) -> Excerpt:
    """The input of a stage: its one file, or else the output of the stage before it."""
    if list(files) in ([], [PIPE], ["/dev/stdin"]):
        return piped
    if len(files) > 1 or piped.file != PIPE:
        raise _UnreadError("more than one file")
    return Excerpt(files[0])


def _channel(where: str, excerpt: Excerpt, number: str) -> Excerpt:
    if not re.fullmatch(r"[1-9]\d{0,3}", number):
        raise _UnreadError(f"the channel {number[:30]!r}")
    return excerpt.picked(where, int(number) - 1)


def _sph2pipe(where: str, arguments: list[str], piped: Excerpt) -> Excerpt:
    found, files = getopt.gnu_getopt(arguments, "f:c:t:pua")
    options, excerpt = dict(found), _reading(files, piped)
    if "-c" in options:
        excerpt = _channel(where, excerpt, options["-c"])
    start, _, end = options.get("-t", "").partition(":")
    return excerpt.trimmed(where, start or "0", end)


def _sox(where: str, arguments: list[str], piped: Excerpt) -> Excerpt:
    """`sox [options] input [options] - [effects]`, where options belong to the next file."""
    arguments = [word for word in arguments if word != "-V"]  # alone, it takes no value
    before, (file, *rest) = _sox_file(arguments)
    after, (output, *effects) = _sox_file(rest)
    if output != PIPE:
        raise _UnreadError("more than one file")
    if "r" in before or HEADERLESS.fullmatch(before.get("t", "")):
        raise _UnreadError("a rate or raw format for the input")
    excerpt = _reading([file], piped)
    for effect in filter(None, SOX_EFFECTS.split(" ".join(effects))):
        excerpt = _sox_effect(where, excerpt, effect.split())
    return replace(excerpt, mono=True) if after.get("c") == "1" else excerpt


def _sox_file(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """A file's options by their first letters, and the arguments from its name on."""
    options, rest = getopt.getopt(arguments, SOX_LETTERS, SOX_NAMES)
    if not rest:
        raise _UnreadError("sox without an input and `-`")
    return {name.lstrip("-")[0]: value for name, value in options}, rest


def _sox_effect(where: str, excerpt: Excerpt, effect: list[str]) -> Excerpt:
    match effect:
        case ["rate" | "dither" | "vol" | "gain" | "norm", *_]:
            return excerpt
        case ["remix", "-"] | ["channels", "1"]:
            return replace(excerpt, mono=True)
        case ["remix", number] if number.isdecimal():
            return _channel(where, excerpt, number)
        case ["trim", start]:
            return excerpt.trimmed(where, start)
        case ["trim", start, end] if end.startswith("="):
            return excerpt.trimmed(where, start, end[1:])
        case ["trim", start, length]:
            return excerpt.trimmed(where, start, length=length)
    raise _UnreadError(f"the effect {' '.join(effect)[:30]!r}")


def _ffmpeg(arguments: list[str], piped: Excerpt) -> Excerpt:
    words = [word for word in arguments if word not in FFMPEG_FLAGS]
    if len(words) % 2 == 0 or words[-1] not in (PIPE, "pipe:", "pipe:1"):
        raise _UnreadError("this use of ffmpeg")
    options = list(zip(words[:-1:2], words[1::2], strict=True))
    for name, value in options:
        if name not in ("-i", *FFMPEG_OPTIONS) and (name, value) != ("-ac", "1"):
            raise _UnreadError(f"the option {name[:30]!r}")
    excerpt = _reading([value for name, value in options if name == "-i"], piped)
    return replace(excerpt, mono=True) if ("-ac", "1") in options else excerpt
