"""All roots of a squarefree polynomial, by Aberth's iteration in doubles, with proof.

For distinct nodes b, a monic p equals Π(x - b) times the secular function 1 + Σ w/(x - b), where each weight
w is p(b) over the product of b's differences from the other nodes. Only p(b) needs many digits. The secular
function is solved in doubles, and its roots become the next nodes (Bini and Robol 2014).

The discs of radius degree·|w| about the nodes hold all roots, and one each if they are disjoint (Braess and
Hadeler 1973).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import acb, arb, fmpz_poly
from numpy.typing import NDArray

from algestim.certification.newton import about_zero
from algestim.roots.univariate.weierstrass import Side, newton_polygon, on_circles, scattered
from algestim.runtime.deadline import check, checked
from algestim.runtime.precision import DOUBLE_BITS, working_bits

Complexes = NDArray[np.complex128]
Floats = NDArray[np.float64]

KERNEL_DEGREE = 150  # below it, numpy is done long before a kernel has been loaded
_ROUNDOFF = 2.0**-DOUBLE_BITS
_UNKNOWN = acb("nan")
_RANGE = 1e70  # of nodes and their differences, so that a product of four is a normal double
_LOG_RANGE = 140  # of the first nodes, which leaves them room to move
_WEIGHT_BITS, _NODE_BITS = 50, 76  # a weight needs so many correct bits of its own, or of its node
_MOST_SWEEPS = 200  # on one set of nodes
_PAIRS = 2**23  # of points in one call of the kernel, so that Ctrl-C is seen


class Attempt(NamedTuple):
    """If `is_proved`, `roots` are disjoint balls with one root each, and a real root's is real.

    Otherwise they are only points near the roots, or there are none.
    """

    roots: list[acb]
    is_proved: bool = False


def isolate(polynomial: fmpz_poly, bits: int) -> Attempt:
    """It is proved with `bits` correct, at most 64, unless doubles cannot tell the roots apart."""
    if not polynomial[0]:
        others, is_proved = isolate(polynomial.right_shift(1), bits)
        return Attempt(others and [acb(0), *others], is_proved)
    sides = newton_polygon(polynomial)
    if outer := [side for side in sides if abs(side.size) > _LOG_RANGE]:
        return Attempt(_with_outer_roots(polynomial, [side for side in sides if side not in outer], outer))
    nodes, values = _first_nodes(sides), _Values(polynomial)
    for _ in range(50 + len(nodes) // 4):
        if not ((np.abs(nodes) > 1 / _RANGE) & (np.abs(nodes) < _RANGE / 2)).all():
            return Attempt([])
        products, nearest = _differences(nodes)
        if nearest.min() < 1 / _RANGE:
            break
        weights = values.weights(nodes, products)
        if balls := certified_balls(nodes, weights, nearest, bits):
            return Attempt(balls, is_proved=True)
        nodes, before = _solve_secular(nodes, weights), nodes
        if (np.abs(nodes - before) <= 8 * _ROUNDOFF * np.abs(before)).all():
            break
    return Attempt(scattered(nodes, np.abs(nodes)))


def _with_outer_roots(polynomial: fmpz_poly, inner: list[Side], outer: list[Side]) -> list[acb]:
    """Points near the roots. Those in the range of doubles hardly depend on the terms of the outer sides."""
    terms = polynomial.coeffs()[inner[0].first : inner[-1].last + 1] if inner else []
    nodes = np.array(list(map(complex, isolate(fmpz_poly(terms), DOUBLE_BITS).roots if terms else [])))
    return [*scattered(nodes, np.abs(nodes)), *on_circles(outer)] if len(nodes) else []


def _first_nodes(sides: list[Side]) -> Complexes:
    """On circles whose radii are the slopes of the Newton polygon (Bini 1996)."""
    logs = [
        size + 1j * (2 * np.pi * np.arange(last - first) / (last - first) + first + 0.7)
        for first, last, size in sides
    ]
    return np.asarray(np.exp(np.concatenate(logs)))


def _differences(nodes: Complexes) -> tuple[list[acb], Floats]:
    """For each node, a ball about the product of its differences from the others, and at most the least."""
    count = len(nodes)
    product, exponents, nearest = np.ones(count, complex), np.zeros(count, np.int64), np.full(count, np.inf)
    for first in checked(range(0, count, 4)):
        differences = nodes - nodes[first : first + 4, None]
        sizes = np.maximum(np.abs(differences.real), np.abs(differences.imag))
        own = np.arange(len(sizes)), first + np.arange(len(sizes))
        differences[own], sizes[own] = 1, np.inf
        nearest = np.minimum(nearest, sizes.min(axis=0))
        product *= differences.prod(axis=0)
        shift = np.frexp(np.maximum(np.abs(product.real), np.abs(product.imag)))[1]
        product, exponents = product * np.ldexp(1.0, -shift), exponents + shift
    with working_bits(64):
        # A difference errs by one rounding, and a complex product by less than three.
        error = arb(0, 8 * count * _ROUNDOFF)
        pairs = zip(product.tolist(), exponents.tolist(), strict=True)
        return [acb(z) * acb(1 + error, error) * arb((1, k)) for z, k in pairs], nearest * (1 - 4 * _ROUNDOFF)


class _Values:
    """The polynomial's values: in double-doubles, else in as many bits as its cancellation has needed."""

    def __init__(self, polynomial: fmpz_poly) -> None:
        self._polynomial, self._bits = polynomial, 128
        self._known: dict[complex, acb] = {}
        self._quickly: Callable[[Complexes], list[acb]] = lambda nodes: [_UNKNOWN] * len(nodes)
        if polynomial.degree() >= KERNEL_DEGREE:
            from algestim.roots.univariate.secular_sums import ValuesInLanes

            self._quickly = ValuesInLanes(polynomial)

    def weights(self, nodes: Complexes, products: list[acb]) -> list[acb]:
        known, self._known, weights = self._known, {}, []
        with working_bits(64):
            lead = self._polynomial.leading_coefficient()
            for node, product, value in zip(nodes.tolist(), products, self._quickly(nodes), strict=True):
                below = product * lead
                allowed = abs(below) * (abs(node) * 2.0**-_NODE_BITS)
                value = known.get(node, value)
                while not _is_accurate(value, allowed):
                    with working_bits(self._bits):
                        value = acb(self._polynomial(acb(node)))
                    self._bits += 0 if _is_accurate(value, allowed) else self._bits // 2
                self._known[node] = value
                weights.append(value / below)
        return weights


