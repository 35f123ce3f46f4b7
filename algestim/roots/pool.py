"""What the runs of one engine show together."""

from collections import Counter
from dataclasses import dataclass

from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.bound import Bound
from algestim.homotopy.engine import Findings
from algestim.roots.audit import Counted
from algestim.roots.checking import with_conjugates
from algestim.roots.preparation import Prepared
from algestim.roots.singular.endpoints import Singular, examine_limits
from algestim.runtime.work import Work

_MOST_DIGITS = 100  # longer coefficients can hide a root beyond the range of doubles, which steer the paths


@dataclass(frozen=True)
class Examined:
    """One run, with its singular ends sorted out."""

    findings: Findings
    singular: Singular

    @property
    def lost(self) -> int:
        return self.findings.failed + self.findings.spurious + self.singular.paths["failed"]

    @property
    def settled_paths(self) -> int:
        """Those that the embedded engine followed to a finite end. Starts of one size have equally many."""
        return self.findings.regular + sum(limit.most is None for limit in self.findings.limits)

    @property
    def paths(self) -> int:
        return (
            self.findings.regular + len(self.findings.limits) + self.findings.diverged + self.findings.failed
        )


class Pool:
    """The simple `roots` of all runs so far."""

    def __init__(self, prepared: Prepared, certifier: Certifier, bound: Bound, work: Work) -> None:
        self._prepared, self._certifier, self._bound, self._work = prepared, certifier, bound, work
        self.roots = Enclosures.from_balls([], len(prepared.square.variables))
        self.runs: list[Examined] = []
        self.counted: Counted | None = None

    def add(self, findings: Findings) -> None:
        found = findings.roots
        self.roots = Enclosures.join([self.roots, found]).distinct() if len(self.roots) else found
        if self._prepared.square.is_real and not self.full:
            self.roots = with_conjugates(self.roots)
        singular = examine_limits(findings.limits, self._prepared, self._certifier, self._work)
        self.runs.append(Examined(findings, singular))

    def adopt(self, counted: Counted) -> None:
        """Let the count stand for all the runs. As many paths end at a root as its multiplicity."""
        singular, last = sum(times for _, times in counted.multiple), self.runs[-1]
        rest = last.paths - len(counted.simple) - singular - counted.lost
        diverged = 0 if counted.curves or self._prepared.surplus else rest
        findings = Findings(
            counted.simple, [], len(counted.simple), diverged, counted.lost, last.findings.samples
        )
        paths = Counter(singular=singular, excess=rest - diverged)
        self.counted, self.roots = counted, counted.simple
        self.runs = [Examined(findings, Singular(counted.multiple, paths))]

    @property
    def best(self) -> Examined:
        """The run that explains the most; of equals, the last."""
        return min(
            reversed(self.runs),
            key=lambda run: (-len(run.singular.roots), run.lost - len(run.findings.roots)),
        )

    @property
    def full(self) -> bool:
        return self._bound.met_by(len(self.roots))

    @property
    def curves(self) -> bool:
        if self.counted:
            return self.counted.curves
        ended_on_one = any(run.singular.paths["on curves"] for run in self.runs)
        return (ended_on_one and self._within_doubles) or (self._prepared.sliced and len(self.roots) > 0)

    @property
    def settled(self) -> bool:
        """Whether it is proved that no further run can add anything."""
        return self.full or (self._prepared.sliced and self.curves)

    @property
    def clean(self) -> bool:
        """Whether one run lost no path and found every root known by now, the conjugates included."""
        best = self.best
        outdone = any(run.paths == best.paths and run.settled_paths > best.settled_paths for run in self.runs)
        return best.lost == 0 and len(best.findings.roots) == len(self.roots) and not outdone

    @property
    def accounted(self) -> bool:
        """Whether a run was clean, and no root can hide from it beyond the range of doubles."""
        vanished = self.best.findings.diverged or self.best.singular.paths["on curves"]
        return self.clean and (self._within_doubles or not vanished or self.counted is not None)

    @property
    def _within_doubles(self) -> bool:
        return self._prepared.digits <= _MOST_DIGITS
