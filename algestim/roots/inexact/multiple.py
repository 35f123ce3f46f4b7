"""Whether a multiple root is as isolated as it seems.

Where the error of the numbers breaks a curve, a multiple root can be all that is left of it. The nullity of a
root's Macaulay matrix rises with the order until it is the multiplicity, and on a curve it never stops
(Dayton and Zeng 2005). So the root is in doubt if the nullity passes its multiplicity once singular values of
about that error count as zero.
"""

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.atoms import UNIT
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.polynomial import terms_of, to_flint
from algestim.roots.inexact.template import Template
from algestim.runtime.deadline import checked

_NEGLIGIBLE = 1e-12  # a singular value, when each equation's terms add up to 1 in size
_MOST_COLUMNS = 500


def may_lie_on_a_curve(
    template: Template, root: NDArray[Any], multiplicity: int, sizes: NDArray[Any]
) -> bool:
    """`sizes` are the unknowns' natural ones. Orders with too large a matrix are not examined."""
    from scipy.special import comb

    n, scales = len(root), np.where(root == 0, sizes, np.abs(root))
    equations = [_scaled_terms(template, equation, scales) for equation in template.approximated]
    monomials, nullity = np.zeros((1, n), int), 1
    for order in checked(range(1, multiplicity + 1)):
        if math.comb(n + order, n) > _MOST_COLUMNS:
            break
        shifts = monomials
        highest = [np.bincount(some, minlength=n) for some in combinations_with_replacement(range(n), order)]
        monomials = np.vstack([monomials, highest])
        places = {tuple(powers): place for place, powers in enumerate(monomials.tolist())}
        # The column of each shift times each monomial. The last is for products of higher order.
        targets = np.array(
            [[places.get(tuple(sum_), -1) for sum_ in (monomials + s).tolist()] for s in shifts]
        )
        matrix = np.zeros((len(equations), len(shifts), len(monomials) + 1), complex)
        for rows, (powers, coefficients) in zip(matrix, equations, strict=True):
            taylor = [
                coefficients @ (comb(powers, b) * (root / scales) ** np.maximum(powers - b, 0)).prod(axis=1)
                for b in monomials
            ]
            np.put_along_axis(rows, targets % rows.shape[1], np.array([taylor]), axis=1)
        rank = np.linalg.matrix_rank(matrix[..., :-1].reshape(-1, len(monomials)), _NEGLIGIBLE)
        if len(monomials) - rank == nullity:
            break
        if (nullity := len(monomials) - rank) > multiplicity:
            return True
    return False


def _scaled_terms(
    template: Template, equation: Any, scales: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    numerator, _ = to_flint(equation, [*template.variables, UNIT], template.max_terms)
    terms = list(terms_of(numerator))
    powers = np.array([list(map(int, key)) for key, _ in terms])
    largest = max(abs(coefficient) for _, coefficient in terms)
    logs = powers[:, :-1] @ np.log(scales)
    coefficients = np.array([to_float(coefficient / largest) for _, coefficient in terms])
    coefficients = coefficients * 1j ** powers[:, -1] * np.exp(logs - logs.max())
    return powers[:, :-1], coefficients / np.abs(coefficients).sum()