def _is_accurate(value: acb, allowed: arb) -> bool:
    return bool(value.is_finite() and (value.rel_accuracy_bits() >= _WEIGHT_BITS or value.rad() < allowed))


def certified_balls(nodes: Complexes, weights: list[acb], nearest: Floats, bits: int) -> list[acb] | None:
    """If the discs are far apart, balls within them.

    A root is b - w/(1 + S), where S sums the other nodes' terms there, and |S| is at most 1.2 Σ|w|/nearest.
    """
    with working_bits(128):
        sizes = np.array([float(weight.abs_upper()) for weight in weights]) * (1 + 4 * _ROUNDOFF) + 1e-300
        with np.errstate(all="ignore"):
            radii = len(nodes) * sizes * (1 + 4 * _ROUNDOFF)
            errors = 2 * (sizes / nearest).sum() * sizes
        if not ((6 * radii < nearest) & (errors < 2.0 ** -(bits + 2) * np.abs(nodes))).all():
            return None
        balls = []
        for node, weight, radius, error in zip(nodes.tolist(), weights, radii, errors.tolist(), strict=True):
            ball = acb(node) - weight + about_zero(error)
            # The mirror image of a disc that meets the axis meets no other disc, so its root is real.
            balls.append(acb(ball.real) if abs(node.imag) <= radius else ball)
        return balls if all(ball.rel_accuracy_bits() >= bits for ball in balls) else None


def _solve_secular(nodes: Complexes, balls: list[acb]) -> Complexes:
    """The roots of 1 + Σ w/(x - b), as nearly as doubles can tell them."""
    with working_bits():
        one = 1 / max(arb(1), max(ball.abs_upper() for ball in balls) * 1e-100).mid()  # keeps all in range
        weights, constant = np.array([complex(ball * one) for ball in balls]), float(one)
    points, moving = nodes.copy(), np.arange(len(nodes))
    for _ in range(_MOST_SWEEPS):
        going = []
        for rows in np.array_split(moving, 1 + len(moving) * len(nodes) // _PAIRS):
            check()
            value, bulk, slope, pull = _sums(nodes, weights, points, rows)
            # The point's own term is multiplied out, since the point may lie on its node.
            gaps, rest = points[rows] - nodes[rows], constant + value
            residual = gaps * rest + weights[rows]
            noise = 16 * _ROUNDOFF * (np.abs(gaps) * (constant + bulk.real) + np.abs(weights[rows]))
            with np.errstate(all="ignore"):
                steps = residual / (rest - gaps * slope + residual * pull)
            steps[~np.isfinite(steps)] = 0
            points[rows] -= steps
            going.append(
                rows[(np.abs(residual) > noise) & (np.abs(steps) > 4 * _ROUNDOFF * np.abs(points[rows]))]
            )
        if not len(moving := np.concatenate(going)):
            break
    return points


def _sums(nodes: Complexes, weights: Complexes, points: Complexes, rows: NDArray[np.int64]) -> Complexes:
    """Those of `secular_sums`, a row for each."""
    if len(nodes) >= KERNEL_DEGREE:
        from algestim.roots.univariate.secular_sums import sums_in_lanes

        return sums_in_lanes(nodes, weights, points, rows)
    gaps = points[rows, None] - np.array([[nodes], [points]])
    gaps[:, np.arange(len(rows)), rows] = np.inf
    with np.errstate(all="ignore"):
        to_nodes, to_points = np.reciprocal(gaps)
        bulk, pull = np.abs(to_nodes) @ np.abs(weights), (to_nodes - to_points).sum(axis=1)
        return np.array([to_nodes @ weights, bulk, to_nodes**2 @ weights, pull])


def refine(polynomial: fmpz_poly, ball: acb, bits: int) -> acb | None:
    """Newton's method within a ball that holds one simple root alone. None if it does not converge there."""
    slope, point, guard = polynomial.derivative(), ball.mid(), 64
    most_guard = 4 * (polynomial.height_bits() + polynomial.degree() + bits)
    for _ in range(2 * bits.bit_length() + polynomial.height_bits().bit_length() + 8):
        with working_bits(bits + guard):
            step = polynomial(point) / slope(point)
            radius = 2 * polynomial.degree() * step.abs_upper()  # some root lies within half of this
            if radius <= abs(point) * arb(2) ** -bits:
                span = arb(0, radius)
                if not ball.imag.is_zero():
                    return finer if ball.contains(finer := point + acb(span, span)) else None
                low, high = (polynomial(point.real + side) for side in (-radius, radius))
                if low * high <= 0 and ball.contains(finer := point + span):
                    return finer
            if step.rel_accuracy_bits() < 8:
                guard = min(2 * guard, most_guard)
            else:
                point = (point - step).mid()
    return None
