from fractions import Fraction

import pytest
import sympy

import algestim as ae
from algestim.efficient import ParametricFamily, poisson
from tests.efficient.families import CORRELATION, IMPLICIT_NATURAL, LOG_MARGINAL, PERIODIC, REFERENCE
from tests.shared import shared_path

a, c, n, x1, x2, x3 = sympy.symbols("a c n x1 x2 x3")
QUINTIC = 4 * a**5 + (2 * x3 - 8) * a**3 - 3 * x2 * a**2 + (4 + 4 * x1 + 2 * x3) * a - x2
OFFSET = 2 * a**4 + x2 * a**3 + (2 - x3) * a**2 + x2 * a - 2 * x1 - x3 - 4
FAMILY = 8 * (1 - a**2) ** 2 * (1 + 2 * a**2) ** 2 * QUINTIC + c * OFFSET**3


def test_periodic_equations():
    assert PERIODIC.equations().to_sympy() == [sympy.expand(QUINTIC)]
    assert sympy.expand(PERIODIC.equations("second-order", c="c").to_sympy()[0] - FAMILY) == 0


def test_data_and_size_are_substituted_exactly():
    system = PERIODIC.equations("adjusted-score", [Fraction(-7, 3), -1.9, 0], n=50)
    general = PERIODIC.equations("adjusted-score").to_sympy()[0]
    values = {x1: sympy.Rational(-7, 3), x2: sympy.Rational(-19, 10), x3: 0, n: 50}
    assert not system.parameters
    assert sympy.expand(system.to_sympy()[0] - general.subs(values)) == 0


def test_the_mean_zero_adjustment_is_the_third_cumulant():
    adjusted = PERIODIC.equations("second-order", c="c", mean_zero=True).to_sympy()[0]
    mean = sympy.expand(n**2 * FAMILY - adjusted) / c
    expected = REFERENCE["periodic"]["N2_times_mean_of_h"]
    assert float(sympy.cancel(mean).subs(a, expected["a"])) == pytest.approx(expected["value"], rel=1e-14)


@pytest.mark.parametrize("options", [{"form": "reduced"}, {"perturbation": ["v1^3 + p*v1^4", "v1^5"]}])
def test_adjusted_equations_have_mean_zero_over_all_samples(options):
    p, q, size = Fraction(1, 3), Fraction(1, 5), 3
    means = {"a": "p*q", "b": "p^2*(1 - q)", "c": "(1 - p)*q"}
    family = ParametricFamily("p q", mean=means, dual_potential=ae.efficient.multinomial("a b c"))
    cells = [p * q, p**2 * (1 - q), (1 - p) * q]
    cells.append(1 - sum(cells))
    for equation in family.equations("second-order", mean_zero=True, **options):
        mean = 0
        for counts, ways in sympy.multinomial_coefficients(4, size).items():
            data = {f"x{place + 1}": Fraction(count, size) for place, count in enumerate(counts)}
            chance = ways * sympy.prod([cell**count for cell, count in zip(cells, counts, strict=True)])
            mean += equation.substitute({"p": p, "q": q, "n": size, **data}) * Fraction(chance)
        assert mean == 0


@pytest.mark.parametrize(
    ("name", "method", "form"),
    [
        ("mle", "mle", "score"),
        ("reduced2", "second-order", "reduced"),
        ("reduced2_all", "second-order", "reduced-all"),
        ("reduced1", "first-order", "reduced"),
        ("reduced1_all", "first-order", "reduced-all"),
    ],
)
def test_the_published_log_marginal_systems_are_derived(name, method, form):
    published = ae.System.read(shared_path(f"math/systems/logmarginal_{name}.txt").read_text())
    for ours, theirs in zip(
        LOG_MARGINAL.equations(method, form=form).to_sympy(), published.to_sympy(), strict=True
    ):
        assert sympy.expand(ours - theirs) == 0 or sympy.expand(ours + theirs) == 0


@pytest.mark.parametrize(
    ("options", "x", "paths"),
    [
        ({"form": "score"}, [1] * 6, (500, 64)),
        ({"method": "second-order"}, [1] * 6, (32, 24)),
        ({"form": "score"}, REFERENCE["log_marginal"]["data_A"]["X"], (500, 78)),
        ({"method": "second-order"}, REFERENCE["log_marginal"]["data_A"]["X"], (32, 32)),
    ],
)
def test_the_path_counts_of_the_log_marginal_table(options, x, paths):
    bounds = ae.root_bounds(LOG_MARGINAL.equations(x=x, **options))
    assert (bounds.bezout, bounds.mixed_volume) == paths


def test_reduction_is_the_normal_form_modulo_the_cube_of_the_ideal():
    family = ae.efficient.ImplicitFamily("a b", "a^3*b + b^2 = 2", dual_potential=poisson("a b"))
    b = sympy.Symbol("b")
    cubes = [(a - x1) ** k * (b - x2) ** (3 - k) for k in range(4)]
    score = family.equations(form="score").to_sympy()[0]
    remainder = sympy.groebner(cubes, a, b, x1, x2, order="lex").reduce(sympy.expand(score))[1]
    assert sympy.cancel(family.equations("second-order").to_sympy()[0] / remainder).free_symbols <= {x1, x2}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PERIODIC.equations("third-order"), "choose from mle"),
        (lambda: PERIODIC.equations("second-order", perturbation="v1^2"), "degree from 3"),
        (lambda: PERIODIC.equations("first-order", perturbation="v1^2 + a*v2"), "degree from 2"),
        (lambda: PERIODIC.equations("first-order", perturbation="v1^3/v2"), "must be a polynomial"),
        (lambda: PERIODIC.equations("first-order", perturbation=["v1^2", "v2^2"]), "1 tangents"),
        (lambda: PERIODIC.equations("mle", c=2), "belong to"),
        (lambda: PERIODIC.equations("second-order", form="reduced-all"), "ImplicitFamily"),
        (lambda: PERIODIC.equations("mle", [1, 2]), "3 entries"),
        (lambda: CORRELATION.equations("second-order", perturbation="v2^3"), "v2"),
        (lambda: LOG_MARGINAL.equations("adjusted-score"), "a family with parameters"),
        (lambda: IMPLICIT_NATURAL.equations("second-order", form="reduced"), "mean coordinates"),
        (lambda: ParametricFamily("u", mean={"h": "u"}, dual_potential="h^2", start="2*x1"), "`start`"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(ae.InputError, match=message):
        call()
