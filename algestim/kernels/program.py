"""Compile equations and their derivatives into a straight-line program.

A program is data, run by one cached kernel, so nothing is compiled to machine code for a new system.
`kernels.evaluation` describes the instructions and the registers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT, Function, Monomial, with_power
from algestim.algebra.expression import ONE, Call, Expression
from algestim.kernels.assembler import UNITY, Assembler, Term, complex_product
from algestim.kernels.evaluation import EXPONENTIAL, INVERSE
from algestim.kernels.precision import BALL, DOUBLE, Exact, Precision
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

TIME = "\0s"  # the name of the parameter along a path
_ZERO = fmpq(0)
_OPERATIONS = {Function.INVERSE: INVERSE, Function.EXP: EXPONENTIAL}
# The derivative of an atom's k-th power in its argument is sign * k times its power k + change.
_DERIVATIVES = {Function.GROUP: (1, -1), Function.INVERSE: (-1, 1), Function.EXP: (1, 0)}
_Parts = list[tuple[int, Monomial, Monomial]]  # a constant's number, a fixed monomial and a moving one
Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Program:
    """Instructions in three runs: those free of the unknowns, the values, then the derivatives."""

    code: NDArray[np.uint32]
    terms: NDArray[np.uint32]
    constants: list[Exact]
    unknowns: int
    columns: int  # of data for each path
    registers: int
    moving_from: int
    values_end: int
    _tables: dict[Precision, Any] = field(default_factory=dict, compare=False, repr=False)

    def table(self, precision: Precision) -> Any:
        if precision not in self._tables:
            table = BALL.adopt(self.table(DOUBLE)) if precision == BALL else precision.exact(self.constants)
            self._tables[precision] = table
        return self._tables[precision]

    def instructions(self, precision: Precision) -> tuple[Any, Any]:
        """`code` and `terms`. Plain Python reads them more quickly from views, which give its own ints."""
        return (self.code, self.terms) if precision.compiled else (self.code.data, self.terms.data)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {
            "_tables": {key: table for key, table in self._tables.items() if key.compiled}
        }

    @property
    def cost(self) -> int:
        """About how many complex multiplications one Newton step takes."""
        return len(self.terms) + 2 * len(self.code) + self.unknowns**2 * (self.unknowns + 12) // 3 + 100


def compile_program(
    equations: Sequence[Expression],
    unknowns: Sequence[str],
    data: Sequence[str] = (),
    *,
    numbers: Mapping[str, Exact] | None = None,
    also: Sequence[Expression] = (),
) -> Program:
    """A program for a square system in `unknowns`, `TIME` and the per-path values named in `data`.

    `numbers` gives values to further names. Expressions in `also` are computed but not used: a ball
    evaluation then shows whether they are bounded.
    """
    n = len(unknowns)
    assembler = Assembler(n * (n + 2), [True] * n + [False] * (1 + len(data)))
    compiler = _Compiler(assembler, [*unknowns, TIME], data, numbers or {})
    parts = list(map(compiler.parts, equations))
    for i, equation in enumerate(checked(parts)):
        compiler.value(equation, i * (n + 2) + n + 1)
    for expression in also:
        compiler.value(compiler.parts(expression))
    values = len(assembler.moving_code) // 5
    for i, equation in enumerate(checked(parts)):
        gradient = compiler.gradient(equation)
        for j in range(n + 1):
            assembler.total(gradient.get(j, []), i * (n + 2) + j)
    return _assembled(assembler, n, len(data), values)


def compile_fading_terms(
    equations: Sequence[Sequence[Monomial]], coefficients: Sequence[Exact], unknowns: Sequence[str]
) -> Program:
    """Sums of terms c * exp(w * (1 - exp(TIME))) * monomial, with a column of data for each term's w.

    `compile_program` takes five times as long on these, since it must find the same derivative for each term.
    """
    n = len(unknowns)
    assembler = Assembler(n * (n + 2), [True] * n + [False] * (1 + len(coefficients)))
    compiler, one, time = (
        _Compiler(assembler, [*unknowns, TIME], (), {}),
        assembler.one,
        assembler.one + n + 1,
    )
    growth = assembler.instruction(False, EXPONENTIAL, time)
    slope = assembler.shared_sum([(assembler.constant(-ONE, _ZERO), growth)])
    clock = assembler.shared_sum([(UNITY, one), (UNITY, slope)])
    weighted, slopes = enumerate(coefficients, time + 1), list[dict[str, list[tuple[int, int]]]]()
    for i, monomials in enumerate(checked(equations)):
        products, row = [], {name: list[tuple[int, int]]() for name in (*unknowns, TIME)}
        for monomial, (weight, coefficient) in zip(monomials, weighted, strict=False):
            fading = assembler.instruction(False, EXPONENTIAL, assembler.product(weight, clock))
            factor = assembler.shared_sum([(assembler.constant(*coefficient), fading)])
            products.append((factor, register := compiler.monomial(monomial)))
            row[TIME].append((assembler.product(factor, assembler.product(weight, slope)), register))
            for name, power, rest in compiler.lowered[monomial]:
                row[name].append((assembler.shared_sum([(power, factor)]), rest))
        assembler.sum([], products, i * (n + 2) + n + 1)
        slopes.append(row)
    values = len(assembler.moving_code) // 5
    for i, row in enumerate(slopes):
        for j, products in enumerate(row.values()):
            assembler.sum([], products, i * (n + 2) + j)
    return _assembled(assembler, n, len(coefficients), values)


def _assembled(assembler: Assembler, unknowns: int, columns: int, values: int) -> Program:
    """The first `values` moving instructions compute the equations' values."""
    fixed = len(assembler.fixed_code) // 5
    return Program(
        np.array(assembler.fixed_code + assembler.moving_code, np.uint32).reshape(-1, 5),
        np.array(assembler.terms, np.uint32).reshape(-1, 2),
        assembler.constants,
        unknowns,
        columns,
        len(assembler.moves),
        fixed,
        fixed + values,
    )


