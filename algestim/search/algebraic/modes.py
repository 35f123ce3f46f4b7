"""Whether a point is a local maximum of ℓ in the region, also where derivatives cannot tell."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np
from flint import fmpq

from algestim.algebra.polynomial import ring
from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS
from algestim.runtime.precision import working_bits
from algestim.runtime.schedule import SHORT_BUDGET, Budget
from algestim.search.algebraic.critical import exact_critical_points
from algestim.search.algebraic.faces import Face
from algestim.search.algebraic.points import Locator, Point
from algestim.search.algebraic.shape import Jets, kind_on_cone, midpoints
from algestim.search.statuses import Kind

_NO_MODES = {Kind.SADDLE, Kind.MINIMUM}
_MAX_FREE_WALLS = 5  # through one point, whose sides are all tried
_LARGEST_RADIUS = 1e-4  # in the standard frame
_CENTRE_BITS = 16  # of the centre beyond the radius


def kind_of(point: Point, others: Floats, effort: float) -> Kind:
    """The kind of a critical point. On the boundary, SADDLE just means that it is no mode.

    `others` are the real critical points of all faces.
    """
    if not point.admissible:
        return point.information.kind()
    kinds = {kind for component in point.components for kind in _kinds_by_derivatives(point, component)}
    if kinds == {Kind.MAXIMUM} or (Kind.DEGENERATE not in kinds and not point.walls and len(kinds) == 1):
        return kinds.pop()
    if kinds & _NO_MODES:
        return Kind.SADDLE if point.face else point.information.kind()
    faces = [face for face in point.setting.region.faces if face.dimension and point.lies_on(face)]
    if point.face and any(_rises_along(point, face) for face in faces):
        return Kind.SADDLE
    return Kind.MAXIMUM if _falls_all_round(point, faces, others, effort) else Kind.DEGENERATE


def _kinds_by_derivatives(point: Point, component: Face) -> Iterator[Kind]:
    """A kind for each combination of sides of the walls through the point that the region takes in."""
    setting, numbers = point.setting, point.walls
    held = Jets.of(component.equations, point.reduced)
    walls = Jets.of([setting.factors[f] for f in numbers], point.reduced)
    known, is_regular = setting.problem.known_signs, held.rank == len(point.reduced) - component.dimension
    if all(f in known for f in numbers) and point.allows({f: known[f] for f in numbers}):
        choices = [tuple(known[f] for f in numbers)]
    elif len(numbers) <= _MAX_FREE_WALLS:
        every = itertools.product((1, -1, 0), repeat=len(numbers))
        choices = [sides for sides in every if point.allows(dict(zip(numbers, sides, strict=True)))]
    else:
        yield Kind.DEGENERATE
        return
    for sides in map(np.array, choices):
        on = walls[sides == 0]
        independent = is_regular and (held + on).rank == held.rank + len(on)
        yield kind_on_cone(point.jet, held + on, walls.times(sides)[sides != 0], is_regular=independent)


def _rises_along(point: Point, face: Face) -> bool:
    """Whether derivatives show a rise along a face that is smooth at the point, and near it in the region."""
    held = Jets.of(face.equations, point.reduced)
    is_regular = held.rank == len(point.reduced) - face.dimension
    is_inside = all(face.holds(point.setting.factors[f]) for f in point.walls)
    return is_inside and kind_on_cone(point.jet, held, held[:0], is_regular=is_regular) in _NO_MODES


def _falls_all_round(point: Point, faces: list[Face], others: Floats, effort: float) -> bool:
    """Whether ℓ is shown to be lower on all of a small ellipsoid round the point, within the region.

    The highest value inside the ellipsoid is then at a critical point of a face, and there is only this one.
    """
    setting, place = point.setting, midpoints(point.reduced)
    distances = np.abs(others - place).max(axis=1, initial=0)
    apart = distances[distances > 1e-13 * np.abs(place).max(initial=0)]
    radius = fmpq(2) ** math.floor(math.log2((apart / 8).min(initial=_LARGEST_RADIUS)))
    step, squares = radius / 2**_CENTRE_BITS, []
    for j, x in enumerate(ring(len(place)).gens()):
        # Unequal axes, since on a sphere a symmetric ℓ would have whole curves of critical points.
        squares.append((j * j + 2 * j + 7) * (x - step * round(place[j] / float(step))) ** 2)
    ellipsoid, budget = sum(squares) - 7 * radius**2, Budget(effort * SHORT_BUDGET)
    for face in faces:
        for part in setting.region.section(face, ellipsoid, budget):
            if (zeros := exact_critical_points(part, budget)) is None:
                return False
            neighbours = map(Locator(setting, part.chart, setting.vanishing(part)), zeros.real)
            heights = [neighbour.height for neighbour in neighbours if neighbour.admissible]
            heights += [part.problem.loglik(sample) for sample in zeros.curves]
            with working_bits(BITS):
                if not all(height < point.height for height in heights):
                    return False
    return True
