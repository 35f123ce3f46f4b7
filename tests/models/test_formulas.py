"""Formulas give R's model matrices and lme4's random terms, or an error that names the cause."""

import contextlib
import json
import pickle
import random
import shutil
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest

from algestim.data.formulas import read_formula
from algestim.data.formulas.terms import expand
from algestim_bridges.errors import InputError

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=60),
        "x": RNG.uniform(1, 2, 60),
        "z": RNG.normal(size=60),
        "a": np.tile(list("pqr"), 20),
        "b": np.repeat(list("uv"), 30),
        "k": np.tile([10, 9, 11, 12, 13], 12),
    }
)
FORMULAS = [
    "y ~ 1",
    "y ~ .",
    "y ~ a * x + b",
    "y ~ 0 + x + a + b",
    "y ~ -1 + a:b",
    "y ~ a:x + b/a",
    "y ~ a * z:x - a",
    "y ~ (x + z + a)^2 - x:z",
    "y ~ a * b * x",
    'y ~ relevel(factor(a), ref = "q") * x + relevel(factor(k), "12")',
    "y ~ factor(k) + log(x) + I(-z^2) + I(x/2 + 1e-1 * z)",
    "y ~ poly(x, 3) * b + scale(z) + I(z > 0) + I(a == 'q')",
]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_matrices_and_names_are_those_of_r(tmp_path):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "formulas.txt").write_text("\n".join(FORMULAS) + "\n")
    script = """d <- read.csv("data.csv"); for (f in readLines("formulas.txt")) {
        m <- model.matrix(as.formula(f), d)
        cat("[[", paste(encodeString(colnames(m), quote='"'), collapse=","), "],[", paste(m, collapse=","),
            "]]", fill=1e9) }"""
    (tmp_path / "script.R").write_text(script)
    lines = subprocess.check_output(["Rscript", "script.R"], cwd=tmp_path, text=True).splitlines()
    for formula, line in zip(FORMULAS, lines, strict=True):
        names, values = json.loads(line)
        design = read_formula(formula, DATA)
        assert list(design.names) == names, formula
        np.testing.assert_allclose(design.matrix.T.ravel(), values, atol=1e-12, err_msg=formula)


@pytest.mark.parametrize("formula", FORMULAS)
def test_new_rows_are_coded_like_the_first(formula):
    design = pickle.loads(pickle.dumps(read_formula(formula, DATA)))
    np.testing.assert_allclose(design.apply(DATA.drop(columns="y").iloc[[41]]), design.matrix[[41]])


def test_random_terms():
    design = read_formula("y ~ x + (x || k) + (z | b/a)", DATA, random=True)
    assert [(term.group, term.names, len(term.levels)) for term in design.random] == [
        ("k", ("(Intercept)",), 5),
        ("k", ("x",), 5),
        ("a:b", ("(Intercept)", "z"), 6),
        ("b", ("(Intercept)", "z"), 2),
    ]
    nested = design.random[2]
    assert [nested.levels[code] for code in nested.codes] == list(DATA.a + ":" + DATA.b)
    assert design.apply_random(DATA.iloc[[31]])[2].levels == ("q:v",)


def test_missing_rows_are_dropped_only_on_request():
    data = DATA.assign(x=DATA.x.mask(DATA.index == 3), a=DATA.a.mask(DATA.a == "p"), z=np.nan)
    with pytest.raises(InputError, match=r"'x' has 1 missing.*row 3"):
        read_formula("y ~ x", data)
    design = read_formula("y ~ x + a", data, missing="drop")
    assert (design.frame.dropped, design.names) == (20, ("(Intercept)", "x", "ar"))
    np.testing.assert_array_equal(design.response, DATA.y[DATA.a != "p"])


def test_kinds_of_column_give_one_design():
    expected = read_formula("y ~ x + a + factor(k)", DATA)
    for data in (
        DATA.convert_dtypes(),
        DATA.astype(object),
        DATA.set_index(["a", "k"]),
        DATA.to_dict("list"),
        DATA.assign(a=pd.Categorical(DATA.a, list("opqr")), k=DATA.k.astype(float)),
    ):
        design = read_formula("y ~ x + a + factor(k)", data)
        assert design.names == expected.names
        np.testing.assert_array_equal(design.matrix, expected.matrix)


def test_offsets_add_up_and_have_no_coefficient():
    design = read_formula("y ~ a + offset(log(x)) + offset(-center(z))", DATA, offset=True)
    assert design.names == ("(Intercept)", "aq", "ar")
    np.testing.assert_allclose(design.offset, np.log(DATA.x) - DATA.z + DATA.z.mean())
    np.testing.assert_allclose(design.apply_offset(DATA[["x", "z"]].iloc[[7]]), design.offset[[7]])
    assert read_formula("y ~ a", DATA).apply_offset(DATA.iloc[:2]).tolist() == [0, 0]


