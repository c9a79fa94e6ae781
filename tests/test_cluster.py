"""A manifest on a real local Ray cluster gives the lines of a single process."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum, write_audio

from wordctc.errors import InputError
from wordctc.recognition.lines import Outcome
from wordctc.recognition.progress_file import ProgressFile

pytestmark = [
    pytest.mark.usefixtures("spawn"),
    pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it reads /proc"),
]


def readers(pipe, ancestor):
    """The ids of the processes that have a pipe open, among the descendants of one."""
    parents, found = {}, []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[int(process.name)] = int(
                (process / "stat").read_text().rpartition(")")[2].split()[1]
            )
    family = [ancestor]
    for pid in family:
        family += [child for child, parent in parents.items() if parent == pid]
        with suppress(OSError):
            found += [pid for link in Path(f"/proc/{pid}/fd").iterdir() if link.readlink() == pipe]
    return found


def wait_for(job, condition):
    """Its first true value, which must come while the job runs."""
    while job.poll() is None:
        with suppress(OSError, sqlite3.Error):
            if value := condition():
                return value
        time.sleep(0.1)
    pytest.fail(job.communicate()[1])


def kill_the_reader(job, pipe):
    """A worker that has opened a named pipe is surely in the middle of that line."""
    end = wait_for(job, lambda: os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))
    (worker,) = wait_for(job, lambda: readers(pipe, job.pid))
    os.kill(worker, signal.SIGKILL)
    wait_for(job, lambda: worker not in readers(pipe, job.pid))
    os.close(end)


def notices(job):
    """Once it has ended. Ray's core announces its log level, whatever that is."""
    return [line for line in job.communicate()[1].splitlines() if "log level" not in line]


def lines_done(progress):
    with closing(sqlite3.connect(progress)) as database:
        return database.execute("SELECT count(*) FROM done").fetchone()[0]


def test_a_killed_worker_and_a_stopped_job_lose_nothing(cli, spawn, tiny, tmp_path):
    for i, text in enumerate(HUMMED):
        write_audio(tmp_path / f"{i}.wav", hum(text))
    (tmp_path / "bad.wav").write_text("no audio")
    (words := tmp_path / "words.txt").write_text("Zorro = fox\n")
    names = ["0.wav", "bad.wav", "1.wav", "2.wav", "3.wav", "4.wav"]
    manifest, output, progress = (tmp_path / n for n in ("m.jsonl", "out", "out.progress"))
    manifest.write_text("".join(json.dumps({"audio_filepath": name}) + "\n" for name in names))
    command = ["transcribe", manifest, "--model", tiny, "--words", words, "--format", "jsonl"]
    single = cli(*command)
    assert "Zorro" in single.out

    # The last line cannot end while its file is a pipe that nothing is written to.
    kept = (pipe := tmp_path / "4.wav").rename(tmp_path / "kept")
    os.mkfifo(pipe)
    job = spawn(*command, "--ray", "local", "--output", output)
    wait_for(job, lambda: lines_done(progress) == 4)
    job.terminate()
    assert "Traceback" not in job.communicate()[1]
    assert not output.exists()

    job = spawn(*command, "--ray", "local", "--output", output)
    kill_the_reader(job, pipe)
    kept.replace(pipe)
    summary, bad = single.err.splitlines()
    assert notices(job) == [summary, "4 of 6 lines were done before", bad]
    assert (job.returncode, output.read_text()) == (single.status, single.out)


def under_uv(folder, *arguments):
    """Ray knows `uv run` by a parent's command line, so a shell of that name stands in for it."""
    (folder / "run").write_text('"$@"; exit $?')
    command = ["uv", "run", sys.executable, "-m", "wordctc", *map(str, arguments)]
    return subprocess.Popen(command, -1, "sh", cwd=folder, stderr=subprocess.PIPE, text=True)


def test_a_manifest_is_mended_in_place_on_ray(english, tmp_path, tmp_path_factory):
    def manifest(text):
        lines = ({"id": f"é{i}", "audio_filepath": str(SAMPLE), "text": text} for i in range(2))
        return "".join(json.dumps(line, ensure_ascii=False) + "\r\n" for line in lines).encode()

    heard = "The doctor switched her from aspirin to a pixaban last week."
    (path := tmp_path / "m.jsonl").write_bytes(manifest(heard))
    command = ["mend", path, "--words", SAMPLE.with_name("words.txt"), "--output", path]
    # If Ray sent this folder to its workers, it would start them with a uv that is not there.
    job = under_uv(tmp_path_factory.mktemp("project"), *command, "--ray", "local")
    assert (notices(job)[1:], job.returncode) == ([], 0)
    assert path.read_bytes() == manifest(heard.replace("a pixaban", "apixaban"))
    assert list(tmp_path.iterdir()) == [path]


def test_a_wrong_call_starts_no_cluster(cli, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    (manifest := tmp_path / "m.jsonl").write_text('{"audio_filepath": "a.wav"}\n')
    output = ["--output", tmp_path / "out"]
    for arguments, cause in [
        ([SAMPLE, *output], "takes a manifest"),
        ([manifest], "needs --output"),
        ([manifest, *output, "--language", "fr"], "no choice of language"),
        ([manifest, *output, "--device", "gpu"], "the device is cpu or cuda"),
        ([manifest, *output, "--device", "cuda:1"], "only the GPU that Ray gives it"),
        ([manifest, *output, "--device", "cuda"], "PyTorch finds 0 GPUs"),
    ]:
        done = cli("transcribe", *arguments, "--model", tiny, "--ray", "local")
        assert (done.status, cause in done.err) == (2, True)


def test_the_stored_progress_opens_and_another_file_is_left_alone(tmp_path):
    path = shutil.copy(STORED_MODEL.with_name("job-1.progress"), tmp_path)
    with ProgressFile.opened(Path(path)) as kept:
        assert (kept.get("a"), kept.get("b")) == (Outcome(b"a.wav\thello\n", ["a notice"]), None)
    (other := tmp_path / "notes.progress").write_text("my own notes")
    with pytest.raises(InputError, match=r"notes\.progress: "), ProgressFile.opened(other):
        pass
    assert other.read_text() == "my own notes"
