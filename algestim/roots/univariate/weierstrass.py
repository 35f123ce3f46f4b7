"""All roots of a squarefree polynomial, by Weierstrass's iteration in flint's balls, with proof.

Each node b moves by w: the polynomial's value over the product of b's differences from the other nodes. The
discs of radius degree·|w| hold all roots, and one each if they are disjoint (Braess and Hadeler 1973).

Flint's own iteration doubles its precision every 70 steps or so, and a step comes at most one bit closer to
a cluster. So two roots that agree to 350 digits take it half a minute. Here the nodes leap towards it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from flint import acb, acb_poly, arb, fmpq, fmpz_poly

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

    `coarse` balls about the roots, from an earlier call, give the first nodes.
    """
    if not polynomial[0]:
        others = isolate(polynomial.right_shift(1), bits, [ball for ball in coarse if not ball.is_zero()])
        return None if others is None else [acb(0), *others]
    degree, working = polynomial.degree(), bits + _GUARD_BITS
    depth = degree * (polynomial.height_bits() + degree) + working  # two roots never share more bits
    nodes = [ball.mid() for ball in coarse] if len(coarse) == degree else _first_nodes(polynomial)
    for turn in range(1, 4 * depth):
        with working_bits(working):
            value, slope = acb_poly(polynomial), acb_poly.from_roots(nodes).derivative() * polynomial[degree]
            steps = [value(node) / slope(node) for node in nodes]
            pairs = list(zip(nodes, steps, strict=True))
            balls = [_ball(node, degree * step.abs_upper(), nodes, bits) for node, step in pairs]
            open_steps = [step for step, ball in zip(steps, balls, strict=True) if ball is None]
            if not open_steps:
                return balls
            if all(step.rel_accuracy_bits() >= _STEP_BITS for step in open_steps):
                nodes = [(node - step).mid() for node, step in pairs]
                for row in range(degree) if turn % _PATIENCE == 0 else ():
                    if balls[row] is None:
                        _zoom(value, nodes, nodes[row], 4 * degree * steps[row].abs_upper())
            elif (working := working + working // 2) > 4 * depth:
                break
    return None


def _zoom(polynomial: acb_poly, nodes: list[acb], node: acb, reach: arb) -> None:
    """If a few nodes crowd round this one, far from the rest, draw them in as far as their roots allow.

    Their centre converges much faster than they do. The Taylor coefficients there bound the cluster's size.
    """
    group = [row for row, other in enumerate(nodes) if abs(other - node) < reach]
    if len(group) < 2 or sum(abs(other - node) < _FAR * reach for other in nodes) > len(group):
        return
    count, centre = len(group), (sum((nodes[row] for row in group), acb(0)) / len(group)).mid()
    taylor = polynomial(acb_poly([centre, 1]))
    size = max((taylor[k] / taylor[count]).abs_upper().root(count - k).mid() for k in range(count))
    if 0 < size < reach / _FAR:
        for place, row in enumerate(group):
            nodes[row] = (centre + size * acb(0, 0.7 + 2 * math.pi * place / count).exp()).mid()


def _ball(node: acb, radius: arb, nodes: list[acb], bits: int) -> acb | None:
    """The square about the node's disc, if it is narrow enough and far from every other node."""
    if (ball := node + _square(radius)).rel_accuracy_bits() < bits:
        return None
    if sum(map((node + _square(_ALONE_WITHIN * ball.rad())).contains, nodes)) > 1:
        return None
    # The mirror image of a disc that meets the axis meets no other disc, so its root is real.
    return acb(ball.real) if ball.imag.contains(0) else ball


def _square(radius: arb) -> acb:
    return acb(span := arb(0, radius), span)


def newton_polygon(polynomial: fmpz_poly) -> list[tuple[int, int, float]]:
    """For each side, its first and last power and a logarithm: it stands for roots of about that size."""
    hull: list[tuple[int, float]] = []
    for power, height in ((k, math.log(abs(int(c)))) for k, c in enumerate(polynomial.coeffs()) if c):
        while len(hull) > 1:
            (first, low), (second, high) = hull[-2:]
            if (high - low) * (power - first) > (height - low) * (second - first):
                break
            hull.pop()
        hull.append((power, height))
    return [(first, last, (low - high) / (last - first)) for (first, low), (last, high) in pairwise(hull)]


@working_bits()
def _first_nodes(polynomial: fmpz_poly) -> list[acb]:
    """The eigenvalues of the companion matrix if doubles can find them, else points of the right sizes."""
    sides, (*lower, lead) = newton_polygon(polynomial), polynomial.coeffs()
    least, most = sides[0][2], sides[-1][2]
    turns = np.exp(1j * (2.4 * np.arange(len(lower)) + 0.7))  # never alike, nor mirror images
    if most - least > _LOG_SPREAD or max(-least, most) * len(lower) > _LOG_RANGE:
        sizes = [arb(size).exp() for first, last, size in sides for _ in range(first, last)]
        return [(size * acb(turn)).mid() for size, turn in zip(sizes, turns.tolist(), strict=True)]
    companion = np.eye(len(lower), k=-1)
    companion[0] = [-float(fmpq(c, lead)) for c in reversed(lower)]
    roots = np.linalg.eigvals(companion)
    return list(map(acb, (roots + 1e-14 * turns * (np.abs(roots) + math.exp(least))).tolist()))
