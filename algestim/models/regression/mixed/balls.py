"""The likelihood of a mixed model in ball arithmetic, from the rows as they were given.

With variances thousands of times the residual's, floats cannot tell the height of a mode to the accuracy of
a proof. Away from the mode they still serve, so only a few points are evaluated here.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.matrices import block_diagonal
from algestim.data.arrays import Floats
from algestim.models.regression.mixed.reduction import Structure
from algestim.models.regression.mixed.units import Regression
from algestim.runtime.deadline import checked
from algestim.runtime.schedule import PIECE, price
from algestim.search.cones.blocks import Integers
from algestim.search.cones.elimination import EPSILON


class BallModel:
    """θ holds the entries of each G, as it does for any proof."""

    def __init__(
        self, structure: Structure, regression: Regression, design: Floats, response: Floats
    ) -> None:
        self._structure, self._regression, self._design, self._response = (
            structure,
            regression,
            design,
            response,
        )

    def evaluate(self, points: Any, restricted: bool) -> Floats:
        """As `Blocks.evaluate`, for columns of balls with V positive definite; NaN if the model is large."""
        if price(nanoseconds=self._cost) > PIECE:
            return np.full((4, points.shape[1]), np.nan)
        return np.array([self._at(theta, restricted) for theta in points.T]).T

    def _at(self, theta: Any, restricted: bool) -> list[float]:
        from flint import arb, arb_mat

        values, width = np.append(arb(0), theta[1:]), self._design.shape[1] + 1
        log_det, products = arb(0), arb_mat(width, width)
        for owners, within, across, plain in checked(self._clusters):
            # Woodbury's identity, in a form that needs no inverse of G.
            covariance = _balls(values[owners])
            gain = _balls(np.eye(len(owners))) + covariance * within
            log_det += gain.det().log()
            products += plain - across.transpose() * gain.solve(covariance * across, nonstop=True)
        fixed = arb_mat(width - 1, width - 1, np.array(products.tolist())[:-1, :-1].ravel().tolist()).det()
        balls = log_det + (fixed.log() if restricted else 0), products.det() / fixed
        return [
            number
            for ball in balls
            for number in (float(ball), 2 * float(ball.rad()) + EPSILON * abs(float(ball)))
        ]

    @cached_property
    def _cost(self) -> float:
        clusters, widths = self._structure.clusters(), self._design.shape[1] + 1.0
        for term in self._structure.terms:
            firsts = np.unique(term.codes, return_index=True)[1]
            widths += len(term.names) * np.bincount(clusters[firsts])
        return float(np.sum(3e4 + 60 * widths**3 + 30 * np.bincount(clusters) * widths))

    @cached_property
    def _clusters(self) -> list[tuple[Integers, Any, Any, Any]]:
        """For each, the place in θ of each entry of G (0 where it is zero), and Z'Z, Z'D and D'D."""
        clusters, found = self._structure.clusters(), []
        for cluster in checked(range(clusters.max() + 1)):
            rows = np.flatnonzero(clusters == cluster)
            columns, bases, owners = map(list, zip(*self._levels(rows), strict=True))
            effects = _balls(np.hstack(columns)) * _balls(block_diagonal(bases))
            data = _balls(np.c_[self._design[rows], self._response[rows]]) * _balls(self._regression.change)
            products = effects.transpose() * effects, effects.transpose() * data, data.transpose() * data
            found.append((block_diagonal(owners).astype(np.int64), *products))
        return found

    def _levels(self, rows: Integers) -> Iterator[tuple[Floats, Floats, Floats]]:
        """For each level that these rows have: its columns of Z, their basis, and the places of its G."""
        structure = self._structure
        for term, (start, described) in zip(structure.terms, structure.variances.placed(), strict=True):
            owners = described.matrix(1 + start + np.arange(described.count, dtype=float))
            for level in np.unique(term.codes[rows]):
                yield term.matrix[rows] * (term.codes[rows, None] == level), described.basis, owners


def _balls(array: Any) -> Any:
    from flint import arb_mat

    return arb_mat(array.tolist())
