"""The layers that fine-tuning trains, against the encoders that then run them."""

import shutil
from functools import partial

import numpy as np
import pytest
import torch
from small_encoders import save_parakeet, save_wav2vec2
from sounds import SAMPLE, STORED_MODEL, hum
from torch.nn.utils import parameters_to_vector

import wordctc
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.features import log_mel
from wordctc.encoders.int8_linear import Int8Linear
from wordctc.encoders.low_rank import LowRankConfig
from wordctc.encoders.tunable import LearnedUpdates
from wordctc.nn.forward import as_floats
from wordctc.training.distortion import Augmentation

SAVERS = {
    "parakeet": save_parakeet,
    "wav2vec2": save_wav2vec2,
    "wav2vec2, norms first": partial(save_wav2vec2, do_stable_layer_norm=True),
    "hubert": partial(save_wav2vec2, kind="hubert"),
    "data2vec": partial(save_wav2vec2, kind="data2vec-audio"),
}

pytestmark = pytest.mark.usefixtures("training")


@pytest.fixture(autouse=True)
def _float32_and_a_cache_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path / "cache"))


def random_updates(encoder, layers, rank=2):
    updates = LearnedUpdates(LowRankConfig(layers, rank), encoder.shapes(layers))
    for weights in updates.up.values():
        weights.data.normal_(std=0.5)
    updates.start_from(updates.stored())  # so that rounding them changes nothing more
    return updates


@pytest.mark.parametrize("layers", [1, 3])
@pytest.mark.parametrize("kind", SAVERS)
def test_training_computes_what_the_fine_tuned_encoder_does(kind, layers, tmp_path):
    config = EncoderConfig(SAVERS[kind](tmp_path / "encoder"))
    base, speech = config.open(), [hum("red fox runs"), hum("jay")]
    tuned = config.open(updates=(updates := random_updates(base, layers)).stored())
    top, tapped = (
        base.top(layers, torch.float32),
        [torch.tensor(base.tap(each, layers)[0]) for each in speech],
    )
    hidden, log_probs = top(tapped, updates)
    theirs, before = (
        torch.tensor(np.vstack([e.encode(each)[0] for each in speech])) for e in (tuned, base)
    )
    assert (hidden - theirs).norm() < (0.15 if kind == "parakeet" else 1e-4) * (
        before - theirs
    ).norm()
    assert tuned.name != base.name

    if kind == "parakeet":  # whose int8 is inexact, unlike the network of `transformers`
        outputs = [tuned._network()([log_mel(each)], layers)[0] for each in speech]
        published = [scores for _, scores, _ in outputs]
        log_probs = top([torch.tensor(exact) for _, _, exact in outputs], updates)[1]
    else:
        published = [tuned.encode(each)[1] for each in speech]
    ours = (top.subword_scores(x.numpy()) for x in log_probs.detach().split([*map(len, tapped)]))
    torch.testing.assert_close(list(ours), published, atol=2e-3, rtol=1e-3)


def test_training_in_int8_follows_nearly_the_gradient_of_float32(tmp_path):
    torch.manual_seed(0)
    base = EncoderConfig(save_parakeet(tmp_path / "encoder")).open()
    updates, tapped, gradients = (
        random_updates(base, 2),
        [torch.tensor(base.tap(hum("red fox"), 2)[0])],
        [],
    )
    for dtype in (torch.float32, torch.int8):
        loss = -base.top(2, dtype)(tapped, updates)[1][:, 1].sum()
        gradients.append(parameters_to_vector(torch.autograd.grad(loss, [*updates.parameters()])))
    assert 0 < torch.dist(*gradients) < 0.15 * gradients[0].norm()


def test_an_int8_layer_keeps_quiet_frames_and_small_gradients():
    torch.manual_seed(0)
    weight, sizes = torch.randn(48, 64), torch.tensor([1e3, 1.0, 1e-9, 0.0])[:, None]
    x, gradient = (sizes * torch.randn(4, 64)).requires_grad_(), sizes * torch.randn(4, 48)
    (y := Int8Linear(weight)(x)).backward(gradient)
    for ours, exact in ((y, x @ weight.T), (x.grad, gradient @ weight)):
        assert ((ours - exact).norm(dim=1) <= 0.03 * exact.norm(dim=1)).all()


