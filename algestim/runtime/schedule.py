"""Share work among methods that can be paused, under a budget that doubles.

Nobody knows beforehand which method will settle a problem. Each gets a fixed share of the budget, so the
whole costs at most a constant factor more than the best one alone.

Work is counted and never timed, so that no result depends on a clock. It has one unit, which `price` defines.
A *price* is the work of one step, and is stated beside the code of that step. A *budget* is the work that a
method may spend: one of those below, or a share of one, times the option `effort`. A few uses leave
`effort` out: those that choose between methods with equal results, and those whose result a model keeps.
"""

import math
from collections.abc import Generator, Mapping
from typing import Any, Protocol, TypeVar

from algestim.runtime.deadline import check
from algestim.runtime.work import Work

Result = TypeVar("Result")
Paced = Generator[float, None, Result]  # yields the price of its next piece, and is then resumed or dropped

FIRST_BUDGET = 0.008  # too little to notice, even beside the quickest solve
BRIEF_BUDGET = 0.05  # to check a result that is very likely right, or to try a shortcut
SHORT_BUDGET = 1.0  # to look for a better result, or for a stronger guarantee
MEDIUM_BUDGET = 3.0  # for work without which a result is in doubt, or lacks a part
LONG_BUDGET = 30.0  # for work without which there is no result
LAST_BUDGET = 120.0  # before a search for roots gives up

PIECE = 0.1  # of work that cannot be interrupted; more would delay a time limit or Ctrl-C

_PRODUCTS_PER_CALL = 2500


def price(products: float = 0, calls: float = 0, nanoseconds: float = 0) -> float:
    """The work of so many products of words in compiled code, and so many calls from Python into it.

    The unit is a million calls, which is about a second of one core. `nanoseconds` takes the `cost` that a
    model's `Objective` or `Bounder` states.
    """
    return (calls + products / _PRODUCTS_PER_CALL) / 1e6 + nanoseconds / 1e9


class OverBudgetError(Exception):
    """The computation would cost more than it was allowed."""


class Budget:
    """What is left to a computation that cannot be paused, and is dropped if it costs too much."""

    def __init__(self, allowance: float) -> None:
        self.left = allowance

    def spend(self, amount: float) -> None:
        """Pay for the next step. This is also where the user's time limit is checked."""
        check()
        self.left -= amount
        if self.left < 0:
            raise OverBudgetError


class Resumable(Protocol):
    def step(self, allowance: float, work: Work) -> bool:
        """Do the next piece if `allowance` permits, counting the pieces so far. False if none was done."""


Taker = TypeVar("Taker", bound=Resumable)


class Method:
    """A paced computation, with what it has spent."""

    def __init__(self, pieces: Paced[Any]) -> None:
        self._pieces, self._price, self.spent = pieces, 0.0, 0.0

    @property
    def is_done(self) -> bool:
        return self._price == math.inf

    def step(self, allowance: float, work: Work) -> bool:
        """Do the next piece, if there is one and all pieces so far then cost at most `allowance`."""
        if self.is_done or self.spent + self._price > allowance:
            return False
        work.remaining()
        self.spent += self._price
        self._price = next(self._pieces, math.inf)
        return True

    def advance(self, allowance: float, work: Work) -> None:
        while self.step(allowance, work):
            pass


class Schedule:
    def __init__(self, work: Work) -> None:
        self._work, self._budget = work, FIRST_BUDGET / 8

    def step(self, shares: Mapping[Taker, float], last_budget: float) -> bool:
        """Do one piece of the first method whose share covers it. While there is none, the budget doubles.

        Returns False if even `last_budget` covers no piece.
        """
        while True:
            budget = min(self._budget, last_budget)
            for method, share in shares.items():
                if method.step(share * budget, self._work):
                    return True
            if budget == last_budget:
                return False
            self._budget *= 2
