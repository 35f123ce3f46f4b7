"""How far each parameter can go within a domain, so that intervals can stay inside it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import Array, Formulas
from algestim.algebra.polynomial import from_flint, to_flint
from algestim.algebra.text.reading import Condition

_CLOSE, _FARTHEST = 10, 1e6  # times the size of the point; a climb that gets so far is taken to be unbounded


class Ranges:
    """For rational conditions. Each of their factors keeps its sign on one piece of the domain."""

    def __init__(self, conditions: Iterable[Condition], names: Sequence[str]) -> None:
        self._conditions, self._names = [c for c in conditions if c.relation != "!="], names
        self._linear_ranges: dict[bytes, Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Ranges, (self._conditions, self._names)  # flint's polynomials cannot be pickled

    @cached_property
    def _factors(self) -> list[tuple[Any, bool]]:
        """The polynomials at which a condition changes its truth, and whether each is an equation."""
        found = []
        for condition in self._conditions:
            above, below = to_flint(condition.expression, self._names)
            if condition.relation == "=":
                found.append((above, True))
            else:
                found += [(factor, False) for factor, power in (above * below).factor()[1] if power % 2]
        return found

    @cached_property
    def _cuts(self) -> list[list[float]]:
        """For each parameter, the real roots of the factors that hold no other parameter."""
        from flint import fmpq_poly

        cuts: list[list[float]] = [[] for _ in self._names]
        for factor, is_equation in self._factors:
            (places,) = np.nonzero(factor.degrees())
            if len(places) == 1 and not is_equation:
                terms = {powers[places[0]]: value for powers, value in factor.terms()}
                roots = fmpq_poly([terms.get(k, 0) for k in range(max(terms) + 1)]).complex_roots()
                cuts[places[0]] += [float(root.real) for root, _ in roots if root.imag.is_zero()]
        return cuts

    @cached_property
    def _joint(self) -> tuple[Formulas, Formulas, Array, Array]:
        """The factors in several parameters: values, gradients, and which are equations and which linear."""
        joint = [pair for pair in self._factors if np.count_nonzero(pair[0].degrees()) > 1]
        expressions = [
            from_flint(factor / max(map(abs, factor.coeffs())), self._names) for factor, _ in joint
        ]
        return (
            Formulas(expressions, self._names),
            Formulas(jacobian(expressions, self._names), self._names),
            np.array([is_equation for _, is_equation in joint], bool),
            np.array([factor.total_degree() == 1 for factor, _ in joint], bool),
        )

    def around(self, point: Array) -> Array:
        """The least and the greatest value of each parameter on the piece that holds `point`, in two columns.

        They are exact for conditions that are linear or in one parameter. Others are followed numerically.
        """
        box = self._box(point)
        values, slopes, is_equation, is_linear = self._joint
        if not len(is_linear):
            return box
        signs = self._signs(point)
        if is_linear.any():
            key = box.tobytes() + signs[is_linear].tobytes()
            if key not in self._linear_ranges:
                origin = np.zeros(len(point))
                rows = (np.column_stack([slopes.at(origin), values.at(origin)]) * signs[:, None])[is_linear]
                self._linear_ranges[key] = _linear_ranges(rows, is_equation[is_linear], box)
            box = self._linear_ranges[key].copy()
        for place, side in () if is_linear.all() else np.argwhere(np.isinf(box)):
            box[place, side] = self._follow(point, signs, box, place, 2 * side - 1)
        return box

    def _box(self, point: Array) -> Array:
        """A point on a cut belongs to the side on which the conditions hold."""
        box = np.empty((len(point), 2))
        for place, (value, cuts) in enumerate(zip(self._inward(point), self._cuts, strict=True)):
            box[place, 0] = max((cut for cut in cuts if cut <= value), default=-np.inf)
            box[place, 1] = min((cut for cut in cuts if cut > value), default=np.inf)
        return box

    def _signs(self, point: Array) -> Array:
        return np.where(self._joint[0].at(self._inward(point)) < 0, -1.0, 1.0)

    def _inward(self, point: Array) -> Array:
        """A point close by at which the inequalities hold strictly, if one is found."""
        steps = np.random.default_rng(0).standard_normal((256, len(point))) * 1e-9 * (abs(point) + 1e-9)
        trials = np.vstack([point, point + steps])
        strict = Formulas([c.expression for c in self._conditions if c.relation != "="], self._names)
        return np.asarray(trials[(strict(trials) > 0).all(axis=1).argmax()])

    def _follow(self, point: Array, signs: Array, box: Array, place: int, way: int) -> float:
        from scipy.optimize import minimize

        values, slopes, is_equation, _ = self._joint
        size = float(abs(point).max()) or 1.0
        rules = [
            {
                "type": kind,
                "fun": lambda x, rows=rows: (signs * values.at(x * size))[rows],
                "jac": lambda x, rows=rows: (signs[:, None] * slopes.at(x * size) * size)[rows],
            }
            for kind, rows in (("eq", is_equation), ("ineq", ~is_equation))
            if rows.any()
        ]
        slope = -way * np.eye(len(point))[place]
        end = minimize(
            lambda x: (slope @ x, slope),
            point / size,
            jac=True,
            method="SLSQP",
            bounds=np.clip(box / size, -10 * _FARTHEST, 10 * _FARTHEST),
            constraints=rules,
            tol=1e-12,
        )
        # Where other parameters run off, this one may still tend to a limit close by.
        is_bounded = abs(end.x).max() < _FARTHEST or abs(end.x[place]) < _CLOSE
        return float(end.x[place] * size if end.success and is_bounded else way * np.inf)


def _linear_ranges(rows: Array, is_equation: Array, box: Array) -> Array:
    """Each row holds the coefficients and then the constant of a function that is zero, or not negative."""
    from scipy.optimize import linprog

    ranges = box.copy()
    walls, planes = rows[~is_equation], rows[is_equation]
    for place, side in np.ndindex(box.shape):
        goal = (1 - 2 * side) * np.eye(len(box))[place]
        end = linprog(goal, -walls[:, :-1], walls[:, -1], planes[:, :-1], -planes[:, -1], box)
        if end.success:
            ranges[place, side] = end.x[place] + 0.0
    return ranges
