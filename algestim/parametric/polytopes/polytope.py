"""The result: vertices with their witnesses, and the weights under which each one wins."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.parametric.exact import (
    Number,
    PerFeature,
    Vector,
    Weights,
    as_float,
    dot,
    integer_array,
    negated,
    primitive,
)
from algestim.parametric.polytopes import pictures
from algestim.parametric.polytopes.cone import Cone
from algestim.parametric.polytopes.hull import Hull
from algestim.parametric.polytopes.slices import Plane, two_axes
from algestim_bridges.errors import InputError


@dataclass(frozen=True)
class Winner:
    """The best vertex under given weights.

    `ranges` gives, for each weight, the closed interval within which it can move, the others staying put,
    while this vertex remains best (and the weights remain in an envelope's cone). `ties` lists the positions
    of other vertices with the same score.

    >>> from algestim.parametric import convex_hull
    >>> winner = convex_hull([[0, 0], [2, 0], [0, 2]], ["x", "y"]).winner([3, 1])
    >>> winner.vertex, winner.ranges["x"]
    ((2, 0), (1, inf))
    """

    index: int
    vertex: Vector
    score: Number
    ties: tuple[int, ...]
    witness: Any
    weights: Mapping[str, Number]
    ranges: Mapping[str, tuple[Number, Number]]

    def to_frame(self) -> Any:
        import pandas as pd

        rows = [
            (count, *map(as_float, (self.weights[name], low, high)))
            for count, (name, (low, high)) in zip(self.vertex, self.ranges.items(), strict=True)
        ]
        return pd.DataFrame(rows, index=list(self.ranges), columns=["count", "weight", "lowest", "highest"])

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON; an unlimited end of a range is None."""
        return {item.name: plain(getattr(self, item.name)) for item in dataclasses.fields(self)}


@dataclass(frozen=True, eq=False, repr=False)
class Polytope:
    """The points x with `normals @ x <= offsets` and `equations @ x == levels`.

    `vertices` has a row for each vertex, in lexicographic order, and a column for each feature. Arrays hold
    int64, or Python integers if some entry is too large for that. An envelope has the admissible weights
    in `cone`, and is unbounded in the directions that those weights penalise.

    >>> from algestim.parametric import convex_hull
    >>> triangle = convex_hull([[0, 0], [2, 0], [0, 2]])
    >>> triangle.dimension, len(triangle.facets), triangle.witness([2, 0])
    (2, 3, 1)
    """

    features: tuple[str, ...]
    vertices: NDArray[Any]
    normals: NDArray[Any]
    offsets: NDArray[Any]
    equations: NDArray[Any]
    levels: NDArray[Any]
    cone: Cone | None
    queries: int
    _corners: Sequence[Vector] = field(kw_only=True)  # vertices as (1, x), then directions as (0, u)
    _facets_at: Sequence[Sequence[int]] = field(kw_only=True)
    _witnesses: Sequence[Callable[[], Any]] = field(kw_only=True)

    @classmethod
    def from_hull(
        cls,
        hull: Hull,
        features: tuple[str, ...],
        witnesses: Mapping[Vector, Callable[[], Any]],
        cone: Cone | None,
        queries: int,
    ) -> "Polytope":
        incidence = {hull.generators[index]: facets for index, facets in hull.incidence().items()}
        vertices = sorted(corner[1:] for corner in incidence if corner[0])
        corners = [(1, *vertex) for vertex in vertices] + [corner for corner in incidence if not corner[0]]
        forms = sorted({facet.form for corner in corners[: len(vertices)] for facet in incidence[corner]})
        position = {form: index for index, form in enumerate(forms)}
        return cls(
            features,
            integer_array(vertices, len(features)),
            integer_array([negated(form[1:]) for form in forms], len(features)),
            integer_array([form[0] for form in forms]),
            integer_array([form[1:] for form in hull.equations], len(features)),
            integer_array([-form[0] for form in hull.equations]),
            cone,
            queries,
            _corners=corners,
            _facets_at=[
                [position[f.form] for f in incidence[corner] if f.form in position] for corner in corners
            ],
            _witnesses=[witnesses[vertex] for vertex in vertices],
        )

    @property
    def dimension(self) -> int:
        """The polytope's own dimension, which is below the number of features if there are `equations`."""

        return len(self.features) - len(self.equations)

    @property
    def facets(self) -> NDArray[Any]:
        """A row (a, b) for each facet a · x <= b."""
        return np.column_stack([self.normals, self.offsets])

    def __len__(self) -> int:
        return len(self.vertices)

    def __repr__(self) -> str:
        return (
            f"{'Polytope' if self.cone is None else 'Envelope'} of dimension {self.dimension} "
            f"in ({', '.join(self.features)}): {len(self)} {'vertex' if len(self) == 1 else 'vertices'}, "
            f"{len(self.normals)} facet{'' if len(self.normals) == 1 else 's'}"
        )

    def index(self, vertex: int | Sequence[int]) -> int:
        """The position of a vertex. Every method that takes a vertex accepts its position or its counts."""
        if isinstance(vertex, int | np.integer):
            if -len(self) <= vertex < len(self):
                return int(vertex) % len(self)
        elif np.ndim(vertex) == 1 and (1, *vertex) in self._corners:
            return self._corners.index((1, *vertex))
        raise InputError(
            f"{vertex!r} is neither a row of `vertices` nor a position from 0 to {len(self) - 1}."
        )

    def witness(self, vertex: int | Sequence[int]) -> Any:
        """An explanation with the vertex's counts; for a k-set polytope, its k explanations."""
        return self._witnesses[self.index(vertex)]()

    @cached_property
    def witnesses(self) -> tuple[Any, ...]:
        """The witness of each vertex."""

        return tuple(witness() for witness in self._witnesses)

    def neighbours(self, vertex: int | Sequence[int]) -> list[int]:
        """The positions of the vertices joined to this one by an edge."""
        return [other for other in self._adjacent(self.index(vertex)) if other < len(self)]

    def normal_cone(self, vertex: int | Sequence[int]) -> Cone:
        """The weights under which the vertex is best. Under its `interior` no other vertex ties."""
        index = self.index(vertex)
        generators = map(primitive, self.normals[list(self._facets_at[index])].tolist())
        return Cone.of(self.features, self._edges(index), generators, map(primitive, self.equations.tolist()))

    def winner(self, weights: PerFeature) -> Winner:
        """The best vertex (the lexicographically largest of a tie), and how far each weight can move."""
        exact = Weights.read(weights, self.features)
        if self.cone is not None and not self.cone.contains(exact.integers):
            conditions = str(self.cone).replace("\n", ", ")
            raise InputError(
                f"The weights lie outside the envelope's cone ({conditions}). Use the whole polytope."
            )
        scores = [dot(exact.integers, vertex) for vertex in self.vertices.tolist()]
        best = max(scores)
        *ties, index = (index for index, score in enumerate(scores) if score == best)
        slacks = [(edge, -dot(edge, exact.integers)) for edge in self._edges(index)]
        ranges = {}
        for axis, (name, weight) in enumerate(zip(self.features, exact.integers, strict=True)):
            ends = [
                (edge[axis], weight + Fraction(slack, edge[axis])) for edge, slack in slacks if edge[axis]
            ]
            ranges[name] = (
                max((exact.unscaled(end) for slope, end in ends if slope < 0), default=-math.inf),
                min((exact.unscaled(end) for slope, end in ends if slope > 0), default=math.inf),
            )
        named = exact.named(self.features)
        vertex = self._corners[index][1:]
        return Winner(index, vertex, exact.unscaled(best), tuple(ties), self.witness(index), named, ranges)

    def regions(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        fixed: Mapping[str, Any] | None = None,
        limits: Sequence[Sequence[Any]] | None = None,
    ) -> dict[int, list[tuple[Fraction, Fraction]]]:
        """For each vertex that wins on some area of a plane of weights, that area's corners, in order.

        The weights `x` and `y` (by default the first two that are not fixed) vary within
        `limits=((left, right), (bottom, top))`. The others are `fixed`; those left out are at 0. If none
        is given, the first is at -1, since only ratios of weights matter; an envelope instead takes a plane
        through the interior of its cone.
        """
        return Plane.read(self, x, y, fixed, limits).regions(self.vertices.tolist(), self.normal_cone)

    def plot(self, x: str | None = None, y: str | None = None, *, ax: Any = None) -> Any:
        """A matplotlib figure of the polygon, or of a larger polytope projected onto two features."""
        axes = two_axes(self.features, x, y)
        points, labels = self.vertices[:, axes].astype(float), [self.features[axis] for axis in axes]
        return pictures.draw_polygon(
            points, labels, self.neighbours, ax, dimension=self.dimension, is_bounded=self.cone is None
        )

    def plot_regions(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        fixed: Mapping[str, Any] | None = None,
        limits: Sequence[Sequence[Any]] | None = None,
        ax: Any = None,
    ) -> Any:
        """A matplotlib figure of a plane of weights, coloured by winner. Arguments are as in `regions`."""
        plane = Plane.read(self, x, y, fixed, limits)
        regions = plane.regions(self.vertices.tolist(), self.normal_cone)
        return pictures.draw_regions(plane, regions, self.features, self.neighbours, ax)

    def to_frame(self, *, witnesses: bool = True) -> Any:
        """A row for each vertex: its counts, weights under which it alone wins, and its witness."""
        import pandas as pd

        frame = pd.DataFrame(self.vertices, columns=list(self.features), copy=True)
        columns: dict[str, Any] = {
            "weights": [tuple(self.normal_cone(i).interior.tolist()) for i in range(len(self))]
        }
        if witnesses:
            columns["witness"] = self.witnesses
        for name, values in columns.items():
            frame.insert(frame.shape[1], name, pd.Series(values, dtype=object), allow_duplicates=True)
        return frame

    def to_dict(self, *, witnesses: bool = True) -> dict[str, Any]:
        """Ready for JSON. Facets and equations are rows (a, b) for a · x <= b and a · x = b."""
        cones = [self.normal_cone(index) for index in range(len(self))]
        return {
            "features": list(self.features),
            "dimension": self.dimension,
            "vertices": self.vertices.tolist(),
            "facets": self.facets.tolist(),
            "equations": np.column_stack([self.equations, self.levels]).tolist(),
            "cone": None if self.cone is None else self.cone.inequalities.tolist(),
            "weights": [cone.interior.tolist() for cone in cones],
            "normal_cones": [
                {"inequalities": cone.inequalities.tolist(), "generators": cone.generators.tolist()}
                for cone in cones
            ],
        } | ({"witnesses": plain(self.witnesses)} if witnesses else {})

    @cached_property
    def _corners_of(self) -> list[list[int]]:
        corners: list[list[int]] = [[] for _ in self.normals]
        for corner, facets in enumerate(self._facets_at):
            for facet in facets:
                corners[facet].append(corner)
        return corners

    def _adjacent(self, index: int) -> list[int]:
        """Corners that span an edge with a vertex: those that share a maximal set of its facets."""
        if self.dimension == 1:
            return [other for other in range(len(self._corners)) if other != index]
        shared: dict[int, int] = {}
        for bit, facet in enumerate(self._facets_at[index]):
            for other in self._corners_of[facet]:
                shared[other] = shared.get(other, 0) | 1 << bit
        shared.pop(index, None)
        largest = set(_maximal(list(shared.values())))
        return sorted(other for other, facets in shared.items() if facets in largest)

    def _edges(self, index: int) -> list[Vector]:
        vertex = self._corners[index][1:]
        others = (self._corners[other] for other in self._adjacent(index))
        return [
            primitive([a - other[0] * b for a, b in zip(other[1:], vertex, strict=True)]) for other in others
        ]


def _maximal(masks: Sequence[int]) -> list[int]:
    """Those sets that lie within no other."""
    kept: list[int] = []
    for mask in sorted(set(masks), key=int.bit_count, reverse=True):
        for larger in kept:
            if mask & larger == mask:
                break
        else:
            kept.append(mask)
    return kept


def plain(value: Any) -> Any:
    """Witnesses and exact numbers as JSON can hold them."""
    if dataclasses.is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in dataclasses.fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float | Fraction):
        return number if math.isfinite(number := as_float(value)) else None
    return value if value is None or isinstance(value, int | str) else str(value)
