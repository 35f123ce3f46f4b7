"""The parameters of a model: those written, and those that lavaan's `sem` adds by default."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, combinations_with_replacement

import numpy as np

from algestim.data.covariance import SINGULAR, least_correlation
from algestim.data.labels import listed
from algestim.models.gaussian.sem.pattern import FIXED, Pattern
from algestim.models.gaussian.sem.syntax import (
    COVARIES,
    LOADS,
    REGRESSES,
    Definition,
    Relation,
    mistake,
    parse,
)
from algestim_bridges.errors import InputError

_MOST_VARIABLES = 300
_MOST_PARAMETERS = 1000


@dataclass(frozen=True, eq=False)
class Specification:
    """`relations` has a row for each entry of `pattern`. Those among the `covariates` come last."""

    text: str
    observed: tuple[str, ...]
    latent: tuple[str, ...]
    covariates: tuple[str, ...]  # observed variables that only predict: the model is conditional on them
    relations: tuple[Relation, ...]
    definitions: tuple[Definition, ...]
    names: tuple[str, ...]
    pattern: Pattern

    @property
    def variables(self) -> tuple[str, ...]:
        return self.observed + self.latent

    def mistake_at(self, variable: str, problem: str) -> InputError:
        """An error that points at the first use of a variable."""
        uses = (zip((row.left, row.right), row.places, strict=True) for row in self.relations)
        return mistake(self.text, next(at for use in uses for name, at in use if name == variable), problem)


def spelled(relation: Relation) -> str:
    return f"{relation.left}{relation.operator}{relation.right}"


@lru_cache(32)
def specify(text: str) -> Specification:
    written, definitions = parse(text)
    written = _merged(text, written)
    roles = _Roles(written)
    if (count := len(roles.observed) + len(roles.latent)) > _MOST_VARIABLES:
        raise InputError(f"The model has {count:,} variables; the limit is {_MOST_VARIABLES}.")
    if not roles.observed:
        raise InputError("The model has no observed variable. Give its factors columns as indicators.")
    relations = _with_defaults(written, roles)
    # A label that a fixed parameter carries fixes all the others that carry it.
    fixed: dict[str, float] = {}
    for row in relations:
        if row.value is not None and fixed.setdefault(row.label or spelled(row), row.value) != row.value:
            raise mistake(text, row.places[1], f"The label {row.label!r} is fixed at two different values.")
    relations = [row._replace(value=fixed.get(row.label or spelled(row))) for row in relations]
    _check_variances(text, relations)
    names = _distinct(row.label or spelled(row) for row in relations if row.value is None)
    if not 0 < len(names) <= _MOST_PARAMETERS:
        raise InputError(f"The model has {len(names):,} free parameters; it needs 1 to {_MOST_PARAMETERS:,}.")
    pairs = combinations_with_replacement(roles.covariates, 2)
    relations += [Relation(left, COVARIES, right, math.nan) for left, right in pairs]
    pattern = _pattern(relations, roles, names)
    _check_fixed_covariances(pattern, roles.observed + roles.latent)
    return Specification(
        text,
        roles.observed,
        roles.latent,
        roles.covariates,
        tuple(relations),
        tuple(definitions),
        names,
        pattern,
    )


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _without(names: Iterable[str], *others: Iterable[str]) -> tuple[str, ...]:
    excluded = set().union(*others)
    return _distinct(name for name in names if name not in excluded)


class _Roles:
    """The variables by the part that they play, each in lavaan's order."""

    def __init__(self, relations: list[Relation]) -> None:
        def sides(operator: str) -> tuple[list[str], list[str]]:
            rows = [row for row in relations if row.operator == operator]
            return [row.left for row in rows], [row.right for row in rows]

        (factors, indicators), (responses, predictors) = sides(LOADS), sides(REGRESSES)
        covarying = [name for side in sides(COVARIES) for name in side]
        self.latent = _distinct(factors)
        self.observed = _without([*indicators, *responses, *predictors, *covarying], factors)
        self.covariates = _without(predictors, factors, indicators, responses, covarying)
        self.exogenous_factors = _without(factors, indicators, responses)
        outcomes = _without(responses, indicators, predictors)
        self.outcomes = (*(name for name in self.latent if name in outcomes), *_without(outcomes, factors))


def _cell(row: Relation) -> tuple[bool, str, str]:
    """Whether it is a path, and its row and column: the effect comes before the cause."""
    if row.operator == COVARIES:
        return False, min(row.left, row.right), max(row.left, row.right)
    return (True, row.right, row.left) if row.operator == LOADS else (True, row.left, row.right)


