"""Weigh the critical points of every face against the open edges and infinity."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from algestim.algebra.polynomial import ring
from algestim.data.arrays import Floats
from algestim.inference.model import is_native
from algestim.models.likelihood.algebraic.coercivity import falls_everywhere
from algestim.models.likelihood.algebraic.concave import concave_maximum, is_large_and_concave
from algestim.models.likelihood.algebraic.critical import critical_points, level_samples
from algestim.models.likelihood.algebraic.faces import Face
from algestim.models.likelihood.algebraic.limits import Limit, open_ends
from algestim.models.likelihood.algebraic.lines import idle_direction, unbounded_line
from algestim.models.likelihood.algebraic.local_search import starts_and_ends, summits
from algestim.models.likelihood.algebraic.modes import kind_of
from algestim.models.likelihood.algebraic.points import Locator, Point, Setting
from algestim.models.likelihood.algebraic.shape import Jets, midpoints
from algestim.models.likelihood.form.charts import Chart, exact
from algestim.models.likelihood.form.problem import Problem
from algestim.roots.exact.values import BITS
from algestim.runtime.precision import working_bits
from algestim.runtime.work import Work
from algestim.search.candidates import Search, coverage_by, no_maximum, not_identified
from algestim.search.statuses import Kind, Optimality, weakest
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_SLACK = 1e-9  # of 1 + |height|: what a height found by local search may be off by
_NEARLY = 1e-3  # of 1 + |height|: how close local search comes to a limit on an open edge
_TIE = 1e-13  # of 1 + |height|, between points that intervals do not tell apart
_EMPTY = "No parameters satisfy the conditions and give every logarithm a positive argument."
_FOUND = {
    Optimality.PROVED: "Every critical point of every face is certified, and none is missing",
    Optimality.NUMERICAL: "The critical points of every face were found numerically, with no path lost",
    Optimality.UNKNOWN: "Critical points may be missing",
}


def search_region(setting: Setting, options: SolverOptions, work: Work) -> Search:
    problem = setting.reduced
    if problem is None or any(not rule.powers for rule in problem.rules) or not setting.region.components:
        raise InputError(_EMPTY)
    if direction := idle_direction(problem):
        return _search_across(setting, direction, options, work)
    if is_native(options) and is_large_and_concave(problem) and (found := concave_maximum(problem)):
        point = Locator(setting, found.chart)(found.coordinates)
        certainty = Optimality.PROVED if found.proved and point.sure else Optimality.NUMERICAL
        if point.admissible:
            reason = "The likelihood is concave on a convex region, so its local maximum is the global one."
            return Search(
                [point.candidate(_is_mode)], certainty, reason, unrivalled=True, scope="in the region"
            )
        if point.is_limit:
            return _open_edge(point, certainty)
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
    anchors: list[Floats] = field(default_factory=list)  # all real zeros, in the reduced coordinates
    unsettled: list[Face] = field(default_factory=list)  # with curves of critical points, or lost paths
    curve_heights: list[tuple[arb, Face]] = field(default_factory=list)
    certainty: Optimality = Optimality.PROVED
    degree: int = 0

    def visit_faces(self) -> None:
        faces = self.setting.region.faces
        # Small faces come first, since on them a point's zeros are known rather than guessed.
        for done, face in enumerate(faces):
            self.work.report("Solving faces", done, len(faces))
            zeros = critical_points(face, self.options, self.work)
            certainty = weakest(Optimality.PROVED, *(coverage_by(claim)[0] for claim in zeros.completeness))
            self.certainty = weakest(self.certainty, certainty)
            self.degree += zeros.count if face.is_interior else 0
            self.curve_heights += [(face.problem.loglik(point), face) for point in zeros.curves]
            if zeros.curves or certainty is Optimality.UNKNOWN:
                self.unsettled.append(face)
            locate, earlier = (
                Locator(self.setting, face.chart, self.setting.vanishing(face)),
                len(self.points),
            )
            for coordinates in zeros.real:
                self._add(locate(coordinates, is_critical=face.is_interior), earlier)

    def _add(self, point: Point, earlier: int) -> None:
        """A point can be critical on several faces; the first `earlier` points are those of other faces."""
        self.anchors.append(midpoints(point.reduced))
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
        return starts_and_ends(self.problem, self.options.get("seed", 0))

    @working_bits(BITS)
    def verdict(self) -> Search:
        size = self.problem.size
        ends = open_ends(self.problem) if size == 1 else []
        for end in ends:
            if end.value is None:
                return self._towards(self._identity, end)
        closed = size < 2 or falls_everywhere(self.problem)
        if not closed:
            climbers = self._searches[1]
            if line := unbounded_line(self.problem, np.r_[climbers[:1], climbers[-1:]]):
                return self._towards(*line)
        ridges = self._follow_curves()
        attained = [point for point in self.points if point.admissible] + [point for point, _ in ridges]
        top = max((point.height for point in attained), key=arb.mid, default=arb(-math.inf))
        slack = _SLACK * (1 + abs(float(top))) if attained else 0
        certainty = self.certainty
        rivals = [(height, face) for height, face in self.curve_heights if not height < top - slack]
        if heights := [height for height, face in rivals if not (closed and self._adds_nothing(face))]:
            reached = all(height < top + slack for height in heights)
            certainty = weakest(certainty, Optimality.NUMERICAL if reached else Optimality.UNKNOWN)

        limits: list[tuple[arb, Point | Limit]] = [(end.value, end) for end in ends]
        for point in self.points:
            if point.is_limit and (point.height < top or self._is_approached(point)):
                limits.append((point.height, point))
            elif point.is_limit:
                certainty = Optimality.UNKNOWN
        if limits:
            height, limit = max(limits, key=lambda pair: pair[0].mid())
            if height > top and (closed or not self._higher_than(height)):
                if isinstance(limit, Limit):
                    return replace(self._towards(self._identity, limit), coverage=certainty)
                found = _open_edge(limit, certainty)
                return found if closed else replace(found, supremum=math.nan)
            if not height < top:
                certainty = weakest(certainty, Optimality.NUMERICAL)
        if (not closed or certainty is Optimality.UNKNOWN) and (higher := self._higher_than(top)):
            if closed and not limits:  # a maximum exists, so it is among the missing roots
                reason = f"{_FOUND[certainty]}. The estimate comes from a local search."
                return Search(
                    [higher.candidate(_is_mode)], Optimality.UNKNOWN, reason, scope="near a local search"
                )
            return self._outdone(higher, weakest(certainty, Optimality.NUMERICAL))
        if not attained:
            if closed and certainty is not Optimality.UNKNOWN:
                raise InputError(_EMPTY)
            return no_maximum(
                "No admissible point was found at all. Check the conditions.",
                supremum=math.nan,
                certainty=Optimality.UNKNOWN,
            )
        if highest := [ridge for ridge in ridges if ridge[0].height > top - slack]:
            point, tangent = min(highest, key=lambda ridge: np.abs(ridge[0].params).max())
            certainty = weakest(certainty, Optimality.NUMERICAL if closed else Optimality.UNKNOWN)
            return _ridge(self.setting.names, point.params, float(point.loglik), tangent, certainty)
        if closed:
            reason = f"{_FOUND[certainty]}; the likelihood is lower towards infinity and every open edge."
        else:
            reason = (
                f"{_FOUND[certainty]}, but the likelihood may be higher at infinity or along an open edge. "
                "Local searches found no higher point; bounds on the parameters would settle it."
            )
        coverage, leaders = certainty if closed else Optimality.UNKNOWN, _leaders(self.points)
        others = np.reshape(self.anchors, (len(self.anchors), size))
        highest_of_all = leaders if coverage is not Optimality.UNKNOWN else []
        listed = {
            point: point.candidate(_is_mode if point in highest_of_all else partial(kind_of, point, others))
            for point in self.points
            if not (point.is_limit and point.edges)
        }
        best = [listed[point] for point in leaders]
        return Search(list(listed.values()), coverage, reason, degree=self.degree, leaders=best)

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
            if (samples := level_samples(face)) is not None and not samples.curves:
                locate = Locator(self.setting, face.chart, self.setting.vanishing(face))
                found[face] = list(map(locate, samples.real))
        return found

    def _adds_nothing(self, face: Face) -> bool:
        """Whether ℓ is constant on a face, and each piece of it in the region ends on smaller faces.

        Those then show its height, and two ends show as a tie. Redundant inequalities give such faces.
        """
        return face in self._level_points and all(
            point.sure and not (point.admissible or point.is_limit) for point in self._level_points[face]
        )

    def _is_approached(self, point: Point) -> bool:
        """A singular point of an open edge may lie apart from the region, so it needs a witness."""
        nearly = point.height - _NEARLY * (1 + abs(point.height))
        return point.is_smooth or self._higher_than(nearly) is not None

    def _higher_than(self, height: arb) -> Point | None:
        """An admissible point above `height`, confirmed in exact arithmetic."""
        problem, held = self.setting.problem, self.problem.equalities
        zeros = {f for rule in problem.equalities for f, _ in rule.powers} - problem.barriers
        locate = Locator(self.setting, self._identity, zeros)
        # On a curved equality the points are only close, so they must win by a margin.
        margin = (1e-6 if held else _SLACK) * (1 + abs(float(height))) if height.is_finite() else 0
        points = (locate(exact(climber)) for climber in self._searches[1])
        higher = (point for point in points if point.admissible and point.height > height + margin)
        return max(higher, key=lambda point: point.height.mid(), default=None)

    @property
    def _identity(self) -> Chart:
        return Chart.identity(self.problem.size)

    def _towards(self, line: Chart, limit: Limit) -> Search:
        chart, names = self.setting.chart.then(line), self.setting.names
        steps = chart.affine[0][:, 0] * limit.side
        if isinstance(limit.place, float):
            place = np.where(steps == 0, chart.affine[1], np.copysign(math.inf, steps))
        else:
            place = midpoints(chart.carry([limit.place]))
        does = "grows without bound" if limit.value is None else "approaches its supremum only"
        return no_maximum(
            f"The likelihood {does} as the parameters tend to {_spell(names, place)}.",
            supremum=math.inf if limit.value is None else self.setting.gauge.loglik(limit.value),
            direction=_direction(names, steps),
            certainty=Optimality.PROVED,
        )

    def _outdone(self, point: Point, certainty: Optimality) -> Search:
        """A maximum would be a critical point of a face, so a point above them all shows there is none."""
        starts = [other.params for other in self.points if other.admissible] or [0 * point.params]
        return no_maximum(
            f"The likelihood rises towards infinity or an open edge: it reaches {float(point.loglik):.8g}, "
            f"above every critical point, at {_spell(self.setting.names, point.params)}.",
            supremum=math.nan,
            direction=_direction(self.setting.names, point.params - starts[0]),
            certainty=certainty,
        )


def _is_mode() -> Kind:
    return Kind.MAXIMUM


def _leaders(points: list[Point]) -> list[Point]:
    """The highest admissible point and its ties, which floats cannot tell if ℓ is tiny or huge."""
    admissible = [point for point in points if point.admissible]
    best = max(admissible, key=lambda point: point.height.mid())
    floor = float(best.height) - _TIE * (1 + abs(float(best.height)))
    close = [point for point in admissible if float(point.height) >= floor]
    return [point for point in close if not (point.sure and best.sure and point.height < best.height)]


def _search_across(setting: Setting, direction: list[int], options: SolverOptions, work: Work) -> Search:
    """Nothing changes along `direction`, so one section across it tells all."""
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
    return _ridge(setting.names, best.params, best.loglik, tangent, found.coverage)


def _ridge(
    names: tuple[str, ...], params: Floats, loglik: float, tangent: Floats, certainty: Optimality
) -> Search:
    direction = _direction(names, tangent * np.sign(tangent[np.abs(tangent).argmax()]))
    return not_identified(
        f"The likelihood is highest along a whole curve, which leaves {_spell(names, params)} "
        f"in the direction {_spell(names, np.array(list(direction.values())))}. Add a constraint that "
        "picks one point.",
        supremum=loglik,
        direction=direction,
        certainty=certainty,
    )


def _open_edge(point: Point, certainty: Optimality) -> Search:
    return no_maximum(
        f"The likelihood is highest at {_spell(point.setting.names, point.params)}, on the edge "
        f"{point.label}, which a condition with <, > or != leaves out. Allow equality to take it in.",
        supremum=float(point.loglik),
        certainty=certainty if point.sure and point.is_smooth else weakest(certainty, Optimality.NUMERICAL),
    )


def _direction(names: tuple[str, ...], steps: Floats) -> dict[str, float]:
    unit = steps / (np.abs(steps).max() or 1)
    return dict(zip(names, (np.where(np.abs(unit) > 1e-12, unit, 0) + 0.0).tolist(), strict=True))


def _spell(names: tuple[str, ...], values: Floats) -> str:
    return "(" + ", ".join(f"{name} = {value:.10g}" for name, value in zip(names, values, strict=True)) + ")"
