"""Decide which roots from different engines are the same root."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
Radii = NDArray[np.float64]

_ROUNDING = 1e-14  # relative; certified roots match if their enclosures overlap, give or take this
_UNCERTIFIED = 1e-6  # relative to a coordinate, or to the typical size of its unknown
_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class Sighting:
    """A root and who found it; or, if `spurious`, a point that an engine proposed and the check refused."""

    point: Points
    is_real: bool
    found_by: dict[str, int]  # with the multiplicity that each engine gives it
    missed_by: tuple[str, ...] = ()
    spurious: bool = False

    @property
    def kind(self) -> str:
        if self.spurious:
            return "spurious"
        return "disputed" if self.missed_by or len(set(self.found_by.values())) > 1 else "agreed"


def match(lists: Sequence[tuple[Points, Radii]]) -> tuple[Points, NDArray[np.int64]]:
    """All distinct roots, and for each its row in every list, or −1. No list gives two rows to one root."""
    known, known_radii = lists[0][0][:0], lists[0][1][:0]
    places = []
    for points, radii in lists:
        place = _partners(known, known_radii, points, radii)
        new = place < 0
        place[new] = len(known) + np.arange(new.sum())
        known, known_radii = np.concatenate([known, points[new]]), np.concatenate([known_radii, radii[new]])
        places.append(place)
    rows = np.full((len(known), len(lists)), -1)
    for column, place in enumerate(places):
        rows[place, column] = np.arange(len(place))
    return known, rows


def _partners(known: Points, known_radii: Radii, points: Points, radii: Radii) -> NDArray[np.int64]:
    from scipy.spatial import KDTree

    partner = np.full(len(points), -1)
    if not len(known) or not len(points):
        return partner
    sizes = np.abs(np.concatenate([known, points]))
    typical = np.array([np.median(column[column > 0]) if column.any() else 1.0 for column in sizes.T])

    def features(rows: Points) -> Radii:
        return np.asarray(np.arcsinh(np.hstack([rows.real / typical, rows.imag / typical])))

    _, near = KDTree(features(known)).query(features(points), range(1, min(_NEIGHBOURS, len(known)) + 1))
    gap = np.abs(known[near] - points[:, None])
    size = np.maximum(np.abs(known[near]), np.abs(points[:, None]))
    allowed = known_radii[near] + radii[:, None] + _ROUNDING * size
    # A singular root at zero has no size to be relative to, only its error.
    allowed = np.where(
        np.isfinite(allowed), allowed, _UNCERTIFIED * np.maximum(size, np.maximum(typical, 1e-3))
    )
    rows, ranks = np.nonzero((gap <= allowed).all(axis=2))
    taken = set()
    for pair in np.argsort((gap[rows, ranks] / typical).max(axis=1), kind="stable"):
        row, candidate = rows[pair], near[rows[pair], ranks[pair]]
        if partner[row] < 0 and candidate not in taken:
            partner[row] = candidate
            taken.add(candidate)
    return partner
