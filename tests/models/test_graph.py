"""What a Gaussian graphical model claims about its maximum is shown."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import algestim as ae
from algestim.certification.matrices import distance_from_inverse, is_positive_definite
from algestim.models import GaussianGraph, Optimality, Outcome
from algestim.models.gaussian.graph import certificates

CYCLE = [(0, 1), (1, 2), (2, 3), (0, 3)]
exact = np.frompyfunc(Fraction, 1, 1)


@pytest.mark.parametrize("noise", [1e-4, 1e-5, 1e-6])
def test_an_ill_conditioned_forest_has_its_closed_form(noise):
    z = np.random.default_rng(0).normal(size=(50, 3))
    moments = ae.Covariance.of(np.c_[z[:, 0], z[:, 0] + noise * z[:, 1], z[:, 2], 2 * z[:, 2]])
    fit, s = GaussianGraph(moments, [(0, 1), (1, 2)]).fit(), exact(moments.S)
    assert fit.params["k12"] == pytest.approx(float(-s[0, 1] / (s[0, 0] * s[1, 1] - s[0, 1] ** 2)), rel=0.01)


@pytest.mark.parametrize("seed", range(40))
def test_a_cycle_on_three_rows_has_a_maximum_when_the_angles_allow(seed):
    """Barrett, Johnson and Tarazaga: a cycle has a completion if these sums of its angles are bounded."""
    rows = np.random.default_rng(seed).normal(size=(3, 4))
    angles = np.arccos([np.corrcoef(rows.T)[edge] for edge in CYCLE])
    odd = [signs for signs in product((1, -1), repeat=4) if signs.count(1) % 2]
    exists = all(angles @ signs < (signs.count(1) - 1) * np.pi - 1e-7 for signs in odd)
    fit = GaussianGraph(rows, CYCLE).fit()
    assert (fit.outcome is Outcome.INTERIOR, fit.optimality is Optimality.PROVED) == (exists, exists)


def test_running_out_of_steps_shows_nothing(monkeypatch):
    monkeypatch.setattr("algestim.search.local.concave._MOST_STEPS", 2)
    fit = GaussianGraph(np.random.default_rng(0).normal(size=(4, 4)), CYCLE).fit()
    assert (fit.outcome, fit.optimality) == (Outcome.INTERIOR, Optimality.UNKNOWN)


def test_dependent_neighbours_are_named():
    rows = np.random.default_rng(0).normal(size=(30, 4))
    rows[:, 2] = 3 * rows[:, 1]
    assert "'1', '2' are all joined" in GaussianGraph(rows, CYCLE).fit().search.reason


def test_the_proven_gap_holds_at_every_step():
    rng = np.random.default_rng(1)
    function = GaussianGraph(rng.normal(size=(30, 4)) @ rng.normal(size=(4, 4)), CYCLE)._misfit
    steps = list(function.iterates(False))
    gaps = [certificates.proven_gap(function, at) for at in steps]
    for at, gap in zip(steps, gaps, strict=True):
        assert gap >= steps[-1].value - at.value - 1e-13
    assert gaps[0] == np.inf
    assert 0 < gaps[-1] < 1e-20
    assert any(1e-12 < gap < 1 for gap in gaps)


@pytest.mark.parametrize("seed", range(30))
def test_the_distance_from_the_inverse_allows_for_rounding(seed):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=(4, 4)) * 10.0 ** -np.linspace(0, seed % 7, 4)
    left = factor @ factor.T
    right = np.linalg.inv(left)
    right = (right + right.T) / 2
    residual = exact(left) @ exact(right) - np.eye(4, dtype=int)
    true = (residual * residual.T).sum()
    assert true < Fraction(distance_from_inverse(left, right)) < 2 * true + Fraction(1, 10**30)


def test_a_matrix_that_only_rounding_makes_definite_is_not_called_so():
    fooled = 0
    for factor in np.random.default_rng(0).integers(-99, 99, (40, 3, 2)).astype(float):
        assert not is_positive_definite(factor @ factor.T)
        fooled += np.linalg.eigvalsh(factor @ factor.T)[0] > 0
    assert fooled
    assert is_positive_definite(np.array([[1, 1 - 1e-12], [1 - 1e-12, 1]]))


def test_a_large_grid_on_three_rows_is_ruled_out_by_a_small_part():
    places = np.arange(144).reshape(12, 12)
    edges = [
        *zip(places[:, :-1].flat, places[:, 1:].flat, strict=True),
        *zip(places[:-1].flat, places[1:].flat, strict=True),
    ]
    rows = np.random.default_rng(0).normal(size=(4, 144))
    assert GaussianGraph(rows[:3], edges).fit().outcome is Outcome.NO_MAXIMUM
    assert GaussianGraph(rows, edges).fit().optimality is Optimality.PROVED
