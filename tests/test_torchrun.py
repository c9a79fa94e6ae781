import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from small_encoders import save_parakeet, small_model

# Clipping would scale a sum of gradients and their mean to the same length.
UNCLIPPED = "clip_norm=1e9"
# By then, process 0 has joined in step 5, so it has stored the checkpoint of step 4 and no other.
KILLED_IN_STEP_6 = """
import os, signal
from wordctc.cli.main import main
from wordctc.training.tasks.ctc_task import CtcTask

def dying(task, number, random, loss=CtcTask.loss):
    if (number // 2, os.environ["RANK"]) == (6, "1"):
        os.kill(os.getpid(), signal.SIGKILL)
    return loss(task, number, random)

CtcTask.loss = dying
main()
"""


@pytest.fixture(autouse=True)
def _same_rounding(monkeypatch):
    """For the processes that a test starts. This one has its libraries set up, so it takes no part.

    PyTorch, NumPy and ONNX Runtime each round by their own number of threads, and MKL also by where
    an array lies in memory. With those fixed, a batch has the same gradient in any process, and the
    sum of two is the same in either order.
    """
    for library in ("OMP", "MKL", "OPENBLAS"):
        monkeypatch.setenv(f"{library}_NUM_THREADS", "1")
    monkeypatch.setenv("MKL_CBWR", "COMPATIBLE")


@pytest.fixture
def torchrun():
    """Start `wordctc` as two processes that meet on this machine's loopback."""
    started = []

    def start(*arguments, program=("-m", "wordctc")):
        meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
        launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *meeting
        command = [*launcher, *program, *map(str, arguments)]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None
        started.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        )
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait()


def finished(process):
    """What it said, once it has ended well."""
    said = process.communicate()[1]
    assert process.returncode == 0, said
    return said


def test_two_processes_resume_after_a_kill_with_the_gradients_of_one(
    spawn, torchrun, hummed, tmp_path
):
    def arguments(name):
        settings = "head.rows=random", "batches_per_step=2", "batch_size=2", "checkpoint_every=4"
        recipe = hummed / "recipe.yaml", "steps=12", UNCLIPPED, *settings
        return "train", *recipe, "--output", tmp_path / name

    (tmp_path / "killed.py").write_text(KILLED_IN_STEP_6)
    launcher = torchrun(*arguments("two"), program=[tmp_path / "killed.py"])
    launcher.communicate()
    assert launcher.returncode != 0

    assert "resuming after step 4 " in finished(torchrun(*arguments("two")))
    finished(spawn(*arguments("one")))
    # A checkpoint holds Adam's running means of the gradients, as well as the weights.
    two, one = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("two", "one"))
    torch.testing.assert_close(two, one, atol=1e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def start(hummed, tmp_path_factory):
    """Trained before `_same_rounding` acts, since MKL keeps the mode that its first call finds."""
    return small_model(hummed, tmp_path_factory.mktemp("start"), save_parakeet)


def test_two_processes_fine_tune_with_the_gradients_of_one(
    spawn, torchrun, start, hummed, tmp_path
):
    def arguments(name):
        keys = f"init={start}", f"train={hummed / 'train.jsonl'}", "layers=2", "batch_seconds=2"
        return "train", "fine-tune", "--output", tmp_path / name, *keys, "bfloat16=false", UNCLIPPED

    assert finished(torchrun(*arguments("two"))).count("WER was") == 1
    finished(spawn(*arguments("one")))
    two, one = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("two", "one"))
    torch.testing.assert_close(two, one, atol=1e-4, rtol=1e-3)
