"""A mixture of classes, within each of which the items are independent."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats, distinct, is_count, parameters
from algestim.data.categories import Responses, read_responses, recode
from algestim.inference.model import Model
from algestim.models.discrete.latent_class.identification import identifies
from algestim.models.discrete.latent_class.objective import Weights, random_models
from algestim.models.discrete.latent_class.patterns import columns_of, distinct_rows, lay_out
from algestim.models.discrete.tables import TableFit, TableModel, zero_face
from algestim.roots.options import Settings
from algestim.runtime.extras import pandas
from algestim.search.candidates import Candidate, Search, not_identified
from algestim.search.evidence import Rigour, Step, proof_gap
from algestim.search.information import chart_information, flat_direction
from algestim.search.local.ascent import climb
from algestim.search.local.ridges import STARTS, ridge_dimension
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.summary import Table
    from algestim.roots.options import SolverOptions

MOST_ITEMS = 300  # the probability of a row of many more could underflow
MOST_PARAMETERS = 2000  # a Newton step costs their cube
_FLAT = 1e-9  # a curvature this small, beside the others, counts as none


@dataclass(frozen=True, eq=False, repr=False)
class LatentClassFit(TableFit):
    model: LatentClass

    @property
    def class_probabilities(self) -> pd.DataFrame:
        """The probability of each class for each row of the data."""
        return self.model.predict(self.values)

    @property
    def response_probabilities(self) -> pd.DataFrame:
        """A row for each level of each item, and a column for each class."""
        return self.model.response_probabilities(self.values)


class LatentClass(TableModel):
    """Each row belongs to one unseen class, which gives the probabilities of its independent responses.

    Args:
        data: a DataFrame with a categorical column for each item; or counts, as a Series with a MultiIndex or
            an array with an axis for each item. An array with two axes is read as rows. A missing value is an
            error: drop its row, or make it a level.
        classes: their number. It may be refused although the table has more cells than the model has
            parameters, as for three classes on four binary items.
        weights: how many observations each row stands for, or the name of the column that says so. A column
            called `count` or `freq` is found by itself if the rows all differ.

    The parameters are the shares `share1`, `share2` ..., largest first, and then for each class the
    probability of each level of each item, such as `p1_cough_yes`. `fit.predict()` gives each row's class
    probabilities, and `fit.response_probabilities` the estimates as a table. `llf` has no multinomial
    coefficient, as in poLCA.

    The outcome is NOT_IDENTIFIED if fewer classes fit just as well. A rival's classes are numbered to
    resemble the estimate's. Poorly separated classes can trade places along a profile, and the interval then
    covers both.

    >>> counts = np.array([[[40, 9], [8, 7]], [[10, 6], [7, 33]]])
    >>> LatentClass(counts, 2).fit().params.iloc[:2].round(2).tolist()
    [0.58, 0.42]
    """

    fit_class = LatentClassFit

    def __init__(self, data: Any, classes: int = 2, *, weights: Any = None) -> None:
        responses = read_responses(data, weights)
        self.sizes = tuple(map(len, responses.levels))
        _check_size(responses, classes)
        self.classes = int(classes)
        self.title = f"Latent class model with {classes} class{'es' * (classes > 1)}"
        self.levels = [(item, level) for item, each in zip(*responses[2:4], strict=True) for level in each]
        numbers = range(1, self.classes + 1)
        chances = (f"p{c}_{item}_{level}" for c in numbers for item, level in self.levels)
        self.names = distinct([*(f"share{c}" for c in numbers), *chances], "The names of the parameters")
        self._take(responses)

    def _take(self, responses: Responses) -> None:
        self.responses, self.nobs = responses, round(responses.weights.sum())
        seen = responses.weights > 0
        self._codes, places = distinct_rows(responses.codes[seen])
        self._patterns = lay_out(
            self._codes, np.bincount(places, responses.weights[seen]).astype(float), self.sizes
        )

    def _with_responses(self, responses: Responses) -> Self:
        other = copy.copy(self)
        other._take(responses)
        return other

    def _array(self, params: Floats) -> Floats:
        """A row for each class: its share, then its probabilities."""
        return np.column_stack([params[: self.classes], params[self.classes :].reshape(self.classes, -1)])

    def _posterior(self, params: Floats, codes: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """The log-probability of each row, and the probabilities of the classes given it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(self._array(params)).T
            joint = sum(logs[column] for column in columns_of(codes, self.sizes).T)
            totals = np.logaddexp.reduce(joint, axis=1)
            return totals, np.exp(joint - totals[:, None])

    def loglik(self, params: Any) -> float:
        params = parameters(params, self.names)
        sums = np.add.reduceat(params, np.cumsum([0, self.classes, *self.sizes * self.classes][:-1]))
        if not ((params >= 0).all() and np.abs(sums - 1).max() < 1e-8):
            return -math.inf
        return float(self._patterns.counts @ self._posterior(params, self._codes)[0])

    def objective(self) -> Weights:
        return Weights(self._patterns, self.classes, self.names, by_size=True)

    def search_special(self, options: SolverOptions) -> Search | None:
        if self.classes > 1:
            return None
        columns = columns_of(self._codes, self.sizes)
        counts = np.repeat(self._patterns.counts, columns.shape[1])
        params = np.bincount(columns.ravel(), counts, len(self.names)) / self.nobs
        best = Candidate(
            params, self.loglik(params), face=zero_face(self.names, params == 0), kind=Kind.MAXIMUM
        )
        reason = "With one class the items are independent, so their margins give the estimate."
        return Search(
            [best], [Step(Rigour.PROOF, reason)], unrivalled=True, scope="that have this closed form"
        )

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """A table that fewer classes fit as well, or that is too sparse, leaves the likelihood flat."""
        if (best := search.best) is None:
            return search
        information = chart_information(*self.chart(best.params))
        has_empty_class = self.nobs * best.params[self.classes - 1] < _FLAT
        if not has_empty_class and (information is None or flat_direction(information.matrix, _FLAT) is None):
            return replace(search, candidates=[self._like(mode, best) for mode in search.candidates])
        return not_identified(
            "The likelihood is flat at the best point found: these data do not tell "
            f"{self.classes} classes apart. Use fewer.",
            supremum=best.loglik,
            rigour=Rigour.GAP,
        )

    def dimension_of_maxima(self, height: float, options: SolverOptions) -> int | None:
        """If fewer classes fit as well, the largest set of maxima may be where one class is empty.

        Random climbs seldom end there, so some start from the smaller model's modes.
        """
        objective, settings = self.objective(), Settings.read(options)
        fewer = Weights(self._patterns, self.classes - 1, self.names, by_size=True)
        rng = np.random.default_rng(settings.seed)
        empty = random_models(self._patterns, 1, STARTS, rng)[:, 0]
        empty[:, 0] = 0
        starts = np.hstack([climb(fewer, fewer.approach(fewer.starts(STARTS, rng))).points, empty])
        starts = np.vstack([starts, objective.approach(objective.starts(STARTS, rng))])
        return ridge_dimension(objective, height, settings.seed, settings.effort, starts=starts)

    def _like(self, mode: Candidate, best: Candidate) -> Candidate:
        """A rival with its classes in the order of the best mode's, so that only real differences show."""
        if mode.loglik > best.loglik - proof_gap(best.loglik):  # a tie may become the estimate
            return mode
        params = self.aligned(mode.params, best.params)
        return replace(mode, params=params, face=zero_face(self.names, params == 0))

    def chart(self, params: Floats) -> tuple[Weights, Floats]:
        return Weights(self._patterns, self.classes, self.names, by_size=False), self._array(params).ravel()

    @property
    def cell_count(self) -> int:
        return math.prod(self.sizes)

    @property
    def df_model(self) -> int:
        return self.classes * (1 + sum(self.sizes) - len(self.sizes)) - 1

    def data_key(self) -> tuple[Any, ...]:
        return self._codes, self._patterns.counts

    def scores(self, params: Floats) -> Floats:
        columns, chances = columns_of(self._codes, self.sizes), self._posterior(params, self._codes)[1]
        has = np.zeros((len(columns), 1 + len(self.levels)))
        np.put_along_axis(has, columns, np.sqrt(self._patterns.counts)[:, None], axis=1)
        counts = np.column_stack(
            [has[:, :1] * chances, (chances[:, :, None] * has[:, None, 1:]).reshape(len(has), -1)]
        )
        return np.asarray(counts / np.where(params > 0, params, 1))

    def aligned(self, params: Floats, reference: Floats) -> Floats:
        from scipy.optimize import linear_sum_assignment

        mine, theirs = self._array(params), self._array(reference)
        mine = mine[linear_sum_assignment(((theirs[:, None] - mine) ** 2).sum(axis=2))[1]]
        return np.concatenate([mine[:, 0], mine[:, 1:].ravel()])

    def on_data_of(self, other: LatentClass) -> Self:
        return self._with_responses(other.responses)

    def is_regular_within(self, smaller: Model) -> bool:
        return False

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        """Split the counts item by item, so that the work grows with the patterns and not with `nobs`."""
        array, start = self._array(params), 1
        counts = rng.multinomial(self.nobs, array[:, 0] / array[:, 0].sum())
        rows = np.arange(self.classes)[:, None]
        for size in self.sizes:
            chances = array[rows[:, 0], start : start + size]
            split = rng.multinomial(counts, chances / chances.sum(axis=1, keepdims=True))
            parents, levels = np.nonzero(split)
            rows, counts = np.column_stack([rows[parents], levels]), split[parents, levels]
            start += size
        return self._with_responses(
            self.responses._replace(codes=rows[:, 1:], weights=counts.astype(float), rows=None)
        )

    def _class_names(self) -> list[str]:
        return [f"class{c + 1}" for c in range(self.classes)]

    def predict(self, params: Floats, data: Any = None) -> pd.DataFrame:
        """The probability of each class for each row; NaN for a row that no class can give."""
        codes, rows = (
            (self.responses.codes, self.responses.rows) if data is None else recode(data, self.responses)
        )
        return pandas().DataFrame(self._posterior(params, codes)[1], rows, self._class_names())

    def response_probabilities(self, params: Floats) -> pd.DataFrame:
        index = pandas().MultiIndex.from_tuples(self.levels, names=["item", "level"])
        return pandas().DataFrame(self._array(params)[:, 1:].T, index, self._class_names())

    def observed_and_fitted(self, params: Floats) -> tuple[Floats, Floats]:
        return self._patterns.counts, self.nobs * np.exp(self._posterior(params, self._codes)[0])

    def describe_fit(self, fit: Any) -> list[str | Table]:
        array = self._array(fit.values)
        labels = ["share", *(f"{item} = {level}" for item, level in self.levels)]
        rows = [[label, *(f"{p:.3f}" for p in row)] for label, row in zip(labels, array.T, strict=True)]
        return [[["", *self._class_names()], *rows], self.describe_misfit(fit)]


