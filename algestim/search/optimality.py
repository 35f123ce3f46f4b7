"""The one decision on whether an estimate is the global maximum.

`PROVED` needs one of three arguments, each rigorous from end to end:

1. The maximum is among the candidates, which are critical points or best points of the boundary, and the
   estimate is the highest of them. The search argues the first part in `Step`s. For the second, either
   intervals about the log-likelihoods are compared here, or a theorem leaves no rival (`Search.unrivalled`).
2. The estimate is a certified critical point, above a level at which the likelihood has a single mode.
3. Branch and bound has put a `Ceiling` on the log-likelihood, and the estimate is within `proof_gap` of it,
   which is about 1e-6.

Each `Step` has a `Rigour`, and the weakest one decides: a step in floating point makes the first argument
`NUMERICAL`, and a gap makes it `UNKNOWN`. A search that finds no estimate is judged by its steps in the same
way. `fit.evidence` holds the findings of the argument that was used.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from algestim.search.candidates import Candidate, Search
from algestim.search.evidence import Ceiling, Finding, Rigour, Step, proof_gap, rigour_of
from algestim.search.statuses import Kind, Optimality

_CLAIMS = {
    Rigour.PROOF: Optimality.PROVED,
    Rigour.FLOATING_POINT: Optimality.NUMERICAL,
    Rigour.GAP: Optimality.UNKNOWN,
}
CONCAVE = Step(Rigour.PROOF, "The likelihood is strictly concave wherever it is this high.")


class Verdict(NamedTuple):
    optimality: Optimality
    evidence: tuple[Finding, ...]
    llf_bound: float


def judge(
    search: Search,
    tied: Sequence[Candidate],
    kind_of: Callable[[Candidate], Kind],
    concave_above: Callable[[], float],
) -> Verdict:
    """`tied` are the best candidates, the estimate first. `concave_above` gives the level of argument 2."""
    findings = tuple(search.findings)
    if search.failure:
        return _verdict(findings, search.supremum)
    if not tied:
        return _verdict((Step(Rigour.GAP, "No admissible critical point was found."), *findings), math.nan)
    best = tied[0]
    if not search.unrivalled and rigour_of(findings) is not Rigour.GAP:
        findings = (*findings, _comparison(search, tied, kind_of))
    if rigour_of(findings) is Rigour.PROOF:  # argument 1
        return _verdict(findings, best.loglik)
    if is_only_mode(best, concave_above):  # argument 2
        return _verdict((CONCAVE,), best.loglik)
    if (ceiling := search.ceiling and search.ceiling()) is None:
        return _verdict(findings, best.loglik)
    return _under(ceiling, findings, best.enclosure()[0], best.loglik)


def is_only_mode(point: Candidate, concave_above: Callable[[], float]) -> bool:
    """Argument 2. Only a certified critical point has a finite enclosure; a climb's end has no upper end."""
    if not point.loglik > (level := concave_above()):  # which spares the enclosure
        return False
    lowest, highest = point.enclosure()
    return math.isfinite(highest) and lowest > level


def _comparison(search: Search, tied: Sequence[Candidate], kind_of: Callable[[Candidate], Kind]) -> Step:
    """Whether the estimate is the highest of the candidates."""
    best = tied[0]
    if len(tied) == 1 and rigour_of(search.findings) is Rigour.PROOF:
        lowest = best.enclosure()[0]
        rivals = [point for point in search.candidates if point is not best and not point.mirror]
        if lowest > -math.inf and all(point.enclosure()[1] < lowest for point in rivals):
            return Step(Rigour.PROOF, "Interval arithmetic puts the estimate above all rivals.")
    if not best.face and kind_of(best) in (Kind.SADDLE, Kind.MINIMUM):
        return Step(Rigour.GAP, "The best critical point that was found is not a local maximum.")
    if len(tied) > 1:
        return Step(Rigour.FLOATING_POINT, f"The best {len(tied)} cannot be told apart.")
    return Step(Rigour.FLOATING_POINT, "The candidates were compared in floating point.")


def _under(ceiling: Ceiling, findings: tuple[Finding, ...], lowest: float, loglik: float) -> Verdict:
    """Argument 3. `lowest` is a proven lower bound on the estimate's log-likelihood."""
    bound = max(ceiling.bound, loglik)  # rounding can put the float `loglik` above the true value
    if ceiling.bound - lowest <= proof_gap(loglik):
        return Verdict(Optimality.PROVED, (ceiling,), bound)
    if ceiling.floor > loglik + proof_gap(loglik):
        findings = (*findings, Step(Rigour.GAP, f"Some point has a log-likelihood of {ceiling.floor:.8g}."))
    return Verdict(_CLAIMS[rigour_of(findings)], (*findings, ceiling), bound)


def _verdict(findings: tuple[Finding, ...], loglik: float) -> Verdict:
    """By the weakest step."""
    claim = _CLAIMS[rigour_of(findings)]
    is_bounded = claim is Optimality.PROVED and not math.isnan(loglik)
    return Verdict(claim, findings, loglik + proof_gap(loglik) if is_bounded else math.inf)
