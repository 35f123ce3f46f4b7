"""Roots from the points that a model has found by a method of its own."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.roots.checking.points import CheckedSource, polished, with_conjugates
from algestim.roots.evidence import ONE_UNKNOWN, Curves, Finding, PathTally, RootBound
from algestim.roots.result import Roots, assemble, warn_if_incomplete
from algestim.runtime.work import Work


def check_points(
    system: System,
    points: NDArray[np.complex128],
    work: Work,
    *,
    bound: int,
    theorem: str = "the degrees of the equations",
    paths: Mapping[str, int] | None = None,
    seed: int = 0,
) -> Roots:
    """The simple roots of a real square system, polynomial or rational, that are close to `points`.

    `bound` on the isolated roots is proved by `theorem`. `paths` tallies any paths that led to the points.
    """
    certifier = Certifier(system)
    found = certifier.rescue(certifier.enclose(points, work))
    reached = found[found.proved].distinct()
    roots = polished(with_conjugates(reached), certifier)
    findings: list[Finding] = [RootBound.proved(bound, theorem)]
    if paths:
        accounted = not paths.get("failed") and len(roots) == len(reached) == len(points)
        findings.append(PathTally("of the model's own homotopy", paths, accounted))
    findings.append(ONE_UNKNOWN if points.shape[1] == 1 else Curves(False, "no path ended on one"))
    source, real = CheckedSource(system, certifier, roots), roots.self_conjugate
    found_roots = assemble(system, findings, seed, source, roots.points, roots.radii, real=real, paths=paths)
    return warn_if_incomplete(found_roots)
