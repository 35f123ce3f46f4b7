"""What a model states about its likelihood equations, so that a fit can find all their roots."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Self

from algestim.roots.degrees.degree import Degree
from algestim.search.candidates import Search
from algestim.search.evidence import Rigour

if TYPE_CHECKING:
    from algestim.algebra.system import System
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots


class RootSearch(ABC):
    """The likelihood equations of one data set, and the search among their real roots.

    `search/strategy.py` decides when it is used. Building one solves nothing. The findings of `search` must
    cover the whole region, since `search/optimality.py` adds nothing about the boundary or infinity.
    """

    shape: Hashable = None  # those of one class and shape are searched together
    spreads_own_work = False  # whether `search_many` uses an executor better than chunks of data sets would
    # Whether the search also examines open edges and infinity, and climbs where the roots leave a doubt.
    # Otherwise the model knows that the likelihood falls there.
    examines_edges = False
    # Whether data with no estimate can get past `search_special`. The real search is then believed if it
    # finds none; otherwise that may be a climb that lost its way, and the roots get their turn.
    misses_failures = False

    @abstractmethod
    def equations(self) -> System:
        """The likelihood equations, in the user's units."""

    def solve(self, options: SolverOptions) -> Roots:
        """All their complex roots."""
        from algestim.roots.solve import solve

        return solve(self.equations(), **options)

    @abstractmethod
    def search(self, options: SolverOptions) -> Search:
        """The real roots as candidates, with those on the boundary."""

    @classmethod
    def search_many(cls, members: Sequence[Self], options: SolverOptions) -> Sequence[Search | None]:
        """None where the search turns out to be past a limit."""
        return [member.search(options) for member in members]

    def ml_degree(self, options: SolverOptions) -> Degree:
        return Degree.of_roots(self.solve(options))

    def is_cheap(self, options: SolverOptions, count: int) -> bool:
        """Whether `count` data sets like this one should try their roots before the real search."""
        return True

    def is_affordable(self, options: SolverOptions) -> bool:
        """Whether the roots are worth their cost after a real search that has proved nothing."""
        return False

    def leaves_doubt(self, search: Search) -> bool:
        """Whether the real search could find something that this search has missed."""
        return search.rigour is Rigour.GAP
