"""Importing this lets flint's balls, polynomials and matrices be pickled."""

import copyreg
from typing import Any

import flint
from flint import acb, arb


def _ball_parts(ball: arb) -> tuple[Any, ...]:
    if not ball.is_finite():
        return _ball, ("nan", 0)  # which stands for any number
    return _ball, tuple(tuple(map(int, part.man_exp())) for part in (ball.mid(), ball.rad()))


def _ball(middle: Any, radius: Any) -> arb:
    return arb(middle, radius)


def _ring_parts(ring: Any) -> tuple[Any, ...]:
    return _ring, (type(ring), ring.names(), ring.ordering().value)


def _ring(kind: Any, names: tuple[str, ...], ordering: str) -> Any:
    return kind.get(names, ordering)


def _polynomial_parts(polynomial: Any) -> tuple[Any, ...]:
    exponents = [tuple(map(int, key)) for key in polynomial.monoms()]
    return _polynomial, (polynomial.context(), exponents, polynomial.coeffs())


def _polynomial(ring: Any, exponents: list[tuple[int, ...]], coefficients: list[Any]) -> Any:
    return ring.from_dict(dict(zip(exponents, coefficients, strict=True)))


def _matrix_parts(matrix: Any) -> tuple[Any, ...]:
    return type(matrix), (matrix.nrows(), matrix.ncols(), matrix.entries())


_PARTS: dict[Any, Any] = {
    arb: _ball_parts,
    acb: lambda z: (acb, (z.real, z.imag)),
    flint.fmpq_poly: lambda p: (flint.fmpq_poly, (p.numer(), p.denom())),
    flint.nmod: lambda n: (flint.nmod, (int(n), n.modulus())),
    flint.nmod_poly: lambda p: (flint.nmod_poly, (list(map(int, p.coeffs())), p.modulus())),
    flint.nmod_mat: lambda m: (
        flint.nmod_mat,
        (m.nrows(), m.ncols(), list(map(int, m.entries())), m.modulus()),
    ),
    **dict.fromkeys((flint.fmpz_poly, flint.arb_poly, flint.acb_poly), lambda p: (type(p), (p.coeffs(),))),
    **dict.fromkeys((flint.fmpz_mat, flint.fmpq_mat, flint.arb_mat, flint.acb_mat), _matrix_parts),
    **dict.fromkeys((flint.fmpz_mpoly_ctx, flint.fmpq_mpoly_ctx), _ring_parts),
    **dict.fromkeys((flint.fmpz_mpoly, flint.fmpq_mpoly), _polynomial_parts),
}
for _kind, _parts in _PARTS.items():
    copyreg.pickle(_kind, _parts)
