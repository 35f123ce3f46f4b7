"""Where to cut boxes that reach to infinity, or to a side at which the log-likelihood has a pole."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats

STRIP = 1e-150  # no box is cut narrower
_SQUEEZE = 3.0  # the stretched line is squeezed into (−3, 3)


@dataclass(frozen=True, eq=False)
class Ruler:
    """Measures each coordinate on a scale on which the whole region is bounded. No proof rests on it.

    Distances to a pole and towards infinity count by their logarithms, and less the further out they are.
    """

    centre: Floats
    scales: Floats
    poles: Floats  # a row for each coordinate: its two sides, NaN where there is no pole

    def _stretched(self, x: Floats, axes: NDArray[np.intp]) -> Floats:
        (low, high), centre = self.poles[axes].T, self.centre[axes]
        above, below = np.maximum(x - low, 0) / (centre - low), np.maximum(high - x, 0) / (high - centre)
        logs = np.where(np.isnan(low), 0, np.log(above)) - np.where(np.isnan(high), 0, np.log(below))
        return np.where(np.isnan(low) & np.isnan(high), np.arcsinh((x - centre) / self.scales[axes]), logs)

    def marks(self, x: Floats, axes: NDArray[np.intp]) -> Floats:
        stretched = np.clip(self._stretched(x, axes), -1e6, 1e6)
        return np.asarray(stretched / (1 + np.abs(stretched) / _SQUEEZE))

    def places(self, marks: Floats, axes: NDArray[np.intp]) -> Floats:
        """The inverse of `marks`."""
        stretched = marks / (1 - np.abs(marks) / _SQUEEZE)
        (low, high), centre = self.poles[axes].T, self.centre[axes]
        above, below = (centre - low) * np.exp(stretched), (high - centre) * np.exp(-stretched)
        between = low + (high - low) / (1 + (high - centre) / above)
        plain = centre + self.scales[axes] * np.sinh(stretched)
        return np.where(
            np.isnan(low),
            np.where(np.isnan(high), plain, high - below),
            np.where(np.isnan(high), low + above, between),
        )

    def measure(self, boxes: Floats) -> tuple[Floats, Floats]:
        """The width of each box along each axis, zero if it cannot be cut, and where to cut it."""
        (low, high), axes = boxes.transpose(2, 0, 1), np.arange(len(self.centre))
        first, last = self.marks(low, axes), self.marks(high, axes)
        cuts = self.places((first + last) / 2, axes)
        is_plain = np.isfinite(high - low) & ~((low < cuts) & (cuts < high) & (last - first > 1e-4))
        cuts = np.where(is_plain, low / 2 + high / 2, cuts)
        can_cut = (low < cuts) & (cuts < high) & (np.abs(cuts) < 1e150) & (high - low > 2 * STRIP)
        return np.where(can_cut, np.maximum(last - first, 1e-300), 0), np.where(can_cut, cuts, np.nan)
