import itertools
import json

import numpy as np
import pytest
import torch
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum, write_audio

import wordctc
from wordctc import audio
from wordctc.search import index as indexing
from wordctc.search.spans import Nearest, Spans
from wordctc.search.store import Indexed
from wordctc.search.units import Units

STORED = STORED_MODEL.parent

pytestmark = pytest.mark.usefixtures("lengthy")


@pytest.fixture
def folder(hummed, tmp_path):
    wordctc.build_index(hummed / "train.jsonl", tmp_path / "index", STORED / "model-2")
    return tmp_path / "index"


def ids(hits):
    return {hit.id for hit in hits}


@pytest.mark.parametrize("method", ["exact", "lsh", "compressed"])
def test_a_typed_word_is_found_where_it_is_said(folder, cli, method):
    out = cli("search", folder, "--text", "Fox", "--format", "jsonl", "--method", method).out
    hits = [json.loads(line) for line in out.splitlines()]
    assert list(hits[0]) == ["id", "start", "end", "score"]
    assert {hit["id"] for hit in hits[:2]} == {"u0", "u2"}
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    for a, b in itertools.combinations(hits, 2):
        assert a["id"] != b["id"] or a["end"] <= b["start"] or b["end"] <= a["start"]


def test_a_stretch_of_a_recording_finds_its_word_elsewhere(folder, hummed):
    hits = wordctc.Index(folder).search_audio(hummed / "1.wav", 1.0, 1.5, top=2)
    assert ids(hits) == {"u1", "u2"}


def test_a_phrase_longer_than_any_span_is_found_whole(folder, hummed):
    (hit,) = wordctc.Index(folder).search_audio(hummed / "3.wav", top=1)
    assert (hit.id, hit.score) == ("u3", pytest.approx(1, abs=0.01))
    assert hit.end - hit.start > 1.4


def test_an_embedder_with_no_recogniser_slides_windows(hummed, tmp_path):
    wordctc.build_index([hummed / "train.jsonl"], tmp_path / "index", STORED / "embedder-1")
    (hit,) = wordctc.Index(tmp_path / "index").search_audio(hummed / "1.wav", 1.0, 1.5, top=1)
    assert (hit.id, hit.start) == ("u1", pytest.approx(1.0, abs=0.1))


def test_what_recurs_is_listed_and_what_the_lexicon_lacks_is_proposed(hummed, tmp_path, cli):
    model = wordctc.load(STORED / "model-2")
    words = [word for word in model.head.lexicon.words if word != "home"]
    model.head.lexicon = type(model.head.lexicon).of(words)
    model.save(tmp_path / "model")
    cli("index", hummed / "train.jsonl", "--output", tmp_path / "i", "--model", tmp_path / "model")
    listed = cli("discover", tmp_path / "i", "--min-size", 2, "--propose", tmp_path / "new.txt")
    rows = [line.split("\t") for line in listed.out.splitlines()]
    assert ["2", "sings"] in [row[:2] for row in rows]
    assert (tmp_path / "new.txt").read_text() == "home\n"


def test_running_again_adds_only_what_is_new_and_names_what_fails(folder, hummed, tmp_path, cli):
    new = write_audio(tmp_path / "new.wav", hum("jay"))
    outcome = cli("index", hummed / "train.jsonl", new, "lost.wav", "--output", folder)
    assert outcome.status == 1
    assert "lost.wav" in outcome.err
    assert "1 added, 5 there already" in outcome.err
    assert ids(wordctc.Index(folder).search_text("jay", 3)) == {"u1", "u3", str(new)}

    write_audio(new, hum("sings"))
    assert wordctc.build_index(new, folder).added == [str(new)]
    assert str(new) not in ids(wordctc.Index(folder).search_text("jay", 2))


