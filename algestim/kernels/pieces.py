"""Cut a kernel's work into pieces that threads or an executor share."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.kernels.precision import DOUBLE, Precision, Table
from algestim.kernels.program import Program
from algestim.runtime.schedule import PIECE
from algestim.runtime.work import Work

_OPERATION_PRICE = 1.6e-10  # one complex multiplication of one path, in doubles
STEPS_PER_PATH = 60
_SLOWDOWNS = {1: 1, 2: 10, 4: 60, 8: 360}  # by the number of limbs
_SMALLEST_PIECE = PIECE / 100  # less is not worth a thread


def tracking_price(program: Program, precision: Precision = DOUBLE) -> float:
    """Of one path, roughly."""
    slowdown = _SLOWDOWNS[precision.limbs] if precision.compiled else 5000
    return 2 * STEPS_PER_PATH * program.cost * _OPERATION_PRICE * slowdown


def pieces(count: int, price_each: float, work: Work) -> list[slice]:
    """Cut `count` jobs into even pieces, a whole number of them for each worker."""
    whole = count * price_each
    number = work.workers * math.ceil(whole / (PIECE * work.workers))
    most = count if price_each > PIECE / 8 else count // 8
    number = max(1, min(number, int(whole / _SMALLEST_PIECE), most))
    edges = [count * k // number for k in range(number + 1)]
    return [slice(*pair) for pair in pairwise(edges)]


def owned_rows(data: Table | None, owner: NDArray[np.int64]) -> tuple[Table, NDArray[np.int64]]:
    """Only the rows of `data` that these paths use, and each path's place among them."""
    if data is None:
        return np.zeros((1, 0, 1), complex), np.zeros(len(owner), np.int64)
    used, place = np.unique(owner, return_inverse=True)
    return as_table(data[used], 2), place


def as_table(values: NDArray[Any], axes: int) -> Table:
    """Plain complex arrays, which have `axes` axes, get the axis of limbs."""
    return values if values.ndim > axes else values[..., None]


def flat(table: Table) -> Table:
    return table.reshape(math.prod(table.shape[:-1]), table.shape[-1])


def run_pieces(
    function: Any, jobs: Iterator[tuple[Any, ...]], count: int, precision: Precision, work: Work, label: str
) -> Iterator[Any]:
    """Plain Python gains nothing from threads, and flint's numbers cannot be sent to other processes."""
    if precision.compiled:
        yield from work.map(function, jobs, total=count, label=label, brief=True)
        return
    for done, job in enumerate(jobs):
        work.report(f"{label} at {precision.digits:.0f} digits", done, count)
        yield function(*job)
