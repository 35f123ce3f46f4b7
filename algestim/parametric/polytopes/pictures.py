"""Pictures of a polytope and of its plane of weights. Numbers in them are positions in `vertices`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.parametric.exact import as_float
from algestim.parametric.polytopes.slices import Corner, Plane
from algestim.runtime.extras import pyplot
from algestim_bridges.errors import InputError

Neighbours = Callable[[int], list[int]]  # the vertices that edges join to a vertex

_MOST_LABELS = 40
_LEAST_LABELLED_AREA = 0.002  # as a share of the picture
_INK = "#23395b"


def draw_polygon(
    points: Floats,
    labels: Sequence[str],
    neighbours: Neighbours,
    ax: Any,
    *,
    dimension: int,
    is_bounded: bool,
) -> Any:
    """`points` are the vertices in the two features that `labels` names."""
    ax = _canvas(ax, *labels)
    from matplotlib.collections import LineCollection
    from matplotlib.ticker import MaxNLocator

    edges = [points[[i, j]] for i in range(len(points)) for j in neighbours(i) if i < j]
    few = len(points) <= _MOST_LABELS
    if dimension == 2 and is_bounded:
        offsets = points - points.mean(axis=0)
        ax.fill(*points[np.argsort(np.arctan2(*offsets.T))].T, color=_INK, alpha=0.12, linewidth=0)
    ax.add_collection(LineCollection(edges, colors=_INK, linewidths=1.2 if few else 0.4))
    ax.scatter(*points.T, s=22 if few else 4, color=_INK, zorder=3)
    for point in np.unique(points, axis=0) if few else []:
        here = np.flatnonzero((points == point).all(axis=1))
        # The label goes on the side away from the edges.
        edges_here = (point - points[neighbours(here[0])]) / (np.ptp(points, axis=0) + 1)
        away = _unit(edges_here).sum(axis=0)
        offset = 9 * _unit(away if abs(away).max() > 0.01 else np.ones(2))
        ax.annotate(
            ", ".join(map(str, here)),
            point,
            offset,
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=9,
        )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(nbins="auto", integer=True))
    ax.margins(0.08)
    ax.set_title(f"{len(points)} vertices" + ", projected" * (dimension > 2))
    return ax.figure


def draw_regions(
    plane: Plane, exact: Mapping[int, list[Corner]], features: Sequence[str], neighbours: Neighbours, ax: Any
) -> Any:
    regions = {
        index: np.array([list(map(as_float, corner)) for corner in corners])
        for index, corners in exact.items()
    }
    if not regions:
        raise InputError(
            "This part of the plane lies outside the envelope's cone. Change `limits`, or the fixed weights."
        )
    ax = _canvas(ax, *(f"weight of {features[axis]}" for axis in (plane.x, plane.y)))
    from matplotlib import colormaps
    from matplotlib.collections import PolyCollection

    palette = colormaps["Set3"]
    colours: dict[int, int] = {}
    for turn, index in enumerate(regions):
        taken = {colours.get(other) for other in neighbours(index)}
        choices = [(turn + step) % palette.N for step in range(palette.N)]
        colours[index] = next((colour for colour in choices if colour not in taken), choices[0])
    faces = [palette(colour) for colour in colours.values()]
    ax.add_collection(
        PolyCollection(list(regions.values()), facecolors=faces, edgecolors=_INK, linewidths=0.4)
    )
    corners = np.concatenate(list(regions.values()))
    low, high = corners.min(axis=0), corners.max(axis=0)
    for index, region in regions.items():
        following = np.roll(region, -1, axis=0)
        areas = (region[:, 0] * following[:, 1] - region[:, 1] * following[:, 0]) / 2
        if areas.sum() > _LEAST_LABELLED_AREA * np.prod(high - low):
            centre = areas @ (region + following) / (3 * areas.sum())
            ax.text(*centre, str(index), ha="center", va="center", fontsize=9)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    held = ", ".join(f"{features[axis]} = {as_float(value):g}" for axis, value in plane.fixed.items())
    ax.set_title("Winning vertex" + f" at {held}" * bool(held), parse_math=False, wrap=True)
    return ax.figure


def _unit(vectors: Any) -> Any:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _canvas(ax: Any, x: str, y: str) -> Any:
    if ax is None:
        _, ax = pyplot().subplots(figsize=(5.5, 4.5), layout="constrained")
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax
