"""The forest plot of a meta-analysis."""

from typing import Any

import numpy as np

from algestim.inference.summary import printable
from algestim.inference.wald import quantile
from algestim.runtime.extras import pyplot

_MOST_LABELS = 80
_STUDY, _FITTED = "#333333", "#D55E00"


def plot_forest(fit: Any, alpha: float, ax: Any) -> Any:
    """Without moderators there is one diamond, below the studies. With them each study has its own."""
    model, tau2, multiple = fit.model, fit.values[-1], quantile(alpha)
    places, weights = -np.arange(model.nobs), 1 / (model.variances + tau2)
    labels = [f"Study {k + 1}" for k in range(model.nobs)]
    if model.studies is not None and list(model.studies) != list(range(model.nobs)):
        labels = [printable(str(study)).replace("$", r"\$") for study in model.studies]
    if ax is None:
        height = 1.6 + 0.26 * min(model.nobs, _MOST_LABELS)
        ax = pyplot().subplots(figsize=(7, height), layout="constrained")[1]
    reach = multiple * np.sqrt(model.variances)
    ax.hlines(places, model.effects - reach, model.effects + reach, color=_STUDY, linewidth=1)
    areas = 80 * min(1, _MOST_LABELS / model.nobs) * weights / weights.max()
    ax.scatter(model.effects, places, areas, _STUDY, marker="s", zorder=3)

    means = model.matrix @ fit.values[:-1]
    widths = multiple * np.sqrt((model.matrix @ fit.covariance[:-1, :-1] * model.matrix).sum(axis=1))
    is_pooled = model.matrix.shape[1] == 1
    rows = np.array([-model.nobs - 0.5]) if is_pooled else places
    for row, mean, width in zip(rows, means, widths, strict=False):
        corners = mean + width * np.array([-1, 0, 1, 0]), row + np.array([0, 0.35, 0, -0.35])
        ax.fill(*corners, color=_FITTED, alpha=1 if is_pooled else 0.4, linewidth=0)
    shown = slice(None if model.nobs <= _MOST_LABELS else 0)
    ax.set_yticks([*places[shown], *rows[: int(is_pooled)]], labels[shown] + ["Pooled"] * is_pooled)
    ax.axvline(0, color="#999999", linewidth=0.8, linestyle=":")
    ax.set_xlabel(f"effect, with {100 * (1 - alpha):g}% interval")
    ax.set_title(f"τ² = {tau2:.3g}, I² = {fit.i2:.0%}", loc="left")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax.figure
