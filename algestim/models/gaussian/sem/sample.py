"""The data of structural equations: the columns that a model names, and draws from a fitted model."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from algestim.data.arrays import Floats, table
from algestim.data.covariance import Covariance, wishart
from algestim.data.labels import is_frame, listed, match_rows
from algestim.models.gaussian.sem.pattern import Mask
from algestim.models.gaussian.sem.specification import Specification
from algestim.models.gaussian.sem.syntax import writable
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError


def read_sample(specification: Specification, data: Any) -> tuple[Covariance, Floats | None]:
    """The moments of the observed variables, in the model's order, and the rows if they are given."""
    names, rows = specification.observed, None
    if isinstance(data, Mapping):
        keys = list(data)
        columns = match_rows([data[keys[place]] for place in _places(specification, keys)], "The columns")
        parts = [
            table(column, f"The column {name!r}")[0] for name, column in zip(names, columns, strict=True)
        ]
        if len(shapes := {part.shape for part in parts}) > 1 or parts[0].shape[1] > 1:
            raise InputError(
                f"Each column must be a list of one length, but their shapes are {sorted(shapes)}."
            )
        if len(keys) - len(parts[0]) in (0, 1):
            _refuse_matrix(pandas().DataFrame({key: pandas().Series(data[key]) for key in keys}))
        data = pandas().DataFrame(np.hstack(parts), columns=names)
    if isinstance(data, Covariance):
        places = _places(specification, data.labels or range(len(data.S)))
        moments = Covariance(data.S[np.ix_(places, places)], data.n, names)
    else:
        frame = data if is_frame(data) else pandas().DataFrame(table(data, "data")[0])
        if frame.shape[1] - len(frame) in (0, 1):
            _refuse_matrix(frame)
        chosen = frame.iloc[:, _places(specification, frame.columns)].set_axis(names, axis=1)
        # A column that the model names is a variable, even if it counts up like the years.
        chosen = chosen.astype(dict.fromkeys(chosen.select_dtypes("integer"), float))
        moments, rows = Covariance.of(chosen), chosen.to_numpy(float, copy=True)
    _check_regular(moments)
    return moments, rows


def _refuse_matrix(frame: Any) -> None:
    """Once columns are chosen, a covariance matrix would no longer look like one."""
    from algestim.data.mistakes import is_covariance_matrix

    numeric = frame.select_dtypes("number")
    if numeric.size and is_covariance_matrix(numeric, numeric.to_numpy(float, na_value=np.nan)):
        Covariance.of(numeric)


def _places(specification: Specification, labels: Any) -> list[int]:
    """Columns without labels are called x1, x2, …"""
    labels = list(labels)
    names = (
        [f"x{place + 1}" for place in labels]
        if labels == list(range(len(labels)))
        else writable(list(map(str, labels)))
    )
    for name in specification.observed:
        if names.count(name) > 1:
            raise InputError(f"The data have two columns called {name!r}. Rename one.")
        if name not in names:
            known = {other.casefold(): other for other in (*names, *specification.latent)}
            like = get_close_matches(name.casefold(), known, 1)
            hint = f"Did you mean {known[like[0]]!r}?" if like else f"The columns are {listed(names)}."
            problem = f"{name!r} is not a column of the data, and no =~ makes it a factor. {hint}"
            raise specification.mistake_at(name, problem)
    return [names.index(name) for name in specification.observed]


def _check_regular(moments: Covariance) -> None:
    size = len(moments.S)
    if moments.singular and moments.n <= size:
        raise InputError(
            f"The covariance matrix is singular, since {size} variables need more than {moments.n} rows."
        )
    if moments.singular:
        deviations = np.sqrt(moments.S.diagonal())
        relation = np.linalg.eigh(moments.S / deviations / deviations[:, None])[1][:, 0]
        involved = listed(np.array(moments.labels)[np.abs(relation) > 1e-6])
        raise InputError(
            f"The covariance matrix is singular: the columns {involved} are linearly dependent. "
            "Leave one of them out of the model."
        )


def redraw_given(moments: Covariance, sigma: Floats, given: Mask, rng: np.random.Generator) -> Covariance:
    """The moments of normal rows with covariance `sigma`, in which the `given` columns keep their values."""
    order, count = np.argsort(~given, kind="stable"), int(given.sum())
    size, back = len(order), np.argsort(order)
    # The errors, regressed on the covariates, split into normal coefficients and a Wishart remainder.
    white = np.vstack([np.eye(count), rng.standard_normal((size - count, count)) / moments.n**0.5])
    white = white @ white.T
    white[count:, count:] += wishart(np.array([moments.n - 1.0 - count]), size - count, rng)[0] / moments.n
    factor = np.linalg.cholesky(sigma[np.ix_(order, order)])[back]
    return Covariance(factor @ white @ factor.T, moments.n, moments.labels)
