"""Follow solutions of H(x, s) = 0 as s falls. Each lane has its own path, and takes the next when done.

A step extrapolates through the last two points and their tangents, then takes two Newton steps, or more. The
ratio of the last two shows how deep the guess lay in its path's basin, and sets the next length.
"""

import math
from typing import Any, NamedTuple

from algestim.kernels.evaluation import eliminate, run
from algestim.kernels.lanes import (
    anywhere,
    convert,
    exp,
    invert,
    larger,
    load,
    number,
    put,
    read,
    real_part,
    rough,
    select,
    size,
    splat,
    store,
    take,
    write,
)
from algestim.runtime.compiled import inner, lean_kernel

ARRIVED, GAVE_UP, STUCK = range(3)
# Rows of the real state. After them come the sizes of the last pivots, a row for each unknown.
(
    PATH,  # its number, counted from 1; zero in an idle lane
    S,
    STEP,  # the length of the step being tried
    GAP,  # that of the last accepted one, or zero before the first
    BEND,  # how hard that one was, for its length
    STEPS,
    REFUSALS,
    CORRECTING,  # above zero while Newton's method goes on
    FIRST,  # the length of the last Newton step but one
    SECOND,  # that of the last
    EARLIER,  # that of the longest before these two
    SPEED,
    ACCEPT,
    OLD_NOISE,  # the rounding error before this step
    NOISE,  # the one that is expected after it
) = range(STATE_ROWS := 15)
MOST_REFUSALS = 16  # in a row
MOST_NOISE = 1e-4  # a point that Newton's method cannot place better than this is of no use
STEPS_BETWEEN_PROBES = 16  # in exponential mode
_MOST_BADNESS = 4.0  # of a step that is accepted, in units of what is aimed for
_MOST_NEWTON_STEPS = 10
_STEADY, _SUDDEN = 3.0, 20.0  # factors by which the Jacobian's determinant changes in a Newton step
_NO_PACE = 1 / 64  # stands for a pace of zero: exp(pace * s) is then nearly linear in s
_SHORT_STEP = 0.2  # the relative change up to which a step divides out no steady rate
_LONGEST_TAIL = 100.0  # of the series, as a multiple of its cubic term
_ROUNDER = 1.5 * 2.0**52  # adding this rounds a double to a whole number


class StepControl(NamedTuple):
    """How to step. Lengths in x are relative, coordinate by coordinate, to |x| + `floor`."""

    contraction: float  # the ratio of Newton steps to aim for
    miss: float  # the longest first Newton step to aim for
    noise: float  # Newton steps below this are rounding error; in exponential mode, it is also measured
    floor: float
    longest: float  # step in s
    first_step: float  # the least to try first; a known pace lets a guess reach far
    give_up: float  # stop below this s, short of the end
    most_steps: float
    exponential: float  # 1 where coordinates grow or fade like exp(rate * s), else 0
    extra_step: float  # 1 for at least three Newton steps: near a solution set, the first overshoots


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
    details: Any,
    outcomes: Any,
    r: Any,
    past: Any,
    state: Any,
    weights: Any,
    row_scales: Any,
    stop: Any,
) -> None:
    """Move `points` from `spans[:, 0]` towards `spans[:, 1]`.

    Afterwards `details` holds four numbers for each coordinate: its tangent, its value a step earlier, and
    its last Newton step and pivot. `spans` holds the s reached and the s a step earlier, and `outcomes` each
    path's status and steps. `data` has `columns` entries for each `owner`.
    """
    n, lanes = weights.shape
    x = n * (n + 2) + 1
    store(r, x - 1, number(r, 1.0))
    waiting = 0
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
        for iteration in range(_MOST_NEWTON_STEPS):
            run(code, terms, constants, r, moving_from * min(iteration, 1), len(code))
            eliminate(r, n, n + 2, weights, row_scales)
            if not _correct(r, state, weights, control, iteration):
                break
        _remember(r, past, state, n, control)
        for lane in range(lanes):
            path = int(state[PATH, lane]) - 1
            if path < 0:
                continue
            status = _steer(state, lane, spans[path, 1], control)
            if status >= 0:
                for i in range(n):
                    take(past, 4 * i, lane, points, path * n + i)
                    take(past, 4 * i + 1, lane, details, 4 * (path * n + i))
                    take(past, 4 * i + 2, lane, details, 4 * (path * n + i) + 1)
                    take(r, i * (n + 2) + n + 1, lane, details, 4 * (path * n + i) + 2)
                    take(r, i * (n + 3), lane, details, 4 * (path * n + i) + 3)
                spans[path, 0], spans[path, 1] = state[S, lane], state[S, lane] + state[GAP, lane]
                outcomes[path, 0], outcomes[path, 1] = status, int(state[STEPS, lane])
                state[PATH, lane] = 0


