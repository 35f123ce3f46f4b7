"""Put roots in order, and make a `RootList` of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import acb
from numpy.typing import NDArray

from algestim.algebra.system import System
from algestim.roots.evidence import Finding, Listed
from algestim.roots.listing import RootList
from algestim.roots.sources import Source

_MANY = 50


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
    kept: NDArray[np.bool_] | None = None,
) -> RootList:
    """The list, from a row for each of the source's roots. Their number joins the `findings`."""
    if points is None or radii is None:
        points, radii = np.zeros((0, len(system.variables)), complex), np.zeros((0, len(system.variables)))
    real = np.full(len(points), real)
    rounded = points + 0j  # a copy, in which no zero is negative
    rounded.imag[real] = 0
    rows = in_order(rounded, real)
    rows = rows[kept[rows]] if kept is not None else rows

    def listed(column: Any) -> NDArray[Any]:
        return column[rows] if isinstance(column, np.ndarray) else np.full(len(rows), column)

    proved = int(np.count_nonzero(certified := listed(certified)))
    return RootList(
        variables=system.variables,
        points=rounded.take(rows, axis=0),
        radii=radii.take(rows, axis=0),
        multiplicities=listed(multiplicities),
        certified=certified,
        is_real=real[rows],
        evidence=(Listed(proved, len(rows) - proved), *findings),
        paths={outcome: count for outcome, count in (paths or {}).items() if count},
        backend="native",
        seed=seed,
        system=system,
        _source=source,
        _numbers=rows,
        _unsure=listed(unsure),
    )


def in_doubles(
    balls: Sequence[Sequence[acb]], unknowns: int
) -> tuple[NDArray[np.complex128], NDArray[np.float64], NDArray[np.bool_]]:
    """The points and radii of discs about these balls, and which points are exactly real."""
    parts = [part for point in balls for x in point for part in (x.real, x.imag)]
    pairs = [0.0 if part.contains(0) else float(part) for part in parts]
    points = np.array(pairs).view(complex).reshape(-1, unknowns)
    # The last term is for a coordinate too small for doubles.
    errors = np.array([[4 * float(x.rad()) + 1e-323 for x in point] for point in balls]).reshape(-1, unknowns)
    real = np.array([all(x.imag.is_zero() for x in point) for point in balls], bool)
    return points, errors + np.abs(points) * 2.0**-51, real


def in_order(
    points: NDArray[np.complex128], real: NDArray[np.bool_], *owner: NDArray[np.int64]
) -> NDArray[np.int64]:
    """By any owner, real roots first, then by coordinates, rounded so that last bits do not break a tie."""
    parts = np.ascontiguousarray(points).view(float)
    with np.errstate(over="ignore"):  # a coordinate may lie beyond the range of doubles
        # The factor moves each change of place away from sizes that are common, such as 1.
        last_places = (np.frexp(np.abs(points) * 0.8765)[1] - 37).repeat(2, axis=1)
        keys = np.ldexp(np.rint(np.ldexp(parts, -last_places)), last_places).T
    if len(points) > _MANY:  # mostly the first unknown settles the order, and the others need no sorting
        order = np.lexsort((keys[1], keys[0], ~real, *owner))
        if (keys[:2, order[1:]] != keys[:2, order[:-1]]).any(axis=0).all():
            return order
    return np.lexsort((parts[:, 0], *keys[::-1], ~real, *owner))
