"""The log-likelihood of a mixed model for a search, with and without its linear parameters.

Derivatives in the variances are central differences. They cost about as much as exact ones would, and they
leave the elimination as the only code that knows the model's structure.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from algestim.data.arrays import Floats
from algestim.kernels.differences import CENTRAL, FINE, differentiate, stencil
from algestim.models.regression.mixed.units import Regression
from algestim.models.regression.mixed.updates import updated
from algestim.models.regression.mixed.variances import Variances
from algestim.runtime.deadline import checked
from algestim.runtime.schedule import BRIEF_BUDGET, price
from algestim.search.cones.boxes import MOST_AXES, Boxes
from algestim.search.cones.deviance import Deviance
from algestim.search.cones.elimination import LOG_DET, RESULTS, SQUARES, SQUARES_ERROR
from algestim.search.cones.sectors import Sectors
from algestim.search.local.modes import affordable_starts
from algestim.search.objective import Derivatives, Objective

_STEP = 2.0**-9
_FAR, _FARTHEST = 1e9, 1e12  # variance ratios past which rounding is checked: by default, and at most
_COSTLY_PRICE = 5e-5  # for the derivatives at one point, beyond which a smaller stencil is used
_UPDATES, _MEETING = 4, 0.1  # for costly models: the updates before a climb, and `Objective.meeting`


class Profiled(Objective):
    """In the variances alone. The parameters are β, the (co)variances, and the scale unless it is known.

    `order` lists the (co)variances as the user sees them. `span` is about the largest coordinate of a mode.
    """

    def __init__(
        self, deviance: Deviance, regression: Regression, variances: Variances, order: list[int], span: float
    ) -> None:
        self.deviance, self.variances, self.order, self.span = deviance, variances, order, span
        self.basis, self.origin, self.unit = regression.basis, regression.origin, regression.unit
        self.lower = np.where(variances.is_variance, 0.0, -np.inf)
        self.upper = np.full(variances.count, np.inf)
        self._far = min(max(_FAR, 100 * math.exp(min(span, 100))), _FARTHEST)
        values = len(stencil(variances.count, FINE))
        is_costly = values * price(nanoseconds=deviance.blocks.cost) > _COSTLY_PRICE
        self._step, self._accuracy = (_STEP / 2, CENTRAL) if is_costly else (_STEP, FINE)
        self.offsets = self._step * stencil(variances.count, self._accuracy)
        self.cost = len(self.offsets) * (deviance.blocks.cost + 30)
        self.start_count = int(np.clip(affordable_starts(self, 2 * BRIEF_BUDGET), 1, self.start_count))
        if is_costly:
            self.approach_cost = _UPDATES * (1 + variances.count) * deviance.blocks.cost
            self.meeting = _MEETING

    def bounder(self) -> Boxes | None:
        variances = self.variances
        if variances.count > MOST_AXES:
            return None
        if variances.are_scalar:
            return Boxes(self.deviance, variances.count, self.span, variances.theta, variances.points)
        return Sectors(self.deviance, self.span, variances.theta, variances.points)

    def evaluate(self, points: Floats, products: bool = False) -> Floats:
        """The result of the elimination; NaN far away, where rounding could pass for a mode."""
        theta = self.variances.theta(points)
        parts = self.deviance.evaluate(theta, products)
        if not theta.max() < self._far:
            reach = np.abs(theta).max(axis=0)
            is_sound = (parts[SQUARES_ERROR] <= 1e-3 * parts[SQUARES]) & (reach < 1e100)
            parts[:, ~((reach < self._far) | is_sound)] = np.nan
        return parts

    def differences(self, values: Floats) -> tuple[Floats, Floats]:
        """The gradient and minus the Hessian in the variances, from the values at `offsets`."""
        return differentiate(values, self._step, self.variances.count, self._accuracy)

    def derivatives(self, points: Floats) -> Derivatives:
        with np.errstate(all="ignore"):
            values = self.deviance.loglik(self.evaluate(points[:, None] + self.offsets))
        return Derivatives(values[:, 0].copy(), *self.differences(values))

    def products(self, points: Floats) -> tuple[Floats, Floats]:
        """The result of `evaluate`, and the matrices D'V⁻¹D for the data D = [X y]."""
        parts = self.evaluate(points, products=True)
        return parts, parts[RESULTS:].transpose(*range(1, parts.ndim), 0)[..., _places(len(self.basis) + 1)]

    def completed(self, points: Floats) -> Floats:
        """The points of `Full` at which the linear parameters and the scale are best."""
        parts, products = self.products(points)
        corner = np.where(np.isfinite(parts[SQUARES, :, None, None]), products[:, :-1, :-1], np.nan)
        columns = [np.linalg.solve(corner, products[:, :-1, -1:])[..., 0], points]
        if self.deviance.freedom:
            columns.append(np.log(parts[SQUARES, :, None] / self.deviance.freedom))
        return np.concatenate(columns, axis=1)

    def user_params(self, full: Floats) -> Floats:
        width = len(self.basis)
        coefficients = self.origin + self.unit * full[:, :width] @ self.basis.T
        ratios = self.variances.ratios(full[:, width : width + len(self.order)])[:, self.order]
        if not self.deviance.freedom:
            return np.concatenate([coefficients, ratios], axis=1)
        scale = self.unit**2 * np.exp(full[:, -1:])
        return np.concatenate([coefficients, scale * ratios, scale], axis=1)

    def full_point(self, params: Floats) -> Floats | None:
        """The inverse of `user_params`; None outside the parameter space."""
        width, is_scaled = len(self.basis), bool(self.deviance.freedom)
        scale, ratios = params[-1] if is_scaled else 1.0, np.empty(len(self.order))
        if not (scale > 0 and np.isfinite(params).all()):
            return None
        ratios[self.order] = params[width : width + len(ratios)] / scale
        if (point := self.variances.point(ratios)) is None:
            return None
        coefficients = np.linalg.solve(self.basis, params[:width] - self.origin) / self.unit
        return np.concatenate([coefficients, point, [math.log(scale / self.unit**2)] * is_scaled])

    def params(self, points: Floats) -> Floats:
        return self.user_params(self.completed(points))

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        shares = rng.uniform(-1, 1, (count, len(self.lower)))
        loadings = np.arcsinh(np.sinh(self.span * shares / 2) / self.variances.units)
        return np.where(self.variances.is_variance, self.span * np.maximum(0.55 * shares + 0.45, 0), loadings)

    def approach(self, points: Floats) -> Floats:
        for _ in range(_UPDATES if self.approach_cost else 0):
            points = updated(self.variances, points, self._deviance_terms)
        return points

    def rough_covariances(self) -> list[Floats]:
        """Each term's G near a mode, by fixed-point updates. Unlike Newton's, they suit any coordinates."""
        size = min(math.exp(self.span), self._far / 100)
        point = np.concatenate(
            [term.coordinates(size**0.5 * np.eye(term.size)) for term in self.variances.terms]
        )
        for _ in checked(range(_UPDATES + int(self.span / 2))):
            point = updated(self.variances, point[None], self._deviance_terms)[0]
        return self.variances.matrices(point)

    @np.errstate(all="ignore")
    def _deviance_terms(self, points: Floats) -> Floats:
        parts = self.evaluate(points)
        return np.array([parts[LOG_DET], -2 * self.deviance.loglik(parts) - parts[LOG_DET]])

    def face(self, point: Floats) -> str:
        return self.variances.face(point)


