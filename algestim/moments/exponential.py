"""Moment matching in a full exponential family, where it is maximum likelihood."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from flint import fmpq, fmpq_mat

from algestim.algebra.atoms import Function
from algestim.algebra.derivatives import derivative
from algestim.algebra.evaluation import (
    RANK_TOLERANCE,
    Array,
    Formulas,
    inverses,
    least_eigenvalue,
)
from algestim.algebra.expression import Call, Expression, atoms
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.text.reading import Condition, as_list, read_expression, read_names
from algestim.inference.estimating.ranges import Ranges
from algestim.inference.estimating.solving import check_options
from algestim.moments.features import exact_matrix
from algestim.moments.moment_map import MomentMap
from algestim.moments.result import MomentFit
from algestim.roots.options import SolverOptions
from algestim.search.local.concave import Iterate, newton_iterates
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.result import Roots

_SETTLED = 1e-9  # the longest last step, relative to the point
_STEADY = 1e-4  # the most relative change in Cov T over a last step
_TRIAL_POINTS = 4096


def _calls(expressions: list[Expression], *functions: Function) -> list[Call]:
    return [atom for atom in atoms(expressions) if isinstance(atom, Call) and atom.function in functions]


class ExponentialFamily(MomentMap):
    """A full exponential family exp(θ·T - ψ(θ)), in which matching moments is maximum likelihood.

    Args:
        potential: the cumulant function ψ.
        parameters: the names of θ.
        statistics: T, as formulas in the data's columns. `fit` needs them, and `match` does not.
        where: inequalities on θ.

    It has the methods of `MomentMap`, and `fisher`. If the gradient of ψ is rational, all solutions are
    found. Otherwise Newton's method finds the only one.

    >>> ExponentialFamily("log(1 + exp(t))", "t", statistics="y").fit([0, 1, 1, 1]).values.round(4)
    array([1.0986])
    """

    title = "Exponential family"
    _functions = ("log", "exp")

    def __init__(self, potential: Any, parameters: Any, *, statistics: Any = None, where: Any = ()) -> None:
        names = read_names(parameters, "parameters")
        self._potential = stated = read_expression(potential, names, self._functions)
        self._potential_at = Formulas(stated, names)
        means: Any = [derivative(stated, name) for name in names]
        self._algebraic = not _calls(means, Function.LOG, Function.EXP)
        if statistics is not None:
            statistics = as_list(statistics)
            if not len(set(statistics)) == len(statistics) == len(names):
                raise InputError(
                    f"Give {len(names)} different statistics, one for each of {', '.join(names)}."
                )
            means = dict(zip(statistics, means, strict=True))
        super().__init__(means, names, where=where)

    def _check_identified(self) -> None:
        if self._algebraic:
            return super()._check_identified()
        # The origin, then points of growing size and every sign.
        sizes = np.r_[0, np.geomspace(0.5, 1e3, _TRIAL_POINTS)][:, None]
        trials = sizes * np.random.default_rng(0).standard_normal((len(sizes), len(self.names)))
        for piece in np.split(trials, [16]):
            if (inside := piece[self._admits(piece)]).size:
                self._inside = inside[0]
                return None
        raise InputError("No point of the domain was found at which the potential is strictly convex.")

    def _admits(self, points: Array, radii: Array | None = None) -> Array:
        convex = least_eigenvalue(self._slopes_at(points)) > (-1 if self._algebraic else 1) * RANK_TOLERANCE
        return np.asarray(super()._admits(points, radii) & convex & np.isfinite(self._potential_at(points)))

    @cached_property
    def _ranges(self) -> Ranges:
        """The potential also needs the arguments of its logarithms to be positive."""
        logged = [call.argument for call in _calls([self._potential], Function.LOG)]
        rational = [Condition(part, ">") for part in logged if not _calls([part], Function.LOG, Function.EXP)]
        return Ranges([*self._domain.conditions, *rational], self.names)

    @cached_property
    def _model_spread(self) -> list[list[Expression]]:
        return self._slopes

    def _matrix_at(self, formulas: list[list[Expression]], point: Array) -> fmpq_mat:
        if self._algebraic:
            return super()._matrix_at(formulas, point)
        return exact_matrix(Formulas(formulas, self.names).at(point))

    def fisher(self, point: Any) -> Array:
        """The Fisher information of one observation, which is Cov T."""
        return self._slopes_at.at(self._point(point))

    def match(
        self, means: Any, *, n: Any = None, covariance: Any = "model", **options: Unpack[SolverOptions]
    ) -> MomentFit:
        return super().match(means, n=n, covariance=covariance, **options)

    def fit(self, data: Any, *, covariance: Any = "model", **options: Unpack[SolverOptions]) -> MomentFit:
        return super().fit(data, covariance=covariance, **options)

    def _solutions(
        self, means: list[fmpq], options: SolverOptions
    ) -> tuple[Array, Callable[[], Roots] | None]:
        if self._algebraic:
            return super()._solutions(means, options)
        check_options(options)
        with np.errstate(all="ignore"):  # without a solution, the steps end in underflow
            return self._ascend(np.array([to_float(mean) for mean in means])), None

    def _is_steady(self, point: Array, move: Array, share: float) -> bool:
        """Whether Cov T hardly changes over a move: that makes the move small, whatever the units of θ."""
        here, there = self._slopes_at(np.array([point, point + move]))
        change = inverses(here) @ (there - here)
        return bool(np.trace(change @ change) <= share**2)

    def _ascend(self, means: Array) -> Array:
        """The maximum of the concave θ·x - ψ(θ), as one row; no row if there is none in the domain."""
        for at in newton_iterates(partial(_Iterate, self, means), self._inside):
            # On the way to infinity the residual drowns in rounding, which must not pass for convergence.
            noise = abs(at.inverse) @ np.spacing(abs(at.fitted))
            small = (abs(at.step) <= _SETTLED * (1 + abs(at.point)) + 8 * noise).all()
            if small and self._is_steady(at.point, at.step, _STEADY):
                # There Cov T is rounding error too, which only a much longer move shows.
                settled = self._is_steady(at.point, noise / _STEADY, 0.5)
                return np.array([at.point + at.step])[: int(settled)]
        return np.empty((0, len(means)))


class _Iterate(Iterate):
    """θ·x - ψ(θ), for the mean x of the statistics."""

    def __init__(self, family: ExponentialFamily, means: Array, point: Array) -> None:
        self.point, self._means = point, means
        self.value = float(point @ means - family._potential_at.at(point))
        if np.isfinite(self.value) and family._admits(point[None])[0]:
            self.fitted, self.inverse = family._moments_at.at(point), inverses(family._slopes_at.at(point))
        else:
            self.value = -np.inf

    @property
    def step(self) -> Array:
        return np.asarray(self.inverse @ (self._means - self.fitted))

    @property
    def gain(self) -> float:
        return float(self.step @ (self._means - self.fitted))

    @property
    def rounding(self) -> float:
        return float(8 * np.spacing(abs(self.point) @ abs(self._means) + abs(self.value)))
