"""The discs about the roots of a sum of simple fractions hold one root each, and no two the same."""

import numpy as np

from algestim.roots.univariate import partial_fractions
from algestim.runtime.work import Work

POLES, MASSES = np.array([-1 + 1j, 1 + 1j, -1 - 1j, 1 - 1j]), np.ones(4)  # the sum has a triple root at zero


def test_the_linear_term_must_outweigh_the_remainder():
    assert np.isinf(partial_fractions._radii(np.array([0.01, 0.05j, 0.1 + 0.1j]), POLES, MASSES)).all()


def test_points_that_met_at_one_root_isolate_nothing(monkeypatch):
    poles, iterate = POLES + POLES.real, partial_fractions.iterate
    assert partial_fractions.isolate(poles, MASSES, Work()).is_real.tolist() == [True] * 3
    monkeypatch.setattr(partial_fractions, "iterate", lambda *job: iterate(*job)[[0, 0, 1]])
    assert partial_fractions.isolate(poles, MASSES, Work()) is None
