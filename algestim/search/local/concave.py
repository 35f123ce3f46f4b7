"""Newton's method for a concave function, whose owner solves for each step and decides when to stop.

`ascent.py` climbs any likelihood from many starts at once, in a kernel. A concave one needs a single start,
may have thousands of parameters, and shows in its steps whether it has a maximum at all.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeVar

from algestim.data.arrays import Floats
from algestim.runtime.deadline import check, checked

_MOST_STEPS = 1000  # on the way to infinity, a step may gain only a factor of e
_LEAST_SHARE = 1e-60  # of a step; where the function is exponential, the first can be far too long
_ENOUGH = 0.1  # of the rise that the gradient promises


class Iterate(ABC):
    """The function at one point. A point that is only tried is asked for nothing but its `value`."""

    point: Floats
    value: float  # minus infinity or NaN outside the domain

    @property
    @abstractmethod
    def step(self) -> Floats:
        """Newton's, from the point."""

    @property
    @abstractmethod
    def gain(self) -> float:
        """The gradient times the step: the square of Newton's decrement."""

    @property
    @abstractmethod
    def rounding(self) -> float:
        """A fall in the value that rounding could explain."""


Own = TypeVar("Own", bound=Iterate)


def newton_iterates(at: Callable[[Floats], Own], start: Floats) -> Iterator[Own]:
    """The start and each further point, until no share of a step rises."""
    here = at(start)
    for _ in checked(range(_MOST_STEPS)):
        yield here
        share = 1.0
        while not (there := at(here.point + share * here.step)).value > (
            here.value + _ENOUGH * share * here.gain - here.rounding
        ):
            check()
            share /= 2
            if share < _LEAST_SHARE or not share * here.gain > max(here.rounding, math.ulp(here.value)):
                return
        here = there
