"""Newton's method and Krawczyk's operator in flint's numbers, at the working precision."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from flint import acb, acb_mat, arb

from algestim.runtime.deadline import check
from algestim.runtime.precision import working_bits

Point = tuple[acb, ...]
Linearise = Callable[[Point], tuple[acb_mat, acb_mat]]  # the Jacobian, and the column of values

_INFLATIONS = 8


def newton(
    linearise: Linearise, start: Sequence[Any], goal: int, most_steps: int
) -> tuple[Point, list[float]]:
    """Step until the `step_length` is at most -`goal`. Returns the last point, and each step's length."""
    point, lengths = tuple(acb(x).mid() for x in start), list[float]()
    while len(lengths) < most_steps and not has_converged(lengths, goal):
        check()
        if (step := newton_step(*linearise(point))) is None:
            break
        lengths.append(step_length(step, point))
        point = moved(point, step)
    return point, lengths


def has_converged(lengths: Sequence[float], goal: int) -> bool:
    return bool(lengths) and lengths[-1] <= -goal


def newton_step(jacobian: acb_mat, values: acb_mat) -> Point | None:
    """What Newton's method subtracts from the point; None where the Jacobian is singular."""
    step = jacobian.mid().solve(values.mid(), nonstop=True, algorithm="approx").entries()
    return tuple(step) if all(d.is_finite() for d in step) else None


def moved(point: Point, step: Point, times: int = 1) -> Point:
    return tuple((x - d * times).mid() for x, d in zip(point, step, strict=True))


def step_length(step: Point, point: Point) -> float:
    """log2 of the longest change, relative to the coordinates that exceed one."""
    return max(log_size(d) - max(log_size(x), 0) for x, d in zip(point, step, strict=True))


@working_bits()
def log_size(number: acb | arb) -> float:
    mantissa, exponent = number.abs_upper().mid().man_exp()
    return math.log2(int(mantissa)) + int(exponent) if mantissa else -math.inf


def about_zero(radius: arb | float) -> acb:
    """The numbers whose real and imaginary parts are both within `radius` of zero."""
    return acb(arb(0, radius), arb(0, radius))


def krawczyk_image(offsets: Sequence[acb], jacobian: acb_mat, values: acb_mat) -> list[acb]:
    """-Y f(c) + (1 - Y J)(X - c), for a box X with centre c and a matrix Y close to the inverse of J.

    `offsets` is X - c, `jacobian` holds J over X, and `values` is f(c). If the image lies strictly inside
    X - c, then X holds exactly one root of f, and it is simple (Krawczyk 1969; Rump 1983).
    """
    n = len(offsets)
    one = acb_mat(n, n, 1)
    inverse = jacobian.mid().solve(one, algorithm="approx", nonstop=True).mid()
    return list(((one - inverse * jacobian) * acb_mat(n, 1, offsets) - inverse * values).entries())


def enclose_root(linearise: Linearise, centre: Point, bits: int) -> list[acb] | None:
    """Balls about `centre` that hold just one root, or None. They start at 2**-`bits` of each coordinate.

    The box is widened until Krawczyk's operator maps it into its interior (Rump 1980).
    """
    jacobian, values = linearise(centre)
    image = krawczyk_image([acb(0)] * len(centre), jacobian, values)
    floors = [(abs(x) + arb(2) ** -bits) * arb(2) ** -bits for x in centre]
    for _ in range(_INFLATIONS):
        box = [about_zero(2 * d.abs_upper() + floor) for d, floor in zip(image, floors, strict=True)]
        ball = [x + d for x, d in zip(centre, box, strict=True)]
        image = krawczyk_image(box, linearise(tuple(ball))[0], values)
        if all(d.is_finite() and outer.contains_interior(d) for outer, d in zip(box, image, strict=True)):
            return ball
    return None
