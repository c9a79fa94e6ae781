"""Mixing channels, and converting live samples of any rate and type to mono floats at 16 kHz."""

from collections.abc import Sequence

import av
import numpy as np
from numpy.typing import ArrayLike, NDArray

from wordctc.audio.containers import uninterrupted
from wordctc.audio.sources import full_scale
from wordctc.audio.timeline import SAMPLE_RATE, Samples
from wordctc.errors import InputError
from wordctc.settings import require

LOWEST_RATE, HIGHEST_RATE = 4_000, 384_000  # Hz
MOST_CHANNELS = 8
STEPS_A_SECOND = 20
ALIKE = 0.5  # two channels with this correlation carry the same signal

LiveSamples = ArrayLike | bytes


def check_rate(sample_rate: float) -> None:
    """Refuse a `sample_rate` that cannot be meant, such as one given in kHz."""
    limits = f"{LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz"
    require(LOWEST_RATE <= sample_rate <= HIGHEST_RATE, f"the rate is {limits}, not {sample_rate}")


class Mixer:
    """Averages the channels. One in opposite phase to the loudest is inverted first."""

    def __init__(self) -> None:
        self._signs = np.ones(0, np.float32)  # kept from block to block, since a change clicks
        self.differed = False  # whether they were more like the sides of a call than like stereo

    def __call__(self, block: Samples) -> Samples:
        """(samples, channels) → (samples,)"""
        if block.shape[1] > 1 and len(block):
            finite = np.nan_to_num(block, posinf=0.0, neginf=0.0).astype(np.float64)
            self._align(finite - finite.mean(axis=0))
            power, spread = np.square(finite).mean(), (finite * self._signs).var(axis=1).mean()
            self.differed |= bool(power > 1e-5 and spread > 0.4 * power)
            block = block * self._signs
        return block.mean(axis=1)

    def _align(self, block: NDArray[np.float64]) -> None:
        if len(self._signs) != block.shape[1]:
            self._signs = np.ones(block.shape[1], np.float32)
        norms = np.linalg.norm(block, axis=0)
        loudest = norms.argmax()
        products = block[:, loudest] @ block
        alike = np.abs(products) > ALIKE * norms * norms[loudest]
        self._signs[alike] = self._signs[loudest] * np.sign(products[alike])


class Converter:
    """Converts in steps of 50 ms, so the output does not depend on the size of the blocks."""

    def __init__(self, sample_rate: int) -> None:
        check_rate(sample_rate)
        self._rate, self._mix = int(sample_rate), Mixer()
        self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE)
        self._held: Samples = np.zeros((0, 1), np.float32)  # (samples, channels), short of a step
        self._odd_byte = b""
        self._scale = 0.0  # full scale of integers; it only grows, as quiet ones fit in fewer bits

    def feed(self, block: LiveSamples) -> Samples:
        """(samples,) or (samples, channels), or bytes of 16-bit little-endian mono → (samples,)"""
        new, step = self._floats(block), self._rate // STEPS_A_SECOND
        if not len(new):
            return new[:0, 0]
        if new.shape[1] != self._held.shape[1]:
            self._held = self._mix(self._held)[:, None].repeat(new.shape[1], axis=1)
        held = np.concatenate([self._held, new])
        *steps, rest = np.split(held, range(step, len(held) + 1, step))
        self._held = rest.copy()
        return self._resampled(steps)

    def flush(self) -> Samples:
        """Return the few samples that are still held."""
        samples = self._resampled([self._held, None] if len(self._held) else [None])
        self._held, self._resampler = self._held[:0], av.AudioResampler("flt", rate=SAMPLE_RATE)
        return samples

    def _floats(self, block: LiveSamples) -> Samples:
        """The block as floats of shape (samples, channels)."""
        if isinstance(block, bytes | bytearray):
            content = self._odd_byte + block
            block = np.frombuffer(content, "<i2", len(content) // 2)
            self._odd_byte = content[block.nbytes :]
        values = np.asarray(block)
        if not values.size:
            return np.zeros((0, 1), np.float32)
        if values.ndim == 2 and values.shape[1] > MOST_CHANNELS:
            values = values.T  # channels first, as torchaudio has them
        columns = values[:, None] if values.ndim == 1 else values
        if columns.ndim != 2 or columns.shape[1] > MOST_CHANNELS or values.dtype.kind not in "fi":
            raise InputError(
                "expected floats or signed integers of shape (samples,) or (samples, channels), "
                f"with up to {MOST_CHANNELS} channels; got {values.dtype} of shape {values.shape}"
            )
        if values.dtype.kind == "i":
            self._scale = max(self._scale, full_scale(values))
            columns = columns / self._scale
        return np.nan_to_num(columns.astype(np.float32), posinf=0.0, neginf=0.0)

    def _resampled(self, steps: Sequence[Samples | None]) -> Samples:
        """None empties the resampler."""
        out: list[av.AudioFrame] = []
        with uninterrupted():
            for step in steps:
                out += self._resampler.resample(None if step is None else self._frame(step))
            return np.concatenate([np.zeros(0, np.float32), *(f.to_ndarray()[0] for f in out)])

    def _frame(self, step: Samples) -> av.AudioFrame:
        frame = av.AudioFrame.from_ndarray(self._mix(step)[None], "flt", "mono")
        frame.sample_rate = self._rate
        return frame
