"""Models that are solved once for generic data, so that a data set costs one path for each root."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

import numpy as np

from algestim.algebra.expression import Expression
from algestim.algebra.numbers.balls import ball_column, precise
from algestim.algebra.polynomial import spell_count
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.inference.model import Model
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import RootBound
from algestim.roots.options import Settings, is_native, lasting, work_of
from algestim.search.candidates import Bounds, Candidate, Search, coverage_by, enclose
from algestim.search.critical.units import Units
from algestim.search.evidence import Ceiling, Rigour, Step
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.family import Family, ManyRoots
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_FAMILIES_KEPT = 32
_MANY = 200  # data sets, from which tracking beats exact isolation in one unknown
_POINTS_AT_ONCE = 4096
_WITHOUT_ENDGAME = 1e-3  # an effort at which roots that no route reaches are reported as missing

_families: dict[Hashable, Family] = {}


class Description(NamedTuple):
    """Arrays whose last axis runs over points. A point is admissible if all its `margins` are positive."""

    params: Any
    loglik: Any
    margins: Any


class FamilyModel(Model):
    """A subclass gives `shape`, `statistics`, `constants`, `family_system`, `describe` and `path_count`."""

    statistics: Floats  # the values of the family's parameters, best of moderate size
    constants: Floats  # whatever else `describe` needs of the data
    path_limit = 10**7  # on `path_count`
    unknown_limit = 120  # on `unknown_count`
    writing_limit = 500  # the same, for only writing the equations out
    spreads_own_work = True
    generic_start = "auto"  # how the family is first solved, unless the user chooses

    @abstractmethod
    def family_system(self) -> System:
        """The likelihood equations with the statistics as parameters; they depend on `shape` alone."""

    @abstractmethod
    def describe(self, points: Any, statistics: Any, constants: Any) -> Description:
        """Evaluate real roots, one in each column. The entries are floats, or balls for a proof.

        The columns may belong to different data sets, so take from `self` only what `shape` fixes.
        """

    @abstractmethod
    def path_count(self) -> int:
        """A bound on the paths that a first solve may need, found at once."""

    def unknown_count(self) -> int:
        """The number of unknowns, for a model that can have many and yet few paths."""
        return 0

    def root_bound(self) -> int | RootBound | None:
        """A bound on the number of roots. A plain number is one that a theorem proves."""
        return None

    def _bound(self) -> RootBound | None:
        bound = self.root_bound()
        return RootBound.proved(bound, "a theorem on this model") if isinstance(bound, int) else bound

    def symmetries(self) -> Callable[[Any], list[Any]] | None:
        return None

    def units(self) -> Units | None:
        """How the family's unknowns become the user's, if they differ."""
        return None

    def guards(self, system: System) -> tuple[Expression, ...]:
        """What must not vanish at a root, for special data that give the family's equations false roots."""
        return ()

    def roots_pay(self, options: SolverOptions, count: int) -> bool:
        """Whether `count` data sets of this shape are best fitted by all their roots."""
        return self.objective() is None or (
            self.path_count() <= self.path_limit and self.unknown_count() <= self.unknown_limit
        )

    def complete_roots(self, search: Search, options: SolverOptions) -> Search:
        """Add what the interior's roots leave out, such as the boundary."""
        return search

    def check_size(self, options: SolverOptions) -> None:
        limit = options.get("max_paths") or self.path_limit
        if (paths := self.path_count()) > limit:
            raise InputError(
                f"This {self.class_name} is too large to solve: it could take {spell_count(paths)} "
                f"paths, and the limit is {limit:,}. Use a smaller model, or raise max_paths."
            )
        if "max_paths" not in options and (unknowns := self.unknown_count()) > self.unknown_limit:
            raise InputError(
                f"This {self.class_name} is too large to solve: it has {unknowns:,} unknowns, and the "
                f"limit is {self.unknown_limit:,}. Use a smaller model, or set max_paths to try anyway."
            )

    def can_start_afresh(self) -> bool:
        """Whether a solve from scratch is affordable, should monodromy not show that it has every root."""
        return True

    @property
    def skips_endgame(self) -> bool:
        """Whether paths that fail would take minutes to finish. Then `complete` must climb in their place."""
        return not self.can_start_afresh()

    def family(self, options: SolverOptions) -> Family:
        from algestim.roots.family import Family
        from algestim.roots.family.stalling import StallingFamily

        self.check_size(options)
        settings = Settings.read(options)
        key = type(self), self.shape, settings.seed, settings.start
        if (family := _families.get(key)) is None:
            system = self.family_system()
            family = (Family if self.can_start_afresh() else StallingFamily)(
                system,
                system.variables,
                system.parameters,
                bound=self._bound(),
                symmetries=self.symmetries(),
                exact_data=True,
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
        if (unknowns := self.unknown_count()) > self.writing_limit:
            raise InputError(
                f"These equations are too long to write out: they have {unknowns:,} unknowns, and the limit "
                f"is {self.writing_limit:,}. Use a smaller model."
            )
        return units.system(self._own_system()) if (units := self.units()) else self._own_system()

    def _in_user_units(self, roots: Roots) -> Roots:
        return units.roots(roots) if (units := self.units()) else roots

    def _solve_alone(self, options: SolverOptions) -> Roots:
        from algestim.roots.solve import solve

        self.check_size(options)
        return solve(self._own_system(), bound=self._bound(), **options)

    @property
    def has_one_unknown(self) -> bool:
        """Whether exact isolation can stand in for the family."""
        return False

    def solve(self, **options: Unpack[SolverOptions]) -> Roots:
        self.check_size(options)
        if self.has_one_unknown or not is_native(options) or self.guards(self.family_system()):
            return self._in_user_units(self._solve_alone(options))
        return self._in_user_units(self.family(options).solve(self.statistics, **options))

    def ml_degree(self, **options: Unpack[SolverOptions]) -> Degree:
        family = self.family(options).prepare(**options)
        return Degree(family.degree, family.evidence)

    def search(self, **options: Unpack[SolverOptions]) -> Search:
        return self.search_many([self], **options)[0]

    @classmethod
    def search_many(cls, models: Sequence[Self], **options: Unpack[SolverOptions]) -> list[Search]:
        with work_of(options):
            special = [model.search_special(options) for model in models]
            found: dict[int, Search] = {}
            places: dict[bool, list[int]] = {False: [], True: []}
            for place, model in enumerate(models):
                if special[place] is not None:
                    continue
                if not is_native(options) or model.roots_pay(options, len(models)):
                    places[model.skips_endgame].append(place)
                else:
                    found[place] = model.search_real(options)
            for alike in places.values():
                searches = search_roots([models[place] for place in alike], options)
                for place, search in zip(alike, searches, strict=True):
                    search = models[place].complete_roots(search, options)
                    found[place] = models[place]._supported(search, options)
            return [
                search or model.complete(found[place], options)
                for place, (model, search) in enumerate(zip(models, special, strict=True))
            ]

    def _supported(self, search: Search, options: SolverOptions) -> Search:
        """Where roots may be missing, search the real region too; where they prove nothing, bound it."""
        if search.rigour is Rigour.PROOF or search.failure or not is_native(options):
            return search
        if search.rigour is Rigour.GAP and self.objective() is not None:
            return self.search_real(options)
        return replace(search, ceiling=partial(_ceiling, self, lasting(options)))


def _ceiling(model: Model, options: SolverOptions) -> Ceiling | None:
    found = model.search_real(options) if model.bounder() else None
    return found.ceiling() if found and found.ceiling else None


class _Solved(NamedTuple):
    """The roots of several data sets, in arrays sorted by data set."""

    each: Sequence[Roots]
    points: Any
    is_real: Any
    is_multiple: Any
    certified: Any
    enclosure: Callable[[int, int], tuple[Any, ...]]  # of a data set's root
    owner: Any
    coverage: list[Step]


_CURVES = Step(Rigour.GAP, "For these data, curves of critical points exist and were not examined.")


def _solve_all(models: Sequence[FamilyModel], statistics: Floats, options: SolverOptions) -> _Solved:
    first = models[0]
    with work_of(options):
        if is_native(options) and not (
            first.has_one_unknown and (len(models) < _MANY or not statistics.size)
        ):
            family = first.family(options).prepare(**options)
            if first.skips_endgame and not first.has_one_unknown:
                options = {**options, "effort": _WITHOUT_ENDGAME * options.get("effort", 1.0)}
            return _from_batch(family.solve_many(statistics, **options))
        each = [model._solve_alone(options) for model in models]
    return _Solved(
        each,
        np.concatenate([roots.points for roots in each]),
        np.concatenate([roots.is_real for roots in each]),
        np.concatenate([roots.multiplicities > 1 for roots in each]),
        np.concatenate([roots.certified for roots in each]),
        partial(_enclosure, each),
        np.repeat(np.arange(len(each)), [len(roots) for roots in each]),
        [_CURVES if roots.positive_dimensional else coverage_by(roots.completeness) for roots in each],
    )


def _enclosure(each: Sequence[Roots], owner: int, row: int) -> tuple[Any, ...]:
    return each[owner].enclosure(row)


def _from_batch(batch: ManyRoots) -> _Solved:
    """Data that keep all their roots need no search for curves, since no such curve holds the maximum.

    If one did, generic data nearby would have a maximum beside it, and one root would be lost to the curve.
    """
    known = {claim: coverage_by(claim) for claim in set(batch.completeness)}
    coverage = [
        _CURVES if curves else known[claim]
        for claim, curves in zip(batch.completeness, batch.curves_in_place_of_roots, strict=True)
    ]
    return _Solved(
        batch,
        batch.points,
        batch.is_real,
        batch.multiplicities > 1,
        batch.certified,
        batch.enclosure,
        batch.owner,
        coverage,
    )


def search_roots(models: Sequence[FamilyModel], options: SolverOptions) -> list[Search]:
    """The real roots of models of one shape, as candidates."""
    if not models:
        return []
    statistics = np.array([model.statistics for model in models])
    constants = np.array([model.constants for model in models])
    solved = _solve_all(models, statistics, options)
    first_rows = np.searchsorted(solved.owner, np.arange(len(models)))
    candidates: list[list[Candidate]] = [[] for _ in models]
    real = np.flatnonzero(solved.is_real)
    for first in range(0, len(real), _POINTS_AT_ONCE):
        rows = real[first : first + _POINTS_AT_ONCE]
        owners = solved.owner[rows]
        with np.errstate(all="ignore"):
            found = models[0].describe(solved.points[rows].real.T, statistics[owners].T, constants[owners].T)
        admissible = (found.margins > 0).all(axis=0) & np.isfinite(found.loglik)
        columns = (
            owners,
            rows - first_rows[owners],
            found.loglik,
            admissible,
            solved.is_multiple[rows],
            solved.certified[rows],
        )
        for params, owner, row, loglik, inside, multiple, certified in zip(
            found.params.T, *(column.tolist() for column in columns), strict=True
        ):
            kind = Kind.DEGENERATE if multiple else None
            bounds = partial(_enclose, models[owner], solved.enclosure, owner, row) if certified else None
            candidates[owner].append(Candidate(params, loglik, inside, kind=kind, bounds=bounds))
    counts = np.bincount(solved.owner[solved.certified], minlength=len(models)).tolist()
    return [
        Search(
            candidates[owner],
            [solved.coverage[owner]],
            roots=partial(_roots, model, solved.each, owner),
            certified_roots=counts[owner],
        )
        for owner, model in enumerate(models)
    ]


def _roots(model: FamilyModel, each: Sequence[Roots], owner: int) -> Roots:
    return model._in_user_units(each[owner])


def _enclose(model: FamilyModel, enclosure: Callable[[int, int], Any], owner: int, row: int) -> Bounds:
    with precise():
        point = ball_column(coordinate.real for coordinate in enclosure(owner, row))
        found = model.describe(point, ball_column(model.statistics), ball_column(model.constants))
        return enclose(found.loglik[0], found.margins[:, 0])
