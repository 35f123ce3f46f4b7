"""The results of a search that finds no single maximum, each with its reason in the user's parameters."""

import math

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.algebraic.form.charts import Chart
from algestim.search.algebraic.limits import Limit
from algestim.search.algebraic.points import Point, Setting
from algestim.search.algebraic.shape import midpoints
from algestim.search.candidates import Search, no_maximum, not_identified
from algestim.search.evidence import Rigour


def along_line(setting: Setting, line: Chart, limit: Limit, rigour: Rigour) -> Search:
    """The supremum is a limit along a line, at a pole or at infinity."""
    chart = setting.chart.then(line)
    steps = chart.affine[0][:, 0] * limit.side
    if isinstance(limit.place, float):
        place = np.where(steps == 0, chart.affine[1], np.copysign(math.inf, steps))
    else:
        place = midpoints(chart.carry([limit.place]))
    does = "grows without bound" if limit.value is None else "approaches its supremum only"
    return no_maximum(
        f"The likelihood {does} as the parameters tend to {_spell(setting, place)}.",
        supremum=math.inf if limit.value is None else setting.scale.loglik(limit.value),
        direction=_direction(setting, steps),
        rigour=rigour,
    )


def on_open_edge(point: Point, rigour: Rigour) -> Search:
    return no_maximum(
        f"The likelihood is highest at {_spell(point.setting, point.params)}, on the edge "
        f"{point.label}, which a condition with <, > or != leaves out. Allow equality to take it in.",
        supremum=float(point.loglik),
        rigour=rigour if point.sure and point.is_smooth else min(rigour, Rigour.FLOATING_POINT),
    )


def above_critical_points(point: Point, origin: Floats, rigour: Rigour) -> Search:
    """A maximum would be a critical point of a face, so a point above them all shows there is none."""
    return no_maximum(
        f"The likelihood rises towards infinity or an open edge: it reaches {float(point.loglik):.8g}, "
        f"above every critical point, at {_spell(point.setting, point.params)}.",
        supremum=math.nan,
        direction=_direction(point.setting, point.params - origin),
        rigour=rigour,
    )


def on_ridge(setting: Setting, params: Floats, loglik: float, tangent: Floats, rigour: Rigour) -> Search:
    direction = _direction(setting, tangent * np.sign(tangent[np.abs(tangent).argmax()]))
    return not_identified(
        f"The likelihood is highest along a whole curve, which leaves {_spell(setting, params)} "
        f"in the direction {_spell(setting, np.array(list(direction.values())))}. Add a constraint that "
        "picks one point.",
        supremum=loglik,
        direction=direction,
        rigour=rigour,
    )


def _direction(setting: Setting, steps: Floats) -> dict[str, float]:
    unit = steps / (np.abs(steps).max() or 1)
    return dict(zip(setting.names, (np.where(np.abs(unit) > 1e-12, unit, 0) + 0.0).tolist(), strict=True))


def _spell(setting: Setting, values: Floats) -> str:
    pairs = zip(setting.names, values, strict=True)
    return "(" + ", ".join(f"{name} = {value:.10g}" for name, value in pairs) + ")"
