"""Mixing several channels into one."""

import numpy as np
from numpy.typing import NDArray

ALIKE = 0.5  # two channels with this correlation carry the same signal


class Mixer:
    """Averages the channels. One in opposite phase to the loudest is inverted first."""

    def __init__(self) -> None:
        self._signs = np.ones(0, np.float32)  # kept from block to block, since a change clicks
        self.differed = False  # whether they were more like the sides of a call than like stereo

    def __call__(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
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
