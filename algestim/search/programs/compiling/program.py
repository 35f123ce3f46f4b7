"""A straight-line program with its data, ready for the kernel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.kernels import row_sums as op
from algestim.kernels.aligned import aligned
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.deadline import check, in_thread
from algestim.runtime.schedule import PIECE, price


@dataclass(frozen=True, eq=False)
class RowProgram:
    """It computes in intervals if `constants` has a last axis for the two ends, and otherwise in floats."""

    code: NDArray[np.int32]
    constants: Floats
    table: Floats  # the columns of each row in turn
    rows: int
    registers: int
    outputs: int
    cost: float = 0.0  # about how many nanoseconds one point takes

    def __call__(self, points: Floats) -> Floats:
        """From (points, inputs) to (points, outputs), each with a last axis of ends for intervals."""
        count, ends = len(points), self.constants.shape[1:]
        if not count:
            return np.zeros((0, self.outputs, *ends))
        blocks = -(-count // WIDTH)
        padded = np.concatenate([points, points[-1:].repeat(blocks * WIDTH - count, axis=0)], dtype=float)
        by_block = padded.reshape(blocks, WIDTH, -1).transpose(0, 2, 1)
        inputs = np.ascontiguousarray(by_block).reshape(-1, *ends, WIDTH)
        outputs = np.empty((blocks * self.outputs, *ends, WIDTH))
        registers = aligned(self.registers * (2 if ends else 1)).reshape(-1, *ends, WIDTH)
        arguments = self.code, self.constants, self.table, self.rows, blocks, inputs, outputs, registers
        check()
        if price(nanoseconds=self.cost) * blocks * WIDTH > PIECE:
            in_thread(op.run_rows, *arguments)
        else:
            op.run_rows(*arguments)
        by_point = outputs.reshape(blocks, -1, WIDTH).transpose(0, 2, 1)
        return by_point.reshape(blocks * WIDTH, self.outputs, *ends)[:count]


def elementwise(operation: int, a: Floats, b: Floats) -> Floats:
    """One operation on two columns of floats, or of intervals with their ends on a second axis."""
    code = [(op.INPUT, 0, 0, 0), (op.INPUT, 1, 1, 0), (operation, 0, 0, 1), (op.OUTPUT, 0, 0, 0)]
    nothing = np.zeros((0, *a.shape[1:]))
    program = RowProgram(np.array(code, np.int32), nothing, nothing, rows=1, registers=2, outputs=1)
    return program(np.stack(np.broadcast_arrays(a, b), axis=1))[:, 0]
