"""Users' expressions as formulas, with a record of where they are defined."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.atoms import Function
from algestim.algebra.expression import Expression, fold
from algestim.data.arrays import Floats
from algestim.search.programs import formula as f
from algestim.search.programs.calculus import cos
from algestim.search.programs.compiling.compiler import Compiler
from algestim.search.programs.formula import Formula, Kind, Sign
from algestim_bridges.errors import InputError

_MOST_TERMS = 64  # that one product is multiplied out to
_PLAIN = {Function.SIN: Kind.SIN, Function.ATAN: Kind.ATAN, Function.LGAMMA: Kind.LGAMMA}


class Translator:
    """`box` has a row (low, high) for each of `variables`, and holds every admissible point."""

    def __init__(self, variables: Mapping[str, Formula], box: Floats, compiler: Compiler) -> None:
        self._leaves, self._box, self._compiler = dict(variables), box, compiler
        # Each by its key. The arguments of logs, roots and lgamma must not be negative.
        self.arguments: dict[str, Formula] = {}
        self.denominators: dict[str, Formula] = {}

    def __call__(self, expression: Expression) -> Formula:
        found = fold([expression], self._leaf, f.number, self._apply, _add_terms, real_power=self._power)
        return f.add(map(_expand_logs, found[0].parts()))

    def _leaf(self, name: str) -> Formula:
        if name not in self._leaves:
            if name not in self._compiler.columns:
                raise InputError("A likelihood must be real, but this one holds the imaginary unit.")
            least = self._compiler.columns[name].min()
            sign = Sign.POSITIVE if least > 0 else Sign.NOT_NEGATIVE if least == 0 else Sign.UNKNOWN
            self._leaves[name] = f.leaf(Kind.COLUMN, name, sign)
        return self._leaves[name]

    def _apply(self, function: Function, inside: Formula) -> Formula:
        if function in (Function.LOG, Function.LGAMMA):
            self._note_argument(inside)
        if function in _PLAIN:
            return f.apply(_PLAIN[function], inside)
        match function:
            case Function.INVERSE:
                self._note_denominator(inside)
                return inside**-1
            case Function.LOG:
                return f.log(inside)
            case Function.EXP:
                return f.exp(inside)
            case Function.COS:
                return cos(inside)
            case Function.PI:
                return f.PI * inside
        raise InputError(f"{function.value}() cannot be used in a likelihood; lgamma() can.")

    def _power(self, base: Formula, exponent: Formula) -> Formula:
        if (fixed := exponent.as_number()) is not None:
            power = Fraction(int(fixed.p), int(fixed.q))
            if power < 0:
                self._note_denominator(base)
            if power.denominator > 1:
                self._note_argument(base)
            return base ** (power if power.denominator > 1 else int(power))
        if not exponent.inputs and not self._is_never_negative(base):
            powers = self._compiler.values(exponent)
            if (powers == np.rint(powers)).all() and np.abs(powers).max() < 2**53:
                return self._whole_power(base, powers.astype(np.int64), exponent.key)
        self._note_argument(base)
        data = _data_factor(base)
        if exponent.inputs and (is_zero := self._compiler.values(data) == 0).any():
            # In those rows, as for a dose of zero, log(base) would spoil the derivatives.
            self._note_denominator(exponent)
            others, zeros = self._indicators(is_zero, f"zero {data.key}")
            nonzero = f.distribute(base, data**-1) * (data + zeros) if base.inputs else data + zeros
            return others * f.exp(exponent * f.log(nonzero)) + zeros * f.apply(Kind.ZERO_POWER, exponent)
        return f.exp(exponent * f.log(base))

    def _indicators(self, chosen: NDArray[np.bool_], label: str) -> tuple[Formula, Formula]:
        """New columns, which are 1 in the other rows and in the chosen ones."""
        for digit, rows in enumerate([~chosen, chosen]):
            self._compiler.columns[f"\0{digit} {label}"] = np.broadcast_to(
                rows * 1.0, self._compiler.graph.rows
            )
        return self._leaf(f"\0{0} {label}"), self._leaf(f"\0{1} {label}")

    def _whole_power(self, base: Formula, powers: NDArray[np.int64], label: str) -> Formula:
        """A base of either sign to a column of whole numbers: a product over their binary digits."""
        factors = [f.number(1)]
        if powers.min() < 0:
            self._note_denominator(base)
        for way in (1, -1):
            for place in range(max(int((way * powers).max()), 0).bit_length()):
                is_set = np.maximum(way * powers, 0) >> place & 1 == 1
                others, chosen = self._indicators(is_set, f"{way * 2**place} {label}")
                factors.append(others + chosen * base ** (way * 2**place))
        return reduce(Formula.__mul__, factors)

    def _is_never_negative(self, formula: Formula) -> bool:
        if formula.sign:
            return True
        least = self._compiler.program([self._compiler.least([formula])], intervals=True)
        return bool(least(self._box[None])[0, 0, 0] >= 0)

    def _note_argument(self, argument: Formula) -> None:
        argument = signed_part(argument)
        if argument.inputs and argument.sign is not Sign.POSITIVE:
            self.arguments[argument.key] = argument

    def _note_denominator(self, denominator: Formula) -> None:
        whole = len(denominator.terms) > 1
        for part in [denominator] if whole else map(f.unbracketed, denominator.atoms):
            if part.inputs and Sign.POSITIVE not in (part.sign, (-part).sign):
                self.denominators[part.key] = part


def signed_part(formula: Formula) -> Formula:
    """A product without the factors that cannot change its sign; of an odd power, the base."""
    if len(formula.terms) != 1:
        return formula
    ((monomial, coefficient),) = formula.terms.items()
    # A factor that the parameters can make zero stays, unless it is a denominator.
    rest = {
        atom: power
        for atom, power in monomial
        if atom.sign is Sign.UNKNOWN or (atom.sign is Sign.NOT_NEGATIVE and atom.inputs and power > 0)
    }
    sign = coefficient / abs(coefficient)
    if len(rest) == 1 and next(iter(rest.values())) % 2 == 1:
        return f.unbracketed(next(iter(rest))) * f.number(sign)
    return f.product(rest, sign)


def _data_factor(formula: Formula) -> Formula:
    if not formula.inputs:
        return formula
    (common,) = formula.common_factor().terms
    return f.product({atom: power for atom, power in common if not atom.inputs})


def _add_terms(terms: list[Formula]) -> Formula:
    return f.add(_join_exps(part) for term in terms for part in term.parts())


def _join_exps(term: Formula) -> Formula:
    """xᵏ/λᵏ as one exp, which does not overflow where the parts do."""
    ((monomial, coefficient),) = term.terms.items()
    exps = {atom: power for atom, power in monomial if atom.kind is Kind.EXP and atom.inputs}
    if not exps:
        return term
    rest = f.product({atom: power for atom, power in monomial if atom not in exps}, coefficient)
    return rest * f.exp(f.add(atom.argument * f.as_factor(power) for atom, power in exps.items()))


def _expand_logs(term: Formula) -> Formula:
    """Multiply out (k − 1)(log x − log λ), so that equal logs cancel and sums of data are taken once."""
    ((monomial, coefficient),) = term.terms.items()
    sums = [atom for atom, power in monomial if atom.kind is Kind.GROUP and power == 1 and atom.inputs]
    near = [*term.atoms, *(inner for atom in sums for inner in atom.argument.atoms)]
    size = math.prod(len(atom.argument.terms) for atom in sums)
    if not sums or size > _MOST_TERMS or all(atom.kind is not Kind.LOG for atom in near):
        return term
    rest = f.product({atom: power for atom, power in monomial if atom not in sums}, coefficient)
    return f.add(map(_expand_logs, reduce(f.distribute, (atom.argument for atom in sums), rest).parts()))
