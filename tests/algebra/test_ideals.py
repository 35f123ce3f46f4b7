import itertools
import math

import numpy as np
import pytest
import sympy
from flint import fmpq, fmpz_poly
from scipy.optimize import linprog

from algestim.algebra.disjunctions import CONSTANT, contradict, is_impossible
from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.ideals.components import atlas, components
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import ring
from algestim.roots.exact.conjugates import Conjugates, finite_zeros
from algestim.roots.exact.substitution import zeros_by_substitution
from algestim.runtime.schedule import Budget, OverBudgetError

X, Y, Z = ring(3).gens()
FREE = Budget(math.inf)


def ideal(*polynomials):
    return Ideal.of(polynomials, 3, FREE)


@pytest.mark.parametrize("seed", range(12))
def test_bases_agree_with_sympy(seed):
    rng, names = np.random.default_rng(seed), sympy.symbols("v0:3")
    tables = [
        {tuple(rng.integers(3, size=3).tolist()): int(rng.integers(1, 5)) for _ in range(2 + k % 2)}
        for k in range(3)
    ]
    theirs = sympy.groebner(
        [sympy.Poly.from_dict(table, *names) for table in tables], *names, order="grevlex"
    )
    expected = [ring(3).from_dict({key: int(c) for key, c in p.terms()}) for p in theirs.polys]
    found = ideal(*map(ring(3).from_dict, tables)).basis
    assert sorted(str(p / p.leading_coefficient()) for p in found) == sorted(
        str(p / p.leading_coefficient()) for p in expected
    )


def test_saturation_projection_and_normal_forms():
    assert ideal(X * Z, Y * Z**2).saturated(Z, FREE) == ideal(X, Y)
    assert ideal(X - Z**2, Y - Z**3).projected(2, FREE).basis == [ring(2).gen(0) ** 3 - ring(2).gen(1) ** 2]
    assert ideal(Z).intersection(ideal(X, Y), FREE) == ideal(X * Z, Y * Z)
    assert ideal(3 * X**2 - Y).normal_form(X**3 / 2 + 1, FREE) == X * Y / 6 + 1


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([X * Z, Y * Z], [[Z], [X, Y]]),
        ([X**2 + Y**2 + Z**2 - 1, X**2 + Y**2 - 1], [[Z, X**2 + Y**2 - 1]]),
        ([X**2, X * Y], [[X]]),
        ([Y - X**2, X * Z - Y**2], [[Y - X**2, Z - X * Y], [X, Y]]),
        ([(X**2 - 2) ** 2 + (Y**2 - 3), (Y**2 - 3) ** 2, Z], [[X**2 - 2, Y**2 - 3, Z]]),
    ],
)
def test_components_are_radical_and_none_is_in_another(given, expected):
    found = [part.ideal for part in components(ideal(*given), [], FREE)]
    assert set(found) == {ideal(*polynomials) for polynomials in expected}


@pytest.mark.parametrize(
    ("surface", "singular"),
    [(X**2 - Y**2 * Z, [[X, Y]]), (X**2 + Y**2 - Z**2, [[X, Y, Z]]), (X**2 + Y**2 + Z**2 - 1, [])],
)
def test_patches_cover_all_but_the_singular_locus(surface, singular):
    (component,) = components(ideal(surface), [], FREE)
    patches, loci = atlas(component, [], FREE)
    assert loci == [ideal(*polynomials) for polynomials in singular]
    left = components(ideal(surface, *(patch.minor for patch in patches)), [], FREE)
    assert [part.ideal for part in left] == loci
    for tangent in (tangent for patch in patches for tangent in patch.tangents):
        assert sum(step * surface.derivative(j) for j, step in enumerate(tangent)) == 0


def test_multiple_zeros_are_found_once_and_rational_coordinates_exactly():
    zeros = finite_zeros(ideal((X**2 - 2) ** 2 * (X**2 + 1), (3 * Y - 1) ** 2, Z**2), 3, FREE)
    assert zeros.count == 4
    assert sorted(float(x) for x, _, _ in zeros.real) == pytest.approx([-(2**0.5), 2**0.5])
    assert [(y, z) for _, y, z in zeros.real] == [(fmpq(1, 3), 0)] * 2


def test_a_coordinate_that_is_rational_only_modulo_a_prime_is_a_ball():
    t = fmpz_poly([0, 1])
    ratios = [(3 * t + 3 + t**2 - 2, 7 * t + 7), (3 + (2**61 - 1) * t, t**0)]
    for x, y in Conjugates(t**2 - 2, ratios).zeros().real:
        assert (x, abs(float(y))) == (fmpq(3, 7), pytest.approx(2**61.5))


@pytest.mark.parametrize("curve", [X**2 - 2, Y**2 - 2, X**2 - 2 * Y**2])
def test_each_of_two_conjugate_lines_gets_a_point(curve):
    assert len(zeros_by_substitution([curve, curve * (X + Y), Z], [], 3).curves) == 2


def test_the_budget_ends_a_computation():
    with pytest.raises(OverBudgetError):
        Ideal.of([X**3 - Y * Z, Y**3 - X * Z + 1, X * Y * Z - X - 1], 3, Budget(1e-4))


def test_factors_of_a_polynomial_that_splits_at_the_origin():
    parts = [math.prod(X - k for k in range(1, 15)) + Y * (X + Y + 1) ** 7, X - Y + 2]
    assert {str(factor): power for factor, power in irreducible_factors(parts[0] * parts[1] ** 2)} == {
        str(parts[0]): 1,
        str(parts[1]): 2,
    }


def test_only_an_exact_contradiction_counts():
    def clash(slope, level):
        """1 ≤ x and slope·x ≤ level."""
        return contradict([({CONSTANT: 1}, {0: 1}), ({0: slope}, {CONSTANT: level})])

    tiny = fmpq(1, 10**30)
    assert (clash(1, 1 - tiny), clash(1, 1), clash(-1, -2), clash(-1, 2)) == (True, False, False, False)
    assert not contradict([({CONSTANT: 1}, {0: 1}), ({0: 1, 1: tiny}, {})])


def test_rounding_makes_no_proof():
    """x ≥ 1, y ≥ 0 and x ≤ 10⁻¹²·y hold at a large y, which the steps in floats take for no way out."""
    forms = [{}, {CONSTANT: 1}, {0: 1}, {1: 1}, {1: fmpq(1, 10**12)}]
    assert not is_impossible(forms, [(1, 2), (0, 3)], [(2, [4])])


@pytest.mark.parametrize("seed", range(25))
def test_disjunctions_agree_with_trying_every_choice(seed):
    rng = np.random.default_rng(seed)
    table = np.vstack(
        [np.eye(3, 4, dtype=int), [[0, 0, 0, -2]], rng.integers(-2, 3, (8, 4)) * (rng.random((8, 4)) < 0.6)]
    )
    forms = [dict(zip((0, 1, 2, CONSTANT), row, strict=True)) for row in table.tolist()]
    floors = [(3, 0), (3, 1), (3, 2)]
    conditions = [
        (int(low), rest[: 1 + k % 2]) for k in range(7) for low, *rest in [rng.permutation(12)[:3].tolist()]
    ]

    def is_feasible(choice):
        rows = np.array([table[low] - table[high] for low, high in [*floors, *choice]])
        return linprog(np.zeros(3), rows[:, :3], -rows[:, 3], bounds=(None, None)).success

    choices = itertools.product(*([(low, rival) for rival in rivals] for low, rivals in conditions))
    assert is_impossible(forms, floors, conditions) is not any(map(is_feasible, choices))
