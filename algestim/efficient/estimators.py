"""The two kinds of estimator: a root of estimating equations, and an explicit approximation to one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.evaluation import RANK_TOLERANCE, Array
from algestim.algebra.system import System
from algestim.efficient import selection
from algestim.efficient.equations import Recipe, derive
from algestim.efficient.implicit import Implicit
from algestim.efficient.iteration import Iteration, approximation_order
from algestim.efficient.rational import numeric
from algestim.efficient.selection import Status
from algestim.efficient.submodel import Submodel
from algestim.inference.estimating.solving import Solver
from algestim.roots.evidence import RootBound
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_POLISH_STEPS = 4
_SCALE_BITS = 6  # estimates whose sizes agree within this many powers of two share their probes
_BATCH_ENTRIES = 2**22  # of the largest array made for a batch of points


def batches(model: Submodel, rows: Array) -> Iterator[Array]:
    """Row numbers in pieces small enough for the geometry's arrays."""
    size = max(_BATCH_ENTRIES // max(len(model.data) ** 3, 512), 1)
    return checked(rows[first : first + size] for first in range(0, len(rows), size))


@dataclass
class Draft:
    """The uncorrected estimates of some data sets; `points` is NaN unless `status` is FOUND."""

    points: Array
    status: Array
    ties: Array
    completeness: Array
    candidates: Array  # every admissible root
    owner: Array  # the data set of each
    roots: dict[int, Callable[[], Roots]]

    @classmethod
    def blank(cls, count: int, width: int) -> Draft:
        status = np.full(count, Status.NO_ADMISSIBLE_ROOT)
        empty = np.empty((0, width)), np.empty(0, int)
        return cls(
            np.full((count, width), np.nan), status, np.zeros(count, int), np.full(count, None), *empty, {}
        )

    @property
    def found(self) -> Array:
        return np.flatnonzero(self.status == Status.FOUND)

    def withdraw(self, rows: Array, cause: Status) -> None:
        self.status[rows] = cause
        self.points[rows] = np.nan


class Equations:
    """One recipe's system, with what has been prepared for solving it."""

    def __init__(self, model: Submodel, recipe: Recipe, bound: RootBound | None) -> None:
        self._model = model
        self.system: System = derive(model, recipe)
        self.solver = Solver(self.system, bound=bound)

    @cached_property
    def iteration(self) -> Iteration:
        return Iteration(self._model, self.system)

    def parameters(self, data: Array, sizes: Array) -> Array:
        if self._model.constant in self.system.parameters:
            raise InputError("An estimate needs a number for `c`.")
        if self._model.sample_size not in self.system.parameters:
            return data
        if np.isnan(sizes).any():
            raise InputError("These equations hold the sample size. Pass n.")
        return np.column_stack([data, sizes])


class Library:
    """A model's derived systems, kept so that each is derived and solved for generic data once."""

    def __init__(self, model: Submodel, ml_degree: int | None) -> None:
        self.model, self._ml_degree = model, ml_degree
        self._systems: dict[Recipe, Equations] = {}
        self._probes: dict[int, Array | None] = {}

    def __getitem__(self, recipe: Recipe) -> Equations:
        if recipe not in self._systems:
            bound = None
            if self._ml_degree and (recipe.method, recipe.form) == ("mle", "vector"):
                bound = RootBound.proved(self._ml_degree, "elimination of the model's linear constraints")
            self._systems[recipe] = Equations(self.model, recipe, bound)
        return self._systems[recipe]

    def beaten(self, points: Array, data: Array) -> Array:
        """Whether some probe, a point near the edge of the domain or far away, has a higher likelihood.

        Points of like size share their probes, which depend on that size alone and so not on other data.
        """
        scales = np.frexp(abs(points).max(axis=1))[1] // _SCALE_BITS
        loglik, result = self.model.loglik(points, data), np.empty(len(points), bool)
        for scale in np.unique(scales).tolist():
            if scale not in self._probes:
                anchors = selection.anchors(self.model, 2.0 ** (_SCALE_BITS * (scale + 0.5)))
                self._probes[scale] = selection.edge_probes(self.model, anchors) if len(anchors) else None
            alike = np.flatnonzero(scales == scale)
            if (shared := self._probes[scale]) is not None:
                result[alike] = selection.beaten(shared, data[alike], loglik[alike])
                continue
            # The domain is too thin to be hit at random, so each point is its own anchor.
            for row in checked(alike[:, None]):
                own = selection.edge_probes(self.model, points[row])
                result[row] = selection.beaten(own, data[row], loglik[row])
        return result


@dataclass(frozen=True)
class RootEstimator:
    library: Library
    recipe: Recipe
    may_pivot: bool  # to other coordinates, where the recipe's suit the data badly

    @property
    def method(self) -> str:
        return self.recipe.method

    @property
    def order(self) -> int:
        return 1 if self.method == "first-order" else 2

    @property
    def _chooses_coordinates(self) -> bool:
        """Whether the data show how well the recipe's coordinates suit them."""
        return self.recipe.needs_coordinates and not self.library.model.in_natural

    def _groups(self, data: Array, rows: Array) -> Iterator[tuple[Equations, Array]]:
        """The rows by their system, which for an implicit model can depend on where the data lie."""
        model = self.library.model
        if not (self.may_pivot and self._chooses_coordinates and isinstance(model, Implicit)):
            yield self.library[self.recipe], rows
        elif len(rows):
            places = np.vstack([model.suitable_coordinates(data[piece]) for piece in batches(model, rows)])
            choices, chosen = np.unique(places, axis=0, return_inverse=True)
            for number, choice in enumerate(choices):
                recipe = self.recipe.in_coordinates(tuple(model.unknowns[place] for place in choice))
                yield self.library[recipe], rows[chosen == number]

    def draft(self, data: Array, sizes: Array, options: SolverOptions) -> Draft:
        model = self.library.model
        width = len(model.unknowns)
        draft = Draft.blank(len(data), width)
        possible = model.could_be_mean(data)
        draft.status[~possible] = Status.IMPOSSIBLE_MEAN
        if self.recipe.form.startswith("reduced") and not model.in_natural:
            for piece in batches(model, np.flatnonzero(possible)):
                on_edge = np.isnan(model.metric_at_data(data[piece])[:, 0, 0])
                draft.status[piece[on_edge]] = Status.DATA_ON_EDGE
        if isinstance(model, Implicit) and self._chooses_coordinates and not self.may_pivot:
            for piece in batches(model, np.flatnonzero(draft.status == Status.NO_ADMISSIBLE_ROOT)):
                failing = model.block_quality(data[piece], self.recipe.coordinates) < RANK_TOLERANCE**0.5
                draft.status[piece[failing]] = Status.FAILING_COORDINATES
        for equations, rows in self._groups(data, np.flatnonzero(draft.status == Status.NO_ADMISSIBLE_ROOT)):
            values = equations.parameters(data[rows], sizes[rows])
            real = equations.solver.real_roots(values, options)
            inside = np.zeros(len(real.points), bool)
            for piece in batches(model, np.arange(len(inside))):
                inside[piece] = model.contains(real.points[piece, :width], real.radii[piece, :width])
            draft.candidates = np.vstack([draft.candidates, real.points[inside, :width]])
            draft.owner = np.concatenate([draft.owner, rows[real.owner[inside]]])
            draft.completeness[rows] = real.completeness
            draft.roots |= {int(row): partial(real.roots_of, place) for place, row in enumerate(rows)}
        self._choose(draft, data)
        return draft

    def _choose(self, draft: Draft, data: Array) -> None:
        model, method = self.library.model, self.method
        score = np.empty(len(draft.owner))
        for piece in batches(model, np.arange(len(score))):
            pair = draft.candidates[piece], data[draft.owner[piece]]
            score[piece] = selection.scores(model, *pair, by_likelihood=method in ("mle", "adjusted-score"))
        best, draft.ties = selection.best_of_each(draft.candidates, draft.owner, score, len(data))
        draft.status[best >= 0] = Status.FOUND
        draft.points[best >= 0] = draft.candidates[best[best >= 0]]
        for rows in batches(model, draft.found):
            draft.withdraw(rows[~model.is_regular(draft.points[rows])], Status.SINGULAR)
        for rows in batches(model, draft.found) if method == "mle" else ():
            pair = draft.points[rows], data[rows]
            fails = ~selection.is_local_maximum(model, *pair) | self.library.beaten(*pair)
            draft.withdraw(rows[fails], Status.EDGE)

    def near(self, points: Array, centre: Array, data: Array, sizes: Array) -> Array:
        """The estimates for `data`, which lie close to the means `centre` of `points`."""
        result = np.empty_like(points)
        for equations, rows in self._groups(centre, np.arange(len(points))):
            parameters = equations.parameters(data[rows], sizes[rows])
            result[rows] = equations.iteration.run("newton", points[rows], parameters, _POLISH_STEPS)
        return result


@dataclass(frozen=True)
class ExplicitEstimator:
    """Steps on the likelihood equations, from `initial` or else from the model's starting formula."""

    library: Library
    recipe: Recipe
    method: str
    steps: int
    initial: Array | None = None

    @property
    def order(self) -> int:
        return approximation_order(self.method, self.steps)

    def _start(self) -> Array:
        start = self.library.model.starting_formula()
        if start is None:
            raise InputError(
                "No starting formula was found. State the family with `start`, or pass numbers as `initial`."
            )
        return start

    def formula(self) -> Any:
        return self.library[self.recipe].iteration.formula(self.method, self._start(), self.steps)

    def _run(self, data: Array) -> Array:
        starts = (
            numeric(self._start(), self.library.model.data)(data) if self.initial is None else self.initial
        )
        return self.library[self.recipe].iteration.run(self.method, starts, data, self.steps)

    def draft(self, data: Array, sizes: Array, options: SolverOptions) -> Draft:
        model = self.library.model
        draft = Draft.blank(len(data), len(model.unknowns))
        draft.points, draft.status[:] = self._run(data), Status.FOUND
        draft.withdraw(~model.could_be_mean(data), Status.IMPOSSIBLE_MEAN)
        for rows in batches(model, draft.found):
            inside = model.contains(draft.points[rows])
            draft.withdraw(rows[~inside], Status.LEFT_DOMAIN)
            draft.withdraw(rows[inside][~model.is_regular(draft.points[rows[inside]])], Status.SINGULAR)
        return draft

    def near(self, points: Array, centre: Array, data: Array, sizes: Array) -> Array:
        if self.initial is not None:
            return np.full_like(points, np.nan)  # its bias depends on how the user found the start
        return self._run(data)


Estimator = RootEstimator | ExplicitEstimator
