"""Parameters that are angles or phases. One turn of each holds every value of the formula."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.programs import formula as f
from algestim.search.programs.calculus import Derivative
from algestim.search.programs.formula import Atom, Formula, Kind
from algestim.search.programs.region import Region


def periods_of(formula: Formula, region: Region) -> Floats:
    """For each parameter, a shift that changes neither the formula nor the region; infinite if none shows."""
    parts = [formula, *region.arguments, *region.denominators, *(wall.formula for wall in region.walls)]
    periods = np.full(len(region.names), np.inf)
    if all(atom.kind is not Kind.SIN for atom in f.all_atoms(parts)):
        return periods
    for index in np.flatnonzero(np.isinf(region.box.outer).all(axis=1)):
        uses = [atom for part in parts for atom in _uses(part, region.names[index])]
        if not uses or any(atom.kind is not Kind.SIN for atom in uses):
            continue
        rates = [Derivative(region.variables[index])(atom.argument) for atom in uses]
        if len(rates[0].terms) != 1 or any(rate.inputs or rate.by_row for rate in rates):
            continue
        ratios = [f.distribute(rate, rates[0] ** -1).as_number() for rate in rates]
        low, high = region.compiler().values(rates[0], intervals=True)[0]
        if None not in ratios and high - low < 1e-9 * abs(low):
            turns = math.lcm(*(int(ratio.q) for ratio in ratios if ratio))
            periods[index] = 2 * math.pi * turns / abs(region.compiler().values(rates[0])[0])
    return periods


def _uses(formula: Formula, name: str) -> Iterator[Atom]:
    """The outermost sines that hold a parameter, and the parameter itself where it is in none."""
    for atom in formula.atoms:
        if name in atom.inputs:
            yield from [atom] if atom.kind in (Kind.SIN, Kind.INPUT) else _uses(atom.argument, name)


def wrapped(points: Floats, periods: Floats) -> Floats:
    """Each angle in the turn round zero."""
    if len(angles := np.flatnonzero(periods < np.inf)):
        points = points.copy()
        points[:, angles] -= np.rint(points[:, angles] / periods[angles]) * periods[angles]
    return points
