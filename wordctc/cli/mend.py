"""`wordctc mend`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import wordctc
from wordctc.cli.console import advise, check_output, check_ray, write_outcomes
from wordctc.cli.options import Boost, Device, Explain, Model, Output, Ray, Track, Words
from wordctc.cli.vocab import summarise
from wordctc.corpus.failures import Failures
from wordctc.settings import require
from wordctc.text.wordlist import read_word_list

MendFormat = StrEnum("MendFormat", "same changes html")


def mend(
    source: Annotated[str, Argument(metavar="RECORDING|MANIFEST")],
    transcript: Annotated[
        Path | None, Argument(metavar="[TRANSCRIPT]", help="Text, subtitles or JSON.")
    ] = None,
    words: Words = None,
    boost: Boost = None,
    explain: Explain = False,
    model: Model = None,
    format: Annotated[MendFormat, Option(case_sensitive=False)] = MendFormat.same,
    track: Track = None,
    output: Output = None,
    device: Device = "cpu",
    ray: Ray = None,
) -> None:
    """Correct the listed words in any recogniser's transcript, and change nothing else."""
    from wordctc import progress
    from wordctc.recognition.inputs import gather, is_audio_file
    from wordctc.recognition.lines import Line, Mending, read_lines
    from wordctc.transcript_files.reading import written_in

    problem = "give a recording and then its transcript, or a manifest alone"
    require(is_audio_file(source) == bool(transcript) and not Path(source).is_dir(), problem)
    require(track is None or bool(transcript), "--track is for one recording")
    require(format != "html" or bool(transcript), "html holds one recording and its transcript")
    if ray:
        check_ray([source], output)
    entries, failures = read_word_list(words) if words else [], Failures()
    if transcript:
        utterance = replace(gather(source, failures)[0], track=track)
        lines = [Line(utterance, str(transcript), written_in(transcript))]
    else:
        lines = read_lines(Path(source))
    has_words = words or model or any(line.utterance.add_words for line in lines)
    require(bool(has_words), "there is nothing to mend without --words")
    mending = Mending(boost, format.value, explain, alone=bool(transcript))
    original = (transcript or Path(source)) if format != "same" else None
    check_output(output, [words, original, *(line.utterance.path for line in lines)])

    recognizer = wordctc.load(model, "cpu" if ray else device)
    if words:
        summarise(words, recognizer.add_words(entries))
    if ray and output:
        from wordctc.recognition import cluster

        job = cluster.Job(mending, model, device, entries)
        outcomes = cluster.run(ray, job, recognizer, lines, output)
    else:
        outcomes = mending(recognizer, progress.track(lines, "mending"))
    with recognizer.sparing_cores():
        write_outcomes(outcomes, output, failures, ray)
    if explain:
        advise()
