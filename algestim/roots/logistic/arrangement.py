"""The poles of the logistic score: where they meet, and the roots that gather there.

The poles are the hypersurfaces a·β = πi (mod 2πi), one family for each distinct row a of the design. The
number of roots is the absolute Euler characteristic of their complement (Huh, arXiv:1207.0553), which is a
sum over their vertices. When the sufficient statistic runs off along a real direction, every root runs into
a vertex, one through each chamber of the poles there that the direction bounds (Varchenko's theorem). That
gives one start point for each root, and none to spare.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.work import Work

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_SAMPLED_BASES = 2000
_DIRECTIONS_TRIED = 64
_NEWTON_STEPS = 200
_CENTRED = 1e-8  # Newton decrement at which a chamber's centre is found
_ENDLESS = 1e7  # growth of the multiples past which rounding would hide their sum


@dataclass(frozen=True)
class Corner:
    """The vertices at which the poles of one basis of rows meet."""

    basis: Integers
    coordinates: Floats  # of every row, in that basis
    turns: Floats  # each vertex as β / 2πi
    through: Flags  # (vertices, rows): whether that row has a pole there

    def root_count(self) -> int:
        """The vertices at which the basis holds no broken circuit; over all bases these count the roots."""
        rows = len(self.coordinates)
        first_needed = np.where(self.coordinates != 0, self.basis, rows).min(axis=1)
        return int((~self.through[:, np.arange(rows) < first_needed].any(axis=1)).sum())


@dataclass(frozen=True)
class Starts:
    """For large τ, the roots for the statistic τ·direction lie at 2πi·turns + offsets/τ."""

    direction: Floats
    turns: Floats
    offsets: Floats
    through: Flags


def estimate_vertices(rows: Floats) -> int:
    """About how many vertices `corners` would list; the roots are no more."""
    count, width = rows.shape
    subsets = math.comb(count, width)
    if subsets <= _SAMPLED_BASES:
        picks = np.array(list(itertools.combinations(range(count), width)))
    else:
        rng = np.random.default_rng(0)
        picks = np.array([rng.choice(count, width, replace=False) for _ in range(_SAMPLED_BASES)])
    logs = np.linalg.slogdet(rows[picks])[1]
    doublings = int(max(logs.max(), 0) / math.log(2))  # kept apart, since the sum can pass the floats' range
    share = np.exp(logs - doublings * math.log(2)).sum()
    return (subsets * round(float(share) * 2**30) << doublings) // (len(picks) * 2**30)


def corners(rows: Integers, work: Work) -> Iterator[Corner]:
    """One corner for each basis among distinct integer rows, in exact integer arithmetic."""
    count, width = rows.shape
    for done, subset in enumerate(itertools.combinations(range(count), width)):
        work.report("Counting roots", done, math.comb(count, width))
        basis = np.array(subset)
        matrix = fmpz_mat(rows[basis].tolist())
        volume = abs(int(matrix.det()))
        if not volume:
            continue
        scaled_inverse = np.array([int(entry.p) for entry in (matrix.inv() * volume).entries()])
        scaled_inverse = scaled_inverse.reshape(width, width)
        echelon = matrix.transpose().hnf()
        cosets = np.indices([int(echelon[i, i]) for i in range(width)]).reshape(width, -1).T
        period = 2 * volume
        vertices = (2 * cosets + 1) @ (scaled_inverse.T % period) % period
        through = vertices @ (rows.T % period) % period == volume
        yield Corner(basis, rows @ scaled_inverse / volume, vertices / period, through)


def start_points(rows: Integers, weights: Floats, found: list[Corner], rng: np.random.Generator) -> Starts:
    """One start for each root. `weights` counts the observations on each row."""
    bases = np.array([corner.basis for corner in found])
    direction, shares = _clear_direction(rows, weights, bases, rng)
    nudge = rng.standard_normal(len(rows))
    # Nudged apart, the poles have one chamber for each basis; those that outlive the nudge are ours.
    patterns: dict[bytes, int] = {}
    owners = []
    seeds: list[Floats] = []
    for corner, share in zip(found, shares, strict=True):
        sides = np.sign(nudge - corner.coordinates @ nudge[corner.basis])
        owner = []
        for through in corner.through:
            key = corner.basis.tobytes() + through.tobytes()
            if key not in patterns:
                patterns[key] = len(seeds)
                seeds.append(_inside(corner, share, sides * through))
            owner.append(patterns[key])
        owners.append(owner)
    offsets = _centres(rows.astype(float), weights, np.array(seeds))[np.concatenate(owners)]
    kept = np.isfinite(offsets[:, 0])
    turns = np.concatenate([corner.turns for corner in found])
    through = np.concatenate([corner.through for corner in found])
    return Starts(direction, turns[kept], offsets[kept], through[kept])


def _clear_direction(
    rows: Integers, weights: Floats, bases: Integers, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A direction far from every span of fewer rows, and its coordinates in each basis."""
    inverses = np.linalg.inv(rows[bases].transpose(0, 2, 1))
    tried = rng.standard_normal((_DIRECTIONS_TRIED, len(rows))) * weights @ rows

    def clearance(direction: Floats) -> float:
        shares = np.abs(inverses @ direction)
        return float((shares.min(axis=1) / shares.max(axis=1)).min())

    direction = max(tried, key=clearance)
    return direction, inverses @ direction


