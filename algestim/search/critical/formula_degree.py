"""The ML degree of a written likelihood, as that of its family of distributions and not of its parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq, fmpq_mpoly
from numpy.typing import NDArray

from algestim.algebra.derivatives import derivative, jacobian
from algestim.algebra.expression import Expression
from algestim.algebra.polynomial import from_flint, ring, terms_of, to_flint
from algestim.data.arrays import Floats
from algestim.roots.degrees.degree import Degree
from algestim.roots.degrees.images import RANDOM_DATA, Cover, Ratio, image_degree
from algestim.roots.degrees.varieties import Criterion
from algestim.roots.evidence import Remark
from algestim.runtime.deadline import checked
from algestim.search.algebraic.form.charts import Chart
from algestim.search.algebraic.form.rows import Rows
from algestim.search.algebraic.form.terms import name_logs
from algestim.search.algebraic.points import Setting
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_SAME = 1e-6  # relative, between two images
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
    setting: Setting,
    loglik: Expression,
    columns: Mapping[str, Floats],
    count: int,
    solve: Callable[[], Roots],
    options: SolverOptions,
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
    # Only the size of a logarithm's argument counts, so that s and -s give one normal distribution.
    parts = [rest, *(a**2 if a.names.isdisjoint(columns) else a for a in arguments.values())]
    ratios = [r for part in parts for r in _coefficients(rows.ratio(part), len(setting.names))]
    if setting.reduced.constraints:
        return _distinct_images(setting, ratios, solve())
    ratios = [_pulled(setting.chart, ratio) for ratio in ratios]
    cover = Cover.of(ratios, setting.chart.size, options)
    if cover is None or (cover.is_one_to_one and len(setting.reduced.barriers) > _FEW_BARRIERS):
        return None
    problem = setting.reduced.restrict(Chart(len(cover.names), cover.parameters))
    assert problem is not None  # the fixed values are random
    degree = cover.degree(problem.expression(cover.names), options)
    return Degree(degree, [*degree.evidence, RANDOM_DATA]) or None


def _distinct_images(setting: Setting, ratios: Sequence[Ratio], roots: Roots) -> Degree | None:
    """The distributions at the critical points, without those at which the map to them loses rank."""
    if not len(roots):
        if roots.positive_dimensional:
            raise InputError(
                "Curves of parameters give the same distribution here, so its critical points cannot be "
                "counted. Add constraints that pick finitely many parameters for each."
            )
        return None
    names = list(setting.names)
    places = {name: roots.points[:, roots.variables.index(name)] for name in names}
    coordinates = [from_flint(above, names) / from_flint(below, names) for above, below in ratios]
    constraints = [from_flint(constraint, names) for constraint in setting.problem.constraints]

    def values(expressions: Sequence[Expression]) -> NDArray[np.complex128]:
        return np.array([np.broadcast_to(e.evaluate(places), len(roots)) for e in expressions], complex)

    images = values(coordinates).T
    slopes = np.array([values(row) for row in jacobian([*coordinates, *constraints], names)]).transpose(
        2, 0, 1
    )
    slopes *= np.maximum(np.abs([places[name] for name in names]), 1).T[:, None]  # generic data are near 1
    slopes /= np.maximum(np.abs(slopes).max(axis=2, keepdims=True), 1)
    is_regular = np.linalg.svd(slopes, compute_uv=False)[:, -1] > _SAME**2
    kept: list[NDArray[np.complex128]] = []
    for image in checked(images[is_regular]):
        if not kept or not np.isclose(kept, image, _SAME, _SAME * np.abs(image).max()).all(axis=1).any():
            kept.append(image)
    merged = Remark(
        f"In floating point, the {len(roots):,} critical points in the parameters give {len(kept):,} "
        "distributions at which the parametrisation is regular."
    )
    return Degree(len(kept), [*roots.evidence, merged, RANDOM_DATA]) or None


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