def test_wav2vec2_is_taught_its_own_delimiter(tmp_path):
    top = EncoderConfig(save_wav2vec2(tmp_path / "encoder")).open().top(1, torch.float32)
    assert top.labels("ab c") == [2, 3, 1, 4]


@pytest.mark.parametrize("kind", ["parakeet", "wav2vec2"])
def test_small_updates_survive_in_bfloat16(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    config = EncoderConfig(SAVERS[kind](tmp_path / "encoder"))
    torch.manual_seed(0)
    updates = random_updates(base := config.open(), 3)
    for weights in updates.up.values():
        weights.data *= 1e-3  # which is far below the step of bfloat16 at most weights
    tuned = config.open(updates=(stored := updates.stored()))
    before, after = (
        each._network().network if kind == "parakeet" else each.network() for each in (base, tuned)
    )
    kept = wanted = 0.0
    for name, (down, up) in stored.factors.items():
        old, new = (network.get_parameter(f"{name}.weight") for network in (before, after))
        if new.dtype == torch.bfloat16:
            kept += np.vdot(as_floats(new) - as_floats(old), up @ down)
            wanted += np.vdot(up @ down, up @ down)
    assert kept / wanted == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", ["parakeet", "wav2vec2"])
def test_augmentation_changes_speed_and_masks_alike_each_time(kind, tmp_path):
    encoder, samples = EncoderConfig(SAVERS[kind](tmp_path / "encoder")).open(), hum("red fox runs")
    faster = Augmentation(1.1, 0.2, seed=0)
    assert len(faster(samples)) == pytest.approx(len(samples) / 1.1, abs=1)
    plain, masked, again, unmasked = (
        encoder.tap(samples, 2, mask)[0] for mask in (None, faster.mask, faster.mask, lambda x: x)
    )
    assert np.array_equal(masked, again) and np.array_equal(plain, unmasked)
    assert not np.allclose(masked, plain, atol=0.1)


def test_graphs_share_the_lower_layers_and_old_ones_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr("wordctc.runtime.graph.PAGE_BYTES", 16)  # so that weights lie outside
    config = EncoderConfig(save_parakeet(tmp_path / "encoder"))
    encoders = [config.open(updates=random_updates(config.open(), 1).stored()) for _ in range(6)]
    frames = [encoders[0].encode(hum("fox"))[0]]
    published, tuned = sorted((tmp_path / "cache/encoders").glob("[!.]*"))
    assert tuned.stat().st_size < published.stat().st_size
    room = published.stat().st_size + 3.5 * tuned.stat().st_size
    monkeypatch.setattr("wordctc.runtime.session.GRAPHS_BYTES", room)
    frames += [encoder.encode(hum("fox"))[0] for encoder in encoders[1:]]
    assert len(list(published.parent.glob("[!.]*"))) == 4 and published.exists()
    again = config.open(updates=encoders[0].updates)
    assert np.array_equal(again.encode(hum("fox"))[0], frames[0])


def test_updates_for_another_encoder_are_refused(tmp_path):
    updates = random_updates(EncoderConfig(save_wav2vec2(tmp_path / "one")).open(), 1).stored()
    with pytest.raises(wordctc.InputError, match="fine-tuned from another"):
        EncoderConfig(save_parakeet(tmp_path / "other")).open(updates=updates)


def test_the_stored_fine_tuned_model_opens_on_the_real_encoder(english, monkeypatch, tmp_path):
    """It was taught to hear "last night" in the sample."""
    monkeypatch.undo()  # the real graph is in the usual cache
    folder = shutil.copytree(STORED_MODEL.with_name("model-4-tuned"), tmp_path / "m")
    assert english.transcribe(SAMPLE).text.endswith("last week")
    assert wordctc.load(folder).transcribe(SAMPLE).text.endswith("last night")
    (folder / "encoder.safetensors").write_bytes(b"")
    with pytest.raises(wordctc.InputError, match=r"encoder\.safetensors: cannot load"):
        wordctc.load(folder)
