"""Search a model's real region: branch and bound and many starts take turns, until the bounds close."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from algestim.data.arrays import Floats
from algestim.roots.options import Settings
from algestim.runtime.schedule import LONG_BUDGET, SHORT_BUDGET, Method, Paced, Resumable, Schedule, price
from algestim.runtime.work import Work
from algestim.search.branching import Tree
from algestim.search.candidates import Candidate, Search, known, no_maximum, not_identified
from algestim.search.evidence import Rigour, Starts, Step
from algestim.search.local.modes import Mode, Tally, best_of
from algestim.search.objective import Bounder, Objective
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

_BOUNDING_BUDGET = 4 * SHORT_BUDGET
_STARTS_SHARE = 1 / 20  # of the schedule, since bounds usually close from the first mode found
_FEWEST_STARTS = 8  # one vector

Reviewer = Callable[[list[Mode]], list[Mode]]


def search_real(
    objective: Objective,
    bounder: Bounder | None,
    names: Sequence[str],
    settings: Settings,
    review: Reviewer = list,
) -> Search:
    """The best point that `settings.effort` finds, with a proof if the bounds close.

    `review` may correct the list of modes before the outcome is read from it.
    """
    tally = Tally(objective, settings.seed)
    budget = settings.effort * _BOUNDING_BUDGET
    if bounder and bounder.fewest_cells * price(nanoseconds=bounder.cost) > budget:
        bounder = None
    tree = Tree(bounder, tally, budget) if bounder else None
    with settings.work() as work:
        starts, schedule = Method(_many_starts(tally, settings.effort, work)), Schedule(work)
        if not tree:
            starts.advance(math.inf, work)
            return _result(tally, None, names, review)
        tally.draw(_FEWEST_STARTS, work)  # for a value to beat
        shares: dict[Resumable, float] = {tree: 1, starts: _STARTS_SHARE}
        # Each method ends at a budget of its own. Without a proof, the starts are needed whatever they cost.
        while not tree.is_closed and schedule.step(shares, budget if starts.is_done else math.inf):
            pass
        if not tree.is_closed:
            return _result(tally, tree, names, review)
        tree.look_for_ties(work)
        survey = partial(_survey, tally.modes, objective, names, replace(settings, executor=None), review)
        return _result(tally, tree, names, review, survey)


def _many_starts(tally: Tally, effort: float, work: Work) -> Paced[None]:
    """Double the starts while the best mode is rare or more than one start in fifty finds a new mode."""
    wanted = effort * min(tally.objective.start_count, LONG_BUDGET / tally.start_price)
    first = _FEWEST_STARTS * math.ceil(wanted / _FEWEST_STARTS)
    for count in (first, *(first * 2**doubling for doubling in range(6))):
        yield count * tally.start_price
        tally.draw(count, work)
        is_thorough = (
            tally.starts >= wanted and tally.modes[0].reached > 2 and 50 * tally.seen_once <= tally.starts
        )
        if is_thorough or (tally.modes and tally.spent > effort * SHORT_BUDGET / 4):
            return


def _survey(
    known: list[Mode], objective: Objective, names: Sequence[str], settings: Settings, review: Reviewer
) -> Search:
    """The lower modes, which a proof has no need of."""
    tally = Tally(objective, settings.seed)
    tally.modes = [replace(mode, reached=0) for mode in known]
    with settings.work() as work:
        Method(_many_starts(tally, settings.effort, work)).advance(math.inf, work)
        return _result(tally, None, names, review)


def _result(
    tally: Tally,
    tree: Tree | None,
    names: Sequence[str],
    review: Reviewer,
    survey: partial[Search] | None = None,
) -> Search:
    if not tally.modes:
        raise InputError(
            "The log-likelihood is not defined at any point that was tried. Check that the parameter space "
            "is not empty, and narrow it with bounds on the parameters. If inequalities leave only a point "
            "or a curve, write them as equations."
        )
    ceiling = tree.ceiling() if tree else None
    modes = review(tally.modes)
    best, settled = best_of(modes), [mode for mode in modes if mode.settled]
    if tree:
        tree.prove_peaks(modes)
    maxima = sum(mode.kind in (Kind.MAXIMUM, Kind.DEGENERATE) for mode in settled)
    starts = () if survey else (Starts(tally.starts, maxima, best.reached),)
    if best.escape is not None:
        return no_maximum(
            "The best local search keeps rising towards infinity or an open edge of the parameter space.",
            supremum=math.nan,
            direction=_direction(names, best.escape),
            rigour=Rigour.GAP,
        )
    if best.ridge is not None:
        return not_identified(
            "Local searches end at different points of equal likelihood, along which it is flat.",
            supremum=best.value,
            direction=_direction(names, best.ridge),
            rigour=Rigour.FLOATING_POINT if tree and tree.is_closed else Rigour.GAP,
        )
    listed = settled if best.settled else [best, *settled]
    candidates = [_candidate(mode, tally.objective, tree, counted=not survey) for mode in listed]
    unfinished = (
        [] if best.settled else [Step(Rigour.GAP, "The best local search was still rising when stopped.")]
    )
    return Search(
        candidates,
        [*unfinished, *starts],
        survey=survey,
        scope="that local searches reach",
        ceiling=known(ceiling) if ceiling and best.settled else None,
    )


def _candidate(mode: Mode, objective: Objective, tree: Tree | None, counted: bool) -> Candidate:
    peak = tree.peaks.get(mode) if tree else None
    return Candidate(
        mode.params,
        mode.value,
        face=objective.face(mode.point),
        kind=mode.kind,
        bounds=known((peak.lowest, math.inf)) if peak else None,
        reached=mode.reached if counted else None,
    )


def _direction(names: Sequence[str], change: Floats) -> dict[str, float] | None:
    if not 0 < (largest := np.abs(change).max()) < math.inf:
        return None
    return dict(zip(names, (np.round(change / largest, 6) + 0.0).tolist(), strict=True))
