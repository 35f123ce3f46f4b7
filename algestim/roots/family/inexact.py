"""Families whose equations hold constants, or floats that stand for no exact number."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import Routes, StartSolutions, random_values
from algestim.roots.evidence import Completeness, Confirmation, Remark
from algestim.roots.family.generic import Generic
from algestim.roots.inexact.sensitivity import screen
from algestim.roots.inexact.template import Template
from algestim.roots.options import Settings
from algestim.roots.solve import solve_system
from algestim.runtime.work import Work


class InexactRoutes(Routes):
    """Gives the system for each data set with its inexact numbers still marked."""

    def at(self, values: Mapping[str, Any]) -> System:
        return self.system.substitute(values)


def inexact_generic(
    system: System, as_printed: Callable[[], Generic], settings: Settings, work: Work
) -> Generic:
    """The generic roots `as_printed`, if they owe nothing to rounding.

    Otherwise no path can start from them, and each data set is solved from scratch.
    """
    rng = np.random.default_rng([settings.seed, 3])
    if system.marked and not system.constants and (generic := as_printed()).reusable and generic.degree:
        values = dict(zip(system.parameters, generic.start.values.tolist(), strict=True))
        template = Template(system.marked.substitute(values), rng, settings.max_terms)
        if not template.surplus and screen(template, generic.start.points)[0].all():
            return generic
    point = random_values(rng, len(system.parameters))
    values = dict(zip(system.parameters, point.tolist(), strict=True))
    roots = solve_system(system.substitute(values), None, settings, work)
    kind = Remark if roots.completeness is Completeness.INCOMPLETE else Confirmation
    check = kind(f"Some coefficients are not exact. For random values, a solve is {roots.completeness.name}.")
    start, uncertified = StartSolutions(point, roots.points), int((~roots.certified).sum())
    return Generic(start, (), (check,), "from scratch", roots.positive_dimensional, False, uncertified)
