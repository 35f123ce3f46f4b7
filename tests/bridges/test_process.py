"""Engines that hang, die or leave half a file."""

import os
import signal
import subprocess
import sys
import tempfile
import time

import pytest

from algestim.roots.external.engines import try_engine
from algestim.roots.external.run import propose
from algestim.runtime.work import Work
from algestim_bridges import conversation
from algestim_bridges.bertini import Bertini
from algestim_bridges.engine import Job
from algestim_bridges.errors import BackendError, BackendUnavailable, InputError, SolverTimeout
from algestim_bridges.hom4ps2 import HOM4PS2
from algestim_bridges.macaulay2 import Macaulay2
from algestim_bridges.phcpack import PHCpack
from algestim_bridges.phcpy import Phcpy
from algestim_bridges.process import run_process
from tests.bridges.engines import (
    CIRCLE,
    CIRCLE_ROOTS,
    assert_same_points,
    has_ended,
    need,
    polynomials,
    script,
)

pytestmark = pytest.mark.skipif(os.name != "posix", reason="external engines need POSIX")


@pytest.fixture(autouse=True)
def no_folder_left(tmp_path, monkeypatch):
    scratch = tmp_path / 'temp "files" \\ é'
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    yield
    assert list(scratch.iterdir()) == []


def run(engine, equations=CIRCLE, keep_files=None, **options):
    with Work(**options) as work:
        return propose(engine, polynomials(equations), seed=0, work=work, keep_files=keep_files)


def broken(kind, folder, text):
    if kind == "hom4ps2":
        (folder / "bin").mkdir()
        script(folder / "bin", "exit 0", "sym2num")
        script(folder / "bin", text, "flwcrv")
        return HOM4PS2(folder=folder)
    if kind == "phcpy":
        return Phcpy(python=script(folder, f'[ "$1" = -c ] && echo "phcpy: True" && exit\n{text}'))
    return {"phcpack": PHCpack, "bertini": Bertini, "macaulay2": Macaulay2}[kind](
        executable=script(folder, text)
    )


every_kind = pytest.mark.parametrize("kind", ["phcpack", "phcpy", "macaulay2", "bertini", "hom4ps2"])


@every_kind
def test_a_hanging_engine_is_stopped_with_its_children(kind, tmp_path):
    text = f"trap '' HUP TERM; sleep 60 & echo $$ $! > {tmp_path}/pids; echo still thinking; wait"
    with pytest.raises(SolverTimeout, match=r"(?s)time limit.*still thinking"):
        run(broken(kind, tmp_path, text), timeout=1)
    assert all(map(has_ended, (tmp_path / "pids").read_text().split()))


@every_kind
def test_a_killed_engine_gives_its_last_words(kind, tmp_path):
    text = f"trap '' HUP; sleep 60 </dev/null >/dev/null 2>&1 & echo $! > {tmp_path}/pid\n"
    with pytest.raises(BackendError, match="last words") as caught:
        run(broken(kind, tmp_path, text + "printf 'last words \\033[2J\\377\\n'; kill -9 $$"), timeout=20)
    assert "\033" not in str(caught.value)
    assert has_ended((tmp_path / "pid").read_text().strip())


@every_kind
def test_success_without_a_result_is_an_error(kind, tmp_path):
    engine = broken(kind, tmp_path, "echo all is well")
    with pytest.raises(BackendError, match="all is well"):
        run(engine)
    trial = try_engine(engine)
    assert not trial.available and "all is well" in trial.problem


@pytest.mark.parametrize("file", ["$3", "$4"])
def test_half_a_file_from_the_real_phcpack(file, tmp_path):
    need("phcpack")
    half = f'phc "$@"; head -c $(($(wc -c < {file}) / 2)) {file} > half; mv half {file}'
    with pytest.raises(BackendError, match=r"(?s)cut short.*The end of output\.phc"):
        run(PHCpack(executable=script(tmp_path, half)))


def test_ctrl_c_ends_the_engine(tmp_path):
    def check():
        if (tmp_path / "pid").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_process(
            "x", [script(tmp_path, "echo $$ > draft; mv draft pid; sleep 60")], Job(tmp_path, check=check)
        )
    assert has_ended((tmp_path / "pid").read_text().strip())


def test_the_engine_and_its_folder_go_when_python_is_killed(tmp_path):
    engine = script(tmp_path, f"echo $$ > {tmp_path}/draft; mv {tmp_path}/draft {tmp_path}/pid; sleep 60")
    code = (
        "import sys; from algestim_bridges import process as p\n"
        "with p.scratch_folder('x') as folder: p.run_process('x', sys.argv[1:], p.Job(folder))"
    )
    environment = os.environ | {"TMPDIR": tempfile.tempdir, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", code, engine], env=environment) as python:
        while not (tmp_path / "pid").exists() and python.poll() is None:
            time.sleep(0.01)
        python.kill()
    assert has_ended((tmp_path / "pid").read_text().strip())
    deadline = time.monotonic() + 5
    while os.listdir(tempfile.tempdir) and time.monotonic() < deadline:
        time.sleep(0.01)


def test_missing_engines_say_how_to_install_them(tmp_path, monkeypatch):
    monkeypatch.delenv("ALGESTIM_HOM4PS2", raising=False)
    nowhere = tmp_path / "nowhere"
    engines = [kind(executable=nowhere) for kind in (PHCpack, Bertini, Macaulay2)]
    for engine in [*engines, Phcpy(python=nowhere), HOM4PS2(), HOM4PS2(folder=nowhere)]:
        with pytest.raises(BackendUnavailable) as caught:
            run(engine)
        assert engine.install in str(caught.value)


def test_files_are_kept_on_request_and_nothing_is_overwritten(tmp_path):
    kept = tmp_path / "kept"
    run(need("phcpack"), keep_files=kept)
    with pytest.raises(BackendError):
        run(PHCpack(executable=script(tmp_path, "echo oops; exit 3")), keep_files=kept)
    assert "THE SOLUTIONS" in (kept / "phcpack-1" / "input.phc").read_text()
    assert (kept / "phcpack-2" / "console.log").read_text() == "oops\n"
    with pytest.raises(InputError, match="Cannot keep files"):
        run("phcpack", keep_files=kept / "phcpack-1" / "input.phc")


def test_macaulay2_keeps_one_conversation_and_recovers_from_its_death():
    def pids():
        return [session.pid for session in conversation._idle.values()]

    run(need("macaulay2"))
    (first,) = pids()
    # Far longer than the terminal's line.
    long = ["(x + y + z/7 + 1/3)^12 - 1", "x - 1", "y - 2"]
    assert run("macaulay2", long).paths == 12
    assert pids() == [first]
    os.killpg(first, signal.SIGKILL)
    assert has_ended(first)
    assert_same_points(run("macaulay2").points, CIRCLE_ROOTS)
    assert pids() != [first]


def test_an_error_inside_macaulay2_is_reported(monkeypatch):
    need("macaulay2")
    with monkeypatch.context() as patch, pytest.raises(BackendError, match="division by zero"):
        patch.setattr("algestim_bridges.macaulay2._SOLVE", "1/0\n")
        run("macaulay2")
    assert_same_points(run("macaulay2").points, CIRCLE_ROOTS)
