"""Share the cores between our pieces of work and the threads of matrix products."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_threads(most: int) -> AbstractContextManager[Any]:
    """Hold matrix products to `most` threads; a lower limit that is already in force stays."""
    pools = _thread_pools()
    is_over = any(pool["num_threads"] > most for pool in pools.info())
    return pools.limit(limits=most) if is_over else nullcontext()
