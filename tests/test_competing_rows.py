"""On a head that the judge did not learn from, an added word is one more row in the search."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from sounds import HUMMED, STORED_MODEL, hum

import wordctc
from wordctc.encoders.subwords import Subwords
from wordctc.model.folder import HeadConfig, ModelFolder
from wordctc.model.head import StoredHead
from wordctc.nn.forward import log_softmax, normalize
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.nn.stored_rows import StoredRows
from wordctc.recognizers.word_head.rescoring import Rescorer
from wordctc.recognizers.word_head.search import WordSearch
from wordctc.recognizers.word_head.weights import SearchWeights
from wordctc.vocabulary.hypothesis import Rival
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.tables import RowTables

LEXICON = Lexicon.from_counts({"six": 90, "sixty": 30, "five": 90, "fifteen": 9, "phase": 9})
LETTERS = "aefhinpstvxy"
PIECES = Subwords(["<blank>", *LETTERS, *(f"▁{letter}" for letter in LETTERS)], 0)


@pytest.fixture(scope="module")
def shipped():
    return StoredHead().row_tables()


def searching(shipped, lexicon, weights):
    tables = RowTables(lexicon, shipped.rows, shipped.scale, lexicon.words)
    return WordSearch(tables, weights)


def speech(vectors, frames=1):
    """Each vector is a word of so many frames, followed by a blank frame."""
    parts = np.zeros((len(vectors), frames + 1, vectors.shape[1]), np.float32)
    starts = np.full(parts.shape[:2], -20, np.float32)
    parts[:, 0], starts[:, 0] = vectors, 20
    return ChunkOutput(parts.reshape(-1, vectors.shape[1]), starts.ravel())


def gain(hypothesis, shipped, first, stop, spoken):
    (vector,), _ = hypothesis.embed([(first, stop)])
    cosine = float(shipped.embed([spoken])[0] @ vector)
    return hypothesis.compete([Rival(first, stop, spoken, cosine)])[0]


def test_a_rival_wins_just_where_the_search_would_choose_it_from_its_lexicon(shipped):
    draw, outcomes = random.Random(0), []
    for _ in range(100):
        new, old = draw.choice(["fifty", "sixteen", "faze"]), draw.choice(LEXICON.words)
        share, weights = draw.random(), SearchWeights(head=draw.choice([0.5, 1]))
        output = speech(np.array([[share, 1 - share]]) @ shipped.embed([new, old]))
        without = searching(shipped, LEXICON, weights)(output)
        within = searching(shipped, LEXICON.extended([new]), weights)(output)
        outcomes.append(within.transcript.text == new)
        assert (gain(without, shipped, 0, 1, new) > 0) == outcomes[-1]
    assert 20 < sum(outcomes) < 80


def test_a_trained_row_that_has_drifted_from_its_spelling_loses_no_word_to_a_rival(shipped):
    noise = np.random.default_rng(0).standard_normal((len(LEXICON.words) + 1, shipped.rows.dim))
    table = shipped.embed(LEXICON.words) + 1.5 * normalize(noise[1:])
    weights = {**shipped.rows.weights, "table": table, "unknown": noise[:1]}
    rows = StoredRows(weights, shipped.alphabet, "initialised", LEXICON.words)
    search = WordSearch(RowTables(LEXICON, rows, shipped.scale), SearchWeights())
    said = search(speech(shipped.embed(["sixty", "sixteen"])))
    assert said.transcript.words[0].text == "sixty"
    assert gain(said, shipped, 0, 1, "sixteen") < 0 < gain(said, shipped, 1, 2, "sixteen")


@pytest.mark.parametrize(("spelt", "wins"), [("fiffty", True), ("fifteen", False)])
def test_the_subword_layer_has_its_say(shipped, spelt, wins):
    """The head itself is torn between the two words."""
    ids = [PIECES.ids[f"▁{spelt[0]}"], *(PIECES.ids[letter] for letter in spelt[1:])]
    frames = [unit for each in ids for unit in (each, 0)]
    log_probs = log_softmax(6 * np.eye(len(PIECES.pieces), dtype=np.float32)[frames])
    output = speech(shipped.embed(["fifty", "fifteen"]).mean(0, keepdims=True), len(frames) - 1)
    search = searching(shipped, LEXICON, SearchWeights(0.5, subword=1.0, unlisted=2.0))
    hypothesis = search(output, Rescorer(PIECES, log_probs, np.arange(len(frames))))
    assert (gain(hypothesis, shipped, 0, 1, "fifty") > 0) == wins


def test_the_words_that_a_phrase_shares_with_the_speech_earn_it_nothing(shipped):
    hypothesis = searching(shipped, LEXICON, SearchWeights())(
        speech(shipped.embed(["phase", "fifteen", "six"]))
    )
    alone = gain(hypothesis, shipped, 1, 2, "fifty")
    assert gain(hypothesis, shipped, 0, 3, "phase fifty six") == pytest.approx(alone, abs=1e-3)
    assert alone < 0


def test_one_row_replaces_two_words_only_if_they_were_its_halves(shipped):
    search, row = searching(shipped, LEXICON, SearchWeights()), shipped.embed(["sixteen"])[0]
    six, five = shipped.embed(["six", "five"])
    halves, others = speech(np.array([0.6 * six, row - 0.6 * six])), speech(np.array([six, five]))
    halves.start_logits[2] = others.start_logits[2] = 1  # the second start is in doubt
    assert gain(search(halves), shipped, 0, 2, "sixteen") > 0
    assert gain(search(others), shipped, 0, 2, "sixteen") < 0


def test_a_word_that_was_taken_out_of_the_lexicon_comes_back_once_from_a_list(tiny):
    """This head holds a word over several frames, and without its row may write two others."""
    whole = wordctc.load(tiny).head.lexicon
    for word in whole.words:
        kept = [other for other in whole.words if other != word]
        (tiny / "lexicon.tsv.gz").write_bytes(Lexicon(kept, [*map(whole.zipf_of, kept)]).to_bytes())
        model, head = wordctc.load(tiny), wordctc.WordCTC.load(tiny)
        head.add_words([word])
        for text in HUMMED[:4]:
            assert word not in model.transcribe(hum(text), 16_000).text
            frames = torch.from_numpy(model.encoder.encode(hum(text))[0])
            for listed in (
                model.transcribe(hum(text), 16_000, add_words=[word]),
                head.decode(frames[None], torch.tensor([len(frames)]))[0],
            ):
                assert listed.text.count(word) == text.count(word)
                assert word in text or listed.text == text


def test_only_the_shipped_head_and_its_descendants_are_judged():
    head = wordctc.WordCTC.load()
    assert StoredHead().search().judged and head.search().judged
    weight = head.spoken.part.weight.data
    weight += 0.3 * weight.std() * torch.randn_like(weight)  # far more than fine-tuning moves it
    assert head.search().judged
    torch.manual_seed(0)
    config = replace(HeadConfig(), alphabet=head.config.alphabet)
    assert not wordctc.WordCTC(head.input_dim, ["a"], config, pretrained=True).search().judged
    for number in "1235":
        folder = ModelFolder(STORED_MODEL.with_name(f"model-{number}"))
        assert not StoredHead(folder).search().judged
