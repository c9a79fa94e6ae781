"""Log mel filterbanks and MFCCs, a frame every 10 ms.

The tests compare them with those of torchaudio and `transformers`.
"""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Doubles, Floats

HOP = SAMPLE_RATE // 100
WINDOW = SAMPLE_RATE // 40
FFT = 512
BANDS = 40
FEATURES = {"filterbank": BANDS, "mfcc": 39}  # what `encoder.source` calls them, and their sizes
FRAMES_VERSION = 1  # Raise it whenever `Features` gives other frames.


class Features:
    """An `Encoder` with no weights, for training from scratch. `kind` is one of `FEATURES`."""

    frame_seconds = HOP / SAMPLE_RATE
    subwords: Subwords | None = None

    def __init__(self, kind: str) -> None:
        self.kind, self.dim, self.name = kind, FEATURES[kind], f"{kind}-{FRAMES_VERSION}"

    def encode(self, samples: Samples) -> tuple[Floats, None]:
        """The features (T, dim) of `samples`. There are no subword scores."""
        return mfcc(samples) if self.kind == "mfcc" else log_mel(samples, BANDS), None


def log_mel(samples: Samples, mels: int = 80) -> Floats:
    """(samples,) → (time, mels) as NeMo computes them, each band normalised over the input."""
    return _standardise(_log_energies(samples, mels))


def mfcc(samples: Samples, coefficients: int = 13) -> Floats:
    """(samples,) → (time, 3 × coefficients): normalised MFCCs, deltas and double deltas."""
    static = _log_energies(samples, BANDS) @ _dct(coefficients)
    deltas = _deltas(static)
    return _standardise(np.hstack([static, deltas, _deltas(deltas)]))


def whisper_log_mel(samples: Samples, mels: int) -> Floats:
    """(samples,) → (time, mels) as Whisper computes them."""
    power = _power(np.pad(samples, WINDOW // 2, "reflect"), np.hanning(WINDOW + 1)[:-1], WINDOW)
    bels = np.log10((power[:-1] @ _filters(mels, WINDOW)).clip(min=1e-10))
    return bels.clip(min=bels.max() - 8) / 4 + 1


def _log_energies(samples: Samples, mels: int) -> Floats:
    emphasised = np.concatenate([samples[:1], samples[1:] - 0.97 * samples[:-1]])
    power = _power(np.pad(emphasised, WINDOW // 2), np.hanning(WINDOW), FFT)
    return np.log(power[: max(2, len(samples) // HOP)] @ _filters(mels) + 2**-24)


def _power(padded: Samples, window: Doubles, fft: int) -> Floats:
    """The power spectrogram (time, frequencies)."""
    spectrum = np.fft.rfft(sliding_window_view(padded, WINDOW)[::HOP] * window, fft)
    return (np.square(spectrum.real) + np.square(spectrum.imag)).astype(np.float32)


def _standardise(features: Floats) -> Floats:
    centred = features - features.mean(axis=0, dtype=float).astype(np.float32)
    return centred / (centred.std(axis=0, ddof=1) + 1e-5)


def _deltas(features: Floats) -> Floats:
    """(time, bands): the slope over five frames."""
    padded = np.pad(features, ((2, 2), (0, 0)), "edge")
    return sliding_window_view(padded, 5, axis=0) @ np.array([-0.2, -0.1, 0, 0.1, 0.2], np.float32)


def _dct(coefficients: int) -> Floats:
    """(BANDS, coefficients): the orthonormal DCT-II."""
    middles = np.arange(BANDS)[:, None] + 0.5
    waves = np.cos(math.pi / BANDS * middles * np.arange(coefficients))
    waves[:, 0] *= 1 / math.sqrt(2)
    return (waves * math.sqrt(2 / BANDS)).astype(np.float32)


@cache
def _filters(mels: int, fft: int = FFT) -> Floats:
    """(frequencies, mels): triangles of equal area on Slaney's scale, which is linear to 1 kHz."""
    step, knee, log_step = 200 / 3, 15.0, math.log(6.4) / 27  # Hz a mel; mels; nats a mel
    points = np.linspace(0, knee + math.log(SAMPLE_RATE / 2000) / log_step, mels + 2)
    edges = np.where(points < knee, step * points, 1000 * np.exp(log_step * (points - knee)))
    away, widths = edges - np.linspace(0, SAMPLE_RATE // 2, fft // 2 + 1)[:, None], np.diff(edges)
    triangles = np.minimum(-away[:, :-2] / widths[:-1], away[:, 2:] / widths[1:]).clip(min=0)
    return (triangles * 2 / (edges[2:] - edges[:-2])).astype(np.float32)
