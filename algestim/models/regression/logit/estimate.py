"""What the logistic likelihood does: it has one maximum, a ridge of them, or none."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.models.regression.logit.design import Design
from algestim.models.regression.logit.newton import LogitIterate, iterates, proves_maximum
from algestim.models.regression.logit.separation import separate
from algestim.runtime.work import Work
from algestim.search.candidates import Candidate, Search, no_maximum, not_identified
from algestim.search.evidence import Rigour, Step
from algestim.search.information import Information, named_direction
from algestim.search.statuses import Kind

_PATIENCE = 16  # Newton steps after which separation is suspected


def estimate(
    design: Design, signs: Floats, counts: Floats | None, names: Sequence[str], work: Work
) -> Search:
    """`signs` is 1 for a success and −1 for a failure. The binomial coefficients are left out."""
    seen, unseen = design.split()
    rows = _signed_rows(design, signs, seen)
    tested = False
    for count, at in enumerate(iterates(rows, counts)):
        work.report("Fitting", count, None)
        if at.margins.min() > 0 and (at.margins > design.rounding(seen @ at.point)).all():
            return _separated(design, signs, counts, names, seen @ at.point, at.margins > 0)
        if count == _PATIENCE and not proves_maximum(at):
            tested = True
            if found := separate(design, signs):
                return _separated(design, signs, counts, names, *found)
    proved = at.is_settled and proves_maximum(at)
    if not (proved or tested) and (found := separate(design, signs)):
        return _separated(design, signs, counts, names, *found)
    if unseen.size:
        return _collinear(design, names, unseen, at)
    to_user = design.to_user @ seen
    best = Candidate(
        to_user @ (at.point + at.step * at.is_settled),
        at.value,
        kind=Kind.MAXIMUM,
        information=partial(Information, at.information, to_user),
    )
    claim, reason = Rigour.GAP, "Newton's method did not settle: the data are all but separated."
    if proved:
        claim = Rigour.PROOF
        reason = "The likelihood is strictly concave, and no direction separates the data."
    elif at.is_settled:
        claim = Rigour.FLOATING_POINT
        reason = "The likelihood is concave, but the data are close to separation."
    return Search([best], [Step(claim, reason)], unrivalled=True, scope="with real coefficients")


def _signed_rows(design: Design, signs: Floats, seen: Floats) -> Floats:
    turned = seen.shape[1] < len(seen) or (seen != np.eye(len(seen))).any()
    return np.multiply(design.rows @ seen if turned else design.rows, signs[:, None], order="F")


def _separated(
    design: Design,
    signs: Floats,
    counts: Floats | None,
    names: Sequence[str],
    direction: Floats,
    predicted: NDArray[np.bool_],
) -> Search:
    steps = named_direction(names, design.in_user_terms(direction))
    if predicted.all():
        cause, supremum = "Complete separation: every outcome is", 0.0
    else:
        counts = np.ones(len(signs)) if counts is None else counts
        share = f"{counts[predicted].sum():,.0f} of the {counts.sum():,.0f}"
        cause = f"Quasi-complete separation: {share} outcomes are"
        rest = design.select(~predicted)
        rows = _signed_rows(rest, signs[~predicted], rest.split()[0])
        supremum = max(at.value for at in iterates(rows, counts[~predicted]))
    return no_maximum(
        f"{cause} predicted perfectly as the coefficients grow in the direction {_spell(steps)}.",
        supremum=supremum,
        direction=steps,
        rigour=Rigour.PROOF if predicted.all() else Rigour.FLOATING_POINT,
    )


def _collinear(design: Design, names: Sequence[str], unseen: Floats, at: LogitIterate) -> Search:
    change = design.in_user_terms(unseen[:, 0])
    steps = named_direction(names, change * np.sign(change[np.flatnonzero(change)[0]]))
    more = f", and along {unseen.shape[1] - 1} more" if unseen.shape[1] > 1 else ""
    return not_identified(
        f"The design has rank {len(names) - unseen.shape[1]} for {len(names)} coefficients: the likelihood "
        f"is constant along the direction {_spell(steps)}{more}. Drop a collinear column.",
        supremum=at.value,
        dimension=unseen.shape[1],
        direction=steps,
    )


def _spell(steps: dict[str, float]) -> str:
    return "(" + ", ".join(f"{name} {step:.6g}" for name, step in steps.items() if step) + ")"
