"""A likelihood that the user writes."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np

from algestim.algebra.reading import read_names
from algestim.data.arrays import Floats, check_row_order
from algestim.inference.fit import Fits
from algestim.inference.model import fit_each
from algestim.models.likelihood.exact import ExactModel
from algestim.models.likelihood.problem import Problem
from algestim.models.likelihood.reading import read_column, read_columns, read_formula, read_region
from algestim.models.likelihood.terms import gather
from algestim_bridges.errors import InputError, NoEstimate


class Likelihood(ExactModel):
    """A sum of rational terms and multiples of logarithms of rational terms, added over the rows of `data`.

    `loglik` is text or a sympy expression in the `parameters` and the columns of `data`, a DataFrame or
    a dict. `where` holds inequalities and `subject_to` equations; logarithms need positive arguments too.

    >>> model = Likelihood("k*log(p) + (n - k)*log(1 - p)", ["p"], {"k": [3, 4], "n": [10, 10]})
    >>> float(model.fit().params["p"])
    0.35
    """

    title = "Custom likelihood"
    bootstrap_scheme = "resampled from the rows of the data"

    def __init__(
        self, loglik: Any, parameters: Any, data: Any = None, where: Any = (), subject_to: Any = ()
    ) -> None:
        self.names = read_names(parameters, "parameters")
        if not self.names:
            raise InputError("parameters is empty. Name at least one.")
        given = read_columns(data)
        if shared := set(given).intersection(self.names):
            raise InputError(f"{min(shared)!r} is both a parameter and a column of the data. Rename one.")
        known = [*self.names, *given]
        self.expression, self.conditions = read_formula(loglik, known, ("log", "exp"))
        self.conditions += read_region(where, subject_to, known)
        used = self.expression.names.union(*(condition.expression.names for condition in self.conditions))
        lengths = {len(values) for values in given.values() if np.ndim(values)}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError(f"The columns of data must have one length, above zero, not {sorted(lengths)}.")
        check_row_order((given[name] for name in used & set(given)), "The columns of data")
        self.nobs = lengths.pop() if lengths else 1
        self.columns = {
            name: read_column(values, name, self.nobs) for name, values in given.items() if name in used
        }
        first_row = {name: values[:1] for name, values in self.columns.items()}
        # This refuses a formula of another form now, not at the first fit.
        gather(self.expression, self.names, first_row, 1, self.conditions)

    def _gather(self) -> Problem:
        return gather(self.expression, self.names, self.columns, self.nobs, self.conditions)

    def _generic(self, rng: np.random.Generator) -> Self:
        generic = copy.copy(self)
        generic.columns = {name: rng.integers(1000, 9000, self.nobs) / 10_000 for name in self.columns}
        return generic

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        if self.nobs < 2:
            raise NoEstimate(
                "A bootstrap resamples the rows of data, and this likelihood has fewer than two."
            )
        drawn, rows = copy.copy(self), rng.integers(self.nobs, size=self.nobs)
        drawn.columns = {name: values[rows] for name, values in self.columns.items()}
        return drawn

    @classmethod
    def fit_many(cls, datasets: Any, **options: Any) -> Fits:
        """Fit each of several log-likelihoods; or, with `loglik=`, that one on each of several data sets."""
        if "loglik" not in options:
            return super().fit_many(datasets, **options)
        names = [name for name in ("loglik", "parameters", "where", "subject_to") if name in options]
        fixed = {name: options.pop(name) for name in names}
        return fit_each(datasets, lambda tables: (cls(data=data, **fixed) for data in tables), options)
