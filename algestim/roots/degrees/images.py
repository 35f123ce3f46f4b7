"""The critical points of a likelihood or a distance on the image of a parametrisation, for generic data.

Surplus parameters are fixed at random values, which leaves the image as it is. Points at which the map's rank
falls are left out, since they are critical through the parametrisation alone. Each critical point of the
image then has as many preimages as a random point has.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from algestim.algebra.derivatives import Derivatives
from algestim.algebra.expression import Expression, constant, log, symbols, total
from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.numbers.rationals import independent_columns
from algestim.algebra.polynomial import from_flint, ring
from algestim.algebra.system import System
from algestim.roots.degrees.counting import ALGEBRA_BUDGET, count_roots, random_numbers, too_hard
from algestim.roots.degrees.degree import Degree
from algestim.roots.degrees.varieties import Criterion, variety_degree
from algestim.roots.evidence import Remark
from algestim.roots.exact.values import value_at
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import checked
from algestim.runtime.schedule import Budget, OverBudgetError
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

Ratio = tuple[fmpq_mpoly, fmpq_mpoly]  # a numerator and a denominator

_QUICK_PRODUCTS = 10**5  # of terms, in a determinant

RANDOM_DATA = Remark(
    "The data were drawn at random. Only by a tiny chance do they, or a prime, give another count than "
    "generic data, so this is evidence and no proof."
)


def image_degree(
    coordinates: Sequence[Ratio],
    equations: Sequence[fmpq_mpoly],
    size: int,
    criterion: Criterion,
    options: SolverOptions,
) -> Degree:
    """On the closure of the image of the zeros of `equations`, which are in `size` parameters."""
    budget = Budget(options.get("effort", 1) * ALGEBRA_BUDGET)
    if criterion is Criterion.LIKELIHOOD:
        coordinates = [(above, below) for above, below in coordinates if not above.is_zero()]
    try:
        if equations:
            ideal = _implicit(coordinates, equations, size, budget)
            degree = variety_degree(ideal, criterion, budget, options)
        else:
            degree = _through_parameters(coordinates, size, criterion, options)
    except OverBudgetError:
        raise too_hard() from None
    return Degree(degree, [*degree.evidence, RANDOM_DATA])


def _implicit(
    coordinates: Sequence[Ratio], equations: Sequence[fmpq_mpoly], size: int, budget: Budget
) -> Ideal:
    """The ideal of the image, by elimination from that of the map's graph."""
    count = len(coordinates)
    context = ring(count + size)

    def shifted(polynomial: fmpq_mpoly) -> fmpq_mpoly:
        return polynomial.compose(*context.gens()[count:], ctx=context)

    graph = [context.gen(k) * shifted(below) - shifted(above) for k, (above, below) in enumerate(coordinates)]
    ideal = Ideal.of([*graph, *map(shifted, equations)], count + size, budget)
    poles = math.prod((shifted(below) for _, below in coordinates), start=context.constant(1))
    return ideal.saturated(poles, budget).projected(count, budget)


