"""Weigh the critical points of every face against the open edges and infinity.

If ℓ has a maximum, it is a critical point of a face (`faces.py`), and `critical.py` finds them all. It has
one if ℓ is lower towards infinity and every pole (`coercivity.py`, `limits.py`) and on every open edge.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from algestim.algebra.polynomial import ring
from algestim.data.arrays import Floats
from algestim.roots.exact.values import BITS
from algestim.roots.options import is_native
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work
from algestim.search.algebraic.coercivity import falls_everywhere
from algestim.search.algebraic.concave import concave_maximum, is_large_and_concave
from algestim.search.algebraic.critical import critical_points, level_samples
from algestim.search.algebraic.faces import Face
from algestim.search.algebraic.failures import above_critical_points, along_line, on_open_edge, on_ridge
from algestim.search.algebraic.form.charts import Chart, exact
from algestim.search.algebraic.form.problem import Problem
from algestim.search.algebraic.limits import Limit, open_ends
from algestim.search.algebraic.lines import idle_direction, unbounded_line
from algestim.search.algebraic.local_search import points_around, starts_and_ends, summits
from algestim.search.algebraic.modes import kind_of
from algestim.search.algebraic.points import Locator, Point, Setting
from algestim.search.algebraic.shape import Jets, midpoints
from algestim.search.candidates import Search, known, no_maximum
from algestim.search.evidence import Rigour, Step, rigour_of
from algestim.search.statuses import Kind
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_SLACK = 1e-9  # of 1 + |height|: what a height found by local search may be off by
_NEARLY = 1e-3  # of 1 + |height|: how close local search comes to a limit on an open edge
_TIE = 1e-13  # of 1 + |height|, between points that intervals do not tell apart
_EMPTY = (
    "No parameters satisfy the conditions and give every logarithm a positive argument. Check the "
    "conditions for a contradiction, and the signs inside the logarithms."
)
_FOUND = {
    Rigour.PROOF: "Every critical point of every face is certified, and none is missing.",
    Rigour.FLOATING_POINT: "The critical points of some face were counted numerically, with none lost.",
    Rigour.GAP: "Critical points may be missing.",
}
_FALLS = Step(Rigour.PROOF, "The likelihood is lower towards infinity and every pole.")
_MAY_RISE = Step(
    Rigour.GAP,
    "The likelihood may be higher at infinity or along an open edge. Local searches found no higher point; "
    "bounds on the parameters would settle it.",
)
_LEVEL_CURVE = Step(
    Rigour.FLOATING_POINT, "A curve of critical points is as high as the best point, to rounding."
)
_HIGHER_CURVE = Step(Rigour.GAP, "A curve of critical points is higher, and may pass through the region.")
_LEVEL_LIMIT = Step(
    Rigour.FLOATING_POINT, "A limit outside the region is as high as the best point, to rounding."
)
_HIGHER_LIMIT = Step(
    Rigour.GAP, "A singular point of an open edge is higher, and the region may approach it."
)
_is_mode = known(Kind.MAXIMUM)


class EmptyRegionError(InputError):
    """No point satisfies the conditions."""


def search_region(setting: Setting, options: SolverOptions, work: Work) -> Search:
    problem = setting.reduced
    if problem is None or any(not rule.powers for rule in problem.rules) or not setting.region.components:
        raise EmptyRegionError(_EMPTY)
    if direction := idle_direction(problem):
        return _search_across(setting, direction, options, work)
    if is_native(options) and is_large_and_concave(problem) and (found := concave_maximum(problem)):
        point = Locator(setting, found.chart)(found.coordinates)
        rigour = Rigour.PROOF if found.proved and point.sure else Rigour.FLOATING_POINT
        if point.admissible:
            reason = "The likelihood is concave on a convex region, so its local maximum is the global one."
            return Search(
                [point.candidate(_is_mode)], [Step(rigour, reason)], unrivalled=True, scope="in the region"
            )
        if point.is_limit:
            return on_open_edge(point, rigour)
    survey = _Survey(setting, problem, options, work)
    survey.visit_faces()
    return survey.verdict()


@dataclass
class _Survey:
    setting: Setting
    problem: Problem  # the reduced one
    options: SolverOptions
    work: Work
    points: list[Point] = field(default_factory=list)
    real_zeros: list[Floats] = field(default_factory=list)  # admissible or not, in the reduced coordinates
    unsettled: list[Face] = field(default_factory=list)  # with curves of critical points, or lost paths
    curve_heights: list[tuple[arb, Face]] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)  # of the argument that the maximum is among the points
    degree: int = 0

    @property
    def rigour(self) -> Rigour:
        return rigour_of(self.steps)

    def visit_faces(self) -> None:
        faces, rigour = self.setting.region.faces, Rigour.PROOF
        # Small faces come first: there the walls through a point are known exactly, and not from balls.
        for done, face in enumerate(faces):
            self.work.report("Solving faces", done, len(faces))
            zeros = critical_points(face, self.options, self.work)
            if zeros.has_gaps or zeros.is_unproved:
                rigour = min(rigour, Rigour.GAP if zeros.has_gaps else Rigour.FLOATING_POINT)
            self.degree += zeros.count if face.is_interior else 0
            self.curve_heights += [(face.problem.loglik(point), face) for point in zeros.curves]
            if zeros.curves or zeros.has_gaps:
                self.unsettled.append(face)
            locate = Locator(self.setting, face.chart, self.setting.vanishing(face))
            earlier = len(self.points)
            for coordinates in zeros.real:
                self._add(locate(coordinates, is_critical=face.is_interior), earlier)
        self.steps.append(Step(rigour, _FOUND[rigour]))

    def _add(self, point: Point, earlier: int) -> None:
        """A point can be critical on several faces; the first `earlier` points are those of other faces."""
        self.real_zeros.append(midpoints(point.reduced))
        if point.sure and not (point.is_critical or point.admissible or point.is_limit):
            return
        for place, twin in enumerate(self.points[:earlier]):
            if point.coincides(twin):
                kept = point if point.sure and not twin.sure else twin
                self.points[place] = replace(kept, is_critical=point.is_critical or twin.is_critical)
                return
        self.points.append(point)

    @cached_property
    def _searches(self) -> tuple[Floats, Floats]:
        """Where local searches start, and where they end, highest first."""
        return starts_and_ends(self.setting.region, self.options.get("seed", 0))

    @cached_property
    def _falls(self) -> bool:
        """Whether ℓ falls to −∞ at infinity and at the poles, but for the `open_ends` of one unknown."""
        if self.problem.size < 2 or falls_everywhere(self.problem):
            return True
        # A component's own equations may show what the written ones hide.
        return bool(self.problem.constraints) and all(
            face.is_finite or falls_everywhere(face.problem.with_constraints(face.curved))
            for face in self.setting.region.components
        )

    @working_bits(BITS)
    def verdict(self) -> Search:
        ends = open_ends(self.problem) if self.problem.size == 1 else []
        if unbounded := next((end for end in ends if end.value is None), None):
            return along_line(self.setting, Chart.identity(1), unbounded, Rigour.PROOF)
        if not self._falls and (line := self._unbounded_line()):
            return along_line(self.setting, *line, Rigour.PROOF)
        ridges = self._follow_curves()
        attained = [point for point in self.points if point.admissible] + [point for point, _ in ridges]
        top = max((point.height for point in attained), key=arb.mid, default=arb(-math.inf))
        limits = [(end.value, end) for end in ends] + self._limits_on_edges(top)
        self._weigh_curves(max([top, *(height for height, _ in limits)], key=arb.mid))
        # A ridge is known in floats, so a limit at its end may seem a little higher.
        to_beat = max([top, *(point.height + _slack(point.height) for point, _ in ridges)], key=arb.mid)
        if limits and (failure := self._weigh_limits(limits, to_beat)):
            return failure
        if (not self._falls or self.rigour is Rigour.GAP) and (higher := self._higher_than(top)):
            if self._falls and not limits:  # a maximum exists, so it is among the missing roots
                reason, scope = "The estimate comes from a local search.", "near a local search"
                return Search(
                    [higher.candidate(_is_mode)], [Step(Rigour.GAP, reason), *self.steps], scope=scope
                )
            origin = next((point.params for point in self.points if point.admissible), 0 * higher.params)
            return above_critical_points(higher, origin, min(self.rigour, Rigour.FLOATING_POINT))
        self.steps.append(_FALLS if self._falls else _MAY_RISE)
        if not attained:
            if self.rigour is not Rigour.GAP:
                raise EmptyRegionError(_EMPTY)
            cause = "No admissible point was found at all. Check the conditions."
            return no_maximum(cause, supremum=math.nan, rigour=Rigour.GAP)
        if highest := [ridge for ridge in ridges if ridge[0].height > top - _slack(top)]:
            point, tangent = min(highest, key=lambda ridge: np.abs(ridge[0].params).max())
            rigour = min(self.rigour, Rigour.FLOATING_POINT)
            return on_ridge(self.setting, point.params, float(point.loglik), tangent, rigour)
        return self._listing()

    def _unbounded_line(self) -> tuple[Chart, Limit] | None:
        """First through the whole region. Then within its flat faces, if they are lines or all there is."""
        starts, climbed = self._searches
        anchors = np.r_[climbed[:1], climbed[-1:], starts]
        if found := unbounded_line(self.problem, anchors):
            return found
        is_thin = self._higher_than(arb(-math.inf)) is None  # as for −x² ≥ 0
        for face in self.setting.region.faces:
            is_worthwhile = face.dimension == 1 or (is_thin and 0 < face.dimension < self.problem.size)
            if face.curved or not is_worthwhile:
                continue
            if found := unbounded_line(face.problem, face.chart.locate(anchors)):
                return face.chart.then(found[0]), found[1]
        return None

    def _weigh_curves(self, best: arb) -> None:
        """ℓ is constant on a curve of critical points. `best` is the height of the best point or limit."""
        lower, upper = best - _slack(best), best + _slack(best)
        rivals = [(height, face) for height, face in self.curve_heights if not height < lower]
        if heights := [height for height, face in rivals if not (self._falls and self._adds_nothing(face))]:
            self.steps.append(_LEVEL_CURVE if all(height < upper for height in heights) else _HIGHER_CURVE)

    def _limits_on_edges(self, top: arb) -> list[tuple[arb, Point | Limit]]:
        limits = [point for point in self.points if point.is_limit]
        approached = [point for point in limits if point.height < top or self._is_approached(point)]
        if len(approached) < len(limits):
            self.steps.append(_HIGHER_LIMIT)
        return [(point.height, point) for point in approached]

    def _weigh_limits(self, limits: Sequence[tuple[arb, Point | Limit]], top: arb) -> Search | None:
        """The failure, if a limit outside the region is higher than every point in it."""
        height, limit = max(limits, key=lambda pair: pair[0].mid())
        if height > top and (self._falls or not self._higher_than(height)):
            if isinstance(limit, Limit):
                return along_line(self.setting, Chart.identity(1), limit, self.rigour)
            if self._falls:
                return on_open_edge(limit, self.rigour)
            # A maximum would be among the points, so there is none; but infinity may hold the supremum.
            return replace(on_open_edge(limit, self.rigour), supremum=math.nan)
        if not height < top:
            self.steps.append(_LEVEL_LIMIT)
        return None

    @property
    def _effort(self) -> float:
        return self.options.get("effort", 1)

    def _listing(self) -> Search:
        leaders = _leaders(self.points)
        others = np.reshape(self.real_zeros, (len(self.real_zeros), self.problem.size))
        modes = leaders if self.rigour is not Rigour.GAP else []
        listed = {
            point: point.candidate(
                _is_mode if point in modes else partial(kind_of, point, others, self._effort)
            )
            for point in self.points
            if not (point.is_limit and point.edges)
        }
        best = [listed[point] for point in leaders]
        return Search(list(listed.values()), self.steps, degree=self.degree, leaders=best)

    def _follow_curves(self) -> list[tuple[Point, Floats]]:
        """Real points on curves of critical points, with their tangents. Missed isolated ones are kept."""
        ridges = []
        for face, points in self._level_points.items():
            for point in points:
                if point.admissible and all(face.holds(self.setting.factors[f]) for f in point.walls):
                    tangent = Jets.of(face.equations, point.reduced).tangents()[:, 0]
                    ridges.append((point, self.setting.chart.affine[0] @ tangent))
        for face in self.unsettled:
            for summit in summits(self.setting, face, np.vstack(self._searches)):
                if summit.ridge is not None:
                    ridges.append((summit.point, summit.ridge))
                elif not any(map(summit.point.is_near, self.points)):
                    self.points.append(replace(summit.point, sure=False))
        return ridges

    @cached_property
    def _level_points(self) -> dict[Face, list[Point]]:
        """The `level_samples` of each face on which ℓ is constant."""
        found = {}
        for face in {face: None for _, face in self.curve_heights} if self.problem.size > 1 else ():
            if (samples := level_samples(face, self._effort)) is not None and not samples.curves:
                locate = Locator(self.setting, face.chart, self.setting.vanishing(face))
                found[face] = list(map(locate, samples.real))
        return found

    def _adds_nothing(self, face: Face) -> bool:
        """Whether ℓ is constant on a face, and each piece of it in the region ends on smaller faces.

        The points of those are listed, at the same height. Redundant inequalities give such faces.
        """
        return face in self._level_points and all(
            point.sure and not (point.admissible or point.is_limit) for point in self._level_points[face]
        )

    def _is_approached(self, point: Point) -> bool:
        """A singular point of an open edge may lie apart from the region, so a point near it is sought."""
        if point.is_smooth:
            return True
        locate = Locator(self.setting, Chart.identity(self.problem.size))
        if any(locate(exact(near)).admissible for near in points_around(point.reduced)):
            return True
        return self._higher_than(point.height - _NEARLY * (1 + abs(point.height))) is not None

    def _higher_than(self, height: arb) -> Point | None:
        """An admissible point above `height`, confirmed in exact arithmetic."""
        problem, held = self.setting.problem, self.problem.equalities
        zeros = {f for rule in problem.equalities for f, _ in rule.powers} - problem.barriers
        locate = Locator(self.setting, Chart.identity(self.problem.size), zeros)
        # On a curved equality the points are only close, so they must win by a margin.
        margin = (1e-6 if held else _SLACK) * (1 + abs(float(height))) if height.is_finite() else 0
        points = (locate(exact(climber)) for climber in self._searches[1])
        higher = (point for point in points if point.admissible and point.height > height + margin)
        return max(higher, key=lambda point: point.height.mid(), default=None)


def _slack(height: arb) -> float:
    return _SLACK * (1 + abs(float(height))) if height.is_finite() else 0


def _leaders(points: list[Point]) -> list[Point]:
    """The highest admissible point and its ties, which floats cannot tell if ℓ is tiny or huge."""
    admissible = [point for point in points if point.admissible]
    best = max(admissible, key=lambda point: point.height.mid())
    floor = float(best.height) - _TIE * (1 + abs(float(best.height)))
    close = [point for point in admissible if float(point.height) >= floor]
    return [point for point in close if not (point.sure and best.sure and point.height < best.height)]


def _search_across(setting: Setting, direction: list[int], options: SolverOptions, work: Work) -> Search:
    """Neither ℓ nor the region changes along `direction`, so it is enough to search a plane across it."""
    assert setting.reduced is not None
    size = setting.reduced.size
    section = Chart.solving([ring(size).gen(int(np.flatnonzero(direction)[-1]))], size)
    assert section is not None
    across = replace(setting, chart=setting.chart.then(section), reduced=setting.reduced.restrict(section))
    found = search_region(across, options, work)
    if found.failure:
        return found
    best = (found.leaders or found.candidates)[0]
    largest = max(map(abs, direction))
    tangent = setting.chart.affine[0] @ [step / largest for step in direction]
    return on_ridge(setting, best.params, best.loglik, tangent, found.rigour)
