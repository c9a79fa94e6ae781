"""Noise and telephone band, so that the encoder makes mistakes to learn from."""

import zlib
from dataclasses import dataclass

import numpy as np

from wordctc.audio import SAMPLE_RATE, Samples

TELEPHONE_HZ = (300, 3400)


@dataclass(frozen=True)
class Distortion:
    """Coloured noise at a random level; half the time, through a telephone's band as well."""

    lowest_snr: float = 0.0  # dB
    highest_snr: float = 15.0

    def __call__(self, samples: Samples) -> Samples:
        if len(samples) < 2:
            return samples
        random = np.random.default_rng(
            zlib.crc32(samples.tobytes())
        )  # so that frames can be cached
        hertz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
        speech, noise = np.fft.rfft(samples), np.fft.rfft(random.standard_normal(len(samples)))
        noise /= (hertz + 100) ** random.uniform(0, 1)  # from white to brown
        snr = random.uniform(self.lowest_snr, self.highest_snr)
        mixed = speech + noise * np.linalg.norm(speech) / np.linalg.norm(noise) / 10 ** (snr / 20)
        if random.random() < 0.5:
            mixed *= (hertz > TELEPHONE_HZ[0]) & (hertz < TELEPHONE_HZ[1])
        return np.fft.irfft(mixed, len(samples)).astype(np.float32)
