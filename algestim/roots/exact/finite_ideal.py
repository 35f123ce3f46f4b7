"""The zeros of an ideal that has finitely many, from its Gröbner basis (Rouillier's parametrisation).

Multiplication by a linear form t acts on the polynomials modulo the ideal, and its eigenvalues are t's values
at the zeros. Once they are distinct, each unknown is a polynomial in t over the slope of t's characteristic
polynomial.
"""

import itertools
from typing import Any

from flint import fmpq_mat, fmpq_mpoly, fmpq_poly

from algestim.algebra.ideals.buchberger import Monomial
from algestim.algebra.ideals.budget import Budget
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import ring
from algestim.roots.exact.values import BITS, real_roots
from algestim.roots.exact.zeros import Zeros
from algestim.runtime.child import words
from algestim.runtime.precision import working_bits

_MATRIX_SECONDS = 4e-8  # for each word of a matrix, times the square of its order


def finite_zeros(ideal: Ideal, kept: int, budget: Budget) -> Zeros:
    """The first `kept` coordinates of each zero. They must determine the others."""
    unknowns = ring(ideal.size).gens()[:kept]
    if not ideal.has_zeros:
        return Zeros()
    # Any `kept` of these forms are independent, and only finitely many fail to separate the zeros.
    for base in itertools.count(2):
        form = sum((-base) ** j * unknown for j, unknown in enumerate(unknowns))
        monomials = ideal.staircase(budget)
        multiples = [form * ring(ideal.size).term(1, monomial) for monomial in monomials]
        action = _columns(ideal, multiples, monomials, budget)
        budget.spend(_MATRIX_SECONDS * words(action) * len(monomials) ** 2)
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
    points = [_real_points(factor, numerators, slope) for factor, _ in characteristic.factor()[1]]
    return Zeros(list(itertools.chain(*points)), len(monomials))


def _columns(ideal: Ideal, polynomials: Any, monomials: list[Monomial], budget: Budget) -> fmpq_mat:
    """A column for each polynomial: the coefficients of its normal form."""
    forms: list[fmpq_mpoly] = [ideal.normal_form(polynomial, budget) for polynomial in polynomials]
    return fmpq_mat([[form[monomial] for form in forms] for monomial in monomials])


def _real_points(factor: Any, numerators: list[fmpq_poly], slope: fmpq_poly) -> list[tuple[Any, ...]]:
    """Those at the roots of one irreducible factor. A coordinate that is rational is given exactly."""
    factor = fmpq_poly(factor)
    below, aboves = slope % factor, [numerator % factor for numerator in numerators]
    divisions = [divmod(above, below) for above in aboves]
    exact = {j: whole[0] for j, (whole, rest) in enumerate(divisions) if rest == 0 and whole.degree() < 1}
    bits = 2 * BITS
    while True:  # long coefficients cancel, by an amount that is not known beforehand
        with working_bits(bits):
            points = [
                tuple(
                    exact[j] if j in exact else _value(above, t) / _value(below, t)
                    for j, above in enumerate(aboves)
                )
                for t in real_roots(factor)
            ]
        if all(j in exact or x.rel_accuracy_bits() > BITS for point in points for j, x in enumerate(point)):
            return points
        bits *= 2


def _value(polynomial: fmpq_poly, ball: Any) -> Any:
    return polynomial.numer()(ball) / polynomial.denom()
