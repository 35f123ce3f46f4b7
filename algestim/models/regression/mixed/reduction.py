"""From the rows of a mixed model to its blocks.

The grouping factor with the most effects gives the blocks, one for each of its groups. The effects of the
other factors become columns of the fronts. Time and memory are linear in the rows and the groups, and grow
with the cube and the square of a front's width.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from algestim.algebra.matrices import power_of_two
from algestim.data.arrays import Floats
from algestim.data.formulas import RandomTerm
from algestim.models.regression.mixed.rotations import STAGE_ERROR, join, reduce_groups, triangulate
from algestim.models.regression.mixed.units import combined
from algestim.models.regression.mixed.variances import Term, Variances
from algestim.runtime.deadline import checked
from algestim.search.cones.blocks import Blocks, Integers
from algestim.search.cones.elimination import COPIES, FIRST_COLUMN, FIRST_NUMBER, IS_TRIANGLE, REPLICATES
from algestim_bridges.errors import InputError

_WIDEST_FRONT = 3000


class _Fronts(NamedTuple):
    of_group: Integers
    starts: Integers  # of each front's own columns, among all columns of Z
    columns: Integers  # by row: the columns of Z in which it has entries
    owners: Integers
    mixes: Integers  # with the columns numbered among all, and sorted by front


class Structure:
    """The random terms, in the order and the units of the search. It does not depend on the response.

    Given `guesses` of each G, in the plain structure's axes, the axes become their eigenvectors.
    """

    def __init__(self, terms: Sequence[RandomTerm], guesses: Sequence[Floats] = ()) -> None:
        effects: Counter[str] = Counter()
        for term in terms:
            effects[term.group] += len(term.levels) * len(term.names)
        self.group = effects.most_common(1)[0][0]
        self.order = sorted(range(len(terms)), key=lambda place: terms[place].group != self.group)
        self.terms = [terms[place] for place in self.order]
        described = [Term(term.group, term.names, _basis(term)) for term in self.terms]
        for place, (axes, values, _) in enumerate(map(np.linalg.svd, guesses)):
            described[place] = replace(
                described[place], basis=described[place].basis @ axes, spreads=np.sqrt(1 + values)
            )
        self.matrices = [
            combined(term.matrix, own.basis) for term, own in zip(self.terms, described, strict=True)
        ]
        self.leaves = sum(term.group == self.group for term in terms)
        self.variances = Variances(described, self.leaves)
        self._fronts = self._find_fronts()

    def clusters(self) -> Integers:
        """A number for each row, which rows share if a chain of common groups joins them."""
        codes = self.terms[0].codes
        return self._fronts.of_group[codes] if len(self.terms) > self.leaves else codes

    def _find_fronts(self) -> _Fronts:
        codes, groups = self.terms[0].codes, len(self.terms[0].levels)
        others = list(zip(self.terms, self.variances.placed(), strict=True))[self.leaves :]
        if not others:
            none = np.zeros((len(codes), 0), np.int64)
            return _Fronts(
                np.zeros(groups, np.int64), np.zeros(2, np.int64), none, none[0], np.zeros((0, 3), np.int64)
            )
        columns, owners, mixes, count = [], [], [], 0
        for term, (start, described) in others:
            size, firsts = described.size, count + described.size * np.arange(len(term.levels))
            columns.append(firsts[term.codes, None] + np.arange(size))
            # Once the columns are mixed by λ, all but the last have the variance θ₀ = 1.
            owners.append(np.tile([0] * (size - 1) + [start + size], len(firsts)))
            for k, (i, j) in sorted(
                enumerate(zip(*described.entries, strict=True)), key=lambda pair: pair[1][::-1]
            ):
                if j < size - 1:
                    mixes.append(
                        np.column_stack([firsts + j, firsts + i, np.full(len(firsts), 1 + start + k)])
                    )
            count += size * len(firsts)
        touched = np.hstack(columns)
        labels = _components(np.repeat(codes, touched.shape[1]), groups + touched.ravel(), groups + count)
        order = np.argsort(labels[groups:], kind="stable")
        rank = np.argsort(order)
        starts = np.concatenate([[0], np.cumsum(np.bincount(labels[groups:]))])
        if (widest := np.diff(starts).max()) > _WIDEST_FRONT:
            raise InputError(
                f"Beside those of {self.group}, {widest:,} random effects are crossed with one another; "
                f"the limit is {_WIDEST_FRONT:,}. Leave out a term, or merge levels."
            )
        steps = np.concatenate([np.zeros((0, 3), np.int64), *mixes])
        steps = steps[np.argsort(labels[groups + steps[:, 0]], kind="stable")]
        steps[:, :2] = rank[steps[:, :2]]
        return _Fronts(labels[:groups], starts, rank[touched], np.concatenate(owners)[order], steps)

    def blocks(self, data: Floats) -> Blocks:
        """The blocks for the columns D = `data`."""
        fronts, shared, groups = self._fronts, data.shape[1], len(self._fronts.of_group)
        by_front = np.argsort(fronts.of_group, kind="stable")
        codes, front = np.argsort(by_front)[self.terms[0].codes], fronts.of_group[by_front]
        order = np.argsort(codes, kind="stable")
        codes, sizes = codes[order], np.bincount(codes)
        own = fronts.starts[1:] - fronts.starts[:-1]
        entry_starts = _starts((own + shared) * (own + shared + 1) // 2)
        blur_starts = _starts(own + shared)

        # Each group's own list of columns, and each row's places in that list.
        places = np.empty((len(codes), fronts.columns.shape[1] + shared), np.int64)
        touched, columns = np.full(groups, shared), np.arange(groups * shared) % shared
        if total := fronts.starts[-1]:
            keys, inverse = np.unique(codes[:, None] * total + fronts.columns[order], return_inverse=True)
            owner, column = np.divmod(keys, total)
            counts = np.bincount(owner, minlength=groups)
            places[:, :-shared] = inverse.reshape(len(codes), -1) - _starts(counts)[codes, None]
            touched += counts
            columns += np.repeat(own[front], shared)
            columns = np.insert(columns, owner * shared, column - fronts.starts[front[owner]])
        places[:, -shared:] = (touched[codes] - shared)[:, None] + np.arange(shared)

        effects = np.hstack(self.matrices[: self.leaves])[order]
        size, column_starts = effects.shape[1], _starts(touched)
        factors, numbers = np.zeros((groups, size, size)), np.zeros(size * len(columns))
        (within, carry), blur = np.zeros((2, entry_starts[-1])), np.zeros(blur_starts[-1])
        accuracy = reduce_groups(
            _starts(sizes),
            np.ascontiguousarray(effects),
            places,
            np.ascontiguousarray(np.hstack([*self.matrices[self.leaves :], data])[order]),
            column_starts,
            columns,
            entry_starts[front],
            blur_starts[front],
            np.empty((sizes * (size + touched)).max()),
            factors,
            numbers,
            within,
            carry,
            blur,
        )
        merged = _merge_equal(factors, numbers.reshape(-1, size), columns, touched, front, own + shared)
        first_blocks = _starts(np.bincount(front[merged.groups]))
        mixes, first_mixes = fronts.mixes.copy(), np.zeros(len(first_blocks), np.int64)
        if len(mixes):
            owner = np.searchsorted(fronts.starts, mixes[:, 0], "right") - 1
            mixes[:, :2] -= fronts.starts[owner, None]
            first_mixes = _starts(np.bincount(owner, minlength=len(own)))
        table = np.column_stack([first_blocks, fronts.starts, entry_starts, first_mixes])
        matrices, reach = self._matrices(factors[merged.groups])
        # A triangle is off by twice `accuracy` once its span is turned back.
        return Blocks(
            size,
            shared,
            matrices,
            reach,
            2 * accuracy,
            merged.layout,
            merged.numbers,
            merged.columns,
            table,
            fronts.owners,
            within + carry,
            np.sqrt(blur) + merged.blur,
            mixes,
        )

    def _matrices(self, factors: Floats) -> tuple[Floats, Floats]:
        """V = I + R·G·R' as a combination of matrices, with the size of their entries."""
        size = factors.shape[1]
        rows, columns = np.nonzero(np.tri(size))
        left, right, first = factors[:, rows], factors[:, columns], 0
        matrices = [np.broadcast_to(rows == columns, left.shape[:2])]
        for term in self.variances.terms[: self.leaves]:
            for i, j in zip(*term.entries, strict=True):
                product = left[..., first + i] * right[..., first + j]
                matrices.append(product if i == j else product + left[..., first + j] * right[..., first + i])
            first += term.size
        reach = np.ones((len(factors), len(matrices)))
        reach[:, 1:] = (factors**2).sum(axis=(1, 2))[:, None]
        return np.ascontiguousarray(np.array(matrices, float).transpose(1, 0, 2)), reach


