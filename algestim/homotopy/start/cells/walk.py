"""The tropical regeneration homotopy (Jensen, arXiv:1601.02818) as a depth-first walk over mixed cells.

A cell picks a pair of points in each of n slots. At stage k the slots before k hold their supports, those
after k hold the unit simplex, and slot k holds its support and a simplex scaled to contain it. That simplex
is lifted ever higher. Whenever a further point reaches the cell, the cell splits, changes or merges; once
its pair in slot k lies in the support, it enters the next stage.

A cell carries the adjugate of its edge matrix: exact integers, held in floats and kept in a range where
they stay exact. So every decision but one is exact. The order in which points arrive depends on the lifting
and is checked against a bound on the rounding error.
"""

from math import inf
from typing import Any

from algestim.homotopy.start.cells.blocks import (
    BLOCK,
    address,
    count_from,
    fill,
    if_less,
    larger,
    largest,
    load,
    magnitude,
    multiply_add,
    nearest_integer,
    store,
    total,
)
from algestim.runtime.compiled import kernel

PAUSED, FINISHED, STACK_FULL, IN_DOUBT, TOO_LARGE = range(5)

# A frame of the stack holds the adjugate, a row for each slot, and then a block with these numbers.
VOLUME, LARGEST_ENTRY, STAGE = range(3)

_ROUNDING = 2.0**-53
# A slope is at most four times the degree times an entry of the adjugate, and exact below 2^53.
_LARGEST_PRODUCT = 2.0**51
# An updated entry is off by at most nine roundings of its terms; below this it rounds to the right integer.
_LARGEST_TERM = 2.0**48


