"""Each rigorous step of the cone bound: the rounding errors, the cells' bounds, the cover and the basins."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from flint import arb, arb_mat

from algestim.models import MetaAnalysis, MixedLM
from algestim.runtime.precision import working_bits
from algestim.search.cones import basin, boxes
from algestim.search.cones.blocks import Blocks
from algestim.search.cones.deviance import Deviance
from algestim.search.cones.elimination import IS_TRIANGLE
from algestim.search.cones.sectors import Sectors, _above
from algestim.search.objective import Peak
from tests.models.problems.mixed import mixed_loglik, unbalanced

DATA = unbalanced(np.random.default_rng(2), 24, levels=5)
CASES = {
    "slopes": ("y ~ x + (x | a)", True),
    "slopes by ML": ("y ~ 1 + (x | a)", False),
    "crossed": ("y ~ x + (x || a) + (1 | b)", True),
    "nested": ("y ~ 1 + (1 | b/a)", False),
    "equal groups": ("y ~ 1 + (1 | pair)", True),
}
each_model = pytest.mark.parametrize("name", [*CASES, "studies"])


@cache
def model_of(name):
    if name == "studies":
        return MetaAnalysis(DATA.y, np.exp(2 * DATA.x), DATA.a)
    if name in ("wide", "balanced"):
        rng, rows = np.random.default_rng(1), np.arange(36)
        a, b = (rows % 14, rng.permutation(rows % 11)) if name == "wide" else (rows // 3, rows % 3)
        return MixedLM(
            "y ~ x + (1 | a) + (1 | b)", {"y": rng.normal(a % 5 + b), "x": np.sin(rows), "a": a, "b": b}
        )
    formula, reml = CASES[name]
    return MixedLM(formula, DATA.assign(x=DATA.x + 30, pair=DATA.index // 2), reml)


def mode_of(fit):
    objective = fit.model.objective()
    return fit.model.chart(fit.values)[1][len(objective.basis) :][: len(objective.lower)]


def balls(array):
    return arb_mat(np.asarray(array, float).tolist())


def exact_loglik(model, theta):
    """From the rows as they were given, in balls."""
    terms, values = model.objective().variances.terms, iter(theta[1:].tolist())
    if isinstance(model, MetaAnalysis):
        covariance = balls(np.diag(model.variances)) + balls(np.eye(model.nobs)) * (
            next(values) * terms[0].basis.item() ** 2
        )
        design, response = balls(model.matrix), balls(model.effects[:, None])
    else:
        covariance, design, response = (
            balls(np.eye(model.nobs)),
            balls(model.design.matrix),
            balls(model.response[:, None]),
        )
        for term, given in zip(terms, model._structure.terms, strict=True):
            matrix = balls(term.matrix(np.array([next(values) for _ in range(term.count)])))
            for level in range(len(given.levels)):
                effects = balls(given.matrix * (given.codes == level)[:, None]) * balls(term.basis)
                covariance += effects * matrix * effects.transpose()
    precision = design.transpose() * covariance.solve(design)
    residual = response - design * precision.solve(design.transpose() * covariance.solve(response))
    squares, freedom = (
        (residual.transpose() * covariance.solve(residual))[0, 0],
        model.nobs - model.reml * design.ncols(),
    )
    misfit = squares if isinstance(model, MetaAnalysis) else freedom * ((squares / freedom).log() + 1)
    misfit += covariance.det().log() + model.reml * precision.det().log()
    return -(misfit + freedom * (2 * arb.pi()).log()) / 2


@pytest.mark.parametrize("name", [*CASES, "studies", "wide", "balanced"])
def test_the_errors_enclose_the_exact_likelihood(name):
    model, rng, lost = model_of(name), np.random.default_rng(0), []
    objective = model.objective()
    for size in (0, 1, 4, 8, 14, 20):
        point = (
            size
            * rng.uniform(0.5, 1, len(objective.lower))
            * np.where(objective.lower == 0, rng.integers(2, size=len(objective.lower)), 0.5)
        )
        theta = objective.variances.theta(point[None])
        parts = objective.deviance.evaluate(theta)
        low, high = objective.deviance.lowest(parts[:, 0]), objective.deviance.highest_given(parts).item()
        with working_bits(400):
            exact = exact_loglik(model, theta[:, 0])
            assert arb(low) < exact < arb(high)
            lost.append(abs(float(exact) - objective.deviance.loglik(parts).item()))
        assert size > 4 or high - low < 1e-8
    assert max(lost) > 0
    assert name != "balanced" or objective.deviance.blocks.layout[0, IS_TRIANGLE]


@pytest.mark.parametrize("name", CASES)
def test_balls_give_the_exact_likelihood_where_floats_cannot(name):
    model = model_of(name)
    deviance, theta = model.objective().deviance, np.array([1, 1e12, 4e12, 2e12])
    theta = theta[: 1 + len(model.objective().lower)]
    with working_bits(400):
        parts = deviance.evaluate(np.array([[arb(value)] for value in theta]))
        low, high = deviance.lowest(parts[:, 0]), deviance.highest_given(parts).item()
        assert arb(low) < exact_loglik(model, theta) < arb(high) < low + 1e-10


def plain_case(name, rng):
    """One block's matrix, its data by column, and its copies, in which one kind of rounding leads."""
    if name == "nearly singular":
        direction = rng.standard_normal(3)
        return np.outer(direction, direction) + 1e-9 * np.eye(3), rng.standard_normal((1, 3)), 1
    if name == "long sum":
        return np.array([[rng.uniform(1, 2)]]), rng.standard_normal((1, 1)), 20_000
    first, second = rng.standard_normal((2, 3))
    return np.eye(3), np.array([first, first + 1e-4 * second, second + 1e-3 * rng.standard_normal(3)]), 1


