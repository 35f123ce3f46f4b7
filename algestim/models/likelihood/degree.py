"""The ML degree of a written likelihood, as that of its family of distributions and not of its parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from flint import fmpq, fmpq_mpoly

from algestim.algebra.derivatives import derivative
from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import ring, terms_of, to_flint
from algestim.data.arrays import Floats
from algestim.models.likelihood.algebraic.points import Setting
from algestim.models.likelihood.form.charts import Chart
from algestim.models.likelihood.form.rows import Rows
from algestim.models.likelihood.form.terms import name_logs
from algestim.roots.degrees.degree import Degree
from algestim.roots.degrees.images import RANDOM_DATA, Cover, Ratio, image_degree
from algestim.roots.degrees.varieties import Criterion
from algestim.roots.evidence import Remark

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_FEW_BARRIERS = 8  # with more, a one-to-one parametrisation is left to the solver, which is quicker there


def degree_of_cells(setting: Setting, cells: Sequence[Expression], options: SolverOptions) -> Degree:
    """That of Σ count·log(cell), for generic counts."""
    if setting.reduced is None:
        return Degree(0, [Remark("The model has no points.")])
    ratios = [_pulled(setting.chart, to_flint(cell, setting.names)) for cell in cells]
    return image_degree(
        ratios, setting.reduced.constraints, setting.chart.size, Criterion.LIKELIHOOD, options
    )


def degree_of_formula(
    setting: Setting, loglik: Expression, columns: Mapping[str, Floats], count: int, options: SolverOptions
) -> Degree | None:
    """For generic `columns`. None if only the critical points in the parameters can be counted.

    A degree of zero gives None too: the formula then has a part, such as a penalty, whose critical points are
    where it turns back, and those are what the user means.
    """
    if setting.reduced is None or not setting.chart.size:
        return None
    rows = Rows(list(setting.names), dict(columns), count)
    flat, arguments = name_logs(loglik, rows)
    rest = flat.substitute(dict.fromkeys(arguments, 0))
    if not columns:  # the numbers before the logarithms may be counts
        weights = [derivative(flat, name).as_number() for name in arguments]
        are_counts = not rest.names and all(weight and weight[0] > 0 for weight in weights)
        return (degree_of_cells(setting, list(arguments.values()), options) or None) if are_counts else None
    if setting.reduced.constraints:
        return None
    parts = (rows.ratio(part) for part in (rest, *arguments.values()))
    ratios = [_pulled(setting.chart, r) for part in parts for r in _coefficients(part, len(setting.names))]
    cover = Cover.of(ratios, setting.chart.size, options)
    if cover is None or (cover.is_one_to_one and len(setting.reduced.barriers) > _FEW_BARRIERS):
        return None
    problem = setting.reduced.restrict(Chart(len(cover.names), cover.parameters))
    assert problem is not None  # the fixed values are random
    degree = cover.degree(problem.expression(cover.names), options)
    return Degree(degree, [*degree.evidence, RANDOM_DATA]) or None


def _pulled(chart: Chart, ratio: Ratio) -> Ratio:
    return chart.pull(ratio[0]), chart.pull(ratio[1])


def _coefficients(ratio: Ratio, size: int) -> list[Ratio]:
    """The functions of the `size` parameters that determine a rational function of parameters and data."""
    above, below = (_by_data(polynomial, size) for polynomial in ratio)
    unit = min(below, key=lambda coefficient: (coefficient.total_degree(), len(coefficient)))
    commons = ((coefficient, coefficient.gcd(unit)) for coefficient in (*above, *below))
    return [(coefficient / common, unit / common) for coefficient, common in commons]


def _by_data(polynomial: fmpq_mpoly, size: int) -> list[fmpq_mpoly]:
    """The coefficient of each monomial in the data."""
    terms: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = defaultdict(dict)
    for powers, coefficient in terms_of(polynomial):
        terms[tuple(powers[size:])][tuple(powers[:size])] = coefficient
    return list(map(ring(size).from_dict, terms.values()))
