"""How many classes a table of a given shape can identify, for parameters in general position."""

import math
from functools import lru_cache

import numpy as np

_PRIME = 2**31 - 1


@lru_cache(64)
def identifies(sizes: tuple[int, ...], classes: int) -> bool:
    """Whether only finitely many parameters give each table. `sizes` are the items' numbers of levels."""
    dimension = classes * (1 + sum(sizes) - len(sizes))
    # Kruskal's condition, for any number of items (Sidiropoulos and Bro, 2000).
    if classes == 1 or sum(min(size, classes) - 1 for size in sizes) >= 2 * classes - 1:
        return True
    return len(sizes) > 2 and dimension <= math.prod(sizes) and _rank(sizes, classes, dimension) == dimension


def _rank(sizes: tuple[int, ...], classes: int, rows: int) -> int:
    """That of the table's derivative at a random point modulo a prime, seen through random products."""
    from flint import nmod_mat

    rng = np.random.default_rng(0)
    probes = [rng.integers(2**20, size=(rows, size)) for size in sizes]
    seen = [probe @ rng.integers(2**20, size=(probe.shape[1], classes)) % _PRIME for probe in probes]
    blocks = []
    for item, probe in enumerate(probes):
        others = np.ones((rows, classes), np.int64)
        for factor in seen[:item] + seen[item + 1 :]:
            others = others * factor % _PRIME
        blocks.append((others[:, :, None] * probe[:, None] % _PRIME).reshape(rows, -1))
    return int(nmod_mat(np.hstack(blocks).tolist(), _PRIME).rank())
