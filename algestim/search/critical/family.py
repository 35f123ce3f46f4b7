"""Equations that are solved once for generic data, so that a data set costs one path for each root."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from algestim.algebra.expression import Expression
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.polynomial import spell_count
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import RootBound
from algestim.roots.options import Settings, is_native, work_of
from algestim.search.candidates import Bounds, Candidate, Search, coverage_by, enclose
from algestim.search.critical.root_search import RootSearch
from algestim.search.critical.stacked import MANY, StackedRoots
from algestim.search.critical.units import Units
from algestim.search.evidence import Rigour, Step
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.family import Family, ManyRoots
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_FAMILIES_KEPT = 32
_POINTS_AT_ONCE = 4096
_WITHOUT_ENDGAME = 1e-3  # an effort so low that failed paths are reported, and not finished

BOUNDARY_UNEXAMINED = Step(Rigour.GAP, "The roots say nothing about the boundary of the parameter space.")

_families: dict[Hashable, Family] = {}


class Description(NamedTuple):
    """Arrays whose last axis runs over points. A point is admissible if all its `margins` are positive."""

    params: Any
    loglik: Any
    margins: Any


class FamilyRoots(RootSearch):
    """Equations whose parameters are the data's statistics.

    A subclass sets `shape`, `statistics`, `constants` and `paths`, and writes `family_system` and `describe`.

    Using it asserts that the maximum is a root: the likelihood must be lower towards infinity and every edge
    of the region. If it need not be, `complete` must add the boundary's candidates, or `BOUNDARY_UNEXAMINED`.
    """

    statistics: Floats  # the values of the family's parameters, best of moderate size
    constants: Floats  # whatever else `describe` needs of the data
    paths: int  # about the most that a first solve may need, found at once
    unknowns = 0  # their number, where there can be many and yet few paths
    units: Units | None = None  # how the family's unknowns become the user's, if they differ
    has_one_unknown = False  # then exact isolation can stand in for the family
    path_limit = 10**7
    unknown_limit = 120
    writing_limit = 500  # on `unknowns`, for only writing the equations out
    generic_start = "auto"  # how the family is first solved, unless the user chooses
    spreads_own_work = True

    @abstractmethod
    def family_system(self) -> System:
        """The likelihood equations with the statistics as parameters; they depend on `shape` alone."""

    @abstractmethod
    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        """Evaluate real roots, one in each column. The entries are floats, or balls for a proof.

        The columns may belong to different data sets, so take from `self` only what `shape` fixes.
        """

    def root_bound(self) -> RootBound | None:
        """On the number of roots for any data, if one is known that is lower than the mixed volume."""
        return None

    def symmetries(self) -> Callable[[Any], list[Any]] | None:
        """A map from roots to their images, as `Family` takes it."""
        return None

    def guards(self, system: System) -> tuple[Expression, ...]:
        """What must not vanish at a root, for special data that give the family's equations false roots."""
        return ()

    def can_start_afresh(self) -> bool:
        """Whether a solve from scratch is affordable, should monodromy not show that it has every root."""
        return True

    def skips_endgame(self) -> bool:
        """Whether paths that fail would take minutes to finish. The real search then takes their place."""
        return not self.can_start_afresh()

    def complete(self, search: Search, options: SolverOptions) -> Search:
        """Add what the interior's roots leave out, such as the boundary."""
        return search

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        return self.is_within_limits(options)

    def is_within_limits(self, options: SolverOptions, effort: float = 1) -> bool:
        """An `effort` below 1 lowers the default limit."""
        if "max_paths" in options:
            return self.paths <= options["max_paths"]
        return self.paths <= self.path_limit * min(effort, 1) and self.unknowns <= self.unknown_limit

    def _check_size(self, options: SolverOptions) -> None:
        if self.is_within_limits(options):
            return
        if self.paths > (limit := options.get("max_paths", self.path_limit)):
            cause = f"it could take {spell_count(self.paths)} paths, and the limit is {limit:,}"
        else:
            cause = f"it has {self.unknowns:,} unknowns, and the limit is {self.unknown_limit:,}"
        raise InputError(
            f"This model is too large to solve for all its roots: {cause}. Use a smaller model, or raise "
            "max_paths to try anyway. Without `backend`, fit() needs no roots."
        )

    def family(self, options: SolverOptions) -> Family:
        from algestim.roots.family import Family

        settings = Settings.read(options)
        self._check_size(options)
        key = type(self), self.shape, settings.seed, settings.start
        if (family := _families.get(key)) is None:
            system = self.family_system()
            family = Family(
                system,
                system.variables,
                system.parameters,
                bound=self.root_bound(),
                symmetries=self.symmetries(),
                exact_data=True,
                from_scratch=self.can_start_afresh(),
                seed=settings.seed,
                start=self.generic_start if settings.start == "auto" else settings.start,
            )
            if len(_families) >= _FAMILIES_KEPT:
                _families.clear()
            _families[key] = family
        return family

    def _own_system(self) -> System:
        generic = self.family_system()
        system = generic.substitute(dict(zip(generic.parameters, self.statistics.tolist(), strict=True)))
        return replace(system, nonzero=(*system.nonzero, *self.guards(system)))

    def equations(self) -> System:
        if self.unknowns > self.writing_limit:
            raise InputError(
                f"These equations are too long to write out: they have {self.unknowns:,} unknowns, and the "
                f"limit is {self.writing_limit:,}. Use a smaller model."
            )
        return self.units.system(self._own_system()) if self.units else self._own_system()

    def _in_user_units(self, roots: Roots) -> Roots:
        return self.units.roots(roots) if self.units else roots

    def _solve_alone(self, options: SolverOptions) -> Roots:
        from algestim.roots.solve import solve

        self._check_size(options)
        return solve(self._own_system(), bound=self.root_bound(), **options)

    def solve(self, options: SolverOptions) -> Roots:
        self._check_size(options)
        if self.has_one_unknown or not is_native(options) or self.guards(self.family_system()):
            return self._in_user_units(self._solve_alone(options))
        return self._in_user_units(self.family(options).solve(self.statistics, **options))

    def ml_degree(self, options: SolverOptions) -> Degree:
        family = self.family(options).prepare(**options)
        return Degree(family.degree, family.evidence)

    def search(self, options: SolverOptions) -> Search:
        return self.search_many([self], options)[0]

    @classmethod
    def search_many(cls, members: Sequence[Self], options: SolverOptions) -> list[Search]:
        found: dict[int, Search] = {}
        places = defaultdict(list)
        for place, member in enumerate(members):
            places[member.skips_endgame()].append(place)
        for alike in places.values():
            found.update(zip(alike, interior_roots([members[k] for k in alike], options), strict=True))
        return [member.complete(found[place], options) for place, member in enumerate(members)]


