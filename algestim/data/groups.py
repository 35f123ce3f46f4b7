"""Grouped observations."""

from typing import Any

from algestim.data.arrays import Floats, Labels, parts, table
from algestim.data.labels import by_name
from algestim.data.long_tables import check_not_long
from algestim.data.mistakes import check_no_row_numbers
from algestim_bridges.errors import InputError


def read_groups(groups: Any) -> tuple[list[Floats], Labels, Labels]:
    """Each group's rows, the labels of the groups, and those of the columns."""
    check_not_long(groups)
    check_no_row_numbers(groups, "groups")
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


def group_name(labels: Labels, place: int) -> str:
    return f"Group {labels[place]!r}" if labels else f"Group {place} (from 0)"
