"""When to stop monodromy, if nobody knows the count.

First, two new nodes in a row must permute the known roots, with no failed path. Then far loops look for
roots that are huge, close to a pole, or on another component; see `spirals`. A loop is as likely to lead to a
missing root as away from it. So once far loops have led to each known root many times on average, they would
probably have led to a missing one too. In a large family that costs too much, and they stop at a set price.

This shows less than a trace test, which looks at the missing roots themselves.
"""

from __future__ import annotations

from dataclasses import replace

from algestim.algebra.atoms import Call, atoms
from algestim.algebra.polynomial import degree_bound
from algestim.algebra.system import System
from algestim.homotopy.parameter.monodromy import BENDS, MOST_DIGITS, Monodromy
from algestim.homotopy.parameter.routes import ROUNDS

_QUIET_NODES = 2
QUIET_LOOPS = _QUIET_NODES * (len(BENDS) - 1)
_ROOTS_FOR_A_LOSS = 2000  # among so many roots, a few are too ill-conditioned for any node
_EXCHANGES, _SPARE_ROOTS = 12, 4  # for each known root, and for so many more
_FAR_PRICE, _FAR_SHARE = 0.02, 0.1  # the larger counts: a price, or this share of the other loops' price
_WARY_EXCHANGES, _WARY_PRICE = 5, 24  # times as much, if coefficients are not plain or far loops found a root
_PLAIN_DIGITS = 25
_PLAIN_FACTOR = 3  # for each degree: coefficients within it are no larger than those of a power of a sum


def failures_allowed(monodromy: Monodromy) -> int:
    return monodromy.count // _ROOTS_FOR_A_LOSS


def settle(monodromy: Monodromy, most_paths: float, effort: float = 1) -> bool:
    """Go on until the rule says to stop, or the nodes or `most_paths` are used up. Returns whether it did."""
    is_quiet = monodromy.progress.was_quiet or _widen_until_quiet(monodromy, most_paths)
    return is_quiet and _go_far_until_quiet(monodromy, most_paths, max(effort, 1))


def is_doubtful(monodromy: Monodromy) -> bool:
    """Whether far loops have found roots, and then stopped for their price."""
    return _came_late(monodromy) and monodromy.progress.exchanges < _EXCHANGES * monodromy.count


def _came_late(monodromy: Monodromy) -> bool:
    return monodromy.progress.far_loops > monodromy.progress.idle_loops


def _widen_until_quiet(monodromy: Monodromy, most_paths: float) -> bool:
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
    each, is_plain = monodromy.spirals[0].seconds, _is_plain(monodromy.routes.system)
    while monodromy.close(most_paths):
        now, is_wary = monodromy.progress, _came_late(monodromy) or not is_plain
        wanted = _EXCHANGES * (monodromy.count + _SPARE_ROOTS) * (_WARY_EXCHANGES if is_wary else 1)
        price = max(_FAR_PRICE, _FAR_SHARE * monodromy.paths * monodromy.routes.seconds)
        most_loops = int(effort * price * (_WARY_PRICE if is_wary else 1) / each) + 1
        if now.exchanges >= wanted or now.idle_loops >= most_loops:
            return True
        with monodromy.stage(now.idle_loops, most_loops):
            monodromy.go_far(
                min(2 * (wanted - now.exchanges), most_loops - now.idle_loops),
                MOST_DIGITS if is_wary else _PLAIN_DIGITS,
            )
    return False


def _is_plain(system: System) -> bool:
    """Whether no coefficient is so large or small, for its degree, that it may put a root far out."""
    inside = [atom.argument for atom in atoms(system) if isinstance(atom, Call)]
    for part in (*system, *inside):
        limit = 2 * _PLAIN_FACTOR ** max(1, degree_bound(part, system.variables))
        if any(max(abs(c), 1 / abs(c)) > limit for c in part.terms.values()):
            return False
    return True