_CURVES = Step(Rigour.GAP, "For these data, curves of critical points exist and were not examined.")


def _solve_all(
    members: Sequence[FamilyRoots], statistics: Floats, options: SolverOptions
) -> ManyRoots | StackedRoots:
    first = members[0]
    is_isolated = first.has_one_unknown and (len(members) < MANY or not statistics.size)
    with work_of(options):
        if is_native(options) and not is_isolated:
            family = first.family(options).prepare(**options)
            if first.skips_endgame() and not first.has_one_unknown:
                options = {**options, "effort": _WITHOUT_ENDGAME * options.get("effort", 1.0)}
            return family.solve_many(statistics, **options)
        each = [member._solve_alone(options) for member in members]
    return StackedRoots(each, len(each[0].variables))


def _coverage(solved: ManyRoots | StackedRoots) -> list[Step]:
    """What each data set's roots show.

    Data that keep all their roots need no search for curves, since no such curve holds the maximum. If one
    did, generic data nearby would have a maximum beside it, and one root would be lost to the curve.
    """
    known = {claim: coverage_by(claim) for claim in set(solved.completeness)}
    pairs = zip(solved.completeness, solved.curves_in_place_of_roots, strict=True)
    return [_CURVES if curves else known[claim] for claim, curves in pairs]


def interior_roots(members: Sequence[FamilyRoots], options: SolverOptions) -> list[Search]:
    """The real roots of data sets of one shape, as candidates."""
    statistics = np.array([member.statistics for member in members])
    constants = np.array([member.constants for member in members])
    solved = _solve_all(members, statistics, options)
    coverage = _coverage(solved)
    first_rows = np.searchsorted(solved.owner, np.arange(len(members)))
    candidates: list[list[Candidate]] = [[] for _ in members]
    real = np.flatnonzero(solved.is_real)
    for first in range(0, len(real), _POINTS_AT_ONCE):
        rows = real[first : first + _POINTS_AT_ONCE]
        owners = solved.owner[rows]
        with np.errstate(all="ignore"):
            found = members[0].describe(solved.points[rows].real.T, statistics[owners].T, constants[owners].T)
        admissible = (found.margins > 0).all(axis=0) & np.isfinite(found.loglik)
        columns = (
            owners,
            rows - first_rows[owners],
            found.loglik,
            admissible,
            solved.multiplicities[rows] > 1,
            solved.certified[rows],
        )
        for params, owner, row, loglik, inside, multiple, certified in zip(
            found.params.T, *(column.tolist() for column in columns), strict=True
        ):
            kind = Kind.DEGENERATE if multiple else None
            bounds = partial(_enclose, members[owner], solved.enclosure, owner, row) if certified else None
            candidates[owner].append(Candidate(params, loglik, inside, kind=kind, bounds=bounds))
    counts = np.bincount(solved.owner[solved.certified], minlength=len(members)).tolist()
    return [
        Search(
            candidates[owner],
            [coverage[owner]],
            roots=partial(_roots, member, solved, owner),
            certified_roots=counts[owner],
        )
        for owner, member in enumerate(members)
    ]


def _roots(member: FamilyRoots, solved: ManyRoots | StackedRoots, owner: int) -> Roots:
    return member._in_user_units(solved[owner])


def _enclose(member: FamilyRoots, enclosure: Callable[[int, int], Any], owner: int, row: int) -> Bounds:
    with precise():
        point = ball_column(coordinate.real for coordinate in enclosure(owner, row))
        found = member.describe(point, ball_column(member.statistics), ball_column(member.constants))
        return enclose(found.loglik[0], found.margins[:, 0])
