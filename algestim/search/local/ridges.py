"""The dimension of a set of maxima, in floating point.

Climbs from all round a maximum end on the set, and so span its tangent space. A set that is merely very flat
does the same, so the dimension k counts only if k coordinates can be held far away and the others still
reach the top.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from algestim.data.arrays import Floats
from algestim.runtime.schedule import LONG_BUDGET, price
from algestim.search.evidence import proof_gap
from algestim.search.local.ascent import Ends, climb
from algestim.search.local.modes import STEPS_PER_CLIMB
from algestim.search.local.springs import Springs
from algestim.search.objective import Objective

STARTS = 64
_TYPICAL, _FLATTEST = 5, 3  # maxima at which the set is examined
_TRIALS, _SUCCESSES = 16, 6  # far moves from one of them, and how many must stay on top
_NEAR, _FAR = 1 / 256, 1 / 8  # shares of a coordinate's size; over much less, a high power looks constant
_SPANNED = 0.1  # of the near moves; less comes from the bending of the set
_NOTHING = 1e-30  # a gain that ends a climb; a sum of squares can get this near to zero


def ridge_dimension(
    objective: Objective,
    height: float,
    seed: int,
    effort: float = 1,
    *,
    starts: Floats | None = None,
    admits: Callable[[Floats], bool] = lambda _: True,
) -> int | None:
    """That of the largest piece at `height` which climbs reach; None if it is in doubt or too costly.

    It is counted in the model's parameters. A `height` of NaN stands for the highest that climbs reach.
    `starts` replace the random ones. `admits` refuses the points that only rounding tells from
    an edge which the region leaves out.
    """
    climbs = 2 * STARTS + (_TYPICAL + _FLATTEST) * (2 * len(objective.lower) + _TRIALS)
    if climbs * STEPS_PER_CLIMB * price(nanoseconds=objective.cost) > effort * LONG_BUDGET / 3:
        return None
    rng = np.random.default_rng([seed, *b"ridge"])
    with np.errstate(all="ignore"):
        starts = objective.approach(objective.starts(STARTS, rng)) if starts is None else starts
        # The last digits of the height are gained only while drifting along the set, perhaps far away.
        points = climb(objective, starts, tolerance=1e-14).points
        ends = climb(objective, points, tolerance=_NOTHING)._replace(points=points)
        top = float(ends.values.max())
        if not math.isfinite(top) or abs(top - height) > proof_gap(top):
            return None
        found = _Ridge(objective, ends.take(ends.values >= top - proof_gap(top)), admits, rng).dimension()
    # A model may be unidentified by its form, and yet have a single maximum in a corner of its region.
    return found if found or math.isnan(height) else None


class _Ridge:
    """The points at which an objective is as high as at `tops`."""

    def __init__(
        self, objective: Objective, tops: Ends, admits: Callable[[Floats], bool], rng: np.random.Generator
    ) -> None:
        self._objective, self._admits, self._rng = objective, admits, rng
        self._top, self._gap = tops.values.max(), proof_gap(tops.values.max())
        # The heights of the tops show what rounding does.
        noise = min(10 * np.ptp(tops.values), objective.noise) + 1e-12 * abs(self._top) + 1e4 * _NOTHING
        self._floor = self._top - noise
        bends = np.abs(self._bends(tops.points)).max(axis=(1, 2))
        is_firm = bends >= min(bends.max(), 1e3 * self._gap)
        self._tops, self._firmness = tops.points[is_firm], float(np.median(bends[is_firm]))

    def dimension(self) -> int | None:
        # Climbs pile up where pieces meet or end, so they are moved on from there.
        bases = self._beside(np.resize(self._tops, (max(len(self._tops), STARTS), self._tops.shape[1])), _FAR)
        if not len(bases := self._witnesses(bases)):
            return None
        flat_counts = (np.abs(np.linalg.eigvalsh(self._bends(bases))) < 100 * self._gap).sum(axis=1)
        flattest = np.argsort(-flat_counts, kind="stable")[:_FLATTEST]
        found = list(map(self._dimension_at, np.vstack([bases[flattest], self._rng.choice(bases, _TYPICAL)])))
        sure = [dimension for dimension in found if dimension is not None]
        return max(sure) if len(sure) >= len(found) / 2 else None

    def _witnesses(self, points: Floats) -> Floats:
        """Not those where the likelihood has faded out, since it is flat in every way there."""
        if not len(points):
            return points
        is_firm = np.abs(self._bends(points)).max(axis=(1, 2)) >= 1e-3 * self._firmness
        return np.asarray(points[is_firm & np.array(list(map(self._admits, points)))])

    def _sizes(self, points: Floats) -> Floats:
        return np.abs(points) + np.clip(self._objective.upper - self._objective.lower, 1e-100, 1)

    def _bends(self, points: Floats) -> Floats:
        """The curvatures, with each coordinate in its own size."""
        sizes, curvatures = self._sizes(points), self._objective.derivatives(points).curvatures
        return np.nan_to_num(curvatures * sizes[:, None] * sizes[:, :, None], posinf=0, neginf=0)

    def _beside(self, points: Floats, share: float) -> Floats:
        """The maxima nearest to random points beside these. Without springs, climbs drift along the set."""
        sizes = self._sizes(points)
        ends = anchors = points + share * sizes * self._rng.uniform(-1, 1, points.shape)
        springs = Springs(self._objective, anchors, sizes)
        for stiffness in 1e-3 * self._firmness, 1e-6 * self._firmness, 1e-3 * self._gap:
            ends, values, *_ = springs.climb(ends, stiffness)
        return np.asarray(ends[values >= self._top - self._gap])

    def _dimension_at(self, base: Floats) -> int | None:
        sizes = self._sizes(base)
        cloud = self._beside(np.tile(base, (2 * len(base) + 8, 1)), _NEAR)
        if len(cloud) <= len(base):
            return None
        centre = cloud.mean(axis=0)
        _, spreads, axes = np.linalg.svd((cloud - centre) / (_NEAR * sizes * math.sqrt(len(cloud) / 3)))
        tangents = axes[spreads > _SPANNED]
        if not len(tangents):
            return 0
        return self._rank_in_params(centre, tangents * sizes) if self._extends(base, tangents) else None

    def _extends(self, base: Floats, tangents: Floats) -> bool:
        """Whether the top is reached with as many coordinates held far off as there are tangents."""
        from scipy.linalg import qr

        objective, sizes = self._objective, self._sizes(base)
        held = qr(tangents, mode="r", pivoting=True)[1][: len(tangents)]
        # The held coordinates move either way, unless that would take them near a side of the box.
        reach = _FAR * sizes * self._rng.uniform(0.5, 1, (_TRIALS, len(base)))
        moves = reach * self._rng.choice([-1, 1], reach.shape)
        moves *= np.where((objective.lower < base + 2 * moves) & (base + 2 * moves < objective.upper), 1, -1)
        moved = base + (moves / sizes)[:, held] @ np.linalg.solve(tangents[:, held], tangents) * sizes
        lower, upper = np.tile(objective.lower, (_TRIALS, 1)), np.tile(objective.upper, (_TRIALS, 1))
        lower[:, held] = upper[:, held] = np.clip(moved, lower, upper)[:, held]
        ends = climb(objective, moved, tolerance=_NOTHING, lower=lower, upper=upper)
        return len(self._witnesses(ends.points[ends.values >= self._floor])) >= _SUCCESSES

    def _rank_in_params(self, point: Floats, tangents: Floats) -> int:
        """Coordinates may have a freedom of their own, such as a scale that two factors share."""
        ahead, behind = (self._objective.params(point + way * tangents) for way in (1e-5, -1e-5))
        changes, sizes = (ahead - behind) / 2e-5, np.abs(ahead).max(axis=0)
        lengths = np.linalg.norm(changes, axis=0)
        changes /= np.maximum(sizes + lengths, 1e-9 * (sizes + lengths).max()) + 1e-300
        return int((np.linalg.svd(changes, compute_uv=False) > 1e-3).sum())
