"""The roots that the runs of one engine have found together, and whether their paths are accounted for."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from algestim.certification.enclosures import Enclosures
from algestim.homotopy.run import RunResult
from algestim.roots.checking.points import with_conjugates
from algestim.roots.checking.surplus import may_vanish
from algestim.roots.evidence import PathTally
from algestim.roots.preparation import Prepared
from algestim.roots.singular.endpoints import MultipleRoots, Singular

_MOST_DIGITS = 100  # longer coefficients can hide a root beyond the range of doubles, which steer the paths


@dataclass(frozen=True)
class ExaminedRun:
    """One run, with its singular endpoints sorted out."""

    result: RunResult
    singular: Singular

    @cached_property
    def outcomes(self) -> Counter[str]:
        return self.result.outcomes + self.singular.paths

    @cached_property
    def lost(self) -> int:
        return sum(self.outcomes[outcome] for outcome in ("failed", "spurious", "unfinished"))

    @property
    def finite_ends(self) -> int:
        """Paths of the embedded engine with a finite end. Start systems of one size have equally many."""
        return self.result.outcomes["regular"] + sum(end.most is None for end in self.result.endpoints)


class Pool:
    """`simple` holds the certified roots of the square system. The `possible` ones may be the user's."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self.simple = self.possible = Enclosures.empty(len(prepared.square.variables))
        self.runs: list[ExaminedRun] = []
        self.from_algebra: MultipleRoots | None = None  # set once exact algebra has had the last word
        self.supplied = 0  # roots that algebra added

    def add_roots(self, roots: Enclosures, most: int) -> None:
        """`roots` are distinct. With fewer than `most` in all, missing conjugates are added."""
        self.simple = Enclosures.join([self.simple, roots]).distinct() if len(self.simple) else roots
        if self._prepared.square.is_real and len(self.simple) < most:
            self.simple = with_conjugates(self.simple)
        if not self._prepared.sliced:
            surplus = self._prepared.surplus
            self.possible = self.simple[may_vanish(self._prepared, self.simple)] if surplus else self.simple

    @property
    def candidates(self) -> int:
        return len(self.possible)

    def add_run(self, result: RunResult, singular: Singular) -> None:
        self.runs.append(ExaminedRun(result, singular))

    @property
    def size(self) -> tuple[int, int, bool]:
        """It changes whenever something is added."""
        return len(self.simple), len(self.runs), self.from_algebra is None

    @property
    def best(self) -> ExaminedRun:
        """The run that explains the most; of equals, the last."""
        return min(
            reversed(self.runs), key=lambda run: (-len(run.singular.roots), run.lost - len(run.result.roots))
        )

    @property
    def multiple(self) -> MultipleRoots:
        if self.from_algebra is not None:
            return self.from_algebra
        return self.best.singular.roots if self.runs else []

    @property
    def multiplicities(self) -> list[int]:
        return [times for _, times in self.multiple]

    @property
    def reached_a_curve(self) -> bool:
        ended_on_one = any(run.singular.paths["on curves"] for run in self.runs)
        return (ended_on_one and self._within_doubles) or (self._prepared.sliced and len(self.simple) > 0)

    @property
    def accounted(self) -> bool:
        """Whether one run lost no path and found every root known by now, and none can hide from it."""
        if not self.runs or (best := self.best).lost or len(best.result.roots) < len(self.simple):
            return False
        outcomes = best.outcomes
        if any(
            r.outcomes.total() == outcomes.total() and r.finite_ends > best.finite_ends for r in self.runs
        ):
            return False
        return self._within_doubles or not (outcomes["diverged"] or outcomes["on curves"])

    def tallies(self) -> list[PathTally]:
        accounted = self.best if self.accounted else None
        return [PathTally(run.result.origin, dict(run.outcomes), run is accounted) for run in self.runs]

    @property
    def _within_doubles(self) -> bool:
        return self._prepared.digits <= _MOST_DIGITS
