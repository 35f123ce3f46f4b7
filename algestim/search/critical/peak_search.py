"""The search of a profile likelihood that is a sum of peaks in one location parameter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats
from algestim.roots.evidence import RootBound
from algestim.roots.options import Settings, SolverOptions, is_native, lasting, work_of
from algestim.roots.univariate.peaks import Peaks
from algestim.search.candidates import Bounds, Candidate, Search, coverage_by, enclose, known
from algestim.search.critical.root_search import RootSearch
from algestim.search.evidence import Rigour, Step
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.expression import Expression
    from algestim.algebra.system import System
    from algestim.roots.result import Roots

_ISOLATED = "Interval arithmetic isolated every real critical point that could be the maximum."
_BLURRED = "Some critical points are too close to separate in floating point."
_MOST_LISTED = 200  # peaks; with more, points that cannot win are sought only when asked for
_MOST_EXACT = 60  # peaks for which exact arithmetic settles what floating point cannot
_LONG_SURVEY = 10**6  # peaks times modes; about a second
_PEAKS_AT_ONCE = 1 << 15


@dataclass(eq=False)
class PeakRoots(RootSearch):
    """The profile is `level` - Σ weights·log(1 + (centers - μ)²/squares), which falls at infinity."""

    centers: Floats
    squares: Floats
    weights: Floats
    level: float
    valley: Kind  # what a minimum of the profile is in the whole likelihood
    params_at: Callable[[Floats], Floats]  # takes a column of locations to rows of the model's parameters

    def __post_init__(self) -> None:
        self.shape = len(self.centers)

    def _height(self, places: Floats) -> Floats:
        return self.level + _peaks([self]).height(np.zeros(len(places), np.intp), places)

    def equations(self) -> System:
        from algestim.algebra.expression import symbol

        return self._score(symbol("mu"))

    def _score(self, place: Expression) -> System:
        from algestim.algebra.expression import total
        from algestim.algebra.system import System

        gaps = [center - place for center in self.centers.tolist()]
        terms = zip(gaps, self.squares, self.weights, strict=True)
        return System((total(gap * weight / (gap**2 + square) for gap, square, weight in terms),), ("mu",))

    def solve(self, options: SolverOptions) -> Roots:
        from algestim.roots.univariate.peak_roots import peak_roots

        settings = Settings.read(options)
        if self._degree > settings.max_degree:
            raise InputError(
                f"This model is too large to solve: it needs {self._degree:,} paths, one for each root, and "
                f"max_degree is {settings.max_degree:,}. fit() does not need the complex roots."
            )
        if settings.native:
            roots = peak_roots(self.equations(), self.centers, self.squares, self.weights, settings)
            if roots is not None:
                return roots
        return self._solve_centered(options)

    def _solve_centered(self, options: SolverOptions) -> Roots:
        """Far from zero the roots look like one cluster, which is slow to isolate and easy to lose."""
        from algestim.algebra.expression import symbol
        from algestim.roots.solve import solve
        from algestim.search.critical.units import Units

        scale = power_of_two(np.hypot(self.centers.std(), np.sqrt(self.squares.min())))
        shift = np.rint(np.median(self.centers) / scale) * scale
        roots = solve(
            self._score(symbol("mu") * Fraction(scale) + Fraction(shift)),
            bound=RootBound.proved(self._degree, "the degree of the score's numerator"),
            **options,
        )
        return Units(np.array([shift]), np.array([scale])).roots(roots)

    @property
    def _degree(self) -> int:
        return 2 * len(set(zip(self.centers.tolist(), self.squares.tolist(), strict=True))) - 1

    def search(self, options: SolverOptions) -> Search:
        return self.search_many([self], options)[0]

    @classmethod
    def search_many(cls, members: Sequence[Self], options: SolverOptions) -> list[Search]:
        searches: list[Search] = []
        size = len(members[0].centers)
        step = max(_PEAKS_AT_ONCE // size, 1) if is_native(options) else 1
        with work_of(options) as work:
            for first in range(0, len(members), step):
                work.report("Fitting", first, len(members))
                if is_native(options):
                    searches += _isolate(members[first : first + step], size > _MOST_LISTED, options)
                else:
                    searches.append(members[first]._search_roots(options))
        return searches

    def _search_roots(self, options: SolverOptions) -> Search:
        roots = self.solve(options)
        rows = np.flatnonzero(roots.is_real).tolist()
        places = roots.points[rows, 0].real
        candidates = [
            Candidate(
                params,
                loglik,
                kind=Kind.DEGENERATE if roots.multiplicities[row] > 1 else None,
                bounds=partial(self._enclose, roots, row),
            )
            for row, params, loglik in zip(
                rows, self.params_at(places[:, None]), self._height(places), strict=True
            )
        ]
        return Search(candidates, [coverage_by(roots.completeness)], roots=known(roots))

    def _enclose(self, roots: Roots, row: int) -> Bounds:
        from algestim.algebra.numbers.balls import precise
        from algestim.algebra.numbers.rationals import rational

        with precise():
            place = roots.enclosure(row)[0].real
            loglik = self.level
            for center, square, weight in zip(self.centers, self.squares, self.weights, strict=True):
                gap = rational(center) - place
                loglik -= (1 + gap * gap / rational(square)).log() * float(weight)
            return enclose(loglik)


def _peaks(members: Sequence[PeakRoots]) -> Peaks:
    centers, squares, weights = np.array([(m.centers, m.squares, m.weights) for m in members]).swapaxes(0, 1)
    return Peaks(centers, np.sqrt(squares), weights)


def _isolate(members: Sequence[PeakRoots], best_only: bool, options: SolverOptions) -> list[Search]:
    peaks = _peaks(members)
    with work_of(options), np.errstate(all="ignore"):
        owner, places, radii, is_maximum = peaks.locate(best_only=best_only)
        heights = peaks.height(owner, places)
        logliks = heights + np.array([member.level for member in members])[owner]
        errors = peaks.height_error(owner, heights, radii) + 2 * np.spacing(abs(logliks))
    ends = np.searchsorted(owner, np.arange(len(members) + 1))
    searches, size = [], peaks.centers.shape[1]
    for place, (member, first, last) in enumerate(zip(members, ends, ends[1:], strict=False)):
        resolved = np.isfinite(radii[first:last])
        if not resolved.all() and size <= _MOST_EXACT:
            searches.append(member._search_roots(options))
            continue
        candidates = [
            Candidate(
                params,
                logliks[row],
                kind=(Kind.MAXIMUM if is_maximum[row] else member.valley) if sharp else Kind.DEGENERATE,
                bounds=partial(_around, logliks[row], errors[row]),
            )
            for row, params, sharp in zip(
                range(first, last), member.params_at(places[first:last, None]), resolved, strict=True
            )
        ]
        searches.append(
            Search(
                candidates,
                [Step(Rigour.PROOF, _ISOLATED) if resolved.all() else Step(Rigour.FLOATING_POINT, _BLURRED)],
                degree=member._degree,
                survey=partial(_survey, member, lasting(options)) if best_only else None,
                survey_is_long=size**2 > _LONG_SURVEY and size * peaks.estimate_modes(place) > _LONG_SURVEY,
            )
        )
    return searches


def _survey(member: PeakRoots, options: SolverOptions) -> Search:
    return _isolate([member], False, options)[0]


def _around(value: float, error: float) -> Bounds:
    return value - error, value + error
