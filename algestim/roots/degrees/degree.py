"""A number of critical points, with the evidence for it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from algestim.roots.evidence import Evidence, Finding

if TYPE_CHECKING:
    from algestim.roots.result import Roots


class Degree(int):
    """An int. Its `evidence` is a tuple of findings, each of which prints as one sentence.

    >>> degree = Degree(3)
    >>> degree + 1, degree.evidence
    (4, ())
    """

    evidence: Evidence

    def __new__(cls, count: int, evidence: Iterable[Finding] = ()) -> Degree:
        degree = super().__new__(cls, count)
        degree.evidence = tuple(evidence)
        return degree

    @classmethod
    def of_roots(cls, roots: Roots) -> Degree:
        """The number of isolated roots, with multiplicity."""
        return cls(int(roots.multiplicities.sum()), roots.evidence)
