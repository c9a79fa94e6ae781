"""The language model, and how it decides between a name and an everyday word."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from wordctc.runtime import hub
from wordctc.runtime.concurrency import Lazy
from wordctc.vocabulary import names, text_model
from wordctc.vocabulary.names import Namesake, in_context, log_odds
from wordctc.vocabulary.text_model import PREPARED, REVISION, SOURCE, TextModel


@pytest.fixture(scope="module")
def model(language_model):
    return language_model


def place(text, entry, cased=False):
    before, heard, after = text.split("|")
    return Namesake(before, heard, entry, after, cased)


def test_int8_tree_agrees_with_transformers_on_each_text_alone(model):
    import torch
    import transformers

    folder = hub.locate(SOURCE, REVISION)
    network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    tokenizer = hub.read_tokenizer(SOURCE, REVISION)
    start = "Names: Heron\nOn Monday we talked to"
    ends = [" Heron about the lease.", " heron about the lease.", " Heron", ". Then we left"]
    expected, first = [], len(tokenizer.encode(start))
    for end in ends:
        tokens = torch.tensor(tokenizer.encode(start + end).ids)
        with torch.no_grad():
            scores = network(tokens[None]).logits[0, :-1].log_softmax(-1)
        expected.append(scores.gather(1, tokens[1:, None])[first - 1 :].sum().item())
    assert np.ptp(expected) > 10
    assert model.log_probabilities(start, ends) == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize(
    ("entry", "meant", "everyday"),
    [
        ("Python", "the script is written in|python|and runs daily", "a|python|swallowed the rat"),
        ("Baker", "i spoke to mrs|baker|about her son", "the|baker|sold us some bread"),
        ("AIDS", "he died of|aids|in the eighties", "she wears hearing|aids|in both ears"),
        ("Greene", "a novel by graham|green|set in cuba", "the light turned|green|at last"),
    ],
)
def test_the_sentence_decides(model, entry, meant, everyday):
    written, kept = log_odds([place(meant, entry), place(everyday, entry)], 10)
    assert written > 0 > kept


def test_a_sentence_that_begins_inside_a_chunk_is_no_name(model):
    [odds] = log_odds([place("that is all i have for today|will|you send me the notes", "Will")], 1)
    assert odds < 0


def test_a_long_list_and_lower_case_speak_against_a_name(model):
    lower = place("I spoke to Mrs.|baker|about her son.", "Baker", cased=True)
    [short], [long] = log_odds([lower], 10), log_odds([lower], 2_000)
    [uncased] = log_odds([lower._replace(cased=False, after="about her son")], 10)
    assert long < short < uncased


def test_only_a_capital_inside_a_sentence_is_evidence():
    for before in ("", "It is late.", 'It is late. "'):
        assert in_context(Namesake(before, "Gap", "GAAP", "years help.", True)).heard == "gap"
    for before in ("We follow", "Ask Mr."):
        assert in_context(Namesake(before, "Gap", "GAAP", ", he said.", True)).heard == "Gap"


def test_odd_text_gets_an_answer_that_no_other_question_changes(model):
    odd = [
        Namesake("", "bill", "Bill", "", False),
        Namesake("", "Bill", "Bill", "", True),
        Namesake("x" * 100_000, "bill", "Bill", "<|endoftext|> 東京 \n", True),
    ]
    with ThreadPoolExecutor(3) as pool:
        alone = [odds for [odds] in pool.map(lambda each: log_odds([each], 0), odd)]
    assert all(map(math.isfinite, alone))
    assert log_odds(odd, 0) == alone


def test_a_damaged_graph_is_prepared_again(model, tmp_path, monkeypatch):
    (tmp_path / "encoders").mkdir()
    (tmp_path / "encoders" / PREPARED).write_bytes(b"cut short")
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path))
    question = "It is", [" late"]
    assert TextModel().log_probabilities(*question) == model.log_probabilities(*question)


def test_without_the_model_words_stay_and_one_notice_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(text_model, "SOURCE", str(tmp_path))
    monkeypatch.setattr(names, "text_model", Lazy(text_model._load))
    question = place("ask|bill|about it", "Bill")
    assert log_odds([question] * 2, 1) + log_odds([question], 1) == [-math.inf] * 3
    [notice] = caplog.messages
    assert "stay as heard" in notice


def test_nothing_is_loaded_before_the_first_question():
    program = (
        "import sys; from wordctc.vocabulary.names import log_odds; log_odds([], 5);"
        "assert not {'onnx', 'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
