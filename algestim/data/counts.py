"""Checked counts, and the constant of their multinomial likelihood."""

import math
from typing import Any

import numpy as np

from algestim.data.arrays import Floats, Labels, distinct, labels_of, numbers
from algestim_bridges.errors import InputError

_MOST = 2**53  # whole numbers are exact below it


def read_counts(values: Any) -> Floats:
    counts = numbers(values, "counts").copy()
    if (wrong := (counts < 0) | (counts != np.floor(counts))).any():
        raise InputError(f"counts must be whole numbers, none negative, but one is {counts[wrong][0]:g}.")
    if not 0 < counts.sum() < _MOST:
        raise InputError(f"counts must add up to at least 1 and less than 2^53, not {counts.sum():g}.")
    return counts


def read_count_table(values: Any) -> tuple[Floats, Labels, Labels]:
    """A two-way table with the labels of its rows and of its columns."""
    counts = read_counts(values)
    if counts.ndim != 2 or min(counts.shape) < 2:
        raise InputError(
            f"counts must be a table of at least 2 rows and 2 columns, not of shape {counts.shape}."
        )
    if not hasattr(values, "columns"):
        return counts, None, None
    numbered = list(values.index) == list(range(len(counts)))
    rows = None if numbered else distinct(map(str, values.index), "The rows of counts")
    return counts, rows, labels_of(values, "counts")


def log_coefficient(counts: Floats) -> float:
    return math.lgamma(counts.sum() + 1) - math.fsum(math.lgamma(count + 1) for count in counts.flat)


def multinomial_loglik(counts: Floats, probabilities: Floats) -> float:
    """Without the coefficient; minus infinity if an observed cell has no probability."""
    observed = probabilities[counts > 0]
    return float(counts[counts > 0] @ np.log(observed)) if (observed > 0).all() else -math.inf


def draw_counts(total: int, probabilities: Floats, rng: np.random.Generator) -> Floats:
    shares = np.maximum(probabilities, 0)
    return rng.multinomial(total, shares.ravel() / shares.sum()).reshape(shares.shape).astype(float)
