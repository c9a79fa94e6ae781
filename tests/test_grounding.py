import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score
from sounds import STORED_MODEL, hum, write_audio

import wordctc
from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.config import EncoderConfig
from wordctc.grounding.network import KeywordConfig, KeywordNetwork, ShapeConfig
from wordctc.grounding.table import ScoreTable
from wordctc.grounding.tagger import TAGGER

COLOURS = ["red", "red", "blue", "blue", "green", "green", "red", "blue"]
SPLITS = {"train": range(6), "dev": [6], "test": [7]}

pytestmark = pytest.mark.usefixtures("training")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Flickr8k's layout, with plain colours for photos and hummed captions."""
    folder = tmp_path_factory.mktemp("flickr")
    photos, text, speech = (folder / n for n in ("Flicker8k_Dataset", "text", "flickr_audio/wavs"))
    for part in (photos, text, speech):
        part.mkdir(parents=True)
    tokens, captions, speakers = [], [], []
    for i, colour in enumerate(COLOURS):
        Image.new("RGB", (50, 40), colour).save(photos / f"{i}_ab.jpg")
        for n, caption in enumerate([f"a {colour} fox", f"jay {colour}"]):
            write_audio(speech / f"{i}_ab_{n}.wav", hum(caption))
            tokens.append(f"{i}_ab.jpg#{n}\t{caption.capitalize()} .")
            captions.append(f"{i}_ab_{n}.wav {i}_ab.jpg #{n}")
            speakers.append(f"{i}_ab_{n}.wav {n}")
    lists = {f"Flickr_8k.{k}Images.txt": [f"{i}_ab.jpg" for i in v] for k, v in SPLITS.items()}
    for name, lines in (lists | {"Flickr8k.token.txt": tokens}).items():
        (text / name).write_text("\n".join(lines))
    (speech.parent / "wav2capt.txt").write_text("\n".join(captions))
    (speech.parent / "wav2spk.txt").write_text("\n".join(speakers))
    return folder


def test_prepare_keeps_the_taggers_photos_from_the_speech_model(corpus, cli, tmp_path):
    broken = shutil.copytree(corpus, tmp_path / "corpus")
    (broken / "Flicker8k_Dataset/6_ab.jpg").unlink()
    outcome = cli("prepare", "flickr8k", broken, tmp_path / "out")
    assert (outcome.status, outcome.err.count("6_ab.jpg: no such photo")) == (1, 1)
    train = read_manifest(tmp_path / "out/train.jsonl")
    assert (train[1].id, train[1].text, train[1].speaker) == ("0_ab_1", "Jay red .", "1")
    assert {line.image.name[0] for line in train} == set("024")
    tagged = map(json.loads, (tmp_path / "out/tagger.jsonl").read_text().splitlines())
    assert {line["image"][-8] for line in tagged} == set("135")


