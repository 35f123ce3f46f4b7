"""What one real point of a face is to the user's problem: where it stands, and how high."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mpoly

from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.polynomial import from_flint
from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS, sign_of, value_at
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.faces import Face, Region
from algestim.search.algebraic.form.charts import Chart
from algestim.search.algebraic.form.problem import Problem
from algestim.search.algebraic.form.units import LoglikScale, standardise
from algestim.search.algebraic.shape import Jets, information_along, kind_on_cone, midpoints
from algestim.search.candidates import EXCLUDED, Bounds, Candidate, enclose
from algestim.search.information import Information
from algestim.search.statuses import Kind

_MAX_FLIPS = 10  # walls through one point whose sides are all tried
_SINGULAR = "a singular point of the constraints"


@dataclass(frozen=True)
class Setting:
    """The user's problem, and the same in a standard frame with its linear equalities solved."""

    names: tuple[str, ...]
    problem: Problem
    chart: Chart
    reduced: Problem | None  # None if those equalities leave no point at which ℓ has a value
    scale: LoglikScale  # from the heights of `reduced` to the user's ℓ

    @classmethod
    def of(cls, names: tuple[str, ...], problem: Problem) -> Setting:
        lone = [rule.powers[0][0] for rule in problem.equalities if len(rule.powers) == 1]
        linear = [problem.factors[f] for f in lone if problem.factors[f].total_degree() == 1]
        flat = Chart.solving(linear, problem.size)
        if flat is None or (solved := problem.restrict(flat) if linear else problem) is None:
            return cls(names, problem, Chart.identity(problem.size), None, LoglikScale(arb(0), fmpq(1)))
        reduced, frame, scale = standardise(solved)
        return cls(names, problem, flat.then(frame), reduced, scale)

    @cached_property
    def region(self) -> Region:
        assert self.reduced is not None
        return Region(self.reduced)

    @cached_property
    def factors(self) -> list[fmpq_mpoly]:
        """The user's factors in the reduced coordinates."""
        return [self.chart.pull(factor) for factor in self.problem.factors]

    def vanishing(self, face: Face) -> set[int]:
        """The user's factors that are zero on all of a curved face. On a flat they need no mention."""
        numbers = set(range(len(self.problem.factors))) - self.problem.barriers if face.curved else ()
        return {f for f in numbers if face.holds(self.factors[f])}

    def spell_wall(self, factor: int) -> str:
        wall = self.problem.factors[factor]
        level = value_at(wall, [0] * len(self.names))
        number = f"{-level}" if level.q < 100 and abs(level.p) < 10**15 else f"{-to_float(level):.15g}"
        return f"{from_flint(wall - level, self.names)} = {number}"


