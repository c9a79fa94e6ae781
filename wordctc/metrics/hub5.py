"""Hub5 scoring: Kaldi's clean-up, then the steps of NIST's `hubscr`, a GLM and `sclite -F -D`.

`hubscr` itself is not called: conda-forge's SCTK lacks it, and it passes file names to a shell.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.eval2000 import SUBSETS, repaired
from wordctc.metrics import sctk
from wordctc.metrics.glm import Filter, Glm, ctm_rows
from wordctc.metrics.pairing import TimedSide
from wordctc.metrics.wer import Alignment, fold

# References make these optional, so a hypothesis gains nothing by them and may lose.
UNSCORED = re.compile(
    r"\[(noise|laughter|vocalized-noise)\]|<unk>|.*-|uh|um|eh|mm|hm|ah|huh|ha|er|oof|hee|ach|eee|ew"
)
ACRONYM = re.compile(r"((?:[a-z]\._)*[a-z])\.('?s)?")  # i._b._m.'s


def cleaned(side: TimedSide) -> TimedSide:
    """The side as Kaldi's recipe hands it to NIST's tools."""
    kept = (word for word in side.words if not UNSCORED.fullmatch(fold(word.word)))
    words = sorted((part for word in kept for part in _letters(word)), key=lambda word: word.start)
    return TimedSide([repaired(segment) for segment in side.segments], words)


def align_hub5(sides: Sequence[TimedSide], glm: Glm) -> list[Alignment]:
    """The alignment of each scored segment, after the GLM has rewritten both texts."""
    sclite = sctk.require_sclite("scoring with a GLM")
    # Numbers stand for the names, so that every build sorts and compares them alike.
    segments = [(f"{n:07} a", each) for n, side in enumerate(sides) for each in side.segments]
    words = [(f"{n:07} a", each) for n, side in enumerate(sides) for each in side.words]
    for _, segment in segments:
        sctk.check_brackets(segment.where, segment.text)
    for _, word in words:
        sctk.check_brackets(f"the hypothesis for {word.recording} at {word.start:g} s", word.word)
    stm = [
        (f"{side} {number} {segment.start:f} {segment.end:f} <O>", fold(segment.text))
        for number, (side, segment) in enumerate(segments)
    ]
    ctm = [(side, word.start, word.duration, fold(word.word)) for side, word in words]
    steps = sctk.align_timed(sclite, _filtered_stm(stm, glm), _filtered_ctm(ctm, glm))
    return [Alignment(segments[number][1].id, steps[number]) for number in sorted(steps)]


def subsets(alignments: Sequence[Alignment]) -> dict[str, list[Alignment]]:
    """The alignments of Switchboard and of CallHome, where there are any."""
    found = {
        name: [each for each in alignments if each.id.lower().startswith(prefix)]
        for prefix, name in SUBSETS.items()
    }
    return {name: members for name, members in found.items() if members}


def _letters(word: CtmWord) -> list[CtmWord]:
    """An acronym as the references write it, `i b m's`, in equal shares of its time."""
    if not (match := ACRONYM.fullmatch(fold(word.word))):
        return [word]
    letters = (match[1] + ("'s" if match[2] else "")).split("._")
    share = word.duration / len(letters)
    return [
        replace(word, start=word.start + place * share, duration=share, word=letter)
        for place, letter in enumerate(letters)
    ]


def _filtered_stm(rows: Sequence[tuple[str, str]], glm: Glm) -> str:
    """The STM of (first six fields, text) rows."""
    if script := sctk.find("csrfilt.sh"):
        stm = "".join(f"{fields} {text}\n" for fields, text in rows)
        return sctk.run(script, ["-i", "stm", "-t", "ref", "-dh", "glm"], {"glm": glm.text}, stm)
    rewrite = Filter(glm, "stm", "ref")
    return "".join(f"{fields} {rewrite(text)}\n" for fields, text in rows)


def _filtered_ctm(rows: Sequence[tuple[str, float, float, str]], glm: Glm) -> str:
    """The CTM of (side, start, duration, word) rows."""
    if script := sctk.find("csrfilt.sh"):
        ctm = "".join("{} {:.3f} {:.3f} {}\n".format(*row) for row in rows)
        return sctk.run(script, ["-i", "ctm", "-t", "hyp", "-dh", "glm"], {"glm": glm.text}, ctm)
    rewrite = cache(Filter(glm, "ctm", "hyp"))
    return "".join(
        f"{line}\n"
        for side, start, duration, word in rows
        for line in ctm_rows(side, round(start, 3), round(duration, 3), rewrite(word))
    )
