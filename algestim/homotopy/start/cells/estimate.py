"""Estimate a mixed volume that is too large to count.

Volume flows through the walk: cells split and merge without changing it, and some of it leaves for infinity.
Each stage multiplies it by a degree. So the mixed volume is the degrees' product times the chance that a
random unit stays through every stage, and that chance is measured stage by stage.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy.start.cells import walk
from algestim.homotopy.start.cells.layout import Layout
from algestim.runtime.deadline import check

_MOST_TRIALS = 40  # for each unit that should stay
_MOST_STEPS = 100_000


def log_mixed_volume(supports: Sequence[NDArray[np.int64]], sample: int, rng: np.random.Generator) -> float:
    """From a `sample` of units that stay in each stage; minus infinity if none does, or floats fail."""
    sizes = np.array([len(support) for support in supports])
    layout = Layout(np.concatenate(supports), np.repeat(np.arange(len(sizes)), sizes), sizes)
    layout.lift(rng)
    scratch, found = layout.buffers(1)
    frames, pairs = layout.first_stack()
    frame, pair = frames[: layout.frame_size], pairs[: 2 * layout.n]
    cells, logarithm = [(frame.copy(), pair.copy())], float(np.log(layout.degrees).sum())
    for _ in range(layout.n):
        survivors, trials = cells[:0], 0
        while len(survivors) < sample and trials < _MOST_TRIALS * sample:
            frame[:], pair[:] = cells[trials % len(cells)]
            trials += 1
            check()
            stack = frames, pairs
            status, top, _, count = walk.walk(
                layout.arrays, stack, scratch, found, 0, _MOST_STEPS, rng.random(251)
            )
            if status in (walk.TOO_LARGE, walk.IN_DOUBT):
                return -math.inf
            entered_next_stage, ended_last_stage = top == 0, count > 0
            if entered_next_stage or ended_last_stage:
                survivors.append((frame.copy(), pair.copy()))
        if not survivors:
            return -math.inf
        cells, logarithm = survivors, logarithm + math.log(len(survivors) / trials)
    return logarithm
