"""Sort witness points by irreducible component.

Move the planes in parallel, in a random direction. The sum of some witness points moves on a straight line
just if they are all the points of some components (Sommese, Verschelde and Wampler 2002). So each point has a
second difference, and the components are the smallest sets in which these add up to zero. Lattice reduction
finds those sets from hundreds of digits, as in van Hoeij's factoring of polynomials. Monodromy only joins
points beforehand, when there are very many.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from flint import acb, arb, fmpz_mat
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures, Point
from algestim.certification.newton import has_converged
from algestim.homotopy.parameter.routes import Complexes, random_values
from algestim.roots.components.witness import Witness
from algestim.runtime.child import stoppable
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work

_MOST_GROUPS = 60  # above this number, monodromy is tried before lattice reduction
_IDLE_LOOPS = 8
_NEWTON_STEPS = 24
_MOST_SUBSETS = 2**14
_SPOILED = 1e-7  # a sum of second differences, where the unknowns have sizes of about one
_ROUNDING = 1e-12  # bounds the error of a witness point in doubles
_BITS, _BITS_PER_GROUP = 200, 8
_SPARE_BITS = 64  # of a sum, which the lattice does not see, so that they are an independent test
_STEP_BITS = 48  # the planes move by 2**-this

Labels = NDArray[np.int64]  # points with one label are known to lie on one component


@dataclass(frozen=True)
class Group:
    """The witness points of one component. If not `is_whole`, they failed the trace test."""

    witness: Witness
    is_whole: bool
    differences: Complexes  # the second difference of each point

    @property
    def nearly_splits(self) -> bool:
        """Whether some of the points pass the trace test to within what rounded coefficients could spoil."""
        sums = np.zeros(1, complex)
        for difference in self.differences[1:]:  # the first point is in the other part
            # With many points, only the subsets that are built first are extended.
            sums = np.concatenate([sums, sums[:_MOST_SUBSETS] + difference])
        return bool((np.abs(sums[1:]) < _SPOILED).any())


def groups_of(
    witness: Witness, points: Sequence[Point], extra_bits: int, rng: np.random.Generator, work: Work
) -> list[Group]:
    """`points` are the witness points with more digits. Long coefficients call for `extra_bits`."""
    labels, idle = np.arange(len(points)), 0
    while (before := len(np.unique(labels))) > _MOST_GROUPS and idle < _IDLE_LOOPS:
        labels = _joined(witness, labels, rng, work)
        idle = idle + 1 if len(np.unique(labels)) == before else 0
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    bits = _BITS + _BITS_PER_GROUP * len(members) + extra_bits
    differences = _second_differences(witness, points, bits, rng)
    with working_bits(2 * bits):
        sums = [sum(differences[row] for row in rows) for rows in members]
    sets, rest = zero_sums(sums, bits)
    parts = [(np.concatenate([members[k] for k in chosen]), True) for chosen in sets]
    parts += [(members[k], False) for k in rest]
    rounded = np.array(differences, complex)
    return [
        Group(replace(witness, points=witness.points[rows]), is_whole, rounded[rows])
        for rows, is_whole in parts
    ]


def _joined(witness: Witness, labels: Labels, rng: np.random.Generator, work: Work) -> Labels:
    """Carry the points round a random triangle of planes. Each stays on its component."""
    home, count, points = witness.planes, len(labels), witness.points
    for start, end in pairwise([home, *random_values(rng, 2, *home.shape), home]):
        # Where one path is lost, another may have jumped onto it unseen.
        if not (found := witness.routes.carry(points, start.ravel(), end.ravel(), work)).proved.all():
            return labels
        points = found.points
    known = Enclosures.of(witness.points, _ROUNDING * (np.abs(witness.points) + 1))
    first, labels = Enclosures.join([known, found]).first_of_same(), labels.copy()
    if sorted(first[count:]) == list(range(count)):
        for row, other in enumerate(first[count:]):
            labels[labels == labels[other]] = labels[row]
    return labels


def _second_differences(
    witness: Witness, points: Sequence[Point], bits: int, rng: np.random.Generator
) -> list[acb]:
    """Of a random linear form, with an error below 2**-`bits`; not a number where Newton's method fails."""
    certifier, size = witness.routes.certifier, witness.planes.shape[1] - 1
    form, differences = random_values(rng, size).tolist(), []
    direction = np.zeros_like(witness.planes)
    direction[:, -1] = random_values(rng, len(direction))
    moves = list(zip(witness.planes.ravel().tolist(), direction.ravel().tolist(), strict=True))
    for point in checked(points):
        largest = max(0, int(np.log2(1 + max(abs(complex(x)) for x in point))))
        goal = bits + 2 * _STEP_BITS + largest + 16
        with working_bits(working := 2 * goal):
            difference, start = acb(0), point
            for shift, weight in ((0, -2), (1, 1), (-1, 1)):
                planes = (acb(a) + acb(d) * shift * arb(2) ** -_STEP_BITS for a, d in moves)
                values = [(a.real, a.imag) for a in planes]
                moved, lengths = certifier.newton(start, working, goal, _NEWTON_STEPS, values)
                if not has_converged(lengths, goal):
                    difference = acb(arb.nan())
                    break
                start = start if shift else moved
                difference += weight * sum(a * x for a, x in zip(form, moved, strict=False))
            differences.append(difference * arb(4) ** _STEP_BITS)
    return differences


def zero_sums(numbers: Sequence[acb], bits: int) -> tuple[list[list[int]], list[int]]:
    """The smallest sets of numbers whose sum is below 2**-`bits` for each member, and the numbers in none."""
    known = [k for k, x in enumerate(numbers) if x.is_finite()]
    with working_bits(2 * bits):

        def is_zero(weights: Sequence[int]) -> bool:
            value = sum((w * numbers[k] for w, k in zip(weights, known, strict=True)), acb(0))
            return max(map(abs, weights)) <= len(known) and bool(abs(value) < arb(2) ** (16 - bits))

        scaled = (numbers[k] * arb(2) ** (bits - _SPARE_BITS) for k in known)
        parts = [[part.mid().floor().unique_fmpz() for part in (x.real, x.imag)] for x in scaled]
    lattice = fmpz_mat([[int(i == j) for j in range(len(known))] + part for i, part in enumerate(parts)])
    reduced = stoppable(_reduced, lattice, heavy=len(known) > 2 * _MOST_GROUPS) if known else []
    with working_bits(2 * bits):
        relations = [row[:-2] for row in reduced if any(row[:-2]) and is_zero(row[:-2])]
        # Two numbers belong to one set if every relation gives them the same weight.
        classes: dict[tuple[int, ...], list[int]] = {}
        for k, weights in zip(known, zip(*relations, strict=True), strict=False):
            classes.setdefault(weights, []).append(k)
        sets = [each for key, each in classes.items() if any(key) and is_zero([k in each for k in known])]
    placed = {k for each in sets for k in each}
    return sets, [k for k in range(len(numbers)) if k not in placed]


def _reduced(lattice: fmpz_mat) -> list[list[int]]:
    return [list(map(int, row)) for row in lattice.lll().tolist()]
