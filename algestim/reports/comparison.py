"""Give one problem to several engines."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Unpack

from algestim.algebra.system import System
from algestim.algebra.text.reading import read_conditions
from algestim.inference.fit import Fit
from algestim.inference.model import Model
from algestim.reports.result import Attempt, Comparison, Status
from algestim.roots.external.engines import NAMES, NATIVE, native_version, resolve
from algestim.roots.options import SolverOptions
from algestim.roots.result import Roots
from algestim.roots.solve import solve
from algestim_bridges.engine import Engine
from algestim_bridges.errors import (
    BackendError,
    BackendUnavailable,
    IncompleteWarning,
    InputError,
    SolverTimeout,
)

Backend = str | Engine
Answer = tuple[Roots, int, Fit | None]  # with the number of relevant roots
_FAILURES = {
    BackendUnavailable: Status.UNAVAILABLE,
    SolverTimeout: Status.TIMEOUT,
    BackendError: Status.CRASHED,
}


def compare(
    problem: Any,
    variables: Any = None,
    *,
    backends: Iterable[Backend] | Backend | None = None,
    where: Sequence[str] | str = (),
    **options: Unpack[SolverOptions],
) -> Comparison:
    """Solve equations, or fit a model, with several engines in turn.

    Args:
        problem: equations as for `solve`, or a likelihood model.
        variables: the unknowns of the equations, in order.
        backends: the engines; by default all that are installed. One that is missing, crashes or runs out of
            time gets a row that says so.
        where: conditions that a real root must meet to count as relevant. For a model, the admissible
            critical points are relevant.
        **options: the solver options. `timeout` applies to each engine.

    Returns:
        A `Comparison`.

    >>> report = compare("x^2 = 2", backends=["native"], where="x > 0")
    >>> report.to_frame()[["real", "relevant"]].values.tolist()
    [[2, 1]]
    """
    if "backend" in options:
        raise InputError("compare takes a list of engines: write backends=[...] instead of backend=.")
    engines = _labelled(NAMES if backends is None else backends)
    conditions = [where] if isinstance(where, str) else list(where)
    if isinstance(problem, Model):
        if variables is not None or conditions:
            raise InputError("A model has its own parameters and conditions. Leave out variables and where.")
        title, answer = problem.title, partial(_fit, problem)
    else:
        system = System.read(problem, variables)
        for condition in conditions:
            read_conditions(condition, system.variables)
        title, answer = "System of equations", partial(_solve, system, conditions)
    solve(["x^2 - 2", "x*y - 1"], workers=1)  # or the first engine's time would include loading the kernels
    attempts = [_attempt(label, answer, {**options, "backend": engine}) for label, engine in engines.items()]
    if backends is None:
        attempts = [each for each in attempts if each.status is not Status.UNAVAILABLE]
    return Comparison(title, tuple(attempts))


def _attempt(label: str, answer: Callable[[SolverOptions], Answer], options: SolverOptions) -> Attempt:
    began = time.perf_counter()
    try:
        with warnings.catch_warnings(action="ignore", category=IncompleteWarning):  # the report says it
            roots, relevant, fit = answer(options)
    except tuple(_FAILURES) as error:
        status = next(status for kind, status in _FAILURES.items() if isinstance(error, kind))
        return Attempt(label, time.perf_counter() - began, status, message=str(error))
    version = native_version() if options["backend"] == NATIVE else roots.version
    return Attempt(label, time.perf_counter() - began, Status.SOLVED, version, roots, relevant, fit)


def _solve(system: System, conditions: list[str], options: SolverOptions) -> Answer:
    roots = solve(system, **options)
    return roots, len(roots.where(*conditions) if conditions else roots.real()), None


def _fit(model: Model, options: SolverOptions) -> Answer:
    fit = model.fit(**options)
    return fit.roots, sum(1 for point in fit.survey.candidates if point.admissible and not point.face), fit


def _labelled(backends: Iterable[Backend] | Backend) -> dict[str, Backend]:
    """Checked before any runs. The same engine may come twice, with other settings."""
    labelled: dict[str, Backend] = {}
    if isinstance(backends, str) or not isinstance(backends, Iterable):
        backends = [backends]
    for backend in backends:
        label = name = NATIVE if backend == NATIVE else resolve(backend).name
        copies = 1
        while label in labelled:
            copies += 1
            label = f"{name} {copies}"
        labelled[label] = backend
    if not labelled:
        raise InputError(f"Name at least one engine to compare, from: {', '.join(NAMES)}.")
    return labelled
