"""Quick checks of size and power; `benchmarks/check_constraints.py` has the long ones."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.optimize import minimize

from algestim import InputError
from algestim import constraints as c
from algestim.models import FactorModel


@pytest.mark.parametrize("setup", [c.regular, c.near_singular, c.singular])
def test_level_holds_on_sorted_rows_with_a_mean(setup):
    def sorted_rows(rng, n, effect):
        data = setup(5)(rng, n, effect) + 100
        return data[np.argsort(data.sum(axis=1))]

    simulation = c.simulate(
        sorted_rows, c.one_factor(5), n=200, methods="incomplete", replications=300, draws=199
    )
    assert 0.005 < simulation.rejection_rates().iloc[0, 0] < 0.08
    assert simulation.pvalues.mean() == pytest.approx(0.5, abs=0.07)


def test_protection_costs_power_and_plots_show_it():
    simulation = c.simulate(c.regular(6), c.one_factor(6), effects=[0, 12], methods=c.Method, replications=50)
    rates = simulation.rejection_rates()
    assert rates.loc[0].max() <= 0.14
    assert rates.loc[12, "blocks"] < rates.loc[12, "incomplete"] < rates.loc[12, "plug-in"]
    for plot in (simulation.plot_size, simulation.plot_power, simulation.plot_pvalues):
        figure = plot()
        assert [text.get_text() for text in figure.axes[0].get_legend().texts] == [m.title for m in c.Method]
        plt.close(figure)


def test_threads_and_processes_agree():
    def pvalues(**options):
        return c.simulate(c.near_singular(5), c.one_factor(5), n=60, replications=6, **options).pvalues

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        np.testing.assert_array_equal(pvalues(executor=executor), pvalues(workers=1))
    np.testing.assert_array_equal(pvalues(workers=3), pvalues(workers=1))


@pytest.mark.parametrize(
    "options", [{"methods": ["wald"]}, {"methods": ["likelihood-ratio"]}, {"effects": 3}, {"replications": 0}]
)
def test_bad_simulations(options):
    with pytest.raises(InputError, match=next(iter(options))):
        c.simulate(c.regular(6), c.two_factors(6), **options)


def test_slips_in_a_simulation():
    with pytest.raises(InputError, match=r"such as regular\(15\)"):
        c.simulate(c.regular, c.one_factor(6))
    with pytest.raises(InputError, match="finite effects"):
        c.simulate(c.regular(6), c.one_factor(6), effects=[np.nan])
    assert c.simulate(c.regular(4), c.one_factor(4), effects="10", replications=1).effects == (10,)


@pytest.mark.parametrize("seed", range(6))
def test_no_direct_search_beats_the_likelihood_ratio_fit(seed):
    rng = np.random.default_rng(seed)
    data = [c.regular, c.near_singular, c.singular][seed % 3](5)(rng, 100, 0.0)
    sample = np.corrcoef(data.T)

    def deviance(point):
        fitted = np.outer(point[:5], point[:5]) + np.diag(point[5:] ** 2)
        ratio = np.linalg.solve(fitted, sample)
        return 100 * (np.trace(ratio) - np.linalg.slogdet(ratio)[1] - 5)

    direct = min(minimize(deviance, rng.uniform(-1, 1, 10)).fun for _ in range(6))
    assert direct - 0.5 < c.likelihood_ratio_test(data).statistic < direct + 1e-4


@pytest.mark.parametrize("noise", [1, 1e-2])
def test_the_likelihood_ratio_fit_is_the_proved_one(noise):
    """Two nearly equal columns put the maximum on the boundary."""
    data = c.regular(6)(np.random.default_rng(0), 100, 0.0)
    data[:, 5] = data[:, 4] + noise * data[:, 5]
    test, fit = c.likelihood_ratio_test(data), FactorModel(data).fit()
    assert fit.optimality.name == "PROVED"
    assert test.bartlett * test.statistic == pytest.approx(fit.chi2, abs=1e-6)
    assert test.on_boundary == (fit.outcome.name == "BOUNDARY") == (noise < 1)


def test_likelihood_ratio_refuses_singular_data():
    data = c.regular(4)(np.random.default_rng(0), 50, 0.0)
    with pytest.raises(InputError, match="linearly dependent"):
        c.likelihood_ratio_test(np.column_stack([data, data.sum(axis=1)]))
    with pytest.raises(InputError, match="Too few rows"):
        c.likelihood_ratio_test(data[:4])
