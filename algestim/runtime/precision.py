"""A working precision for flint's balls that threads can share.

Flint has one precision for the whole process, which a user or another thread may set to anything. So all
arithmetic on balls belongs inside `working_bits`.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

import algestim.runtime.pickling  # noqa: F401
from algestim.runtime.deadline import POLL_SECONDS, check
from algestim.runtime.forking import in_forked_child

DIGITS_PER_BIT = 0.30103
DOUBLE_BITS = 53

_turn = threading.RLock()
_earlier: list[int] = []  # the precision before each open block


@contextmanager
def working_bits(bits: int = DOUBLE_BITS) -> Iterator[None]:
    """Set the precision for a block or a function. Threads take turns, so none changes it under another."""
    check()
    while not _turn.acquire(timeout=POLL_SECONDS):
        check()
    depth = len(_earlier)
    try:
        _earlier.append(ctx.prec)
        ctx.prec = int(bits)
        yield
    finally:
        _restore(depth)
        _turn.release()


def _restore(depth: int) -> None:
    if len(_earlier) > depth:
        ctx.prec = _earlier[depth]
        del _earlier[depth:]


@in_forked_child
def _end_other_threads_turn() -> None:
    global _turn
    if _turn.acquire(blocking=False):
        _turn.release()
    else:
        _turn = threading.RLock()
        _restore(0)