@inner
def _predict(r: Any, past: Any, state: Any, weights: Any, control: Any) -> None:
    """Cubic Hermite extrapolation, by divided differences in units of the step.

    Further terms are taken to shrink as the cubic one does from the quadratic one (Padé). That ratio belongs
    to the nearest singularity, so all coordinates share it.

    In exponential mode the first column of data is a pace, and coordinates are extrapolated in exp(pace * s).
    """
    n = len(weights)
    x = n * (n + 2) + 1
    step, gap, one = read(state, STEP), read(state, GAP), rough(number(r, 1.0))
    ahead, behind, old_slope, pace = one * step, one * gap, one, one
    if control.exponential > 0:
        pace = rough(load(r, x + n + 1))
        pace = select(size(pace) > 0.0, pace, one * _NO_PACE)
        old_slope = exp(pace * (0.0 - gap))
        ahead = (one - exp(pace * (0.0 - step))) * invert(pace)
        behind = (invert(old_slope) - one) * invert(pace)
    ratio = convert(r, select(gap > 0.0, ahead * invert(behind), one * 0.0))
    back, old_slope = convert(r, ahead * -1.0), convert(r, old_slope)
    most, quadratic, cubic = splat(0.0), one, one * 0.0
    for i in range(n):
        x0, d0 = load(past, 4 * i), load(past, 4 * i + 1)
        x1, d1 = load(past, 4 * i + 2), load(past, 4 * i + 3)
        trend = number(r, 1.0)
        if control.exponential > 0:
            # Dividing out a steady rate leaves only the small corrections to extrapolate.
            rate = pace * _steady_power(rough(x0), rough(d0), rough(x1), rough(d1), pace, state)
            undo, trend = convert(r, exp(rate * (0.0 - gap))), convert(r, exp(rate * (0.0 - step)))
            d0, d1 = d0 - x0 * convert(r, rate), (d1 - x1 * convert(r, rate)) * undo * old_slope
            x1 = x1 * undo
        d0, chord = d0 * back, (x0 - x1) * ratio
        bend = (d0 - chord) * ratio
        twist = (bend - (chord - d1 * back) * ratio) * (ratio + number(r, 1.0))
        store(r, x + i, (x0 + (d0 + bend)) * trend)
        store(r, i, twist * trend)  # the matrix is free until the program runs
        share = size(bend) / (size(x0) + control.floor)
        quadratic, cubic = (
            select(share > most, rough(bend), quadratic),
            select(share > most, rough(twist), cubic),
        )
        most = select(share > most, share, most)
    tail = quadratic * invert(quadratic - cubic)
    tail = convert(r, select(size(tail) < _LONGEST_TAIL, tail, one))
    for i in range(n):
        guess = load(r, x + i) + load(r, i) * tail
        store(r, x + i, guess)
        write(weights, i, larger(size(guess), size(load(past, 4 * i))) + control.floor)
    store(r, x + n, number(r, read(state, S) - step))
    write(state, CORRECTING, read(state, PATH))
    for row in (EARLIER, FIRST, SECOND):
        write(state, row, 0.0)


@inner
def _steady_power(x0: Any, d0: Any, x1: Any, d1: Any, pace: Any, state: Any) -> Any:
    """The power of exp(pace * s) as which a coordinate behaves, or zero if that is unclear.

    It is zero for short steps too. They gain nothing from it, and without it a path that creeps along a line
    of near solutions is extrapolated within that line.
    """
    power, before = real_part(d0 * invert(x0 * pace)), real_part(d1 * invert(x1 * pace))
    whole = power + _ROUNDER - _ROUNDER
    steady = select(abs(power - before) < 0.3 * abs(power), select(read(state, GAP) > 0.0, power, 0.0), 0.0)
    is_long = read(state, STEP) * read(state, SPEED) > _SHORT_STEP
    return select(is_long, select(abs(power - whole) < 0.05, whole, steady), 0.0)


@inner
def _correct(r: Any, state: Any, weights: Any, control: Any, iteration: int) -> bool:
    """Measure a Newton step, and take it in the lanes that need another. Returns whether any does.

    Close to a curve of near solutions, the first steps only lead onto that curve, and look converged far from
    the path. The determinant falls suddenly with each of them, so steps go on until it is steady.
    """
    n = len(weights)
    x = n * (n + 2) + 1
    length, speed, change = splat(0.0), splat(0.0), splat(1.0)
    for i in range(n):
        scale, pivot = 1.0 / read(weights, i), size(load(r, i * (n + 3)))
        length = larger(length, size(load(r, i * (n + 2) + n + 1)) * scale)
        speed = larger(speed, size(load(r, i * (n + 2) + n)) * scale)
        change = change * (pivot / read(state, STATE_ROWS + i))
        write(state, STATE_ROWS + i, pivot)
    correcting, before = read(state, CORRECTING), read(state, SECOND)
    earlier = select(correcting > 0.0, larger(read(state, EARLIER), read(state, FIRST)), read(state, EARLIER))
    write(state, FIRST, select(correcting > 0.0, before, read(state, FIRST)))
    write(state, SECOND, select(correcting > 0.0, length, before))
    write(state, SPEED, speed)
    if iteration > control.extra_step:
        # Towards a cluster, steps and determinant both shrink slowly, and could end on any of its paths.
        allowed = select(length < before * (_MOST_BADNESS * control.contraction), _STEADY, _SUDDEN)
        correcting = select(larger(change, 1.0 / change) > allowed, correcting, 0.0)
        if iteration == _MOST_NEWTON_STEPS - 1:
            earlier = select(correcting > 0.0, math.inf, earlier)
        correcting = select(larger(earlier, before) < _MOST_BADNESS * control.miss, correcting, 0.0)
    write(state, EARLIER, earlier)
    write(state, CORRECTING, correcting)
    # A lane that has stopped keeps its point, and so finds the same last step again.
    for i in range(n):
        point = load(r, x + i)
        store(r, x + i, select(correcting > 0.0, point - load(r, i * (n + 2) + n + 1), point))
    return anywhere(correcting > 0.0)


