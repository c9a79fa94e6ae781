"""Error rates and alignments, as text for people and as fields for programs."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import asdict

import jiwer

from wordctc.metrics.wer import Step, WordAlignment, count, split_count

ALIGNMENT_CHARACTERS = 95  # in a line


def error_rates(alignments: Sequence[WordAlignment], common: Set[str] | None) -> dict[str, float]:
    """The pooled counts, and the rates in percent. With `common` words, also U-WER and B-WER."""
    steps = [alignment.steps for alignment in alignments]
    errors = count(step for each in steps for step in each)
    rates = asdict(errors) | {"wer": errors.wer}
    if common is not None:
        on_common, on_rare = split_count(steps, common)
        rates |= {"u_wer": on_common.wer, "b_wer": on_rare.wer}
    ref = [" ".join(word for word, _ in each if word) for each in steps]
    hyp = [" ".join(word for _, word in each if word) for each in steps]
    return rates | {"cer": 100.0 * jiwer.cer(ref, hyp) if steps else 0.0}


def rate_table(rates: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    """Yield the lines of a table with a row for each of `rates`, one of which is the `Total`."""
    keys = rates["Total"]
    rows = [["", *(key.upper().replace("_", "-") if key.endswith("er") else key for key in keys)]]
    for name, row in rates.items():
        rows.append([name, *(f"{n:.2f}%" if type(n) is float else str(n) for n in row.values())])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def side_by_side(steps: Sequence[Step]) -> Iterator[str]:
    """Yield the lines of an alignment as sclite shows it: errors in capitals, stars for a gap."""
    above = below = ""
    for ref, hyp in steps:
        if ref != hyp:
            ref, hyp = ref and ref.upper(), hyp and hyp.upper()
        width = max(len(ref or ""), len(hyp or ""))
        if above and len(above) + width >= ALIGNMENT_CHARACTERS:
            yield from (f"REF:{above}".rstrip(), f"HYP:{below}".rstrip())
            above = below = ""
        above += f" {ref or '*' * width:{width}}"
        below += f" {hyp or '*' * width:{width}}"
    yield from (f"REF:{above}".rstrip(), f"HYP:{below}".rstrip())
