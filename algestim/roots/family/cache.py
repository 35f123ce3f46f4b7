"""Generic solutions and unfinished searches on disk, as plain arrays under a digest of the equations.

A file is believed only if its checksum matches, which shows that no root has gone missing since it was
written, and if its roots pass the interval test again. Any other file is solved anew and replaced.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import math
import time
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from algestim.algebra.system import System
from algestim.homotopy.parameter.monodromy import Progress
from algestim.homotopy.parameter.routes import Routes, StartSolutions
from algestim.roots.evidence import Confirmation, Remark, RootBound
from algestim.roots.family.generic import Generic, bounds_for
from algestim.roots.options import Settings
from algestim.runtime.files import cache_folder, write_atomically
from algestim.runtime.work import Work

_EDITION = 9  # raise it whenever files written before should not be believed
_SAVING_SECONDS = 2.0  # the least time between two files of progress
_SAVING_SHARE = 0.05  # of a run's time, the most that goes to writing them


def location(
    system: System,
    bound: RootBound | None,
    settings: Settings,
    given: StartSolutions | None,
    from_scratch: bool,
) -> Path:
    # A bracket or a reciprocal is named by a digest of what it holds, so the terms cover all of the content.
    parts = [sorted((m, str(c)) for m, c in part.terms.items()) for part in (*system, *system.nonzero)]
    names = system.variables, system.parameters, len(system)
    choices = bound, settings.seed, settings.start, settings.effort, from_scratch
    content = repr((_EDITION, parts, names, choices)).encode()
    content += given.values.tobytes() + given.points.tobytes() if given else b""
    return cache_folder() / "families" / f"{hashlib.sha256(content).hexdigest()[:40]}.npz"


def _checksum(path: Path, arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256(path.name.encode())
    for name, array in sorted(arrays.items()):
        digest.update(repr((name, array.shape, array.dtype.str)).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _write(path: Path, **contents: Any) -> None:
    arrays: dict[str, Any] = {name: np.asarray(content) for name, content in contents.items()}
    stream = io.BytesIO()
    np.savez(stream, checksum=_checksum(path, arrays), **arrays)
    with contextlib.suppress(OSError, RuntimeError):  # the latter is a loop of links
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, stream.getvalue())


def _read(path: Path) -> dict[str, Any] | None:
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
            arrays = dict(file)
        return arrays if str(arrays.pop("checksum")) == _checksum(path, arrays) else None
    except Exception:  # a damaged archive can fail in any way
        return None


def _holds(routes: Routes, start: StartSolutions, work: Work) -> bool:
    """Whether these are distinct roots."""
    roots = routes.enclose_near_poles(
        start.points, start.values[None], np.zeros(len(start.points), np.int64), work
    )
    return bool(roots.proved.all()) and len(roots.distinct()) == len(roots)


def save(path: Path, generic: Generic) -> None:
    _write(
        path,
        values=generic.start.values,
        points=generic.start.points,
        by_cells=generic.meets_monomial_bound,
        curves=generic.curves,
        method=generic.method,
        checks=[str(check) for check in generic.checks],
        confirming=[isinstance(check, Confirmation) for check in generic.checks],
    )


def load(path: Path, routes: Routes, bound: RootBound | None, work: Work) -> Generic | None:
    if (arrays := _read(path)) is None:
        return None
    if not _holds(routes, start := StartSolutions(arrays["values"], arrays["points"]), work):
        return None
    # No proof is taken from the file: a mixed volume that was met is computed again.
    bounds = bounds_for(routes, len(start.points), bound, math.inf if arrays["by_cells"] else 0, work)
    stored = zip(arrays["checks"].tolist(), arrays["confirming"].tolist(), strict=True)
    checks = tuple((Confirmation if confirming else Remark)(sentence) for sentence, confirming in stored)
    return Generic(start, bounds, checks, str(arrays["method"]), bool(arrays["curves"]))


class Checkpoint:
    """The progress of monodromy: in memory, and every few seconds in a file beside the solution's."""

    def __init__(self, solution: Path) -> None:
        self._path, self._due = solution.with_stem(f"{solution.stem}-unfinished"), 0.0
        self._progress: Progress | None = None

    @property
    def count(self) -> int:
        """Of the distinct certified roots that some values have."""
        return int(self._progress.counts.max()) if self._progress else 0

    def resume(self, routes: Routes, work: Work) -> Progress | None:
        if self._progress is None and (arrays := _read(self._path)):
            arrays.update({name: int(array) for name, array in arrays.items() if not array.ndim})
            stored = Progress(**arrays)
            homes = {0, int(stored.counts.argmax())}
            starts = (StartSolutions(stored.values[k], stored.points[stored.nodes == k]) for k in homes)
            if all(_holds(routes, start, work) for start in starts):
                self._progress = stored
        self._due = time.monotonic() + _SAVING_SECONDS
        return self._progress

    def keep(self, progress: Progress) -> None:
        self._progress = progress
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        if self._progress is not None:
            began = time.monotonic()
            _write(
                self._path, **{field.name: getattr(self._progress, field.name) for field in fields(Progress)}
            )
            self._due = began + max(_SAVING_SECONDS, (time.monotonic() - began) / _SAVING_SHARE)

    def discard(self) -> None:
        self._progress = None
        with contextlib.suppress(OSError):
            self._path.unlink()
