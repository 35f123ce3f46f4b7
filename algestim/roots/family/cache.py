"""Generic solutions on disk, as plain arrays under a digest of the equations.

A file is believed only if its checksum matches, which shows that no root has gone missing since it was
written, and if its roots pass the interval test again. Any other file is solved anew and replaced.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import math
from pathlib import Path
from typing import Any

import numpy as np

from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import Routes, StartSolutions
from algestim.roots.evidence import Confirmation, Remark, RootBound
from algestim.roots.family.generic import Generic, bounds_for
from algestim.roots.options import Settings
from algestim.runtime.files import cache_folder, write_atomically
from algestim.runtime.work import Work

_EDITION = 6  # raise it whenever files written before should not be believed
_ARRAYS = ("values", "points", "by_cells", "curves", "method", "checks", "confirming")


def location(system: System, bound: RootBound | None, settings: Settings) -> Path:
    # A bracket or a reciprocal is named by a digest of what it holds, so the terms cover all of the content.
    parts = [sorted((m, str(c)) for m, c in part.terms.items()) for part in (*system, *system.nonzero)]
    names = system.variables, system.parameters, len(system)
    content = repr((_EDITION, parts, names, bound, settings.seed, settings.start, settings.effort))
    return cache_folder() / "families" / f"{hashlib.sha256(content.encode()).hexdigest()[:40]}.npz"


def _checksum(path: Path, arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256(path.name.encode())
    for name in _ARRAYS:
        digest.update(repr((arrays[name].shape, arrays[name].dtype.str)).encode() + arrays[name].tobytes())
    return digest.hexdigest()


def save(path: Path, generic: Generic) -> None:
    checks = [str(check) for check in generic.checks], [isinstance(c, Confirmation) for c in generic.checks]
    start, by_cells = generic.start, generic.meets_monomial_bound
    contents = start.values, start.points, by_cells, generic.curves, generic.method, *checks
    arrays: dict[str, Any] = dict(zip(_ARRAYS, map(np.asarray, contents), strict=True))
    stream = io.BytesIO()
    np.savez(stream, checksum=_checksum(path, arrays), **arrays)
    with contextlib.suppress(OSError, RuntimeError):  # the latter is a loop of links
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, stream.getvalue())


def load(path: Path, routes: Routes, bound: RootBound | None, work: Work) -> Generic | None:
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as file:
            arrays, checksum = {name: file[name] for name in _ARRAYS}, str(file["checksum"])
    except Exception:  # a damaged archive can fail in any way
        return None
    if checksum != _checksum(path, arrays):
        return None
    values, points = arrays["values"], arrays["points"]
    roots = routes.enclose(points, values[None], np.zeros(len(points), np.int64), work)
    if not roots.proved.all() or len(roots.distinct()) < len(points):
        return None
    # No proof is taken from the file: a mixed volume that was met is computed again.
    bounds = bounds_for(routes.system, len(points), bound, math.inf if arrays["by_cells"] else 0, work)
    stored = zip(arrays["checks"].tolist(), arrays["confirming"].tolist(), strict=True)
    checks = tuple((Confirmation if confirming else Remark)(sentence) for sentence, confirming in stored)
    return Generic(
        StartSolutions(values, points), bounds, checks, str(arrays["method"]), bool(arrays["curves"])
    )
