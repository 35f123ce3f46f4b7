"""The one-way random effects model, by maximum likelihood or REML."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from flint import arb, fmpq_poly

from algestim.algebra.expression import symbol, total
from algestim.algebra.rationals import rational, to_float
from algestim.algebra.system import System
from algestim.data.arrays import LARGEST, Floats, flag, parameters
from algestim.data.groups import read_groups
from algestim.inference.model import Model, is_native, lasting, work_of
from algestim.models.core.balls import ball_column, precise
from algestim.models.core.matrices import LOG_2PI
from algestim.models.regression.variance_components.descartes import positive_roots
from algestim.search.candidates import (
    EXCLUDED,
    Bounds,
    Candidate,
    Search,
    coverage_by,
    enclose,
    no_maximum,
    not_identified,
)
from algestim.search.information import Information
from algestim.search.statuses import Kind, Optimality
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_MOST_SURVEYED = 120  # roots; with more, the table of critical points leaves out the negative ones


class VarianceComponents(Model):
    """y = mu + a group effect + an error. `groups` is a list, dict or pandas GroupBy of vectors.

    The one unknown of the equations is `ratio`, var_between/var_within.

    >>> VarianceComponents([[-1], [7], [7, 8, 12, 9, 13, 5], [6, 7, 11, 6, 13, 8, 5, 7]]).fit().outcome.name
    'BOUNDARY'
    """

    names = ("mu", "var_between", "var_within")

    def __init__(self, groups: Any, reml: bool = False) -> None:
        tables, _, _ = read_groups(groups)
        if tables[0].shape[1] > 1:
            raise InputError(f"Each group must be one list of numbers, not {tables[0].shape[1]} columns.")
        self.reml = flag(reml, "reml")
        self.title = f"Variance components by {'REML' if reml else 'maximum likelihood'}"
        sizes = np.array([len(rows) for rows in tables])
        values, starts = np.concatenate(tables)[:, 0], np.cumsum(sizes) - sizes
        if np.ptp(values) < 1 / LARGEST:
            raise InputError("The groups have no variance: all their values are equal.")
        deviations = values - np.repeat(values[starts], sizes)
        offsets = np.add.reduceat(deviations, starts) / sizes
        self.nobs, self._origin = len(values), values[0]
        # Groups of one size enter only through their number, their mean and their spread.
        self._sizes, self._class_of, self._counts = np.unique(sizes, return_inverse=True, return_counts=True)
        self._take(
            values[starts] - self._origin + offsets, np.sum((deviations - np.repeat(offsets, sizes)) ** 2)
        )

    def _take(self, means: Floats, within: float) -> None:
        self._means = np.bincount(self._class_of, means) / self._counts
        self._spreads = np.bincount(self._class_of, (means - self._means[self._class_of]) ** 2)
        self._within = float(within)

    def loglik(self, params: Any) -> float:
        mu, between, within = parameters(params, self.names)
        if between < 0 or within <= 0:
            return -math.inf
        variances = within + self._sizes * between
        squares = self._sizes * (self._spreads + self._counts * (self._means - (mu - self._origin)) ** 2)
        misfit = (
            self._counts @ np.log(variances / within) + np.sum(squares / variances) + self._within / within
        )
        if self.reml:
            misfit += np.log(np.sum(self._counts * self._sizes / variances)) - LOG_2PI
        return float(-(misfit + self.nobs * (LOG_2PI + np.log(within))) / 2)

    def information(self, params: Floats) -> Information:
        mu, between, within = params
        n, counts, gaps = self._sizes, self._counts, self._means - (mu - self._origin)
        inverse, slopes = 1 / (within + n * between), np.array([n, np.ones(len(n))])
        bends = n * (self._spreads + counts * gaps**2) * inverse - counts / 2
        precision = np.sum(counts * n * inverse)
        matrix = np.zeros((3, 3))
        matrix[0, 0] = precision
        matrix[0, 1:] = matrix[1:, 0] = slopes @ (counts * n * gaps * inverse**2)
        if self.reml:
            drift = slopes @ (counts * n * inverse**2) / precision
            matrix[1:, 1:] -= np.outer(drift, drift) / 2
            bends += counts * n * inverse / precision
        matrix[1:, 1:] += slopes * (bends * inverse**2) @ slopes.T
        matrix[2, 2] += (self._within / within - (self.nobs - counts.sum()) / 2) / within**2
        return Information(matrix)

    def _profiled(self, ratios: Any, number: Any = np.asarray) -> tuple[Any, Any]:
        """The best parameters and log-likelihood at each ratio, in floats or in balls."""
        n, counts, means, spreads = (
            number(column).reshape(-1, 1)
            for column in (self._sizes, self._counts, self._means, self._spreads)
        )
        weights = n / (1 + n * ratios)
        precision = (counts * weights).sum(axis=0)
        mu = (counts * weights * means).sum(axis=0) / precision
        squares = (weights * (spreads + counts * (means - mu) * (means - mu))).sum(axis=0)
        freedom = self.nobs - self.reml
        within = (squares + number([self._within]).ravel()) / freedom
        misfit = freedom * (np.log(within) + LOG_2PI + 1) + (counts * np.log(1 + n * ratios)).sum(axis=0)
        misfit = misfit + np.log(precision) if self.reml else misfit
        return np.array([mu + self._origin, ratios * within, within]), -misfit / 2

    def _score(self) -> Any:
        """An integer polynomial in the ratio; where that is not negative, it has the sign of -∂ℓ."""
        classes = zip(self._sizes.tolist(), self._counts.tolist(), self._means, self._spreads, strict=True)
        fractions = []
        for n, count, mean, spread in classes:
            mean = rational(mean)
            tops = n * count, n * count * mean, n * (rational(spread) + count * mean**2)
            fractions.append([fmpq_poly([1, n]), *(fmpq_poly([top]) for top in tops)])
        below, weight, first, second = _add_fractions(fractions)
        # The residual sum of squares is squares/(weight·below), and the mean's precision is weight/below.
        squares = (below * rational(self._within) + second) * weight - first * first
        freedom = self.nobs - self.reml
        drift = weight.derivative() * below * (freedom - self.reml)
        drift += (below.derivative() * self.nobs - weight) * weight
        score = (squares.derivative() * (weight * below) * freedom - squares * drift).numer()
        for pole in (below, weight, squares):
            while score and (common := score.gcd(pole.numer())).degree() > 0:
                score //= common
        return score

    def equations(self) -> System:
        if failure := self._failure():
            raise InputError(f"There are no equations to solve. {failure.reason}")
        score = fmpq_poly(self._score())
        ratio, largest = symbol("ratio"), max(map(abs, score.coeffs()))
        return System((total(ratio**k * (c / largest) for k, c in enumerate(score.coeffs())),), ("ratio",))

    def ml_degree(self, **options: Any) -> int:
        """The degree of the score for simulated, and so generic, data in groups of these sizes."""
        rng = np.random.default_rng(options.get("seed", 0))
        return max(int(self.redraw(np.array([self._origin, 1, 1]), rng)._score().degree()), 0)

    def _failure(self) -> Search | None:
        if self.nobs == self._counts.sum():
            return not_identified(
                "Every group has one observation, so only the sum of the two variances is determined.",
                supremum=float(self._profiled(np.zeros(1))[1][0]),
                direction={"mu": 0, "var_between": 1, "var_within": -1},
                certainty=Optimality.PROVED,
            )
        if not self._within:
            return no_maximum(
                "No group varies within itself: the likelihood grows without bound as var_within vanishes.",
                direction={"mu": 0, "var_between": 0, "var_within": -1},
                certainty=Optimality.PROVED,
            )
        if self.reml and self._counts.sum() == 1:
            return not_identified(
                "With one group, the REML likelihood does not depend on var_between.",
                supremum=float(self._profiled(np.zeros(1))[1][0]),
                direction={"mu": 0, "var_between": 1, "var_within": 0},
                certainty=Optimality.PROVED,
            )
        return None

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        if failure := self._failure():
            return failure
        score = self._score()
        # The likelihood falls as the ratio grows without bound, so the one face is ratio = 0.
        is_mode = next(coefficient for coefficient in score.coeffs() if coefficient) > 0
        edge = replace(
            self._candidate(0, 0), face="var_between = 0", kind=Kind.MAXIMUM if is_mode else Kind.SADDLE
        )
        if not is_native(options) and score.degree() > 0:
            return self._search_roots(edge, [], options)
        with work_of(options) as work:
            inside = [self._candidate(*interval) for interval in positive_roots(score, work.remaining)]
        surveyed = 0 < score.degree() <= _MOST_SURVEYED
        return Search(
            [edge, *inside],
            Optimality.PROVED,
            "Exact arithmetic isolated every admissible critical point, and the boundary was compared.",
            degree=score.degree(),
            survey=partial(self._search_roots, edge, inside, lasting(options)) if surveyed else None,
            scope="with var_between > 0" if score.degree() else "",
        )

    def _candidate(self, low: Any, high: Any) -> Candidate:
        """The critical point with a ratio in this rational interval."""
        with np.errstate(all="ignore"):
            params, loglik = self._profiled(np.array([to_float(rational(low + high) / 2)]))
        return Candidate(params[:, 0], loglik[0], bounds=partial(self._enclose, low, high))

    def _enclose(self, low: Any, high: Any) -> Bounds:
        with precise():
            return self._enclose_ball(arb(low).union(arb(high)))

    def _enclose_ball(self, ratio: Any) -> Bounds:
        return EXCLUDED if ratio < 0 else enclose(self._profiled(np.array([ratio]), ball_column)[1][0])

    def _enclose_root(self, roots: Roots, row: int) -> Bounds:
        with precise():
            return self._enclose_ball(roots.enclosure(row)[0].real)

    def _search_roots(self, edge: Candidate, inside: list[Candidate], options: SolverOptions) -> Search:
        """All real critical points, from the complex roots; `inside` has the positive ones, if known."""
        roots = self.solve(**options)
        candidates = [edge, *inside]
        for row in np.flatnonzero(roots.is_real).tolist():
            ratio = roots.points[row, 0].real
            if ratio <= 0 or not inside:
                bounds = partial(self._enclose_root, roots, row)
                point = self._candidate(ratio, ratio)
                candidates.append(replace(point, admissible=ratio >= 0, bounds=bounds, mirror=ratio == 0))
        return Search(candidates, *coverage_by(roots.completeness), roots=partial(copy.copy, roots))

    def profile(self, index: int, values: Floats, starts: Sequence[Floats]) -> Floats:
        """At a fixed ratio the other parameters have closed forms, so a fine grid of ratios is enough."""
        ratios = np.r_[0, np.geomspace(1e-5, 1e3 * (1 + max(s[1] / s[2] for s in starts)), 3000)]
        (mu, _, within), loglik = self._profiled(ratios)
        freedom = self.nobs - self.reml
        with np.errstate(all="ignore"):
            if index == 0:
                precision = (self._counts * self._sizes) @ (1 / (1 + np.outer(self._sizes, ratios)))
                drop = np.log1p(precision * (values[:, None] - mu) ** 2 / (freedom * within))
            else:
                held = values[:, None] / (ratios if index == 1 else 1)
                drop = np.log(held / within) + within / held - 1
                if index == 1:
                    drop[values == 0, 0] = 0
        return np.asarray(np.fmax.reduce(loglik - freedom / 2 * drop, axis=1))

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        mu, between, within = params
        sizes, other = self._sizes[self._class_of], copy.copy(self)
        means = mu - self._origin + np.sqrt(between + within / sizes) * rng.standard_normal(len(sizes))
        other._take(means, within * rng.gamma((self.nobs - len(sizes)) / 2, 2))
        return other


def _add_fractions(fractions: list[list[Any]]) -> list[Any]:
    """Each is a denominator with several numerators. Adding halves keeps the products balanced."""
    if len(fractions) == 1:
        return fractions[0]
    half = len(fractions) // 2
    (left, *lefts), (right, *rights) = _add_fractions(fractions[:half]), _add_fractions(fractions[half:])
    return [left * right, *(a * right + b * left for a, b in zip(lefts, rights, strict=True))]
