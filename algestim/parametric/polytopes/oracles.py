"""Polytopes from the user's own oracle or list of points."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algestim.parametric.exact import Rows, Vector, dot, feature_names, lattice_point, lattice_points, negated
from algestim.parametric.polytopes.polytope import Polytope
from algestim.parametric.polytopes.probing import MANY_FEATURES, Answer, PolytopeOptions, probe
from algestim.runtime.deadline import checked
from algestim.runtime.work import Work, time_limited
from algestim_bridges.errors import InputError

_SAFE_SCORE = 2**40  # leaves room in int64 for points far larger than those seen so far


def newton_polytope(
    oracle: Callable[[NDArray[Any]], Any],
    features: int | Sequence[str],
    *,
    cone: Any = None,
    **options: Unpack[PolytopeOptions],
) -> Polytope:
    """The convex hull of a finite set of integer points that is known only through an oracle.

    That takes about one call for each vertex and each facet. Answers that contradict each other raise
    `InputError`, but an oracle that always overlooks the same point cannot be caught.

    Args:
        oracle: takes weights, and returns a point with the largest `weights @ point`, or a pair (point,
            witness). It may break ties as it likes. The weights are whole numbers: int64, or Python integers
            where scores might overflow.
        features: the number of coordinates, or their names.
        cone: admissible weights, as in `Circuit.envelope`. The result is then their envelope.

    Returns:
        A `Polytope`.

    >>> corners = np.array([[0, 0], [2, 0], [0, 2], [1, 1]])
    >>> newton_polytope(lambda weights: corners[np.argmax(corners @ weights)], 2).vertices.tolist()
    [[0, 0], [0, 2], [2, 0]]
    """
    if not callable(oracle):
        raise InputError(f"The oracle must be a function from weights to a best point, not {oracle!r}.")
    names = feature_names(features)
    return probe(_Audited(oracle, len(names)), names, cone, 1, (), options)


@time_limited
def convex_hull(
    points: ArrayLike,
    features: Sequence[str] | None = None,
    *,
    cone: Any = None,
    **options: Unpack[PolytopeOptions],
) -> Polytope:
    """The exact hull of rows of whole numbers, as a `Polytope`.

    A vertex's witness is the position of its row. `features` names the columns of `points`. With `cone`, the
    result is the envelope for those weights.

    >>> convex_hull([[0, 0], [2, 0], [0, 2], [1, 1]]).vertices.tolist()
    [[0, 0], [0, 2], [2, 0]]
    """
    rows, names = lattice_points(points, features)
    matrix = Rows(len(names))
    for index, row in enumerate(checked(rows)):
        matrix.put(index, row)

    def best(weights: Sequence[Vector], work: Work) -> Iterator[Answer]:
        for vector in weights:
            index = int(matrix.times(vector).argmax())
            yield Answer(rows[index], partial(_given, index))

    known = (Answer(row, partial(_given, index)) for index, row in enumerate(checked(rows)))
    return probe(best, names, cone, 1, known if len(names) >= MANY_FEATURES else (), options)


def _given(witness: Any) -> Any:
    return witness


class _Audited:
    """A user's oracle, with each answer checked against every other."""

    def __init__(self, oracle: Callable[[NDArray[Any]], Any], width: int) -> None:
        self._oracle = oracle
        self._width = width
        self._log: list[tuple[Vector, Vector]] = []
        self._points = Rows(width)
        self._bounds = Rows(width + 1)  # rows (best score, -weights)
        self._largest = 1

    def __call__(self, weights: Sequence[Vector], work: Work) -> Iterator[Answer]:
        for vector in weights:
            is_small = self._largest * sum(map(abs, vector)) < _SAFE_SCORE
            reply, witness = self._oracle(np.array(vector, np.int64 if is_small else object)), None
            if isinstance(reply, tuple) and len(reply) == 2 and np.ndim(reply[0]) == 1:
                reply, witness = reply
            point = lattice_point(reply, self._width, "the oracle's answer")
            self._record(vector, point)
            yield Answer(point, partial(_given, witness))

    def _record(self, weights: Vector, point: Vector) -> None:
        score = dot(weights, point)
        self._points.put(len(self._log), point)
        self._bounds.put(len(self._log), (score, *negated(weights)))
        self._log.append((weights, point))
        self._largest = max(self._largest, *map(abs, point))
        for index in np.flatnonzero(self._points.times(weights) > score):
            raise _contradiction(weights, point, self._log[index][1])
        for index in np.flatnonzero(self._bounds.times((1, *point)) < 0):
            raise _contradiction(*self._log[index], point)


def _contradiction(weights: Vector, answer: Vector, better: Vector) -> InputError:
    return InputError(
        f"The oracle contradicts itself: for the weights {list(weights)} it answered {list(answer)}, which "
        f"scores {dot(weights, answer)}, but its other answer {list(better)} scores {dot(weights, better)}. "
        "It must maximise exactly, over one fixed, finite set of points."
    )
