"""The likelihood of a regression with t errors: its starts, a box that holds its maximum, and its poles."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq, fmpq_mat

from algestim.algebra.expression import Expression, constant, log, symbol, total
from algestim.algebra.numbers.rationals import rational
from algestim.data.arrays import Floats
from algestim.runtime.precision import working_bits
from algestim.search.local.ascent import climb
from algestim.search.programs import formula as f
from algestim.search.programs.bounds.bounder import FormulaBounder
from algestim.search.programs.formula import Formula
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.region import Region, read_region

_MARGIN = 1.01  # on each side of the box, far above the rounding of its few operations
_ON_PLANE = 2.0**-47  # a residual below this share of the size of its terms is rounding
_TRIAL_PLANES = 32
_MOST_EXACT_ENTRIES = 50_000


class Hyperplane(NamedTuple):
    """A fit through at least the share df/(df + 1) of the rows."""

    coefficients: Floats
    rows: int
    limit: float  # of the log-likelihood as the scale tends to zero
    is_exact: bool  # for the data as decimals, and not only up to rounding


class StudentSearch:
    """The coordinates are coefficients of a well-conditioned design, and then the scale."""

    def __init__(self, matrix: Floats, response: Floats, df: float) -> None:
        self.matrix, self.response, self.df = matrix, response, df
        self.rows, self.width = matrix.shape
        self._share = Fraction(repr(df)) / (Fraction(repr(df)) + 1)
        with working_bits(200):
            half = arb(df) / 2
            self.constant = float((half + 0.5).lgamma() - half.lgamma() - (2 * half * arb.pi()).log() / 2)
        self._centre: float | None = None
        terms, columns, change = self._coordinates()
        self.to_params = np.eye(self.width + 1)
        self.to_params[:-1, :-1] = change
        names = [f"c{k}" for k in range(self.width)]
        error = (
            symbol("y") - total(symbol(name) * term for name, term in zip(names, terms, strict=True))
        ) / symbol("s")
        row = self.constant - log(symbol("s")) - log(1 + error**2 / df) * ((rational(df) + 1) / 2)
        (self._row,), self._region = read_region(
            [row], [], [*names, "s"], columns | {"y": response}, self.rows
        )
        self.objective = _Objective(
            f.total(self._row), self._region, matrix @ change, response, self.to_params
        )

    def _coordinates(self) -> tuple[list[Expression], dict[str, Floats], Floats]:
        """The design's columns, their data, and the matrix that gives the model's coefficients.

        Up to two columns they span exactly what the model's do, as a proof needs.
        """
        matrix, change = self.matrix, np.eye(self.width)
        if self.width == 2 and (matrix[:, 0] == 1).all():
            x = matrix[:, 1]
            values, counts = np.unique(x, return_counts=True)
            if len(values) > 2:
                self._centre = float(values[counts.argmax()] if counts.max() >= self._near else np.median(x))
                change[0, 1] = -self._centre
                centre = fmpq(*self._centre.as_integer_ratio())
                return [constant(1), symbol("x") - centre], {"x": x}, change
            matrix, change = (
                1.0 * (x[:, None] == values),
                np.linalg.inv(np.column_stack([np.ones(2), values])),
            )
        elif self.width > 2:
            change = np.linalg.inv(np.linalg.qr(matrix, "r")) * math.sqrt(self.rows)
            matrix = matrix @ change
        columns = {f"x{k}": np.ascontiguousarray(column) for k, column in enumerate(matrix.T)}
        return list(map(symbol, columns)), columns, change

    def point(self, params: Floats) -> Floats:
        return np.asarray(np.linalg.solve(self.to_params, params), float)

    def bounder(self) -> FormulaBounder | None:
        return _Bounder(self, self._row, self._region) if self.width <= 2 else None

    @property
    def _near(self) -> int:
        """At least this many rows lie near a fit that is as good as a known one; see `box`."""
        return int(self.rows - math.floor((1 - self._share) * (self.rows + Fraction(1, 4))))

    def box(self, floor: float) -> Floats:
        """It holds every point whose log-likelihood is at least `floor`.

        No row's density exceeds constant/scale, which bounds the scale. Call a row far if r² ≥ 4 n df top²,
        where top is that bound. The slope in log(scale) is (df + 1) Σ r²/(df scale² + r²) − n, so if more
        than (n + ¼)/(df + 1) rows are far, the likelihood rises all the way to top, where it is below
        `floor`. The other rows are near, and that bounds the line.
        """
        box = self._region.box.outer.copy()
        box[-1, 1] = top = _MARGIN * math.exp(min(self.constant - floor / self.rows, 700))
        if self._centre is not None:
            x, near, reach = np.sort(self.matrix[:, 1]), self._near, 2 * top * math.sqrt(self.rows * self.df)
            span = (x[near - 1 :] - x[: self.rows - near + 1]).min() if near else 0
            slope = _MARGIN * (np.ptp(self.response) + 2 * reach) / span if span else math.inf
            has_near_centre = (x == self._centre).sum() > self.rows - near
            lever = 0 if has_near_centre else slope * np.abs(x - self._centre).max()
            level = _MARGIN * (np.abs(self.response).max() + reach + lever)
            box[:2] = [[-level, level], [-slope, slope]]
        return box

    def crowded_hyperplane(self) -> Hyperplane | None:
        """Look for one near the climbs that end with the least scales. This can miss one."""
        objective = self.objective
        starts = np.vstack([objective.starts(_TRIAL_PLANES, np.random.default_rng(0)), objective.guesses()])
        ends = climb(objective.sample or objective, starts, tolerance=1e-3, most_steps=40).points
        least = np.argsort(ends[:, -1])[: 3 if objective.sample else _TRIAL_PLANES]
        planes = filter(None, map(self.hyperplane_near, objective.params(ends[least])))
        return max(planes, key=lambda plane: plane.limit, default=None)

    def hyperplane_near(self, params: Floats) -> Hyperplane | None:
        """The fit through the rows that lie nearest to a given one, if there is one."""
        matrix, response, needed = self.matrix, self.response, self.rows * self._share
        chosen = np.argpartition(np.abs(response - matrix @ params[:-1]), math.ceil(needed) - 1)[
            : math.ceil(needed)
        ]
        sizes, coefficients = np.abs(matrix).max(axis=0), params[:-1]
        for _ in range(2):
            misses = response[chosen] - matrix[chosen] @ coefficients
            coefficients = coefficients + np.linalg.lstsq(matrix[chosen] / sizes, misses)[0] / sizes
        residuals = response - matrix @ coefficients
        terms = np.abs(response) + np.abs(matrix) @ np.abs(coefficients)
        is_on = np.abs(residuals) <= _ON_PLANE * (terms + terms[chosen].max() + _ON_PLANE * terms.max())
        if (count := int(is_on.sum())) < needed:
            return None
        coefficients = np.where(np.abs(coefficients) * sizes > _ON_PLANE * terms.max(), coefficients, 0)
        if count > needed:
            return Hyperplane(coefficients, count, math.inf, _is_solvable(matrix[is_on], response[is_on]))
        others = np.log(residuals[~is_on] ** 2 / self.df).sum()
        return Hyperplane(coefficients, count, self.rows * self.constant - (self.df + 1) / 2 * others, False)


def _is_solvable(matrix: Floats, right: Floats) -> bool:
    """Exactly, with each float read as its shortest decimal."""
    rows = np.unique(np.column_stack([matrix, right]), axis=0)
    if rows.size > _MOST_EXACT_ENTRIES or rows.shape[1] > 30:
        return False
    exact = [list(map(rational, row)) for row in rows.tolist()]
    return bool(fmpq_mat(exact).rank() == fmpq_mat([[*row[:-1], 0] for row in exact]).rank())


class _Objective(RegionObjective):
    def __init__(
        self, formula: Formula, region: Region, design: Floats, response: Floats, to_params: Floats
    ) -> None:
        super().__init__(formula, region)
        self._design, self._response, self._to_params = design, response, to_params

    def params(self, points: Floats) -> Floats:
        return points @ self._to_params.T

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Fits through as many random rows as there are coefficients. Some of them miss every outlier."""
        rows, width = self._design.shape
        chosen = np.array([rng.choice(rows, width, replace=False) for _ in range(count)])
        centre = self.guesses()[0, :-1]
        misses = self._response[chosen] - self._design[chosen] @ centre
        sizes = np.abs(self._design).max(axis=0)
        fits = (
            centre + (np.linalg.pinv(self._design[chosen] / sizes, 1e-10) @ misses[..., None])[..., 0] / sizes
        )
        points = self._with_scales(fits)
        points[:, -1] *= rng.lognormal(-0.5, 1, count)
        return points

    def guesses(self) -> Floats:
        """Least squares."""
        sizes = np.abs(self._design).max(axis=0)
        return self._with_scales((np.linalg.lstsq(self._design / sizes, self._response)[0] / sizes)[None])

    def _with_scales(self, fits: Floats) -> Floats:
        some = slice(None, None, math.ceil(len(self._response) / 1000))
        misses = np.abs(self._response[some] - fits @ self._design[some].T)
        least = 1e-3 * misses.mean(axis=1).min() + 1e-12 * np.abs(self._response).max() or 1.0
        return np.column_stack([fits, np.median(misses, axis=1) + least])


class _Bounder(FormulaBounder):
    def __init__(self, search: StudentSearch, row: Formula, region: Region) -> None:
        super().__init__(f.total(row), region, search.objective, row=row)
        self._holding_box = search.box

    def cover(self, floor: float) -> Floats | None:
        return self.cells_of(self._holding_box(floor), floor)
