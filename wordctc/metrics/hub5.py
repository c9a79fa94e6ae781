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
from wordctc.metrics.wer import WordAlignment
from wordctc.text.spelling import normalise

# These words are optional in references, so a hypothesis can only lose by including them.
UNSCORED = re.compile(
    r"\[(noise|laughter|vocalized-noise)\]|<unk>|.*-|uh|um|eh|mm|hm|ah|huh|ha|er|oof|hee|ach|eee|ew"
)
ACRONYM = re.compile(r"((?:[a-z]\._)*[a-z])\.('?s)?")  # i._b._m.'s


def align_hub5(sides: Sequence[TimedSide], glm: Glm, cleanup: bool) -> list[WordAlignment]:
    """Align each scored segment of `sides`, after Kaldi's `cleanup`, if any, and the `glm`."""
    sclite = sctk.require_sclite("scoring with a GLM")
    cleaned = map(_cleaned, sides) if cleanup else sides
    pairs = [pair for side in cleaned for pair in _rewritten(side, glm).pairs()]
    aligned = sctk.align(sclite, [(pair.reference, pair.hypothesis) for pair in pairs], "-F")
    return [WordAlignment(pair.id, steps) for pair, steps in zip(pairs, aligned, strict=True)]


def subsets(alignments: Sequence[WordAlignment]) -> dict[str, list[WordAlignment]]:
    """The alignments of Switchboard and of CallHome, where there are any."""
    found = {
        name: [each for each in alignments if each.id.lower().startswith(prefix)]
        for prefix, name in SUBSETS.items()
    }
    return {name: members for name, members in found.items() if members}


def _cleaned(side: TimedSide) -> TimedSide:
    """The side as Kaldi's recipe hands it to NIST's tools."""
    kept = (word for word in side.words if not UNSCORED.fullmatch(normalise(word.word)))
    words = sorted((part for word in kept for part in _letters(word)), key=lambda word: word.start)
    return TimedSide([repaired(segment) for segment in side.segments], words)


def _letters(word: CtmWord) -> list[CtmWord]:
    """An acronym as the references write it: `i b m's`."""
    if not (match := ACRONYM.fullmatch(normalise(word.word))):
        return [word]
    return list(_shared(word, (match[1] + ("'s" if match[2] else "")).split("._")))


def _rewritten(side: TimedSide, glm: Glm) -> TimedSide:
    """The side after the GLM, which sees each segment whole but each word of the CTM alone."""
    segments, words = [], list[CtmWord]()
    for segment in side.segments:
        sctk.check_brackets(segment.where, segment.text)
        segments.append(replace(segment, text=glm.apply(normalise(segment.text), "stm", "ref")))
    for word in side.words:
        sctk.check_brackets(word.where, word.word)
        text = glm.apply(normalise(word.word), "ctm", "hyp")
        words += [_alternation(word, text)] if "{" in text else _shared(word, text.split())
    return TimedSide(segments, words)


def _alternation(word: CtmWord, text: str) -> CtmWord:
    """Alternatives, such as `{IT IS / IT HAS}`, go to one segment: that of their latest word."""
    choices = re.sub("[{}]", " ", text).split("/")
    *_, latest = _shared(word, max((choice.split() for choice in choices), key=len))
    return replace(latest, word=f"{{ {' / '.join(choices)} }}")


def _shared(word: CtmWord, parts: Sequence[str]) -> Iterator[CtmWord]:
    """Yield a word for each of `parts`, dividing the time of `word` equally among them."""
    for place, part in enumerate(parts):
        share = word.duration / len(parts)
        start, duration = round(word.start + place * share, 3), round(share, 3)  # as in NIST's CTM
        yield replace(word, start=start, duration=duration, word=part)
