"""A short list of operations that takes the search's coordinates to the entries of the matrices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.gaussian.sem.kernel import (
    ADD,
    CONSTANT,
    COORDINATE,
    INVERT,
    LOG,
    MULTIPLY,
    SQRT,
)

_FUNCTIONS: dict[int, Any] = {
    ADD: np.add,
    MULTIPLY: np.multiply,
    INVERT: np.reciprocal,
    SQRT: np.sqrt,
    LOG: np.log,
}


class Tape:
    """Each step is an operation and two earlier steps; for a coordinate, its number instead."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, int, int]] = []
        self.constants: list[float] = []  # one for each step

    def record(self, operation: int, first: int = 0, second: int = 0, constant: float = 0.0) -> Node:
        self.steps.append((operation, first, second))
        self.constants.append(constant)
        return Node(self, len(self.steps) - 1)

    def step_of(self, value: Value) -> int:
        return (value if isinstance(value, Node) else self.record(CONSTANT, constant=value)).step

    def run(self, points: Floats) -> Floats:
        """The value of every step, a column for each point."""
        values = np.empty((len(self.steps), len(points)))
        for step, (operation, first, second) in enumerate(self.steps):
            if operation in (COORDINATE, CONSTANT):
                values[step] = points[:, first] if operation == COORDINATE else self.constants[step]
            elif operation in (ADD, MULTIPLY):
                _FUNCTIONS[operation](values[first], values[second], values[step])
            else:
                _FUNCTIONS[operation](values[first], values[step])
        return values


@dataclass(frozen=True, eq=False)
class Node:
    """A value that depends on the coordinates. Arithmetic on it is recorded."""

    tape: Tape
    step: int

    def __add__(self, other: Value) -> Value:
        return self if other == 0 else self.tape.record(ADD, self.step, self.tape.step_of(other))

    def __mul__(self, other: Value) -> Value:
        if other in (0, 1):
            return self if other == 1 else 0.0
        return self.tape.record(MULTIPLY, self.step, self.tape.step_of(other))

    __radd__, __rmul__ = __add__, __mul__


Value = Node | float


def apply(operation: int, value: Value) -> Value:
    """A function of one argument."""
    if isinstance(value, Node):
        return value.tape.record(operation, value.step, value.step)
    with np.errstate(all="ignore"):
        return float(_FUNCTIONS[operation](float(value)))
