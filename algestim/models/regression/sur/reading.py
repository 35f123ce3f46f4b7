"""Users' responses and designs, paired by their labels."""

from typing import Any

import numpy as np

from algestim.data.arrays import Floats, Labels, table
from algestim.data.labels import is_frame, is_numbering, is_pandas, match_rows
from algestim_bridges.errors import InputError


def in_order(designs: list[Any], keys: Labels, labels: Labels) -> list[Any]:
    """Designs go with responses by their labels, if both have the like."""
    if not (labels and keys and set(labels) & set(keys)):
        return designs
    if set(labels) != set(keys):
        raise InputError(f"The responses are {list(labels)}, but the regressors are for {list(keys)}.")
    return [designs[keys.index(label)] for label in labels]


def match_equations(equations: list[list[Any]], what: str) -> list[list[Any]]:
    """The members of each equation, all with their rows in one order.

    The equations may be the groups of one long table, such as firms. A level of the index that only names the
    group is then dropped, and rising row numbers that no two groups share stand for positions.
    """
    labelled = [[member.index for member in members if is_pandas(member)] for members in equations]
    indexes = [own[0] for own in labelled if own]
    if len(indexes) > 1 and len(set().union(*indexes)) == sum(map(len, indexes)):
        equations = [match_rows(members, what) for members in equations]
        if all(map(is_numbering, indexes)):
            return equations
        equations = [list(map(_without_group, members)) for members in equations]
    matched = iter(match_rows([member for members in equations for member in members], what))
    return [[next(matched) for _ in members] for members in equations]


def _without_group(member: Any) -> Any:
    index = member.index if is_pandas(member) else None
    if index is None or index.nlevels == 1:
        return member
    constant = [level for level in range(index.nlevels) if len(index.unique(level)) == 1]
    return member.droplevel(constant[: index.nlevels - 1])


def new_rows(new: Any, design: Floats, names: Labels) -> Floats:
    """New rows for a design. A DataFrame may have further columns, and may leave out the constant one."""
    if names and is_frame(new):
        new = new.rename(columns=str)
        for name, column in zip(names, design.T, strict=True):
            if name not in new and np.ptp(column):
                raise InputError(f"The new regressors lack the column {name!r}.")
            if name not in new:
                new = new.assign(**{name: column[0]})
        new = new[list(names)]
    rows = table(new, "The new design")[0]
    if rows.shape[1] != design.shape[1]:
        raise InputError(
            f"A new design has {rows.shape[1]} columns, but the fitted one has {design.shape[1]}."
        )
    return rows
