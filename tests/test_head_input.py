"""What the head reads of an encoder's frames, and the search that follows."""

from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordctc
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Frames
from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import log_softmax, normalize
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.word_head.candidates import Candidates
from wordctc.recognizers.word_head.rescoring import Rescorer
from wordctc.recognizers.word_head.weights import SearchWeights
from wordctc.vocabulary.compiled import CompiledWords

SUBWORDS = Subwords(["<blank>", "▁is", "▁a", "s"], blank=0)
ENCODER = SimpleNamespace(subwords=SUBWORDS, dim=3)
PATHS = st.lists(st.integers(0, 3), min_size=1, max_size=20)


def frames_of(path):
    log_probs = log_softmax(20 * np.eye(4, dtype=np.float32)[path])
    return Frames(np.ones((len(path), 3), np.float32), log_probs, np.arange(len(path), dtype=float))


@given(PATHS)
def test_a_held_subword_counts_once_as_in_ctc(path):
    inputs, kept = head_input(EncoderConfig(input="both"), ENCODER, frames_of(path))
    said = [unit for unit, _ in groupby(path) if unit]
    assert inputs.shape == (len(kept), 7)
    assert [unit for unit in inputs[:, :4].argmax(axis=1).tolist() if unit] == said


@given(PATHS)
def test_rescoring_never_cuts_through_a_held_subword(path):
    frames = frames_of(path)
    _, kept = head_input(EncoderConfig(input="both"), ENCODER, frames)
    rescorer = Rescorer(SUBWORDS, frames.log_probs, kept)
    apart = "".join(rescorer.own_spelling(i, i + 1) for i in range(len(kept)))
    assert apart == SUBWORDS.greedy(frames.log_probs).replace(" ", "")


@pytest.fixture(scope="module")
def vocabulary():
    return wordctc.load().head.row_tables()


def nearest(vocabulary, text, endings):
    output = ChunkOutput(vocabulary.embed([text]), np.float32([9]))
    found = Candidates(output, vocabulary, SearchWeights(endings=endings))
    return max(found.at[0], key=lambda c: c.cosine).text


@pytest.mark.parametrize("word", ["stroller's", "shoutings"])
def test_a_stem_takes_an_ending_that_the_lexicon_lacks(vocabulary, word):
    assert nearest(vocabulary, word, endings=False) != word
    assert nearest(vocabulary, word, endings=True) == word


def test_the_lexicon_has_no_scraps(vocabulary):
    scraps = ["aa", "inin", "onon", "lr", "cr", "cll", "tthat", "barackobama"]
    assert [word for word in scraps if word in vocabulary.lexicon.ids] == []


def test_the_search_finds_what_an_exhaustive_one_does(vocabulary):
    words, index = vocabulary.table()
    rows = vocabulary.embed(words[:60_000:200])
    queries = normalize(
        rows + 0.05 * np.random.default_rng(0).standard_normal(rows.shape, np.float32)
    )
    best = index.ids[(queries @ index.rows.T).argmax(axis=1)]
    found = [words[i] in each for i, each in zip(best, vocabulary.candidates(queries), strict=True)]
    assert sum(found) >= 0.98 * len(found)


def test_a_list_gets_the_same_rows_where_the_lexicon_has_some_already(vocabulary):
    vocabulary.prepare()
    words = ["zzyzxia", "stroller", "apixaban five", vocabulary.lexicon.words[-1], "okafor"]
    (block,) = CompiledWords(vocabulary.lexicon, vocabulary.alphabet).plus(words).blocks
    spoken = [same[0].spoken for same in block.readings.values()]
    assert 0 < sum(word in vocabulary.lexicon.ids for word in spoken) < len(spoken)
    rows = vocabulary.added_table(block).row_index.rows
    np.testing.assert_allclose(rows, vocabulary.embed(spoken), atol=1e-5)
