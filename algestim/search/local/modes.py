"""Many starts: climb from random points, and keep a tally of the distinct modes that they reach."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.runtime.deadline import checked
from algestim.runtime.schedule import BRIEF_BUDGET, PIECE, price
from algestim.runtime.work import Work
from algestim.search.evidence import proof_gap
from algestim.search.information import Information, balanced
from algestim.search.local.ascent import FINE, ROUGH, Ends, climb, joined
from algestim.search.local.springs import Springs
from algestim.search.objective import Objective
from algestim.search.statuses import Kind

STEPS_PER_CLIMB = 30  # typical; it only sizes pieces of work
_MODE_PRICE = 3e-4  # to examine one end and compare it with the others
_PIECE_NUMBERS = 2**22  # in the curvatures of one piece
_SPREAD_STARTS = 16  # enough to tell the size of each parameter
_NO_RISE = 1e-5  # an upward curvature, over the size of the coordinates, that is only a rest of the climb
_PLATEAU_STEPS = np.array([-2, -1, -0.5, 1, 30, 1000])  # along a ray outwards, in its own length
_WAYPOINTS = np.array([1e-4, 0.23, 0.47, 0.71])  # shares of the way from one end to another

Result = TypeVar("Result")


@dataclass(eq=False)
class Mode:
    """The end of one or more climbs."""

    point: Floats
    params: Floats
    value: float
    curvature: Floats  # among the coordinates that are not held on a side
    free: NDArray[np.intp]  # their positions
    sizes: Floats  # of the coordinates, or of their spread among the starts
    settled: bool
    escape: Floats | None  # the change in the parameters, if the climb runs off to infinity or an open edge
    reached: int = 0  # by how many random starts
    ridge: Floats | None = None  # the change in the parameters to another end that is just as high
    gradient: Floats | None = None  # among the free coordinates

    @cached_property
    def kind(self) -> Kind:
        return Information(self.curvature).kind() if self.settled else Kind.DEGENERATE

    @cached_property
    def is_flat(self) -> bool:
        """Whether the curvature vanishes, or is so slight that doubling a coordinate costs nothing."""
        if self.kind is Kind.SADDLE:  # as a point just beside a ridge is, if the ridge's width varies
            with np.errstate(all="ignore"):
                bends = self.curvature * self.sizes[self.free] * self.sizes[self.free, None]
            return bool(np.isfinite(bends).all() and np.linalg.eigvalsh(bends)[0] > -_NO_RISE)
        if self.kind is not Kind.MAXIMUM:
            return self.kind is Kind.DEGENERATE
        with np.errstate(all="ignore"):
            return not (Information(self.curvature).variances() < (300 * self.sizes[self.free]) ** 2).all()

    @cached_property
    def shortfall(self) -> float:
        """How much higher the maximum lies, by Newton's parabola; zero if that has no maximum."""
        if self.gradient is None or self.kind is not Kind.MAXIMUM:
            return 0.0
        return float(Information(self.curvature, self.gradient[None]).variances()[0] / 2)


def best_of(modes: list[Mode]) -> Mode:
    """The highest, of modes that descend; but a settled end before an unfinished climb that is no higher."""
    highest = modes[0]
    settled = next((mode for mode in modes if mode.settled), highest)
    return settled if settled.value >= highest.value - proof_gap(highest.value) else highest


def affordable_starts(objective: Objective, budget: float = BRIEF_BUDGET) -> int:
    """From how many starts `budget` buys one Newton step each, so that a large problem can ask for fewer."""
    return int(budget / price(nanoseconds=objective.cost))


