"""The logistic likelihood equations in γ = exp(β), for covariates that scale to integers."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat

from algestim.algebra.expression import symbols, total
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.polynomial import spell_count
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.roots.logistic.arrangement import Corner, Integers, corners, estimate_vertices
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

MAX_EXPONENT = 10_000
MAX_BASES = 1_000_000
MAX_INCIDENCES = 200_000_000  # vertices times distinct rows


@dataclass(frozen=True)
class Lattice:
    """The distinct integer rows of a design. Column j was multiplied by `scales[j]`."""

    rows: Integers
    trials: Integers
    successes: Integers
    scales: tuple[int, ...]
    centre: Integers  # subtracting it from the rows changes only the intercept

    @classmethod
    def of(
        cls, design: Floats, successes: Floats, trials: Floats, names: tuple[str, ...], intercept: bool
    ) -> Lattice:
        columns, scales = zip(*map(_whole_numbers, design.T, names), strict=True)
        rows, place = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
        won, tried = (np.bincount(place.ravel(), each).astype(np.int64) for each in (successes, trials))
        centre = np.sort(rows, axis=0)[len(rows) // 2] * intercept
        centre[0] = 0
        kept = rows.any(axis=1) & (tried > 0)
        return cls(rows[kept], tried[kept], won[kept], scales, centre)

    @property
    def centred(self) -> Integers:
        return self.rows - self.centre

    @property
    def is_full_rank(self) -> bool:
        return bool(fmpz_mat((self.rows.T @ self.rows).tolist()).rank() == self.rows.shape[1])

    def on_columns(self, columns: list[int]) -> Lattice:
        """Columns that span the others, so that the rows stay distinct."""
        scales = tuple(self.scales[j] for j in columns)
        return Lattice(self.rows[:, columns], self.trials, self.successes, scales, self.centre[columns])

    def equations(self, variables: tuple[str, ...]) -> System:
        """Σ a·(failures − trials/(1 + γ^a)) = 0, with no γ zero."""
        gammas = symbols(variables)
        residuals = []
        for row, trials, successes in zip(self.rows.tolist(), self.trials, self.successes, strict=True):
            up, down = (
                math.prod(gamma ** max(sign * a, 0) for gamma, a in zip(gammas, row, strict=True))
                for sign in (1, -1)
            )
            residuals.append(int(trials) * down / (down + up) - int(trials - successes))
        scores = tuple(
            total(a * r for a, r in zip(column, residuals, strict=True)) for column in self.rows.T.tolist()
        )
        return System(scores, variables, nonzero=tuple(gammas))

    def corners(self, work: Work) -> list[Corner]:
        """The vertices of the poles, unless there are plainly too many to list."""
        count, width = self.rows.shape
        vertices = estimate_vertices(self.centred.astype(float))
        if vertices * count > MAX_INCIDENCES or math.comb(count, width) > MAX_BASES:
            raise InputError(
                f"This design has too many complex roots to list: up to {spell_count(vertices)} paths, from "
                f"{count:,} distinct rows. Use fewer or coarser covariates; fit() needs no roots."
            )
        return list(corners(self.centred, work))


def _whole_numbers(column: Floats, name: str) -> tuple[Integers, int]:
    """The column times the least number that makes it whole, and that number."""
    distinct, place = np.unique(column, return_inverse=True)
    largest, scale = float(np.abs(distinct).max()), 1
    for value in distinct.tolist():
        scale = math.lcm(scale, int(rational(value).q))
        if scale > MAX_EXPONENT / max(largest, 1e-300):
            raise InputError(
                f"Complex roots need covariates that scale to whole numbers up to {MAX_EXPONENT:,}, and "
                f"{name} does not. Round or centre it; fit() takes any real covariates."
            )
    return np.array([int(rational(value) * scale) for value in distinct.tolist()])[place], scale