@inner
def _remember(r: Any, past: Any, state: Any, n: int, control: Any) -> None:
    """Judge the step, and push the new point and tangent onto the history of the lanes that accept it."""
    first, second = read(state, FIRST), read(state, SECOND)
    badness = larger(second / (first * control.contraction + 1e-300), first / control.miss)
    noise = select(read(state, STEP) > 0.0, read(state, NOISE), MOST_NOISE)
    badness = select(larger(first * 0.1, second) < noise, 0.0, badness)
    accept = larger(badness, read(state, EARLIER) / control.miss) < _MOST_BADNESS
    write(state, ACCEPT, select(accept, 1.0, 0.0))
    for i in range(n):
        for k in (2, 3):
            store(past, 4 * i + k, select(accept, load(past, 4 * i + k - 2), load(past, 4 * i + k)))
        tangent = number(r, 0.0) - load(r, i * (n + 2) + n)
        store(past, 4 * i + 1, select(accept, tangent, load(past, 4 * i + 1)))
        point = load(r, n * (n + 2) + 1 + i) - load(r, i * (n + 2) + n + 1)
        store(past, 4 * i, select(accept, point, load(past, 4 * i)))


@inner
def _next_length(state: Any, lane: int, control: Any) -> float:
    """After an accepted step. A guess errs by (bend * step * (step + gap))², in units of what is aimed for.

    The bend is taken to go on changing as it just did, which spares refusals on the way to a singularity.
    """
    step, first, second = state[STEP, lane], state[FIRST, lane], state[SECOND, lane]
    badness = second / (first * control.contraction + 1e-300) if second > 0.3 * state[NOISE, lane] else 0.0
    if control.extra_step > 0:  # these Newton steps have squared the error already
        badness = math.sqrt(badness)
    badness = max(badness, max(first, state[EARLIER, lane]) / control.miss)
    bend = math.sqrt(badness + 1e-30) / (step * (step + state[GAP, lane]))
    before, state[BEND, lane] = state[BEND, lane], bend if state[GAP, lane] > 0 else 0.0
    if before > 0:
        bend *= min(max(bend / before, 0.25), 4.0)
    return float(min(3 * step, 0.5 * (math.sqrt(step * step + 3.1 / bend) - step)))


@inner
def _steer(state: Any, lane: int, end: float, control: Any) -> int:
    """Set a lane's next step. Returns its status once it is done, and -1 until then."""
    taken, second = state[STEP, lane], state[SECOND, lane]
    state[STEPS, lane] += 1
    is_last = taken >= state[S, lane] - end
    if state[ACCEPT, lane] == 0:
        state[REFUSALS, lane] += 1
        step = taken * (0.5 if state[REFUSALS, lane] < 3 else 0.2)
        if is_last and state[REFUSALS, lane] == 1 and control.exponential == 0:
            step = 0.75 * taken  # as a rule only the end itself is singular
        if step == 0 or state[REFUSALS, lane] > MOST_REFUSALS:
            return STUCK
    elif is_last:
        state[S, lane], state[GAP, lane] = end, taken
        return ARRIVED
    else:
        if taken > 0:
            step = _next_length(state, lane, control)
            state[OLD_NOISE, lane] = state[NOISE, lane]
        elif state[STEPS, lane] > 1 and 5 * second > MOST_NOISE:
            state[GAP, lane] = 0.0
            return STUCK
        else:
            # A Newton step from a point already on the path shows the rounding error there.
            state[OLD_NOISE, lane] = max(control.noise, 20 * second * control.exponential)
            step = min(0.5 * control.miss**0.5 / (state[SPEED, lane] + 1e-300), 0.2 * control.longest)
            if state[STEPS, lane] == 1:
                step = max(step, control.first_step)
        state[S, lane], state[GAP, lane], state[REFUSALS, lane] = state[S, lane] - taken, taken, 0.0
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
    state[NOISE, lane] = state[OLD_NOISE, lane]
    if control.exponential > 0:  # towards a singular end, rounding error grows up to this fast
        state[NOISE, lane] = min(state[OLD_NOISE, lane] * math.exp(state[STEP, lane]), MOST_NOISE)
    return -1


compiled_track = lean_kernel(track)
