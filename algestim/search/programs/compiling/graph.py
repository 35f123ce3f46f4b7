"""The operations of a computation, each held once, and the programs that carry them out."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from algestim.algebra.numbers.rationals import to_float
from algestim.data.arrays import Floats
from algestim.kernels import row_sums as op
from algestim.search.programs.compiling.program import RowProgram, elementwise

TOTAL, LEAST = -1, -2  # over the rows
_REDUCTIONS = {TOTAL: op.ADD, LEAST: op.SMALLER}
# Rough nanoseconds of one instruction on eight floats. Intervals take twice as long.
_COSTS = {op.LOG: 9, op.EXP: 7, op.SIN: 7, op.ATAN: 20, op.LGAMMA: 25, op.DIGAMMA: 25, op.TRIGAMMA: 35}
_PLAIN_COST = 1.5


class Node(NamedTuple):
    operation: int
    a: int
    b: int
    moves: bool  # with the inputs
    by_row: bool
    is_late: bool  # it needs a moving sum over the rows
    overflows: bool  # it holds an exp


class Graph:
    """Nodes are numbers. One that does not move is worked out once, and enters programs as data."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.nodes: list[Node] = []
        self._numbers: dict[object, int] = {}
        self._values: dict[tuple[int, bool], Floats] = {}
        self._tables: dict[tuple[tuple[int, ...], bool], Floats] = {}

    def _add(self, key: object, node: Node) -> int:
        self._numbers[key] = len(self.nodes)
        self.nodes.append(node)
        return len(self.nodes) - 1

    def input(self, position: int) -> int:
        if (key := (op.INPUT, position)) in self._numbers:
            return self._numbers[key]
        return self._add(key, Node(op.INPUT, position, 0, True, False, False, False))

    def column(self, name: str, values: Floats) -> int:
        if (key := (op.COLUMN, name)) not in self._numbers:
            node = self._add(key, Node(op.COLUMN, 0, 0, False, True, False, False))
            self._values[node, False] = values
            self._values[node, True] = np.broadcast_to(values[:, None], (self.rows, 2))
        return self._numbers[key]

    def constant(self, value: fmpq | int) -> int:
        nearest = to_float(fmpq(value))
        if math.isfinite(nearest) and fmpq(*nearest.as_integer_ratio()) == value:
            return self.between(nearest, nearest)
        return self.between(math.nextafter(nearest, -math.inf), math.nextafter(nearest, math.inf), nearest)

    def between(self, low: float, high: float, nearest: float | None = None) -> int:
        """A constant interval. In floats it is `nearest`, or else `high`."""
        if (key := (op.CONSTANT, low, high)) not in self._numbers:
            node = self._add(key, Node(op.CONSTANT, 0, 0, False, False, False, False))
            self._values[node, False] = np.array([high if nearest is None else nearest])
            self._values[node, True] = np.array([[low, high]])
        return self._numbers[key]

    def apply(self, operation: int, a: int, b: int | None = None) -> int:
        b = a if b is None else b
        if (key := (operation, a, b)) in self._numbers:
            return self._numbers[key]
        first, second, reduces = self.nodes[a], self.nodes[b], operation in _REDUCTIONS
        moves, by_row = first.moves or second.moves, (first.by_row or second.by_row) and not reduces
        is_late = first.is_late or second.is_late or (reduces and moves)
        overflows = first.overflows or second.overflows or operation == op.EXP
        return self._add(key, Node(operation, a, b, moves, by_row, is_late, overflows))

    def value(self, node: int, intervals: bool) -> Floats:
        """Of a node that does not move: an entry for each row, or one for all."""
        waiting = [node]
        while waiting:
            operation, a, b, *_ = self.nodes[top := waiting[-1]]
            if (top, intervals) in self._values:
                waiting.pop()
            elif missing := [operand for operand in (a, b) if (operand, intervals) not in self._values]:
                waiting += missing
            elif operation in _REDUCTIONS:
                unused = np.zeros((1, 1, 2) if intervals else (1, 1))
                self._values[top, intervals] = self._assemble([top], [top], [a], intervals)(unused)[0]
            else:
                operands = self._values[a, intervals], self._values[b, intervals]
                self._values[top, intervals] = elementwise(operation, *operands)
        return self._values[node, intervals]

    def program(self, outputs: Sequence[int], intervals: bool) -> RowProgram:
        """The outputs must be the same in every row."""
        needed, waiting = set[int](), list(outputs)
        while waiting:
            if (number := waiting.pop()) not in needed:
                needed.add(number)
                if (node := self.nodes[number]).moves and node.operation != op.INPUT:
                    waiting += node.a, node.b
        moving = sorted(number for number in needed if self.nodes[number].moves)
        return self._assemble(outputs, moving, sorted(needed.difference(moving)), intervals)

    def _assemble(
        self, outputs: Sequence[int], steps: list[int], data: list[int], intervals: bool
    ) -> RowProgram:
        zero, infinity = self.constant(0), self.between(np.finfo(float).max.item(), math.inf)
        columns = tuple(number for number in data if self.nodes[number].by_row)
        constants = [zero, infinity, *(number for number in data if not self.nodes[number].by_row)]
        register = {number: place for place, number in enumerate([*data, *steps])}
        code = _instructions(self.nodes, steps, register, columns, constants)
        loop = code.each_row
        has_loop = any(self.nodes[number].operation in _REDUCTIONS for number in steps)
        first = len(code.before)
        rows = [*code.before, *code.each_batch, *loop, (op.NEXT_ROW, first + len(code.each_batch), 0, 0)]
        rows = [*rows, *code.batch_end, (op.NEXT_BATCH, first, 0, 0)] if has_loop else code.before
        rows += [*code.after, *((op.OUTPUT, k, register[number], 0) for k, number in enumerate(outputs))]
        work = _cost(rows) + self.rows * _cost(loop)
        return RowProgram(
            np.array(rows, np.int32),
            np.concatenate([self.value(number, intervals) for number in constants]),
            self._table(columns, intervals),
            self.rows,
            2 * len(register),
            len(outputs),
            work / 8 * (2 if intervals else 1) + 3 * len(outputs),
        )

    def _table(self, columns: tuple[int, ...], intervals: bool) -> Floats:
        if (columns, intervals) not in self._tables:
            ends = (2,) if intervals else ()
            table = np.empty((self.rows, len(columns), *ends))
            for place, number in enumerate(columns):
                table[:, place] = self.value(number, intervals)
            self._tables[columns, intervals] = table.reshape(-1, *ends)
        return self._tables[columns, intervals]


