"""Solve a system with inexact numbers by way of an exact one.

Roots of rational numbers become unknowns, so nothing is lost. Other constants and floats are replaced by
rationals, and then each root is tried for whether it owes anything to that replacement. The rationals for
constants are generic, so every true isolated root has one of theirs beside it. Where that one is in doubt,
the system is solved again with the next of `template.PRECISIONS`.
"""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.numbers.constants import APPROXIMATION_BITS
from algestim.algebra.system import System
from algestim.roots.evidence import Completeness, Remark, RootBound
from algestim.roots.inexact.enclosing import InexactSource, certified_balls
from algestim.roots.inexact.radicals import Radicals
from algestim.roots.inexact.restating import TOO_FEW_DIGITS, restate
from algestim.roots.inexact.sensitivity import Fate, examine
from algestim.roots.inexact.template import Template
from algestim.roots.inexact.true_bound import true_bound
from algestim.roots.listing import RootList
from algestim.roots.options import Settings

_ACCURATE = 2.0**-52  # the relative error of a coordinate that has all the digits of a double
_DROPPED = {Fate.AT_INFINITY: "diverged", Fate.EXTRANEOUS: "extraneous"}


class StandIn:
    """`exact` is solved in place of an inexact system, with `bound`. `restate` gives the user's roots."""

    def __init__(
        self, system: System, bound: RootBound | None, settings: Settings, bits: int = APPROXIMATION_BITS
    ) -> None:
        self._system, self._effort = system, settings.effort
        self._radicals = Radicals(system.marked or system)
        extended, rng = self._radicals.extended, np.random.default_rng([settings.seed, 2])
        self._template = Template(extended, rng, settings.max_terms, bits)
        self.exact = self._template.approximated if self._template.numbers else extended
        self.bound = bound if self._radicals.degree == 1 and not self._template.surplus else None

    def restate(self, roots: RootList) -> RootList:
        if self._template.numbers:
            roots = _for_the_true_numbers(self._template, roots, self.bound, self._effort)
        return replace(self._radicals.restrict(roots), system=self._system)


def _for_the_true_numbers(
    template: Template, roots: RootList, given: RootBound | None, effort: float
) -> RootList:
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
    bound = None
    if len(roots) and (kept & certified).all() and roots.completeness is Completeness.PROVED:
        bound = true_bound(template, roots, effort) or given
    restated = restate(amended, source, kept, len(roots.variables), how, bound)
    if template.constants and _needs_more_digits(template, roots.points, fates, drifts):
        listed, *rest = restated.evidence
        return replace(restated, evidence=(listed, TOO_FEW_DIGITS, *rest))
    return restated


def _needs_more_digits(
    template: Template, points: NDArray[np.complex128], fates: NDArray[Any], drifts: NDArray[np.float64]
) -> bool:
    is_rough = (drifts > _ACCURATE * np.abs(points)) & (points != 0) & (fates == Fate.FIRM)[:, None]
    if is_rough.any() and not template.has_floats:
        return True
    is_in_doubt = is_rough.any() or (fates == Fate.AT_INFINITY).any() or (fates == Fate.BLURRED).any()
    return bool(is_in_doubt or template.may_lose_terms) and template.bits < template.convincing_bits
