"""The data of a logistic regression, from arrays or from a formula."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from algestim.data.arrays import Floats, flag, table, vector
from algestim.data.covariates import Covariates, read_covariates
from algestim.data.labels import is_pandas, match_rows
from algestim.data.levels import is_categorical
from algestim.data.missing import complete_rows
from algestim.data.mistakes import EXACT_INTEGERS
from algestim_bridges.errors import InputError, RowError


class Responses(NamedTuple):
    """For each row: its successes out of its trials, and how many such rows it stands for."""

    successes: Floats
    trials: Floats
    weights: Floats


@dataclass(frozen=True)
class Observations:
    responses: Responses
    covariates: Covariates
    new_rows: Callable[[Any], Floats]  # from the user's table to rows like those of `covariates`
    index: Any  # the labels of the rows, if they have any
    dropped: int
    event: str | None = None  # what counts as a success, if the response has labels


def from_arrays(y: Any, X: Any, intercept: bool, weights: Any, trials: Any, missing: str) -> Observations:
    given = match_rows([y, X, weights, trials], "y and the other arguments")
    index = next((member.index for member in given if is_pandas(member)), None)
    (y, X, weights, trials), kept = complete_rows(given, missing)
    if kept is not None:
        index = np.flatnonzero(kept) if index is None else index[kept]
    outcomes = table(np.asarray(y) if is_categorical(y) else y, "y")[0]
    responses = _responses(outcomes, trials, weights, "y")
    covariates = read_covariates(X, len(outcomes), intercept)
    return Observations(
        responses, covariates, covariates.rows_of, index, 0 if kept is None else int((~kept).sum())
    )


def from_formula(
    formula: str, data: Any, intercept: bool, weights: Any, trials: Any, missing: str
) -> Observations:
    from algestim.data.formulas import read_formula
    from algestim.data.formulas.design import INTERCEPT
    from algestim.data.formulas.frame import as_table

    if not flag(intercept, "intercept"):
        raise InputError("To leave the intercept out of a formula, write 'y ~ 0 + x'.")
    data, columns = as_table(data), {}
    for role, values in (("weights", weights), ("trials", trials)):
        if isinstance(values, str):
            columns[role] = values
        elif values is not None:
            values = match_rows([data, values], f"data and {role}")[1]
            if np.shape(values) != (len(data),):
                raise InputError(f"{role} must name a column, or have a value for each of {len(data)} rows.")
            columns[role] = f"({role})"
            data = data.assign(**{columns[role]: values})
    design = read_formula(formula, data, missing=missing, binary=True, also=list(columns.values()))
    if not design.names:
        raise InputError(f"The formula {formula!r} has no coefficients.")
    extra = {role: design.frame.numbers(name) for role, name in columns.items()}
    outcomes = design.response.reshape(len(design.matrix), -1)
    responses = _responses(outcomes, extra.get("trials"), extra.get("weights"), design.response_name)
    intercept = design.names[0] == INTERCEPT
    covariates = Covariates(design.matrix[:, intercept:], design.names, intercept)
    new_rows = partial(_apply, design, intercept)
    event = design.success and f"{design.response_name} is {design.success!r}"
    return Observations(responses, covariates, new_rows, design.frame.index, design.frame.dropped, event)


def _apply(design: Any, intercept: bool, data: Any) -> Floats:
    return np.asarray(design.apply(data)[:, intercept:])


def _responses(outcomes: Floats, trials: Any, weights: Any, name: str) -> Responses:
    """`outcomes` has a column of successes, and may have one of failures."""
    count, width = outcomes.shape
    if width > 2 or (width == 2 and trials is not None):
        raise InputError(f"{name} must be one column; or two, successes and failures, in place of trials.")
    successes, ones = outcomes[:, 0].copy(), np.ones(count)
    if width == 2:
        totals = _frequencies(successes, count, name) + _frequencies(outcomes[:, 1], count, name)
    elif trials is not None:
        totals = _frequencies(trials, count, "trials")
        if len(strays := np.flatnonzero(_frequencies(successes, count, name) > totals)):
            raise RowError(f"{name} has more successes than there are trials,", strays[0], "", "position")
    else:
        totals = ones
        if len(strays := np.flatnonzero((successes != 0) & (successes != 1))):
            fault = f"{name} must hold only 0 and 1, but has {successes[strays[0]]:g}"
            raise RowError(fault, strays[0], "For counts of successes, give trials too.", "position")
    weights = ones if weights is None else _frequencies(weights, count, "weights")
    if not 0 < weights @ totals < EXACT_INTEGERS:
        raise InputError(f"There must be at least 1 trial and fewer than 2^53, not {weights @ totals:g}.")
    return Responses(successes, totals, weights)


def _frequencies(values: Any, count: int, what: str) -> Floats:
    if isinstance(values, str):
        raise InputError(f"{what} can name a column only with a formula. Give the values themselves.")
    array = vector(values, what).copy()
    if len(array) != count:
        raise InputError(f"There are {count} responses but {len(array)} {what}. Give one for each.")
    if len(strays := np.flatnonzero((array < 0) | (array != np.floor(array)))):
        raise InputError(
            f"{what} must count observations, in whole numbers from 0, but has {array[strays[0]]:g} at "
            f"position {strays[0]}."
        )
    return array
