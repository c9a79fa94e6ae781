"""Error rates and alignments, as text for people and as fields for programs."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import asdict, dataclass
from typing import Any

import jiwer

from wordctc.metrics.wer import Errors, Step, WordAlignment, count, split_count

LINE_CHARACTERS = 95


@dataclass(frozen=True)
class Score:
    """Pooled errors. Rates are percentages."""

    errors: Errors
    cer: float
    split: tuple[Errors, Errors] | None  # on common words and on rare ones

    @classmethod
    def of(cls, alignments: Sequence[WordAlignment], common: Set[str] | None = None) -> "Score":
        steps = [alignment.steps for alignment in alignments]
        ref = [" ".join(word for word, _ in each if word) for each in steps]
        hyp = [" ".join(word for _, word in each if word) for each in steps]
        cer = 100.0 * jiwer.cer(ref, hyp) if steps else 0.0
        split = None if common is None else split_count(steps, common)
        return cls(sum(map(count, steps), Errors()), cer, split)

    def fields(self) -> dict[str, float]:
        rates = {"wer": self.errors.wer}
        if self.split:
            rates |= {"u_wer": self.split[0].wer, "b_wer": self.split[1].wer}
        return asdict(self.errors) | rates | {"cer": self.cer}


@dataclass(frozen=True)
class Report:
    """What `wordctc score` prints."""

    total: Score
    subsets: Mapping[str, Score] | None = None  # for Hub5
    alignments: Sequence[WordAlignment] | None = None

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = self.total.fields()
        if self.subsets is not None:
            fields["subsets"] = {name.lower(): each.fields() for name, each in self.subsets.items()}
        if self.alignments is not None:
            fields["alignments"] = [
                {"id": each.id, "steps": each.steps} for each in self.alignments
            ]
        return fields

    def lines(self) -> Iterator[str]:
        for alignment in self.alignments or ():
            yield from (alignment.id, *_side_by_side(alignment.steps), "")
        yield from _table({**(self.subsets or {}), "Total": self.total})


def _table(scores: Mapping[str, Score]) -> Iterator[str]:
    keys = scores["Total"].fields()
    rows = [["", *(key.upper().replace("_", "-") if key.endswith("er") else key for key in keys)]]
    for name, score in scores.items():
        values = score.fields().values()
        rows.append([name, *(f"{n:.2f}%" if isinstance(n, float) else str(n) for n in values)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _side_by_side(steps: Sequence[Step]) -> Iterator[str]:
    """Yield the lines of an alignment as sclite shows it: errors in capitals, stars for a gap."""
    above = below = ""
    for ref, hyp in steps:
        if ref != hyp:
            ref, hyp = ref and ref.upper(), hyp and hyp.upper()
        width = max(len(ref or ""), len(hyp or ""))
        if above and len(above) + width >= LINE_CHARACTERS:
            yield from (f"REF:{above}".rstrip(), f"HYP:{below}".rstrip())
            above = below = ""
        above += f" {ref or '*' * width:{width}}"
        below += f" {hyp or '*' * width:{width}}"
    yield from (f"REF:{above}".rstrip(), f"HYP:{below}".rstrip())
