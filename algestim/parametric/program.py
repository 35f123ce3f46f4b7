"""A circuit held as flat arrays, and its evaluation over any semiring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from algestim.parametric.exact import Vector
from algestim.runtime.deadline import check
from algestim_bridges.errors import InputError

Value = TypeVar("Value")

MAX_TERMS = 60_000_000


@dataclass(frozen=True)
class Semiring(Generic[Value]):
    """A commutative semiring, in which `Circuit.evaluate` computes. `semirings` has the usual ones.

    Args:
        zero: the value of an empty sum.
        one: the value of an empty product. A coefficient n stands for `one` added n times.
        add: takes two values, and must not change them.
        multiply: likewise.
        variables: the value of each feature, as a list or a mapping by name.

    >>> from algestim.parametric import Circuit
    >>> Circuit.from_text("x^2 + x*y").evaluate(Semiring(0, 1, max, lambda a, b: a * b, {"x": 2, "y": 5}))
    10
    """

    zero: Value
    one: Value
    add: Callable[[Value, Value], Value]
    multiply: Callable[[Value, Value], Value]
    variables: Any


class Monomial(NamedTuple):
    powers: tuple[tuple[int, int], ...]  # pairs (feature, positive exponent)
    coefficient: int = 1

    @classmethod
    def of(cls, exponent: Sequence[int], coefficient: int = 1) -> "Monomial":
        return cls(tuple((feature, power) for feature, power in enumerate(exponent) if power), coefficient)


@dataclass(frozen=True, eq=False)
class Program:
    """Node 0 is one, and the last node is the result.

    Node n is the sum of the terms from `starts[n]` up to `starts[n + 1]`. Term t is the product of
    `monomials[monomial[t]]` and the earlier nodes `left[t]` and `right[t]`. No node's degree in a feature
    exceeds its entry in `degrees`.
    """

    starts: NDArray[np.int32]
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    monomial: NDArray[np.int32]
    monomials: Sequence[Monomial]
    degrees: Vector

    @classmethod
    def of(
        cls, sizes: Any, left: Any, right: Any, monomial: Any, monomials: Sequence[Monomial], degrees: Vector
    ) -> "Program":
        """`sizes` is the number of terms of each node from 1 on; `right` is None if it would be all 0."""
        starts = np.zeros(len(sizes) + 2, np.int32)
        np.cumsum(sizes, out=starts[2:])
        right = np.zeros(len(left), np.int32) if right is None else right
        left, right, monomial = (np.ascontiguousarray(array, np.int32) for array in (left, right, monomial))
        return cls(starts, left, right, monomial, monomials, degrees)

    @property
    def nodes(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def is_chain(self) -> bool:
        """Whether no term multiplies two nodes, so that each derivation is a path."""
        return not self.right.any()

    @property
    def arrays(self) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
        return self.starts, self.left, self.right, self.monomial

    def evaluate(self, semiring: Semiring[Value], variables: Sequence[Value]) -> Value:
        add, multiply = semiring.add, semiring.multiply
        factors = [_value(monomial, semiring, variables) for monomial in self.monomials]
        last_use = np.zeros(self.nodes, np.int32)
        for children in (self.left, self.right):
            np.maximum.at(last_use, children, np.arange(len(children), dtype=np.int32))
        last_use[0] = -1
        released = last_use.data
        # Values can be large, so each is dropped after its last use. A node that is zero is never stored.
        values = {0: semiring.one}
        terms = enumerate(zip(self.left.data, self.right.data, self.monomial.data, strict=True))
        for node, size in enumerate(np.diff(self.starts).data):
            check()
            for term, (left, right, monomial) in islice(terms, size):
                if left in values and right in values:
                    product = multiply(factors[monomial], values[left]) if left else factors[monomial]
                    if right:
                        product = multiply(product, values[right])
                    values[node] = add(values[node], product) if node in values else product
                if released[left] == term:
                    values.pop(left, None)
                if released[right] == term:
                    values.pop(right, None)
        return values.get(self.nodes - 1, semiring.zero)


def check_size(terms: int, what: str) -> None:
    if terms > MAX_TERMS:
        raise InputError(
            f"The circuit of {what} has {terms:,} terms; the limit is {MAX_TERMS:,}. Use less data."
        )


def repeated(operation: Callable[[Value, Value], Value], value: Value, times: int) -> Value:
    """`value` combined with itself to `times` >= 1 copies, by doubling."""
    result = value
    for digit in bin(times)[3:]:
        result = operation(result, result)
        if digit == "1":
            result = operation(result, value)
    return result


def _value(monomial: Monomial, semiring: Semiring[Value], variables: Sequence[Value]) -> Value:
    value = repeated(semiring.add, semiring.one, monomial.coefficient)
    for feature, power in monomial.powers:
        value = semiring.multiply(value, repeated(semiring.multiply, variables[feature], power))
    return value
