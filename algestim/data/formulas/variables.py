"""The values of a formula's variables: columns, and the fixed list of functions of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.formulas.frame import Factor, Frame, as_factor, as_numbers, check_size
from algestim.data.formulas.syntax import Node
from algestim.data.labels import listed
from algestim_bridges.errors import InputError

_ELEMENTWISE: dict[str, Callable[..., Floats]] = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan")
}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_AS_FACTOR = ("factor", "as.factor", "C")
_FUNCTIONS = ("I", *_AS_FACTOR, "relevel", "center", "scale", "poly", *_ELEMENTWISE)
_HIGHEST_DEGREE = 20

# What the first data fixed, and new rows must share: levels, means, scales and polynomials.
Learned = dict[tuple[str, Node], Any]


def check_functions(node: Node) -> None:
    if node.kind == "call" and (name := node.value.removeprefix("np.")) not in (
        *_FUNCTIONS,
        "cbind",
        "offset",
    ):
        raise InputError(
            f"A formula cannot use {name}(). Its functions are {', '.join(_FUNCTIONS)}. A column whose name "
            "has brackets goes in backticks: `length (mm)`."
        )
    for operand in node.operands:
        check_functions(operand)


class Variables:
    def __init__(self, frame: Frame, learned: Learned) -> None:
        self.frame, self.learned = frame, learned
        self._values: dict[Node, Floats | Factor] = {}

    def predictor(self, node: Node) -> Floats | Factor:
        """Numbers (several columns for `poly`), or categories with the levels of the first data."""
        if node not in self._values:
            levels = self.learned.get(("levels", node))
            values = self.factor(node) if levels else self.value(node)
            if ("levels", node) not in self.learned:
                self.learned["levels", node] = values.levels if isinstance(values, Factor) else None
            elif levels:
                values = _recoded(as_factor(values), levels, node)
            else:
                values = as_numbers(values, str(node))
            self._values[node] = values
        return self._values[node]

    def factor(self, node: Node) -> Factor:
        if node.kind == "column":
            return self.frame.factor(node.value)
        values = self.value(node)
        if not isinstance(values, Factor) and values.ndim > 1:
            raise InputError(f"{node} has several columns, and cannot be made categories.")
        return as_factor(values)

    def value(self, node: Node) -> Floats | Factor:
        with np.errstate(all="ignore"):
            values = (
                self._polynomial(node) if node.kind == "call" and node.value == "poly" else self._of(node)
            )
        if node.kind != "column" and not isinstance(values, Factor):
            check_size(values, str(node), self.frame.rows)
        return values

    def _numbers(self, node: Node) -> Floats:
        return as_numbers(self._of(node), str(node))

    def _of(self, node: Node) -> Floats | Factor:
        if node.kind == "column":
            return self.frame.column(node.value)
        if node.kind == "number":
            return np.full(len(self.frame), node.value)
        if node.kind == "brackets":
            return self._of(node.operands[0])
        if node.kind == "call":
            return self._call(node)
        if node.is_operator(*_ARITHMETIC):
            left = self._numbers(node.operands[0]) if len(node.operands) == 2 else 0.0
            return np.asarray(_ARITHMETIC[node.value](left, self._numbers(node.operands[-1])))
        if node.is_operator("==", "!=") and node.operands[1].kind == "text":
            codes, levels = self.factor(node.operands[0])
            matches = np.array([level == node.operands[1].value for level in levels])
            return as_factor(matches[codes] == (node.value == "=="))
        if node.is_operator(*_COMPARISONS):
            sides = np.column_stack([self._numbers(side) for side in node.operands])
            check_size(sides, f"A side of {node}", self.frame.rows)
            return as_factor(_COMPARISONS[node.value](*sides.T))
        raise InputError(f"{node} cannot stand inside a function.")

    def _call(self, node: Node) -> Floats | Factor:
        name = node.value.removeprefix("np.")
        if name == "cbind":
            raise InputError("Only the response of a logistic regression can be cbind(successes, failures).")
        if name in ("poly", "offset"):
            raise InputError(f"{node} cannot stand inside a function.")
        if name == "relevel":
            return self._with_baseline(node)
        if len(node.operands) != 1:
            raise InputError(f"{name}() takes one argument, but the formula has {node}.")
        if name in _AS_FACTOR:
            return self.factor(node.operands[0])
        if name == "I":
            return self._of(node.operands[0])
        values = self._numbers(node.operands[0])
        if name in _ELEMENTWISE:
            return _ELEMENTWISE[name](values)
        if ("units", node) not in self.learned:
            if np.ptp(values) == 0:
                raise InputError(f"{node.operands[0]} is constant. Leave {node} out of the formula.")
            self.learned["units", node] = values.mean(), values.std(ddof=1) if name == "scale" else 1.0
        mean, unit = self.learned["units", node]
        return np.asarray((values - mean) / unit)

    def _with_baseline(self, node: Node) -> Factor:
        label = node.operands[1] if len(node.operands) == 2 else node
        label = label.operands[0] if label.kind == "ref" else label
        if label.kind != "text":  # to R, a number is a level's position
            raise InputError(f'Write {node} as relevel(site, ref = "north"), with the level in quotes.')
        factor = self.factor(node.operands[0])
        known = self.learned.setdefault(("baselines", node), factor.levels)
        if label.value not in known:
            raise InputError(f"{node.operands[0]} has no level {label.value!r}. Choose from {listed(known)}.")
        levels = sorted(factor.levels, key=lambda level: level != label.value)
        return _recoded(factor, tuple(levels), node)

    def _polynomial(self, node: Node) -> Floats:
        """R's orthonormal polynomials, by their three-term recurrence."""
        last = node.operands[-1] if len(node.operands) == 2 else node
        if last.kind != "number" or last.value not in range(1, _HIGHEST_DEGREE + 1):
            raise InputError(f"Write {node} as poly(x, 2), with a degree from 1 to {_HIGHEST_DEGREE}.")
        x, degree = self._numbers(node.operands[0]), int(last.value)
        steps = self.learned.setdefault(("recurrence", node), [])
        if not steps and len(np.unique(x)) <= degree:
            raise InputError(f"{node} needs more than {degree} different values. Lower the degree.")
        first = self.learned.setdefault(("constant", node), len(x) ** -0.5)
        columns, length = [np.zeros(len(x)), np.full(len(x), first)], 0.0
        for power in range(degree):
            shift = steps[power][0] if power < len(steps) else x @ columns[-1] ** 2
            column = (x - shift) * columns[-1] - length * columns[-2]
            if power == len(steps):
                steps.append((shift, np.linalg.norm(column)))
            length = steps[power][1]
            columns.append(column / length)
        return np.column_stack(columns[2:])


def _recoded(factor: Factor, levels: tuple[str, ...], node: Node) -> Factor:
    places = {level: place for place, level in enumerate(levels)}
    for level in factor.levels:
        if level not in places:
            raise InputError(
                f"{node} has the level {level!r}, which the fitted data do not have. Use {listed(levels)}."
            )
    return Factor(np.array([places[level] for level in factor.levels])[factor.codes], levels)