@kernel
def walk(
    layout: tuple[Any, ...],
    stack: tuple[Any, ...],
    scratch: Any,
    found: tuple[Any, ...],
    top: int,
    steps: int,
    draws: Any,
) -> tuple[int, int, int, int]:
    """Take up to `steps` steps from frame `top`; returns a status, the new top, steps left and cells found.

    With uniform `draws`, it follows one random unit of the cell's volume, and pauses at the next stage.

    The arrays are flat; `layout` describes them. This is one function because numba optimises a callee
    again in each caller, which would double the time of a first run.
    """
    points, columns, lifts = address(layout[0]), address(layout[1]), address(layout[2])
    degrees, starts = address(layout[3]), address(layout[4])
    n = len(layout[3])
    width = (n // BLOCK + 1) * BLOCK
    simplices, size = starts[n], starts[2 * n]
    frames, pairs = address(stack[0]), address(stack[1])
    frame_size, depth = n * width + BLOCK, len(stack[1]) // (2 * n)
    found_pairs, found_normals, found_volumes = address(found[0]), address(found[1]), address(found[2])
    # The scratch space holds slacks, their slopes and three vectors. Slacks, slopes, `normal` and `drift` are
    # multiplied by the cell's volume. `edge` first holds the lifting's step along each pair.
    work = address(scratch)
    slopes, normal = size, 2 * size
    drift, edge = normal + width, normal + 2 * width
    degree = highest = 0.0
    for slot in range(n):
        degree = degrees[slot] if degrees[slot] > degree else degree
    for point in range(size):
        highest = lifts[point] if lifts[point] > highest else highest
    zero, one = fill(0.0), fill(1.0)
    status, count, wandering = PAUSED, 0, len(draws) > 0

    while steps > 0 and count < len(found[2]):
        if top < 0 or top + 1 == depth:
            status = FINISHED if top < 0 else STACK_FULL
            break
        steps -= 1
        frame, pair = top * frame_size, top * 2 * n
        facts = frame + n * width
        volume, stage = frames[facts + VOLUME], int(frames[facts + STAGE])
        rising = (pairs[pair + 2 * stage] >= simplices, pairs[pair + 2 * stage + 1] >= simplices)
        settled = not (rising[0] or rising[1])
        if settled and stage < n - 1:
            # The next simplex, and so its edge, grows by its support's degree.
            stage += 1
            for slot in range(n):
                factor = fill(1.0 if slot == stage else degrees[stage])
                for at in range(frame + slot * width, frame + (slot + 1) * width, BLOCK):
                    store(frames, at, load(frames, at) * factor)
            frames[facts + VOLUME] *= degrees[stage]
            frames[facts + LARGEST_ENTRY] *= degrees[stage]
            frames[facts + STAGE] = stage
            steps = 0 if wandering else steps
            continue
        if degree * frames[facts + LARGEST_ENTRY] > _LARGEST_PRODUCT:
            status = TOO_LARGE
            break

        # The inner normal is `normal + height * drift`, where `height` is how far the simplex has risen.
        tilt = fill((1.0 if rising[0] else 0.0) - (1.0 if rising[1] else 0.0))
        for slot in range(n):
            first, second = pairs[pair + 2 * slot], pairs[pair + 2 * slot + 1]
            scale = degrees[slot] if slot == stage else 1.0
            lift = lifts[first] * (scale if first >= simplices else 1.0)
            work[edge + slot] = lift - lifts[second] * (scale if second >= simplices else 1.0)
        reach = zero
        for j in range(0, width, BLOCK):
            own = load(frames, frame + stage * width + j)
            sums, sizes = zero, magnitude(own) * fill(degrees[stage] * highest)
            for slot in range(n):
                term = fill(work[edge + slot]) * load(frames, frame + slot * width + j)
                sums, sizes = sums + term, sizes + magnitude(term)
            store(work, normal + j, sums)
            store(work, drift + j, tilt * own)
            reach = larger(reach, sizes)
        if settled:
            for j in range(n):
                found_normals[count * n + j] = work[normal + j] / volume
            for j in range(2 * n):
                found_pairs[count * 2 * n + j] = pairs[pair + j]
            found_volumes[count] = volume
            count += 1
            top -= 1
            continue

        # Each point's value under the normal and under the drift.
        volumes = fill(volume)
        for at in range(0, starts[stage + 1], BLOCK):
            value, slope = volumes * load(lifts, at), zero
            for j in range(n):
                column = load(columns, at * n + j * BLOCK)
                value = multiply_add(column, fill(work[normal + j]), value)
                slope = multiply_add(column, fill(work[drift + j]), slope)
            store(work, at, value)
            store(work, slopes + at, slope)
        for slot in range(stage, n):
            factor, rise = fill(degrees[slot] if slot == stage else 1.0), volumes if slot == stage else zero
            for j in range(0, width, BLOCK):
                at = starts[n + slot] + j
                store(work, at, factor * multiply_add(volumes, load(lifts, at), load(work, normal + j)))
                store(work, slopes + at, multiply_add(factor, load(work, drift + j), rise))

        # Values become slacks above the pair of their slot. The first slack to vanish has the least height,
        # so the greatest `slack / slope`. Slot `stage` has two runs of points, the other slots one.
        # Each lane keeps its soonest point as one code: the point's block, its slot and the lane.
        soonest, arrivals = fill(-inf), zero
        base_value = base_slope = zero
        for run in range(n + 1):
            slot, part = (run, run) if run <= stage else (run - 1, n + run - 1)
            if run != stage + 1:
                first = pairs[pair + 2 * slot]
                base_value, base_slope = fill(work[first]), fill(work[slopes + first])
            for at in range(starts[part], starts[part + 1], BLOCK):
                slack = store(work, at, load(work, at) - base_value)
                slope = store(work, slopes + at, load(work, slopes + at) - base_slope)
                ratio = if_less(slope, zero, slack / slope, fill(-inf))
                arrivals = if_less(soonest, ratio, count_from(float(at * n + slot * BLOCK)), arrivals)
                soonest = larger(soonest, ratio)
        best = largest(soonest)
        if best == -inf:
            top -= 1
            continue
        code = int(largest(if_less(soonest, fill(best), zero, arrivals)))
        slot = code // BLOCK % n
        arriving = code // (BLOCK * n) * BLOCK + code % BLOCK

        # At that height every point but the pairs and the arrival must be clear of the rounding error.
        error = (8 * n + 40) * _ROUNDING * degree * (largest(reach) + highest * volume)
        errors, spread, fall = fill(error), fill(error / work[slopes + arriving]), fill(-best)
        touching = zero
        for begin, end in ((starts[0], starts[stage + 1]), (starts[n + stage], size)):
            for at in range(begin, end, BLOCK):
                slope = load(work, slopes + at)
                slack = multiply_add(fall, slope, load(work, at))
                touching = touching + if_less(errors + magnitude(spread * slope), slack, zero, one)
        if total(touching) != 2 * n + 1:
            status = IN_DOUBT
            break

        # The arrival's place along the pair's edge, from 0 at the first point to `volume` at the second.
        first, second = pairs[pair + 2 * slot], pairs[pair + 2 * slot + 1]
        scale = degrees[slot] if slot == stage else 1.0
        row = frame + slot * width
        scale_arriving = fill(scale if arriving >= simplices else 1.0)
        scale_first = fill(scale if first >= simplices else 1.0)
        sums = zero
        for j in range(0, width, BLOCK):
            step = scale_arriving * load(points, arriving * width + j)
            step = store(work, edge + j, step - scale_first * load(points, first * width + j))
            sums = multiply_add(step, load(frames, row + j), sums)
        place = total(sums)
        # Beyond either end two cells merge into one, which only one of them may follow.
        if not wandering and ((place > volume and arriving < first) or (place < 0 and arriving < second)):
            top -= 1
            continue

        # The arrival replaces the second point if place > 0, and the first if place < volume. Of two
        # children, the one in the next frame is written first, while the parent is still whole.
        children = 2 if 0 < place < volume and not wandering else 1
        turning = draws[steps % len(draws)] * volume if wandering else volume - 0.5
        for child in range(children - 1, -1, -1):
            side = 1 if child == 1 or place > turning else 0
            new_volume, sign = (place, -1.0) if side == 1 else (volume - place, 1.0)
            shift = child * frame_size
            kept, entries, terms = fill(new_volume / volume), zero, zero
            for other in range(n):
                here = frame + other * width
                sums = zero
                for j in range(0, width, BLOCK):
                    sums = multiply_add(load(work, edge + j), load(frames, here + j), sums)
                own, added = (one, zero) if other == slot else (kept, fill(total(sums) * (sign / volume)))
                for j in range(0, width, BLOCK):
                    term = own * load(frames, here + j)
                    updated = multiply_add(added, load(frames, row + j), term)
                    updated = store(frames, shift + here + j, nearest_integer(updated))
                    entries, terms = larger(entries, magnitude(updated)), larger(terms, magnitude(term))
            if largest(larger(entries, terms)) > _LARGEST_TERM:
                status, steps = TOO_LARGE, 0
            frames[shift + facts + VOLUME] = new_volume
            frames[shift + facts + LARGEST_ENTRY] = largest(entries)
            frames[shift + facts + STAGE] = stage
            for j in range(2 * n * child):
                pairs[pair + 2 * n + j] = pairs[pair + j]
            pairs[pair + 2 * n * child + 2 * slot + side] = arriving
        top += children - 1
    return status, top, steps, count
