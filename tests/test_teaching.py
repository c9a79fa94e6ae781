"""Adding a word by saying it, on real speech."""

import numpy as np
import pytest
from refusals import REFUSED
from sounds import SAMPLE, STORED_MODEL, hum, write_audio

import wordctc
from wordctc import audio
from wordctc.runtime.hub import EncoderUnavailableError

SENTENCE = "the doctor switched her from aspirin to {} last week"


@pytest.fixture
def model(english):
    """The shipped model, for a test to add words to."""
    yield english
    english.remove_words(list(english.head.added))


@pytest.fixture(scope="module")
def clips(data):
    return {folder.name: sorted(folder.iterdir()) for folder in (data / "wake-words").iterdir()}


@pytest.fixture(scope="module")
def times(english):
    return {
        word.text: (word.start, word.end)
        for word in english.transcribe(SAMPLE, add_words=["apixaban"]).words
    }


def test_a_word_is_found_in_other_voices_and_nowhere_else(model, clips):
    weights = model.head.content()
    assert model.teach("Xqzvk", clips["snowboy"][:3]).added == ["Xqzvk"]
    found = [model.transcribe(clip).text == "Xqzvk" for clip in clips["snowboy"][3:13]]
    assert sum(found) >= 8
    for other in (SAMPLE, *clips["jarvis"][:2], *clips["view-glass"][:2]):
        assert "Xqzvk" not in model.transcribe(other).text
    assert model.head.content() == weights


def test_a_phrase_is_found_where_only_some_of_its_words_were_heard(model, clips):
    model.teach("Xqzvk", clips["view-glass"][:3])
    words = [word for clip in clips["view-glass"][3:] for word in model.transcribe(clip).words]
    heard = [word.heard for word in words if word.added]
    assert len(heard) >= 34
    assert any(text != "view glass" and "glass" in text.split() for text in heard)


def test_a_stretch_is_taught_saved_listed_and_removed(english, times, cli, tmp_path):
    start, end = times["apixaban"]
    folder = tmp_path / "model"
    taught = cli(
        "vocab", "teach", "Эликвис", SAMPLE, "--start", start, "--end", end, "--output", folder
    )
    assert (taught.status, taught.out.split("\t")[:2]) == (0, ["taught", "Эликвис"])
    assert cli("transcribe", SAMPLE, "--model", folder).out.strip() == SENTENCE.format("Эликвис")
    listed = cli("vocab", "list", "--model", folder).out
    assert listed.startswith("Эликвис = ")
    (tmp_path / "w.txt").write_text(listed)
    cli("vocab", "remove", tmp_path / "w.txt", "--model", folder, "--output", folder, "--overwrite")
    assert not wordctc.load(folder).head.added


def test_a_loosely_marked_stretch_leaves_out_the_word_beside_it(model, times):
    model.teach("Xqzvk", (SAMPLE, times["apixaban"][0], times["last"][1] - 0.1))
    assert model.transcribe(SAMPLE).text == SENTENCE.format("Xqzvk")


def test_typing_a_taught_word_again_keeps_its_sound(model, times):
    model.teach("Xqzvk", (SAMPLE, *times["apixaban"]))
    model.add_words(["Xqzvk :1"])
    assert model.transcribe(SAMPLE).text == SENTENCE.format("Xqzvk")


def test_samples_and_bytes_teach_as_their_file_does(model, clips):
    path, sounds = clips["jarvis"][0], []
    for clip, rate in ((path, None), (path.read_bytes(), None), ([audio.read(path)], 16_000)):
        model.teach("Xqzvk", clip, rate)
        sounds += [entry.sound for entry in model.head.added]
    assert sounds[0] == sounds[1] == sounds[2]


