"""Modes for moments S that are singular or nearly so: those for S + εI are followed as ε vanishes."""

from __future__ import annotations

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.gaussian.affine.objective import AffineObjective
from algestim.models.gaussian.likelihood import covariance_terms
from algestim.runtime.deadline import checked
from algestim.search.local.ascent import climb

_LEAST_RIDGE = 1e-11  # relative to the moments' diagonal
_FRESH_LEVELS = 3  # the first ones, at which random starts join in
_MOST_FOLLOWED = 12


def followed_modes(objective: AffineObjective, is_singular: bool, seed: int) -> list[Floats] | None:
    """Their points; None if one of them escapes to a singular matrix."""
    span, scatter, inside = objective.span, objective.scatter, objective.inside
    rng = np.random.default_rng([seed, *b"ridges"])
    # Where the scale is known, small moments are as near to singular as dependent ones.
    diagonal = np.diag(scatter.diagonal())
    ridges = [10.0**-power * diagonal for power in range(1, 1 - round(np.log10(_LEAST_RIDGE)))]
    if not objective.is_scaled:
        powers = range(1, int(-np.log10(scatter.diagonal().min())) + 1)
        ridges = [10.0**-power * np.eye(len(scatter)) for power in powers] + ridges
    modes: list[Floats] = []
    for level, ridge in enumerate(checked(ridges)):
        ridged = AffineObjective(span, scatter + ridge, 1, 1.0, inside)
        if level < _FRESH_LEVELS:
            starts = np.concatenate([ridged.guesses(), ridged.starts(min(ridged.start_count, 32), rng)])
            ends = climb(ridged, starts)
            modes += list(ends.points[ends.settled])
        modes = _climbed(ridged, _highest(ridged, modes))
    spread = np.sqrt(scatter.diagonal())
    least = min(np.linalg.eigvalsh(span.sigma(mode) / spread / spread[:, None])[0] for mode in modes)
    if is_singular and least < 1e2 * _LEAST_RIDGE:
        return None
    return _highest(objective, _climbed(objective, modes))


def _climbed(objective: AffineObjective, modes: list[Floats]) -> list[Floats]:
    """Each climbs in coordinates that are white where it starts, since Σ may be nearly singular."""
    span, scatter, ends = objective.span, objective.scatter, []
    for mode in checked(modes):
        frame = covariance_terms(span.sigma(mode), scatter, span.basis)[2]
        near = AffineObjective(span, scatter, 1, 1.0, mode, frame)
        near.noise = 1e-15 * np.linalg.cond(span.sigma(mode))
        ends.append(near.params(climb(near, np.zeros((1, len(mode))), most_steps=60).points)[0])
    return ends


def _highest(objective: AffineObjective, points: list[Floats]) -> list[Floats]:
    """The best few that differ."""
    kept: list[Floats] = []
    for place in np.argsort(-objective.derivatives(np.array(points)).values, kind="stable"):
        if not any(np.abs(points[place] - other).max() <= 1e-6 * np.abs(other).max() for other in kept):
            kept.append(points[place])
    return kept[: min(_MOST_FOLLOWED, objective.start_count // 4)]
