"""The inequalities that admissible parameters meet."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array, Formulas
from algestim.algebra.text.reading import Condition, as_list, read_conditions
from algestim_bridges.errors import InputError

_UNCERTIFIED_ERROR = 1e-8  # of a root with no certificate, relative to its largest coordinate


def read_inequalities(where: Any, names: Sequence[str]) -> list[Condition]:
    conditions = [condition for source in as_list(where) for condition in read_conditions(source, names)]
    for condition in conditions:
        if condition.relation == "=":
            raise InputError(f"`where` takes inequalities, not {condition}. Build it into the model instead.")
    return conditions


class Domain:
    def __init__(self, conditions: Iterable[Condition], names: Sequence[str]) -> None:
        self.conditions = list(dict.fromkeys(conditions))
        self._values = Formulas([condition.expression for condition in self.conditions], names)

    @property
    def aside(self) -> str:
        """The conditions in parentheses, to follow the word "domain" in a message."""
        return f" ({', '.join(map(str, self.conditions))})" if self.conditions else ""

    def contains(self, points: Array, radii: Array | None = None) -> Array:
        """Which points meet every condition. One within `radii` of an edge counts as on that edge."""
        values = self._values(points)
        doubt = np.zeros_like(values)
        if radii is not None:
            guess = _UNCERTIFIED_ERROR * abs(points).max(axis=1, keepdims=True)
            errors = np.where(np.isfinite(radii), np.maximum(radii, 4 * np.spacing(abs(points))), guess)
            for axis in np.eye(points.shape[1]):
                doubt += 2 * abs(self._values(points + axis * errors) - values)
        inside = np.ones(len(points), bool)
        for condition, value, margin in zip(self.conditions, values.T, doubt.T, strict=True):
            if condition.relation == ">=":
                inside &= value >= -margin
            else:
                inside &= (value if condition.relation == ">" else abs(value)) > margin
        return inside
