"""What the head reads of an encoder's frames, and the search that follows."""

from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import wordctc
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.protocol import Frames
from wordctc.encoders.subwords import Subwords
from wordctc.nn.acoustic import HeadOutput
from wordctc.nn.head_input import head_input
from wordctc.recognizers.word_head.candidates import find_candidates
from wordctc.recognizers.word_head.rescoring import Rescorer

SUBWORDS = Subwords(["<blank>", "▁is", "▁a", "s"], blank=0)
ENCODER = SimpleNamespace(subwords=SUBWORDS, dim=3)
PATHS = st.lists(st.integers(0, 3), min_size=1, max_size=20)


def frames_of(path):
    log_probs = (20.0 * torch.eye(4)[path]).log_softmax(dim=1)
    return Frames(torch.ones(len(path), 3), log_probs, torch.arange(len(path)).double())


@given(PATHS)
def test_a_held_subword_counts_once_as_in_ctc(path):
    inputs, kept = head_input(EncoderConfig(input="both"), ENCODER, frames_of(path))
    said = [unit for unit in torch.tensor(path).unique_consecutive().tolist() if unit]
    assert inputs.shape == (len(kept), 7)
    assert [unit for unit in inputs[:, :4].argmax(dim=1).tolist() if unit] == said


@given(PATHS)
def test_rescoring_never_cuts_through_a_held_subword(path):
    frames = frames_of(path)
    _, kept = head_input(EncoderConfig(input="both"), ENCODER, frames)
    rescorer = Rescorer(SUBWORDS, frames.log_probs, kept)
    apart = "".join(rescorer.own_spelling(i, i + 1) for i in range(len(kept)))
    assert apart == SUBWORDS.greedy(frames.log_probs).replace(" ", "")


@pytest.fixture(scope="module")
def vocabulary():
    return wordctc.WordCTC.load().row_tables()


def nearest(vocabulary, text, endings):
    output = HeadOutput(vocabulary.embed([text])[None], torch.tensor([[9.0]]), torch.tensor([1]))
    return max(find_candidates(output, vocabulary, None, endings)[0], key=lambda c: c.cosine).text


@pytest.mark.parametrize("word", ["stroller's", "shoutings"])
def test_a_stem_takes_an_ending_that_the_lexicon_lacks(vocabulary, word):
    assert nearest(vocabulary, word, endings=False) != word
    assert nearest(vocabulary, word, endings=True) == word


def test_the_lexicon_has_no_scraps(vocabulary):
    scraps = ["aa", "inin", "onon", "lr", "cr", "cll", "tthat", "barackobama"]
    assert [word for word in scraps if word in vocabulary.lexicon.ids] == []


def test_the_search_finds_what_an_exhaustive_one_does(vocabulary):
    words, index = vocabulary.table()
    chance = torch.Generator().manual_seed(0)
    rows = vocabulary.embed(words[:60_000:200])
    queries = torch.nn.functional.normalize(rows + 0.05 * torch.randn(rows.shape, generator=chance))
    best = index.ids[(queries @ index.rows.T).argmax(dim=1)]
    found = [words[i] in each for i, each in zip(best, vocabulary.candidates(queries), strict=True)]
    assert sum(found) >= 0.98 * len(found)
