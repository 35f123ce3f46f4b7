"""A Gröbner basis modulo a prime, in graded reverse lexicographic order, by Faugère's F4.

The first prime finds the matrices. Other primes only run the same ones again (Traverso's trace).
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.elimination.kernels import monomials, residues
from algestim.algebra.elimination.matrices import (
    SMALLEST_PRIME,
    Residues,
    RowSpace,
    TooLargeError,
    make_echelon,
    random_residues,
)
from algestim.runtime.schedule import Paced, price

Integers = NDArray[np.int64]
Exponents = NDArray[np.int32]

ONE = 0  # the constant polynomial's number in the store
_LANES = 32  # combinations of rows that are reduced together
_MOST_ENTRIES = 2**26  # of all matrices together, four bytes each


@dataclass(frozen=True)
class Matrix:
    """Seed rows with their reducers, as `kernels.monomials.gather` lays them out."""

    seeds: int
    sources: Integers
    offsets: Integers
    entries: NDArray[np.int32]
    order: Integers
    free: Integers  # the columns that nothing reduces, from the largest down
    monomials: Exponents  # of those columns

    def price(self, combinations: int) -> float:
        passes = -(-combinations // _LANES)
        return price(products=len(self.entries) * (combinations + 8 * passes), calls=20 * passes)

    def normal_forms(
        self, weights: Residues, starts: Integers, coefficients: Residues, prime: int
    ) -> Residues:
        """A row over the free columns for each column of `weights`, which combines the seed rows."""
        forms = np.empty((weights.shape[1], len(self.free)), np.uint32)
        layout = self.sources, self.offsets, self.entries, self.order, self.free
        for first in range(0, len(forms), _LANES):
            lanes = min(_LANES, len(forms) - first)
            scratch = np.zeros((len(self.sources), lanes), np.int64), np.empty((1, lanes), np.uint32)
            residues.reduce_rows(*layout, starts, coefficients, weights, first, prime, *scratch, forms)
        return forms


@dataclass(frozen=True)
class _Step:
    matrix: Matrix
    support: NDArray[np.bool_]  # of the polynomials that it adds, the largest lead first
    weights: Residues  # of as many random combinations of the seed rows

    @cached_property
    def price(self) -> float:
        rank, width = self.support.shape
        return self.matrix.price(rank) + price(products=width * rank * (rank + 30), calls=10)


class Basis:
    """Polynomials are stored one after another: `starts` says where each begins among the terms."""

    def __init__(
        self, polynomials: Sequence[Mapping[tuple[int, ...], int]], rng: np.random.Generator
    ) -> None:
        n = len(next(iter(polynomials[0])))
        given = [[((0,) * n, 1)], *(sorted(p.items(), key=lambda term: -sum(term[0])) for p in polynomials)]
        self._given = [coefficient for terms in given for _, coefficient in terms]
        self._rng, self._salt = rng, rng.integers(-(2**63), 2**63, n)
        self._exponents = np.array([key for terms in given for key, _ in terms], np.int32)
        self._hashes, self._terms = self._exponents @ self._salt, np.arange(len(self._given), dtype=np.int32)
        self.starts = np.cumsum([0, *map(len, given)])
        self._leads, self._alive = self._exponents[self.starts[:-1]], np.zeros(len(given), bool)
        # A given polynomial waits for its degree as a pair with itself, which no criterion strikes out.
        self._pairs, self._lcms = np.arange(1, len(given)).repeat(2).reshape(-1, 2), self._leads[1:].copy()
        self._waiting = len(self._pairs)  # the rows after these are free
        self._steps: list[_Step] = []
        self._room, self._entries_left = 2**14, _MOST_ENTRIES

    @property
    def leads(self) -> Exponents:
        return np.compress(self._alive, self._leads, axis=0)

    def compute(self, prime: int) -> Paced[Residues]:
        """Find the basis, and return the coefficients of all the store's terms."""
        coefficients = self._reduced_input(prime)
        # A step that finds the constant one adds it last, and leaves nothing to do.
        while self._waiting and (not self._steps or any(self._leads[-1].tolist())):
            end, self._waiting = self._waiting, monomials.set_aside(self._pairs, self._lcms, self._waiting)
            pairs, lcms = self._pairs[self._waiting : end], self._lcms[self._waiting : end]
            keys = (pairs + lcms.dot(self._salt)[:, None]).ravel().tolist()
            once = np.fromiter(dict(zip(keys, range(len(keys)), strict=True)).values(), np.int64)
            matrix = yield from self.matrix(pairs.take(once), lcms.take(once // 2, axis=0))
            rows = yield from self._new_rows(matrix, coefficients, prime)
            if len(rows):
                weights = random_residues((matrix.seeds, len(rows)), SMALLEST_PRIME, self._rng)
                self._steps.append(_Step(matrix, support := rows.astype(bool), weights))
                coefficients = np.concatenate([coefficients, rows[support]])
                yield len(rows) * price(products=25 * (10 * len(self._leads) + self._waiting), calls=2)
                self._extend(self._steps[-1])
        return coefficients

    def replay(self, prime: int) -> Paced[Residues | None]:
        """The coefficients modulo another prime, or None if its basis has another shape."""
        coefficients, known = np.zeros(self.starts[-1], np.uint32), len(self._given)
        coefficients[:known] = self._reduced_input(prime)
        for step in self._steps:
            yield step.price
            forms = step.matrix.normal_forms(step.weights, self.starts, coefficients, prime)
            rows, _ = make_echelon(forms, prime)  # random combinations give the largest lead first
            if rows.astype(bool).tobytes() != step.support.tobytes():
                return None
            terms = rows[step.support]
            coefficients[known : known + len(terms)] = terms
            known += len(terms)
        return coefficients

    def _reduced_input(self, prime: int) -> Residues:
        return np.array([coefficient % prime for coefficient in self._given], np.uint32)

    def _new_rows(self, matrix: Matrix, coefficients: Residues, prime: int) -> Paced[Residues]:
        """Most seed rows reduce to zero, so random combinations of them are taken until one adds nothing."""
        space, count = RowSpace(len(matrix.free), prime), min(matrix.seeds, _LANES)
        while len(space) < matrix.seeds:
            yield matrix.price(count) + price(len(matrix.free) * (len(space) + count) * (count + 30), 30)
            weights = random_residues((matrix.seeds, count), prime, self._rng)
            if len(space.add(matrix.normal_forms(weights, self.starts, coefficients, prime))) < count:
                break
        return space.in_order()

    def matrix(self, sources: Integers, targets: Exponents) -> Paced[Matrix]:
        """Its seed rows are the multiples of these polynomials that have these leads."""
        seeds, store = len(sources), (self.starts, self._terms, self._exponents, self._hashes)
        while True:
            yield price(products=8 * self._room, calls=100)
            most = seeds + self._room // 8
            all_sources, offsets, keys = np.empty((3, most + 1), np.int64)
            all_targets, entries = (
                np.empty((most + 1, len(self._salt)), np.int32),
                np.empty(self._room, np.int32),
            )
            all_sources[:seeds], all_targets[:seeds] = sources, targets
            rows = monomials.gather(
                *(store, self._salt, self._alive.nonzero()[0], self._leads, seeds),
                *(
                    (all_sources[:most], all_targets, offsets, entries),
                    keys,
                    np.zeros(self._room // 4, np.int32),
                ),
            )
            if rows != monomials.NO_ROOM:
                break
            self._room *= 4
            if self._room > self._entries_left:
                raise TooLargeError
        self._entries_left -= (used := int(offsets[rows]))
        order = np.arange(rows)
        free = order[monomials.arrange(all_sources, all_targets, seeds, order, keys) :]
        layout = all_sources[:rows].copy(), offsets[: rows + 1].copy(), entries[:used].copy()
        return Matrix(seeds, *layout, order[: rows - len(free)], free, all_targets.take(free, axis=0))

    def _extend(self, step: _Step) -> None:
        old, columns = len(self._leads), step.matrix.monomials
        rows, terms = step.support.nonzero()
        starts = rows.searchsorted(np.arange(len(step.support) + 1))
        self._terms = np.concatenate([self._terms, terms + len(self._exponents)], dtype=np.int32)
        self._exponents = np.concatenate([self._exponents, columns])
        self._hashes = np.concatenate([self._hashes, columns.dot(self._salt)])
        self.starts = np.concatenate([self.starts, self.starts[-1] + starts[1:]])
        self._leads = np.concatenate([self._leads, columns.take(terms[starts[:-1]], axis=0)])
        self._alive = np.concatenate([self._alive, np.zeros(len(step.support), bool)])
        pairs, lcms, count = self._pairs, self._lcms, self._waiting
        for new in range(old, len(self._leads)):
            if count + new > len(pairs):
                pairs = np.concatenate([pairs, np.empty((count + 2 * new, 2), np.int64)])
                lcms = np.concatenate([lcms, np.empty((count + 2 * new, lcms.shape[1]), np.int32)])
            count = monomials.admit(self._leads, self._alive, new, pairs, lcms, count)
        self._pairs, self._lcms, self._waiting = pairs, lcms, count
