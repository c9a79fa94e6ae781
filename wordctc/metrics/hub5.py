"""Hub5 scoring: Kaldi's clean-up, then the steps of NIST's `hubscr`, a GLM and `sclite -F -D`.

`hubscr` itself is not called: conda-forge's SCTK lacks it, and it passes file names to a shell.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.eval2000 import SUBSETS, repaired
from wordctc.metrics import sctk
from wordctc.metrics.glm import Glm
from wordctc.metrics.pairing import TimedSide
from wordctc.metrics.wer import WordAlignment, fold

# These words are optional in references, so a hypothesis can only lose by including them.
UNSCORED = re.compile(
    r"\[(noise|laughter|vocalized-noise)\]|<unk>|.*-|uh|um|eh|mm|hm|ah|huh|ha|er|oof|hee|ach|eee|ew"
)
ACRONYM = re.compile(r"((?:[a-z]\._)*[a-z])\.('?s)?")  # i._b._m.'s


def cleaned(side: TimedSide) -> TimedSide:
    """The side as Kaldi's recipe hands it to NIST's tools."""
    kept = (word for word in side.words if not UNSCORED.fullmatch(fold(word.word)))
    words = sorted((part for word in kept for part in _letters(word)), key=lambda word: word.start)
    return TimedSide([repaired(segment) for segment in side.segments], words)


def align_hub5(sides: Sequence[TimedSide], glm: Glm) -> list[WordAlignment]:
    """The alignment of each scored segment, after the GLM has rewritten both texts."""
    sclite = sctk.require_sclite("scoring with a GLM")
    segments = [segment for side in sides for segment in side.segments]
    steps = sctk.align_timed(sclite, "".join(_stm(sides, glm)), "".join(_ctm(sides, glm)))
    return [WordAlignment(segments[number].id, steps[number]) for number in sorted(steps)]


def subsets(alignments: Sequence[WordAlignment]) -> dict[str, list[WordAlignment]]:
    """The alignments of Switchboard and of CallHome, where there are any."""
    found = {
        name: [each for each in alignments if each.id.lower().startswith(prefix)]
        for prefix, name in SUBSETS.items()
    }
    return {name: members for name, members in found.items() if members}


def _letters(word: CtmWord) -> list[CtmWord]:
    """An acronym as the references write it: `i b m's`."""
    if not (match := ACRONYM.fullmatch(fold(word.word))):
        return [word]
    return list(_shared(word, (match[1] + ("'s" if match[2] else "")).split("._")))


def _stm(sides: Sequence[TimedSide], glm: Glm) -> Iterator[str]:
    """Yield the lines for sclite. Sides and segments are numbered, since names may not sort."""
    segments = [(n, segment) for n, side in enumerate(sides) for segment in side.segments]
    for _, segment in segments:
        sctk.check_brackets(segment.where, segment.text)
    texts = glm.apply([fold(segment.text) for _, segment in segments], "stm", "ref")
    for number, ((n, segment), text) in enumerate(zip(segments, texts, strict=True)):
        yield f"{n:07} a {number} {segment.start:f} {segment.end:f} <O> {text}\n"


def _ctm(sides: Sequence[TimedSide], glm: Glm) -> Iterator[str]:
    """Yield the lines for sclite. The GLM sees each word alone."""
    words = {word.word: word for side in sides for word in side.words}
    for text, word in words.items():
        sctk.check_brackets(f"the hypothesis for {word.recording} at {word.start:g} s", text)
    texts = dict(zip(words, glm.apply(list(map(fold, words)), "ctm", "hyp"), strict=True))
    for n, side in enumerate(sides):
        for word in side.words:
            yield from (f"{n:07} a {row}\n" for row in _rows(word, texts[word.word]))


def _rows(word: CtmWord, text: str) -> Iterator[str]:
    """Yield `start duration word` rows for the `text` that the GLM made of `word`."""
    choices = re.sub("[{}]", " ", text).split("/") if "{" in text else [text]
    for number, choice in enumerate(choices):
        if len(choices) > 1:
            yield "* * <ALT>" if number else "* * <ALT_BEGIN>"
        for part in _shared(word, choice.split()):
            yield f"{part.start:.3f} {part.duration:.3f} {part.word}"
    if len(choices) > 1:
        yield "* * <ALT_END>"


def _shared(word: CtmWord, parts: Sequence[str]) -> Iterator[CtmWord]:
    """Yield a word for each of `parts`, dividing the time of `word` equally among them."""
    for place, part in enumerate(parts):
        share = word.duration / len(parts)
        yield replace(word, start=word.start + place * share, duration=share, word=part)
