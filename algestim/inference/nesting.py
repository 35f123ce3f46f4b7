"""Where a smaller model lies in a larger one, which decides the null law of their likelihood ratio."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.search.evidence import proof_gap
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.inference.maximum import Maximum


class Nesting(NamedTuple):
    edges: int  # how many parameters the smaller model puts on an edge of their range
    is_identified: bool = True  # false if it leaves a parameter without effect

    @property
    def is_regular(self) -> bool:
        """Whether a χ² law or an equal mixture of two applies."""
        return self.edges < 2 and self.is_identified


def not_nested(cause: str) -> InputError:
    return InputError(
        f"The smaller model is not a special case of the larger: {cause}. Compare them by `aic` or `bic`."
    )


def find_nesting(larger: Maximum, smaller: Maximum) -> Nesting | None:
    """None if it is not known. A model that can tell raises `not_nested` in its `edges_within`."""
    if (edges := larger.model.edges_within(smaller)) is not None:
        return Nesting(edges)
    if smaller.has_estimate and set(smaller.names) <= set(larger.names):
        return _by_names(larger, smaller)
    return None


def _by_names(larger: Maximum, smaller: Maximum) -> Nesting | None:
    """Look for values of the dropped parameters at which the larger model has the smaller's likelihood."""
    estimate = dict(zip(smaller.names, smaller.values, strict=True))
    dropped = np.array([name not in estimate for name in larger.names])
    kept = np.array([estimate.get(name, 0.0) for name in larger.names])
    low, high = larger.ranges.T

    def is_the_smaller_fit(params: Floats) -> bool:
        with np.errstate(all="ignore"):
            return abs(larger.model.loglik(params) - smaller.llf) <= proof_gap(smaller.llf)

    # A parameter is usually dropped by holding it at zero, at one, or at the upper end of its range.
    zeros = np.clip(0, low, high)
    choices = zeros, np.clip(1, low, high), np.where(np.isfinite(high), high, zeros)
    nulls = [null for held in choices if is_the_smaller_fit(null := np.where(dropped, held, kept))]
    if larger.has_estimate and dropped.sum() > 1:
        # In a + b·exp(-c·x), holding b gives the smaller model whatever c is.
        elsewhere, places = np.where(dropped, _off_the_estimate(larger), kept), np.arange(len(kept))
        for k in np.flatnonzero(dropped):
            trials = [np.where(places == k, held, elsewhere) for held in choices]
            trials += [np.where(places == k, elsewhere, null) for null in nulls[:1]]
            if any(map(is_the_smaller_fit, np.unique(trials, axis=0))):
                return Nesting(0, is_identified=False)
    return Nesting(int((dropped & ((nulls[0] == low) | (nulls[0] == high))).sum())) if nulls else None


def _off_the_estimate(fit: Maximum) -> Floats:
    """For each parameter, a value in its range that is plainly not zero, in the parameter's own units."""
    values, (low, high) = fit.values, fit.ranges.T
    errors = np.where(fit.standard_errors > 0, fit.standard_errors, 1 + np.abs(values))
    moved = values + np.where(values < 0, -errors, errors)
    inside = np.where(np.isfinite(high - low), 0.6 * np.nan_to_num(low) + 0.4 * np.nan_to_num(high), values)
    return np.where((moved > low) & (moved < high), moved, inside)
