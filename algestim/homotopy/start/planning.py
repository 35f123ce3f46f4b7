"""Choose a start system by expected cost, and refuse a job that is too large."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from algestim.algebra.polynomial import Polynomial, spell_count
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.homotopy.start.isotropic import IsotropicStart
from algestim.homotopy.start.systems import Polyhedral, Start, TotalDegree
from algestim.runtime.schedule import FIRST_BUDGET, SHORT_BUDGET, price
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_CELLS_SHARE = 0.15  # of the price of total degree, to spend on looking for something cheaper
# Counting the cells of a system far past the limit takes hours, so estimates alternate with longer searches:
# the size of a sample, the factor by which its estimate must pass the limit, and the next search's budget.
_ESTIMATES = ((6, 3000, 0.0), (40, 30, SHORT_BUDGET), (400, 3, math.inf))
_SWEEPS = 4
_HIGH_DEGREE = 12
_POLYHEDRAL_PRICE = 2.5  # a path has two legs, and each leg has twice the terms
_DIVERGING_PRICE = 2.5  # of a total-degree path: it takes twice the steps, and may have to go further
_POLYHEDRAL_SETUP = price(calls=40)  # for each term
_PRODUCTS_PER_TERM = 48  # of a Newton step, in one path: a hundred or so such steps, on eight lanes at once


def path_price(polynomials: Sequence[Polynomial]) -> float:
    n, terms = len(polynomials), sum(map(len, polynomials))
    return price(products=_PRODUCTS_PER_TERM * (terms * 8 + n * n * (n + 12) // 3))


def choose_start(
    bound: MonomialBound,
    variables: Sequence[str],
    kind: str,
    max_paths: int,
    last_budget: float,
    rng: np.random.Generator,
    work: Work,
) -> Start:
    """The start system, perhaps with too many paths. Looking for mixed cells may lower `bound`."""
    bezout, each = bound.bezout, path_price(bound.polynomials)
    dense, hiding = (
        _looks_dense(bound.polynomials, bound.degrees),
        _hides_roots(bound.polynomials, bound.degrees),
    )
    costly = min(bezout, 10**18) * each > last_budget / 25
    if kind == "polyhedral" or (kind == "auto" and (hiding or costly or not dense)):
        if bezout > max_paths:
            _find_cells_or_refuse(bound, dense, max_paths, max(last_budget / 2, max_paths * each), work)
        else:
            allowance = max(_CELLS_SHARE * bezout * each, FIRST_BUDGET / 4)
            bound.advance(math.inf if kind == "polyhedral" else allowance, work)
        if bound.refusal and kind == "polyhedral":
            raise bound.refusal
    # With no cells there is no isolated root, but total degree can still tell whether there are curves.
    has_cells = bound.cells is not None and bound.count > 0 and kind != "total-degree"
    # A dense system's own leading terms move every unknown. With cells, a run either meets their volume,
    # which leaves no room for a curve, or is followed by a polyhedral one.
    start: Start = TotalDegree(bound.degrees, variables, rng, mixing=not (dense or has_cells))
    if has_cells:
        own = bound.count * _POLYHEDRAL_PRICE + sum(map(len, bound.polynomials)) * _POLYHEDRAL_SETUP / each
        rival = bound.count + _DIVERGING_PRICE * min(bezout - bound.count, 10**18)
        if kind == "polyhedral" or hiding or own < rival or bezout > max_paths:
            start = Polyhedral(bound.supports, bound.unused_cells(rng), variables, rng)
            if bound.isotropic:
                start = IsotropicStart(start, bound.isotropic.circles, variables)
    return start


def _find_cells_or_refuse(
    bound: MonomialBound, dense: bool, max_paths: int, budget: float, work: Work
) -> None:
    _refuse_by_lower_bound(bound.supports, max_paths)
    bound.advance(SHORT_BUDGET / 8, work)
    for sample, margin, allowance in () if dense else _ESTIMATES:
        if bound.cells is None:
            _refuse_by_estimate(bound.supports, sample, margin, max_paths)
            bound.advance(min(allowance, budget), work)


def check_paths(count: int, max_paths: int, qualifier: str = "") -> None:
    if count > max_paths:
        raise InputError(
            f"This system needs {qualifier}{spell_count(count)} paths; the limit is {max_paths:,}. "
            "Raise it with the option max_paths."
        )


def _refuse_by_lower_bound(supports: Sequence[np.ndarray], max_paths: int) -> None:
    """The volume spanned by one edge of each support is at most the mixed volume."""
    n, rng = len(supports), np.random.default_rng(0)
    edges = np.array([rng.normal(size=len(support)) @ support for support in supports])
    if np.linalg.matrix_rank(edges) < n:  # the mixed volume is zero
        return
    # The volume is linear in each edge, so each in turn becomes the best for the others as they stand.
    inverse = np.linalg.inv(edges)
    for _ in range(_SWEEPS if n <= 200 else 1):
        for i, support in enumerate(supports):
            heights = support @ inverse[:, i]
            gain = np.ptp(heights)
            edges[i] = support[heights.argmax()] - support[heights.argmin()]
            change = edges[i] @ inverse
            change[i] -= 1
            inverse -= np.outer(inverse[:, i] / gain, change)
    log_volume = np.linalg.slogdet(edges)[1]
    check_paths(round(math.exp(min(log_volume, 700))), max_paths, "at least ")


def _refuse_by_estimate(supports: Sequence[np.ndarray], sample: int, margin: int, max_paths: int) -> None:
    from algestim.homotopy.start.cells import log_mixed_volume

    logarithm = log_mixed_volume(supports, sample, np.random.default_rng(0))
    if logarithm > math.log(margin * max_paths):
        check_paths(int(Decimal(f"{math.exp(min(logarithm, 700)):.1g}")), max_paths, "an estimated ")


def _hides_roots(polynomials: Sequence[Polynomial], degrees: Sequence[int]) -> bool:
    """Whether total degree would add a high power that an equation lacks.

    At a root of size 2, x**100 dwarfs the equation's own terms until t is far too small to reach.
    """
    n = len(degrees)
    return any(
        degree > _HIGH_DEGREE and tuple(degree * (j == i) for j in range(n)) not in polynomial
        for i, (polynomial, degree) in enumerate(zip(polynomials, degrees, strict=True))
    )


def _looks_dense(polynomials: Sequence[Polynomial], degrees: Sequence[int]) -> bool:
    """Whether the mixed volume is likely to be Bézout's number.

    It is when, for every k unknowns, k equations have a leading term in those alone. This tries k up to 2.
    """
    n = len(polynomials)
    within: dict[tuple[int, ...], set[int]] = {}
    for row, (polynomial, degree) in enumerate(zip(polynomials, degrees, strict=True)):
        for key in polynomial:
            if sum(key) == degree:
                within.setdefault(tuple(itertools.compress(range(n), key)), set()).add(row)
    if any((i,) not in within for i in range(n)):
        return False
    pairs = itertools.combinations(range(n), 2)
    return all(len(within[i,] | within[j,] | within.get((i, j), set())) > 1 for i, j in pairs)
