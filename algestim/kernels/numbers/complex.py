"""Three kinds of complex number, each a short list of vectors: double, double-double and ball."""

import math
from typing import Any, TypeVar

from numba.core import cgutils

from algestim.kernels.numbers.vectors import Vector, any_lane, horner

Parts = list[Vector]
Summand = TypeVar("Summand", bound=Any)  # a vector, or an array of doubles

ROUNDOFF = 2.0**-53
TINY = 1e-150  # added to every radius: it covers underflow, and its square is still a normal number
# Each double-double operation errs by less than this share of the rounding term in `Ball`'s rule for it.
# A ball's radius at a point, times this, therefore bounds the error of the double-double value there.
FINE_SHARE = 2.0**-46


class Double:
    fields: tuple[str, ...] = ("re", "im")

    @staticmethod
    def add(a: Parts, b: Parts) -> Parts:
        return [a[0] + b[0], a[1] + b[1]]

    @staticmethod
    def negate(a: Parts) -> Parts:
        return [-part for part in a]

    @staticmethod
    def multiply(a: Parts, b: Parts) -> Parts:
        return [a[0].times_plus(b[0], -(a[1] * b[1])), a[0].times_plus(b[1], a[1] * b[0])]

    @staticmethod
    def scale(a: Parts, factor: Vector) -> Parts:
        return [a[0] * factor, a[1] * factor]

    @staticmethod
    def invert(a: Parts) -> Parts:
        shrink = a[0].like(1.0) / (abs(a[0]) + abs(a[1]))  # keeps the squares in range
        re, im = a[0] * shrink, a[1] * shrink
        factor = shrink / re.times_plus(re, im * im)
        return [re * factor, -(im * factor)]

    @staticmethod
    def size(a: Parts) -> Vector:
        """Between the modulus and √2 times it."""
        return abs(a[0]) + abs(a[1])

    @staticmethod
    def exp(a: Parts) -> Parts:
        builder, modulus = a[0].builder, _real_exp(a[0])
        slots = [cgutils.alloca_once_value(builder, part.value) for part in (modulus, modulus.like(0.0))]
        with builder.if_then(any_lane(builder, a[1].compare("!=", 0.0))):
            for slot, part in zip(slots, _turn(a[1]), strict=True):
                builder.store((part * modulus).value, slot)
        return [Vector(builder, builder.load(slot)) for slot in slots]


def _real_exp(x: Vector) -> Vector:
    """Zero far below any use, since subnormal products are slow."""
    capped = x.like(709.0).where(x.compare(">", 709.0), x)
    doublings = (capped * (1 / math.log(2))).intrinsic("rint")
    rest = doublings.times_plus(-1.9082149292705877e-10, doublings.times_plus(-0.6931471803691238, capped))
    value = horner(rest, [1 / math.factorial(k) for k in range(14)]) * doublings.power_of_two()
    return x.like(0.0).where(x.compare("<", -300.0), value)


def _turn(angle: Vector) -> Parts:
    """Cosine and sine, from their series at a quarter of the angle."""
    turns = (angle * (0.5 / math.pi)).intrinsic("rint")
    quarter = turns.times_plus(-2.430840202602477e-10, turns.times_plus(-6.2831853069365025, angle)) * 0.25
    square = quarter * quarter
    cosine = horner(square, [(-1) ** k / math.factorial(2 * k) for k in range(9)])
    sine = horner(square, [(-1) ** k / math.factorial(2 * k + 1) for k in range(9)]) * quarter
    half = Double.multiply([cosine, sine], [cosine, sine])
    return Double.multiply(half, half)


def two_sum(a: Summand, b: Summand) -> tuple[Summand, Summand]:
    """The rounded sum and its exact error (Knuth)."""
    rounded = a + b
    from_b = rounded - a
    return rounded, (a - (rounded - from_b)) + (b - from_b)


