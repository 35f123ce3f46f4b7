"""Checked counts, and the constant of their multinomial likelihood."""

import math
from typing import Any, NamedTuple

import numpy as np

from algestim.data.arrays import Floats, Labels, distinct, labels_of, numbers
from algestim.data.labels import is_numbering
from algestim.data.levels import ordinal_positions
from algestim.data.mistakes import EXACT_INTEGERS, check_no_named_margin, has_margins
from algestim_bridges.errors import InputError

_MOST_UNNAMED_LEVELS = 20  # two named columns with more rows than this are observations, not counts


class CountTable(NamedTuple):
    """A two-way table that has been checked, with the labels of its rows and of its columns."""

    counts: Floats
    rows: Labels
    columns: Labels


def read_counts(values: Any) -> Floats:
    """Counts of any shape, or a dict of them. A pandas table must not include its margins."""
    counts = numbers(list(values.values()) if isinstance(values, dict) else values, "counts").copy()
    if (wrong := (counts < 0) | (counts != np.floor(counts))).any():
        raise InputError(f"counts must be whole numbers, none negative, but one is {counts[wrong][0]:g}.")
    if not 0 < counts.sum() < EXACT_INTEGERS:
        raise InputError(f"counts must add up to at least 1 and less than 2^53, not {counts.sum():g}.")
    check_no_named_margin(values, counts)
    return counts


def read_count_table(values: Any, *, ordered: bool = False, as_given: bool = False) -> CountTable:
    """A two-way table. If its levels are `ordered`, they are put in rising order where labels tell it.

    With `as_given`, the caller vouches that all the cells are counts, however much they look like margins.
    """
    if isinstance(values, CountTable):
        return values
    if isinstance(values, dict):
        raise InputError("counts must be an array, nested lists or a DataFrame, not a dict.")
    counts = read_counts(np.asarray(values) if as_given else values)
    if counts.ndim != 2 or min(counts.shape) < 2:
        raise InputError(
            f"counts must be a table of at least 2 rows and 2 columns, not of shape {counts.shape}."
        )
    if not as_given and has_margins(counts):
        raise InputError(
            "The last row or the last column of counts holds the sums of the others. Leave margins out; "
            "or, if these are counts, give the rows and the columns in reverse order."
        )
    if not hasattr(values, "columns"):
        return CountTable(counts, None, None)
    if not as_given and _holds_its_labels(values, counts):
        raise InputError(
            f"The column {values.columns[0]!r} of counts seems to hold labels. Move them to the index, with "
            "set_index or pivot; or, if these are counts, pass counts.to_numpy()."
        )
    if not as_given and lists_observations(values, ordered=ordered):
        raise InputError(
            f"counts has {len(counts):,} unnamed rows under named columns, like a list of observations. "
            "Tabulate them with pd.crosstab; or, if these are counts, pass counts.to_numpy()."
        )
    if ordered:
        sign_matters = list(values.index) != list(values.columns)
        down, across = (
            ordinal_positions(index, f"The {axis} of counts", sign_matters=sign_matters)
            for index, axis in zip(values.axes, ("rows", "columns"), strict=True)
        )
        counts, values = counts[np.ix_(down, across)], values.iloc[down, across]
    numbered = list(values.index) == list(range(len(counts)))
    rows = None if numbered else distinct(map(str, values.index), "The rows of counts")
    return CountTable(counts, rows, labels_of(values, "counts"))


def _holds_its_labels(frame: Any, counts: Floats) -> bool:
    """Whether it is a crosstab after `reset_index`, or has a row for each cell with its levels and count."""
    if frame.index.name is not None or not is_numbering(frame.index) or not isinstance(frame.columns[0], str):
        return False
    if frame.shape[1] == 3 and is_count_name(frame.columns[-1], loosely=True):
        return len(np.unique(counts[:, :2], axis=0)) == len(counts)
    named_by_numbers = not any(isinstance(label, str) for label in frame.columns[1:])
    return bool((named_by_numbers or frame.columns.name is not None) and _counts_up(counts[:, 0]))


def _counts_up(column: Floats) -> bool:
    return bool(column[0] <= 1 and (np.diff(column) == 1).all())


def is_count_name(name: Any, *, loosely: bool = False) -> bool:
    """`loosely` adds the names that pandas and its users give to the sizes of groups."""
    word = str(name).casefold()
    return word in ("count", "counts", "freq", "frequency") or (loosely and word in ("n", "size", "0"))


def lists_observations(frame: Any, *, ordered: bool = False) -> bool:
    """Whether it has many unnamed rows under a few named columns: two, or more for `ordered` levels."""
    rows, columns = frame.shape
    is_tall = rows > _MOST_UNNAMED_LEVELS and (columns == 2 or (ordered and rows > 2 * columns))
    has_no_names = frame.index.name is None and frame.index.dtype.kind in "iu"
    return bool(is_tall and has_no_names and frame.columns.dtype.kind == "O")


def log_coefficient(counts: Floats) -> float:
    return math.lgamma(counts.sum() + 1) - math.fsum(math.lgamma(count + 1) for count in counts.flat)


def multinomial_loglik(counts: Floats, probabilities: Floats) -> float:
    """Without the coefficient; minus infinity if an observed cell has no probability."""
    observed = probabilities[counts > 0]
    return float(counts[counts > 0] @ np.log(observed)) if (observed > 0).all() else -math.inf


def draw_counts(total: int, probabilities: Floats, rng: np.random.Generator) -> Floats:
    shares = np.maximum(probabilities, 0)
    return rng.multinomial(total, shares.ravel() / shares.sum()).reshape(shares.shape).astype(float)
