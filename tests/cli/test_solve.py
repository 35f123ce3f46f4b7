"""`algestim solve`, from the file to the printed roots."""

import json
import shutil
from decimal import Decimal, localcontext

import numpy as np
import pytest

from tests.cli.running import run

CIRCLE = "x^2 + y^2 = 5\nx*y = 2\n"
ROOTS = [(-2, -1), (-1, -2), (1, 2), (2, 1)]


def points(result):
    assert result.status == 0, result.err
    return sorted(tuple(round(re, 9) for re, _ in root["point"]) for root in result.json["roots"])


@pytest.mark.parametrize(
    "text",
    [
        CIRCLE,
        "\ufeff# a circle\r\n\r\nx**2 + y**2 - 5  # and a hyperbola\r\nx*y - 2",
        "α² + β² − 5;\nα·β = 2 ;\n",
        "```\nx^2 + y^2 - 5,\n  x*y - 2,\n```\n",
        "2\n x^2 + y^2\n - 5;\n x*y - 2;\n\nTITLE : a PHCpack file\n",
        "INPUT\nvariable_group x, y;\nfunction f, g;\nf = x^2 + y^2 - 5;\ng = x*y - 2;\nEND;\n",
        "{\nx^2 + y^2 - 5;\nx*y - 2;\n}\n",
    ],
)
def test_forms_of_a_system(text):
    assert points(run("solve - --json", stdin=text)) == ROOTS


def test_filters_and_order():
    assert points(run("solve - --json --positive", stdin=CIRCLE)) == ROOTS[2:]
    assert points(run("solve - --json --where 'x > y' --where 'x < 0'", stdin=CIRCLE)) == [(-1, -2)]
    assert points(run("solve - --json --positive --where 'x > y' --variables y,x", stdin=CIRCLE)) == [(1, 2)]
    result = run("solve - --real --json", stdin="x^3 = 1")
    assert points(result) == [(1,)]
    assert result.json["counts"] == {"complex": 3, "real": 1, "certified": 3}


def test_table():
    result = run("solve -", stdin="x^2 = -1\n(y - 3) * x = 0")
    assert [line.split()[:2] for line in result.out.splitlines()[2:4]] in (
        [["0-1i", "3"], ["0+1i", "3"]],
        [["0+1i", "3"], ["0-1i", "3"]],
    )
    assert "2 isolated roots: 0 real, 2 certified" in result.out


def test_no_roots_and_curves_are_answers():
    assert points(run("solve - --json", stdin="1/x = 0")) == []
    result = run("solve -", stdin="x*y = 0\nx*(y - 1) = 0")
    assert result.status == 0
    assert "Curves or surfaces" in result.out


def test_digits():
    [root] = run("solve - --positive --digits 60 --json", stdin="x^2 = 2\ny*x = 1").json["roots"]
    with localcontext(prec=60):
        assert root["digits"][0] == [str(Decimal(2).sqrt()), "0"]
    assert "0-1.414213562i" in run("solve - --digits 10", stdin="x^2 = -2").out


def test_bounds():
    document = run("solve - --bounds --json", stdin="x*y = 1\nx*y + x = 3").json
    assert (document["bezout"], document["mixed_volume"]) == (4, 1)


@pytest.mark.skipif(not shutil.which("phc"), reason="PHCpack is not installed")
def test_another_engine():
    result = run("solve - --json --backend phcpack", stdin=CIRCLE)
    assert (points(result), result.json["backend"]) == (ROOTS, "phcpack")


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("# first\nx + y = 1\n\n  x - * y\n", "", "standard input, line 4, column 7: unexpected '*'"),
        ("x = 1\ny = sin(x)\n", "", "line 2, column 5: the function sin() is not supported"),
        ("x = 1\ny = z\n", "--variables x,y", "line 2, column 5: undeclared name 'z'"),
        ("__import__('os').getcwd()", "", "line 1, column 1"),
        ("", "", "is empty"),
        ("# nothing\n", "", "no equations"),
        ("2\nx - 1;\n", "", "announces 2 polynomials"),
        (CIRCLE, "--where 'z > 0'", "--where: column 1: undeclared name 'z'"),
        (CIRCLE, "--where x", "compares nothing"),
        (CIRCLE, "--bounds --real", "--bounds finds no roots"),
        (CIRCLE, "--backend nothing", "nothing"),
        (CIRCLE, "--timeout nan", "--timeout must be a positive"),
        (CIRCLE, "--max-paths 2", "4 paths"),
        ("x^9 = 1", "--max-degree 8", "with the option --max-degree"),
        ("x = 1; y = 2", "", "line 1, column 6: write one equation a line"),
        (CIRCLE, "--workers 0", "--workers"),
        (CIRCLE, "--encoding martian", "not a known text encoding"),
    ],
)
def test_bad_input(text, options, cause):
    result = run("solve -", options, stdin=text)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_a_timeout_is_a_failure():
    result = run("solve - --timeout 1e-9", stdin=CIRCLE)
    assert (result.status, result.out) == (1, "")
    assert "time limit" in result.err


def test_an_incomplete_answer_is_printed_with_status_1(monkeypatch):
    from dataclasses import replace

    from algestim.roots import solve as module
    from algestim.roots.evidence import Listed

    solve = module.solve
    monkeypatch.setattr(module, "solve", lambda *a, **k: replace(solve(*a, **k), evidence=(Listed(2),)))
    result = run("solve - --json", stdin="x^2 = 4")
    assert (result.status, len(result.json["roots"]), result.json["completeness"]) == (1, 2, "INCOMPLETE")


def test_output_files(tmp_path):
    system, target = tmp_path / "system.txt", tmp_path / "roots.json"
    system.write_text("x^2 = 4")
    assert run("solve", system, "--output", target, "--plot", tmp_path / "roots.png").out == ""
    written = target.read_text()
    assert np.allclose([root["point"] for root in json.loads(written)["roots"]], [[[-2, 0]], [[2, 0]]])
    assert (tmp_path / "roots.png").read_bytes().startswith(b"\x89PNG")

    assert run("solve - --output", target, stdin="x +").status == 2
    assert "would overwrite" in run("solve", system, "--output", system).err
    assert "folder that exists" in run("solve", system, "--output", tmp_path / "no" / "file").err
    assert (target.read_text(), system.read_text()) == (written, "x^2 = 4")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["roots.json", "roots.png", "system.txt"]
