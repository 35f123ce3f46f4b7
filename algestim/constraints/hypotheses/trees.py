"""Trees given as edges or Newick text, and the distances between their leaves."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from io import StringIO
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from algestim_bridges.errors import InputError

_QUOTED_OR_COMMENT = re.compile(r"('[^']*')|\[[^]]*\]")
_LENGTH = re.compile(
    r"('[^']*'|\[[^]]*\])|:\s*(?:\[[^]]*\]\s*)*(?:[-+.\d][-+.\deE]*|(?i:nan?|inf))(?=[\s(),;\[]|$)"
)
_TWO_WORDS = re.compile(r"[^\s(),:;]\s+[^\s(),:;]")


class Tree:
    """An undirected tree. Its `leaves` are in the order in which the edges first name them."""

    def __init__(self, edges: Iterable[Sequence[Any]]) -> None:
        self._neighbours: dict[Hashable, list[Hashable]] = {}
        try:
            pairs = [(u, v) for u, v in edges]
            for u, v in pairs:
                self._neighbours.setdefault(u, []).append(v)
                self._neighbours.setdefault(v, []).append(u)
        except (TypeError, ValueError) as error:
            raise InputError("A tree must be Newick text or a list of edges such as ('h', 'x1').") from error
        nodes = len(self._neighbours)
        if len(pairs) != nodes - 1 or len(self._distances_from(pairs[0][0])) < nodes:
            raise InputError(
                "The edges do not form a tree. Connect all nodes, with no cycle or repeated edge."
            )
        self.leaves = [node for node, others in self._neighbours.items() if len(others) == 1]

    @classmethod
    def from_newick(cls, text: str) -> Self:
        from Bio.Phylo import NewickIO

        # The parser would keep the last word and drop the others in silence.
        if _TWO_WORDS.search(_QUOTED_OR_COMMENT.sub(lambda found: "x" if found[1] else "", text)):
            raise InputError(
                "The Newick tree has two names with no comma between them. "
                "Add the comma, or put single quotes around a name that holds a blank."
            )
        # Lengths are not used, and the parser would take an unusual one, such as 1.e-3, for part of a name.
        text = _LENGTH.sub(lambda found: found[1] or "", text)
        try:
            (tree,) = NewickIO.parse(StringIO(text))
            root = tree.root
            while len(root.clades) == 1:  # a stem above the first fork is no leaf
                root = root.clades[0]
            clades = list(root.find_clades())
        except (NewickIO.NewickError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read one Newick tree, such as '((a,b),c,d);', here: {error}") from error
        names = Counter(clade.name for clade in clades if clade.is_terminal())
        if not all(names):
            raise InputError("A leaf of the Newick tree has no name. Name each leaf after its column.")
        name, count = names.most_common(1)[0]
        if count > 1:
            raise InputError(f"The Newick tree has the leaf {name!r} twice. Name each column once.")
        if len(names) < 2:
            raise InputError(f"The Newick tree has the one leaf {name!r}. Write it like '((a,b),c,d);'.")
        parents = {child: clade for clade in clades for child in clade.clades}
        return cls((parents[clade], clade.name if clade.is_terminal() else clade) for clade in clades[1:])

    def leaf_distances(self) -> NDArray[np.int32]:
        """The number of edges between each two leaves."""
        rows = map(self._distances_from, self.leaves)
        return np.array([[row[leaf] for leaf in self.leaves] for row in rows], np.int32)

    def _distances_from(self, start: Hashable) -> dict[Hashable, int]:
        distances, waiting = {start: 0}, [start]
        while waiting:
            node = waiting.pop()
            for other in self._neighbours[node]:
                if other not in distances:
                    distances[other] = distances[node] + 1
                    waiting.append(other)
        return distances
