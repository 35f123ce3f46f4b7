"""Derivatives of formulas."""

from collections.abc import Sequence

from flint import fmpq

from algestim.search.programs.formula import (
    PI,
    Atom,
    Formula,
    Kind,
    add,
    apply,
    as_factor,
    distribute,
    number,
    product,
    total,
)

_NEXT = {Kind.LGAMMA: Kind.DIGAMMA, Kind.DIGAMMA: Kind.TRIGAMMA}


class Derivative:
    """The derivative in one input.

    `for_edges` writes it so that intervals keep its sign as parameters tend to zero or to infinity: s²/(s² +
    r²) becomes a share between 0 and 1, and x exp(x) one function. That form has no second derivative here.
    """

    def __init__(self, variable: Formula, *, for_edges: bool = False) -> None:
        (self._name,), self._variable, self._for_edges = variable.inputs, variable, for_edges
        self._known: dict[Atom, Formula] = {}

    def __call__(self, formula: Formula) -> Formula:
        parts = []
        for monomial, coefficient in formula.terms.items():
            for atom, power in monomial:
                if self._name in atom.inputs:
                    if atom not in self._known:
                        self._known[atom] = self._of_atom(atom)
                    rest = product(dict(monomial) | {atom: power - 1}, coefficient) * as_factor(power)
                    slope = self._known[atom]
                    parts.append(distribute(rest, slope) if atom.kind is Kind.LOG else rest * slope)
        return add(parts)

    def _of_atom(self, atom: Atom) -> Formula:
        if atom.kind is Kind.INPUT:
            return number(1)
        inside, slope = atom.argument, self(atom.argument)
        match atom.kind:
            case Kind.GROUP:
                return slope
            case Kind.TOTAL:
                return total(slope)
            case Kind.LOG:
                return self._of_shares(inside) if self._for_edges and inside.sign else slope * inside**-1
            case Kind.EXP:
                if self._for_edges and self._variable.sign and not distribute(slope, self._variable) - inside:
                    return apply(Kind.TIMES_EXP, inside) * self._variable**-1
                return product({atom: 1}) * slope
            case Kind.ZERO_POWER:
                return number(0)
            case Kind.SIN:
                return cos(inside) * slope
            case Kind.ATAN:
                return (inside**2 + 1) ** -1 * slope
        return apply(_NEXT[atom.kind], inside) * slope

    def _of_shares(self, summed: Formula) -> Formula:
        """For the log of a sum: each term's share of it, times the derivative of that term's log."""
        parts = []
        for term in summed.parts():
            slope = self(term)
            rate = distribute(slope, term**-1)
            divides = any(power < 0 and not atom.sign for monomial in rate.terms for atom, power in monomial)
            if divides or len(summed.terms) == 1:
                parts.append(slope * summed**-1)
            elif rate:
                parts.append(rate * apply(Kind.SHARE, distribute(summed - term, term**-1)))
        return add(parts)


def cos(angle: Formula) -> Formula:
    return apply(Kind.SIN, angle + PI * number(fmpq(1, 2)))


def expansion(formula: Formula, variables: Sequence[Formula], order: int) -> list[Formula]:
    """The formula, its gradient and the rows of its Hessian up to the diagonal, as far as `order` says."""
    derivatives = [Derivative(variable) for variable in variables]
    gradient = [derivative(formula) for derivative in derivatives] if order else []
    rows = enumerate(gradient if order > 1 else [])
    return [
        formula,
        *gradient,
        *(derivative(slope) for k, slope in rows for derivative in derivatives[: k + 1]),
    ]
