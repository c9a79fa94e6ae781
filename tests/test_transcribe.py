import json
import shutil

import numpy as np
import pytest
from sounds import HUMMED, STORED_MODEL, hum, write_audio

import wordctc

# Eight words teach no spelling, so the tiny model cannot tell what a new one sounds like.
EXACT_ONLY = ("--boost", -50)


@pytest.fixture
def transcribe(cli, tiny, hummed, monkeypatch):
    monkeypatch.chdir(hummed)
    return lambda *arguments: cli("transcribe", "--model", tiny, *arguments)


def test_one_file_gives_its_text_and_more_give_ids(transcribe):
    assert transcribe("0.wav").out == "red fox runs\n"
    assert transcribe("./0.wav", "2.wav").out == "./0.wav\tred fox runs\n2.wav\tfox sings\n"
    assert transcribe(".").out.splitlines() == [f"./{i}.wav\t{t}" for i, t in enumerate(HUMMED)]
    assert transcribe("train.jsonl").out.splitlines() == [
        f"u{i}\t{t}" for i, t in enumerate(HUMMED)
    ]


def test_a_bad_file_is_named_and_the_others_are_done(transcribe, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "broken.mp3").write_text("not audio")
    bad = [tmp_path / name for name in ("missing.wav", "empty.wav", "broken.mp3", "no.jsonl")]
    outcome = transcribe(*bad, "0.wav")
    assert (outcome.status, outcome.out) == (1, "0.wav\tred fox runs\n")
    assert len(outcome.err.splitlines()) == len(bad)
    assert all(str(path) in outcome.err for path in bad)


def test_a_run_that_fails_leaves_the_old_output(transcribe, tmp_path):
    (tmp_path / "out.txt").write_text("earlier")
    assert transcribe("missing.wav", "--output", tmp_path / "out.txt").status == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("samples", [np.zeros(80_000), np.ones(40) / 2])
def test_silent_or_tiny_audio_gives_empty_text(transcribe, tmp_path, samples):
    outcome = transcribe(write_audio(tmp_path / "a.wav", samples))
    assert (outcome.status, outcome.out, outcome.err) == (0, "\n", "")


def test_times_are_those_of_the_recording(transcribe, tmp_path):
    speech = hum("red fox runs")
    write_audio(tmp_path / "call.wav", np.concatenate([np.zeros(16_000 * 40), speech]))
    line = {"audio_filepath": "call.wav", "offset": 40, "recording": "rec", "channel_name": "B"}
    (tmp_path / "m.jsonl").write_text(json.dumps(line))
    record = json.loads(transcribe(tmp_path / "m.jsonl", "--format", "jsonl").out)
    assert [word["text"] for word in record["words"]] == record["text"].split() == HUMMED[0].split()
    times = [word[edge] for word in record["words"] for edge in ("start", "end")]
    bounded = [40, *times, 40.01 + len(speech) / 16_000]
    assert bounded == sorted(bounded)
    assert all(0.5 < word["confidence"] <= 1 for word in record["words"])
    ctm = [
        line.split()
        for line in transcribe(tmp_path / "m.jsonl", "--format", "ctm").out.splitlines()
    ]
    assert [(r, c, float(start)) for r, c, start, *_ in ctm] == [
        ("rec", "B", t) for t in times[::2]
    ]


def test_split_channels_are_labelled(transcribe, tmp_path):
    first, second = hum("red fox runs"), hum("fox sings")
    sides = np.stack([np.pad(first, (0, len(second))), np.pad(second, (len(first), 0))], axis=1)
    path = write_audio(tmp_path / "call.wav", sides)
    lines = transcribe(path, "--channels", "split").out.splitlines()
    assert [line[:3] for line in lines] == ["A: ", "B: "]
    words = json.loads(transcribe(path, "--channels", "split", "--format", "jsonl").out)["words"]
    assert {word["channel"] for word in words} == {0, 1}
    assert "mixing channels that differ" in transcribe(path).err


def test_a_beam_lists_its_best(transcribe):
    record = json.loads(transcribe("0.wav", "--beam", 3, "--format", "jsonl").out)
    scores = [other["score"] for other in record["nbest"]]
    assert record["nbest"][0]["text"] == record["text"] == "red fox runs"
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)


def test_added_words_come_out_as_typed_and_only_where_they_were_added(transcribe, hummed, tmp_path):
    (tmp_path / "words.txt").write_bytes(
        "\ufeff# names\r\nRød Føx = red fox\r\n\r\n北京\r\n".encode()
    )
    outcome = transcribe("0.wav", "--words", tmp_path / "words.txt", *EXACT_ONLY)
    assert outcome.out == "Rød Føx runs\n"
    assert "1 in use, 0 ignored, 1 refused" in outcome.err
    line = {"audio_filepath": str(hummed / "2.wav")}
    lines = [line | {"id": "a", "add_words": ["FOX :1"]}, line | {"id": "b"}]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert transcribe(tmp_path / "m.jsonl").out == "a\tFOX sings\nb\tfox sings\n"


