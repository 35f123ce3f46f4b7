"""What one real point of a face is to the user's problem: where it stands, how high, and of what kind."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mpoly

from algestim.algebra.polynomial import from_flint
from algestim.data.arrays import Floats
from algestim.models.likelihood.derivatives import derivatives_at
from algestim.models.likelihood.frame import Gauge, standardise
from algestim.models.likelihood.polynomials import BITS, Chart, sign_of, value_at
from algestim.models.likelihood.problem import Problem
from algestim.runtime.precision import working_bits
from algestim.search.candidates import EXCLUDED, Bounds, Candidate, enclose
from algestim.search.information import Information
from algestim.search.statuses import Kind

_MAX_FLIPS = 10  # walls through one point whose sides are all tried


@dataclass(frozen=True)
class Setting:
    """The user's problem, and the same in a standard frame with its linear equalities solved."""

    names: tuple[str, ...]
    problem: Problem
    chart: Chart
    reduced: Problem | None  # None if those equalities leave no point at which ℓ has a value
    gauge: Gauge  # from the heights of `reduced` to the user's ℓ

    @classmethod
    def of(cls, names: tuple[str, ...], problem: Problem) -> Setting:
        lone = [rule.powers[0][0] for rule in problem.equalities if len(rule.powers) == 1]
        linear = [problem.factors[f] for f in lone if problem.factors[f].total_degree() == 1]
        flat = Chart.solving(linear, problem.size)
        if flat is None or (solved := problem.restrict(flat) if linear else problem) is None:
            return cls(names, problem, Chart.identity(problem.size), None, Gauge(arb(0), fmpq(1)))
        reduced, frame, gauge = standardise(solved)
        return cls(names, problem, flat.then(frame), reduced, gauge)

    def local_shape(self, point: Sequence[Any], zeros: Sequence[int]) -> tuple[Information, Floats]:
        """The information along the zeros of some factors, and the multiplier of each."""
        size = len(self.names)
        normals = [self.problem.factors[f] for f in zeros]
        with working_bits(BITS):
            gradient, hessian = derivatives_at(self.problem, list(map(arb, point)))
            slopes = _floats([[value_at(p.derivative(j), point) for j in range(size)] for p in normals])
            slopes = slopes.reshape(len(normals), size)
            lengths = np.linalg.norm(slopes, axis=1) + 1e-300
            multipliers = np.linalg.lstsq((slopes / lengths[:, None]).T, _floats(gradient))[0] / lengths
            for multiplier, p in zip(multipliers.tolist(), normals, strict=True):
                for i, j in itertools.product(range(size if p.total_degree() > 1 else 0), repeat=2):
                    hessian[i, j] -= multiplier * arb(value_at(p.derivative(i).derivative(j), point))
            # In the centred coordinates, taken before rounding, far-off data cannot make the matrix singular.
            axes = arb_mat(size, self.chart.size, list(itertools.chain(*self.chart.slopes)))
            centred = axes.transpose() * arb_mat(hessian.tolist()) * axes
            matrix = -_floats(centred.entries()).reshape(self.chart.size, self.chart.size)
        tangents = _null_space(slopes @ self.chart.affine[0], lengths, np.sqrt(np.abs(np.diag(matrix))))
        return Information(tangents.T @ matrix @ tangents, self.chart.affine[0] @ tangents), multipliers

    def spell_wall(self, factor: int) -> str:
        wall = self.problem.factors[factor]
        level = value_at(wall, [0] * len(self.names))
        number = f"{-level}" if level.q < 100 and abs(level.p) < 10**15 else f"{-float(arb(level)):.15g}"
        return f"{from_flint(wall - level, self.names)} = {number}"