def test_speech_with_no_text_learns_keywords_from_its_photos(corpus, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("prepare", "flickr8k", corpus, ".")
    (tmp_path / "tagger.yaml").write_text(
        "task: tagger\ntrain: tagger.jsonl\nimage: {size: 28}\nsteps: 60\nbatch_size: 16"
    )
    assert cli("train", "tagger.yaml", "--output", "tagger").status == 0

    (tmp_path / "broken.jpg").write_text("no photo")
    lines = [json.loads(line) for line in (tmp_path / "train.jsonl").read_text().splitlines()]
    lines = [{"audio_filepath": line["audio_filepath"], "image": line["image"]} for line in lines]
    lines.append({"id": "x", "audio_filepath": lines[0]["audio_filepath"], "image": "broken.jpg"})
    (tmp_path / "speech.jsonl").write_text("\n".join(map(json.dumps, lines)))
    tagged = cli("ground", "tag", "speech.jsonl", "--model", "tagger", "--output", "labels.tsv")
    assert (tagged.status, "broken.jpg: cannot read the photo" in tagged.err) == (1, True)

    (tmp_path / "speech.yaml").write_text(
        "task: keywords\ntrain: speech.jsonl\nlabels: labels.tsv\n"
        "network: {width: 16, dense: 32}\nsteps: 60"
    )
    trained = cli("train", "speech.yaml", "--output", "model")
    assert "left out 1 utterance(s) whose photo has no labels" in trained.err
    predict = "ground", "predict", "dev.jsonl", "test.jsonl", "--model", "model"
    heard = dict(line.split("\t") for line in cli(*predict).out.splitlines())
    assert set(heard["6_ab_0"].split()) == {"red", "fox", "jay"}
    ranked = cli(*predict, "--keyword", "Blue", "--top", 2).out.splitlines()
    assert {line.split("\t")[0] for line in ranked} == {"7_ab_0", "7_ab_1"}
    assert len(cli(*predict, "--scores").out.splitlines()) == 4 * 5
    assert "the nearest are green" in cli(*predict, "--keyword", "greens").err

    cli("embed", "audio", "train.jsonl", "--model", "model", "--output", "x.npy")
    assert np.load("x.npy").shape == (6, 32)
    cli("embed", "plot", "train.jsonl", "--model", "model", "--output", "map.png")
    assert Image.open("map.png").size == (1200, 600)


def test_without_the_extra_it_says_what_to_install(cli, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("wordctc.grounding.tagger.find_spec", lambda name: None)
    (tmp_path / "m.jsonl").write_text('{"image": "a.jpg"}')
    assert "wordctc[image]" in cli("ground", "tag", tmp_path / "m.jsonl", "--model", tmp_path).err


@pytest.mark.parametrize("shape", [ShapeConfig("cnn", 8, 8), ShapeConfig("pooled", 8, 8, 3)])
def test_padding_changes_nothing(shape):
    network = KeywordNetwork(KeywordConfig(EncoderConfig("mfcc"), 5, shape, ("a", "b"))).eval()
    utterances = [torch.randn(n, 5) for n in (200, 101, 4)]
    padded = torch.nn.utils.rnn.pad_sequence(utterances, batch_first=True)
    alone = torch.cat([network(u[None], torch.tensor([len(u)]))[1] for u in utterances])
    torch.testing.assert_close(network(padded, torch.tensor([200, 101, 4]))[1], alone)


def test_the_stored_models_open(tmp_path):
    model = wordctc.KeywordModel(STORED_MODEL.with_name("keywords-1"))
    fox, jay = (write_audio(tmp_path / f"{t}.wav", hum(t)) for t in ("fox sings", "blue jay sings"))
    assert set(model.predict(fox)) == {"fox", "sings"}
    assert list(model.rank("jay", tmp_path)) == [str(jay), str(fox)]
    tagger = TAGGER.read(STORED_MODEL.with_name("tagger-1"))
    assert tagger(torch.zeros(1, 768)).shape == (1, len(tagger.config.keywords))


@pytest.fixture
def judged(tmp_path):
    """Random judgements of 30 utterances, and scores for them."""
    random = np.random.default_rng(0)
    counts = random.integers(6, size=(30, 3)) * (random.random((30, 3)) < 0.7)
    scores, keywords = counts + 2 * random.normal(size=counts.shape), ["air", "beach", "dog"]
    cells = {
        "labels": [[k for k, n in zip(keywords, row, strict=True) if n > 2] for row in counts],
        "counts": [[f"{k}={n}" for k, n in zip(keywords, row, strict=True) if n] for row in counts],
    }
    for name, rows in cells.items():
        lines = [f'u{i},"a dog, wet","{"|".join(row)}"\n' for i, row in enumerate(rows)]
        (tmp_path / f"x_{name}.csv").write_text(
            "".join([f"utt_key,transcription,{name}\n", *lines])
        )
    table = ScoreTable([f"u{i}" for i in range(30)], keywords, scores)
    (tmp_path / "scores.tsv").write_text("".join(table.lines()))
    return counts, scores


def test_score_equals_scikit_learn_and_scipy(judged, cli, tmp_path):
    counts, scores = judged
    figures = json.loads(cli("ground", "score", tmp_path / "scores.tsv", tmp_path, "--json").out)
    ranked = np.take_along_axis(counts > 2, np.argsort(-scores, axis=0), axis=0).T
    expected = {
        "p_at_10": ranked[:, :10].mean(),
        "p_at_n": np.mean([column[: column.sum()].mean() for column in ranked]),
        "eer": figures["eer"] / 100,  # test_retrieval.py checks it
        "ap": average_precision_score(counts.ravel() > 2, scores.ravel()),
        "spearman": spearmanr(counts.ravel(), scores.ravel())[0],
    }
    assert figures == pytest.approx({name: 100 * value for name, value in expected.items()})


def test_scores_as_a_spreadsheet_saves_them_and_with_pairs_missing(judged, cli, tmp_path):
    path, arguments = (
        tmp_path / "scores.tsv",
        ("ground", "score", tmp_path / "scores.tsv", tmp_path),
    )
    clean, text = cli(*arguments).out, path.read_text()
    saved = text.replace("\t", ";").replace(".", ",").replace("dog", "Dog").replace("\n", "\r\n")
    path.write_text(f"\ufeffMy scores;;\r\nid;keyword;score\r\n{saved};;\r\n")
    assert cli(*arguments).out == clean
    path.write_text("".join(text.splitlines(keepends=True)[4:]))
    assert "no score for 4 of the 90 judged pairs" in cli(*arguments).err
    path.write_text(text + "u1\tdog\tnan\n")
    assert "scores.tsv:91: expected" in cli(*arguments).err


@given(st.text('ab\t,;"\n.-1e ', max_size=40))
def test_any_table_is_read_or_refused_in_one_line(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.tsv"
    path.write_text(text)
    try:
        assert np.isfinite(ScoreTable.read(path).scores).any()
    except wordctc.InputError as error:
        assert str(error).startswith(str(path))


def test_a_first_row_with_no_score_is_not_taken_for_a_heading(tmp_path):
    (tmp_path / "t.tsv").write_text("a\tbeach\tn/a\na\tdog\t0.5\n")
    with pytest.raises(wordctc.InputError, match=r"t\.tsv:1: expected"):
        ScoreTable.read(tmp_path / "t.tsv")


def test_a_written_table_is_read_back_whatever_its_ids_hold(tmp_path):
    table = ScoreTable(["dogs, wet.jpg", "a;b, c.jpg"], ["dog"], np.array([[0.5], [0.25]]))
    (tmp_path / "t.tsv").write_text("".join(table.lines()))
    assert list(ScoreTable.read(tmp_path / "t.tsv").lines()) == list(table.lines())
