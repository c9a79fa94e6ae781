import runpy
import sys
from pathlib import Path

import pytest
from sounds import HUMMED, SAMPLE

from wordctc.runtime.hub import locate

EXAMPLES = Path(__file__).parents[1] / "examples"

pytestmark = pytest.mark.usefixtures("downloads")


@pytest.fixture
def example(monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_the_head_trains_on_an_own_encoder_and_feeds_another_decoder(example, hummed, tmp_path):
    assert example("own_encoder.py", hummed / "train.jsonl", tmp_path / "m", 80) == HUMMED
    best, *_ = example("dense_scores.py", tmp_path / "m", hummed / "3.wav")
    assert best.split()[1:] == HUMMED[3].split()


def test_a_hugging_face_model_takes_an_added_word(example):
    locate("facebook/wav2vec2-base-960h", None)
    plain, added = example("hugging_face.py", SAMPLE, "Apixaban", "Zojirushi")
    assert "APIXABAN" not in plain
    assert added.startswith("THE DOCTOR SWITCHED HER FROM ")
    assert added.endswith(" Apixaban LAST WEEK")
