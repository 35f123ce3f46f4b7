"""Turn the roots of an auxiliary system into those of the user's, and its evidence with them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from algestim.roots.assembly import in_order
from algestim.roots.evidence import (
    Completeness,
    Confirmation,
    Contradiction,
    Curves,
    Finding,
    Listed,
    Remark,
    RootBound,
)
from algestim.roots.listing import RootList
from algestim.roots.sources import Source

TOO_FEW_DIGITS = Contradiction("Further digits of the constants may add roots, or change these.")

_INNER = "In that solve: "


def restate(
    roots: RootList, source: Source, kept: NDArray[np.bool_], unknowns: int, how: str, bound: RootBound | None
) -> RootList:
    """The `kept` roots in their first `unknowns`. The sentence `how` says what was solved.

    The auxiliary solve's findings become remarks. Only `bound`, which is on the user's roots, can prove that
    none is missing.
    """
    certified = int(roots.certified[kept].sum())
    findings: list[Finding] = [Listed(certified, int(kept.sum()) - certified)]
    findings.append(Remark(how) if roots.completeness is Completeness.INCOMPLETE else Confirmation(how))
    findings += [TOO_FEW_DIGITS] * (TOO_FEW_DIGITS in roots.evidence)
    inner = (str(f) for f in roots.evidence if not isinstance(f, Curves | Listed) and f != TOO_FEW_DIGITS)
    findings += [Remark(_INNER + sentence.removeprefix(_INNER)) for sentence in inner]
    findings += [bound] if bound else []
    findings += [finding for finding in roots.evidence if isinstance(finding, Curves)]
    points = roots.points[:, :unknowns]
    order = in_order(points, roots.is_real, np.zeros(len(roots), np.int64))
    return replace(
        roots,
        variables=roots.variables[:unknowns],
        points=points,
        radii=roots.radii[:, :unknowns],
        evidence=tuple(findings),
        paths=dict(roots.paths),
        _source=source,
        _rejected=roots.rejected[:, :unknowns],
    ).select(order[kept[order]])