@pytest.mark.parametrize("name", ["nearly singular", "long sum", "collinear"])
def test_each_kind_of_rounding_is_enclosed(name):
    rng = np.random.default_rng(0)
    for _ in range(5):
        matrix, data, count = plain_case(name, rng)
        blocks = Blocks.plain(np.tile(matrix, (count, 1, 1, 1)), np.tile(data, (count, 1, 1, 1)))
        log_det, doubt, squares, error = blocks.evaluate(np.array([[1.1]]), restricted=True)[:, 0]
        with working_bits(400):
            exact = balls(matrix) * 1.1
            products = balls(data) * exact.solve(balls(data.T)) * count
            fixed = arb_mat([row[:-1] for row in products.tolist()[:-1]]).det() if len(data) > 1 else arb(1)
            assert abs(count * exact.det().log() + fixed.log() - log_det) < doubt < 0.1
            assert abs(products.det() / fixed - squares) < error < np.inf


def test_the_errors_of_a_regressor_are_enclosed():
    data = np.random.default_rng(0).standard_normal((1, 6, 2, 1))
    exact = Blocks.plain(np.ones((1, 1, 1, 1)), data)
    moved = replace(
        Blocks.plain(np.ones((1, 1, 1, 1)), data + np.array([[1e-9], [0]])), blur=np.array([3e-9, 0])
    )
    exact, found = (each.evaluate(np.ones((1, 1)), restricted=True)[:, 0] for each in (exact, moved))
    assert (np.abs(found - exact)[::2] < found[1::2]).all()


def test_a_front_of_several_panels_and_runs():
    rng, rows = np.random.default_rng(0), np.arange(240)
    data = {"y": rng.standard_normal(240), "a": rows % 80, "b": rng.permutation(rows % 75)}
    model = MixedLM("y ~ (1 | a) + (1 | b)", data)
    deviations = np.array([[1.5, 3.0]])
    params = model.objective().params(model.objective().variances.point(deviations[0] ** 2)[None])[0]
    assert model.loglik(params) == pytest.approx(mixed_loglik(model)[0](deviations)[0], abs=1e-9)


def test_the_rounding_of_the_elimination_alone_is_enclosed():
    """The cross products of one effect and the response are exact, and nearly singular."""
    empty, (own, cross, response) = (
        Blocks.plain(np.ones((1, 1, 1, 1)), np.zeros((1, 0, 1, 1))),
        (49, 7e5, 1e10 + 1),
    )
    front = {"fronts": np.array([[0, 0, 0, 0], [1, 1, 3, 0]]), "owners": np.array([1]), "blur": np.zeros(2)}
    blocks = replace(empty, within=np.array([own, cross, response]), **front)
    squares, error = blocks.evaluate(np.array([[1.0], [1e9]]), restricted=False)[2:, 0]
    with working_bits(400):
        assert abs(response - arb(cross) ** 2 / (own + 1 / arb(1e9)) - squares) < error < 1e-3


