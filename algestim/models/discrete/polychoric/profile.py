"""The profile likelihood of the polychoric correlation, and its stationary points.

For a fixed correlation the likelihood is concave in the thresholds (Prékopa's theorem), so all the modes
show in the profile.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from algestim.data.arrays import Floats
from algestim.models.discrete.polychoric.cells import derivatives, log_cells
from algestim.runtime.work import Work

_STRIDE = 0.125  # of the scan, in artanh ρ
_ALWAYS_SCANNED = 2.5  # up to |ρ| = 0.987; beyond, while the profile rises
_FARTHEST = 17.0  # 1 − |ρ| is then a few roundings
_SETTLED = 1e-13  # gain that a Newton step promises, for each observation
_ROUGH = 1e-3  # the same gain, against the slope in artanh ρ
_NEWTON_STEPS = 100


@dataclass(frozen=True)
class Station:
    """The best thresholds for one correlation."""

    point: Floats
    loglik: float
    slope: float
    hessian: Floats


def marginal_cuts(counts: Floats) -> Floats:
    """The thresholds that reproduce the row shares, then those for the column shares."""
    cuts = []
    for totals in (counts.sum(axis=1), counts.sum(axis=0)):
        below, above = np.cumsum(totals)[:-1], np.cumsum(totals[::-1])[-2::-1]
        cuts.append(np.where(below <= above, ndtri(below / totals.sum()), -ndtri(above / totals.sum())))
    return np.concatenate(cuts)


def tetrachoric(counts: Floats) -> Floats:
    """The parameters that reproduce a 2×2 table with no empty cell. Each cell is monotone in ρ."""
    cuts, smallest = marginal_cuts(counts), np.arange(4).reshape(2, 2) == counts.argmin()

    def misfit(distance: float) -> float:
        fitted = log_cells(np.tanh(distance), cuts[:1], cuts[1:], smallest)[0]
        return float(max(fitted - np.log(counts.min() / counts.sum()), -1))

    ends = misfit(-_FARTHEST), misfit(_FARTHEST)
    if ends[0] * ends[1] > 0:  # the root is within rounding of ±1
        return np.insert(cuts, 0, np.tanh(_FARTHEST) * np.sign(np.linalg.det(counts)))
    return np.insert(cuts, 0, np.tanh(brentq(misfit, -_FARTHEST, _FARTHEST, xtol=1e-15)))


def best_cuts(counts: Floats, rho: float, cuts: Floats, rough: bool = False) -> Station:
    """`rough` stops once the sign of the profile's slope is beyond doubt."""
    point = np.r_[rho, cuts]
    loglik, gradient, hessian = derivatives(counts, point)
    for _ in range(_NEWTON_STEPS):
        step = np.r_[0, np.linalg.lstsq(-hessian[1:, 1:], gradient[1:])[0]]
        slope = gradient[0] + hessian[0] @ step
        enough = max(_SETTLED * counts.sum(), rough * _ROUGH * abs(slope) * (1 - rho**2))
        if gradient @ step < enough and _valid(counts, point + step):
            return Station(point + step, loglik + gradient @ step / 2, slope, hessian)
        for halvings in range(40):
            trial = point + step / 2**halvings
            if _valid(counts, trial):
                moved = derivatives(counts, trial)
                if moved[0] >= loglik:
                    point, (loglik, gradient, hessian) = trial, moved
                    break
        else:
            break
    return Station(point, loglik, gradient[0], hessian)


def stationary_points(counts: Floats, work: Work) -> list[Station]:
    """Scan the profile outwards from ρ = 0 and refine every change of sign in its slope."""
    middle = best_cuts(counts, 0, marginal_cuts(counts))
    scan = [*_scan(counts, middle, -1, work)[::-1], middle, *_scan(counts, middle, 1, work)]
    # A profile that still rises at the last station turns within rounding of ±1.
    ends = [end for end in (scan[0], scan[-1]) if end.slope * end.point[0] > 0]
    return [best_cuts(counts, end.point[0], end.point[1:]) for end in ends] + [
        _refine(counts, left.point[0], right.point[0], left.point[1:])
        for left, right in itertools.pairwise(scan)
        if (left.slope > 0) != (right.slope > 0)
    ]


def _refine(counts: Floats, low: float, high: float, cuts: Floats) -> Station:
    def slope(rho: float) -> float:
        return best_cuts(counts, rho, cuts).slope

    ends = slope(low), slope(high)
    if ends[0] * ends[1] >= 0:  # the root is within rounding of an end
        return best_cuts(counts, low if abs(ends[0]) < abs(ends[1]) else high, cuts)
    return best_cuts(counts, brentq(slope, low, high, xtol=1e-14), cuts)


def _scan(counts: Floats, last: Station, sign: int, work: Work) -> list[Station]:
    stations: list[Station] = []
    for distance in np.arange(_STRIDE, _FARTHEST, _STRIDE):
        work.report("Scanning", len(stations), None)
        last = best_cuts(counts, np.tanh(sign * distance), last.point[1:], rough=True)
        stations.append(last)
        if distance >= _ALWAYS_SCANNED and sign * last.slope < 0:
            break
    return stations


def _valid(counts: Floats, point: Floats) -> bool:
    gaps = np.delete(np.diff(point[1:]), len(counts) - 2)
    return bool((gaps > 0).all() and np.abs(point).max() < 30)
