"""Which rows the kernel is evaluated on."""

from itertools import pairwise
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

_LARGEST_SHARE = 0.7  # of all subsets
_LARGEST_COUNTED = 2**53
_CHOSEN_AT_ONCE = 2**19  # numpy may list 50 times as many candidates


def split(count: int, most: int) -> list[slice]:
    """The fewest slices of near equal length, none above `most`."""
    parts = -(-count // most)
    return [slice(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]


def capped_budget(budget: int, units: int, order: int) -> int:
    subsets = comb(units, order)
    return budget if subsets > 2 * budget else min(budget, int(_LARGEST_SHARE * subsets))


def random_subsets(rng: np.random.Generator, units: int, order: int, budget: int) -> NDArray[np.int64]:
    """Keep each subset of `order` rows with the same probability: `budget` on average, and at least two."""
    total = comb(units, order)
    if total <= _LARGEST_COUNTED:
        parts, binomials = [], _binomials(units, order)
        for ranks in checked(split(total, total * _CHOSEN_AT_ONCE // budget)):
            size, count = ranks.stop - ranks.start, 0
            while count < 2:
                count = rng.binomial(size, budget / total)
            chosen = ranks.start + rng.choice(size, count, replace=False)
            # Many are looked up far faster in order.
            parts.append(_unrank(np.sort(chosen) if size < total else chosen, binomials))
        return np.vstack(parts)
    # Among so many subsets, drawing one twice is too rare to matter.
    subsets = np.zeros((max(rng.poisson(budget), 2), order), np.int64)
    for part in checked(subsets[rows] for rows in split(len(subsets), _CHOSEN_AT_ONCE)):
        while (clashing := (part[:, 1:] == part[:, :-1]).any(axis=1)).any():
            part[clashing] = np.sort(rng.integers(units, size=(clashing.sum(), order)), axis=1)
    return subsets


def _binomials(units: int, order: int) -> list[NDArray[np.int64]]:
    """C(c, 1) to C(c, order), for each row number c."""
    binomials = [np.arange(units)]
    for _ in range(order - 1):
        binomials.append(binomials[-1].cumsum() - binomials[-1])
    return binomials


def _unrank(ranks: NDArray[Any], binomials: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """The combinatorial number system: rank = C(c1, 1) + ... + C(cm, m) with c1 < ... < cm."""
    subsets = np.empty((len(ranks), len(binomials)), np.int64)
    for slot in reversed(range(len(binomials))):
        subsets[:, slot] = np.searchsorted(binomials[slot], ranks, side="right") - 1
        ranks = ranks - binomials[slot][subsets[:, slot]]
    return subsets


def given_subsets(subsets: Any, units: int, order: int) -> NDArray[np.int64]:
    advice = (
        f"subsets must be two or more lists, each of {order} different row numbers from 0 to {units - 1}."
    )
    try:
        rows = np.sort(subsets, axis=-1)
    except (TypeError, ValueError) as error:
        raise InputError(advice) from error
    if rows.dtype.kind not in "iu" or rows.ndim != 2 or rows.shape[1] != order or len(rows) < 2:
        raise InputError(advice)
    if rows.min() < 0 or rows.max() >= units or (rows[:, 1:] == rows[:, :-1]).any():
        raise InputError(advice)
    return np.ascontiguousarray(rows, np.int64)


def disjoint_blocks(units: int, order: int) -> NDArray[np.int64]:
    return np.arange(units - units % order).reshape(-1, order)


def chained_blocks(units: int, order: int) -> tuple[NDArray[np.int64], int]:
    """Tuples that overlap in one row, and their number; then each leftover row, padded with the zero row."""
    whole = (units - 1) // (order - 1)
    leftovers = np.full((units - whole * (order - 1), order), units)
    leftovers[:, 0] = np.arange(whole * (order - 1), units)
    return np.vstack([(order - 1) * np.arange(whole)[:, None] + np.arange(order), leftovers]), whole
