"""The faces of a region, and the points of each at which ℓ could be highest."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from flint import fmpq_mpoly

from algestim.algebra.derivatives import Derivatives, jacobian
from algestim.algebra.expression import Expression, constant, symbols, total
from algestim.algebra.polynomial import from_flint, ring, spell_count, to_flint
from algestim.algebra.system import System
from algestim.inference.model import is_native
from algestim.models.core.matrices import determinant
from algestim.models.likelihood.long_score import is_long, roots_of_score, zeros_of_logs
from algestim.models.likelihood.polynomials import Chart
from algestim.models.likelihood.problem import Problem
from algestim.models.likelihood.zeros import Zeros, by_engine, eliminate, zeros_of
from algestim.runtime.work import Work
from algestim.search.statuses import weakest
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

MAX_FACES = 5000
MAX_PATHS = 20_000
_MAX_EFFORT = 10**9  # paths times the cube of the unknowns, each denominator being one; some minutes
_MAX_DEGREE = 5000  # in one unknown
_CLEARED_TERMS = 20_000  # a score that would be longer over one denominator is left to the engine


def score_equations(
    problem: Problem, names: list[str], constraints: list[Expression], multipliers: list[str]
) -> System:
    """∇ℓ = Σ multiplier·∇constraint, with every constraint zero and no barrier zero."""
    lagrangian = problem.expression(names) - total(
        m * h for m, h in zip(symbols(multipliers), constraints, strict=True)
    )
    gradient = Derivatives(names).gradient(lagrangian)
    scores = [gradient.get(name, constant(0)) for name in names]
    barriers = tuple(from_flint(problem.factors[f], names) for f in sorted(problem.barriers))
    return System((*scores, *constraints), (*names, *multipliers), nonzero=barriers)


@dataclass(frozen=True)
class Face:
    """The zeros of the `curved` polynomials on a flat. `chart` leads from the flat to the whole problem."""

    chart: Chart
    problem: Problem
    curved: tuple[fmpq_mpoly, ...]
    walls: int  # how many inequalities were made equalities

    @cached_property
    def names(self) -> list[str]:
        return [f"x{j + 1}" for j in range(self.chart.size)]

    @cached_property
    def constraints(self) -> list[Expression]:
        return [from_flint(polynomial, self.names) for polynomial in self.curved]

    @cached_property
    def system(self) -> System:
        """Its unknowns start with the flat's. A face of one dimension or none needs no multipliers."""
        size, count = self.chart.size, len(self.curved)
        if not count or count < size - 1:
            return score_equations(
                self.problem, self.names, self.constraints, [f"m{k + 1}" for k in range(count)]
            )
        plain = score_equations(self.problem, self.names, [], [])
        tangent = [determinant([list(plain.equations), *self._normals])] if count < size else []
        return System((*tangent, *self.constraints), plain.variables, nonzero=plain.nonzero)

    @cached_property
    def _normals(self) -> list[list[Expression]]:
        return jacobian(self.constraints, self.names)

    def zeros(self, options: SolverOptions, work: Work) -> Zeros:
        """The critical points, and the singular points of the constraints, which multipliers would miss."""
        size = self.chart.size
        if not size:
            return Zeros([()], 1)
        if is_native(options) and not self.curved and is_long(self.problem):
            check_size(self.problem, options)
            if zeros := zeros_of_logs(self.problem, work):
                return zeros
            if roots := roots_of_score(self.problem, self.system, work):
                return zeros_of(roots)
        found = self._solve(self.system, options, work)
        if len(self.system.variables) > size:
            minors = [
                determinant([[row[j] for j in columns] for row in self._normals])
                for columns in itertools.combinations(range(size), len(self.curved))
            ]
            singular = System((*self.constraints, *minors), tuple(self.names), nonzero=self.system.nonzero)
            more = self._solve(singular, options, work)
            found.real += more.real
            found.singular_curves = bool(more.curves)
            found.certainty = weakest(found.certainty, more.certainty)
        return found

    def _solve(self, system: System, options: SolverOptions, work: Work) -> Zeros:
        names, plain = system.variables, not any(system.equations)
        degree = self.problem.barrier_degree
        small = math.comb(degree + len(names), len(names)) < _CLEARED_TERMS or len(self.problem.barriers) < 25
        if plain or (is_native(options) and small and degree < 150):
            with contextlib.suppress(InputError):  # too many terms
                parts = (*system.equations, *system.nonzero)
                cleared = [to_flint(part, names, _CLEARED_TERMS)[0] for part in parts]
                if found := eliminate(cleared[: len(system)], cleared[len(system) :], len(names), work):
                    return found
        check_size(self.problem, options)
        return by_engine(system, options, work)


