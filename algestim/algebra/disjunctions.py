"""Prove that no point satisfies a set of conditions, each "this linear form is at most one of those".

The search branches on a condition that its current point breaks, and a simplex method in floats finds the
next point. A branch is closed only by a positive combination of its inequalities that reads 0 > 0 in exact
arithmetic (Farkas's lemma). So rounding can lose a proof, but cannot make one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from algestim.algebra.numbers.rationals import to_float
from algestim.runtime.deadline import check

CONSTANT = -1  # the key of a form's constant term

Form = Mapping[int, int | fmpq]  # the coefficient of each numbered unknown
Inequality = tuple[int, int]  # the numbers of two forms, of which the first is at most the second
Conflict = frozenset[Inequality]

_SLACK = 1e-9
_MAX_PIVOTS = 8000  # about a second


class _NoProof(Exception):
    """A point satisfies every condition, or the search has given up."""


@dataclass(frozen=True)
class _Vertex:
    """Where the `tight` inequalities are equalities. Their multipliers `costs` prevent cycling."""

    tight: list[Inequality]
    inverse: NDArray[np.float64]
    point: NDArray[np.float64]  # with a last entry of one
    costs: NDArray[np.float64]


def is_impossible(
    forms: Sequence[Form], floors: Sequence[Inequality], conditions: Sequence[tuple[int, Sequence[int]]]
) -> bool:
    """True only if no point satisfies `floors` and `conditions`.

    `floors` are independent inequalities, one for each unknown. A condition is a form, and the forms of
    which at least one must reach it. Forms are given by their numbers.
    """
    signs = _implied_signs(forms, [*((low, [high]) for low, high in floors), *conditions])
    zero = len(forms)
    forms = [*forms, {}, *({unknown: -sign} for unknown, sign in signs)]
    try:
        _Search(forms, floors, [*conditions, *((k, [zero]) for k in range(zero + 1, len(forms)))]).run()
    except _NoProof:
        return False
    return True


def _implied_signs(
    forms: Sequence[Form], conditions: Sequence[tuple[int, Sequence[int]]]
) -> list[tuple[int, int]]:
    """Pairs (unknown, sign) whose product cannot be negative. Finding them first saves most of the search."""
    known = {(CONSTANT, 1)}

    def open_terms(form: Form, side: int) -> list[tuple[int, int]]:
        """The terms, as unknown and sign, that are not known to lie on this side of zero."""
        terms = ((key, 1 if value > 0 else -1) for key, value in form.items() if value)
        return [(key, sign) for key, sign in terms if (key, sign * side) not in known]

    while True:
        check()
        before, at_most_zero = len(known), [not open_terms(form, -1) for form in forms]
        for low, rivals in conditions:
            if len(rivals) == 1:
                own, rival = forms[low], forms[rivals[0]]
                form: Form = {key: own.get(key, 0) - rival.get(key, 0) for key in {*own, *rival}}
            elif all(at_most_zero[rival] for rival in rivals):
                form = forms[low]
            else:
                continue
            # The form is at most zero. So is a term, if none of the others can be negative.
            if len(unsure := open_terms(form, 1)) < 2:
                known.update((key, -sign) for key, sign in unsure or open_terms(form, -1))
        if len(known) == before:
            return sorted(known - {(CONSTANT, 1)})


class _Search:
    def __init__(
        self,
        forms: Sequence[Form],
        floors: Sequence[Inequality],
        conditions: Sequence[tuple[int, Sequence[int]]],
    ) -> None:
        self._forms, self._floors, self._pivots = forms, list(floors), 0
        self._table = np.zeros((len(forms), len(floors) + 1))
        for row, form in zip(self._table, forms, strict=True):
            row[list(form)] = [to_float(fmpq(coefficient)) for coefficient in form.values()]
        self._always = [*floors, *((form, rivals[0]) for form, rivals in conditions if len(rivals) == 1)]
        self._choices = [(form, rivals) for form, rivals in conditions if len(rivals) != 1]
        self._lows = np.array([form for form, _ in self._choices], int)
        self._rivals = np.array([rival for _, rivals in self._choices for rival in rivals], int)
        self._widths = np.array([len(rivals) for _, rivals in self._choices], int)
        self._failures = np.zeros(len(self._choices))  # a condition that closed branches is tried sooner
        self._learnt: dict[Inequality, list[Conflict]] = defaultdict(list)

    def run(self) -> None:
        rows = self._rows(self._floors)
        inverse, costs = (
            np.linalg.inv(rows[:, :-1]).astype(float),
            np.random.default_rng(0).uniform(1, 2, len(rows)),
        )
        self._refute(_Vertex(self._floors, inverse, np.r_[-inverse @ rows[:, -1], 1], costs), [])

    def _rows(self, inequalities: Sequence[Inequality]) -> NDArray[np.float64]:
        low, high = np.transpose(inequalities)
        return np.asarray(self._table[high] - self._table[low])

    def _refute(self, vertex: _Vertex, assumed: list[Inequality]) -> Conflict:
        """Some of the assumptions that cannot hold together with the conditions."""
        reached = self._satisfy(vertex, np.array(self._always + assumed))
        if not isinstance(reached, _Vertex):
            return reached.intersection(assumed)
        if not self._choices:
            raise _NoProof
        values = self._table @ reached.point
        highest = np.maximum.reduceat(values[self._rivals], np.cumsum(self._widths) - self._widths)
        broken = np.flatnonzero(values[self._lows] > highest + 10 * _SLACK * (1 + np.abs(highest)))
        if not len(broken):
            raise _NoProof
        number = broken[np.argmin(self._widths[broken] / (1 + self._failures[broken]))]
        (form, rivals), blamed = self._choices[number], set[Inequality]()
        for rival in sorted(rivals, key=lambda rival: -values[rival]):
            more = [*assumed, choice := (form, rival)]
            known = (conflict for conflict in self._learnt[choice] if conflict.issubset(more))
            conflict = next(known, None) or self._refute(reached, more)
            if choice not in conflict:  # so the other choices would fail in the same way
                return conflict
            blamed |= conflict - {choice}
        self._failures[number] += 1
        for inequality in blamed:
            self._learnt[inequality].append(frozenset(blamed))
        return frozenset(blamed)

    def _satisfy(self, vertex: _Vertex, inequalities: NDArray[np.int64]) -> _Vertex | Conflict:
        """Steps of the dual simplex method, to a vertex that satisfies the inequalities or to a conflict."""
        tight, inverse, point, costs = list(vertex.tight), vertex.inverse, vertex.point, vertex.costs
        while True:
            check()
            values = self._table @ point
            slacks = values[inequalities[:, 1]] - values[inequalities[:, 0]]
            if slacks[worst := slacks.argmin()] > -_SLACK * (1 + np.abs(point).max()):
                return _Vertex(tight, inverse, point, costs)
            self._pivots += 1
            if self._pivots > _MAX_PIVOTS:
                raise _NoProof
            low, high = inequalities[worst].tolist()
            shares = (self._table[high] - self._table[low])[:-1] @ inverse
            if not len(helping := np.flatnonzero(shares > _SLACK)):
                return self._checked([(low, high), *(tight[k] for k in np.flatnonzero(shares < -_SLACK))])
            leaving = helping[np.argmin(costs[helping] / shares[helping])]
            edge, ratio = inverse[:, leaving] / shares[leaving], costs[leaving] / shares[leaving]
            point = point - slacks[worst] * np.append(edge, 0)
            inverse, costs = inverse - np.outer(edge, shares), costs - ratio * shares
            tight[leaving], inverse[:, leaving], costs[leaving] = (low, high), edge, ratio

    def _checked(self, inequalities: list[Inequality]) -> Conflict:
        if not contradict([(self._forms[low], self._forms[high]) for low, high in inequalities]):
            raise _NoProof
        return frozenset(inequalities)


def contradict(inequalities: Sequence[tuple[Form, Form]]) -> bool:
    """Whether the one combination of the inequalities low ≤ high that cancels every unknown is false."""
    unknowns = sorted({key for pair in inequalities for form in pair for key in form} - {CONSTANT})
    *slopes, constants = (
        [high.get(key, 0) - low.get(key, 0) for low, high in inequalities] for key in (*unknowns, CONSTANT)
    )
    matrix = fmpq_mat(len(slopes), len(inequalities), [entry for row in slopes for entry in row])
    kernel, nullity = matrix.numer_denom()[0].nullspace()
    multiples = [kernel[k, 0] for k in range(len(inequalities))]
    multiples = multiples if max(multiples) > 0 else [-multiple for multiple in multiples]
    total = sum(multiple * constant for multiple, constant in zip(multiples, constants, strict=True))
    return bool(nullity == 1 and min(multiples) >= 0 and total < 0)
