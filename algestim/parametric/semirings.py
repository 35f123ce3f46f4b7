"""The usual semirings, for `Circuit.evaluate`."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from algestim.parametric.exact import (
    PerFeature,
    Vector,
    Weights,
    dot,
    feature_names,
    unit_vectors,
)
from algestim.parametric.polytopes.hull import Hull
from algestim.parametric.program import Semiring
from algestim.roots.options import whole_number

Terms = tuple[tuple[Vector, int], ...]


def sum_product(values: PerFeature) -> Semiring[Any]:
    """Ordinary arithmetic, on any kind of number, array or polynomial."""
    return Semiring(0, 1, operator.add, operator.mul, values)


def log_sum_product(log_values: PerFeature) -> Semiring[Any]:
    """Ordinary arithmetic on logarithms."""
    return Semiring(-math.inf, 0.0, np.logaddexp, operator.add, log_values)


def viterbi(weights: PerFeature) -> Semiring[Any]:
    """Max-plus: the best score."""
    return Semiring(-math.inf, 0, max, operator.add, weights)


def k_best(weights: Sequence[Any], k: int) -> Semiring[Terms]:
    """At most k pairs (exponent, coefficient): best score first, then lexicographically largest first."""
    k = whole_number("k", k, 1)
    integers = Weights.read(weights, feature_names(len(weights))).integers

    def leading(terms: Iterable[tuple[Vector, int]]) -> Terms:
        merged: dict[Vector, int] = {}
        for exponent, coefficient in terms:
            merged[exponent] = merged.get(exponent, 0) + coefficient
        return tuple(
            sorted(merged.items(), key=lambda term: (dot(integers, term[0]), term[0]), reverse=True)[:k]
        )

    return Semiring(
        (),
        (((0,) * len(integers), 1),),
        lambda first, second: leading(first + second),
        lambda first, second: leading((_sum(s, t), a * b) for s, a in first for t, b in second),
        [((unit, 1),) for unit in unit_vectors(len(integers))],
    )


def polytopes(features: int | Sequence[str]) -> Semiring[tuple[Vector, ...]]:
    """Polytopes as sorted vertices, under hull of the union and Minkowski sum (Pachter and Sturmfels 2004).

    It needs a hull for each operation, so `Circuit.newton_polytope` is far faster.
    """
    width = len(feature_names(features))

    def vertices(points: Iterable[Vector]) -> tuple[Vector, ...]:
        hull = Hull(width + 1)
        for point in points:
            hull.insert((1, *point))
        return tuple(sorted(hull.generators[index][1:] for index in hull.incidence()))

    def minkowski_sum(first: tuple[Vector, ...], second: tuple[Vector, ...]) -> tuple[Vector, ...]:
        sums = tuple(_sum(s, t) for s in first for t in second)
        return sums if 1 in (len(first), len(second)) else vertices(sums)

    units = [(unit,) for unit in unit_vectors(width)]
    return Semiring((), ((0,) * width,), lambda first, second: vertices(first + second), minkowski_sum, units)


def _sum(first: Vector, second: Vector) -> Vector:
    return tuple(map(operator.add, first, second))
