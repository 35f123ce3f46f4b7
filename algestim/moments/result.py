"""The admissible solutions of moment equations."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.inference.estimating.solving import missing_roots
from algestim.inference.summary import Summary, Table, figure, json_number
from algestim.inference.wald import WaldResult
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.estimating.ranges import Ranges
    from algestim.roots.result import Completeness, Roots

_TIE = 1e-10  # gaps in a moment are tied within this share of their size, or of the moment's terms
_SHOWN = 12


@dataclass(frozen=True)
class Ranking:
    """The candidates' `order` and, in that order, the `evidence`. It is `decisive` if the best is alone."""

    order: Array
    evidence: dict[str, Array]
    decisive: bool

    @classmethod
    def of(cls, points: Array, fitted: Array, sizes: Array, observed: Array) -> Ranking:
        """By the first unmatched moment that parts the best two; by the next one where none does.

        `fitted` has a row of moments for each point, and `sizes` the size of the terms that add up to them.
        """
        running, chosen = np.ones(len(points), bool), 0
        gaps = abs(fitted[:, : len(observed)] - observed)
        keys: list[Array] = []
        for column, gap in enumerate(gaps.T if len(points) else ()):
            blur = _TIE * (gap + sizes[:, column])
            running &= gap - blur <= (gap + blur)[running].min()
            keys.append(np.where(running, 0, gap))
            if running.sum() == 1:
                chosen = column
                break
        order = np.lexsort([*points.T[::-1], *keys[::-1]])
        evidence = {}
        if fitted.shape[1]:
            values = fitted[order, chosen]
            evidence = {
                "next_moment": values,
                "gap": values - (observed[chosen] if len(observed) else np.nan),
            }
        return cls(order, evidence, bool(running.sum() == 1))


@dataclass(frozen=True, eq=False, repr=False)
class MomentFit(WaldResult):
    """Every admissible solution, best first. `params` and its companions describe the best.

    They raise `NoEstimate` if there is none, or if nothing tells the best two apart. `candidates` has a row
    for each, with its `next_moment` and that moment's `gap` to the data's.

    >>> from algestim.moments import MomentMap
    >>> MomentMap({"y": "m^2"}, "m", where="m > 0").fit([3, 4, 5]).params.to_dict()
    {'m': 2.0}
    """

    title: str
    names: tuple[str, ...]
    nobs: float  # NaN if not known
    points: Array
    covariances: Array
    evidence: Mapping[str, Array]  # further columns of `candidates`; `gap` ranks them
    decisive: bool  # whether the first row is better than every other
    failure: str  # the cause to give if there are no points
    _roots: Callable[[], Roots] | None
    chosen: int | None = None
    _ranges: Ranges | None = None

    def candidate(self, number: int) -> Self:
        """The same fit with `params`, `bse` and the rest taken from another row of `candidates`."""
        if not isinstance(number, int | np.integer) or not 0 <= number < len(self.points):
            raise InputError(
                f"There are {len(self.points)} candidates, numbered from 0; {number!r} is not one."
            )
        return replace(self, chosen=int(number))

    @property
    def reason(self) -> str | None:
        """Why there is no estimate; None if there is one."""
        if not len(self.points):
            doubt = missing_roots(self.completeness)
            return f"No admissible solution was found. {doubt}" if doubt else self.failure
        if self.chosen is not None or self.decisive:
            return None
        return (
            f"{len(self.points)} admissible solutions match the moments, and nothing tells the best "
            "two apart. See `candidates`, and choose with `candidate(number)`."
        )

    @property
    def has_estimate(self) -> bool:
        return self.reason is None

    @property
    def _row(self) -> int:
        if self.reason is not None:
            raise NoEstimate(self.reason)
        return self.chosen or 0

    @property
    def values(self) -> Array:
        return np.array(self.points[self._row])

    @property
    def covariance(self) -> Array:
        return np.array(self.covariances[self._row])

    @property
    def ranges(self) -> Array:
        assert self._ranges is not None
        return self._ranges.around(self.values)

    @cached_property
    def roots(self) -> Roots | None:
        """All complex solutions; None where the equations are not algebraic."""
        return self._roots() if self._roots else None

    @property
    def completeness(self) -> Completeness | None:
        """How sure it is that no solution is missing; None where the equations are not algebraic."""
        return None if self.roots is None else self.roots.completeness

    @property
    def positive_dimensional(self) -> bool:
        """Whether there are solutions that are not isolated, as when the parameters are not identified."""
        return self.roots is not None and self.roots.positive_dimensional

    @property
    def candidates(self) -> pd.DataFrame:
        """A table of the admissible solutions, best first."""

        table = np.column_stack([self.points, *self.evidence.values()])
        return pandas().DataFrame(table, columns=[*self.names, *self.evidence])

    def _counts(self) -> str:
        roots = self.roots
        if roots is None:
            return "The equations have at most one solution, since the potential is convex."
        return (
            f"Solutions: {len(roots):,} complex, {roots.is_real.sum():,} real, "
            f"{len(self.points):,} admissible. Completeness: {roots.completeness.name}."
        )

    def summary(self, alpha: float = 0.05) -> Summary:
        blocks: list[str | Table] = [self.reason or self._table(alpha), self._counts()]
        if self.positive_dimensional:
            blocks.append(
                "Curves or surfaces solve the equations too. Their points are not among the candidates."
            )
        if len(self.points) > 1 or (len(self.points) and self.evidence):
            columns = np.column_stack([self.points, *self.evidence.values()])[:_SHOWN]
            spreads = np.ptp(columns, axis=0)
            table = [["candidate", *map(str, range(len(columns)))]]
            for name, row, spread in zip([*self.names, *self.evidence], columns.T, spreads, strict=True):
                table.append([name, *(figure(value, spread) for value in row)])
            blocks.append(table)
        if len(self.points) > _SHOWN:
            blocks.append("The whole table is in `candidates`.")
        return Summary.of(self.title + ("" if math.isnan(self.nobs) else f", n = {self.nobs:,.15g}"), blocks)

    def to_dict(self) -> dict[str, Any]:
        """The result in the types of JSON."""
        return {
            "model": self.title,
            "nobs": json_number(self.nobs),
            "params": self._named(self.values) if self.has_estimate else None,
            "bse": self._named(self.standard_errors) if self.has_estimate else None,
            "reason": self.reason,
            "completeness": self.completeness and self.completeness.name,
            "positive_dimensional": self.positive_dimensional,
            "candidates": [
                self._named(point)
                | {name: json_number(column[row]) for name, column in self.evidence.items()}
                for row, point in enumerate(self.points)
            ],
        }