_Code = list[tuple[int, int, int, int]]


class _Stages(NamedTuple):
    before: _Code
    each_batch: _Code
    each_row: _Code
    batch_end: _Code
    after: _Code


def _instructions(
    nodes: list[Node],
    steps: list[int],
    register: Mapping[int, int],
    columns: Sequence[int],
    constants: Sequence[int],
) -> _Stages:
    """`constants` begins with the values at which a sum and a minimum start."""
    code = _Stages([], [], [], [], [])
    code.before.extend((op.CONSTANT, register[number], k, 0) for k, number in enumerate(constants[2:], 2))
    code.each_row.extend((op.COLUMN, register[number], k, 0) for k, number in enumerate(columns))
    for number in steps:
        node, target = nodes[number], register[number]
        if node.operation == op.INPUT:
            code.before.append((op.INPUT, target, node.a, 0))
        elif node.operation in _REDUCTIONS:
            batch, start, join = (
                target + len(register),
                int(node.operation == LEAST),
                _REDUCTIONS[node.operation],
            )
            code.before.append((op.CONSTANT, target, start, 0))
            code.each_batch.append((op.CONSTANT, batch, start, 0))
            code.each_row.append((join, batch, batch, register[node.a]))
            code.batch_end.append((join, target, target, batch))
        else:
            stage = code.each_row if node.by_row else code.after if node.is_late else code.before
            stage.append((node.operation, target, register[node.a], register[node.b]))
    return code


def _cost(code: _Code) -> float:
    return sum(_COSTS.get(instruction[0], _PLAIN_COST) for instruction in code)