class _Memo(dict[Key, Value]):
    """A function's values. It is far quicker to set up than `functools.cache`."""

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self._function = function

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._function(key)
        return value


class _Compiler:
    """Derivatives are in `columns`, the unknowns and then TIME. They are taken on registers, for speed."""

    def __init__(
        self, assembler: Assembler, columns: Sequence[str], data: Sequence[str], numbers: Mapping[str, Exact]
    ) -> None:
        self._assembler, self._numbers = assembler, {**numbers, UNIT: (_ZERO, ONE)}
        self._columns, self._time = {name: j for j, name in enumerate(columns)}, len(columns) - 1
        inputs = dict(enumerate([*columns, *data], assembler.one + 1))
        self._monomials: dict[Monomial, int] = {((name, 1),): register for register, name in inputs.items()}
        self._monomials[()] = assembler.one
        self._moves = {name: assembler.moves[register] for register, name in inputs.items()}
        self._arguments: dict[str, _Parts] = {}
        self.lowered, self._rates = _Memo(self._lower), _Memo(self._rate_of_fixed)
        self._slopes = _Memo(self._slopes_of_argument)
        self._integers: _Memo[int, int] = _Memo(lambda number: assembler.constant(fmpq(number), _ZERO))

    def parts(self, expression: Expression) -> _Parts:
        """Its terms, with the names that stand for numbers multiplied in."""
        merged: dict[tuple[Monomial, Monomial], Exact] = {}
        for monomial, coefficient in expression.terms.items():
            value = coefficient, _ZERO
            fixed: Monomial = ()
            moving: Monomial = ()
            for factor in monomial:
                if (moves := self._moves.get(factor[0])) is None and factor[0] in self._numbers:
                    for _ in range(factor[1]):
                        value = complex_product(value, self._numbers[factor[0]])
                elif moves or (moves is None and self._admit(factor[0])):
                    moving += (factor,)
                else:
                    fixed += (factor,)
            if (other := merged.get((fixed, moving))) is not None:
                value = value[0] + other[0], value[1] + other[1]
            merged[fixed, moving] = value
        return [
            (self._assembler.constant(*value), fixed, moving) for (fixed, moving), value in merged.items()
        ]

    def _admit(self, atom: str) -> bool:
        """Read a call's argument, and say whether it moves."""
        if not isinstance(atom, Call):
            raise InputError(f"The name {atom!r} has no value.")
        if atom.function is Function.LOG:
            raise InputError("log() is not polynomial or rational.")
        self._arguments[atom] = self.parts(atom.argument)
        self._moves[atom] = any(moving for _, _, moving in self._arguments[atom])
        return self._moves[atom]

    def value(self, parts: _Parts, target: int = -1) -> int:
        register = self.monomial
        return self._assembler.total(
            [(c, register(fixed), register(moving)) for c, fixed, moving in parts], target
        )

    def gradient(self, parts: _Parts) -> dict[int, list[Term]]:
        """The terms of the derivatives that are not plainly zero, by column."""
        times, in_time = self._assembler.constant_product, list[Term]()
        partials: dict[str, list[Term]] = {}
        for c, fixed, moving in parts:
            for atom, factor, rest in self.lowered[moving]:
                partials.setdefault(atom, []).append((times(c, factor), self._monomials[fixed], rest))
            if fixed and (rate := self._rates[fixed]):
                in_time.append((times(c, rate[0]), rate[1], self._monomials[moving]))
        gradient = self._chain_rule(partials)
        if in_time:
            gradient.setdefault(self._time, []).extend(in_time)
        return gradient

    def _chain_rule(self, partials: dict[str, list[Term]]) -> dict[int, list[Term]]:
        gradient: dict[int, list[Term]] = {}
        for atom, terms in partials.items():
            if atom in self._columns:
                gradient.setdefault(self._columns[atom], []).extend(terms)
                continue
            if len(terms) > 1:
                terms = [(UNITY, self._assembler.one, self._assembler.total(terms))]
            for column, slope in self._slopes[atom].items():
                gradient.setdefault(column, []).extend(self._assembler.scale(terms, *slope))
        return gradient

    def _slopes_of_argument(self, atom: str) -> dict[int, tuple[int, int]]:
        gradient = self.gradient(self._arguments.get(atom, []))
        return {column: self._assembler.as_multiple(terms) for column, terms in gradient.items()}

    def _rate_of_fixed(self, monomial: Monomial) -> tuple[int, int] | None:
        one = self._assembler.one
        gradient = self._chain_rule({atom: [(c, rest, one)] for atom, c, rest in self.lowered[monomial]})
        return self._assembler.as_multiple(gradient[self._time]) if gradient else None

    def _lower(self, monomial: Monomial) -> list[tuple[str, int, int]]:
        """Its derivative in each atom that varies, or in a call's argument, as a constant and a register."""
        lowered = []
        for place, (atom, power) in enumerate(monomial):
            if atom in self._columns or self._slopes[atom]:
                sign, change = _DERIVATIVES[atom.function if isinstance(atom, Call) else Function.GROUP]
                rest = with_power(monomial, place, power + change)
                lowered.append((atom, self._integers[sign * power], self.monomial(rest)))
        return lowered

    def monomial(self, monomial: Monomial) -> int:
        register = self._monomials.get(monomial)
        if register is None:
            atom, power = monomial[0]
            if isinstance(atom, Call) and power == len(monomial) == 1:
                register = self.value(self._arguments[atom])
                if atom.function in _OPERATIONS:
                    register = self._assembler.instruction(
                        self._moves[atom], _OPERATIONS[atom.function], register
                    )
            else:
                register = self._assembler.product(*map(self.monomial, self._split(monomial)))
            self._monomials[monomial] = register
        return register

    def _split(self, monomial: Monomial) -> tuple[Monomial, Monomial]:
        """Two factors: a known monomial and one atom if possible, else halves that others may share."""
        for place, (atom, power) in enumerate(monomial[:8]):
            if (rest := with_power(monomial, place, power - 1)) in self._monomials:
                return rest, ((atom, 1),)
        if len(monomial) > 1:
            return monomial[: len(monomial) // 2], monomial[len(monomial) // 2 :]
        ((atom, power),) = monomial
        return ((atom, power // 2),), ((atom, power - power // 2),)
