"""Cheap steps towards a mode of a factor model: one variable after another gets its best parameters.

Those of a variable x appear only in its law given the others, z. With W = Ψ⁻¹Λ and M = I + ΛᵀW among the
others, that law is a regression on Wᵀz, whose coefficients γ give λ = Mγ, and whose variance is ψ + γᵀMγ.
Let T be the covariance of Wᵀz, and c that with x. Then (T + μM)γ = c and ψ(1 - μ) = 1 - cᵀγ - γᵀMγ, where the
multiplier μ is zero unless ψ is held at its floor. Unlike EM, this reaches a Heywood case quickly.
"""

from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.aligned import aligned
from algestim.kernels.lanes import anywhere, larger, read, select, splat, write
from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.compiled import inner, lean_kernel

_MOST_SWEEPS = 200
_SETTLED = 1e-4  # the largest change of a ψ in one sweep, over its ceiling
_FLOOR = 1e-3  # of a ψ, over its ceiling


def swept(correlation: Floats, ceilings: Floats, psi: Floats, factors: int) -> Floats:
    """Where the sweeps take each row of `psi`. No uniqueness of a mode exceeds its ceiling."""
    count, size = psi.shape
    loadings = _first_loadings(correlation, psi, factors)
    weights = loadings / psi[..., None]
    parts = psi, 0 * psi, weights, np.eye(factors) + loadings.mT @ weights, weights.mT @ correlation @ weights
    states = np.hstack([part.reshape(count, -1) for part in parts])
    work = aligned(states.shape[1] + factors * (factors + 4) + 1)
    _run(
        correlation - np.diag(correlation.diagonal()),
        ceilings,
        states,
        factors,
        work,
        np.empty((2, WIDTH), np.int64),
    )
    return np.where(np.isfinite(states[:, :size]).all(axis=1, keepdims=True), states[:, :size], psi)


def _first_loadings(correlation: Floats, psi: Floats, factors: int) -> Floats:
    """Each factor follows the variable that has the most variance left, against its ψ."""
    rows, loadings = np.arange(len(psi)), np.zeros((*psi.shape, factors))
    left = np.ones(psi.shape)
    for k in range(factors):
        chosen = (left / psi).argmax(axis=1)
        column = correlation[chosen] - (loadings @ loadings[rows, chosen, :, None])[..., 0]
        loadings[..., k] = column / np.sqrt(left[rows, chosen, None])
        left -= loadings[..., k] ** 2
    return loadings


@lean_kernel
def _run(links: Any, ceilings: Any, states: Any, factors: int, work: Any, lanes: Any) -> None:
    """A state is ψ, μ, W, M and T. Each lane sweeps one until it settles, and then takes the next."""
    taken, busy, change = 0, 0, len(work) - 1
    for lane in range(WIDTH):
        lanes[0, lane] = -1  # its state; the second row counts its sweeps
        for row in range(states.shape[1]):
            work[row, lane] = states[0, row]
    while taken < len(states) or busy:
        for lane in range(WIDTH):
            if lanes[0, lane] < 0 and taken < len(states):
                for row in range(states.shape[1]):
                    work[row, lane] = states[taken, row]
                lanes[0, lane], lanes[1, lane], taken, busy = taken, 0, taken + 1, busy + 1
        write(work, change, _sweep(links, ceilings, factors, work))
        for lane in range(WIDTH):
            lanes[1, lane] += 1
            if lanes[0, lane] >= 0 and not (work[change, lane] > _SETTLED and lanes[1, lane] < _MOST_SWEEPS):
                for row in range(len(links)):
                    states[lanes[0, lane], row] = work[row, lane]
                lanes[0, lane], busy = -1, busy - 1


