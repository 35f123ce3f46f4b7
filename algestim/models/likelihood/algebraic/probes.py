"""Evidence against a maximum: lines on which ℓ is unbounded, and ridges on which it is constant."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from algestim.algebra.polynomial import ring
from algestim.data.arrays import Floats
from algestim.models.likelihood.algebraic.critical import lagrange_equations
from algestim.models.likelihood.algebraic.faces import Face
from algestim.models.likelihood.algebraic.landscape import Landscape
from algestim.models.likelihood.algebraic.limits import Limit, open_ends
from algestim.models.likelihood.form.charts import Chart, complete_squares, exact
from algestim.models.likelihood.form.problem import Problem
from algestim.runtime.work import Work
from algestim.search.gauss_newton import Equations

_MAX_LINES = 300
_SLANTED_LINES = 40
_MAX_EFFORT = 30_000  # lines times the square of the factors on each
_RIDGE_STEP = 1e-3  # of the size of the point


def idle_direction(problem: Problem) -> list[int] | None:
    """A direction along which none of the problem's polynomials changes, as with an unused parameter."""
    size = problem.size
    gram = fmpq_mat(size, size)
    for polynomial in (*problem.merged_fractions.values(), *problem.factors):
        slopes = [polynomial.derivative(j).to_dict() for j in range(size)]
        monomials = set().union(*slopes)
        rows = fmpq_mat(len(monomials), size, [slope.get(key, 0) for key in monomials for slope in slopes])
        gram += rows.transpose() * rows
        if gram.rank() == size:
            return None
    kernel = gram.numer_denom()[0].nullspace()[0]
    return [int(kernel[j, 0]) for j in range(size)]


def unbounded_line(problem: Problem, anchors: Floats, work: Work) -> tuple[Chart, Limit] | None:
    """A line along which ℓ provably tends to +∞ inside the region."""
    most = min(_MAX_LINES, 4 + _MAX_EFFORT // (len(problem.factors) + 1) ** 2)
    for line in itertools.islice(_lines(problem, anchors), most):
        work.remaining()
        if (along := problem.restrict(line)) is not None:
            for limit in open_ends(along):
                if limit.value is None:
                    return line, limit
    return None


def _lines(problem: Problem, anchors: Floats) -> Iterator[Chart]:
    """Lines through the anchors, also within the flats on which a sum of squares vanishes.

    Those flats hold the spikes of a likelihood, as where a mean meets an observation and a variance shrinks.
    """
    flats: list[list[fmpq_mpoly]] = [[]]
    for polynomial in (*problem.merged_fractions.values(), *problem.factors):
        if polynomial.total_degree() == 2 and (squares := complete_squares(polynomial)[0]):
            forms = [form for _, form in squares]
            flats += [forms, [form for form in forms if form not in problem.factors]]
    for anchor, forms in itertools.product(anchors, flats):
        if (flat := Chart.solving(forms, problem.size)) is None:
            continue
        base, along = exact(flat.locate(anchor)), ring(1).gen(0)
        axes = [[fmpq(i == j) for i in range(flat.size)] for j in range(flat.size)]
        for direction in axes + ([base, [fmpq(1)] * flat.size] if flat.size > 1 else []):
            if any(direction):
                yield flat.then(Chart(1, tuple(b + d * along for b, d in zip(base, direction, strict=True))))
    # A pole may be open only to a narrow part of the region, which no anchor's axes meet.
    rng, shape = np.random.default_rng(0), (_SLANTED_LINES, problem.size)
    for slopes in rng.standard_normal(shape) * 3 ** rng.standard_normal(shape) if len(anchors) else []:
        pairs = zip(exact(anchors[0]), exact(slopes), strict=True)
        yield Chart(1, tuple(b + d * ring(1).gen(0) for b, d in pairs))


@dataclass(frozen=True)
class Summit:
    """A critical point of a face, reached numerically; `ridge` leads along a curve of others, if any."""

    coordinates: Floats
    ridge: Floats | None


def summits(face: Face, starts: Floats) -> Iterator[Summit]:
    """The distinct heights that Newton's method reaches on a face from points of the whole problem."""
    size, system = face.chart.size, lagrange_equations(face)[0]
    equations, landscape = Equations(system.equations, system.variables), Landscape(face.problem)
    points = np.zeros((len(starts), len(system.variables)))
    points[:, :size] = face.chart.locate(starts)
    points, settled = equations.settle(points, 60)
    heights = np.where(settled, landscape.heights(points[:, :size]), -np.inf)
    # Far out on a ridge the heights are mostly rounding, so the nearest points speak first.
    order = np.argsort(np.abs(points[:, :size]).max(axis=1, initial=0))
    points, heights = points[order], heights[order]
    seen: list[float] = []
    for k in np.argsort(-np.round(heights, 7), kind="stable"):
        if np.isfinite(heights[k]) and not np.isclose(seen, heights[k], 1e-10, 1e-8).any():
            seen.append(heights[k])
            alike = points[np.isclose(heights, heights[k], 1e-10, 1e-8)][:8]
            found = (Summit(point[:size], _ridge(equations, landscape, point, size)) for point in alike)
            yield next(
                (summit for summit in found if summit.ridge is not None), Summit(points[k, :size], None)
            )


def _ridge(equations: Equations, landscape: Landscape, point: Floats, size: int) -> Floats | None:
    with np.errstate(all="ignore"):
        flattest = np.linalg.svd(equations.linearise(point[None])[1][0])[2][-1]
    length = _RIDGE_STEP * (np.abs(point[:size]).max() or 1)
    moved, settled = equations.settle(point + np.outer([length, -length], flattest), 60)
    heights = landscape.heights(np.vstack([moved, point])[:, :size])
    apart = np.linalg.norm(moved[:, :size] - point[:size], axis=1) / length
    level = np.isclose(heights[:2], heights[2], 1e-11, 1e-11)
    return flattest[:size] if (settled & level & (apart > 0.5) & (apart < 2)).any() else None
