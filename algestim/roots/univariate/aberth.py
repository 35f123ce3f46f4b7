"""All roots of a squarefree polynomial of high degree, by Aberth's iteration in doubles, with proof.

For distinct nodes b, a monic p equals Π(x - b) times the secular function 1 + Σ w/(x - b), where each weight
w is p(b) over the product of b's differences from the other nodes. Only p(b) needs many digits. The secular
function is solved in doubles, and its roots become the next nodes (Bini and Robol 2014).

The discs of radius degree·|w| about the nodes hold all roots, and one each if they are disjoint (Braess and
Hadeler 1973).
"""

from __future__ import annotations

import numpy as np
from flint import acb, arb, fmpq, fmpz_poly
from numpy.typing import NDArray

from algestim.certification.newton import about_zero
from algestim.kernels.arithmetic import ROUNDOFF
from algestim.kernels.precision import BALL, DOUBLE, DOUBLE_DOUBLE
from algestim.roots.univariate.secular_sums import SUMS, horner, secular_sums
from algestim.roots.univariate.weierstrass import newton_polygon
from algestim.runtime.deadline import check, checked
from algestim.runtime.precision import working_bits

Complexes = NDArray[np.complex128]
Floats = NDArray[np.float64]

_RANGE = 1e70  # of nodes and their differences, so that a product of four is a normal double
_WEIGHT_BITS, _NODE_BITS = 50, 76  # a weight needs so many correct bits of its own, or of its node
_MOST_SWEEPS = 200  # on one set of nodes
_PAIRS = 2**23  # of points in one call of the kernel, so that Ctrl-C is seen


def isolate(polynomial: fmpz_poly, bits: int) -> list[acb] | None:
    """Disjoint balls with one root each and `bits` correct, at most 64; a real root's is real.

    None if doubles cannot hold the roots or tell them apart.
    """
    if not polynomial[0]:
        others = isolate(polynomial.right_shift(1), bits)
        return others and [acb(0), *others]
    nodes, values = _first_nodes(polynomial), _Values(polynomial)
    for _ in range(50 + len(nodes) // 4):
        if not ((np.abs(nodes) > 1 / _RANGE) & (np.abs(nodes) < _RANGE / 2)).all():
            return None
        products, nearest = _differences(nodes)
        if nearest.min() < 1 / _RANGE:
            return None
        weights = values.weights(nodes, products)
        if balls := certified_balls(nodes, weights, nearest, bits):
            return balls
        nodes, before = _solve_secular(nodes, weights), nodes
        if (np.abs(nodes - before) <= 8 * ROUNDOFF * np.abs(before)).all():
            return None
    return None


def _first_nodes(polynomial: fmpz_poly) -> Complexes:
    """On circles whose radii are the slopes of the Newton polygon (Bini 1996)."""
    logs = [
        size + 1j * (2 * np.pi * np.arange(last - first) / (last - first) + first + 0.7)
        for first, last, size in newton_polygon(polynomial)
    ]
    with np.errstate(all="ignore"):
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
        error = arb(0, 8 * count * ROUNDOFF)
        pairs = zip(product.tolist(), exponents.tolist(), strict=True)
        return [acb(z) * acb(1 + error, error) * arb((1, k)) for z, k in pairs], nearest * (1 - 4 * ROUNDOFF)


class _Values:
    """The polynomial's values: in double-doubles, else in as many bits as its cancellation has needed."""

    def __init__(self, polynomial: fmpz_poly) -> None:
        self._polynomial, self._bits, self._unit = polynomial, 128, fmpq(2) ** polynomial.height_bits()
        self._known: dict[complex, acb] = {}
        terms = [(c / self._unit, fmpq(0)) for c in reversed(polynomial.coeffs())]
        self._terms = DOUBLE_DOUBLE.exact(terms), BALL.exact(terms)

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

    def _quickly(self, nodes: Complexes) -> list[acb]:
        """Balls, which are the whole plane where a power overflows."""
        points, values = DOUBLE_DOUBLE.adopt(nodes[:, None]), np.empty((len(nodes), 2), complex)
        registers = DOUBLE_DOUBLE.registers(1), BALL.registers(1)
        for first in checked(range(0, len(nodes), size := 1 + _PAIRS // len(nodes))):
            rows = slice(first, first + size)
            horner(*self._terms, points[rows], values[rows], *registers, BALL.lanes)
        values[~np.isfinite(values).all(axis=1)] = 0, np.inf
        unit = arb(self._unit)
        return [(acb(value) + about_zero(radius.real)) * unit for value, radius in values.tolist()]


def _is_accurate(value: acb, allowed: arb) -> bool:
    return bool(value.is_finite() and (value.rel_accuracy_bits() >= _WEIGHT_BITS or value.rad() < allowed))


def certified_balls(nodes: Complexes, weights: list[acb], nearest: Floats, bits: int) -> list[acb] | None:
    """If the discs are far apart, balls within them.

    A root is b - w/(1 + S), where S sums the other nodes' terms there, and |S| is at most 1.2 Σ|w|/nearest.
    """
    with working_bits(128):
        sizes = np.array([float(weight.abs_upper()) for weight in weights]) * (1 + 4 * ROUNDOFF) + 1e-300
        with np.errstate(all="ignore"):
            radii = len(nodes) * sizes * (1 + 4 * ROUNDOFF)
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
    registers, own = DOUBLE.registers(SUMS), DOUBLE.reals(1)
    for _ in range(_MOST_SWEEPS):
        going = []
        for rows in np.array_split(moving, 1 + len(moving) * len(nodes) // _PAIRS):
            check()
            sums = np.empty((len(rows) * SUMS, 1), complex)
            secular_sums(nodes[:, None], weights[:, None], points[:, None], rows, sums, registers, own)
            value, bulk, slope, pull = sums.reshape(-1, SUMS).T
            # The point's own term is multiplied out, since the point may lie on its node.
            gaps, rest = points[rows] - nodes[rows], constant + value
            residual = gaps * rest + weights[rows]
            noise = 16 * ROUNDOFF * (np.abs(gaps) * (constant + bulk.real) + np.abs(weights[rows]))
            with np.errstate(all="ignore"):
                steps = residual / (rest - gaps * slope + residual * pull)
            steps[~np.isfinite(steps)] = 0
            points[rows] -= steps
            going.append(
                rows[(np.abs(residual) > noise) & (np.abs(steps) > 4 * ROUNDOFF * np.abs(points[rows]))]
            )
        if not len(moving := np.concatenate(going)):
            break
    return points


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
