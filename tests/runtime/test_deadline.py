"""Time limits, tested with a clock that the tests move."""

import os
import signal
import threading
from functools import cached_property
from operator import methodcaller
from types import SimpleNamespace

import flint
import numpy as np
import pytest

from algestim import SolverTimeout, System
from algestim.algebra.polynomial import expand
from algestim.runtime import child, deadline, work
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import check, in_thread
from algestim.runtime.extras import require
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

BEGUN = threading.Event()


@pytest.fixture
def clock(monkeypatch):
    """It stands still, unless `now` or `step` is set."""

    def monotonic():
        clock.now += clock.step
        return clock.now

    clock = SimpleNamespace(now=0.0, step=0.0, monotonic=monotonic)
    monkeypatch.setattr(deadline, "time", clock)
    monkeypatch.setattr(work, "time", clock)
    return clock


def test_the_earliest_limit_holds_within_its_block(clock):
    with Work(timeout=5):
        with Work(timeout=2):
            assert check() == 2
        with Work(timeout=9) as inner:
            assert list(inner.map(check, [(), ()])) == [5, 5] and in_thread(check) == Work().remaining() == 5
            clock.now = 20
            with pytest.raises(SolverTimeout, match="5 s"):
                inner.remaining()
    assert check() is None


def test_a_generator_that_ends_late_brings_no_limit_back(clock):
    def steps():
        with Work(timeout=2):
            yield

    with Work(timeout=5):
        next(unfinished := steps())
    unfinished.close()
    assert check() is None


@pytest.mark.parametrize("spread", [in_thread, lambda job: list(Work(progress=False).map(job, [()]))])
def test_a_thread_is_abandoned_at_the_limit(clock, spread):
    release = threading.Event()

    def job():
        clock.now = 2
        release.wait(30)

    with pytest.raises(SolverTimeout), Work(timeout=1):
        spread(job)
    release.set()


@pytest.fixture
def interruptible():
    """A process that a shell starts in the background ignores Ctrl-C, and would wait for ever."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_threads_stop_after_an_interrupt(interruptible):
    stopped = threading.Event()

    def job():
        signal.raise_signal(signal.SIGINT)
        try:
            while not stopped.wait(0.01):
                check()
        finally:
            stopped.set()

    with pytest.raises(KeyboardInterrupt), Work() as run:
        list(run.map(job, [()]))
    assert stopped.wait(30)
    stopped.set()


def test_a_long_call_into_flint_is_ended(clock, monkeypatch):
    children, take = [], child._take_child
    monkeypatch.setattr(child, "_take_child", lambda: children.append(take()) or children[-1])
    clock.step = 0.1
    with pytest.raises(SolverTimeout), Work(timeout=1):
        stoppable(methodcaller("factor"), flint.fmpz(2**521 - 1) * (2**607 - 1), heavy=True)
    assert children[0].returncode is not None


def test_only_heavy_calls_leave_the_process():
    x, y = flint.fmpq_mpoly_ctx.get(("v", 2), "degrevlex").gens()
    values = [x / 3 + y, flint.fmpq_poly([1, 2], 3), flint.fmpq_mat([[1, 2]]) / 3, flint.nmod_mat([[3]], 7)]
    assert stoppable(list, values, heavy=True) == values
    assert stoppable(os.getpid) == os.getpid() != stoppable(os.getpid, heavy=True)
    small, large = (x + y) ** 3, (x + y + 1) ** 100
    assert (
        stoppable(max, [small]) is small and (copy := stoppable(max, [large])) == large and copy is not large
    )
    with pytest.raises(ZeroDivisionError):
        stoppable(divmod, 1, 0, heavy=True)


def test_multiplying_out_keeps_the_limit(clock):
    system = System.read(["(x + y + 1)^60"])
    clock.step = 0.001
    with pytest.raises(SolverTimeout), Work(timeout=1):
        expand(system[0], system.variables)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_leaves_no_lock_with_another_thread(monkeypatch):
    inside, release = threading.Event(), threading.Event()

    def hold(system):
        with working_bits(999):
            inside.set()
            return release.wait(30)

    held = cached_property(hold)
    held.__set_name__(System, "held")
    monkeypatch.setattr(System, "held", held, raising=False)
    thread = threading.Thread(target=lambda: System.read("x").held)
    before = flint.ctx.prec
    thread.start()
    inside.wait(30)
    if (process := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(10)
        release.set()
        os._exit(0 if flint.ctx.prec == before and System.read("y").held else 1)
    release.set()
    thread.join()
    assert os.waitpid(process, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_waits_for_an_import_that_a_fit_has_begun(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text(
        "import time, tests.runtime.test_deadline as t\nt.BEGUN.set()\ntime.sleep(0.2)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    thread = threading.Thread(target=require, args=("slow_module", ""))
    thread.start()
    BEGUN.wait(30)
    if (process := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(10)
        os._exit(0 if require("slow_module", "") else 1)
    thread.join()
    assert os.waitpid(process, 0)[1] == 0


def test_threads_keep_the_callers_handling_of_numpy_errors():
    with Work(workers=2) as work, np.errstate(all="ignore"):
        assert list(work.map(np.geterr, [(), ()])) == [np.geterr()] * 2
