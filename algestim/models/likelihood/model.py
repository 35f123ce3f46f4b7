"""A likelihood that the user writes."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.data.arrays import Floats
from algestim.data.labels import match_rows
from algestim.inference.model import Fits, fit_each
from algestim.models.likelihood.formula import FormulaModel
from algestim.models.likelihood.reading import (
    check_data,
    read_column,
    read_columns,
    read_parameter_names,
    read_weights,
)
from algestim.models.likelihood.rounding import read_with_twin
from algestim.roots.degrees.degree import Degree
from algestim.roots.options import work_of
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions


class Likelihood(FormulaModel):
    """A log-likelihood that you write for one row of data; it is added over the rows.

    Args:
        loglik: text or a sympy expression in the parameters and the columns. It may hold any powers, and
            functions such as log, exp, sqrt and lgamma. `llf` has the constants that you write.
        parameters: their names, in order.
        data: a DataFrame or a dict of columns.
        where: inequalities, such as "0 < p <= 1". One that names a column holds in every row.
        subject_to: equations, which may be nonlinear, redundant or singular.
        weights: the whole number of observations that each row stands for, or the name of that column.

    The formula's domain goes without saying. The argument of log and lgamma must be positive, that of a root
    or real power not negative, and no denominator zero. Where a logarithm's multiple is zero, its argument
    may be zero too. A column of whole numbers may be the exponent of a negative base. An unbounded parameter
    that is only an angle, as `m` is in cos(x - m), is reported in the turn round zero.

    Only an algebraic likelihood, of rational terms and their logarithms, has `score`, `equations`, `solve`
    and `ml_degree`, and takes `backend`. Inequalities play no part in them. `solve` takes 20,000 paths, and
    fewer beyond about 35 different logarithms and denominators; in one parameter, their degrees may add up to
    5,000. `max_paths` raises both. `ml_degree` counts parameters once if they give the same logarithms and
    rational terms for all data. With no data, the multiples of the logarithms are read as counts.

    A proof by all critical points takes up to 20,000 such terms and 5,000 faces of the region. It reads data
    as the decimals that they print as, and rounds functions of data alone to doubles. The reciprocals of a
    divisor with over 500 values get 50 digits. Data with many digits, or equations that exact algebra cannot
    split within some seconds, can lower its guarantee. If floats in the equations are dependent but for
    rounding, the fit is repeated with them moved, and `InputError` is raised if it differs.

    >>> model = Likelihood("k*log(p) + (n - k)*log(1 - p)", ["p"], {"k": [3, 4], "n": [10, 10]})
    >>> float(model.fit().params["p"])
    0.35
    >>> weibull = Likelihood("log(k/s) + (k - 1)*log(x/s) - (x/s)^k", "k s", {"x": [1, 2, 4, 7]}).fit()
    >>> weibull.params.round(3).tolist(), weibull.optimality.name
    ([1.584, 3.918], 'PROVED')
    """

    title = "Custom likelihood"
    bootstrap_scheme = "resampled from the rows of the data"

    def __init__(
        self,
        loglik: Any,
        parameters: Any,
        data: Any = None,
        where: Any = (),
        subject_to: Any = (),
        *,
        weights: Any = None,
    ) -> None:
        given = dict(read_columns(data))
        self.names = read_parameter_names(parameters, given)
        plain, self._shaken = read_with_twin(loglik, where, subject_to, [*self.names, *given])
        self.expression, self.conditions = plain
        formulas = [self.expression, *(condition.expression for condition in self.conditions)]
        lengths = {len(values) for values in given.values() if np.ndim(values)}
        if len(lengths) > 1 or 0 in lengths:
            raise InputError(f"The columns of data must have one length, above zero, not {sorted(lengths)}.")
        if isinstance(weights, str) and weights not in given:
            raise InputError(f"weights is {weights!r}, but the columns of data are {list(given)[:20]}.")
        used = frozenset[str]().union(*(formula.names for formula in formulas))
        names = [name for name in given if name in used]
        members = [*(given[name] for name in names), given[weights] if isinstance(weights, str) else weights]
        *values, counts = match_rows(members, "The columns of data")
        self.nobs = self.rows = lengths.pop() if lengths else 1
        self.columns = {name: read_column(x, name, self.rows) for name, x in zip(names, values, strict=True)}
        rows = np.arange(self.rows)
        if counts is not None:
            self._weigh(counts := read_weights(counts, self.rows))
            rows = rows[counts > 0]
        for formula in formulas:
            check_data(formula, self.columns, rows)

    def _weigh(self, weights: Floats) -> None:
        """A row of weight zero plays no part, not even in the conditions."""
        kept = weights > 0
        self.columns = {name: values[kept] for name, values in self.columns.items()}
        self.weights, self.rows, self.nobs = weights[kept], int(kept.sum()), int(weights.sum())

    def shaken(self) -> Self | None:
        if self._shaken is None:
            return None
        twin = copy.copy(self)
        twin.expression, twin.conditions = self._shaken
        return twin

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The number of complex critical points on the model for generic data: an int with `evidence`.

        Points at which the constraints or the parametrisation are singular do not count, and parameters that
        give the same distribution count once.
        """
        with work_of(options):
            generic, rng = copy.copy(self), np.random.default_rng(options.get("seed", 0))
            generic.columns = {name: rng.integers(1000, 9000, self.rows) / 10_000 for name in self.columns}
            if self.weights is not None:
                generic.weights = rng.integers(1000, 9000, self.rows).astype(float)
            return generic.root_search().ml_degree(options)

    def scores(self, params: Floats) -> Floats:
        return self.statement.scores(params) if self.rows > 1 else super().scores(params)

    def data_key(self) -> tuple[Any, ...]:
        """The formula does not say which column is the response, so all that both models use must agree."""
        return np.ones(self.rows) if self.weights is None else self.weights, self.columns

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        if self.rows < 2:
            raise NoEstimate(
                "A bootstrap resamples the rows of data, and this likelihood has fewer than two."
            )
        drawn = copy.copy(self)
        if self.weights is None:
            rows = rng.integers(self.rows, size=self.rows)
            drawn.columns = {name: values[rows] for name, values in self.columns.items()}
        else:
            drawn._weigh(rng.multinomial(self.nobs, self.weights / self.nobs).astype(float))
        return drawn

    @classmethod
    def fit_many(cls, datasets: Any, **options: Any) -> Fits:
        """Fit each of several log-likelihoods; or, with `loglik=`, that one on each of several data sets."""
        if "loglik" not in options:
            return super().fit_many(datasets, **options)
        names = [
            name for name in ("loglik", "parameters", "where", "subject_to", "weights") if name in options
        ]
        fixed = {name: options.pop(name) for name in names}
        return fit_each(datasets, lambda tables: (cls(data=data, **fixed) for data in tables), options)
