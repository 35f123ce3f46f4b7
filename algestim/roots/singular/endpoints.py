"""Sort the singular ends of paths into multiple roots, tight clusters and points on curves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from flint import acb

from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import fixed_turns
from algestim.certification.sharpening import sharpen
from algestim.homotopy.endgame.depths import SHORT_DIGITS
from algestim.homotopy.endgame.endings import Limit, first_of_same_end
from algestim.homotopy.endgame.planes import lies_on_curve
from algestim.roots.preparation import Prepared
from algestim.roots.singular.multiplicity import DualSpaces
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim.runtime.work import Work

_MANY_TURNS = 8
SHARP_DIGITS = 60  # to which a multiple root is followed before it counts as one


@dataclass
class Singular:
    """What the paths to singular points showed."""

    roots: list[tuple[Limit, int]] = field(default_factory=list)  # isolated, each with its multiplicity
    paths: Counter[str] = field(default_factory=Counter)
    largest_cluster: int = 0  # of those that looked like a multiple root and are none


def examining_seconds(limits: Sequence[Limit]) -> float:
    """A rough cost of `examine_limits`, which grows quickly with the paths that share an end."""
    sharing = np.bincount(first_of_same_end(limits))
    return float(0.01 * np.count_nonzero(sharing) + 5e-5 * sharing @ sharing)


def examine_limits(limits: Sequence[Limit], prepared: Prepared, certifier: Certifier, work: Work) -> Singular:
    singular = Singular()
    if not limits:
        return singular
    first = first_of_same_end(limits)
    spaces = DualSpaces(prepared.polynomials, work)
    whole = DualSpaces(prepared.polynomials + prepared.surplus, work)
    for head, count in Counter(first.tolist()).items():
        limit = max((limits[k] for k in np.flatnonzero(first == head).tolist()), key=lambda end: end.digits)
        # Exactly as many paths end at an isolated root as its multiplicity, which is at least 2 here.
        most, expected = (count, count) if limit.most is None else (max(limit.most, count), None)
        found = 2 if most == 1 else spaces.dimension(limit, most, expected or count)
        claimed, turns = found, limit.turns
        if 1 < found <= most and found >= (expected or 0) and not prepared.sliced:
            limit = _sharpened(limit, found, certifier, work)
            found = spaces.second_opinion(limit, found) if limit.digits >= SHARP_DIGITS else found
        # A long loop may hold only some of the paths to a multiple root, whose dual space does end.
        if found > min(most, claimed) and turns >= _MANY_TURNS:
            wider = 2 * max(most, turns)
            found = found if spaces.dimension(limit, wider, wider) > wider else 0
        # With long coefficients, a lone end may lie on what is only nearly a curve.
        if expected == 1 and prepared.digits > SHORT_DIGITS:
            found *= lies_on_curve(certifier, limit.rounded, 4 * prepared.digits + 30, work)
        if found > min(most, claimed) or prepared.sliced:
            singular.paths["on curves"] += count
        elif found < max(2, claimed, expected or 0):
            singular.paths["failed"] += count
            singular.largest_cluster = max(singular.largest_cluster, most if expected else claimed)
        else:
            found = whole.dimension(limit, found, found) if prepared.surplus else found
            singular.roots += [(limit, found)] if found else []
            singular.paths["singular" if found else "failed"] += count
    return singular


def _sharpened(limit: Limit, multiplicity: int, certifier: Certifier, work: Work) -> Limit:
    """The end with more digits, if Newton's method gives them. They tell a multiple root from a cluster.

    Small coefficients do not keep roots apart: x**40 = 2(10x - 1)**2 has two that agree to 20 digits.
    """
    goal = int(SHARP_DIGITS / DIGITS_PER_BIT) + 8
    reach = max(limit.slack.max(), 1e-15 * max(1, np.abs(limit.rounded).max()))
    # From the very centre of a cluster, Newton's method would be thrown far away.
    nudges = reach * fixed_turns(len(limit.slack))
    with working_bits(goal + 64):
        start = tuple((x + acb(nudge)).mid() for x, nudge in zip(limit.point, nudges.tolist(), strict=True))
    point = sharpen(certifier, start, multiplicity, goal, work)
    if point is None or (np.abs(np.array(point, complex) - limit.rounded) > 1e4 * reach).any():
        return limit
    return Limit(np.array(point, object)[:, None], limit.slack, SHARP_DIGITS)
