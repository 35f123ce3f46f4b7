"""The likelihood of a table as a product of two factors, for tables with too many roots.

The function is Poisson's, which has the multinomial value where the cells add up to one. An observed cell
keeps itself positive. An empty one is kept from going negative by an augmented Lagrangian.
"""

from __future__ import annotations

import copy
import math
from functools import cached_property
from typing import Self

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.counts import log_coefficient, multinomial_loglik
from algestim.models.discrete.latent_class.em import climb_by_em
from algestim.models.discrete.latent_class.objective import em_cost, random_models
from algestim.models.discrete.latent_class.patterns import Patterns, lay_out
from algestim.search.local.ascent import climb
from algestim.search.objective import Derivatives, Objective

# Of the penalty on a negative cell, over the curvature that independence gives a cell.
_SEARCH_STIFFNESS, _FIRM_STIFFNESS = 1e2, 1e5
_ROUNDS = 6  # each divides what is left of a negative cell by about the stiffness


class Factors(Objective):
    """A point holds, for each of `rank` terms, a number for each row and then one for each column."""

    def __init__(self, counts: Floats, rank: int) -> None:
        self.counts, self.rank, self.total = counts, rank, counts.sum()
        size = rank * sum(counts.shape)
        self.lower, self.upper = np.full(size, -math.inf), np.full(size, math.inf)
        self.cost = 3000 + size**2 * (10 + rank**2 / 4 + size / 10)
        self.noise = 1e-11 + 1e-14 * self.total
        self._rows, self._columns = ((counts.sum(axis) + 0.5) / self.total for axis in (1, 0))
        self._saturated = log_coefficient(counts) + multinomial_loglik(counts, counts / self.total)
        self._stiffness = _SEARCH_STIFFNESS * self.total / np.outer(self._rows, self._columns)
        self._multipliers, self._is_chart = np.zeros(counts.shape), False

    @cached_property
    def _patterns(self) -> Patterns:
        return lay_out(np.argwhere(self.counts), self.counts[self.counts > 0], self.counts.shape)

    @property
    def approach_cost(self) -> float:  # type: ignore[override]
        return em_cost(self._patterns, self.rank)

    def _factors(self, points: Floats) -> tuple[Floats, Floats]:
        terms = points.reshape(len(points), self.rank, -1)
        return terms[:, :, : len(self.counts)], terms[:, :, len(self.counts) :]

    def _cells(self, points: Floats) -> Floats:
        return np.asarray(np.einsum("pki,pkj->pij", *self._factors(points)))

    def _pushes(self, cells: Floats) -> Floats:
        return np.where(self.counts == 0, np.maximum(self._multipliers - self._stiffness * cells, 0), 0)

    def derivatives(self, points: Floats) -> Derivatives:
        (left, right), cells, seen = self._factors(points), self._cells(points), self.counts > 0
        ratios = np.where(seen, self.counts / np.where(seen, cells, 1), 0)
        pushes = self._pushes(cells)
        terms = self.counts * (1 - np.log(np.where(seen, ratios / self.total, 1))) - self.total * cells
        terms -= (pushes**2 - self._multipliers**2) / (2 * self._stiffness)
        slopes = ratios - self.total + pushes
        bends = ratios**2 / np.maximum(self.counts, 1) + self._stiffness * (pushes > 0)
        gradients = np.concatenate([right @ slopes.swapaxes(1, 2), left @ slopes], axis=2)
        height, lines = len(self.counts), sum(self.counts.shape)
        curvatures: Floats = np.zeros((len(points), self.rank, lines, self.rank, lines))
        own = np.einsum("pkili->pkli", curvatures)
        own[..., :height] = (right[:, :, None] * right[:, None]) @ bends.swapaxes(1, 2)[:, None]
        own[..., height:] = (left[:, :, None] * left[:, None]) @ bends[:, None]
        mixed = np.einsum("pij,pkj,pli->pkilj", bends, right, left)
        np.einsum("pkikj->pkij", mixed)[...] -= slopes[:, None]
        curvatures[:, :, :height, :, height:] = mixed
        curvatures[:, :, height:, :, :height] = mixed.transpose(0, 3, 4, 1, 2)
        curvatures = curvatures.reshape(len(points), len(self.lower), -1)
        curvatures += self._mixing_curvature(left, right, np.einsum("pii->pi", curvatures))
        return Derivatives(
            terms.sum(axis=(1, 2)) + self._saturated, gradients.reshape(points.shape), curvatures
        )

    def _mixing_curvature(self, left: Floats, right: Floats, diagonal: Floats) -> Floats:
        """Mixing the terms leaves the table as it is. A curvature in those directions stops such steps."""
        same = np.eye(self.rank)
        ways = [np.einsum("ka,pbi->pkiab", same, left), -np.einsum("kb,paj->pkjab", same, right)]
        mixings = np.concatenate(ways, axis=2).reshape(len(left), -1, self.rank**2)
        weights = np.sqrt(diagonal)[:, :, None]
        axes = weights * np.linalg.qr(np.nan_to_num(weights * mixings))[0]
        return np.asarray(axes @ axes.swapaxes(1, 2))

    def params(self, points: Floats) -> Floats:
        cells = self._cells(points)
        if not self._is_chart:  # whose parameters must be smooth
            cells[self._pushes(cells) > 0] = 0
        cells = cells.reshape(len(points), -1)
        return np.asarray(cells / cells.sum(axis=1, keepdims=True))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Latent class models, and departures from independence, whose factors may be negative."""
        classes = self._from_classes(random_models(self._patterns, self.rank, count, rng))
        left, right = self._factors(rng.standard_normal(classes.shape))
        left[:, 0] = 0
        left *= 0.9 / np.abs(np.einsum("pki,pkj->pij", left, right)).max(axis=(1, 2))[:, None, None]
        left[:, 0] = right[:, 0] = 1
        departures = np.concatenate([left * self._rows, right * self._columns], axis=2).reshape(count, -1)
        return np.where(rng.random((count, 1)) < 0.5, classes, departures)

    def _from_classes(self, models: Floats) -> Floats:
        return np.asarray(models[:, :, 1:] * np.sqrt(models[:, :, :1])).reshape(len(models), len(self.lower))

    def approach(self, points: Floats) -> Floats:
        """EM, for the starts that are latent class models."""
        points, chosen = points.copy(), (points >= 0).all(axis=1)
        terms = points[chosen].reshape(-1, self.rank, sum(self.counts.shape))
        models = np.concatenate([np.ones_like(terms[:, :, :1]), terms], axis=2)
        points[chosen] = self._from_classes(climb_by_em(self._patterns, models))
        return points

    def _point(self, cells: Floats) -> Floats:
        left, values, right = np.linalg.svd(cells.reshape(self.counts.shape), full_matrices=False)
        return np.asarray(np.hstack([left.T, right]) * np.sqrt(values)[:, None])[: self.rank].ravel()

    def settled(self, cells: Floats) -> Floats:
        """The mode near a table, with no cell left negative."""
        other, points = copy.copy(self), self._point(cells)[None]
        for _ in range(_ROUNDS):
            points = climb(other, points).points
            other._multipliers = other._pushes(other._cells(points))[0]
            if not other._multipliers.any():
                break
            other._stiffness = np.minimum(10 * other._stiffness, self._firm)
        return np.asarray(other.params(points)[0])

    @property
    def _firm(self) -> Floats:
        return np.asarray(self._stiffness * (_FIRM_STIFFNESS / _SEARCH_STIFFNESS))

    def around(self, cells: Floats) -> tuple[Self, Floats]:
        """A chart at a mode: the penalty is firm, with the multipliers that make the mode critical."""
        other, point = copy.copy(self), self._point(cells)
        other._stiffness, other._is_chart, zeros = self._firm, True, np.flatnonzero(cells == 0)
        if len(zeros):
            # The cells are quadratic in the point, so this difference is their exact derivative.
            moves = np.eye(len(point)) / 2
            slopes = (self._cells(point + moves) - self._cells(point - moves)).reshape(len(point), -1)
            other._multipliers = np.zeros(self.counts.shape)
            gradient = self.derivatives(point[None]).gradients[0]
            other._multipliers.flat[zeros] = np.maximum(np.linalg.lstsq(slopes[:, zeros], -gradient)[0], 0)
        return other, point
