"""The faces of a region: varieties such that every maximum is a critical point of one, at a smooth point.

Take a maximum, and the inequalities that are equalities there. With the constraints they cut out a variety,
which near the point lies in the region. The point is on one of its components, and is smooth there or lies
on the singular locus, which is a smaller variety. So the faces are those components and, in turn, the
components of their singular loci.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq_mpoly

from algestim.algebra.ideals.components import Component, Patch, atlas, components
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import ring, spell_count
from algestim.runtime.deadline import check
from algestim.runtime.schedule import MEDIUM_BUDGET, Budget, OverBudgetError
from algestim.search.algebraic.form.charts import Chart, linear_coefficients
from algestim.search.algebraic.form.problem import Problem
from algestim_bridges.errors import InputError

MAX_FACES = 5000
# For exact algebra on the constraints, past which they are taken as written. A model keeps its faces from fit
# to fit, so `effort` does not scale this.
GEOMETRY_BUDGET = MEDIUM_BUDGET
_SPLITTING_PRICE = 0.01  # of one face; added to that budget
_FEW_BARRIERS = 40  # with more, it does not pay to look for components on which one vanishes


@dataclass(frozen=True, eq=False)
class Face:
    """The zeros of `equations`. `chart` solves the linear ones, and `problem` is in its coordinates."""

    equations: tuple[fmpq_mpoly, ...]
    chart: Chart
    problem: Problem
    curved: tuple[fmpq_mpoly, ...]  # the other equations, in the chart's coordinates
    is_interior: bool  # it comes from the constraints alone, and from no inequality or singular locus
    # None on a flat, and where exact algebra was too slow. `patches` cover the smooth points of a component.
    component: Component | None = None
    patches: tuple[Patch, ...] = ()

    @property
    def dimension(self) -> int:
        return self.component.dimension if self.component else max(self.chart.size - len(self.curved), 0)

    @property
    def is_finite(self) -> bool:
        """Whether it is shown to consist of isolated points."""
        return not self.dimension and bool(self.component or not self.curved)

    def holds(self, polynomial: fmpq_mpoly) -> bool:
        """Whether a polynomial is shown to vanish on all of the face."""
        if (pulled := self.chart.pull(polynomial)).is_zero():
            return True
        if self.component:
            return self.component.ideal.holds(polynomial, Budget(math.inf))
        return any(divmod(pulled, equation)[1].is_zero() for equation in self.curved)


@dataclass(frozen=True, eq=False)
class Region:
    problem: Problem

    @cached_property
    def _interior(self) -> list[tuple[Face, list[Ideal]]]:
        return list(self._split(self.problem.constraints, Budget(GEOMETRY_BUDGET), is_interior=True))

    @property
    def components(self) -> list[Face]:
        """The components of the set that the constraints cut out."""
        return [face for face, _ in self._interior]

    @cached_property
    def faces(self) -> list[Face]:
        """Every face on which ℓ has values, the smallest first."""
        count = len(self._interior) * sum(faces_by_walls(self.problem))
        if count > MAX_FACES:
            raise InputError(
                f"The region has up to {spell_count(count)} faces, each to be searched; the limit is "
                f"{MAX_FACES:,}. Drop inequalities that cannot bind, or merge empty cells."
            )
        walls = [self.problem.factors[f] for f in self.problem.walls]
        budget = Budget(GEOMETRY_BUDGET + _SPLITTING_PRICE * count)
        found: dict[str, Face] = {}
        untried: dict[str, int] = {}  # for each face, how many of the first walls have not cut it yet
        todo = [(face, singular, 0) for face, singular in self._interior]
        for face, singular, first in todo:  # the list grows as faces are cut
            key = f"{face.chart.images} {face.curved}"
            if key not in found:
                found[key] = face
                for locus in singular:
                    todo += [(*part, len(walls)) for part in self._split(locus.generators, budget)]
            last, untried[key] = untried.get(key, len(walls)), min(first, untried.get(key, first))
            for place in range(first, last if face.component or face.dimension else 0):
                if not face.holds(walls[place]):
                    todo += [
                        (*part, place + 1) for part in self._split([*face.equations, walls[place]], budget)
                    ]
        return sorted(found.values(), key=lambda face: -face.dimension)[::-1]

    def section(self, face: Face, polynomial: fmpq_mpoly, budget: Budget) -> Iterator[Face]:
        """The faces of the set on which a polynomial cuts a face."""
        todo: list[Sequence[fmpq_mpoly]] = [[*face.equations, polynomial]]
        while todo:
            for part, singular in self._split(todo.pop(), budget):
                yield part
                todo += [locus.generators for locus in singular]

    def _split(
        self, equations: Sequence[fmpq_mpoly], budget: Budget, *, is_interior: bool = False
    ) -> Iterator[tuple[Face, list[Ideal]]]:
        """The components of some zeros, each with its singular locus."""
        check()
        problem = self.problem
        if (written := self._face(equations, is_interior)) is None:
            return
        if not written.curved:
            yield written, []
            return
        nonzero = [problem.factors[f] for f in problem.barriers if len(problem.barriers) <= _FEW_BARRIERS]
        try:
            parts = components(Ideal.of(equations, problem.size, budget), nonzero, budget)
            atlases = [atlas(part, nonzero, budget) for part in parts]
        except OverBudgetError:
            yield written, []
            return
        for part, (patches, singular) in zip(parts, atlases, strict=True):
            if face := self._face(part.ideal.basis, is_interior, part, patches):
                yield face, singular

    def _face(
        self,
        equations: Sequence[fmpq_mpoly],
        is_interior: bool,
        component: Component | None = None,
        patches: Sequence[Patch] = (),
    ) -> Face | None:
        """The face with these equations; None if it is empty, or if its flat is outside the region."""
        chart, rest = Chart.identity(self.problem.size), list(equations)
        while linear := [polynomial for polynomial in rest if polynomial.total_degree() in (0, 1)]:
            if (flat := Chart.solving(linear, chart.size)) is None:
                return None
            chart, rest = chart.then(flat), [flat.pull(polynomial) for polynomial in rest]
        restricted = self.problem.restrict(chart)
        if restricted is None or any(not rule.powers and rule.sign for rule in restricted.rules):
            return None
        if not (curved := tuple(polynomial for polynomial in rest if not polynomial.is_zero())):
            return Face(tuple(equations), chart, restricted, (), is_interior)
        on_flat = tuple(_on_flat(patch, chart) for patch in patches)
        return Face(tuple(equations), chart, restricted, curved, is_interior, component, on_flat)


def _on_flat(patch: Patch, chart: Chart) -> Patch:
    """A flat's coordinates are some of the old ones, so a tangent keeps just those entries."""
    free = [chart.images.index(x) for x in ring(chart.size).gens()]
    return Patch(
        chart.pull(patch.minor),
        tuple(map(chart.pull, patch.equations)),
        tuple(tuple(chart.pull(tangent[j]) for j in free) for tangent in patch.tangents),
    )


def faces_by_walls(problem: Problem) -> list[int]:
    """How many faces lie on no wall, on one, on two and so on, if only parallel walls fail to meet."""
    walls = [problem.factors[f] for f in problem.walls]
    counts = [1] + [0] * min(problem.size, len(walls))
    for parallel in Counter(str(wall - linear_coefficients(wall, 0)[0]) for wall in walls).values():
        counts = [own + parallel * fewer for own, fewer in zip(counts, [0, *counts], strict=False)]
    return counts
