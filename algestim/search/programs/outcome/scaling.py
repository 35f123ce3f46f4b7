"""A search takes 1e-6 for a small difference. Squares in small units are therefore scaled up for it."""

from __future__ import annotations

import copy
import math
from dataclasses import replace
from functools import partial

import numpy as np

from algestim.search.candidates import Candidate, Search, known
from algestim.search.information import Information
from algestim.search.local.ascent import climb
from algestim.search.local.springs import origin_of
from algestim.search.programs.objective import RegionObjective
from algestim.search.programs.outcome.amending import amended

_TIE = 1e-12  # between log-likelihoods of ordinary size
_SMALL = 0.1  # a log-likelihood that is typically smaller than this is scaled up
_FADED, _UNDERFLOW = 1e-8, 2.0**-600  # a value is nothing below this share of the typical one, or this size
_INWARD = 0.5 ** np.arange(60)  # shares of the way from the origin to a start


def magnification(objective: RegionObjective, seed: int) -> int:
    """The power of two that gives the log-likelihood an ordinary size."""
    starts = objective.starts(8, np.random.default_rng(seed))
    sizes = np.abs(objective.values(starts))
    typical = np.argsort(sizes)[2]
    if not (size := sizes[typical]) < _SMALL:
        return 1
    nothing, finer = max(_FADED * size, _UNDERFLOW), copy.copy(objective)
    finer.noise *= size
    ends = climb(finer, starts, tolerance=_FADED * nothing)
    best = ends.values.argmax()
    if not abs(ends.values[best]) > nothing + objective.rounding(ends.points[best, None])[0]:
        # Climbs take it to nothing, so the starts may lie where it has faded out, whatever its units.
        origin = origin_of(objective)[0]
        on_the_way = np.abs(objective.values(origin + np.outer(_INWARD, starts[typical] - origin)))
        size = on_the_way.max(where=np.isfinite(on_the_way), initial=size)
    return int(2 ** -math.frexp(size)[1]) if _UNDERFLOW < size < _SMALL else 1


def divided(search: Search, factor: int) -> Search:
    """The search for a log-likelihood that is smaller by a power of two."""
    if factor == 1:
        return search

    def smaller(point: Candidate) -> Candidate:
        held = point.information() if point.information else None
        return replace(
            point,
            loglik=point.loglik / factor,
            bounds=known((point.enclosure()[0] / factor, math.inf)),
            information=known(Information(held.matrix / factor, held.directions)) if held else None,
        )

    top = search.ceiling() if search.ceiling else None
    candidates = list(map(smaller, search.candidates))
    highest = max((point.loglik for point in candidates), default=0)
    return replace(
        amended(search, partial(divided, factor=factor)),
        candidates=candidates,
        leaders=[point for point in candidates if point.loglik >= highest - _TIE / factor],
        supremum=search.supremum / factor,
        ceiling=known(replace(top, bound=top.bound / factor, floor=top.floor / factor)) if top else None,
    )
