"""The base of every model, and the ways to fit one or many."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from algestim.data.arrays import parts
from algestim.inference.fit import Fit
from algestim.inference.many import search_models
from algestim.inference.statement import Statement
from algestim.roots.options import SolverOptions, lasting
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Model(Statement):
    """A likelihood with its data. Building one checks the data and solves nothing.

    A subclass sets `title`, `names` and `nobs`, and writes `loglik`, `redraw`, and `objective` or
    `root_search`. `Statement` has the other methods in which a model can state what it knows.
    """

    fit_class: type[Fit] = Fit

    def fit(self, **options: Unpack[SolverOptions]) -> Fit:
        """Find the global maximum likelihood estimate.

        The method is chosen to give the strongest evidence that `effort` affords. No model is refused for its
        number of roots. With `backend`, the likelihood equations go to that engine.

        Returns:
            A `Fit`.
        """
        return self.fit_class(self, self.search_many([self], options)[0], lasting(options))

    @classmethod
    def fit_many(cls, datasets: Iterable[Any], **options: Any) -> Fits:
        """Fit each data set: the constructor's `data`, or its first argument. The others go among `options`.

        `datasets` may also be a dict or a pandas GroupBy, whose keys then label the rows of `to_frame()`.
        """
        accepted = inspect.signature(cls).parameters
        settings = {name: options.pop(name) for name in accepted if name in options}
        return fit_each(datasets, lambda members: cls.build_many(members, settings), options)

    @classmethod
    def build_many(cls, datasets: Iterable[Any], settings: Mapping[str, Any]) -> Iterator[Self]:
        """A model for each data set. Override it where they can share work."""
        build: Any = cls
        first, *others = inspect.signature(cls).parameters
        if first in settings and "data" in others:
            return (build(data=data, **settings) for data in datasets)
        if first in settings:
            raise InputError(f"Each data set is the argument {first!r}, so it cannot be an option too.")
        return (build(data, **settings) for data in datasets)


class Fits(list[Fit]):
    """A list with one `Fit` for each data set, as `fit_many` and `fit_models` return it.

    >>> from algestim.models import CauchyLocation
    >>> CauchyLocation.fit_many({"a": [1, 2, 3], "b": [4, 5, 6]}).to_frame()["mu"].round(6).to_dict()
    {'a': 2.0, 'b': 5.0}
    """

    labels: tuple[str, ...] | None = None

    def to_frame(self) -> pd.DataFrame:
        """A row for each fit: its parameters (NaN without an estimate), `llf` and `outcome`."""
        params = [dict(zip(fit.names, fit.values, strict=True)) if fit.has_estimate else {} for fit in self]
        rest = {"llf": [fit.llf for fit in self], "outcome": [fit.outcome.name for fit in self]}
        return pandas().concat([pandas().DataFrame(part, self.labels) for part in (params, rest)], axis=1)

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.to_frame().to_html(max_rows=20)}</div>'


def fit_each(datasets: Any, build: Callable[[Iterable[Any]], Iterator[Model]], options: Any) -> Fits:
    """Fit the models that `build` makes of some data sets, keeping their labels."""
    labels = None
    if not isinstance(datasets, Iterator):  # a generator's data sets are not all held at once
        datasets, labels = parts(datasets, "datasets")
    models: list[Model] = []
    try:
        for model in build(datasets):
            models.append(model)
    except InputError as error:
        name = repr(labels[len(models)]) if labels else len(models)
        raise InputError(f"Data set {name}: {error}") from error
    fits = fit_models(models, **options)
    fits.labels = labels
    return fits


def fit_models(models: Iterable[Model], **options: Unpack[SolverOptions]) -> Fits:
    """Fit several models that are already built. Those of one class and shape are solved together.

    Args:
        models: any likelihood models.
        **options: the solver options. An `executor` serves this call only, not proofs that are asked for
            later.

    Returns:
        `Fits`, in the order of `models`.

    >>> from algestim.models import CauchyLocation
    >>> fit_models([CauchyLocation([1, 2, 3]), CauchyLocation([7])]).to_frame()["mu"].round(6).tolist()
    [2.0, 7.0]
    """
    models, kept = list(models), lasting(options)
    searches = search_models(models, options)
    return Fits(model.fit_class(model, search, kept) for model, search in zip(models, searches, strict=True))
