"""The zeros of an ideal that has finitely many, from its Gröbner basis (Rouillier's parametrisation).

Multiplication by a linear form t acts on the polynomials modulo the ideal, and its eigenvalues are t's values
at the zeros. Once they are distinct, each unknown is a polynomial in t over the slope of t's characteristic
polynomial.
"""

import itertools
from collections.abc import Sequence

from flint import fmpq_mat, fmpq_mpoly, fmpq_poly

from algestim.algebra.ideals.buchberger import Monomial
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import ring
from algestim.runtime.child import words
from algestim.runtime.schedule import Budget

_MATRIX_PRICE = 4e-8  # for each word of a matrix, times the square of its order


def parametrise(ideal: Ideal, kept: int, budget: Budget) -> list[fmpq_poly]:
    """A squarefree q with a root t for each zero, then a g for each unknown, whose value is g(t)/q'(t).

    The ideal must have zeros. Only the first `kept` unknowns are given, and they must determine the others.
    """
    unknowns = ring(ideal.size).gens()[:kept]
    # Any `kept` of these forms are independent, and only finitely many fail to separate the zeros.
    for base in itertools.count(2):
        form = sum((-base) ** j * unknown for j, unknown in enumerate(unknowns))
        monomials = ideal.staircase(budget)
        multiples = [form * ring(ideal.size).term(1, monomial) for monomial in monomials]
        action = _columns(ideal, multiples, monomials, budget)
        budget.spend(_MATRIX_PRICE * words(action) * len(monomials) ** 2)
        characteristic = action.charpoly()
        if (repeated := characteristic.gcd(characteristic.derivative())).degree() < 1:
            break
        # This removes multiplicities, and no zero (Seidenberg).
        vanishing = 0 * form
        for coefficient in reversed((characteristic // repeated).coeffs()):
            vanishing = ideal.normal_form(vanishing * form + coefficient, budget)
        ideal = ideal.plus([vanishing], budget)
    slope = characteristic.derivative()
    powers = [fmpq_mat(len(monomials), 1, [1] + [0] * (len(monomials) - 1))]
    while len(powers) < len(monomials):
        powers.append(action * powers[-1])
    in_form = fmpq_mat([power.entries() for power in powers]).transpose()
    # The products with the slope have far shorter coefficients than the unknowns themselves.
    columns = _columns(ideal, unknowns, monomials, budget)
    scaled = columns * 0
    for coefficient in reversed(slope.coeffs()):
        scaled = action * scaled + columns * coefficient
    numerators = [fmpq_poly(row) for row in in_form.solve(scaled).transpose().tolist()]
    return [characteristic, *numerators]


def _columns(
    ideal: Ideal, polynomials: Sequence[fmpq_mpoly], monomials: list[Monomial], budget: Budget
) -> fmpq_mat:
    """A column for each polynomial: the coefficients of its normal form."""
    forms = [ideal.normal_form(polynomial, budget) for polynomial in polynomials]
    return fmpq_mat([[form[monomial] for form in forms] for monomial in monomials])
