"""Polish and certify points against an exact square system.

The *vector test* is Krawczyk's test in doubles, on eight points at once. The other methods use flint's balls.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
from flint import acb, acb_mat
from numpy.typing import NDArray

from algestim.algebra.atoms import Function
from algestim.algebra.expression import Call, Expression, reciprocal
from algestim.algebra.system import System
from algestim.certification import krawczyk
from algestim.certification.enclosures import Enclosures, Point
from algestim.certification.newton import has_converged, newton
from algestim.certification.newton import log_size as log_size
from algestim.kernels import evaluation
from algestim.kernels.lanes import widen
from algestim.kernels.pieces import as_table, flat, owned_rows, pieces, run_pieces, tracking_price
from algestim.kernels.precision import BALL, DOUBLE, DOUBLE_DOUBLE, Exact, Precision, Table, leading
from algestim.kernels.program import Program, compile_program
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

PRECISE_BITS = 256
MOST_BITS = 900  # radii are doubles, which end near 2**-1000
_VECTOR_PASSES = 4
_RESCUE_BITS, _RESCUE_STEPS = 50, 12  # the test itself takes one more step
_POLISHED = 2e-15  # a relative radius above this is worth another pass


class Certifier:
    """Works on polynomial or rational equations. Parameters take `values`, in the system's order."""

    def __init__(self, system: System) -> None:
        self.system = system
        guards = [reciprocal(part) for part in system.nonzero]
        self.program = compile_program(system.equations, system.variables, system.parameters, also=guards)
        self._forced: dict[tuple[bool, ...], bool] = {}

    def enclose(
        self,
        points: NDArray[np.complex128],
        work: Work,
        data: Table | None = None,
        owner: NDArray[np.int64] | None = None,
    ) -> Enclosures:
        """The vector test. `data` is a double-double table with a row of parameters for each `owner`."""
        owners = np.zeros(len(points), np.int64) if owner is None else owner
        return enclose_all(self.program, points, data, owners, work)

    def enclose_precisely(
        self, point: Sequence[Any], bits: int = PRECISE_BITS, values: Sequence[Exact] = ()
    ) -> Point | None:
        """Balls about the simple root that `point` is already close to, or None."""
        bits = min(bits, MOST_BITS)
        plain, balls = Precision(bits), Precision(bits, balls=True)
        with plain.active():
            points, data = np.array([[acb(x).mid()] for x in point], object), balls.exact(values)
            radii = _run_test(
                self.program, (plain, plain, balls), points, (data,) * 3, np.zeros(1, np.int64)
            )[0]
            if not np.isfinite(radii).all():
                return None
            return tuple(widen(x, r) for x, r in zip(points[:, 0], radii, strict=True))

    def rescue(
        self, found: Enclosures, values: Sequence[Exact] = (), most_failures: float = math.inf
    ) -> Enclosures:
        """The same rows. Where the vector test has failed, Newton's method and the test get more digits."""
        balls, failures = {}, 0
        for row in np.flatnonzero(~found.proved & np.isfinite(found.points).all(axis=1)).tolist():
            start = found.points[row].tolist()
            point, lengths = self.newton(start, PRECISE_BITS, _RESCUE_BITS, _RESCUE_STEPS, values)
            if has_converged(lengths, _RESCUE_BITS) and (
                ball := self.enclose_precisely(point, values=values)
            ):
                balls[row] = ball
            elif (failures := failures + 1) > most_failures:
                break
        return found.with_balls(balls)

    def sample(
        self, points: Table, precision: Precision = DOUBLE
    ) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
        """Jacobians and values of a system without parameters, rounded to doubles."""
        program, n = self.program, points.shape[1]
        inputs = precision.adopt(as_table(points, 2))
        matrices = np.empty((len(points), n, n + 2, inputs.shape[-1]), inputs.dtype)
        with precision.active():
            (evaluation.compiled_sample if precision.compiled else evaluation.sample)(
                *(*program.instructions(precision), program.table(precision), n, precision.lanes),
                *(flat(inputs), flat(matrices), precision.registers(program.registers)),
            )
        return leading(matrices[:, :, :n]), leading(matrices[:, :, -1])

    def linearise(
        self, point: Sequence[Any], bits: int, values: Sequence[Exact] = ()
    ) -> tuple[acb_mat, acb_mat]:
        """Balls that hold the Jacobian and the values, over the balls of `point`."""
        program, n, precision = self.program, len(point), Precision(bits, balls=True)
        r = precision.registers(program.registers)
        with precision.active():
            inputs = [acb(1), *map(acb, point), acb(0), *(acb(*value) for value in values)]
            r[n * (n + 2) : n * (n + 2) + len(inputs)] = inputs
            evaluation.run(
                *program.instructions(precision), program.table(precision), r, 0, len(program.code)
            )
        rows = [r[i * (n + 2) : (i + 1) * (n + 2)] for i in range(n)]
        return acb_mat([row[:n] for row in rows]), acb_mat([row[-1:] for row in rows])

    def newton(
        self, point: Sequence[Any], bits: int, goal: int, most_steps: int, values: Sequence[Exact] = ()
    ) -> tuple[Point, list[float]]:
        """Newton's method until steps fall below 2**-goal, with log2 of each step's length."""
        with working_bits(bits):
            return newton(partial(self.linearise, bits=bits, values=values), point, goal, most_steps)

    def forces_zeros(self, maybe_zero: tuple[bool, ...]) -> bool:
        """Whether these coordinates, whose certified discs hold zero, are proved to be zero.

        Say there are k of them, and k equations vanish wherever they all do. Those equations are then a
        square matrix of mean slopes times these coordinates. That matrix is invertible, as every matrix
        within the Jacobian over the discs is, so at the root the coordinates are zero.
        """
        if maybe_zero not in self._forced:
            names = set(compress(self.system.variables, maybe_zero))
            vanishing = sum(_vanishes_with(names, equation) for equation in self.system)
            self._forced[maybe_zero] = vanishing == len(names)
        return self._forced[maybe_zero]

    def _with_exact_zeros(self, ball: Point) -> Point:
        zeros = tuple(x.contains(0) for x in ball)
        if not (any(zeros) and self.forces_zeros(zeros)):
            return ball
        return tuple(acb(0) if zero else x for x, zero in zip(ball, zeros, strict=True))

    def narrow(self, ball: Point, bits: int, values: Sequence[Exact] = ()) -> Point:
        """Shrink balls that hold a simple root to 2**-bits of each coordinate, or of 1 where it may be zero.

        The root lies in m - f(m)/J, for the midpoint m and the Jacobian J over the balls.
        """
        guard, ball = 64, self._with_exact_zeros(ball)
        while (missing := bits - min(map(_accuracy, ball))) > 0 and guard < 2**16:
            working = int(min(bits, 2 * max(bits - missing, 100))) + guard
            with Precision(working).active():
                middle = [x.mid() for x in ball]
                jacobian = self.linearise(ball, working, values)[0]
                step = jacobian.solve(
                    self.linearise(middle, working, values)[1], nonstop=True, algorithm="precond"
                )
                better = [m - d for m, d in zip(middle, step.entries(), strict=True)]
                ball = self._with_exact_zeros(
                    tuple(
                        new if new.rad() < old.rad() else old for new, old in zip(better, ball, strict=True)
                    )
                )
            if bits - min(map(_accuracy, ball)) > missing - 8:
                guard *= 2
        return ball


