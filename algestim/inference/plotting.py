"""The picture of a fit: a profile likelihood with the critical points."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.fit_summary import differences
from algestim.inference.profiles.intervals import profiler_at
from algestim.inference.summary import printable
from algestim.roots.options import Settings
from algestim.runtime.extras import pyplot
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from algestim.inference.maximum import Maximum
    from algestim.inference.profiles.sets import Pieces

_MODES_FOLLOWED = 6
_MARKERS = {
    "maximum": ("^", "#0072B2"),
    "saddle": ("o", "#999999"),
    "minimum": ("v", "#999999"),
    "degenerate": ("D", "#CC79A7"),
    "boundary": ("s", "#009E73"),
}


def plot_fit(
    fit: Maximum, conf_set: Callable[[int, float], Pieces], parameter: str | int | None, alpha: float, ax: Any
) -> Any:
    best, names = fit.best, fit.model.names
    points = [(point, kind) for point, kind in fit.listing if point.admissible and not point.mirror]
    index = _most_telling(fit) if parameter is None else fit.position(parameter)
    # The view is that of the highest modes. Other points show where they fall into it.
    modes = [mode for mode in fit.mode_list[:_MODES_FOLLOWED] if np.isfinite(mode.params[index])]
    places = np.array([mode.params[index] for mode in modes])
    profilers = [profiler for mode in modes if (profiler := profiler_at(fit, mode))]
    pieces = conf_set(index, alpha) if profiler_at(fit, best) else []
    values = _range(places, np.ravel(pieces), fit.standard_errors[index], fit.ranges[index])
    if profilers:
        with Settings.read(fit.options).work() as work:
            curve = np.fmax.reduce([profiler.curve(index, values, work) for profiler in profilers])
    else:
        curve = fit.llf - ((values - best.params[index]) / fit.standard_errors[index]) ** 2 / 2

    marked = [
        (point, "boundary" if point.face and kind is Kind.MAXIMUM else kind)
        for point, kind in points
        if values[0] <= point.params[index] <= values[-1] and (kind is Kind.MAXIMUM or not point.face)
    ]
    if ax is None:
        ax = pyplot().subplots(figsize=(7, 4.2), layout="constrained")[1]
    ax.plot(values, np.where(np.isfinite(curve), curve, np.nan), color="#333333", linewidth=1.3)
    for place, (low, high) in enumerate(np.clip(pieces, values[0], values[-1])):
        label = None if place else f"{100 * (1 - alpha):g}% confidence set"
        ax.axvspan(low, high, color="#0072B2", alpha=0.1, linewidth=0, label=label)
    for label, (marker, color) in _MARKERS.items():
        chosen = [point for point, kind in marked if kind == label]
        if chosen:
            where = [point.params[index] for point in chosen], [point.loglik for point in chosen]
            ax.scatter(*where, marker=marker, color=color, label=label, zorder=3)
    ax.scatter(best.params[index], best.loglik, 220, "#D55E00", marker="*", label="estimate", zorder=4)
    # The likelihood plunges near the edge of the region, which would flatten all that matters.
    between = curve[np.isfinite(curve) & (values >= places.min()) & (values <= places.max())]
    depth = max(best.loglik - modes[-1].loglik, 2.5)
    depth = max(depth, min(best.loglik - between.min(initial=best.loglik), 4 * depth))
    lowest = curve[np.isfinite(curve)].min(initial=modes[-1].loglik)
    depth = min(1.5 * depth, 1.1 * (best.loglik - lowest)) or 1.0
    ax.set_ylim(best.loglik - depth, best.loglik + 0.1 * depth)
    ax.locator_params(axis="x", nbins=6)
    ax.set_xlabel(printable(names[index]), parse_math=False)
    prefix = "normal approximation to the " if not profilers else "profile " * (len(names) > 1)
    ax.set_ylabel(f"{prefix}log-likelihood")
    ax.set_title(fit.model.title, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(fontsize="small", markerscale=0.7)
    return ax.figure


def _most_telling(fit: Maximum) -> int:
    """The first parameter that puts the estimate nearly as far from its best rival as any does."""
    distances = differences(fit, fit.mode_list[:2])
    if not distances.any():  # with no rival, the first one that is off the boundary
        return int(np.argmax(fit.standard_errors > 0))
    return int(np.argmax(distances >= 0.5 * distances.max()))


def _range(places: Floats, limits: Floats, error: float, allowed: Floats) -> Floats:
    """An even grid over the points and the finite limits. It includes them, so that narrow peaks show."""
    shown = np.r_[places, limits[np.isfinite(limits)]]
    margin = 0.15 * np.ptp(shown) or np.nan_to_num(3 * error) or 0.5 * abs(places[0]) or 1.0
    low, high = np.clip([shown.min() - margin, shown.max() + margin], *allowed)
    return np.union1d(np.linspace(low, high, 600), shown)
