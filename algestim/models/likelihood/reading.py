"""Users' formulas, conditions and columns of data."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any, TypeGuard

import numpy as np

from algestim.algebra.atoms import Call, Function, atoms
from algestim.algebra.expression import Expression
from algestim.algebra.reading import Condition, as_list, read_conditions, read_relation
from algestim.data.arrays import Floats, distinct, numbers, vector
from algestim_bridges.errors import InputError


def read_formula(
    source: Any, names: Collection[str], functions: Collection[str] = ()
) -> tuple[Expression, list[Condition]]:
    """An expression, in which `pi` is a number unless declared, and the conditions for it to have a value."""
    fixed = {} if "pi" in names else {"pi": math.pi}
    if hasattr(source, "free_symbols"):
        import sympy

        source = source.xreplace({sympy.pi: sympy.Rational(repr(math.pi))})
    relation = read_relation(source, [*names, *fixed], functions, allowed=())
    kept = {atom.argument for atom in atoms([relation.difference]) if _is_call(atom, Function.LOG)}
    # 0·log p is gone from the expression, but still keeps p from being negative.
    needs = [(part, ">=") for part in relation.logarithms if part not in kept]
    needs += [(part, "!=") for part in relation.denominators]
    conditions = [Condition(part.substitute(fixed), sign) for part, sign in needs if not _has_function(part)]
    return relation.difference.substitute(fixed), conditions


def _is_call(atom: str, *functions: Function) -> TypeGuard[Call]:
    return isinstance(atom, Call) and atom.function in functions


def _has_function(expression: Expression) -> bool:
    return any(_is_call(atom, Function.LOG, Function.EXP) for atom in atoms([expression]))


def read_region(where: Any, subject_to: Any, names: Collection[str]) -> list[Condition]:
    conditions = [condition for source in as_list(where) for condition in read_conditions(source, names)]
    for source in as_list(subject_to):
        relation = read_relation(source, names)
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
