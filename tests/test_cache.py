"""The cache and model folders, when disks fill, files rot and processes race or die."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sounds import HUMMED, STORED_MODEL, hum, write_audio

import wordctc
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.features import Features
from wordctc.encoders.frame_cache import cached_frames
from wordctc.model import folder as folders
from wordctc.runtime.cache import cached
from wordctc.text.wordlist import Entry


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def long_lists(monkeypatch):
    monkeypatch.setattr("wordctc.vocabulary.tables.EXACT_UP_TO", 2)


def test_what_went_unused_for_longest_makes_room(cache):
    made = []
    for age, name in enumerate("abacd"):
        make = lambda name=name: made.append(name) or 40 * name  # noqa: E731
        cached(f"x/{name}", make, lambda text, path: path.write_text(text), Path.read_text, 130)
        os.utime(cache / "x" / name, (age, age))
    assert made == list("abcd")
    assert sorted(path.name for path in cache.glob("x/[a-z]")) == list("acd")


@pytest.mark.parametrize("damage", [b"", b"junk", None])
def test_damaged_rows_and_frames_are_made_again(cache, long_lists, tiny, hummed, damage):
    def work():
        frames = cached_frames(Features("mfcc"), Utterance("", hummed / "0.wav"))
        return frames.hidden, wordctc.load(tiny).transcribe(hummed / "0.wav").text

    before, _ = work()
    files = {path: path.read_bytes() for path in cache.rglob("*.safetensors")}
    assert {path.relative_to(cache).parts[0] for path in files} == {"frames", "rows"}
    for path, content in files.items():
        path.write_bytes(content[:-9] if damage is None else damage)
    after, text = work()
    assert np.array_equal(before, after)
    assert text == HUMMED[0]
    assert all(path.read_bytes() == content for path, content in files.items())


def test_a_cache_that_cannot_be_written_costs_one_notice(cache, long_lists, cli, tiny, hummed):
    cache.write_text("a file, where a folder should be")
    outcome = cli("transcribe", hummed / "0.wav", "--model", tiny)
    assert (outcome.status, outcome.out) == (0, HUMMED[0] + "\n")
    assert ["WORDCTC_CACHE" in line for line in outcome.err.splitlines()] == [True]


def test_two_runs_that_add_to_one_model_lose_no_word(spawn, cli, tiny, tmp_path):
    runs = []
    with folders.editing(tiny):
        for word in ("Jaye", "Foxx"):
            (tmp_path / word).write_text(word)
            options = "--model", tiny, "--output", tiny, "--overwrite"
            runs.append(spawn("vocab", "add", tmp_path / word, *options))
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(cli("vocab", "list", "--model", tiny).out.split()) == ["Foxx", "Jaye"]


@pytest.mark.parametrize("renames", range(7))
def test_a_model_that_is_being_replaced_is_the_old_or_the_new(tiny, monkeypatch, renames):
    old, new = wordctc.load(tiny), wordctc.load(STORED_MODEL.with_name("model-2"))
    rename, left = Path.replace, iter(range(renames))

    def dying(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        with pytest.raises(KeyboardInterrupt):
            new.save(tiny, overwrite=True)
            raise KeyboardInterrupt
    assert wordctc.load(tiny).files() == (new if renames else old).files()
    old.save(tiny, overwrite=True)
    assert wordctc.load(tiny).files() == old.files()


def test_a_reader_never_sees_half_of_each_model(tiny):
    models = wordctc.load(tiny), wordctc.load(STORED_MODEL.with_name("model-2"))
    whole = [model.files() for model in models]
    with ThreadPoolExecutor(1) as pool:
        saves = [pool.submit(folders.save_model, tiny, files, True) for files in 40 * whole]
        while not saves[-1].done():
            assert wordctc.load(tiny).files() in whole
    assert not any(save.exception() for save in saves)


def test_an_edit_that_names_no_model_keeps_what_its_folder_held(cli, tiny, tmp_path):
    weights, place = (tiny / folders.HEAD).read_bytes(), ("--output", tiny, "--overwrite")
    (tmp_path / "both").write_text("Jaye\nFoxx")
    (tmp_path / "one").write_text("Foxx")
    clip = write_audio(tmp_path / "clip.wav", hum("fox"))
    assert cli("vocab", "teach", "Phox", clip, *place).status == 0
    (taught,) = wordctc.load(tiny).head.added
    assert cli("vocab", "add", tmp_path / "both", *place).status == 0
    assert cli("vocab", "remove", tmp_path / "one", *place).status == 0
    assert list(wordctc.load(tiny).head.added) == [taught, Entry("Jaye")]
    assert (tiny / folders.HEAD).read_bytes() == weights
