"""Turn formulas into programs. Common factors are taken out of sums, which makes intervals tighter."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce

from flint import fmpq

from algestim.data.arrays import Floats
from algestim.kernels import row_sums as op
from algestim.search.programs.compiling.graph import LEAST, TOTAL, Graph
from algestim.search.programs.compiling.program import RowProgram
from algestim.search.programs.formula import Atom, Formula, Kind, Monomial, Power, distribute

_DEEPEST = 30  # nested uses of Horner's rule in one sum
_FUNCTIONS = {
    Kind.LOG: op.LOG,
    Kind.EXP: op.EXP,
    Kind.SIN: op.SIN,
    Kind.ATAN: op.ATAN,
    Kind.LGAMMA: op.LGAMMA,
    Kind.DIGAMMA: op.DIGAMMA,
    Kind.TRIGAMMA: op.TRIGAMMA,
}


class Compiler:
    """For formulas in the named `inputs` and the `columns` of one table. A column may be an input."""

    def __init__(self, inputs: Sequence[str], columns: dict[str, Floats], rows: int) -> None:
        self.graph, self.columns = Graph(rows), columns
        self._positions = {name: position for position, name in enumerate(inputs)}
        self._atoms: dict[Atom, int] = {}
        self._is_value = False

    def program(self, outputs: Sequence[Formula | int], *, intervals: bool) -> RowProgram:
        nodes = [self.node(output) if isinstance(output, Formula) else output for output in outputs]
        return self.graph.program(nodes, intervals)

    def values(self, formula: Formula, *, intervals: bool = False) -> Floats:
        """Of a formula in the data alone: an entry for each row, or one for all."""
        return self.graph.value(self.node(formula), intervals)

    def value(self, formula: Formula) -> int:
        """Like `node`, but in floats an overflow times zero is not a number. Call it before the others."""
        self._is_value = True
        node = self.node(formula)
        self._is_value = False
        return node

    def least(self, formulas: Iterable[Formula]) -> int:
        """The least of their values in any row; 1 if that is less."""
        nodes = [self._reduce(LEAST, self.node(formula)) for formula in formulas]
        return reduce(lambda a, b: self.graph.apply(op.SMALLER, a, b), nodes, self.graph.constant(1))

    def meet(self, first: Formula, second: Formula) -> int:
        """Two forms of one formula, whose intervals are intersected."""
        a, b = self.node(first), self.node(second)
        return a if a == b else self.graph.apply(op.MEET, a, b)

    def node(self, formula: Formula, depth: int = 0) -> int:
        """By Horner's rule, with the commonest factor first."""
        terms, parts = formula.terms, list[tuple[int, bool]]()
        counts = Counter((atom, power > 0) for monomial in terms for atom, power in monomial)
        while depth < _DEEPEST and counts and (commonest := counts.most_common(1)[0])[1] > 1:
            (atom, above), _ = commonest
            sharing = Formula({m: c for m, c in terms.items() if dict(m).get(atom, 0) * (above - 0.5) > 0})
            terms = {m: c for m, c in terms.items() if m not in sharing.terms}
            counts.subtract((other, power > 0) for monomial in sharing.terms for other, power in monomial)
            common = sharing.common_factor()
            rest = self.node(distribute(sharing, common**-1), depth + 1)
            parts.append((self._product(*next(iter(common.terms.items())), rest), False))
        parts += [(self._product(monomial, abs(c)), c < 0) for monomial, c in terms.items()]
        return self._sum(parts)

    def _rank(self, number: int) -> tuple[bool, bool]:
        """Operands that change less often are combined first."""
        node = self.graph.nodes[number]
        return node.moves, node.by_row

    def _sum(self, parts: list[tuple[int, bool]]) -> int:
        if not parts:
            return self.graph.constant(0)
        (result, negated), *others = sorted(parts, key=lambda part: (self._rank(part[0]), part[1]))
        for node, minus in others:
            if negated and not minus:
                result, negated = self.graph.apply(op.SUBTRACT, node, result), False
            else:
                result = self.graph.apply(op.ADD if minus == negated else op.SUBTRACT, result, node)
        return self.graph.apply(op.NEGATE, result) if negated else result

    def _product(self, monomial: Monomial, coefficient: fmpq, *more: int) -> int:
        factors = [*(self._power(self._atom(atom), power) for atom, power in monomial), *more]
        if coefficient != 1 or not factors:
            factors.append(self.graph.constant(coefficient))
        factors.sort(key=lambda node: (self._rank(node), node))
        if self._rank(factors[-1]) == (True, True):
            # Columns come last, or a Hessian would keep a new column for each pair of them.
            factors.sort(key=lambda node: self._rank(node) == (False, True))
        return reduce(self._times, factors)

    def _times(self, a: int, b: int) -> int:
        """Zero times infinity is zero, as in 0·log 0 and in the derivatives of 0ᵏ."""
        pair = self.graph.nodes[a], self.graph.nodes[b]
        strict = self._is_value and all(node.moves for node in pair) and any(node.overflows for node in pair)
        return self.graph.apply(op.MULTIPLY if strict else op.SCALE, a, b)

    def _power(self, base: int, power: Power) -> int:
        graph = self.graph
        if power.denominator > 2:
            exponent = graph.constant(fmpq(power.numerator, power.denominator))
            return graph.apply(op.EXP, self._times(exponent, graph.apply(op.LOG, base)))
        if power.denominator == 2:
            return self._power(graph.apply(op.SQRT, base), power.numerator)
        if power < 0:
            # An even power is inverted last, so that the inverse is of one sign.
            if power % 2 and power != -1:
                return self._times(self._power(base, -1), self._power(base, power + 1))
            return graph.apply(op.INVERSE, self._power(base, -power))
        if power == 1:
            return base
        even = graph.apply(op.SQUARE, self._power(base, power // 2))
        return self._times(base, even) if power % 2 else even

    def _reduce(self, reduction: int, node: int) -> int:
        if self.graph.nodes[node].by_row:
            return self.graph.apply(reduction, node)
        if reduction == LEAST or self.graph.rows == 1:
            return node
        return self._times(self.graph.constant(self.graph.rows), node)

    def _atom(self, atom: Atom) -> int:
        if atom not in self._atoms:
            self._atoms[atom] = self._new_atom(atom)
        return self._atoms[atom]

    def _new_atom(self, atom: Atom) -> int:
        graph = self.graph
        if atom in self._positions:
            return graph.input(self._positions[atom])
        if atom.kind is Kind.COLUMN:
            return graph.column(atom, self.columns[atom])
        inside = self.node(atom.argument)
        match atom.kind:
            case Kind.GROUP:
                return inside
            case Kind.TOTAL:
                return self._reduce(TOTAL, inside)
            case Kind.LEAST:
                return self._reduce(LEAST, inside)
            case Kind.ZERO_POWER:
                return graph.apply(op.EXP, self._times(graph.apply(op.LOG, graph.constant(0)), inside))
            case Kind.SHARE:
                share = graph.apply(op.INVERSE, graph.apply(op.ADD, graph.constant(1), inside))
                return graph.apply(op.MEET, share, graph.between(0.0, 1.0))
            case Kind.TIMES_EXP:
                plain = self._times(inside, graph.apply(op.EXP, inside))
                return graph.apply(op.MEET, plain, graph.between(-0.3679, math.inf))  # just below −1/e
        return graph.apply(_FUNCTIONS[atom.kind], inside)
