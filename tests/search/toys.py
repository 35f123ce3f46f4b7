"""Small objectives whose maxima are known, with bounds from a Lipschitz constant on the gradient."""

import numpy as np
import sympy as sp

from algestim.inference.model import Model
from algestim.search.objective import Bounder, CellBounds, Derivatives, Objective, Peak


class Formula(Objective):
    cost = 1000.0

    def __init__(self, text, box, spread=3.0):
        self.text, self.spread = text, spread
        self.lower, self.upper = np.array(box, float).T
        names = sp.symbols("x y z")[: len(box)]
        height = sp.sympify(text)
        terms = [height, *(height.diff(name) for name in names), *-sp.hessian(height, names)]
        self._terms = sp.lambdify(names, terms)

    def __reduce__(self):
        return Formula, (self.text, np.c_[self.lower, self.upper], self.spread)

    def derivatives(self, points):
        size = points.shape[1]
        terms = np.stack([term + 0.0 * points[:, 0] for term in self._terms(*points.T)], axis=1)
        return Derivatives(terms[:, 0], terms[:, 1 : size + 1], terms[:, size + 1 :].reshape(-1, size, size))

    def params(self, points):
        return points.copy()

    def starts(self, count, rng):
        low, high = np.maximum(self.lower, -self.spread), np.minimum(self.upper, self.spread)
        return rng.uniform(low, high, (count, len(low)))


class Parabolas(Bounder):
    """A cell is its centre and then its half widths. `bend` bounds the Hessian's norm."""

    cost = 1000.0

    def __init__(self, objective, bend):
        self.objective, self.bend, self.size = objective, bend, len(objective.lower)

    def cover(self, floor):
        low, high = self.objective.lower, self.objective.upper
        return np.r_[low + high, high - low][None] / 2

    def bound(self, cells, floor, peaks):
        centres, halves = cells[:, : self.size], cells[:, self.size :]
        values, gradients, _ = self.objective.derivatives(centres)
        upper = values + (np.abs(gradients) * halves + self.bend / 2 * halves**2).sum(axis=1) + 1e-12
        return CellBounds(cells, upper, centres, values)

    def split(self, cells):
        shift = np.eye(self.size)[cells[:, self.size :].argmax(axis=1)] * cells[:, self.size :] / 2
        return np.concatenate([cells + np.c_[shift, -shift], cells - np.c_[shift, shift]])

    def peak(self, point):
        return Peak(point, self.objective.derivatives(point[None]).values[0] - 1e-12)


class Toy(Model):
    title, nobs = "Toy", 10

    def __init__(self, text, box, bend=None, spread=3.0):
        self.formula, self.bend, self.names = Formula(text, box, spread), bend, tuple("xyz"[: len(box)])

    def loglik(self, params):
        return self.formula.derivatives(np.array([params], float)).values[0]

    def objective(self):
        return self.formula

    def bounder(self):
        return self.bend and Parabolas(self.formula, self.bend)

    def chart(self, params):
        return self.formula, params

    def ranges(self):
        return np.c_[self.formula.lower, self.formula.upper]

    def redraw(self, params, rng):
        return self
