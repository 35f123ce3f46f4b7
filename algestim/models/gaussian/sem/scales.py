"""The scale and the sign of a factor, which the covariance matrix does not see.

A model sets a factor's scale by fixing the loading of one indicator, its marker. That puts the points where
the marker's loading vanishes at infinity, and a climb cannot pass them. So the search frees the marker and
sets the scale otherwise: by a unit variance or, where that variance may be zero, by the loadings' length.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats
from algestim.models.gaussian.sem.pattern import FIXED, Integers, Mask, Pattern, components

VANISHING = 1e-9  # a loading, in standard units


class Rescaling(NamedTuple):
    """Multiplying some factors by c multiplies each entry by c to its power."""

    powers: Integers
    entry: int  # the marker; for a change of sign, the loading that is kept positive


class Scales:
    """`pattern` is the model with free markers. Each of the `spheres` lists loadings of a fixed length."""

    def __init__(self, model: Pattern) -> None:
        self._model = self.pattern = model
        self.spheres: list[list[int]] = []
        self.markers: list[Rescaling] = []
        waiting = _groups(model)
        self.signs = [sign for members in waiting if (sign := _sign_change(model, members))]
        # A factor that is the marker of another has to wait until that marker is free.
        while len(left := [members for members in waiting if not self._free(members)]) < len(waiting):
            waiting = left

    def _free(self, members: Mask) -> bool:
        pattern = self.pattern
        powers = _powers(pattern, members)
        markers = ~pattern.is_free & pattern.is_present & (powers != 0)
        loadings = pattern.is_free & pattern.is_loading & (powers == -1)
        if not (
            markers.any() and (powers[markers] == -1).all() and loadings.any() and _alike(pattern, powers)
        ):
            return False
        parameters, coefficients = pattern.parameters.copy(), pattern.coefficients.copy()
        first = int(markers.argmax())
        parameters[markers] = len(self._model.first_entries) + len(self.markers)
        coefficients[markers] /= coefficients[first]
        if (variance := _exogenous_variance(pattern, members)) is None:
            self.spheres.append(list(dict.fromkeys(parameters[markers | loadings].tolist())))
        else:
            parameters[parameters == variance] = FIXED
        self.pattern = replace(pattern, parameters=parameters, coefficients=coefficients)
        self.markers.append(Rescaling(powers, first))
        return True

    def restore(self, entries: Floats) -> Floats:
        """Rows of entries in the model's own scales, with the first loading positive where signs are free."""
        for powers, marker in reversed(self.markers):
            # A marker that vanishes gets one tiny value, or rounding would make one mode look like many.
            outgoing = entries[:, powers == -1]
            tiny = np.copysign(
                VANISHING / 100, outgoing[range(len(entries)), np.abs(outgoing).argmax(axis=1)]
            )
            loadings = np.where(np.abs(entries[:, marker]) < VANISHING, tiny, entries[:, marker])
            entries = entries * (loadings[:, None] / self._model.coefficients[marker]) ** powers
            entries[:, marker] = self._model.coefficients[marker]
        for _ in self.signs:  # a factor's sign also changes its loading on a higher one
            for powers, first in self.signs:
                entries = np.where((entries[:, [first]] < 0) & (powers % 2 == 1), -entries, entries)
        return entries

    def aligned(self, entries: Floats, reference: Floats) -> Floats:
        """The entries with the free signs chosen so that the loadings agree with those of `reference`."""
        for _ in self.signs:
            for powers, _ in self.signs:
                if (entries * reference)[powers == -1].sum() < 0:
                    entries = np.where(powers % 2 == 1, -entries, entries)
        return entries


def _powers(pattern: Pattern, members: Mask) -> Integers:
    return np.asarray(members[pattern.rows] + np.where(pattern.is_path, -1, 1) * members[pattern.columns])


def _alike(pattern: Pattern, values: Integers) -> bool:
    """Whether entries that share a parameter have equal values."""
    pairs = set(
        zip(pattern.parameters[pattern.is_free].tolist(), values[pattern.is_free].tolist(), strict=True)
    )
    return len(pairs) == len(dict(pairs))


def _groups(pattern: Pattern) -> list[Mask]:
    """Sets of factors that labels force to change scale together."""
    neighbours: dict[int, set[int]] = {factor: set() for factor in range(pattern.observed, pattern.size)}
    entries = np.flatnonzero(pattern.is_free)
    firsts = pattern.first_entries[pattern.parameters[entries]]
    for ends in (pattern.rows, pattern.columns):
        for one, other in zip(ends[entries].tolist(), ends[firsts].tolist(), strict=True):
            if one in neighbours and other in neighbours:
                neighbours[one].add(other)
                neighbours[other].add(one)
    return [np.bincount(part, minlength=pattern.size) > 0 for part in components(neighbours)]


def _sign_change(pattern: Pattern, members: Mask) -> Rescaling | None:
    powers = _powers(pattern, members)
    changing = pattern.is_present & (powers % 2 == 1)
    loadings = changing & pattern.is_loading & (powers == -1)
    is_symmetry = pattern.is_free[changing].all() and _alike(pattern, powers % 2)
    return Rescaling(powers, int(loadings.argmax())) if is_symmetry and loadings.any() else None


def _exogenous_variance(pattern: Pattern, members: Mask) -> int | None:
    """The parameter for the variance of a factor that nothing predicts, if its correlations are all free."""
    eligible = members.copy()
    eligible[pattern.rows[pattern.is_path & pattern.is_present]] = False
    uses = np.bincount(pattern.parameters + 1)[pattern.parameters + 1]
    tied = ~pattern.is_path & ~pattern.is_variance & pattern.is_present & (~pattern.is_free | (uses > 1))
    for block in pattern.blocks:
        if block.has_fill or set(pattern.rows[tied].tolist()) & set(block.order):
            eligible[block.order] = False
    variances = pattern.parameters[pattern.is_variance & pattern.is_free & eligible[pattern.rows]]
    return int(variances[0]) if len(variances) else None
