"""Check paths against exact algebra, and take from it the roots that they leave in doubt.

Paths are quick for any size, but their verdicts on infinity, clusters and curves are judgements. Algebra has
no such doubt, but only small systems can afford it. So it gets a share of whatever paths are about to cost.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from algestim.algebra.elimination.census import Census
from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.endgame.depths import SHORT_DIGITS
from algestim.homotopy.endgame.endings import Limit
from algestim.roots.preparation import Prepared
from algestim.roots.singular.parametrised import Parametrised
from algestim.runtime.work import Work

_SHARE = 0.5
_MOST_SECONDS = 5.0  # of such shares
_CHECKING_SECONDS = 0.05  # for a count after a run that lost no path
_DOUBTING_SECONDS = 1.0  # the same with long coefficients, which can hide more
_RESCUING_SECONDS = 20.0  # the same once every run has lost a path
_SLOW_SECONDS = 1.0  # paths that cost this much are no better a way to the last roots than algebra
_WRITING_SHARE = 3.0  # since algebra, unlike paths, is sure to reach them
_WRITING_SECONDS = 120.0  # for writing down roots that are known to be missing
_ROUGHNESS = 2.0  # of the estimate of that time


@dataclass(frozen=True)
class Counted:
    """The roots that the count asks for. `lost` of them, by multiplicity, are beyond the reach of doubles."""

    simple: Enclosures
    multiple: list[tuple[Limit, int]]
    curves: bool
    lost: int = 0


class Audit:
    def __init__(self, prepared: Prepared, certifier: Certifier, seed: int, work: Work) -> None:
        self._prepared, self._certifier, self._work = prepared, certifier, work
        self.census = Census(prepared.unscaled, seed)
        # Otherwise paths lead to the roots of another system than the one that is counted.
        self._square = not (prepared.surplus or prepared.sliced)
        self.disagrees = False  # with the roots that it was last shown
        self._shared_seconds, self._writing_seconds = 0.0, _WRITING_SECONDS

    def wanted(self, found: int, seconds: float) -> float:
        """How many more simple roots the paths must find, before they spend `seconds` on the rest."""
        share = min(_SHARE * seconds, _MOST_SECONDS - self._shared_seconds)
        self._shared_seconds += share
        self._count(share, found)
        if seconds and self.census.has_total:
            self._write((_WRITING_SHARE if seconds >= _SLOW_SECONDS else _SHARE) * seconds, found)
        missing = self._missing(found)
        return missing if self._square or missing <= 0 else math.inf

    def settle(
        self, simple: Enclosures, multiple: list[tuple[Limit, int]], *, last_resort: bool
    ) -> Counted | None:
        """All the roots, if algebra can tell; paths have found these."""
        usual = _DOUBTING_SECONDS if self._prepared.digits > SHORT_DIGITS else _CHECKING_SECONDS
        self._count(_RESCUING_SECONDS if last_resort else usual, len(simple))
        found = [1] * len(simple) + [times for _, times in multiple]

        def confirmed() -> bool:
            return self._square and self.census.agrees(found) is True

        self._write(math.inf if last_resort or not self._square else _SLOW_SECONDS, len(simple), confirmed)
        self.disagrees = self._square and self.census.agrees(found) is False
        if self._missing(len(simple)) == 0:
            return self._written(simple)
        return Counted(simple, multiple, bool(self.census.curves)) if confirmed() else None

    def _missing(self, found: int) -> float:
        return self.census.simple_missing(found * self._square)

    def _count(self, seconds: float, found: int) -> None:
        """Multiple roots are few, and written down at once. For simple ones, paths try first."""

        def enough() -> bool:
            return self._missing(found) <= 0 or (self._square and self.census.lacks_only_simple_roots)

        if self.census.polynomials:
            self.census.advance(seconds, enough, self._work)

    def _write(self, seconds: float, found: int, needless: Callable[[], bool] = lambda: False) -> None:
        """Half a parametrisation is of no use, so it is begun only if it may well end within `seconds`."""
        expected = self.census.seconds_to_write(found * self._square)
        if not needless() and expected <= min(seconds, _ROUGHNESS * self._writing_seconds):
            seconds = min(_ROUGHNESS * seconds, self._writing_seconds)
            self._writing_seconds -= seconds
            self.census.advance(seconds, lambda: self._missing(found) <= 0 or needless(), self._work)

    def _written(self, simple: Enclosures) -> Counted:
        simple, multiple, lost = simple if self._square else simple[:0], [], 0
        for times, polynomials in self.census.written.items():
            count = (self.census.counts or {})[times]
            roots = Parametrised(polynomials, self._prepared.exponents)
            if times == 1:
                simple = roots.simple_roots(self._certifier, simple, count, self._work)
                lost += max(0, count - len(simple))
            else:
                limits = roots.multiple_roots(self._certifier, self._work)
                multiple += [(limit, times) for limit in limits]
                lost += times * (count - len(limits))
        return Counted(simple, multiple, bool(self.census.curves), lost)
