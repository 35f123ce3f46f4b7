"""Two ways to draw sums of values times normal multipliers, which have the same distribution.

Multipliers come from the seed and the tile's number, so that all pieces share them without storing them.
"""

import numpy as np

from algestim.constraints.kernels.tiles import Array
from algestim.constraints.statistic.sweep import TILE_ROWS

_NORMALS_AT_ONCE = 2**15


def _generator(seed: int, batch: slice, tile: int) -> np.random.Generator:
    return np.random.Generator(
        np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(1, batch.start, tile)))
    )


def fill_normal(rng: np.random.Generator, out: Array, scale: float) -> None:
    """Box and Muller's method, which with numpy's vector functions is three times as fast as its own normals.

    `out` is a float32 vector of even length.
    """
    for begin in range(0, len(out), _NORMALS_AT_ONCE):
        radii, angles = block = out[begin : begin + _NORMALS_AT_ONCE].reshape(2, -1)
        block[:] = rng.bit_generator.random_raw(len(radii)).view(np.int32).reshape(2, -1)
        np.abs(radii, out=radii)
        radii += 0.5
        radii *= 2.0**-31
        np.log(radii, out=radii)
        radii *= -2 * float(scale) ** 2
        np.sqrt(radii, out=radii)
        angles *= np.pi * 2.0**-31
        sines = np.sin(angles)
        np.cos(angles, out=angles)
        angles *= radii
        radii *= sines


class ByMultipliers:
    """Sums of the values times standard normal multipliers, by matrix products in single precision."""

    def __init__(self, count: int, seed: int, batch: slice) -> None:
        self._seed, self._batch, self._tiles = seed, batch, 0
        draws = batch.stop - batch.start
        self._draws, self._product = np.empty((2, count, draws), np.float32)
        self._normals = np.empty(TILE_ROWS * draws, np.float32)
        self._totals = np.zeros((2, draws))

    def add(self, part: int, tile: Array, weight: float) -> None:
        size = tile.shape[1] * self._draws.shape[1]
        fill_normal(
            _generator(self._seed, self._batch, self._tiles), self._normals[: size + size % 2], weight
        )
        normals = self._normals[:size].reshape(tile.shape[1], -1)
        self._totals[part] += normals.sum(axis=0)
        np.matmul(tile, normals, out=self._product if self._tiles else self._draws)
        if self._tiles:
            self._draws += self._product
        self._tiles += 1

    def finish(self, centres: Array, masses: Array, scales: Array) -> tuple[Array, Array]:
        """The draws, not yet centred, and each part's sums of multipliers, which centre them."""
        return self._draws, self._totals


class ByCovariance:
    """Draws from the covariance matrix of those sums: with few constraints that is far cheaper."""

    def __init__(self, count: int, seed: int, batch: slice) -> None:
        self._seed, self._batch = seed, batch
        self._products = np.zeros((count, count))

    def add(self, part: int, tile: Array, weight: float) -> None:
        values = tile.astype(np.float64)
        self._products += weight**2 * (values @ values.T)

    def finish(self, centres: Array, masses: Array, scales: Array) -> tuple[Array, Array]:
        # The symmetric root of the correlations, with signs fixed by `scales`, does not depend on units.
        correlations = (self._products - (centres * masses) @ centres.T) * np.outer(scales, scales)
        values, vectors = np.linalg.eigh(correlations)
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        root *= np.divide(1, scales, out=np.zeros_like(scales), where=scales != 0)[:, None]
        count = self._batch.stop - self._batch.start
        normals = _generator(self._seed, self._batch, 0).standard_normal((len(root), count))
        return (root @ normals).astype(np.float32), np.zeros((2, count))
