"""The roots of data sets that were solved one at a time, in the arrays that `ManyRoots` has for a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from algestim.roots.result import Roots

MANY = 200  # data sets, from which tracking paths beats exact isolation in one unknown


class StackedRoots:
    def __init__(self, each: Sequence[Roots], unknowns: int) -> None:
        def stacked(column: str, *width: int, kind: type) -> Any:
            return np.concatenate([np.empty((0, *width), kind), *(getattr(roots, column) for roots in each)])

        self._each = each
        self.points, self.radii = (
            stacked("points", unknowns, kind=complex),
            stacked("radii", unknowns, kind=float),
        )
        self.is_real, self.certified = stacked("is_real", kind=bool), stacked("certified", kind=bool)
        self.multiplicities = stacked("multiplicities", kind=int)
        self.owner = np.repeat(np.arange(len(each)), np.array([len(roots) for roots in each], int))
        self.completeness = [roots.completeness for roots in each]

    @property
    def curves_in_place_of_roots(self) -> list[bool]:
        return [roots.positive_dimensional for roots in self._each]

    def __getitem__(self, row: int) -> Roots:
        return self._each[row]

    def enclosure(self, row: int, index: int) -> tuple[Any, ...]:
        return self._each[row].enclosure(index)
