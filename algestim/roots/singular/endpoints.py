"""Sort the singular ends of paths into multiple roots, tight clusters and points on curves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from flint import acb

from algestim.certification.certifier import Certifier
from algestim.certification.enclosures import fixed_turns
from algestim.certification.sharpening import sharpen
from algestim.homotopy.endgame.endings import SingularEndpoint, first_of_same_end
from algestim.homotopy.endgame.planes import lies_on_curve, plainly_on_curves
from algestim.homotopy.endgame.tolerances import TOLERANCES
from algestim.roots.preparation import Prepared
from algestim.roots.singular.multiplicity import DualSpaces
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim.runtime.schedule import Paced, price
from algestim.runtime.work import Work

_MANY_TURNS = 8
_FEW_LONE_ENDS = 16  # are not worth a kernel in many digits
SHARP_DIGITS = 60  # to which a multiple root is followed before it counts as one

MultipleRoots = list[tuple[SingularEndpoint, int]]  # isolated, each with its multiplicity


@dataclass
class Singular:
    """What the paths to singular points showed."""

    roots: MultipleRoots = field(default_factory=list)
    paths: Counter[str] = field(default_factory=Counter)
    largest_cluster: int = 0  # of those that looked like a multiple root and are none


def group_endpoints(endpoints: Sequence[SingularEndpoint]) -> MultipleRoots:
    """The distinct ends, each as its most accurate path has it, with the number of paths that end there."""
    groups: dict[int, list[SingularEndpoint]] = {}
    for first, endpoint in zip(
        first_of_same_end(endpoints).tolist() if endpoints else [], endpoints, strict=True
    ):
        groups.setdefault(first, []).append(endpoint)
    return [(max(group, key=lambda end: end.digits), len(group)) for group in groups.values()]


def examine_endpoints(
    ends: MultipleRoots, prepared: Prepared, certifier: Certifier, singular: Singular, work: Work
) -> Paced[None]:
    """Enter in `singular` what each of the `ends` is. They come from `group_endpoints`."""
    spaces = DualSpaces(prepared.polynomials, work)
    whole = DualSpaces(prepared.polynomials + prepared.surplus, work)
    lone_price = price(calls=10_000 if prepared.digits > TOLERANCES.short_digits else 10)
    examined: dict[tuple[int, int], tuple[SingularEndpoint, int]] = {}  # by their places and their paths
    curve_digits, lone = 4 * prepared.digits + 30, [end for end, n in ends if n == 1 and end.most is None]
    if prepared.digits > TOLERANCES.short_digits and len(lone) > _FEW_LONE_ENDS:
        yield price(calls=certifier.program.cost * len(lone))
        plain = plainly_on_curves(certifier, np.array([end.rounded for end in lone]), curve_digits, work)
        settled = {id(end) for end, is_plain in zip(lone, plain, strict=True) if is_plain}
        singular.paths["on curves"] += len(settled)
        ends = [(end, count) for end, count in ends if id(end) not in settled]
    # In a real system, the mirror image of a multiple root is one too, and needs no examining.
    mirrors: Any = (
        first_of_same_end([end for end, _ in ends] + [_conjugate(end) for end, _ in ends]) if ends else []
    )
    for place, (endpoint, count) in enumerate(ends):
        if prepared.square.is_real and (mirror := examined.pop((mirrors[len(ends) + place], count), None)):
            singular.roots.append((_conjugate(mirror[0]), mirror[1]))
            singular.paths["singular"] += count
            continue
        yield lone_price if count == 1 else price(calls=50 * count**2)
        # Exactly as many paths end at an isolated root as its multiplicity, which is at least 2 here.
        most, expected = (count, count) if endpoint.most is None else (max(endpoint.most, count), None)
        found = 2 if most == 1 else spaces.dimension(endpoint, most, expected or count)
        claimed, turns = found, endpoint.turns
        if 1 < found <= most and found >= (expected or 0) and not prepared.sliced:
            # Both the steps of sharpening and the length of its numbers grow with the multiplicity.
            yield price(calls=certifier.program.cost * (8 + found**4 / 64))
            endpoint = _sharpened(endpoint, found, certifier, work)
            found = spaces.second_opinion(endpoint, found) if endpoint.digits >= SHARP_DIGITS else found
        # A long loop may hold only some of the paths to a multiple root, whose dual space does end.
        if found > min(most, claimed) and turns >= _MANY_TURNS:
            wider = 2 * max(most, turns)
            found = found if spaces.dimension(endpoint, wider, wider) > wider else 0
        # With long coefficients, a lone end may lie on what is only nearly a curve.
        if expected == 1 and prepared.digits > TOLERANCES.short_digits:
            found *= lies_on_curve(certifier, endpoint.rounded, curve_digits, work)
        if found > min(most, claimed) or prepared.sliced:
            singular.paths["on curves"] += count
        elif found < max(2, claimed, expected or 0):
            singular.paths["failed"] += count
            singular.largest_cluster = max(singular.largest_cluster, most if expected else claimed)
        else:
            found = whole.dimension(endpoint, found, found) if prepared.surplus else found
            singular.roots += [(endpoint, found)] if found else []
            singular.paths["singular" if found else "failed"] += count
            if found and expected and not prepared.surplus:
                examined[place, count] = endpoint, found


def _conjugate(endpoint: SingularEndpoint) -> SingularEndpoint:
    if endpoint.limbs.dtype != object:
        return replace(endpoint, limbs=endpoint.limbs.conj())
    return replace(endpoint, limbs=np.array([[x.conjugate(exact=True)] for (x,) in endpoint.limbs], object))


def _sharpened(
    endpoint: SingularEndpoint, multiplicity: int, certifier: Certifier, work: Work
) -> SingularEndpoint:
    """The end with more digits, if Newton's method gives them. They tell a multiple root from a cluster.

    Small coefficients do not keep roots apart: x**40 = 2(10x - 1)**2 has two that agree to 20 digits.
    """
    goal = int(SHARP_DIGITS / DIGITS_PER_BIT) + 8
    reach = max(endpoint.slack.max(), 1e-15 * max(1, np.abs(endpoint.rounded).max()))
    # From the very centre of a cluster, Newton's method would be thrown far away.
    nudges = reach * fixed_turns(len(endpoint.slack))
    with working_bits(goal + 64):
        start = tuple(
            (x + acb(nudge)).mid() for x, nudge in zip(endpoint.point, nudges.tolist(), strict=True)
        )
    point = sharpen(certifier, start, multiplicity, goal, work)
    if point is None or (np.abs(np.array(point, complex) - endpoint.rounded) > 1e4 * reach).any():
        return endpoint
    return SingularEndpoint(np.array(point, object)[:, None], endpoint.slack, SHARP_DIGITS)
