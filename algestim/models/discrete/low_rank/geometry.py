"""Tables of a given rank: their likelihood equations, how many roots those have, and their curvature."""

import math
from functools import lru_cache

import numpy as np

from algestim.algebra.expression import symbol, symbols
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.search.information import Information

# ML degrees by (short side, long side, rank), from Hauenstein, Rodriguez and Sturmfels (arXiv:1210.0198).
# They were computed numerically, so meeting one is evidence and no proof.
_PUBLISHED = {(4, 4, 2): 191, (4, 5, 2): 843, (4, 6, 2): 3119, (5, 5, 2): 6776, (5, 5, 3): 61_326}
_SINGULAR = 1e-12  # of the largest singular value


@lru_cache(16)
def likelihood_equations(names: tuple[str, ...], shape: tuple[int, int], rank: int) -> System:
    """K·P = 0, Z·Pᵀ = 0 and P∘(n + KᵀZ) = U, in the cells P, a left kernel K and multipliers Z.

    The kernel is written in a fixed oblique chart, so that tables with equal or zero rows lie in it too.
    """
    cells = np.reshape(np.array(symbols(names), object), shape)
    counts = np.reshape(np.array(symbols(f"u{k + 1}" for k in range(len(names))), object), shape)
    data = (*map(str, counts.flat), "n")
    if shape[0] > shape[1]:
        cells, counts = cells.T, counts.T
    height, width = cells.shape
    spare = height - rank
    slopes = np.array(symbols(f"k{k + 1}" for k in range(spare * rank)), object).reshape(spare, rank)
    multipliers = np.array(symbols(f"z{k + 1}" for k in range(spare * width)), object).reshape(spare, width)
    turn = np.linalg.qr(np.sin(np.arange(1, height**2 + 1) ** 2).reshape(height, height))[0]
    chart = np.array([list(map(rational, row)) for row in turn.round(4).tolist()], object)
    kernel = slopes @ chart[:rank] + chart[rank:]
    blocks = (
        cells * (kernel.T @ multipliers + symbol("n")) - counts,
        kernel @ cells,
        multipliers @ (chart[:rank] @ cells).T,
    )
    unknowns = (*names, *map(str, slopes.flat), *map(str, multipliers.flat))
    return System(tuple(entry for block in blocks for entry in block.flat), unknowns, data)


def proven_degree(shape: tuple[int, int], rank: int) -> int | None:
    short, long = sorted(shape)
    if rank in (1, short):
        return 1
    return (2 << long) - 6 if short == 3 else None  # Rodriguez and Wang, arXiv:1505.06536


def _dual(shape: tuple[int, int], rank: int) -> tuple[int, int, int]:
    """The short side, the long side and the lower of two ranks with one ML degree (Draisma and Rodriguez)."""
    return min(shape), max(shape), min(rank, min(shape) - rank + 1)


def known_degree(shape: tuple[int, int], rank: int) -> int | None:
    return proven_degree(shape, rank) or _PUBLISHED.get(_dual(shape, rank))


def least_paths(shape: tuple[int, int], rank: int) -> int:
    """The ML degree if it is known; otherwise that of a smaller table, tripled for each further line."""
    short, long, rank = _dual(shape, rank)
    return known_degree(shape, rank) or max(
        int(degree * 3 ** (short + long - m - n))
        for (m, n, r), degree in _PUBLISHED.items()
        if m <= short and n <= long and r <= rank
    )


def has_rank(cells: Floats, rank: int) -> bool:
    """Whether the rank is at most `rank`, up to the rounding of printed estimates."""
    values = np.linalg.svd(cells, compute_uv=False)
    return bool((values[rank:] <= 1e-8 * values[0]).all())


def curvature(counts: Floats, cells: Floats, rank: int) -> Information:
    """The information along the tables of this rank that add up to one."""
    left, values, right = np.linalg.svd(cells)
    if values[rank - 1] < _SINGULAR * values[0]:  # a singular point of the model, with no tangent space
        return Information(np.full((1, 1), math.nan))
    i, j = np.nonzero(np.minimum.outer(*map(np.arange, cells.shape)) < rank)
    tangents = np.einsum("ak,kb->abk", left[:, i], right[j]).reshape(cells.size, -1)
    ratios = np.divide(counts, cells, out=np.zeros_like(cells), where=counts > 0)
    weights = np.divide(ratios, cells, out=np.zeros_like(cells), where=counts > 0)
    # Moving in directions (i, s) and (s, j) at once bends the table by uᵢvⱼᵀ over the singular value s.
    normal = left.T @ (ratios - counts.sum()) @ right.T
    paired = (j[:, None] == i) & (i >= rank)[:, None] & (j >= rank)
    bend = np.where(paired, normal[np.ix_(i, j)] / values[np.minimum(i, rank - 1)], 0)
    matrix = (tangents.T * weights.ravel()) @ tangents - bend - bend.T
    level = np.linalg.svd(tangents.sum(axis=0)[None])[2][1:].T
    return Information(level.T @ matrix @ level, tangents @ level)
