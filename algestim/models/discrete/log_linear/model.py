"""Log-linear models for a table of counts."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from algestim.data.arrays import Floats, is_count, parameters, table
from algestim.data.categories import MOST_CELLS, MultiwayTable, read_cells, read_multiway_table
from algestim.data.counts import draw_counts
from algestim.data.labels import listed
from algestim.inference.model import Model
from algestim.inference.profiles.intervals import Intervals, cut_off
from algestim.models.discrete.log_linear.design import from_matrix, hierarchical
from algestim.models.discrete.log_linear.empty_cells import upper_end
from algestim.models.discrete.log_linear.faces import Face, find_face
from algestim.models.discrete.log_linear.likelihood import Coefficients, table_loglik
from algestim.models.discrete.tables import TableFit, TableModel, cell_names, zero_face
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Remark
from algestim.roots.options import is_native, work_of
from algestim.runtime.deadline import check
from algestim.runtime.extras import pandas
from algestim.search.candidates import Candidate, Search, known
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.local.ascent import climb
from algestim.search.objective import MOST_CHARTED
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.algebra.system import System
    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions
    from algestim.search.information import Information


@dataclass(frozen=True, eq=False, repr=False)
class LogLinearFit(TableFit):
    """A fit whose profile intervals include the cells that are fitted as zero."""

    model: LogLinear
    _upper_ends: dict[tuple[int, float], float] = field(default_factory=dict)  # by cell and alpha

    def intervals(self, alpha: float = 0.05, method: str | None = None) -> Intervals:
        found = super().intervals(alpha, method)
        pieces, zeros = list(found.pieces), np.flatnonzero((self.values == 0) & found.is_profile).tolist()
        with work_of(self.options) as work:
            for done, cell in enumerate(zeros):
                work.report("Profiling", done, len(zeros))
                pieces[cell] = self.conf_set(cell, alpha)
        return found._replace(pieces=pieces)

    def conf_set(self, name: str | int, alpha: float = 0.05) -> list[tuple[float, float]]:
        """The profile confidence set of one cell's probability, as a list of (low, high)."""
        if self.values[cell := self.position(name)] > 0:
            return super().conf_set(name, alpha)
        if (cell, alpha) not in self._upper_ends:
            cut = cut_off(self, alpha)
            self._upper_ends[cell, alpha] = upper_end(self.model.design, self.model.counts, cell, cut)
        return [(0.0, self._upper_ends[cell, alpha])]


