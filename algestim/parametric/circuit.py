"""Circuits: polynomials with a monomial for each explanation of the data, and what can be asked of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from algestim.parametric import semirings
from algestim.parametric.exact import (
    Number,
    PerFeature,
    Vector,
    Weights,
    as_float,
    by_feature,
    dot,
    fraction,
    lattice_points,
)
from algestim.parametric.kernels.programs import log_sum
from algestim.parametric.nodes import Node, as_node, flatten
from algestim.parametric.polytopes.polytope import Polytope
from algestim.parametric.polytopes.probing import MANY_FEATURES, Answer, PolytopeOptions, probe
from algestim.parametric.program import Monomial, Program, Semiring, Value
from algestim.parametric.ranking import Ranking, rank_exactly
from algestim.roots.options import whole_number
from algestim.runtime.deadline import check, in_thread
from algestim.runtime.work import Work, time_limited
from algestim_bridges.errors import InputError

_THREADED_TERMS = 100_000  # below this, a query is over before a thread could take it
_THREADED_BATCH = 8
_LISTED_NODES = 100  # circuits up to this size are searched for a short list of all exponents
_LISTED_EXPONENTS = 2000


@dataclass(frozen=True)
class Explanation:
    """A vector of feature counts with its score, the number of derivations that have it, and one of them.

    >>> best = Circuit.from_text("(x + y)^2").k_best([2, 1], 2)
    >>> [(each.exponent, each.score, each.coefficient) for each in best]
    [((2, 0), 4, 1), ((1, 1), 3, 2)]
    """

    exponent: Vector
    score: Number
    coefficient: int
    witness: Any

    def __repr__(self) -> str:
        # Python refuses to print an integer of over 4,300 digits, but not a Decimal.
        return (
            f"Explanation(exponent={self.exponent}, score={self.score!r}, "
            f"coefficient={Decimal(self.coefficient)}, witness={self.witness!r})"
        )


@dataclass(frozen=True)
class Member:
    """One of the k explanations behind a vertex of a k-set polytope.

    >>> rankings = Circuit.from_text("(x + y)^2").k_set_polytope(2, ordered=True)
    >>> [member.exponent for member in rankings.winner([2, 1]).witness]
    [(2, 0), (1, 1)]
    """

    exponent: Vector
    witness: Any


class Circuit:
    """A polynomial with non-negative whole coefficients, held as the recursion that computes it.

    Each derivation contributes a monomial whose exponent counts its features. Under weights c, the exponent s
    scores c · s, and larger is better.

    Args:
        polynomial: a `Node`, built from `variables`. A witness maps each label on a derivation to its number
            of uses.
        features: the variables' names, in order.

    Weights are a list in the order of `features`, or a mapping by name. A float means the decimal that it
    prints as, and text such as "1/3" is exact. Scores are floats if a weight was one, and otherwise exact.
    Methods that return a polytope take `workers`, `timeout`, `progress` and `max_facets`.

    >>> from algestim.parametric import variables
    >>> x, y = variables("x y")
    >>> Circuit((x + y) ** 2 + x).newton_polytope().vertices.tolist()
    [[0, 2], [1, 0], [2, 0]]
    """

    features: tuple[str, ...]

    def __init__(self, polynomial: Node, features: Sequence[str] | None = None) -> None:
        self.features, self._program, self._labels = flatten(as_node(polynomial), features)

    @staticmethod
    def from_points(points: ArrayLike, features: Sequence[str] | None = None) -> "Circuit":
        """The sum of one monomial for each row of counts. A witness is the position of a row."""
        return _Points(points, features)

    @staticmethod
    def from_text(text: str, features: Sequence[str] | None = None) -> "Circuit":
        """A circuit from lines such as `a = x + 2*y`, of which the last is the result; `#` starts a comment.

        Names that no line defines are the features. A witness says how often each defined name is used.
        """
        from algestim.parametric.definitions import read_definitions

        return Circuit(read_definitions(text), features)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with features {', '.join(self.features)}>"

    def evaluate(self, semiring: Semiring[Value]) -> Value:
        """The circuit's value in a semiring: one from `semirings`, or your own."""
        if not isinstance(semiring, Semiring):
            raise InputError(f"Expected a Semiring(zero, one, add, multiply, variables), not {semiring!r}.")
        values = by_feature(semiring.variables, self.features, "values")
        return self._program.evaluate(semiring, list(map(_unbounded, values)))

    def sum_product(self, values: PerFeature) -> Any:
        """The polynomial's value; exact for integers, fractions and text such as "7/10"."""
        given = zip(self.features, by_feature(values, self.features, "values"), strict=True)
        checked = []
        for name, value in given:
            if (
                value is None
                or isinstance(value, str)
                or (isinstance(value, float) and not math.isfinite(value))
            ):
                value = fraction(value, f"The value of {name}")
            checked.append(value)
        return self.evaluate(semirings.sum_product(checked))

    def log_sum_product(self, log_values: PerFeature) -> float:
        """The logarithm of the polynomial's value, from the logarithms of the variables (-inf for zero)."""
        logs = [
            value if value == -math.inf else as_float(fraction(value, "The logarithm of a value"))
            for value in by_feature(log_values, self.features, "logarithms")
        ]
        factors = [
            math.log(coefficient) + sum(logs[feature] * power for feature, power in powers)
            for powers, coefficient in self._program.monomials
        ]
        return log_sum(*self._program.arrays, np.array(factors))

    def viterbi(self, weights: PerFeature) -> Explanation:
        """The best explanation. It is a vertex of the Newton polytope, even when scores tie."""
        return self.k_best(weights, 1)[0]

    def k_best(self, weights: PerFeature, k: int) -> list[Explanation]:
        """The k best distinct exponents, as `Explanation`s: by score, then lexicographically, larger first.

        A `k` above the number of distinct exponents is an error. The search keeps k entries for each node, in
        at most 2 GiB, and a coefficient may have a million digits.
        """
        exact = Weights.read(weights, self.features)
        ranking = rank_exactly(self._program, exact.integers, whole_number("k", k, 1))
        return [
            Explanation(
                member.exponent, exact.unscaled(dot(exact.integers, member.exponent)), count, member.witness
            )
            for member, count in zip(self._members(ranking), ranking.coefficients(), strict=True)
        ]

    @time_limited
    def newton_polytope(self, **options: Unpack[PolytopeOptions]) -> Polytope:
        """The hull of all exponents. Its vertices are the explanations that are best for some weights."""
        return probe(self._best, self.features, None, self._batch, self._listed(), options)

    @time_limited
    def envelope(self, cone: Any = "negative", **options: Unpack[PolytopeOptions]) -> Polytope:
        """The `Polytope` of the vertices that win somewhere strictly inside a cone of admissible weights.

        `cone` is "negative", "positive", conditions such as ["gaps < spaces < 0", "mismatches < 0"], rows u
        that each mean u · weights <= 0, or a `Cone`. It must have an interior, and may not hold both c and -c
        unless c is zero. Huggins's envelope also admits vertices that only tie on the cone's boundary; this
        one does not.
        """
        return probe(self._best, self.features, cone, self._batch, self._listed(), options)

    @time_limited
    def k_set_polytope(
        self, k: int, *, ordered: bool = False, cone: Any = None, **options: Unpack[PolytopeOptions]
    ) -> Polytope:
        """A vertex for each set (or ordered list) of k distinct exponents that some weights put on top.

        The vertex is the sum of the exponents; if `ordered`, the best counts k times, the next k - 1 times,
        and so on. Its witness is a tuple of k `Member`s, best first if `ordered`. `cone` is as in `envelope`.
        """
        k = whole_number("k", k, 1)
        rank_exactly(self._program, (0,) * len(self.features), k)
        shares = range(k, 0, -1) if ordered else [1] * k

        def best_sets(weights: Sequence[Vector], work: Work) -> Iterator[Answer]:
            for vector, exponents in zip(weights, self._rank_all(weights, k, work), strict=True):
                point = tuple(dot(shares, column) for column in zip(*exponents, strict=True))
                yield Answer(point, partial(self._set_witness, vector, k))

        return probe(best_sets, self.features, cone, self._ranking_batch, (), options)

    @cached_property
    def _program(self) -> Program:
        return self._build() if check() is None else in_thread(self._build)

    def _build(self) -> Program:
        """Subclasses build their program here, when it is first needed."""
        raise NotImplementedError

    def _witness(self, derivation: dict[int, int]) -> Any:
        uses: dict[Any, int] = {}
        for term, times in derivation.items():
            if term in self._labels:
                uses[self._labels[term]] = uses.get(self._labels[term], 0) + times
        return uses

    @property
    def _ranking_batch(self) -> int:
        return _THREADED_BATCH if len(self._program.left) >= _THREADED_TERMS else 1

    @property
    def _batch(self) -> int:
        """How many weight vectors `_best` should get at once."""
        return self._ranking_batch

    def _best(self, weights: Sequence[Vector], work: Work) -> Iterator[Answer]:
        for vector, (exponent,) in zip(weights, self._rank_all(weights, 1, work), strict=True):
            yield Answer(exponent, partial(self._best_witness, vector))

    def _listed(self) -> Iterator[Answer]:
        """Every exponent of a small circuit with many features; otherwise nothing."""
        if len(self.features) < MANY_FEATURES or self._program.nodes > _LISTED_NODES:
            return
        ranking = Ranking(self._program, (0,) * len(self.features), _LISTED_EXPONENTS)
        if len(exponents := ranking.exponents()) < _LISTED_EXPONENTS:
            for rank, exponent in enumerate(exponents):
                yield Answer(exponent, partial(self._ranked_witness, ranking, rank))

    def _ranked_witness(self, ranking: Ranking, rank: int) -> Any:
        return self._witness(ranking.derivation(rank))

    def _rank_all(self, weights: Sequence[Vector], k: int, work: Work) -> list[list[Vector]]:
        program = self._program

        def rank(vector: Vector) -> list[Vector]:
            return rank_exactly(program, vector, k).exponents()

        return list(work.map(rank, zip(weights), label="Confirming facets", brief=True))

    def _members(self, ranking: Ranking) -> tuple[Member, ...]:
        exponents = enumerate(ranking.exponents())
        return tuple(Member(exponent, self._ranked_witness(ranking, rank)) for rank, exponent in exponents)

    def _set_witness(self, weights: Vector, k: int) -> tuple[Member, ...]:
        return self._members(Ranking(self._program, weights, k))

    def _best_witness(self, weights: Vector) -> Any:
        return self._ranked_witness(Ranking(self._program, weights, 1), 0)


def _unbounded(value: Any) -> Any:
    """Python's integers in place of numpy's, which would wrap around in silence."""
    if isinstance(value, np.integer):
        return int(value)
    return value.astype(object) if isinstance(value, np.ndarray) and value.dtype.kind in "iu" else value


class _Points(Circuit):
    def __init__(self, points: ArrayLike, features: Sequence[str] | None) -> None:
        self._rows, self.features = lattice_points(points, features)
        if min(map(min, self._rows)) < 0:
            raise InputError("Counts cannot be negative. Shift the points, or use convex_hull.")

    def _build(self) -> Program:
        count, degrees = len(self._rows), tuple(map(max, zip(*self._rows, strict=True)))
        return Program.of(
            [count], [0] * count, None, range(count), list(map(Monomial.of, self._rows)), degrees
        )

    def _witness(self, derivation: dict[int, int]) -> int:
        return next(iter(derivation))
