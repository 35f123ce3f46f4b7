"""What the adapter and the checking add to each installed engine: at most 10% and 50 ms is the aim.

Times are CPU times, the engine's processes included, so that other work on the machine disturbs them least.
"""

import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import algestim as ae
from algestim.roots.external.engines import NATIVE, try_engines
from algestim_bridges import conversation
from algestim_bridges.engine import Job
from algestim_bridges.process import child_script, scratch_folder
from benchmarks.harness import Row, best_time
from benchmarks.systems import cyclic, katsura

_PHCPY = (
    "from phcpy import solver, phcpy2c3; phcpy2c3.py2c_set_seed(1); "
    "solver.solve(open('input.phc').read().splitlines()[1:])"
)
_COMMANDS = {
    "phcpack": "sed '/THE SOLUTIONS/,$d' input.phc >in; rm -f out; phc -b -01 in out",
    "phcpy": shlex.join(["/usr/bin/python3", "-c", _PHCPY]),
    "bertini": shlex.join([sys.executable, child_script("run_bertini"), "1", "double", "1"]),
    "hom4ps2": '"$ALGESTIM_HOM4PS2/bin/sym2num" <input.sym >bin/input.num && '
    'echo 1 | "$ALGESTIM_HOM4PS2/bin/flwcrv"',
}


def cpu_time() -> float:
    """Of this process, its ended children, and Macaulay2's live conversation, which only Linux tells."""
    live = (Path(f"/proc/{each.pid}/stat").read_text().split() for each in conversation._idle.values())
    ticks = sum(int(fields[13]) + int(fields[14]) for fields in live)
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + ended.ru_utime + ended.ru_stime + ticks / os.sysconf("SC_CLK_TCK")


def bare(engine: str, folder: Path) -> None:
    """The engine alone, on the input that it got in its first run. Macaulay2 is already started."""
    if engine == "macaulay2":
        conversation.load(os.path.abspath(shutil.which("M2") or ""), folder / "input.m2", Job(folder))
    else:
        subprocess.run(_COMMANDS[engine], shell=True, cwd=folder, input=b"", capture_output=True, check=True)


def row(task: str, equations: object, engine: str) -> Row:
    solve = partial(ae.solve, equations, backend=engine, workers=1, progress=False)
    with tempfile.TemporaryDirectory(prefix="algestim-") as kept, warnings.catch_warnings():
        warnings.simplefilter("ignore", ae.IncompleteWarning)
        began = cpu_time()
        roots = solve(keep_files=kept)
        repeats = 3 if cpu_time() - began < 2 else 1
        began = time.process_time()
        ours = best_time(solve, repeats, cpu_time)
        own = (time.process_time() - began) / repeats
        with scratch_folder(engine) as folder:
            shutil.copytree(Path(kept, f"{engine}-1"), folder, dirs_exist_ok=True)
            alone = best_time(partial(bare, engine, folder), repeats, cpu_time)
        note = f"{len(roots)} roots; runs: {len(os.listdir(kept))}; our own {1e3 * own:.0f} ms"
    return Row(f"{task} on {engine}", ours, "the bare engine", alone, alone / (1.1 * alone + 0.05), note)


def measure() -> Iterator[Row]:
    engines = [each.name for each in try_engines() if each.available and each.name != NATIVE]
    for task, equations in {"katsura-3": katsura(3), "katsura-6": katsura(6), "cyclic-5": cyclic(5)}.items():
        yield from (row(task, equations, engine) for engine in engines)
    # The larger systems, on the engines that are quick enough. Diverging paths call for the witness.
    correlation = ae.models.Correlation(np.random.default_rng(0).normal(size=(5, 3))).equations()
    quick = {"katsura-8": ["hom4ps2"], "3×3 correlation": engines}
    for task, equations in {"katsura-8": katsura(8), "3×3 correlation": correlation}.items():
        yield from (row(task, equations, engine) for engine in quick[task] if engine in engines)
