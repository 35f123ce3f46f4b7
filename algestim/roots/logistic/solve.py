"""All complex roots of the logistic equations.

At full rank they are isolated: a curve of roots could meet no pole, so all its ends would run off along
separating directions, and the ends of a curve balance.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from flint import fmpz_mat

from algestim.algebra.numbers.rationals import independent_columns
from algestim.algebra.system import System
from algestim.homotopy.start.planning import check_paths
from algestim.roots.checking.proposed import check_points
from algestim.roots.evidence import Curves, Listed, RootBound
from algestim.roots.logistic.arrangement import Corner, start_points
from algestim.roots.logistic.lattice import Lattice
from algestim.roots.logistic.paths import follow_all
from algestim.roots.options import Settings
from algestim.roots.result import Roots, assemble
from algestim.roots.solve import solve
from algestim.roots.univariate.partial_fractions import Complexes
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_LARGEST_LOG = 600  # of a root's coordinate, which must fit a double with its radius
_THEOREM = "Huh's theorem, from the arrangement of the poles"
_FEW_ROOTS = 500  # up to this many, the general engine's endgame is affordable


def count_roots(lattice: Lattice, options: SolverOptions) -> int:
    with Settings.read(options).work() as work:
        return _count(lattice.corners(work)) if lattice.is_full_rank else 0


def _count(corners: list[Corner]) -> int:
    return sum(corner.root_count() for corner in corners)


def find_roots(lattice: Lattice, names: tuple[str, ...], separated: bool, options: SolverOptions) -> Roots:
    settings, system = Settings.read(options), lattice.equations(names)
    with settings.work() as work:
        if not lattice.is_full_rank:
            return _curves(lattice, system, separated, options)
        corners = lattice.corners(work)
        check_paths(count := _count(corners), settings.max_paths)
        bound = RootBound.proved(count, _THEOREM)
        if not settings.native:
            return solve(system, bound=bound, **options)
        if not count:
            return assemble(system, [bound, Curves(False, "the design has full rank")], settings.seed)
        rng = np.random.default_rng(settings.seed)
        rows, weights = lattice.centred, lattice.trials.astype(float)
        starts = start_points(rows, weights, corners, rng)
        ends = follow_all(rows, weights, lattice.successes @ rows, starts, separated, rng, work)
        if ends.doubtful.any() and count <= _FEW_ROOTS:  # paths meet at a multiple root
            return solve(system, bound=bound, **options)
        paths = {"regular": int(ends.arrived.sum()), "diverged": int(ends.diverged.sum())}
        paths["failed"] = count - sum(paths.values())
        points = _gammas(ends.points[ends.arrived], lattice)
        return check_points(
            system, points, work, bound=count, theorem=_THEOREM, paths=paths, seed=settings.seed
        )


def _curves(lattice: Lattice, system: System, separated: bool, options: SolverOptions) -> Roots:
    """With dependent columns, every root of the independent ones spreads into a curve."""
    seed, reason = options.get("seed", 0), "the dependence among the design's columns"
    if separated:
        columns = independent_columns(fmpz_mat(lattice.rows.tolist()))
        roots = find_roots(lattice.on_columns(columns), system.variables[: len(columns)], True, options)
        if not len(roots):
            return assemble(system, [each for each in roots.evidence if not isinstance(each, Listed)], seed)
    return assemble(system, [RootBound.proved(0, reason), Curves(True, f"this follows from {reason}")], seed)


def _gammas(centred: Complexes, lattice: Lattice) -> Complexes:
    logs = centred.copy()
    logs[:, 0] -= centred @ lattice.centre
    if (largest := np.abs(logs.real).max(initial=0)) > _LARGEST_LOG:
        raise InputError(
            f"A root has a coordinate of size exp(±{largest:.0f}), beyond floating point. Subtract a whole "
            "number from each covariate, to bring it near zero."
        )
    return np.asarray(np.exp(logs))
