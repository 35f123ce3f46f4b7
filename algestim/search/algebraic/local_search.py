"""Local searches for what the critical points leave open. They propose points, and prove nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from flint import arb

from algestim.algebra.expression import log, total
from algestim.algebra.polynomial import from_flint
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.search.algebraic.critical import lagrange_equations
from algestim.search.algebraic.faces import Face, Region
from algestim.search.algebraic.form.charts import exact
from algestim.search.algebraic.points import Locator, Point, Setting
from algestim.search.algebraic.shape import midpoints
from algestim.search.local.gauss_newton import Equations

_STARTS = 48
_NEWTON_STEPS = 60
_TRIED_AT_A_HEIGHT = 8  # points, for a ridge through them
_AT_ORIGIN = 1e-6  # in the standard frame
_BLUR = 1e-9  # of 1 + |coordinate|: the error of a root that Newton's method has settled on
_RIDGE_STEP = 1e-3  # of the size of the point


def starts_and_ends(region: Region, seed: int) -> tuple[Floats, Floats]:
    """Where climbs from random points start and end. The ends lie on the constraints, highest first."""
    from algestim.search.local.ascent import climb
    from algestim.search.programs.statement import Statement

    problem = region.problem
    names, signs = problem.names, problem.known_signs
    factors = [from_flint(factor, names) for factor in problem.factors]
    logs = (
        log(signs[f] * factors[f]) * weight if f in signs else log(factors[f] ** 2) * weight / 2
        for f, weight in problem.weights.items()
    )
    conditions = [
        Condition(from_flint(rule.sign * problem.product(rule.powers), names), rule.relation)
        for rule in problem.rules
    ]
    objective = Statement(total([*logs, problem.rational_part(names)]), conditions, names, {}, 1).objective
    starts = objective.starts(_STARTS, np.random.default_rng(seed))
    ends = climb(objective, objective.approach(starts))
    order = np.argsort(-ends.values)[: np.isfinite(ends.values).sum()]
    reached = objective.params(ends.points[order])
    if problem.constraints:
        # Far out, the written equations can look satisfied where those of their components are not.
        settled = [
            Equations([from_flint(p, names) for p in face.equations], names).settle(reached, _NEWTON_STEPS)
            for face in region.components
        ]
        is_on = np.stack([flags for _, flags in settled], axis=1)
        reached = np.stack([points for points, _ in settled], axis=1)[is_on]
    first, last = (points[np.isfinite(points).all(axis=1)] for points in (objective.params(starts), reached))
    return first, last


def points_around(point: Sequence[Any]) -> Floats:
    """Random points very close to a point of rationals or balls."""
    centre, rng = midpoints(point), np.random.default_rng(0)
    return np.asarray(centre + _BLUR * (1 + np.abs(centre)) * rng.normal(size=(_STARTS, len(centre))))


@dataclass(frozen=True)
class Summit:
    """An admissible critical point of a face; `ridge` is the tangent of a curve of others, if any."""

    point: Point
    ridge: Floats | None


def summits(setting: Setting, face: Face, starts: Floats) -> Iterator[Summit]:
    """A summit for each height that Newton's method reaches on a face. `starts` need not lie on it."""
    size, system = face.chart.size, lagrange_equations(face)[0]
    equations = Equations(system.equations, system.variables)
    locator = Locator(setting, face.chart, setting.vanishing(face))

    def locate(root: Floats) -> Point:
        return locator(exact(root[:size]), is_critical=face.is_interior)

    def is_inside(root: Floats) -> bool:
        """A point within rounding of a wall counts as on it, and so as outside if the edge is open."""
        return locator([arb(x, _BLUR * (1 + abs(x))) for x in root[:size].tolist()]).admissible

    def ridge(root: Floats, height: float) -> Floats | None:
        with np.errstate(all="ignore"):
            flattest = np.linalg.svd(equations.linearise(root[None])[1][0])[2][-1]
        # Newton's method stops just short of a singular point at the origin, and over so short a step any
        # ℓ is level.
        extent = np.abs(root[:size]).max()
        length = _RIDGE_STEP * (extent if extent > _AT_ORIGIN else 1)
        moved, settled = equations.settle(root + np.outer([length, -length], flattest), _NEWTON_STEPS)
        for other in moved[settled]:
            is_apart = 0.5 < np.linalg.norm((other - root)[:size]) / length < 2
            if is_apart and is_inside(other) and _is_level(locate(other), height, 1e-11):
                return np.asarray(setting.chart.then(face.chart).affine[0] @ flattest[:size])
        return None

    roots = np.zeros((len(starts), len(system.variables)))
    roots[:, :size] = face.chart.locate(starts)
    roots, settled = equations.settle(roots, _NEWTON_STEPS)
    # Far out on a ridge the heights are mostly rounding, so the nearest points come first.
    roots = roots[settled][np.argsort(np.abs(roots[settled, :size]).max(axis=1, initial=0))]
    firsts = np.sort(np.unique(roots.astype(np.float32), axis=0, return_index=True)[1])
    left = [(root, point) for root in roots[firsts] if (point := locate(root)).admissible]
    while left:
        height = float(left[0][1].height)
        alike = [pair for pair in left if _is_level(pair[1], height, 1e-8)] or left[:1]
        left = [pair for pair in left[1:] if not _is_level(pair[1], height, 1e-8)]
        tried: list[Summit] = []
        for root, point in islice((pair for pair in alike if is_inside(pair[0])), _TRIED_AT_A_HEIGHT):
            tried.append(Summit(point, ridge(root, float(point.height))))
            if tried[-1].ridge is not None:
                break
        if tried:
            yield tried[0] if tried[-1].ridge is None else tried[-1]


def _is_level(point: Point, height: float, tolerance: float) -> bool:
    return abs(float(point.height) - height) <= tolerance * (1 + abs(height))
