"""All roots of a squarefree polynomial, by Weierstrass's iteration in flint's balls, with proof.

Each node b moves by w: the polynomial's value over the product of b's differences from the other nodes. The
discs of radius degree·|w| hold all roots, and one each if they are disjoint (Braess and Hadeler 1973).

Flint's own iteration doubles its precision every 70 steps or so, and a step comes at most one bit closer to
a cluster. So two roots that agree to 350 digits take it half a minute. Here the nodes leap towards it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from flint import acb, acb_poly, arb, fmpq, fmpz_poly
from numpy.typing import NDArray

from algestim.certification.newton import about_zero
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits

_SHALLOW_BITS, _LOW_DEGREE = 500, 16
_LOG_SPREAD, _LOG_RANGE = 25, 300  # of roots and of coefficients that eigenvalues in doubles can serve
_PATIENCE, _FAR = 8, 1000  # steps between two looks for clusters, and how far they stand apart
_GUARD_BITS = 64
_ALONE_WITHIN = 8  # radii. Squares of half this size about all nodes are then disjoint
_STEP_BITS = 4  # a step that has fewer correct ones needs more precision


def may_hold_a_deep_cluster(polynomial: fmpz_poly) -> bool:
    """That takes long coefficients. Where they only match a high degree, flint is quicker as a rule."""
    degree, height = polynomial.degree(), polynomial.height_bits()
    return bool(degree * height > _SHALLOW_BITS and (degree <= _LOW_DEGREE or height > _LOW_DEGREE * degree))


def isolate(polynomial: fmpz_poly, bits: int, coarse: Sequence[acb] = ()) -> list[acb] | None:
    """Disjoint balls with one root each and `bits` correct; a real root's is real. None if nodes wander.

    `coarse` balls about the roots, or points near them, give the first nodes.
    """
    if not polynomial[0]:
        others = isolate(polynomial.right_shift(1), bits, [ball for ball in coarse if not ball.is_zero()])
        return None if others is None else [acb(0), *others]
    degree, working = polynomial.degree(), bits + _GUARD_BITS + polynomial.degree()
    depth = degree * (polynomial.height_bits() + degree) + working  # two roots never share more bits
    nodes = [ball.mid() for ball in coarse] if len(coarse) == degree else _first_nodes(polynomial)
    rows, idle = list(range(degree)), 0  # the nodes that still move, and steps since the last look
    for _ in range(4 * depth):
        with working_bits(working):
            value, slope = acb_poly(polynomial), acb_poly.from_roots(nodes).derivative() * polynomial[degree]
            steps = {row: value(nodes[row]) / slope(nodes[row]) for row in checked(rows)}
            balls = [_ball(nodes[row], degree * steps[row].abs_upper(), nodes, bits) for row in checked(rows)]
            open_rows = [row for row, ball in zip(rows, balls, strict=True) if ball is None]
            if not open_rows and len(rows) == degree:  # the proof needs every disc from the same nodes
                return balls
            if all(steps[row].rel_accuracy_bits() >= _STEP_BITS for row in open_rows):
                for row in (row for row in rows if steps[row].is_finite()):
                    nodes[row] = (nodes[row] - steps[row]).mid()
                idle = (idle + 1) % _PATIENCE
                for row in checked(open_rows if idle == 2 else ()):
                    _zoom(value, nodes, nodes[row], 4 * degree * steps[row].abs_upper())
            elif (working := working + working // 2) > 4 * depth:
                break
            else:
                idle = 0
            rows = open_rows or list(range(degree))
    return None


def _zoom(polynomial: acb_poly, nodes: list[acb], node: acb, reach: arb) -> None:
    """If a few nodes crowd round this one, far from the rest, draw them in as far as their roots allow.

    The centre of k roots is near a simple root of the derivative of order k - 1, which Newton's method finds.
    The Taylor coefficients there bound the cluster's size.
    """
    near = list(filter((node + about_zero(_FAR * reach)).contains, nodes))
    if (count := len(near)) < 2 or not all(abs(other - node) < reach for other in near):
        return
    parts = list(
        accumulate(range(1, count + 1), lambda part, k: part.derivative() * fmpq(1, k), initial=polynomial)
    )
    point, centre, size = (sum(near, acb(0)) / count).mid(), node, _FAR * reach
    while True:
        *lower, top = (part(point) for part in parts)
        found = max((each / top).abs_upper().root(count - k).mid() for k, each in enumerate(lower))
        if not 0 < found < size / 2:
            break
        point, centre, size = (point - lower[-1] / (count * top)).mid(), point, found
    for place, other in enumerate(near if size < reach / _FAR else ()):
        nodes[nodes.index(other)] = (centre + size * acb(0, 0.7 + 2 * math.pi * place / count).exp()).mid()


def _ball(node: acb, radius: arb, nodes: list[acb], bits: int) -> acb | None:
    """The square about the node's disc, if it is narrow enough and far from every other node."""
    if (ball := node + about_zero(radius)).rel_accuracy_bits() < bits:
        return None
    if sum(map((node + about_zero(_ALONE_WITHIN * ball.rad())).contains, nodes)) > 1:
        return None
    # The mirror image of a disc that meets the axis meets no other disc, so its root is real.
    return acb(ball.real) if ball.imag.contains(0) else ball


class Side(NamedTuple):
    """Of the Newton polygon, between two powers. It stands for `last - first` roots near exp(`size`)."""

    first: int
    last: int
    size: float


def newton_polygon(polynomial: fmpz_poly) -> list[Side]:
    hull: list[tuple[int, float]] = []
    for power, height in ((k, math.log(abs(int(c)))) for k, c in enumerate(polynomial.coeffs()) if c):
        while len(hull) > 1:
            (first, low), (second, high) = hull[-2:]
            if (high - low) * (power - first) > (height - low) * (second - first):
                break
            hull.pop()
        hull.append((power, height))
    return [Side(first, last, (low - high) / (last - first)) for (first, low), (last, high) in pairwise(hull)]


@working_bits()
def on_circles(sides: list[Side]) -> list[acb]:
    sizes = [arb(size).exp() for first, last, size in sides for _ in range(first, last)]
    return [
        (size * acb(turn)).mid() for size, turn in zip(sizes, _golden_turns(len(sizes)).tolist(), strict=True)
    ]


def _first_nodes(polynomial: fmpz_poly) -> list[acb]:
    """The eigenvalues of the companion matrix if doubles can find them, else points of the right sizes."""
    sides, (*lower, lead) = newton_polygon(polynomial), polynomial.coeffs()
    least, most = sides[0].size, sides[-1].size
    if most - least > _LOG_SPREAD or max(-least, most) * len(lower) > _LOG_RANGE:
        return on_circles(sides)
    companion = np.eye(len(lower), k=-1)
    companion[0] = [-float(fmpq(c, lead)) for c in reversed(lower)]
    roots = np.linalg.eigvals(companion).astype(complex)
    return scattered(roots, np.abs(roots) + math.exp(least))


def scattered(points: NDArray[np.complex128], sizes: NDArray[np.float64]) -> list[acb]:
    """Nodes beside the points. Equal nodes could not move, and mirror images would stay so."""
    return list(map(acb, (points + 1e-14 * sizes * _golden_turns(len(points))).tolist()))


def _golden_turns(count: int) -> NDArray[np.complex128]:
    """Points of the unit circle, a golden angle apart, so that any run of them is evenly spread."""
    return np.exp(1j * (2.4 * np.arange(count) + 0.7))
