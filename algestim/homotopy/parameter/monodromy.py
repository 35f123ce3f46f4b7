"""Find more roots by carrying known ones between several values of the parameters.

The values are the nodes of a complete graph, and every root known at a node goes along every edge once
(Duff, Hill, Jensen, Lee, Leykin and Sommars, arXiv:1609.08722). A path that jumps does no harm, since any
certified root is welcome.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from algestim.certification.enclosures import Enclosures, first_overlap
from algestim.homotopy.parameter.guesses import by_fading_sides, by_other_data
from algestim.homotopy.parameter.routes import Complexes, Routes, Symmetries, random_values
from algestim.runtime.work import Work

_FIRST_NODES = 4
_MOST_NODES = 12
_IDLE_NODES = 2  # added in vain before a count is taken to be out of reach


class Monodromy:
    """Node 0 has the given values, and the others lie about them. Several rows of values are a node each."""

    def __init__(
        self,
        routes: Routes,
        values: Complexes,
        rng: np.random.Generator,
        work: Work,
        symmetries: Symmetries | None = None,
    ) -> None:
        self.routes, self._rng, self._work, self._symmetries = routes, rng, work, symmetries
        self.nodes, self._drawn = np.atleast_2d(values), values.ndim == 1
        self._found = Enclosures.from_balls([], len(routes.system.variables))
        self._node = np.zeros(0, np.int64)
        self._sent = np.zeros((0, _MOST_NODES), bool)  # to each node, or known to come from there
        self.paths = 0
        while len(self.nodes) < _FIRST_NODES:
            self.widen()

    @property
    def roots(self) -> Enclosures:
        return self.roots_at(0)

    def roots_at(self, node: int) -> Enclosures:
        return self._found[self._node == node]

    @property
    def counts(self) -> NDArray[np.int64]:
        """Of the roots at each node. One that is too ill-conditioned to certify is missing there alone."""
        return np.bincount(self._node, minlength=len(self.nodes))

    @property
    def values(self) -> Complexes:
        return np.asarray(self.nodes[0])

    @property
    def can_widen(self) -> bool:
        return len(self.nodes) < _MOST_NODES

    def widen(self, values: Complexes | None = None) -> None:
        """Add a node. They differ in size, since some roots only trade places far out or close in."""
        if values is None:
            count, spread = self.nodes.shape[1], 1 + len(self.nodes) / 2
            doublings = spread * self._rng.uniform(-1, 1, count) + self._rng.uniform(1, 4)
            values = random_values(self._rng, count) * 2.0 ** np.round(doublings)
        self.nodes = np.vstack([self.nodes, values])

    def close(self, most_paths: float = math.inf, enough: float = math.inf) -> bool:
        """Go on until no edge is left to take, or node 0 has `enough` roots. False if the paths run out."""
        self._guess(by_fading_sides)
        if not len(self._node) or (self._drawn and len(self.nodes) > _FIRST_NODES):
            self._guess(by_other_data)
        while self.counts[0] < enough and self._step():
            if self.paths > most_paths:
                return False
        return True

    def reaches(self, count: float, most_paths: float = math.inf) -> bool:
        """Add nodes until node 0 has `count` roots, or they bring no more, or the paths run out."""
        idle, before = 0, len(self.roots)
        while self.close(most_paths, count) and len(self.roots) < count:
            idle, before = idle + 1 if len(self.roots) == before else 0, len(self.roots)
            if idle > _IDLE_NODES or not self.can_widen:
                break
            self.widen()
        return len(self.roots) >= count

    def look_further(self, most_paths: float) -> None:
        """Look for another root: from new guesses, on the edges left, and at new nodes while paths last."""
        known = len(self.roots)
        self._guess(by_other_data)
        self.close(enough=known + 1)
        if self.paths < most_paths:
            self.reaches(known + 1, most_paths)

    def offer(self, points: Complexes) -> None:
        """Take those of these points that are close to roots at node 0."""
        self._take(points, np.zeros(len(points), np.int64), np.zeros(len(points), np.int64))

    def _guess(self, propose: Callable[[Routes, Complexes, np.random.Generator, Work], Complexes]) -> None:
        self.offer(propose(self.routes, self.values, self._rng, self._work))

    def _step(self) -> bool:
        """Send roots along edges that they have not taken. Returns whether there were any."""
        waiting = ~self._sent[:, : len(self.nodes)]
        # Two roots that would swap places need only one path, so each edge is used in one direction.
        load = np.stack([np.bincount(self._node, column, len(self.nodes)) for column in waiting.T], axis=1)
        busier = (load > load.T) | np.triu(load == load.T)
        rows, targets = np.nonzero(waiting & busier[self._node])
        if not len(rows):
            return False
        self._sent[rows, targets] = True
        self.paths += len(rows)
        sources, count = self._node[rows], len(self.nodes)
        starts, ends = np.repeat(self.nodes, count, axis=0), np.tile(self.nodes, (count, 1))
        origins, edges = self._found.points[rows], sources * count + targets
        points = self.routes.track(origins, starts, ends, edges, self._work)
        self._take(points, targets, sources)
        return True

    def _take(self, points: Complexes, nodes: NDArray[np.int64], sources: NDArray[np.int64]) -> None:
        sent = np.zeros((len(points), _MOST_NODES), bool)
        sent[np.arange(len(points)), nodes] = sent[np.arange(len(points)), sources] = True
        known = len(self._node)
        self._merge(points, nodes, sent)
        while self._symmetries is not None and known < len(self._node):
            # An image need not travel: it would arrive at an image of where its original does.
            images = list(self._symmetries(self._found.points[known:].copy()))
            nodes, known = np.tile(self._node[known:], len(images)), len(self._node)
            if images:
                self._merge(np.vstack(images), nodes, np.ones((len(nodes), _MOST_NODES), bool), idle=True)

    def _merge(
        self, points: Complexes, nodes: NDArray[np.int64], sent: NDArray[np.bool_], idle: bool = False
    ) -> None:
        new = self.routes.enclose(points, self.nodes, nodes, self._work)
        kept, known = new.proved, len(self._node)
        found = Enclosures.join([self._found, new[kept]])
        nodes, sent = np.concatenate([self._node, nodes[kept]]), np.vstack([self._sent, sent[kept]])
        first = first_overlap(
            np.column_stack([found.points, nodes]), np.column_stack([found.radii, np.zeros(len(nodes))])
        )
        if not idle:
            np.logical_or.at(sent, first[known:], sent[known:])
        heads = first == np.arange(len(first))
        self._found, self._node, self._sent = found[heads], nodes[heads], sent[heads]
