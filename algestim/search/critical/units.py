"""Models are solved in units that suit the solver; equations and roots are shown in the user's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.algebra.expression import Expression, substitute, symbol
from algestim.algebra.polynomial import Polynomial, expand, from_polynomial
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.runtime.precision import working_bits

if TYPE_CHECKING:
    from algestim.roots.result import Roots
    from algestim.roots.sources import Source

_SPARE_BITS = 64  # for a root that nearly cancels its shift


@dataclass(frozen=True)
class Units:
    """The user's unknowns are shift + scale·(the solver's), with both taken as exact binary numbers."""

    shift: Floats
    scale: Floats

    def rewrite(self, expressions: Iterable[Expression], names: Sequence[str]) -> tuple[Expression, ...]:
        """Names beyond those that have units stay as they are."""
        triples = zip(names, self.shift.tolist(), self.scale.tolist(), strict=False)
        inner = {name: (symbol(name) - Fraction(shift)) / Fraction(scale) for name, shift, scale in triples}
        return tuple(substitute(expressions, inner))

    def system(self, system: System) -> System:
        names = system.variables
        return System(self.rewrite(system, names), names, (), self.rewrite(system.nonzero, names))

    def roots(self, roots: Roots) -> Roots:
        points = self.shift + self.scale * roots.points
        return replace(
            roots,
            system=self.system(roots.system),
            points=points,
            radii=np.abs(self.scale) * roots.radii + 4 * np.spacing(np.abs(points) + np.abs(self.shift)),
            _rejected=self.shift + self.scale * roots.rejected,
            _source=roots._source and _ConvertedSource(roots._source, self),
        )


@dataclass(frozen=True)
class _ConvertedSource:
    inner: Source
    units: Units

    def enclose(self, root: int, bits: int) -> tuple[Any, ...]:
        balls = self.inner.enclose(root, bits + _SPARE_BITS)
        with working_bits(bits + 2 * _SPARE_BITS):
            triples = zip(balls, self.units.shift.tolist(), self.units.scale.tolist(), strict=True)
            return tuple(ball * scale + shift for ball, shift, scale in triples)

    def is_exact(self, root: int) -> bool:
        return self.inner.is_exact(root)

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        polynomials = self.inner.polynomials
        names = [f"x{place}" for place in range(len(next(iter(polynomials[0]))))]
        rewritten = self.units.rewrite((from_polynomial(part, names) for part in polynomials), names)
        return [expand(part, names) for part in rewritten]
