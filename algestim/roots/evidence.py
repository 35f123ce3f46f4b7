"""What was shown about a list of roots, and the one decision on whether the list is complete.

Each method reports findings, and each finding prints as one sentence. `completeness`, at the end of this
file, is the only place that turns findings into a `Completeness`.

`PROVED` means that every listed root is certified (`Listed`), and that their number equals a proven upper
bound (`RootBound`), so that there is no room for another. A root is certified by Krawczyk's interval test
(`certification/krawczyk.py`), or by exact algebra in one or two unknowns (`univariate/`, `exact/`).

`NUMERICAL` needs one of the following, and no finding that contradicts it: a bound that is met but falls
short of that proof, paths that are all accounted for, a modular count that agrees, or a `Confirmation`.

A bound that the user gave is an assumption, and the evidence says so. It gives `PROVED` only if one of the
last three supports it, since it may be too low.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum


class Completeness(Enum):
    """How sure it is that no isolated root is missing. NUMERICAL is strong evidence, but no proof.

    >>> Completeness.INCOMPLETE.value
    'roots may be missing'
    """

    PROVED = "as many distinct certified roots as a proven upper bound"
    NUMERICAL = "every path accounted for, by its end or an exact count, or a trace test passed"
    INCOMPLETE = "roots may be missing"


class Standing(Enum):
    """What a `RootBound` rests on."""

    PROVED = "a theorem or an exact computation"
    ASSUMED = "the user's word"
    EXPECTED = "earlier numerical computations"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@dataclass(frozen=True)
class Listed:
    """The distinct roots in the list. A certified one is proved to exist, and to differ from the others."""

    certified: int
    uncertified: int = 0

    def __str__(self) -> str:
        if not self.certified + self.uncertified:
            return "No isolated root was found."
        rest = f", and {self.uncertified:,} more found without such a proof" if self.uncertified else ""
        verb = "was" if self.certified == 1 else "were"
        return f"{counted(self.certified, 'distinct root')} {verb} certified on the exact equations{rest}."


@dataclass(frozen=True)
class RootBound:
    """An upper bound on the number of isolated roots. `solve` and `Family` take one as their `bound`.

    >>> print(RootBound.proved(4, "Bézout's theorem"))
    By Bézout's theorem, the number of isolated roots is at most 4.
    """

    count: int
    source: str
    standing: Standing

    @classmethod
    def proved(cls, count: int, source: str) -> RootBound:
        """The search stops at this many certified roots, with `PROVED`."""
        return cls(int(count), source, Standing.PROVED)

    @classmethod
    def expected(cls, count: int, source: str) -> RootBound:
        """The search stops at this many certified roots, with `NUMERICAL`."""
        return cls(int(count), source, Standing.EXPECTED)

    @classmethod
    def assumed(cls, count: int) -> RootBound:
        """What a plain number given as `bound` means. The search goes on, to look for a further root."""
        return cls(int(count), "the argument `bound`", Standing.ASSUMED)

    def __str__(self) -> str:
        claim = f"the number of isolated roots is at most {self.count:,}"
        return {
            Standing.PROVED: f"By {self.source}, {claim}.",
            Standing.ASSUMED: f"It is assumed, from {self.source}, that {claim}.",
            Standing.EXPECTED: f"It is expected from {self.source}, but not proved, that {claim}.",
        }[self.standing]


@dataclass(frozen=True)
class PathTally:
    """How the paths of one run ended. It is `accounted` if none was lost and no other run found more."""

    origin: str
    outcomes: Mapping[str, int]
    accounted: bool = False

    def __str__(self) -> str:
        tally = ", ".join(f"{count:,} {outcome}" for outcome, count in self.outcomes.items() if count)
        total = counted(sum(self.outcomes.values()), "path")
        return f"Of {total} {self.origin}{', all accounted for' * self.accounted}: {tally or 'none'}."


@dataclass(frozen=True)
class ModularCount:
    """The isolated roots, with multiplicity, modulo a random prime. Rarely, a prime gives a wrong count."""

    total: int
    agrees: bool  # with the list, also in each multiplicity
    supplied: int = 0  # roots in the list that came from the same algebra

    def __str__(self) -> str:
        source = f"; the same algebra gave {counted(self.supplied, 'root')}" if self.supplied else ""
        return (
            f"A Gröbner basis modulo a random prime counts {counted(self.total, 'isolated root')} with "
            f"multiplicity, which {'agrees' if self.agrees else 'does not agree'} with the list{source}."
        )


@dataclass(frozen=True)
class Remark:
    """An explanation. Only its two subclasses bear on the decision."""

    sentence: str

    def __str__(self) -> str:
        return self.sentence


class Confirmation(Remark):
    """A check in floating point found no further root: a trace test, a second solve, or more monodromy."""


class Contradiction(Remark):
    """A sign that a root is missing, whatever the paths seemed to show."""


@dataclass(frozen=True)
class Curves:
    """Whether curves or surfaces solve the system too; None if that is open."""

    exist: bool | None
    reason: str

    def __str__(self) -> str:
        claims = {True: "Curves or surfaces solve", False: "No curve solves", None: "Curves may solve"}
        return f"{claims[self.exist]} the system: {self.reason}."


Finding = Listed | RootBound | PathTally | ModularCount | Remark | Curves
Evidence = tuple[Finding, ...]

ONE_UNKNOWN = Curves(False, "an equation in one unknown that is not always true has finitely many roots")


def completeness(evidence: Sequence[Finding]) -> Completeness:
    """How sure it is that no isolated root is missing from the list."""
    (listed,) = (finding for finding in evidence if isinstance(finding, Listed))
    met = set[Standing]()  # the standings of the bounds that the list meets
    supported = contradicted = False  # by evidence that is strong, but no proof
    for finding in evidence:
        match finding:
            case RootBound(count, _, standing) if count == listed.certified + listed.uncertified:
                met.add(standing)
            case PathTally(accounted=True) | ModularCount(agrees=True) | Confirmation():
                supported = True
            case ModularCount(agrees=False) | Contradiction():
                contradicted = True
            case Curves(exist=None):  # it stays open only where paths were lost
                return Completeness.INCOMPLETE
    if Standing.PROVED in met and not listed.uncertified:
        return Completeness.PROVED
    if contradicted:
        return Completeness.INCOMPLETE
    if Standing.ASSUMED in met and supported and not listed.uncertified:
        return Completeness.PROVED
    return Completeness.NUMERICAL if supported or met else Completeness.INCOMPLETE
