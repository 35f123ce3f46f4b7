"""Fit many data sets at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, Unpack

from algestim.data.arrays import parts
from algestim.roots.options import SolverOptions, lasting, work_of
from algestim.runtime.extras import pandas
from algestim.runtime.work import Work
from algestim.search.candidates import Search
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.fit import Fit
    from algestim.inference.model import Model

_FEWEST_CHUNKS = 32
_LARGEST_CHUNK = 250  # data sets


class Fits(list["Fit"]):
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
    models = list(models)
    batches = defaultdict(list)
    for position, model in enumerate(models):
        batches[type(model)].append(position)
    searches: dict[int, Search] = {}
    with work_of(options) as work:
        for kind, positions in batches.items():
            batch = [models[position] for position in positions]
            if work.executor is None or _spread_own_work(batch, options):
                found = kind.search_many(batch, options)
            else:
                found = _search_elsewhere(batch, work, options)
            searches.update(zip(positions, found, strict=True))
    kept = lasting(options)
    return Fits(model.fit_class(model, searches[position], kept) for position, model in enumerate(models))


def _spread_own_work(models: list[Model], options: SolverOptions) -> bool:
    with suppress(InputError):  # the first model may have no equations to solve
        roots = models[0].root_search()
        return roots is not None and roots.spreads_own_work and roots.is_cheap(options, len(models))
    return False


def _search_elsewhere(models: list[Model], work: Work, options: SolverOptions) -> list[Search]:
    """Send chunks of data sets to the executor."""
    size = min(-(-len(models) // _FEWEST_CHUNKS), _LARGEST_CHUNK)
    alone: SolverOptions = {**lasting(options), "workers": 1, "progress": False}
    chunks = [(models[first : first + size], alone) for first in range(0, len(models), size)]
    return list(chain.from_iterable(work.map(_search_chunk, chunks, total=len(chunks), label="Fitting")))


def _search_chunk(models: list[Model], options: SolverOptions) -> list[Search]:
    return type(models[0]).search_many(models, options)
