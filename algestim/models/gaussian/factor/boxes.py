"""Shrink boxes that hold critical points of one factor. docs/root-counts.md derives the formulas.

The variables have variance one. The *pivot*, the variable with the largest loading s, comes first in a box;
then the other loadings λ; and last E, the sum of their e = λ²/(1 - λ²). With g = λ/(1 - λ²), ψ = 1 - s², the
pivot's correlations r, and Q among the others, a critical point satisfies

    ψA + sr - λ = 0, where A = Qg - Eλ,      r·g - sE = 0,      Σe - E = 0,

and has the *misfit* log det Σ = Σ log(1 - λ²) + log(1 + ψE).

The arithmetic is in floats. Each result is widened by `_SLACK` times the size of the terms that made it,
which is some forty times what rounding can do to a sum of a hundred short products.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats

EPSILON = 2.0**-52
_SLACK = 1e-12
_NEARLY_ONE = 1 - 1e-6  # a squared loading beyond which a secant says nothing
# Of the multiplier τ from its best value, in logarithms and in units of the root of the misfit to spare.
_STEPS = np.array([0.3, 1, 3, -0.3, -1, -3])


class Range(NamedTuple):
    low: Floats
    high: Floats

    def part(self, columns: slice) -> Range:
        """A view: narrowing it narrows the whole."""
        return Range(self.low[:, columns], self.high[:, columns])

    def narrow(self, low: Floats, high: Floats) -> None:
        """A bound that is not a number changes nothing."""
        np.fmax(self.low, low, out=self.low)
        np.fmin(self.high, high, out=self.high)

    def times(self, low: Floats, high: Floats) -> Range:
        corners = np.array([self.low * low, self.low * high, self.high * low, self.high * high])
        return Range(corners.min(axis=0), corners.max(axis=0))

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def radius(self) -> Floats:
        return (self.high - self.low) / 2

    @property
    def size(self) -> Range:
        """The range of the absolute value."""
        return Range(np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(self.high, -self.low))


PIVOT, OTHERS, LOADINGS, TOTAL = slice(0, 1), slice(1, -1), slice(0, -1), slice(-1, None)


def uniqueness(loadings: Floats) -> Floats:
    return (1 - loadings) * (1 + loadings)


def _total(terms: Floats) -> Floats:
    return np.asarray(terms.sum(axis=1, keepdims=True))


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(matrices @ vectors[..., None])[..., 0]


def _slack(box: Range) -> Floats:
    """No term of the equations exceeds the sum of these; their squares are its slopes in rounded loadings."""
    sizes = 1 / (1 - box.part(OTHERS).size.high)
    return np.asarray(_SLACK * (1 + box.part(TOTAL).high + _total(sizes)) + 4 * EPSILON * _total(sizes**2))


def _scaled_slack(box: Range) -> Floats:
    """For the equations of the other loadings, in which ψ, itself rounded, multiplies every large term."""
    return np.asarray(_slack(box) * (uniqueness(box.part(PIVOT).low) + 4 * EPSILON / _SLACK) + _SLACK)


def least_misfit(box: Range) -> Floats:
    """Term by term. It is exact for a box that is one point, such as a Heywood case."""
    logs, total = np.log(uniqueness(box.part(OTHERS).size.high)), box.part(TOTAL)
    count = logs.shape[1]
    # By Jensen's inequality, the terms -log(1 + e) are lowest if they share E equally.
    others = np.maximum(_total(logs), -count * np.log1p(total.high / count))
    own = np.log1p(uniqueness(box.part(PIVOT).high) * total.low)
    return np.asarray(others + own - (count + 8) * EPSILON * (1 + own - others))[:, 0]


def substitute(box: Range, correlations: Floats) -> None:
    """Solve each equation for its own unknown, with the others anywhere in their ranges."""
    pivot, others, total, slack = box.part(PIVOT), box.part(OTHERS), box.part(TOTAL), _slack(box)
    r = correlations[:, 0, 1:]
    others.narrow(-pivot.high, pivot.high)
    # The factor and two variables are vectors, whose angles obey the triangle inequality.
    turn = np.sqrt(uniqueness(r) * uniqueness(pivot.low) + _SLACK)
    others.narrow(
        np.where(-r < pivot.low, r * pivot.low - turn, -1), np.where(r < pivot.low, r * pivot.low + turn, 1)
    )
    pivot.narrow(others.size.low.max(axis=1, keepdims=True), pivot.high)
    least, most = (ends**2 / uniqueness(ends) for ends in others.size)
    total.narrow(_total(least) - slack, _total(most) + slack)
    # Without a variable's own terms, λ·(1 + ψ(E - 1)) = ψQg + sr.
    rest = Range(total.low - most, total.high - least)
    rest.narrow(_total(least) - least, _total(most) - most)
    among, g = (
        correlations[:, 1:, 1:] - np.eye(others.low.shape[1]),
        Range(*(x / uniqueness(x) for x in others)),
    )
    pull, spread = _apply(among, g.middle), _apply(np.abs(among), g.radius)
    psi = Range(uniqueness(pivot.high), uniqueness(pivot.low))
    first, second = psi.times(pull - spread, pull + spread), pivot.times(r, r)
    factor, slack = psi.times(rest.low - 1, rest.high - 1), _scaled_slack(box)
    inverse = (
        1 / (1 + factor.high + slack),
        1 / np.where(1 + factor.low > slack, 1 + factor.low - slack, np.nan),
    )
    others.narrow(*Range(first.low + second.low - slack, first.high + second.high + slack).times(*inverse))


def by_secants(box: Range, correlations: Floats, level: float) -> tuple[Floats, Floats, Floats]:
    """Narrow the box to where the misfit can be below `level`.

    Each log(1 - λ²) lies above a line α - wλ². With those lines in its place, the misfit is at least
    Σα + Σ(τ - μ)z² + log τ + 1 - τ for any τ > 0, where μ are the eigenvalues of √w·R·√w and λ is linear
    in z.

    Returns a lower bound on the misfit, and a point ψ = 1/w with the misfit of its best loadings.
    """
    loadings, size = box.part(LOADINGS), correlations.shape[1]
    nearest, furthest = loadings.size
    most, least = (np.maximum(uniqueness(ends), 1 - _NEARLY_ONE) for ends in (nearest, furthest))
    is_bounded = furthest.max(axis=1) ** 2 < _NEARLY_ONE
    width = np.maximum(most - least, EPSILON)
    w = np.log1p(width / least) / width
    alpha = np.minimum(np.log(most) + w * (1 - most), np.log(least) + w * (1 - least)).sum(axis=1)
    scaled = correlations * np.sqrt(w[:, None] * w[..., None])
    values, vectors = np.linalg.eigh(scaled)
    # Eigenvalues that are certainly no smaller, from how well the decomposition holds.
    rounding = 4 * (size + 8) * EPSILON * w.sum(axis=1)
    residual = np.linalg.norm(scaled - vectors * values[:, None] @ vectors.mT, axis=(1, 2)) + rounding
    skew = np.linalg.norm(vectors.mT @ vectors - np.eye(size), axis=(1, 2)) + 2 * size**2 * EPSILON
    mu = (np.maximum(values, 0) + 2 * residual[:, None]) * (1 + 2 * skew[:, None])
    alpha -= 4 * rounding
    gain = mu[:, -1] - 1 - np.log(mu[:, -1])
    bound = np.where(is_bounded & (skew < 0.1), alpha - gain, -np.inf)

    tau = mu[:, -1:] * np.exp(_STEPS * np.sqrt(np.clip(level - bound, _SLACK, 100))[:, None])
    room = (level - alpha)[:, None] - np.log(tau) - 1 + tau + _SLACK * (1 + tau + abs(level))
    weights, terms = mu[:, None] / (tau[..., None] - mu[:, None]), vectors.mT**2 / w[:, None]
    reach = weights @ terms + (_SLACK + 4 * skew[:, None, None]) * (np.abs(weights) @ terms)
    # By Cauchy and Schwarz, λ² ≤ room·reach if all τ - μ are positive; if just one is negative, the reverse.
    limits, usable = room[..., None] * reach, (bound > -np.inf)[:, None]
    above, between = (
        usable & (tau > mu[:, -1:]),
        usable & (tau > mu[:, -2:-1]) & (tau < mu[:, -1:]) & (room < 0),
    )
    outer = np.sqrt(np.maximum(limits.min(axis=1, where=above[..., None], initial=1), 0)) + _SLACK
    inner = np.sqrt(limits.max(axis=1, where=between[..., None], initial=0)) - _SLACK
    loadings.narrow(-outer, outer)
    loadings.narrow(np.where(loadings.low > -inner, inner, -1), np.where(loadings.high < inner, -inner, 1))
    return bound, 1 / w, (w - np.log(w) - 1).sum(axis=1) - gain


def _reciprocal(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """The line nearest to 1/x on a positive range: its value in the middle, its slope, and its error."""
    slope = -1 / (low * high)
    least, most = 2 * np.sqrt(-slope), -slope * (low + high)
    return least / 2, slope, (most - least) / 2


class Lines:
    """g, e, A and ψ over a box: their values at its middle, their slopes, and how far they can stray.

    The lines for g = (u - v)/2 and e = (u + v)/2 - 1 come from those for u = 1/(1 - λ) and v = 1/(1 + λ).
    """

    def __init__(self, box: Range, among: Floats) -> None:
        pivot, others, total, slack = box.part(PIVOT), box.part(OTHERS), box.part(TOTAL), _slack(box)
        (s, ds), (x, dx), (e, de) = ((part.middle, part.radius) for part in (pivot, others, total))
        u, u_slope, self.u_error = _reciprocal(1 - others.high, 1 - others.low)
        v, v_slope, self.v_error = _reciprocal(1 + others.low, 1 + others.high)
        self.g, self.g_slope, g_error = (
            (u - v) / 2,
            -(u_slope + v_slope) / 2,
            (self.u_error + self.v_error) / 2,
        )
        self.e, self.e_slope = (u + v) / 2 - 1, (v_slope - u_slope) / 2
        self.a = _apply(among, self.g) - x * e
        self.a_slopes = among * self.g_slope[:, None] - e[..., None] * np.eye(x.shape[1])
        da = (
            _apply(np.abs(self.a_slopes), dx) + _apply(np.abs(among), g_error) + (np.abs(x) + dx) * de + slack
        )
        dg = self.g_slope * dx + g_error + slack
        self.a_range, self.g_range = Range(self.a - da, self.a + da), Range(self.g - dg, self.g + dg)
        # ψ is off its line, whose slope is -2s, by at most ds²/2.
        self.psi, self.dpsi = 1 - s * s - ds * ds / 2, (2 * s + ds / 2) * ds


def by_lines(box: Range, correlations: Floats) -> tuple[NDArray[np.bool_], Floats]:
    """Replace the equations by linear ones with bounded errors, and solve those, as Krawczyk's method does.

    Returns whether there may be a critical point with ψ > 0, and how much each unknown's width is to blame.
    """
    pivot, others, total, slack = box.part(PIVOT), box.part(OTHERS), box.part(TOTAL), _slack(box)
    (s, ds), (x, dx), (e, de) = ((part.middle, part.radius) for part in (pivot, others, total))
    r, among, count = correlations[:, 0, 1:], correlations[:, 1:, 1:], x.shape[1]
    lines = Lines(box, among)
    # The equations themselves may confine A further: it is (λ - sr)/ψ.
    span, along = lines.a_range, pivot.times(r, r)
    excess = Range(others.low - along.high - slack, others.high - along.low + slack)
    span.narrow(*excess.times(1 / uniqueness(pivot.low), 1 / uniqueness(pivot.high)))
    # The pivot's equation is ψ times g·(r - sA), which must vanish too unless ψ does.
    pull = pivot.times(*span)
    terms = Range(r - pull.high - slack, r - pull.low + slack).times(*lines.g_range)
    is_possible = np.abs(terms.middle.sum(axis=1)) <= (terms.radius + _SLACK * terms.size.high).sum(axis=1)
    is_possible &= (span.low <= span.high).all(axis=1)

    # In ψA, the line for A multiplies the middle of ψ, and all of `span` multiplies the change in ψ.
    psi = lines.psi
    residuals = np.hstack([_total(r * lines.g) - s * e, psi * lines.a + s * r - x, _total(lines.e) - e])
    jacobian = np.zeros((len(x), count + 2, count + 2))
    jacobian[:, 0] = np.hstack([-e, r * lines.g_slope, -s])
    jacobian[:, OTHERS, 0], jacobian[:, OTHERS, -1] = r - 2 * s * span.middle, -psi * x
    jacobian[:, OTHERS, OTHERS] = psi[..., None] * lines.a_slopes - np.eye(count)
    jacobian[:, -1, OTHERS], jacobian[:, -1, -1] = lines.e_slope, -1
    of_total, of_pivot = np.abs(psi) * dx * de, lines.dpsi * span.radius + np.abs(span.middle) * ds * ds / 2
    errors = np.hstack([ds * de + 4 * slack, of_total + of_pivot + 4 * _scaled_slack(box), 4 * slack])
    # Any matrix would be valid in place of the inverse.
    inverse: Floats = np.asarray(np.linalg.inv(jacobian + _SLACK * np.eye(count + 2)), float)
    through_g = inverse[..., :1] * r[:, None] + inverse[..., OTHERS] @ among * psi[..., None]
    through_e, sizes = inverse[..., -1:], np.abs(inverse)
    bends = (
        np.abs(through_e + through_g) * lines.u_error[:, None]
        + np.abs(through_e - through_g) * lines.v_error[:, None]
    ) / 2
    leftover = _apply(np.abs(inverse @ jacobian - np.eye(count + 2)), box.radius)
    middle, radius = (
        box.middle - _apply(inverse, residuals),
        bends.sum(axis=2) + _apply(sizes, errors) + leftover,
    )
    radius += _SLACK * (1 + radius + np.abs(middle))
    box.narrow(middle - radius, middle + radius)

    weights = sizes[:, LOADINGS].sum(axis=1)
    by_total, by_pivot = weights[:, OTHERS] * of_total, weights[:, OTHERS] * of_pivot
    by_both, by_own = (
        weights[:, PIVOT] * ds * de,
        1.5 * bends[:, LOADINGS].sum(axis=1) + by_total + by_pivot / 2,
    )
    return is_possible, np.hstack(
        [2 * (_total(by_pivot) + by_both), by_own, 2 * (_total(by_total) + by_both)]
    )
