"""Follow solutions of H(x, s) = 0 as s falls. Each lane has its own path, and takes the next when done.

A step extrapolates through the last two points and their tangents, then takes two Newton steps. The
ratio of the second to the first shows how deep the guess lay in its path's basin, and sets the next length.
"""

import math
from typing import Any, NamedTuple

from algestim.kernels.evaluation import eliminate, run
from algestim.kernels.lanes import (
    exp,
    invert,
    larger,
    load,
    number,
    put,
    read,
    real_part,
    select,
    size,
    splat,
    store,
    take,
    write,
)
from algestim.runtime.compiled import inner, lean_kernel

ARRIVED, GAVE_UP, STUCK = range(3)
# Rows of the real state. GAP is the length of the last accepted step, or zero before the first.
S, STEP, GAP, EXTRA, FIRST, SECOND, SPEED, ACCEPT, NOISE, PATH, STEPS, REFUSALS = range(12)
STATE_ROWS = 12
MOST_REFUSALS = 16  # in a row
MOST_NOISE = 1e-4  # a point that Newton's method cannot place better than this is of no use
STEPS_BETWEEN_PROBES = 16  # in exponential mode
_ROUNDER = 1.5 * 2.0**52  # adding this rounds a double to a whole number


class StepControl(NamedTuple):
    """How to step. Lengths in x are relative, coordinate by coordinate, to |x| + `floor`."""

    contraction: float  # the ratio of Newton steps to aim for
    miss: float  # the longest first Newton step to aim for
    noise: float  # Newton steps below this are rounding error; in exponential mode, it is also measured
    floor: float
    longest: float  # step in s
    give_up: float  # stop below this s, short of the end
    most_steps: float
    exponential: float  # 1 where coordinates grow or fade like exp(rate * s), else 0
    extra_step: float  # 1 to judge by later Newton steps: near a solution set, the first overshoots


def track(
    code: Any,
    terms: Any,
    constants: Any,
    moving_from: int,
    control: Any,
    data: Any,
    columns: int,
    owner: Any,
    points: Any,
    spans: Any,
    before: Any,
    tangents: Any,
    outcomes: Any,
    r: Any,
    past: Any,
    state: Any,
    weights: Any,
    row_scales: Any,
    stop: Any,
) -> None:
    """Move `points` from `spans[:, 0]` towards `spans[:, 1]`.

    Afterwards `spans` holds the s reached and the s of `before`, the point a step earlier; and `outcomes`
    holds each path's status and steps. `data` has `columns` entries for each `owner`.
    """
    n, lanes = weights.shape
    x = n * (n + 2) + 1
    store(r, x - 1, number(r, 1.0))
    waiting, extra = 0, int(control.extra_step)
    while stop[0] == 0:
        busy = False
        for lane in range(lanes):
            if state[PATH, lane] == 0 and waiting < len(spans):
                for row in range(STATE_ROWS):
                    state[row, lane] = 0.0
                state[PATH, lane], state[S, lane] = waiting + 1, spans[waiting, 0]
                for i in range(n):
                    for k in range(4):
                        put(past, 4 * i + k, lane, points, waiting * n + i)
                for j in range(columns):
                    put(r, x + n + 1 + j, lane, data, owner[waiting] * columns + j)
                waiting += 1
            busy = busy or state[PATH, lane] > 0
        if not busy:
            return
        _predict(r, past, state, weights, control)
        for iteration in range(2 + extra):
            run(code, terms, constants, r, moving_from * min(iteration, 1), len(code))
            eliminate(r, n, n + 2, weights, row_scales)
            _correct(r, state, weights, FIRST + iteration - extra)
        _remember(r, past, state, n, control)
        for lane in range(lanes):
            path = int(state[PATH, lane]) - 1
            if path < 0:
                continue
            status = _steer(state, lane, spans[path, 1], control)
            if status >= 0:
                for i in range(n):
                    take(past, 4 * i, lane, points, path * n + i)
                    take(past, 4 * i + 1, lane, tangents, path * n + i)
                    take(past, 4 * i + 2, lane, before, path * n + i)
                spans[path, 0], spans[path, 1] = state[S, lane], state[S, lane] + state[GAP, lane]
                outcomes[path, 0], outcomes[path, 1] = status, int(state[STEPS, lane])
                state[PATH, lane] = 0


