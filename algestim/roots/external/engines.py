"""The engines by name, and which of them work on this machine."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq

from algestim.runtime.work import Work
from algestim_bridges.engine import Engine, Job
from algestim_bridges.errors import AlgestimError, BackendError, InputError
from algestim_bridges.process import scratch_folder

if TYPE_CHECKING:
    import pandas as pd

NATIVE = "native"
_ADAPTERS = {
    "phcpack": "PHCpack",
    "phcpy": "Phcpy",
    "macaulay2": "Macaulay2",
    "bertini": "Bertini",
    "hom4ps2": "HOM4PS2",
}
NAMES = (NATIVE, *_ADAPTERS)

_TRIAL: tuple[dict[tuple[int, ...], int], ...] = ({(2, 0): 1, (0, 2): 1, (0, 0): -5}, {(1, 1): 1, (0, 0): -2})
_TRIAL_ROOTS = np.array([[1, 2], [2, 1], [-1, -2], [-2, -1]])


def resolve(backend: str | Engine) -> Engine:
    """The adapter of an external engine. Whether it is installed shows when it runs."""
    if isinstance(backend, Engine):
        return backend
    if backend == NATIVE:
        raise InputError(f"The embedded engine has no input file. Choose one of: {', '.join(_ADAPTERS)}.")
    if not isinstance(backend, str) or backend not in _ADAPTERS:
        raise InputError(f"There is no external engine {backend!r}. The engines are: {', '.join(NAMES)}.")
    adapter: Engine = getattr(import_module(f"algestim_bridges.{backend}"), _ADAPTERS[backend])()
    return adapter


@dataclass(frozen=True)
class Availability:
    """Whether an engine solved a tiny system just now; if not, `problem` says what went wrong."""

    name: str
    available: bool
    version: str
    licence: str
    install: str
    problem: str = ""


def try_engine(backend: str | Engine, *, timeout: float = 60) -> Availability:
    """Being installed is not enough: some builds print their version and then cannot solve."""
    if backend == NATIVE:
        return Availability(NATIVE, True, native_version(), "MIT", "It is part of algestim.")
    engine = resolve(backend)
    system = [{exponents: (fmpq(c), fmpq(0)) for exponents, c in each.items()} for each in _TRIAL]
    with Work(timeout=timeout) as work:
        try:
            with scratch_folder(engine.name) as folder:
                ends = engine.run(system, Job(folder, check=work.remaining))
            if not np.isclose(ends.points[:, None], _TRIAL_ROOTS).all(axis=2).any(axis=0).all():
                raise BackendError(f"{engine.name} ran, but missed roots of x^2 + y^2 = 5, x*y = 2.")
        except AlgestimError as error:
            problem = str(error).removesuffix(engine.install).strip()
            return Availability(engine.name, False, "", engine.licence, engine.install, problem)
    return Availability(engine.name, True, ends.version, engine.licence, engine.install)


def native_version() -> str:
    return str(import_module("algestim").__version__)


def try_engines(*, timeout: float = 60) -> list[Availability]:
    with ThreadPoolExecutor(len(NAMES)) as pool:
        return list(pool.map(lambda name: try_engine(name, timeout=timeout), NAMES))


def backends(*, timeout: float = 60) -> pd.DataFrame:
    """Find out which engines work here, by giving each a tiny system to solve.

    Args:
        timeout: the seconds that each external engine gets.

    Returns:
        A DataFrame indexed by the engines' names, with `available`, `version`, `licence`, `install` and
        `problem`.

    >>> bool(backends().loc["native", "available"])
    True
    """
    import pandas as pd

    return pd.DataFrame(map(asdict, try_engines(timeout=timeout))).set_index("name")
