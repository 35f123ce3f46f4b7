"""The time limit of the user's call, which any layer can check without being handed it.

`Work` sets it, and passes it on to its threads. Ctrl-C reaches only the main thread, and only between two
steps of Python. So a long loop calls `check`, a long call that releases the GIL goes through `in_thread`, and
one that holds it, as flint's do, through `runtime.child.stoppable`.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from algestim_bridges.errors import SolverTimeout

Result = TypeVar("Result")

POLL_SECONDS = 0.05


class Limit(NamedTuple):
    """When a thread must stop: at `end` on the monotonic clock, or once its caller has gone."""

    end: float = math.inf
    timeout: float = math.inf  # as the user gave it
    stops: tuple[
        Any, ...
    ] = ()  # in a helper thread: flags whose one entry turns non-zero when it is abandoned
    outer: "Limit | None" = None

    def within(self, outer: "Limit | None") -> "Limit":
        """The earlier of two limits."""
        if outer is None:
            return self
        return (self if self.end < outer.end else outer)._replace(stops=outer.stops + self.stops, outer=outer)

    def lift(self) -> None:
        """End this limit and those within it. A generator may call this late, when it has ended already."""
        limit = current.get()
        while limit is not None and limit is not self:
            limit = limit.outer
        if limit is not None:
            current.set(self.outer)

    def remaining(self) -> float | None:
        for stop in self.stops:
            if stop[0]:
                raise SolverTimeout("The call that needed this work has ended.")
        if self.end == math.inf:
            return None
        if (left := self.end - time.monotonic()) <= 0:
            raise SolverTimeout(f"No answer within the time limit of {self.timeout:g} s. Raise `timeout`.")
        return left

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function under this limit alone."""
        token = current.set(self)
        try:
            return function(*arguments)
        finally:
            current.reset(token)


current: ContextVar[Limit | None] = ContextVar("algestim_limit", default=None)


def check() -> float | None:
    """Raise `SolverTimeout` if the call must stop. Else give the seconds left, or None without a limit."""
    limit = current.get()
    return None if limit is None else limit.remaining()


def checked(items: Iterable[Result]) -> Iterator[Result]:
    """The items, with a `check` before each."""
    limit = current.get()
    return iter(items) if limit is None or (limit.end == math.inf and not limit.stops) else _checked(items)


def _checked(items: Iterable[Result]) -> Iterator[Result]:
    for item in items:
        check()
        yield item


def in_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a function in a thread that can be abandoned, where it runs on until it ends or calls `check`."""
    check()
    stop, future = [0], Future[Result]()
    limit = Limit(stops=(stop,)).within(current.get())

    def run() -> None:
        try:
            future.set_result(limit.run(function, *arguments))
        except BaseException as error:
            future.set_exception(error)

    try:
        threading.Thread(target=run, name="algestim").start()
        while not wait([future], POLL_SECONDS).done:
            check()
        return future.result()
    finally:
        stop[0] = 1
