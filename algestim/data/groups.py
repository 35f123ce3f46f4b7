"""Grouped observations."""

from typing import Any

import numpy as np

from algestim.data.arrays import Floats, Labels, parts, table
from algestim.data.labels import by_name, is_frame
from algestim.data.mistakes import check_no_row_numbers, looks_like_groups
from algestim_bridges.errors import InputError

_FEWEST_LONG_ROWS = 8  # of an array with two columns; fewer may repeat by chance


def read_groups(groups: Any) -> tuple[list[Floats], Labels, Labels]:
    """Each group's rows, the labels of the groups, and those of the columns."""
    _check_not_long(groups)
    members, labels = parts(groups, "groups")
    if not members:
        raise InputError("groups is empty.")
    tables = [table(member, group_name(labels, place)) for place, member in enumerate(members)]
    width, columns = tables[0][0].shape[1], tables[0][1]
    for place, (rows, own) in enumerate(tables):
        if rows.shape[1] != width:
            raise InputError(
                f"{group_name(labels, place)} has {rows.shape[1]} columns, but the first has {width}."
            )
        if width > 1 and own and columns and own != columns:
            what = f"The columns of {group_name(labels, place)}"
            tables[place] = table(by_name(members[place], columns, what), what)
    return [rows for rows, _ in tables], labels, columns


def _check_not_long(groups: Any) -> None:
    """A long table has a row for each observation, and a column that names its group."""
    if is_frame(groups):
        for name, column in groups.items():
            if looks_like_groups(column):
                raise InputError(
                    f"The column {name!r} seems to say which group each row is in. Pass "
                    f"frame.groupby({name!r})[column]; or, if each column is a group, pass dict(frame)."
                )
        check_no_row_numbers(groups, "groups")
    is_pairs = isinstance(groups, np.ndarray) and groups.shape[1:] == (2,) and groups.dtype.kind in "iuf"
    if is_pairs and len(groups) >= _FEWEST_LONG_ROWS and sum(map(looks_like_groups, groups.T)) == 1:
        raise InputError(
            "One column of groups seems to say which group each row is in. Split the values into a list for "
            "each group; or, if each row is a group, pass list(groups)."
        )


def group_name(labels: Labels, place: int) -> str:
    return f"Group {labels[place]!r}" if labels else f"Group {place} (from 0)"
