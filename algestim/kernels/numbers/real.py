"""Two kinds of real number, each a short list of vectors: a float, and an interval with outward rounding."""

import math
import sys
from collections.abc import Callable
from functools import reduce
from typing import Any

from algestim.kernels.numbers import elementary
from algestim.kernels.numbers.elementary import ELEMENTARY_ERROR, EXP_RANGE, at_least, at_most
from algestim.kernels.numbers.vectors import Vector

Parts = list[Vector]
_WithError = Callable[[Vector], tuple[Vector, Vector]]

_STEP = 2.0**-52  # multiplying by 1 ± this moves a normal number by at least one place
_UNDERFLOW = 1e-300  # covers the rounding of a result too small to be a normal number
_LARGEST_ANGLE = 2.0**24
_LOWEST_LGAMMA = 1.4616321449683623  # where lgamma is least; it is flat there to within 1e-30


def _or_else(x: Vector, otherwise: float) -> Vector:
    """`otherwise` in place of not-a-number."""
    return x.where(x.compare("==", x), otherwise)


class Float:
    size = 1

    @staticmethod
    def add(a: Parts, b: Parts) -> Parts:
        return [a[0] + b[0]]

    @staticmethod
    def negate(a: Parts) -> Parts:
        return [-a[0]]

    @staticmethod
    def multiply(a: Parts, b: Parts) -> Parts:
        return [a[0] * b[0]]

    @staticmethod
    def scale(a: Parts, b: Parts) -> Parts:
        """A product in which zero times infinity is zero."""
        numbers = a[0].builder.fcmp_ordered("ord", a[0].value, b[0].value)
        return [_or_else(a[0] * b[0], 0.0).where(numbers, math.nan)]

    @staticmethod
    def square(a: Parts) -> Parts:
        return [a[0] * a[0]]

    @staticmethod
    def inverse(a: Parts) -> Parts:
        return [a[0].like(1.0) / a[0]]

    @staticmethod
    def sqrt(a: Parts) -> Parts:
        return [a[0].intrinsic("sqrt")]

    @staticmethod
    def exp(a: Parts) -> Parts:
        (x,) = a
        value = x.like(0.0).where(x.compare("<", EXP_RANGE[0]), elementary.exp(x))
        return [x.like(math.inf).where(x.compare(">", EXP_RANGE[1]), value)]

    @staticmethod
    def log(a: Parts) -> Parts:
        return [elementary.log(a[0])]

    @staticmethod
    def sin(a: Parts) -> Parts:
        """Not a number where rounding would pass for a pattern."""
        return [elementary.sin(a[0])[0].where(abs(a[0]).compare("<", _LARGEST_ANGLE), math.nan)]

    @staticmethod
    def atan(a: Parts) -> Parts:
        return [elementary.atan(a[0])]

    @staticmethod
    def lgamma(a: Parts) -> Parts:
        return [elementary.lgamma(a[0])[0].where(a[0].compare(">=", 0.0), math.nan)]

    @staticmethod
    def digamma(a: Parts) -> Parts:
        return [elementary.digamma(a[0])[0]]

    @staticmethod
    def trigamma(a: Parts) -> Parts:
        return [elementary.trigamma(a[0])[0]]

    @staticmethod
    def smaller(a: Parts, b: Parts) -> Parts:
        return [at_most(a[0], b[0]).where(b[0].compare("==", b[0]), b[0])]

    @staticmethod
    def meet(a: Parts, b: Parts) -> Parts:
        return a


def _up(x: Vector, share: float = _STEP) -> Vector:
    """Above every number that x gives with a relative error of half of `share`. Zero stays zero."""
    return at_least(at_least(x * (1 + share), x * (1 - share)), -sys.float_info.max)


def _down(x: Vector, share: float = _STEP) -> Vector:
    return -_up(-x, share)


def _enclose(function: _WithError, lowest_at: Vector, highest_at: Vector) -> Parts:
    """The error bounds have room for the rounding of these two sums."""
    (low, below), (high, above) = function(lowest_at), function(highest_at)
    return [_or_else(low - below, -math.inf), _or_else(high + above, math.inf)]


