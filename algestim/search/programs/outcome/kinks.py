"""Maxima at kinks, such as that of sqrt((x - m)^2), where Newton's method stalls."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from algestim.algebra.numbers.rationals import rational
from algestim.data.arrays import Floats
from algestim.search.evidence import proof_gap
from algestim.search.information import chart_information
from algestim.search.local.ascent import climb
from algestim.search.local.modes import Mode
from algestim.search.programs import formula as f
from algestim.search.programs.formula import Atom, Formula, Kind, Power, Sign
from algestim.search.programs.objective import SOFT, SOFTNESS, FormulaObjective, RegionObjective
from algestim.search.programs.outcome.ends import CLEARLY, are_apart, end_at, is_free, is_sharp
from algestim.search.programs.walls import Walls

LADDER = 2.0 ** np.arange(-60, 60)  # distances, for a coordinate whose size is unknown
_BLURS = LADDER[::-4] ** 2
_SLIGHT, _STAGES = 1e-4, 4  # what a profile's blur may cost in height, and the wider blurs that lead up to it
_KEPT = 11  # climbs that go on from one blur to the next
_RIVALS = 4  # the highest ends, from which they begin
_SUDDEN = 1e3  # times the noise: no smooth or sloping fall grows so much as the distance doubles
_OFF_KINK = 1e-13  # of a coordinate: on the kink itself, the slope may come out as zero


def top_at_kinks(
    objective: RegionObjective, walls: Walls | None, best: Mode, modes: list[Mode]
) -> Mode | None:
    """The maximum, which may lie on a level piece, if a kink holds the best end or hides a higher one."""
    if objective.is_projected or not has_kinks(objective.formula):
        return None
    is_held = not best.settled or is_at_kink(objective, best.point)
    points = np.array([best.point, *(mode.point for mode in modes[:_RIVALS])])
    points = _past_kinks(objective, points) if is_held or not is_sharp(objective, walls, best) else points[:1]
    top = end_at(objective, points[0], best.sizes, best.reached)
    if best.escape is not None and are_apart(top.point, best):
        return None
    heights = np.minimum(objective.values(points), objective.values((points + top.point) / 2))
    level = [x for x in points[heights > top.value - proof_gap(top.value)] if are_apart(x, top)]
    if (other := level[0] if level else _flat_piece(objective, top.point)) is not None:
        return replace(top, ridge=objective.params(other[None])[0] - top.params)
    return top if is_held or top.value >= best.value + CLEARLY * objective.noise else None


@np.errstate(all="ignore")
def is_at_kink(objective: RegionObjective, top: Floats) -> bool:
    """Whether the slope is far from zero just beside a maximum."""
    beside = top * (1 + _OFF_KINK * is_free(objective, top))
    return has_kinks(objective.formula) and chart_information(objective, beside) is None


def has_kinks(formula: Formula) -> bool:
    parts = [formula, *(atom.argument for atom in f.all_atoms([formula]))]
    return any(_is_kink(*factor) for part in parts for monomial in part.terms for factor in monomial)


def _is_kink(atom: Atom, power: Power) -> bool:
    """A root of what can fall to zero but not below, as a square can."""
    return bool(atom.inputs) and atom.sign is Sign.NOT_NEGATIVE and power.denominator > 1


def _blurred(formula: Formula) -> Formula:
    """With `SOFT` added under the root of each kink, and fixed in the barriers."""

    def factor(atom: Atom, power: Power) -> Formula:
        if atom == SOFT.as_atom():
            return f.number(rational(SOFTNESS)) ** power
        inner = atom if atom.kind is Kind.INPUT else f.call(atom.kind, _blurred(atom.argument))
        return (f.product({inner: 1}) + SOFT) ** power if _is_kink(atom, power) else f.product({inner: power})

    return formula.rebuilt(factor)


@np.errstate(all="ignore")
def rounded_off(chart: FormulaObjective, point: Floats) -> FormulaObjective:
    """The chart with kinks so slightly rounded that the height at `point` hardly changes."""
    smooth = FormulaObjective(_blurred(chart.written), chart.region, chart.reported)
    stages, height = list(map(smooth.softened, _BLURS)), chart.values(point[None])[0]
    changes = np.abs([stage.values(point[None])[0] - height for stage in stages])
    last = int((changes < _SLIGHT).argmax())
    stages[last].softer = tuple(stages[max(0, last - _STAGES) : last])
    return stages[last] if changes[last] < _SLIGHT else chart


def _past_kinks(objective: RegionObjective, starts: Floats) -> Floats:
    """The best ends, highest first, of climbs on which the kinks are rounded off less and less.

    The starts join them at each stage, since the right blur to begin with depends on the data's units.
    """
    smooth, points = FormulaObjective(_blurred(objective.written), objective.region), starts[:0]
    for blur in _BLURS:
        points = climb(smooth.softened(blur), np.vstack([points, starts]), most_steps=20).points
        points = points[np.argsort(-objective.values(points), kind="stable")[:_KEPT]]
    return points


def _flat_piece(objective: RegionObjective, point: Floats) -> Floats | None:
    """Another point, up to which the formula is level along an axis, as between two medians."""
    height = objective.values(point[None])[0]
    noise = CLEARLY * (objective.noise + objective.rounding(point[None])[0])
    for axis in np.vstack([np.eye(len(point)), -np.eye(len(point))]):
        points = np.clip(point + np.outer(LADDER, axis), objective.lower, objective.upper)
        falls = height - objective.values(points)
        first = int((np.abs(falls) > noise).argmax())
        if (
            first
            and proof_gap(height) + _SUDDEN * noise < falls[first] < np.inf
            and (points[first - 1] != point).any()
        ):
            return np.asarray(points[first - 1])
    return None
