"""Vectors of doubles in LLVM's language, with Python's operators, for writing arithmetic as formulas."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils

WIDTH = 8
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
MASK = ir.VectorType(ir.IntType(1), WIDTH)


class Vector:
    """One double for each lane. LLVM turns it into AVX-512, AVX2 or NEON instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    @classmethod
    def splat(cls, builder: Any, scalar: Any) -> Vector:
        first = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), scalar, ir.IntType(32)(0))
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
        return cls(builder, builder.shuffle_vector(first, first, everywhere))

    def like(self, other: Vector | float) -> Vector:
        if isinstance(other, Vector):
            return other
        return Vector(self.builder, ir.Constant(VECTOR, [float(other)] * WIDTH))

    def _binary(self, instruction: str, other: Vector | float) -> Vector:
        return Vector(self.builder, getattr(self.builder, instruction)(self.value, self.like(other).value))

    def __add__(self, other: Vector | float) -> Vector:
        return self._binary("fadd", other)

    def __sub__(self, other: Vector | float) -> Vector:
        return self._binary("fsub", other)

    def __mul__(self, other: Vector | float) -> Vector:
        return self._binary("fmul", other)

    def __truediv__(self, other: Vector | float) -> Vector:
        return self._binary("fdiv", other)

    def __neg__(self) -> Vector:
        return Vector(self.builder, self.builder.fneg(self.value))

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs")

    def intrinsic(self, name: str, *others: Vector | float) -> Vector:
        operands = [self.value, *(self.like(other).value for other in others)]
        kind = ir.FunctionType(VECTOR, [VECTOR] * len(operands))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return Vector(self.builder, self.builder.call(function, operands))

    def times_plus(self, factor: Vector | float, summand: Vector | float) -> Vector:
        """Fused where the processor can do so quickly."""
        return self.intrinsic("fmuladd", factor, summand)

    def compare(self, sign: str, other: Vector | float) -> Any:
        """A mask, false where either side is not a number."""
        return self.builder.fcmp_ordered(sign, self.value, self.like(other).value)

    def where(self, mask: Any, otherwise: Vector | float) -> Vector:
        return Vector(self.builder, self.builder.select(mask, self.value, self.like(otherwise).value))

    def power_of_two(self) -> Vector:
        """2 to the power of these whole numbers, which lie between -1022 and 1023."""
        integers = ir.VectorType(ir.IntType(64), WIDTH)
        # After this sum the biased exponent sits in the lowest bits of the double.
        bits = self.builder.bitcast((self + (2.0**52 + 1023)).value, integers)
        shifted = self.builder.shl(bits, ir.Constant(integers, [52] * WIDTH))
        return Vector(self.builder, self.builder.bitcast(shifted, VECTOR))


def any_lane(builder: Any, mask: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


def horner(x: Vector, coefficients: list[float]) -> Vector:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.times_plus(x, coefficient)
    return result
