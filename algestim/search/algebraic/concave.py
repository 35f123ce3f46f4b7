"""The maximum of a concave ℓ on a polyhedron, without listing its complex critical points or its faces.

Floats propose the walls that bind. Balls then check the conditions of Karush, Kuhn and Tucker, and correct
the choice: on the flat of those walls ℓ has one maximum, each of them pushes back, and no other is crossed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import acb, acb_mat, arb, arb_mat, fmpq, fmpq_mat

from algestim.algebra.numbers.rationals import independent_columns, rational, to_float
from algestim.algebra.polynomial import ring
from algestim.certification.newton import enclose_root, newton
from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS, sign_of
from algestim.runtime.deadline import check
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.central_path import LogQuadratic, binding_walls
from algestim.search.algebraic.form.charts import Chart, complete_squares, linear_coefficients
from algestim.search.algebraic.form.problem import Problem
from algestim.search.algebraic.shape import midpoints

_FEW_PATHS = 30  # critical points, over all faces, that are as quick to list
_POLISHING_STEPS = 8
_POLISHED_BITS = 64  # of the last step, which leaves about twice as many
_SIMPLE = 10**22  # the largest denominator of a maximum that is recognised as rational


class Maximum(NamedTuple):
    chart: Chart  # of the flat on which it lies
    coordinates: list[Any]  # there, as balls or rationals
    proved: bool  # otherwise a multiplier or a slack is too close to zero for its sign to be known


@dataclass(frozen=True)
class _Concave:
    """ℓ = Σ weight·log(logs·p) + pᵀ·quadratic·p where walls·p ≥ 0, for columns p that end in 1."""

    logs: fmpq_mat
    weights: list[fmpq]
    quadratic: fmpq_mat
    walls: fmpq_mat

    def on(self, chart: Chart) -> _Concave:
        lift = _lift(chart)
        return _Concave(
            self.logs * lift, self.weights, lift.transpose() * self.quadratic * lift, self.walls * lift
        )

    def in_floats(self) -> LogQuadratic:
        weights = np.array(list(map(to_float, self.weights)))
        return LogQuadratic(_floats(self.logs), weights, _floats(self.quadratic))

    def slopes(self, point: Any) -> Any:
        """The gradient as a column, of balls or of rationals as the point is."""
        ratios = [w / value for w, value in zip(self.weights, (self.logs * point).entries(), strict=True)]
        whole = self.logs.transpose() * type(point)(len(ratios), 1, ratios) + 2 * self.quadratic * point
        return type(point)(point.nrows() - 1, 1, whole.entries()[:-1])

    def enclose(self, start: Floats) -> list[arb] | None:
        """Balls about the maximum without walls, from a point near it; None if none is shown to exist.

        Since ℓ is concave, a simple root of its gradient with every logarithm defined is its only maximum.
        """
        centre, _ = newton(self._linearise, start.tolist(), _POLISHED_BITS, _POLISHING_STEPS)
        if (balls := enclose_root(self._linearise, centre, BITS)) is None:
            return None
        point = [ball.real for ball in balls]
        return point if all(value > 0 for value in (self.logs * _column(point)).entries()) else None

    def _linearise(self, point: Sequence[acb]) -> tuple[acb_mat, acb_mat]:
        """The Hessian and the gradient, over the real parts."""
        column = _column([x.real for x in point])
        values = (self.logs * column).entries()
        bends = np.array([w / (value * value) for w, value in zip(self.weights, values, strict=True)])
        weighted = arb_mat(len(values), len(point) + 1, (self._log_columns * bends).T.ravel().tolist())
        whole = (2 * self.quadratic - self.logs.transpose() * weighted).tolist()
        return acb_mat([row[:-1] for row in whole[:-1]]), acb_mat(self.slopes(column))

    @cached_property
    def _log_columns(self) -> Any:
        return np.array(self.logs.tolist(), object).T


def is_large_and_concave(problem: Problem) -> bool:
    """Whether concavity applies, and listing every critical point of every face would take longer."""
    planes = len(problem.weights) + len(problem.walls)
    return math.comb(planes, min(problem.size, planes // 2)) > _FEW_PATHS and _is_concave(problem)


def concave_maximum(problem: Problem) -> Maximum | None:
    """The only maximum of a problem that `is_large_and_concave`; None if it is not found."""
    concave = _as_concave(problem)
    if (proposal := binding_walls(concave.in_floats(), _floats(concave.walls))) is None:
        return None
    (point, binding), tried = proposal, set()
    while frozenset(binding) not in tried:
        check()
        tried.add(frozenset(binding))
        binding = _independent(concave.walls, binding)
        chart = Chart.solving([problem.factors[problem.walls[k]] for k in binding], problem.size)
        assert chart is not None  # the normals are independent
        with working_bits(BITS):
            if (found := _on_flat(concave, chart, binding, point)) is None:
                return None
        coordinates, pushes, slacks = found
        point = midpoints(chart.carry(coordinates))
        if idle := [wall for wall, push in zip(binding, pushes, strict=True) if push <= 0]:
            binding = [wall for wall in binding if wall != idle[0]]
        elif crossed := [wall for wall, slack in enumerate(slacks) if slack < 0]:
            binding = [crossed[0], *binding]
        else:
            return Maximum(chart, coordinates, all(p > 0 for p in pushes) and all(s >= 0 for s in slacks))
    return None


def _on_flat(
    concave: _Concave, chart: Chart, binding: list[int], start: Floats
) -> tuple[list[Any], list[Any], list[Any]] | None:
    """The maximum on the flat of the binding walls, their multipliers, and every wall's slack."""
    flat, walls = concave.on(chart), concave.walls.tolist()
    near = flat.in_floats().maximum(chart.locate(start), 1e-14)
    if near is None or (coordinates := flat.enclose(near) if chart.size else []) is None:
        return None
    normals = fmpq_mat(len(binding), len(start), [entry for wall in binding for entry in walls[wall][:-1]])
    balance = -(normals * normals.transpose()).inv() * normals if binding else normals

    def conditions(point: list[Any]) -> tuple[list[Any], list[Any], list[Any]]:
        pushes = balance * concave.slopes(_lift(chart) * _column(point))
        return point, pushes.entries(), (flat.walls * _column(point)).entries()

    found = conditions(coordinates)
    if all(sign_of(value) or value == 0 for value in found[1] + found[2]):
        return found
    # Tied data put a maximum exactly on a wall that does not push. Only exact arithmetic can show that.
    simple = [_simplest(value) for value in coordinates]
    inside = all(value in ball for value, ball in zip(simple, coordinates, strict=True))
    return conditions(simple) if inside and not any(flat.slopes(_column(simple)).entries()) else found


