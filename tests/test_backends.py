"""A new recogniser is one small class and one line that registers it, and gets everything else."""

import json
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file
from sounds import hum, phrases, write_audio

import wordctc
from wordctc import Transcript, Word
from wordctc.recognizers.published import BACKENDS
from wordctc.vocabulary.hypothesis import Hypothesis

FRAME, LETTERS = 160, "abcdefghijklmnopqrstuvwxyz"
PITCHES = 300 * 1.1 ** np.arange(len(LETTERS))  # Hz, as `hum` has them


def loudness(samples):
    """(T, letters): the amplitude of each letter's pitch, in 40 ms around each frame."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, 240), 640)[::FRAME]
    waves = np.exp(2j * np.pi * np.outer(np.arange(640) / 16_000, PITCHES))
    return np.abs(windows @ waves).astype(np.float32) / 320, None


class Hummer:
    """It reads the letters off their pitches, and has no evidence to offer but its words."""

    languages = ()
    encoder = SimpleNamespace(
        name="hummer", dim=len(LETTERS), frame_seconds=0.01, subwords=None, encode=loudness
    )

    def prepare(self):
        pass

    def recognize(self, frames, language):
        words, heard = [], zip(frames.hidden, frames.times.tolist(), strict=True)
        tones = [(LETTERS[levels.argmax()], time) for levels, time in heard if levels.max() > 0.2]
        gaps = np.cumsum(np.diff([time for _, time in tones], prepend=0) > 0.12)
        for _, word in groupby(zip(tones, gaps, strict=True), key=lambda pair: pair[1]):
            letters, times = zip(*(tone for tone, _ in word), strict=True)
            words.append(Word("".join(key for key, _ in groupby(letters)), times[0], times[-1], 1))
        return Hypothesis(Transcript(tuple(words)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(BACKENDS, "hummer", lambda source, revision, device: Hummer())
    (folder := tmp_path / "hummer").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "hummer"}))
    save_file({"pitches": PITCHES}, folder / "model.safetensors")
    return folder


def test_it_transcribes_files_and_takes_added_words(folder, cli, tmp_path):
    clip = write_audio(tmp_path / "clip.wav", hum("take terzepatide daily"))
    (tmp_path / "words.txt").write_text("tirzepatide\ndairy\n")
    assert cli("transcribe", clip, "--model", folder).out == "take terzepatide daily\n"
    listed = cli("transcribe", clip, "--model", folder, "--words", tmp_path / "words.txt")
    assert listed.out == "take tirzepatide daily\n"


def test_it_streams_with_the_words_that_were_saved(folder, tmp_path):
    model = wordctc.load(folder)
    model.add_words(["JayFox"])
    model.save(tmp_path / "saved")
    session = wordctc.load(tmp_path / "saved").stream()
    updates = [*session.feed(phrases(["red jay fox", "runs home"])), *session.finish()]
    assert " ".join(u.text for u in updates if u.final) == "red JayFox runs home"
