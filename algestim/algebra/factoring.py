"""The irreducible factors of a polynomial in several unknowns, under the time limit."""

from flint import fmpq_mpoly

from algestim.runtime.child import HEAVY_WORDS, stoppable, words

_LOW_DEGREE = 12  # up to which flint is quick even in its worst case
_FEW_UNKNOWNS = 3
_DENSE_TERMS = 30
_SHIFTS = (17, -29, 43)


def irreducible_factors(polynomial: fmpq_mpoly) -> list[tuple[fmpq_mpoly, int]]:
    """Each monic, with its power."""
    if polynomial.total_degree() == 1:
        return [(polynomial / polynomial.leading_coefficient(), 1)]
    used = [j for j, degree in enumerate(polynomial.degrees()) if degree > 0]
    is_high = polynomial.total_degree() > _LOW_DEGREE and len(used) > 1 and len(polynomial) > _DENSE_TERMS
    if is_high and len(used) <= _FEW_UNKNOWNS:
        found = stoppable(_shifted_factors, polynomial, used)
    else:
        found = stoppable(_factors, polynomial, heavy=is_high or words(polynomial) > HEAVY_WORDS)
    return [(factor / factor.leading_coefficient(), int(power)) for factor, power in found]


def _factors(polynomial: fmpq_mpoly) -> list[tuple[fmpq_mpoly, int]]:
    return list(polynomial.factor()[1])


def _shifted_factors(polynomial: fmpq_mpoly, used: list[int]) -> list[tuple[fmpq_mpoly, int]]:
    """flint factors at small values of the other unknowns, and then tries every subset of those factors.

    A score for whole-number data can fall into dozens there, so the origin is moved first.
    """
    unknowns, shifts = polynomial.context().gens(), dict(zip(used, _SHIFTS, strict=False))

    def moved(part: fmpq_mpoly, sign: int) -> fmpq_mpoly:
        return part.compose(*(x + sign * shifts.get(j, 0) for j, x in enumerate(unknowns)))

    return [(moved(factor, -1), power) for factor, power in _factors(moved(polynomial, 1))]
