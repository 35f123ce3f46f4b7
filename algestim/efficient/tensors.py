"""The geometry of a family as users ask for it: as formulas, at a point, or at many points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from algestim.algebra.evaluation import RANK_TOLERANCE, Array
from algestim.algebra.expression import symbol, total
from algestim.algebra.text.reading import read_expression
from algestim.data.arrays import numbers
from algestim.data.labels import by_name
from algestim.efficient.geometry import Geometry
from algestim.efficient.implicit import Implicit
from algestim.efficient.rational import symbolic
from algestim.efficient.submodel import Submodel
from algestim_bridges.errors import InputError

_OFF_MODEL = 1e-3  # in standard deviations of one observation; it allows for points typed to four decimals


def read_rows(
    values: Any, names: tuple[str, ...], what: str, aliases: tuple[str, ...] = ()
) -> tuple[Array, bool]:
    """One vector or a table of them as a table, and whether it was a table.

    Labels must be the `names`. With `aliases` they may be those instead, or others that include neither.
    """
    labels = set(map(str, values.keys())) if hasattr(values, "keys") else set()
    known = aliases if labels != set(names) and labels & set(aliases) else names
    array = np.atleast_1d(
        numbers(by_name(values, known, what, any_labels=bool(aliases)), what, may_round=True)
    )
    if array.ndim > 2 or array.shape[-1] != len(names):
        raise InputError(
            f"{what} must have {len(names)} {'entries' if len(names) > 1 else 'entry'} ({', '.join(names)}), "
            f"or be a table with such rows; its shape is {array.shape}."
        )
    return np.array(array, ndmin=2), array.ndim == 2


class Tensors:
    """Each method takes a point, a table of points, or None for a sympy formula.

    A point of an implicit family has all its variables. Tensors are then written in the family's
    `coordinates`, unless the method is given others.
    """

    _model: Submodel

    def fisher(self, point: Any = None, *, coordinates: Any = None) -> Any:
        """The Fisher metric of one observation, of shape (p, p)."""
        return self._tensor(lambda g: g.fisher, point, coordinates)

    def e_connection(self, point: Any = None, *, coordinates: Any = None) -> Any:
        """Γ[a, b, c] = θ_ab · η_c."""
        return self._tensor(lambda g: g.e_connection, point, coordinates)

    def m_connection(self, point: Any = None, *, coordinates: Any = None) -> Any:
        """Γ[a, b, c] = η_ab · θ_c."""
        return self._tensor(lambda g: g.m_connection, point, coordinates)

    def connection(self, point: Any = None, *, alpha: Any = 0, coordinates: Any = None) -> Any:
        """The α-connection: 1 is the e-connection, -1 the m-connection and 0 Levi-Civita's."""
        if point is not None:
            weight = numbers(alpha, "alpha")
            if weight.ndim:
                raise InputError(f"alpha must be one number, not {alpha!r}.")
            return self._tensor(lambda g: g.connection(weight), point, coordinates)
        from algestim.algebra.text.symbolic import to_sympy

        exact = read_expression(alpha)
        if not exact.names:
            return self._tensor(lambda g: g.connection(self._model.field.read(exact)), None, coordinates)
        e, m = (tensor(coordinates=coordinates) for tensor in (self.e_connection, self.m_connection))
        return e * to_sympy((1 + exact) / 2) + m * to_sympy((1 - exact) / 2)

    def e_embedding(self, point: Any = None, *, coordinates: Any = None) -> Any:
        """The exponential embedding curvature: the normal part of θ_ab, of shape (d, p, p)."""
        return self._tensor(lambda g: g.e_embedding, point, coordinates)

    def m_embedding(self, point: Any = None, *, coordinates: Any = None) -> Any:
        """The mixture embedding curvature: the normal part of η_ab, of shape (d, p, p)."""
        return self._tensor(lambda g: g.m_embedding, point, coordinates)

    def e_curvature(self, point: Any = None) -> Any:
        """The squared length of `e_embedding`; with one parameter, Efron's statistical curvature squared."""
        return self._invariant(lambda g: g.e_curvature, point)

    def m_curvature(self, point: Any = None) -> Any:
        """The squared length of `m_embedding`."""
        return self._invariant(lambda g: g.m_curvature, point)

    def bias(self, point: Any = None) -> Any:
        """b, which is N times the leading term of the MLE's bias; it has the shape of the point."""
        return self._invariant(lambda g: g.bias, point)

    def covariance(self, point: Any = None) -> Any:
        """N times the leading term of an efficient estimator's covariance: the Cramér–Rao bound."""
        return self._invariant(lambda g: g.covariance, point)

    def second_order_covariance(self, point: Any = None, *, coordinates: Any = None) -> Any:
        """N² times the next term of the covariance of a corrected second-order efficient estimator."""
        return self._tensor(lambda g: g.second_order_covariance, point, coordinates)

    def mean(self, point: Any = None) -> Any:
        """The expectation η of the statistic."""
        if point is None:
            return symbolic(self._model.mean)
        points, several = self._points(point)
        return self._model.mean_at(points)[slice(None) if several else 0]

    def divergence(self, first: Any = None, second: Any = None) -> Any:
        """Kullback–Leibler divergence KL(first ‖ second). In the formula, the second's names end in _2."""
        model = self._model
        if first is None and second is None:
            from algestim.algebra.text.symbolic import to_sympy

            suffix = "_2"
            while any(name + suffix in model.unknowns for name in model.unknowns):
                suffix += "_2"
            renamed = {name: symbol(name + suffix) for name in model.unknowns}
            weights = [*(mean.expression() for mean in model.mean), 1]
            pairs = zip(model.exponent, weights, strict=True)
            return to_sympy(total((part - part.substitute(renamed)) * weight for part, weight in pairs))
        if first is None or second is None:
            raise InputError("A divergence takes two points, or none for its formula.")
        (left, several), (right, others) = self._points(first), self._points(second)
        if len({len(left), len(right), 1}) > 2:
            raise InputError(f"The two tables of points have {len(left)} and {len(right)} rows; match them.")
        mean = model.mean_at(left)
        gap = np.maximum(model.loglik(left, mean) - model.loglik(right, mean), 0)
        return gap if several or others else float(gap[0])

    def _points(self, point: Any) -> tuple[Array, bool]:
        model = self._model
        points, several = read_rows(point, model.unknowns, "The point")
        _refuse(points, ~model.contains(points), f"is outside the model's domain{model.domain.aside}.")
        return points, several

    def _regular_points(self, point: Any) -> tuple[Array, bool]:
        model = self._model
        points, several = self._points(point)
        singular = (
            "is a singular point of the model: the tangent space and the Fisher metric degenerate there."
        )
        _refuse(points, ~model.is_regular(points), singular)
        if isinstance(model, Implicit):
            constraints = ", ".join(f"{constraint} = 0" for constraint in model.constraints)
            _refuse(points, model.distance(points) > _OFF_MODEL, f"is not on the model ({constraints}).")
        return points, several

    def _invariant(self, read: Callable[[Geometry], Array], point: Any) -> Any:
        if point is None:
            return self._tensor(read, None, None)
        points, several = self._regular_points(point)
        return read(self._model.geometry(points))[slice(None) if several else 0]

    def _coordinates(self, coordinates: Any) -> tuple[str, ...]:
        if coordinates is None:
            return self._model.coordinates
        if not isinstance(self._model, Implicit):
            raise InputError("Only an implicit family has a choice of `coordinates`.")
        return self._model.read_coordinates(coordinates)

    def _tensor(self, read: Callable[[Geometry], Array], point: Any, coordinates: Any) -> Any:
        model, names = self._model, self._coordinates(coordinates)
        if point is None:
            return symbolic(model.field.array(read(model.exact_geometry(names))))
        points, several = self._regular_points(point)
        if isinstance(model, Implicit):
            failing = model.block_quality(points, names) < RANK_TOLERANCE**0.5
            if failing.any():
                better = [model.unknowns[place] for place in model.best_coordinates(points[failing])[0]]
                advice = f"is one where {', '.join(names)} are not coordinates. Pass coordinates={better}."
                _refuse(points, failing, advice)
        return read(model.geometry(points, names))[slice(None) if several else 0]


def _refuse(points: Array, faulty: Array, fault: str) -> None:
    if faulty.any():
        raise InputError(f"The point ({', '.join(f'{value:g}' for value in points[faulty][0])}) {fault}")