@dataclass(frozen=True)
class Cover:
    """A parametrisation with its surplus parameters fixed, so that it maps finitely many points to each."""

    parameters: tuple[fmpq_mpoly, ...]  # each old one, as a number or one of the new ones
    names: list[str]
    nonzero: tuple[Expression, ...]  # where none of these vanishes, the map has a value and its full rank
    copies: Degree  # the preimages of a generic point

    @classmethod
    def of(cls, coordinates: Sequence[Ratio], size: int, options: SolverOptions) -> Cover | None:
        """None if the image is a single point."""
        place = random_numbers(size, np.random.default_rng([1, options.get("seed", 0)]))
        if not coordinates or not (kept := independent_columns(_at(_slopes(coordinates, size), place))):
            return None
        small, names = ring(len(kept)), [f"t{j + 1}" for j in range(len(kept))]
        fixed = [small.gen(kept.index(j)) if j in kept else small.constant(place[j]) for j in range(size)]
        ratios = _composed(coordinates, fixed)
        point = [place[j] for j in kept]
        slopes = sorted(_slopes(ratios, len(kept)), key=lambda row: sum(map(len, row)))
        square = [slopes[k] for k in independent_columns(_at(slopes, point).transpose())]
        terms = math.prod(max(map(len, row)) for row in square)
        minor = stoppable(_determinant, square, heavy=terms > _QUICK_PRODUCTS)
        avoided = (minor, *(below for _, below in ratios))
        nonzero = tuple(dict.fromkeys(factor for p in avoided for factor, _ in _factors(p, names)))
        same_image = (
            above * value_at(below, point) - below * value_at(above, point) for above, below in ratios
        )
        fibre = System(tuple(from_flint(p, names) for p in same_image), tuple(names), nonzero=nonzero)
        return cls(tuple(fixed), names, nonzero, count_roots(fibre, "preimages of a random point", options))

    @property
    def is_one_to_one(self) -> bool:
        """Almost everywhere, and before any parameter was fixed."""
        return self.copies == 1 and len(self.names) == len(self.parameters)

    def degree(self, objective: Expression, options: SolverOptions) -> Degree:
        """The number of critical points on the image, of a function that is written in the parameters.

        Any other names in it stand for generic data.
        """
        gradient = Derivatives(self.names).gradient(objective)
        slopes = tuple(gradient.get(name, constant(0)) for name in self.names)
        data = tuple(sorted(objective.names.difference(self.names)))
        score = System(slopes, tuple(self.names), data, self.nonzero)
        critical = count_roots(score, "critical points in the parameters", options)
        if not self.copies or critical % self.copies:
            raise InputError("The two counts for this model do not fit together. Try another `seed`.")
        size, surplus = len(self.names), len(self.parameters) - len(self.names)
        fixed = f", so {surplus} of its {len(self.parameters)} parameters were fixed" if surplus else ""
        dimension = Remark(f"The model has dimension {size}{fixed}.")
        return Degree(critical // self.copies, [dimension, *critical.evidence, *self.copies.evidence])


def _through_parameters(
    coordinates: Sequence[Ratio], size: int, criterion: Criterion, options: SolverOptions
) -> Degree:
    if (cover := Cover.of(_sparser(coordinates), size, options)) is None:
        return Degree(1, [Remark("The model is a single point.")])
    data = symbols(f"u{k + 1}" for k in range(len(coordinates)))
    ratios = _composed(coordinates, cover.parameters)
    return cover.degree(_objective(ratios, data, cover.names, criterion), options)


def _sparser(coordinates: Sequence[Ratio]) -> Sequence[Ratio]:
    """One coordinate and the others over it, if those are shorter, as where all are divided by their sum."""
    top, bottom = min(coordinates, key=lambda ratio: (ratio[0].is_zero(), len(ratio[0])))
    if top.is_zero():
        return coordinates
    quotients = [(top, bottom)]
    for above, below in checked(coordinates):
        common = (above * bottom).gcd(below * top)
        quotients.append((above * bottom / common, below * top / common))
    return min(coordinates, quotients, key=lambda ratios: sum(len(a) * len(b) for a, b in ratios))


def _composed(ratios: Sequence[Ratio], images: Sequence[fmpq_mpoly]) -> list[Ratio]:
    context = images[0].context()
    return [(a.compose(*images, ctx=context), b.compose(*images, ctx=context)) for a, b in checked(ratios)]


def _at(matrix: list[list[fmpq_mpoly]], point: list[fmpq]) -> fmpq_mat:
    return fmpq_mat([[value_at(entry, point) for entry in row] for row in checked(matrix)])


def _objective(
    ratios: Sequence[Ratio], data: list[Expression], names: list[str], criterion: Criterion
) -> Expression:
    if criterion is Criterion.DISTANCE:
        quotients = (from_flint(above, names) / from_flint(below, names) for above, below in ratios)
        return total((quotient - u) ** 2 for quotient, u in zip(quotients, data, strict=True))
    weights: dict[Expression, Expression] = defaultdict(lambda: constant(0))
    for (above, below), u in zip(ratios, data, strict=True):
        for polynomial, sign in ((above, 1), (below, -1)):
            for factor, power in _factors(polynomial, names):
                weights[factor] += sign * power * u
    return total(log(factor) * weight for factor, weight in weights.items())


def _factors(polynomial: fmpq_mpoly, names: list[str]) -> list[tuple[Expression, int]]:
    return [(from_flint(factor, names), power) for factor, power in irreducible_factors(polynomial)]


def _slopes(ratios: Sequence[Ratio], size: int) -> list[list[fmpq_mpoly]]:
    """The Jacobian matrix, each row times the square of its denominator."""
    return [[a.derivative(j) * b - a * b.derivative(j) for j in range(size)] for a, b in checked(ratios)]


def _determinant(rows: list[list[fmpq_mpoly]]) -> fmpq_mpoly:
    """Of a regular matrix, up to sign, by Bareiss's elimination."""
    minor = rows[0][0] ** 0
    while rows:
        pivot, *chosen = rows.pop(next(k for k, row in enumerate(rows) if not row[0].is_zero()))
        rows = [
            [(pivot * a - first * b) / minor for a, b in zip(rest, chosen, strict=True)]
            for first, *rest in checked(rows)
        ]
        minor = pivot
    return minor
