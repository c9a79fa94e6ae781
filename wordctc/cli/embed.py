"""`wordctc embed`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from wordctc.cli.options import AsJson, Device
from wordctc.corpus.failures import Failures
from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.settings import require

if TYPE_CHECKING:
    from wordctc.grounding.model import KeywordModel

app = Typer(help="Turn spoken and written words into vectors.", no_args_is_help=True)

WordSegments = Annotated[Path, Argument(metavar="MANIFEST", help="One word's segment a line.")]
Array = Annotated[Path, Option(metavar="X.npy", help="Gets one unit vector for each line.")]
EmbeddingModel = Annotated[Path | None, Option(metavar="DIR", help="A recogniser or an embedder.")]
Seen = Annotated[
    list[Path] | None,
    Option(metavar="MANIFEST", help="The training speech, whose words are seen. May be repeated."),
]


@app.command()
def segments(
    manifest: Annotated[Path, Argument(metavar="MANIFEST", help="Utterances.")],
    output: Annotated[Path, Option(metavar="FILE", help="Gets one word's segment a line.")],
    times: Annotated[
        Path | None, Option(metavar="FILE", help="A CTM or a table, in place of alignment.")
    ] = None,
    encoder: Annotated[
        str | None, Option(metavar="SOURCE", help="Align with this encoder's CTC layer.")
    ] = None,
    min_letters: Annotated[int, Option(min=1, help="Leave out shorter words.")] = 1,
    min_seconds: Annotated[float, Option(min=0, help="Leave out shorter segments.")] = 0.0,
    device: Device = "cpu",
) -> None:
    """Cut utterances into words, by forced alignment or from known times.

    A bad word is named and skipped, and the exit status is then 1. Words of --times that lie
    outside all the utterances are counted and left out.
    """
    from wordctc.corpus.manifest import read_manifest, write_manifest
    from wordctc.encoders.config import PARAKEET, EncoderConfig
    from wordctc.training.segments import aligned_segments, long_enough, timed_segments

    require(not (times and encoder), "--encoder has no effect with --times")
    utterances, failures = read_manifest(manifest), Failures()
    if times:
        found = timed_segments(utterances, times, failures)
    else:
        aligner = EncoderConfig(encoder or PARAKEET).open(device)
        found = aligned_segments(utterances, aligner, failures)
    if not (kept := long_enough(found, min_letters, min_seconds)):
        raise InputError(f"{manifest}: no word segment is left to write")
    write_manifest(output, kept)
    raise Exit(1 if failures else 0)


@app.command()
def audio(
    manifest: Annotated[Path, Argument(metavar="MANIFEST", help="One stretch of audio a line.")],
    output: Array,
    model: EmbeddingModel = None,
    device: Device = "cpu",
) -> None:
    """Embed each line's stretch of audio, which is encoded with the speech around it.

    Silence gets a row of zeros. A keyword model gives one vector for each utterance.
    """
    from wordctc.embeddings.embedder import load_embedder

    embedder = _keyword_model(model, device) or load_embedder(model, device)
    _write_array(output, embedder.audio(manifest))


@app.command()
def text(
    words: Annotated[Path, Argument(metavar="WORDS", help="One word or phrase a line.")],
    output: Array,
    model: EmbeddingModel = None,
) -> None:
    """Embed each entry of a word list, in order. B12 is read out as an added word would be."""
    from wordctc.embeddings.embedder import load_embedder

    _write_array(output, load_embedder(model).text(words))


@app.command("eval")
def evaluate(
    manifest: WordSegments,
    model: EmbeddingModel = None,
    dtw: Annotated[
        str | None,
        Option(metavar="SOURCE", help="Score DTW instead, on mfcc, filterbank or an encoder."),
    ] = None,
    seen: Seen = None,
    as_json: AsJson = False,
    device: Device = "cpu",
) -> None:
    """Measure word discrimination: average precision, and correlation with edit distance.

    Acoustic AP ranks all pairs of segments by distance, to find those that are one word. Cross-view
    AP ranks the pairs of a segment and a spelling. A pair of a seen and an unseen word counts as a
    negative for both. The correlation is Spearman's, over pairs of different words.
    """
    from wordctc.embeddings.embedder import evaluate_dtw, load_embedder

    require(not (dtw and model), "--model has no effect with --dtw")
    if dtw:
        result = evaluate_dtw(manifest, dtw, seen or (), device)
    else:
        result = load_embedder(model, device).evaluate(manifest, seen or ())
    print(json.dumps(result.fields()) if as_json else result)


@app.command()
def plot(
    manifest: WordSegments,
    output: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")],
    model: EmbeddingModel = None,
    seen: Seen = None,
    words: Annotated[int, Option(min=1, help="How many words the map shows.")] = 30,
    device: Device = "cpu",
) -> None:
    """Draw a t-SNE map of spoken and written words, and precision-recall curves.

    The map has the most frequent words; with --seen, seen and unseen ones in turn. It needs the
    extra `plot`.
    """
    from wordctc.embeddings.embedder import load_embedder

    if by_utterance := _keyword_model(model, device):
        require(not seen, "--seen has no effect on a keyword model")
        by_utterance.plot(manifest, output, words)
    else:
        load_embedder(model, device).plot(manifest, output, seen or (), words)


def _keyword_model(folder: Path | None, device: str) -> "KeywordModel | None":
    from wordctc.grounding.model import KeywordModel
    from wordctc.grounding.network import KEYWORDS

    return KeywordModel(folder, device) if folder and KEYWORDS.is_in(folder) else None


def _write_array(path: Path, vectors: Any) -> None:
    import numpy as np

    with replacing(path) as scratch, open(scratch, "wb") as file:
        np.save(file, vectors, allow_pickle=False)
