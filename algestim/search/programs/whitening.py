"""Coordinates in which the columns of a linear predictor are orthogonal.

In a + b*year + c*year^2 the columns are so nearly parallel that rounding hides the curvature, and a maximum
looks like a ridge. The change of coordinates is made exactly, so a proof in the new ones holds for the old.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from algestim.algebra.atoms import Function
from algestim.algebra.expression import (
    Call,
    Expression,
    atoms,
    call,
    constant,
    fold,
    power,
    symbol,
    symbols,
    term,
    total,
)
from algestim.data.arrays import Floats

# Condition numbers of columns of unit length: below the first, nothing needs mending; above the second, they
# are dependent to within rounding, and the ridge is real.
_HARMLESS, _DEPENDENT = 1e3, 1e14
_NEW = "\0new "


class Whitened(NamedTuple):
    """Each coordinate has the name of a parameter. `values` gives the parameters that differ from theirs."""

    expression: Expression
    values: dict[str, Expression]
    to_coordinates: Floats | None  # a matrix that takes parameters to coordinates, if any differ


def whiten(
    expression: Expression,
    names: Sequence[str],
    held: Collection[str],
    columns: Mapping[str, Floats],
    rows: int,
) -> Whitened:
    """The parameters in `held` stay coordinates. Their columns only lose what the other columns explain."""
    values, to_coordinates = dict[str, Expression](), np.eye(len(names))
    for slopes in _predictors(expression, names) if rows > 1 else ():
        free = [name for name in slopes if name not in held]
        members = free + [name for name in slopes if name in held]
        with np.errstate(all="ignore"):
            design = np.array([np.broadcast_to(slopes[name].evaluate(columns), rows) for name in members]).T
        if not free or (triangle := _triangle(design)) is None:
            continue
        triangle[len(free) :] = np.eye(len(members))[len(free) :]
        places, change = list(map(names.index, members)), np.triu(np.linalg.inv(triangle))
        to_coordinates[np.ix_(places, places)] = triangle
        expression = _changed(expression, members, change, _origins(expression, columns))
        values |= {name: _combination(symbols(members), row) for name, row in zip(free, change, strict=False)}
    return Whitened(expression, values, to_coordinates if values else None)


def _predictors(expression: Expression, names: Sequence[str]) -> list[dict[str, Expression]]:
    """Sets of parameters that occur in the same sums, only times data; with their slopes in the first.

    Those in an angle are left alone, since mixing them would hide the period of a phase.
    """
    calls = [atom for atom in atoms([expression]) if isinstance(atom, Call)]
    sums = [*(part for atom in calls for part in (atom.argument, atom.exponent) if part), expression]
    groups: dict[tuple[int, ...], dict[str, Expression]] = defaultdict(dict)
    angles = [atom.argument for atom in calls if atom.function in (Function.SIN, Function.COS)]
    for name in names:
        if any(name in angle.names for angle in angles):
            continue
        slopes = {place: slope for place, part in enumerate(sums) if (slope := _slope(part, name))}
        if slopes and all(slope.names.isdisjoint(names) for slope in slopes.values()):
            groups[tuple(slopes)][name] = slopes[min(slopes)]
    return [group for group in groups.values() if len(group) > 1]


def _slope(part: Expression, name: str) -> Expression:
    """The terms that have `name` as a factor, divided by it."""
    return Expression(
        {
            tuple((atom, k - (atom == name)) for atom, k in monomial if (atom, k) != (name, 1)): coefficient
            for monomial, coefficient in part.terms.items()
            if any(atom == name for atom, _ in monomial)
        }
    )


def _triangle(design: Floats) -> Floats | None:
    """R with `design` = QR, where Q's entries have a mean square of 1. None if that is no gain."""
    if design.dtype.kind == "c" or len(design) < design.shape[1] or not np.abs(design).max() < 1e150:
        return None
    triangle = np.asarray(np.linalg.qr(design.astype(float) / len(design) ** 0.5, "r"))
    lengths = np.linalg.norm(triangle, axis=0)
    return triangle if lengths.all() and _HARMLESS < np.linalg.cond(triangle / lengths) < _DEPENDENT else None


def _changed(
    expression: Expression, members: list[str], change: Floats, origins: Mapping[str, fmpq]
) -> Expression:
    """Each new column stays in a bracket, so that its cancellation happens once, and not at each point."""

    def regrouped(terms: list[Expression]) -> Expression:
        whole = total(terms)
        slopes = [_slope(whole, name) for name in members]
        rest = Expression({m: c for m, c in whole.terms.items() if dict(m).keys().isdisjoint(members)})
        columns = (_centred(_combination(slopes, column), origins) for column in change.T)
        return total([rest, *(symbol(_NEW + name) * new for name, new in zip(members, columns, strict=True))])

    (changed,) = fold([expression], symbol, constant, call, regrouped, real_power=power)
    return changed.substitute({_NEW + name: symbol(name) for name in members})


def _origins(expression: Expression, columns: Mapping[str, Floats]) -> dict[str, fmpq]:
    """The median of each of its columns that is far from zero."""
    middles = {name: float(np.median(columns[name])) for name in expression.names.intersection(columns)}
    return {
        name: fmpq(*middle.as_integer_ratio())
        for name, middle in middles.items()
        if np.ptp(columns[name]) < abs(middle) / 2
    }


def _centred(part: Expression, origins: Mapping[str, fmpq]) -> Expression:
    """In powers of t − t₀ for each column t with an origin t₀, so that large terms cancel exactly."""
    for name in sorted(part.names.intersection(origins)):
        origin, terms = origins[name], []
        for monomial, coefficient in part.terms.items():
            rest = dict(monomial)
            degree = rest.pop(name) if rest.get(name, 0) > 0 else 0
            for k in range(degree + 1):
                factor = math.comb(degree, k) * origin ** (degree - k)
                terms.append(term(coefficient * factor, rest | ({_NEW: k} if k else {})))
        part = total(terms).substitute({_NEW: symbol(name) - constant(origin)})
    return part


def _combination(parts: Sequence[Expression], weights: Floats) -> Expression:
    return total(part * weight for part, weight in zip(parts, weights.tolist(), strict=True))
