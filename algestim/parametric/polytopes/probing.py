"""A polytope from an optimisation oracle, by probing along facet normals (the iB4e method of Huggins).

The oracle may break ties in any way: answers that turn out not to be vertices are dropped at the end.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypedDict

from algestim.parametric.exact import Vector, check_known, dot, negated, primitive
from algestim.parametric.polytopes.cone import Cone, read_cone
from algestim.parametric.polytopes.hull import Facet, Hull
from algestim.parametric.polytopes.polytope import Polytope
from algestim.roots.options import whole_number
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

MAX_FACETS = 100_000
# With this many features, a hull of points in arbitrary order passes through far more facets than it ends
# with. Inserting every point in lexicographic order, where they can be listed, is then ten times faster.
MANY_FEATURES = 9


class Answer(NamedTuple):
    """A best point, and a function that gives its witness when someone asks."""

    point: Vector
    witness: Callable[[], Any]


Oracle = Callable[[Sequence[Vector], Work], Iterable[Answer]]


class PolytopeOptions(TypedDict, total=False):
    workers: int | None
    timeout: float | None
    progress: bool | None
    max_facets: int


def probe(
    oracle: Oracle,
    features: tuple[str, ...],
    cone: Any,
    batch: int,
    known: Iterable[Answer],
    options: PolytopeOptions,
) -> Polytope:
    """The hull of all answers to weights in `cone` (None: all weights), asking `batch` at a time.

    Points that are `known` beforehand go in first.
    """
    check_known(options, PolytopeOptions.__annotations__, "option")
    settings: dict[str, Any] = {**options}
    max_facets = whole_number("max_facets", settings.pop("max_facets", MAX_FACETS), 1)
    admissible = None if cone is None else read_cone(cone, features)
    with Work(**settings) as work:
        search = _Search(oracle, len(features), work, max_facets)
        search.begin(admissible, known)
        search.confirm_equations()
        search.confirm_facets(batch)
        return Polytope.from_hull(search.hull, features, search.witnesses, admissible, search.queries)


class _Search:
    def __init__(self, oracle: Oracle, width: int, work: Work, max_facets: int) -> None:
        self.hull = Hull(width + 1)
        self.witnesses: dict[Vector, Callable[[], Any]] = {}
        self.queries = 0
        self._oracle = oracle
        self._width = width
        self._work = work
        self._max_facets = max_facets
        self._waiting: deque[Facet] = deque()
        self._confirmed = 0

    def begin(self, cone: Cone | None, known: Iterable[Answer]) -> None:
        weights = (1,) * self._width if cone is None else tuple(cone.interior.tolist())
        first, *others = sorted(known, key=lambda answer: answer.point) or self._ask([weights])
        self._insert(first)
        for ray in [] if cone is None else cone.inequalities.tolist():
            self.hull.insert((0, *ray))
        for answer in others:
            self._insert(answer)
            self._waiting.clear()
        self._waiting = deque(self.hull.facets.values())

    def confirm_equations(self) -> None:
        """Probe both sides of each equation. One that holds is left unchanged by later insertions."""
        settled: set[Vector] = set()
        while equation := next((form for form in self.hull.equations if form not in settled), None):
            answers = self._ask([primitive(equation[1:]), primitive(negated(equation[1:]))])
            if not any(dot(equation, (1, *answer.point)) for answer in answers):
                settled.add(equation)
            for answer in answers:
                self._insert(answer)

    def confirm_facets(self, batch: int) -> None:
        while facets := self._next_facets(batch):
            answers = self._ask([primitive(negated(facet.form[1:])) for facet in facets])
            for facet, answer in zip(facets, answers, strict=True):
                if dot(facet.form, (1, *answer.point)) == 0:
                    self._confirmed += 1
                else:
                    self._insert(answer)

    def _next_facets(self, count: int) -> list[Facet]:
        facets: list[Facet] = []
        while self._waiting and len(facets) < count:
            facet = self._waiting.popleft()
            if self.hull.holds(facet) and any(facet.form[1:]):  # the face at infinity has no normal
                facets.append(facet)
        return facets

    def _ask(self, weights: Sequence[Vector]) -> list[Answer]:
        self._work.report("Confirming facets", self._confirmed, len(self.hull.facets))
        self.queries += len(weights)
        return list(self._oracle(weights, self._work))

    def _insert(self, answer: Answer) -> None:
        if answer.point in self.witnesses:
            return
        self._work.report("Confirming facets", self._confirmed, len(self.hull.facets))
        self.witnesses[answer.point] = answer.witness
        self._waiting += self.hull.insert((1, *answer.point)) or []
        if len(self.hull.facets) > self._max_facets:
            dimension = self._width - len(self.hull.equations)
            raise InputError(
                f"The hull, of dimension {dimension}, has grown past {self._max_facets:,} facets. "
                "Tie or leave out features, or raise max_facets."
            )
