"""What holds for every command: help, notices, exit statuses, signals and pipes."""

import logging
import math
import os
import pickle
import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import pytest

from algestim import Outcome, __version__
from algestim.cli import main
from algestim.cli.app import app
from algestim.cli.commands import solve
from algestim.cli.commands.fit.catalogue import ESTIMATORS, LIKELIHOODS
from algestim.cli.flags import command_name
from algestim.cli.options import UndeclaredInOptionError
from algestim.cli.output.formatting import format_table
from algestim.cli.output.results import jsonable
from algestim.cli.output.wording import error_message
from algestim_bridges.errors import AdvisedError, RowError
from tests.cli.running import run

ALGESTIM = [sys.executable, "-m", "algestim"]
COMMANDS = [each.name for each in app.registered_commands]
COMMANDS += [f"fit {command_name(each)}" for each in (*LIKELIHOODS, *ESTIMATORS)]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    result = run(command, "--help")
    assert result.status == 0
    assert f"Usage: algestim {command}" in result.out


def test_examples_in_help_name_their_own_command():
    for group in ("fit", "compare"):
        assert f"algestim {group} toeplitz examples/" in run(group, "toeplitz --help").out


@pytest.mark.parametrize(
    "command", ["test data.csv --tree in.svg -o in.svg", "polytope in.svg --plot-regions in.svg"]
)
def test_an_input_is_not_overwritten(command):
    result = run(command)
    assert result.status == 2 and "would overwrite in.svg" in result.err


def test_version_and_usage_errors():
    assert run("--version").out == f"algestim {__version__}\n"
    for arguments in ("", "fit", "fit nothing x", "solve", "solve x --nothing", "solve missing.txt"):
        result = run(arguments)
        assert (result.status, result.out, bool(result.err)) == (2, "", True)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from algestim.cli import main; main(['--help']); main(['fit', '--help']);"
        "sys.exit(str({'numpy', 'pandas', 'sympy', 'numba', 'flint', 'scipy'} & set(sys.modules) or ''))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "\n"


def test_notices_come_once_on_standard_error(monkeypatch):
    read = solve.read_system

    def noisy(*arguments):
        for name in ("one", "two"):
            logging.getLogger("algestim.kernels").info("Compiling %s", name)
        warnings.warn("mind the gap", stacklevel=1)
        return read(*arguments)

    monkeypatch.setattr(solve, "read_system", noisy)
    result = run("solve - --json", stdin="x = 1")
    assert result.json["variables"] == ["x"]
    assert [line[:22] for line in result.err.splitlines()] == [
        "The first run compiles",
        "Warning: mind the gap",
    ]


def test_an_unexpected_failure_has_no_traceback(monkeypatch, capsys):
    monkeypatch.delenv("ALGESTIM_TRACEBACK", raising=False)
    monkeypatch.setattr(solve, "read_system", lambda *_: 1 / 0)
    assert main(["solve", "-"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "ZeroDivisionError" in line


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run(
        [*ALGESTIM, "solve", "-"], input=b"x^2 = 2", stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_ctrl_c_stops_a_long_run(tmp_path):
    lines = [f"x{i}^3 + {i + 2}*x{(i + 1) % 13}*x{(i + 5) % 13} = x{(i + 2) % 13} + 1" for i in range(13)]
    (path := tmp_path / "large.txt").write_text("\n".join(lines))
    command = [*ALGESTIM, "solve", path, "--progress", "--start", "total-degree", "--workers", "2"]
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}  # the bar shows that the run has begun
    with subprocess.Popen(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stderr.read(1)
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, out) == (130, b"")
    assert b"Interrupted" in err
    assert b"Traceback" not in err


def test_ctrl_c_does_not_wait_for_a_busy_thread():
    script = """import sys, threading
from algestim.cli import main
from algestim.cli.commands import solve
def interrupted(*_):
    threading.Thread(target=threading.Event().wait).start()
    raise KeyboardInterrupt
solve.read_system = interrupted
sys.exit(main())"""
    ended = subprocess.run([sys.executable, "-c", script, "solve", "-"], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr.strip()) == (130, b"Interrupted.")


def test_json_is_strict():
    value = {"a": np.array([1.5, math.nan, -math.inf]), 2: (np.int64(3), np.True_, 1j), "o": Outcome.BOUNDARY}
    assert jsonable(value) == {"a": [1.5, None, None], "2": [3, True, [0.0, 1.0]], "o": "BOUNDARY"}


def test_tables_align_and_keep_labels_inert():
    lines = format_table(["label", "n"], [["\x1b[2J", 1], ["[b]東京", 100]]).splitlines()
    assert lines == ["label      n", "-------  ---", "\\x1b[2J    1", "[b]東京  100"]


@pytest.mark.parametrize(
    ("error", "in_python", "in_command"),
    [
        (
            RowError("'at row 0' is inf", 1, "Fix it.", "position"),
            "'at row 0' is inf at position 1 (from 0). Fix it.",
            "'at row 0' is inf at row 7. Fix it.",
        ),
        (AdvisedError("Bad.", "Pass f(x).", "Pass --f."), "Bad. Pass f(x).", "Bad. Pass --f."),
        (AdvisedError("Bad.", "Pass f(x)."), "Bad. Pass f(x).", "Bad."),
        (UndeclaredInOptionError("--where: k", "Add it."), "--where: k. Add it.", "--where: k. Add it."),
    ],
)
def test_an_error_carries_what_the_command_line_words_differently(error, in_python, in_command):
    copied = pickle.loads(pickle.dumps(error))
    assert (str(copied), error_message(copied, [5, 7])) == (in_python, in_command)
