"""The roots of a score in one unknown that has too many poles for exact isolation."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.polynomial import dense
from algestim.algebra.system import System
from algestim.roots.exact.zeros import Zeros
from algestim.roots.univariate.partial_fractions import Complexes, isolate, iterate, neighbours
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work
from algestim.search.algebraic.form.problem import Problem
from algestim_bridges.errors import IncompleteWarning

if TYPE_CHECKING:
    from algestim.roots.result import Roots

_FEW_POLES = 100  # up to this many, exact isolation is quick, and also settles ties


def is_long(problem: Problem) -> bool:
    return problem.size == 1 and problem.barrier_degree > _FEW_POLES


def zeros_of_logs(problem: Problem, work: Work) -> Zeros | None:
    """Where ℓ is a sum of logarithms, its poles prove where the roots are. None if they do not."""
    if any(below or not above.is_constant() for below, above in problem.merged_fractions.items()):
        return None
    poles = [_poles(problem, factor) for factor in problem.weights]
    masses = np.repeat(list(map(to_float, problem.weights.values())), list(map(len, poles)))
    if (discs := isolate(np.concatenate(poles), masses, work)) is None:
        return None
    real = zip(discs.centers.real[discs.is_real].tolist(), discs.radii[discs.is_real].tolist(), strict=True)
    with working_bits():
        return Zeros([(arb(center, radius),) for center, radius in real], len(discs.centers))


def roots_of_score(problem: Problem, system: System, work: Work) -> Roots | None:
    """`system` is the score of `problem`. None unless as many roots are certified as its degree allows."""
    from algestim.certification.certifier import Certifier
    from algestim.roots.checking.proposed import check_points
    from algestim.roots.result import Completeness

    degrees = {f: int(problem.factors[f].total_degree()) for f in sorted(problem.barriers)}
    orders = dict.fromkeys(degrees, 1)
    growth = -1 if sum(weight * degrees[f] for f, weight in problem.weights.items()) else -2
    for below, above in problem.merged_fractions.items():
        orders.update({f: max(orders[f], power + 1) for f, power in below})
        if excess := int(above.total_degree()) - sum(degrees[f] * power for f, power in below):
            growth = max(growth, excess - 1)
    poles = np.concatenate([np.repeat(_poles(problem, f), order) for f, order in orders.items()])
    count, rng, certifier = len(poles) + growth, np.random.default_rng(0), Certifier(system)

    def log_slope(points: Complexes) -> Complexes:
        slopes, values = certifier.sample(points[:, None])
        return np.asarray(slopes[:, 0, 0] / values[:, 0])

    # Roots lie among the poles, so each starts within reach of one.
    starts = np.resize(rng.permutation(poles), count)
    starts = starts + neighbours(starts, np.unique(poles))[1] * np.exp(2j * np.pi * rng.random(count)) / 2
    with warnings.catch_warnings(action="ignore", category=IncompleteWarning):
        roots = check_points(system, iterate(starts, poles, log_slope, work)[:, None], work, bound=count)
    return roots if roots.completeness is Completeness.PROVED else None


def _poles(problem: Problem, factor: int) -> Complexes:
    """The zeros of a factor, each right to a rounding."""
    with working_bits(64):
        return np.array([complex(root) for root, _ in dense(problem.factors[factor]).complex_roots()])