@dataclass(frozen=True, eq=False)
class Point:
    """`signs` has the sign of each of the user's factors; `sure` says that no zero among them is a guess."""

    setting: Setting
    coordinates: tuple[Any, ...]  # the user's parameters, as rationals or balls
    signs: tuple[int, ...]
    sure: bool

    @cached_property
    def params(self) -> Floats:
        return _floats(self.coordinates)

    @cached_property
    def loglik(self) -> arb:
        return self.setting.problem.loglik(self.coordinates)

    @cached_property
    def height(self) -> arb:
        return self.setting.gauge.height(self.loglik)

    @cached_property
    def admissible(self) -> bool:
        return self.setting.problem.admits(self.signs)

    @cached_property
    def edges(self) -> list[int]:
        """The walls through the point at which the region really ends."""
        rules = [rule for rule in self.setting.problem.rules if rule.relation != "="]
        ending = {f for r in rules for f, power in r.powers if power % 2 or r.relation != ">="}
        return [f for f in self.setting.problem.walls if f in ending and not self.signs[f]]

    @cached_property
    def is_limit(self) -> bool:
        """Whether it lies on an open edge, which admissible points approach."""
        if self.admissible or not self.setting.problem.admits(self.signs, closed=True):
            return False
        sides = itertools.product((1, -1, 0), repeat=len(self.edges))
        return len(self.edges) > _MAX_FLIPS or any(
            self._admits(dict(zip(self.edges, s, strict=True))) for s in sides
        )

    @cached_property
    def is_smooth(self) -> bool:
        """Whether the walls and equalities through it have independent normals, so that every side exists."""
        problem, zeros = self.setting.problem, [f for f, sign in enumerate(self.signs) if not sign]
        with working_bits(BITS):
            slopes = [[problem.factors[f].derivative(j) for j in range(problem.size)] for f in zeros]
            normals = _floats([[value_at(slope, self.coordinates) for slope in row] for row in slopes])
        return bool(np.linalg.matrix_rank(normals) == len(zeros))

    @property
    def label(self) -> str:
        return ", ".join(map(self.setting.spell_wall, self.edges))

    def _admits(self, changes: dict[int, int], *, closed: bool = False) -> bool:
        return self.setting.problem.admits(
            [changes.get(f, s) for f, s in enumerate(self.signs)], closed=closed
        )

    def coincides(self, other: Point) -> bool:
        with working_bits(BITS):
            return not any(sign_of(a - b) for a, b in zip(self.coordinates, other.coordinates, strict=True))

    def is_near(self, other: Point) -> bool:
        """To the accuracy of a local search, in the standard frame."""
        matrix, origin = self.setting.chart.affine
        room = 1e-5 * np.abs(self.params - origin) + 1e-7 * np.abs(matrix).sum(axis=1)
        return bool((np.abs(self.params - other.params) <= room).all())

    @cached_property
    def _shape(self) -> tuple[Information, dict[int, float]]:
        problem = self.setting.problem
        held = {f for rule in problem.equalities for f, _ in rule.powers if not self.signs[f]}
        zeros = sorted(held.union(self.edges if self.admissible else ()))
        information, multipliers = self.setting.local_shape(self.coordinates, zeros)
        return information, dict(zip(zeros, multipliers.tolist(), strict=True))

    @property
    def information(self) -> Information:
        return self._shape[0]

    def _kind_on_face(self) -> Kind:
        """A mode also falls as it leaves each wall for the region."""
        information, multipliers = self._shape
        rises = any(
            multipliers[wall] * side > 0 and self._admits({wall: side}, closed=True)
            for wall in self.edges
            for side in (1, -1)
        )
        return Kind.MAXIMUM if information.kind() is Kind.MAXIMUM and not rises else Kind.SADDLE

    def bounds(self) -> Bounds:
        """On the height, which ranks as ℓ does and keeps its digits beside a large constant."""
        if not self.admissible and self.sure:
            return EXCLUDED
        lower, upper = enclose(self.height)
        return lower if self.sure else -math.inf, upper

    def candidate(self) -> Candidate:
        problem = self.setting.problem
        domain = [rule for rule in problem.rules if all(f in problem.weights for f, _ in rule.powers)]
        defined = self.admissible or all(rule.holds(self.signs) for rule in domain if rule.relation == ">")
        on_face = self.admissible and bool(self.edges)
        return Candidate(
            self.params,
            float(self.loglik) if defined else math.nan,
            self.admissible,
            self.label if on_face else "",
            self._kind_on_face() if on_face else None,
            _Later(lambda: self.information),
            _Later(self.bounds),
        )


@dataclass(frozen=True)
class _Later:
    """A result on demand. It is worked out before pickling, since flint's polynomials cannot travel."""

    compute: Callable[[], Any]

    def __call__(self) -> Any:
        return self.compute()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Later, (partial(copy.copy, self()),)


class Locator:
    """Turns the coordinates of a flat into `Point`s; on it, the `curved` polynomials are known to vanish."""

    def __init__(self, setting: Setting, chart: Chart, curved: Sequence[fmpq_mpoly] = ()) -> None:
        self._setting, self._chart = setting, setting.chart.then(chart)
        pulled = [self._chart.pull(factor) for factor in setting.problem.factors]
        self._factors = [p * 0 if any(divmod(p, h)[1].is_zero() for h in curved) else p for p in pulled]

    def __call__(self, coordinates: Sequence[Any]) -> Point:
        with working_bits(BITS):
            values = [value_at(factor, coordinates) for factor in self._factors]
        signs = tuple(map(sign_of, values))
        sure = all(sign or value == 0 for sign, value in zip(signs, values, strict=True))
        return Point(self._setting, self._chart.carry(coordinates), signs, sure)


def _floats(values: Any) -> Floats:
    """Midpoints, with zero for a ball that holds it."""
    table = np.array(values, object)
    numbers = [float(arb(v) if isinstance(v, fmpq) else v) if sign_of(v) else 0.0 for v in table.flat]
    return np.reshape(numbers, table.shape)


def _null_space(normals: Floats, lengths: Floats, sizes: Floats) -> Floats:
    """Tangents that are orthonormal once each coordinate is measured in its own `sizes`."""
    normals = normals[np.linalg.norm(normals, axis=1) > 1e-12 * lengths]  # the others the chart has solved
    if not len(normals):
        return np.eye(len(sizes))
    sizes = np.where(sizes > 0, sizes, 1)
    scaled = normals / sizes
    _, values, turn = np.linalg.svd(scaled / np.linalg.norm(scaled, axis=1, keepdims=True))
    return np.asarray(turn[(values > 1e-10).sum() :].T / sizes[:, None])
