"""Bertini through its classic input: a Bertini 1 executable if there is one, or else Bertini 2 from PyPI."""

import math
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Context
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from algestim_bridges.engine import Endpoints, Engine, Job, finite_points
from algestim_bridges.errors import BackendError, InputError
from algestim_bridges.grouping import variable_groups
from algestim_bridges.parsing import read_complex, read_count
from algestim_bridges.process import LOG, child_script, read_text, reading_output, run_process
from algestim_bridges.writing import Polynomial, names, polynomial_text

_MPTYPES = {"auto": 2, "double": 0, "adaptive": 2}
_DIGITS = 100  # Bertini 1 squares a denominator in doubles, which overflows at 154 digits
_LOW_RANK = "no zero dimensional solutions based on its rank"

# With the default thresholds, roots from about 1e5 up vanish silently.
# A third Newton step halves the time on likelihood equations.
_CONFIG = """CONFIG
tracktype: 0;
mptype: {mptype};
randomseed: {seed};
maxnewtonits: 3;
securitylevel: 1;
endpointfinitethreshold: 1e12;
pathtruncationthreshold: 1e12;
END;
"""


@dataclass(frozen=True, kw_only=True)
class Bertini(Engine):
    """`executable` is Bertini 1's command or its path.

    Double `precision` is several times faster than adaptive; "auto" turns to adaptive from the third run on.
    """

    executable: str | os.PathLike[str] | None = None
    precision: Literal["auto", "double", "adaptive"] = "auto"

    name = "bertini"
    licence = "Bertini 2: GPL-3 with additional terms; Bertini 1: its own licence"
    install = 'In algestim\'s source folder, run: pip install ".[bertini]"'
    spare_paths = 100

    def __post_init__(self) -> None:
        if self.precision not in _MPTYPES:
            raise InputError(f"precision must be 'auto', 'double' or 'adaptive', not {self.precision!r}.")

    def write(self, system: Sequence[Polynomial], unknowns: int, seed: int = 1) -> str:
        return self._input(system, [list(range(unknowns))], seed)

    def _input(self, system: Sequence[Polynomial], groups: list[list[int]], seed: int) -> str:
        unknowns = sum(map(len, groups))
        variables, functions = names(unknowns), names(len(system), "f")
        lines = (polynomial_text(each, unknowns, number=_number, unit="I") for each in system)
        return (
            _CONFIG.format(mptype=_MPTYPES[self.precision], seed=seed)
            + "INPUT\n"
            + "".join(f"variable_group {', '.join(variables[k] for k in group)};\n" for group in groups)
            + f"function {', '.join(functions)};\n"
            + "".join(f"{name} = {line};\n" for name, line in zip(functions, lines, strict=True))
            + "END;\n"
        )

    def run(self, system: Sequence[Polynomial], job: Job) -> Endpoints:
        if self.precision == "auto":
            return replace(self, precision="adaptive" if job.careful else "double").run(system, job)
        command = self._command(job)
        groups = [list(range(len(system)))] if job.projective else variable_groups(system)
        (job.folder / "input").write_text(self._input(system, groups, job.engine_seed))
        try:
            run_process(self.name, command, job)
        except BackendError:
            # Bertini 1 ends so if the equations depend on each other, or nearly. It has tracked no path.
            console = read_text(job.folder / LOG) if (job.folder / LOG).exists() else ""
            if _LOW_RANK not in console:
                raise
            paths = math.prod(max(map(sum, each)) for each in system)
            return Endpoints(finite_points([], len(system)), lost=paths, version=_version(console))
        solutions = job.folder / "finite_solutions"
        with reading_output(self.name, solutions):
            ends = parse(read_text(solutions), read_text(job.folder / LOG), len(system))
        return replace(ends, points=ends.points[:, np.argsort(np.concatenate(groups))])

    def _command(self, job: Job) -> list[str]:
        if program := shutil.which(self.executable or "bertini"):
            return [os.path.abspath(program), "input"]
        if self.executable:
            raise self.unavailable(f"the command {self.executable} was not found")
        if find_spec("bertini") is None:
            raise self.unavailable("there is neither a command bertini nor the package bertini2")
        return [
            sys.executable,
            child_script("run_bertini"),
            str(job.engine_seed),
            self.precision,
            str(job.threads),
        ]


def _number(value: Any) -> str:
    """A fraction is exact in any precision. One that is too long is rounded."""
    above, below = int(value.p), int(value.q)
    if max(abs(above), below) <= 10**_DIGITS:
        return str(value)
    if below < abs(above) * 10 ** (_DIGITS // 2) < below * 10**_DIGITS:
        return f"{above * 10**_DIGITS // below}/{10**_DIGITS}"
    # Bertini 2 wants a decimal point, and neither a plus nor a leading zero in the exponent.
    return f"{Context(_DIGITS).divide(above, below):.{_DIGITS - 1}e}".replace("e+", "e")


def _version(console: str) -> str:
    found = re.search(r"Bertini\S* v([\d.]*\d)", console)
    return found[1] if found else ""


def parse(solutions: str, console: str, unknowns: int) -> Endpoints:
    """Read `finite_solutions`, a count and then `re im` rows, with the tally of paths that Bertini prints."""
    count, *numbers = solutions.split() or [""]
    if not count.isdecimal() or len(numbers) != 2 * unknowns * int(count) or solutions[-1] != "\n":
        raise ValueError("its list of solutions is cut short")
    values = list(map(read_complex, numbers[::2], numbers[1::2]))
    points = finite_points((values[k : k + unknowns] for k in range(0, len(values), unknowns)), unknowns)
    paths = read_count("Paths Tracked:", console)
    failures, too_large, unsettled = (
        read_count(label, console) if label in console else 0
        for label in ("Number of failures:", "Norm exceeded PathTruncationThreshold:", "In the endgame:")
    )
    lost = max(0, failures - too_large) + int(count) - len(points)
    return Endpoints(points, max(0, paths - len(points) - lost), lost, _version(console), unsettled)
