"""Run a real straight-line program that loops over the rows of a table, in floats or in intervals."""

from typing import Any

from algestim.kernels.intervals import (
    atan,
    digamma,
    exp,
    fetch,
    inverse,
    keep,
    lgamma,
    log,
    meet,
    scale,
    sin,
    smaller,
    spread,
    sqrt,
    square,
    trigamma,
)
from algestim.runtime.compiled import lean_kernel

# An instruction is (operation, target, a, b). From ADD on, a and b are registers.
INPUT, OUTPUT, CONSTANT, COLUMN, NEXT_ROW, NEXT_BATCH = range(6)
ADD, SUBTRACT, MULTIPLY, SCALE, SQUARE, INVERSE, NEGATE, SMALLER, MEET = range(6, 15)
SQRT, EXP, LOG, SIN, ATAN, LGAMMA, DIGAMMA, TRIGAMMA = range(15, 23)
BATCH = 512  # rows are added in batches, which keeps the rounding of a long sum small


@lean_kernel
def run_rows(
    code: Any, constants: Any, table: Any, rows: int, blocks: int, inputs: Any, outputs: Any, r: Any
) -> None:
    """A block of `inputs` and of `outputs` holds one point in each lane. `r` is the register file."""
    columns, reads, writes = len(table) // rows, len(inputs) // blocks, len(outputs) // blocks
    for block in range(blocks):
        row = k = 0
        while k < len(code):
            operation, target, a, b = code[k, 0], code[k, 1], code[k, 2], code[k, 3]
            k += 1
            if operation == ADD:
                keep(r, target, fetch(r, a) + fetch(r, b))
            elif operation == SCALE:
                keep(r, target, scale(fetch(r, a), fetch(r, b)))
            elif operation == MULTIPLY:
                keep(r, target, fetch(r, a) * fetch(r, b))
            elif operation == SUBTRACT:
                keep(r, target, fetch(r, a) - fetch(r, b))
            elif operation == COLUMN:
                keep(r, target, spread(table, row * columns + a))
            elif operation == SQUARE:
                keep(r, target, square(fetch(r, a)))
            elif operation == NEXT_ROW:
                row += 1
                if row < rows and row % BATCH:
                    k = target
            elif operation == INVERSE:
                keep(r, target, inverse(fetch(r, a)))
            elif operation == LOG:
                keep(r, target, log(fetch(r, a)))
            elif operation == EXP:
                keep(r, target, exp(fetch(r, a)))
            elif operation == NEGATE:
                keep(r, target, -fetch(r, a))
            elif operation == SMALLER:
                keep(r, target, smaller(fetch(r, a), fetch(r, b)))
            elif operation == MEET:
                keep(r, target, meet(fetch(r, a), fetch(r, b)))
            elif operation == SQRT:
                keep(r, target, sqrt(fetch(r, a)))
            elif operation == SIN:
                keep(r, target, sin(fetch(r, a)))
            elif operation == ATAN:
                keep(r, target, atan(fetch(r, a)))
            elif operation == LGAMMA:
                keep(r, target, lgamma(fetch(r, a)))
            elif operation == DIGAMMA:
                keep(r, target, digamma(fetch(r, a)))
            elif operation == TRIGAMMA:
                keep(r, target, trigamma(fetch(r, a)))
            elif operation == CONSTANT:
                keep(r, target, spread(constants, a))
            elif operation == INPUT:
                keep(r, target, fetch(inputs, block * reads + a))
            elif operation == OUTPUT:
                keep(outputs, block * writes + target, fetch(r, a))
            elif operation == NEXT_BATCH and row < rows:
                k = target