def _inside(corner: Corner, share: Floats, sides: Floats) -> Floats:
    """Multiples of the rows that add up to the direction, with given signs off the basis."""
    sides[corner.basis] = 0
    pull = sides @ corner.coordinates
    size = 0.5 / max((np.abs(pull) / np.abs(share)).max(), 1 / np.abs(share).max())
    multiples = size * sides
    multiples[corner.basis] = share - size * pull
    return np.asarray(multiples)


def _centres(rows: Floats, weights: Floats, multiples: Floats) -> Floats:
    """Solve Σ w a/(a·z) = direction in each chamber; NaN where the chamber is empty.

    The multiples x = w/(a·z) maximise Σ w log|x| among those of the same signs and the same sum Σ x a. That
    function is self-concordant, so damped Newton steps reach the maximum, or show a ray of endless ascent.
    """
    centres = np.full((len(multiples), rows.shape[1]), np.nan)
    open_ = np.arange(len(multiples))
    root_weights = np.sqrt(weights)
    ceilings = _ENDLESS * np.abs(multiples).max(axis=1)
    for _ in range(_NEWTON_STEPS):
        q, r = np.linalg.qr((multiples / root_weights)[:, :, None] * rows)
        wanted = root_weights * (multiples != 0)
        projected = np.einsum("kij,ki->kj", q, wanted)
        growth = (wanted - np.einsum("kij,kj->ki", q, projected)) / root_weights
        decrement = np.sqrt(growth**2 @ weights)
        centred = decrement < _CENTRED
        centres[open_[centred]] = np.linalg.solve(r[centred], projected[centred, :, None])[:, :, 0]
        going = ~centred & ~((decrement > 0.99) & (growth.min(axis=1) > -_CENTRED))
        going &= np.abs(multiples).max(axis=1) < ceilings[open_]
        open_, multiples, growth, decrement = open_[going], multiples[going], growth[going], decrement[going]
        if not len(open_):
            break
        longest = 1 / np.maximum(-growth.min(axis=1), 0.1)
        steps = np.stack([1 / (1 + decrement), 0.5 * longest, 0.9 * longest])
        gains = np.log1p(steps[:, :, None] * growth) @ weights
        step = np.where(decrement < 0.25, 1, steps[gains.argmax(axis=0), np.arange(len(open_))])
        multiples = multiples * (1 + step[:, None] * growth)
    return centres