def test_the_rounding_of_a_nearly_singular_front_is_enclosed():
    model, theta = MixedLM("y ~ 0 + (1 | a) + (1 | b)", DATA, reml=False), np.array([1, 1e9, 1e10])
    deviance = model.objective().deviance
    with working_bits(400):
        exact = deviance.evaluate(np.array([[arb(value)] for value in theta]))[:, 0]
    found = deviance.evaluate(theta[:, None])[:, 0]
    assert (np.abs(found - exact)[::2] < found[1::2]).all()
    assert found[1] < 0.01


@pytest.mark.parametrize("part", ["numbers", "matrices"])
def test_the_declared_errors_of_the_reduction_are_enclosed(part):
    """Far larger errors than rounding makes, in the data or in the triangles."""
    objective = model_of("equal groups").objective()
    blocks, theta = objective.deviance.blocks, np.array([[1.0], [30.0]])
    if part == "numbers":
        moved = replace(
            blocks,
            numbers=blocks.numbers * (1 + 1e-6),
            blur=blocks.blur + 1e-6 * np.linalg.norm(blocks.numbers),
        )
    else:
        moved = replace(blocks, matrices=blocks.matrices * np.array([[1], [(1 + 1e-6) ** 2]]), accuracy=1e-6)
    exact, found = (each.evaluate(theta, restricted=True)[:, 0] for each in (blocks, moved))
    assert (1e3 * exact[1::2] < np.abs(found - exact)[::2]).all()
    assert (np.abs(found - exact)[::2] < found[1::2]).all()
    assert found[1::2].max() < 1e-3


def inside(bounder, cells, rng):
    """The objective's points, some for each cell: near corners, and far out along infinite sides."""
    low, high = cells.T[: bounder.axes, :, None], cells.T[bounder.axes : 2 * bounder.axes, :, None]
    shares = rng.beta(0.3, 0.3, (bounder.axes, len(cells), 12))
    places = np.where(high == np.inf, (1 + low) * 1e3**shares - 1, low + shares * (high - low))
    if isinstance(bounder, Sectors):
        first, rest, slope = places
        variances = np.array([first, rest + first * slope**2])
        places = np.array([*np.where(cells[:, -1:] > 0, variances[::-1], variances), first * slope])
    return bounder.points(np.vstack([np.ones((1, places[0].size)), places.reshape(bounder.axes, -1)]))


@each_model
def test_no_point_of_a_cell_exceeds_its_bound(name):
    objective, rng, closest = model_of(name).objective(), np.random.default_rng(0), np.inf
    bounder = objective.bounder()
    cells = bounder.cover(-np.inf)
    for _ in range(10):
        with np.errstate(all="ignore"):
            found = bounder.bound(cells, -np.inf, [])
            values = objective.deviance.loglik(objective.evaluate(inside(bounder, cells, rng)))
        gaps = found.upper - np.fmax.reduce(values.reshape(len(cells), -1), axis=1)
        assert not (gaps < -1e-7).any()
        closest, chosen = min(closest, np.nanmin(gaps)), found.cells[rng.permutation(len(cells))[:60]]
        chosen[:, 2 * bounder.axes : 3 * bounder.axes] = 1
        with np.errstate(all="ignore"):
            cells = bounder.split(chosen)
    assert closest < 1e-3


@each_model
def test_large_cells_round_the_mode_are_bounded_above_it(name):
    model, rng = model_of(name), np.random.default_rng(0)
    bounder, fit = model.bounder(), model.fit()
    place, mirror = bounder.theta(mode_of(fit)[None])[1:], []
    if isinstance(bounder, Sectors):
        mirror, (second, first), cross = (
            [np.full((1, 3000), place[1] > place[0])],
            np.sort(place[:2], axis=0),
            place[2],
        )
        place = np.array([first, np.maximum(second - cross**2 / first, 0), cross / first])
    low, high = place * rng.beta(1, 0.3, (2, bounder.axes, 3000)) ** np.array([1, -1])[:, None, None]
    high[rng.random(high.shape) < 0.2] = np.inf
    if isinstance(bounder, Sectors):
        low[2], high[2] = np.clip(place[2] + rng.beta(0.4, 1, (2, 3000)) * [[-1], [1]], -1, 1)
        high[1] = np.minimum(high[1], high[0])
    with np.errstate(all="ignore"):
        upper = bounder.bound(np.vstack([low, high, 0 * low, *mirror]).T, -np.inf, []).upper
    assert fit.llf <= upper.min() < fit.llf + 0.5


