"""Stands for your own data loading."""

import json
from pathlib import Path

import av
import numpy as np
import torch


def read_audio(path):
    """(samples,) at 16 kHz."""
    resampler = av.AudioResampler("flt", "mono", 16_000)
    with av.open(str(path)) as file:
        frames = [out for frame in file.decode(audio=0) for out in resampler.resample(frame)]
    return torch.from_numpy(np.concatenate([frame.to_ndarray()[0] for frame in frames]))


def read_corpus(manifest):
    """A (samples, text) pair for each line."""
    lines = map(json.loads, Path(manifest).read_text(encoding="utf-8").splitlines())
    return [(read_audio(Path(manifest).parent / x["audio_filepath"]), x["text"]) for x in lines]
