"""Find more roots by carrying known ones between several values of the parameters.

The values are the nodes of a graph, and every root known at a node goes along every edge once (Duff, Hill,
Jensen, Lee, Leykin and Sommars, arXiv:1609.08722). A path that jumps does no harm, since any certified root
is welcome. With symmetries, one root of each orbit travels for all.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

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
from algestim.runtime.work import Work

FIRST_NODES = 4
_MOST_NODES = 12
_IDLE_NODES = 2  # added in vain before a count is taken to be out of reach
_ARRIVED = len(ROUNDS) + 1  # in place of the number of tries, once the other end of an edge is known
_STEP_PRICE = 0.1  # of the paths that are tracked between two reports of progress, in a small catalogue
_SAME_IMAGE, _TRUE_IMAGE = 1e-13, 1e-6  # relative distances between an image and a root


@dataclass(frozen=True)
class Progress:
    """All that a run has learned, from which another can go on. No array is changed afterwards."""

    values: Complexes  # of each node
    links: NDArray[np.bool_]  # which nodes share an edge
    points: Complexes  # this and the next four have a row for each root at each node
    radii: Floats
    nodes: Rows
    leaders: Rows  # the row that travels for this one
    tries: NDArray[np.int8]  # for each other node
    paths: int = 0
    grown: int = 0  # the number of nodes when the largest count last rose
    excursions: int = 0  # roots sent on far loops since then

    @property
    def counts(self) -> Rows:
        """Of the roots at each node. One that is too ill-conditioned to certify is missing there alone."""
        return np.bincount(self.nodes, minlength=len(self.values))

    @property
    def travellers(self) -> Rows:
        return np.flatnonzero(self.leaders == np.arange(len(self.leaders)))


class Monodromy:
    """Node 0 has the given values, and the others lie about them. Several rows of values are a node each.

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
        rows, tries = np.zeros(0, np.int64), np.zeros((0, _MOST_NODES), np.int8)
        links = ~np.eye(len(values), dtype=bool)
        self.progress = earlier or Progress(values, links, none.astype(complex), none, rows, rows, tries)
        self._found = Catalogue(Discs(self.progress.points, self.progress.radii, self.progress.nodes))
        while len(self.nodes) < FIRST_NODES:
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

    def widen(self, values: Complexes | None = None, edges: int = _MOST_NODES) -> None:
        """Add a node, with edges to node 0 and the latest ones.

        Nodes differ in size, since some roots only trade places far out or close in.
        """
        if values is None:
            rng, count, spread = self.rng(), self.nodes.shape[1], 1 + len(self.nodes) / 2
            doublings = spread * rng.uniform(-1, 1, count) + rng.uniform(1, 4)
            values = random_values(rng, count) * 2.0 ** np.round(doublings)
        links = np.pad(self.progress.links, (0, 1))
        links[-1, -edges:-1] = links[-1, 0] = True
        self.progress = replace(self.progress, values=np.vstack([self.nodes, values]), links=links | links.T)

    def close(self, most_paths: float = math.inf, enough: float = math.inf, rounds: int = 1) -> bool:
        """Go on until no edge is left to take, or node 0 has `enough` roots. False if the paths run out.

        A path that is lost gets up to `rounds` tries, each with more care.
        """
        if not len(self._found):
            self.guess(by_fading_sides)
        if not len(self._found):
            self.guess(by_other_data)
        while self.counts[0] < enough and any(self._step(tried) for tried in range(rounds)):
            if self.paths > most_paths:
                return False
        return True

    def reaches(self, count: float, most_paths: float = math.inf) -> bool:
        """Add nodes until node 0 has `count` roots, or they bring no more, or the paths run out."""
        idle, before = 0, self.counts[0]
        while self.close(most_paths, count) and self.counts[0] < count:
            idle, before = idle + 1 if self.counts[0] == before else 0, self.counts[0]
            if idle > _IDLE_NODES or not self.can_widen:
                break
            self.extend()
        return bool(self.counts[0] >= count)

    def extend(self, values: Complexes | None = None) -> None:
        """Add a node, and guess again, since the roots that are missing may lie on another component."""
        self.widen(values)
        self.guess(by_fading_sides)
        if self._drawn:
            self.guess(by_other_data)

    def lost_at(self, node: int) -> int:
        """The roots at this node for which the other end of an edge to an earlier node is not known."""
        now = self.progress
        tries = now.tries[now.travellers[now.nodes[now.travellers] == node], :node]
        return int((now.links[node, :node] & (tries < _ARRIVED)).sum())

    def guess(self, propose: Callable[[Routes, Complexes, np.random.Generator, Work], Complexes]) -> None:
        self.offer(propose(self.routes, self.values, self.rng(0), self.work))

    def bring(self, given: StartSolutions) -> None:
        """Carry roots for other values to node 0, with more care for those that are lost."""
        points, home = given.points, self.nodes[:1]
        for level, precision in ROUNDS:
            owner = np.zeros(len(points), np.int64)
            ends = self.routes.track(points, given.values, home, owner, self.work, level, precision, far=True)
            self.offer(ends)
            if not len(points := points[np.isnan(ends[:, 0])]):
                break

    def offer(self, points: Complexes, node: int = 0, excursions: int = 0) -> None:
        """Take those of these points that are close to roots at the node."""
        now = self.progress
        now = replace(now, excursions=now.excursions + excursions)
        self._keep(self._take(now, points, np.full(len(points), node))[0])

    def stage(self, done: int, total: int) -> AbstractContextManager[None]:
        """Within it, the bar shows the count so far."""
        return self.work.stage(f"Monodromy: {self.counts.max():,} roots so far", done, total, 0)

    def _step(self, tried: int) -> bool:
        """Send roots along edges on which they have had so many tries. Returns whether there were any."""
        now, count = self.progress, len(self.nodes)
        travellers = now.travellers
        homes = now.nodes[travellers]
        rows, targets = np.nonzero((now.tries[travellers, :count] == tried) & now.links[homes])
        edges = homes[rows] * count + targets
        # Two roots that would swap places need only one path, so each edge is used in one direction.
        load = np.bincount(edges, minlength=count**2).reshape(count, count)
        due = np.flatnonzero(((load > load.T) | np.triu(load == load.T)).ravel()[edges])
        if not len(due):
            return False
        batch = due[: max(int(_STEP_PRICE / self.routes.seconds), len(travellers) // 32, 64)]
        rows, targets, edges = travellers[rows[batch]], targets[batch], edges[batch]
        starts, ends = np.repeat(self.nodes, count, axis=0), np.tile(self.nodes, (count, 1))
        with self.stage(self.paths, self.paths + len(due)):
            points = self.routes.track(now.points[rows], starts, ends, edges, self.work, *ROUNDS[tried])
            now, reached = self._take(replace(now, paths=now.paths + len(rows)), points, targets)
        arrived = reached >= 0
        now.tries[rows, targets] = np.where(arrived, _ARRIVED, tried + 1)
        now.tries[now.leaders[reached[arrived]], now.nodes[rows[arrived]]] = _ARRIVED
        self._keep(now)
        return True

    def _keep(self, now: Progress) -> None:
        if now.counts.max() > self.counts.max():
            now = replace(now, grown=len(now.values), excursions=0)
        self.progress = now
        self._report(now)

    def _take(self, now: Progress, points: Complexes, nodes: Rows) -> tuple[Progress, Rows]:
        """With the roots near these points and their images added; and the row of each point, or -1."""
        known = len(self._found)
        rows = self._certify(points, nodes)
        leaders = np.concatenate([now.leaders, np.arange(known, len(self._found))])
        if self._symmetries is not None and known < len(self._found):
            leaders = self._add_images(self._symmetries, known, leaders)
        found = self._found.discs
        tries = np.concatenate([now.tries, np.zeros((len(found) - known, _MOST_NODES), np.int8)])
        return replace(
            now, points=found.points, radii=found.radii, nodes=found.nodes, leaders=leaders, tries=tries
        ), rows

    def _certify(self, points: Complexes, nodes: Rows) -> Rows:
        found, rows = self.routes.enclose(points, self.nodes, nodes, self.work), np.full(len(points), -1)
        rows[found.proved] = self._found.add(Discs(found.points, found.radii, nodes)[found.proved])
        return rows

    def _add_images(self, symmetries: Symmetries, start: int, leaders: Rows) -> Rows:
        """Close the rows from `start` on under the symmetries. Each is led by the first of its orbit."""
        pairs = [np.zeros((2, 0), np.int64)]
        while start < (end := len(self._found)):
            new = self._found.discs[start:]
            for image in map(np.nan_to_num, symmetries(new.points.copy())):
                rows = self._found.find(Discs(image, _SAME_IMAGE * np.abs(image), new.nodes))
                if (unknown := rows < 0).any():
                    rows[unknown] = self._certify(image[unknown], new.nodes[unknown])
                # From a false image, Newton's method may reach a root of another orbit.
                moved = np.abs(self._found.discs.points[rows] - image).max(axis=1)
                true = (rows >= 0) & (moved <= _TRUE_IMAGE * np.abs(image).max(axis=1))
                pairs.append(np.stack([np.arange(start, end), rows])[:, true])
            start = end
        leaders = np.concatenate([leaders, np.arange(len(leaders), len(self._found))])
        originals, images = np.hstack(pairs)
        while (leaders[originals] != leaders[images]).any():
            least = np.minimum(leaders[originals], leaders[images])
            np.minimum.at(leaders, originals, least)
            np.minimum.at(leaders, images, least)
        return leaders
