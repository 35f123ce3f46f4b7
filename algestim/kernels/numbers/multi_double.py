"""Complex numbers as sums of several doubles, for paths that double-doubles cannot follow.

Each limb is about 2**-53 times the one before. A result is first a list of exact terms for each of these
orders of size. Each list is then summed, and its rounding errors join the next. Nothing here is proved, and
no certificate rests on it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from algestim.kernels.numbers.complex import Double, Parts, two_product, two_sum
from algestim.kernels.numbers.vectors import VECTOR, Vector


def _limbs(orders: list[Parts]) -> Parts:
    """The sum of all terms, in as many limbs as there are orders of size."""
    limbs, errors = [], list[Vector]()
    for terms in orders:
        terms, errors = terms + errors, []
        while len(terms) > 1:  # in pairs, which the processor can overlap
            total, error = two_sum(terms[0], terms[1])
            terms, errors = [*terms[2:], total], [*errors, error]
        limbs.append(terms[0])
    # After cancellation, later limbs move up.
    for first in range(len(limbs) - 1):
        for k in range(len(limbs) - 2, first - 1, -1):
            limbs[k], limbs[k + 1] = two_sum(limbs[k], limbs[k + 1])
    return limbs


def _sum_of_products(*pairs: tuple[Parts, Parts]) -> Parts:
    count = len(pairs[0][0])
    orders: list[Parts] = [[] for _ in range(count + 1)]
    for first, second in pairs:
        for i, a in enumerate(first):
            for j, b in enumerate(second[: count - i]):
                rounded, error = two_product(a, b)
                orders[i + j].append(rounded)
                orders[i + j + 1].append(error)
    return _limbs(orders[:count])


def _interleaved(re: Parts, im: Parts) -> Parts:
    return [part for pair in zip(re, im, strict=True) for part in pair]


def _sum(a: Parts, b: Parts) -> Parts:
    orders = [[x, y] for x, y in zip(a, b, strict=True)]
    return _interleaved(_limbs(orders[0::2]), _limbs(orders[1::2]))


def _product(a: Parts, b: Parts) -> Parts:
    ar, ai, br, bi = a[0::2], a[1::2], b[0::2], b[1::2]
    return _interleaved(
        _sum_of_products((ar, br), (Double.negate(ai), bi)), _sum_of_products((ar, bi), (ai, br))
    )


def _called(formula: Callable[[Parts, Parts], Parts], a: Parts, b: Parts) -> Parts:
    """The formula as a function of its own: a copy at every use would take minutes to compile."""
    builder, count, name = a[0].builder, len(a), f"multi_double{formula.__name__}_{len(a)}"
    both = ir.ArrayType(VECTOR, 2 * count)

    def places(at: Any, memory: Any) -> list[Any]:
        return [cgutils.gep_inbounds(at, memory, 0, k) for k in range(2 * count)]

    if (function := builder.module.globals.get(name)) is None:
        function = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [both.as_pointer()]), name)
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        inside = ir.IRBuilder(function.append_basic_block())
        slots = places(inside, function.args[0])
        parts = [Vector(inside, inside.load(slot, align=8)) for slot in slots]
        for slot, part in zip(slots, formula(parts[:count], parts[count:]), strict=False):
            inside.store(part.value, slot, align=8)
        inside.ret_void()
    memory = cgutils.alloca_once(builder, both)
    slots = places(builder, memory)
    for slot, part in zip(slots, a + b, strict=True):
        builder.store(part.value, slot, align=8)
    builder.call(function, [memory])
    return [Vector(builder, builder.load(slot, align=8)) for slot in slots[:count]]


class MultiDouble(Double):
    """Each limb adds about 15 digits, relative to the operands."""

    @staticmethod
    def add(a: Parts, b: Parts) -> Parts:
        return _called(_sum, a, b)

    @staticmethod
    def multiply(a: Parts, b: Parts) -> Parts:
        return _called(_product, a, b)

    @staticmethod
    def scale(a: Parts, factor: Vector) -> Parts:
        return _called(_product, a, [factor] + [factor.like(0.0)] * (len(a) - 1))

    @staticmethod
    def invert(a: Parts) -> Parts:
        """Newton's method, which doubles the correct limbs at each step."""
        zeros = [a[0].like(0.0)] * (len(a) - 2)
        guess, two = Double.invert(a) + zeros, [a[0].like(2.0), zeros[0], *zeros]
        for _ in range((len(a) // 2 - 1).bit_length()):
            rest = MultiDouble.add(two, Double.negate(MultiDouble.multiply(a, guess)))
            guess = MultiDouble.multiply(guess, rest)
        return guess


class QuadDouble(MultiDouble):
    fields = tuple(f"{part}{limb}" for limb in range(4) for part in ("re", "im"))


class OctoDouble(MultiDouble):
    fields = tuple(f"{part}{limb}" for limb in range(8) for part in ("re", "im"))