def _basis(term: RandomTerm) -> Floats:
    """A basis in which the effects are orthogonal, and have about length one in the largest group."""
    basis, matrix = np.ones((1, 1)), term.matrix
    if len(term.names) > 1:
        basis = np.triu(np.linalg.inv(np.linalg.qr(matrix, mode="r")))
        matrix = matrix @ basis
    largest = np.bincount(term.codes, (matrix**2).sum(axis=1)).max() / len(basis)
    return basis / float(power_of_two(largest**0.5 or 1))


def _starts(counts: Integers) -> Integers:
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts


def _components(left: Integers, right: Integers, count: int) -> Integers:
    """Number the connected parts of a graph."""
    parents = np.arange(count)
    join(left, right, parents)
    return np.asarray((parents == np.arange(count)).cumsum()[parents] - 1)


class _Merged(NamedTuple):
    """`groups` has one group for each block, and `blur` is the further error. The rest is as in `Blocks`."""

    groups: Integers
    layout: Integers
    numbers: Floats
    columns: Integers
    blur: Floats


def _merge_equal(
    factors: Floats, numbers: Floats, columns: Integers, touched: Integers, front: Integers, widths: Integers
) -> _Merged:
    """Let the groups of a front that have equal triangles share a block, and rotate their data into few sets.

    A shared block has all the front's columns, so groups that each touch only a few of many stay apart.
    """
    size, keys = factors.shape[1], np.column_stack([factors.reshape(len(factors), -1), front])
    order = np.lexsort(keys.T)
    keys, width = keys[order], widths[front[order]]
    is_first = np.concatenate([[True], (keys[1:] != keys[:-1]).any(axis=1)])
    kind = is_first.cumsum() - 1
    equals = np.bincount(kind)[kind]
    # The work of sharing, in sets of data. A triangle costs a third of a set for each row, plus its making.
    sets = np.minimum(equals, size * (width / 3 + equals / 100))
    is_shared = sets * width**2 <= np.bincount(kind, touched[order] ** 2)[kind]
    is_first |= ~is_shared
    lengths = np.where(is_shared, width, touched[order])
    starts, firsts = _starts(lengths), np.flatnonzero(is_first)

    rank = np.repeat(np.argsort(order), touched)  # of the group that each of the given columns belongs to
    own_places = np.arange(len(columns)) - np.repeat(_starts(touched)[:-1], touched)
    places = starts[rank] + np.where(is_shared[rank], columns, own_places)
    data, labels = np.zeros((starts[-1], size)), np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    data[places], labels[places] = numbers, columns

    copies, entries = np.diff(firsts, append=len(order)), size * lengths[firsts]
    is_triangle = (copies > 4) & (2 * copies >= entries)
    lost, blur_starts = np.zeros(widths.sum()), _starts(widths)[front[order]]
    for first, count in checked(zip(firsts[is_triangle].tolist(), copies[is_triangle].tolist(), strict=True)):
        rows = data[starts[first] : starts[first + count]]
        squares = (rows.reshape(count, -1, size) ** 2).sum(axis=(0, 2))
        error = STAGE_ERROR * triangulate(rows.reshape(-1), count, size * len(squares))
        lost[blur_starts[first] :][: len(squares)] += squares * error**2
    layout = np.zeros((len(firsts) + 1, 5), np.int64)
    layout[:-1, COPIES], layout[:-1, FIRST_NUMBER] = copies, size * starts[firsts]
    layout[:-1, REPLICATES] = np.where(is_triangle, np.minimum(copies, entries), copies)
    layout[:, FIRST_COLUMN], layout[:-1, IS_TRIANGLE] = _starts(lengths[firsts]), is_triangle
    return _Merged(order[firsts], layout, data.ravel(), labels[np.repeat(is_first, lengths)], np.sqrt(lost))
