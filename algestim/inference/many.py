"""Search many models at once, sharing their work or spreading it over an executor."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from algestim.inference.maximum import Maximum
from algestim.inference.statement import Statement
from algestim.roots.options import SolverOptions, lasting, work_of
from algestim.runtime.work import Work
from algestim.search.candidates import Search
from algestim_bridges.errors import InputError

_FEWEST_CHUNKS = 32
_LARGEST_CHUNK = 250  # data sets


def search_models(models: Sequence[Statement], options: SolverOptions) -> list[Search]:
    """A search for each model. Those of one class go together."""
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
    return [searches[position] for position in range(len(models))]


def maxima(models: Sequence[Statement], options: SolverOptions) -> list[Maximum]:
    kept = lasting(options)
    return [Maximum(*pair, kept) for pair in zip(models, search_models(models, options), strict=True)]


def _spread_own_work(models: list[Statement], options: SolverOptions) -> bool:
    with suppress(InputError):  # the first model may have no equations to solve
        roots = models[0].root_search()
        return roots is not None and roots.spreads_own_work and roots.is_cheap(options, len(models))
    return False


def _search_elsewhere(models: list[Statement], work: Work, options: SolverOptions) -> list[Search]:
    """Send chunks of data sets to the executor."""
    size = min(-(-len(models) // _FEWEST_CHUNKS), _LARGEST_CHUNK)
    alone: SolverOptions = {**lasting(options), "workers": 1, "progress": False}
    chunks = [(models[first : first + size], alone) for first in range(0, len(models), size)]
    return list(chain.from_iterable(work.map(_search_chunk, chunks, total=len(chunks), label="Fitting")))


def _search_chunk(models: list[Statement], options: SolverOptions) -> list[Search]:
    return type(models[0]).search_many(models, options)
