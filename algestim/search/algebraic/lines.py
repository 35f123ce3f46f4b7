"""Straight lines that rule out a single maximum: ℓ is constant along them, or unbounded."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq, fmpq_mat, fmpq_mpoly

from algestim.algebra.polynomial import ring
from algestim.data.arrays import Floats
from algestim.roots.exact.values import value_at
from algestim.runtime.deadline import checked
from algestim.search.algebraic.form.charts import Chart, complete_squares, exact
from algestim.search.algebraic.form.problem import Problem
from algestim.search.algebraic.limits import Limit, open_ends

_MAX_LINES = 300
_MAIN_ANCHORS = 2  # the first, which get lines along every axis
_SLANTED_LINES = 50
_MAX_OPERATIONS = 30_000  # lines times the square of the factors on each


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


def unbounded_line(problem: Problem, anchors: Floats) -> tuple[Chart, Limit] | None:
    """A line along which ℓ provably tends to +∞ inside the region."""
    most = min(_MAX_LINES, 4 + _MAX_OPERATIONS // (len(problem.factors) + 1) ** 2)
    lines = itertools.islice(_lines(problem, anchors), most) if problem.size > 1 else [Chart.identity(1)]
    for line in checked(lines):
        if (along := problem.restrict(line)) is not None:
            for limit in open_ends(along):
                if limit.value is None:
                    return line, limit
    return None


def _lines(problem: Problem, anchors: Floats) -> Iterator[Chart]:
    """Lines through the anchors, and within or across the flats on which a sum of squares vanishes.

    Those flats hold the spikes of a likelihood, as where a mean meets an observation and a variance shrinks.
    """
    systems: list[list[fmpq_mpoly]] = [[]]
    for polynomial in (*problem.merged_fractions.values(), *problem.factors):
        if polynomial.total_degree() == 2 and (squares := complete_squares(polynomial)[0]):
            forms = [form for _, form in squares]
            systems += [forms, [form for form in forms if form not in problem.factors]]
    for anchor, forms in itertools.product(anchors[:_MAIN_ANCHORS], systems):
        if (flat := Chart.solving(forms, problem.size)) is None:
            continue
        base = exact(flat.locate(anchor))
        axes = [[fmpq(i == j) for i in range(flat.size)] for j in range(flat.size)]
        for direction in axes + ([base, [fmpq(1)] * flat.size] if flat.size > 1 else []):
            if any(direction):
                yield flat.then(_line(base, direction))
        # A pole can be an isolated point, which no other line meets.
        if not flat.size and not all(value_at(problem.factors[f], flat.carry([])) for f in problem.barriers):
            pole = flat.carry([])
            yield _line(pole, [x - start for x, start in zip(exact(anchor), pole, strict=True)])
    # A pole may be open only to a narrow part of the region, which no anchor's axes meet.
    rng, shape = np.random.default_rng(0), (_SLANTED_LINES, problem.size)
    directions = rng.standard_normal(shape) * 3 ** rng.standard_normal(shape)
    for slopes, anchor in zip(directions, itertools.cycle(anchors)):
        yield _line(exact(anchor), exact(slopes))


def _line(base: Sequence[fmpq], direction: Sequence[fmpq]) -> Chart:
    return Chart(1, tuple(b + d * ring(1).gen(0) for b, d in zip(base, direction, strict=True)))
