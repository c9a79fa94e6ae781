"""`wordctc transcribe`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import wordctc
from wordctc.cli.console import advise, check_output, check_ray, printer, results, write_outcomes
from wordctc.cli.options import Boost, Device, Explain, Inputs, Model, Output, Ray, Track, Words
from wordctc.cli.vocab import summarise
from wordctc.corpus.failures import Failures
from wordctc.settings import require
from wordctc.text.wordlist import read_word_list

TranscriptFormat = StrEnum("TranscriptFormat", "txt md html jsonl ctm srt vtt changes")
ChannelsOption = StrEnum("ChannelsOption", "mix split")
NumbersOption = StrEnum("NumbersOption", "spoken digits")


def transcribe(
    inputs: Inputs,
    words: Words = None,
    boost: Boost = None,
    explain: Explain = False,
    model: Model = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Such as fr, for a model with several.")
    ] = None,
    no_rescore: Annotated[bool, Option("--no-rescore", help="Use the word head alone.")] = False,
    beam: Annotated[
        int | None, Option(metavar="N", min=1, help="Search a beam; jsonl lists the N best.")
    ] = None,
    lm: Annotated[Path | None, Option(metavar="FILE", help="An ARPA or KenLM model.")] = None,
    lm_weight: Annotated[float | None, Option(metavar="X", help="Its weight.")] = None,
    word_bonus: Annotated[float | None, Option(metavar="X", help="Its bonus a word.")] = None,
    format: Annotated[TranscriptFormat, Option(case_sensitive=False)] = TranscriptFormat.txt,
    numbers: Annotated[NumbersOption, Option(case_sensitive=False)] = NumbersOption.spoken,
    no_fillers: Annotated[bool, Option("--no-fillers", help='Leave out "uh" and "um".')] = False,
    channels: Annotated[ChannelsOption, Option(case_sensitive=False)] = ChannelsOption.mix,
    speakers: Annotated[
        Path | None, Option(metavar="FILE.rttm", help="Label the words with a diariser's turns.")
    ] = None,
    track: Track = None,
    output: Output = None,
    device: Device = "cpu",
    live: Annotated[bool, Option("--live", help="Give the words as they are said.")] = False,
    rate: Annotated[
        int | None, Option(metavar="HZ", help="With --live: the input is raw 16-bit mono PCM.")
    ] = None,
    ray: Ray = None,
) -> None:
    """Turn speech into text."""
    from wordctc.audio.pipes import LiveInput
    from wordctc.recognition.inputs import gather, is_audio_file, style_of
    from wordctc.writing.readable import Style
    from wordctc.writing.speakers import turns_by_recording

    tuning = {"weight": lm_weight, "word_bonus": word_bonus}
    given = {name: value for name, value in tuning.items() if value is not None}
    require(bool(lm) or not given, "--lm-weight and --word-bonus have no effect without --lm")
    with_id = len(inputs) > 1 or not is_audio_file(inputs[0])
    require(live or rate is None, "--rate has no effect without --live")
    require(rate is None or track is None, "--track has no effect on raw samples")
    require(not (live and with_id), "--live takes one input: - for a pipe, or an audio file")
    require(not live or channels == "mix", "--live mixes the channels, and cannot split them")
    require(not (live and speakers), "--speakers needs a whole recording, and --live has none")
    require(not live or format not in ("md", "html"), f"--live cannot write {format}")
    require(not speakers or format not in ("ctm", "changes"), f"{format} has no speakers")
    style = style_of(numbers, not no_fillers, language)
    finish: dict[str, Any] = {"numbers": numbers.value, "fillers": not no_fillers}
    if ray:
        check_ray(inputs, output)
    entries = read_word_list(words) if words else []
    utterances = gather(inputs, failures := Failures())
    one_at_most = format not in ("srt", "vtt", "html") or len(utterances) <= 1
    require(one_at_most, f"{format} holds one recording, and the inputs have {len(utterances)}")
    check_output(output, [*map(Path, inputs), *(u.path for u in utterances), words, lm, speakers])
    finish["speakers"] = turns_by_recording(speakers, utterances)
    source = LiveInput(utterances[0].path, rate, track) if live else None  # while the model loads

    from wordctc.recognition.parts import PartWriter
    from wordctc.recognition.recognizer import Options

    ngrams = wordctc.NgramModel(lm, **given) if lm and not ray else None
    decoding: dict[str, Any] = {"boost": boost, "beam": beam, "lm": ngrams, "language": language}
    options = Options(
        not no_rescore, channels="split" if channels == "split" else "mix", **decoding
    )
    recognizer = wordctc.load(model, "cpu" if ray else device)
    if not ray:
        recognizer.open_ahead(len(utterances))
    if words:
        summarise(words, recognizer.add_words(entries))
    any_added = recognizer.head.added or any(u.add_words for u in utterances)
    require(boost is None or bool(any_added), "--boost has no effect without added words")
    require(not explain or bool(any_added), "--explain has no effect without added words")
    require(format != "changes" or bool(any_added), "--format changes needs added words")
    rescores = not no_rescore or recognizer.encoder.subwords is not None
    require(rescores, "--no-rescore has no effect: this model's encoder has no subword layer")

    if ray and output:
        from wordctc.recognition import cluster
        from wordctc.recognition.lines import Line, Transcribing

        weights = lm and lm.absolute(), tuple(given.items())
        work = Transcribing(
            options, *weights, track, format=format.value, explain=explain, **finish
        )
        job, lines = cluster.Job(work, model, device, entries), list(map(Line, utterances))
        outcomes = cluster.run(ray, job, recognizer, lines, output)
        write_outcomes(outcomes, output, failures, ray)
        return
    with results(output) as file, recognizer.sparing_cores():
        # On a terminal, a progress bar would wipe out a line that was left open.
        writer = PartWriter(printer(file), format, with_id, explain, live or file.isatty())
        if source:
            from wordctc.cli.live import follow

            session = recognizer.stream(source.sample_rate, rescore=options.rescore, **decoding)
            done = follow(source, session, utterances[0], style, writer, failures.add)
        else:
            # A number, a turn, a paragraph or the words around a change may lie in two chunks.
            is_plain = channels == "mix" and style == Style() and not speakers
            in_parts = is_plain and format not in ("md", "html", "changes")
            done, on_chunk = False, writer.add if in_parts else None
            for result in recognizer.transcribe_all(
                utterances,
                **vars(options),
                **finish,
                track=track,
                on_error=failures.add,
                on_chunk=on_chunk,
            ):
                writer.end(result)
                done = True
        writer.close()
        if failures and not done:
            raise Exit(1)  # from inside, so that an earlier output file stays as it was
    if explain:
        advise()
    raise Exit(1 if failures else 0)