class LogLinear(TableModel):
    """The logarithms of the cell probabilities are sums of effects, or limits of such sums.

    Args:
        counts: an array with an axis for each variable; a Series with a MultiIndex, or a crosstab; or a
            DataFrame of rows with a column for each variable.
        margins: the highest interactions of a hierarchical model, as tuples of axes or of names; or a
            formula such as "a*b + c".
        design: in place of `margins`, a matrix with a row for each cell. A constant column is added, and
            dependent columns do no harm. To leave out cells that cannot occur, give a list of the other
            counts with their rows.
        weights: for rows, how many observations each stands for, or the name of the column that says so.

    The parameters are the cell probabilities, with the last variable changing fastest. `llf` includes the
    multinomial coefficient. A fit also has `fittedvalues`, `resid`, `deviance`, `chi2` and `pvalue`, and
    `df`, which allows for cells fitted as zero. Such a cell has no standard error, and makes `lr_test` use
    the bootstrap. `aic` and `bic` count all coefficients, as R's `glm` does.

    The limits are 2,000 coefficients, and 20 million for the cells times the coefficients. `solve` and
    `ml_degree` take 256 cells.

    >>> counts = [[[0, 5], [6, 9]], [[7, 4], [8, 0]]]
    >>> fit = LogLinear(counts, [(0, 1), (0, 2), (1, 2)]).fit()
    >>> fit.outcome.name, fit.optimality.name, fit.df
    ('BOUNDARY', 'PROVED', 0)
    """

    fit_class = LogLinearFit

    def __init__(self, counts: Any, margins: Any = None, *, design: Any = None, weights: Any = None) -> None:
        if (margins is None) == (design is None):
            raise InputError("Give either margins, such as [(0, 1), (2,)], or a design matrix.")
        if design is None:
            margins = _read_margins(margins)
            named = {axis for margin in margins for axis in margin if isinstance(axis, str)}
            self.table = read_multiway_table(counts, named, weights)
            _check_cells(self.table.counts.size)
            axes = [tuple({_axis(each, self.table): None for each in margin}) for margin in margins]
            self.design = hierarchical(self.table.counts.shape, axes)
            variables = self.table.variables or tuple(map(str, range(self.table.counts.ndim)))
            terms = " ".join(f"[{', '.join(variables[axis] for axis in margin)}]" for margin in axes)
            self.title = f"Log-linear model {terms}".strip()
        else:
            if weights is not None:
                raise InputError("With a design, give a count for each of its rows, and no weights.")
            self.table, design = read_cells(counts, design)
            _check_cells(cells := self.table.counts.size)
            if len(matrix := table(design, "design")[0]) != cells:
                raise InputError(
                    f"design has {len(matrix):,} rows, and needs one for each of the {cells:,} cells."
                )
            self.design, self.title = from_matrix(matrix), "Log-linear model"
        self.names = cell_names(self.table.counts.shape, self.table.levels)
        self.counts, self.nobs = self.table.counts.ravel(), round(self.table.counts.sum())

    def _with_counts(self, counts: Floats) -> Self:
        other = copy.copy(self)
        other.table = self.table._replace(counts=counts.reshape(self.table.counts.shape))
        other.counts, other.nobs = counts, round(counts.sum())
        vars(other).pop("_face", None)
        return other

    @cached_property
    def _face(self) -> Face:
        return find_face(self.design, self.counts)

    def objective(self) -> Coefficients:
        cells, columns, _ = self._face
        return Coefficients(self.design.values[cells][:, columns], self.counts, cells)

    def loglik(self, params: Any) -> float:
        """The probabilities must be log-linear on their cells, and those must form a face of the model."""
        chances = parameters(params, self.names)
        if not ((chances >= 0).all() and abs(chances.sum() - 1) < 1e-8):
            return -math.inf
        rows, logs = self.design.values[chances > 0], np.log(chances[chances > 0])
        if np.abs(rows @ np.linalg.lstsq(rows, logs)[0] - logs).max() > 1e-6:
            return -math.inf
        if (find_face(self.design, chances).cells != (chances > 0)).any():
            return -math.inf
        return table_loglik(self.counts, chances)

    def search_special(self, options: SolverOptions) -> Search:
        """The likelihood is concave, so one climb finds the maximum. An engine only lists the roots."""
        with work_of(options):
            objective = self.objective()
            point = climb(objective, objective.guesses()).points[0]
            check()
        params = objective.params(point[None])[0]
        loglik = table_loglik(self.counts, params)
        face = zero_face(self.names, ~self._face.cells)
        information = partial(self.information, params)  # which, unlike the default, needs no chart
        best = Candidate(params, loglik, face=face, kind=Kind.MAXIMUM, information=information)
        with np.errstate(all="ignore"):
            is_proved = self._face.is_proved and objective.shortfall(point) <= proof_gap(loglik)
        reason = (
            "The likelihood is concave, and bounds on the rounding prove that its maximum is here."
            if is_proved
            else "The likelihood is concave, but rounding leaves the place of its maximum unproved."
        )
        if face and is_proved:
            reason += " Every table with the observed margins is zero in the cells that are fitted as zero."
        claim = Rigour.PROOF if is_proved else Rigour.FLOATING_POINT
        roots = None if is_native(options) else known(self.solve(**options))
        return Search(
            [best], [Step(claim, reason)], unrivalled=True, roots=roots, scope="with no negative probability"
        )

    def information(self, params: Floats) -> Information:
        return self.objective().information(params)

    def chart(self, params: Floats) -> tuple[Coefficients, Floats] | None:
        """The coefficients for the cells that are not fitted as zero; None if they have no freedom left."""
        objective = self.objective()
        if len(objective.lower) == 1 <= self.df_model or self.df_model > MOST_CHARTED:
            return None
        logs = np.log(self.nobs * params[objective.cells])
        return objective, np.linalg.lstsq(objective.columns, logs)[0].astype(float)

    @property
    def cell_count(self) -> int:
        return len(self.counts)

    @property
    def df_model(self) -> int:
        return int(self.design.values.shape[1]) - 1

    def residual_df(self) -> int:
        return int(self._face.cells.sum()) - len(self._face.columns)

    def observed_and_fitted(self, params: Floats) -> tuple[Floats, Floats]:
        return self.counts, self.nobs * params

    def data_key(self) -> tuple[Any, ...]:
        return (self.counts,)

    def on_data_of(self, other: LogLinear) -> Self:
        return self._with_counts(other.counts)

    def is_regular_within(self, smaller: Model) -> bool:
        """Cells that are fitted as zero take degrees of freedom from the test."""
        return bool(self._face.cells.all())

    def scores(self, params: Floats) -> Floats:
        return np.diag(np.sqrt(self.counts) / np.where(params > 0, params, 1))[self.counts > 0]

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self._with_counts(draw_counts(self.nobs, params, rng))

    def _labelled(self, values: Floats) -> Any:
        counts, variables, levels = self.table
        if levels is None:
            return values.reshape(counts.shape)
        return pandas().Series(values, pandas().MultiIndex.from_product(levels, names=variables))

    def fittedvalues(self, params: Floats) -> Any:
        """The expected counts: an array like the table, or a Series if its cells have labels."""
        return self._labelled(self.nobs * params)

    def resid(self, params: Floats) -> Any:
        return self._labelled(self.counts - self.nobs * params)

    def predict(self, params: Floats, data: Any = None) -> Any:
        """A row for each cell, with its levels, its count and its expected count."""
        if data is not None:
            raise InputError(
                "A log-linear model predicts the counts of its own cells, and takes no new rows."
            )
        counts, variables, levels = self.table
        cells = pandas().MultiIndex.from_product(levels or [range(1, size + 1) for size in counts.shape])
        frame = cells.to_frame(False, variables or [f"x{k + 1}" for k in range(counts.ndim)])
        return pandas().concat(
            [frame, pandas().DataFrame({"observed": self.counts, "predicted": self.nobs * params})], axis=1
        )

    def equations(self) -> System:
        from algestim.models.discrete.log_linear import toric

        unknowns = cell_names(self.table.counts.shape)
        return toric.likelihood_equations(self.design, list(map(int, self.counts)), unknowns)

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        """The number of complex critical points for generic counts, with its `evidence`."""
        from algestim.models.discrete.log_linear import toric
        from algestim.roots.degrees.models import ml_degree

        if not self.df_model:
            return Degree(1, [Remark("The model holds only the uniform table.")])
        return ml_degree(image=toric.monomials(self.design), **options)

    def describe_fit(self, fit: Any) -> list[str | Table]:
        text = self.describe_misfit(fit)
        if fit.df != (usual := super().residual_df()):
            text += f" The usual count, {usual:,}, overlooks the cells fitted as zero."
        if self.table.variables and self.table.levels and len(self.table.variables) > 1:
            text += (
                f" Each p is a cell's probability, named by its levels of {', '.join(self.table.variables)}."
            )
        return [text]


def _check_cells(cells: int) -> None:
    if not 2 <= cells <= MOST_CELLS:
        raise InputError(f"The table must have from 2 to {MOST_CELLS:,} cells, not {cells:,}.")


def _read_margins(margins: Any) -> list[list[Any]]:
    """A lone axis or name stands for a margin of one variable."""
    if isinstance(margins, str):
        from algestim.data.formulas.terms import highest_terms

        return highest_terms(margins)
    if not isinstance(margins, Iterable):
        raise InputError(
            f"margins must list tuples of axes or names, such as [(0, 1), (2,)], not {margins!r}."
        )
    return [
        [each] if isinstance(each, str) or not isinstance(each, Iterable) else list(each) for each in margins
    ]


def _axis(variable: Any, counts: MultiwayTable) -> int:
    names, axes = counts.variables or (), counts.counts.ndim
    if isinstance(variable, str) and variable in names:
        return names.index(variable)
    if isinstance(variable, int | np.integer) and type(variable) is not bool and is_count(variable + 1, axes):
        return int(variable)
    known = f", and its variables are {listed(names)}" if names else ""
    raise InputError(f"A margin holds {variable!r}, but the table's axes are 0 to {axes - 1}{known}.")
