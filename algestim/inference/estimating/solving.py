"""The real roots of one parametrised system for one data set or many."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from algestim.algebra.evaluation import Array
from algestim.algebra.system import System
from algestim.roots.options import Settings, SolverOptions
from algestim.runtime.deadline import checked
from algestim.search.critical.stacked import MANY, StackedRoots

if TYPE_CHECKING:
    from algestim.roots.family import Family, ManyRoots
    from algestim.roots.result import Completeness, Roots

_MOST_DENOMINATOR = 10**6


def check_options(options: SolverOptions) -> None:
    """For methods that may solve nothing, but must not swallow a misspelt option."""
    settings = Settings.read(options)
    if not settings.native:
        from algestim.roots.external.engines import resolve

        resolve(settings.backend)


def missing_roots(completeness: Completeness | None) -> str:
    """The caveat, if one is due, for any statement about all the roots."""
    return "Some roots may be missing." if completeness and completeness.name == "INCOMPLETE" else ""


def _simplest(value: float) -> Fraction | float:
    """The ratio of counts that rounds to this mean, if any. Roots can meet at 1/6 but not at its decimal."""
    ratio = Fraction(value).limit_denominator(_MOST_DENOMINATOR)
    return ratio if abs(value) < _MOST_DENOMINATOR**0.5 and float(ratio) == value else value


@dataclass(frozen=True)
class RealRoots:
    """The real roots of all data sets, with the data set that owns each."""

    points: Array
    radii: Array
    owner: Array
    all: ManyRoots | StackedRoots  # the complex roots too

    @property
    def completeness(self) -> Sequence[Completeness]:
        return self.all.completeness

    def roots_of(self, number: int) -> Roots:
        return self.all[number]


class Solver:
    """Solves a system for many values of its parameters. `settings`, such as a bound, go to its `Family`."""

    def __init__(self, system: System, **settings: Any) -> None:
        self._system, self._settings = system, settings
        self._families: dict[int, Family] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_families": {}}

    def _family(self, options: SolverOptions) -> Family:
        from algestim.roots.family import Family

        seed = options.get("seed", 0)
        if seed not in self._families:
            system = self._system
            self._families[seed] = Family(
                system, system.variables, system.parameters, exact_data=True, seed=seed, **self._settings
            )
        return self._families[seed]

    def roots(self, values: Sequence[Any], options: SolverOptions) -> Roots:
        """All complex roots for one data set, whose values may be exact numbers."""
        named = dict(zip(self._system.parameters, values, strict=True))
        if len(self._system.variables) > 1:
            return self._family(options).solve(named, **options)
        from algestim.roots.solve import solve

        return solve(self._system.substitute(named), **options)

    def real_roots(self, rows: Array, options: SolverOptions) -> RealRoots:
        found: ManyRoots | StackedRoots
        unknowns = len(self._system.variables)
        if len(rows) > (MANY if unknowns == 1 else 1):
            found = self._family(options).solve_many(rows, **options)
        else:
            each = [self.roots(list(map(_simplest, row)), options) for row in checked(rows.tolist())]
            found = StackedRoots(each, unknowns)
        real = found.is_real
        return RealRoots(found.points[real].real, found.radii[real], found.owner[real], found)
