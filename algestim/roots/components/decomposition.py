"""Find every irreducible component: cut the solutions with planes, and sort the isolated points."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Unpack

import numpy as np

from algestim.algebra.expression import Expression, symbol
from algestim.algebra.polynomial import degree_bound
from algestim.roots.components.deflation import DIGITS, Vanishing, deflated, equations_of
from algestim.roots.components.result import Component, Components
from algestim.roots.components.traces import groups_of
from algestim.roots.components.variety import Section, Variety
from algestim.roots.components.witness import Witness, with_planes
from algestim.roots.evidence import (
    Completeness,
    Confirmation,
    Contradiction,
    Curves,
    Finding,
    Listed,
    Remark,
)
from algestim.roots.listing import RootList
from algestim.roots.options import Settings, SolverOptions
from algestim.roots.routes import find_roots
from algestim.runtime.schedule import LONG_BUDGET, Budget, OverBudgetError
from algestim.runtime.work import Work
from algestim_bridges.errors import IncompleteWarning

_SECTIONS = 2  # tries for each dimension, with new planes
_SIMPLE_DIGITS = 13  # doubles have these; Newton's method gives more
_FRAGILE = Contradiction("A component nearly splits, so it may be several that rounded coefficients join.")


def components(roots: RootList, **options: Unpack[SolverOptions]) -> Components:
    """See `Roots.components`."""
    settings = Settings.read({"seed": roots.seed, **options})
    with settings.work() as work:
        (listed,) = (finding for finding in roots.evidence if isinstance(finding, Listed))
        is_filtered = len(roots) != listed.certified + listed.uncertified
        if is_filtered or not any(isinstance(finding, Curves) for finding in roots.evidence):
            roots = find_roots(roots.system, None, settings, work)
        found = _decompose(roots, settings, work)
    if found.completeness is Completeness.INCOMPLETE:
        warnings.warn(
            f"Components may be missing or split. {' '.join(map(str, found.evidence))} "
            "A higher effort, or another seed, may help.",
            IncompleteWarning,
            stacklevel=3,
        )
    return found


def _decompose(roots: RootList, settings: Settings, work: Work) -> Components:
    largest = np.abs(roots.points).max(axis=0, initial=0)
    units = np.where(largest > 0, np.minimum(largest, 1), 1)
    parts = [Component(roots.variables, 0, 1, True, x[None], units) for x in roots.points]
    listed, *rest = roots.evidence
    # As remarks, since a bound on the isolated roots proves nothing about the other components.
    evidence: list[Finding] = [
        listed,
        *(Remark(f"Dimension 0: {each}") for each in rest),
        _coverage(0, roots),
    ]
    if roots.completeness is not Completeness.INCOMPLETE and not roots.positive_dimensional:
        return Components(parts, tuple(evidence))
    variety, rng = Variety(roots.system, settings), np.random.default_rng([settings.seed, 5])
    if roots.system.marked:
        evidence.append(Remark("Each float in the equations was taken as it prints."))
    if constants := ", ".join(str(symbol(atom)) for atom in variety.approximations):
        evidence.append(Remark(f"For curves and surfaces, {constants} stood for their first 30 digits."))
    expects_more = roots.positive_dimensional
    for dimension in range(max(1, variety.least_dimension), variety.size + 1):
        for _ in range(_SECTIONS):
            section = variety.section(variety.random_planes(dimension, rng), settings, work)
            found, findings = _of_section(variety, section, settings, rng, work)
            is_listed = section.roots is None or section.roots.completeness is not Completeness.INCOMPLETE
            has_more = section.roots is not None and section.roots.positive_dimensional
            if expects_more and not found and not has_more:
                findings.append(Contradiction("It is empty, although fewer planes left a curve."))
            is_whole = is_listed and not any(isinstance(each, Contradiction) for each in findings)
            if is_whole or _FRAGILE in findings:  # other planes could only hide that doubt
                break
        parts, expects_more = parts + found, has_more
        evidence += [type(each)(f"Dimension {dimension}: {each}") for each in findings]
        evidence.append(_coverage(dimension, section.roots))
        if is_listed and not has_more:
            break
    return Components(parts, tuple(evidence))


def _coverage(dimension: int, points: RootList | None) -> Remark:
    """Whether this dimension's solve found all its points. Planes that leave one point need no solve."""
    if points is not None and points.completeness is Completeness.INCOMPLETE:
        return Contradiction(f"Dimension {dimension}: Points may be missing.")
    return Confirmation(f"Dimension {dimension}: Every point was accounted for.")


def _of_section(
    variety: Variety, section: Section, settings: Settings, rng: np.random.Generator, work: Work
) -> tuple[list[Component], list[Remark]]:
    dimension, names = len(section.planes), variety.variables[: variety.size]
    findings = [Remark(f"Random planes cut the solutions in {section.count:,} isolated points.")]
    if section.roots is not None:
        findings += [Remark(f"With the planes added: {finding}") for finding in section.roots.evidence[1:]]
    degree = max((degree_bound(equation, variety.variables) for equation in variety.equations), default=1)
    parts, placed, is_fragile = [], 0, False
    for equations, rows in _simple_equations(variety, section, Budget(settings.effort * LONG_BUDGET), rng):
        points = [section.point(row, _SIMPLE_DIGITS if section.is_simple(row) else DIGITS) for row in rows]
        routes = with_planes(variety.mixed(equations, dimension, rng), variety.size)
        witness = Witness(routes, section.planes.astype(complex), np.array(points, complex))
        for group in groups_of(witness, points, 2 * variety.coefficient_bits + 4 * degree, rng, work):
            is_fragile = is_fragile or (not variety.is_exact and group.nearly_splits)
            found = group.witness.points[:, : variety.size] * variety.units
            parts.append(
                Component(names, dimension, len(found), group.is_whole, found, variety.units, group.witness)
            )
        placed += len(rows)
    if failed := sum(part.degree for part in parts if not part.confirmed):
        findings.append(Contradiction(f"Of the points, {failed:,} are in no set that passes the trace test."))
    elif parts:
        findings.append(Remark("The points of each component pass the trace test, to more than 50 digits."))
    if is_fragile:
        findings.append(_FRAGILE)
    if placed < section.count:
        findings.append(
            Contradiction(f"Multiple points that could not be followed: {section.count - placed:,}.")
        )
    return parts, findings


def _simple_equations(
    variety: Variety, section: Section, budget: Budget, rng: np.random.Generator
) -> Iterator[tuple[list[Expression], list[int]]]:
    """Equations, each time with those of the section's points whose components are simple in them."""
    if simple := [row for row in range(section.count) if section.is_simple(row)]:
        yield variety.equations, simple
    left = {
        row: Vanishing(section.point(row, DIGITS))
        for row in range(section.count)
        if not section.is_simple(row)
    }
    try:
        while left:
            row, first = left.popitem()
            patch = deflated(variety.equations, variety.variables, first, len(section.planes), rng, budget)
            if patch is not None:
                others = [other for other, component in left.items() if component.is_on(patch, budget)]
                left = {other: component for other, component in left.items() if other not in others}
                yield equations_of(patch, variety.variables), [row, *others]
    except OverBudgetError:
        return
