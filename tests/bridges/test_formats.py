"""Engines' input files, read and written."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algestim import solve
from algestim.roots.external.exchange import export
from algestim_bridges import bertini_input
from algestim_bridges.errors import InputError
from algestim_bridges.formats import read_input
from tests.bridges.engines import polynomials

PHCPACK = """ 2
 y**2 + 1.5E+01*x1
   - (2 + 3*i);
 x1*y - I;

TITLE : not an equation; nor this
"""
HOM4PS2 = "{\ny^2+1.5e+01*x1\n-(2+3*i);\nx1*y-I;\n}\nnotes;"
BERTINI = """% function g; is a comment
CONFIG
  TrackType: 0; % END;
END;
INPUT
  variable_group y;
  variable_group x1;
  function f, f1;
  constant c;
  c = 2 + 3*I;
  s = y + 1;
  f = s^2 - 2*y - 1 + 1.5e1*x1
      - c;
  f1 = x1*y - I;
END;
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [PHCPACK, HOM4PS2, BERTINI, BERTINI.partition("INPUT")[2]])
def test_each_format(text, ending):
    equations, variables = read_input(text.replace("\n", ending))
    assert variables == ["y", "x1"]
    assert polynomials(equations, variables) == polynomials(["y^2 + 15*x1 - 2 - 3j", "x1*y - 1j"], variables)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x^2 - 1\ny - 2",
        "x^2 - 1;\ny - 2;",
        "7\nx - 1",
        "input + 1;",
        "constant - 2*x;",
        "7\nx  # one; two",
    ],
)
def test_plain_systems_are_left_alone(text):
    assert read_input(text) is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("3\nx;\ny;\n", "announces 3"),
        ("2\nx;\n;\n", "empty polynomial"),
        ("0\n;", "empty polynomial"),
        ("{ x; y", "cut short"),
        ("{ x; y }", "cut short"),
        ("variable_group x; function f;", "not defined"),
        ("variable_group x;", "at least one function"),
        ("variable_group x; pathvariable t; function f; f = x - t;", "pathvariable t"),
        ("hom_variable_group x, y; function f; f = x - y;", "hom_variable_group"),
        ("variable_group x; function f; s = x) + (1; f = 2*s;", "brackets"),
        ("variable_group x; function f; x = 2; f = x;", "name x twice"),
        ("variable_group x; function f; f = x; f = x - 1;", "defines f twice"),
        ("variable_group x; function f; f = x^-2^3;", "Add brackets"),
        ("CONFIG TrackType: 0; variable_group x;", "no END"),
        ("input variable_group x; function f; f = x; end;", "in capitals"),
        ("1\nx**2**3 - 2;", "power of a power"),
        ("1\nx - 1/2^2;", "power of a number"),
        ("1\nx*-2 - 1;", "a sign after"),
    ],
)
def test_broken_files(text, complaint):
    with pytest.raises(InputError, match=complaint):
        read_input(text)


@pytest.mark.parametrize(
    ("text", "meant", "names"),
    [
        ("variable_group x; function f; f = -x^2^3 + 2*(x + 2^1^2)^2^2^1;", "-x^6 + 2*(x + 4)^4", "x"),
        ("CONFIG END; variable_group x; function f; f = x; END; INPUT variable_group y; END;", "x", "x"),
        (
            "CONFIG\nEND\nINPUT variable_group end, input; function f; f = end - input; END",
            "end - input",
            "end input",
        ),
        (
            "variable_group x_[1], x_[11]; function f[0]; f[0] = x_[11] - 2*x_[1];",
            "x_[11] - 2*x_[1]",
            "x_[1] x_[11]",
        ),
        ("1 3\n x#1*y[1,2] + -x.a**2 - y[1,2]^3;", "x#1*y[1,2] - x.a^2 - y[1,2]^3", "x#1 y[1,2] x.a"),
    ],
)
def test_a_file_means_what_it_means_to_its_engine(text, meant, names):
    equations, variables = read_input(text)
    assert variables == names.split() and polynomials(equations, variables) == polynomials([meant], variables)


