"""Where the parameters of a formula may lie: a box, and the conditions that no box expresses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.derivatives import derivative
from algestim.algebra.expression import Expression
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.search.programs import formula as f
from algestim.search.programs.calculus import Derivative
from algestim.search.programs.compiling.compiler import Compiler
from algestim.search.programs.formula import Formula, Kind, Sign
from algestim.search.programs.translation import Translator, signed_part
from algestim_bridges.errors import InputError

_SAMPLED_ROWS = 2000
EMPTY = "No parameters satisfy the conditions and give every logarithm a positive argument."


class Wall(NamedTuple):
    """In every row, `formula` stands in `relation` to zero: one of >, >= and =."""

    formula: Formula
    relation: str
    label: str  # for a point on it


@dataclass(frozen=True, eq=False)
class Box:
    """Each array has a row (low, high) for each parameter. A side such as 1/3 is no float."""

    nearest: Floats
    outer: Floats
    inner: Floats
    is_open: NDArray[np.bool_]

    @classmethod
    def whole(cls, size: int) -> Box:
        sides = (np.tile([-np.inf, np.inf], (size, 1)) for _ in range(3))
        return cls(next(sides), next(sides), next(sides), np.zeros((size, 2), bool))

    def narrow(self, index: int, side: int, nearest: Floats, enclosed: Floats, is_open: bool) -> None:
        """Take in bounds from below (side 0) or above (side 1), as floats and as intervals."""
        tightest, place = (np.max, np.min)[side], (index, side)
        value = tightest([self.nearest[place], tightest(nearest)]) + 0.0
        if value == tightest(nearest):
            self.is_open[place] = is_open or (self.is_open[place] and value == self.nearest[place])
        self.nearest[place] = value
        self.outer[place] = tightest([self.outer[place], tightest(enclosed[:, side])])
        self.inner[place] = tightest([self.inner[place], tightest(enclosed[:, 1 - side])])


@dataclass(frozen=True, eq=False)
class Region:
    names: tuple[str, ...]
    variables: list[Formula]
    box: Box
    walls: list[Wall]
    # The formulas are defined where no argument is negative, and smooth where none of these is zero.
    arguments: list[Formula]
    denominators: list[Formula]
    columns: dict[str, Floats]
    rows: int

    def compiler(self, *more_inputs: str) -> Compiler:
        return Compiler([*self.names, *more_inputs], self.columns, self.rows)

    def thinned(self) -> Region:
        """If there are very many rows, a sample of them that holds the extremes of each column."""
        if self.rows <= 4 * _SAMPLED_ROWS:
            return self
        extremes = [pick(column) for column in self.columns.values() for pick in (np.argmin, np.argmax)]
        kept = np.union1d(np.random.default_rng(0).integers(self.rows, size=_SAMPLED_ROWS), extremes).astype(
            int
        )
        return replace(self, columns={name: x[kept] for name, x in self.columns.items()}, rows=len(kept))


def read_region(
    expressions: Sequence[Expression],
    conditions: Sequence[Condition],
    names: Sequence[str],
    columns: Mapping[str, Floats],
    rows: int,
) -> tuple[list[Formula], Region]:
    """The expressions as formulas, and the region in which they are defined and the conditions hold."""
    box, data = Box.whole(len(names)), dict(columns)
    compiler = Compiler(names, data, rows)
    for _ in range(3):  # bounds make signs known, which may show further bounds
        known = box.outer.copy()
        signs = [Sign.POSITIVE if low >= 0 else Sign.UNKNOWN for low in known[:, 0]]
        variables = {name: f.leaf(Kind.INPUT, name, sign) for name, sign in zip(names, signs, strict=True)}
        translate, bounds = Translator(variables, known, compiler), _Bounds(box, variables, compiler)
        walls = []
        for condition in conditions:
            formula = translate(condition.expression)
            if condition.relation != "!=" and not bounds.absorb(formula, condition.relation):
                walls.append(Wall(formula, condition.relation, f"{condition.expression} = 0"))
        formulas = [translate(expression) for expression in expressions]
        arguments = [part for part in translate.arguments.values() if not bounds.absorb(part, ">=")]
        if np.array_equal(known, box.outer):
            break
    if (box.nearest[:, 0] > box.nearest[:, 1]).any():
        raise InputError(EMPTY)
    walls = _walls_to_meet(walls, arguments, formulas, compiler)
    poles = [
        part
        for part in translate.denominators.values()
        if not bounds.absorbed.intersection([part.key, (-part).key])
    ]
    return formulas, Region(tuple(names), list(variables.values()), box, walls, arguments, poles, data, rows)


def _walls_to_meet(
    walls: list[Wall], arguments: list[Formula], formulas: list[Formula], compiler: Compiler
) -> list[Wall]:
    """The walls and the edges of the domain on which a climb could end."""
    known = {wall.formula.key for wall in walls}
    edges = [
        Wall(part, ">=", "an edge of the formula's domain")
        for part in arguments
        if not part.sign and part.key not in known
    ]
    repelling = {part.key for part in arguments if _is_infinite_at(part, formulas, compiler)}
    return [wall for wall in walls + edges if wall.relation == "=" or wall.formula.key not in repelling]


def _is_infinite_at(argument: Formula, formulas: Sequence[Formula], compiler: Compiler) -> bool:
    """Whether its logarithm is a term in every row."""
    multiple = f.add(formulas).multiple_of(f.call(Kind.LOG, argument))
    return not multiple.inputs and bool(compiler.values(multiple).all())


class _Bounds:
    """Narrows a box by the conditions that are linear in one parameter."""

    def __init__(self, box: Box, variables: dict[str, Formula], compiler: Compiler) -> None:
        self._box, self._variables, self._compiler = box, variables, compiler
        self.absorbed: set[str] = set()

    def absorb(self, formula: Formula, relation: str) -> bool:
        """Whether the box now sees to it that `formula` stands in `relation` to zero."""
        if not formula.inputs:
            values = self._compiler.values(formula)
            if not {">": values > 0, ">=": values >= 0, "=": values == 0}[relation].all():
                raise InputError(EMPTY)
            return True
        if relation == "=":
            return False
        if any(self._narrow(form, relation == ">") for form in (formula, signed_part(formula))):
            self.absorbed.add(formula.key)
            return True
        return formula.sign is Sign.POSITIVE

    def _narrow(self, formula: Formula, is_strict: bool) -> bool:
        moving = {atom.kind for atom in f.all_atoms([formula]) if atom.inputs}
        if len(formula.inputs) != 1 or not moving <= {Kind.INPUT, Kind.GROUP}:
            return False
        (name,) = formula.inputs
        if (slope := Derivative(self._variables[name])(formula)).inputs or not slope:
            return False
        level, rows = _at_zero(formula), self._compiler.graph.rows

        def each_row(part: Formula, intervals: bool) -> Floats:
            values = self._compiler.values(part, intervals=intervals)
            return np.broadcast_to(values, (rows if formula.by_row else 1, *values.shape[1:]))

        low, high = each_row(slope, True).T
        flat, edge = (low == 0) & (high == 0), -level * slope**-1
        if not (flat | (low > 0) | (high < 0)).all():
            return False
        if (each_row(level, False)[flat] < 0).any():
            raise InputError(EMPTY)
        index = list(self._variables).index(name)
        for side, chosen in enumerate([low > 0, high < 0]):
            if chosen.any():
                nearest, enclosed = each_row(edge, False)[chosen], each_row(edge, True)[chosen]
                self._box.narrow(index, side, nearest, enclosed, is_strict)
        return True


def _at_zero(formula: Formula) -> Formula:
    """A linear formula where its input is zero."""
    return formula.rebuilt(lambda atom, power: _at_zero(atom.argument) ** power)


def solve_linear_equations(
    conditions: Sequence[Condition], names: Sequence[str]
) -> tuple[dict[str, Expression], list[Condition]]:
    """Parameters in terms of the others, of which one at least is kept, and the conditions that are left."""
    solved: dict[str, Expression] = {}
    left = list(conditions)
    for place in range(len(left)):
        equation = left[place].expression
        if left[place].relation != "=" or not equation.names <= set(names) or len(solved) + 1 == len(names):
            continue
        for name in reversed(names):
            if (slope := derivative(equation, name)) and slope.as_number():
                value = {name: -equation.substitute({name: 0}) / slope}
                solved = {other: known.substitute(value) for other, known in solved.items()} | value
                left = [Condition(part.expression.substitute(value), part.relation) for part in left]
                left[place] = Condition(equation * 0, "=")
                break
    return solved, left
