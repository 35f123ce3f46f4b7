"""When to stop monodromy, if nobody knows the count.

First, two new nodes in a row must bring no new root, with no failed path. Then far loops look for
roots that are huge, close to a pole, or on another component; see `spirals`. A loop is as likely to lead to a
missing root as away from it. So once far loops have led to each known root many times on average, they would
probably have led to a missing one too. In a large family that costs much more than the nodes did, so they
stop at a set price. This is low, unless some roots have been hard to reach. The loops are then chosen to suit
those: long ones if they are huge or close to a pole, and else short ones, which are cheaper and seldom lost.

This shows less than a trace test, which looks at the missing roots themselves.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from algestim.algebra.expression import Call, atoms
from algestim.algebra.polynomial import degree_bound
from algestim.algebra.system import System
from algestim.homotopy.parameter.monodromy import BENDS, MOST_DIGITS, Monodromy
from algestim.homotopy.parameter.routes import ROUNDS
from algestim.runtime.schedule import BRIEF_BUDGET, LAST_BUDGET, SHORT_BUDGET

_QUIET_NODES = 2
QUIET_LOOPS = _QUIET_NODES * (len(BENDS) - 1)
_ROOTS_FOR_A_LOSS = 2000  # among so many roots, a few are too ill-conditioned for any node
_EARLY_NODES = 3  # a root that their loops all miss is hard to reach
_EXCHANGES = 12  # for each orbit of known roots
_ORDINARY_SIZE = 1000  # of coordinates and of inverses of denominators, for data of size one
_PLAIN_FACTOR = 3  # for each degree: coefficients within it are no larger than those of a power of a sum
_PLAIN_SIZE = 32  # these are plain at any degree


class _Care(NamedTuple):
    """How far the far loops go, and how long they go on."""

    digits: float
    exchanges: int  # beyond those for each root
    share: float  # of the price of the other loops; they stop there,
    least: float  # but get at least this budget, and at most half of the last one


_USUAL = _Care(25, 50, 0.1, BRIEF_BUDGET / 2.5)
_WITH_EXTREME_COEFFICIENTS = _Care(MOST_DIGITS, 2000, 0.1, SHORT_BUDGET / 8)
_AFTER_LATE_ROOTS = _Care(MOST_DIGITS, 2000, 8, SHORT_BUDGET / 2)
_AFTER_ORDINARY_ROOTS = _Care(3, 50, 8, SHORT_BUDGET / 2)


def failures_allowed(monodromy: Monodromy) -> int:
    return monodromy.count // _ROOTS_FOR_A_LOSS


def settle(monodromy: Monodromy, most_paths: float, effort: float = 1) -> bool:
    """Go on until the rule says to stop, or `most_paths` are used up. Returns whether the rule was met.

    If the last nodes still brought roots, far loops can meet it alone, but only with all their exchanges.
    """
    is_quiet = widen_until_quiet(monodromy, most_paths)
    is_growing = not monodromy.can_widen and monodromy.progress.grown + _QUIET_NODES > len(monodromy.nodes)
    if not (is_quiet or is_growing) or not _go_far_until_quiet(monodromy, most_paths, max(effort, 1)):
        return False
    return is_quiet or not is_doubtful(monodromy)


def is_doubtful(monodromy: Monodromy) -> bool:
    """Whether some roots were hard to reach, and far loops have stopped for their price."""
    return came_late(monodromy) and monodromy.progress.exchanges < _EXCHANGES * monodromy.orbits


def came_late(monodromy: Monodromy) -> bool:
    """Whether some roots were hard to reach. Others may then be harder still."""
    now = monodromy.progress
    return now.grown > _EARLY_NODES or now.far_loops > now.idle_loops


def widen_until_quiet(monodromy: Monodromy, most_paths: float) -> bool:
    """The first half of the rule."""
    if monodromy.progress.was_quiet:
        return True
    while monodromy.close(most_paths) and monodromy.count:
        for rounds in (1, len(ROUNDS)):
            if len(monodromy.nodes) >= monodromy.progress.grown + _QUIET_NODES:
                monodromy.close(most_paths, rounds=rounds)
                if _is_quiet(monodromy):
                    monodromy.progress = replace(monodromy.progress, was_quiet=True)
                    return True
        if not monodromy.can_widen:
            break
        monodromy.widen()
    return False


def _is_quiet(monodromy: Monodromy) -> bool:
    latest = range(len(monodromy.nodes))[-_QUIET_NODES:]
    lost = sum(map(monodromy.lost_at, latest))
    return latest[0] >= monodromy.progress.grown and lost <= failures_allowed(monodromy)


def _go_far_until_quiet(monodromy: Monodromy, most_paths: float, effort: float) -> bool:
    is_plain = _is_plain(monodromy.routes.system)
    while monodromy.close(most_paths):
        now = monodromy.progress
        for care in _cares(monodromy, is_plain):
            wanted = _EXCHANGES * monodromy.orbits + care.exchanges
            spent = monodromy.paths * monodromy.routes.price
            budget = effort * np.clip(care.share * spent, care.least, LAST_BUDGET / 2)
            most_loops = int(budget / monodromy.spirals[0].price) + 1
            if (count := min(2 * (wanted - now.exchanges), most_loops - now.idle_loops)) > 0:
                with monodromy.stage(now.idle_loops, most_loops):
                    monodromy.go_far(count, care.digits)
                break
        else:
            return True
    return False


def _cares(monodromy: Monodromy, is_plain: bool) -> tuple[_Care, ...]:
    """To be taken one after the other."""
    if not came_late(monodromy):
        return (_USUAL if is_plain else _WITH_EXTREME_COEFFICIENTS,)
    if is_plain and _late_roots_are_ordinary(monodromy):
        return _USUAL, _AFTER_ORDINARY_ROOTS
    return (_AFTER_LATE_ROOTS,)


def _late_roots_are_ordinary(monodromy: Monodromy) -> bool:
    """Whether they all came by new nodes, and at the early nodes none is huge or close to a pole."""
    now = monodromy.progress
    if now.far_loops > now.idle_loops or now.counts[:_EARLY_NODES].max() < monodromy.count:
        return False
    is_early = now.nodes < _EARLY_NODES
    late = is_early & np.logical_or.accumulate(~is_early)  # rows are in the order of their finding
    lifted = monodromy.routes.lift(now.points[late], now.values[now.nodes[late]])
    return bool((np.abs(lifted) < _ORDINARY_SIZE).all())


def _is_plain(system: System) -> bool:
    """Whether no coefficient is so large or small, for its degree, that it may put a root far out."""
    inside = [atom.argument for atom in atoms(system) if isinstance(atom, Call)]
    for part in (*system, *inside):
        limit = max(_PLAIN_SIZE, 2 * _PLAIN_FACTOR ** degree_bound(part, system.variables))
        if any(max(abs(c), 1 / abs(c)) > limit for c in part.terms.values()):
            return False
    return True
