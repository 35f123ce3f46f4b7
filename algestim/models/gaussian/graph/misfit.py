"""The function that a graphical model minimises, tr KS − log det K, and Newton's method on it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.deadline import in_thread
from algestim.runtime.schedule import BRIEF_BUDGET, SHORT_BUDGET, price
from algestim.search.local.concave import Iterate, newton_iterates
from algestim.search.objective import Derivatives, Objective

_NEARLY_SINGULAR = 1e4  # an entry of K
_QUADRATIC = 0.1  # a decrement below which a full step rises and halves it, but for rounding
_LONG = 1000  # parameters, from which one factorisation can outlast a time limit


@dataclass(frozen=True)
class Misfit:
    """A point holds the entries of K at `rows` and `columns`, the diagonal first; `moments`, those of S."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    moments: Floats

    @cached_property
    def size(self) -> int:
        return int(self.rows.max()) + 1

    @cached_property
    def weights(self) -> NDArray[np.intp]:
        """How often each entry occurs in the matrix."""
        return np.where(self.rows == self.columns, 1, 2)

    def matrix(self, entries: Any) -> Any:
        matrix = np.zeros((self.size, self.size, *entries.shape[1:]), entries.dtype)
        matrix[self.rows, self.columns] = matrix[self.columns, self.rows] = entries
        return matrix

    def near(self, variable: int, count: int) -> "Misfit":
        """That of the graph on the `count` variables that the fewest edges part from one."""
        joined, reached = self.matrix(np.ones(len(self.rows), bool)), [variable]
        for member in reached:  # which grows
            fresh = [other for other in np.flatnonzero(joined[member]).tolist() if other not in reached]
            reached += fresh[: count - len(reached)]
        kept, order = np.isin(self.rows, reached) & np.isin(self.columns, reached), sorted(reached)
        rows, columns = (np.searchsorted(order, ends[kept]) for ends in (self.rows, self.columns))
        return Misfit(rows, columns, self.moments[kept])

    def gradient(self, sigma: Floats) -> Floats:
        return np.asarray(self.weights * (self.moments - sigma[..., self.rows, self.columns]))

    def hessian(self, sigma: Floats) -> Floats:
        """At one inverse of K, or at a stack of them."""
        i, j = self.rows, self.columns
        first, second = sigma[..., i, :], sigma[..., j, :]
        products = first[..., i] * second[..., j] + first[..., j] * second[..., i]
        return np.asarray(products * np.outer(self.weights, self.weights / 2))

    def hessian_factor(self, point: Floats, whitener: Floats) -> Floats:
        """An upper triangular R with RᵀR the Hessian.

        Where that is affordable, the Hessian's square root is factored, so as not to square its condition.
        """
        budget = 4 * SHORT_BUDGET if point.max() > _NEARLY_SINGULAR else BRIEF_BUDGET
        if price(products=(self.size * len(point)) ** 2) > budget:
            return np.asarray(np.linalg.cholesky(self.hessian(whitener.T @ whitener)).T)
        halves = whitener[:, None, self.rows] * whitener[None, :, self.columns] * self.weights / 2
        return np.asarray(np.linalg.qr((halves + halves.swapaxes(0, 1)).reshape(-1, len(point)), "r"))

    def iterates(self, is_singular: bool) -> Iterator["GraphIterate"]:
        """Newton's steps from a diagonal K, until only rounding is left.

        For a singular S they could crawl along the edge of the cone. They then first follow the minima for S
        with its diagonal raised by a falling share.
        """
        diagonal = self.moments * (self.weights == 1)
        point = np.divide(1, diagonal, out=np.zeros(len(diagonal)), where=diagonal > 0)
        share, least = float(is_singular), math.inf
        while share:
            raised = replace(self, moments=self.moments + share * diagonal)
            for at in raised._iterates_from(point):
                yield at
                if at.decrement < 1:
                    break
            else:
                return
            point = at.point + at.step  # which stays positive definite, since the decrement is below 1
            share = share / 10 if share * (point @ diagonal) > 1 else 0
        for at in self._iterates_from(point):
            if least < _QUADRATIC and at.decrement > least / 2:
                return
            yield at
            if (least := min(least, at.decrement)) < 1e-14:
                return

    def _iterates_from(self, point: Floats) -> Iterator["GraphIterate"]:
        with suppress(np.linalg.LinAlgError):
            steps = newton_iterates(partial(GraphIterate, self), point)
            yield from takewhile(lambda at: math.isfinite(at.decrement), steps)


class GraphIterate(Iterate):
    """The value is minus the misfit."""

    def __init__(self, misfit: Misfit, point: Floats) -> None:
        self.misfit, self.point, self.value = misfit, point, -math.inf
        with suppress(np.linalg.LinAlgError):
            self._factor = np.linalg.cholesky(misfit.matrix(point))
            log_determinant = 2 * np.log(self._factor.diagonal()).sum()
            self.value = float(log_determinant - misfit.weights * misfit.moments @ point)

    @cached_property
    def whitener(self) -> Floats:
        """A matrix W with WᵀW = K⁻¹."""
        if self.value == -math.inf:
            raise np.linalg.LinAlgError("K is not positive definite.")
        return np.asarray(np.linalg.inv(self._factor), float)

    @cached_property
    def _newton(self) -> tuple[Floats, float]:
        return in_thread(self._solve) if len(self.point) > _LONG else self._solve()

    def _solve(self) -> tuple[Floats, float]:
        from scipy.linalg.blas import dtrsv

        lower = self.misfit.hessian_factor(self.point, self.whitener).T
        white = dtrsv(lower, self.misfit.gradient(self.whitener.T @ self.whitener), lower=True)
        return -dtrsv(lower, white, lower=True, trans=1), float(white @ white)

    @property
    def step(self) -> Floats:
        return self._newton[0]

    @property
    def gain(self) -> float:
        return self._newton[1]

    @property
    def decrement(self) -> float:
        return math.sqrt(self.gain)

    @property
    def rounding(self) -> float:
        return math.inf if self.decrement <= _QUADRATIC else 0


class GraphObjective(Objective):
    """The log-likelihood `level` − n/2·misfit, for intervals. The parameters are the point times `scale`."""

    def __init__(self, misfit: Misfit, n: int, level: float, scale: Floats) -> None:
        self.misfit, self.n, self.level, self.scale = misfit, n, level, scale
        self.upper = np.full(len(scale), np.inf)
        self.lower, self.cost = -self.upper, 2000 + 10 * misfit.size**3 + 20 * len(scale) ** 2

    def derivatives(self, points: Floats) -> Derivatives:
        misfit = self.misfit
        values, axes = np.linalg.eigh(np.moveaxis(misfit.matrix(points.T), 2, 0))
        sigmas = axes / values[:, None] @ axes.swapaxes(1, 2)
        misfits = points @ (misfit.weights * misfit.moments) - np.log(values).sum(axis=1)
        half = self.n / 2
        return Derivatives(
            self.level - half * misfits, -half * misfit.gradient(sigmas), half * misfit.hessian(sigmas)
        )

    def params(self, points: Floats) -> Floats:
        return points * self.scale

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return np.where(self.misfit.weights == 1, rng.lognormal(size=(count, len(self.scale))), 0.0)
