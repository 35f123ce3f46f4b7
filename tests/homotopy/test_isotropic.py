"""Mixed volumes and start systems in the coordinates x ± iy."""

import math

import numpy as np
import pytest

import algestim as ae
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.roots.preparation import prepare
from algestim.runtime.work import Work
from benchmarks.systems import kuramoto


def volumes(equations):
    """The first that is found, and the least."""
    polynomials, work = prepare(ae.System.read(equations)).polynomials, Work(workers=1)
    bound = MonomialBound(polynomials, np.random.default_rng(0), any_coordinates=True)
    bound.advance(math.inf, work)
    first = bound.count
    while bound.step(math.inf, work):
        pass
    return first, bound.count


@pytest.mark.parametrize("stretch", ["1", "3/2"])
def test_oscillators_meet_the_volume(stretch):
    equations = [equation.replace("s1", f"({stretch}*s1)") for equation in kuramoto(4)]
    roots, plain = (ae.solve(equations, start=start) for start in ("polyhedral", "total-degree"))
    assert roots.paths == {"regular": math.comb(6, 3)} and roots.completeness is ae.Completeness.PROVED
    assert "x ± iy" in roots.summary()
    np.testing.assert_allclose(roots.points, plain.points, rtol=1e-12)


def test_the_volume_sees_a_term_that_breaks_the_symmetry():
    equations = kuramoto(3)
    broken = [equations[0].replace(" = ", " + 1e-9*s1*c2 = "), *equations[1:]]
    assert volumes(equations)[1] == 6 < len(ae.solve(broken, start="total-degree")) <= volumes(broken)[1]


def test_the_given_coordinates_are_kept_where_they_are_better():
    assert volumes(["x^2 + y^2 = z", "x + w^3 + 2", "y + w^2*z + 2", "x + w^2 + 2"]) == (8, 6)


@pytest.mark.parametrize("seed", range(12))
def test_the_volume_bounds_the_roots_of_random_linkages(seed):
    rng = np.random.default_rng(seed)
    terms = ["(a*c + b*d)", "(a*d - b*c)", "(a*c - b*d)", "a", "b", "c", "d", "1"]
    others = [" + ".join(f"{rng.integers(1, 50)}*{t}" for t in rng.choice(terms, 4, False)) for _ in range(2)]
    equations = ["a^2 + b^2 = 1", "4*c^2 + 4*d^2 = 3", *others]
    roots, plain = (ae.solve(equations, start=start, seed=seed) for start in ("polyhedral", "total-degree"))
    assert len(roots) == len(plain) <= volumes(equations)[1]
