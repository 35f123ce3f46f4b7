"""The moment equations of a mixture of normals, in the form that is best to solve.

Removing from the data a normal variable of the same mean and variance lowers every component's mean and
variance by those amounts, and leaves Hermite moments, of which the first two are zero. The equations are
then homogeneous in the unit of length, which can be chosen to make the others of moderate size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from flint import fmpq

from algestim.algebra.evaluation import Array
from algestim.algebra.expression import symbol, symbols, total
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.system import System
from algestim.inference.estimating.solving import Solver
from algestim.roots.evidence import RootBound

# The numbers of roots, with every labelling of the components.
_BOUNDS = {
    2: RootBound.proved(9 * 2, "Pearson's nonic"),
    3: RootBound.expected(225 * 6, "earlier counts by monodromy"),
    4: RootBound.expected(10_350 * 24, "earlier counts by monodromy"),
}
_ROUNDING = fmpq(1, 10**10)  # far above that of data with a few digits, and far below any sampling error


def matched_moments(components: int) -> int:
    return 3 * components - 1


def normal_moments(mean: Any, variance: Any, order: int) -> list[Any]:
    """The raw moments 0 to `order` of a normal variable, in any arithmetic."""
    moments = [mean * 0 + 1, mean]
    for degree in range(2, order + 1):
        moments.append(mean * moments[-1] + (degree - 1) * variance * moments[-2])
    return moments[: order + 1]


def convolve(left: Sequence[Any], right: Sequence[Any]) -> list[Any]:
    """The moments of a sum of independent variables."""
    return [sum(math.comb(r, j) * left[j] * right[r - j] for j in range(r + 1)) for r in range(len(left))]


def ungrouping(width: Any, order: int) -> list[Any]:
    """Convolving with these is Sheppard's correction: it removes a uniform variable of this width."""
    return [(fmpq(2) ** (1 - r) - 1) * fmpq.bernoulli(r) * width**r for r in range(order + 1)]


def mixture_system(components: int, stems: Sequence[str], moments: Sequence[Any]) -> System:
    """Unknown weights, means and variances, named by `stems`. `moments`, from the zeroth, may be symbols.

    No weight is written as one less the others: solutions can have one far below the rounding of that.
    """
    names = [[f"{stem}{number + 1}" for number in range(components)] for stem in stems]
    weights, means, variances = map(symbols, names)
    each = [normal_moments(*pair, len(moments) - 1) for pair in zip(means, variances, strict=True)]
    equations = tuple(
        total(weight * own[r] for weight, own in zip(weights, each, strict=True)) - moment
        for r, moment in enumerate(moments)
    )
    parameters = tuple(name for moment in moments for name in getattr(moment, "names", ()))
    return System(equations, tuple(chain(*names)), parameters)


def unpack(points: Array) -> Array:
    """Solutions as an array (solution, quantity, component) of weights, means and variances."""
    return points.reshape(len(points), 3, points.shape[1] // 3)


def relabellings(points: Array) -> list[Array]:
    """A swap and a rotation of the components, which together give every order."""
    table = unpack(points)
    _, _, *rest = range(table.shape[2])
    orders = dict.fromkeys([(1, 0, *rest), (1, *rest, 0)])
    return [table[:, :, order].reshape(points.shape) for order in orders]


@cache
def solver(components: int) -> Solver:
    # With the fixed moments as parameters too, data that keep all their roots need no search for curves.
    moments = [symbol(f"h{r}") for r in range(matched_moments(components) + 1)]
    system = mixture_system(components, ("weight", "offset", "excess"), moments)
    return Solver(system, bound=_BOUNDS.get(components), symmetries=relabellings)


@dataclass(frozen=True)
class Standardised:
    """A component has mean `mean + unit*offset` and variance `variance + unit²*excess`."""

    mean: fmpq
    variance: fmpq
    unit: fmpq
    central: list[fmpq]
    hermite: list[fmpq]  # from the zeroth to the last that is matched, in that unit

    @classmethod
    def of(cls, moments: Sequence[fmpq], components: int, is_rounded: bool) -> "Standardised":
        """Of rounded moments, a Hermite moment within rounding of zero is zero.

        Otherwise rounding would turn the curve of solutions of symmetric data into arbitrary points.
        """
        order, last = len(moments) - 1, matched_moments(components)
        central = convolve(moments, normal_moments(-moments[1], 0, order))
        hermite = convolve(central, normal_moments(fmpq(0), -central[2], order))
        if is_rounded and (zeros := [r for r in range(3, last + 1) if _is_rounding(hermite[r], r, central)]):
            hermite = [fmpq(0) if r in zeros else h for r, h in enumerate(hermite)]
            central = convolve(hermite, normal_moments(fmpq(0), central[2], order))
        matched = list(enumerate(hermite))[: last + 1]
        sizes = [(_log2(abs(h)) - math.log2(math.factorial(r)) / 2) / r for r, h in matched[3:] if h]
        unit = fmpq(2) ** math.ceil(max(sizes, default=0))
        return cls(moments[1], central[2], unit, central, [h / unit**r for r, h in matched])

    @property
    def raw(self) -> list[fmpq]:
        """The moments about zero, up to the last that is matched."""
        return convolve(
            self.central[: len(self.hermite)], normal_moments(self.mean, 0, len(self.hermite) - 1)
        )

    @property
    def excess_floor(self) -> float:
        """The excess of a component with no variance."""
        return -to_float(self.variance / self.unit**2)


def _is_rounding(moment: fmpq, order: int, central: Sequence[fmpq]) -> bool:
    """An even central moment gives the size of the terms that were summed."""
    even = order + order % 2
    return bool(abs(moment) ** even <= _ROUNDING**even * abs(central[even]) ** order)


def _log2(number: fmpq) -> float:
    return math.log2(int(number.p)) - math.log2(int(number.q))
