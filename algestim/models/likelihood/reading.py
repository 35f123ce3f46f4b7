"""Users' formulas, conditions and columns of data."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.atoms import Function
from algestim.algebra.expression import ONE, Call, Expression, atoms, symbol, term
from algestim.algebra.text.parser import UndeclaredNameError
from algestim.algebra.text.reading import (
    Condition,
    as_list,
    entries,
    read_conditions,
    read_names,
    read_relation,
)
from algestim.data.arrays import Floats, distinct, numbers, vector
from algestim_bridges.errors import InputError, RowError

_RATIONAL = (Function.GROUP, Function.INVERSE)
_OF_POSITIVE = (Function.LOG, Function.POWER, Function.LGAMMA)


def read_parameter_names(parameters: Any, columns: Collection[str]) -> tuple[str, ...]:
    if not (names := read_names(parameters, "parameters")):
        raise InputError("parameters is empty. Name at least one.")
    if shared := set(columns).intersection(names):
        raise InputError(f"{min(shared)!r} is both a parameter and a column of the data. Rename one.")
    return names


def read_formula(
    source: Any, names: Collection[str], functions: Collection[str] = ()
) -> tuple[Expression, list[Condition]]:
    """An expression, in which `pi` is a number unless declared, and the conditions for it to have a value."""
    fixed = {} if "pi" in names or "pi" in functions else {"pi": math.pi}
    if hasattr(source, "free_symbols") and "pi" not in functions:
        import sympy

        source = source.xreplace({sympy.pi: sympy.Rational(repr(math.pi))})
    try:
        relation = read_relation(source, [*names, *fixed], functions, allowed=())
    except UndeclaredNameError as error:
        error.advice = "Add it to `parameters` if it is one."
        raise
    kept = atoms([relation.difference])
    # 0·log p is gone from the expression, but still keeps p from being negative.
    gone = [atom for atom in atoms(relation.calls) if atom not in kept and _is_call(atom, *_OF_POSITIVE)]
    needs = [(atom.argument, ">=") for atom in gone if isinstance(atom, Call) and atom.argument.names]
    needs += [(part, "!=") for part in relation.denominators if not _has_function(part)]
    conditions = [Condition(part.substitute(fixed), sign) for part, sign in needs]
    return relation.difference.substitute(fixed), conditions


def _is_call(atom: str, *functions: Function) -> TypeGuard[Call]:
    return isinstance(atom, Call) and atom.function in functions


def _has_function(expression: Expression) -> bool:
    return any(isinstance(atom, Call) and atom.function not in _RATIONAL for atom in atoms([expression]))


def is_algebraic(loglik: Expression, conditions: Iterable[Condition], parameters: Collection[str]) -> bool:
    """Whether the conditions are rational, and `loglik` adds rational terms and multiples of their logs."""
    fixed, rational, with_logs, other = range(4)
    forms: dict[str, int] = {}

    def form_of(expression: Expression) -> int:
        found = fixed
        for monomial in expression.terms:
            moving = [forms[atom] for atom, power in monomial for _ in range(min(power, 2)) if forms[atom]]
            found = max(
                found, other if with_logs in moving and len(moving) > 1 else max(moving, default=fixed)
            )
        return found

    for atom in atoms([loglik]):
        if not isinstance(atom, Call):
            forms[atom] = rational if atom in parameters else fixed
            continue
        inside = max(form_of(part) for part in (atom.argument, atom.exponent) if part is not None)
        of_rational = {Function.INVERSE: rational, Function.LOG: with_logs}.get(atom.function, other)
        is_plain = inside == fixed or atom.function is Function.GROUP
        forms[atom] = inside if is_plain else of_rational if inside == rational else other
    return form_of(loglik) != other and not any(_has_function(part.expression) for part in conditions)


def check_data(expression: Expression, columns: Mapping[str, Floats], rows: NDArray[np.intp]) -> None:
    """Refuse a row in which a function of the data alone has no value. 0·log 0 is zero.

    `rows` has the number of each in the user's data, from which some may have been dropped.
    """
    calls = [atom for atom in atoms([expression]) if isinstance(atom, Call)]
    fixed = {atom for atom in calls if symbol(atom).names <= set(columns)}.union(columns)
    exponents = [atom.exponent for atom in calls if atom.exponent is not None]
    for part in [*(atom.argument for atom in calls if atom not in fixed), *exponents, expression]:
        for monomial in part.terms:
            if data := {atom: power for atom, power in monomial if atom in fixed}:
                _refuse_rows(term(ONE, data), columns, rows)


def _refuse_rows(part: Expression, columns: Mapping[str, Floats], rows: NDArray[np.intp]) -> None:
    with np.errstate(all="ignore"):
        is_bad = ~np.isfinite(np.atleast_1d(part.evaluate(columns)))
    if is_bad.any():
        fault = f"{part} has no finite value"
        raise RowError(fault, rows[is_bad.argmax()], "") if part.names else InputError(f"{fault}.")


def read_region(
    where: Any, subject_to: Any, names: Collection[str], functions: Collection[str] = ()
) -> list[Condition]:
    conditions = [part for source in as_list(where) for part in read_conditions(source, names, functions)]
    for source in entries(subject_to):
        relation = read_relation(source, names, functions)
        conditions += [
            Condition(relation.difference, "="),
            *(Condition(d, "!=") for d in relation.denominators),
        ]
    return conditions


def read_columns(data: Any) -> Mapping[str, Any]:
    if data is None:
        return {}
    if isinstance(getattr(data, "name", None), str) and np.ndim(data) == 1:
        return {data.name: data}
    if getattr(getattr(data, "dtype", None), "names", None):
        return {name: data[name] for name in data.dtype.names}
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        return {str(name): [row.get(name, math.nan) for row in data] for name in data[0]}
    if not isinstance(data, Mapping) and not hasattr(data, "columns"):
        raise InputError("data must name its columns: give a DataFrame, or a dict such as {'x': values}.")
    labels = distinct((str(label) for label in data), "The columns of data")
    return dict(zip(labels, (data[label] for label in data), strict=True))


def read_column(values: Any, name: str, rows: int) -> Floats:
    what = f"The column {name!r}"
    return vector(values, what).copy() if np.ndim(values) else np.full(rows, numbers(values, what))


def read_weights(values: Any, rows: int) -> Floats:
    """How many observations each row stands for."""
    weights = read_column(values, "weights", rows)
    if len(weights) != rows:
        raise InputError(f"There are {len(weights):,} weights for {rows:,} rows. Give one for each row.")
    if (is_bad := (weights < 0) | (weights != np.rint(weights))).any():
        raise InputError(
            f"weights are frequencies, so they must be whole numbers from 0, but row {is_bad.argmax()} has "
            f"{weights[is_bad.argmax()]:g}. For other weights, multiply the log-likelihood by their column."
        )
    if not weights.any():
        raise InputError("Every weight is zero, so there are no observations.")
    return weights
