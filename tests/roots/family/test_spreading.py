import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import algestim as ae
from algestim.roots.family import many
from tests.roots.family.cases import assert_identical, correlation, covariances


def with_a_special_row(count):
    return np.insert(covariances(3, count), count // 2, [0.5, 0, 0, 0.5, 0, 0.5], axis=0)


def test_threads_change_nothing(stored):
    rows = with_a_special_row(700)
    expected = correlation(3, seed=5).solve_many(rows)
    for path in stored.iterdir():
        path.unlink()
    assert_identical(correlation(3, seed=5, workers=3).solve_many(rows), expected)


def test_the_paths_of_heavy_data_sets_are_shared_out(monkeypatch):
    model, rows = correlation(3), with_a_special_row(700)
    expected = model.solve_many(rows)
    monkeypatch.setattr(many, "PIECE", 0)
    assert_identical(model.solve_many(rows, workers=2), expected)


def test_a_process_pool():
    model, rows = correlation(3), with_a_special_row(1500)
    expected = model.solve_many(rows)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_identical(model.solve_many(rows, executor=pool), expected)


def test_a_dask_cluster_that_loses_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    armed, victim = tmp_path / "armed", tmp_path / "victim"
    caller = os.getpid()

    def deadly_negation(points):
        """A symmetry runs inside each chunk, so the worker dies with work in hand."""
        if os.getpid() != caller:
            try:
                armed.rename(victim)
            except FileNotFoundError:
                return [-points]
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return [-points]

    equations = ["x**2 + x*y + z**2 = a", "y**2 + y*z = b", "z**2 + 3*x*z = c"]
    model = ae.Family(equations, "x y z", "a b c", symmetries=deadly_negation, workers=1)
    rows = np.random.default_rng(0).normal(size=(12_000, 3))
    expected = model.solve_many(rows)
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path
    )
    with cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        assert_identical(model.solve_many(rows, executor=client), expected)
        armed.touch()
        assert_identical(model.solve_many(rows, executor=client), expected)
    assert len(workers) == 2
    assert int(victim.read_text()) in workers


def test_a_time_limit_holds_for_its_call_alone():
    model = correlation(4)
    with pytest.raises(ae.SolverTimeout):
        model.prepare(timeout=0.001)
    with pytest.raises(ae.SolverTimeout):
        model.prepare().solve_many(covariances(4, 20_000), timeout=0.2)
    assert len(model.solve(covariances(4, 1)[0])) == 109


INTERRUPTED = """
import os, signal, threading, time
from tests.roots.family.cases import correlation, covariances
model, rows = correlation(4, bound=109), covariances(4, 20_000)
model.solve(rows[0])

def interrupt():
    global interrupted
    interrupted = time.process_time()
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
for workers in (1, 2):
    threading.Timer(0.5, interrupt).start()
    try:
        model.solve_many(rows, workers=workers)
    except KeyboardInterrupt:
        for thread in set(threading.enumerate()) - {threading.main_thread()}:
            thread.join()
        print(time.process_time() - interrupted)
"""


def test_ctrl_c_stops_every_thread():
    """In processor time, which a busy machine does not stretch; a whole run would take most of a minute."""
    root = Path(__file__).parents[3]
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED], cwd=root, capture_output=True, text=True)
    assert [float(seconds) < 1 for seconds in ended.stdout.split()] == [True, True], ended.stderr
