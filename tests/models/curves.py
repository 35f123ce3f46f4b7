"""Random unions of curves, written as awkward ideals, with their modes found on a grid of each curve."""

import itertools
from dataclasses import dataclass

import numpy as np
import sympy

NAMES = sympy.symbols("x y z")
_X, _Y, _Z = NAMES
_T = np.linspace(-6, 6, 48_001)
_ANGLES = np.linspace(0, 2 * np.pi, 24_000, endpoint=False)
# Equations, points in order along the curve, and whether it closes.
_CURVES = [
    ([_Y, _Z], [40 * _T, 0 * _T, 0 * _T], False),
    ([_X**2 + _Y**2 + _Z**2 - 1, _X**2 + _Y**2 - 1], [np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], True),
    ([_Y - _X**2, _Z - _X * _Y, _X * _Z - _Y**2], [_T, _T**2, _T**3], False),
    ([_Y**2 - _X**3, _Z], [_T**2, _T**3, 0 * _T], False),
    ([_Y**2 - _X**2 - _X**3, _Z**2], [_T**2 - 1, _T**3 - _T, 0 * _T], False),
    ([_X**2 + _Y**2, _Z - _X], [np.zeros(1)] * 3, False),
]


@dataclass(frozen=True)
class Case:
    loglik: sympy.Expr
    equations: list
    walls: list
    heights: list  # of the modes, highest first


def random_case(seed: int) -> Case:
    """Minus the squared distance to a point, on one or two curves, perhaps in a half-space."""
    rng = np.random.default_rng(seed)
    target, normal, level = rng.integers(-300, 301, 3), rng.integers(1, 4, 3), int(rng.integers(-99, 300))
    is_cut, ideals, heights = rng.random() < 0.5, [], []
    for number in rng.choice(len(_CURVES), rng.integers(1, 3), replace=False):
        equations, points, closes = _CURVES[number]
        matrix = np.eye(3, dtype=int)[rng.permutation(3)] * rng.choice([-1, 1], 3)
        matrix[0] += rng.integers(-1, 2) * matrix[1]
        shift = rng.integers(-9, 10, 3)
        moved = sympy.Matrix(matrix) * sympy.Matrix(NAMES) - sympy.Matrix(shift) / 7
        ideals.append([e.subs(dict(zip(NAMES, moved, strict=True)), simultaneous=True) for e in equations])
        places = np.linalg.solve(matrix, np.array(points) + shift[:, None] / 7).T
        values = -((places - target / 100) ** 2).sum(axis=1)
        values[is_cut & (places @ normal > level / 101)] = -np.inf
        padded = np.pad(values, 1, "wrap") if closes else np.pad(values, 1, constant_values=-np.inf)
        heights += values[(values > padded[:-2]) & (values >= padded[2:])].tolist()
    return Case(
        -sum((x - sympy.Rational(int(u), 100)) ** 2 for x, u in zip(NAMES, target, strict=True)),
        [sympy.prod(factors) for factors in itertools.product(*ideals)],
        [sympy.Matrix(NAMES).dot(sympy.Matrix(normal)) <= sympy.Rational(level, 101)] * is_cut,
        sorted(heights, reverse=True),
    )


def with_redundancy(case: Case, seed: int) -> Case:
    """The same region, with an equation squared, a combination added, and inequalities that always hold."""
    rng = np.random.default_rng(seed)
    first, *others = (case.equations[k] for k in rng.permutation(len(case.equations)))
    equations = [first**2, *others, others[0] * (_X - int(rng.integers(5))) + 3 * others[-1]]
    walls = [*case.walls, first >= 0, _X**2 + _Z**2 + 1 > 0, *(w.lhs <= w.rhs + 1 for w in case.walls)]
    return Case(case.loglik, equations, walls, case.heights)


def mode_heights(fit) -> list:
    """Those in the tables of a fit, after a check that its three accounts of the modes agree."""
    inside = fit.critical_points.query("admissible and kind == 'maximum'")["loglik"].tolist()
    heights = sorted(inside + fit.boundary_points.query("mode")["loglik"].tolist(), reverse=True)
    assert (fit.modes, fit.to_dict()["counts"]["maxima"]) == (len(heights), len(inside))
    return heights
