"""`wordctc transcribe --live`, and the results of a long file as they come."""

import io
import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from sounds import HUMMED, hum, pcm, phrases, wav, write_audio, write_fifo

import wordctc
from wordctc.audio.pipes import LiveInput
from wordctc.recognition.decoder import WithPhones

LINES = "".join(f"{text}\n" for text in HUMMED)


@pytest.fixture
def live(cli, tiny, tmp_path):
    def run(content, *options):
        (tmp_path / "pipe").unlink(missing_ok=True)
        pipe = write_fifo(tmp_path / "pipe", content)
        return cli("transcribe", pipe, "--live", "--model", tiny, *options)

    return run


def test_raw_samples_or_a_container_give_a_line_for_each_phrase(live):
    assert live(pcm(phrases(HUMMED)), "--rate", 16_000).out == LINES
    assert live(wav(phrases(HUMMED))).out == LINES


def test_the_other_formats_hold_the_final_words(live):
    content, words = wav(phrases(HUMMED)), LINES.split()
    records = list(map(json.loads, live(content, "--format", "jsonl").out.splitlines()))
    assert [record["text"] for record in records if record["final"]] == HUMMED
    assert [row.split()[4] for row in live(content, "--format", "ctm").out.splitlines()] == words
    header, *cues = live(content, "--format", "vtt").out.split("\n\n")
    assert header == "WEBVTT"
    assert [word for cue in cues for word in cue.split()[3:]] == words
    assert live(wav(np.zeros(8000)), "--format", "vtt").out == "WEBVTT\n"


def test_words_come_before_the_pipe_ends_and_ctrl_c_loses_none(tiny):
    command = [sys.executable, "-m", "wordctc", "transcribe", "-", "--live", "--rate", "16000"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "--model", tiny, "--format", "jsonl"], **pipes) as process:
        try:
            process.stdin.write(pcm(np.concatenate([phrases(HUMMED[:1]), hum(HUMMED[1])])))
            process.stdin.flush()
            finals = (r["text"] for r in map(json.loads, process.stdout) if r["final"])
            assert next(finals) == HUMMED[0]
            process.send_signal(signal.SIGINT)
            assert list(finals) == [HUMMED[1]]
            assert (process.wait(60), process.stderr.read()) == (0, b"")
        finally:
            process.kill()


@pytest.mark.parametrize("container", ["wav", "flac", "mp3", "ogg", "webm"])
def test_a_container_is_decoded_before_it_ends(tmp_path, container):
    codec, rate = ("libopus", 48_000) if container in ("ogg", "webm") else (None, 16_000)
    samples = phrases(HUMMED, rate)
    content = write_audio(io.BytesIO(), samples, rate, codec, container).getvalue()
    os.mkfifo(tmp_path / "pipe")
    blocks = iter(LiveInput(tmp_path / "pipe"))
    with open(tmp_path / "pipe", "wb", buffering=0) as pipe:
        pipe.write(content[: len(content) * 2 // 5])
        first = next(blocks)
        pipe.write(content[len(content) * 2 // 5 :])
    assert sum(map(len, [first, *blocks])) / 16_000 == pytest.approx(len(samples) / rate, abs=0.1)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (wav(hum("fox")), ["--rate", 16_000], "has a header, so leave out --rate"),
        (pcm(hum("fox")), [], "raw samples need --rate"),
        (b"", ["--rate", 16_000], "ended before any audio came"),
        (write_audio(io.BytesIO(), hum("fox " * 60), container="mp4").getvalue(), [], "an MP4"),
    ],
    ids=range(4),
)
def test_input_of_the_wrong_kind_is_named(live, tmp_path, content, options, cause):
    (tmp_path / "out.txt").write_text("earlier")
    outcome = live(content, *options, "--output", tmp_path / "out.txt")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert cause in outcome.err
    assert (tmp_path / "out.txt").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments",
    [
        ["a.wav", "--rate", 8000],
        ["a.wav", "b.wav", "--live"],
        ["a.jsonl", "--live"],
        ["a.wav", "--live", "--rate", 16],
        ["a.wav", "--live", "--rate", 8000, "--track", 0],
        ["a.wav", "--live", "--channels", "split"],
    ],
)
def test_a_wrong_call_is_refused(cli, arguments):
    assert cli("transcribe", *arguments).status == 2


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    samples = np.concatenate([hum(" ".join(HUMMED * 4)), np.tile(phrases(HUMMED), 3)])
    return write_audio(tmp_path_factory.mktemp("long") / "long.wav", samples)


@pytest.mark.parametrize("format", ["txt", "ctm", "srt", "vtt"])
def test_a_long_file_is_written_as_it_is_decoded(cli, tiny, long, format, monkeypatch):
    (result,) = wordctc.load(tiny).transcribe_all([long])
    written, decode = [], WithPhones.recognize

    def noting(*arguments, **options):
        written.append(len(sys.stdout.getvalue()))
        return decode(*arguments, **options)

    monkeypatch.setattr(WithPhones, "recognize", noting)
    outcome = cli("transcribe", long, "--model", tiny, "--format", format)
    assert outcome.out == result.render(format, with_id=False)
    assert len(written) >= 3
    assert written == sorted(set(written))


def test_a_file_that_fails_halfway_leaves_the_next_its_own_line(cli, tiny, long, monkeypatch):
    calls, decode = [], WithPhones.recognize

    def failing(*arguments, **options):
        calls.append(None)
        if len(calls) == 2:
            raise MemoryError
        return decode(*arguments, **options)

    monkeypatch.setattr(WithPhones, "recognize", failing)
    outcome = cli("transcribe", long, long, "--model", tiny)
    cut, whole = outcome.out.splitlines()
    assert (outcome.status, whole.startswith(cut), whole == cut) == (1, True, False)
    assert "failed with MemoryError" in outcome.err
