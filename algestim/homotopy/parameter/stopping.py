"""When to stop monodromy, if nobody knows the count.

It stops once two new nodes, each on two fresh loops, have permuted all known roots with no failed path, and a
number of far excursions have brought home no new root. Those are needed because a root that is huge, or close
to a pole, only trades places with others where the parameters are of a very different size.

This shows less than a trace test, which looks at the missing roots themselves.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from algestim.homotopy.parameter.guesses import by_fading_sides, near_poles
from algestim.homotopy.parameter.monodromy import FIRST_NODES, Monodromy
from algestim.homotopy.parameter.routes import ROUNDS, Complexes, Routes, random_values
from algestim.runtime.work import Work

_QUIET_NODES = 2
_EDGES = 3  # of a new node
QUIET_LOOPS = _QUIET_NODES * (_EDGES - 1)
_ROOTS_FOR_A_LOSS = 2000  # among so many roots, a few are too ill-conditioned for any node
_EXCURSIONS, _ROOTS_FOR_AN_EXCURSION = 1024, 4
_WARY = 4  # times as many excursions, after a root has come late
# As powers of ten: the farthest parameters, the farthest starts, and the farthest of those beside a pole.
_LOOP_DIGITS, _START_DIGITS, _POLE_DIGITS = 20, 10, 4


def came_late(monodromy: Monodromy) -> bool:
    """Whether the first loops missed a root. Then some are hard to reach, and others may be harder."""
    return monodromy.progress.grown > FIRST_NODES


def lost_paths(monodromy: Monodromy) -> int:
    """On the edges of the latest nodes."""
    count = len(monodromy.nodes)
    missing = (monodromy.counts.max() - monodromy.counts[-_QUIET_NODES:]).sum()
    return int(missing) + sum(map(monodromy.lost_at, range(count - _QUIET_NODES, count)))


def settle(monodromy: Monodromy, most_paths: float, wary: bool = False) -> bool:
    """Go on until the rule says to stop, or the nodes or `most_paths` are used up. Returns whether it did."""
    while monodromy.close(most_paths) and monodromy.counts.any():
        now, count = monodromy.progress, monodromy.counts.max()
        quiet, allowed = len(now.values) >= now.grown + _QUIET_NODES, count // _ROOTS_FOR_A_LOSS
        if quiet and lost_paths(monodromy) > allowed:
            monodromy.close(most_paths, rounds=len(ROUNDS))
            quiet = monodromy.counts.max() == count and lost_paths(monodromy) <= allowed
        orbits = len(now.travellers) // len(now.values)
        wanted = _EXCURSIONS * (_WARY if wary or came_late(monodromy) else 1)
        wanted += orbits // _ROOTS_FOR_AN_EXCURSION
        if not quiet:
            if not monodromy.can_widen:
                break
            # Where nodes of other sizes have lost paths, the roots are too ill-conditioned there.
            alike = random_values(monodromy.rng(), len(monodromy.values))
            monodromy.widen(alike if len(now.values) >= now.grown + _QUIET_NODES else None, _EDGES)
        elif now.excursions < wanted:
            with monodromy.stage(now.excursions, wanted):
                _go_far(monodromy, min(wanted - now.excursions, _EXCURSIONS))
        else:
            return True
    return False


def _go_far(monodromy: Monodromy, count: int) -> None:
    """Some are loops of known roots. The others start at random points, and so can reach any component."""
    rng, home = monodromy.rng(1, monodromy.progress.excursions), int(monodromy.counts.argmax())
    routes, values, work = monodromy.routes, monodromy.nodes[home], monodromy.work
    known = monodromy.roots_at(home).points
    loops = _far_loops(routes, rng.choice(known, count // 4), values, rng, work)
    starts = _scattered(rng, count - len(loops), known.shape[1], _START_DIGITS)
    if routes.system.denominators:
        beside = _scattered(rng, count // 2, known.shape[1], _POLE_DIGITS)
        starts[: len(beside)] = near_poles(routes.system, beside, values, rng)
    monodromy.offer(np.vstack([loops, by_fading_sides(routes, values, rng, work, starts)]), home, count)


def _far_loops(
    routes: Routes, points: Complexes, values: Complexes, rng: np.random.Generator, work: Work
) -> Complexes:
    """Where each root ends after a loop of its own."""
    sizes = np.abs(_scattered(rng, len(points), len(values), _LOOP_DIGITS))
    # A straight line resolves a fall through any number of powers of ten, but a rise through only a dozen.
    corners = [random_values(rng, *sizes.shape) * sizes**power for power in (0.5, 1, 1)]
    home = np.tile(values, (len(points), 1))
    for start, end in pairwise([home, *corners, home]):
        points = routes.track(points, start, end, np.arange(len(points)), work, far=True)
    return points


def _scattered(rng: np.random.Generator, count: int, length: int, digits: float) -> Complexes:
    """Random rows, whose entries spread over up to so many powers of ten. Every other has small ones too."""
    lowest = -(np.arange(count)[:, None] % 2)
    sizes = 10 ** (digits * rng.random((count, 1)) * rng.uniform(lowest, 1, (count, length)))
    return np.asarray(random_values(rng, count, length) * sizes)
