"""Find more roots by carrying known ones between several values of the parameters.

The values are the nodes of a graph, and every root known at a node goes along every edge once (Duff, Hill,
Jensen, Lee, Leykin and Sommars, arXiv:1609.08722). Three arcs join each new node to the one with most
roots, which adds two loops. A path that jumps does no harm, since any certified root is welcome. With
symmetries, one root of each orbit travels for all.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures
from algestim.homotopy.parameter.catalogue import Catalogue, Discs, Floats, Rows
from algestim.homotopy.parameter.guesses import by_fading_sides, by_other_data
from algestim.homotopy.parameter.routes import (
    ROUNDS,
    Complexes,
    Routes,
    StartSolutions,
    Symmetries,
    random_values,
)
from algestim.homotopy.parameter.spirals import Spirals
from algestim.runtime.schedule import PIECE
from algestim.runtime.work import Work

BENDS = np.array([-3j, 0, 3j])  # of the arcs between two nodes
_DETOURS = 0, 0.4j, -0.7j  # added at each try, since a lost path has mostly passed close to a singular point
_MOST_NODES = 12
MOST_DIGITS = 100  # of the values on a far loop
_FAR_LOOPS = 16, 1024  # at a time: at least and at most
_IDLE_NODES = 2  # added in vain before a count is taken to be out of reach
_ARRIVED = len(ROUNDS) + 1  # in place of the number of tries, once the other end of an edge is known
_SAME_IMAGE, _TRUE_IMAGE = 1e-13, 1e-6  # relative distances between an image and a root


@dataclass(frozen=True)
class Progress:
    """All that a run has learned, from which another can go on. No array is changed afterwards."""

    values: Complexes  # of each node
    edges: Rows  # the earlier and the later node of each
    points: Complexes  # this and the next four have a row for each root at each node
    radii: Floats
    nodes: Rows
    leaders: Rows  # the row that travels for this one
    tries: NDArray[np.int8]  # on each edge
    paths: int = 0
    grown: int = 0  # the number of nodes when the largest count last rose
    was_quiet: bool = False  # whether new nodes have ever brought no root and lost no path
    far_loops: int = 0  # of the kind that moves the right sides
    idle_loops: int = 0  # the far loops since the count last rose
    exchanges: int = 0  # those of them that led from one known root to another

    @property
    def counts(self) -> Rows:
        """Of the roots at each node. One that is too ill-conditioned to certify is missing there alone."""
        return np.bincount(self.nodes, minlength=len(self.values))

    @property
    def travellers(self) -> Rows:
        return np.flatnonzero(self.leaders == np.arange(len(self.leaders)))


class Monodromy:
    """Node 0 has the given values, and the others are random. Several rows of values are a node each.

    It starts from `earlier`, if given, and calls `report` after each piece of work.
    """

    def __init__(
        self,
        routes: Routes,
        values: Complexes,
        rng: np.random.Generator,
        work: Work,
        symmetries: Symmetries | None = None,
        earlier: Progress | None = None,
        report: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self.routes, self.work, self._symmetries, self._report = routes, work, symmetries, report
        self._seed, self._drawn = int(rng.integers(2**62)), values.ndim == 1
        values, none = np.atleast_2d(values), np.zeros((0, len(routes.system.variables)))
        rows, edges, tries = np.zeros(0, np.int64), np.zeros((0, 2), np.int64), np.zeros((0, 0), np.int8)
        self.progress = earlier or Progress(values[:1], edges, none.astype(complex), none, rows, rows, tries)
        self._found = Catalogue(Discs(self.progress.points, self.progress.radii, self.progress.nodes))
        for given in values[len(self.nodes) :]:
            self.widen(given)
        if len(self.nodes) == 1:
            self.widen()

    @property
    def nodes(self) -> Complexes:
        return self.progress.values

    @property
    def paths(self) -> int:
        return self.progress.paths

    @property
    def counts(self) -> Rows:
        return self.progress.counts

    @property
    def count(self) -> int:
        """Of the roots at the node that has most."""
        return int(self.counts.max())

    @property
    def orbits(self) -> int:
        """Of the roots at that node."""
        return int(np.count_nonzero(self.progress.nodes[self.progress.travellers] == self.fullest))

    @property
    def fullest(self) -> int:
        return int(self.counts.argmax())

    @property
    def roots(self) -> Enclosures:
        return self.roots_at(0)

    def roots_at(self, node: int) -> Enclosures:
        found = self._found.discs[self._found.discs.nodes == node]
        return Enclosures.of(found.points, found.radii)

    @property
    def values(self) -> Complexes:
        return np.asarray(self.nodes[0])

    @property
    def can_widen(self) -> bool:
        return len(self.nodes) < _MOST_NODES

    def rng(self, *purpose: int) -> np.random.Generator:
        """Numbers that depend on nothing drawn before, so that a run which goes on draws the same ones."""
        return np.random.default_rng([self._seed, len(self.nodes), *purpose])

    def widen(self, values: Complexes | None = None) -> None:
        """Add a node."""
        values = random_values(self.rng(), len(self.values)) if values is None else values
        now, arcs = self.progress, [[self.fullest, len(self.nodes)]] * len(BENDS)
        edges, tries = np.vstack([now.edges, arcs]), np.pad(now.tries, ((0, 0), (0, len(arcs))))
        self.progress = replace(now, values=np.vstack([now.values, values]), edges=edges, tries=tries)

    def extend(self, values: Complexes | None = None) -> None:
        """Add a node whose values differ in size, and guess again: both find roots that others do not."""
        if values is None:
            rng, count = self.rng(), len(self.values)
            doublings = (2 + len(self.nodes) / 2) * rng.uniform(-1, 1, count) + rng.uniform(1, 4)
            values = random_values(rng, count) * 2.0 ** np.round(doublings)
        self.widen(values)
        self.guess(by_fading_sides)
        if self._drawn:
            self.guess(by_other_data)

    def close(self, most_paths: float = math.inf, enough: float = math.inf, rounds: int = 1) -> bool:
        """Go on until no edge is left to take, or a node has `enough` roots. False if the paths run out.

        A path that is lost gets up to `rounds` tries, each with more care and on a slightly different arc.
        """
        for propose in (by_fading_sides, by_other_data):
            if not len(self._found):
                self.guess(propose)
        while self.count < enough and any(self._step(tried) for tried in range(rounds)):
            if self.paths > most_paths:
                return False
        return True

    def reaches(self, count: float, most_paths: float = math.inf) -> bool:
        """Add loops until a node has `count` roots, or they bring no more, or the paths run out."""
        while self.close(most_paths, count) and self.count < count and self.can_widen:
            if (idle := len(self.nodes) - self.progress.grown) > _IDLE_NODES:
                break
            if idle and self.count:
                self.go_far(int(4**idle * self.paths * self.routes.price / self.spirals[0].price))
            if self.count < count:
                self.extend() if idle or not self.count else self.widen()
        return self.count >= count

    def go_far(self, count: int, digits: float = MOST_DIGITS) -> None:
        """Send known roots on `count` far loops that move the right sides, and on some that do not.

        The first kind can reach every root. The second loses fewer paths, and gets half of the first's price.
        """
        by_sides, by_data = self.spirals
        count = int(np.clip(count, *_FAR_LOOPS))
        now, home, routes = self.progress, self.fullest, self.routes
        rng, values = self.rng(1, now.far_loops), self.nodes[home]
        known = rng.permutation(np.flatnonzero(now.nodes == home))
        rows = np.resize(known, count + round(count * by_sides.price / by_data.price / 2))
        starts, rest = np.split(now.points[rows], [count])
        ends = by_sides.ends(routes.lift(starts, values), values, True, digits, rng, self.work)
        others = by_data.ends(rest, values, False, digits, rng, self.work)
        ends = np.vstack([ends, routes.lift(others, values)])
        now, reached = self._take(now, ends, np.full(len(ends), home), near_poles=True)
        moved = int(np.count_nonzero((reached[:count] >= 0) & (reached[:count] != rows[:count])))
        now = replace(now, far_loops=now.far_loops + count, idle_loops=now.idle_loops + count)
        self._keep(replace(now, exchanges=now.exchanges + moved))

    @cached_property
    def spirals(self) -> tuple[Spirals, Spirals]:
        """With an unknown for each denominator, for roots beside poles; and without, which is quicker."""
        lifted = Spirals(self.routes.lifted)
        return lifted, Spirals(self.routes) if self.routes.system.denominators else lifted

    def lost_at(self, node: int) -> int:
        """The paths from this node whose other end is not known, and the roots that it lacks."""
        now = self.progress
        tries = now.tries[now.travellers[now.nodes[now.travellers] == node]]
        return int((tries[:, now.edges[:, 1] == node] < _ARRIVED).sum() + self.count - self.counts[node])

    def guess(self, propose: Callable[[Routes, Complexes, np.random.Generator, Work], Complexes]) -> int:
        """Offer what one of the methods in `guesses` finds."""
        return self.offer(propose(self.routes, self.values, self.rng(0), self.work))

    def bring(self, given: StartSolutions) -> None:
        """Carry roots for other values to node 0, with more care for those that are lost."""
        points, home = given.points, self.nodes[:1]
        for level, precision in ROUNDS:
            owner = np.zeros(len(points), np.int64)
            ends = self.routes.track(points, given.values, home, owner, self.work, level, precision, far=True)
            self.offer(ends)
            if not len(points := points[np.isnan(ends[:, 0])]):
                break

    def offer(self, points: Complexes) -> int:
        """Take those of these points that are close to roots at node 0. Returns how many are."""
        now, rows = self._take(self.progress, points, np.zeros(len(points), np.int64))
        self._keep(now)
        return int(np.count_nonzero(rows >= 0))

    def stage(self, done: int, total: int) -> AbstractContextManager[None]:
        """Within it, the bar shows the count so far."""
        return self.work.stage(f"Monodromy: {self.count:,} roots so far", done, total, 0)

    def _step(self, tried: int) -> bool:
        """Send roots along edges on which they have had so many tries. Returns whether there were any."""
        now, (earlier, later) = self.progress, self.progress.edges.T
        travellers = now.travellers
        waiting, homes = now.tries[travellers] == tried, now.nodes[travellers, None]
        outward, inward = waiting & (homes == earlier), waiting & (homes == later)
        # A path settles the edge for the roots at both of its ends, so only one direction is used at a time.
        leaves = outward.sum(axis=0) >= inward.sum(axis=0)
        rows, edges = np.nonzero(np.where(leaves, outward, inward))
        if not (due := len(rows)):
            return False
        batch = max(int(PIECE / self.routes.price), len(travellers) // 16, 64)
        rows, edges = travellers[rows[:batch]], edges[:batch]
        origins, targets = np.where(leaves, now.edges.T, now.edges.T[::-1])
        bends = (np.resize(BENDS, len(leaves)) + _DETOURS[tried]) * np.where(leaves, 1, -1)
        starts, ends = self.nodes[origins], self.nodes[targets]
        with self.stage(self.paths, self.paths + due):
            points = self.routes.track(
                now.points[rows], starts, ends, edges, self.work, *ROUNDS[tried], bends=bends
            )
            now, reached = self._take(
                replace(now, paths=now.paths + len(rows)), points, targets[edges], tried > 0
            )
        arrived = reached >= 0
        now.tries[rows, edges] = np.where(arrived, _ARRIVED, tried + 1)
        now.tries[now.leaders[reached[arrived]], edges[arrived]] = _ARRIVED
        self._keep(now)
        return True

    def _keep(self, now: Progress) -> None:
        if now.counts.max() > self.count:
            now = replace(now, grown=len(now.values), idle_loops=0, exchanges=0)
        self.progress = now
        self._report(now)

    def _take(
        self, now: Progress, points: Complexes, nodes: Rows, near_poles: bool = False
    ) -> tuple[Progress, Rows]:
        """With the roots near these points and their images added; and the row of each point, or -1."""
        known = len(self._found)
        rows = self._certify(points, nodes, near_poles)
        leaders = np.concatenate([now.leaders, np.arange(known, len(self._found))])
        if self._symmetries is not None and known < len(self._found):
            leaders = self._add_images(self._symmetries, known, leaders, near_poles)
        found = self._found.discs
        tries = np.concatenate([now.tries, np.zeros((len(found) - known, now.tries.shape[1]), np.int8)])
        return replace(
            now, points=found.points, radii=found.radii, nodes=found.nodes, leaders=leaders, tries=tries
        ), rows

    def _certify(self, points: Complexes, nodes: Rows, near_poles: bool) -> Rows:
        enclose = self.routes.enclose_near_poles if near_poles else self.routes.enclose
        found, rows = enclose(points, self.nodes, nodes, self.work), np.full(len(points), -1)
        rows[found.proved] = self._found.add(Discs(found.points, found.radii, nodes)[found.proved])
        return rows

    def _add_images(self, symmetries: Symmetries, start: int, leaders: Rows, near_poles: bool) -> Rows:
        """Close the rows from `start` on under the symmetries. Each is led by the first of its orbit."""
        pairs = [np.zeros((2, 0), np.int64)]
        while start < (end := len(self._found)):
            new = self._found.discs[start:]
            images = np.nan_to_num(np.vstack([new.points[:0], *symmetries(new.points.copy())]))
            nodes, originals = (
                np.resize(new.nodes, len(images)),
                np.resize(np.arange(start, end), len(images)),
            )
            rows = self._found.find(Discs(images, _SAME_IMAGE * np.abs(images), nodes))
            if (unknown := rows < 0).any():
                rows[unknown] = self._certify(images[unknown], nodes[unknown], near_poles)
            # From a false image, Newton's method may reach a root of another orbit.
            moved = np.abs(self._found.discs.points[rows] - images).max(axis=1)
            true = (rows >= 0) & (moved <= _TRUE_IMAGE * np.abs(images).max(axis=1))
            pairs.append(np.stack([originals, rows])[:, true])
            start = end
        leaders = np.concatenate([leaders, np.arange(len(leaders), len(self._found))])
        joined = np.hstack(pairs)
        while np.diff(leaders[joined], axis=0).any():
            np.minimum.at(leaders, joined.ravel(), np.tile(leaders[joined].min(axis=0), 2))
        return leaders
