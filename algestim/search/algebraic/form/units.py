"""An origin and units in which a problem's numbers are moderate, whatever the units of its data."""

import math
import operator
from dataclasses import dataclass, replace

import numpy as np
from flint import arb, fmpq, fmpq_mpoly

from algestim.algebra.polynomial import ring
from algestim.algebra.scaling import log_size
from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.form.charts import Chart, complete_squares, linear_coefficients
from algestim.search.algebraic.form.problem import Problem

_FAR = 30  # a coefficient above it is worth a change of origin
_DECADES = 2  # so many powers of ten are worth a change of units
_SAMPLED = 40  # fractions, or factors, that decide the units
_REWEIGHTINGS = 8


@dataclass(frozen=True)
class LoglikScale:
    """ℓ = level + unit·height. Tolerances on heights then mean the same in any units."""

    level: arb
    unit: fmpq

    def height(self, loglik: arb) -> arb:
        with working_bits(BITS):
            return (loglik - self.level) / self.unit

    def loglik(self, height: arb | float) -> float:
        with working_bits(BITS):
            return float(self.level + self.unit * arb(height))


def standardise(problem: Problem) -> tuple[Problem, Chart, LoglikScale]:
    """The problem whose ℓ is the height, with the chart back to the old coordinates."""
    chart = _centring(problem)
    moved = _in_chart(problem, chart)
    *steps, unit = (fmpq(10) ** int(power) for power in _decades(moved))
    if any(step != 1 for step in steps):
        unknowns = ring(problem.size).gens()
        stretch = Chart(problem.size, tuple(step * x for step, x in zip(steps, unknowns, strict=True)))
        chart, moved = chart.then(stretch), _in_chart(moved, stretch)
    with working_bits(BITS):
        scale = LoglikScale(moved.offset + moved.constant, unit)
        levelled = replace(
            moved,
            weights={factor: weight / unit for factor, weight in moved.weights.items()},
            fractions=tuple((above / unit, below) for above, below in moved.fractions),
            offset=arb(-moved.constant / unit),
        )
    return levelled, chart, scale


def _in_chart(problem: Problem, chart: Chart) -> Problem:
    moved = problem.restrict(chart)
    assert moved is not None  # the chart is invertible
    return moved


def _centring(problem: Problem) -> Chart:
    """Coordinates about the places where the problem's polynomials vanish or turn, when those are far out.

    Data shifted by a billion then gives the same equations, and no digits cancel.
    """
    sources = [*problem.factors, *problem.merged_fractions.values()]
    forms = [factor for factor in problem.factors if factor.total_degree() == 1]
    forms += [form for p in sources if p.total_degree() == 2 for _, form in complete_squares(p)[0]]
    led: dict[int, list[list[fmpq]]] = {}
    for form in forms:
        row = linear_coefficients(form, problem.size)
        first = next(j for j, entry in enumerate(row) if entry)
        led.setdefault(first, []).append([entry / row[first] for entry in row])
    images = list(Chart.identity(problem.size).images)
    for j in sorted(led, reverse=True):
        later = [*images[j + 1 :], ring(problem.size).constant(1)]
        rests = [sum(map(operator.mul, row[j + 1 :], later), 0 * images[j]) for row in led[j]]
        if all(any(abs(c) > _FAR for c in rest.coeffs()) for rest in rests):
            images[j] -= sorted(rests, key=lambda rest: linear_coefficients(rest, 0))[len(rests) // 2]
    return Chart(problem.size, tuple(images))


def _decades(problem: Problem) -> Floats:
    """The powers of ten, for each unknown and then for ℓ, that bring the coefficients closest together.

    Each term gives a row (its powers, −1 if it is measured in ℓ's unit, the logarithm of its coefficient).
    """
    size = problem.size

    def terms(polynomial: fmpq_mpoly, unit: int = 0) -> Floats:
        rows = [
            [*map(int, powers[:size]), unit, log_size((c, 0 * c)) * math.log10(2)]
            for powers, c in polynomial.terms()
        ]
        return np.array(rows, float).reshape(-1, size + 2)

    rows = [np.zeros((1, size + 2))]
    rows += [table - table.mean(axis=0) for table in map(terms, problem.factors[:_SAMPLED])]
    rows += [terms(ring(size).constant(w), -1) for w in list(problem.weights.values())[:_SAMPLED]]
    for below, above in list(problem.merged_fractions.items())[:_SAMPLED]:
        divisor = sum(power * terms(problem.factors[f]).mean(axis=0) for f, power in below)
        rows.append(terms(above if below else above - problem.constant, -1) - divisor)
    table = np.vstack(rows)
    # Least absolute deviations, since a sum of data that nearly cancels leaves a stray tiny coefficient.
    weights = np.ones(len(table))
    for _ in range(_REWEIGHTINGS):
        powers = np.linalg.lstsq(table[:, :-1] * weights[:, None], -table[:, -1] * weights, rcond=1e-9)[0]
        weights, before = np.maximum(np.abs(table @ np.r_[powers, 1]), 1) ** -0.5, weights
        if np.abs(weights - before).max() < 0.01:
            break
    return np.where(np.abs(powers) < _DECADES, 0, powers.round())
