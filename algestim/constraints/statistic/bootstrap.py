"""Studentised statistics and their Gaussian multiplier bootstrap (Sturma, Drton and Leung, arXiv:2208.11756).

The matrix of kernel and projection values is never held whole. A piece of work takes some constraints and
some draws, and passes over the rows in tiles.
"""

from dataclasses import dataclass
from functools import partial
from itertools import product
from math import sqrt

import numpy as np

from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.kernels import tiles
from algestim.constraints.kernels.tiles import Array
from algestim.constraints.statistic.multipliers import ByCovariance, ByMultipliers
from algestim.constraints.statistic.sample import Sample
from algestim.constraints.statistic.sweep import KERNEL, PROJECTION, Design, Polynomials, Sweep
from algestim.constraints.statistic.threads import blas_threads
from algestim.constraints.statistic.tuples import split
from algestim.runtime.work import Work

_PIECE_CONSTRAINTS = 5000
_PIECE_DRAWS = 2000
_ROUNDING = 1e-13  # a spread below this, relative to a polynomial's terms, is rounding error
_FEW_CONSTRAINTS = 300
_MAX_THREADS = 8  # each holds a piece in memory


@dataclass(frozen=True)
class Piece:
    """For some constraints: estimates, their errors and their ratios, and the maxima of some draws."""

    estimates: Array
    errors: Array
    statistics: Array  # NaN where the kernel is constant at a value that satisfies the constraint
    maxima: Array


def run(hypothesis: Hypothesis, sample: Sample, design: Design, draws: int, seed: int, work: Work) -> Piece:
    """All constraints and draws. The pieces do not depend on the number of workers."""
    groups = split(len(hypothesis), _PIECE_CONSTRAINTS)
    plan = list(product(groups, split(draws, _PIECE_DRAWS)))
    select = partial(Polynomials.select, hypothesis, sample)
    jobs = ((sample.base, select(some), design, seed, batch, len(groups) == 1) for some, batch in plan)
    estimates, errors, statistics = np.empty((3, len(hypothesis)))
    maxima = np.full(draws, -np.inf)
    cores, work.workers = work.workers, min(work.workers, _MAX_THREADS)
    with blas_threads(cores // min(work.workers, len(plan))):
        is_brief = len(hypothesis) * sample.units * draws < 10**10
        pieces = work.map(_run_piece, jobs, total=len(plan), label="Bootstrap", brief=is_brief)
        for (some, batch), piece in zip(plan, pieces, strict=True):
            estimates[some], errors[some], statistics[some] = piece.estimates, piece.errors, piece.statistics
            maxima[batch] = np.maximum(maxima[batch], piece.maxima)
    return Piece(estimates, errors, statistics, maxima)


def _run_piece(
    base: Array,
    polynomials: Polynomials,
    design: Design,
    seed: int,
    batch: slice,
    is_whole: bool,
) -> Piece:
    """`is_whole` says that no other piece has other constraints."""
    sweep = Sweep(base, polynomials)
    count, units = len(polynomials.is_equality), sweep.units
    sizes = np.array([1 if design.tuples is None else len(design.tuples), units])
    # Each part's weight in the variance of an estimate.
    shares = np.array([1 / design.budget, (sweep.order / sweep.blocks) ** 2 / units])
    weights = np.sqrt(shares / sizes)
    few = is_whole and count <= min(_FEW_CONSTRAINTS, units // 4)
    sums = (ByCovariance if few else ByMultipliers)(count, seed, batch)
    if design.tuples is not None:
        for tile, _ in sweep.kernel(design.tuples):
            sums.add(KERNEL, tile, weights[KERNEL])
    if design.projection:
        for tile, _ in sweep.projection():
            sums.add(PROJECTION, tile, weights[PROJECTION])
    shifts, centres, variances = sweep.moments(sizes[KERNEL])
    errors = np.sqrt(variances @ shares)
    estimates = sweep.plug_in() if design.tuples is None else (shifts + centres)[:, KERNEL]

    noise = _ROUNDING * polynomials.magnitudes
    varies = errors * sqrt(units) > noise
    scales = np.divide(1, errors, out=np.zeros(count), where=varies)
    violated = np.where(polynomials.is_equality, np.abs(estimates), estimates) > noise
    statistics = np.where(varies, estimates * scales, np.where(violated, np.inf, np.nan))
    draws, totals = sums.finish(centres, sizes * weights**2, np.copysign(scales, estimates))
    maxima = tiles.largest_draws(
        draws, np.ascontiguousarray(centres), totals, scales, polynomials.is_equality
    )
    with np.errstate(over="ignore"):
        estimates, errors = np.ldexp([estimates, errors * varies], polynomials.exponents)
    return Piece(estimates, errors, statistics, maxima)
