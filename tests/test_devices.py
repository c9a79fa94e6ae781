"""What a GPU would be asked for, as far as that can be seen without one."""

import pytest
import torch

from wordctc.nn.acoustic import states_of
from wordctc.runtime.devices import has_bfloat16
from wordctc.training import distributed
from wordctc.training.recipe import Recipe


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), False), ((8, 0), True)])
def test_only_newer_gpus_train_in_bfloat16(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert has_bfloat16("cuda") == Recipe(device="cuda").mixed_precision == expected


def test_an_lstm_on_a_gpu_runs_in_float32_outside_autocast(monkeypatch):
    class OnGpu(torch.Tensor):
        device = torch.device("cuda")

    def lstm(inputs):
        return ((inputs.dtype, torch.is_autocast_enabled("cuda")),)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
    inputs = torch.zeros(1).bfloat16().as_subclass(OnGpu)
    with torch.autocast("cuda", torch.bfloat16):
        assert lstm(inputs)[0] == (torch.bfloat16, True)
        assert states_of(lstm, inputs) == (torch.float32, False)


def test_each_process_takes_a_gpu_of_its_own(monkeypatch):
    assert distributed.own_device("cuda") == "cuda"
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    devices = map(distributed.own_device, ("cpu", "cuda", "cuda:0", "cuda:2"))
    assert list(devices) == ["cpu", "cuda:1", "cuda:1", "cuda:3"]


def test_an_unknown_device_is_refused_before_aligning(cli, hummed, tmp_path):
    arguments = hummed / "train.jsonl", "--output", tmp_path / "w.jsonl", "--device", "tpu"
    outcome = cli("embed", "segments", *arguments)
    assert (outcome.status, "the device is cpu" in outcome.err) == (2, True)
