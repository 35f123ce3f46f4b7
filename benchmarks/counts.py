"""Families whose numbers of roots are published, for monodromy to count without being told."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations, combinations_with_replacement, permutations
from math import comb, prod
from typing import Any

import numpy as np

import algestim as ae
from algestim.algebra.derivatives import jacobian
from algestim.algebra.expression import Expression, constant, symbols, total
from algestim.moments.mixture_system import mixture_system, relabellings

Matrix = Sequence[Sequence[Any]]


def determinant(matrix: Matrix) -> Expression:
    def sign(order: tuple[int, ...]) -> int:
        return int((-1) ** sum(a > b for a, b in combinations(order, 2)))

    orders = permutations(range(len(matrix)))
    return total(sign(order) * prod(row[k] for row, k in zip(matrix, order, strict=True)) for order in orders)


def names(stem: str, count: int) -> list[str]:
    return [f"{stem}{k}" for k in range(count)]


def scores(
    factors: Iterable[Expression], unknowns: list[str], singular: Any = 1, **options: Any
) -> ae.Family:
    """The critical points of Σ u·log(factor), but for those where `singular` vanishes."""
    factors = [factor for factor in factors if factor.names]
    data = names("u", len(factors))
    terms = list(zip(symbols(data), factors, jacobian(factors, unknowns), strict=True))
    equations = [total(u * row[j] / f for u, f, row in terms if row[j]) for j in range(len(unknowns))]
    nonzero = () if singular == 1 else (singular,)
    return ae.Family(ae.System(tuple(equations), tuple(unknowns), tuple(data), nonzero), **options)


def scattering(rank: int, points: int, **options: Any) -> ae.Family:
    """Points on a line (rank 2) or in a plane (rank 3), of which the first rank + 1 are fixed."""
    unknowns = names("x", (rank - 1) * (points - rank - 1))
    free = np.reshape(np.array(symbols(unknowns), object), (-1, rank - 1)).tolist()
    columns = [*np.eye(rank, dtype=int).tolist(), [1] * rank, *([1, *column] for column in free)]
    return scores(map(determinant, combinations(columns, rank)), unknowns, **options)


def conics(**options: Any) -> ae.Family:
    """A conic that touches five others, with the points of contact."""
    equations, unknowns, data = [], names("a", 5), list[str]()
    for k in range(5):
        x, y = symbols(place := [f"x{k}", f"y{k}"])
        unknowns, data = unknowns + place, data + names(f"c{k}_", 6)
        pair = [
            total(c * term for c, term in zip(own, (x * x, x * y, y * y, x, y, 1), strict=True))
            for own in ([*symbols(unknowns[:5]), constant(1)], symbols(data[-6:]))
        ]
        equations += [*pair, determinant(jacobian(pair, place))]
    return ae.Family(equations, unknowns, data, **options)


def moments(components: int, **options: Any) -> ae.Family:
    system = mixture_system(components, "wmv", symbols(names("h", 3 * components)))
    return ae.Family(system, symmetries=relabellings, **options)


def likelihood(cells: list[Expression], unknowns: list[str], **options: Any) -> ae.Family:
    """For probabilities in proportion to `cells`. The counts add up to the exponent of their sum."""
    return scores([*cells, total(cells)], unknowns, **options)


def grassmannian(size: int, **options: Any) -> ae.Family:
    """Lines in a space of `size` dimensions, by their Plücker coordinates, one of which is set to 1."""
    unknowns = names("x", 2 * (size - 2))
    free = np.reshape(np.array(symbols(unknowns), object), (-1, 2)).tolist()
    return likelihood(list(map(determinant, combinations([[1, 0], [0, 1], *free], 2))), unknowns, **options)


def symmetric_rank_two(size: int, **options: Any) -> ae.Family:
    """As B·C·Bᵀ, with B the identity above free rows and the corner of C set to 1."""
    unknowns = names("x", 2 * size - 2)
    a, b, *rest = symbols(unknowns)
    rows: list[Any] = [(1, 0), (0, 1), *zip(rest[::2], rest[1::2], strict=True)]
    cells = [
        constant(p[0] * q[0] + a * (p[0] * q[1] + p[1] * q[0]) + b * p[1] * q[1]) * (1 + (i != j))
        for (i, p), (j, q) in combinations_with_replacement(enumerate(rows), 2)
    ]
    return likelihood(cells, unknowns, singular=b - a * a, **options)


def two_coins(**options: Any) -> ae.Family:
    """Four tosses: the probabilities, over binomial coefficients, obey a recurrence of order two."""
    a, b, c = symbols("a b c")
    terms = [constant(1), c]
    for _ in range(3):
        terms.append(a * terms[-1] + b * terms[-2])
    cells = [comb(4, k) * term for k, term in enumerate(terms)]
    return likelihood(cells, ["a", "b", "c"], singular=c * c - a * c - b, **options)


def claw(**options: Any) -> ae.Family:
    """Jukes and Cantor's model on three leaves, in Fourier coordinates."""
    a, b, c = symbols("a b c")
    pairs = [a * b, a * c, b * c]
    cells = [1 + 3 * total(pairs) + 6 * a * b * c, 1 - total(pairs) + 2 * a * b * c]
    cells += [1 + 4 * pair - total(pairs) - 2 * a * b * c for pair in pairs]
    return scores(cells, ["a", "b", "c"], a * b * c, **options)


