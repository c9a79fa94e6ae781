import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from miniatures import tone, write, write_sphere

from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.failures import Failures
from wordctc.corpus.lhotse import read_lhotse
from wordctc.corpus.manifest import read_manifest


@pytest.fixture
def prepare(cli, tmp_path):
    """Run `prepare`, and give its outcome and the utterances that it wrote."""

    def run(corpus, source, *options):
        out = tmp_path / "out" / "m.jsonl"
        outcome = cli("prepare", corpus, source, out, *options)
        return outcome, read_manifest(out) if out.exists() else None

    return run


@pytest.fixture
def call(tmp_path):
    """Three seconds, with 400 Hz on the first channel and 1,000 Hz on the second."""
    return write_sphere(tmp_path / "audio" / "my call.SPH", tone(400, 3), tone(1000, 3))


def hertz(utterance):
    samples = utterance.read()
    return round(np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples))


def test_librispeech_names_what_is_missing_or_broken_and_does_the_rest(prepare, tmp_path):
    chapter = tmp_path / "dev" / "19" / "198"
    write(chapter / "19-198.trans.txt", "19-198-1 GOOD DAY\n19-198-2 LOST\n19-198-3 EMPTY\n")
    write(chapter / "._19-198.trans.txt", "\0")
    write(chapter / "19-198-3.flac", "")
    for number in (1, 4):
        write_sphere(chapter / f"19-198-{number}.flac", tone(400))
    outcome, [utterance] = prepare("librispeech", tmp_path / "dev")
    assert (utterance.id, utterance.text, utterance.speaker) == ("19-198-1", "GOOD DAY", "19")
    assert outcome.status == 1
    for cause in ("no audio for 19-198-2", "3.flac: the file is empty", "4.flac: no transcript"):
        assert cause in outcome.err


@pytest.mark.parametrize(
    ("corpus", "source"),
    [("librispeech", "LibriSpeech/train-clean-5/19"), ("stm", "harper-valley/ref.stm")],
)
def test_real_corpora(prepare, data, corpus, source):
    outcome, utterances = prepare(corpus, data / source)
    assert outcome.status == 0
    assert utterances[-1].text and len(utterances[-1].read()) > 1600


def test_kaldi_segments_speakers_and_sides(prepare, tmp_path, call):
    folder = tmp_path / "train"
    write(folder / "wav.scp", "c-A audio/my call.SPH\nc-B\taudio/my call.SPH\n")
    write(folder / "reco2file_and_channel", "c-A c A\nc-B c B\n")
    write(folder / "segments", "u1 c-A 0.5 1.5\nu2 c-B 2 -1\n")
    write(folder / "text", "u1 hello there\nu2\n")
    write(folder / "utt2spk", "u1 ann\nu2 bob\n")
    outcome, (first, second) = prepare("kaldi", folder)
    assert outcome.status == 0
    assert (first.text, first.speaker, first.offset, first.duration) == (
        "hello there",
        "ann",
        0.5,
        1,
    )
    assert (second.text, second.duration, second.recording, second.channel_name) == (
        "",
        None,
        "c",
        "B",
    )
    assert (hertz(first), hertz(second)) == (400, 1000)


def test_a_command_in_wav_scp_is_named_and_never_run(prepare, tmp_path, call):
    write(tmp_path / "wav.scp", f"a {call}\nb touch {tmp_path / 'ran'} |\nc gone.wav\n")
    write(tmp_path / "text", "a yes\nb no\nc no\nd no\n")
    outcome, utterances = prepare("kaldi", tmp_path)
    assert (outcome.status, [utterance.id for utterance in utterances]) == (1, ["a"])
    for cause in ("wav.scp:2: a command", "wav.scp:3: no such file", "text:4: d has no line"):
        assert cause in outcome.err
    assert not (tmp_path / "ran").exists()