def _vanishes_with(names: Collection[str], expression: Expression) -> bool:
    """Whether it is plain from its form that the expression is zero wherever all these unknowns are."""

    @cache
    def is_zero(atom: str) -> bool:
        if isinstance(atom, Call):
            return atom.function is Function.GROUP and all_zero(atom.argument)
        return atom in names

    def all_zero(part: Expression) -> bool:
        return all(any(is_zero(atom) for atom, _ in monomial) for monomial in part.terms)

    return all_zero(expression)


@working_bits()
def _accuracy(ball: acb) -> float:
    return (0 if ball.contains(0) else log_size(ball)) - log_size(ball.rad())


def enclose_all(
    program: Program, points: NDArray[np.complex128], data: Table | None, owner: NDArray[np.int64], work: Work
) -> Enclosures:
    """The vector test on all workers, with TIME at zero."""
    parts = pieces(len(points), tracking_price(program) / 10, work)
    jobs = ((program, points[part], *owned_rows(data, owner[part])) for part in parts)
    return Enclosures.join(list(run_pieces(enclose_piece, jobs, len(parts), DOUBLE, work, "Certifying")))


def enclose_piece(
    program: Program, points: NDArray[np.complex128], data: Table, owner: NDArray[np.int64]
) -> Enclosures:
    """The vector test, repeated while it only needs another Newton step."""
    kinds = (DOUBLE, DOUBLE_DOUBLE, BALL)
    tables = tuple(kind.adopt(data) for kind in kinds)
    points, radii = points.copy(), np.full(points.shape, np.inf)
    pending = np.flatnonzero(np.isfinite(points).all(axis=1))
    found = None
    for _ in range(_VECTOR_PASSES):
        if not len(pending):
            break
        moved = points[pending][..., None]
        tried = _run_test(program, kinds, flat(moved), tables, owner[pending])
        better = np.isfinite(tried[:, 0]) | (
            ~np.isfinite(radii[pending, 0]) & np.isfinite(moved).all(axis=(1, 2))
        )
        pending = pending[better]
        points[pending], radii[pending] = leading(moved)[better], tried[better]
        found = Enclosures.from_discs(points, radii)
        pending = pending[~found.within(_POLISHED)[pending]]
    return found or Enclosures.from_discs(points, radii)


def _run_test(
    program: Program,
    kinds: tuple[Precision, ...],
    points: Table,
    data: tuple[Table, ...],
    owner: NDArray[np.int64],
) -> NDArray[np.float64]:
    n, plain = program.unknowns, kinds[0]
    radii = np.empty((len(owner), n))
    enclose: Callable[..., None] = krawczyk.compiled_enclose if plain.compiled else krawczyk.enclose
    with np.errstate(all="ignore"):
        enclose(
            *(*program.instructions(plain), tuple(map(program.table, kinds)), program.values_end),
            *(tuple(map(flat, data)), program.columns, owner, points, radii),
            tuple(kind.registers(program.registers) for kind in kinds),
            *(plain.registers(2 * n * n), plain.reals(3 * n), plain.reals(n), plain.reals(n)),
        )
    return radii
