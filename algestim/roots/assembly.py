"""Put roots in order, and make a `RootList` of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.system import System
from algestim.roots.evidence import Finding, Listed
from algestim.roots.listing import RootList

if TYPE_CHECKING:
    from algestim.roots.sources import Source


def list_roots(
    system: System,
    findings: Sequence[Finding],
    seed: int,
    source: Source | None = None,
    points: NDArray[np.complex128] | None = None,
    radii: NDArray[np.float64] | None = None,
    *,
    paths: Mapping[str, int] | None = None,
    real: NDArray[np.bool_] | bool = False,
    multiplicities: NDArray[np.int64] | int = 1,
    certified: NDArray[np.bool_] | bool = True,
    unsure: NDArray[np.bool_] | bool = False,
    kept: NDArray[np.bool_] | bool = True,
) -> RootList:
    """The list, from a row for each of the source's roots. Their number joins the `findings`."""
    if points is None or radii is None:
        points, radii = np.zeros((0, len(system.variables)), complex), np.zeros((0, len(system.variables)))
    real, multiplicities, certified, unsure, kept = (
        np.full(len(points), column) for column in (real, multiplicities, certified, unsure, kept)
    )
    rounded = np.where(real[:, None], points.real, points) + 0j
    rows = in_order(rounded, real, np.zeros(len(points), np.int64))
    rows = rows[kept[rows]]
    return RootList(
        variables=system.variables,
        points=rounded[rows],
        radii=radii[rows],
        multiplicities=multiplicities[rows],
        certified=certified[rows],
        is_real=real[rows],
        evidence=(Listed(int(certified[rows].sum()), int((~certified[rows]).sum())), *findings),
        paths={outcome: count for outcome, count in (paths or {}).items() if count},
        backend="native",
        seed=seed,
        system=system,
        _source=source,
        _numbers=rows,
        _unsure=unsure[rows],
    )


def in_order(
    points: NDArray[np.complex128], real: NDArray[np.bool_], owner: NDArray[np.int64]
) -> NDArray[np.int64]:
    """By owner, real roots first, then by coordinates, rounded so that last bits do not break a tie."""
    parts = np.ascontiguousarray(points).view(float)
    last_places = np.repeat(np.frexp(np.abs(points))[1] - 37, 2, axis=1)
    rounded = np.ldexp(np.rint(np.ldexp(parts, -last_places)), last_places)
    # Mostly the first unknown settles the order, and the other keys need not be sorted.
    order = np.lexsort((rounded[:, 1], rounded[:, 0], ~real, owner))
    if (rounded[order[1:], :2] != rounded[order[:-1], :2]).any(axis=1).all():
        return order
    return np.lexsort((parts[:, 0], *rounded.T[::-1], ~real, owner))
