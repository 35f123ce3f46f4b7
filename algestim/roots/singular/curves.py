"""Look for curves of solutions on which no path ended.

Total-degree paths meet every curve, but may do so too far out to be told from infinity. Polyhedral paths
can all run to infinity along one, and external engines need not list any point of one. A curve meets almost
every plane, and a finite set of roots does not, so least squares on random planes finds a curve or stalls.
It starts from the far end of every diverging path, since few random points may lead to a curve of low degree.
"""

import math

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.certification.certifier import Certifier
from algestim.homotopy.endgame.planes import solves_on_plane
from algestim.homotopy.least_squares import damped_steps
from algestim.roots.evidence import ONE_UNKNOWN, Curves
from algestim.roots.preparation import Prepared
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim.runtime.schedule import FIRST_BUDGET
from algestim.runtime.work import Work

_RANDOM_STARTS = 64  # times the option effort
_BATCHES = (64, 1024)  # starts at a time: at first, and at most
_CONFIRMED = 6  # candidates of a batch that are tried in flint's numbers
_STEPS = 120
_MOST_DIGITS = 2000
_PATIENCE = 6  # steps in which the residual must halve
_PROMISING = 1e-11  # residual, relative to what a relative change of one in the unknowns does


def curves_by_count(count: ModularRootCount) -> Curves | None:
    if count.curves is None:
        return None
    return Curves(count.curves, "a Gröbner basis modulo a random prime shows this")


def search_for_curves(
    prepared: Prepared,
    count: ModularRootCount,
    hints: NDArray[np.complex128],
    effort: float,
    rng: np.random.Generator,
    work: Work,
) -> Curves:
    """By exact algebra if that is as quick, else on random planes. `hints` lie far along diverging paths."""
    n = len(prepared.square.variables)
    if n == 1:
        return ONE_UNKNOWN if not prepared.sliced else Curves(True, "the equations always hold")
    count.find_curves(2 * FIRST_BUDGET * effort, work)
    if known := curves_by_count(count):
        return known
    certifier, hints = Certifier(prepared.square), hints[np.isfinite(hints).all(axis=1)]
    random = _gaussian(rng, math.ceil(_RANDOM_STARTS * effort), n)
    random *= rng.uniform(1, 3, (len(random), 1))
    starts = rng.permutation(np.vstack([hints * (1 + 1e-2 * rng.normal(size=(len(hints), 1))), random]))
    bits = int(min(2 * prepared.digits + 30, _MOST_DIGITS) / DIGITS_PER_BIT)
    left, (size, largest) = starts, _BATCHES
    while len(left):
        points, left, size = left[:size], left[size:], min(2 * size, largest)
        normals = _gaussian(rng, len(points), n) / (1 + np.abs(points)) ** 0.5
        candidates = _descend(certifier, points, normals, work)[:_CONFIRMED]
        if any(solves_on_plane(certifier, point, normal, bits, work) for point, normal in candidates):
            return Curves(True, "least squares found a solution on a random plane")
    tried = f"from {len(random):,} random points and {len(hints):,} diverging paths"
    return Curves(False, f"least squares {tried} found none, which is no proof")


def _gaussian(rng: np.random.Generator, count: int, n: int) -> NDArray[np.complex128]:
    return rng.normal(size=(count, n)) + 1j * rng.normal(size=(count, n))


def _descend(
    certifier: Certifier, points: NDArray[np.complex128], normals: NDArray[np.complex128], work: Work
) -> list[tuple[NDArray[np.complex128], NDArray[np.complex128]]]:
    """Gauss-Newton within each point's plane. Returns where it nearly solves the system, smallest first."""
    mirrors = normals.conj()
    mirrors[:, 0] *= 1 + np.linalg.norm(normals, axis=1) / np.abs(normals[:, 0])
    mirrors *= 2**0.5 / np.linalg.norm(mirrors, axis=1, keepdims=True)
    found, best, idle = [], np.full(len(points), np.inf), np.zeros(len(points), int)
    with np.errstate(all="ignore"):
        scales = 1 / (1e-300 + _reach(certifier.sample(points)[0], points))
        for _ in range(_STEPS):
            work.remaining()
            jacobians, values = certifier.sample(points)
            residual = np.abs(values * scales).max(axis=1)
            solved = (np.abs(values) <= _PROMISING * _reach(jacobians, points) + 1e-22).all(axis=1)
            found += list(zip(points[solved], normals[solved], strict=True))
            idle = np.where(residual < best / 2, 0, idle + 1)
            best = np.where(idle == 0, residual, best)
            going = ~solved & (idle < _PATIENCE) & (residual < 1e30)
            if not going.any():
                break
            points, normals, scales, best, idle = (a[going] for a in (points, normals, scales, best, idle))
            # Steps are taken in a basis of the plane, which a reflection of its normal onto an axis gives.
            matrices, mirrors = jacobians[going] * scales[:, :, None], mirrors[going]
            along = (matrices - (matrices @ mirrors[:, :, None]) * mirrors.conj()[:, None, :])[:, :, 1:]
            damping = 1e-14 * (np.abs(along) ** 2).sum(axis=1).max(axis=1) + 1e-200
            steps = np.pad(damped_steps(along, values[going] * scales, damping), ((0, 0), (1, 0)))
            points = points - steps + mirrors * (mirrors.conj() * steps).sum(axis=1, keepdims=True)
    return sorted(found, key=lambda pair: float(np.abs(pair[0]).max()))


def _reach(jacobians: NDArray[np.complex128], points: NDArray[np.complex128]) -> NDArray[np.float64]:
    return np.asarray((np.abs(jacobians) * (1 + np.abs(points))[:, None, :]).sum(axis=2))