def _is_concave(problem: Problem) -> bool:
    """Whether ℓ and the region have the form of a `_Concave`."""
    signs = problem.known_signs
    polynomial = problem.merged_fractions.get((), ring(problem.size).constant(0))
    squares, rest = complete_squares(polynomial) if polynomial.total_degree() <= 2 else ([], polynomial)
    return not (
        any(problem.merged_fractions)
        or problem.equalities
        or any(
            f not in signs or problem.factors[f].total_degree() != 1
            for f in (*problem.weights, *problem.walls)
        )
        or not problem.admits([signs.get(f, 1) for f in range(len(problem.factors))])
        or any(weight < 0 for weight in problem.weights.values())
        or any(multiple > 0 for multiple, _ in squares)
        or rest.total_degree() > 1
    )


def _as_concave(problem: Problem) -> _Concave:
    signs, size = problem.known_signs, problem.size
    polynomial = problem.merged_fractions.get((), ring(size).constant(0))
    quadratic = fmpq_mat(size + 1, size + 1)
    for powers, coefficient in polynomial.terms():
        i, j, *_ = [k for k, power in enumerate(powers) for _ in range(power)] + [size, size]
        quadratic[i, j] += coefficient / 2
        quadratic[j, i] += coefficient / 2
    logs, walls = (
        _matrix([signs[f] * problem.factors[f] for f in part], size)
        for part in (problem.weights, problem.walls)
    )
    return _Concave(logs, list(problem.weights.values()), quadratic, walls)


def _independent(walls: fmpq_mat, chosen: list[int]) -> list[int]:
    """The chosen walls whose normals do not depend on the ones before."""
    rows = walls.tolist()
    normals = fmpq_mat([rows[wall][:-1] for wall in chosen])
    return [chosen[k] for k in independent_columns(normals.transpose())]


def _simplest(ball: arb) -> fmpq:
    mantissa, exponent = ball.mid().man_exp()
    return rational((int(mantissa) * Fraction(2) ** int(exponent)).limit_denominator(_SIMPLE))


def _matrix(forms: list[Any], size: int) -> fmpq_mat:
    return fmpq_mat(
        len(forms), size + 1, [entry for form in forms for entry in linear_coefficients(form, size)]
    )


def _lift(chart: Chart) -> fmpq_mat:
    return _matrix([*chart.images, ring(chart.size).constant(1)], chart.size)


def _column(point: list[Any]) -> Any:
    kind = arb_mat if any(isinstance(value, arb) for value in point) else fmpq_mat
    return kind(len(point) + 1, 1, [*point, 1])


def _floats(matrix: fmpq_mat) -> Floats:
    return np.reshape(list(map(to_float, matrix.entries())), (matrix.nrows(), matrix.ncols()))
