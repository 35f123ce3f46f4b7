"""exp, log, sin, atan and the gamma functions of real vectors, each with a bound on its error.

Below, u is 2⁻⁵³. The bounds hold whether or not multiplications and additions are fused.
"""

import math

from llvmlite import ir

from algestim.kernels.numbers.vectors import VECTOR, WIDTH, Vector, horner

ELEMENTARY_ERROR = 2.0**-46  # 128 u: the relative error of `exp`, `log` and `atan` is below half of this
EXP_RANGE = (-700.0, 709.0)
_SHIFT = 10
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B₂ to B₁₄
_LOG_TWO = (0.6931471803691238, 1.9082149292705877e-10)  # the first has 32 bits, so its multiples are exact
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


def at_least(x: Vector, floor: Vector | float) -> Vector:
    """The larger of the two; not a number only if x is none."""
    return x.like(floor).where(x.compare("<", floor), x)


def at_most(x: Vector, ceiling: Vector | float) -> Vector:
    return x.like(ceiling).where(x.compare(">", ceiling), x)


def exp(x: Vector) -> Vector:
    """exp of the nearest point of `EXP_RANGE`.

    With x = k log 2 + r and |r| < 0.35, r is off by less than u and the series is cut at less than u.
    Horner's 26 steps and the coefficients add 28 u exp|r|, which is at most 57 u of the result.
    """
    x = at_most(at_least(x, EXP_RANGE[0]), EXP_RANGE[1])
    doublings = (x * (1 / math.log(2))).intrinsic("rint")
    rest = doublings.times_plus(-_LOG_TWO[1], doublings.times_plus(-_LOG_TWO[0], x))
    return horner(rest, [1 / math.factorial(k) for k in range(14)]) * doublings.power_of_two()


def log(x: Vector) -> Vector:
    """Minus infinity at zero, and not a number below it.

    With x = 2ᵏ m and m² in [½, 2], log m = 2 atanh z, where z = (m − 1)/(m + 1) is off by 2 u. The series
    has terms of one sign, is cut at less than u, and adds 25 u. Since |log m| is at most the result and
    |k log 2| at most twice it, the error is below 33 u.
    """
    builder, subnormal = x.builder, x.compare("<", 2.0**-1022)
    bits = builder.bitcast((x * 2.0**54).where(subnormal, x).value, _INTEGERS)

    def integers(value: int) -> ir.Constant:
        return ir.Constant(_INTEGERS, [value] * WIDTH)

    def double(fraction: ir.Value, exponent: int) -> Vector:
        return Vector(
            builder, builder.bitcast(builder.or_(fraction, integers((1023 + exponent) << 52)), VECTOR)
        )

    m = double(builder.and_(bits, integers(2**52 - 1)), 0)
    k = double(builder.lshr(bits, integers(52)), 52) - (2.0**52 + 1023)
    k = (k - 54.0).where(subnormal, k)
    large = m.compare(">", math.sqrt(2))
    m, k = (m * 0.5).where(large, m), (k + 1.0).where(large, k)
    z = (m - 1.0) / (m + 1.0)
    value = k.times_plus(math.log(2), z * horner(z * z, [2 / (2 * j + 1) for j in range(11)]))
    otherwise = x.like(-math.inf).where(x.compare("==", 0.0), x.like(math.nan))
    return value.where(x.compare("<", math.inf), x).where(x.compare(">", 0.0), otherwise)


def atan(x: Vector) -> Vector:
    """Three halvings of the angle add 4 u each, and leave a tangent below 0.2. Its series adds 30 u."""
    x = at_most(at_least(x, -1e150), 1e150)
    for _ in range(3):
        x = x / (x.times_plus(x, 1.0).intrinsic("sqrt") + 1.0)
    return x * horner(x * x, [8 * (-1) ** k / (2 * k + 1) for k in range(12)])


def sin(x: Vector) -> tuple[Vector, Vector]:
    """The value and a bound on its error: 3 u |x| from taking out half turns, and 55 u from the series."""
    turns = (x * (1 / math.pi)).intrinsic("rint")
    rest = at_most(at_least(turns.times_plus(-math.pi, x), -2.0), 2.0)
    value = rest * horner(rest * rest, [(-1) ** k / math.factorial(2 * k + 1) for k in range(13)])
    even = (turns * 0.5).intrinsic("rint").compare("==", turns * 0.5)
    return value.where(even, -value), abs(x).times_plus(2.0**-50, ELEMENTARY_ERROR)


# The gamma functions take x ≥ 0, and return a value and a bound on its error. Each moves x to y ≥ 10 by the
# recurrence, and sums Stirling's series, whose remainder for real y is below its first omitted term
# (DLMF 5.11(ii)): here 8 u of the sizes that the bound multiplies. Each part is off by less than 70 u of
# those sizes, from `log`, the rounding of y and the steps between; the bound allows 128 u.


def _shifted(x: Vector) -> tuple[Vector, ir.Value, list[Vector]]:
    small = x.compare("<", _SHIFT)
    return (x + _SHIFT).where(small, x), small, [x + k for k in range(_SHIFT)]


def _sum(terms: list[Vector]) -> Vector:
    return sum(terms[1:], terms[0])


def lgamma(x: Vector) -> tuple[Vector, Vector]:
    y, small, steps = _shifted(x)
    inverse = y.like(1.0) / y
    series = horner(inverse * inverse, [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1)])
    # Scaling keeps the product clear of the subnormal numbers.
    product = math.prod(steps[1:], start=x * 2.0**64)
    moved = (log(product) - 64 * math.log(2)).where(small, 0.0)
    leading = (y - 0.5) * (log(y) - 1.0)
    value = leading + (series * inverse + (math.log(2 * math.pi) - 1) / 2) - moved
    return value, (leading + y + abs(moved) + 50.0) * ELEMENTARY_ERROR


def digamma(x: Vector) -> tuple[Vector, Vector]:
    y, small, steps = _shifted(x)
    inverse = y.like(1.0) / y
    series = horner(inverse * inverse, [b / (2 * k) for k, b in enumerate(_BERNOULLI, 1)])
    moved, leading = _sum([x.like(1.0) / step for step in steps]).where(small, 0.0), log(y)
    return leading - inverse * series.times_plus(inverse, 0.5) - moved, (leading + moved) * ELEMENTARY_ERROR


def trigamma(x: Vector) -> tuple[Vector, Vector]:
    y, small, steps = _shifted(x)
    inverse = y.like(1.0) / y
    series = horner(inverse * inverse, list(_BERNOULLI)).times_plus(inverse, 0.5).times_plus(inverse, 1.0)
    moved = _sum([x.like(1.0) / step / step for step in steps]).where(small, 0.0)
    value = series.times_plus(inverse, moved)
    return value, value.times_plus(ELEMENTARY_ERROR, 1e-300)