@dataclass(frozen=True, eq=False)
class Point:
    """`signs` has the sign of each of the user's factors; `sure` says that each zero among them is exact."""

    setting: Setting
    reduced: tuple[Any, ...]  # the coordinates in the reduced problem, as rationals or balls
    signs: tuple[int, ...]
    sure: bool
    is_critical: bool = True  # under the constraints alone, rather than only on a smaller face

    @cached_property
    def coordinates(self) -> tuple[Any, ...]:
        """The user's parameters."""
        return self.setting.chart.carry(self.reduced)

    @cached_property
    def params(self) -> Floats:
        return midpoints(self.coordinates)

    @cached_property
    def loglik(self) -> arb:
        return self.setting.problem.loglik(self.coordinates)

    @cached_property
    def height(self) -> arb:
        return self.setting.scale.height(self.loglik)

    @cached_property
    def admissible(self) -> bool:
        return self.setting.problem.admits(self.signs)

    def lies_on(self, face: Face) -> bool:
        with working_bits(BITS):
            return not any(sign_of(value_at(equation, self.reduced)) for equation in face.equations)

    @cached_property
    def components(self) -> list[Face]:
        """The constraints' components through the point. A point of a local search gets the nearest."""
        every = self.setting.region.components

        @working_bits(BITS)
        def misfit(face: Face) -> float:
            return float(np.abs(midpoints([value_at(p, self.reduced) for p in face.equations])).sum())

        return every if len(every) < 2 else list(filter(self.lies_on, every)) or [min(every, key=misfit)]

    @cached_property
    def held(self) -> Jets:
        """The derivatives of the first component's equations."""
        return Jets.of(self.components[0].equations if self.components else (), self.reduced)

    @cached_property
    def jet(self) -> Jets:
        """The derivatives of the height."""
        assert self.setting.reduced is not None
        return Jets.of_loglik(self.setting.reduced, self.reduced)

    @cached_property
    def is_singular(self) -> bool:
        """Whether the set that the constraints cut out is no manifold here."""
        first, *more = self.components
        return bool(more) or (bool(first.curved) and self.held.rank < len(self.reduced) - first.dimension)

    @cached_property
    def walls(self) -> list[int]:
        """The walls through the point, except any that are zero wherever the constraints hold."""
        zeros, factors = [f for f in self.setting.problem.walls if not self.signs[f]], self.setting.factors
        return [f for f in zeros if not all(face.holds(factors[f]) for face in self.components)]

    @cached_property
    def edges(self) -> list[int]:
        """The walls through the point across which a rule changes its verdict."""
        rules = [rule for rule in self.setting.problem.rules if rule.relation != "="]
        ending = {f for r in rules for f, power in r.powers if power % 2 or r.relation != ">="}
        squared = dict.fromkeys(set(self.walls) - ending, 1)  # as in −x² ≥ 0, these too can hold the point
        return [f for f in self.walls if f in ending or (self.admissible and not self.allows(squared))]

    def allows(self, changes: dict[int, int]) -> bool:
        """Whether the inequalities hold once some factors have these signs."""
        signs = [changes.get(f, sign) for f, sign in enumerate(self.signs)]
        return all(rule.holds(signs) for rule in self.setting.problem.rules if rule.relation != "=")

    def _only_touches(self, wall: int) -> bool:
        """Whether a wall is zero at this point alone, with the region's sign all round it."""
        polynomial = self.setting.factors[wall]
        if polynomial.total_degree() < 2 and not self.components[0].curved:
            return False
        jet = Jets.of([polynomial], self.reduced)
        return any(
            self.allows({wall: side})
            and kind_on_cone(jet.times(-side), self.held, jet[:0], is_regular=True) is Kind.MAXIMUM
            for side in (1, -1)
        )

    @cached_property
    def is_limit(self) -> bool:
        """Whether it lies on an open edge, which admissible points approach."""
        if self.admissible or not self.setting.problem.admits(self.signs, closed=True):
            return False
        sides = itertools.product((1, -1, 0), repeat=len(self.edges))
        return len(self.edges) > _MAX_FLIPS or any(
            self.allows(dict(zip(self.edges, s, strict=True))) for s in sides
        )

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the walls through it cross each other and the constraints, so that every side exists."""
        walls = Jets.of([self.setting.factors[f] for f in self.walls], self.reduced)
        return not self.is_singular and (self.held + walls).rank == self.held.rank + len(walls)

    @property
    def label(self) -> str:
        return ", ".join(map(self.setting.spell_wall, self.edges))

    @cached_property
    def face(self) -> str:
        """The piece of the boundary; empty at a critical point that is inside or outside the region."""
        if self.is_singular:
            return f"{_SINGULAR}, with {self.label}" if self.edges else _SINGULAR
        if self.is_critical and (not self.admissible or all(map(self._only_touches, self.edges))):
            return ""
        return self.label or ", ".join(map(self.setting.spell_wall, self.walls)) or _SINGULAR

    def coincides(self, other: Point) -> bool:
        with working_bits(BITS):
            return not any(sign_of(a - b) for a, b in zip(self.reduced, other.reduced, strict=True))

    def is_near(self, other: Point) -> bool:
        """To the accuracy of a local search, in the standard frame."""
        matrix, origin = self.setting.chart.affine
        room = 1e-5 * np.abs(self.params - origin) + 1e-7 * np.abs(matrix).sum(axis=1)
        return bool((np.abs(self.params - other.params) <= room).all())

    @cached_property
    def information(self) -> Information:
        """Along the constraints, and along the boundary for a point on it."""
        walls = [self.setting.factors[f] for f in self.edges] if self.face else []
        is_curved = self.components[0].curved or any(wall.total_degree() > 1 for wall in walls)
        if self.is_singular or (walls and is_curved and not self.is_smooth):  # there is no tangent space
            return Information(np.full((len(self.params),) * 2, np.nan))
        along = information_along(self.jet, self.held + Jets.of(walls, self.reduced))
        assert along.directions is not None
        unit = to_float(self.setting.scale.unit)
        return Information(along.matrix * unit, self.setting.chart.affine[0] @ along.directions)

    def bounds(self) -> Bounds:
        """Bounds on the height. It orders points as ℓ does, and loses no digits to a large constant in ℓ."""
        if not self.admissible and self.sure:
            return EXCLUDED
        with working_bits(BITS):
            lower, upper = enclose(self.height)
        return lower if self.sure else -math.inf, upper

    def candidate(self, kind: Callable[[], Kind]) -> Candidate:
        problem = self.setting.problem
        domain = [rule for rule in problem.rules if all(f in problem.weights for f, _ in rule.powers)]
        defined = self.admissible or all(rule.holds(self.signs) for rule in domain if rule.relation == ">")
        return Candidate(
            self.params,
            float(self.loglik) if defined else math.nan,
            self.admissible,
            self.face,
            _Later(cache(kind)),
            _Later(lambda: self.information),
            _Later(self.bounds),
        )


@dataclass(frozen=True)
class _Later:
    """A result on demand. It is worked out before pickling, since flint's polynomials cannot travel."""

    compute: Callable[[], Any]

    def __call__(self) -> Any:
        return self.compute()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Later, (partial(copy.copy, self()),)


class Locator:
    """Turns the coordinates of a flat into `Point`s. The factors in `zeros` are known to vanish at them."""

    def __init__(self, setting: Setting, chart: Chart, zeros: Collection[int] = ()) -> None:
        self._setting, self._chart = setting, chart
        self._factors = [chart.pull(p * 0 if f in zeros else p) for f, p in enumerate(setting.factors)]

    def __call__(self, coordinates: Sequence[Any], *, is_critical: bool = True) -> Point:
        with working_bits(BITS):
            values = [value_at(factor, coordinates) for factor in self._factors]
            signs = tuple(map(sign_of, values))
        sure = all(sign or value == 0 for sign, value in zip(signs, values, strict=True))
        return Point(self._setting, self._chart.carry(coordinates), signs, sure, is_critical)
