"""Test many polynomial equalities and inequalities at once, validly at singular points."""

from algestim.constraints.data import cell_rows
from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.hypotheses.parameters import Estimator
from algestim.constraints.hypotheses.reading import polynomials
from algestim.constraints.hypotheses.ready import latent_tree, one_factor, two_factors
from algestim.constraints.likelihood_ratio import LikelihoodRatio, likelihood_ratio_test
from algestim.constraints.method import Method
from algestim.constraints.procedures import incomplete_u_test, independent_blocks_test, plug_in_test
from algestim.constraints.result import ConstraintTest
from algestim.constraints.simulation import Simulation, near_singular, regular, simulate, singular

__all__ = [
    "ConstraintTest",
    "Estimator",
    "Hypothesis",
    "LikelihoodRatio",
    "Method",
    "Simulation",
    "cell_rows",
    "incomplete_u_test",
    "independent_blocks_test",
    "latent_tree",
    "likelihood_ratio_test",
    "near_singular",
    "one_factor",
    "plug_in_test",
    "polynomials",
    "regular",
    "simulate",
    "singular",
    "two_factors",
]
