"""The confidence sets of a fit, and the choice between the profile and Wald's approximation."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.wald import quantile
from algestim.roots.options import Settings
from algestim.runtime.schedule import MEDIUM_BUDGET, OverBudgetError
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.inference.maximum import Maximum
    from algestim.inference.profiles.profiling import Indices, Profiler
    from algestim.inference.profiles.sets import Pieces
    from algestim.search.candidates import Candidate

_MOST_MODES = 64


class Intervals(NamedTuple):
    """A confidence set for each parameter."""

    pieces: list[Pieces]
    is_profile: list[bool]

    @property
    def limits(self) -> Floats:
        """The hull of each set."""
        return np.array([(pieces[0][0], pieces[-1][1]) for pieces in self.pieces], float).reshape(-1, 2)


def cut_off(fit: Maximum, alpha: float) -> float:
    """The log-likelihood above which a parameter is in the confidence set."""
    square = quantile(alpha, fit.df_resid) ** 2
    # With an estimated error variance the F law gives the level, which is exact for a linear mean.
    drop = square if fit.df_resid == math.inf else fit.nobs * math.log1p(square / fit.df_resid)
    return fit.llf - drop / 2


def default_intervals(fit: Maximum, alpha: float) -> Intervals:
    """The profile where Wald's interval misleads: for a bounded range, or with a rival above the cut-off."""
    modes = _modes_above(fit, cut_off(fit, alpha))
    limits = fit.ranged_limits(alpha)
    wanted = np.isfinite(fit.ranges).any(axis=1) | np.isnan(limits[:, 0]) | (len(modes) > 1)
    wanted |= not fit.model.fills_ranges
    intervals = Intervals([[(low, high)] for low, high in limits.tolist()], [False] * len(limits))
    if not wanted.any() or (profilers := _profilers(fit, modes)) is None:
        return intervals
    from algestim.inference.profiles.sets import EVALUATIONS_PER_END

    cost = 2 * EVALUATIONS_PER_END * sum(profiler.price for profiler, _ in profilers)
    budget = Settings.read(fit.options).effort * MEDIUM_BUDGET  # profiles that cost more must be asked for
    # If all cost too much, there may still be time for those on the boundary, which have no other interval.
    for indices in map(np.flatnonzero, (wanted, np.isnan(limits[:, 0]))):
        if 0 < cost * len(indices) <= budget:
            with suppress(OverBudgetError):
                for index, pieces in zip(indices, _sets(fit, profilers, indices, alpha, budget), strict=True):
                    intervals.pieces[index], intervals.is_profile[index] = pieces, True
                break
            for profiler, _ in profilers:
                profiler.spent = 0.0
    return intervals


def profile_intervals(fit: Maximum, indices: Indices, alpha: float) -> Intervals:
    if (profilers := _profilers(fit, _modes_above(fit, cut_off(fit, alpha)))) is None:
        raise InputError(
            "This fit has no profile intervals: the model is too large, or the estimate is a singular point "
            "of it. Use `bootstrap()`."
        )
    return Intervals(_sets(fit, profilers, indices, alpha), [True] * len(indices))


def profiler_at(fit: Maximum, mode: Candidate) -> Profiler | None:
    from algestim.inference.profiles.profiling import Profiler

    chart = fit.model.chart(mode.params)
    return chart and Profiler(*chart)


def _modes_above(fit: Maximum, cut: float) -> list[Candidate]:
    return [mode for mode in fit.mode_list if mode.loglik > cut][:_MOST_MODES]


def _profilers(fit: Maximum, modes: list[Candidate]) -> list[tuple[Profiler, float]] | None:
    """None if the estimate has no chart."""
    profilers = [(profiler_at(fit, mode), mode.loglik) for mode in modes]
    return [(profiler, height) for profiler, height in profilers if profiler] if profilers[0][0] else None


def _sets(
    fit: Maximum,
    profilers: list[tuple[Profiler, float]],
    indices: Indices,
    alpha: float,
    budget: float = math.inf,
) -> list[Pieces]:
    from algestim.inference.profiles.sets import Tracing, profile_sets

    settings = Settings.read(fit.options)
    rng = np.random.default_rng([settings.seed, *b"profile"])
    with settings.work() as work:
        tracing = Tracing(
            cut_off(fit, alpha), fit.ranges, fit.model.aligned, rng, settings.effort, work, budget
        )
        return profile_sets(profilers, indices, tracing)
