import itertools
import math
import string

import numpy as np
import pytest
import torch

import wordctc
from wordctc.encoders.labels import Labels

LETTERS = ["<pad>", "<unk>", "|", "'", *string.ascii_uppercase]


def scores(labels, said):
    """Logits that say these labels clearly, with a blank after each."""
    columns = [column for label in said for column in (labels.index(label), 0)]
    return 12.0 * torch.nn.functional.one_hot(torch.tensor(columns), len(labels))


@pytest.fixture(scope="module")
def hotwords():
    return wordctc.Hotwords(LETTERS, ["Apixaban", "Traefik"])


@pytest.fixture(scope="module")
def bare():
    return wordctc.Hotwords(LETTERS)


def test_an_entry_heard_as_two_words_is_put_in_and_the_rest_stays(hotwords):
    result = hotwords.decode(scores(LETTERS, "TAKE|A|PIXAVAN|THAT|THAT|WEEK"))
    assert result.text == "TAKE Apixaban THAT THAT WEEK"
    assert (result.words[1].start, result.words[1].end) == (10, 27)
    assert [(w.added, w.heard) for w in result.words[:2]] == [(False, None), (True, "A PIXAVAN")]


@pytest.mark.parametrize(
    ("said", "entry", "written"),
    [
        ("SHE HAS HYPERTENSION", "hypotension", "SHE HAS HYPERTENSION"),
        ("IT IS ASYMPTOMATIC", "symptomatic", "IT IS ASYMPTOMATIC"),
        ("DANTE'S INFERNO", "Dante", "Dante's INFERNO"),
        ("THE PATELS CAME", "Patel", "THE Patels CAME"),
        ("TWO CHROMBOOKS", "Chromebook", "TWO Chromebooks"),
        ("OUR S L A S HOLD", "SLA", "OUR SLAs HOLD"),
        ("HE WINS", "Nguyễn = win", "HE WINS"),
        ("THE H T T P S PROXY", "HTTPS", "THE HTTPS PROXY"),
        ("ASK HOLMES NOW", "Holmes Moore", "ASK Holmes NOW"),
        ("A PIXAVAN TEN MG", "apixaban 5 mg", "apixaban TEN MG"),
        ("A PIXAVAN FIVE MG", "apixaban 5 mg", "apixaban 5 mg"),
        ("GRANT A REFUND", "Grant", "GRANT A REFUND"),
        ("ASK GRANT", "Grant :1", "ASK Grant"),
        ("WE WILL GO", "Will :-1", "WE WILL GO"),
        ("MY IPHONE", "iPhone", "MY iPhone"),
    ],
)
def test_only_what_was_said_is_written(bare, said, entry, written):
    assert bare.decode(scores(LETTERS, said.replace(" ", "|")), add_words=[entry]).text == written


def test_words_for_one_call_do_not_stay(hotwords):
    said = scores(LETTERS, "CALL|SHIVAUGHN")
    assert hotwords.decode(said, add_words=["Siobhán = shivawn"]).text == "CALL Siobhán"
    assert hotwords.decode(said.numpy()).text == "CALL SHIVAUGHN"
    assert hotwords.decode(torch.zeros(0, len(LETTERS))).text == ""


@pytest.mark.parametrize(
    ("opening", "inner"), [("▁{}", "{}"), ("Ġ{}", "{}"), ("{}", "##{}")], ids=["sp", "bpe", "wp"]
)
def test_every_way_to_mark_a_word_gives_the_same_text(opening, inner):
    letters = string.ascii_letters + "."
    labels = ["<blank>", *map(opening.format, letters), *map(inner.format, letters)]
    said = [
        (inner if i else opening).format(letter)
        for word in ("Take", "a", "pixavan.")
        for i, letter in enumerate(word)
    ]
    hotwords = wordctc.Hotwords(labels, ["apixaban"])
    assert hotwords.decode(scores(labels, said)).text == "Take apixaban."


def test_a_delimiter_is_folded_in_as_the_sum_over_every_path_says():
    labels = Labels(["_", "|", "a", "b"])
    log_probs = torch.randn(5, 4, generator=torch.Generator().manual_seed(0)).log_softmax(1)
    expected = torch.zeros(5, 8)
    for path in itertools.product(range(4), repeat=5):
        chance, parted, column = math.exp(log_probs[range(5), path].sum()), True, 0
        for t, label in enumerate(path):
            if label < 2:
                column, parted = 0, parted or label == 1
            elif not (t and label == path[t - 1]):
                column, parted = label + 4 * parted, False
            expected[t, column] += chance
    assert labels.subwords.pieces[6:] == ["▁a", "▁b"]
    torch.testing.assert_close(
        np.exp(labels.convert(log_probs.numpy())), expected.numpy(), atol=1e-5, rtol=0
    )


def test_a_blank_with_no_label_may_be_the_last_column():
    labels = Labels(["▁a", "b"], blank=2)
    assert labels.subwords.greedy(labels.convert(np.eye(3)[[0, 2, 1, 2, 0]])) == "ab a"


def test_wrong_input_says_what_was_expected(hotwords):
    with pytest.raises(wordctc.InputError, match=r"\(T, 30\); got \(1, 5, 30\)"):
        hotwords.decode(torch.zeros(1, 5, 30))
    with pytest.raises(wordctc.InputError, match="no number"):
        hotwords.decode(torch.full((5, 30), torch.nan))
    with pytest.raises(wordctc.InputError, match="or give blank"):
        wordctc.Hotwords(["a", "|"])
    with pytest.raises(wordctc.InputError, match="part words"):
        wordctc.Hotwords(["<pad>", "a"])
