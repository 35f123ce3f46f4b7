"""More digits for a singular root, where Newton's method gains less than a bit a step."""

import math
from collections.abc import Sequence

import numpy as np
from flint import acb, acb_mat

from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Point, fixed_turns
from algestim.certification.newton import Linearise, log_size, moved, newton_step, step_length
from algestim.kernels.precision import Exact
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_STEADY_BITS = 8  # to which a step must be a multiple of the one before
_PATIENCE = 12  # steps in which their length must halve
_ERRATIC = 4  # steps without a leap


def sharpen(
    certifier: Certifier, start: Point, multiplicity: int, goal: int, work: Work, values: Sequence[Exact] = ()
) -> Point | None:
    """The point to about `goal` bits, or None if Newton's method does not converge.

    Steps that shrink steadily by 1 - 1/k have k times as far to go (Schröder). If the root is really a tight
    cluster, that leap misses, and plain steps lead to one of its members. With one singular direction and a
    multiplicity over two, steps may become steady only if the error in the other directions is taken out.
    """
    bits = (multiplicity + 1) * (goal + 32)

    def linearise(point: Point) -> tuple[acb_mat, acb_mat]:
        return certifier.linearise(point, bits, values)

    def advance(point: Point, step: Point, times: int) -> tuple[Point, Point | None]:
        """The next point, and the step from there."""
        point = moved(point, step, times)
        # Not after a leap: a point that is only half settled has a step far shorter than its error.
        if leaping and settling and times == 1:
            point = _settled(linearise, point, multiplicity - 2, bits)
        return point, newton_step(*linearise(point))

    with working_bits(bits):
        point, step = start, newton_step(*linearise(start))
        before, shortest, idle, leaping, unsteady, settling = None, math.inf, 0, True, 0, False
        while step is not None and idle < _PATIENCE * multiplicity:
            work.remaining()
            if (length := step_length(step, point)) < -goal:
                return point
            shortest, idle = (length, 0) if length < shortest - 1 else (shortest, idle + 1)
            if leaping and before is not None and 2 <= (k := _steps_left(before, step)) <= multiplicity:
                there, onward = advance(point, step, k)
                if onward is None and all(value.contains(0) for value in linearise(there)[1].entries()):
                    return there
                if leaping := onward is not None and step_length(onward, there) < length - 3:
                    before, point, step, unsteady = None, there, onward, 0
                    continue
            unsteady += 1
            if leaping and multiplicity > 2 and unsteady > _ERRATIC and not settling:
                settling = _loses_one_rank(linearise(point)[0], length)
            before, (point, step) = step, advance(point, step, 1)
    return None


def _loses_one_rank(jacobian: acb_mat, length: float) -> bool:
    """At a distance of 2**length from the root, a singular value that vanishes there is about as small."""
    sizes = np.linalg.svd(np.nan_to_num(np.array(jacobian.tolist(), complex)), compute_uv=False)
    return len(sizes) > 1 and bool(sizes[-2] > sizes[0] * max(2 ** min(length / 2, 0), 1e-12))


def _settled(linearise: Linearise, point: Point, most_steps: int, bits: int) -> Point:
    """Newton's steps with a Jacobian shifted to be regular, which barely move in singular directions."""
    n, last = len(point), math.inf
    for _ in range(most_steps):
        jacobian, sides = linearise(point)
        if not -bits < (residual := max(map(log_size, sides.mid().entries()))) < last - _STEADY_BITS:
            break
        shift, last = acb_mat(n, n, fixed_turns(n * n).tolist()) * acb(2) ** int(residual / 2), residual
        if (step := newton_step(jacobian + shift, sides)) is None:
            break
        point = moved(point, step)
    return point


def _steps_left(before: Point, step: Point) -> int:
    """k, if `step` is 1 - 1/k times `before`; else zero."""
    longest = max(range(len(step)), key=lambda i: log_size(before[i]))
    gap = abs(1 - complex(step[longest] / before[longest]))
    k = round(1 / gap) if gap > 1e-6 else 0
    off = max(log_size(d * k - b * (k - 1)) for b, d in zip(before, step, strict=True))
    return k if off < log_size(before[longest]) - _STEADY_BITS else 0
