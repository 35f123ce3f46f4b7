"""The parameters of a factor model: the lower triangle of Λ by rows, then ψ."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from algestim.data.arrays import Floats

NEGLIGIBLE = 1e-9  # a loading, in standard deviations of its variable
_DUST = 1e-14  # what rounding leaves of a loading that is zero
_UNCORRELATED = 1e-6
_FLAT = 1e-13  # an eigenvalue of a Gram matrix whose entries are at most one


@dataclass(frozen=True)
class Triangle:
    size: int
    factors: int

    @cached_property
    def cells(self) -> tuple[Any, Any]:
        rows, columns = np.tril_indices(self.size, 0, self.factors)
        return rows, columns

    @property
    def count(self) -> int:
        """The number of loadings."""
        return len(self.cells[0])

    def loadings(self, params: Any) -> Any:
        """Λ, with the trailing axes of `params`."""
        loadings = np.zeros((self.size, self.factors, *params.shape[1:]), params.dtype)
        loadings[self.cells] = params[: self.count]
        return loadings

    def sigma(self, params: Floats) -> Floats:
        loadings = self.loadings(params)
        return np.asarray(loadings @ loadings.T + np.diag(params[self.count :]))

    def units(self, deviations: Floats) -> Floats:
        return np.concatenate([deviations[self.cells[0]], deviations**2])

    def packed(self, loadings: Floats, psi: Floats) -> Floats:
        """Rows of parameters, from a stack of loadings in standard units and in any rotation."""
        if self.factors > 1:
            loadings = np.asarray(np.linalg.qr(loadings.mT, "r")).mT
        loadings = np.where(np.abs(loadings) < _DUST, 0, loadings * signs(loadings))
        return np.hstack([loadings[:, *self.cells], psi])

    def tangents(self, params: Floats) -> Floats:
        """The derivative of Σ in each parameter."""
        identity, (rows, columns) = np.eye(self.size), self.cells
        halves = identity[rows, :, None] * self.loadings(params).T[columns, None]
        return np.concatenate([halves + halves.swapaxes(1, 2), identity[:, None] * identity])

    def bends(self, weights: Floats) -> Floats:
        """The second derivatives of tr WΣ, for one W or a stack."""
        rows, columns = self.cells
        bends = np.zeros((*weights.shape[:-2], self.count + self.size, self.count + self.size))
        bends[..., : self.count, : self.count] = (
            2 * weights[..., rows[:, None], rows] * (columns == columns[:, None])
        )
        return bends

    def flat_direction(self, params: Floats) -> Floats | None:
        """A direction in which Σ does not change to first order, for parameters in standard units."""
        loadings = self.loadings(np.where(np.abs(params) > NEGLIGIBLE, params, 0))
        # A factor that correlates no two variables has one loading at most; climbs leave traces of others.
        is_idle = np.sort(np.abs(loadings), axis=0)[-2:].prod(axis=0) < _UNCORRELATED
        loadings = np.where(is_idle & (loadings**2 < _UNCORRELATED), 0, loadings)
        change, psi = np.zeros_like(loadings), np.zeros(self.size)
        if len(empty := np.flatnonzero(~loadings.any(axis=0))):
            change[-1, empty[0]] = 1
        elif len(loose := np.flatnonzero(loadings.diagonal()[:-1] == 0)):  # two factors can be rotated
            pair = [loose[0], loose[0] + 1]
            change[:, pair] = loadings[:, pair[::-1]] * [1, -1]
        else:
            # ΛΛᵀ can absorb a change of ψ that vanishes outside the span of Λ (Anderson and Rubin, 1956).
            inverse = np.linalg.pinv(loadings)
            outside = np.eye(self.size) - loadings @ inverse
            values, vectors = np.linalg.eigh(outside**2)
            if values[0] > _FLAT:
                return None
            psi = vectors[:, 0]
            change = -(np.eye(self.size) + outside) / 2 * psi @ inverse.T
            # An infinitesimal rotation makes the change triangular again.
            top = np.linalg.solve(loadings[: self.factors - 1, :-1], change[: self.factors - 1])
            turn = np.vstack([np.triu(top, 1), np.zeros(self.factors)])
            change -= loadings @ (turn - turn.T)
        direction = np.concatenate([change[self.cells], psi])
        return np.where(np.abs(direction) > 100 * NEGLIGIBLE * np.abs(direction).max(), direction, 0)


def signs(loadings: Floats) -> Floats:
    """In a row, the sign of each factor's first loading that is not zero. They are in standard units."""
    first = (np.abs(loadings) > NEGLIGIBLE).argmax(axis=-2, keepdims=True)
    return np.where(np.take_along_axis(loadings, first, axis=-2) < -NEGLIGIBLE, -1.0, 1.0)
