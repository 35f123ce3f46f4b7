"""A log-likelihood that is written as an expression, with all that a search and inference need of it."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.expression import Expression, symbol
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.roots.options import Settings
from algestim.search.candidates import Candidate, Search, known, no_maximum
from algestim.search.evidence import Rigour, proof_gap
from algestim.search.information import Information, named_direction
from algestim.search.local.ridges import STARTS, ridge_dimension
from algestim.search.local.springs import origin_of, pull_in
from algestim.search.objective import Bounder
from algestim.search.programs import formula as f
from algestim.search.programs.bounds.bounder import FormulaBounder
from algestim.search.programs.calculus import expansion
from algestim.search.programs.compiling.compiler import Compiler
from algestim.search.programs.formula import Formula, Kind, Sign
from algestim.search.programs.objective import FormulaObjective, RegionObjective, log_barrier, penalty
from algestim.search.programs.outcome.amending import amended, spell_point
from algestim.search.programs.outcome.kinks import has_kinks, is_at_kink, rounded_off
from algestim.search.programs.outcome.poles import find_pole
from algestim.search.programs.outcome.review import Review
from algestim.search.programs.outcome.scaling import divided, magnification
from algestim.search.programs.region import read_region, solve_linear_equations
from algestim.search.programs.walls import Walls
from algestim.search.programs.whitening import whiten
from algestim.search.real import search_real
from algestim.search.statuses import Kind as Shape

_WEIGHT = "\0weight"
_COMPILED = ("objective", "_walls", "_plain", "_penalised", "_fenced", "_inner_points")
_CLEARANCE = 1e-3  # of 1 + |coordinate|: nearer to an open edge, a point may be at the top only in the limit
_ON_SURFACE = 1e-9  # how far given parameters may miss a condition, as a share of the size of its terms
_NUDGES = np.append(0, 10.0 ** np.arange(-15, -5))  # shares of the way to a point inside the domain


class Statement:
    """`expression`, added over the rows with positive `weights`, where the `conditions` hold in every row.

    With `of_total`, the log-likelihood is that function of the sum. An equation that is linear in a parameter
    removes it. The others are the coordinates of the search, once `whitening` has mixed those that need it.
    """

    def __init__(
        self,
        expression: Expression,
        conditions: Sequence[Condition],
        names: Sequence[str],
        columns: Mapping[str, Floats],
        rows: int,
        weights: Floats | None = None,
        of_total: Callable[[Formula], Formula] | None = None,
    ) -> None:
        self.names, self._weights = tuple(names), weights
        solved, self._conditions = solve_linear_equations(conditions, names)
        self._kept = [index for index, name in enumerate(names) if name not in solved]
        kept = [names[index] for index in self._kept]
        held = {name for condition in conditions for name in condition.expression.names}
        expression = expression.substitute(solved) if solved else expression
        expression, mixed, self._to_coordinates = whiten(expression, kept, held, columns, rows)
        reported = [(solved | mixed).get(name, symbol(name)) for name in names] if solved or mixed else []
        self._weighted = expression if weights is None else expression * symbol(_WEIGHT)
        (self.row, *self.reported), self.region = read_region(
            [expression, *reported],
            self._conditions,
            kept,
            {**columns, **({} if weights is None else {_WEIGHT: weights})},
            rows,
        )
        weight = f.number(1) if weights is None else f.leaf(Kind.COLUMN, _WEIGHT, Sign.POSITIVE)
        row = f.distribute(self.row, weight)
        self._summand = None if of_total else row
        self.formula = of_total(f.total(row)) if of_total else f.total(row)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _COMPILED}

    @cached_property
    def objective(self) -> RegionObjective:
        return RegionObjective(self.formula, self.region, self.reported)

    @cached_property
    def _walls(self) -> Walls | None:
        return Walls(self.formula, self.region, self.objective) if self.region.walls else None

    @cached_property
    def _plain(self) -> FormulaObjective:
        return (
            self._walls.plain if self._walls else FormulaObjective(self.formula, self.region, self.reported)
        )

    def bounder(self) -> FormulaBounder | None:
        """A new one for each search. No point can be proved to lie on a curved equation."""
        if any(wall.relation == "=" for wall in self.region.walls):
            return None
        return FormulaBounder(self.formula, self.region, self.objective, row=self._summand, walls=self._walls)

    def _point(self, params: Floats) -> Floats:
        kept = params[self._kept]
        return kept if self._to_coordinates is None else self._to_coordinates @ kept

    def loglik(self, params: Floats) -> float:
        point = self._point(params)
        misfit = np.delete(np.abs(self._penalised.params(point[None])[0] - params), self._kept)
        is_inside = (
            (misfit <= _ON_SURFACE * np.abs(params).max()).all()
            and ((self._plain.lower <= point) & (point <= self._plain.upper)).all()
            and (self._walls is None or self._walls.holds(point, _ON_SURFACE))
            and not self._is_left_out(point)
        )
        if not is_inside:
            return -math.inf
        if (value := self._plain.values(point[None])[0]) == -math.inf and self._fenced:
            # Rounding can put a point just past an edge. At a pole, the values beside it do not agree.
            values = self._plain.values(self._nudged(point)).reshape(len(_NUDGES), -1).max(axis=1)
            near = values[values > -math.inf][:2]
            value = near[0] if len(near) == 2 and np.ptp(near) < proof_gap(near[0]) else value
        return float(value)

    def information(self, params: Floats) -> Information:
        point = self._point(params)
        if self._walls:
            return self._in_params(self._walls.information(point), point)
        return self._in_params(Information(self._plain.derivatives(point[None]).curvatures[0]), point)

    def directions(self, params: Floats) -> Floats:
        """The ways in which the parameters can move without leaving a side of the box, in columns."""
        point = self._point(params)
        return self._slopes(point)[:, (point[:, None] != self.region.box.nearest).all(axis=1)]

    def _in_params(self, information: Information, point: Floats) -> Information:
        if not self.reported:
            return information
        change, along = self._slopes(point), information.directions
        return Information(information.matrix, change if along is None else change @ along)

    def _slopes(self, point: Floats) -> Floats:
        """The derivative of each parameter in each coordinate."""
        if not self.reported:
            return np.eye(len(point))
        slopes = [
            part for formula in self.reported for part in expansion(formula, self.region.variables, 1)[1:]
        ]
        return self.region.compiler().program(slopes, intervals=False)(point[None]).reshape(-1, len(point))

    def chart(self, params: Floats) -> tuple[FormulaObjective, Floats]:
        """Walls inside the domain are penalties here, so that a climb may start on or beyond them."""
        chart, point = self._fenced or self._penalised, self._point(params)
        if self._fenced:
            points = self._nudged(point)
            point = points[chart.values(points).argmax()]
        is_rough = has_kinks(self.formula) and is_at_kink(self.objective, point)
        return rounded_off(chart, point) if is_rough else chart, point

    @cached_property
    def _fenced(self) -> FormulaObjective | None:
        """Past an edge of the domain there is no value to penalise, so climbs slide along a barrier."""
        edges, walls = {part.key for part in self.region.arguments}, self.region.walls
        if not any(wall.formula.key in edges for wall in walls):
            return None
        terms = (log_barrier(wall) if wall.formula.key in edges else penalty(wall) for wall in walls)
        fenced = FormulaObjective(self.formula + f.add(terms), self.region, self.reported)
        fenced.softer = tuple(map(fenced.softened, self.objective.stages))
        return fenced

    @cached_property
    def _inner_points(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.objective.starts(8, np.random.default_rng(0))

    def _nudged(self, point: Floats) -> Floats:
        """The point, then points ever further towards the inside. All keep its sides of the box."""
        ways = (self._inner_points - point) * (point[:, None] != self.region.box.nearest).all(axis=1)
        return np.asarray(point + _NUDGES[:, None, None] * ways).reshape(-1, len(point))

    @cached_property
    def _penalised(self) -> FormulaObjective:
        if not self.region.walls:
            return self._plain
        formula = self.formula + f.add(map(penalty, self.region.walls))
        return FormulaObjective(formula, self.region, self.reported)

    def dimension(self) -> int:
        """The number of free parameters: the coordinates, less the equations that are independent."""
        if all(wall.relation != "=" for wall in self.region.walls):
            return len(self._kept)
        assert self._walls is not None
        ends = self.objective.approach(self.objective.starts(8, np.random.default_rng(0)))
        return len(self._walls.information(ends[self.objective.values(ends).argmax()]).matrix)

    def ranges(self) -> Floats:
        """The sides of the box, and intervals for the parameters that equations removed."""
        ranges = box = self.region.box.nearest.copy()
        if self.reported:
            ranges = self.region.compiler().program(self.reported, intervals=True)(box[None])[0].copy()
            ranges[self._kept] = box
        # The last parameter stays a coordinate even if an equation fixes it.
        for name, value in solve_linear_equations(self._conditions, [*self.names, ""])[0].items():
            if fixed := value.as_number():
                ranges[self.names.index(name)] = to_float(fixed[0])
        return np.asarray(ranges)

    def scores(self, params: Floats) -> Floats:
        """Zero for a parameter that an equation removed, which along the equation comes to the same."""
        region = self.region
        compiler = Compiler([*region.names, *region.columns], {}, 1)
        gradient = compiler.program(expansion(self.row, region.variables, 1)[1:], intervals=False)
        point = np.broadcast_to(self._point(params), (region.rows, len(self._kept)))
        scores = np.zeros((region.rows, len(self.names)))
        slopes = gradient(np.column_stack([point, *region.columns.values()]))
        scores[:, self._kept] = slopes if self._to_coordinates is None else slopes @ self._to_coordinates
        return scores if self._weights is None else scores * np.sqrt(self._weights)[:, None]

    def search(self, settings: Settings) -> Search:
        """Branch and bound, and many starts."""
        scaled, factor = self._magnified(settings.seed)
        search = divided(scaled.search_with(scaled.objective, scaled.bounder(), settings), factor)
        ceiling = search.ceiling() if search.ceiling else None
        return search if ceiling and ceiling.bound < math.inf else self._unbounded(search, settings) or search

    def _unbounded(self, search: Search, settings: Settings) -> Search | None:
        """The failure, if the likelihood has a pole."""
        modes = sorted(search.candidates, key=lambda point: -point.loglik)[:1]
        points = np.reshape([self._point(mode.params) for mode in modes], (-1, len(self._kept)))
        if (pole := find_pole(self.objective, self._weighted, points, settings.seed)) is None:
            return None
        params = self.objective.params(pole.point[None])[0][self._kept]
        name, place = self.region.names[pole.axis], params[pole.axis]
        others = np.delete(self.region.names, pole.axis).tolist(), np.delete(params, pole.axis)
        held = f", for instance with {spell_point(*others, digits=3)}" if others[0] else ""
        local = "".join(f" The best local maximum is at {spell_point(self.names, m.params)}." for m in modes)
        return no_maximum(
            f"The likelihood grows without bound as {name} tends to {round(place, 12) + 0.0:.10g}{held}. "
            f"Keep the parameters away from there with `where`.{local}",
            direction=named_direction(self.names, pole.way * self._slopes(pole.point)[:, pole.axis]),
            rigour=Rigour.GAP,
        )

    def dimension_of_maxima(self, height: float, seed: int) -> int | None:
        """The starts are pulled in first, since far out underflow can make any formula flat."""
        (scaled, factor), rng = self._magnified(seed), np.random.default_rng(seed)
        height *= factor
        with np.errstate(all="ignore"):
            starts = scaled.objective.approach(scaled.objective.starts(STARTS, rng))
            ends = pull_in(scaled._penalised, starts, height, *origin_of(scaled._plain))
        top = ends.values.max()  # a penalty lets it exceed `height`
        if not top >= height - proof_gap(height):
            return None
        is_near = ends.stretches <= 2 * ends.stretches[ends.values >= top - proof_gap(top)].min() + 4
        return ridge_dimension(
            scaled._penalised, top, seed, starts=ends.points[is_near], admits=self._is_clear_of_edges
        )

    def _is_clear_of_edges(self, point: Floats) -> bool:
        """Whether each strict condition holds by more than a small move of the point would change it."""
        moves = np.diag(_CLEARANCE * (1 + np.abs(point)))
        box, points = self.region.box, point + np.vstack([moves, -moves])
        values = {name: column[:, None] for name, column in self.region.columns.items()}
        values |= dict(zip(self.region.names, points.T, strict=True))
        strict = [part.expression for part in self._conditions if part.relation in (">", "!=")]
        signs = (np.sign(np.atleast_2d(expression.evaluate(values))) for expression in strict)
        is_near = box.is_open & (np.abs(box.nearest - point[:, None]) <= moves.diagonal()[:, None])
        return not is_near.any() and all((sign * sign[:, :1] > 0).all() for sign in signs)

    def _magnified(self, seed: int) -> tuple[Statement, int]:
        """The statement with a log-likelihood of ordinary size, and the factor that gives it."""
        if (factor := magnification(self.objective.sample or self.objective, seed)) == 1:
            return self, 1
        scaled = copy.copy(self)
        scaled.formula, scaled._summand = self.formula * factor, self._summand and self._summand * factor
        return scaled, factor

    def search_with(self, objective: RegionObjective, bounder: Bounder | None, settings: Settings) -> Search:
        """Search with any objective that has the statement's coordinates and maxima."""
        review = Review(objective, self._walls, self._is_clear_of_edges, settings.effort)
        search = search_real(objective, bounder, self.names, settings, review)
        if search.failure:
            return search
        best = max(search.candidates, key=lambda point: point.loglik)
        with np.errstate(all="ignore"):
            change = objective.escape(np.clip(self._point(best.params), objective.lower, objective.upper))
        if change is None:
            return self._complete(search)
        return no_maximum(
            f"The likelihood keeps rising beyond {spell_point(self.names, best.params)}, where rounding "
            "stops the search. Bound the parameters, or use the simpler model that is the limit there.",
            supremum=math.nan,
            direction=named_direction(self.names, change),
            rigour=Rigour.GAP,
        )

    def _complete(self, search: Search) -> Search:
        """Take each mode onto its walls, and see whether the best lies on an edge that is left out."""
        found: list[tuple[Candidate, bool]] = []
        for candidate in search.candidates:
            if (held := self._held(candidate)) and not any(_is_same(held[0], other) for other, _ in found):
                found.append(held)
        if not found:
            return no_maximum(
                "No admissible point was found at all. Check the conditions.",
                supremum=math.nan,
                rigour=Rigour.GAP,
            )
        best, is_open = max(found, key=lambda pair: pair[0].loglik)
        if is_open:
            ceiling = search.ceiling() if search.ceiling else None
            is_top = ceiling is not None and ceiling.is_tight
            place = spell_point(self.names, best.params)
            return no_maximum(
                f"The likelihood is highest at ({place}), which a condition with <, > or != leaves out, or "
                "where it divides by zero. Allow equality to take an edge in.",
                supremum=best.loglik,
                rigour=Rigour.FLOATING_POINT if is_top else Rigour.GAP,
            )
        return amended(
            replace(search, candidates=[point for point, left in found if not left]), self._complete
        )

    def _held(self, candidate: Candidate) -> tuple[Candidate, bool] | None:
        """The candidate on its walls, and whether the region leaves it out."""
        point = self._point(candidate.params)
        if self._walls is None:
            loglik = float(self._plain.values(point[None])[0])
            if is_at_kink(self.objective, point):  # the curvature there is rounding
                unknown = self._in_params(Information(np.full((len(point),) * 2, np.nan)), point)
                candidate = replace(candidate, information=known(unknown))
            return replace(candidate, loglik=loglik), self._is_left_out(point)
        if (contact := self._walls.contact(point)) is None:
            return None
        met = [self._walls.surfaces[touch.wall] for touch in contact.touches]
        labels = [candidate.face, *(wall.label for wall in met if wall.relation != "=")]
        labels += ["a singular point of the equations"] * contact.is_singular
        information = self._in_params(contact.information, contact.point)
        held = replace(
            candidate,
            params=self.objective.params(contact.point[None])[0],
            loglik=float(self._plain.values(contact.point[None])[0]),
            face=", ".join(dict.fromkeys(filter(None, labels))),
            kind=information.kind() if np.isfinite(information.matrix).all() else Shape.MAXIMUM,
            information=known(information),
        )
        return held, self._is_left_out(contact.point) or any(wall.relation == ">" for wall in met)

    def _is_left_out(self, point: Floats) -> bool:
        box, values = self.region.box, self.region.columns | dict(zip(self.region.names, point, strict=True))
        excluded = [condition.expression for condition in self._conditions if condition.relation == "!="]
        with np.errstate(all="ignore"):
            is_excluded = any(np.any(expression.evaluate(values) == 0) for expression in excluded)
        return is_excluded or bool((box.is_open & (box.nearest == point[:, None])).any())


def _is_same(first: Candidate, second: Candidate) -> bool:
    return bool(np.allclose(first.params, second.params, rtol=1e-7, atol=0))
