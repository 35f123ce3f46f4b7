"""The profile likelihood of the polychoric correlation, and its stationary points.

For a fixed correlation the likelihood is concave in the thresholds (Prékopa's theorem), so all the modes
show in the profile.
"""

import numpy as np
from scipy.special import ndtri

from algestim.data.arrays import Floats
from algestim.models.discrete.polychoric.cells import log_cells
from algestim.models.discrete.polychoric.objective import FARTHEST, PolychoricObjective
from algestim.search.local.ascent import Ends, climb, joined

_STRIDE = 0.125  # of the scan, in artanh ρ
_ALWAYS_SCANNED = 21  # stations each way, up to |ρ| = 0.987; beyond, while the profile rises
_ROUGH = 1e-3  # the gain in log-likelihood, for each observation, at which a station's climb ends
_CELLS_AT_ONCE = 1024


def marginal_cuts(counts: Floats) -> Floats:
    """The thresholds that reproduce the row shares, then those for the column shares."""
    cuts = []
    for totals in (counts.sum(axis=1), counts.sum(axis=0)):
        below, above = np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]
        cuts.append(np.where(below <= above, ndtri(below / totals.sum()), -ndtri(above / totals.sum())))
    return np.concatenate(cuts)


def tetrachoric(counts: Floats) -> Floats:
    """The parameters that reproduce a 2×2 table with no empty cell. Each cell is monotone in ρ."""
    from scipy.optimize import brentq

    cuts, smallest = marginal_cuts(counts), np.arange(4).reshape(2, 2) == counts.argmin()

    def misfit(distance: float) -> float:
        fitted = log_cells(np.array([[np.tanh(distance), *cuts]]), smallest)[0, 0]
        return float(max(fitted - np.log(counts.min() / counts.sum()), -1))

    ends = misfit(-FARTHEST), misfit(FARTHEST)
    if ends[0] * ends[1] > 0:  # the root is within rounding of ±1
        return np.insert(cuts, 0, np.tanh(FARTHEST) * np.sign(np.linalg.det(counts)))
    return np.insert(cuts, 0, np.tanh(brentq(misfit, -FARTHEST, FARTHEST, xtol=1e-15)))


def stationary_points(objective: PolychoricObjective) -> Ends:
    """Scan the profile outwards from ρ = 0, and refine every change of sign in its slope."""
    below, above = _scan(objective, -1), _scan(objective, 1)
    scan = joined([below.take(np.arange(len(below.points))[:0:-1]), above])
    # A profile that still rises at the last station turns within rounding of ±1.
    rises, last = np.r_[True, _slopes(scan) > 0, False], len(scan.points) - 1
    turns = np.flatnonzero(rises[:-1] != rises[1:])
    before, after = scan.take(np.maximum(turns - 1, 0)), scan.take(np.minimum(turns, last))
    found = []
    for k, is_peak in enumerate(rises[turns]):
        start = before.points[k] if before.values[k] > after.values[k] else after.points[k]
        low, high = before.points[k, 0], after.points[k, 0]
        found.append(_peak(objective, start, low, high) if is_peak else _valley(objective, start, low, high))
    return joined(found)


def _scan(objective: PolychoricObjective, way: int) -> Ends:
    """Stations from ρ = 0 on. Each batch starts from the thresholds of the station before it."""
    distances = np.arange(0, FARTHEST + _STRIDE / 2, _STRIDE)
    size = min(max(_CELLS_AT_ONCE // objective.counts.size, 1), _ALWAYS_SCANNED)
    batches, cuts = [], marginal_cuts(objective.counts)
    for first in range(0, len(distances), size):
        batches.append(_stations(objective, way * np.tanh(distances[first : first + size]), cuts))
        cuts = batches[-1].points[-1, 1:]
        if first + size >= _ALWAYS_SCANNED and way * _slopes(batches[-1])[-1] < 0:
            break
    return joined(batches)


def _stations(objective: PolychoricObjective, rhos: Floats, cuts: Floats, tolerance: float = _ROUGH) -> Ends:
    """The best thresholds for each correlation."""
    starts = np.column_stack([rhos, np.tile(cuts, (len(rhos), 1))])
    is_held = np.arange(starts.shape[1]) == 0
    lower, upper = np.where(is_held, starts, objective.lower), np.where(is_held, starts, objective.upper)
    return climb(objective, starts, tolerance=tolerance * objective.counts.sum(), lower=lower, upper=upper)


def _slopes(stations: Ends) -> Floats:
    """The profile's, allowing for the Newton step that the thresholds have still to take."""
    gradients, curvatures = stations.gradients, stations.curvatures
    inner = curvatures[:, 1:, 1:] * (1 + 1e-12 * np.eye(gradients.shape[1] - 1)) + 1e-300 * np.eye(
        gradients.shape[1] - 1
    )
    steps = np.linalg.solve(inner, gradients[:, 1:, None])[..., 0]
    return np.asarray(gradients[:, 0] - (curvatures[:, 0, 1:] * steps).sum(axis=1))


def _peak(objective: PolychoricObjective, start: Floats, low: float, high: float) -> Ends:
    """The slopes of the scan are rough, so the peak may lie a little beyond its bracket."""
    lower, upper = objective.lower.copy(), objective.upper.copy()
    ends = np.arctanh(low) - _STRIDE / 4, np.arctanh(high) + _STRIDE / 4
    lower[0], upper[0] = np.tanh(np.clip(ends, -FARTHEST, FARTHEST))
    return climb(objective, start[None], lower=lower, upper=upper)


def _valley(objective: PolychoricObjective, start: Floats, low: float, high: float) -> Ends:
    from scipy.optimize import minimize_scalar

    def station(rho: float) -> Ends:
        return _stations(objective, np.array([rho]), start[1:], 1e-16)

    return station(
        minimize_scalar(lambda rho: station(rho).values[0], bounds=(low, high), options={"xatol": 1e-12}).x
    )
