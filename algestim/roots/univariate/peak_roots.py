"""All complex critical points of a sum of peaks, whose score has the poles center ± i·width."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import acb, arb

from algestim.algebra.numbers.rationals import rational, to_float
from algestim.algebra.polynomial import Polynomial
from algestim.algebra.system import System
from algestim.data.arrays import Floats
from algestim.roots.evidence import ONE_UNKNOWN, RootBound
from algestim.roots.options import Settings
from algestim.roots.result import Roots, assemble
from algestim.roots.univariate.partial_fractions import Complexes, isolate
from algestim.runtime.precision import working_bits


def peak_roots(
    system: System, centers: Floats, squares: Floats, weights: Floats, settings: Settings
) -> Roots | None:
    """The certified roots of `system`, the score of these peaks; None if some are too close to separate."""
    merged: Counter[tuple[float, float]] = Counter()
    for center, square, weight in zip(centers.tolist(), squares.tolist(), weights.tolist(), strict=True):
        merged[center, square] += weight
    origin = float(np.median(centers))
    upper = np.array([to_float(rational(x) - rational(origin)) + 1j * square**0.5 for x, square in merged])
    poles, masses = np.r_[upper, upper.conj()], np.tile(np.array(list(merged.values()), float), 2)
    with settings.work() as work:
        if (discs := isolate(poles, masses, work)) is None:
            return None
    points, radii, real = discs
    source = _NewtonSource(system, dict(merged), origin, points, radii)
    shifted = (points + origin)[:, None]
    radii = radii[:, None] + 4 * np.spacing(abs(shifted) + abs(origin))
    findings = RootBound.proved(len(poles) - 1, "the number of the score's poles"), ONE_UNKNOWN
    return assemble(system, findings, settings.seed, source, shifted, radii, real=real)


@dataclass(frozen=True)
class _NewtonSource:
    """Further digits, by Newton's method in balls. `points` are measured from `origin`."""

    system: System
    weights: dict[tuple[float, float], float]
    origin: float
    points: Complexes
    radii: Floats

    def enclose(self, root: int, bits: int) -> tuple[acb]:
        with working_bits(bits + 128):
            start, reach = acb(complex(self.points[root])) + rational(self.origin), float(self.radii[root])
            peaks = [(arb(rational(x)), arb(rational(v)), w) for (x, v), w in self.weights.items()]
            point, best = start, (start, arb(reach))
            for _ in range(bits.bit_length() + 4):
                score = slope = logarithmic = acb(0)
                for center, square, weight in peaks:
                    gap = point - center
                    inverse = 1 / (gap * gap + square)
                    pull = gap * inverse
                    score, logarithmic = score + pull * weight, logarithmic + 2 * pull
                    slope += (inverse - 2 * pull * pull) * weight
                step = score / (slope + score * logarithmic)
                radius = 2 * len(peaks) * step.abs_upper()
                if abs(point - start) + radius < reach:  # inside the disc that holds this root alone
                    best = point, radius
                    if radius * 2**bits < abs(point):
                        break
                point = (point - step).mid()
            return (best[0] + acb(arb(0, best[1]), arb(0, best[1])),)

    def is_exact(self, root: int) -> bool:
        return False

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        return self.system.polynomials()
