"""Identities between equations, which can show that surplus ones hold wherever the others do.

A syzygy is a list of polynomials s with Σ s·f = 0. At a point where some of the f vanish, it is a linear
equation for the values of the rest. With enough independent ones, those values are zero.
"""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from itertools import combinations_with_replacement

from flint import fmpq, fmpq_mat, fmpz_mat

from algestim.algebra.expression import Expression, term, total
from algestim.algebra.polynomial import terms_of, to_flint
from algestim.runtime.child import stoppable

_MOST_ENTRIES = 10**6  # of the matrix whose kernel they are


def syzygies(
    equations: Sequence[Expression], names: Sequence[str], extra_degree: int, count: int, max_terms: int
) -> list[list[Expression]]:
    """`count` random ones of the equations' numerators; none if the search is too large.

    No product s·f has a degree more than `extra_degree` above that of the highest equation.
    """
    numerators = [to_flint(equation, names, max_terms)[0] for equation in equations]
    used = [j for j in range(len(names)) if any(p.degrees()[j] > 0 for p in numerators)]
    top = max(int(p.total_degree()) for p in numerators) + extra_degree
    degrees = [0 if p.is_zero() else top - int(p.total_degree()) for p in numerators]
    if sum(math.comb(len(used) + d, d) for d in degrees) * math.comb(len(used) + top, top) > _MOST_ENTRIES:
        return []
    columns = [
        (k, [chosen.count(j) for j in range(len(names))])
        for k, degree in enumerate(degrees)
        for size in range(degree + 1)
        for chosen in combinations_with_replacement(used, size)
    ]
    terms, rows = [list(terms_of(p)) for p in numerators], dict[tuple[int, ...], list[object]]()
    for column, (k, shift) in enumerate(columns):
        for key, coefficient in terms[k]:
            monomial = tuple(a + b for a, b in zip(key, shift, strict=True))
            if monomial not in rows:
                rows[monomial] = [0] * len(columns)
            rows[monomial][column] = coefficient
    if not rows:
        return []
    kernel, nullity = stoppable(_kernel, fmpq_mat(list(rows.values())).numer_denom()[0])
    rng = random.Random(0)
    weights = [[rng.randint(1, 2**20) * (j < nullity) for _ in range(count)] for j in range(len(columns))]
    return [
        [
            total(
                term(fmpq(c), {name: power for name, power in zip(names, shift, strict=True) if power})
                for c, (owner, shift) in zip(vector, columns, strict=True)
                if owner == k
            )
            for k in range(len(equations))
        ]
        for vector in (kernel * fmpz_mat(weights)).transpose().tolist()
    ]


def _kernel(matrix: fmpz_mat) -> tuple[fmpz_mat, int]:
    """Its first columns span the kernel."""
    basis, nullity = matrix.nullspace()
    return basis, int(nullity)
