"""What a model states for a search of its real region: the function to climb, and bounds on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats

MOST_CHARTED = 300  # coordinates of a chart; with more, Newton steps are too dear for profile intervals


class Derivatives(NamedTuple):
    """The log-likelihood at several points. Outside its domain the value is NaN or minus infinity."""

    values: Floats  # (points,)
    gradients: Floats  # (points, coordinates)
    # (points, coordinates, coordinates): minus the Hessian, or a stand-in such as the Fisher information.
    curvatures: Floats


class Objective(ABC):
    """A log-likelihood, with every constant, on a box in whatever coordinates suit the search.

    Parameters that have a closed form may be profiled out. Points are the rows of an array, and the result
    for one row must not depend on the others. An objective is pickled when it is sent to an executor.
    """

    # The box. A finite side belongs to the parameter space wherever the log-likelihood is finite on it.
    lower: Floats
    upper: Floats
    cost: float  # about how many nanoseconds `derivatives` takes for one point, from the problem's size
    approach_cost = 0.0  # the same for `approach`
    meeting = 0.0  # starts that `approach` brings this close in every coordinate share one climb
    noise = 1e-11  # the absolute error of a value, beyond its last digits
    start_count = 100  # random starts by default; more where good modes are known to be narrow
    softer: tuple[Objective, ...] = ()  # easier forms that lead up to a stiff barrier, for profiles

    @abstractmethod
    def derivatives(self, points: Floats) -> Derivatives:
        """The log-likelihood and its derivatives."""

    @abstractmethod
    def params(self, points: Floats) -> Floats:
        """The model's parameters, a row for each point. Points that a symmetry relates give the same row."""

    @abstractmethod
    def starts(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent random points to climb from."""

    def guesses(self) -> Floats:
        """Points to climb from that the data suggest, such as a moment estimate."""
        return np.zeros((0, len(self.lower)))

    def approach(self, points: Floats) -> Floats:
        """Cheap steps uphill before Newton's method, such as those of EM."""
        return points

    def face(self, point: Floats) -> str:
        """The piece of the boundary that a point lies on, such as "tau2 = 0"; empty in the interior."""
        return "a side of the region" if ((point == self.lower) | (point == self.upper)).any() else ""


class Peak(NamedTuple):
    """What is proved about a mode that a local search has reached."""

    point: Floats
    lowest: float  # the log-likelihood at `point` is at least this
    # Where a local test passed: a neighbourhood of `point`, in the bounder's own form, an upper bound on the
    # log-likelihood in it, and whether it is proved to hold a single maximum.
    basin: Floats | None = None
    highest: float = np.inf
    is_unique: bool = True


class CellBounds(NamedTuple):
    cells: Floats  # as given, or shrunk, or with notes for `split`
    # Proven, with rounding. Minus infinity for a cell that holds no global maximum, or lies in a basin.
    upper: Floats
    centres: Floats  # a point of the objective for each cell
    heights: Floats  # the log-likelihood there, in floats; NaN outside the region


class Bounder(ABC):
    """Proven upper bounds on an objective over cells, such as boxes or cones. A cell is a row of floats."""

    cost: float  # about how many nanoseconds `bound` takes for one cell, from the problem's size
    round_cost = 5e4  # the same for one call of `split` and `bound`, however few the cells
    cell_name = "boxes"
    fewest_cells = 0  # that a proof takes; an `effort` that cannot pay for them is not spent on bounds

    @abstractmethod
    def cover(self, floor: float) -> Floats | None:
        """Cells that hold every point whose log-likelihood is at least `floor`; None if none are known."""

    @abstractmethod
    def bound(self, cells: Floats, floor: float, peaks: Sequence[Peak]) -> CellBounds:
        """Bound each cell. A bound need hold only for points whose log-likelihood is at least `floor`."""

    @abstractmethod
    def split(self, cells: Floats) -> Floats | None:
        """Smaller cells that cover these; None if no splitting can close one of them."""

    @abstractmethod
    def peak(self, point: Floats) -> Peak:
        """Enclose the log-likelihood at a mode."""
