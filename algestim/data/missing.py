"""Leaving out the rows that have a missing value, when the user asks for it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.labels import is_pandas
from algestim_bridges.errors import InputError


def check_missing(missing: str) -> None:
    if missing not in ("raise", "drop"):
        raise InputError(f"missing must be 'raise' or 'drop', not {missing!r}.")


def complete_rows(members: Sequence[Any], missing: str) -> tuple[list[Any], NDArray[np.bool_] | None]:
    """Vectors and tables on the rows that all of them have, and which rows those are; None if all.

    `missing` is "drop", or "raise", which leaves the error to whatever reads the numbers. Call `match_rows`
    first. A member may be None.
    """
    check_missing(missing)
    if missing == "raise":
        return list(members), None
    import pandas as pd

    try:
        tables = [
            None if each is None else each if is_pandas(each) else pd.DataFrame(each) for each in members
        ]
    except (TypeError, ValueError) as error:
        raise InputError(f"The data must be vectors or tables, with rows of equal length: {error}") from error
    gaps = [pd.DataFrame(table).isna().to_numpy().any(axis=1) for table in tables if table is not None]
    if len(lengths := set(map(len, gaps))) > 1:
        raise InputError(f"The data must have the same rows, but their lengths are {sorted(lengths)}.")
    kept = ~np.any(gaps, axis=0)
    if kept.all():
        return list(members), None
    if not kept.any():
        raise InputError("Every row has a missing value. Leave out the emptiest column.")
    return [None if table is None else table[kept] for table in tables], kept
