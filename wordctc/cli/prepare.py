"""`wordctc prepare`: a subcommand for each corpus."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from wordctc.cli.console import check_output
from wordctc.cli.options import Device
from wordctc.corpus.failures import Failures
from wordctc.errors import InputError
from wordctc.settings import require

if TYPE_CHECKING:
    from wordctc.corpus.utterance import Utterance

log = logging.getLogger(__name__)

app = Typer(help="Write manifests for a corpus.", no_args_is_help=True)

CorpusSource = Annotated[Path, Argument(metavar="SOURCE")]
OutputManifest = Annotated[Path, Argument(metavar="OUT", help="A manifest, such as dev.jsonl.")]
Folder = Annotated[Path, Argument(metavar="OUT", help="The folder to write into.")]
AudioFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Where the audio is, if not beside SOURCE.")
]
Transcripts = Annotated[
    Path | None, Option(metavar="DIR", help="Where the transcripts are, if not under SOURCE.")
]


@app.command()
def librispeech(source: CorpusSource, out: OutputManifest) -> None:
    """From the folder of a LibriSpeech subset."""
    from wordctc.corpus.librispeech import read_librispeech

    _write_manifest(source, out, lambda failures: read_librispeech(source, failures))


@app.command()
def kaldi(source: CorpusSource, out: OutputManifest) -> None:
    """From a Kaldi data folder. Commands in wav.scp are parsed, and never run."""
    from wordctc.corpus.kaldi import read_kaldi

    _write_manifest(source, out, lambda failures: read_kaldi(source, failures))


@app.command()
def stm(source: CorpusSource, out: OutputManifest, audio: AudioFolder = None) -> None:
    """From an STM file and its recordings."""
    from wordctc.corpus.stm import read_stm_corpus

    _write_manifest(source, out, lambda failures: read_stm_corpus(source, audio, failures))


@app.command()
def lhotse(source: CorpusSource, out: OutputManifest) -> None:
    """From a lhotse cut set, .jsonl or .jsonl.gz."""
    from wordctc.corpus.lhotse import read_lhotse

    _write_manifest(source, out, lambda failures: read_lhotse(source, failures))


@app.command("tsv", help="The same as csv.")
@app.command()
def csv(source: CorpusSource, out: OutputManifest, audio: AudioFolder = None) -> None:
    """From a CSV or TSV file of paths and texts."""
    from wordctc.corpus.clip_table import read_clip_table

    _write_manifest(source, out, lambda failures: read_clip_table(source, audio, failures))


@app.command()
def common_voice(
    source: CorpusSource,
    out: Annotated[Path, Argument(metavar="OUT", help="A manifest for a list, or else a folder.")],
) -> None:
    """From one of Common Voice's lists, such as validated.tsv, or from a language's folder."""
    from wordctc.corpus.clip_table import prepare_common_voice, read_common_voice

    if source.is_dir():
        _write_folder(out, lambda failures: prepare_common_voice(source, out, failures))
    else:
        _write_manifest(source, out, lambda failures: read_common_voice(source, failures))


@app.command()
def long(
    source: CorpusSource,
    out: OutputManifest,
    transcript: Annotated[
        Path | None, Option(metavar="FILE", help="One recording's transcript, if not beside it.")
    ] = None,
    device: Device = "cpu",
) -> None:
    """From long recordings with untimed transcripts: a file, a folder or a manifest."""
    from wordctc.alignment.cutting import cut_recordings, read_recordings, write_disagreements
    from wordctc.encoders.config import EncoderConfig
    from wordctc.runtime.devices import check_device

    def cut(failures: Failures) -> list["Utterance"]:
        if not (recordings := read_recordings(source, transcript, failures)):
            return []
        cuts = cut_recordings(EncoderConfig().open(device), recordings, failures)
        if cuts:
            write_disagreements(out.with_suffix(".disagreements.tsv"), cuts)
        return [utterance for each in cuts for utterance in each.utterances]

    check_device(device)
    check_output(out, [transcript])
    _write_manifest(source, out, cut)


@app.command()
def switchboard(
    source: CorpusSource,
    out: Folder,
    transcripts: Transcripts = None,
    dev_utterances: Annotated[
        int, Option(metavar="N", min=1, help="How many of the first utterances make the dev set.")
    ] = 4000,
) -> None:
    """From LDC97S62 and the Mississippi State transcripts."""
    from wordctc.corpus.switchboard import prepare_switchboard

    options = transcripts, dev_utterances
    _write_folder(out, lambda failures: prepare_switchboard(source, out, failures, *options))


@app.command()
def eval2000(source: CorpusSource, out: Folder, transcripts: Transcripts = None) -> None:
    """From Hub5'00: LDC2002S09 and LDC2002T43."""
    from wordctc.corpus.eval2000 import prepare_eval2000

    _write_folder(out, lambda failures: prepare_eval2000(source, out, failures, transcripts))


@app.command()
def flickr8k(
    source: CorpusSource,
    out: Folder,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="Where the photos are, if not under SOURCE.")
    ] = None,
    text: Annotated[
        Path | None, Option(metavar="DIR", help="The same for the captions and split lists.")
    ] = None,
    tagger_share: Annotated[
        float, Option(metavar="X", min=0, max=1, help="Of the training photos, for the tagger.")
    ] = 0.5,
) -> None:
    """From Flickr8k's photos, captions and spoken captions."""
    from wordctc.corpus.flickr8k import prepare_flickr8k

    folders = [folder for folder in (source, images, text) if folder]
    _write_folder(out, lambda failures: prepare_flickr8k(folders, out, failures, tagger_share))


def _write_manifest(source: Path, out: Path, read: Callable[[Failures], list["Utterance"]]) -> None:
    from wordctc.corpus.manifest import write_manifest

    is_new = not out.is_dir() and out.resolve() != source.resolve()
    require(is_new, f"{out}: OUT must be a new manifest's name, such as dev.jsonl")
    if not (utterances := read(failures := Failures())):
        raise InputError(f"{source}: no usable utterances, so nothing was written")
    write_manifest(out, utterances)
    _finish(f"{len(utterances):,} utterances to {out}", failures)


def _write_folder(out: Path, write: Callable[[Failures], None]) -> None:
    is_folder = not out.is_file() and out.suffix != ".jsonl"
    require(is_folder, f"{out}: OUT must be a folder, since this corpus makes several files")
    write(failures := Failures())
    _finish(f"the manifests to {out}", failures)


def _finish(written: str, failures: Failures) -> None:
    log.info("Wrote %s", written)
    if failures:
        raise InputError(f"inputs left out, each named above: {len(failures):,}")
