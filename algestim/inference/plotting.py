"""The picture of a fit: a profile likelihood with the critical points."""

from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.fit import Fit
from algestim.inference.summary import printable
from algestim.runtime.extras import pyplot
from algestim.search.candidates import Candidate
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

_MARKERS = {
    "maximum": ("^", "#0072B2"),
    "saddle": ("o", "#999999"),
    "minimum": ("v", "#999999"),
    "degenerate": ("D", "#CC79A7"),
    "boundary": ("s", "#009E73"),
}


def plot_fit(fit: Fit, parameter: str | int | None, ax: Any) -> Any:
    best, names = fit.best, fit.model.names
    points = [(point, kind) for point, kind in fit.listing if point.admissible and not point.mirror]
    index = (
        _most_telling(fit, [point for point, _ in points]) if parameter is None else _index(names, parameter)
    )
    places = np.array([point.params[index] for point, _ in points])
    values = _range(places, fit.standard_errors[index])
    starts = [best.params] + [p.params for p, kind in points if kind is Kind.MAXIMUM and p is not best]
    curve = fit.model.profile(index, values, starts)

    if ax is None:
        ax = pyplot().subplots(figsize=(7, 4.2), layout="constrained")[1]
    ax.plot(values, np.where(np.isfinite(curve), curve, np.nan), color="#333333", linewidth=1.3)
    for label, (marker, color) in _MARKERS.items():
        chosen = [point for point, kind in points if ("boundary" if point.face else kind) == label]
        if chosen:
            where = [point.params[index] for point in chosen], [point.loglik for point in chosen]
            ax.scatter(*where, marker=marker, color=color, label=label, zorder=3)
    ax.scatter(best.params[index], best.loglik, 220, "#D55E00", marker="*", label="estimate", zorder=4)
    # The likelihood plunges near the edge of the region, which would flatten all that matters.
    depth = max(best.loglik - min(point.loglik for point, _ in points), 2.5)
    lowest = curve[np.isfinite(curve)].min(initial=min(point.loglik for point, _ in points))
    depth = min(1.5 * depth, 1.1 * (best.loglik - lowest)) or 1.0
    ax.set_ylim(best.loglik - depth, best.loglik + 0.1 * depth)
    ax.locator_params(axis="x", nbins=6)
    ax.set_xlabel(printable(names[index]), parse_math=False)
    ax.set_ylabel("log-likelihood" if len(names) == 1 else "profile log-likelihood")
    ax.set_title(fit.model.title, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(fontsize="small", markerscale=0.7)
    return ax.figure


def _most_telling(fit: Fit, points: list[Candidate]) -> int:
    """The first parameter that puts the estimate nearly as far from its best rival as any does."""
    rivals = [point for point in points if point is not fit.best and fit.kind_of(point) is Kind.MAXIMUM]
    if not rivals:
        return 0
    leading = slice(fit.model.mean_count or None)
    gaps = np.abs(rivals[0].params - fit.best.params)[leading]
    distances = np.nan_to_num(gaps / fit.standard_errors[leading])
    return int(np.argmax(distances >= 0.5 * distances.max()))


def _index(names: tuple[str, ...], parameter: str | int) -> int:
    if parameter in names:
        return names.index(parameter)
    if isinstance(parameter, int) and 0 <= parameter < len(names):
        return parameter
    raise InputError(f"There is no parameter {parameter!r}. The parameters are: {', '.join(names)}.")


def _range(places: Floats, error: float) -> Floats:
    """An even grid around the points, which includes them so that narrow peaks are drawn in full."""
    margin = np.fmax(0.15 * np.ptp(places), 3 * error) or 0.5 * abs(places[0]) or 1.0
    return np.union1d(np.linspace(places.min() - margin, places.max() + margin, 600), places)
