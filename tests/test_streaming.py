"""`Recognizer.stream`, on the tiny model that understands humming, and on the real one."""

import itertools
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import HUMMED, SAMPLE, STORED_MODEL, hum, pcm, phrases

import wordctc
from wordctc import audio
from wordctc.audio.chunks import speech_chunks
from wordctc.audio.conversion import Converter
from wordctc.audio.endpoints import Endpointer
from wordctc.recognition import chunk, streaming
from wordctc.recognition.decoder import Decoder
from wordctc.vocabulary.hypothesis import Hypothesis, heard_in
from wordctc.vocabulary.vocabulary import Vocabulary

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.usefixtures("lengthy")


@pytest.fixture(scope="module")
def model():
    model = wordctc.load(STORED_MODEL)
    model.remove_words(list(model.head.added))
    return model


def fed(session, samples, size=1600):
    """Each update, after the seconds at 16 kHz that had been fed when it came."""
    timed = [
        ((first + size) / 16_000, update)
        for first in range(0, len(samples), size)
        for update in session.feed(samples[first : first + size])
    ]
    return timed + [(np.inf, update) for update in session.finish()]


def finals(timed):
    return [update for _, update in timed if update.final]


@pytest.fixture
def clock(monkeypatch):
    """Makes each encoding seem to take so many seconds, and everything else none."""
    now, encode = [0.0], chunk.encode_chunk

    def set_cost(seconds):
        def timed(*arguments):
            now[0] += seconds
            return encode(*arguments)

        monkeypatch.setattr(chunk, "encode_chunk", timed)
        return now

    monkeypatch.setattr(streaming, "perf_counter", lambda: now[0])
    return set_cost


def test_each_phrase_is_provisional_and_then_final_soon_after_its_pause(model, clock):
    timed = fed(model.stream(), phrases(HUMMED))
    assert [update.text for update in finals(timed)] == HUMMED
    ends = np.cumsum([len(phrases([text])) for text in HUMMED]) / 16_000
    came = [seconds for seconds, update in timed if update.final]
    assert all(end - 1 < seconds < end for seconds, end in zip(came, ends, strict=True))
    assert [key for key, _ in itertools.groupby(u.final for _, u in timed)] == [False, True] * 5
    starts = [word.start for update in finals(timed) for word in update.words]
    assert starts == sorted(starts)
    assert finals(timed)[-1].words[0].start == pytest.approx(ends[-2] + 0.16, abs=0.3)


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("sizes", [[201], [1, 30_000, 7], [3200]])
def test_final_words_do_not_depend_on_the_blocks(model, rate, sizes):
    content = pcm(phrases(HUMMED[:2], rate))
    whole, cut, edges = model.stream(rate), model.stream(rate), np.cumsum([0, *sizes * 3000])
    blocks = filter(None, (content[first:stop] for first, stop in itertools.pairwise(edges)))
    updates = [update for block in blocks for update in cut.feed(block)]
    expected = whole.feed(content, provisional=False) + whole.finish()
    assert [update for update in updates + cut.finish() if update.final] == expected
    assert [bool(update.words) for update in expected] == [True, True]


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 48_000])
def test_converting_in_blocks_gives_what_converting_at_once_does(rate):
    samples = hum("red fox", rate)
    converter = Converter(rate)
    parts = [converter.feed(block) for block in np.array_split(samples, 37)]
    expected = audio.read(audio.source_of(samples, rate))
    np.testing.assert_allclose(np.concatenate([*parts, converter.flush()]), expected, atol=1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.float64),
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**31).astype(np.int32),
        lambda x: (x * 2**15).astype(int).tolist(),
        lambda x: x[:, None],
        lambda x: x[None],
        lambda x: np.stack([x, -x], axis=1),
    ],
)
def test_samples_may_be_of_any_usual_type_and_shape(convert):
    samples, converter = hum("red fox"), Converter(16_000)
    parts = [converter.feed(convert(block)) for block in np.array_split(samples, 9)]
    np.testing.assert_allclose(np.concatenate([*parts, converter.flush()]), samples, atol=1e-4)


def test_what_is_not_audio_is_refused_and_the_session_goes_on(model):
    with pytest.raises(wordctc.InputError, match="4,000 to 384,000 Hz, not 16"):
        model.stream(16)
    session = model.stream()
    for block in ("talk.wav", np.zeros((40, 40)), np.zeros(9, np.uint8), None):
        with pytest.raises(wordctc.InputError, match="expected floats or signed integers"):
            session.feed(block)
    assert session.feed([]) == session.feed(b"") == session.feed([np.nan, np.inf]) == []
    assert [update.text for update in finals(fed(session, hum("fox sings")))] == ["fox sings"]


class Onsets:
    """An encoder whose one feature marks where a hummed word begins, and a decoder for it."""

    frame_seconds = 0.01

    def __init__(self, has_ctc):
        self.subwords = object() if has_ctc else None

    def encode(self, samples):
        loud = samples.reshape(-1, 160).std(axis=1) > 0.05
        after_gap = np.convolve(loud, [0, *[1] * 10])[: len(loud)] == 0
        return (loud & after_gap)[:, None], None

    def decode(self, frames, language):
        times = frames.times[frames.hidden[:, 0]].tolist()
        return wordctc.Transcript(tuple(wordctc.Word("la", t - 0.02, t + 0.1, 1.0) for t in times))


