"""Phones from spellings and from sound, and the task that trains a phone layer."""

import json

import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from sounds import SAMPLE

import wordctc
from wordctc import audio
from wordctc.encoders.encoding import encode_speech
from wordctc.nn.acoustic import NetworkConfig
from wordctc.nn.phone_network import PhoneNetwork
from wordctc.recognition.recognizer import Options
from wordctc.text.phones import PHONES
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.pronouncing import guess, likeliest

SAID = "the doctor switched her from aspirin to apixaban last week"

pytestmark = pytest.mark.usefixtures("training")


def phone_errors(model):
    (frames,) = encode_speech(model.encoder, [audio.read(SAMPLE)])
    best = model.decoder(Options()).backend.recognize(frames, None).phones().argmax(axis=1)
    heard = [PHONES[i - 1] for i in best[np.diff(best, prepend=0) != 0] if i]
    said = [phone for ways in likeliest(SAID.split()) for phone in ways[0]]
    return Levenshtein.distance(said, heard) / len(said)


def test_numpy_runs_a_stored_network_as_pytorch_does():
    torch.manual_seed(0)
    network = PhoneNetwork(5, 3, NetworkConfig(width=8, layers=3)).eval()
    network.mean.normal_()
    network.half().float()
    first, second = torch.randn(4, 5), torch.randn(6, 5)
    theirs = [network(x[None], torch.tensor([len(x)]))[0].detach() for x in (first, second)]
    joined = torch.cat([first, torch.zeros(1, 5), second]).numpy()
    ours = PhoneModel(network.to_bytes())(joined, gaps=np.arange(11) == 4)
    np.testing.assert_allclose(ours[:12], theirs[0], atol=1e-4)
    np.testing.assert_allclose(ours[15:], theirs[1], atol=1e-4)


def test_a_word_that_no_dictionary_has_is_guessed_alike_in_any_company():
    assert likeliest(["blixton"]) == [[["B", "L", "IH", "K", "S", "T", "AH", "N"]]]
    (alone,), (_, among, _) = guess(["blixton"]), guess(["a", "blixton", "zorp"])
    np.testing.assert_allclose(alone, among, atol=1e-5)


def test_the_shipped_layer_hears_most_phones(english):
    assert phone_errors(english) < 0.2


def test_a_trained_layer_is_saved_with_its_model_and_used(english, cli, tmp_path):
    (tmp_path / "m.jsonl").write_text(json.dumps({"audio_filepath": str(SAMPLE), "text": SAID}))
    keys = f"train={tmp_path / 'm.jsonl'}", "steps=60", "network.width=32", "learning_rate=2e-2"
    assert cli("train", "phones", "--output", tmp_path / "run", *keys).status == 0
    trained = wordctc.load(tmp_path / "run")
    assert trained.decoder(Options()).backend.phones is trained.phones is not None
    assert phone_errors(trained) < 0.1
    trained.save(tmp_path / "copy")
    assert wordctc.load(tmp_path / "copy").phones.content == trained.phones.content


def test_an_encoder_with_no_low_states_is_refused(tiny, hummed, tmp_path):
    with pytest.raises(wordctc.InputError, match="needs a Parakeet encoder"):
        wordctc.train("phones", tmp_path / "run", [f"init={tiny}", f"train={hummed}/train.jsonl"])
