"""One round of a damped Newton ascent on a box, for many points at once.

Each point has its own damping (Levenberg and Marquardt). A step that does not rise is shortened.
"""

from typing import Any

import numpy as np

from algestim.kernels.aligned import aligned
from algestim.kernels.lanes import read, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.compiled import inner, lean_kernel

# How a climb stands. BLOCKED: the likelihood rises towards points at which it is not defined.
CLIMBING, SETTLED, BLOCKED, OUTSIDE = range(4)
# The columns of a climber's state. GAIN is the rise that the gradient predicts for the step being tried.
VALUE, DAMPING, GAIN, LAST_GAIN, BLOCKS, STATUS, STATE_COLUMNS = range(7)

FIRST_DAMPING = 1e-3
_LEAST_DAMPING = 1e-12  # keeps the step finite along a ridge
_VALLEY_DAMPING = 1e-15  # the same, once a step has shown that the damping alone held it back
_ENOUGH_SOLVES = 8  # for one step
_NOISE = 1e-14  # the relative error of a log-likelihood, below which values cannot be compared


def scratch_for(size: int) -> Any:
    """Room for one system and four more rows, each padded with zeros to whole vectors."""
    vectors = -(-size // WIDTH)
    return aligned((size + 4) * vectors).reshape(size + 4, vectors * WIDTH)


@lean_kernel
def advance(
    active: Any,
    trials: Any,
    tried: Any,
    points: Any,
    steps: Any,
    gradients: Any,
    curvatures: Any,
    state: Any,
    box: Any,
    tolerance: float,
    least_noise: float,
    scratch: Any,
) -> int:
    """Judge each trial by the derivatives in `tried`, and write the next. Returns how many go on.

    Row k of `trials` belongs to the climber `active[k]`. Those that go on move to the front of both.
    """
    going, size = 0, points.shape[1]
    for row in range(len(active)):
        k = active[row]
        mine, value = state[k], tried[0][row]
        check = value
        for i in range(size):
            check += 0 * tried[1][row, i] + 0 * tried[2][row, i, i]
        defined, is_first = np.isfinite(check), mine[VALUE] == -np.inf
        noise = 0.0 if is_first else least_noise + _NOISE * abs(mine[VALUE])
        is_last = mine[GAIN] <= tolerance or mine[LAST_GAIN] <= mine[GAIN] <= noise
        mine[BLOCKS] = 0.5 * mine[BLOCKS] + (0 if defined else 1)
        if defined and (is_first or value - mine[VALUE] >= 1e-4 * mine[GAIN] - noise):
            least = _LEAST_DAMPING
            if not is_first:
                # A full Newton step on a parabola rises by half of GAIN.
                share = (value - mine[VALUE] + noise) / mine[GAIN]
                mine[DAMPING] *= 0.1 if share > 0.35 else 3.0 if share < 0.1 else 1.0
                if share > 0.7 and mine[GAIN] > 100 * noise:
                    least = _VALLEY_DAMPING
            mine[DAMPING] = max(mine[DAMPING], least)
            mine[VALUE], mine[LAST_GAIN] = value, mine[GAIN]
            for i in range(size):
                points[k, i], gradients[k, i] = trials[row, i], tried[1][row, i]
                for j in range(size):
                    curvatures[k, i, j] = tried[2][row, i, j]
            if not is_last:
                tiny = max(tolerance, noise)
                _choose_step(points[k], gradients[k], curvatures[k], box[k], steps[k], mine, tiny, scratch)
        elif is_first:
            mine[STATUS] = OUTSIDE
            continue
        else:
            mine[DAMPING], mine[GAIN] = max(4 * mine[DAMPING], FIRST_DAMPING), mine[GAIN] / 4
            mine[LAST_GAIN] = np.inf
            for i in range(size):
                steps[k, i] /= 4
        if is_last or mine[GAIN] == 0:
            mine[STATUS] = BLOCKED if mine[BLOCKS] > 0.4 else SETTLED
            continue
        for i in range(size):
            trials[going, i] = _moved(points[k, i], steps[k, i], box[k, 0, i], box[k, 1, i])
        active[going] = k
        going += 1
    return going


@inner
def _moved(place: float, step: float, low: float, high: float) -> float:
    """A step to a side ends on it exactly."""
    return low if step <= low - place else high if step >= high - place else place + step


@inner
def _choose_step(
    point: Any, gradient: Any, curvature: Any, box: Any, step: Any, state: Any, tolerance: float, scratch: Any
) -> None:
    """Damp until the step leads uphill. A tiny gain is trusted only with as little damping as works."""
    damping, may_ease = state[DAMPING], True
    state[GAIN] = 0.0
    while damping < 1e30:
        gain = _bounded_step(point, gradient, curvature, box, damping, tolerance, step, scratch)
        if not gain >= 0:
            damping, may_ease = max(5 * damping, 1e-9 if may_ease else 1e-3), False
        elif gain <= tolerance and may_ease and damping > _LEAST_DAMPING:
            damping = max(1e-3 * damping, _LEAST_DAMPING)
        else:
            state[DAMPING], state[GAIN] = damping, gain
            return


@inner
def _bounded_step(
    point: Any,
    gradient: Any,
    curvature: Any,
    box: Any,
    damping: float,
    tolerance: float,
    step: Any,
    scratch: Any,
) -> float:
    """The Newton step within the box, by an active set method. Returns its gain; NaN if there is no step.

    Coordinates that meet a side are held there, and the others are solved for again.
    """
    size = len(point)
    held, aim, extra, clipped = scratch[size], scratch[size + 1], scratch[size + 2], scratch[size + 3]
    for i in range(size):
        at_side = point[i] <= box[0, i] if gradient[i] < 0 else point[i] >= box[1, i]
        held[i], step[i] = 1.0 if at_side or box[0, i] == box[1, i] else 0.0, 0.0
        # The second term keeps a step finite where the likelihood is straight.
        extra[i] = damping * max(abs(curvature[i, i]), abs(gradient[i]) / (1 + abs(point[i])), 1e-290)
    for solves in range(1, size + 2):
        for i in range(size):
            aim[i] = gradient[i]
            for j in range(size):
                scratch[i, j] = curvature[i, j]
            scratch[i, i] += extra[i]
        for j in range(size):
            if held[j]:
                for i in range(size):
                    aim[i] -= scratch[i, j] * step[j]
                    scratch[i, j] = scratch[j, i] = 0.0
                scratch[j, j], aim[j] = 1.0, step[j]
        if not _solve_definite(scratch, aim, size):
            return np.nan
        first = -1
        share = 1.0  # of the way to the aim, at which the first side is met
        for i in range(size):
            clipped[i] = min(max(aim[i], box[0, i] - point[i]), box[1, i] - point[i])
            met = float((clipped[i] - step[i]) / (aim[i] - step[i])) if clipped[i] != aim[i] else np.inf
            if met <= share:
                share = met
                first = i
        gain = 0.0
        for i in range(size):
            step[i] = clipped[i] if i == first else step[i] + share * (aim[i] - step[i])
        # Holding every coordinate that leaves saves solves, if it does no worse.
        at_once = first < 0 or _rise(gradient, curvature, extra, clipped) >= _rise(
            gradient, curvature, extra, step
        )
        for i in range(size):
            step[i] = clipped[i] if at_once else step[i]
            held[i] = 1.0 if i == first or (at_once and clipped[i] != aim[i]) else held[i]
            gain += gradient[i] * step[i]
        if first < 0 or (solves >= _ENOUGH_SOLVES and gain > 100 * tolerance):  # less would end the climb
            break
    return gain


@inner
def _rise(gradient: Any, curvature: Any, extra: Any, step: Any) -> float:
    """What the damped parabola predicts for a step."""
    rise = 0.0
    for i in range(len(step)):
        bend = extra[i] * step[i]
        for j in range(len(step)):
            bend += curvature[i, j] * step[j]
        rise += step[i] * (gradient[i] - bend / 2)
    return rise


@inner
def _solve_definite(matrix: Any, right: Any, size: int) -> bool:
    """Solve in place by Cholesky's elimination; False if the matrix is not positive definite.

    Its rows are padded to whole vectors.
    """
    vectors = matrix.shape[1] // WIDTH
    for k in range(size):
        if not matrix[k, k] > 0:
            return False
        inverse = 1 / matrix[k, k]
        for i in range(k + 1, size):
            factor = matrix[k, i] * inverse
            if factor != 0:
                right[i] -= factor * right[k]
                for j in range(i // WIDTH, vectors):
                    at = i * vectors + j
                    write(matrix, at, read(matrix, at) - read(matrix, k * vectors + j) * factor)
    for k in range(size - 1, -1, -1):
        for j in range(k + 1, size):
            right[k] -= matrix[k, j] * right[j]
        right[k] /= matrix[k, k]
    return True
