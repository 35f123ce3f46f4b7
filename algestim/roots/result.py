"""Roots as users get them: a `RootList`, with the methods that solve or prove further."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, ParamSpec, Unpack

from algestim.roots.assembly import list_roots
from algestim.roots.evidence import Completeness as Completeness
from algestim.roots.listing import RootList
from algestim_bridges.errors import IncompleteWarning

if TYPE_CHECKING:
    from algestim.roots.components.result import Components
    from algestim.roots.options import SolverOptions

_FIELDS = fields(RootList)
Arguments = ParamSpec("Arguments")


class Roots(RootList):
    """The distinct isolated finite roots of a system, real ones first.

    `points` is complex, of shape (roots, variables). `radii` bounds each coordinate's error, and is infinite
    where no interval test succeeded. `evidence` holds what was shown and what was assumed, as findings that
    each print as a sentence. `paths` counts the paths of the most telling run, by outcome. Both speak of the
    whole solve, before any filter.
    """

    @classmethod
    def of(cls, listed: RootList) -> Roots:
        return cls(*(getattr(listed, field.name) for field in _FIELDS))

    def components(self, **options: Unpack[SolverOptions]) -> Components:
        """Every irreducible component of the system's complex solutions, whatever the filters.

        Each has `dimension`, `degree`, `sample(n)` and `contains(point)`. Isolated roots come last.

        >>> from algestim import solve
        >>> solve(["x*z", "y*z"]).components()
        <Components: 1 of dimension 2 and degree 1, 1 of dimension 1 and degree 1; NUMERICAL>
        """
        from algestim.roots.components.decomposition import components

        return components(self, **options)

    def save(self, path: str | os.PathLike[str], **options: Unpack[SolverOptions]) -> None:
        """Write the exact system, a box about each root and the evidence to one JSON file.

        `algestim.load` and `algestim verify` prove its claims again. `effort` is spent on finding a bound
        that they can check. Only an unfiltered list can be proved complete from its file.
        """
        from algestim.roots.certificates.saving import save

        save(self, path, **options)


def _for_users(function: Callable[Arguments, RootList]) -> Callable[Arguments, Roots]:
    return lambda *arguments, **keywords: Roots.of(function(*arguments, **keywords))


assemble = _for_users(list_roots)


def warn_if_incomplete(roots: Roots, which: str = "") -> Roots:
    if roots.completeness is Completeness.INCOMPLETE:
        warnings.warn(
            f"Roots may be missing{which}. {' '.join(map(str, roots.evidence))} "
            "A higher effort, or another seed or backend, may find more.",
            IncompleteWarning,
            stacklevel=3,
        )
    return roots
