"""Solve a system with inexact numbers by way of an exact one.

Roots of rational numbers become unknowns, so nothing is lost. Other constants and floats are replaced by
rationals, and then each root is tried for whether it owes anything to that replacement.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from algestim.algebra.system import System
from algestim.roots.evidence import Remark, RootBound
from algestim.roots.inexact.enclosing import InexactSource, certified_balls
from algestim.roots.inexact.radicals import Radicals
from algestim.roots.inexact.restating import restate
from algestim.roots.inexact.sensitivity import Fate, examine
from algestim.roots.inexact.template import Template
from algestim.roots.listing import RootList
from algestim.roots.options import Settings

ExactSolver = Callable[[System, RootBound | None], RootList]

_DROPPED = {Fate.AT_INFINITY: "diverged", Fate.EXTRANEOUS: "extraneous"}


def solve_inexact(
    system: System, bound: RootBound | None, settings: Settings, solve: ExactSolver
) -> RootList:
    radicals = Radicals(system.marked or system)
    extended, bound = radicals.extended, bound if radicals.degree == 1 else None
    template = Template(extended, np.random.default_rng([settings.seed, 2]), settings.max_terms)
    roots = _approximately(template, bound, solve) if template.numbers else solve(extended, bound)
    return replace(radicals.restrict(roots), system=system)


def _approximately(template: Template, bound: RootBound | None, solve: ExactSolver) -> RootList:
    roots = solve(template.approximated, None if template.surplus else bound)
    fates, drifts = examine(template, roots)
    how = (
        f"The equations were solved with {template.description}, and each root was tried against that error."
    )
    if len(roots) and not template.constants and not template.surplus and (fates == Fate.FIRM).all():
        return replace(roots, evidence=(*roots.evidence, Remark(how)))
    blurred = fates == Fate.BLURRED
    source = InexactSource(template, roots, drifts * (blurred[:, None] & template.has_floats))
    kept, certified = blurred | (fates == Fate.FIRM), roots.certified & ~blurred
    points, radii = roots.points.copy(), roots.radii + 2 * drifts * blurred[:, None]
    for part in (points.real, points.imag):
        part[blurred[:, None] & (np.abs(part) <= drifts)] = 0
    if template.constants:
        certified, radii = certified_balls(source, points, radii, certified & kept)
    paths = Counter(roots.paths)
    for fate, outcome in _DROPPED.items():
        if count := int((fates == fate).sum()):
            how += f" Left out as {fate.value}: {count:,}."
            paths.update({"regular": -(moved := min(count, paths["regular"])), outcome: moved})
    if template.surplus and kept.any():
        how += " The surplus equations hold to within that error, which is no proof."
    is_real = roots.is_real | (blurred & ~points.imag.any(axis=1))
    amended = replace(roots, points=points, radii=radii, certified=certified, is_real=is_real, paths=+paths)
    keeps_bound = len(roots) > 0 and bool(kept.all()) and template.has_the_same_monomials
    return restate(amended, source, kept, len(roots.variables), how, keeps_bound=keeps_bound)
