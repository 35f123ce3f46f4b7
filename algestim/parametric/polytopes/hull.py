"""An exact incremental convex hull: the double description method (Fukuda and Prodon 1996).

It describes the cone spanned by integer vectors. A point x enters as (1, x) and a direction u as (0, u), so
unbounded and lower-dimensional polyhedra need no case of their own.
"""

from collections.abc import Iterator

import numpy as np

from algestim.parametric.exact import Rows, Vector, dot, primitive, unit_vectors
from algestim.parametric.kernels.ridges import ridges
from algestim.runtime.deadline import checked


class Facet:
    """The inequality `form · g >= 0`. Bit i of `members` says that generator i makes it an equation."""

    __slots__ = ("form", "members", "neighbours", "slot")

    def __init__(self, form: Vector, members: int, slot: int) -> None:
        self.form = form
        self.members = members
        self.slot = slot
        self.neighbours: dict[Facet, None] = {}  # a set that keeps its order, so that runs repeat exactly


class Hull:
    def __init__(self, width: int) -> None:
        self.generators: list[Vector] = []
        self.equations = unit_vectors(width)
        self.facets: dict[int, Facet] = {}
        self._width = width
        self._forms = Rows(width)
        self._free_slots: list[int] = []

    def holds(self, facet: Facet) -> bool:
        return self.facets.get(facet.slot) is facet

    def insert(self, generator: Vector) -> list[Facet] | None:
        """Add a generator and return the new facets; or None, changing nothing, if it is inside already."""
        for equation in self.equations:
            if dot(equation, generator):
                return [self._raise_dimension(generator, equation)]
        heights = self._forms.times(generator)
        visible = [self.facets[slot] for slot in (heights < 0).nonzero()[0].tolist()]
        if not visible:
            return None
        level = [self.facets[slot] for slot in (heights == 0).nonzero()[0].tolist() if slot in self.facets]
        bit = 1 << len(self.generators)
        self.generators.append(generator)
        created: list[Facet] = []
        for facet in visible:
            depth = -heights.item(facet.slot)
            for neighbour in facet.neighbours:
                height = heights.item(neighbour.slot)
                if height >= 0:
                    del neighbour.neighbours[facet]
                if height > 0:
                    form = _combined(height, facet.form, depth, neighbour.form)
                    new = self._add(form, facet.members & neighbour.members | bit)
                    new.neighbours[neighbour] = neighbour.neighbours[new] = None
                    created.append(new)
        for facet in level:
            facet.members |= bit
        for facet in visible:
            del self.facets[facet.slot]
            facet.neighbours.clear()
            self._forms.clear(facet.slot)
            self._free_slots.append(facet.slot)
        self._link(created + level)
        return created

    def _add(self, form: Vector, members: int) -> Facet:
        slot = self._free_slots.pop() if self._free_slots else len(self.facets)
        self.facets[slot] = facet = Facet(form, members, slot)
        self._forms.put(slot, form)
        return facet

    def _raise_dimension(self, generator: Vector, broken: Vector) -> Facet:
        """Build the pyramid over the present hull, whose equation `broken` becomes the base."""
        self.equations.remove(broken)
        height = dot(broken, generator)
        base = tuple(entry if height > 0 else -entry for entry in broken)

        def through_apex(form: Vector) -> Vector:
            return _combined(abs(height), form, -dot(form, generator), base)

        bit = 1 << len(self.generators)
        self.generators.append(generator)
        self.equations = [through_apex(equation) for equation in self.equations]
        sides = list(self.facets.values())
        bottom = self._add(base, bit - 1)
        for facet in sides:
            facet.form = through_apex(facet.form)
            facet.members |= bit
            facet.neighbours[bottom] = bottom.neighbours[facet] = None
            self._forms.put(facet.slot, facet.form)
        return bottom

    def _link(self, facets: list[Facet]) -> None:
        """Join those facets around the newest generator that share a ridge."""
        size = 8 * (len(self.generators) // 64 + 1)
        words = np.frombuffer(
            b"".join([facet.members.to_bytes(size, "little") for facet in facets]), np.uint64
        )
        pairs = iter(
            ridges(words.reshape(-1, size // 8).T.copy(), max(0, self._width - len(self.equations) - 2))
        )
        for i, j in zip(pairs, pairs, strict=True):
            facets[i].neighbours[facets[j]] = facets[j].neighbours[facets[i]] = None

    def incidence(self) -> dict[int, list[Facet]]:
        """For each extreme generator of a pointed cone, by its position, the facets that hold it."""
        around: list[list[Facet]] = [[] for _ in self.generators]
        common = [(1 << len(self.generators)) - 1] * len(self.generators)
        for facet in checked(self.facets.values()):
            for index in _bits(facet.members):
                around[index].append(facet)
                common[index] &= facet.members
        return {index: facets for index, facets in enumerate(around) if common[index] == 1 << index}


def _bits(mask: int) -> Iterator[int]:
    while mask:
        highest = mask.bit_length() - 1
        yield highest
        mask ^= 1 << highest


def _combined(a: int, first: Vector, b: int, second: Vector) -> Vector:
    return primitive([a * x + b * y for x, y in zip(first, second, strict=False)])
