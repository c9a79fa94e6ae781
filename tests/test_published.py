"""`--model HUB_ID`: published recognisers, and wordctc's own models on the hub."""

import json
import re
import shutil
import string
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import numpy as np
import pytest
import torch
from refusals import REFUSED
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum, write_audio
from test_encoders import SMALL

import wordctc
from wordctc import audio
from wordctc.encoders.encoding import encode_speech
from wordctc.recognition.recognizer import Options
from wordctc.runtime.hub import EncoderUnavailableError, locate

TDT, WHISPER = "nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-tiny"
CLINIC, GLOSSARY = SAMPLE.with_name("clinic.flac"), SAMPLE.with_name("glossary.txt")

pytestmark = pytest.mark.usefixtures("downloads")


def published(name):
    try:
        locate(name or "nvidia/parakeet-ctc-0.6b", None)
    except EncoderUnavailableError as error:
        pytest.skip(REFUSED + str(error))
    return wordctc.load(name)


@pytest.fixture(scope="module", params=[TDT, WHISPER])
def model(request, downloads):
    return published(request.param)


@pytest.fixture(scope="module")
def ctc(tmp_path_factory):
    """The folder of a random wav2vec 2.0 with a CTC layer."""
    from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

    folder, labels = tmp_path_factory.mktemp("ctc"), ["<pad>", "|", *string.ascii_uppercase[:4]]
    torch.manual_seed(0)
    Wav2Vec2ForCTC(Wav2Vec2Config(vocab_size=6, initializer_range=1.0, **SMALL)).save_pretrained(
        folder
    )
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({text: i for i, text in enumerate(labels)}))
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stand in for the hub, on which `some/model` has the files of the folder that is returned."""
    remote, snapshot = tmp_path / "remote", tmp_path / "cache/models--some--model/snapshots/abc"

    def download(name, revision, allow_patterns):
        if name != "some/model":
            raise ConnectionError
        snapshot.mkdir(parents=True, exist_ok=True)
        for path in remote.iterdir():
            if any(fnmatch(path.name, pattern) for pattern in allow_patterns):
                shutil.copy(path, snapshot)
        return snapshot

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    remote.mkdir()
    return remote


def test_a_list_puts_a_name_right_and_leaves_the_rest(model):
    plain = model.transcribe(CLINIC)
    listed = model.transcribe(CLINIC, add_words=GLOSSARY.read_text().splitlines())
    assert listed.text == "The doctor prescribed tirzepatide for her diabetes." != plain.text
    own = [word for word in listed.words if not word.added]
    assert own == [*plain.words[:3], *plain.words[-3:]]
    assert "proscribed" not in listed.text
    assert all(0 < word.confidence <= 1 for word in listed.words)


def test_times_count_from_the_recordings_start_on_each_channel(model):
    speech, silence = audio.read(CLINIC), np.zeros(160_000, np.float32)
    sides = np.stack([np.concatenate(p) for p in ((speech, silence), (silence, speech))], axis=1)
    first, second = model.transcribe(sides, 16_000, channels="split").sides
    assert first.words[-1].text == second.words[-1].text == "diabetes."
    shifts = [b.start - a.start for a, b in zip(first.words, second.words, strict=False)]
    assert np.median(shifts) == pytest.approx(10, abs=0.25)
    assert second.words[-1].end == pytest.approx(10 + len(speech) / 16_000, abs=0.5)
    times = [time for word in second.words for time in (word.start, word.end)]
    assert times == sorted(times)


def test_silence_and_noise_give_no_text(model):
    noise = np.random.default_rng(0).normal(0, 0.02, 64_000)
    for samples in (np.zeros(64_000), noise, noise * np.abs(np.sin(np.arange(64_000) / 3000))):
        assert model.transcribe(samples, 16_000, add_words=["Kowalski"]).text == ""


def test_a_faint_sound_before_the_speech_gives_no_words_and_a_lone_word_stays(model):
    speech, times = audio.read(CLINIC), np.arange(4800) / 16_000
    murmur = 0.01 * np.hanning(len(times)) * np.sin(2 * np.pi * 330 * times * (1 + times / 4))
    heard = model.transcribe(np.concatenate([np.pad(murmur, 4000), speech]), 16_000)
    assert heard.text.startswith("The doctor")
    last = round(16_000 * (model.transcribe(CLINIC).words[-1].start - 0.05))
    assert "diabetes" in model.transcribe(speech[last:], 16_000).text.lower()


def test_threads_share_a_decoder(model):
    chunks = [next(encode_speech(model.encoder, [audio.read(path)])) for path in (CLINIC, SAMPLE)]
    decode = model.decoder(Options(), ["tirzepatide", "apixaban"])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decode, chunks * 2)) == list(map(decode, chunks)) * 2


def test_added_words_are_saved_with_the_models_revision(cli, tmp_path):
    published(WHISPER)
    assert cli("vocab", "add", GLOSSARY, "--model", WHISPER, "--output", tmp_path / "m").status == 0
    saved = json.loads((tmp_path / "m/config.json").read_text())["encoder"]
    assert (saved["source"], len(saved["revision"])) == (WHISPER, 40)
    outcome = cli("transcribe", CLINIC, "--model", tmp_path / "m", "--explain", "--format", "srt")
    assert "The doctor prescribed tirzepatide for her\ndiabetes." in outcome.out
    assert re.search(r'wrote "tirzepatide" for "\w.*", probability', outcome.err)


def test_a_ctc_model_writes_what_transformers_writes(ctc, monkeypatch):
    from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

    from wordctc.audio.chunks import speech_chunks

    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    (chunk,) = speech_chunks([audio.read(CLINIC)])
    inputs = Wav2Vec2FeatureExtractor()(chunk.samples, sampling_rate=16_000, return_tensors="pt")
    best = Wav2Vec2ForCTC.from_pretrained(ctc)(**inputs).logits[0].argmax(dim=1)
    theirs = Wav2Vec2CTCTokenizer(ctc / "vocab.json").decode(best).split()
    assert len(theirs) > 3
    assert wordctc.load(ctc).transcribe(CLINIC).text.split() == theirs


def test_what_needs_the_word_head_is_refused_in_one_line(ctc, cli, tmp_path, hummed):
    saved, arpa = tmp_path / "saved", tmp_path / "lm.arpa"
    wordctc.load(ctc).save(saved)
    arpa.write_text("\\data\\\nngram 1=3\n\n\\1-grams:\n-1\t<s>\n-1\t</s>\n-1\t<unk>\n\n\\end\\\n")
    transcribe = "transcribe", SAMPLE, "--model", saved
    for command in (
        (*transcribe, "--beam", 4),
        (*transcribe, "--lm", arpa),
        (*transcribe, "--no-rescore"),
        ("train", hummed / "recipe.yaml", "--output", tmp_path / "run", f"init={saved}"),
    ):
        outcome = cli(*command)
        assert (outcome.status != 0, outcome.out, outcome.err.count("\n")) == (True, "", 1)
        assert "needs a wordctc model" in outcome.err
    for call in (
        lambda: wordctc.load_embedder(saved),
        lambda: wordctc.build_index([SAMPLE], tmp_path / "index", model=saved),
    ):
        with pytest.raises(wordctc.InputError, match="needs a wordctc model"):
            call()


def test_a_wordctc_model_loads_from_the_hub(hub, cli, tmp_path):
    shutil.copytree(STORED_MODEL.with_name("model-3"), hub, dirs_exist_ok=True)
    clip = write_audio(tmp_path / "a.wav", hum(HUMMED[0]))
    assert cli("transcribe", clip, "--model", "some/model").out == HUMMED[0] + "\n"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "bert", "auto_map": {"AutoModel": "x.Y"}}, "is a bert model; expected"),
        ({"model_type": "hubert", "architectures": ["HubertModel"]}, "that writes no text"),
        (None, "is no recogniser; expected"),
    ],
)
def test_an_id_of_another_kind_gets_the_kinds_that_work(hub, cli, config, message):
    if config:
        (hub / "config.json").write_text(json.dumps(config))
    outcome = cli("transcribe", SAMPLE, "--model", "some/model")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err and "Parakeet TDT, Whisper" in outcome.err


def test_a_name_that_is_neither_a_folder_nor_on_the_hub_is_told_so(hub, cli):
    assert "not a model folder, and the" in cli("transcribe", SAMPLE, "--model", "runs/typo").err


def test_the_stored_folder_of_a_published_recogniser_opens():
    model = wordctc.load(STORED_MODEL.with_name("published-4"))
    assert [entry.line() for entry in model.head.added] == ["Nguyễn = win :2"]
    assert model.encoder_config.source == WHISPER
    with pytest.raises(wordctc.InputError, match="is a published recogniser"):
        model.transcribe(SAMPLE, beam=4)
