"""Damaged, joined and re-timed files, several tracks, and channels that cancel."""

import io
import random
from contextlib import suppress
from functools import cache

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sounds import HUMMED, hum, sweep, write_audio, write_tracks

from wordctc import audio
from wordctc.audio.headers import MATROSKA, missing_bytes
from wordctc.audio.sources import InMemory
from wordctc.errors import AudioError, TruncatedAudioError

CODECS = {"mp3": "mp3", "adts": "aac", "mpegts": "mp2", "ogg": "libopus", "matroska": "flac"}
CODECS |= {"mp4": "aac", "webm": "libopus"}
JOINABLE = ["mp3", "adts", "mpegts", "ogg", "matroska"]  # by `cat`
CLOCKED = ["mpegts", "ogg", "matroska", "mp4", "webm"]


@cache
def encoded(container, seconds, rate=48_000, channels=1):
    file, samples = io.BytesIO(), np.tile(sweep(seconds, rate)[:, None], channels)
    write_audio(file, samples, rate, CODECS[container], container)
    return file.getvalue()


def recovered(content):
    blocks = audio.as_far_as_possible(audio.stream(InMemory("a", content)), lambda error: None)
    return np.concatenate(list(blocks))


def sounding(samples, rate=16_000):
    """Marks for each 10 ms."""
    ticks = samples[: len(samples) // (rate // 100) * (rate // 100)].reshape(-1, rate // 100)
    return np.abs(ticks).max(axis=1) > 0.05


def ffmpeg_seconds(content):
    """The sound that FFmpeg decodes if, as its command does, it goes on after a bad packet."""
    seconds = 0.0
    with av.open(io.BytesIO(content)) as file, suppress(av.FFmpegError):
        for packet in file.demux(audio=0):
            with suppress(av.FFmpegError):
                heard = (frame for frame in packet.decode() if frame.to_ndarray().any())
                seconds += sum(frame.samples / frame.sample_rate for frame in heard)
    return seconds


def retimed(content, container, at, gap):
    """The same packets, those from `at` seconds on being `gap` seconds later."""
    file = io.BytesIO()
    with av.open(io.BytesIO(content)) as old, av.open(file, "w", container) as new:
        track, origin = new.add_stream_from_template(old.streams.audio[0]), old.start_time / 1e6
        for packet in (packet for packet in old.demux() if packet.size):
            if packet.pts * packet.time_base >= origin + at:
                packet.pts = packet.dts = packet.pts + round(gap / packet.time_base)
            packet.stream = track
            new.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize("container", CODECS)
@settings(max_examples=10)
@given(st.lists(st.floats(0.2, 0.8), min_size=1, max_size=3), st.integers(1, 900), st.booleans())
def test_damage_costs_no_more_than_it_costs_ffmpeg(container, places, size, zeros):
    content = bytearray(encoded(container, 12))
    for place in places:
        first = int(place * len(content))
        content[first : first + size] = bytes(size) if zeros else random.Random(0).randbytes(size)
    heard = sounding(recovered(bytes(content))).sum() / 100
    assert heard == pytest.approx(ffmpeg_seconds(content), abs=1)
    assert heard > 2


@pytest.mark.parametrize("container", JOINABLE)
@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from([16_000, 48_000]), st.integers(1, 2)), min_size=2))
def test_joined_files_are_read_through_changes_of_rate_and_channels(container, parts):
    files = [encoded(container, 3, *part) for part in parts[:4]]
    samples = recovered(b"".join(files))
    # The library stops at some links of an Ogg chain that the ffmpeg command reads.
    decoded = files if container == "ogg" else [b"".join(files)]
    assert sounding(samples).sum() / 100 == pytest.approx(sum(map(ffmpeg_seconds, decoded)), abs=1)
    assert len(samples) / 16_000 < 3 * len(parts[:4]) + 1


@pytest.mark.parametrize("container", CLOCKED)
@settings(max_examples=10)
@given(st.floats(1.5, 4.5), st.floats(0.5, 40))
def test_sound_after_a_gap_keeps_its_time(container, at, gap):
    content = retimed(encoded(container, 6), container, at, gap)
    marks = sounding(recovered(content))
    assert marks.sum() / 100 == pytest.approx(ffmpeg_seconds(content), abs=1)
    assert np.flatnonzero(marks)[-1] / 100 == pytest.approx(6 + gap, abs=0.2)


def test_a_chain_of_ogg_files_may_change_its_rate():
    links = [write_audio(io.BytesIO(), sweep(3, r), r, "flac", "ogg") for r in (8_000, 44_100)]
    chain = InMemory("a", b"".join(link.getvalue() for link in 2 * links))
    assert sounding(audio.read(chain)).sum() / 100 == pytest.approx(12, abs=0.2)


def test_a_stretch_of_a_file_with_a_gap_is_that_part_of_the_whole():
    source = InMemory("a", retimed(encoded("matroska", 6), "matroska", 3, 10))
    for offset in (2, 7, 12, 14):
        whole = sounding(audio.read(source)[16_000 * offset :][:32_000])
        assert (sounding(audio.read(source, offset, 2)) != whole).sum() <= 2


def test_a_clock_that_leaps_by_days_is_not_followed():
    samples = recovered(retimed(encoded("webm", 6), "webm", 3, 10**6))
    assert len(samples) / 16_000 == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("tail", [bytes(200_000), b"TAG" + 125 * b"x"], ids=["zeros", "tag"])
