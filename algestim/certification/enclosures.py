"""Discs that hold roots, and which of them hold the same one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from flint import acb
from numpy.typing import NDArray

from algestim.certification.newton import Point as Point
from algestim.kernels.lanes import widen
from algestim.runtime.precision import working_bits

TIGHT = 1e-13  # radius, relative to its coordinate, up to which a root counts as fully polished
_TIGHT_ZERO = 1e-20  # the same for a coordinate that may be zero, in absolute terms
_ROUNDING = 2.0**-51


@dataclass(frozen=True)
class Enclosures:
    """Where `radii` is finite, the discs about `points` hold a simple root, and thrice as wide no other.

    A root that doubles cannot isolate has flint balls in `precise`, which then stand for it; its row of
    `radii` only bounds the distance from `points`. Elsewhere `precise` is None.
    """

    points: NDArray[np.complex128]
    radii: NDArray[np.float64]
    precise: NDArray[np.object_]

    @classmethod
    def of(cls, points: NDArray[np.complex128], radii: NDArray[np.float64]) -> Enclosures:
        """Roots that doubles isolate."""
        return cls(points, radii, np.full(len(points), None, object))

    @classmethod
    def empty(cls, unknowns: int) -> Enclosures:
        return cls(np.empty((0, unknowns), complex), np.empty((0, unknowns)), np.empty(0, object))

    @classmethod
    def from_discs(cls, points: NDArray[np.complex128], radii: NDArray[np.float64]) -> Enclosures:
        """Parts that may be zero are set to zero, so that real roots and zero coordinates print as such."""
        proved = np.isfinite(radii).all(axis=1, keepdims=True)
        zero = proved & (np.abs(points) <= radii)
        real = proved & (np.abs(points.imag) <= radii)
        imaginary = proved & (np.abs(points.real) <= radii)
        points = points.copy()
        points.imag[real], points.real[zero | (imaginary & ~real)] = 0, 0
        return cls.of(points, np.where(proved, 2 * radii, np.inf))

    @classmethod
    @working_bits()
    def from_balls(cls, balls: Sequence[Point], unknowns: int) -> Enclosures:
        points = np.array([[nearest_double(x) for x in ball] for ball in balls], complex).reshape(
            -1, unknowns
        )
        radii = np.array([[float(x.rad()) for x in ball] for ball in balls]).reshape(-1, unknowns)
        precise = np.full(len(balls), None, object)
        for row, ball in enumerate(balls):
            precise[row] = ball
        return cls(points, 4 * radii + np.abs(points) * _ROUNDING + 1e-300, precise)

    @classmethod
    def join(cls, parts: Sequence[Enclosures]) -> Enclosures:
        if len(parts := [part for part in parts if len(part)] or parts[:1]) == 1:
            return parts[0]
        return cls(
            *(np.concatenate([getattr(p, name) for p in parts]) for name in ("points", "radii", "precise"))
        )

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Any) -> Enclosures:
        return Enclosures(self.points[rows], self.radii[rows], self.precise[rows])

    def with_balls(self, balls: Mapping[int, Point]) -> Enclosures:
        """The same rows, with some replaced by flint's balls."""
        if not balls:
            return self
        rows = np.arange(len(self))
        rows[list(balls)] = len(self) + np.arange(len(balls))
        return self.join([self, self.from_balls(list(balls.values()), self.points.shape[1])])[rows]

    @property
    def proved(self) -> NDArray[np.bool_]:
        return np.isfinite(self.radii[:, 0])

    @property
    def tight(self) -> NDArray[np.bool_]:
        return self.within(TIGHT)

    def within(self, share: float) -> NDArray[np.bool_]:
        allowed = np.where(self.points == 0, _TIGHT_ZERO, share * np.abs(self.points))
        return np.asarray((self.radii <= allowed).all(axis=1))

    @property
    def self_conjugate(self) -> NDArray[np.bool_]:
        """For a real system, which roots are real: the conjugate root lies in the wider discs."""
        real = np.asarray((np.abs(self.points.imag) <= self.radii).all(axis=1))
        for row in np.flatnonzero(real & self.precise.astype(bool)):
            real[row] = all(x.imag.contains(0) for x in self.precise[row])
        return real

    @working_bits()
    def ball(self, row: int) -> Point:
        if self.precise[row] is not None:
            return tuple(self.precise[row])
        return tuple(
            widen(acb(x), r) for x, r in zip(self.points[row].tolist(), self.radii[row], strict=True)
        )

    def first_of_same(self) -> NDArray[np.int64]:
        """For each row, the first row that may hold the same root. Rows that name themselves are distinct."""

        def confirm(a: int, b: int) -> bool:
            if self.precise[a] is None and self.precise[b] is None:
                return True
            return all(x.overlaps(y) for x, y in zip(self.ball(a), self.ball(b), strict=True))

        return first_overlap(self.points, self.radii, confirm if np.count_nonzero(self.precise) else None)

    def distinct(self) -> Enclosures:
        return self[self.first_of_same() == np.arange(len(self))]


def nearest_double(ball: acb) -> complex:
    return complex(*(0.0 if part.contains(0) else float(part) for part in (ball.real, ball.imag)))


@cache
def fixed_turns(n: int, rate: int = 5) -> NDArray[np.complex128]:
    """A direction that is special to no system and needs no seed: n complex numbers of size one."""
    turns: NDArray[np.complex128] = np.exp(1j * rate * np.sqrt(np.arange(2.0, n + 2)))
    turns.flags.writeable = False
    return turns


def first_overlap(
    points: NDArray[np.complex128], radii: NDArray[np.float64], confirm: Any = None
) -> NDArray[np.int64]:
    """For each row, the first row kept whose discs all meet its own, or itself.

    Rows are sorted by a projection, so that only near ones are compared.
    """
    count, n = points.shape
    first = np.arange(count)
    if count < 2:
        return first
    # Shrinking large coordinates, which moves no two points further apart, lets small ones count too.
    sizes = np.abs(points)
    shrunk, nearest = np.log1p(sizes), np.maximum(sizes - 2 * radii, 1)
    centres = (points * (shrunk / (sizes + 1e-300)) * fixed_turns(n, 7)).real.sum(axis=1)
    slopes = np.where(nearest > 1, np.log1p(nearest) / nearest, 1.0)
    reach = (2 * radii * slopes + 1e-14 * shrunk).sum(axis=1)
    order = (lowest := centres - reach).argsort()
    joined = lowest[order[1:]] <= np.maximum.accumulate((centres + reach)[order[:-1]])
    if not joined.any():
        return first
    # Rows whose projections are joined form a group. In each round, the first row of every group is kept.
    groups = np.empty(count, np.int64)
    groups[order] = np.concatenate([[0], np.cumsum(~joined)])
    rows = np.argsort(groups, kind="stable")
    while len(rows) > 1:
        heads = rows[np.searchsorted(groups[rows], groups[rows])]
        rows, heads = rows[rows != heads], heads[rows != heads]
        meets = (np.abs(points[rows] - points[heads]) <= (radii[rows] + radii[heads]) * (1 + 1e-12)).all(
            axis=1
        )
        if confirm is not None:
            meets[meets] = list(map(confirm, heads[meets], rows[meets]))
        first[rows[meets]] = heads[meets]
        rows = rows[~meets]
    return first


def shared(first: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which rows have company, given each row's first of the same."""
    return np.greater(np.bincount(first, minlength=len(first))[first], 1)
