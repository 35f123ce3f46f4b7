"""The boxes of a file, in flint's balls alone. No arithmetic is shared with the solver's kernels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import acb, arb

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import Expression, fold
from algestim.algebra.numbers.values import in_balls
from algestim.certification.newton import about_zero
from algestim.roots.certificates.file import Entry
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits

_LEAST_BITS, _MOST_BITS = 192, 3 * 2**13


@dataclass(frozen=True)
class Box:
    """Narrow balls about an entry's decimals, and a precision that suits them."""

    centre: tuple[acb, ...]
    radii: tuple[arb, ...]
    bits: int

    @classmethod
    def of(cls, entry: Entry) -> Box:
        """The precision has twice the bits that the box resolves, since equations can cancel heavily."""
        box = cls._at(entry, _LEAST_BITS)
        with working_bits():
            ratios = (
                (abs(x) if not x.is_zero() else 1) / r for x, r in zip(box.centre, box.radii, strict=True)
            )
            resolved = max((sum(_size(q)) for q in ratios if q.is_finite()), default=0)
        bits = _LEAST_BITS
        while bits < min(2 * resolved + 64, _MOST_BITS):
            bits *= 2
        return box if bits == _LEAST_BITS else cls._at(entry, bits)

    @classmethod
    def _at(cls, entry: Entry, bits: int) -> Box:
        with working_bits(bits):
            centre = tuple(acb(arb(re), arb(im)) for re, im in entry.point)
            return cls(centre, tuple(map(arb, entry.radii)), bits)

    @property
    def offsets(self) -> list[acb]:
        """Balls that hold the box less its centre."""
        return list(map(about_zero, self.radii))

    @property
    def balls(self) -> tuple[acb, ...]:
        with working_bits(self.bits):
            return tuple(x + d for x, d in zip(self.centre, self.offsets, strict=True))

    def has_room_for(self, offsets: Sequence[acb]) -> bool:
        """Whether the centre plus these balls lies strictly inside the box."""
        return all(
            d.real.abs_upper() < r and d.imag.abs_upper() < r
            for d, r in zip(offsets, self.radii, strict=True)
        )


def _size(number: arb) -> tuple[int, int]:
    """Their sum is about the binary logarithm."""
    mantissa, exponent = number.mid().man_exp()
    return int(mantissa).bit_length(), int(exponent)


def values_at(
    expressions: Sequence[Expression],
    variables: Sequence[str],
    points: Sequence[Sequence[acb]],
    numbers: Mapping[str, acb],
) -> list[list[acb]]:
    """For each point, balls about the values. `numbers` are those of further names."""
    leaves = {name: np.array([x], object) for name, x in {**numbers, UNIT: acb(0, 1)}.items()}
    leaves |= dict(zip(variables, np.array(points, object).T, strict=True))
    table = np.empty((len(expressions), len(points)), object)
    with np.errstate(all="ignore"):  # flint leaves the processor's flags set
        columns = fold(expressions, leaves.__getitem__, lambda c: np.array([acb(c)], object), in_balls)
    for row, column in zip(table, columns, strict=True):
        row[:] = column
    return list(table.T.tolist())


def independent_rows(slopes: Sequence[Sequence[acb]]) -> tuple[int, ...]:
    """Rows of a matrix of balls that are plainly independent, as many as can be found; early ones first."""
    rows, chosen = dict(enumerate(slopes)), []
    while pivots := [
        (x.rel_accuracy_bits(), i, j)
        for i, row in rows.items()
        for j, x in enumerate(row)
        if x.is_finite() and not x.contains(0)
    ]:
        enough = min(max(pivots)[0] - 8, 30)
        first = next(i for accuracy, i, _ in pivots if accuracy >= enough)
        _, _, j = max(pivot for pivot in pivots if pivot[1] == first)
        chosen.append(first)
        pivot = rows.pop(first)
        for i, row in rows.items():
            factor = row[j] / pivot[j]
            rows[i] = [x - factor * y for k, (x, y) in enumerate(zip(row, pivot, strict=True)) if k != j]
    return tuple(sorted(chosen))


def overlaps(boxes: Mapping[int, Box]) -> Iterator[tuple[int, int]]:
    """Pairs of boxes that may meet: at least one if any do. Only those whose shadows meet are compared."""
    balls = {row: box.balls for row, box in checked(boxes.items())}
    with working_bits(max((box.bits for box in boxes.values()), default=_LEAST_BITS)):
        shadows = {
            row: sum((x * acb((j + 2) ** 0.5, (j + 3) ** -0.5) for j, x in enumerate(ball)), acb(0)).real
            for row, ball in balls.items()
        }
        spans = sorted((shadow.lower(), shadow.upper(), row) for row, shadow in shadows.items())
    open_spans: list[tuple[arb, int]] = []
    for low, high, row in checked(spans):
        open_spans = [(end, other) for end, other in open_spans if not end < low]
        met = [other for _, other in open_spans if all(map(acb.overlaps, balls[row], balls[other]))]
        yield from ((other, row) for other in met)
        open_spans += [] if met else [(high, row)]