@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100])
def test_what_follows_a_whole_mp3_is_no_damage(tail, rate, caplog):
    content = encoded("mp3", 4, rate)
    assert len(audio.read(InMemory("a", content + tail))) == pytest.approx(64_000, abs=1500)
    assert not caplog.text
    with pytest.raises(TruncatedAudioError):
        audio.read(InMemory("a", content[: len(content) // 2] + tail))


def test_a_little_damage_is_a_notice_and_much_is_a_failure(caplog):
    def wiped(share):
        content = bytearray(encoded("mp4", 12))
        size = int(share * len(content))
        content[len(content) // 2 : len(content) // 2 + size] = bytes(size)
        return InMemory("a", bytes(content))

    assert len(audio.read(wiped(0.02))) == pytest.approx(12 * 16_000, abs=1600)
    assert "skipped damaged audio at 6." in caplog.text
    with pytest.raises(TruncatedAudioError, match=r"are damaged, at 6\."):
        audio.read(wiped(0.3))


def test_the_default_track_is_read_and_another_can_be_chosen(cli, tiny, tmp_path):
    path = write_tracks(tmp_path / "a.mka", [hum(text) for text in HUMMED[:3]], default=1)
    outcome = cli("transcribe", "--model", tiny, path)
    assert (outcome.status, outcome.out) == (0, HUMMED[1] + "\n")
    assert "reading track 1 and not 0, 2" in outcome.err
    chosen = cli("transcribe", "--model", tiny, path, "--track", 2)
    assert (chosen.out, chosen.err) == (HUMMED[2] + "\n", "")
    with pytest.raises(AudioError, match="no track 3; it has 3"):
        audio.read(path, track=3)


@pytest.mark.parametrize("gain", [-1, -0.8])
def test_channels_never_cancel(tmp_path, caplog, gain):
    sides = np.stack([sweep(3), gain * sweep(3)], axis=1)
    path = write_audio(tmp_path / "a.wav", sides)
    for mixed in (audio.read(path), audio.read(audio.source_of(sides, 16_000))):
        np.testing.assert_allclose(mixed, sweep(3) * (1 - gain) / 2, atol=1e-3)
    assert not caplog.text


def test_a_side_that_starts_later_in_the_file_is_still_heard():
    stereo = io.BytesIO()
    write_audio(stereo, sweep(3, 48_000)[:, None] * [0, 1], 48_000, "aac", "adts")
    source = InMemory("a", encoded("adts", 12) + stereo.getvalue())
    assert sounding(audio.read(source, channel=0)).sum() / 100 == pytest.approx(15, abs=0.2)


class Unseekable(io.BytesIO):
    """A muxer that cannot seek back leaves out the sizes, as a browser's recorder does."""

    def seekable(self):
        return False


@cache
def filmed(container, file_type=io.BytesIO):
    """Six seconds of audio with eight of video."""
    with av.open(file := file_type(), "w", container) as new:
        video = new.add_stream("libvpx", rate=2, width=32, height=32)
        track = new.add_stream("libopus", rate=48_000, layout="mono")
        for number in range(16):
            picture = av.VideoFrame.from_ndarray(np.full((32, 32, 3), number, np.uint8))
            picture.pts = number
            new.mux(video.encode(picture))
        frame = av.AudioFrame.from_ndarray(sweep(6, 48_000)[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48_000, 0
        new.mux([*track.encode(frame), *track.encode(None), *video.encode(None)])
    return file.getvalue()


def headerless_mp3(rate):
    return write_audio(io.BytesIO(), sweep(6, rate), rate, "mp3", "mp3", {"write_xing": "0"})


WHOLE = {
    "opus": lambda: encoded("ogg", 6),
    "ogg flac": lambda: write_audio(io.BytesIO(), sweep(6), 16_000, "flac", "ogg").getvalue(),
    "chained ogg": lambda: 2 * encoded("ogg", 3),
    "matroska": lambda: encoded("matroska", 6),
    "matroska with video": lambda: filmed("matroska"),
    "webm with video": lambda: filmed("webm"),
    "streamed webm": lambda: filmed("webm", Unseekable),
    "mp3 with no length": lambda: headerless_mp3(44_100).getvalue(),
    "mp3 at 8 kHz": lambda: headerless_mp3(8_000).getvalue(),
}


def complaints(content, caplog):
    caplog.clear()
    errors = []
    list(audio.as_far_as_possible(audio.stream(InMemory("a", content)), errors.append))
    return " ".join([*map(str, errors), *caplog.messages])


@pytest.mark.parametrize("kind", WHOLE)
def test_a_cut_file_is_called_truncated_and_a_whole_one_is_not(kind, caplog):
    content, generator = WHOLE[kind](), random.Random(0)
    assert complaints(content, caplog) == complaints(content + bytes(999), caplog) == ""
    for _ in range(8):
        cut = content[: int(len(content) * generator.uniform(0.4, 0.9))]
        # A cut between two frames of an MP3 leaves a whole file, so a neighbour is tried too.
        found = [complaints(cut[: len(cut) - less], caplog) for less in (0, 9)]
        assert (any if "mp3" in kind else all)("truncated" in each for each in found)


def test_ogg_with_whole_pages_and_no_end_mark_is_only_a_notice(caplog):
    content = encoded("ogg", 6)
    samples = audio.read(InMemory("a", content[: content.rindex(b"OggS")]))
    assert f"ends abruptly at {len(samples) / 16_000:.1f} s" in caplog.text


def test_a_streamed_cluster_of_unknown_size_is_walked_block_by_block():
    unknown = b"\x01" + 7 * b"\xff"
    start = MATROSKA + b"\x80" + b"\x18\x53\x80\x67" + unknown + b"\x1f\x43\xb6\x75" + unknown
    content = start + 3 * (b"\xa3\x41\x00" + bytes(256))
    sizes = (len(content), len(content) - 100, len(content) - 300)
    assert [missing_bytes(InMemory("a", content[:size])) for size in sizes] == [0, 100, 41]
