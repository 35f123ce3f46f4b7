"""A rectangle in the space of weights, cut exactly into the regions of the winning vertices."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

from algestim.parametric.exact import check_known, fraction, items_of
from algestim.parametric.polytopes.cone import Cone
from algestim_bridges.errors import InputError

Corner = tuple[Fraction, Fraction]

_REACH = 5  # of the default rectangle, in units of the largest fixed weight


def two_axes(
    features: Sequence[str], x: str | None, y: str | None, taken: Sequence[str] = ()
) -> tuple[int, int]:
    """The positions of two features; where one is not named, the first that is free."""
    check_known([name for name in (x, y, *taken) if name is not None], features)
    free = (name for name in features if name not in (x, y, *taken))
    x, y = x or next(free, None), y or next(free, None)
    if x is None or y is None or x == y or x in taken or y in taken:
        raise InputError(
            f"A plane needs two different features that are not fixed, out of {', '.join(features)}."
        )
    return features.index(x), features.index(y)


class WeightSpace(Protocol):
    """A weight for each feature, within `cone` if there is one."""

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def cone(self) -> Cone | None: ...


def _weights_inside(space: WeightSpace, others: Sequence[int]) -> list[Fraction]:
    """Admissible weights for the default plane to pass through; the largest of the `others` has size 1."""
    if space.cone is None:
        return [-Fraction(axis in others[:1]) for axis in range(len(space.features))]
    inside = space.cone.interior.tolist()
    unit = max((abs(inside[axis]) for axis in others), default=0) or max(map(abs, inside))
    return [Fraction(weight, unit) for weight in inside]


@dataclass(frozen=True)
class Plane:
    x: int
    y: int
    fixed: Mapping[int, Fraction]
    limits: tuple[Corner, Corner]

    @classmethod
    def read(
        cls, space: WeightSpace, x: str | None, y: str | None, fixed: Mapping[str, Any] | None, limits: Any
    ) -> "Plane":
        features = space.features
        if fixed is not None and not isinstance(fixed, Mapping):
            raise InputError(f"fixed must map names of features to weights, not {fixed!r}.")
        axes = two_axes(features, x, y, list(fixed or ()))
        others = [axis for axis in range(len(features)) if axis not in axes]
        inside = _weights_inside(space, others)
        if not fixed:
            fixed = {features[axis]: inside[axis] for axis in others}
        values = {
            axis: fraction(fixed.get(features[axis], 0), f"The weight of {features[axis]}") for axis in others
        }
        if limits is None:
            scale = max(map(abs, values.values()), default=0) or 1
            reach = scale * max([Fraction(_REACH), *(2 * abs(inside[axis]) for axis in axes)])
            limits = [(-reach, reach)] * 2
        ends = [
            [fraction(end, "A limit") for end in items_of(pair, "A range")]
            for pair in items_of(limits, "limits")
        ]
        if len(ends) != 2 or any(len(pair) != 2 or pair[0] >= pair[1] for pair in ends):
            raise InputError(f"limits must be ((left, right), (bottom, top)), each rising, not {limits!r}.")
        return cls(*axes, values, ((ends[0][0], ends[0][1]), (ends[1][0], ends[1][1])))

    def regions(
        self, vertices: Sequence[Sequence[int]], normal_cone: Callable[[int], Cone]
    ) -> dict[int, list[Corner]]:
        """The corners of the region of each vertex that wins somewhere, by the vertex's position."""
        (left, right), (bottom, top) = self.limits
        # Vertices that tie on the whole plane share a region; the last keeps it, as in `winner`.
        distinct = {self._restricted(vertex): index for index, vertex in enumerate(vertices)}
        regions = {}
        for index in sorted(distinct.values()):
            corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
            for row in normal_cone(index).inequalities.tolist():
                corners = _clipped(corners, *self._restricted(row))
            if len(corners) > 2:
                regions[index] = corners
        return regions

    def _restricted(self, row: Sequence[int]) -> tuple[int, int, Fraction]:
        return (
            row[self.x],
            row[self.y],
            Fraction(sum(row[axis] * value for axis, value in self.fixed.items())),
        )


def _clipped(corners: list[Corner], a: int, b: int, c: Fraction) -> list[Corner]:
    """The part of a convex polygon where a x + b y + c <= 0; nothing if that has no area."""
    heights = [a * x + b * y + c for x, y in corners]
    kept = []
    for index, ((x, y), height) in enumerate(zip(corners, heights, strict=True)):
        (last_x, last_y), last_height = corners[index - 1], heights[index - 1]
        if height * last_height < 0:
            share = height / (height - last_height)
            kept.append((x + share * (last_x - x), y + share * (last_y - y)))
        if height <= 0:
            kept.append((x, y))
    return kept if len(kept) > 2 else []
