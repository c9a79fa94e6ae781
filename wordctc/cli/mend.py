"""`wordctc mend`."""

import shutil
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wordctc.cli.console import check_output, results
from wordctc.cli.glossary import Device, Output
from wordctc.cli.transcribe import Boost, Explain, Track, Words
from wordctc.cli.vocab import Model, summarise
from wordctc.settings import require

Format = StrEnum("Format", "same changes")


def mend(
    source: Annotated[str, Argument(metavar="RECORDING|MANIFEST")],
    transcript: Annotated[
        Path | None, Argument(metavar="[TRANSCRIPT]", help="Text, SRT, WebVTT or Whisper's JSON.")
    ] = None,
    words: Words = None,
    boost: Boost = None,
    explain: Explain = False,
    model: Model = None,
    format: Annotated[Format, Option(case_sensitive=False)] = Format.same,
    track: Track = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Put listed words right in any recogniser's transcript, and change nothing else."""
    from wordctc import progress
    from wordctc.corpus.failures import Failures
    from wordctc.recognition.inputs import gather, is_audio_file
    from wordctc.recognition.lines import Line, Mending, read_lines
    from wordctc.recognition.loading import load
    from wordctc.text.wordlist import read_word_list
    from wordctc.transcript_files.reading import written_in

    problem = "give a recording and then its transcript, or a manifest alone"
    require(is_audio_file(source) == bool(transcript) and not Path(source).is_dir(), problem)
    require(track is None or bool(transcript), "--track is for one recording")
    entries, failures = read_word_list(words) if words else [], Failures()
    if transcript:
        utterance = replace(gather(source, failures)[0], track=track)
        lines = [Line(utterance, str(transcript), written_in(transcript))]
    else:
        lines = read_lines(Path(source))
    has_words = words or model or any(line.utterance.add_words for line in lines)
    require(bool(has_words), "there is nothing to mend without --words")
    mending = Mending(boost, format == "changes", explain, alone=bool(transcript))
    original = (transcript or Path(source)) if mending.changes else None
    check_output(output, [words, original, *(line.utterance.path for line in lines)])

    recognizer = load(model, device)
    if words:
        summarise(words, recognizer.add_words(entries))
    with results(output) as file, recognizer.sparing_cores():
        if output and output.is_file():
            shutil.copymode(output, file.name)  # a transcript may be private
        for outcome in mending(recognizer, progress.track(lines, "mending")):
            outcome.report(failures.add)
            if failures and transcript:
                raise Exit(1)  # from inside, so that an earlier output file stays as it was
            file.buffer.write(outcome.content)
    if failures:
        raise Exit(1)
