"""One run of an external engine on a square system. Its points are proposals, to be checked."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from algestim.algebra.polynomial import from_polynomial
from algestim.algebra.system import System
from algestim.certification.certifier import Certifier
from algestim.certification.newton import has_converged, log_size
from algestim.roots.external.engines import resolve
from algestim.runtime.work import Work
from algestim_bridges import forms
from algestim_bridges.engine import Engine, Job, Points, finite_points
from algestim_bridges.process import scratch_folder
from algestim_bridges.writing import Polynomial, names

_RANGE_BITS = 1000  # doubles end soon after


@dataclass(frozen=True, eq=False)
class Proposal:
    """Finite `points` of shape (k, unknowns), repeats kept. `lost` and `unsettled` are as in `Endpoints`."""

    points: Points
    paths: int
    lost: int
    unsettled: int
    name: str
    version: str
    projective: bool

    @property
    def diverged(self) -> int:
        return self.paths - self.lost - len(self.points)


def propose(
    backend: str | Engine,
    polynomials: Sequence[Polynomial],
    *,
    seed: int,
    work: Work,
    keep_files: str | os.PathLike[str] | None = None,
    projective: bool = False,
    careful: bool = False,
) -> Proposal:
    """Run the engine once on a square system with no constant equation.

    Every engine takes a large enough root for infinity. With `projective` it gets a form in which no root is
    large, at the price of up to the Bézout number of paths.
    """
    engine = resolve(backend)
    unknowns = len(polynomials)
    system = [forms.normalised(each) for each in polynomials]
    # Engines misread a system that lacks an unknown, or whose linear equations contradict each other.
    projective = projective or forms.is_linear(system) or not forms.uses_every_unknown(system)
    if projective:
        system = forms.projective(system, seed)
    elif unknowns == 1:
        system = forms.with_second_unknown(system[0])
    with scratch_folder(engine.name, keep_files) as folder:
        check = partial(work.report, f"Running {engine.name}", 0, None)
        ends = engine.run(system, Job(folder, int(seed), work.workers, check, careful, projective))
    if projective:
        points, rays = forms.from_projective(system, ends.points)
        points = np.concatenate([points, _beyond_doubles(system, rays, work)]) if len(rays) else points
    else:
        points = forms.without_infinite(system, ends.points, seed)[:, :unknowns]
    # On a random chart no path diverges. A term that rounds to zero takes its roots with it.
    lost = ends.lost + (ends.diverged if projective else 0)
    if not forms.fits_doubles(system):
        lost = max(1, lost + ends.diverged * (not projective))
    paths = max(ends.paths, len(points) + lost)
    return Proposal(points, paths, lost, ends.unsettled, engine.name, ends.version, projective)


def _beyond_doubles(form: Sequence[Polynomial], rays: Points, work: Work) -> Points:
    """Those `rays`, at infinity for the rounded coefficients, that are finite for the exact ones."""
    variables = tuple(names(len(form)))
    certifier = Certifier(System(tuple(from_polynomial(dict(each), variables) for each in form), variables))
    finite = []
    for ray in rays.tolist():
        work.remaining()
        (*head, last), lengths = certifier.newton(ray, 2 * _RANGE_BITS, _RANGE_BITS, 7)
        if has_converged(lengths, _RANGE_BITS) and log_size(last) > -_RANGE_BITS:
            finite.append([complex(x) / complex(last) for x in head])
    return finite_points(finite, len(form) - 1)
