"""With symmetries, only one root of each orbit needs a path."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algestim.homotopy.parameter.catalogue import Catalogue, Discs
from algestim.homotopy.parameter.routes import Complexes, Symmetries
from algestim_bridges.errors import InputError

_MATCH = 1e-7  # between a root and an image, relative to each coordinate


@dataclass(frozen=True)
class Orbits:
    """Each layer says that root `children[k]` is image number `maps[k]` of the earlier root `parents[k]`."""

    leader: NDArray[np.int64]  # of each root's orbit
    layers: tuple[NDArray[np.int64], ...] = ()
    symmetries: Symmetries | None = None

    @classmethod
    def of(cls, points: Complexes, symmetries: Symmetries | None) -> Orbits:
        count = len(points)
        if symmetries is None:
            return cls(np.arange(count))
        roots = Catalogue(_about(points))
        targets = np.array([roots.find(_about(image)) for image in images_of(symmetries, points)], np.int64)
        if (targets < 0).any():
            raise InputError("symmetries maps a root to a point that is not a root.")
        moves = targets.reshape(-1, count).T.tolist()
        leaders = [-1] * count
        layers: dict[int, list[tuple[int, int, int]]] = {}
        for leader in range(count):
            if leaders[leader] >= 0:
                continue
            leaders[leader] = leader
            queue = [(leader, 0)]
            for parent, depth in queue:
                for number, child in enumerate(moves[parent]):
                    if leaders[child] < 0:
                        leaders[child] = leader
                        queue.append((child, depth + 1))
                        layers.setdefault(depth, []).append((child, number, parent))
        return cls(np.array(leaders), tuple(np.array(layers[d]).T for d in sorted(layers)), symmetries)

    def filled(self, points: Complexes) -> Complexes:
        """Complete an array (data set, root, unknown) in which the leaders are set."""
        for children, maps, parents in self.layers:
            assert self.symmetries is not None
            used, places = np.unique(parents, return_inverse=True)
            images = images_of(self.symmetries, points[:, used].reshape(-1, points.shape[2]))
            table = np.reshape(images, (len(images), len(points), len(used), -1))
            points[:, children] = table[maps, :, places].swapaxes(0, 1)
        return points


def _about(points: Complexes) -> Discs:
    sizes = np.abs(points := np.nan_to_num(points))
    radii = _MATCH * (sizes + 1e-3 * sizes.max(axis=1, keepdims=True))
    return Discs(points, radii, np.zeros(len(points), np.int64))


def images_of(symmetries: Symmetries, points: Complexes) -> list[Complexes]:
    with np.errstate(all="ignore"):
        given = symmetries(points.copy())
        images = [np.asarray(image, complex) for image in (given if np.iterable(given) else [given])]
    if any(image.shape != points.shape for image in images):
        raise InputError("symmetries must return a list of arrays, each shaped like the points that it gets.")
    return images
