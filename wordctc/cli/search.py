"""`wordctc index`, `wordctc search` and `wordctc discover`."""

import json
import logging
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wordctc.cli.console import results
from wordctc.cli.embed import EmbeddingModel
from wordctc.cli.options import Device, Inputs
from wordctc.files import one_cell
from wordctc.settings import require

log = logging.getLogger(__name__)

HitFormat = StrEnum("HitFormat", "txt jsonl")
MethodOption = StrEnum("MethodOption", "exact lsh compressed")
IndexFolder = Annotated[Path, Argument(metavar="DIR", help="An index.")]
Formatted = Annotated[HitFormat, Option(case_sensitive=False)]

SHOWN_EXAMPLES = 3


def index(
    inputs: Inputs,
    output: Annotated[Path, Option(metavar="DIR", help="The index to make, or to add to.")],
    model: EmbeddingModel = None,
    device: Device = "cpu",
) -> None:
    """Make recordings searchable. Run again, it adds what is new.

    It saves every 20 s. A recording that fails is named and skipped, and the exit status is then 1.
    An embedder's index takes typed queries only if the embedder had the multi-view objective.
    """
    from wordctc.search.index import build_index

    report = build_index(inputs, output, model, device)
    log.info("%s: %d added, %d there already", output, len(report.added), len(report.held))
    raise Exit(1 if report.failures else 0)


def search(
    folder: IndexFolder,
    text: Annotated[str | None, Option(metavar="TERM", help="A word or phrase.")] = None,
    audio: Annotated[Path | None, Option(metavar="FILE", help="A spoken example.")] = None,
    start: Annotated[float | None, Option(metavar="S", help="Seconds into that file.")] = None,
    end: Annotated[float | None, Option(metavar="S", help="Where the example ends.")] = None,
    top: Annotated[int | None, Option(metavar="K", min=1, help="How many hits: 10.")] = None,
    format: Formatted = HitFormat.txt,
    method: Annotated[
        MethodOption | None, Option(help="By default, from the index's size.")
    ] = None,
    evaluate: Annotated[
        Path | None, Option(metavar="FILE", help="Measure these words, or a manifest's clips.")
    ] = None,
    reference: Annotated[
        Path | None, Option(metavar="MANIFEST", help="What was indexed, with its texts.")
    ] = None,
    device: Device = "cpu",
) -> None:
    """Find where a word or phrase is said. Hits come best first, and never overlap.

    A term may have 150 characters, and a spoken example 10 s. Select an example with --start and
    --end rather than cut it out, since features are normalised over all the encoded audio.

    The method `exact` compares every vector, `lsh` compares hashes of random projections, and
    `compressed` reads inverted lists of product-quantised codes.

    --evaluate compares the index with the encoder's transcript for a word list, and with DTW for a
    manifest of spoken words. It counts utterances. P@10 and P@N are the precision of the first 10
    and N hits, where N hold the word. FOM is the mean recall at 1 to 10 false alarms an hour, and
    OTWV the term-weighted value at each query's best threshold.
    """
    asked = [query for query in (text, audio, evaluate) if query is not None]
    require(len(asked) == 1, "give one of --text, --audio and --evaluate")
    require(bool(audio) or (start, end) == (None, None), "--start and --end are for --audio")
    require(bool(evaluate) == bool(reference), "--evaluate and --reference go together")
    require(not evaluate or (top, format) == (None, "txt"), "--evaluate takes no --top or --format")

    from wordctc.search import detection
    from wordctc.search.index import Index

    chosen: Any = method and method.value
    opened = Index(folder, chosen, device)
    if evaluate and reference:
        print(detection.evaluate(opened, evaluate, reference))
        return
    if audio:
        hits = opened.search_audio(audio, start, end, top or 10)
    else:
        hits = opened.search_text(text or "", top or 10)
    for hit in hits:
        plain = f"{one_cell(hit.id)}\t{hit.start:.2f}\t{hit.end:.2f}\t{hit.score:.3f}"
        print(plain if format == "txt" else json.dumps(asdict(hit), ensure_ascii=False))


def discover(
    folder: IndexFolder,
    propose: Annotated[
        Path | None, Option(metavar="FILE", help="Gets the new spellings, as a word list.")
    ] = None,
    similarity: Annotated[
        float | None, Option(metavar="X", help="The least cosine within a cluster.")
    ] = None,
    min_size: Annotated[int, Option(metavar="N", min=2, help="Leave out smaller clusters.")] = 3,
    format: Formatted = HitFormat.txt,
) -> None:
    """List the words that recur, and propose those that the lexicon lacks.

    A line has a cluster's size, its commonest spelling and three examples; jsonl has every member.
    --similarity is the least cosine with the cluster's most typical stretch: by default 0.9 for a
    recogniser, and 0.8 for an embedder.
    """
    from wordctc.search.index import Index

    opened = Index(folder)
    spelt = any(opened.spans.spellings)
    require(spelt or not propose, "--propose needs an index by a recogniser with a subword layer")
    clusters = opened.discover(similarity, min_size)
    for cluster in clusters:
        if format == "jsonl":
            print(json.dumps(asdict(cluster), ensure_ascii=False))
            continue
        shown = cluster.members[:SHOWN_EXAMPLES]
        examples = (f"{one_cell(hit.id)} {hit.start:.2f}-{hit.end:.2f}" for hit in shown)
        name = (cluster.spelling or "?") + " (new)" * cluster.new
        print(len(cluster.members), name, *examples, sep="\t")
    new = dict.fromkeys(cluster.spelling for cluster in clusters if cluster.new)
    log.info("%d clusters, %d spellings that the lexicon lacks", len(clusters), len(new))
    if propose:
        with results(propose) as file:
            file.writelines(f"{spelling}\n" for spelling in new)
