"""Rectangles in a chart of the region, and how they are cut."""

import math
from typing import Any

from algestim.runtime.compiled import inner, lean_kernel

# The columns of a cell: its chart, the ends of its two sides, and how much each side costs the bound.
CHART, LOW, HIGH, SECOND_LOW, SECOND_HIGH, LOSS, SECOND_LOSS, COLUMNS = range(8)
MOST_CHILDREN = 16


@lean_kernel
def cut(cells: Any, children: Any) -> int:
    """Cut each side into enough pieces to divide the larger loss by 16. Returns the number of children."""
    count = 0
    for row in range(len(cells)):
        low, high = cells[row, LOW], cells[row, HIGH]
        second_low, second_high = cells[row, SECOND_LOW], cells[row, SECOND_HIGH]
        across = _pieces(cells[row, LOSS], cells[row, SECOND_LOSS])
        down = _pieces(cells[row, SECOND_LOSS], cells[row, LOSS])
        if second_low == second_high:
            across, down = MOST_CHILDREN if low < high else 1, 1
        for i in range(across):
            for j in range(down):
                children[count, CHART] = cells[row, CHART]
                for end in range(2):
                    children[count, LOW + end] = _between(low, high, i + end, across)
                    children[count, SECOND_LOW + end] = _between(second_low, second_high, j + end, down)
                count += 1
    return count


@inner
def _pieces(loss: float, other: float) -> int:
    return 1 + int(3.5 * math.sqrt(loss / other)) if 0 <= loss < other else 4


@inner
def _between(low: float, high: float, step: int, steps: int) -> float:
    return high if step == steps else min(low + (high - low) * step / steps, high)


@inner
def deviance_below(log_det: float, squares: float, n: int) -> float:
    """At most log_det + n·log(squares), if `log_det` was summed from logarithms of n rounded factors."""
    if not (0 < squares < math.inf and math.isfinite(log_det)):
        return -math.inf
    fit = n * math.log(squares)
    return log_det + fit - 1e-14 * (abs(log_det) + abs(fit) + n + 100)
