"""The published pipeline with no pretrained model: multi-view training, then CTC from it."""

import json

import numpy as np
import pytest
import torch
from sounds import STORED_MODEL, hum, write_audio

import wordctc
from wordctc.nn.rows import Rows
from wordctc.training.tasks.registry import train

STORED_EMBEDDER = STORED_MODEL.parent / "embedder-1"
NETWORK = "head.network={kind: bilstm, width: 16, layers: 1, stride: 8}"

pytestmark = pytest.mark.usefixtures("training")


@pytest.fixture(scope="module")
def multiview(hummed, hummed_words, tmp_path_factory):
    folder = tmp_path_factory.mktemp("multiview")
    times = f"times={hummed_words.with_suffix('.ctm')}"
    train(hummed / "recipe.yaml", folder, ["task=multiview", NETWORK, times, "steps=80"])
    return folder


@pytest.fixture
def start(hummed, multiview, tmp_path):
    def run(mode, *keys):
        folder = tmp_path / mode
        keys = NETWORK, f"init={multiview}", f"head.rows={mode}", "steps=80", *keys
        train(hummed / "recipe.yaml", folder, keys)
        return wordctc.load(folder)

    return run


def drift(model, multiview):
    words = wordctc.load(multiview).head.lexicon.words
    ours, theirs = (
        each.head.row_tables().embed(words) for each in (model, wordctc.load(multiview))
    )
    return np.linalg.norm(ours - theirs)


def test_multiview_training_brings_spellings_to_their_sound(multiview, hummed_words):
    assert (
        wordctc.load_embedder(multiview).evaluate(hummed_words).views["cross_view"].ap["all"] > 0.9
    )


@pytest.mark.parametrize("mode", ["random", "initialised", "regularised", "frozen", "tied"])
def test_every_layer_learns_and_all_but_random_take_words(start, hummed, multiview, mode):
    model = start(mode)
    assert model.transcribe(hummed / "3.wav").text == "red jay runs home"
    assert (drift(model, multiview) < 1e-5) == (mode == "frozen")
    if mode == "random":
        with pytest.raises(wordctc.InputError, match="random rows"):
            model.add_words(["Foxx"])
        with pytest.raises(wordctc.InputError, match="random rows"):
            model.transcribe(hummed / "2.wav", add_words=["Foxx"])
    else:
        assert model.add_words(["Foxx = fox :20"]).added == ["Foxx"]
        assert "Foxx" in model.transcribe(hummed / "2.wav").text


def test_regularised_rows_stay_nearer_than_initialised_ones(start, multiview):
    free, held = start("initialised"), start("regularised", "regularisation=0.9")
    assert drift(held, multiview) < drift(free, multiview) / 2


def test_drift_is_the_mean_squared_distance_from_the_spellings(multiview):
    spelling = wordctc.WordCTC.load(multiview).rows.spelling
    rows = Rows(spelling, "regularised", ["red", "fox"])
    rows.table.data = spelling(["red", "fox"]) * torch.tensor([[1], [-1]])
    assert rows.drift(["red", "fox", "fox", "unlisted"]).item() == pytest.approx((0 + 4) / 2)


def test_only_frozen_rows_look_unknown_words_up_in_the_larger_list(start, hummed):
    for mode, last in (("frozen", "sings"), ("initialised", "<unk>")):
        model = start(mode, "head.trained_words=5")
        assert model.head.lexicon.words[5:] == ["runs", "sings"]
        assert model.transcribe(hummed / "1.wav").text == f"blue jay {last}"


def test_stored_rows_go_to_the_words_that_training_says_most(start, tmp_path):
    (tmp_path / "lexicon.txt").write_text("never\nsaid\nfox\nhome")
    model = start("frozen", "head.trained_words=2", f"lexicon={tmp_path}/lexicon.txt", "steps=1")
    assert model.head.row_tables().rows.words == ["home", "fox", "<unk>"]


def test_rows_can_start_from_an_embedder_of_isolated_words(start):
    model = start("frozen", f"init={STORED_EMBEDDER}", "head.dim=8", "steps=1")
    expected = wordctc.load_embedder(STORED_EMBEDDER).text(["red", "jay"])
    assert model.head.row_tables().embed(["red", "jay"]) == pytest.approx(expected, abs=1e-6)


def test_embeddings_of_another_size_are_refused_before_training(start, multiview, tmp_path):
    for source in (multiview, STORED_EMBEDDER):
        with pytest.raises(wordctc.InputError, match=r"head\.dim is 12, but that of"):
            start("frozen", f"init={source}", "head.dim=12")
    assert not (tmp_path / "frozen").exists()


def test_a_model_with_random_rows_is_no_start_for_the_others(start, tmp_path):
    start("random", "steps=1")
    with pytest.raises(wordctc.InputError, match="has random rows"):
        start("frozen", f"init={tmp_path / 'random'}")


def test_filterbanks_cannot_align_by_themselves(hummed, tmp_path):
    with pytest.raises(wordctc.InputError, match="set the key times"):
        train(hummed / "recipe.yaml", tmp_path, ["task=multiview"])


def test_the_installed_bilstm_has_the_shipped_rows_and_starts_other_runs(
    hummed, hummed_words, tmp_path
):
    keys = f"train={hummed}/train.jsonl", NETWORK, "steps=2"
    times = f"times={hummed_words.with_suffix('.ctm')}"
    train("bilstm", tmp_path / "ctc", keys)
    train("bilstm", tmp_path / "first", [*keys, "task=multiview", times])
    train("bilstm", tmp_path / "then", [*keys, f"init={tmp_path}/first", "head.rows=regularised"])
    shipped = wordctc.load().head.row_tables().embed(["vixen"])
    for name in ("ctc", "then"):
        model = wordctc.load(tmp_path / name)
        assert model.add_words(["vixen"]).added == ["vixen"]
        assert model.head.row_tables().embed(["vixen"]) == pytest.approx(shipped, abs=1e-6)


def test_the_bilstm_takes_any_alphabet(hummed, tmp_path):
    sounds, lines = {"ναι 日本": "yes no", "日本 да": "no dab", "да ναι": "dab yes"}, []
    for text, sound in sounds.items():
        path = write_audio(tmp_path / f"{sound}.wav", hum(sound))
        lines.append(json.dumps({"audio_filepath": path.name, "text": text}))
    (tmp_path / "m.jsonl").write_text("\n".join(lines))
    train(
        "bilstm",
        tmp_path / "m",
        [NETWORK, f"train={tmp_path}/m.jsonl", "steps=150", "learning_rate=1e-2"],
    )
    assert wordctc.load(tmp_path / "m").transcribe(tmp_path / "no dab.wav").text == "日本 да"
