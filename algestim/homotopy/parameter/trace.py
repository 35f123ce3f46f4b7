"""The trace test, which tells when monodromy has found every root.

The solutions of f(x) = τ·v form a curve, and the roots are its points with τ = 0. Cut the curve with
τ·ℓ(x) = c, where ℓ is affine and tells the roots apart. Over all points of the cut, the sums of τ and of ℓ
are linear in c; over only some they are not. At c = 0 these points are the roots and those with ℓ(x) = 0, so
monodromy must find both kinds (Leykin, Rodriguez and Sottile, arXiv:1608.00540). The curve must be
irreducible, as it is where the parameters can shift f freely.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from flint import acb, arb, fmpq
from numpy.typing import NDArray

from algestim.algebra.expression import Call, atoms, symbol, symbols, total
from algestim.algebra.polynomial import degree_bound
from algestim.algebra.system import System
from algestim.certification.certifier import PRECISE_BITS
from algestim.certification.enclosures import Enclosures
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import Complexes, Routes, random_values
from algestim.kernels.precision import Table
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_SLACK = 1000.0  # times the rounding error that is measured in the points
_PLAIN_SPREAD = 4  # between coefficients; a larger one can hide a root from 32 digits
_FINE_BITS = 160  # of the last Newton step. About twice as many are then correct
_SEEN_BEND = 2.0**-250


def complete(monodromy: Monodromy, most_paths: float, rng: np.random.Generator, work: Work) -> bool:
    """Go on until the test passes, or the nodes or `most_paths` are used up. Returns whether it passed."""
    cut: _Cut | None = None
    while monodromy.close(most_paths):
        if len(monodromy.roots):
            cut = cut or _Cut(monodromy, rng, work)
            if not cut.close(most_paths - monodromy.paths):
                return False
            if (bend := cut.flat_bend()) is not None:
                # A root that only more digits show is too far out for monodromy to reach.
                sizes = coefficients(monodromy.routes.system)
                return bool(max(sizes) <= _PLAIN_SPREAD * min(sizes)) or bend.vanishes_finely(work)
        if not monodromy.can_widen:
            break
        monodromy.extend()
    return False


def coefficients(system: System) -> list[fmpq]:
    """Their sizes, which decide how far out a root can lie."""
    inside = [a.argument for a in atoms(system.equations) if isinstance(a, Call)]
    return [abs(c) for part in (*system, *inside) for c in part.terms.values()]


def _telling(system: System) -> list[int]:
    """The unknowns for ℓ: all but some in which the equations are linear, and which the rest therefore fix.

    That fewer tell the known roots apart shows nothing, since each may have an unknown twin.
    """
    below = {name for denominator in system.denominators for name in denominator.names}
    linear: list[str] = []
    for name in system.variables[:0:-1]:
        if name not in below and all(degree_bound(f, [*linear, name]) <= 1 for f in system):
            linear.append(name)
    return [column for column, name in enumerate(system.variables) if name not in linear]


class _Cut:
    """The system f = τ·v, (α·τ + β)·ℓ = c. With α = c = 0 its roots are the points with ℓ = 0."""

    def __init__(self, monodromy: Monodromy, rng: np.random.Generator, work: Work) -> None:
        system, self._rng, self._work = monodromy.routes.system, rng, work
        columns = _telling(system)
        n, own = len(system), [f"\0cut {k}" for k in range(len(columns) + 4)]
        tau, (*slopes, height, alpha, beta, level) = symbol("\0tau"), symbols(own)
        line = total(a * symbol(system.variables[j]) for a, j in zip(slopes, columns, strict=True)) + height
        curve = [f - tau * v for f, v in zip(system, random_values(rng, n).tolist(), strict=True)]
        equations = (*curve, (alpha * tau + beta) * line - level)
        unknowns, parameters = (*system.variables, "\0tau"), (*system.parameters, *own)
        self._routes = Routes(System(equations, unknowns, parameters, system.nonzero))
        self._monodromy, self._columns = monodromy, columns
        self._others = Monodromy(self._routes, np.array(list(map(self._beside, monodromy.nodes))), rng, work)
        self._tried: set[tuple[int, int, int]] = set()

    def _beside(self, values: Complexes) -> Complexes:
        """A node for the points with ℓ = 0, at the same data as a node for the roots."""
        return np.concatenate([values, random_values(self._rng, len(self._columns) + 1), [0, 1, 0]])

    def close(self, most_paths: float) -> bool:
        for values in self._monodromy.nodes[len(self._others.nodes) :]:
            self._others.extend(self._beside(values))
        return self._others.close(most_paths)

    def flat_bend(self) -> _Bend | None:
        """The degree is the same for all generic data, so any node that lacks no known point will do."""
        roots, others = self._monodromy.counts, self._others.counts
        if roots[0] < roots.max():
            return None
        for node in np.flatnonzero((roots == roots[0]) & (others == others.max())).tolist():
            if (state := (node, roots[node], others[node])) not in self._tried:
                self._tried.add(state)
                if (bend := self.bend(self._monodromy.roots_at(node), node)) is not None:
                    return bend if bend.vanishes(self._work) else None
        return None

    def bend(self, roots: Enclosures, node: int) -> _Bend | None:
        """None if a path is lost."""
        origins = np.vstack([np.pad(roots.points, ((0, 0), (0, 1))), self._others.roots_at(node).points])
        values = np.tile(np.concatenate([self._others.nodes[node, :-3], [1, 0, 0]]), (3, 1))
        weights = np.zeros((origins.shape[1], 2), complex)
        weights[self._columns, 0], weights[-1, 1] = values[0, -4 - len(self._columns) : -4], 1
        values[:2, -1] = random_values(self._rng, 1) * [1, -1]
        moved = Enclosures.join(
            [self._routes.carry(origins, values[2], end, self._work) for end in values[:2]]
        )
        if not moved.proved.all():
            return None
        owner = np.repeat([0, 1, 2], len(origins))
        points = self._routes.refine(np.vstack([moved.points, origins]), values, owner, self._work)
        return _Bend(self._routes, points, values, owner, weights)


@dataclass(frozen=True)
class _Bend:
    """The second difference of the sums of ℓ and τ, which `weights` give, over the cuts at c, -c and 0."""

    routes: Routes
    points: Table
    values: Complexes  # a row for each cut
    owner: NDArray[np.int64]
    weights: Complexes

    @property
    def _factors(self) -> NDArray[np.int64]:
        return np.where(self.owner == 2, -2, 1)

    def vanishes(self, work: Work) -> bool:
        """To 32 digits. A missing root of size L bends the sums by 1/L² or much less."""
        points, weights = self.routes.refine(self.points, self.values, self.owner, work), self.weights
        # Measured in ℓ and τ themselves, which the cut fixes far better than the unknowns of a distant point.
        stirred = np.abs((points - self.points).sum(axis=2) @ weights)
        noise = (stirred + 1e-31 * np.abs(points[..., 0]) @ np.abs(weights)).sum(axis=0)
        terms = points * self._factors[:, None, None]
        with working_bits(PRECISE_BITS):
            sums = [acb(_sum(part.real), _sum(part.imag)) for part in terms.swapaxes(0, 1)]
            return bool((self._sizes(np.array(sums, object)) <= _SLACK * noise).all())

    def vanishes_finely(self, work: Work) -> bool:
        """To 75 digits."""
        rows, bits = [[(z.real, z.imag) for z in row] for row in self.values.tolist()], 3 * _FINE_BITS
        with working_bits(bits):
            sums = np.zeros(len(self.weights), object)
            for limbs, row, factor in zip(
                self.points.tolist(), self.owner, self._factors.tolist(), strict=True
            ):
                work.remaining()
                start = [acb(high) + acb(low) for high, low in limbs]
                point, _ = self.routes.certifier.newton(start, bits, _FINE_BITS, 6, rows[row])
                sums += np.array(point, object) * factor
            return bool((self._sizes(sums) <= _SEEN_BEND).all())

    def _sizes(self, sums: NDArray[np.object_]) -> NDArray[np.float64]:
        return np.array([float(abs(x)) for x in sums @ self.weights.astype(object)])


def _sum(doubles: NDArray[np.float64]) -> arb:
    """To twice the precision of a double."""
    numbers = doubles.ravel().tolist()
    leading = math.fsum(numbers)
    return arb(leading) + math.fsum([*numbers, -leading])