def two_product(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    rounded = a * b
    return rounded, a.intrinsic("fma", b, -rounded)


def _interleave(re: tuple[Vector, Vector], im: tuple[Vector, Vector]) -> Parts:
    return [re[0], im[0], re[1], im[1]]


class DoubleDouble(Double):
    """A leading and a trailing double: about 31 digits, relative to the operands."""

    fields = ("re", "im", "re_low", "im_low")

    @staticmethod
    def add(a: Parts, b: Parts) -> Parts:
        def part(k: int) -> tuple[Vector, Vector]:
            high, error = two_sum(a[k], b[k])
            return two_sum(high, error + (a[k + 2] + b[k + 2]))

        return _interleave(part(0), part(1))

    @staticmethod
    def multiply(a: Parts, b: Parts) -> Parts:
        def dot(*pairs: tuple[Parts, Parts]) -> tuple[Vector, Vector]:
            (first, low), (second, other_low) = (two_product(u[0], v[0]) for u, v in pairs)
            low = low + other_low
            for u, v in pairs:
                low = u[0].times_plus(v[1], u[1].times_plus(v[0], low))
            high, error = two_sum(first, second)
            return two_sum(high, error + low)

        ar, ai, br, bi = a[0::2], a[1::2], b[0::2], b[1::2]
        return _interleave(dot((ar, br), (Double.negate(ai), bi)), dot((ar, bi), (ai, br)))

    @staticmethod
    def scale(a: Parts, factor: Vector) -> Parts:
        def part(k: int) -> tuple[Vector, Vector]:
            high, error = two_product(a[k], factor)
            return two_sum(high, a[k + 2].times_plus(factor, error))

        return _interleave(part(0), part(1))

    @staticmethod
    def invert(a: Parts) -> Parts:
        zero = a[0].like(0.0)
        guess = [*Double.invert(a), zero, zero]
        product = DoubleDouble.multiply(a, guess)
        defect = [(zero + 1.0 - product[0]) - product[2], -(product[1] + product[3])]
        return DoubleDouble.add(guess, [*Double.multiply(guess, defect), zero, zero])


def _modulus(a: Parts) -> Vector:
    """At least the modulus of the midpoint."""
    return a[0].times_plus(a[0], a[1].times_plus(a[1], TINY * TINY)).intrinsic("sqrt") * (1 + 8 * ROUNDOFF)


def _outward(radius: Vector) -> Vector:
    """Cover the rounding of the few operations that made a radius."""
    return radius.times_plus(1 + 32 * ROUNDOFF, TINY)


class Ball(Double):
    """A disc that holds the exact result. Overflow gives an infinite radius or none, and fails every test."""

    fields = ("re", "im", "radius", "unused")

    @staticmethod
    def add(a: Parts, b: Parts) -> Parts:
        rounding = (Double.size(a) + Double.size(b)) * ROUNDOFF
        return [*Double.add(a, b), _outward(a[2] + b[2] + rounding), a[3]]

    @staticmethod
    def negate(a: Parts) -> Parts:
        return [-a[0], -a[1], a[2], a[3]]

    @staticmethod
    def multiply(a: Parts, b: Parts) -> Parts:
        first, second = _modulus(a), _modulus(b)
        spread = (first + a[2]) * b[2] + (second + b[2]) * a[2]
        return [*Double.multiply(a, b), _outward(spread + first * second * (4 * ROUNDOFF)), a[3]]

    @staticmethod
    def invert(a: Parts) -> Parts:
        least = (_modulus(a) * (1 - 32 * ROUNDOFF) - 2 * TINY) - a[2]
        radius = _outward((a[2] / least + 16 * ROUNDOFF) / least)
        return [*Double.invert(a), radius.where(least.compare(">", 0.0), math.inf), a[3]]

    @staticmethod
    def size(a: Parts) -> Vector:
        """At least the modulus of every point in the disc."""
        return _outward(_modulus(a) + a[2])

    @staticmethod
    def exp(a: Parts) -> Parts:
        """No bound is proved for the series, so the disc is the whole plane."""
        return [*Double.exp(a), a[2].like(math.inf), a[3]]

    @staticmethod
    def around(fine: Parts, rough: Parts) -> Parts:
        """A disc about a double-double value, given the ball from the same steps at the same point."""
        radius = _outward(abs(fine[2]) + abs(fine[3]) + rough[2] * FINE_SHARE)
        return [fine[0], fine[1], radius, rough[3]]
