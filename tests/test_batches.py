"""Folders, pipes and signals, and that one input's failure costs no other."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from sounds import HUMMED, hum, sweep, write_audio, write_fifo

import wordctc
from wordctc import audio
from wordctc.audio.sources import InMemory
from wordctc.corpus.ctm import read_ctm
from wordctc.text.transcript import Transcript, Word


@pytest.fixture
def transcribe(cli, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli("transcribe", "--model", tiny, *arguments)


def test_a_folder_gives_all_its_media_and_counts_the_rest(transcribe):
    kinds = {"a.avi": "avi", "b.mka": "matroska", "c.3gp": "3gp", "d.caf": "caf", "e.m4b": "ipod"}
    kinds |= {"f.ts": "mpegts", "g": "wav", "h.bak": "flac"}
    for name, container in kinds.items():
        codec = "aac" if container in ("3gp", "ipod") else None
        codec = "pcm_s16le" if container == "matroska" else codec
        write_audio(name, hum(HUMMED[0]), codec=codec, container=container)
    Path("code.ts").write_text("let x = 1;\n")
    Path("weights.bin").write_bytes(np.random.default_rng(0).bytes(300_000))
    os.mkfifo("pipe.wav")
    outcome = transcribe(".")
    assert [line.split()[0] for line in outcome.out.splitlines()] == [f"./{n}" for n in kinds]
    assert outcome.status == 0
    assert outcome.err == "wordctc: .: no audio in 3 of 11 files, such as code.ts\n"


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.m4a"])
def test_a_fifo_gives_what_the_file_gives(transcribe, name):
    sides = np.stack([hum("red fox runs"), hum("fox red runs")], axis=1)
    content = Path(write_audio(name, sides)).read_bytes()
    options = "--channels", "split", "--format", "srt"
    assert transcribe(write_fifo("pipe", content), *options) == transcribe(name, *options)


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_standard_input_is_read(tiny, hummed, name):
    command = [sys.executable, "-m", "wordctc", "transcribe", "--model", tiny, name]
    piped = subprocess.check_output(command, input=(hummed / "0.wav").read_bytes())
    assert piped.decode() == HUMMED[0] + "\n"


def test_a_pipe_that_is_empty_or_too_long_gets_one_line(transcribe, monkeypatch):
    monkeypatch.setattr("wordctc.audio.sources.MAX_PIPED_BYTES", 100)
    for content, message in ((b"", "is empty"), (bytes(101), "at most")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        outcome = transcribe("-")
        assert (outcome.status, outcome.err.count("\n"), message in outcome.err) == (1, 1, True)


def test_a_name_that_is_not_utf8_is_escaped(transcribe, hummed):
    name = shutil.copy(hummed / "1.wav", os.fsdecode(b"caf\xe9.wav"))
    assert transcribe(name, hummed / "0.wav").out.startswith(f"caf\\udce9.wav\t{HUMMED[1]}\n")
    assert transcribe(hummed / "0.wav", name, "--format", "jsonl", "--output", "out").status == 0
    assert json.loads(Path("out").read_text("utf-8").splitlines()[1])["id"] == name


@pytest.mark.parametrize("stage", ["reading", "encoding", "batching", "decoding"])
def test_an_unforeseen_failure_costs_only_its_input(tiny, hummed, tmp_path, monkeypatch, stage):
    model, long = wordctc.load(tiny), write_audio(tmp_path / "long.wav", hum(9 * "red fox "))

    def fail(owner, name, is_long):
        works = getattr(owner, name)

        def failing(given, *others, **named):
            if is_long(given):
                raise MemoryError("no\nroom")
            return works(given, *others, **named)

        monkeypatch.setattr(owner, name, failing)

    if stage == "reading":
        fail(audio, "stream", lambda path: path == long)
    elif stage == "decoding":
        fail(model.head, "embed_chunk", lambda inputs: len(inputs) > 500)
    else:
        fail(model.encoder, "encode", lambda samples: len(samples) > 80_000)
    if stage == "batching":
        model.encoder.batch_size = 2
        model.encoder.encode_batch = lambda batch: list(map(model.encoder.encode, batch))
    inputs, faults = [hummed / "0.wav", long, "nul\0.jsonl", hummed / "1.wav"], []
    results = model.transcribe_all(inputs, on_error=faults.append)
    assert [result.transcript.text for result in results] == HUMMED[:2]
    assert faults[1:] == [f"{long}: wordctc itself failed with MemoryError: no room"]


@pytest.mark.parametrize("reads", [1, 20])
def test_ctrl_c_inside_ffmpeg_is_not_swallowed(reads):
    class Interrupted(io.BytesIO):
        def read(self, size):
            if size > 8192 and next(counter) == reads:  # a call from FFmpeg
                signal.raise_signal(signal.SIGINT)
            return super().read(size)

    class Source(InMemory):
        def open(self, mode):
            return Interrupted(self.content)

    counter, file = iter(range(1, 10**6)), io.BytesIO()
    write_audio(file, sweep(30, 48_000), 48_000, container="wav")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            audio.read(Source("a", file.getvalue()))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


def test_sigterm_leaves_no_scratch_file(spawn, tiny, hummed, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    inputs = hummed / "0.wav", pipe
    process = spawn("transcribe", "--model", tiny, *inputs, "--output", tmp_path / "out")
    with open(pipe, "wb"):  # returns once the command has got to it
        assert len(list(tmp_path.iterdir())) == 2
        process.terminate()
    assert (process.communicate()[1], process.returncode) == ("", 143)
    assert list(tmp_path.iterdir()) == [pipe]


def test_each_file_is_its_own_recording_in_a_ctm(transcribe, hummed):
    names = ["x/a.wav", "y/a.wav", "y/a.flac", "b c.wav", "b_c.wav", ";;d.wav", "e.wav"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(hummed / "2.wav", name)
    transcribe(*names, "--format", "ctm", "--output", "out")
    recordings = [word.recording for word in read_ctm(Path("out"))[::2]]
    assert recordings == [*names[:3], "b_c.wav", "b_c.wav_", "_;;d", "e"]


@pytest.mark.parametrize("write", [wordctc.to_srt, wordctc.to_vtt])
def test_a_backslash_is_no_line_break_in_a_subtitle(write):
    text = r"C:\New\notes\home"
    with av.open(io.BytesIO(write(Transcript((Word(text, 0, 1, 1),))).encode())) as file:
        shown = next(file.demux()).decode()[0].dialogue.decode()
    assert shown.replace("\u2060", "") == text