def test_stm_utterances_give_a_ctm_that_scores_against_it(prepare, cli, tmp_path, call):
    stm = write(
        tmp_path / "ref.stm",
        ";; a comment\nmy_call 2 bob 1 2 <o> good day\nmy_call 1 ann 0 1 hello\n"
        "my_call 1 ann 1 2 ignore_time_segment_in_scoring\n",
    )
    outcome, utterances = prepare("stm", stm, "--audio", call.parent)
    assert (outcome.status, list(map(hertz, utterances))) == (0, [1000, 400])
    lines = [
        CtmWord(each.recording, each.channel_name, each.offset + 0.1, 0.1, word).line()
        for each in utterances
        for word in each.text.split()
    ]
    scored = json.loads(
        cli("score", stm, write(tmp_path / "h.ctm", "\n".join(lines)), "--json").out
    )
    assert (scored["words"], scored["wer"]) == (3, 0)


def test_stm_with_audio_beside_it(prepare, tmp_path):
    write_sphere(tmp_path / "talk.sph", tone(400))
    lines = "talk B ann 0 1 yes\ntalk B bob 0 1 no\ntalk B ann 5 6 late\ngone A ann 0 1 no\n"
    outcome, utterances = prepare("stm", write(tmp_path / "ref.stm", lines))
    assert [(each.text, each.channel) for each in utterances] == [("yes", None), ("no", None)]
    assert outcome.status == 1
    assert "ref.stm:3: starts at 5 s" in outcome.err and "no audio for gone" in outcome.err


def cut(path, **changes):
    source = {"type": "file", "channels": [0, 1], "source": str(path)}
    supervision = {"id": "s", "start": -0.25, "duration": 1, "channel": 1, "text": "hi"}
    return {
        "id": "c",
        "start": 1.0,
        "duration": 2.0,
        "channel": 1,
        "supervisions": [supervision],
        "recording": {"id": "r", "sources": [source], "transforms": [{"name": "Resample"}]},
        "type": "MonoCut",
    } | changes


def test_lhotse_cuts(prepare, tmp_path, call):
    command = {"sources": [{"type": "command", "channels": [1], "source": "cat x"}]}
    cuts = [
        cut(call),
        cut(call, id="again"),
        cut(call, id="bare", supervisions=[], channel=0),
        cut(call, type="MixedCut"),
        cut(call, recording=command),
        cut(call, recording={"transforms": [{"name": "Speed"}]}),
    ]
    path = tmp_path / "cuts.jsonl.gz"
    path.write_bytes(gzip.compress("\n".join(map(json.dumps, cuts)).encode()))
    outcome, (spoken, bare) = prepare("lhotse", path)
    assert (spoken.id, spoken.offset, spoken.text, hertz(spoken)) == ("s", 0.75, "hi", 1000)
    assert (bare.id, bare.duration, bare.text, hertz(bare)) == ("bare", 2, None, 400)
    assert outcome.status == 1
    for cause in (":4: a MixedCut", ":5: the audio is a command", ":6: Speed changes"):
        assert cause in outcome.err


@pytest.fixture(scope="module")
def stereo(tmp_path_factory):
    return write_sphere(tmp_path_factory.mktemp("cuts") / "a.sph", tone(400, 3), tone(1000, 3))


@settings(max_examples=60)
@given(
    key=st.sampled_from(list(cut(""))),
    value=st.sampled_from([None, -1, 10**400, 0.5, "x", [], [0, 5], [{}], {}, {"sources": [{}]}]),
)
def test_a_damaged_cut_is_read_or_named(stereo, key, value):
    path = write(stereo.with_name("cuts.jsonl"), json.dumps(cut(stereo, **{key: value})))
    failures = Failures()
    assert len(read_lhotse(path, failures)) + len(failures) == 1


@pytest.mark.parametrize("corpus", ["librispeech", "kaldi", "stm", "lhotse"])
def test_a_missing_source_is_one_line_and_writes_nothing(prepare, tmp_path, corpus):
    outcome, utterances = prepare(corpus, tmp_path / "nowhere")
    assert (outcome.status, utterances) == (1, None)
    assert "nowhere" in outcome.err and outcome.err.count("\n") == 1


def test_the_source_is_never_overwritten(cli, tmp_path):
    stm = write(tmp_path / "ref.stm", "talk 1 ann 0 1 yes\n")
    assert cli("prepare", "stm", stm, stm).status == 2