def test_binary_responses():
    np.testing.assert_array_equal(read_formula("b ~ x", DATA, binary=True).response, DATA.b == "v")
    pairs = read_formula("cbind(k, 20 - k) ~ x", DATA, binary=True).response
    np.testing.assert_array_equal(pairs, np.c_[DATA.k, 20 - DATA.k])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ X", "no column 'X'. Did you mean 'x'"),
        ("y ~ x + z + I(2 * x + 1)", r"collinear with \(Intercept\), x,"),
        ("y ~ x z", "'z' is out of place"),
        ("y ~ x +", "ends too early"),
        ("y ~ `x", "backtick"),
        ("y + x", "no '~'"),
        ("", "Cannot read"),
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ log(z)", r"log\(z\) is nan at row"),
        ("y ~ x + offset(z)", r"no offset\(\). Subtract"),
        ("y ~ x - offset(z)", "Add it with"),
        ("y ~ x:offset(z)", "Add it with"),
        ("y ~ print(x)", "cannot use print"),
        ("y ~ x + (1 | a)", "no random terms"),
        ("a ~ x", "must hold numbers"),
        ("y ~ typed", "also the text 'n/a'"),
        ("y ~ " + "(" * 3000 + "x" + ")" * 3000, "too many brackets"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_cause(formula, message):
    with pytest.raises(InputError, match=message):
        read_formula(formula, DATA.assign(typed=["n/a", *map(str, DATA.x[1:])]))


@pytest.mark.parametrize("kind", [bool, object, "boolean", "category"])
def test_true_and_false_are_categories_in_any_type(kind):
    data = pd.DataFrame({"y": [1.0, 2, 4], "t": pd.Series([True, False, True]).astype(kind)})
    design = read_formula("y ~ t", data)
    assert (design.names[1], design.matrix[:, 1].tolist()) == ("tTRUE", [1, 0, 1])


def test_labels_held_as_objects_or_dates():
    labels = pd.Series(["b", "a", None, "b"], dtype=object)
    assert read_formula("y ~ g", {"y": [1, 2, 3, 5], "g": labels}, missing="drop").names[1] == "gb"
    days = pd.to_datetime(["2020-01-02", "2020-01-01", "2020-01-02"])
    assert read_formula("y ~ factor(day)", {"y": [1, 2, 4], "day": days}).matrix[:, 1].tolist() == [1, 0, 1]


def random_formula(rng):
    """Half are grammatical, so that the design is reached, and half of those are then damaged."""
    leaves = [*DATA.columns, "`x`", ".", "0", "1", "2", "1e308", "1e999", "'p'", "nothing"]
    calls = [
        "I",
        "log",
        "exp",
        "factor",
        "scale",
        "center",
        "poly",
        "offset",
        "cbind",
        "np.sqrt",
        "__import__",
    ]
    signs = [*"++++-*/:^|<~", "||", "==", "**"]
    junk = [*"()[]{}`'\"=,;%$@\\#!&\n\0é٣²", "lambda:", "1e", ".."]

    def tree(depth):
        shape = rng.randrange(7) if depth else 0
        if shape < 2:
            return rng.choice(leaves)
        if shape == 2:
            return (
                f"{rng.choice(calls)}({', '.join(tree(depth - 1) for _ in range(rng.choice([0, 1, 1, 2])))})"
            )
        if shape == 3:
            return rng.choice(["({})", "-{}", "(1 | {})", "({} | a)", "poly({}, 2)"]).format(tree(depth - 1))
        return f"{tree(depth - 1)} {rng.choice(signs)} {tree(depth - 1)}"

    text = f"{rng.choice(['y', 'y', tree(2)])} ~ {tree(3)}"
    for _ in range(rng.choice([0, 0, 1, 3])):
        place = rng.randrange(len(text))
        text = text[:place] + rng.choice(junk + signs) + text[place + rng.randrange(2) :]
    return text


def read_random_formulas(count, seed):
    """How many gave a design. Any other must raise an InputError, and none may warn."""
    rng, designs = random.Random(seed), 0
    for _ in range(count):
        formula = random_formula(rng)
        with warnings.catch_warnings(action="error"), contextlib.suppress(InputError):
            design = read_formula(formula, DATA, random=True, offset=True, binary=rng.random() < 0.5)
            assert np.isfinite(design.matrix).all() and np.isfinite(design.response).all(), formula
            np.testing.assert_allclose(design.apply(DATA), design.matrix, err_msg=formula)
            designs += 1
    return designs


def test_random_text_gives_a_design_or_an_input_error():
    assert 100 < read_random_formulas(2000, seed=0) < 1000


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ " + "x + " * 300 + "z",
        "y ~ " + "-" * 5000 + "x",
        "y ~ I(" + "x^" * 5000 + "2)",
        "y ~ " + "(" * 199 + "x" + ")" * 199 + " + w",
        "y ~ x + " + " " * 20_000,
        "y ~ " + "*".join(f"v{number}" for number in range(40)),
        "y ~ (1 | " + ":".join(["(a/b)"] * 40) + ")",
    ],
    ids=lambda value: value[:16],
)
def test_huge_formulas_are_refused(formula):
    with pytest.raises(InputError):
        read_formula(formula, DATA, random=True)


def test_limits_count_distinct_terms_and_all_matrices():
    assert len(expand("y ~ (.)^2", tuple(f"v{number}" for number in range(60))).fixed.terms) == 60 * 61 // 2
    rows = np.arange(1000)
    with pytest.raises(InputError, match="the limit for 1,000 rows is 2,000"):
        read_formula(
            "y ~ (g | g) + (g | h) + (g | g:h)",
            {"y": rows, "g": pd.Categorical(rows), "h": rows},
            random=True,
        )


def test_collinearity_is_judged_on_all_blocks_of_rows(monkeypatch):
    monkeypatch.setattr("algestim.data.formulas.design._CELLS_AT_ONCE", 10)
    assert read_formula("y ~ x + b", DATA).names == ("(Intercept)", "x", "bv")
    with pytest.raises(InputError, match="collinear with x, z,"):
        read_formula("y ~ x + z + I(x - z)", DATA)


def test_nothing_is_evaluated(tmp_path):
    for call in (f"open('{tmp_path}/ran', 'w')", f"I(__import__('os').mkdir('{tmp_path}/ran'))"):
        with pytest.raises(InputError):
            read_formula(f"y ~ {call}", DATA)
    assert not list(tmp_path.iterdir())
