import random
import subprocess
import sys
from pathlib import Path

import pytest

from wordctc.recognizers.word_head.arpa import ArpaModel

SCRIPT = Path(__file__).parent.parent / "recipes" / "trigram.py"


def build(folder, text):
    (folder / "text.txt").write_text(text, encoding="utf-8")
    command = [sys.executable, SCRIPT, folder / "text.txt", folder / "lm.arpa"]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_history_sums_to_one(tmp_path):
    draw = random.Random(0)
    typed = ["The", "cat,", "“sat”", "o’er", "the-mat."]
    lines = [" ".join(draw.choices(typed, k=draw.randint(1, 5))) for _ in range(20)]
    assert build(tmp_path, "\n".join(lines)).returncode == 0
    with open(tmp_path / "lm.arpa", "rb") as file:
        model = ArpaModel(tmp_path / "lm.arpa", file)

    words = ["", "the", "cat", "sat", "o'er", "mat", "unheard"]  # the first gives shorter histories
    assert [word in model for word in words[1:]] == [True] * 5 + [False]
    for before in (f"{first} {second}" for first in words for second in words):
        history = model.start()
        for word in before.split():
            _, history = model.score(history, word)
        following = [model.score(history, word or "</s>")[0] for word in words]
        assert sum(10**score for score in following) == pytest.approx(1, abs=1e-4)


def test_a_text_without_words_is_refused(tmp_path):
    outcome = build(tmp_path, "* * *\n")
    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert not (tmp_path / "lm.arpa").exists()
