"""Read off a formula that it is concave on a convex domain, by the rules for composing such functions."""

from __future__ import annotations

from enum import Flag

from algestim.search.programs import formula as f
from algestim.search.programs.compiler import Compiler
from algestim.search.programs.formula import Atom, Formula, Kind, Power
from algestim.search.programs.region import Region


class Shape(Flag):
    UNKNOWN = 0
    CONVEX = 1
    CONCAVE = 2
    AFFINE = 3


def is_concave(formula: Formula, region: Region, compiler: Compiler) -> bool:
    parts = [formula, *region.arguments]
    return not region.denominators and all(Shape.CONCAVE in _shape(part, compiler) for part in parts)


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
