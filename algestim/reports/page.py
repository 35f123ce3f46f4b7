"""A comparison as one HTML page. The template escapes every value, and the pictures are inline SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from algestim.reports.matching import Sighting

_MOST_ROWS = 1000
_MOST_DOTS = 2000
_MOST_PANELS = 12
_HALF = 110  # from the middle of a panel to the end of an axis, in the picture's units
_CROWDED = 50  # with a root this many times farther out than the median one, the axes turn logarithmic


@dataclass(frozen=True)
class Panel:
    """One unknown's complex plane: dots as (x, y, classes, tooltip), and ticks as (position, label)."""

    name: str
    logarithmic: bool
    dots: list[tuple[float, float, str, str]]
    real_ticks: list[tuple[float, str]]
    imaginary_ticks: list[tuple[float, str]]


def render(
    variables: Sequence[str],
    sightings: Sequence[Sighting],
    root_table: Callable[[Sequence[Sighting]], object],
    **context: object,
) -> str:
    """The page with these roots drawn and listed. `context` goes to the template as it is."""
    environment = Environment(
        loader=PackageLoader("algestim.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    # Whatever needs attention comes first, so that it survives the cut.
    sightings = sorted(sightings, key=lambda each: each.kind == "agreed")
    shown = variables[:_MOST_PANELS] if sightings else ()
    return environment.get_template("comparison.html").render(
        context,
        root_table=root_table(sightings[:_MOST_ROWS]),
        panels=[_panel(name, column, sightings[:_MOST_DOTS]) for column, name in enumerate(shown)],
        most_dots=_MOST_DOTS,
    )


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, complex):
        return f"{value.real + 0.0:.7g}" + (f" {value.imag:+.7g}i" if value.imag else "")
    if isinstance(value, float):
        return f"{value:.7g}"
    return "" if value is None else str(value)


def _panel(name: str, column: int, sightings: Sequence[Sighting]) -> Panel:
    values = np.array([each.point[column] for each in sightings])
    sizes = np.abs(values[values != 0])
    typical = float(np.median(sizes)) if len(sizes) else 1.0
    logarithmic = bool(len(sizes) and sizes.max() > _CROWDED * typical)
    centre = 0.0 if logarithmic else (values.real.min() + values.real.max()) / 2

    def squeeze(x: float) -> float:
        return math.asinh(x / typical) if logarithmic else x

    farthest = float(max(np.abs(values.real - centre).max(), np.abs(values.imag).max()))
    reach = 1.1 * max(farthest, 1e-3 * abs(centre)) or 1.0

    def place(x: float) -> float:
        return round(_HALF * squeeze(x) / squeeze(reach), 1)

    def ticks(middle: float) -> list[tuple[float, str]]:
        decade = 10.0 ** math.floor(math.log10(0.8 * reach))
        step = max(m * decade for m in (1, 2, 5) if m == 1 or m * decade <= 0.8 * reach)
        marks = [step * (round(middle / step) + k) for k in range(-2, 3)]
        if logarithmic:
            marks = [-decade, 0, decade]
        return [(place(x - middle), f"{x:.5g}") for x in marks if abs(x - middle) <= reach]

    dots = [
        (
            place(z.real - centre),
            -place(z.imag),
            each.kind + (" real" if each.is_real else ""),
            f"{_cell(complex(z))}: {each.kind}; found by {', '.join(each.found_by)}",
        )
        for z, each in zip(values, sightings, strict=True)
    ]
    return Panel(name, logarithmic, dots[::-1], ticks(centre), ticks(0.0))