def test_a_run_that_dies_while_saving_loses_nothing_and_resumes(hummed, tmp_path, monkeypatch):
    from wordctc.search import store

    arguments, write = (hummed / "train.jsonl", tmp_path / "i", STORED_MODEL), store._write_contents

    def dying(folder, contents):
        if len(contents.shards) > 2:
            raise KeyboardInterrupt
        write(folder, contents)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(indexing, "SAVE_EVERY_SECONDS", -1)
        patch.setattr(store, "_write_contents", dying)
        wordctc.build_index(*arguments)
    report = wordctc.build_index(*arguments)
    assert (report.held, report.added) == (["u0", "u1"], ["u2", "u3", "u4"])
    assert len(wordctc.Index(tmp_path / "i").spans.sources) == len(HUMMED)


def test_bad_queries_and_indexes_get_one_line(folder, hummed, tmp_path, cli):
    def says(message, *arguments):
        outcome = cli(*arguments)
        assert outcome.status
        assert (message in outcome.err, outcome.err.count("\n")) == (True, 1), outcome.err

    search = "search", folder
    says("empty", *search, "--text", " ")
    says("the most is", *search, "--text", "fox " * 100)
    says("no speech", *search, "--audio", write_audio(tmp_path / "s.wav", np.zeros(16_000)))
    says("10 s at most", *search, "--audio", write_audio(tmp_path / "l.wav", hum("fox " * 30)))
    says("give one of", *search)
    says("another model", "index", hummed / "0.wav", "--output", folder, "--model", STORED_MODEL)
    says("not an index", "search", tmp_path, "--text", "fox")
    says("not an index", "index", hummed / "0.wav", "--output", tmp_path, "--model", STORED_MODEL)
    shard = next((folder / "shards").iterdir())
    shard.write_bytes(shard.read_bytes()[:-9] + b"different")
    says("damaged", *search, "--text", "fox")
    (folder / "index.json").write_text("{")
    says("damaged", "discover", folder)


def test_evaluation_sets_the_index_beside_plainer_searches(folder, hummed, cli):
    (folder / "words.txt").write_text("fox\nsings\n")
    reference = hummed / "train.jsonl"  # also the spoken queries: the tiny model needs sentences
    for asked, other in ((folder / "words.txt", "transcript"), (reference, "DTW")):
        table = cli("search", folder, "--evaluate", asked, "--reference", reference).out
        ours, theirs = (row.split(" | ") for row in table.splitlines()[2:])
        assert other in theirs[0]
        assert float(ours[2]) > 0.7  # P@N


@pytest.mark.parametrize("method", ["lsh", "compressed"])
def test_an_approximate_search_of_many_spans_finds_the_exact_best(method, monkeypatch):
    monkeypatch.setattr("wordctc.search.spans.MOST_EXACT_UNITS", 1000)  # so that it is cached
    torch.manual_seed(0)
    count = 12_000
    times = torch.arange(count).double()[:, None] + torch.tensor([0, 1])
    source = Indexed("a", "a.wav", 0.0, None, None, "", count)
    spans = Spans([([source], Units(torch.randn(count, 16), times, [""] * count))], 16, 3)
    queries = torch.nn.functional.normalize(torch.randn(20, 16))
    numbers, vectors = map(torch.cat, zip(*spans.numbered(), strict=True))
    best = spans.from_numbers(numbers[(queries @ vectors.T).argmax(dim=1)])
    found = Nearest(spans, method, method)(queries, 200)
    assert all(span in some.tolist() for span, some in zip(best.tolist(), found, strict=True))


def test_the_shipped_model_finds_a_word_that_it_could_not_spell(english, tmp_path):
    wordctc.build_index(SAMPLE, tmp_path / "index")
    index, heard = wordctc.Index(tmp_path / "index"), english.transcribe(SAMPLE).words
    (name,), (phrase,) = (index.search_text(t, 1) for t in ("Apixaban", "doctor switched her from"))
    assert (name.start, name.end) == pytest.approx((heard[7].start, heard[-3].end), abs=0.15)
    assert (phrase.start, phrase.end) == pytest.approx((heard[1].start, heard[4].end), abs=0.01)

    clip = write_audio(tmp_path / "clip.wav", audio.read(SAMPLE, heard[-2].start, 1.0))
    (ending,) = index.search_audio(clip, top=1)
    assert (ending.start, ending.end) == (heard[-2].start, heard[-1].end)