def _merged(text: str, relations: list[Relation]) -> list[Relation]:
    """A term may be repeated to give it both a value and a label, as in `NA*x + a*x`."""
    roles = _Roles(relations)
    rank = {name: place for place, name in enumerate(roles.latent + roles.observed)}
    cells: dict[tuple[bool, str, str], Relation] = {}
    for row in relations:
        if row.operator != COVARIES and row.left == row.right:
            raise mistake(text, row.places[1], f"{row.left!r} cannot depend on itself.")
        if row.operator == COVARIES and rank[row.left] > rank[row.right]:
            row = row._replace(left=row.right, right=row.left, places=row.places[::-1])
        if earlier := cells.get(_cell(row)):
            two_values = earlier.value is not None and row.value is not None
            if earlier.operator != row.operator or two_values or (earlier.label and row.label):
                raise mistake(text, max(row.places), f"{spelled(earlier)} is given twice. Leave one out.")
            value = earlier.value if row.value is None else row.value
            row = earlier._replace(value=value, label=earlier.label or row.label)
        cells[_cell(row)] = row
    return list(cells.values())


def _with_defaults(written: list[Relation], roles: _Roles) -> list[Relation]:
    loadings = [row for row in written if row.operator == LOADS]
    markers = {row.left: row for row in reversed(loadings)}
    relations = []
    for row in written:
        if row.value is None:
            relations.append(row._replace(value=1.0) if markers.get(row.left) is row else row)
        else:
            relations.append(row._replace(value=None) if math.isnan(row.value) else row)
    sizes, uses = Counter(row.left for row in loadings), Counter(row.right for row in loadings)
    # A factor's only indicator measures it without error.
    exact = {row.right for row in loadings if sizes[row.left] == uses[row.right] == 1}
    added = [
        Relation(name, COVARIES, name, 0.0 if name in exact else None)
        for name in _without(roles.observed + roles.latent, roles.covariates)
    ]
    for group in (roles.exogenous_factors, roles.outcomes):
        added += [Relation(left, COVARIES, right) for left, right in combinations(group, 2)]
    taken = set(map(_cell, written))
    return relations + [row for row in added if _cell(row) not in taken]


def _check_variances(text: str, relations: list[Relation]) -> None:
    covariances = [row for row in relations if row.operator == COVARIES]
    variances = {row.left: row.value for row in covariances if row.left == row.right}
    for row in covariances:
        if row.left == row.right and (row.value or 0) < 0:
            raise mistake(text, row.places[1], f"The variance of {row.left!r} cannot be negative.")
        for name in (row.left, row.right):
            if variances[name] == 0 and row.value != 0:
                raise InputError(
                    f"The model fixes {name}~~{name} at 0, so {spelled(row)} can only be 0. "
                    f"Write '{row.left} ~~ 0*{row.right}', or free the variance with '{name} ~~ NA*{name}'."
                )


def _check_fixed_covariances(pattern: Pattern, variables: tuple[str, ...]) -> None:
    errors = pattern.matrices(np.where(pattern.is_free, np.nan, pattern.coefficients))[1]
    pairs = np.argwhere(np.abs(np.triu(errors, 1)) > 0).tolist()
    for members in (*pairs, *(sorted(block.order) for block in pattern.blocks)):
        part = errors[np.ix_(members, members)]
        if not np.isnan(part).any() and least_correlation(part) < -SINGULAR:
            raise InputError(
                f"No covariance matrix has the values that the model fixes for "
                f"{listed(variables[member] for member in members)}. Make their covariances smaller."
            )


def _pattern(relations: list[Relation], roles: _Roles, names: tuple[str, ...]) -> Pattern:
    index = {name: place for place, name in enumerate(roles.observed + roles.latent)}
    numbers = {name: place for place, name in enumerate(names)}
    is_path, rows, columns = zip(*map(_cell, relations), strict=True)
    return Pattern(
        observed=len(roles.observed),
        size=len(index),
        is_path=np.array(is_path),
        is_loading=np.array([row.operator == LOADS for row in relations]),
        rows=np.array([index[name] for name in rows]),
        columns=np.array([index[name] for name in columns]),
        parameters=np.array(
            [numbers[row.label or spelled(row)] if row.value is None else FIXED for row in relations]
        ),
        coefficients=np.array([1.0 if row.value is None else row.value for row in relations]),
    )
