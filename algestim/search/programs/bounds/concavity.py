"""Read off a formula that it is concave on a convex domain, by the rules for composing such functions."""

from __future__ import annotations

from enum import Flag

from algestim.search.programs import formula as f
from algestim.search.programs.compiling.compiler import Compiler
from algestim.search.programs.formula import Atom, Formula, Kind, Power
from algestim.search.programs.region import Region


class Shape(Flag):
    UNKNOWN = 0
    CONVEX = 1
    CONCAVE = 2
    AFFINE = 3


def is_concave(formula: Formula, region: Region, compiler: Compiler) -> bool:
    """In the parameters, or in the reciprocals of its scales. Either way a local maximum is global."""
    if region.denominators:
        return False
    parts = [formula, *region.arguments]
    factors = (factor for monomial in formula.terms for factor in monomial)
    scales = {atom for atom, power in factors if power < 0 and atom.kind is Kind.INPUT and atom.sign}
    forms = [parts, [_inverted(part, scales) for part in parts]] if scales else [parts]
    return any(
        all(Shape.CONCAVE in _shape(_without_cumulants(part, compiler), compiler) for part in form)
        for form in forms
    )


def _inverted(formula: Formula, scales: set[Atom]) -> Formula:
    """With 1/s in place of each of the positive inputs `scales`."""

    def replaced(atom: Atom) -> Formula:
        if not atom.inputs & scales:
            return f.product({atom: 1})
        if atom.kind is Kind.INPUT:
            return f.product({atom: -1})
        if atom.kind is Kind.LOG and atom.argument.as_atom() in scales:
            return -f.product({atom: 1})
        return f.apply(atom.kind, _inverted(atom.argument, scales))

    return formula.rebuilt(lambda atom, power: replaced(atom) ** power)


def _without_cumulants(formula: Formula, compiler: Compiler) -> Formula:
    """Less positive multiples of lgamma(Σ u) - Σ lgamma(u) and of u log v - lgamma(u), for affine u and v.

    Those are concave, since each is minus the cumulant function of an exponential family: Dirichlet's, which
    includes the beta law, and the gamma law.
    """
    affine = [atom for atom in dict.fromkeys(formula.atoms) if atom.kind in (Kind.LGAMMA, Kind.LOG)]
    affine = [atom for atom in affine if atom.inputs and _shape(atom.argument, compiler) is Shape.AFFINE]
    gammas = [atom for atom in affine if atom.kind is Kind.LGAMMA]
    for atom in affine:
        own, multiple = f.product({atom: 1}), formula.multiple_of(atom)
        for other in gammas:
            weight = -formula.multiple_of(other)
            if not weight or weight.inputs or (compiler.values(weight, intervals=True) < 0).any():
                continue
            if atom.kind is Kind.LOG:
                block = f.distribute(other.argument, own) - f.product({other: 1})
                is_there = not (multiple - f.distribute(weight, other.argument)).inputs
            else:
                alike = [each for each in gammas if not formula.multiple_of(each) + weight]
                block = own - f.add(f.product({each: 1}) for each in alike)
                is_there = not (multiple - weight or f.add(each.argument for each in alike) - atom.argument)
            if is_there:
                formula -= f.distribute(weight, block)
                break
    return formula


def _shape(formula: Formula, compiler: Compiler) -> Shape:
    shape = Shape.AFFINE
    for monomial, coefficient in formula.terms.items():
        moving = [(atom, power) for atom, power in monomial if atom.inputs]
        if len(moving) > 1:
            return Shape.UNKNOWN
        if moving and (own := _of_power(*moving[0], compiler)) is not Shape.AFFINE:
            multiple = f.product({atom: power for atom, power in monomial if not atom.inputs}, coefficient)
            low, high = compiler.values(multiple, intervals=True).T
            shape &= own if (low >= 0).all() else ~own if own and (high <= 0).all() else Shape.UNKNOWN
    return shape


def _of_power(atom: Atom, power: Power, compiler: Compiler) -> Shape:
    shape = _of_atom(atom, compiler)
    if power == 1:
        return shape
    if shape is Shape.AFFINE and (f.product({atom: power}).sign and (power > 0 or atom.sign)):
        return Shape.CONCAVE if 0 < power < 1 else Shape.CONVEX
    return Shape.UNKNOWN


def _of_atom(atom: Atom, compiler: Compiler) -> Shape:
    inside = _shape(atom.argument, compiler)
    match atom.kind:
        case Kind.INPUT | Kind.GROUP | Kind.TOTAL:
            return inside
        case Kind.EXP if Shape.CONVEX in inside:
            return Shape.CONVEX
        case Kind.LGAMMA if inside is Shape.AFFINE:
            return Shape.CONVEX
        case Kind.LOG if Shape.CONCAVE in inside:
            return Shape.CONCAVE
        case Kind.LOG if atom.argument.sign and all(
            _is_log_convex(t, compiler) for t in atom.argument.parts()
        ):
            return Shape.CONVEX
    return Shape.UNKNOWN


def _is_log_convex(term: Formula, compiler: Compiler) -> bool:
    (monomial,) = term.terms
    return all(
        atom.kind is Kind.EXP and power > 0 and Shape.CONVEX in _shape(atom.argument, compiler)
        for atom, power in monomial
        if atom.inputs
    )