def check_size(problem: Problem, options: SolverOptions) -> None:
    """Refuse by the ML degree of generic factors (Catanese, Hoşten, Khetan and Sturmfels, 2006).

    It is the coefficient of z^size in (1 − z)^size over the product of each 1 − degree·z.
    """
    size = problem.size
    series = [(-1) ** k * math.comb(size, k) for k in range(size + 1)]
    for factor in problem.barriers:
        degree = int(problem.factors[factor].total_degree())
        for k in range(1, size + 1):
            series[k] += degree * series[k - 1]
    affordable = (
        _MAX_DEGREE if size == 1 else min(MAX_PATHS, _MAX_EFFORT // (size + len(problem.barriers)) ** 3)
    )
    if series[size] > (limit := options.get("max_paths") or affordable):
        raise InputError(
            f"This likelihood is too large to solve: its {len(problem.barriers):,} different logarithms and "
            f"denominators could take {spell_count(series[size])} paths, and the limit is {limit:,}. "
            "Round or bin the data, fix a parameter, or raise max_paths."
        )


def faces(problem: Problem, work: Work) -> Iterator[Face]:
    """Every face on which ℓ has values, the whole region first. Linear equalities are already solved."""
    walls = [problem.factors[f] for f in problem.walls]
    branches = [
        [problem.factors[f] for f, _ in rule.powers if f not in problem.barriers]
        for rule in problem.equalities
    ]
    # Curved walls can meet in more than the expected dimension, but then they are singular there, and any
    # `size` of them with independent normals already single out a point.
    most = min(len(walls), problem.size)
    count = math.prod(map(len, branches)) * sum(math.comb(len(walls), k) for k in range(most + 1))
    if count > MAX_FACES:
        raise InputError(
            f"The region has up to {spell_count(count)} faces, each with paths of its own; the limit is "
            f"{MAX_FACES:,}. Drop inequalities that cannot bind, or merge empty cells."
        )
    for active in range(most + 1):
        for chosen, equalities in itertools.product(
            itertools.combinations(walls, active), itertools.product(*branches)
        ):
            work.remaining()
            if face := _face_of(problem, [*equalities, *chosen], active):
                yield face


def _face_of(problem: Problem, zeros: list[fmpq_mpoly], walls: int) -> Face | None:
    """None if it is empty, or if ℓ has no value on it."""
    chart = Chart.identity(problem.size)
    while linear := [polynomial for polynomial in zeros if polynomial.total_degree() in (0, 1)]:
        if (flat := Chart.solving(linear, chart.size)) is None:
            return None
        chart, zeros = chart.then(flat), [flat.pull(polynomial) for polynomial in zeros]
    restricted = problem.restrict(chart)
    if restricted is None or any(not rule.powers and rule.sign for rule in restricted.rules):
        return None
    curved = {}
    for polynomial in zeros:
        if not polynomial.is_zero():
            radical = math.prod(
                (f for f, _ in polynomial.factor_squarefree()[1]), start=ring(chart.size).constant(1)
            )
            curved[str(radical / radical.leading_coefficient())] = radical
    return Face(chart, restricted, tuple(curved.values()), walls)
