"""Look for curves of solutions on which no path ended.

Total-degree paths meet every curve, but may do so too far out to be told from infinity. Polyhedral paths
can all run to infinity along one, and external engines need not list any point of one. A curve meets almost
every plane, and a finite set of roots does not, so least squares on random planes finds a curve or stalls.
"""

import numpy as np
from numpy.typing import NDArray

from algestim.certification.certifier import Certifier
from algestim.homotopy.endgame.planes import solves_on_plane
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim.runtime.work import Work

_STARTS = 16  # of each kind: given and random
_STEPS = 120
_MOST_DIGITS = 2000
_PATIENCE = 6  # steps in which the residual must halve
_PROMISING = 1e-11  # residual, relative to what a relative change of one in the unknowns does


def find_curve(
    certifier: Certifier, hints: NDArray[np.complex128], digits: float, rng: np.random.Generator, work: Work
) -> bool:
    """Whether a solution turns up on a random plane. `hints` are points that may be near a curve."""
    n = len(certifier.system.variables)
    if n == 1:
        return False
    hints = hints[np.isfinite(hints).all(axis=1)]
    hints = rng.permutation(hints)[:_STARTS] * (1 + 1e-2 * rng.normal(size=(min(len(hints), _STARTS), 1)))
    points = np.vstack([hints, _gaussian(rng, _STARTS, n)])
    normals = _gaussian(rng, len(points), n) / (1 + np.abs(points)) ** 0.5
    bits = int(min(2 * digits + 30, _MOST_DIGITS) / DIGITS_PER_BIT)
    candidates = _descend(certifier, points, normals, work)
    return any(solves_on_plane(certifier, point, normal, bits, work) for point, normal in candidates[:4])


def _gaussian(rng: np.random.Generator, count: int, n: int) -> NDArray[np.complex128]:
    return rng.normal(size=(count, n)) + 1j * rng.normal(size=(count, n))


def _descend(
    certifier: Certifier, points: NDArray[np.complex128], normals: NDArray[np.complex128], work: Work
) -> list[tuple[NDArray[np.complex128], NDArray[np.complex128]]]:
    """Gauss-Newton within each point's plane. Returns where it nearly solves the system, smallest first."""
    n = points.shape[1]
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
            along = np.linalg.qr(normals.conj()[:, :, None], mode="complete")[0][:, :, 1:]
            matrices = (jacobians[going] * scales[:, :, None]) @ along
            adjoints = matrices.conj().transpose(0, 2, 1)
            grams = adjoints @ matrices
            damping = 1e-14 * np.abs(grams).max(axis=(1, 2), keepdims=True) + 1e-200
            steps = np.linalg.solve(
                grams + damping * np.eye(n - 1), adjoints @ (values[going] * scales)[:, :, None]
            )
            points = points - (along @ steps)[:, :, 0]
    return sorted(found, key=lambda pair: float(np.abs(pair[0]).max()))


def _reach(jacobians: NDArray[np.complex128], points: NDArray[np.complex128]) -> NDArray[np.float64]:
    return np.asarray((np.abs(jacobians) * (1 + np.abs(points))[:, None, :]).sum(axis=2))
