"""NIST's own tools as oracles, run the way their manuals say."""

import os
import re
import subprocess

import pytest

from wordctc.metrics import sctk
from wordctc.metrics.wer import Errors


def needs(program):
    return pytest.mark.skipif(not sctk.find(program), reason=f"SCTK's {program} is not installed")


def sclite(*arguments):
    command = [sctk.find("sclite"), *arguments, "-o", "pralign", "stdout"]
    return _counts(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def hubscr(stm, ctm, glm):
    program = sctk.find("hubscr.pl")
    options = ["-p", program.parent, "-V", "-l", "english", "-h", "hub5"]
    command = [program, *options, "-g", glm, "-r", stm, ctm]
    subprocess.run(command, capture_output=True, check=True)
    return _counts(ctm.with_name(f"{ctm.name}.filt.pra").read_text())


def csrfilt(glm, lines):
    program = sctk.find("csrfilt.sh")
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"  # it runs its siblings by name
    command, text = [program, "-i", "txt", "-dh", glm], "".join(f" {line}\n" for line in lines)
    environment = os.environ | {"PATH": path, "LC_ALL": "C"}
    return subprocess.check_output(command, input=text, env=environment, text=True).splitlines()


def _counts(report):
    """Each utterance's errors, in the report's order."""
    rows = re.findall(r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", report)
    return [Errors(c + s + d, s, d, i) for c, s, d, i in (map(int, row) for row in rows)]
