"""A neighbourhood of a mode in which the log-likelihood lies below a concave quadratic.

It spares the many small cells that the cone bound would need there. Let a step x change V by E, and let the
eigenvalues eᵢ of V⁻¹E be at most ρ in size. In the notation of `deviance.py`, for some numbers zᵢ,

    L(x) = L + Σ log(1 + eᵢ)  ≥  L + l·x − a·F(x),      F = Σ eᵢ²,      a = 1/2 + ρ/(3 − 3ρ),
    Q(x) = Σ zᵢ²/(1 + eᵢ)     ≥  Q + b·x + B(x)/(1 + ρ),  B = Σ zᵢ²eᵢ².

F and B are quadratic forms. The same sums show that for a short step, central differences give F and B to
within a share ρ², and l·x and b·x to within ρ times the second difference. So values of L and Q are enough.
"""

from __future__ import annotations

import math
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.search.cones.deviance import Deviance
from algestim.search.cones.elimination import EPSILON
from algestim.search.evidence import proof_gap
from algestim.search.objective import Peak

_STEPS = (2.0**-11, 2.0**-8, 2.0**-6)  # a longer one is tried if rounding drowns a shorter one
_RADII = 0.45 * 0.8 ** np.r_[:14, 14:30:3]
_SHARES = np.array([0, 0.5, 0.9])[:, None, None, None]


@cache
def _stencil(size: int) -> tuple[Floats, Floats]:
    """No step, the axes and their sums, and their opposites; and what takes a form's values to its matrix."""
    axes, pairs = np.eye(size), list(combinations(range(size), 2))
    steps = np.array([*axes, *(axes[i] + axes[j] for i, j in pairs)]).T
    entries = np.zeros((size, size, steps.shape[1]))
    entries[range(size), range(size), range(size)] = 1
    for place, (i, j) in enumerate(pairs):
        entries[i, j, [size + place, i, j]] = entries[j, i, [size + place, i, j]] = 0.5, -0.5, -0.5
    return np.hstack([np.zeros((size, 1)), steps, -steps]), entries


def peak_at(
    deviance: Deviance,
    point: Floats,
    theta: Floats,
    centre: Floats,
    axes: Floats,
    on_edge: NDArray[np.bool_],
    is_round: bool = False,
) -> tuple[Peak, float]:
    """What is proved at a mode, and the ρ up to which `Peak.highest` holds; zero if there is none.

    `theta` is the mode's admissible parameter, and `centre` is that or nearly so. A step x goes to
    `centre + axes @ x`. Its ρ must be at most Σ|xₖ|, and the basin holds only steps with all |xₖ| ≤ ρ.
    Admissible steps have xₖ ≥ 0 for the axes `on_edge`. If the edge `is_round`, they even have
    xₖ ≥ x²/(1 + ρ) for the last coordinate x. `centre` and `axes` may hold balls.
    """
    for step in _STEPS:
        stencil = centre[:, None] + axes @ (step * _stencil(axes.shape[1])[0])
        parts = deviance.evaluate(np.concatenate([theta[:, None], stencil], axis=1))
        lowest, highest = (
            deviance.lowest(parts[:, 0]),
            _highest(deviance, parts[:, 1:], step, on_edge, is_round),
        )
        if (holds := highest - lowest < 0.85 * proof_gap(lowest)).any():
            widest = holds.argmax()
            return Peak(point, lowest, None, float(highest[widest]), is_unique=False), float(_RADII[widest])
    return Peak(point, lowest), 0.0


def _highest(
    deviance: Deviance, parts: Floats, step: float, on_edge: NDArray[np.bool_], is_round: bool
) -> Floats:
    """For each of `_RADII`, a bound on the log-likelihood, from `parts` on the stencil."""
    size, entries = len(on_edge), _stencil(len(on_edge))[1]
    count, values, errors = entries.shape[2], parts[::2], parts[1::2]
    errors = errors + np.abs(values) * (deviance.looseness + 8 * EPSILON)
    if not errors.max() < math.inf:
        return np.full(len(_RADII), np.inf)
    # The rows are L, and Q times the derivative of the misfit in Q, which may be off by `drift`.
    freedom, drift = deviance.freedom, 2 * errors[1, 0] / values[1, 0] if deviance.freedom else 0.0
    scales = np.array([[1.0], [freedom / values[1, 0] if freedom else 1.0]])
    rises = (values[:, 1:] - values[:, :1]) * scales
    doubts = (errors[:, 1:] + errors[:, :1]) * scales
    doubts = doubts[:, :count] + doubts[:, count:]
    bends = np.abs(rises[:, :count] + rises[:, count:])
    slopes = (rises[:, :size] - rises[:, count : count + size]) / (2 * step)
    slope_errors = (doubts + step * (bends + doubts))[:, :size] / (2 * step) + drift * np.abs(slopes)
    # The second differences are F and 2B.
    forms = (entries @ bends.T).T / step**2
    form_errors = (np.abs(entries) @ (doubts + (5 * step**2 + drift) * (bends + doubts)).T).T / step**2

    radii = _RADII[:, None, None]
    loss, gain = 0.5 + radii / (3 - 3 * radii), 0.5 / (1 + radii)
    if freedom:
        # With Q(x)/Q = 1 + β + γ, its logarithm is at least β − a·β² + γ/(1 + β + γ).
        reach = np.abs(slopes[1]) + slope_errors[1]
        most = (np.abs(forms[1]) + form_errors[1]).sum() / 2
        gain = gain / np.minimum(1 + radii * (reach.sum() + radii * most) / freedom, 1 / (1 - radii))
        forms[0] += slopes[1] * slopes[1, :, None] / freedom
        form_errors[0] += (reach * slope_errors[1, :, None] + slope_errors[1] * reach[:, None]) / freedom
    gradient, gradient_errors = slopes.sum(axis=0), slope_errors.sum(axis=0)
    # Off an edge the deviance rises by g·x ≥ g·x²/ρ.
    push = np.maximum(gradient - gradient_errors, 0) * on_edge
    pull = (np.abs(gradient) + gradient_errors) * (push == 0)
    units = np.sqrt(forms[0].diagonal() + forms[1].diagonal() + push + 1e-300)
    square = units * units[:, None]
    rises = np.diag(push) / radii
    if is_round and push.any():  # a share of the push can bend the last coordinate instead
        rises = (1 - _SHARES) * rises
        rises[..., -1:, -1:] += 0.999 * _SHARES * push.sum() / (1 + radii)
    matrices = (gain * forms[1] - loss * forms[0] + rises) / square
    margin = (form_errors.sum(axis=0) / square).sum(axis=1).max() + 1e-9
    least = np.linalg.eigvalsh(matrices)[..., 0].reshape(-1, len(_RADII)).max(axis=0) - margin
    # The deviance falls by at most |g|²/(4·least), and the log-likelihood rises by half of that.
    highest = deviance.highest_given(parts[:, 0]) + ((pull / units) ** 2).sum() / (7.9 * least)
    return np.where(least > 0, highest, np.inf)