@pytest.mark.parametrize("has_ctc", [True, False])
def test_with_no_pause_each_word_is_final_once_and_within_fifteen_seconds(clock, has_ctc):
    words, encoder = " ".join(HUMMED * 6).split(), Onsets(has_ctc)
    backend = SimpleNamespace(encoder=encoder, prepare=lambda: None, phones=None)
    backend.recognize = lambda *arguments: Hypothesis(encoder.decode(*arguments))
    session = streaming.Session(lambda _: Decoder(backend, Vocabulary(None)), None, 16_000)
    timed = fed(session, hum(" ".join(words)))
    delays = [s - u.words[0].start for s, u in timed if u.final and s < np.inf]
    assert len(delays) >= 3
    assert max(delays) <= 15.1
    begins = np.cumsum([0.16, *(0.16 + 0.08 * len(word) for word in words[:-1])])
    starts = [word.start for update in finals(timed) for word in update.words]
    np.testing.assert_allclose(starts, begins, atol=0.03)
    for _, update in timed:  # provisional words, too, are neither lost nor doubled
        starts = [word.start for word in update.words]
        first = np.abs(begins - starts[0]).argmin()
        np.testing.assert_allclose(starts, begins[first : first + len(starts)], atol=0.03)


@pytest.mark.parametrize(("before", "after"), [(0.96, 1.04), (1.04, 0.96)])
def test_a_word_that_moves_across_a_seam_is_written_once(before, after):
    def decode(middle, frames, language):
        starts = {"earlier": 0.5, "middle": middle, "following": 1.5}.items()
        inside = ((text, t) for text, t in starts if frames.times[0] <= t <= frames.times[-1])
        words = tuple(wordctc.Word(text, t, t + 0.2, 1.0) for text, t in inside)
        return Hypothesis(wordctc.Transcript(words))

    def backend(middle):
        return SimpleNamespace(encoder=Onsets(has_ctc=True), recognize=partial(decode, middle))

    (sound,) = speech_chunks([hum("red fox runs home")])
    first, history = chunk.recognize_chunk(backend(before), sound, chunk.History(), stop=1.0)
    second, _ = chunk.recognize_chunk(backend(after), sound, history)
    assert f"{heard_in(first).text} {heard_in(second).text}" == "earlier middle following"


def test_a_far_quieter_speaker_is_not_taken_for_a_pause():
    speech = audio.read(SAMPLE)[4000:-4000]
    assert Endpointer().feed(np.concatenate([speech, speech / 30, speech])) == []


def test_phrases_make_up_the_whole_stream():
    samples = np.concatenate([phrases(HUMMED), np.zeros(400_000, "f"), hum(" ".join(HUMMED * 3))])
    endpointer = Endpointer()
    cut = [*endpointer.feed(samples), endpointer.flush()]
    parts = [each.samples[: round(16_000 * (each.stop - each.start))] for each in cut]
    np.testing.assert_array_equal(np.concatenate(parts), samples)
    assert 14.9 <= max(len(phrase.samples) for phrase in cut) / 16_000 <= 15


@pytest.mark.parametrize("level", [0, 0.01])
def test_silence_and_hiss_are_never_encoded(model, clock, level):
    spent = clock(1.0)
    assert fed(model.stream(), np.random.default_rng(0).normal(0, level, 16_000 * 20)) == []
    assert spent == [0.0]


def test_a_slow_machine_drops_provisional_updates_and_no_audio(model, clock):
    samples = phrases(HUMMED * 2)
    quick = fed(model.stream(), samples)
    spent = clock(1.5)
    slow = fed(model.stream(), samples)
    assert finals(slow) == finals(quick)
    assert len(slow) - len(finals(slow)) < (len(quick) - len(finals(quick))) / 3
    assert spent[0] < len(samples) / 16_000 + 2 * 1.5  # it keeps up


def test_words_added_in_mid_stream_hold_from_there_and_for_that_session_alone(model):
    session, other, samples = model.stream(), model.stream(), phrases(["fox sings"])
    assert finals(fed(session, samples))[0].text == "fox sings"
    session.feed(samples[:12_000])
    assert session.add_words(["FOX :1", "北京"]).refused == ["北京"]
    (update,) = finals(fed(session, samples[12_000:]))
    assert (update.text, update.words[0].added) == ("FOX sings", True)
    assert update.words[0].start > len(samples) / 16_000 - 0.3  # the times ran on after `finish`
    assert finals(fed(other, samples))[0].text == "fox sings"


def test_a_final_update_has_the_beams_best(model):
    (update,) = finals(fed(model.stream(beam=3), phrases(HUMMED[:1])))
    assert len(update.nbest) == 3
    assert update.nbest[0].text == update.text == HUMMED[0]


