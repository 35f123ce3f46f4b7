"""Directions along which the logistic likelihood rises for ever (Albert and Anderson, 1984)."""

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.models.regression.logit.design import Design
from algestim.runtime.deadline import check

_ROWS_ADDED = 200  # to the linear program in one round
_PROGRAM_TOLERANCE = 1e-9  # on rows of unit length


def separate(design: Design, signs: Floats) -> tuple[Floats, NDArray[np.bool_]] | None:
    """A direction that misplaces no row, and the rows that it predicts perfectly: as many as any does.

    A row counts as on the dividing plane when it is within the rounding of the data.
    """
    rows = design.rows * signs[:, None]
    lengths = np.linalg.norm(rows, axis=1)
    unit = rows / np.where(lengths > 0, lengths, 1)[:, None]
    direction, predicted = np.zeros(rows.shape[1]), np.zeros(len(rows), bool)
    watched = np.zeros(len(rows), bool)
    while not predicted.all():
        extra = _push(unit, unit[~predicted].sum(axis=0), watched)
        extra = _onto_plane(design, extra, np.abs(unit @ extra) <= 100 * _PROGRAM_TOLERANCE)
        margins, rounding = rows @ extra, design.rounding(extra)
        if (margins < -rounding).any() or not (margins > rounding)[~predicted].any():
            break
        direction += extra
        predicted |= margins > rounding
    return (direction, predicted) if predicted.any() else None


def _push(unit: Floats, goal: Floats, watched: NDArray[np.bool_]) -> Floats:
    """Maximise goal·d over the d in a box that misplace no row, bringing rows in only as they object."""
    from scipy.optimize import linprog

    while True:
        check()
        answer = linprog(
            -goal / max(np.abs(goal).max(), 1),
            A_ub=-unit[watched],
            b_ub=np.zeros(watched.sum()),
            bounds=(-1, 1),
            method="highs-ds",
            options={"primal_feasibility_tolerance": _PROGRAM_TOLERANCE},
        )
        direction: Floats = answer.x if answer.success else np.zeros(len(goal))
        margins = np.where(watched, 0, unit @ direction)
        objecting = np.flatnonzero(margins < -_PROGRAM_TOLERANCE)
        if not len(objecting):
            return direction
        watched[objecting[np.argsort(margins[objecting])[:_ROWS_ADDED]]] = True


def _onto_plane(design: Design, direction: Floats, level: NDArray[np.bool_]) -> Floats:
    """Take the program's own error out of a direction, so that the level rows are level to rounding."""
    if not level.any():
        return direction
    unseen = design.select(level).split()[1]
    if not unseen.size:
        return np.zeros_like(direction)
    cleaned: Floats = unseen @ np.linalg.lstsq(unseen, direction)[0]
    return np.where(np.abs(cleaned) > 1e-14 * np.abs(cleaned).max(), cleaned, 0)
