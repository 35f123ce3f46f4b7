"""Working memory for kernels, with a row for each vector."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from algestim.kernels.numbers.vectors import WIDTH
from algestim.runtime.memory import aligned_zeros


def aligned(vectors: int) -> Any:
    """Rows of zeros, each within one cache line. A vector across two takes twice as long to read."""
    return aligned_zeros(vectors * WIDTH).reshape(vectors, WIDTH)


def aligned_parts(lengths: Sequence[int]) -> list[Any]:
    """Several such arrays, from one allocation."""
    room = aligned(sum(lengths))
    return [room[end - length : end] for length, end in zip(lengths, accumulate(lengths), strict=True)]