class Interval:
    """A lower and an upper end, which hold the result for all real operands at which it is defined.

    The lower end may be minus infinity and the upper end infinity, and neither is ever not-a-number. An end
    that is zero because of the operands' signs stays zero, so signs survive rounding.
    """

    size = 2

    @staticmethod
    def add(a: Parts, b: Parts) -> Parts:
        """A sum that is too small to be a normal number is exact."""
        return [_down(a[0] + b[0]), _up(a[1] + b[1])]

    @staticmethod
    def negate(a: Parts) -> Parts:
        return [-a[1], -a[0]]

    @staticmethod
    def multiply(a: Parts, b: Parts) -> Parts:
        builder = a[0].builder
        products = [_or_else(x * y, 0.0) for x in a for y in b]

        def underflow(other: Parts) -> Vector:
            """Zero unless a member of `a` and one of `other` can have a positive product."""
            above = builder.and_(a[1].compare(">", 0.0), other[1].compare(">", 0.0))
            below = builder.and_(a[0].compare("<", 0.0), other[0].compare("<", 0.0))
            return a[0].like(_UNDERFLOW).where(builder.or_(above, below), 0.0)

        low, high = _down(reduce(at_most, products)), _up(reduce(at_least, products))
        return [_flush(low) - underflow(Interval.negate(b)), _flush(high) + underflow(b)]

    scale = multiply

    @staticmethod
    def square(a: Parts) -> Parts:
        nearest, farthest = at_least(at_least(a[0], -a[1]), 0.0), at_least(-a[0], a[1])
        return [_flush(_down(nearest * nearest)), _up(farthest * farthest) + _UNDERFLOW]

    @staticmethod
    def inverse(a: Parts) -> Parts:
        builder, one = a[0].builder, a[0].like(1.0)
        positive = builder.and_(a[0].compare(">=", 0.0), a[1].compare(">", 0.0))
        negative = builder.and_(a[1].compare("<=", 0.0), a[0].compare("<", 0.0))
        near, far = abs(a[0].where(positive, a[1])), abs(a[1].where(positive, a[0]))
        least, most = _flush(_down(one / far)), _up(one / near) + _UNDERFLOW
        return [
            least.where(positive, (-most).where(negative, -math.inf)),
            most.where(positive, (-least).where(negative, math.inf)),
        ]

    @staticmethod
    def sqrt(a: Parts) -> Parts:
        low, high = (at_least(end, 0.0).intrinsic("sqrt") for end in a)
        return [_down(low), _up(high)]

    @staticmethod
    def exp(a: Parts) -> Parts:
        low = _down(elementary.exp(a[0]), ELEMENTARY_ERROR).where(a[0].compare(">", EXP_RANGE[0]), 0.0)
        high = _up(elementary.exp(a[1]), ELEMENTARY_ERROR).where(a[1].compare("<", EXP_RANGE[1]), math.inf)
        # This keeps the sign of exp(x) − 1.
        return [
            at_least(low, 1.0).where(a[0].compare(">=", 0.0), low),
            at_most(high, 1.0).where(a[1].compare("<=", 0.0), high),
        ]

    @staticmethod
    def log(a: Parts) -> Parts:
        low, high = (elementary.log(at_least(end, 0.0)) for end in a)
        return [_down(low, ELEMENTARY_ERROR), _up(high, ELEMENTARY_ERROR)]

    @staticmethod
    def sin(a: Parts) -> Parts:
        def reaches(phase: float) -> Any:
            """Whether the interval may hold this share of a turn."""
            first, last = (end * (0.5 / math.pi) for end in a)
            slack = (abs(first) + abs(last) + 1.0) * ELEMENTARY_ERROR
            return (first - phase - slack).intrinsic("ceil").compare("<=", last - phase + slack)

        (left, first), (right, second) = map(elementary.sin, a)
        low = at_least(_or_else(at_most(left - first, right - second), -1.0), -1.0)
        high = at_most(_or_else(at_least(left + first, right + second), 1.0), 1.0)
        return [low.like(-1.0).where(reaches(0.75), low), high.like(1.0).where(reaches(0.25), high)]

    @staticmethod
    def atan(a: Parts) -> Parts:
        low, high = map(elementary.atan, a)
        return [_down(low, ELEMENTARY_ERROR) - _UNDERFLOW, _up(high, ELEMENTARY_ERROR) + _UNDERFLOW]

    @staticmethod
    def lgamma(a: Parts) -> Parts:
        """On the positive numbers, where it is convex."""
        left, right = (at_least(end, 0.0) for end in a)
        low, first = _enclose(elementary.lgamma, at_most(at_least(left, _LOWEST_LGAMMA), right), left)
        value, error = elementary.lgamma(right)
        return [low, at_least(first, _or_else(value + error, math.inf))]

    @staticmethod
    def digamma(a: Parts) -> Parts:
        return _enclose(elementary.digamma, at_least(a[0], 0.0), at_least(a[1], 0.0))

    @staticmethod
    def trigamma(a: Parts) -> Parts:
        low, high = _enclose(elementary.trigamma, at_least(a[1], 0.0), abs(at_least(a[0], 0.0)))
        return [at_least(low, 0.0), high]

    @staticmethod
    def smaller(a: Parts, b: Parts) -> Parts:
        return [at_most(a[0], b[0]), at_most(a[1], b[1])]

    @staticmethod
    def meet(a: Parts, b: Parts) -> Parts:
        """The common part of two enclosures of one number."""
        return [at_least(a[0], b[0]), at_most(a[1], b[1])]


def _flush(x: Vector) -> Vector:
    """Zero in place of a result whose relative error underflow may have spoiled."""
    return x.where(abs(x).compare(">", _UNDERFLOW / 2), 0.0)
