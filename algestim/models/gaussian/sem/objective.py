"""The log-likelihood of structural equations, for the search and for profiles."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from algestim.algebra.matrices import LOG_2PI
from algestim.data.arrays import Floats
from algestim.data.covariance import least_correlation
from algestim.models.gaussian.sem import kernel
from algestim.models.gaussian.sem.coordinates import Coordinates
from algestim.models.gaussian.sem.pattern import Integers, Pattern
from algestim.models.gaussian.sem.scales import Scales
from algestim.models.gaussian.sem.starts import plausible_entries
from algestim.search.local.ascent import climb
from algestim.search.objective import Derivatives, Objective

# The weights of the barrier, in units of log-likelihood. The last one stays, and costs about as much.
_BARRIERS = 1.0, 1e-2, 1e-4, 1e-6, 1e-8
# An eigenvalue of Ω counts as zero below this, in standard units.
_SINGULAR, _SINGULAR_BY_BARRIER = 1e-11, 1e-6
_SCORING_STEPS = 6
_RETREATS = 20  # of a start that lies outside the barrier
_NOISE = 0.6  # the most that is added to a start, as a standard deviation


class Chart(Objective):
    """`pattern` and `scatter` are in standard units, and `scale` takes the parameters back to the user's."""

    def __init__(
        self, coordinates: Coordinates, scatter: Floats, n: int, constant: float, scale: Floats
    ) -> None:
        self.coordinates, self._scatter, self._scale = coordinates, scatter, scale
        self._layout, self._n, self._constant = (
            coordinates.layout(scatter),
            float(n),
            constant - n * len(scatter) * LOG_2PI / 2,
        )
        self.exactness, self.barrier = 1.0, _BARRIERS[-1]
        self.lower, self.upper = coordinates.lower, np.full(len(coordinates.lower), np.inf)
        self.noise = max(self.noise, 1e-15 * n / least_correlation(scatter))
        count = len(self.lower)
        self.cost = 0.7 * coordinates.pattern.size**3 + 6 * count**2 + count**3 / 15

    def derivatives(self, points: Floats) -> Derivatives:
        count, size = points.shape
        found = np.empty(count), np.empty((count, size)), np.empty((count, size, size))
        work, points = kernel.scratch_for(self._layout), np.require(points, float, ["C", "W"])
        kernel.evaluate(self._layout, work, self._n, self.exactness, self.barrier, points, *found)
        return Derivatives(found[0] + self._constant, *found[1:])

    def params(self, points: Floats) -> Floats:
        return self.coordinates.pattern.params(self.coordinates.entries(points)) * self._scale

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """From points that the data suggest to points that are mostly noise."""
        entries = plausible_entries(self.coordinates.pattern, self._scatter, count, rng)
        points = self.coordinates.locate(entries)
        points += (
            rng.uniform(0, _NOISE, (count, 1)) * rng.standard_normal(points.shape) * np.isinf(self.lower)
        )
        for _ in range(_RETREATS * self.coordinates.has_barrier):
            if not (outside := np.isnan(self.derivatives(points).values)).any():
                break
            points[outside] = self.coordinates.inward(points[outside])
        return points


class StructuralObjective(Chart):
    """The same in coordinates in which no marker is fixed. `model` is the pattern with its markers."""

    def __init__(
        self,
        model: Pattern,
        variables: Sequence[str],
        scatter: Floats,
        n: int,
        constant: float,
        scale: Floats,
    ) -> None:
        self._model, self._variables, self._scales = model, variables, Scales(model)
        super().__init__(Coordinates(self._scales.pattern, self._scales.spheres), scatter, n, constant, scale)
        self.approach_cost = (_SCORING_STEPS + 40 * self.coordinates.has_barrier) * self.cost

    def params(self, points: Floats) -> Floats:
        entries = self.coordinates.entries(points)
        # What rounding leaves of a variance that is the square of a coordinate.
        entries[:, self._joined] *= np.abs(entries[:, self._joined]) > _SINGULAR**1.5
        return self._model.params(self._scales.restore(entries)) * self._scale

    @property
    def _joined(self) -> Integers:
        joined = [variable for block in self._model.blocks for variable in block.order]
        return np.flatnonzero(~self._model.is_path & np.isin(self._model.rows, joined))

    def approach(self, points: Floats) -> Floats:
        """Fisher's scoring, whose steps lead uphill from anywhere; then the way to a barrier's edge."""
        stage = copy.copy(self)
        stage.exactness, stage.barrier = 0.0, _BARRIERS[0]
        points = climb(stage, points, tolerance=1.0, most_steps=_SCORING_STEPS).points
        # Of two points with the same entries, this picks the one that is far from a sphere's pole.
        with np.errstate(all="ignore"):
            points = self.coordinates.locate(self.coordinates.entries(points))
        stage.exactness = 1.0
        for stage.barrier in _BARRIERS[:-1] if self.coordinates.has_barrier else ():
            points = climb(stage, points, tolerance=stage.barrier / 10, most_steps=40).points
        return points

    def face(self, point: Floats) -> str:
        pattern, names = self.coordinates.pattern, self._variables
        errors = pattern.matrices(self.coordinates.entries(point[None])[0])[1]
        least = _SINGULAR_BY_BARRIER if self.coordinates.has_barrier else _SINGULAR
        is_zero, faces = errors.diagonal() == 0, []
        for order in self.coordinates.orders:
            is_zero[order] = errors.diagonal()[order] < least
            rest = sorted(variable for variable in order if not is_zero[variable])
            if rest and np.linalg.eigvalsh(errors[np.ix_(rest, rest)])[0] < least:
                faces.append(f"a singular covariance of {', '.join(names[variable] for variable in rest)}")
        variances = pattern.rows[pattern.is_variance & pattern.is_free]
        return ", ".join(
            [*(f"{names[row]}~~{names[row]} = 0" for row in variances[is_zero[variances]]), *faces]
        )
