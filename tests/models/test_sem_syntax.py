"""lavaan's syntax and defaults. The expected names are those that lavaan 0.6-14 gives."""

import random
import re

import numpy as np
import pytest

import algestim as ae
from algestim.models import SEM
from algestim.models.gaussian.sem.specification import specify, spelled

ROWS = np.random.default_rng(0).standard_normal((30, 9))


@pytest.mark.parametrize(
    ("model", "free", "fixed"),
    [
        (
            "x4 ~ x1 + x2; x5 ~ x4 + x3; x6 ~ x4",
            "x4~x1 x4~x2 x5~x4 x5~x3 x6~x4 x4~~x4 x5~~x5 x6~~x6 x5~~x6",
            {},
        ),
        (
            "f =~ x3 + x1; g =~ x4 + x5; f + g ~ x7; x9 ~ f",
            "f=~x1 g=~x5 f~x7 g~x7 x9~f x3~~x3 x1~~x1 x4~~x4 x5~~x5 x9~~x9 f~~f g~~g g~~x9",
            {"f=~x3": 1, "g=~x4": 1},
        ),
        (
            "f =~ x1 + a*x2 + a*x3; g =~ x4; x5 ~ f + g + x9; x3 ~~ x1; g ~~ f",
            "a x5~f x5~g x5~x9 x1~~x3 f~~g x1~~x1 x2~~x2 x3~~x3 x5~~x5 f~~f g~~g",
            {"f=~x1": 1, "g=~x4": 1, "x4~~x4": 0},
        ),
        ("x4 ~ x1 + x2 + x3; x1 ~~ x2", "x4~x1 x4~x2 x4~x3 x1~~x2 x4~~x4 x1~~x1 x2~~x2", {}),
        ("x4 ~ x1; x5 ~~ x6; x7 ~~ x4", "x4~x1 x5~~x6 x4~~x7 x4~~x4 x5~~x5 x6~~x6 x7~~x7", {}),
        (
            "f =~ NA*x1 + a*x1 + -0.5*x2; f ~~ 1*f",
            "a x1~~x1 x2~~x2",
            {"f=~x2": -0.5, "f~~f": 1},
        ),
        ("f =~ a*x1 + a*x2 + x3", "f=~x3 x1~~x1 x2~~x2 x3~~x3 f~~f", {"f=~x1": 1, "f=~x2": 1}),
        (
            "f =~ x1 + start(2)*x2 + equal('f=~x2')*x3 + label(\"b\")*x4",
            "f=~x2 b x1~~x1 x2~~x2 x3~~x3 x4~~x4 f~~f",
            {"f=~x1": 1},
        ),
    ],
)
def test_defaults(model, free, fixed):
    specification = specify(model)
    assert specification.names == tuple(free.split())
    assert {
        spelled(row): row.value
        for row in specification.relations
        if row.value is not None and not np.isnan(row.value)
    } == fixed


def test_names_in_other_scripts():
    assert specify("能力 =~ me\u0301moire + गणित + x.1").variables == ("me\u0301moire", "गणित", "x.1", "能力")


def test_layout_does_not_matter():
    loose = "\ufeff# scores\r\n\r\n  f = ~ x1 +  ! the marker\n x2\n\t+ (.5e0) * x3 ;;\n x4 ~\n f\n"
    plain = specify("f=~x1+x2+0.5*x3;x4~f")
    assert [row[:5] for row in specify(loose).relations] == [row[:5] for row in plain.relations]


@pytest.mark.parametrize(
    ("model", "line", "column", "problem"),
    [
        ("f =~ x1 + x2\ng =~ x3 x4", 2, 9, "Expected + or a new line, but found 'x4'"),
        ("f =~ x1 +", 1, 10, "the end of the model"),
        ("f = x1", 1, 3, "Expected =~, ~ or ~~"),
        ("f =~ x1 + 2x2", 1, 12, "Expected *"),
        ("\n\nx1 ~ 1", 3, 6, "Intercepts"),
        ("x1 ~ a*x2 + b*x3\na == b", 2, 3, "same label"),
        ("x1 ~ c(a, b)*x2", 1, 6, "modifier is not supported"),
        ("x1 ~ x2:x3", 1, 8, "products"),
        ("x1 ~ 1e999*x2", 1, 6, "fixed value"),
        ("x1 ~ x1", 1, 6, "itself"),
        ("f =~ x1 + x2\nx2 ~ f", 2, 6, "given twice"),
        ("x1 ~~ -1*x1 + x2", 1, 10, "negative"),
        ("f =~ a*x1 + 2*a*x2 + x3", 1, 17, "two different values"),
        (
            "f =~ x1 + x2\ng =~ x3 + x44",
            2,
            11,
            "'x44' is not a column of the data, and no =~ makes it a factor. Did",
        ),
        ("x1 ~ a*x2\nd := a*b", 2, 3, "'d' cannot be defined"),
        ("x1 ~ a*x2\nd := __import__('os')", 2, 3, "'d' cannot be defined"),
    ],
)
def test_a_mistake_shows_its_place(model, line, column, problem):
    with pytest.raises(ae.InputError, match=f"Line {line}, column {column} .*{re.escape(problem)}") as error:
        SEM(model, ROWS)
    *_, shown, caret = str(error.value).splitlines()
    assert (shown, caret) == ("  " + model.splitlines()[line - 1], " " * (column + 1) + "^")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("# nothing", "no formula"),
        ("f =~ g; g =~ f", "no observed variable"),
        ("x1 ~~ 1*x1", "0 free parameters"),
        ("f =~ x1; x1 ~~ x2", "x1~~x2 can only be 0"),
        ("x1 ~~ 1*x1 + 2*x2; x2 ~~ 1*x2; x3 ~ x1", "values that the model fixes for 'x1', 'x2'"),
        ("y ~ " + "+".join(f"v{k}" for k in range(400)), "limit is 300"),
        ("+".join(["y"] * 10**4) + "~" + "+".join(["x"] * 10**4), "at most 2,000 terms"),
    ],
    ids=range(7),
)
def test_models_that_are_refused(model, message):
    with pytest.raises(ae.InputError, match=message):
        SEM(model, ROWS)


def test_damaged_models_are_read_or_refused():
    rng = random.Random(0)
    pieces = [
        *"+*~;\n#()-'\":=<|1 0.\x1b\0é²",
        "=~",
        "~~",
        ":=",
        "NA",
        "x1",
        "x5",
        "f",
        "g",
        "a",
        "1e9",
        "start(",
    ]
    words = re.findall(
        r"\w+|=~|~~|:=|.|\n", "f=~x1+a*x2+a*x3\ng=~NA*x4+x5+x6;g~~1*g\ng~b*f+x7\nx1~~x4\nd:=a*b"
    )
    read = 0
    for _ in range(2000):
        damaged = words.copy()
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(damaged))
            damaged[place : place + rng.randint(0, 2)] = rng.choices(pieces, k=rng.randint(0, 2))
        try:
            model = SEM("".join(damaged), ROWS)
        except ae.InputError as error:
            assert "\x1b" not in str(error) and "\0" not in str(error)
        else:
            read += 1
            assert len(model.objective().lower) == len(model.names)
    assert 50 < read < 1000
