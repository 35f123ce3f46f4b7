"""Prove what an entry says of one root, from the system and the entry alone."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from flint import acb, acb_mat, arb

from algestim.algebra.atoms import UNIT
from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import numbered_names
from algestim.algebra.expression import Expression, substitute, symbol
from algestim.algebra.numbers.constants import enclose
from algestim.algebra.polynomial import Polynomial, degree_bound, expand
from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.newton import Point, krawczyk_image
from algestim.roots.certificates.boxes import Box, independent_rows, values_at
from algestim.roots.certificates.file import Entry
from algestim.roots.certificates.syzygies import syzygies
from algestim.roots.inexact.radicals import Radicals
from algestim.roots.listing import RootList
from algestim.roots.options import Settings
from algestim.roots.sources import MOST_PROOF_BITS, settle, zero_bits
from algestim.roots.univariate.complex_coefficients import solve_by_norm
from algestim.roots.univariate.isolation import solve_univariate
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits

_BATCH = 2**14  # entries of Jacobian matrices that are evaluated together
_SYZYGY_DEGREES = 3

Rows = tuple[int, ...]  # of the prover's equations, as many as unknowns


class Fault(Enum):
    RADIUS = "a radius is not positive"
    NO_ROOT = "an equation is nowhere zero in its box"
    NOT_ALONE = "its box is not proved to hold exactly one root"
    MULTIPLICITY = "its multiplicity is not as stated"
    SURPLUS = "a surplus equation is not proved to hold"
    NOT_REAL = "it is not proved to be real"
    MAY_BE_REAL = "it is not proved to have an imaginary part"


@dataclass(frozen=True)
class Proof:
    """The root is the only one in `box` of the equations `rows`, or else it is one of `Prover.isolated`."""

    box: Box
    fault: Fault | None = None
    image: Sequence[acb] = ()  # Krawczyk's, which holds the root less the centre
    rows: Rows = ()
    isolated: int | None = None


class Prover:
    def __init__(self, system: System, settings: Settings) -> None:
        self.system, self._settings, self._variables = system, settings, system.variables
        names = tuple(numbered_names("number", len(system.constants), system.variables))
        self._constants = dict(zip(names, system.constants, strict=True))
        # Low degrees come first, since they make the shortest proofs that surplus equations hold.
        stated = sorted(filter(None, system), key=lambda e: degree_bound(e, system.variables))
        self._stated = stated
        self._equations, self._poles = self._with_names(stated), self._with_names(system.denominators)
        self._balls: dict[int, dict[str, acb]] = {}
        self._syzygies: dict[int, list[list[Expression]]] = {}
        self._certifiers: dict[Rows, Certifier] = {}
        self._needed_bits: dict[tuple[Rows, tuple[Expression, ...]], float] = {}

    @cached_property
    def isolated(self) -> RootList | None:
        """All roots, if there is one unknown and exact algebra can isolate them."""
        if len(self._variables) > 1 or self._constants:
            return None
        return (solve_univariate if self.system.is_real else solve_by_norm)(self.system, self._settings)

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        """A system in which the roots are isolated, with more unknowns; empty if it needs pi or the like."""
        return self._polynomials(self.system)

    def prove(self, entries: Mapping[int, Entry]) -> Iterator[tuple[int, Proof]]:
        """An entry that is not certified must only be possible: the equations can vanish in its box."""
        batches: dict[int, list[tuple[int, Box]]] = {}
        for row, entry in entries.items():
            box = Box.of(entry)
            if not all(r > 0 for r in box.radii):
                yield row, Proof(box, Fault.RADIUS)
            elif entry.certified and self._needs_algebra(entry) and self.isolated is not None:
                yield row, self._by_algebra(entry, box, self.isolated)
            else:
                batches.setdefault(box.bits, []).append((row, box))
        size = 1 + _BATCH // (1 + len(self._equations) * len(self._variables))
        for bits, waiting in batches.items():
            for start in range(0, len(waiting), size):
                rows, boxes = zip(*waiting[start : start + size], strict=True)
                with working_bits(bits):
                    proofs = self._by_krawczyk([entries[row] for row in rows], boxes, bits)
                yield from zip(rows, proofs, strict=True)

    def narrow(self, proof: Proof, bits: int) -> Point:
        """Balls about the root with this many bits; its box, if it has no certificate."""
        if proof.isolated is not None and self.isolated is not None:
            return self.isolated.enclosure(proof.isolated, math.ceil(bits * DIGITS_PER_BIT))
        if not proof.rows:
            return proof.box.balls
        values = [(x.real, x.imag) for x in self._numbers(2 * bits + proof.box.bits).values()]
        return self._certifier(proof.rows).narrow(proof.box.balls, bits, values)

    def _needs_algebra(self, entry: Entry) -> bool:
        """A long sum of fractions is quicker to evaluate than to multiply out."""
        is_plain = self.system.is_real and len(self._equations) == entry.multiplicity == 1
        return not (is_plain and self._poles)

    def _by_algebra(self, entry: Entry, box: Box, roots: RootList) -> Proof:
        (ball,), digits = box.balls, math.ceil(box.bits * DIGITS_PER_BIT / 3)
        with np.errstate(all="ignore"), working_bits(box.bits):
            centre = complex(box.centre[0])
            reach = 2 * (float(box.radii[0]) + roots.radii[:, 0]) + 1e-15 * abs(centre)
            near = np.flatnonzero(~(np.abs(roots.points[:, 0] - centre) > reach)).tolist()
        for accuracy in (17, digits, 2 * digits):
            inside = {k: x for k in near if (x := roots.enclosure(k, accuracy)[0]).overlaps(ball)}
            with working_bits(box.bits):
                image = [x - box.centre[0] for x in inside.values()]
            if len(inside) == 1 and box.has_room_for(image):
                (k,) = inside
                fault = None
                if roots.multiplicities[k] != entry.multiplicity:
                    fault = Fault.MULTIPLICITY
                elif entry.real is not None and entry.real != roots.is_real[k]:
                    fault = Fault.NOT_REAL if entry.real else Fault.MAY_BE_REAL
                return Proof(box, fault, image, isolated=k)
        return Proof(box, Fault.NOT_ALONE)

    @cached_property
    def _slopes(self) -> list[Expression]:
        return [slope for row in jacobian(self._equations, self._variables) for slope in row]

    def _by_krawczyk(self, entries: Sequence[Entry], boxes: Sequence[Box], bits: int) -> list[Proof]:
        m, n, numbers = len(self._equations), len(self._variables), self._numbers(bits)
        at_centres = values_at(self._equations, self._variables, [box.centre for box in boxes], numbers)
        over_boxes = values_at(
            [*self._slopes, *self._poles], self._variables, [box.balls for box in boxes], numbers
        )
        proofs = []
        for entry, box, values, ranges in zip(entries, boxes, at_centres, over_boxes, strict=True):
            slopes = [ranges[i * n : (i + 1) * n] for i in range(m)]
            has_pole = any(not x.is_finite() or x.contains(0) for x in ranges[m * n :])
            if not entry.certified:
                proofs.append(Proof(box, None if has_pole else _possible(entry, box, values, slopes)))
                continue
            rows = tuple(range(m)) if m <= n else independent_rows(slopes)
            if has_pole or len(rows) < n:
                proofs.append(Proof(box, Fault.NOT_ALONE))
                continue
            square = acb_mat([slopes[i] for i in rows]), acb_mat([[values[i]] for i in rows])
            image = krawczyk_image(box.offsets, *square)
            proof = Proof(box, Fault.NOT_ALONE, image, rows)
            if box.has_room_for(image):
                proof = Proof(box, self._further_fault(entry, proof), image, rows)
            proofs.append(proof)
        return proofs

    def _further_fault(self, entry: Entry, proof: Proof) -> Fault | None:
        """Of a box that holds one simple root of the equations `proof.rows`."""
        if entry.multiplicity != 1:
            return Fault.MULTIPLICITY
        surplus = [i for i in range(len(self._stated)) if i not in proof.rows]
        if not (self._follow(surplus, proof) or self._vanish([self._stated[i] for i in surplus], proof)):
            return Fault.SURPLUS
        if entry.real is False and all(x.imag.contains(0) for x in proof.box.balls):
            return Fault.MAY_BE_REAL
        # If the box is its own mirror image and the root's conjugate is a root too, the two are the same.
        is_mirrored = all(x.imag.is_zero() for x in proof.box.centre)
        if entry.real and not (is_mirrored and self._conjugate_is_root(proof)):
            return Fault.NOT_REAL
        return None

    def _follow(self, surplus: Sequence[int], proof: Proof) -> bool:
        """Whether identities between the equations show that these hold wherever the others do in the box."""
        for degree in range(_SYZYGY_DEGREES) if surplus else ():
            if degree not in self._syzygies:
                names, limit = [*self._variables, *self._constants, UNIT], self._settings.max_terms
                self._syzygies[degree] = syzygies(self._equations, names, degree, len(surplus), limit)
            if factors := [syzygy[i] for syzygy in self._syzygies[degree] for i in surplus]:
                numbers, count = self._numbers(proof.box.bits), len(surplus)
                (values,) = values_at(factors, self._variables, [proof.box.balls], numbers)
                if (
                    len(independent_rows([values[k * count : (k + 1) * count] for k in range(count)]))
                    == count
                ):
                    return True
        return not surplus

    def _conjugate_is_root(self, proof: Proof) -> bool:
        if not all(x.imag.is_zero() for x in self._numbers(proof.box.bits).values()):
            return False
        if self.system.is_real:
            return True
        rows = [self._stated[i] for i in proof.rows]
        mirror: dict[str, Expression] = {number: symbol(number) for number in self._constants.values()}
        mirror[UNIT] = -symbol(UNIT)
        return self._vanish([e for e in substitute(rows, mirror) if e not in rows], proof)

    def _vanish(self, expressions: Sequence[Expression], proof: Proof) -> bool:
        """An algebraic number of known degree and height is zero if it is small enough."""
        if not expressions:
            return True
        if (needed := self._proof_bits(proof.rows, tuple(expressions))) > MOST_PROOF_BITS:
            return False
        expressions = self._with_names(expressions)

        def largest_value(bits: int) -> acb:
            point, numbers = self.narrow(proof, bits), self._numbers(bits + 64)
            (values,) = values_at(expressions, self._variables, [point], numbers)
            if not all(value.is_finite() for value in values):
                return acb(arb.nan())
            return max(values, key=lambda value: (not value.contains(0), value.abs_upper()))

        value, decided = settle(largest_value, lambda: needed)
        return decided and bool(value.contains(0))

    def _proof_bits(self, rows: Rows, expressions: tuple[Expression, ...]) -> float:
        if (rows, expressions) not in self._needed_bits:
            equations = (*expressions, *(self._stated[i] for i in rows))
            polynomials = self._polynomials(System(equations, self._variables))
            tested, square = polynomials[: len(expressions)], polynomials[len(expressions) :]
            needed = (zero_bits(square, polynomial) for polynomial in tested)
            self._needed_bits[rows, expressions] = max(needed, default=math.inf)
        return self._needed_bits[rows, expressions]

    def _polynomials(self, system: System) -> list[Polynomial]:
        """The equations, then one for the new unknown of each radical and each denominator."""
        extended = Radicals(system).extended
        if extended.constants:
            return []
        lifted = extended.lifted()
        return [expand(equation, lifted.variables, self._settings.max_terms) for equation in lifted]

    def _certifier(self, rows: Rows) -> Certifier:
        if rows not in self._certifiers:
            equations = tuple(self._equations[i] for i in rows)
            self._certifiers[rows] = Certifier(System(equations, self._variables, tuple(self._constants)))
        return self._certifiers[rows]

    def _with_names(self, expressions: Sequence[Expression]) -> Sequence[Expression]:
        """With a name for each constant."""
        names: dict[str, Expression] = {number: symbol(name) for name, number in self._constants.items()}
        return substitute(expressions, names) if names else expressions

    def _numbers(self, bits: int) -> dict[str, acb]:
        """Balls about the constants."""
        if bits not in self._balls:
            self._balls[bits] = {name: enclose(number, bits) for name, number in self._constants.items()}
        return self._balls[bits]


def _possible(entry: Entry, box: Box, values: Sequence[acb], slopes: Sequence[Sequence[acb]]) -> Fault | None:
    """What can be refuted of a root without a certificate. The mean value theorem bounds each equation."""
    for value, row in zip(values, slopes, strict=True):
        if not sum((slope * d for slope, d in zip(row, box.offsets, strict=True)), value).contains(0):
            return Fault.NO_ROOT
    return Fault.NOT_REAL if entry.real and not all(x.imag.contains(0) for x in box.balls) else None
