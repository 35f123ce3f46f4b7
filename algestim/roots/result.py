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
    """The distinct isolated roots of a system, real ones first. `len(roots)` is their number.

    Attributes:
        variables: the names of the unknowns.
        points: a complex array of shape (roots, variables). A coordinate beyond the range of doubles is
            infinite or zero here, and right in `refine`.
        radii: a bound on each coordinate's error; infinite where no interval test succeeded.
        multiplicities: of each root.
        certified: whether each root is proved to exist.
        is_real: whether each root is real; proved for those that are certified.
        evidence: what was shown and what was assumed, as findings that each print as a sentence.
        paths: the paths of the most telling run, by how they ended: `regular`, `singular`, `diverged`, `on
            curves`, `extraneous` (fails a surplus equation), `unfinished` (not followed to its end, usually
            since that was needless), `spurious` or `failed`. Like `evidence`, it speaks of the whole solve,
            before any filter.
        system: the exact equations, as they were read.
        undecided: for how many roots a filter took a value for zero without proof.
        witnessed: whether the completeness of an external engine's roots rests on the embedded engine.

    >>> from algestim import solve
    >>> roots = solve("x^3 = x^2")
    >>> roots.points.real.tolist(), roots.multiplicities.tolist(), len(roots.positive())
    ([[0.0], [1.0]], [2, 1], 1)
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
