"""Running NIST's SCTK in a temporary folder, so that it never sees a user's file names."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from wordctc.errors import InputError
from wordctc.metrics.wer import Step

INSTALL = "`apt-get install sctk` or `conda install -c conda-forge sctk`"

SGML_PATH = re.compile(r'<PATH id="\((\d+)-\d+\)" word_cnt="(\d+)".*\n(.*)\n</PATH>')
SGML_STEP = re.compile(r'([CSDI]),(?:"(\S*?)")?,(?:"(\S*?)")?(?:,[^:]*)?(?::(?=[CSDI],)|$)')


def find(program: str) -> Path | None:
    """The path of an SCTK `program`. Debian keeps them off the PATH, so its wrapper is asked."""
    found = shutil.which(program)
    if not found and (front := shutil.which("sctk")):
        folder = subprocess.run([front, "path"], capture_output=True, text=True).stdout.strip()
        found = shutil.which(program, path=folder)
    return Path(found).absolute() if found else None


def require_sclite(purpose: str) -> Path:
    if sclite := find("sclite"):
        return sclite
    raise InputError(f"{purpose} needs NIST's SCTK; install it with {INSTALL}")


def check_brackets(where: str, text: str) -> None:
    """Refuse unpaired brackets, at which NIST's tools stop without saying where, or crash."""
    rest, pairs = re.sub(r"\([^()]+\)", " word ", text), 1
    while pairs:
        rest, pairs = re.subn(r"\{[^{}]*[^{}\s/][^{}]*\}", " word ", rest)
    if stray := re.search("[(){}]", rest):
        raise InputError(f"{where}: a {stray[0]} that is unpaired or holds no word")


def run(program: Path, arguments: Sequence[str], files: Mapping[str, str], text: str = "") -> str:
    """What a program prints, given `files` by name and `text` on its standard input."""
    path = f"{program.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"  # for its siblings
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(content, encoding="utf-8")
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=os.environ | {"PATH": path, "LC_ALL": "C"},
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode or "*ERR" in done.stdout + done.stderr:  # the filter fails with status 0
        last_words = " ".join((done.stderr or done.stdout).split())[-300:]
        raise InputError(f"NIST's {program.name} failed: {last_words or done.returncode}")
    return done.stdout


def align_timed(sclite: Path, stm: str, ctm: str) -> dict[int, list[Step]]:
    """Align as `hubscr` does. Each segment's speaker is a number, the key of its alignment."""
    arguments = ["-r", "ref", "stm", "-h", "hyp", "ctm", "-F"]
    return _align(sclite, arguments, {"ref": stm, "hyp": ctm})


def align_choices(sclite: Path, pairs: Mapping[int, tuple[str, str]]) -> dict[int, list[Step]]:
    """Align numbered (reference, hypothesis) texts with alternatives and optional words."""
    files = {  # the leading space keeps a text that starts with ** from being a comment
        name: "".join(f" {texts[column]} ({number}-0)\n" for number, texts in pairs.items())
        for column, name in enumerate(("ref", "hyp"))
    }
    return _align(sclite, ["-r", "ref", "trn", "-h", "hyp", "trn", "-i", "spu_id"], files)


def _align(sclite: Path, arguments: list[str], files: dict[str, str]) -> dict[int, list[Step]]:
    sgml = run(sclite, [*arguments, "-D", "-f", "0", "-o", "sgml", "stdout"], files)
    alignments = {}
    for number, length, line in SGML_PATH.findall(sgml):
        steps = [_step(*fields) for fields in SGML_STEP.findall(line)]
        if len(steps) != int(length):
            raise InputError(f"cannot read sclite's alignment: {line[:200]}")
        alignments[int(number)] = steps
    return alignments


def _step(verdict: str, ref: str, hyp: str) -> Step:
    """Convert sclite's `verdict`, by which a matched fragment and a skipped (word) are correct."""
    if verdict == "C":
        word = (ref or hyp).strip("()") or ref or hyp
        return word, word
    return None if verdict == "I" else ref, None if verdict == "D" else hyp