def test_each_bad_clip_is_named_with_its_fault(model, clips, times, tmp_path):
    silent = write_audio(tmp_path / "silent.wav", np.zeros(16_000))
    long = write_audio(tmp_path / "long.wav", np.tile(audio.read(SAMPLE), 6))
    for given, cause in [
        (silent, "silent.wav: no word was heard"),
        (SAMPLE, "sample.flac: it is a whole sentence, 'the doctor"),
        (long, "long.wav: over 15 s"),
        ([clips["jarvis"][0], clips["snowboy"][0]], "the clips disagree"),
        ((SAMPLE, *times["doctor"]), "sounds like the everyday 'doctor'"),
        ((SAMPLE, 2.0, 1.0), "before its end"),
        ([], "expected 1 to 100 clips"),
    ]:
        with pytest.raises(wordctc.InputError, match=cause):
            model.teach("Xqzvk", given)
    assert not model.head.added


def test_one_odd_clip_among_several_is_left_out(model, clips, caplog):
    model.teach("Xqzvk", [*clips["snowboy"][:3], clips["jarvis"][0]])
    assert "00.opus sounds like" in caplog.text
    assert "Xqzvk" not in model.transcribe(clips["jarvis"][0]).text


def test_a_boost_insists_on_an_everyday_word(model, times):
    model.teach("Doktor :0", (SAMPLE, *times["doctor"]))
    assert model.transcribe(SAMPLE).text.startswith("the Doktor switched")


@pytest.fixture(scope="module")
def tdt(downloads):
    try:
        (model := wordctc.load("nvidia/parakeet-tdt-0.6b-v3")).transcribe(SAMPLE)
    except EncoderUnavailableError as error:
        pytest.skip(REFUSED + str(error))
    return model


def test_tdt_is_taught_by_the_spellings_and_the_phones_that_it_hears(tdt, clips, tmp_path):
    tdt.teach("Xqzvk", clips["snowboy"][:3])  # it writes two of these in Cyrillic if left to itself
    (entry,) = tdt.head.added
    assert any(form.startswith("/S N ") for form in entry.sounds_like)
    tdt.save(tmp_path / "model")
    assert list(wordctc.load(tmp_path / "model").head.added) == [entry]
    assert all(tdt.transcribe(clip).text.strip(".") == "Xqzvk" for clip in clips["snowboy"][9:12])
    for other in (SAMPLE, clips["jarvis"][0]):
        assert "Xqzvk" not in tdt.transcribe(other).text
    tdt.remove_words("Xqzvk")


def test_tdt_is_taught_a_stretch_without_its_neighbours_and_no_everyday_word(tdt, times):
    tdt.teach("Xqzvk", (SAMPLE, *times["apixaban"]))
    assert tdt.transcribe(SAMPLE).text.lower() == SENTENCE.format("xqzvk") + "."
    phones = [form for form in next(iter(tdt.head.added)).sounds_like if form[0] == "/"]
    assert [len(form.split()) for form in phones] == [pytest.approx(9, abs=1)]
    tdt.remove_words("Xqzvk")
    with pytest.raises(wordctc.InputError, match="the everyday 'doctor'"):
        tdt.teach("Xqzvk", (SAMPLE, *times["doctor"]))


def test_a_taught_word_survives_further_training(tiny, hummed, cli, tmp_path):
    model = wordctc.load(tiny)
    fox = model.transcribe(hummed / "0.wav").words[1]
    model.teach("Zorro :0", (hummed / "0.wav", fox.start, fox.end))
    model.save(tmp_path / "taught")
    recipe = {"init": tmp_path / "taught", "train": hummed / "train.jsonl", "steps": 60}
    (tmp_path / "r.yaml").write_text("".join(f"{key}: {value}\n" for key, value in recipe.items()))
    assert cli("train", tmp_path / "r.yaml", "--output", tmp_path / "trained").status == 0
    trained = wordctc.load(tmp_path / "trained")
    assert trained.transcribe(hum("red fox runs"), 16_000).text == "red Zorro runs"


def test_the_stored_model_with_a_taught_word_opens():
    model = wordctc.load(STORED_MODEL.with_name("model-4-taught"))
    assert model.transcribe(hum("fox sings"), 16_000).text == "Zorro sings"
