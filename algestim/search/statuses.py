"""What a fit can find, and how sure it can be."""

from enum import Enum, StrEnum


class Outcome(Enum):
    """Where the likelihood is highest. With NO_MAXIMUM and NOT_IDENTIFIED there is no estimate.

    >>> Outcome.BOUNDARY.value
    'the maximum lies on the boundary of the parameter space'
    """

    INTERIOR = "the maximum lies inside the parameter space"
    BOUNDARY = "the maximum lies on the boundary of the parameter space"
    NO_MAXIMUM = "the likelihood has no maximum"
    NOT_IDENTIFIED = "the data do not determine the parameters"

    @property
    def explanation(self) -> str:
        return self.value


class Optimality(Enum):
    """How far it is established that no parameter does better, the boundary and infinity included.

    >>> Optimality.UNKNOWN.value
    'a higher likelihood has not been ruled out'
    """

    PROVED = "the result is global, by proof"
    NUMERICAL = "the result is global, on numerical evidence"
    UNKNOWN = "a higher likelihood has not been ruled out"

    @property
    def explanation(self) -> str:
        return self.value


class Kind(StrEnum):
    """The shape of the likelihood at a critical point, in the column `kind` of `Fit.critical_points`.

    A point is degenerate if second derivatives cannot tell, and nothing else shows it to be a maximum.

    >>> Kind.SADDLE == "saddle"
    True
    """

    MAXIMUM = "maximum"
    SADDLE = "saddle"
    MINIMUM = "minimum"
    DEGENERATE = "degenerate"