@pytest.mark.parametrize(
    "options",
    [
        ["--boost", "3"],
        ["--boost", "nan"],
        ["--explain"],
        ["--lm-weight", "1"],
        ["--no-rescore"],
        ["--format", "srt", "1.wav"],
        ["--output", "0.wav"],
        ["--device", "cuda:99"],
    ],
)
def test_an_option_that_cannot_work_is_refused(transcribe, options):
    outcome = transcribe("0.wav", *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_python_takes_paths_and_arrays(tiny, hummed):
    model = wordctc.load(tiny)
    assert model.transcribe(str(hummed / "1.wav")).text == HUMMED[1]
    assert model.transcribe(hum(HUMMED[1]), sample_rate=16_000).text == HUMMED[1]
    assert model.transcribe(hummed / "2.wav", add_words=["Fox :1"]).text == "Fox sings"
    assert model.transcribe(hummed / "2.wav").text == "fox sings"
    with pytest.raises(wordctc.InputError, match="sample_rate"):
        model.transcribe(hum("fox"))


def test_python_takes_bytes_and_file_objects(tiny, hummed):
    model, path = wordctc.load(tiny), hummed / "1.wav"
    with open(path, "rb") as file:
        assert (
            model.transcribe(file) == model.transcribe(path.read_bytes()) == model.transcribe(path)
        )
    with pytest.raises(wordctc.InputError, match="the bytes: cannot read audio"):
        model.transcribe(b"not audio")
    with open(path, encoding="utf-8") as text, pytest.raises(wordctc.InputError, match="'rb'"):
        model.transcribe(text)


@pytest.mark.parametrize("kind", [np.ndarray.tolist, np.int16, np.int32, np.int64])
def test_16_bit_samples_are_heard_in_any_integers(tiny, kind):
    samples = (32767 * hum(HUMMED[1])).astype(np.int16)
    assert wordctc.load(tiny).transcribe(kind(samples), 16_000).text == HUMMED[1]


def test_python_splits_channels_and_writes_subtitles_as_the_command_does(
    transcribe, tiny, tmp_path
):
    first, second = hum("red fox runs"), hum("fox sings")
    sides = np.stack([np.pad(first, (0, len(second))), np.pad(second, (len(first), 0))], axis=1)
    model, path = wordctc.load(tiny), write_audio(tmp_path / "call.wav", sides)
    result = model.transcribe(path.read_bytes(), channels="split")
    assert [word.channel for word in result.words] == [
        channel for channel, side in enumerate(result.sides) for _ in side.words
    ]
    assert model.transcribe(sides, 16_000, channels="split").text == result.text != ""
    for format, write in (("srt", wordctc.to_srt), ("vtt", wordctc.to_vtt)):
        assert write(result) == transcribe(path, "--channels", "split", "--format", format).out


def test_results_come_as_they_are_done(tiny, hummed, tmp_path):
    late, faults = tmp_path / "late.wav", []
    inputs = [hummed / "0.wav", tmp_path / "missing.wav", late]
    results = wordctc.load(tiny).transcribe_all(inputs, on_error=faults.append)
    assert (next(results).transcript.text, faults) == (HUMMED[0], [])
    write_audio(late, hum(HUMMED[1]))
    assert [(result.id, result.transcript.text) for result in results] == [(str(late), HUMMED[1])]
    assert ["missing.wav" in fault for fault in faults] == [True]


def test_vocab_adds_lists_and_removes(cli, tiny, hummed, tmp_path):
    words, saved = tmp_path / "words.txt", tmp_path / "model"
    words.write_text('Jaye = jay :2\n"Quixotic,Ltd"\n???\n')
    added = cli("vocab", "add", words, "--model", tiny, "--output", saved)
    assert added.status == 1
    outcomes = [line.split("\t")[:2] for line in added.out.splitlines()]
    assert outcomes == [["added", "Jaye"], ["added", "Quixotic,Ltd"], ["refused", "???"]]
    assert (saved / "head.safetensors").read_bytes() == (tiny / "head.safetensors").read_bytes()
    assert cli("vocab", "list", "--model", saved).out.endswith('Jaye = jay :2\n"Quixotic,Ltd"\n')
    heard = cli("transcribe", hummed / "1.wav", "--model", saved, *EXACT_ONLY)
    assert heard.out == "blue Jaye sings\n"
    assert cli("vocab", "near", "Fox", "--model", saved, "--top", 1).out == "fox\t1.000\n"

    words.write_text("jaye")
    removal = "vocab", "remove", words, "--model", saved, "--output", saved
    assert "a model is there already" in cli(*removal).err
    assert cli(*removal, "--overwrite").out == "removed\tJaye\n"
    assert cli("vocab", "list", "--model", saved).out == '"Quixotic,Ltd"\n'


def test_a_stored_model_keeps_its_added_words(cli):
    assert cli("vocab", "list", "--model", STORED_MODEL).out == "Nguyễn = win, new yen :-9\n"


def test_saving_never_replaces_other_files(tiny, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(wordctc.InputError, match="not a model"):
        wordctc.load(tiny).save(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", '{"format": 99}', "its format is 99"),
        ("config.json", "[", "config.json"),
        ("head.safetensors", "junk", "head.safetensors"),
        ("lexicon.tsv.gz", "junk", "lexicon.tsv.gz"),
        ("added.jsonl", "{}", "added.jsonl"),
    ],
)
def test_a_damaged_model_gets_one_line(cli, tiny, tmp_path, name, content, message):
    shutil.copytree(tiny, tmp_path / "model")
    (tmp_path / "model" / name).write_text(content)
    outcome = cli("vocab", "list", "--model", tmp_path / "model")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err
