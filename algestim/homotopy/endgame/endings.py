"""What the endgame knows of paths: where they are, and how they ended."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures, Point, first_overlap
from algestim.kernels.precision import Precision, Table, leading

OPEN, DIVERGING, SINGULAR = range(3)


@dataclass(frozen=True)
class ExactRoot:
    """What algebra knows of a multiple root."""

    to_bits: Callable[[int], Point]
    is_real: bool


@dataclass(frozen=True)
class SingularEndpoint:
    """The end of a path at a singular point, with how far off each coordinate may be."""

    limbs: Table
    slack: NDArray[np.float64]
    digits: float  # of accuracy
    most: int | None = None  # a bound on its multiplicity, where the paths that end there cannot be counted
    turns: int = 1  # round t = 0, until its path closed
    exact: ExactRoot | None = None

    @property
    def rounded(self) -> NDArray[np.complex128]:
        return leading(self.limbs)

    @property
    def point(self) -> Point:
        return tuple(Precision(64 * max(2, self.limbs.shape[-1])).adopt(self.limbs)[:, 0])


def first_of_same_end(endpoints: Collection[SingularEndpoint]) -> NDArray[np.int64]:
    """For each endpoint, the first that may be the same point."""
    return first_overlap(
        np.array([end.rounded for end in endpoints]), np.array([end.slack for end in endpoints])
    )


@dataclass
class Endings:
    """Path numbers by how they ended. Paths in none of these failed.

    `passing` has their points at the first checkpoint, where two that have jumped together can be seen.
    """

    regular: list[tuple[NDArray[np.int64], Enclosures]] = field(default_factory=list)
    singular: dict[int, SingularEndpoint] = field(default_factory=dict)
    diverged: list[NDArray[np.int64]] = field(default_factory=list)
    passing: list[tuple[NDArray[np.int64], NDArray[np.complex128]]] = field(default_factory=list)

    def forget_singular(self, numbers: NDArray[np.int64]) -> None:
        for number in self.singular.keys() & set(numbers.tolist()):
            del self.singular[number]


@dataclass
class Paths:
    """Paths under way, each at the last checkpoint that it reached."""

    numbers: NDArray[np.int64]
    points: Table
    s: NDArray[np.float64]  # log t
    speeds: NDArray[np.float64]  # |dx/ds| for each coordinate
    pivots: NDArray[np.float64]  # their product is the size of the Jacobian's determinant
    paces: NDArray[np.float64]  # 1/c for a path that looks like a series in t**(1/c), else zero
    needed: NDArray[np.float64]  # the depth at which a diverging path is believed
    verdicts: NDArray[np.int64]  # so far
    believed: NDArray[np.bool_]  # was diverging at the least depth that counts, and has not settled since
    done: NDArray[np.bool_]
    parked: NDArray[np.bool_]  # waiting for a higher precision
    stalled: NDArray[np.bool_]  # has not moved since it got one

    @classmethod
    def at(cls, numbers: NDArray[np.int64], points: Table, t: NDArray[np.float64]) -> Paths:
        flags, (paces, needed) = np.zeros((4, len(t)), bool), np.zeros((2, len(t)))
        (speeds, pivots), verdicts = np.full((2, *points.shape[:2]), np.nan), np.full(len(t), OPEN)
        return cls(numbers, points, np.log(t), speeds, pivots, paces, needed, verdicts, *flags)

    @classmethod
    def join(cls, parts: Sequence[Paths]) -> Paths:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> Paths:
        return Paths(*(getattr(self, f.name)[rows] for f in fields(self)))
