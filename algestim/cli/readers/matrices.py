"""A covariance matrix from a table: whole, or one triangle of it."""

from typing import Any

from algestim.cli.readers.tables import Table
from algestim.data.labels import name_key
from algestim_bridges.errors import InputError


def read_matrix(table: Table, rows: Any, columns: list[str]) -> Any:
    """The square DataFrame in those rows and columns. A missing cell takes its mirror image's value."""
    import pandas as pd

    if len(rows) != len(columns):
        raise InputError(
            f"With --sample-size the file holds a square matrix or its triangle, but it has {len(rows):,} "
            f"rows and {len(columns):,} numeric columns. For rows of observations, leave out --sample-size."
        )
    variables = _row_variables(table, rows, columns)
    cells = pd.DataFrame({column: table.numbers(column)[rows] for column in columns})
    matrix = cells.set_axis(variables).loc[columns]
    matrix = matrix.fillna(matrix.T)
    if (gaps := matrix.isna()).any(axis=None):
        variable = gaps.any(axis=1).idxmax()
        place = table.place(gaps.loc[variable].idxmax(), rows[variables.index(variable)])
        raise InputError(f"{place}: the value is missing. Give the diagonal and a whole triangle.")
    return matrix


def _row_variables(table: Table, rows: Any, columns: list[str]) -> list[str]:
    """The variable of each row: as a column of labels names them, or else in the order of the columns."""
    variables = {name_key(column): column for column in columns}
    for column in table.columns:
        if column not in columns:
            keys = [name_key(label) for label in table.cells.text(column)[rows]]
            if sorted(keys) == sorted(variables):
                return [variables[key] for key in keys]
    return columns