class Full(Objective):
    """In β (whitened), the variances, and the logarithm of the scale unless it is known.

    For REML the residuals are taken at β, so that maximising over β gives the restricted likelihood.
    """

    def __init__(self, profiled: Profiled) -> None:
        self.profiled, self.width, self.freedom = profiled, len(profiled.basis), profiled.deviance.freedom
        self.lower = np.concatenate([[-np.inf] * self.width, profiled.lower, [-np.inf] * bool(self.freedom)])
        self.upper = np.full(len(self.lower), np.inf)
        self.noise = profiled.noise
        self.cost = profiled.cost + 10 * len(profiled.offsets) * (self.width + 1) ** 2
        self._variances = slice(self.width, self.width + len(profiled.lower))
        # The profile's constant includes terms from maximising over the scale, which do not belong here.
        profiling = self.freedom * (1 - math.log(self.freedom)) if self.freedom else 0.0
        self._constant = sum(profiled.deviance.constants) - profiling

    def _values(self, points: Floats, offsets: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """On the stencil: the log-likelihood, its gradient in β, half the scaled squares, and X'V⁻¹X."""
        parts, products = self.profiled.products(points[:, None, self._variances] + offsets)
        log_scale = points[:, -1:] if self.freedom else np.zeros((len(points), 1))
        products = products * np.exp(-log_scale)[..., None, None]
        residual = np.concatenate([-points[:, : self.width], np.ones((len(points), 1))], axis=1)
        scores = (products * residual[:, None, None]).sum(axis=3)
        misfit = (scores * residual[:, None]).sum(axis=2) / 2
        values = -(parts[LOG_DET] + self.freedom * log_scale + self._constant) / 2 - misfit
        return values, scores[..., :-1], misfit, products[:, 0, :-1, :-1]

    def loglik(self, point: Floats) -> float:
        return float(self._values(point[None], self.profiled.offsets[:1])[0][0, 0])

    def derivatives(self, points: Floats) -> Derivatives:
        linear, variances, differences = slice(self.width), self._variances, self.profiled.differences
        gradients, curvatures = np.zeros(points.shape), np.zeros((*points.shape, points.shape[1]))
        with np.errstate(all="ignore"):
            values, scores, misfit, precision = self._values(points, self.profiled.offsets)
            gradients[:, variances], bends = differences(values)
            gradients[:, linear] = scores[:, 0]
            curvatures[:, linear, variances] = -differences(scores.swapaxes(1, 2))[0]
            if self.freedom:
                gradients[:, -1] = misfit[:, 0] - self.freedom / 2
                curvatures[:, linear, -1] = scores[:, 0]
                curvatures[:, variances, -1] = -differences(misfit)[0]
            curvatures = curvatures + curvatures.swapaxes(1, 2)
        curvatures[:, linear, linear], curvatures[:, variances, variances] = precision, bends
        if self.freedom:
            curvatures[:, -1, -1] = misfit[:, 0]
        return Derivatives(values[:, 0].copy(), gradients, curvatures)

    def params(self, points: Floats) -> Floats:
        return self.profiled.user_params(points)

    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        return self.profiled.completed(self.profiled.starts(count, rng))

    def face(self, point: Floats) -> str:
        return self.profiled.face(point[self._variances])


@cache
def _places(size: int) -> np.ndarray[tuple[int, int], np.dtype[np.int64]]:
    """Where each entry of a symmetric matrix is in its lower triangle."""
    larger, smaller = np.indices((size, size)).max(axis=0), np.indices((size, size)).min(axis=0)
    return np.asarray(larger * (larger + 1) // 2 + smaller)
