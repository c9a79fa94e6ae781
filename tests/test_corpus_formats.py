import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from miniatures import write

from wordctc.corpus.ctm import CtmWord, read_ctm
from wordctc.corpus.fields import read_table
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.corpus.stm import Segment, first_choice, read_stm
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.metrics.glm import Glm
from wordctc.transcript_files.scored import ScoredFile

characters = st.characters(codec="utf-8", exclude_characters="\ufffd")
names = st.text("abcÉ_-7", min_size=1, max_size=6)
times = st.integers(0, 10**7).map(lambda milliseconds: milliseconds / 1000)
texts = st.lists(names, max_size=4).map(" ".join)
utterances = st.builds(
    Utterance,
    id=st.text(characters, min_size=1),
    path=names.map(lambda name: Path("/audio files", name)),
    text=st.none() | st.text(characters),
    offset=times,
    duration=st.none() | times,
    channel=st.none() | st.integers(0, 3),
    speaker=st.none() | names,
    recording=st.none() | names,
    channel_name=st.none() | names,
    add_words=st.lists(names, max_size=2).map(tuple),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@settings(max_examples=40)
@given(st.lists(utterances, max_size=2, unique_by=lambda utterance: utterance.id))
def test_a_manifest_reads_back(folder, written):
    write_manifest(folder / "m.jsonl", written)
    assert read_manifest(folder / "m.jsonl") == written


def test_a_manifest_as_people_save_it(tmp_path):
    lines = [
        '{"audio_filepath": "a b.wav", "speaker": 19, "lang": "en", "text": null}',
        "",
        '  {"audio_filepath": "a b.wav", "offset": 2, "channel": 1}',
    ]
    assert read_manifest(write(tmp_path / "m.jsonl", "\ufeff" + "\r\n".join(lines))) == [
        Utterance("a b.wav", tmp_path / "a b.wav", speaker="19"),
        Utterance("a b.wav@2.0#1", tmp_path / "a b.wav", offset=2.0, channel=1),
    ]


def test_a_manifest_as_nemo_reads_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    for name in ("run.wav", "both.wav", "lists/both.wav"):
        write(tmp_path / name, "")
    lines = [
        {"audio_filename": "run.wav", "duration": 0},
        {"audio_filepath": "both.wav", "duration": 0.0, "offset": 2},
        {"audio_filepath": "~/a.wav", "duration": 1},
    ]
    path = write(tmp_path / "lists/m.jsonl", "\n".join(map(json.dumps, lines)))
    assert read_manifest(path) == [
        Utterance("run.wav", tmp_path / "run.wav"),
        Utterance("both.wav@2.0", tmp_path / "lists/both.wav", offset=2.0),
        Utterance("~/a.wav", tmp_path / "home/a.wav", duration=1.0),
    ]


def test_an_empty_stretch_is_not_written_as_the_whole_file(tmp_path):
    empty = Utterance("u", tmp_path / "a.wav", offset=1.0, duration=0.0)
    write_manifest(tmp_path / "m.jsonl", [empty])
    assert json.loads((tmp_path / "m.jsonl").read_text())["duration"] > 0
    assert read_manifest(tmp_path / "m.jsonl") == [empty]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"id": "first"}, "already used"),
        ({"audio_filepath": None}, 'no "audio_filepath"'),
        ({"audio_filepath": ""}, "must name a file"),
        ({"offset": "1.5"}, '"offset" must be a number'),
        ({"offset": 10**400}, '"offset" must be seconds'),
        ({"duration": float("nan")}, '"duration" must be seconds'),
        ({"channel": True}, '"channel" must be a whole number'),
        ({"channel": -1}, "counts from 0"),
        ({"add_words": "Traefik"}, '"add_words" must be a list'),
        ({"add_words": [1]}, "must be text"),
        ({"text": "\ud800"}, "cannot be read"),
    ],
)
def test_a_bad_manifest_line_is_named(tmp_path, fields, cause):
    lines = [{"id": "first", "audio_filepath": "a.wav"}, {"audio_filepath": "b.wav"} | fields]
    with pytest.raises(InputError, match=f"m.jsonl:2: .*{cause}"):
        read_manifest(write(tmp_path / "m.jsonl", "\n".join(map(json.dumps, lines))))


@given(st.builds(CtmWord, names, names, times, times, names, st.sampled_from([None, 0.0, 0.25])))
def test_a_ctm_line_reads_back(word):
    assert CtmWord.parse("", word.line()) == word


def test_spaces_in_a_name_do_not_break_a_ctm_line():
    assert CtmWord("my\tfirst call", "A", 1, 0.5, "hi").line() == "my_first_call A 1.000 0.500 hi"


@given(names, times, times, st.sampled_from(["", "<o,f0>"]), texts, st.sampled_from([" ", "\t "]))
def test_an_stm_line_reads_back(name, start, length, labels, text, space):
    line = space.join([name, "A", "sam", str(start), str(start + length), labels, text])
    assert Segment.parse("", line) == Segment("", name, "A", "sam", start, start + length, text)


def test_the_first_choice_of_a_reference():
    assert first_choice("it { { is / was } not / @ } { @ / a } (very) red") == "it is not very red"


@settings(max_examples=25)
@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.txt", "{0} {1}"),
        ("a.tsv", "{0}\t{1}"),
        ("a.csv", '{0};"{1}"'),
        ("a.trn", "{1} ({0})"),
        ("a.jsonl", '{{"id": "{0}", "text": "{1}"}}'),
    ],
)
@given(table=st.dictionaries(names, texts, max_size=3))
def test_transcripts_read_back(folder, name, line, table):
    path = write(folder / name, "\n".join(line.format(*row) for row in table.items()))
    assert ScoredFile(path).texts() == table


PIECES = [*'(){}[]"/,;\t\n*_', " ", " a", " 1", " -2", " nan", "=>", ";;\n", '{"id":', "null", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from(["x", "x.csv"]))
def test_any_text_is_read_or_refused_by_name(folder, text, name):
    path = write(folder / name, text)
    readers = [read_manifest, read_ctm, read_stm, read_table, Glm]
    for read in [*readers, lambda path: ScoredFile(path).texts()]:
        try:
            read(path)
        except InputError as error:
            assert str(error).startswith(f"{path}:") and "\n" not in str(error)
