"""Hand out registers and constants, and write the instructions of `kernels.evaluation`.

A register *moves* if it depends on the unknowns. The others are fixed during Newton's method, and are
computed only once a step.
"""

from flint import fmpq

from algestim.algebra.numbers.rationals import to_float
from algestim.kernels.evaluation import PRODUCT, SUM
from algestim.kernels.precision import Exact

Term = tuple[int, int, int]  # a constant's number and two registers, of which a fixed one comes first
UNITY = 0  # the number of the constant one


class Assembler:
    """The matrix has the registers before `one`, and the inputs, which move as `inputs` says, those after."""

    def __init__(self, one: int, inputs: list[bool]) -> None:
        self.one, self.moves = one, [False] * (one + 1) + inputs
        self.fixed_code: list[int] = []
        self.moving_code: list[int] = []
        self.terms: list[int] = []
        self.constants: list[Exact] = []
        self._numbers: dict[tuple[float, float], int] = {}
        self._constant_products: dict[tuple[int, int], int] = {}
        self._products: dict[tuple[int, int], int] = {}
        self._sums: dict[tuple[tuple[int, int], ...], int] = {}
        self.constant(fmpq(1), fmpq(0))

    def constant(self, re: fmpq, im: fmpq) -> int:
        # Floats hash a hundred times more quickly than flint's rationals.
        number = self._numbers.setdefault((to_float(re), to_float(im) if im else 0.0), len(self.constants))
        if number < len(self.constants) and self.constants[number] == (re, im):
            return number
        self.constants.append((re, im))
        return len(self.constants) - 1

    def constant_product(self, first: int, second: int) -> int:
        if first == UNITY or second == UNITY:
            return first + second
        if (first, second) not in self._constant_products:
            value = complex_product(self.constants[first], self.constants[second])
            self._constant_products[first, second] = self.constant(*value)
        return self._constant_products[first, second]

    def instruction(
        self, moving: bool, operation: int, a: int, b: int = 0, c: int = 0, target: int = -1
    ) -> int:
        """Returns its target, by default a new register."""
        if target < 0:
            target = len(self.moves)
            self.moves.append(moving)
        (self.moving_code if moving else self.fixed_code).extend((operation, target, a, b, c))
        return target

    def product(self, a: int, b: int) -> int:
        if self.one in (a, b):
            return a + b - self.one
        if (a, b) not in self._products:
            self._products[a, b] = self.instruction(self.moves[a] or self.moves[b], PRODUCT, a, b)
        return self._products[a, b]

    def scale(self, terms: list[Term], constant: int, register: int) -> list[Term]:
        """Each term times a constant and a register."""
        scaled = []
        for c, a, b in terms:
            if not self.moves[register] or (a == self.one and b != self.one):
                a = self.product(a, register)
            else:
                b = self.product(b, register)
            scaled.append((self.constant_product(c, constant), a, b))
        return scaled

    def as_multiple(self, terms: list[Term]) -> tuple[int, int]:
        """A constant and a register whose product is the terms' sum."""
        if len(terms) == 1:
            return terms[0][0], self.product(*terms[0][1:])
        return UNITY, self.total(terms)

    def total(self, terms: list[Term], target: int = -1) -> int:
        """The register of the terms' sum. Elimination overwrites a `target`, so it is rebuilt each time."""
        one, scaled = self.one, []
        by_first: dict[int, list[tuple[int, int]]] = {}
        by_second: dict[int, list[tuple[int, int]]] = {}
        for c, a, b in terms:
            if a == one or b == one:
                scaled.append((c, a + b - one))
            else:
                by_first.setdefault(a, []).append((c, b))
                by_second.setdefault(b, []).append((c, a))
        if not by_first:
            return self.shared_sum(scaled) if target < 0 else self.sum(scaled, [], target)
        # Sums of fixed registers are computed less often, so they win a near tie.
        groups = by_first if 2 * len(by_first) < len(by_second) else by_second
        return self.sum(scaled, [(shared, self.shared_sum(rest)) for shared, rest in groups.items()], target)

    def shared_sum(self, scaled: list[tuple[int, int]]) -> int:
        if len(scaled) == 1 and scaled[0][0] == UNITY:
            return scaled[0][1]
        key = tuple(scaled)
        if key not in self._sums:
            self._sums[key] = self.sum(scaled, [], -1)
        return self._sums[key]

    def sum(self, scaled: list[tuple[int, int]], pairs: list[tuple[int, int]], target: int) -> int:
        """Of constants times registers, and of the products of pairs of registers."""
        first = len(self.terms) // 2
        moving, moves = target >= 0, self.moves
        for term in scaled:
            self.terms += term
            moving = moving or moves[term[1]]
        for term in pairs:
            self.terms += term
            moving = moving or moves[term[0]] or moves[term[1]]
        return self.instruction(moving, SUM, first, first + len(scaled), len(self.terms) // 2, target)


def complex_product(first: Exact, second: Exact) -> Exact:
    (a, b), (c, d) = first, second
    return (a * c - b * d, a * d + b * c) if b and d else (a * c, b * c if b else a * d if d else d)
