"""Pictures of one test, and of simulations."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from algestim.constraints.method import Method
from algestim.data.arrays import Floats
from algestim.runtime.extras import pyplot
from algestim_bridges.errors import InputError

_COLOURS = {"incomplete": "#0072B2", "blocks": "#009E73", "plug-in": "#E69F00", "likelihood-ratio": "#CC79A7"}
_FAILS, _HOLDS, _GUIDE = "#D55E00", "#9DB8CC", "#555555"
_LABEL_WIDTH = 64
_MOST_BARS = 100


def plot_test(
    title: str, scores: Floats, maxima: Floats, worst: Mapping[str, list[Any]], critical: float, alpha: float
) -> Any:
    """The largest score among its bootstrap draws `maxima`, and bars for the `worst` constraints."""
    if len(worst["t"]) > _MOST_BARS:
        raise InputError(f"The plot shows at most {_MOST_BARS} constraints. Lower `top`.")
    heights = [2.0, 0.6 + 0.32 * len(worst["t"])]
    figure, (above, below) = pyplot().subplots(
        2, sharex=True, figsize=(9, sum(heights) + 1), height_ratios=heights, layout="constrained"
    )
    above.hist(maxima, bins=40, color=_HOLDS, label="bootstrap draws")
    above.axvline(scores.max(), color=_FAILS, label=f"statistic {scores.max():.2f}")
    above.set(title=title, yticks=[])
    scores = np.nan_to_num(scores[worst["index"]], neginf=0)
    below.barh(range(len(scores)), scores, color=[_FAILS if p <= alpha else _HOLDS for p in worst["pvalue"]])
    labels = [
        textwrap.fill(text, _LABEL_WIDTH, max_lines=2, placeholder=" …") for text in worst["constraint"]
    ]
    below.set_yticks(range(len(scores)), labels, fontsize=8, parse_math=False, usetex=False)
    below.invert_yaxis()
    below.set_xlabel("standard errors by which the constraint is violated")
    if np.isfinite(critical):
        for axes in (above, below):
            axes.axvline(critical, color=_GUIDE, linestyle="--", label=f"critical value at {alpha:g}")
    above.legend(frameon=False, loc="center right", bbox_to_anchor=(0, 0.5))
    return figure


def plot_size(methods: Sequence[Method], pvalues: Floats, axes: Any) -> Any:
    axes = _axes(axes)
    levels = np.linspace(0, 1, 201)
    axes.plot([0, 1], [0, 1], color=_GUIDE, linestyle="--", linewidth=1)
    for style, own in zip(_styles(methods), pvalues, strict=True):
        axes.plot(levels, np.searchsorted(np.sort(own), levels, side="right") / len(own), **style)
    return _finish(axes, "level", "rejection rate")


def plot_power(
    methods: Sequence[Method], effects: Sequence[float], pvalues: Floats, alpha: float, axes: Any
) -> Any:
    axes = _axes(axes)
    order = np.argsort(effects)
    rates = (pvalues[order] <= alpha).mean(axis=2)
    errors = 2 * np.sqrt(rates * (1 - rates) / pvalues.shape[2])
    axes.axhline(alpha, color=_GUIDE, linestyle="--", linewidth=1)
    for style, rate, error in zip(_styles(methods), rates.T, errors.T, strict=True):
        axes.errorbar(np.sort(effects), rate, error, marker="o", markersize=4, **style)
    return _finish(axes, "effect", f"rejection rate at level {alpha:g}")


def plot_pvalues(methods: Sequence[Method], pvalues: Floats, axes: Any) -> Any:
    axes = _axes(axes)
    axes.axhline(1, color=_GUIDE, linestyle="--", linewidth=1)
    for style, own in zip(_styles(methods), pvalues, strict=True):
        axes.hist(own, bins=10, range=(0, 1), density=True, histtype="step", linewidth=1.5, **style)
    return _finish(axes, "p-value", "density")


def _axes(given: Any) -> Any:
    return pyplot().subplots(figsize=(5.5, 4), layout="constrained")[1] if given is None else given


def _styles(methods: Sequence[Method]) -> list[dict[str, str]]:
    return [{"label": method.title, "color": _COLOURS[method.value]} for method in methods]


def _finish(axes: Any, across: str, up: str) -> Any:
    axes.set(xlabel=across, ylabel=up)
    axes.legend(frameon=False, fontsize=8)
    return axes.figure
