"""The one choice among the ways to maximise a likelihood.

1. A theorem or a closed form settles some data at once.
2. Where all the roots of the likelihood equations are cheap, or an engine is asked for, they come first.
3. The real region is searched, by branch and bound and by many starts, unless the roots have left no doubt.
4. If that proves nothing, roots that are dear but affordable get their turn.

Where both have run, the stronger result is kept. `search/optimality.py` then says what it shows.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from algestim.roots.options import SolverOptions, is_native, lasting, work_of
from algestim.search.candidates import Once, Search
from algestim.search.evidence import Ceiling, Rigour, proof_gap
from algestim.search.optimality import is_only_mode
from algestim.search.statuses import Outcome
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.search.critical.root_search import RootSearch
    from algestim.search.objective import Bounder, Objective

_CONFIRMING = 0.05  # the share of `effort` for the real search, if the search by roots covered the boundary


class Searchable(Protocol):
    """The part of a model that a search uses; `inference/statement.py` explains each method."""

    def search_special(self, options: SolverOptions) -> Search | None: ...
    def root_search(self) -> RootSearch | None: ...
    def objective(self) -> Objective | None: ...
    def bounder(self) -> Bounder | None: ...
    def search_real(self, options: SolverOptions) -> Search: ...
    def concave_above(self) -> float: ...
    def complete(self, search: Search, options: SolverOptions) -> Search: ...


def maximise(models: Sequence[Searchable], options: SolverOptions) -> list[Search]:
    """A search for each model. Those whose roots come first share the work of finding them."""
    found: dict[int, Search] = {}
    roots_first = defaultdict(list)
    with work_of(options) as work:

        def keep(place: int, search: Search) -> None:
            found[place] = search
            if len(models) > 1:
                work.report("Fitting", len(found), len(models))

        for place, model in enumerate(models):
            if special := model.search_special(options):
                keep(place, special)
            elif (roots := model.root_search()) and (
                not is_native(options) or roots.is_cheap(options, len(models))
            ):
                roots_first[type(roots), roots.shape].append((place, roots))
            else:
                keep(place, model.complete(_real_first(model, roots, options), options))
        for (kind, _), members in roots_first.items():
            searches = kind.search_many([roots for _, roots in members], options)
            for (place, roots), by_roots in zip(members, searches, strict=True):
                model = models[place]
                keep(place, model.complete(_after_roots(model, roots, by_roots, options), options))
    return [found[place] for place in range(len(models))]


def _after_roots(
    model: Searchable, roots: RootSearch, by_roots: Search | None, options: SolverOptions
) -> Search:
    """The search by roots, or the real search where that can settle what the roots have left open."""
    if by_roots is None:  # too many roots
        return model.search_real(options)
    if by_roots.rigour is Rigour.PROOF:
        return by_roots
    if roots.examines_edges and by_roots.candidates:
        options = {**options, "effort": _CONFIRMING * options.get("effort", 1)}
    if not roots.leaves_doubt(by_roots):
        # Bounds may yet turn numerical evidence into a proof, but only a user who asks waits for that.
        return replace(by_roots, ceiling=Once(_ceiling, model, lasting(options)))
    if not (by_roots.best and is_only_mode(by_roots.best, model.concave_above)):
        with suppress(InputError):  # as when no start lies in the region
            if model.objective() is not None:
                return _stronger(by_roots, model.search_real(options), roots)
    return by_roots


def _real_first(model: Searchable, roots: RootSearch | None, options: SolverOptions) -> Search:
    if roots is None:
        if not is_native(options):
            raise InputError(
                f"{type(model).__name__} is fitted by a search of its real region, with no equations for an "
                "engine to solve. Leave out `backend`."
            )
        return model.search_real(options)
    try:
        real = model.search_real(options)
    except InputError:  # as when no start lies in the region
        if by_roots := _if_affordable(roots, options):
            return by_roots
        raise
    if real.is_proved or (real.failure and roots.misses_failures):
        return real
    by_roots = _if_affordable(roots, options)
    return _stronger(by_roots, real, roots) if by_roots else real


def _if_affordable(roots: RootSearch, options: SolverOptions) -> Search | None:
    return roots.search_many([roots], options)[0] if roots.is_affordable(options) else None


def _ceiling(model: Searchable, options: SolverOptions) -> Ceiling | None:
    with suppress(InputError):
        if model.bounder() and (ceiling := model.search_real(options).ceiling):
            return ceiling()
    return None


def _stronger(by_roots: Search, real: Search, roots: RootSearch) -> Search:
    """The search by roots, which lists saddles too, unless the real search has reached a higher point or
    has a better case on whether there is an estimate.
    """
    if by_roots.rigour is Rigour.PROOF:
        return by_roots
    has_gap = by_roots.rigour is Rigour.GAP
    if by_roots.failure and real.failure:
        # Neither has an estimate. Climbs that end on a ridge explain that better than a doubtful argument.
        prefers_real = has_gap and real.failure is Outcome.NOT_IDENTIFIED and real.rigour is not Rigour.GAP
    elif by_roots.failure:  # a supremum that is not known is NaN, and then any point beats it
        prefers_real = has_gap and not _height(real) <= by_roots.supremum + proof_gap(by_roots.supremum)
    elif has_gap and not roots.examines_edges:  # only the real search has looked at the boundary
        prefers_real = bool(real.failure) or not _exceeds(by_roots, real)
    else:
        prefers_real = _exceeds(real, by_roots)
    return replace(real, roots=by_roots.roots) if prefers_real else replace(by_roots, ceiling=real.ceiling)


def _height(search: Search) -> float:
    return search.best.loglik if search.best else -math.inf


def _exceeds(search: Search, other: Search) -> bool:
    return _height(search) > _height(other) + proof_gap(_height(other))
