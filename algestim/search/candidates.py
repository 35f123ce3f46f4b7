"""What a model hands to `Fit`: the points that could be its maximum, and how sure that list is."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from algestim.data.arrays import Floats
from algestim.roots.evidence import Completeness
from algestim.search.evidence import Ceiling, Finding, Rigour, Step, rigour_of
from algestim.search.information import Information
from algestim.search.statuses import Kind, Outcome

if TYPE_CHECKING:
    from algestim.roots.result import Roots

Bounds = tuple[float, float]
Value = TypeVar("Value")

UNDECIDED: Bounds = (-math.inf, math.inf)
EXCLUDED: Bounds = (-math.inf, -math.inf)


@dataclass(frozen=True, eq=False, slots=True)
class Candidate:
    """A real critical point, or the best point of a piece of the boundary."""

    params: Floats
    loglik: float  # NaN where it is not defined
    admissible: bool = True
    # Empty in the interior; otherwise the piece of the boundary, such as "var_between = 0".
    face: str = ""
    # None leaves it to the information. On a face, MAXIMUM must mean a mode of the whole region.
    kind: Kind | Callable[[], Kind] | None = None
    # None leaves it to `Model.information`.
    information: Callable[[], Information] | None = None
    # Rigorous bounds on the exact point's log-likelihood (see `enclose`). None rules out a proof.
    bounds: Callable[[], Bounds] | None = None
    # An image of another candidate under a symmetry of the model: listed, but neither a rival nor a tie.
    mirror: bool = False
    reached: int | None = None  # by how many random starts, if they were counted

    def enclosure(self) -> Bounds:
        return self.bounds() if self.bounds else UNDECIDED


@dataclass(frozen=True, eq=False, slots=True)
class Search:
    """`findings` argue that the global maximum is a candidate or, with a `failure`, that there is none.

    A search makes no claim itself: `search/optimality.py` weighs what it has found.
    """

    candidates: Sequence[Candidate]
    findings: Sequence[Finding]
    # A theorem, such as concavity, shows the best candidate to be global: no intervals are compared.
    unrivalled: bool = False
    # The best candidate and its ties, if the search compares more finely than floats can.
    leaders: Sequence[Candidate] = ()
    # The complex critical points, if the search has found them.
    roots: Callable[[], Roots] | None = None
    certified_roots: int = 0  # how many of those passed the interval test
    # The number of complex critical points with multiplicity, if it is known without finding them.
    degree: int | None = None
    # A fuller search for the table of critical points, if this one left out points that cannot win.
    survey: Callable[[], Search] | None = None
    survey_is_long: bool = False  # then a summary leaves it out
    # Which critical points the candidates include, if not all the real ones: "with var_between ≥ 0".
    scope: str = ""
    failure: Outcome | None = None
    supremum: float = math.nan
    # With a failure: along which the likelihood keeps rising, or is constant.
    direction: Mapping[str, float] | None = None
    dimension: int | None = None  # of a set of maxima that is not isolated, if the search knows it
    # A proven bound on the log-likelihood, which may be worked out on first use.
    ceiling: Callable[[], Ceiling | None] | None = None

    @property
    def rigour(self) -> Rigour:
        return rigour_of(self.findings)

    @property
    def best(self) -> Candidate | None:
        """The highest admissible candidate."""
        admissible = (point for point in self.candidates if point.admissible and not point.mirror)
        return max(admissible, key=lambda point: point.loglik, default=None)

    @property
    def is_proved(self) -> bool:
        """Whether a further search is needless, since an argument or a tight ceiling covers the region."""
        if self.rigour is Rigour.PROOF:
            return True
        ceiling = self.ceiling() if self.ceiling else None
        return ceiling is not None and ceiling.is_tight

    @property
    def reason(self) -> str:
        return " ".join(map(str, self.findings))


class Once(Generic[Value]):
    """A value that is worked out on first use, and then kept. It can be pickled."""

    __slots__ = ("_arguments", "_compute", "_value")  # `fit_many` makes one for each data set
    _value: Value

    def __init__(self, compute: Callable[..., Value], *arguments: object) -> None:
        self._compute, self._arguments = compute, arguments

    def __call__(self) -> Value:
        if not hasattr(self, "_value"):
            self._value = self._compute(*self._arguments)
        return self._value


def known(value: Value) -> Callable[[], Value]:
    """For a field that may be worked out on first use, when it is known already. It can be pickled."""
    return partial(_identity, value)


def _identity(value: Value) -> Value:
    return value


def no_maximum(
    cause: str,
    *,
    supremum: float = math.inf,
    direction: Mapping[str, float] | None = None,
    rigour: Rigour = Rigour.FLOATING_POINT,
) -> Search:
    return Search(
        (), [Step(rigour, cause)], failure=Outcome.NO_MAXIMUM, supremum=supremum, direction=direction
    )


def not_identified(
    cause: str,
    *,
    supremum: float = math.nan,
    direction: Mapping[str, float] | None = None,
    dimension: int | None = None,
    rigour: Rigour = Rigour.FLOATING_POINT,
) -> Search:
    return Search(
        (),
        [Step(rigour, cause)],
        failure=Outcome.NOT_IDENTIFIED,
        supremum=supremum,
        direction=direction,
        dimension=dimension,
    )


def coverage_by(completeness: Completeness) -> Step:
    """What a list of roots shows, once the model has ruled out its boundary and infinity."""
    if completeness is Completeness.PROVED:
        return Step(Rigour.PROOF, "Every critical point is certified, and none is missing.")
    if completeness is Completeness.NUMERICAL:
        return Step(
            Rigour.FLOATING_POINT,
            "Numerical evidence, but no proof, shows that no critical point is missing.",
        )
    return Step(Rigour.GAP, "Critical points may be missing.")


def enclose(loglik: Any, margins: Sequence[Any] = ()) -> Bounds:
    """Bounds from flint balls: the log-likelihood, and numbers that are positive at admissible points."""
    if any(margin <= 0 for margin in margins):
        return EXCLUDED
    if not loglik.is_finite():
        return UNDECIDED
    upper = math.nextafter(float(loglik.upper()), math.inf)
    if not all(margin > 0 for margin in margins):
        return -math.inf, upper
    return math.nextafter(float(loglik.lower()), -math.inf), upper
