"""What a search has shown, as values that print as plain sentences."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum


class Rigour(IntEnum):
    """How firmly a step of an argument stands. An argument is as firm as its least firm step."""

    GAP = 0  # it was not shown
    FLOATING_POINT = 1
    PROOF = 2


@dataclass(frozen=True)
class Step:
    """One step of the argument that the maximum is among the candidates, or that there is none."""

    rigour: Rigour
    sentence: str

    def __str__(self) -> str:
        return self.sentence


def proof_gap(loglik: float) -> float:
    """A bound this close above a log-likelihood proves it to be the maximum. It allows for rounding."""
    return 1e-6 + 1e-11 * abs(loglik) if math.isfinite(loglik) else 0.0


@dataclass(frozen=True)
class Ceiling:
    """Branch and bound has proved that the highest log-likelihood lies between `floor` and `bound`."""

    bound: float
    floor: float
    cells: int
    cell_name: str
    is_unique: bool  # a local test showed a single maximum round the best point

    @property
    def is_tight(self) -> bool:
        """Whether the bound is close enough to the floor for a proof."""
        return self.bound - self.floor <= proof_gap(self.floor)

    def __str__(self) -> str:
        start = f"Branch and bound over {self.cells:,} {self.cell_name}"
        if self.is_tight:
            unique = ", and that the maximum is unique near it" if self.is_unique else ""
            return (
                f"{start} proves that no log-likelihood exceeds the estimate's by more than "
                f"{proof_gap(self.floor):.1g}{unique}."
            )
        if self.bound == math.inf:
            return f"{start} found no upper bound on the log-likelihood."
        return (
            f"{start} proves that no log-likelihood exceeds {self.bound:.8g}; more `effort` may lower that."
        )


@dataclass(frozen=True)
class Starts:
    """Local searches from independent random points. They can miss a mode."""

    count: int
    modes: int
    reaching_best: int

    def __str__(self) -> str:
        return (
            f"Local searches from {self.count:,} random starts found {self.modes:,} "
            f"mode{'s' * (self.modes != 1)}, and {self.reaching_best:,} of them reached the highest; a mode "
            f"that draws {min(3 / max(self.count, 1), 1):.1%} of all starts would be found 95 times in 100."
        )


Finding = Step | Ceiling | Starts


def rigour_of(findings: Iterable[Finding]) -> Rigour:
    """That of the weakest step. Starts alone show nothing."""
    return min((finding.rigour for finding in findings if isinstance(finding, Step)), default=Rigour.GAP)
