"""Encoders other than the default: by architecture, by plugin, and with a trained subword layer."""

import json
import random
import shutil
import string

import numpy as np
import pytest
import torch
from small_encoders import cosines
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum

import wordctc
from wordctc import audio
from wordctc.encoders import features, plugins
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.features import log_mel
from wordctc.encoders.subwords import Subwords
from wordctc.training.splicing import SpliceConfig, Splicer

SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 16, "conv_dim": [8] * 7, "num_conv_pos_embedding_groups": 2}

pytestmark = pytest.mark.usefixtures("lengthy")


class Mels:
    name, dim, frame_seconds, labels = "mels", 20, 0.01, None

    def __init__(self, device="cpu"):
        self.device = device

    def encode(self, samples):
        return torch.from_numpy(log_mel(samples.numpy(), 20)), None


@pytest.fixture(autouse=True)
def _forget_offered_encoders(monkeypatch):
    monkeypatch.setattr(plugins, "_offered", {})


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)


@pytest.mark.parametrize("kind", ["wav2vec2", "hubert", "wavlm", "data2vec-audio"])
def test_a_relative_of_wav2vec2_says_what_transformers_says(kind, tmp_path, float32):
    from transformers import AutoConfig, AutoModelForCTC, Wav2Vec2FeatureExtractor

    labels = ["<pad>", "|", *string.ascii_uppercase]
    torch.manual_seed(0)
    network = AutoModelForCTC.from_config(AutoConfig.for_model(kind, vocab_size=28, **SMALL)).eval()
    network.save_pretrained(tmp_path)
    (extractor := Wav2Vec2FeatureExtractor()).save_pretrained(tmp_path)
    (tmp_path / "vocab.json").write_text(json.dumps({text: i for i, text in enumerate(labels)}))

    samples, encoder = hum("fox"), EncoderConfig(str(tmp_path)).open()
    hidden, log_probs = encoder.encode(samples)
    theirs = network(**extractor(samples, sampling_rate=16_000, return_tensors="pt")).logits[0]
    either_way = torch.from_numpy(np.logaddexp(log_probs[:, 2:28], log_probs[:, 30:]))
    torch.testing.assert_close(either_way, theirs.log_softmax(1)[:, 2:], atol=1e-3, rtol=0)
    assert (hidden.shape[1], encoder.frame_seconds) == (encoder.dim, 0.02)
    assert encoder.subwords.spell(encoder.subwords.split("red fox")) == "red fox"


def test_whisper_gives_the_frames_that_transformers_gives(float32):
    from transformers import WhisperFeatureExtractor

    samples = torch.from_numpy(audio.read(SAMPLE)).repeat(20)[:480_000].numpy()
    encoder = EncoderConfig("openai/whisper-tiny").open()
    inputs = WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        theirs = encoder.network().encoder(inputs.input_features).last_hidden_state[0].numpy()
    assert cosines(encoder.encode(samples)[0], theirs).min() > 0.999
    assert encoder.encode(samples[:16_000])[0].shape == (50, encoder.dim)


def test_an_unsupported_architecture_lists_the_supported(tmp_path):
    (tmp_path / "config.json").write_text(
        '{"model_type": "bert", "auto_map": {"AutoModel": "x.Y"}}'
    )
    with pytest.raises(wordctc.InputError, match=r"is a bert; expected one of .*whisper"):
        EncoderConfig(str(tmp_path)).open()


@pytest.mark.usefixtures("training")
def test_an_own_encoder_gets_a_subword_layer_and_spliced_words(hummed, tmp_path, cli, monkeypatch):
    (tmp_path / "r.yaml").write_text(
        f"train: {hummed / 'train.jsonl'}\n"
        "subwords: {units: 30, steps: 150, learning_rate: 1e-2, network: {width: 32, stride: 4}}\n"
        "head: {dim: 16, letter_width: 8, network: {width: 32}}\n"
        "splice: {share: 0.3, words: 8}\n"
        "steps: 150\nlearning_rate: 1e-2\n"
    )
    folder = tmp_path / "model"
    wordctc.train(tmp_path / "r.yaml", folder, encoder=Mels())
    assert json.loads((folder / "config.json").read_text())["encoder"]["source"] == "plugin:mels"
    model = wordctc.load(folder, encoder=Mels())
    for rescore in (True, False):
        assert [model.transcribe(hum(t), 16_000, rescore=rescore).text for t in HUMMED] == HUMMED

    plugins._offered.clear()
    missing = cli("transcribe", hummed / "0.wav", "--model", folder)
    assert (missing.status, "entry point in wordctc.encoders" in missing.err) == (1, True)
    (installed := tmp_path / "site/mels-1.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: mels\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[wordctc.encoders]\nmels = {__name__}:Mels\n")
    monkeypatch.syspath_prepend(installed.parent)
    assert cli("transcribe", hummed / "0.wav", "--model", folder).out == HUMMED[0] + "\n"


