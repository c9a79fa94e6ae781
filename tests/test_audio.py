import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from miniatures import write_sphere
from sounds import sweep, write_audio

from wordctc import audio
from wordctc.audio.chunks import sound_chunks
from wordctc.errors import AudioError, InputError

KINDS = [
    ("a.wav", 8_000, "pcm_mulaw"),
    ("a.wav", 44_100, "pcm_s16le"),
    ("a.wav", 96_000, "pcm_s24le"),
    ("a.wav", 22_050, "pcm_f32le"),
    ("café au lait.flac", 48_000, "flac"),
    ("a.mp3", 44_100, "mp3"),
    ("a.m4a", 44_100, "aac"),
    ("a.webm", 48_000, "libopus"),
    ("a.opus", 48_000, "libopus"),
]


def likeness(first, second):
    length = min(len(first), len(second))
    return np.corrcoef(first[:length], second[:length])[0, 1]


@pytest.mark.parametrize(("name", "rate", "codec"), KINDS)
def test_every_kind_of_file_gives_the_same_samples(tmp_path, name, rate, codec):
    path = write_audio(tmp_path / name, sweep(4, rate), rate, codec)
    samples = audio.read(path.rename(tmp_path / "wrong.txt.ogg"))
    assert len(samples) == pytest.approx(64_000, abs=500)
    assert likeness(samples, sweep(4)) > 0.99


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.opus", "a.mp3"])
def test_a_stretch_is_that_part_of_the_whole(tmp_path, name):
    path = write_audio(tmp_path / name, sweep(6, 48_000), 48_000)
    stretch = audio.read(path, offset=3.25, duration=1.5)
    assert len(stretch) == 24_000
    assert likeness(stretch, sweep(6)[52_000:]) > 0.99
    with pytest.raises(AudioError, match="past the end"):
        audio.read(path, offset=9)


def test_sphere_sides_are_read_apart_and_mixing_them_is_noticed(tmp_path, caplog):
    path = write_sphere(tmp_path / "call.sph", sweep(2), np.zeros(32_000, np.float32))
    assert likeness(audio.read(path, channel=0), sweep(2)) > 0.99
    assert np.abs(audio.read(path, channel=1)).max() < 0.001
    assert not caplog.text
    audio.read(path)
    assert caplog.text.count("mixing channels that differ") == 1


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.webm"])
def test_a_truncated_file_gives_what_it_holds_and_a_notice(tmp_path, name):
    path = write_audio(tmp_path / name, sweep(8, 48_000), 48_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    notices = []
    samples = np.concatenate(list(audio.as_far_as_possible(audio.stream(path), notices.append)))
    assert 3 < len(samples) / 16_000 < 5
    assert len(notices) == 1
    assert "truncated" in str(notices[0])


def test_a_playlist_is_not_followed(tmp_path):
    write_audio(tmp_path / "other.wav", sweep(1))
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(AudioError):
        audio.read(tmp_path / "list.wav")


def test_arrays_of_any_layout_agree():
    mono = sweep(1, 44_100)
    stereo = np.stack([mono, mono])
    many, integers = np.tile(mono, (11, 1)), (mono * 32768).astype(np.int16)
    for array in (mono, mono.tolist(), stereo, stereo.T, many, integers):
        np.testing.assert_allclose(
            audio.read(audio.source_of(array, 44_100))[50:-50], sweep(1)[50:-50], atol=0.01
        )
    for shape in (2, 2, 2), (2000, 600):
        with pytest.raises(InputError, match="shape"):
            audio.source_of(np.zeros(shape), 16_000)
    for rate in (-1, 2**33, 0.5, float("nan"), float("inf")):
        with pytest.raises(InputError, match=f"at {rate} Hz"):
            audio.source_of(mono, rate)
    for shape in (0, (0, 2), (2, 0)):
        assert not len(audio.read(audio.source_of(np.zeros(shape, np.int16), 44_100)))


@given(st.lists(st.tuples(st.integers(1, 400), st.integers(0, 400)), max_size=5), st.integers(1, 9))
@pytest.mark.usefixtures("lengthy")
def test_chunks_hold_all_the_sound_once_and_little_of_the_silence(tenths, blocks):
    """Any run of sounds and silences, however the stream is cut into blocks."""
    loud = np.repeat([True, False] * len(tenths), 10 * np.ravel(tenths).astype(int))  # by tick
    samples = (np.tile(np.float32([0.3, -0.3]), 80) * loud[:, None]).astype(np.float32)
    chunks = list(sound_chunks(np.array_split(samples.ravel(), blocks)))
    ticks = np.array([round(100 * time) for chunk in chunks for time in chunk.times], int)

    assert all(len(chunk.samples) <= 30 * 16_000 for chunk in chunks)
    assert (np.diff(ticks) > 0).all()
    assert set(np.flatnonzero(loud)) <= set(ticks)
    assert len(ticks) <= loud.sum() + 70 * len(tenths)
    np.testing.assert_array_equal(
        np.concatenate([[], *(c.samples for c in chunks)]), samples[ticks].ravel()
    )


def test_long_audio_is_cut_in_its_pause():
    samples = sweep(50)
    samples[22 * 16_000 : 22 * 16_000 + 8_000] = 0
    _, second = sound_chunks([samples])
    assert 22 < second.times[0] < 22.5
