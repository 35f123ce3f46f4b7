"""No answer depends on the state of the process, and every result can be stored and printed."""

import pickle

import flint
import pytest
import sympy as sp

import algestim as ae

M, SAMPLE = ae.models, [1001.1, 1002.7, 1007.3, 1030.9]
CALLS = {
    "one unknown": lambda: ae.solve(["x^5 - 1000*x + 1.2345"]).where("x > 0.0012345"),
    "a double root": lambda: ae.solve(["x^2 + y^2 = 2.42", "x*y = 1.21"]).positive(),
    "surplus equations": lambda: ae.solve(["x^2 = 2", "y = x", "x*y = 2"]),
    "constants": lambda: ae.solve(["pi*x^2 = sqrt(2)"]).positive(),
    "floats": lambda: ae.solve([sp.Symbol("x") * 2**0.5 - 1, sp.Symbol("x") ** 2 - 0.5]),
    "family": lambda: ae.Family(["x^2 + y^2 = a", "x*y = b"], "x y", "a b").solve([5.1, 2.3]),
    "likelihood": lambda: M.Likelihood("-log(v)/2 - (x - m)^2/(2*v)", "m v", {"x": SAMPLE}).fit(),
    "Cauchy": lambda: M.CauchyLocation(SAMPLE).fit(),
    "variance components": lambda: M.VarianceComponents([SAMPLE, [990.2, 993.1], [1020.3, 1041.7]]).fit(),
    "multinomial": lambda: M.Multinomial([5, 7, 11], ["t^2", "2*t*(1 - t)", "(1 - t)^2"], "t").fit(),
    "moments": lambda: ae.moments.MomentMap({"y": "k*s", "y^2": "k*(k + 1)*s^2"}, "k s").fit(SAMPLE),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_result_ignores_flints_precision_and_pickles(name, monkeypatch):
    expected = str(CALLS[name]().to_dict())
    monkeypatch.setattr(flint.ctx, "prec", 2)
    result = CALLS[name]()
    assert str(pickle.loads(pickle.dumps(result)).to_dict()) == expected == str(result.to_dict())
    assert flint.ctx.prec == 2


def test_names_bring_no_escape_codes():
    assert "\x1b" not in repr(ae.System.read([sp.Symbol("\x1b[2Jx") ** 2 - 2]))
    with pytest.raises(ae.InputError):
        ae.parametric.convex_hull([[1]], ["\x1b[2Jx"])