@inner
def _predict(r: Any, past: Any, state: Any, weights: Any, control: Any) -> None:
    """Cubic Hermite extrapolation, by divided differences in units of the step.

    In exponential mode the first column of data is a pace: if it is not zero, coordinates are taken for
    series in u = exp(pace * s), and are extrapolated in u.
    """
    n = len(weights)
    x = n * (n + 2) + 1
    step, gap = read(state, STEP), read(state, GAP)
    ahead, behind, old_slope, pace = step, gap, splat(1.0), splat(0.0)
    if control.exponential > 0:
        pace = real_part(load(r, x + n + 1))
        old_u, new_u = real_part(exp(number(r, pace * gap))), real_part(exp(number(r, 0.0 - pace * step)))
        ahead = select(pace > 0.0, (1.0 - new_u) / pace, step)
        behind, old_slope = select(pace > 0.0, (old_u - 1.0) / pace, gap), 1.0 / old_u
    ratio = select(behind > 0.0, ahead / behind, 0.0)
    for i in range(n):
        x0, d0 = load(past, 4 * i), load(past, 4 * i + 1)
        x1, d1 = load(past, 4 * i + 2), load(past, 4 * i + 3)
        trend = number(r, 1.0)
        if control.exponential > 0:
            # Dividing out a steady rate leaves only the small corrections to extrapolate.
            rate, old_rate = real_part(d0 * invert(x0)), real_part(d1 * invert(x1))
            whole = (rate / pace + _ROUNDER - _ROUNDER) * pace
            steady = select(abs(rate - old_rate) < 0.3 * abs(rate), select(gap > 0.0, rate, 0.0), 0.0)
            rate = select(abs(rate - whole) < 0.05 * pace, whole, steady)
            fall = number(r, 0.0 - rate)
            undo, trend = exp(fall * gap), exp(fall * step)
            d0, d1, x1 = d0 - x0 * rate, (d1 - x1 * rate) * undo, x1 * undo
        d0, d1, chord = d0 * (0.0 - ahead), d1 * (0.0 - ahead * old_slope), (x0 - x1) * ratio
        bend = (d0 - chord) * ratio
        twist = (bend - (chord - d1) * ratio) * (1.0 + ratio)
        guess = (x0 + (d0 + bend + twist)) * trend
        store(r, x + i, guess)
        write(weights, i, larger(size(guess), size(x0)) + control.floor)
    store(r, x + n, number(r, read(state, S) - step))


@inner
def _correct(r: Any, state: Any, weights: Any, row: int) -> None:
    n = len(weights)
    x = n * (n + 2) + 1
    length, speed = splat(0.0), splat(0.0)
    for i in range(n):
        change, scale = load(r, i * (n + 2) + n + 1), 1.0 / read(weights, i)
        store(r, x + i, load(r, x + i) - change)
        length = larger(length, size(change) * scale)
        speed = larger(speed, size(load(r, i * (n + 2) + n)) * scale)
    write(state, row, length)
    write(state, SPEED, speed)


@inner
def _remember(r: Any, past: Any, state: Any, n: int, control: Any) -> None:
    """Judge the step, and push the new point and tangent onto the history of the lanes that accept it."""
    first, second = read(state, FIRST), read(state, SECOND)
    badness = larger(second / (first * control.contraction + 1e-300), first / control.miss)
    noise = select(read(state, STEP) > 0.0, read(state, NOISE), MOST_NOISE)
    badness = select(larger(first * 0.1, second) < noise, 0.0, badness)
    accept = larger(badness, read(state, EXTRA) / control.miss) < 4.0
    write(state, ACCEPT, select(accept, 1.0, 0.0))
    for i in range(n):
        for k in (2, 3):
            store(past, 4 * i + k, select(accept, load(past, 4 * i + k - 2), load(past, 4 * i + k)))
        tangent = number(r, 0.0) - load(r, i * (n + 2) + n)
        store(past, 4 * i + 1, select(accept, tangent, load(past, 4 * i + 1)))
        store(past, 4 * i, select(accept, load(r, n * (n + 2) + 1 + i), load(past, 4 * i)))


@inner
def _steer(state: Any, lane: int, end: float, control: Any) -> int:
    """Set a lane's next step. Returns its status once it is done, and -1 until then."""
    step, first, second = state[STEP, lane], state[FIRST, lane], state[SECOND, lane]
    state[STEPS, lane] += 1
    if state[ACCEPT, lane] > 0:
        arrived = step >= state[S, lane] - end
        state[S, lane] = end if arrived else state[S, lane] - step
        state[GAP, lane], state[REFUSALS, lane] = step, 0.0
        if arrived:
            return ARRIVED
        if step == 0:
            if state[STEPS, lane] > 1 and 5 * second > MOST_NOISE:
                return STUCK
            # A Newton step from a point already on the path shows the rounding error there.
            state[NOISE, lane] = max(control.noise, 20 * second * control.exponential)
            step = min(0.5 * control.miss**0.5 / (state[SPEED, lane] + 1e-300), 0.05 * control.longest)
        else:
            contraction = second / first if second > 0.3 * state[NOISE, lane] else 0.0
            if control.exponential > 0:  # towards a singular end, rounding error grows up to this fast
                state[NOISE, lane] = min(state[NOISE, lane] * math.exp(step), MOST_NOISE)
            badness = (contraction / control.contraction) ** (1 - 0.5 * control.extra_step)
            badness = max(badness, max(first, state[EXTRA, lane]) / control.miss)
            step *= min(2.5, 0.9 / math.sqrt(math.sqrt(badness + 1e-30)))
    else:
        state[REFUSALS, lane] += 1
        step *= 0.5 if state[REFUSALS, lane] < 3 else 0.2
        if step == 0 or state[REFUSALS, lane] > MOST_REFUSALS:
            return STUCK
    s = state[S, lane]
    if s < control.give_up:
        return GAVE_UP
    if state[STEPS, lane] > control.most_steps or not step > 1e-13 * abs(s):
        return STUCK
    step = min(step, control.longest)
    # The step is what the subtraction will really give, so that the history matches the points.
    state[STEP, lane] = s - end if 1.1 * step >= s - end else s - (s - step)
    # Rounding error that has outgrown its estimate looks like curvature, and would shorten steps for ever.
    if control.exponential > 0 and state[STEPS, lane] % STEPS_BETWEEN_PROBES == 0 and step < 0.1 * (s - end):
        state[STEP, lane] = 0.0
    return -1


compiled_track = lean_kernel(track)
