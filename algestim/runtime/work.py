"""Spread pieces of work over threads or an executor, under a time limit, with a progress bar."""

import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial, wraps
from itertools import chain, islice
from types import TracebackType
from typing import Any, ParamSpec, Self, TypeVar

import numpy as np

from algestim.runtime.deadline import POLL_SECONDS, Limit, current
from algestim_bridges.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_QUIET_SECONDS = 1.0  # shorter runs show no bar


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def time_limited(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Let the keyword `timeout` of a public function cover all that it does, before its `Work` too."""

    @wraps(function)
    def limited(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        timeout: Any = keywords.get("timeout")
        with Work(timeout=timeout, workers=1, progress=False):
            return function(*arguments, **keywords)

    return limited


class Work:
    """The threads, clock and bar of one call by a user; a context manager.

    Inside its block, and in its threads, `runtime.deadline.check` sees its time limit, and so does any inner
    `Work`. `stop` is an array whose one entry turns non-zero when the run is abandoned, for long kernels to
    poll.
    """

    def __init__(
        self,
        *,
        workers: int | None = None,
        executor: Any = None,
        timeout: float | None = None,
        progress: bool | None = None,
    ) -> None:
        if workers is not None and (not isinstance(workers, int | np.integer) or workers < 1):
            raise InputError(f"workers must be a whole number of at least 1, not {workers!r}.")
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        if executor is not None and not hasattr(executor, "submit"):
            raise InputError(f"executor must be a Dask Client or an Executor, not {executor!r}.")
        self.workers = int(workers or all_cores())
        self.stop = np.zeros(1, np.int64)
        self._in_flight = 2 * self.workers
        if hasattr(executor, "get_executor"):  # a Dask client
            self._in_flight = max(self._in_flight, 2 * sum(executor.nthreads().values()))
            executor = executor.get_executor(pure=False)
        self.executor = executor
        self._threads: ThreadPoolExecutor | None = None
        self._began = time.monotonic()
        self._limit = Limit(self._began + (timeout or math.inf), timeout or math.inf)
        self._progress = progress
        self._bar: Any = None
        self._stage: tuple[str, int, int] | None = None

    def __enter__(self) -> Self:
        self._in_force = self._limit.within(current.get())
        current.set(self._in_force)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.stop[0] = 1
        self._in_force.lift()
        if self._threads is not None:
            self._threads.shutdown(wait=False, cancel_futures=True)
        if self._bar is not None:
            self._bar.stop()

    def remaining(self) -> float | None:
        """Seconds left, or None without a limit. Raises `SolverTimeout` when there are none."""
        outer = current.get()
        if outer is not None and outer.end <= self._limit.end:
            return outer.remaining()
        return self._limit.within(outer).remaining()

    def map(
        self,
        function: Callable[..., Result],
        pieces: Iterable[tuple[Any, ...]],
        *,
        total: int | None = None,
        label: str = "Working",
        brief: bool = False,
    ) -> Iterator[Result]:
        """Yield `function(*piece)` in order, drawing only a few pieces ahead.

        `brief` says that a piece takes milliseconds: a lone one then runs in the calling thread.
        """
        pieces = iter(pieces)
        first = list(islice(pieces, 2))
        pieces = chain(first, pieces)
        if brief and (len(first) < 2 or (self.workers == 1 and self.executor is None)):
            for done, piece in enumerate(pieces):
                self.report(label, done, total)
                yield function(*piece)
            return
        if self.executor is None and self._threads is None:
            self._threads = ThreadPoolExecutor(self.workers, thread_name_prefix="algestim")
        pool: Any = self.executor or self._threads
        if self.executor is None:
            function = partial(self._limit._replace(stops=(self.stop,)).within(current.get()).run, function)
            function = np.errstate(**np.geterr())(function)  # a new thread would forget the caller's
        running: deque[Future[Result]] = deque()
        done = 0
        try:
            while True:
                room = self._in_flight - len(running)
                running.extend(pool.submit(function, *piece) for piece in islice(pieces, room))
                if not running:
                    return
                self.report(label, done, total)
                if wait([running[0]], POLL_SECONDS).done:
                    done += 1
                    yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()

    @contextmanager
    def stage(self, label: str, done: int, total: int, size: int) -> Iterator[None]:
        """While `size` items of a longer job are worked on, the bar shows that job instead of its steps."""
        outer, self._stage = self._stage, self._stage or ((label, done, total) if size < total else None)
        try:
            yield
        finally:
            self._stage = outer

    def report(self, label: str, done: int, total: int | None) -> None:
        """Check the time limit, and move the bar once the run is long enough to have one."""
        self.remaining()
        if self._progress is False:
            return
        if self._bar is None:
            if time.monotonic() - self._began < _QUIET_SECONDS:
                return
            self._open_bar()
        if self._bar is not None:
            label, done, total = self._stage or (label, done, total)
            self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)

    def _open_bar(self) -> None:
        if self._progress is None and not (sys.stderr.isatty() or "ipykernel" in sys.modules):
            self._progress = False
            return
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        self._bar = Progress(console=console, transient=console.is_terminal, redirect_stdout=False)
        self._bar.add_task("", total=None)
        self._bar.start()
