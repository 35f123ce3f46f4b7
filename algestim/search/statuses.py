"""What a fit can find, and how sure it can be."""

from enum import Enum, StrEnum


class Outcome(Enum):
    """Where the likelihood is highest."""

    INTERIOR = "the maximum lies inside the parameter space"
    BOUNDARY = "the maximum lies on the boundary of the parameter space"
    NO_MAXIMUM = "the likelihood has no maximum"
    NOT_IDENTIFIED = "the data do not determine the parameters"

    @property
    def explanation(self) -> str:
        return self.value


class Optimality(Enum):
    """How far it is established that no parameter, boundary and infinity included, does better."""

    PROVED = "the result is global, by proof"
    NUMERICAL = "the result is global, on numerical evidence"
    UNKNOWN = "a higher likelihood has not been ruled out"

    @property
    def explanation(self) -> str:
        return self.value


class Kind(StrEnum):
    """The shape of the likelihood at a critical point, from its second derivatives."""

    MAXIMUM = "maximum"
    SADDLE = "saddle"
    MINIMUM = "minimum"
    DEGENERATE = "degenerate"
