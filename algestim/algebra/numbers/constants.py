"""Numbers that are not rational, such as pi and sqrt(2): balls about them, and approximations."""

from collections.abc import Iterable

from flint import acb, arb, fmpq

from algestim.algebra.atoms import UNIT, Call, Function
from algestim.algebra.expression import Expression, fold, symbol
from algestim.algebra.numbers.rationals import check_size
from algestim.algebra.numbers.values import in_balls
from algestim.runtime.precision import working_bits
from algestim_bridges.errors import InputError

APPROXIMATION_BITS = 100
_TRIES = 5  # each at twice the precision, after which a ball that holds zero is taken to be about zero


def functions_in(expressions: Iterable[Expression]) -> list[Call]:
    """The outermost calls that are not brackets or reciprocals."""
    found: dict[Call, None] = {}
    seen: set[Call] = set()
    waiting = list(expressions)[::-1]
    while waiting:
        for atom in (atom for monomial in waiting.pop().terms for atom, _ in monomial):
            if isinstance(atom, Call) and atom not in seen:
                seen.add(atom)
                if atom.function in (Function.GROUP, Function.INVERSE):
                    waiting.append(atom.argument)
                else:
                    found[atom] = None
    return list(found)


def enclose(number: Call, bits: int) -> acb:
    """A ball about a constant, with this many correct bits. A root or a logarithm is the principal one."""
    for doubling in range(_TRIES):
        with working_bits((bits + 32) << doubling):
            (ball,) = fold([symbol(number)], lambda _: acb(0, 1), acb, in_balls, real_power=pow)
            if ball.is_finite() and ball.rel_accuracy_bits() >= bits:
                break
    if not ball.is_finite():
        raise InputError(f"{symbol(number)} has no finite value.")
    return ball


def approximation(number: Call) -> Expression:
    """A rational number, complex if need be, within 2**-`APPROXIMATION_BITS` of a constant's size from it."""
    ball = enclose(number, APPROXIMATION_BITS + 8)
    return (
        _rounded(ball.real) + symbol(UNIT) * _rounded(ball.imag) if not ball.contains(0) else Expression({})
    )


def _rounded(ball: arb) -> fmpq:
    if ball.contains(0):
        return fmpq(0)
    mantissa, exponent = map(int, ball.mid().man_exp())
    check_size(abs(exponent))
    dropped = max(0, mantissa.bit_length() - APPROXIMATION_BITS - 2)
    return (mantissa >> dropped) * fmpq(2) ** (exponent + dropped)
