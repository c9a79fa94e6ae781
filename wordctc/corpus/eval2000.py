"""Hub5'00: its speech (LDC2002S09) and its references (LDC2002T43), cut as in Kaldi's `s5c`."""

import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from wordctc.corpus.audio_files import CorpusFiles
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.stm import Segment, by_side, read_stm, to_utterances
from wordctc.corpus.switchboard import check_count
from wordctc.errors import InputError
from wordctc.files import replacing

log = logging.getLogger(__name__)

STM, GLM, PEM = "hub5e00.english.000405.stm", "en20000405_hub5.glm", "hub5e_00.pem"
SUBSETS = {"sw_": "Switchboard", "en_": "CallHome"}  # by the start of a recording's name
SCORED_SEGMENTS = {"sw_": 1831, "en_": 2628}
ASIDE = re.compile("<[be]_aside>", re.IGNORECASE)
PADDING_SECONDS = 0.1


def prepare_eval2000(
    source: Path, out: Path, failures: Failures, transcripts: Path | None = None
) -> None:
    """Write `eval2000.jsonl` into `out`, beside `eval2000.stm` and `eval2000.glm` to score it."""
    speech, references = CorpusFiles(source), CorpusFiles(transcripts or source)
    advice = "name the folder of LDC2002T43 with --transcripts"
    stm, glm = references.find(STM, advice), references.find(GLM, advice)
    segments = [repaired(segment) for segment in read_stm(stm)]
    if pem := speech.by_name.get(PEM):
        _compare(segments, pem, failures)

    padded = [segment for side in by_side(segments).values() for segment in _padded(side)]
    utterances = to_utterances(padded, speech, failures)
    if not utterances:
        raise InputError(f"{source}: none of the recordings of {stm} could be read")
    check_count("recordings", len({each.recording for each in utterances}), 40)
    check_count("sides", len({(each.recording, each.channel) for each in utterances}), 80)
    for prefix, name in SUBSETS.items():
        found = sum(each.id.lower().startswith(prefix) for each in utterances)
        check_count(f"{name} segments", found, SCORED_SEGMENTS[prefix])

    for original, name in ((stm, "eval2000.stm"), (glm, "eval2000.glm")):
        with replacing(out / name) as scratch:
            shutil.copyfile(original, scratch)
    lower_case = (replace(each, text=(each.text or "").lower()) for each in utterances)
    write_manifest(out / "eval2000.jsonl", lower_case)


def repaired(segment: Segment) -> Segment:
    """`segment` without the errors in the LDC's STM that NIST's tools reject."""
    return replace(segment, text=ASIDE.sub("", segment.text.replace("((", "(")))


def _compare(segments: Sequence[Segment], pem: Path, failures: Failures) -> None:
    """Check the STM against the PEM, which lists the same segments without their text."""
    listed = {segment.id.lower(): segment for segment in read_stm(pem)}
    transcribed = {segment.id.lower(): segment for segment in segments}
    for id in sorted(listed.keys() - transcribed.keys()):
        failures.add(f"{listed[id].where}: no transcript for this segment in {STM}")
    for id in sorted(transcribed.keys() - listed.keys()):
        if not transcribed[id].ignored:
            log.warning("%s: this segment is not in %s", transcribed[id].where, pem)


def _padded(side: Sequence[Segment]) -> Iterator[Segment]:
    """Widen each segment, but by no more than half the gap to its neighbour."""
    gaps = [after.start - before.end for before, after in pairwise(side)]
    margins = [min(max(gap / 2, 0.0), PADDING_SECONDS) for gap in gaps]
    margins = [min(side[0].start, PADDING_SECONDS), *margins, PADDING_SECONDS]
    for segment, before, after in zip(side, margins, margins[1:], strict=False):
        yield replace(segment, start=round(segment.start - before, 3), end=segment.end + after)