def test_real_speech_comes_out_as_from_a_file(english):
    speech = audio.read(SAMPLE)
    quiet = np.concatenate([speech, np.zeros(16_000, "f"), speech / 30])  # 30 dB down
    session = english.stream(add_words=["apixaban"])
    live = session.feed(quiet, provisional=False) + session.finish()
    whole = english.transcribe(SAMPLE, add_words=["apixaban"])
    assert [update.text.split()[-3:] for update in live] == [["apixaban", "last", "week"]] * 2
    assert live[0].text == whole.text
    for word, expected in zip(live[0].words, whole.words, strict=True):
        assert word.start == pytest.approx(expected.start, abs=0.2)


def test_the_page_on_live_audio_runs(english, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/live.md").read_text("utf-8")
    exec(re.findall(r"```python\n(import .*?)```", page, re.DOTALL)[0], {})
    assert re.search("final: .* to apixaban last week", capsys.readouterr().out)


def live_and_plain(model, samples, lines, size=1600):
    """The final updates with a list. Undoing their edits must give the words with no list."""
    listed = finals(fed(model.stream(add_words=lines), samples, size))
    session = model.stream()
    plain = session.feed(samples, provisional=False) + session.finish()
    assert [w for u in listed for w in u.heard] == [w for u in plain for w in u.words]
    assert all(update.edited(update.edits).words == update.words for update in listed)
    return [update.text for update in listed if update.words]


@pytest.mark.parametrize("size", [1600, 10**7])
def test_a_listed_phrase_is_found_across_a_pause_but_not_a_long_one(model, clock, size):
    first, second = phrases(["red fox runs"]), phrases(["blue jay sings"])
    lines = ["Fox Runs Blue :1"]
    near = live_and_plain(model, np.concatenate([first, second]), lines, size)
    assert near == ["red", "Fox Runs Blue jay sings"]
    far = live_and_plain(model, np.concatenate([first, phrases(["", ""]), second]), lines, size)
    assert far == ["red", "fox runs", "blue jay sings"]


def test_held_words_are_shown_at_once_and_are_final_within_seconds(model, clock):
    timed = fed(model.stream(add_words=["Runs Blue :1"]), phrases(["red fox runs", *[""] * 9]))
    (first, ready), (_, shown), (last, held) = timed[-3:]
    assert [(u.text, u.final) for u in (ready, shown, held)] == [
        ("red fox", True),
        ("runs", False),
        ("runs", True),
    ]
    assert first < held.words[0].end + 1 < last < held.words[0].end + 3


@settings(max_examples=8)
@given(st.permutations(HUMMED), st.randoms(use_true_random=False))
def test_no_list_changes_which_words_a_stream_recognises(model, texts, generator):
    said = " ".join(texts[:3]).split()
    starts = generator.sample(range(len(said) - 1), 3)
    lines = [" ".join(said[n : n + generator.randint(2, 4)]).upper() + " :1" for n in starts]
    assert any(map(str.isupper, " ".join(live_and_plain(model, phrases(texts[:3]), lines, 10**7))))


def test_a_beams_best_keep_their_words_across_a_held_phrase(model):
    session = model.stream(beam=3, add_words=["Runs Blue :1"])
    updates = session.feed(phrases(HUMMED[:2]), provisional=False) + session.finish()
    assert [u.text for u in updates] == [u.nbest[0].text for u in updates]
    assert [u.text for u in updates] == ["red fox", "Runs Blue jay sings"]


def cut_once(monkeypatch, seconds):
    """Makes a stream cut there with a second of lookahead, as it does when there is no pause."""
    tick = round(100 * seconds)

    def examine(endpointer, ticks):
        return tick if endpointer.open.start == 0 and len(ticks) >= tick + 100 else None

    monkeypatch.setattr(Endpointer, "_examine", examine)


def test_an_entry_is_found_whose_halves_lie_on_each_side_of_a_forced_cut(english, monkeypatch):
    *_, switched, her = english.transcribe(SAMPLE).words[:4]
    cut_once(monkeypatch, (switched.start + her.start) / 2)
    samples = np.pad(audio.read(SAMPLE), (0, 16_000))
    first, second = live_and_plain(english, samples, ["SwitchedHer :2"], 10**7)
    assert (first, second.split()[:2]) == ("the doctor", ["SwitchedHer", "from"])


@pytest.mark.parametrize("seconds", [None, 1.2, 2.3, 4.0])
def test_a_cut_doubles_no_word_and_loses_none(english, data, monkeypatch, seconds):
    """The speaker says "Clem-, Clement", and a file, too, may write that as one word or as two."""
    if seconds:
        cut_once(monkeypatch, seconds)
    session = english.stream()
    samples = audio.read(data / "faults/gaps/doubled.opus")
    updates = session.feed(samples, provisional=False) + session.finish()
    text = " ".join(update.text for update in updates)
    said = r"he is buried in the church ?yard at saint (clem\w* )?clement parish church jersey"
    assert re.fullmatch(said, text)
    assert len(updates) == (2 if seconds else 1)  # so no cut of its own falls at the false start