@inner
def _sweep(links: Any, ceilings: Any, k: int, work: Any) -> Any:
    """Returns the largest change of a ψ, over its ceiling."""
    size, change = len(links), splat(0.0)
    m = (2 + k) * size
    t, system, c = m + k * k, m + 2 * k * k, m + 3 * k * k
    gamma, loadings, slopes = c + k, c + 2 * k, c + 3 * k
    for i in range(size):
        w, old, mu, floor = 2 * size + i * k, read(work, i), read(work, size + i), _FLOOR * ceilings[i]
        for a in range(k):
            total = splat(0.0)
            for j in range(size):
                total = total + read(work, 2 * size + j * k + a) * links[i, j]
            write(work, c + a, total)
        _include(work, k, w, c, m, old, -1.0)
        for entry in range(k * k):
            write(work, system + entry, read(work, t + entry) + mu * read(work, m + entry))
        _factor(work, system, k)
        _solve(work, system, k, c, gamma)
        common = _multiply(work, m, k, gamma, loadings)
        psi = 1.0 - common - _dot(work, k, c, gamma)
        if anywhere(psi < floor) or anywhere(mu > 0):  # one of Newton's steps for μ
            _solve(work, system, k, loadings, slopes)
            step = ((1.0 - mu) * floor - psi) / (floor + common + 2.0 * _dot(work, k, loadings, slopes))
            step = larger(step, 0.0 - mu)
            for a in range(k):
                write(work, gamma + a, read(work, gamma + a) - step * read(work, slopes + a))
            mu = mu + step
            psi = 1.0 - _multiply(work, m, k, gamma, loadings) - _dot(work, k, c, gamma)
        psi = select(mu > 0, floor, larger(psi, splat(floor)))
        for a in range(k):
            write(work, w + a, read(work, loadings + a) / psi)
        _include(work, k, w, c, m, psi, 1.0)
        write(work, i, psi)
        write(work, size + i, mu)
        change = larger(change, abs(psi - old) / ceilings[i])
    return change


@inner
def _include(work: Any, k: int, w: int, c: int, m: int, psi: Any, sign: float) -> None:
    """Add one variable's terms to M and to T, which follows it; or take them out."""
    for a in range(k):
        own, cross = read(work, w + a) * sign, read(work, c + a) * sign
        for b in range(k):
            at, other = m + a * k + b, read(work, w + b)
            write(work, at, read(work, at) + own * psi * other)
            write(work, at + k * k, read(work, at + k * k) + (own + cross) * other + own * read(work, c + b))


@inner
def _dot(work: Any, count: int, left: int, right: int) -> Any:
    total = splat(0.0)
    for a in range(count):
        total = total + read(work, left + a) * read(work, right + a)
    return total


@inner
def _multiply(work: Any, matrix: int, k: int, given: int, result: int) -> Any:
    """Write the product, and return the quadratic form."""
    for a in range(k):
        write(work, result + a, _dot(work, k, matrix + a * k, given))
    return _dot(work, k, given, result)


@inner
def _factor(work: Any, matrix: int, k: int) -> None:
    """L·diag(d)·Lᵀ in place: L·diag(d) below the diagonal, 1/d on it, and Lᵀ above."""
    for a in range(k):
        for b in range(a + 1):
            entry = read(work, matrix + a * k + b)
            for j in range(b):
                entry = entry - read(work, matrix + a * k + j) * read(work, matrix + j * k + b)
            if b < a:
                write(work, matrix + b * k + a, entry * read(work, matrix + b * k + b))
            write(work, matrix + a * k + b, entry if b < a else 1.0 / entry)


@inner
def _solve(work: Any, matrix: int, k: int, given: int, result: int) -> None:
    for a in range(k):
        rest = read(work, given + a) - _dot(work, a, matrix + a * k, result)
        write(work, result + a, rest * read(work, matrix + a * k + a))
    for a in range(k - 2, -1, -1):
        rest = _dot(work, k - 1 - a, matrix + a * k + a + 1, result + a + 1)
        write(work, result + a, read(work, result + a) - rest)
