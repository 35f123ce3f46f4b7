"""Functions on a rectangle, each enclosed by the bilinear function through its corners and a margin.

A patch is six floats: the values at the corners (low, low), (low, high), (high, low) and (high, high), and
two errors, one for each direction. The function differs from the bilinear one by at most their sum, which
includes rounding and shrinks with the square of the rectangle's sides.
"""

from algestim.runtime.compiled import inner

Patch = tuple[float, float, float, float, float, float]

EPSILON = 2.0**-52  # twice the relative error of one operation


@inner
def constant(value: float, error: float) -> Patch:
    return value, value, value, value, error, 0.0


@inner
def first_coordinate(low: float, high: float) -> Patch:
    return low, low, high, high, 0.0, 0.0


@inner
def second_coordinate(low: float, high: float) -> Patch:
    return low, high, low, high, 0.0, 0.0


@inner
def margin(a: Patch) -> float:
    """The errors are themselves rounded, in far fewer operations than this allows for."""
    return (a[4] + a[5]) * (1 + 1e-12)


@inner
def least(a: Patch) -> float:
    """The least of the bilinear function."""
    return min(min(a[0], a[1]), min(a[2], a[3]))


@inner
def size(a: Patch) -> float:
    return max(max(abs(a[0]), abs(a[1])), max(abs(a[2]), abs(a[3])))


@inner
def changes(a: Patch) -> tuple[float, float]:
    """The most by which the bilinear function changes along each direction."""
    return max(abs(a[2] - a[0]), abs(a[3] - a[1])), max(abs(a[1] - a[0]), abs(a[3] - a[2]))


@inner
def plus(a: Patch, k: float, b: Patch) -> Patch:
    """a + k·b."""
    rounding = EPSILON * (size(a) + abs(k) * size(b))
    first, second = a[4] + abs(k) * b[4] + rounding, a[5] + abs(k) * b[5]
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2], a[3] + k * b[3], first, second


@inner
def times(a: Patch, b: Patch) -> Patch:
    """Interpolation errs by at most an eighth of the second derivative, twice the slopes' product."""
    along_a, along_b, size_a, size_b = changes(a), changes(b), size(a), size(b) + b[4] + b[5]
    first = along_a[0] * along_b[0] / 4 + size_a * b[4] + size_b * a[4] + EPSILON * size_a * size_b
    second = along_a[1] * along_b[1] / 4 + size_a * b[5] + size_b * a[5]
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3], first, second


@inner
def inverse(a: Patch) -> Patch:
    """1/a, for a patch whose least value is at least twice its margin."""
    along, low = changes(a), least(a)
    slope = 1 / (low * (low - margin(a)))
    first = along[0] * along[0] / (4 * low * low * low) + slope * a[4] + EPSILON / low
    second = along[1] * along[1] / (4 * low * low * low) + slope * a[5]
    return 1 / a[0], 1 / a[1], 1 / a[2], 1 / a[3], first, second
