"""Global alignments of two sequences, with linear or affine gap penalties."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.parametric.circuit import Circuit
from algestim.parametric.exact import Vector, check_known, dot, feature_names
from algestim.parametric.fasta import choose, read_fasta
from algestim.parametric.kernels.alignments import DOWN, EXTENSION, LANES, OPENING, PAIR, RIGHT, align_lanes
from algestim.parametric.polytopes.probing import Answer
from algestim.parametric.program import Monomial, Program, check_size
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

MAX_CELLS = 25_000_000
DEFAULT_FEATURES = ("mismatches", "spaces", "gaps")

# What each feature counts in a match, a transition, any other mismatch, a space that extends a gap, and one
# that opens a gap.
_COUNTS = {
    "matches": (1, 0, 0, 0, 0),
    "mismatches": (0, 1, 1, 0, 0),
    "transitions": (0, 1, 0, 0, 0),
    "transversions": (0, 0, 1, 0, 0),
    "spaces": (0, 0, 0, 1, 1),
    "gaps": (0, 0, 0, 0, 1),
}
_TRANSITIONS = ({"A", "G"}, {"C", "T"}, {"C", "U"})
_CHOICE_BYTES = 40 * 2**20  # for each thread; a larger table is filled block by block, twice
_LARGE_CELLS = 250_000


class Aligned(NamedTuple):
    """The two rows of an alignment, with "-" for a space.

    >>> Alignment("GAT", "GT").viterbi([-1, -1, -1]).witness
    Aligned(first='GAT', second='G-T')
    """

    first: str
    second: str

    def __str__(self) -> str:
        return f"{self.first}\n{self.second}"


class Alignment(Circuit):
    """Every global alignment of two sequences, as a `Circuit`. A witness is a pair of aligned rows.

    Args:
        a: text, a `Seq` or a `SeqRecord`. Case is ignored, and an ambiguity code such as N is a letter like
            any other.
        b: likewise.
        features: some of matches, mismatches, transitions, transversions, spaces and gaps. A space is a
            letter facing a blank, and a gap is a longest run of spaces in one sequence, so including gaps
            makes the penalty affine. End gaps count, and an insertion next to a deletion makes two gaps.

    The circuit has 9 terms for each pair of letters, or 3 without gaps.

    >>> Alignment("GATTACAG", "GCATGCA").newton_polytope()
    Polytope of dimension 3 in (mismatches, spaces, gaps): 9 vertices, 9 facets
    """

    def __init__(self, a: Any, b: Any, features: Sequence[str] = DEFAULT_FEATURES) -> None:
        self.features = feature_names(features)
        check_known(self.features, _COUNTS)
        self.a, self.b = _sequence(a, "first"), _sequence(b, "second")
        if len(self.a) * len(self.b) > MAX_CELLS:
            raise InputError(
                f"The sequences have {len(self.a):,} and {len(self.b):,} letters, and the product of the "
                f"lengths is limited to {MAX_CELLS:,}. Align shorter pieces."
            )
        letters = sorted({*self.a, *self.b})
        if len(letters) > 256:
            raise InputError(f"The sequences use {len(letters)} different letters; the limit is 256.")
        if {"transitions", "transversions"} & {*self.features} and not any(
            {*letters} <= {*bases} for bases in ("ACGT", "ACGU")
        ):
            raise InputError(
                "Transitions and transversions need the letters A, C, G and either T or U, but the sequences "
                f"use {''.join(letters)}. Count mismatches instead."
            )
        code = {letter: index for index, letter in enumerate(letters)}
        self._first, self._second = (
            np.array([0, *map(code.get, text)], np.uint8) for text in (self.a, self.b)
        )
        kinds = [[0 if x == y else 1 if {x, y} in _TRANSITIONS else 2 for y in letters] for x in letters]
        self._kinds = np.array(kinds, np.uint8)
        self._exponents = list(zip(*(_COUNTS[name] for name in self.features), strict=True))

    @classmethod
    def from_fasta(
        cls,
        *paths: str | os.PathLike[str],
        records: Sequence[str] | None = None,
        features: Sequence[str] = DEFAULT_FEATURES,
    ) -> "Alignment":
        """Align the two sequences in one or two FASTA files; out of more, `records` names the two."""
        first, second = choose([record for path in paths for record in read_fasta(path)], 2, records)
        return cls(first, second, features)

    @property
    def _states(self) -> int:
        """Nodes for each cell: affine gaps must remember the last column's move."""
        return 3 if "gaps" in self.features else 1

    def _build(self) -> Program:
        rows, columns, states = len(self._first), len(self._second), self._states
        check_size(rows * columns * states * 3, "this alignment")
        # Terms are indexed by cell, last move, and state of the cell before; -1 marks an absent one.
        node = np.arange(rows * columns * states, dtype=np.int32).reshape(rows, columns, states)
        node -= states - 1  # the empty alignment has one state only, node 0
        left = np.full((rows, columns, 3, states), -1, np.int32)
        left[1:, 1:, 0], left[1:, :, 1], left[:, 1:, 2] = node[:-1, :-1], node[:-1], node[:, :-1]
        kind = np.full(left.shape, OPENING, np.uint8)
        kind[:, :, 0] = self._kinds[np.ix_(self._first, self._second)][:, :, None]
        if states == 3:
            kind[:, :, 1, 1] = kind[:, :, 2, 2] = EXTENSION
            kind[0, 1, 2] = OPENING
        exists = left >= 0
        sizes = exists.reshape(rows * columns * states, -1).sum(axis=1, dtype=np.int32)[states:]
        letters = len(self.a) + len(self.b)
        degrees = tuple(letters if _COUNTS[name][OPENING] else min(rows, columns) for name in self.features)
        return Program.of(
            np.append(sizes, np.int32(states)),
            np.append(left[exists], node[-1, -1]),
            None,
            np.append(kind[exists], np.full(states, len(self._exponents), np.uint8)),
            [*map(Monomial.of, self._exponents), Monomial(())],
            degrees,
        )

    def _witness(self, derivation: dict[int, int]) -> Aligned:
        # The factors of the terms are the cells along the path, from the empty alignment to the whole.
        cells = (self._program.left[list(derivation)] + self._states - 1) // self._states
        down, right = np.diff(np.divmod(cells, len(self._second)))
        return self._aligned(np.where(down & right, PAIR, np.where(down, DOWN, RIGHT)))

    def _aligned(self, moves: NDArray[Any]) -> Aligned:
        def row(sequence: str, blank: int) -> str:
            letters = iter(sequence)
            return "".join(["-" if move == blank else next(letters) for move in moves.tolist()])

        return Aligned(row(self.a, RIGHT), row(self.b, DOWN))

    @property
    def _batch(self) -> int:
        return LANES * (8 if len(self.a) * len(self.b) > _LARGE_CELLS else 2)

    def _best(self, weights: Sequence[Vector], work: Work) -> Iterator[Answer]:
        scores = [[dot(vector, exponent) for exponent in self._exponents] for vector in weights]
        # Twice the largest score, since impossible states start from half the type's range.
        reach = 2 * max(abs(score) for row in scores for score in row) * (len(self.a) + len(self.b) + 3)
        if reach >= 2**62:
            yield from super()._best(weights, work)
            return
        kind = np.int32 if reach < 2**30 else np.int64
        pieces = [(np.array(scores[start : start + LANES], kind),) for start in range(0, len(scores), LANES)]
        for answers in work.map(self._align, pieces, label="Confirming facets", brief=True):
            yield from answers

    def _align(self, scores: NDArray[Any]) -> list[Answer]:
        # Memory grows with the length of the table's rows, so a far longer sequence runs down its side.
        is_turned = len(self.b) > 2 * len(self.a)
        down, across = (self._second, self._first) if is_turned else (self._first, self._second)
        height, width = len(down), len(across) * LANES
        block = min(height, max(_CHOICE_BYTES // width, math.isqrt(2 * scores.itemsize * height)))
        scratch = _on_cache_lines(7, LANES, scores.dtype)
        scratch[:] = 0
        scratch[:5, : len(scores)] = scores.T
        rows = _on_cache_lines(math.ceil(height / block) + 1, 2 * width, scores.dtype)
        choices = _on_cache_lines(block, width, np.dtype(np.uint8))
        moves = np.zeros((len(scores), len(self.a) + len(self.b)), np.uint8)
        counts = np.zeros((len(scores), 5), np.int64)
        impossible = np.iinfo(scores.dtype).min // 2
        align_lanes(down, across, self._kinds, scratch.ravel(), impossible, rows, choices, moves, counts)
        if is_turned:
            np.subtract(DOWN + RIGHT, moves, out=moves, where=moves >= DOWN)
        points, lengths = (counts @ self._exponents).tolist(), counts.sum(axis=1).tolist()
        return [
            Answer(tuple(point), partial(self._aligned, path[:length][::-1].copy()))
            for point, path, length in zip(points, moves, lengths, strict=True)
        ]


def _on_cache_lines(rows: int, columns: int, kind: np.dtype[Any]) -> NDArray[Any]:
    """An empty matrix at an address divisible by 64: vectors that straddle two cache lines are slow."""
    size = rows * columns * kind.itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(kind).reshape(rows, columns)


def _sequence(given: Any, which: str) -> str:
    given = getattr(given, "seq", given)
    if not isinstance(given, str) and not type(given).__module__.startswith("Bio."):
        raise InputError(
            f"The {which} sequence must be text or a Biopython sequence, not {type(given).__name__}."
        )
    text = str(given).upper()
    if not text:
        raise InputError(f"The {which} sequence is empty. Give at least one letter.")
    for letter in sorted({*text}):
        if not (letter.isalnum() or letter == "*"):
            raise InputError(
                f"The {which} sequence has {letter!r} at position {text.index(letter) + 1}. "
                "Give letters only, without blanks or alignment gaps."
            )
    return text
