"""A system with parameters, solved once for generic values and then for any."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, Unpack

from algestim.algebra.system import System
from algestim.homotopy.parameter.routes import Complexes, Routes, Symmetries
from algestim.roots.evidence import Evidence, RootBound
from algestim.roots.family import cache
from algestim.roots.family.batch import Collector, ManyRoots
from algestim.roots.family.data_sets import DataSets, read_solutions
from algestim.roots.family.generic import Generic, solve_generic
from algestim.roots.family.inexact import InexactRoutes, inexact_generic
from algestim.roots.family.many import chunks, placed
from algestim.roots.family.orbits import Orbits, images_of
from algestim.roots.family.parameter_tracker import ParameterTracker
from algestim.roots.family.screening import Screen
from algestim.roots.family.special import Rescue
from algestim.roots.listing import spell_names
from algestim.roots.options import Settings, SolverOptions, read_bound
from algestim.roots.result import Completeness, Roots, warn_if_incomplete
from algestim.roots.solve import solve_system
from algestim.runtime.work import Work
from algestim_bridges.errors import IncompleteWarning, InputError, SolverTimeout


class Family:
    """A system whose coefficients depend on parameters, to be solved for many values of them.

    No work is done until it is needed. The system is then solved once for generic values, and that solution
    is cached on disk.

    Args:
        equations: as for `solve`.
        variables: the unknowns, in order.
        parameters: the names that get values, in order.
        bound: an upper bound, which you have proved, on the number of isolated roots for any values. It is
            checked by a search for a further root, and the evidence names it as an assumption.
        symmetries: a function from an array with a root in each row to a list of such arrays. They are the
            images under maps that send roots to roots whatever the values; generators of the group are
            enough. For a process pool, it must be possible to pickle the function.
        solutions: a pair of one data set and some or all of its simple roots, as rows, a DataFrame or
            `Roots`. Loops start from them. If a solve from scratch would take long, the family keeps the
            roots that the loops reach; they are `INCOMPLETE` unless a count or a bound agrees.
        exact_data: whether a float among the values is always exactly the decimal that it prints as.
            Otherwise that fails to hold for a data set whose paths fail, as within about 1e-13 of values that
            lose a root. Its floats are then read as `solve` reads them, which can raise `InputError`.
        from_scratch: whether the generic roots may come from a solve from scratch. If False, those of a
            square system come from monodromy alone, and are `INCOMPLETE` if no check confirms them.
        **options: solver options, which become the defaults of every call. With an external `backend`, that
            engine solves each data set from scratch.

    Computed floats in the equations are tested once, for random values. If a root then depends on their
    rounding, each data set is solved from scratch.

    >>> family = Family(["x**2 + y**2 = a", "x*y = b"], "x y", "a b")
    >>> family.degree
    4
    >>> family.solve({"a": 5, "b": 2}).positive().points.real.tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """

    def __init__(
        self,
        equations: Any,
        variables: Any = None,
        parameters: Any = (),
        *,
        bound: int | RootBound | None = None,
        symmetries: Symmetries | None = None,
        solutions: tuple[Any, Any] | None = None,
        exact_data: bool = False,
        from_scratch: bool = True,
        **options: Unpack[SolverOptions],
    ) -> None:
        if isinstance(equations, System):
            variables = equations.variables if variables is None else variables
            parameters = (
                equations.parameters if isinstance(parameters, tuple) and not parameters else parameters
            )
        if symmetries is not None and not callable(symmetries):
            raise InputError(
                "symmetries must be a function from an array of points to a list of their images."
            )
        self.system = System.read(equations, variables, parameters)
        if both := set(self.variables) & set(self.parameters):
            raise InputError(f"{min(both)!r} is both a variable and a parameter.")
        self._options, self._own = options, Settings.read(options)
        self._bound, self._symmetries = read_bound(bound), symmetries
        self._routes = Routes(self.system.approximated())
        self._stated = self._routes if self.system.is_exact else InexactRoutes(self.system)
        self._generic: Generic | None = None
        self._exact_data, self._from_scratch = exact_data, from_scratch
        self._given = None if solutions is None else read_solutions(solutions, self._routes, self._own)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.system.variables

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.system.parameters

    @property
    def degree(self) -> int:
        """The number of isolated roots for generic values."""
        generic = self._solved()
        if generic.completeness is Completeness.INCOMPLETE:
            message = "The degree may be too low: see `evidence`. Try another seed, or a higher effort."
            warnings.warn(message, IncompleteWarning, stacklevel=2)
        return generic.degree

    @property
    def solutions(self) -> tuple[Complexes, Complexes]:
        """Random complex values of the parameters, and the `degree` roots there, one in each row."""
        start = self._solved().start
        return start.values.copy(), start.points.copy()

    @property
    def lower_bound(self) -> int:
        """How many roots are proved to exist so far. It starts no solve, but counts an unfinished one."""
        with self._own.work() as work:
            if generic := self._generic or cache.load(self._path, self._routes, self._bound, work):
                return generic.degree - generic.uncertified
            self._checkpoint.resume(self._routes, work)
        return max(self._checkpoint.count, len(self._given.points) if self._given else 0)

    @property
    def completeness(self) -> Completeness:
        """How sure `degree` is."""
        return self._solved().completeness

    @property
    def evidence(self) -> Evidence:
        """What `completeness` rests on: findings for generic values, each of which prints as a sentence."""
        return self._solved().evidence

    @property
    def method(self) -> str:
        """How the generic roots were found: "monodromy" or "from scratch"."""
        return self._solved().method

    def prepare(self, **options: Unpack[SolverOptions]) -> Self:
        """Do the generic solve now, with these options for this call alone."""
        settings = self._settings(options)
        with settings.work() as work:
            self._generic_within(settings, work)
        return self

    def solve(self, values: Any, **options: Unpack[SolverOptions]) -> Roots:
        """The roots for one data set: a mapping from parameters to numbers, or the numbers in order."""
        settings = self._settings(options)
        with settings.work() as work:
            rows = DataSets.read([values], self.parameters)
            if len(self.variables) == 1 and self.system.is_real and rows.are_real()[0]:
                return self._solve_afresh(rows, 0, settings, work)
            return warn_if_incomplete(self._solve_rows(rows, settings, work)[0])

    def solve_many(self, rows: Any, **options: Unpack[SolverOptions]) -> ManyRoots:
        """The roots of many data sets.

        Args:
            rows: an array with a row for each data set, a list of mappings, or a DataFrame with a column for
                each parameter. A mapping of Series is matched by their row labels.

        Returns:
            `ManyRoots`, a sequence of `Roots`.

        Curves of solutions are looked for when you ask for a `Roots` or for `positive_dimensional`. Beyond
        100 data sets times `effort`, a numerical search first asks whether any values have one. If it finds
        none, only data sets with ties, whole numbers or values of up to four digits are examined.
        """
        settings = self._settings(options)
        with settings.work() as work:
            many = self._solve_rows(DataSets.read(rows, self.parameters), settings, work)
        if count := many.completeness.count(Completeness.INCOMPLETE):
            first = many.completeness.index(Completeness.INCOMPLETE)
            warn_if_incomplete(many[first], f" in {count:,} of {len(many):,} data sets, first in row {first}")
        return many

    def __repr__(self) -> str:
        known = f": degree {self.degree}; {self.completeness.name}" if self._generic else ""
        parameters = spell_names(self.parameters)
        return f"<Family in {spell_names(self.variables)} with parameters {parameters}{known}>"

    def _settings(self, options: SolverOptions) -> Settings:
        return Settings.read({**self._options, **options})

    def _solved(self) -> Generic:
        generic = self._generic or self.prepare()._generic
        assert generic is not None
        return generic

    def _generic_within(self, settings: Settings, work: Work) -> Generic:
        if self._generic is None:
            # The generic point belongs to the family, so that no result depends on which call came first.
            settings = replace(settings, seed=self._own.seed, start=self._own.start, effort=self._own.effort)
            find = partial(self._load_or_solve, settings, work)
            self._generic = (
                find() if self.system.is_exact else inexact_generic(self.system, find, settings, work)
            )
        return self._generic

    def _load_or_solve(self, settings: Settings, work: Work) -> Generic:
        generic = cache.load(self._path, self._routes, self._bound, work) if settings.native else None
        return generic or self._solve_and_save(settings, work)

    def _solve_and_save(self, settings: Settings, work: Work) -> Generic:
        given = self._symmetries
        checked = None if given is None else lambda points: images_of(given, points)
        routes, checkpoint = self._routes, self._checkpoint
        earlier = checkpoint.resume(routes, work)
        try:
            generic = solve_generic(
                routes,
                self._bound,
                checked,
                settings,
                work,
                self._given,
                self._from_scratch,
                earlier,
                checkpoint.keep,
            )
        except (SolverTimeout, KeyboardInterrupt) as stop:
            checkpoint.save()
            if checkpoint.count and isinstance(stop, SolverTimeout):
                found = f"Generic values have at least {checkpoint.count:,} roots, which are certified"
                raise SolverTimeout(f"{stop} {found}; the next call goes on from them.") from None
            raise
        if generic.reusable and settings.native:
            cache.save(self._path, generic)
        checkpoint.discard()
        return generic

    @cached_property
    def _path(self) -> Path:
        return cache.location(self._routes.system, self._bound, self._own, self._given, self._from_scratch)

    @cached_property
    def _checkpoint(self) -> cache.Checkpoint:
        return cache.Checkpoint(self._path)

    @cached_property
    def _tracker(self) -> ParameterTracker:
        start = self._solved().start
        # Compiled here, once, rather than by every worker.
        assert self._routes.program
        return ParameterTracker(self._routes, start, Orbits.of(start.points, self._symmetries))

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self._routes, self._solved(), self._own, self._bound)

    def _solve_afresh(self, rows: DataSets, row: int, settings: Settings, work: Work) -> Roots:
        system = rows.system(self._stated, row) if self._exact_data else rows.meant(self.system, row)[1]
        with rows.naming(row):
            return solve_system(system, self._bound, settings, work)

    def _solve_rows(self, rows: DataSets, settings: Settings, work: Work) -> ManyRoots:
        generic = self._generic_within(settings, work) if settings.native and len(rows) else None
        results = Collector(self._routes, rows, generic.degree if generic else 0, settings.seed)
        if generic is None or not generic.reusable:
            for row in range(len(rows)):
                with work.stage("Solving data sets", row, len(rows), 1):
                    results.add_special(self._solve_afresh(rows, row, settings, work))
            return results.finish(Screen(self._routes, None, settings, None))
        tracker = placed(self._tracker, rows, settings.seed, work)
        rescue = Rescue(tracker, generic, self._screen, self._bound, settings, work)
        # A root that owes its existence to rounding is too ill-conditioned for a path to end at it.
        save = rescue.roots if self._exact_data else rescue.roots_as_meant
        rescued: dict[str, Roots] = {}  # resampled counts repeat
        for part, chunk in chunks(tracker, rows, work):
            for run in chunk.runs():
                if chunk.done[run.start]:
                    results.add(chunk.flat(run), generic.completeness, run.stop - run.start)
                    continue
                if (key := str(part.exact(run.start))) not in rescued:
                    rescued[key] = save(part[run], chunk.ends(run.start))
                results.add_special(rescued[key])
        return results.finish(self._screen)
