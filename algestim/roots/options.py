"""The options that are the same wherever something is solved."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypedDict

from algestim.algebra.polynomial import MAX_DEGREE, MAX_TERMS
from algestim.roots.evidence import RootBound, Standing
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

STARTS = ("auto", "total-degree", "polyhedral")
_LEAST = {"seed": 0, "max_paths": 1, "max_degree": 1, "max_terms": 1}  # of the whole numbers


class SolverOptions(TypedDict, total=False):
    backend: Any
    seed: int
    timeout: float | None
    workers: int | None
    executor: Any
    progress: bool | None
    effort: float
    start: str
    max_paths: int
    max_degree: int
    max_terms: int
    keep_files: str | os.PathLike[str] | None


def whole_number(name: str, value: Any, least: int) -> int:
    if (
        not (isinstance(value, int | Integral) or (isinstance(value, float) and value.is_integer()))
        or value < least
    ):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def read_bound(bound: int | RootBound | None) -> RootBound | None:
    if bound is None or isinstance(bound, RootBound):
        return bound
    return RootBound.assumed(whole_number("bound", bound, 0))


def check_bound(bound: RootBound | None, found: int) -> None:
    if bound is not None and found > bound.count and bound.standing is not Standing.EXPECTED:
        raise InputError(f"bound is {bound.count}, but there are at least {found} roots. Leave it out.")


@dataclass(frozen=True)
class Settings:
    """`SolverOptions`, checked and with defaults."""

    backend: Any = "native"
    seed: int = 0
    timeout: float | None = None
    workers: int | None = None
    executor: Any = None
    progress: bool | None = None
    effort: float = 1.0  # multiplies the work that is spent before a weaker guarantee is accepted
    start: str = "auto"
    max_paths: int = 10_000_000
    max_degree: int = MAX_DEGREE
    max_terms: int = MAX_TERMS
    keep_files: str | os.PathLike[str] | None = None

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> Settings:
        checked = dict(options)
        for name, value in options.items():
            if name in _LEAST:
                checked[name] = whole_number(name, value, _LEAST[name])
            elif name == "effort":
                if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
                    raise InputError(f"effort must be a positive number, such as 1 or 10, not {value!r}.")
                checked[name] = float(value)
            elif name == "start" and value not in STARTS:
                raise InputError(f"start must be one of {', '.join(STARTS)}, not {value!r}.")
            elif name not in (known := SolverOptions.__annotations__):
                raise InputError(f"Unknown option {name!r}; the options are {', '.join(known)}.")
        return cls(**checked)

    @property
    def native(self) -> bool:
        return isinstance(self.backend, str) and self.backend == "native"

    def work(self) -> Work:
        return Work(
            workers=self.workers, executor=self.executor, timeout=self.timeout, progress=self.progress
        )


def is_native(options: SolverOptions) -> bool:
    return bool(options.get("backend", "native") == "native")


def lasting(options: SolverOptions) -> SolverOptions:
    """The options for work put off until first use, by when an executor may be shut down."""
    return options if options.get("executor") is None else {**options, "executor": None}


def work_of(options: SolverOptions) -> Work:
    """The clock and bar of a search that calls no solver, or several."""
    return Settings.read(options).work()