def _check_size(responses: Responses, classes: Any) -> None:
    sizes = tuple(map(len, responses.levels))
    if not is_count(classes, 2**62):
        raise InputError(f"classes must be a whole number from 1 up, not {classes!r}.")
    for item, levels in zip(responses.variables, responses.levels, strict=True):
        if len(levels) == 1:
            raise InputError(f"The item {item!r} is always {levels[0]!r}, so it tells nothing. Leave it out.")
        if len(levels) == responses.weights.sum() > 10:
            raise InputError(f"The column {item!r} differs in every row, so it is no item. Leave it out.")
    if len(sizes) > MOST_ITEMS:
        raise InputError(f"There are {len(sizes):,} items, and the limit is {MOST_ITEMS}.")
    most = min(int(classes), math.prod(sizes) // (1 + sum(sizes) - len(sizes)))
    if (size := most * (1 + sum(sizes))) > MOST_PARAMETERS:
        raise InputError(
            f"This model has {size:,} parameters or more, and the limit is {MOST_PARAMETERS:,}. Use fewer "
            "classes or items, or merge levels."
        )
    while not identifies(sizes, most):
        most -= 1
    if most < classes:
        advice = (
            "For two items, use LowRankTable." if len(sizes) == 2 else "Use fewer classes, or more items."
        )
        raise InputError(
            f"A table of {' × '.join(map(str, sizes))} levels can identify at most {most} "
            f"class{'es' * (most > 1)}, not {classes:,}: many parameters would fit equally well. {advice}"
        )