def test_bertinis_constants():
    found = solve(*read_input("variable_group pi; function f; constant c; c = 3^(1/2); f = pi - c*Pi;"))
    assert found.points.tolist() == [[pytest.approx(5.441398092702653)]]
    text = "variable_group x,y,z; function f,g,h; random a,b; random_real c; f = x-a; g = y-b; h = z-c;"
    ((a, b, c),) = solve(*read_input(text)).points
    assert a != b and a.imag and b.imag and c.real and not c.imag and read_input(text) == read_input(text)


@pytest.mark.parametrize("number", ["1/3^400", "(1 + 7^300)/7^301", "3^400", "-2/3"])
def test_bertini_gets_no_number_that_it_cannot_square(number):
    text = export([f"x - {number}*y", "y - 1"], backend="bertini").text
    assert max(map(len, re.findall(r"\d+", text))) < 154
    assert solve(*read_input(text)).points == pytest.approx(
        solve([f"x - {number}*y", "y - 1"]).points, 1e-15, 0
    )


@pytest.mark.parametrize("text", ["1\nx - 3i;", "{ x - 2.5I; }", "variable x; function f; f = x - 3I;"])
def test_a_number_does_not_run_into_the_imaginary_unit(text):
    with pytest.raises(InputError, match="for a product"):
        polynomials(*read_input(text))


def test_subfunctions_that_double_the_text_are_refused(monkeypatch):
    monkeypatch.setattr(bertini_input, "_MOST_CHARACTERS", 100_000)
    steps = "".join(f"s{k + 1} = s{k}*s{k};" for k in range(99))
    with pytest.raises(InputError, match="subfunctions pass"):
        read_input(f"variable_group s0; function f; {steps} f = s99;")


def test_long_runs_of_digits_or_spaces_are_read_in_one_pass():
    assert read_input(" " * 300_000 + "x;") is None
    assert read_input("1\n" + "1" * 300_000 + "*x;")[1] == ["x"]
    with pytest.raises(InputError):
        read_input("variable_group x" + " ," * 150_000 + "!;")


PIECES = [*"{};=%\n ()^*,12xiIf", "INPUT ", "END", "CONFIG ", "variable_group ", "function ", "1e3", "θ", "²"]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.sampled_from([PHCPACK, HOM4PS2, BERTINI]), st.floats(0, 1), st.lists(st.sampled_from(PIECES)))
def test_damaged_files_are_read_or_refused(text, place, pieces):
    cut = int(place * len(text))
    try:
        found = read_input(text[:cut] + "".join(pieces) + text[cut + len(pieces) :])
    except InputError:
        return
    assert found is None or (found[0] and not any(";" in each or "\n" in each for each in found[0]))


@pytest.mark.parametrize("engine", ["phcpack", "bertini", "hom4ps2"])
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-2, 2), st.integers(0, 3)), max_size=5))
def test_what_is_written_reads_back(engine, terms):
    text = "x^9" + "".join(f" + ({re}/8 + ({im})*1j)*x^{power}*y" for re, im, power in terms)
    equations, _ = read_input(export([text, "y - x"], ["x", "y"], backend=engine).text)
    assert polynomials(equations, ["v000", "v001"]) == polynomials([text, "y - x"], ["x", "y"])


@pytest.mark.parametrize("engine", ["phcpack", "hom4ps2"])
def test_long_and_huge_integers_are_written_in_scientific_notation(engine):
    text = export(["123456789012345678901234567890*x - y", "10^400*(y - 2)"], backend=engine).text
    assert "1.2345678901234568E+29*v000" in text and "inf" not in text.lower()


def test_export_keeps_the_roots_and_hides_the_names():
    exported = export(["1/pi - E", "rank - 2*E", "E^2 = 4"], ["E", "pi", "rank"], backend="macaulay2")
    assert list(exported.names.values())[:3] == ["E", "pi", "rank"] and "pi" in exported.names["v003"]
    assert "rank" not in exported.text and exported.is_square
    assert not export(["x - y"], backend="phcpack").is_square
    assert export(["x^2 - 2"], backend="hom4ps2").names == {"v000": "x", "v001": "1"}
