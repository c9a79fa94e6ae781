"""The shipped model on its real encoder."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from small_encoders import cosines
from sounds import SAMPLE, write_audio

import wordctc
from wordctc import audio
from wordctc.corpus.failures import Failures
from wordctc.corpus.librispeech import read_librispeech
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.features import log_mel
from wordctc.metrics.wer import word_errors
from wordctc.runtime.hub import locate

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.usefixtures("downloads")


@pytest.fixture(scope="module")
def speech(data):
    return read_librispeech(data / "LibriSpeech/dev-clean/1272", Failures())[1::8]


def test_the_readme_shows_what_its_commands_print(english, cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"\.venv/bin/wordctc (transcribe [^&\n]*)", readme)
    without, added = (cli(*command.split()).out for command in commands)
    assert added in readme
    assert "tirzepatide" not in english.head.lexicon.ids
    # How the unknown word is misspelt depends on the CPU's rounding.
    assert re.search(re.sub(r"prescribed .* for", "prescribed .* for", without) + added, readme)
    assert "tirzepatide" in added.split()
    assert "tirzepatide" not in without.split()


def test_the_python_pages_run(english, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    pages = "".join((ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("python", "plugin"))
    for block in re.findall(r"```python\n(import .*?)```", pages, re.DOTALL):
        exec(block, {})
    assert "to apixaban last week" in capsys.readouterr().out


def test_the_int8_encoder_agrees_with_the_published_one(english):
    from transformers import ParakeetFeatureExtractor, ParakeetForCTC

    samples, config = audio.read(SAMPLE), english.encoder_config
    folder = locate(config.source, config.revision)
    inputs = ParakeetFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    features = torch.from_numpy(log_mel(samples))
    torch.testing.assert_close(
        features, inputs.input_features[0, : len(features)], atol=2e-3, rtol=0
    )

    network = ParakeetForCTC.from_pretrained(folder, dtype=torch.float32).eval()
    with torch.no_grad():
        exact = network.encoder(features[None]).last_hidden_state[0].numpy()
    hidden, _ = english.encoder.encode(samples)
    assert np.median(cosines(hidden, exact)) > 0.98


def test_frames_stay_the_same_once_the_weights_are_packed(english, monkeypatch):
    encoder, samples = wordctc.load().encoder, audio.read(SAMPLE)
    before = encoder.encode(samples)
    monkeypatch.setattr("wordctc.encoders.parakeet.PACK_AFTER_SECONDS", 0)
    assert all(map(np.array_equal, encoder.encode(samples), before))


def test_batches_by_length_say_what_single_pieces_say(english, tmp_path, monkeypatch):
    """The code that a GPU runs, on the CPU. In bfloat16, rounding would hide a leak of padding."""
    monkeypatch.setattr("wordctc.runtime.hub.has_bfloat16", lambda device: False)
    samples = audio.read(SAMPLE)
    clips = {"whole": samples, "silent": 0 * samples, "short": samples[:19_000]}
    paths = [write_audio(tmp_path / f"{name}.wav", clip) for name, clip in clips.items()]
    utterances = [Utterance(path.stem, path) for path in [*paths, tmp_path / "missing.wav", SAMPLE]]
    model = wordctc.load()
    model.encoder.batch_size = 3
    results = list(model.transcribe_all(utterances, on_error=(failures := []).append))
    heard = {result.id: result.transcript.text.split()[:3] for result in results}
    opening = ["the", "doctor", "switched"]
    assert heard == {"whole": opening, "silent": [], "short": opening, "sample": opening}
    assert failures

    (padded, *_), _ = model.encoder.encode_batch([clips["short"], samples])
    ((alone, *_),) = model.encoder.encode_batch([clips["short"]])
    assert cosines(padded, alone).min() > 0.999


@pytest.mark.parametrize("rescore", [True, False])
def test_real_speech_is_transcribed(english, speech, rescore):
    pairs = [(u.text, english.transcribe(u.path, rescore=rescore).text) for u in speech]
    assert word_errors(pairs).wer < 8


def test_long_audio_with_silences_loses_nothing(english, speech):
    silence = np.zeros(12 * 16_000, np.float32)
    samples = np.concatenate([part for u in speech for part in (silence, u.read())])
    result = english.transcribe(samples, 16_000)
    assert word_errors([(" ".join(u.text for u in speech), result.text)]).wer < 8
    assert 12 < result.words[0].start < 13
    assert 0 <= len(samples) / 16_000 - result.words[-1].end < 1


@pytest.mark.parametrize("rescore", [True, False])
def test_entries_come_out_as_typed_however_they_were_heard(english, rescore):
    entries = ["ApiXaban", "Last-Week :0", "Dr. = doctor :1", "Her", "Zojirushi"]
    text = english.transcribe(SAMPLE, add_words=entries, rescore=rescore).text
    assert text.startswith("the Dr. switched her from ")
    assert text.endswith(" to ApiXaban Last-Week")


@pytest.mark.parametrize("samples", [np.zeros(80_000), np.full(80_000, np.nan), np.ones(100)])
def test_what_holds_no_speech_gives_no_words(english, samples):
    assert english.transcribe(samples, 16_000).text == ""


def test_an_encoder_that_cannot_be_had_says_what_to_download(tmp_path, spawn, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    process = spawn("transcribe", SAMPLE)
    _, error = process.communicate()
    assert (process.returncode, error.count("\n")) == (1, 1)
    assert "hf download nvidia/parakeet-ctc-0.6b" in error


def test_transcribing_imports_nothing_that_it_does_not_need(english):
    program = (
        f"import sys, wordctc.cli.main; wordctc.load().transcribe({str(SAMPLE)!r}); "
        "print(*sys.modules)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "onnxruntime" in imported
    assert not imported & {"torch", "transformers", "onnx", "faiss", "wordctc.training"}


def test_every_public_name_can_be_imported():
    assert all(getattr(wordctc, name).__doc__ for name in wordctc.__all__)