class Tally:
    """The modes that climbs have reached so far, highest first."""

    def __init__(self, objective: Objective, seed: int) -> None:
        self.objective = objective
        self.modes: list[Mode] = []
        self.starts = 0  # random ones that lay inside the region
        self.spent = 0.0
        self._rng = np.random.default_rng([seed, *b"starts"])
        self._spreads: tuple[Floats, Floats] | None = None

    @property
    def start_price(self) -> float:
        return STEPS_PER_CLIMB * self._step_price + price(nanoseconds=self.objective.approach_cost)

    @property
    def _step_price(self) -> float:
        return price(nanoseconds=self.objective.cost)

    @property
    def seen_once(self) -> int:
        """Over `starts`, this estimates the chance that a further start finds a new mode (Good, 1953)."""
        return sum(mode.reached == 1 and mode.kind is Kind.MAXIMUM for mode in self.modes)

    def draw(self, count: int, work: Work) -> None:
        """Climb from `count` further random starts, and the first time from the objective's guesses too."""
        starts = self.objective.starts(count, self._rng)
        guesses = self.objective.guesses() if self._spreads is None else starts[:0]
        if self._spreads is None:
            with np.errstate(all="ignore"):
                self._spreads = _spread(starts), _spread(self.objective.params(starts[:_SPREAD_STARTS]))
        self.add(np.concatenate([starts, guesses]), work, random=count)

    def add(self, starts: Floats, work: Work, random: int = 0) -> None:
        """Climb from given points, of which the first `random` count as random starts."""
        assert self._spreads is not None, "`draw` comes first"
        starts, counts = self._approach(starts, work, random)
        rough = self._climb(starts, work, tolerance=ROUGH, most_steps=100)
        inside = np.flatnonzero(rough.values > -np.inf)
        self.starts += int(counts[inside].sum())
        if not len(inside):
            return
        # Only one of each cluster of rough ends is polished.
        inside = inside[np.argsort(-rough.values[inside], kind="stable")]
        rough = rough.take(inside)
        with np.errstate(all="ignore"):
            before = self.objective.params(rough.points)
            cluster = _clusters(rough.values, before, 100 * ROUGH, 1e-2 * self._spreads[1])
            leaders = np.flatnonzero(cluster == np.arange(len(cluster)))
            fine = self._climb(rough.points[leaders], work)
            params = self.objective.params(fine.points)
        reached = np.bincount(cluster, counts[inside])[leaders]
        escaping = fine.blocked | self._runs_off(rough.take(leaders), fine)
        sizes = np.abs(fine.points) + self._spreads[0]
        self.spent += len(leaders) * _MODE_PRICE
        for k, leader in enumerate(checked(leaders)):
            point = fine.points[k]
            free = np.flatnonzero((point > self.objective.lower) & (point < self.objective.upper))
            escape = params[k] - before[leader] if escaping[k] else None
            settled = bool(fine.settled[k]) and escape is None
            curvature = fine.curvatures[k][free][:, free]
            value = float(fine.values[k])
            mode = Mode(point, params[k], value, curvature, free, sizes[k], settled, escape, int(reached[k]))
            mode.gradient = fine.gradients[k][free]
            self._merge(self._past_plateau(mode) if settled and mode.is_flat else mode)
        self.modes.sort(key=lambda mode: -mode.value)
        # In a narrow, winding valley, noise can stop a climb on its way up to a higher end.
        noise = self._noise(top := self.modes[0].value)
        for place, mode in enumerate(self.modes):
            if mode.value < top - noise and mode.shortfall > noise / 2:
                self.modes[place] = replace(mode, settled=False)

    def _noise(self, value: float) -> float:
        """Ends whose heights differ by less cannot be told apart by them."""
        return ROUGH + 4 * self.objective.noise + 1e-13 * abs(value)

    def _runs_off(self, before: Ends, after: Ends) -> NDArray[np.bool_]:
        """Polishing moves a true maximum very little, and carries on a climb that has no end."""
        assert self._spreads is not None
        travel = after.points - before.points
        side = np.where(travel > 0, self.objective.upper, self.objective.lower)
        far = np.abs(travel) > 0.1 * (np.abs(after.points) + self._spreads[0])
        to_infinity = np.isinf(side) & far & (np.sign(travel) == np.sign(after.points))
        to_a_pole = np.abs(side - after.points) < 1e-6 * np.abs(side - before.points)
        return np.asarray(to_infinity.any(axis=1) | (to_a_pole.any(axis=1) & ~after.settled))

    def _past_plateau(self, mode: Mode) -> Mode:
        """Far out, slopes underflow to zero. An end there is no mode, if nothing is lower further out."""
        point, lower, upper = mode.point, self.objective.lower, self.objective.upper
        is_open = np.isinf(np.where(point > 0, upper, lower))
        if not is_open.any():
            return mode
        reach = np.where(point > 0, 1, -1) * mode.sizes * is_open
        rays = np.vstack([np.diag(reach)[is_open], point * is_open])
        probes = np.clip(point + rays[:, None] * _PLATEAU_STEPS[:, None], lower, upper).reshape(
            -1, len(point)
        )
        with np.errstate(all="ignore"):
            heights = self.objective.derivatives(probes).values.reshape(len(rays), -1)
            is_lower = ~(heights >= mode.value - ROUGH / 100)
            is_lower &= np.isfinite(heights) | (_PLATEAU_STEPS <= 1)  # overflow further out shows nothing
            outward = _PLATEAU_STEPS > 0
            rising = ~is_lower[:, outward].any(axis=1) & is_lower[:, ~outward].any(axis=1)
            if not rising.any():
                return mode
            escape = self.objective.params(point[None] + rays[rising.argmax()])[0] - mode.params
        return replace(mode, settled=False, escape=escape)

    def _merge(self, new: Mode) -> None:
        assert self._spreads is not None
        height = self._noise(new.value)
        level = [place for place, mode in enumerate(self.modes) if abs(mode.value - new.value) <= height]
        changes = new.params - np.reshape(
            [self.modes[place].params for place in level], (len(level), len(new.params))
        )
        # The last term is for a parameter that is zero up to rounding at every start.
        units = self._spreads[1] + 1e-4 * np.abs(new.params) + 1e-10 * np.abs(new.params).max()
        distances = np.abs(changes / units).max(axis=1, initial=0)
        is_same = distances <= 1e-4
        if level and not is_same.any() and new.kind is Kind.MAXIMUM and not new.is_flat:
            is_same = (np.abs(changes) <= self._resolution(new, height) + 1e-4 * units).all(axis=1)
        for rank, k in enumerate(np.argsort(np.where(is_same, 0, distances), kind="stable")):
            mode = self.modes[level[k]]
            both_flat = mode.is_flat and new.is_flat
            if not (is_same[k] or both_flat or (rank == 0 and self._are_joined(mode, new, height))):
                continue
            # With much noise, a path can look level and yet lead over a peak.
            is_ridge = not is_same[k] and distances[k] > 1e-2 and (both_flat or height < proof_gap(new.value))
            ridge = new.ridge if mode.ridge is None else mode.ridge
            # Of two equal ends, the one on the boundary has the exact zero.
            kept = max(mode, new, key=lambda end: (end.settled, -len(end.free), end.value))
            kept.reached = mode.reached + new.reached
            kept.ridge = changes[k] if is_ridge and mode.settled and new.settled else ridge
            if kept is new:  # it may be close to a further mode, as the old end was not
                del self.modes[level[k]]
                self._merge(new)
            return
        self.modes.append(new)

    def _are_joined(self, first: Mode, second: Mode, height: float) -> bool:
        """Whether a path that dips by no more than about `height` leads from one end to the other.

        A row of equal peaks would look level from the far waypoints, which climb to peaks of their own. The
        nearest one then climbs back to the first end.
        """
        if not (first.settled and second.settled):
            return False
        way = second.point - first.point
        anchors, length = first.point + _WAYPOINTS[:, None] * way, np.abs(way / first.sizes).max()
        with np.errstate(all="ignore"):
            ends = Springs(self.objective, anchors, length * first.sizes).climb(anchors, 10 * height)
            strays = np.abs((ends.points - anchors) / first.sizes).max() / length
            headway = np.abs((ends.points[0] - first.point) / first.sizes).max() / length / _WAYPOINTS[0]
        self.spent += len(anchors) * STEPS_PER_CLIMB * self._step_price
        return bool(
            strays < 0.2 and headway > 0.05 and (np.abs(ends.values - first.value) <= 3 * height).all()
        )

    def _resolution(self, mode: Mode, height: float) -> Floats:
        """How far each parameter can move while the log-likelihood falls by only a few times `height`."""
        assert self._spreads is not None
        curvature, sizes = balanced(mode.curvature)
        values, axes = np.linalg.eigh(curvature)
        moves = np.zeros((len(values) + 1, len(mode.point)))
        moves[1:, mode.free] = (axes * np.sqrt(10 * height / values)).T / sizes
        with np.errstate(all="ignore"):
            moved = self.objective.params(
                np.clip(mode.point + moves, self.objective.lower, self.objective.upper)
            )
        # A symmetry may relabel the parameters within such a move, which then tells nothing.
        reach = np.linalg.norm(moved - moved[0], axis=0)
        return np.asarray(np.minimum(reach, 1e-2 * (np.abs(mode.params) + self._spreads[1])))

    def _approach(self, starts: Floats, work: Work, random: int) -> tuple[Floats, Floats]:
        """The points to climb from, and how many random starts each stands for."""
        objective, leader = self.objective, np.arange(len(starts))
        each = price(nanoseconds=objective.approach_cost)
        parts = self._in_pieces(objective.approach, starts, max(each, self._step_price), work)
        starts = np.concatenate(parts)
        self.spent += len(starts) * each
        if objective.meeting:
            leader = _clusters(np.zeros(len(starts)), starts, 0.0, np.array(objective.meeting))
        distinct = np.unique(leader)
        return starts[distinct], np.bincount(leader[:random], minlength=len(leader))[distinct].astype(float)

    def _climb(self, starts: Floats, work: Work, tolerance: float = FINE, most_steps: int = 200) -> Ends:
        job = partial(climb, self.objective, tolerance=tolerance, most_steps=most_steps)
        ends = joined(self._in_pieces(job, starts, STEPS_PER_CLIMB * self._step_price, work))
        self.spent += int(ends.evaluations.sum()) * self._step_price
        return ends

    @staticmethod
    def _in_pieces(job: Callable[[Floats], Result], starts: Floats, each: float, work: Work) -> list[Result]:
        size = min(PIECE / each, _PIECE_NUMBERS / max(starts.shape[1], 1) ** 2)
        if work.workers > 1 and len(starts) * each > PIECE / 10:
            size = min(size, len(starts) / work.workers)
        size = 8 * math.ceil(size / 8)  # whole vectors
        pieces = [(starts[first : first + size],) for first in range(0, len(starts), size)]
        brief = size * each < 2 * PIECE
        return list(work.map(job, pieces, total=len(pieces), label="Climbing", brief=brief))


def _spread(rows: Floats) -> Floats:
    """The width of the middle half of each column: a unit in which to call two points far apart."""
    ordered = np.sort(rows, axis=0)
    widths = ordered[3 * len(rows) // 4] - ordered[len(rows) // 4]
    return np.where((widths > 0) & (widths < np.inf), widths, 1.0)


def _clusters(values: Floats, params: Floats, height: float, distances: Floats) -> NDArray[np.int64]:
    """For each row, the first row that is as high and as near as this. `values` descend."""
    leader = np.full(len(values), -1)
    for first in range(len(values)):
        if leader[first] < 0:
            last = np.searchsorted(-values, height - values[first], "right")
            near = (np.abs(params[first:last] - params[first]) <= distances).all(axis=1)
            leader[first:last][near & (leader[first:last] < 0)] = first
            leader[first] = first
    return leader
