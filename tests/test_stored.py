"""What earlier releases stored opens, grows and resumes."""

import shutil

import pytest
import torch
from sounds import HUMMED, STORED_MODEL, hum, write_audio

import wordctc
from wordctc.search.store import Store
from wordctc.training.checkpoint import Checkpoint
from wordctc.training.optimiser import Optimiser
from wordctc.training.recipe import Recipe

STORED = STORED_MODEL.parent


def test_a_model_with_its_own_phone_layer_opens_whole(tmp_path):
    model = wordctc.load(STORED / "model-5")
    assert model.transcribe(hum(HUMMED[1]), 16_000).text == HUMMED[1]
    assert list(model.head.added) == list(wordctc.load(STORED_MODEL).head.added)
    model.save(tmp_path / "again")
    layer = (STORED / "model-5/phones.safetensors").read_bytes()
    assert wordctc.load(tmp_path / "again").phones.content == layer


def test_the_stored_index_opens(tmp_path):
    index = wordctc.Index(shutil.copytree(STORED / "index-1", tmp_path / "index"))
    assert {hit.id for hit in index.search_text("fox", top=2)} == {"u0", "u2"}


@pytest.mark.parametrize("name", ["index-1", "index-1-embedder"])
def test_a_stored_index_grows(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "index")
    more = write_audio(tmp_path / "more.wav", hum("home"))
    assert wordctc.build_index(more, folder, folder / "model").added == [str(more)]
    found = {hit.id for hit in wordctc.Index(folder).search_audio(more, top=100)}
    assert {str(more), "u0", "u1", "u2"} <= found


@pytest.mark.parametrize(
    ("model", "key"),
    [("model-2", "b52dd9c21519b849f12f4a0d"), ("model-3", "b52dd9c21519b849f12f4a0d")],
)
def test_a_model_keeps_the_fingerprint_that_its_indexes_hold(model, key, tmp_path):
    wordctc.build_index([], tmp_path / "index", STORED / model)
    assert Store(tmp_path / "index").contents.model == key


def test_a_run_that_was_stopped_resumes_both_its_stages(cli, hummed, tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "run-1", tmp_path / "run")
    monkeypatch.chdir(hummed)
    resumed = cli("train", folder / "recipe.yaml", "--output", folder)
    assert "resuming after step 250 of 250" in resumed.err
    assert "resuming after step 100 of 200" in resumed.err
    assert "WER 0.00%" in resumed.err  # as the release that wrote it ends


def test_a_run_that_began_from_a_head_on_posteriors_resumes_on_the_shipped_one(tmp_path):
    shipped = wordctc.WordCTC.load()
    earlier = wordctc.WordCTC(1025, ["fox"], shipped.config)
    frames, lengths = torch.rand(1, 9, 1025), torch.tensor([9])
    stopped = Checkpoint(tmp_path, earlier, Optimiser(earlier, Recipe()), {}, {})
    earlier.embed_frames(frames, lengths).parts.sum().backward()
    stopped.optimiser.step_at(1e-3)
    stopped._started -= 3600
    stopped.store(stopped.content(1))

    resumed = Checkpoint(tmp_path, shipped, Optimiser(shipped, Recipe()), {}, {})
    assert resumed.first_step == 1 and resumed.seconds > 3599
    both = torch.cat([frames, torch.rand(1, 9, 1024)], dim=2)
    parts = shipped.embed_frames(both, lengths).parts
    torch.testing.assert_close(parts, earlier.embed_frames(frames, lengths).parts)
    parts.sum().backward()
    resumed.optimiser.step_at(1e-3)
    assert shipped.spoken.context.input.weight[:, 1025:].any()