def cycle(size: int, **options: Any) -> ae.Family:
    """The gradient of log det K equals the data, where K is zero off the diagonal and a cycle."""
    edges = [(i, j) for i, j in combinations_with_replacement(range(size), 2) if j - i in (0, 1, size - 1)]
    unknowns, data = names("k", len(edges)), names("s", len(edges))
    matrix = np.zeros((size, size), object)
    for (i, j), entry in zip(edges, symbols(unknowns), strict=True):
        matrix[i, j] = matrix[j, i] = entry
    volume = determinant(matrix.tolist())
    slopes = zip(jacobian([volume], unknowns)[0], symbols(data), strict=True)
    return ae.Family([slope / volume - s for slope, s in slopes], unknowns, data, **options)


def nearest(height: int, width: int, rank: int, **options: Any) -> ae.Family:
    """The critical points of the distance from a matrix to L·R, where L is the identity above free rows."""
    unknowns, data = names("x", rank * (height + width - rank)), names("u", height * width)
    free = np.array(symbols(unknowns), object).reshape(-1, rank)
    left = np.vstack([np.eye(rank, dtype=int).astype(object), free[width:]])
    gaps = (left @ free[:width].T).ravel() - np.array(symbols(data), object)
    slopes = jacobian(list(gaps), unknowns)
    equations = [
        total(gap * row[j] for gap, row in zip(gaps, slopes, strict=True)) for j in range(len(unknowns))
    ]
    return ae.Family(equations, unknowns, data, **options)


# With the number of roots, which for mixtures includes every labelling.
FAMILIES: dict[str, tuple[Callable[..., ae.Family], int]] = {
    "scattering, 7 points": (partial(scattering, 2, 7), 24),
    "scattering, 9 points": (partial(scattering, 2, 9), 720),
    "planes, 6 points": (partial(scattering, 3, 6), 26),
    "planes, 7 points": (partial(scattering, 3, 7), 1272),
    "conics": (conics, 3264),
    "moments of 3 normals": (partial(moments, 3), 225 * 6),
    "G(2,4)": (partial(grassmannian, 4), 4),
    "G(2,5)": (partial(grassmannian, 5), 22),
    "two coins": (two_coins, 12),
    "Jukes–Cantor claw": (claw, 23),
    **{f"symmetric {n}×{n}": (partial(symmetric_rank_two, n), d) for n, d in ((3, 6), (4, 37), (5, 270))},
    **{f"cycle of {n}": (partial(cycle, n), d) for n, d in ((4, 5), (5, 17), (6, 49), (7, 129))},
    "nearest 3×4 of rank 1": (partial(nearest, 3, 4, 1), 3),
    "nearest 4×5 of rank 2": (partial(nearest, 4, 5, 2), 6),
}
