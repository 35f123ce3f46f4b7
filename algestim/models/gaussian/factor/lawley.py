"""The likelihood equations of a factor model, and the Heywood cases of one factor."""

from __future__ import annotations

from typing import Any

import numpy as np

from algestim.algebra.expression import symbols
from algestim.algebra.matrices import LOG_2PI, symmetric, triangle
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.models.gaussian.factor.loadings import Triangle
from algestim.search.candidates import Bounds, enclose


def lawley_terms(layout: Triangle, unknowns: tuple[str, ...], scatter: Any) -> tuple[Any, Any, Any]:
    """Λ, Ψ⁻¹Λ and I + ΛᵀΨ⁻¹Λ, with ψ = diag(S - ΛΛᵀ) as at every critical point."""
    loadings = layout.loadings(np.array(symbols(unknowns)))
    weights = loadings * (1 / (scatter.diagonal() - (loadings * loadings).sum(axis=1)))[:, None]
    return loadings, weights, np.eye(layout.factors, dtype=int) + loadings.T @ weights


def lawley_equations(layout: Triangle, unknowns: tuple[str, ...]) -> System:
    """Those above the diagonal follow from the rest if Λ's diagonal is not zero."""
    moments = tuple(f"s{i + 1}_{j + 1}" for i, j in zip(*triangle(layout.size), strict=True))
    scatter = symmetric(symbols(moments), layout.size)
    loadings, weights, gain = lawley_terms(layout, unknowns, scatter)
    equations = (scatter @ weights - loadings @ gain)[layout.cells]
    return System(tuple(equations), unknowns, moments, tuple(loadings.diagonal()[:-1]))


def enclose_heywood(statistics: Floats, spread: Floats, n: int, row: int) -> Bounds:
    """With one factor and ψ = 0: the likelihood of that variable, times that of each other given it."""
    with precise():
        scatter = symmetric(ball_column(statistics)[:, 0], len(spread))
        variances = scatter.diagonal() - scatter[row] * scatter[row] / scatter[row, row]
        variances[row] = scatter[row, row]
        logs = np.log(variances * ball_column(spread)[:, 0] ** 2)
        return enclose(-n * (logs.sum() + len(spread) * (LOG_2PI + 1)) / 2)


class SignChanges:
    """The images of points when one factor changes sign."""

    def __init__(self, layout: Triangle) -> None:
        self._signs = [np.where(layout.cells[1] == factor, -1, 1) for factor in range(layout.factors)]

    def __call__(self, points: Any) -> list[Any]:
        return [points * signs for signs in self._signs]
