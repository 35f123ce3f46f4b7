"""The values of the kernel and of its Hájek projection, a tile of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.hypotheses.parameters import CovarianceEntry
from algestim.constraints.kernels import tiles
from algestim.constraints.kernels.tiles import Array
from algestim.constraints.statistic.programs import symmetrise
from algestim.constraints.statistic.sample import Sample
from algestim.constraints.statistic.tuples import chained_blocks, split
from algestim.runtime.deadline import check

TILE_ROWS = 1024
KERNEL, PROJECTION = 0, 1


@dataclass(frozen=True)
class Design:
    """Which of the two parts enter a statistic's variance, and how."""

    tuples: Array | None  # the estimate is the kernel's mean over these; without any, the plug-in value
    budget: float  # their expected number
    projection: bool


@dataclass(frozen=True)
class Polynomials:
    """Some constraints in the sample's scale; constraint j has been divided by `2**exponents[j]`."""

    program: tiles.Program
    products: Array
    exponents: Array
    magnitudes: Array
    is_equality: Array
    coefficients: Array  # of the program's terms
    sources: Array  # those of the sample
    are_covariances: bool  # whether all the parameters are, so that the columns have mean zero

    @classmethod
    def select(cls, hypothesis: Hypothesis, sample: Sample, chosen: slice) -> "Polynomials":
        starts = hypothesis.starts[chosen.start : chosen.stop + 1]
        terms, starts = slice(starts[0], starts[-1]), starts - starts[0]
        factors = hypothesis.factors[terms]
        if hypothesis.order == 1:
            factors = np.pad(factors, [(0, 0), (0, 1)])
        mantissas, powers = np.frexp(hypothesis.coefficients[terms])
        powers = powers + sample.exponents[factors].sum(axis=1)
        exponents = np.maximum.reduceat(powers, starts[:-1])
        coefficients = np.ldexp(mantissas, powers - np.repeat(exponents, np.diff(starts)))
        used = np.bincount(factors.ravel(), minlength=len(sample.products)) > 0
        program = symmetrise(starts, coefficients, (used.cumsum() - 1)[factors], int(used.sum()))
        magnitudes = np.add.reduceat(np.abs(coefficients), starts[:-1])
        are_covariances = isinstance(hypothesis.parameters[0], CovarianceEntry)
        return cls(
            program,
            sample.products[used],
            exponents,
            magnitudes,
            hypothesis.is_equality[chosen],
            coefficients,
            sample.sources,
            are_covariances,
        )


class Sweep:
    """Yields tiles of values less a shift, each valid until the next, with the rows behind each column."""

    def __init__(self, base: Array, polynomials: Polynomials) -> None:
        self._base, self._products, self._program = base, polynomials.products, polynomials.program
        self._count = len(polynomials.is_equality)
        self.order = self._program.factors.shape[1]
        self.units = len(base) - 1
        self.blocks = (self.units - 1) // (self.order - 1)
        self._sums = np.zeros((2, self._count, 3))
        # The spare columns keep the table's rows from competing for the same cache lines.
        self._table = np.empty((self.order * self._program.size + 2 * self._program.states, TILE_ROWS + 8))
        self._out = np.empty(self._count * TILE_ROWS, np.float32)

    def kernel(self, tuples: Array) -> Iterator[tuple[Array, Array]]:
        for rows in split(len(tuples), TILE_ROWS):
            self._fill(tuples[rows])
            out = self._tile(rows.stop - rows.start)
            tiles.kernel_values(self._program, self._table, rows.start == 0, out, self._sums[KERNEL])
            yield out, tuples[rows]

    def projection(self) -> Iterator[tuple[Array, Array]]:
        """A row's value is a sum over `blocks` blocks of the other rows."""
        tuples, whole = chained_blocks(self.units, self.order)
        parts = split(len(tuples), TILE_ROWS // (self.order - 1))
        carry = np.zeros(self._program.factors.shape)
        for rows in parts:
            self._fill(tuples[rows])
            tiles.add_late_blocks(self._program, self._table, rows.stop - rows.start, carry)
        for rows in parts:
            if len(parts) > 1:
                self._fill(tuples[rows])
            count = rows.stop - rows.start
            full = min(max(whole - rows.start, 0), count)
            out, sums = self._tile(count + (self.order - 2) * full), self._sums[PROJECTION]
            tiles.projection_values(
                self._program, self._table, count, full, carry, rows.start == 0, out, sums
            )
            yield out, np.append(tuples[rows, 0], tuples[rows][:full, 1:-1].T)

    def moments(self, tuples: int) -> tuple[Array, Array, Array]:
        """Once that many tuples are swept: each part's shift, its mean about that, and its variance."""
        shifts, totals, squares = self._sums.T
        sizes = [tuples, self.units]
        return shifts, totals / sizes, np.maximum(squares / sizes - (totals / sizes) ** 2, 0)

    def plug_in(self) -> Array:
        """The polynomials at the mean estimates: the kernel on a tuple whose rows all give those."""
        means = [self._base[:-1, factors].prod(axis=1).mean() for factors in self._products]
        self._table[: self.order * len(means), 0] = np.tile(means, self.order)
        sums = np.zeros((self._count, 3))
        tiles.kernel_values(self._program, self._table, True, self._tile(1), sums)
        return sums[:, 0]

    def _fill(self, tuples: Array) -> None:
        check()
        tiles.fill_table(self._base, self._products, tuples, self._table)

    def _tile(self, width: int) -> Array:
        return self._out[: self._count * width].reshape(self._count, width)
