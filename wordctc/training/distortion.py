"""Changes to training speech: noise, telephone band, speed and masks."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch
from torchaudio.functional import resample

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.nn.acoustic import spec_augment
from wordctc.nn.forward import Floats

TELEPHONE_HZ = (300, 3400)


@dataclass(frozen=True)
class Distortion:
    """Coloured noise at a random level; half the time, through a telephone's band as well."""

    lowest_snr: float = 0.0  # dB
    highest_snr: float = 15.0

    def __call__(self, samples: Samples) -> Samples:
        if len(samples) < 2:
            return samples
        random = np.random.default_rng(zlib.crc32(samples.tobytes()))  # so frames can be cached
        hertz = np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
        speech, noise = np.fft.rfft(samples), np.fft.rfft(random.standard_normal(len(samples)))
        noise /= (hertz + 100) ** random.uniform(0, 1)  # from white to brown
        snr = random.uniform(self.lowest_snr, self.highest_snr)
        mixed = speech + noise * np.linalg.norm(speech) / np.linalg.norm(noise) / 10 ** (snr / 20)
        if random.random() < 0.5:
            mixed *= (hertz > TELEPHONE_HZ[0]) & (hertz < TELEPHONE_HZ[1])
        return np.fft.irfft(mixed, len(samples)).astype(np.float32)


@dataclass(frozen=True)
class Augmentation:
    """Speed perturbation (Ko et al. 2015) of the samples, and SpecAugment of their features."""

    speed: float  # 1.1 is a tenth faster, and as much higher
    spec_augment: float  # the share of the bands, and of the time, that is hidden
    seed: int

    def __call__(self, samples: Samples) -> Samples:
        if not len(samples):
            return samples
        rate = 160 * round(self.speed * SAMPLE_RATE / 160)  # a simple ratio keeps the filter small
        return resample(torch.from_numpy(samples), rate, SAMPLE_RATE).numpy()

    def mask(self, features: Floats) -> Floats:
        """(1, time, bands). The same features get the same masks, so that frames can be cached."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(
                zlib.crc32(repr((self.seed, torch.Size(features.shape))).encode())
            )
            return spec_augment(torch.from_numpy(features), self.spec_augment).numpy()
