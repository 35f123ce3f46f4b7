"""Irreducible components, with their sample points and a test of membership."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from algestim.certification.enclosures import first_overlap
from algestim.homotopy.parameter.routes import Complexes, random_values
from algestim.roots.certificates.given_points import read_points
from algestim.roots.components.witness import Witness
from algestim.roots.evidence import Completeness, Evidence, completeness
from algestim.roots.options import whole_number
from algestim.runtime.work import Work
from algestim_bridges.errors import AlgestimError, InputError

_TRIES = 4
_CLOSER = 1e-3  # the planes of the membership test miss the point by this fraction of the tolerance


@dataclass(frozen=True, eq=False)
class Component:
    """An irreducible set of complex solutions. An isolated root has dimension 0 and degree 1.

    `points` are where as many random planes as its dimension cut it; their number is the `degree`.
    `confirmed` is False if they failed the trace test, so that they may be only some of a component's.
    """

    variables: tuple[str, ...] = field(repr=False)
    dimension: int
    degree: int
    confirmed: bool
    points: Complexes = field(repr=False)
    _units: Any = field(repr=False)
    _witness: Witness | None = field(default=None, repr=False)

    def sample(self, n: int = 1, *, seed: int = 0) -> Complexes:
        """Random complex points on it, as an array (n, variables)."""
        n, rng = whole_number("n", n, 0), np.random.default_rng([whole_number("seed", seed, 0), 1])
        if (witness := self._witness) is None:
            return np.repeat(self.points, n, axis=0)
        points = witness.points[:0]
        with Work(progress=False) as work:
            for _ in range(_TRIES):
                if missing := n - len(points):
                    rows = rng.integers(self.degree, size=2 * missing)
                    planes = random_values(rng, len(rows), *witness.planes.shape)
                    points = np.vstack([points, witness.scattered(rows, planes, work)])[:n]
        if len(points) < n:
            raise AlgestimError("Paths along this component were lost. Try another seed.")
        return np.asarray(points[:, : len(self.variables)] * self._units)

    def contains(self, point: Any, *, tolerance: float = 1e-6) -> bool:
        """Whether the point lies on it, to `tolerance` times the size of each coordinate.

        A coordinate counts as at least as large as is typical for these equations. The test moves the planes
        to the point, and looks whether one of `points` arrives there; so the point may be a singular one.
        """
        if not (isinstance(tolerance, float) and 1e-12 <= tolerance < 1):
            raise InputError(f"tolerance must be at least 1e-12 and below 1, not {tolerance!r}.")
        if len(given := read_points(point, self.variables)) != 1:
            raise InputError(f"Give one point, with a value for each of {list(self.variables)}.")
        x = given[0] / self._units
        sizes = np.maximum(np.abs(x), 1)

        def is_among(points: Complexes) -> bool:
            return bool((np.abs(points[:, : len(x)] - x) <= tolerance * sizes).all(axis=1).any())

        if (witness := self._witness) is None:
            return is_among(self.points / self._units)
        rng = np.random.default_rng(2)
        with Work(progress=False) as work:
            for _ in range(_TRIES):
                normals = random_values(rng, self.dimension, len(x)) / sizes
                offsets = _CLOSER * tolerance * random_values(rng, self.dimension) - normals @ x
                for ends in witness.approaches(np.column_stack([normals, offsets]), work):
                    if is_among(ends):
                        return True
                    if np.isfinite(ends).all() and _are_distinct(ends):
                        return False
        raise AlgestimError(
            "Paths to this point were lost, so it is not known whether it is on the component."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "dimension": self.dimension,
            "degree": self.degree,
            "confirmed": self.confirmed,
            "points": [[[x.real, x.imag] for x in point] for point in self.points.tolist()],
        }


def _are_distinct(points: Complexes) -> bool:
    """If two paths have one end, one of them has jumped."""
    first = first_overlap(points, 1e-13 * np.abs(points))
    return bool((first == np.arange(len(points))).all())


class Components(tuple[Component, ...]):
    """A tuple of components, by falling dimension and then by rising degree. `Roots.components` returns one.

    A piece that lies inside a larger component is not listed. With rational equations, a component includes
    its limit points, where a denominator may be zero.

    Roots of rational numbers are exact here, up to a joint degree of 8. Other constants stand for their first
    30 digits, and floats for the decimals that they print as. If a component then nearly splits, the result
    is `INCOMPLETE`; above degree 16, not every way to split it is tried.

    Attributes:
        completeness: `NUMERICAL` if the points on all the random planes were accounted for and passed the
            trace test, and otherwise `INCOMPLETE`.
        evidence: the findings for each dimension.
    """

    evidence: Evidence

    def __new__(cls, parts: Iterable[Component], evidence: Evidence = ()) -> Components:
        components = super().__new__(cls, sorted(parts, key=lambda part: (-part.dimension, part.degree)))
        components.evidence = evidence
        return components

    @property
    def completeness(self) -> Completeness:
        return completeness(self.evidence)

    @property
    def dimension(self) -> int:
        """Of the whole set of solutions; -1 if there are none."""
        return self[0].dimension if self else -1

    @property
    def tally(self) -> dict[tuple[int, int], int]:
        """The number of components for each dimension and degree."""
        return dict(Counter((part.dimension, part.degree) for part in self))

    def summary(self) -> str:
        """The components, and the evidence for them."""
        return "\n".join([repr(self)[1:-1], *(f"  {finding}" for finding in self.evidence)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "components": [part.to_dict() for part in self],
            "completeness": self.completeness.name,
            "evidence": list(map(str, self.evidence)),
        }

    def __repr__(self) -> str:
        kinds = (
            f"{count:,} of dimension {d} and degree {degree:,}" for (d, degree), count in self.tally.items()
        )
        return f"<Components: {', '.join(kinds) or 'none'}; {self.completeness.name}>"
