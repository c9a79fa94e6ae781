import os
import signal
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load_file
from small_encoders import save_parakeet, small_model


@pytest.fixture
def torchrun(monkeypatch):
    """Start `wordctc` as two processes that meet on this machine's loopback.

    They and this process have one thread each. Another number of threads rounds sums differently,
    and training in int8 magnifies that.
    """
    started = []
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def start(*arguments):
        meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
        launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *meeting
        command = [*launcher, "-m", "wordctc", *map(str, arguments)]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else None
        started.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
        )
        return started[-1]

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield start
    torch.set_num_threads(threads)
    for process in started:
        process.terminate()
        process.wait()


def test_two_processes_resume_after_a_kill_with_the_gradients_of_one(
    cli, torchrun, hummed, tmp_path
):
    def arguments(name):
        settings = "head.rows=random", "batches_per_step=2", "batch_size=2", "checkpoint_every=2"
        return "train", hummed / "recipe.yaml", "--output", tmp_path / name, "steps=60", *settings

    launcher = torchrun(*arguments("two"))
    while not (tmp_path / "two/checkpoint.safetensors").exists():
        assert launcher.poll() is None, launcher.stderr.read()
        time.sleep(0.005)
    workers = subprocess.check_output(["pgrep", "-P", str(launcher.pid)]).split()
    os.kill(int(workers[-1]), signal.SIGKILL)
    launcher.communicate()
    assert launcher.returncode != 0

    launcher = torchrun(*arguments("two"))
    assert "resuming after step" in launcher.communicate()[1]
    assert launcher.returncode == 0
    cli(*arguments("one"))
    # A checkpoint holds Adam's running means of the gradients, as well as the weights.
    two, one = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("two", "one"))
    torch.testing.assert_close(two, one, atol=1e-3, rtol=1e-3)


def test_two_processes_fine_tune_with_the_gradients_of_one(cli, torchrun, hummed, tmp_path):
    start = small_model(hummed, tmp_path, save_parakeet)

    def arguments(name):
        keys = f"init={start}", f"train={hummed / 'train.jsonl'}", "layers=2", "batch_seconds=2"
        return "train", "fine-tune", "--output", tmp_path / name, *keys, "bfloat16=false"

    launcher = torchrun(*arguments("two"))
    said = launcher.communicate()[1]
    assert (launcher.returncode, said.count("WER was")) == (0, 1), said
    cli(*arguments("one"))
    two, one = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("two", "one"))
    torch.testing.assert_close(two, one, atol=1e-4, rtol=1e-3)
