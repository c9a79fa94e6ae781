import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from refusals import REFUSED
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum, write_audio

import wordctc
from benchmarks.remembering import remembering
from wordctc.cli.main import main
from wordctc.encoders import parakeet
from wordctc.encoders.features import log_mel
from wordctc.runtime import hub
from wordctc.runtime.cache import cache_folder
from wordctc.runtime.devices import cpu_threads
from wordctc.vocabulary.text_model import REVISION, SOURCE, text_model

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A test that uses one of these, itself or through another fixture, is marked `slow`.
SLOW_FIXTURES = {"downloads", "data", "browser", "training", "lengthy", "spawn", "torchrun"}


def pytest_addoption(parser):
    parser.addoption("--perturb", type=int, metavar="SEED", help="add faint noise to the audio")


def pytest_configure(config):
    if hasattr(config, "workerinput"):  # the workers of `pytest -n` share the cores
        share = str(max(1, cpu_threads() // config.workerinput["workercount"]))
        os.environ.update(OMP_NUM_THREADS=share, OPENBLAS_NUM_THREADS="1")
    if (seed := config.getoption("perturb")) is not None:
        parakeet.log_mel = partial(perturbed_log_mel, seed)


def perturbed_log_mel(seed, samples, mels):
    """Noise 60 dB under the speech changes the int8 rounding, much as another CPU does."""
    noise = np.random.default_rng(seed).standard_normal(len(samples), np.float32)
    return log_mel(samples + 1e-3 * samples.std() * noise, mels)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects among the tests
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless the hub refused a model."""
    report = yield
    if (
        report.skipped
        and os.environ.get("WORDCTC_NO_SKIPS")
        and REFUSED not in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def downloads():
    """For a test that needs a model from the hub."""


@pytest.fixture(scope="session")
def training():
    """For a test that trains for more than a moment."""


@pytest.fixture(scope="session")
def lengthy():
    """For a test that starts a server, or works through much audio."""


@pytest.fixture(scope="session")
def language_model(downloads):
    """The model that decides between a name and an everyday word."""
    try:
        hub.locate(SOURCE, REVISION, [hub.CONFIG, hub.TOKENIZER, hub.WEIGHTS])
    except hub.EncoderUnavailableError as error:
        pytest.skip(REFUSED + str(error))
    return text_model()


@pytest.fixture(autouse=True)
def _no_language_model_in_quick_tests(request, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr("wordctc.vocabulary.names.text_model", lambda: None)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process, which spares each test the import of torch."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wordctc", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start a command as a process of its own."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "wordctc", *map(str, arguments)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def data():
    """The folder of real speech that docs/development.md describes."""
    if not os.environ.get("WORDCTC_DATA"):
        pytest.skip("set WORDCTC_DATA to a folder of real speech")
    return Path(os.environ["WORDCTC_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _leave_the_users_frames_alone(tmp_path_factory):
    """A cache of the tests' own, which shares only what is slow to make."""
    own = tmp_path_factory.mktemp("cache")
    for shared in ("encoders", "rows"):
        (cache_folder() / shared).mkdir(parents=True, exist_ok=True)
        (own / shared).symlink_to(cache_folder() / shared)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORDCTC_CACHE", str(own))
        yield


@pytest.fixture(scope="session")
def english(downloads):
    """The shipped model on its real encoder."""
    model = wordctc.load()
    try:
        model.transcribe(SAMPLE)
    except hub.EncoderUnavailableError as error:
        pytest.skip(REFUSED + str(error))
    return model


@pytest.fixture(scope="session")
def models(language_model):
    """The default model and TDT, by their names. Each encodes the same audio only once."""
    from test_published import TDT, published

    return {name: remembering(published(name)) for name in (None, TDT)}


@pytest.fixture(scope="session")
def hummed(tmp_path_factory):
    """A folder with a few hummed sentences, their manifest, and a recipe that learns them."""
    folder = tmp_path_factory.mktemp("hummed")
    lines = []
    for i, text in enumerate(HUMMED):
        write_audio(folder / f"{i}.wav", hum(text))
        lines.append(json.dumps({"id": f"u{i}", "audio_filepath": f"{i}.wav", "text": text}))
    (folder / "train.jsonl").write_text("\n".join(lines))
    (folder / "recipe.yaml").write_text(
        f"train: {folder / 'train.jsonl'}\n"
        "encoder: {source: filterbank}\n"
        "head: {dim: 16, letter_width: 8, network: {width: 16, layers: 2, stride: 8}}\n"
        "steps: 150\n"
        "learning_rate: 1e-2\n"
    )
    return folder


@pytest.fixture
def tiny(tmp_path_factory):
    """A copy of the stored model that understands `HUMMED`, without its added words."""
    folder = shutil.copytree(STORED_MODEL, tmp_path_factory.mktemp("tiny") / "model")
    (folder / "added.jsonl").write_text("")
    return folder


@pytest.fixture(scope="session")
def hummed_words(hummed):
    """A manifest of the hummed sentences' words, beside a CTM of their times."""
    lines, ctm = [], []
    for i, text in enumerate(HUMMED):
        end = 0.0
        for word in text.split():
            start, duration = round(end + 0.16, 2), round(0.08 * len(word), 2)
            end, place = start + duration, {"offset": start, "duration": duration}
            lines.append(json.dumps({"audio_filepath": f"{i}.wav", "text": word} | place))
            ctm.append(f"{i} 1 {start} {duration} {word}")
    (hummed / "words.ctm").write_text("\n".join(ctm))
    (hummed / "words.jsonl").write_text("\n".join(lines))
    return hummed / "words.jsonl"