def test_the_coarse_bound_takes_a_matrix_above_the_cell():
    rng = np.random.default_rng(0)
    (first, rest), (least, slope, most) = (
        np.exp(rng.normal(0, 3, (2, 99))),
        np.sort(rng.uniform(-1, 1, (3, 99)), 0),
    )
    gap = _above(first, rest, least, most, np.zeros(99, bool))[1:] - [
        first,
        rest + first * slope**2,
        first * slope,
    ]
    assert (gap[0] > 0).all()
    assert (gap[0] * gap[1] > gap[2] ** 2).all()


@each_model
def test_the_cells_cover_every_variance(name):
    bounder, rng = model_of(name).bounder(), np.random.default_rng(0)
    places = np.exp(rng.uniform(-9, 40, (bounder.axes, 300))) * rng.integers(2, size=(bounder.axes, 300))
    mirrors = rng.integers(2, size=300)
    if isinstance(bounder, Sectors):
        places[2] = rng.uniform(-1, 1, 300)
        places[1] = places[0] * (1 - places[2] ** 2) * rng.beta(0.2, 0.2, 300)
    cells = bounder.cover(-np.inf)
    for _ in range(5):
        low, high = cells.T[: bounder.axes, :, None], cells.T[bounder.axes : 2 * bounder.axes, :, None]
        holds = ((low <= places[:, None]) & (places[:, None] <= high)).all(axis=0)
        holds &= cells[:, -1:] == mirrors if isinstance(bounder, Sectors) else True
        assert holds.any(axis=0).all()
        cells = cells[holds.any(axis=1)]
        cells[:, 2 * bounder.axes : 3 * bounder.axes] = 1
        with np.errstate(all="ignore"):
            cells = bounder.split(cells)


@each_model
def test_a_basin_holds_no_higher_point_and_needs_a_mode(name):
    model, rng = model_of(name), np.random.default_rng(0)
    bounder, fit = model.bounder(), model.fit()
    mode = mode_of(fit)
    for shift in (0, 1e-5, 1e-4, 3e-4, 1e-3, 0.1):
        with np.errstate(all="ignore"):
            peak = bounder.peak(mode + shift * (mode != 0) * rng.uniform(0.5, 1, bounder.axes))
        assert peak.lowest <= fit.llf <= peak.highest
        assert shift or peak.highest - peak.lowest < 1e-6
    assert peak.basin is None


@pytest.mark.parametrize(
    ("bend", "is_round", "holds"), [(0.5, True, True), (0.5, False, False), (1.05, True, False)]
)
def test_a_round_edge_makes_a_basin_only_if_it_bends_more_than_the_deviance(bend, is_round, holds):
    """Along the edge y = z², the deviance x² + y + y² − bend·z² has a minimum if bend < 1."""
    x, y, z = 2.0**-11 * basin._stencil(3)[0]
    parts = np.array([y - bend * z**2, 0 * x, 1 + x**2 + y**2, 0 * x])
    deviance, on_edge = Deviance(None, 0, False, [0.0]), np.array([False, True, False])
    assert (basin._highest(deviance, parts, 2.0**-11, on_edge, is_round) < -0.5 + 1e-6).any() == holds


@pytest.mark.parametrize(("radius", "is_kept"), [(0.4, True), (1e-3, False)])
def test_a_basin_is_dropped_where_rounding_could_cross_its_rim(radius, is_kept, monkeypatch):
    bounder = model_of("slopes").bounder()
    monkeypatch.setattr(boxes, "peak_at", lambda deviance, point, *_: (Peak(point, -np.inf), radius))
    point = bounder.points(np.array([[1], [1e7], [1e7], [1e7]]))[0]
    assert (bounder.peak(point).basin is not None) == is_kept


def test_a_basin_leaves_out_a_rival_mode_nearby():
    """Two precise studies agree, and two vague ones do not: a mode at zero lies just below another."""
    model = MetaAnalysis([0, 0.01, 2.4, -2.4], [0.1, 0.1, 1, 1], reml=False)
    objective, bounder = model.objective(), model.bounder()
    peak, points = bounder.peak(np.zeros(1)), np.linspace(0, 6, 3000)[:, None]
    heights = objective.derivatives(points).values
    is_inside = np.abs(peak.basin @ objective.variances.theta(points))[0] < 1
    assert heights[is_inside].max() <= peak.highest
    assert is_inside.sum() > 20
    assert (
        objective.variances.ratios(points[is_inside]).max() < 0.45 * 0.1
    )  # V changes by less than the largest radius
    assert np.diff(heights).max() > 0
