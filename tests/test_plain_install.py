"""Commands in a process that cannot import what only the `train` extra installs."""

import subprocess
import sys

import pytest
from sounds import HUMMED, SAMPLE, STORED_MODEL
from test_published import CLINIC, GLOSSARY, TDT, WHISPER, published

STORED = STORED_MODEL.parent
ABSENT = ["sentencepiece", "tensorboardX", "torch", "torchaudio", "transformers"]
COMMAND = "from wordctc.__main__ import run; run()"

pytestmark = pytest.mark.usefixtures("downloads")


def plainly(*arguments, program=COMMAND):
    hiding = f"import sys; sys.modules.update(dict.fromkeys({ABSENT})); "
    command = [sys.executable, "-c", hiding + program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("options", [[], ["--live"], ["--model", TDT]])
def test_a_listed_word_is_written(english, options):
    if TDT in options:
        published(TDT)
    done = plainly("transcribe", CLINIC, "--words", GLOSSARY, *options)
    assert "prescribed tirzepatide for" in done.stdout, done.stderr


@pytest.mark.parametrize("model", ["model-1", "model-2", "model-3"])
def test_a_stored_model_transcribes(model, hummed):
    done = plainly("transcribe", hummed / "0.wav", "--model", STORED / model)
    assert done.stdout.lower() == HUMMED[0] + "\n", done.stderr


def test_a_fine_tuned_model_transcribes(english):
    done = plainly("transcribe", SAMPLE, "--model", STORED / "model-4-tuned")
    assert done.stdout.endswith("last night\n"), done.stderr


def test_a_transcript_is_mended(english, tmp_path):
    (tmp_path / "heard.txt").write_text("The doctor prescribed terzepatide for her diabetes.\n")
    done = plainly("mend", CLINIC, tmp_path / "heard.txt", "--words", GLOSSARY)
    assert done.stdout == "The doctor prescribed tirzepatide for her diabetes.\n", done.stderr


def test_a_word_is_taught_and_a_text_is_scored(english, hummed, tmp_path):
    where = "--start", 1.0, "--end", 2.0, "--output", tmp_path / "model"
    assert plainly("vocab", "teach", "Mounjaro", CLINIC, *where).stdout.startswith("taught")
    scored = plainly("score", hummed / "train.jsonl", hummed / "train.jsonl")
    assert "0.00" in scored.stdout, scored.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "adapt", "--output", "model"],
        ["embed", "text", GLOSSARY, "--output", "vectors.npy"],
        ["transcribe", SAMPLE, "--device", "cuda"],
        ["transcribe", SAMPLE, "--model", WHISPER],
    ],
)
def test_what_needs_pytorch_says_so_in_one_line(arguments):
    if WHISPER in arguments:
        published(WHISPER)
    done = plainly(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert done.stderr.endswith("needs PyTorch: pip install 'wordctc[train]'\n")


def test_a_name_that_needs_pytorch_says_so():
    done = plainly(program="from wordctc import Hotwords, Recognizer, load, WordCTC")
    assert done.stderr.endswith("wordctc.WordCTC needs PyTorch: pip install 'wordctc[train]'\n")
