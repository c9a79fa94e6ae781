"""Quiet speech beside loud sound, and steady sound with no speech."""

import numpy as np
import pytest
from sounds import HUMMED, SAMPLE, hum

from wordctc import audio
from wordctc.audio.chunks import LOOSE, speech_chunks
from wordctc.audio.levels import MeasuredAudio, levelled

SPEECH = audio.read(SAMPLE)
SPEECH = SPEECH[: len(SPEECH) // 160 * 160]
DOWN = np.float32(10 ** (-30 / 20))


def noise(samples, size):
    return np.random.default_rng(0).normal(0, size, samples).astype(np.float32)


def tone(seconds, *pitches):
    t = np.arange(round(16_000 * seconds)) / 16_000
    return sum((0.15 * np.sin(2 * np.pi * f * t) for f in pitches), 0 * t).astype(np.float32)


def keys(on, off):
    pairs = [(low, high) for low in (697, 770, 852, 941) for high in (1209, 1336, 1477)]
    return np.concatenate([part for pair in pairs for part in (tone(on, *pair), tone(off))])


STEADY = {
    "mains": tone(4, 50, 100, 150, 250),
    "tone": tone(4, 1000),
    "beep": np.pad(tone(0.4, 1000), 16_000),
    "dial": np.pad(tone(3, 350, 440), 16_000),
    "ringing": np.tile(np.pad(tone(2, 440, 480), (0, 64_000)), 2),
    "busy": np.tile(np.pad(tone(0.5, 480, 620), (0, 8_000)), 5),
    "keys": keys(0.15, 0.2),
    "fast keys": keys(0.06, 0.06),
    "hiss": noise(64_000, 0.05),
}


@pytest.mark.parametrize("hiss", [0, 0.003])
@pytest.mark.parametrize("name", STEADY)
def test_steady_sound_is_no_speech(name, hiss):
    assert not list(speech_chunks([STEADY[name] + noise(len(STEADY[name]), hiss)]))


@pytest.mark.parametrize("name", ["mains", "tone", "hiss"])
def test_speech_under_a_louder_steady_sound_is_kept(name):
    (chunk,) = speech_chunks([0.3 * SPEECH + np.resize(STEADY[name], len(SPEECH))])
    assert len(chunk.samples) == len(SPEECH)


def test_speech_in_a_hiss_of_three_times_its_power_is_kept():
    assert list(speech_chunks([SPEECH + noise(len(SPEECH), 3**0.5 * SPEECH.std())]))


@pytest.mark.parametrize("samples", [SPEECH, np.sign(SPEECH), *map(hum, HUMMED), hum("a")])
def test_speech_at_one_level_passes_untouched(samples):
    (chunk,) = speech_chunks([samples])
    ticks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    np.testing.assert_array_equal(chunk.samples, ticks[np.rint(100 * chunk.times).astype(int)].flat)


@pytest.mark.parametrize("turns", [2, 3, 12])
def test_each_turn_at_another_level_is_a_chunk(turns):
    turn = np.pad(SPEECH, 1600)
    whole = np.concatenate([turn * DOWN ** (number % 2) for number in range(turns)])
    chunks = list(speech_chunks(np.array_split(whole, 7)))
    starts = len(turn) / 16_000 * np.arange(turns)
    np.testing.assert_allclose([chunk.times[0] for chunk in chunks], starts, atol=0.4)
    np.testing.assert_allclose([len(chunk.samples) for chunk in chunks], len(SPEECH), atol=8000)


def test_loose_cutting_leaves_a_clip_whole_and_still_parts_a_quiet_speaker():
    pause = np.random.default_rng(0).normal(0, 1e-4, 16_000).astype(np.float32)
    clip = np.concatenate([pause, DOWN * SPEECH[4000:10_400], pause[:4800], SPEECH, pause])
    (whole,) = speech_chunks([clip], LOOSE)
    assert len(list(speech_chunks([clip]))) == 2
    np.testing.assert_array_equal(whole.samples, clip)
    assert len(list(speech_chunks([SPEECH, pause, DOWN * SPEECH], LOOSE))) == 2


@pytest.mark.parametrize("place", [0, 2])
def test_a_bang_is_turned_down_and_the_speech_around_it_stays_whole(place):
    bang = noise(3200, 0.3) * np.exp(-np.arange(3200, dtype=np.float32) / 800)
    quiet = SPEECH * DOWN / 2
    (chunk,) = speech_chunks([np.insert(quiet, 16_000 * place, bang)])
    assert len(chunk.samples) >= len(quiet) - 1600
    heard = chunk.samples[-16_000:].std() / chunk.samples.std()  # the last second against it all
    assert heard == pytest.approx(quiet[-16_000:].std() / quiet.std(), rel=0.5)


def test_a_sentence_a_little_quieter_than_its_neighbours_is_a_chunk():
    turn = np.pad(SPEECH, 1600)
    chunks = list(speech_chunks([turn, turn / 4, turn]))  # 12 dB
    starts = len(turn) / 16_000 * np.arange(3)
    np.testing.assert_allclose([chunk.times[0] for chunk in chunks], starts, atol=0.4)


def test_a_quieter_voice_within_a_chunk_is_turned_up_and_a_noise_is_not():
    def gains(middle):
        ticks = np.concatenate([SPEECH, middle, SPEECH]).reshape(-1, 160)
        pairs = zip(
            np.split(levelled(MeasuredAudio(ticks)).ticks, 3), np.split(ticks, 3), strict=True
        )
        return [after.std() / before.std() for after, before in pairs]

    assert gains(SPEECH / 5) == pytest.approx([1, 5, 1], rel=0.25)
    assert gains(noise(len(SPEECH), SPEECH.std() / 5)) == [1, 1, 1]
