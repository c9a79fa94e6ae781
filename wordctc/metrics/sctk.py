"""Running NIST's SCTK in a temporary folder, so that it never sees a user's file names."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from wordctc.errors import InputError
from wordctc.metrics.wer import Step
from wordctc.text.spelling import normalise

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
    """The path of sclite. If there is none, the error says that `purpose` needs it."""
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


def align(sclite: Path, pairs: Sequence[tuple[str, str]], *flags: str) -> list[list[Step]]:
    """Align (reference, hypothesis) `pairs`, which may have alternatives and optional words."""
    command = [str(sclite), "-r", "ref", "trn", "-h", "hyp", "trn", "-i", "spu_id", "-D", *flags]
    command += ["-f", "0", "-o", "sgml", "stdout"]
    environment = os.environ | {"LC_ALL": "C"}
    with TemporaryDirectory() as folder:
        for column, name in enumerate(("ref", "hyp")):
            # The leading space keeps a text that starts with ** from being read as a comment.
            lines = (f" {normalise(pair[column])} ({n}-0)\n" for n, pair in enumerate(pairs))
            Path(folder, name).write_text("".join(lines), encoding="utf-8")
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    if done.returncode:
        last_words = " ".join((done.stderr or done.stdout).decode(errors="replace").split())[-300:]
        raise InputError(f"NIST's sclite failed: {last_words or done.returncode}")
    sgml = done.stdout.decode(errors="replace").replace("\r\n", "\n")
    alignments = {}
    for number, length, line in SGML_PATH.findall(sgml):
        alignments[int(number)] = steps = [_step(*fields) for fields in SGML_STEP.findall(line)]
        if len(steps) != int(length):
            raise InputError(f"cannot read sclite's alignment: {line[:200]}")
    if len(alignments) != len(pairs):
        raise InputError(f"NIST's sclite aligned only {len(alignments)} of {len(pairs)} texts")
    return [alignments[number] for number in range(len(pairs))]


def _step(verdict: str, ref: str, hyp: str) -> Step:
    """Convert sclite's `verdict`, by which a matched fragment and a skipped (word) are correct."""
    if verdict == "C":
        word = (ref or hyp).strip("()") or ref or hyp
        return word, word
    return None if verdict == "I" else ref, None if verdict == "D" else hyp
