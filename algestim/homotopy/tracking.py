"""Track many paths of one program, at any precision, on all workers.

    program = compile_program(equations, unknowns, data_names)      # the equations may hold TIME
    tracked = track_paths(program, points, 1.0, 0.0, step_control(0), work, data=rows, owner=row_of_each_path)

A path's result does not depend on which others share its lanes, nor therefore on the number of workers.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy import tracker
from algestim.homotopy.tracker import ARRIVED, STATE_ROWS, StepControl
from algestim.kernels.pieces import as_table, flat, owned_rows, pieces, run_pieces, tracking_price
from algestim.kernels.precision import DOUBLE, Precision, Table
from algestim.kernels.program import Program
from algestim.runtime.work import Work


def step_control(level: int, precision: Precision = DOUBLE, **changes: float) -> StepControl:
    """Steps that are quick at level 0. It takes about twice the steps at each level above."""
    usual = {
        "contraction": 0.03 / 20**level,
        "miss": 0.06 / 20**level,
        "noise": 10 ** (8 - precision.digits),
        "floor": 0.01 / 1000**level if precision == DOUBLE else 10**-precision.digits,
        "longest": 0.25 / 2**level,
        "first_step": 0,
        "give_up": -math.inf,
        "most_steps": 1000 * 3**level,
        "exponential": 0,
        "extra_step": 0,
    }
    return StepControl(**{name: float(value) for name, value in (usual | changes).items()})


@dataclass(frozen=True)
class Tracked:
    """Where each path stopped. Its tables have the shape (paths, unknowns, limbs)."""

    points: Table
    tangents: Table
    before: Table  # the point one step earlier
    corrections: Table  # the last Newton step
    pivots: Table  # of that step; their product is the Jacobian's determinant, up to its sign
    s: NDArray[np.float64]
    s_before: NDArray[np.float64]
    status: NDArray[np.int64]
    steps: NDArray[np.int64]

    @property
    def arrived(self) -> NDArray[np.bool_]:
        return np.equal(self.status, ARRIVED)


def track_paths(
    program: Program,
    points: Table,
    begin: float | NDArray[np.float64],
    end: float | NDArray[np.float64],
    control: StepControl,
    work: Work,
    *,
    precision: Precision = DOUBLE,
    data: Table | None = None,
    owner: NDArray[np.int64] | None = None,
) -> Tracked:
    """Follow each point as TIME falls from `begin` to `end`.

    `points` and `data` are complex arrays or tables. Path k uses the row `owner[k]` of `data`; by default,
    row k.
    """
    count = len(points)
    spans = np.empty((count, 2))
    spans[:, 0], spans[:, 1] = begin, end
    owners = np.arange(count) if owner is None else owner
    parts = pieces(count, tracking_price(program, precision), work)
    jobs = (
        (
            program,
            precision,
            control,
            as_table(points[part], 2),
            spans[part],
            *owned_rows(data, owners[part]),
            work.stop if precision.compiled else _Clock(work),
        )
        for part in parts
    )
    done: list[Tracked] = list(run_pieces(_track_piece, jobs, len(parts), precision, work, "Tracking paths"))
    if len(done) == 1:
        return done[0]
    return Tracked(*(np.concatenate([getattr(piece, f.name) for piece in done]) for f in fields(Tracked)))


@dataclass(frozen=True)
class _Clock:
    """Stands for `Work.stop` in a kernel that runs as plain Python, where no other thread minds the time."""

    work: Work

    def __getitem__(self, place: int) -> int:
        self.work.remaining()
        return int(self.work.stop[place])


def _track_piece(
    program: Program,
    precision: Precision,
    control: StepControl,
    points: Table,
    spans: NDArray[np.float64],
    data: Table,
    owner: NDArray[np.int64],
    stop: Any,
) -> Tracked:
    n = program.unknowns
    points, spans = np.ascontiguousarray(precision.adopt(points)), spans.copy()
    details, outcomes = points[:, :, None].repeat(4, axis=2), np.zeros((len(points), 2), np.int64)
    with precision.active(), np.errstate(all="ignore"):
        (tracker.compiled_track if precision.compiled else tracker.track)(
            *(*program.instructions(precision), program.table(precision), program.moving_from, control),
            *(flat(precision.adopt(data)), program.columns, np.array(owner)),
            *(flat(points), spans, flat(details), outcomes),
            *(precision.registers(program.registers), precision.registers(4 * n)),
            *(precision.reals(STATE_ROWS + n), precision.reals(n), precision.reals(n)),
            np.require(stop, requirements="W") if precision.compiled else stop,
        )
    return Tracked(points, *details.transpose(2, 0, 1, 3), *spans.T, *outcomes.T)
