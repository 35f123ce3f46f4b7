"""Solve many data sets from one generic solution, in chunks that threads or an executor share."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures
from algestim.kernels.pieces import pieces
from algestim.roots.assembly import in_order
from algestim.roots.family.data_sets import DataSets
from algestim.roots.family.parameter_tracker import ParameterTracker, legs
from algestim.roots.family.special import near
from algestim.runtime.schedule import PIECE
from algestim.runtime.work import Work

_CROWD = 16  # data sets, from which start values among them repay their cost
_SAMPLE = 1000  # of them, to place it


@dataclass(frozen=True)
class Chunk:
    """Points, radii and realness, in arrays (data set, root, ...). DataSets that are `done` are final."""

    columns: tuple[NDArray[Any], NDArray[Any], NDArray[Any]]
    done: NDArray[np.bool_]

    def runs(self) -> Iterator[slice]:
        """Stretches of rows that are done, and each other row alone."""
        left = np.flatnonzero(~self.done)
        edges = np.unique(np.concatenate([[0, len(self.done)], left, left + 1])).tolist()
        return itertools.starmap(slice, itertools.pairwise(edges))

    def flat(self, rows: slice) -> list[NDArray[Any]]:
        return [column[rows].reshape(-1, *column.shape[2:]) for column in self.columns]

    def ends(self, row: int) -> Enclosures:
        points, radii, _ = self.columns
        return Enclosures.of(points[row], radii[row])


def placed(tracker: ParameterTracker, rows: DataSets, seed: int, work: Work) -> ParameterTracker:
    """Start among the data, if they are many or on another scale, so that paths are short and safe."""
    sample = rows[:: math.ceil(len(rows) / _SAMPLE)].nearest()
    if not (np.abs(sample) < 1e150).all():
        return tracker
    rng = np.random.default_rng([seed, 3])
    centre = np.median(sample.real, axis=0)
    values = near(centre, np.median(np.abs(sample - centre), axis=0), rng)
    if len(rows) < _CROWD and legs(tracker.start.values, values) < 3:
        return tracker
    return tracker.moved(values, rng, work) or tracker


def chunks(tracker: ParameterTracker, rows: DataSets, work: Work) -> Iterator[tuple[DataSets, Chunk]]:
    each = tracker.routes.price * len(tracker.start.points)
    parts = pieces(len(rows), each, work)
    if each > PIECE or len(parts) == 1:  # the paths of each data set are shared out instead
        for part in parts:
            with work.stage("Solving data sets", part.start, len(rows), part.stop - part.start):
                chunk = _solve_chunk(tracker, rows[part], work)
            yield rows[part], chunk
        return
    jobs = ((tracker, rows[part], work.stop) for part in parts)
    solved = work.map(_solve_apart, jobs, total=len(parts), label="Solving data sets")
    yield from zip((rows[part] for part in parts), solved, strict=True)


def _solve_apart(tracker: ParameterTracker, rows: DataSets, stop: NDArray[np.int64]) -> Chunk:
    work = Work(workers=1, progress=False)
    work.stop = stop
    return _solve_chunk(tracker, rows, work)


def _solve_chunk(tracker: ParameterTracker, rows: DataSets, work: Work) -> Chunk:
    real_data = rows.are_real() & tracker.routes.system.is_real
    arrivals = tracker.carry(rows.table(), real_data, work)
    count, degree, n = arrivals.points.shape
    roots = arrivals.of(slice(None))
    real, tight = roots.self_conjugate.reshape(count, degree), roots.tight.reshape(count, degree)
    # With complex coefficients, a root that looks real needs a proof of its own.
    done = arrivals.settled & tight.all(axis=1) & (real_data | ~real.any(axis=1))
    radii, real = arrivals.radii, real & done[:, None]
    points = np.where(real[..., None], arrivals.points.real, arrivals.points) + 0j
    owner = np.repeat(np.arange(count), degree)
    order = in_order(points.reshape(-1, n), real.ravel(), owner).reshape(count, degree)
    return Chunk((points.reshape(-1, n)[order], radii.reshape(-1, n)[order], real.ravel()[order]), done)
