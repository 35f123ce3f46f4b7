"""A limit on exact algebra, whose cost cannot be foreseen."""

from algestim.runtime.deadline import check


class OverBudgetError(Exception):
    """The computation would cost more than it was allowed."""


class Budget:
    """Seconds are counted by a model of each step's cost, so that no result depends on a clock."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def spend(self, seconds: float) -> None:
        """Pay for the next step. This is also where the user's time limit is checked."""
        check()
        self.seconds -= seconds
        if self.seconds < 0:
            raise OverBudgetError
