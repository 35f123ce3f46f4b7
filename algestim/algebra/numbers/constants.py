"""Numbers that are not rational, such as pi and sqrt(2): balls about them, and approximations."""

import zlib
from collections.abc import Iterable
from functools import lru_cache

from flint import acb, arb, fmpq

from algestim.algebra.atoms import UNIT, Function
from algestim.algebra.expression import Call, Expression, atoms, constant, fold, symbol
from algestim.algebra.numbers.rationals import check_size
from algestim.algebra.numbers.values import in_balls
from algestim.runtime.precision import working_bits
from algestim_bridges.errors import InputError

APPROXIMATION_BITS = 100
_READ_BITS = 2048  # of a constant, which decide the last bits of its approximation
_TAIL_BITS, _TAIL_PRIME = 20, 1_048_573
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


@lru_cache(maxsize=1024)
def span_bits(number: Call) -> int:
    """The bits that the longest, largest or smallest number inside a constant takes to write.

    It suggests how nearly the constant can meet a relation that it fails: exp(1e-40) is 1 to 133 bits.
    """
    spans: dict[str, int] = {}
    for atom in atoms([symbol(number)]):
        if isinstance(atom, Call):
            ball = enclose(atom, 16)
            mantissa, exponent = (0, 0) if ball.contains(0) else map(int, ball.abs_upper().man_exp())
            terms = (
                coefficient.height_bits() + sum(power * spans.get(inner, 0) for inner, power in monomial)
                for operand in filter(None, (atom.argument, atom.exponent))
                for monomial, coefficient in operand.terms.items()
            )
            spans[atom] = max([abs(mantissa.bit_length() + exponent), *terms])
    return spans[number]


@lru_cache(maxsize=1024)
def approximation(number: Call, bits: int = APPROXIMATION_BITS) -> tuple[Expression, fmpq]:
    """A rational number, complex if need be, that has `bits` of a constant right, and a bound on its error.

    Plain rounding would turn exp(1e-40) into 1, and a system can have fewer roots there than at any number
    nearby. So the last bits are a hash of the digits that are left out, which makes the result generic. A
    constant with no such digits, as sin(pi) and cos(pi), keeps its value.
    """
    ball, result = enclose(number, bits + 8), constant(0)
    if not ball.contains(0):
        ball = enclose(number, _READ_BITS + 8)
        result = _rounded(ball.real, bits) + symbol(UNIT) * _rounded(ball.imag, bits)
    error = (sum(map(abs, result.terms.values()), fmpq(0)) or 1) / fmpq(2) ** bits
    if 4 * span_bits(number) > _READ_BITS:  # the digits that matter may lie past those that were read
        tail = 1 + zlib.crc32(number.encode()) % _TAIL_PRIME
        result += tail * fmpq(2) ** (error.p.bit_length() - error.q.bit_length() - _TAIL_BITS - 3)
    return result, error


def _rounded(ball: arb, bits: int) -> fmpq:
    if ball.contains(0):
        return fmpq(0)
    mantissa, exponent = map(int, ball.mid().man_exp())
    check_size(abs(mantissa.bit_length() + exponent))
    # Rounding to the nearest turns 0.999... into 1.
    read = ((abs(mantissa) << (_READ_BITS + 1) >> mantissa.bit_length()) + 1) // 2
    head, rest = divmod(read, 1 << (_READ_BITS - bits - 2))
    digits = (head << _TAIL_BITS) + rest % _TAIL_PRIME
    scale = fmpq(2) ** (exponent + mantissa.bit_length() - bits - 2 - _TAIL_BITS)
    return digits * scale if mantissa > 0 else -digits * scale
