"""A problem in floating point, at many points at once, and local searches on it. They prove nothing."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from flint import fmpq_mpoly

from algestim.algebra.polynomial import from_flint
from algestim.algebra.rationals import to_float
from algestim.data.arrays import Floats
from algestim.models.likelihood.form.problem import Problem
from algestim.roots.exact.values import BITS
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits
from algestim.search.gauss_newton import Equations

_ROUNDING = 1e-14  # of the sum of a polynomial's terms: less than that counts as zero on a wall
_ON_CONSTRAINT = 1e-9  # the same for an equality
_CLIMBERS = 96
_ROUNDS = 250
_RELATIONS = {">": np.greater, ">=": np.greater_equal, "=": np.equal, "!=": np.not_equal}


class _Polynomials:
    def __init__(self, polynomials: Sequence[fmpq_mpoly], size: int) -> None:
        tables = [polynomial.to_dict() or {(0,) * max(size, 1): 0} for polynomial in polynomials]
        powers = [[int(power) for power in key[:size]] for table in tables for key in table]
        self._powers = np.array(powers, int).reshape(len(powers), size)
        self._coefficients = np.array([to_float(c) if c else 0.0 for table in tables for c in table.values()])
        self._firsts = np.cumsum([0, *map(len, tables)])[:-1]

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """The values, of shape (points, polynomials), and the sums of the terms' sizes."""
        terms = np.tile(self._coefficients, (len(points), 1))
        if not len(self._firsts):
            return terms, terms
        for column, powers in zip(points.T, self._powers.T, strict=True):
            terms *= (column[:, None] ** np.arange(powers.max() + 1))[:, powers]
        values, sizes = np.add.reduceat([terms, np.abs(terms)], self._firsts, axis=2)
        return values, sizes


class Landscape:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        count, fractions = len(problem.factors), problem.merged_fractions
        # A large constant and the offset may cancel, so they meet before rounding.
        numerators = [above if below else above - problem.constant for below, above in fractions.items()]
        with working_bits(BITS):
            self._level = float(problem.offset + problem.constant)
        self._polynomials = _Polynomials([*problem.factors, *numerators], problem.size)
        self._logs = np.array(list(problem.weights), int)
        self._weights = np.array([to_float(weight) for weight in problem.weights.values()])
        self._divisors = [np.array(below, int).reshape(-1, 2).T for below in fractions]
        self._rules = [
            r
            for r in problem.rules
            if r.relation != "!=" or (r.powers[:1] and r.powers[0][0] in problem.walls)
        ]
        self._tolerances = np.full(count, _ROUNDING)
        self._tolerances[[f for rule in problem.equalities for f, _ in rule.powers]] = _ON_CONSTRAINT
        self._tolerances[list(problem.barriers)] = 0

    def heights(self, points: Floats) -> Floats:
        """ℓ at each row; minus infinity outside the region."""
        count = len(self.problem.factors)
        with np.errstate(all="ignore"):
            values, sizes = self._polynomials(points)
            factors = values[:, :count]
            heights = self._level + np.log(np.abs(factors[:, self._logs])) @ self._weights
            for above, (below, powers) in zip(values.T[count:], self._divisors, strict=True):
                heights += above / (factors[:, below] ** powers).prod(axis=1)
            signs = np.sign(factors) * (np.abs(factors) > self._tolerances * sizes[:, :count])
        inside = np.isfinite(heights)
        for rule in self._rules:
            sign = np.full(len(points), float(rule.sign))
            for factor, power in rule.powers:
                sign *= signs[:, factor] ** power
            inside &= _RELATIONS[rule.relation](sign, 0)
        return np.where(inside, heights, -np.inf)

    @cached_property
    def _equalities(self) -> Equations | None:
        names = [f"x{j}" for j in range(self.problem.size)]
        products = [self.problem.product(rule.powers) for rule in self.problem.equalities]
        return Equations([from_flint(product, names) for product in products], names) if products else None

    def _onto_equalities(self, points: Floats, steps: int) -> Floats:
        return self._equalities.settle(points, steps)[0] if self._equalities else points

    def scatter(self, rng: np.random.Generator, anchors: Floats) -> Floats:
        """Up to `_CLIMBERS` admissible points, of many sizes, about the origin and the anchors."""
        count, size = 40 * _CLIMBERS // (1 + 9 * bool(self._equalities)), self.problem.size
        scales = 10 ** (rng.standard_normal((count, 1)) * rng.choice([0.7, 5], (count, 1)) - 0.5)
        steps = rng.standard_normal((count, size)) * scales * 10 ** rng.normal(0, 0.3, (count, size))
        steps = np.where(rng.random((count, 1)) < 0.5, np.abs(steps), steps)
        centres = np.vstack([np.zeros((1, size)), anchors])
        centres = centres[rng.integers(len(centres), size=count)]
        relative = (rng.random((count, 1)) < 0.5) & (centres != 0)
        points = self._onto_equalities(centres + steps * np.where(relative, centres, 1), 40)
        return points[np.isfinite(self.heights(points))][:_CLIMBERS]

    def climb(self, points: Floats, rng: np.random.Generator, rounds: int = _ROUNDS) -> Floats:
        """Random ascent from each point, by steps of every scale, so that it can follow ℓ out to an edge."""
        points, heights, trail = points.copy(), self.heights(points), np.zeros_like(points)
        count = len(points)
        for _ in checked(range(rounds if count else 0)):
            moves = np.stack([
                points * np.expm1(rng.standard_normal(points.shape)) * (rng.random(points.shape) < 0.6),
                points[rng.permutation(count)] - points[rng.permutation(count)],
                rng.standard_normal(points.shape) * (np.abs(trail) + 1e-3 * np.abs(points)) * 10,
                trail * 10,
            ])  # fmt: skip
            step = moves[rng.integers(4, size=count), np.arange(count)]
            step *= 10 ** rng.uniform(-2.5, 0, (count, 1))
            trials = self._onto_equalities(np.clip(points + step, -1e50, 1e50), 5)
            reached = self.heights(trials)
            better = reached > heights
            trail[better] = 0.7 * trail[better] + (trials - points)[better]
            points[better], heights[better] = trials[better], reached[better]
        return points[np.argsort(-heights)]