@pytest.mark.parametrize("posteriors", [True, False])
def test_words_are_spliced_in_mixed_precision_too(posteriors):
    subwords = Subwords(["<blank>", "▁a", "b"], blank=0)
    splicer = Splicer(subwords, SpliceConfig(), posteriors)
    heard = torch.eye(3)[[1, 0, 2, 0]]
    splicer.collect("ab", (9 * heard).log_softmax(dim=1).numpy(), heard, np.arange(4))
    head = wordctc.WordCTC(3, ["ab", "abb"])
    exact = splicer.splice(["ab", "abb"], random.Random(0)).loss(head)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = splicer.splice(["ab", "abb"], random.Random(0)).loss(head)
    assert mixed.item() == pytest.approx(exact.item(), rel=0.05)


def test_a_model_folder_cannot_name_code(tiny, cli):
    config = json.loads((tiny / "config.json").read_text())
    config["encoder"]["source"] = f"plugin:{__name__}:Mels"
    (tiny / "config.json").write_text(json.dumps(config))
    assert "is someone's own" in cli("transcribe", SAMPLE, "--model", tiny).err


def test_an_encoder_that_is_not_the_models_is_refused(tmp_path):
    with pytest.raises(wordctc.InputError, match="own encoder, filterbank; got plugin:mels"):
        wordctc.load(STORED_MODEL, encoder=Mels())
    wordctc.WordCTC(7, ["fox"]).save(tmp_path / "head")
    with pytest.raises(wordctc.InputError, match="a head with no encoder"):
        wordctc.load(tmp_path / "head")
    with pytest.raises(wordctc.InputError, match="frames of size 7; plugin:mels has 20"):
        wordctc.load(tmp_path / "head", encoder=Mels()).transcribe(SAMPLE)
    (lying := Mels()).dim = 7
    with pytest.raises(wordctc.InputError, match=r"shape \(T, 7\); got \(100, 20\)"):
        wordctc.load(tmp_path / "head", encoder=lying).transcribe(SAMPLE)


def test_two_models_keep_their_own_encoders_of_one_name(tmp_path):
    wordctc.WordCTC(20, ["fox"]).save(tmp_path / "head")
    encoders = Mels(), Mels()
    models = [wordctc.load(tmp_path / "head", encoder=encoder) for encoder in encoders]
    assert tuple(model.encoder.own for model in models) == encoders


@pytest.mark.parametrize(("mels", "fft"), [(40, 512), (80, 512), (128, 400)])
def test_features_are_those_of_transformers_and_torchaudio(mels, fft):
    from torchaudio import functional
    from transformers.audio_utils import mel_filter_bank

    filters = mel_filter_bank(fft // 2 + 1, mels, 0.0, 8000.0, 16_000, "slaney", "slaney")
    torch.testing.assert_close(
        features._filters(mels, fft), filters.astype(np.float32), rtol=0, atol=1e-7
    )
    torch.testing.assert_close(features._dct(13), functional.create_dct(13, 40, "ortho").numpy())
    static = torch.randn(13, 30)
    torch.testing.assert_close(
        features._deltas(static.T.numpy()), functional.compute_deltas(static).T.numpy()
    )


def test_the_stored_model_with_a_subword_layer_opens(tmp_path):
    model = wordctc.load(shutil.copytree(STORED_MODEL.with_name("model-2"), tmp_path / "m"))
    assert [model.transcribe(hum(text), 16_000).text for text in HUMMED] == HUMMED
