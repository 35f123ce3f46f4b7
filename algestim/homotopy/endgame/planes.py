"""Tell a point of a curve from one that nearly is, by least squares in many digits."""

import numpy as np
from flint import acb, acb_mat
from numpy.typing import NDArray

from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import fixed_turns
from algestim.certification.newton import log_size, moved, newton_step
from algestim.kernels.precision import OCTO_DOUBLE, QUAD_DOUBLE, shifted
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_PATIENCE = 6  # steps in which the residual must halve
_BATCH = 64  # ends between two looks at the clock


def lies_on_curve(certifier: Certifier, end: NDArray[np.complex128], digits: float, work: Work) -> bool:
    """Whether the system has a solution, to this many digits, beside `end` on a plane that is not special."""
    return solves_on_plane(certifier, end, fixed_turns(len(end)), int(digits / 0.6), work)


def plainly_on_curves(
    certifier: Certifier, ends: NDArray[np.complex128], digits: float, work: Work
) -> NDArray[np.bool_]:
    """Ends that pass `lies_on_curve`, found much more quickly. It leaves out those on multiple curves.

    Only the residuals need many digits. On a simple curve, each step with the first Jacobian gains about 12.
    """
    passed = np.zeros(len(ends), bool)
    precision = QUAD_DOUBLE if digits + 5 < QUAD_DOUBLE.digits else OCTO_DOUBLE
    for first in range(0, len(ends) if digits < precision.digits else 0, _BATCH):
        work.remaining()
        rows = np.arange(first, min(first + _BATCH, len(ends)))
        points, last = precision.adopt(ends[rows, :, None]), np.inf
        jacobians, values = certifier.sample(points, precision)
        planes = np.broadcast_to(fixed_turns(ends.shape[1]), ends[rows].shape)[:, None]
        inverses = np.linalg.pinv(np.nan_to_num(np.hstack([jacobians, planes])), 1e-10)[..., :-1]
        while len(rows):
            residuals = np.abs(values).max(axis=1)
            passed[rows] = residuals < 10**-digits
            going = ~passed[rows] & (residuals < 1e-4 * last)
            rows, inverses, last = rows[going], inverses[going], residuals[going]
            points = shifted(points[going], -(inverses @ values[going, :, None])[..., 0])
            values = certifier.sample(points, precision)[1]
    return passed


def solves_on_plane(
    certifier: Certifier, start: NDArray[np.complex128], normal: NDArray[np.complex128], goal: int, work: Work
) -> bool:
    """Whether the residual falls below 4**-goal near `start`, within the plane through it.

    Near infinity, or near a system with a curve, it stalls instead.
    """
    bits, n = 4 * goal + 200, len(start)
    with working_bits(bits):
        point, plane = tuple(map(acb, start.tolist())), acb_mat([list(map(acb, normal.tolist()))])
        pinned = plane.conjugate().transpose() * plane
        best, idle = np.inf, 0
        while idle < _PATIENCE:
            work.remaining()
            jacobian, values = (part.mid() for part in certifier.linearise(point, bits))
            residual = max(map(log_size, values.entries()))
            if residual < -2 * goal:
                return all(log_size(x) < np.log2(1 + abs(s)) + 4 for x, s in zip(point, start, strict=True))
            best, idle = (residual, 0) if residual < best - 1 else (best, idle + 1)
            adjoint = jacobian.conjugate().transpose()
            gram = adjoint * jacobian + pinned * acb(2) ** 64
            for i in range(n):
                gram[i, i] += acb(2) ** int(2 * min(residual, 0))
            if (step := newton_step(gram, adjoint * values)) is None:
                break
            point = moved(point, step)
    return False
