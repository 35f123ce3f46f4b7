"""The order of the levels of a categorical variable."""

import re
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.labels import listed
from algestim_bridges.errors import AdvisedError

_NUMBER = r"-?\d+(?:\.\d+)?"
# Usual scales, each rising. Some of them happen to be in alphabetical order, and some against it.
_SCALES = (
    "no yes",
    "n y",
    "false true",
    "absent present",
    "negative neutral positive",
    "neg pos",
    "fail pass",
    "control treated treatment",
    "none mild moderate severe",
    "bad poor fair good excellent",
    "low medium high",
    "small medium large",
    "short long tall",
    "young old",
    "weak strong",
    "slow fast",
    "disagree neutral agree",
    "incorrect wrong correct right",
    "i ii iii iv v vi vii viii",
)
_UNORDERED = (["f", "m"], ["female", "male"], ["men", "women"])  # either order is as good


def is_categorical(values: Any) -> bool:
    """Whether it is a pandas Categorical, or a Series or index of that type."""
    return getattr(getattr(values, "dtype", None), "name", None) == "category"


def ordinal_positions(index: Any, what: str, *, sign_matters: bool = True) -> NDArray[np.intp]:
    """The positions that put one axis of a pandas table into rising order.

    Numbers, intervals and ordered categories have an order of their own. Text is taken as it stands, unless
    it stands in alphabetical order, which is where pandas puts it unasked. For two levels, a wrong order only
    changes a sign.
    """
    if is_categorical(index):
        if index.ordered:
            return np.argsort(index.codes, kind="stable")
        if index.categories.dtype.kind == "O" and not index.categories.is_monotonic_increasing:
            return np.argsort(index.codes, kind="stable")  # somebody chose the order of the categories
        index = index.astype(index.categories.dtype)
    labels = list(index)
    if index.nlevels == 1 and not any(isinstance(label, str) for label in labels):
        return np.asarray(index.argsort())
    labels = list(map(str, labels))
    if all(re.fullmatch(_NUMBER, label) for label in labels):
        return np.argsort(list(map(float, labels)), kind="stable")
    # Half of all pairs that people type are alphabetical. An axis that pandas tabulated has a name.
    is_doubtful = len(labels) > 2 or (sign_matters and (index.name is not None or _rises(labels[::-1])))
    if is_doubtful and is_alphabetical(labels):
        raise AdvisedError(
            f"{what} are in alphabetical order ({listed(labels)}), which may not be their own.",
            "State it with pd.Categorical(values, levels, ordered=True), or keep it with counts.to_numpy().",
            "List the labels from low to high with --order.",
        )
    return np.arange(len(labels))


def is_alphabetical(labels: list[str]) -> bool:
    """Whether labels are sorted as text, with nothing in them to show that this is their true order."""
    folded = [label.casefold() for label in labels]
    if (labels != sorted(labels) and folded != sorted(folded)) or folded in _UNORDERED or _rises(labels):
        return False
    if all(len(label) == 1 for label in labels):
        return any(ord(after) - ord(before) != 1 for before, after in pairwise(folded))
    numbers = [float(found[0]) for label in labels if (found := re.search(_NUMBER, label))]
    return len(numbers) < len(labels) or any(before >= after for before, after in pairwise(numbers))


def _rises(labels: list[str]) -> bool:
    """Whether the labels are levels of a usual scale, in its order."""
    folded = [label.casefold() for label in labels]
    return any(folded == [word for word in scale.split() if word in folded] for scale in _SCALES)
