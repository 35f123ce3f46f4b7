"""The commands backends, compare, export and count."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import algestim as ae
from algestim.roots.evidence import Listed
from algestim.roots.external.engines import NAMES
from tests.bridges.engines import need, script
from tests.cli.running import run

EXAMPLES = Path(__file__).parents[2] / "examples"
SYSTEM = EXAMPLES / "system.txt"


def test_backends_tries_each_engine_and_says_how_to_get_the_rest(tmp_path, monkeypatch):
    script(tmp_path, "echo PHCv9.9 released today", "phc")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("ALGESTIM_HOM4PS2", raising=False)
    frame = ae.backends()
    assert tuple(frame.index) == NAMES
    assert frame.available[["native", "phcpack", "macaulay2", "hom4ps2"]].tolist() == [
        True,
        False,
        False,
        False,
    ]
    ended = run("backends")
    assert ended.status == 0 and "apt-get install macaulay2" in ended.out and "ALGESTIM_HOM4PS2" in ended.out


def test_compare_a_system(tmp_path):
    page, table = tmp_path / "page.html", tmp_path / "roots.csv"
    ended = run(
        "compare", SYSTEM, f"--backends native,{need('phcpack')} --roots --html", page, "--csv", table
    )
    assert (ended.status, ended.out.splitlines()[-1]) == (0, "All 2 engines agree on 6 roots.")
    assert pd.read_csv(table).found_by.tolist() == ["native, phcpack"] * 6
    assert "<svg" in page.read_text(encoding="utf-8")


def test_compare_a_model():
    options = f"--value result --group lab --backends native,{need('phcpack')} --json"
    ended = run("compare behrens-fisher", EXAMPLES / "labs.csv", options)
    fitted = run("fit behrens-fisher", EXAMPLES / "labs.csv", "--value result --group lab --json")
    assert ended.status == 0 and ended.json["agree"]
    assert [each["estimate"] for each in ended.json["engines"]] == [pytest.approx(fitted.json["params"])] * 2


def test_compare_ends_with_status_1_when_an_engine_fails(tmp_path, monkeypatch):
    script(tmp_path, "echo out of memory; exit 1", "phc")
    monkeypatch.setenv("PATH", str(tmp_path))
    ended = run("compare", SYSTEM, "--backends native,phcpack")
    assert ended.status == 1 and "CRASHED" in ended.out and "out of memory" in ended.out


def test_compare_ends_with_status_1_when_roots_may_be_missing(monkeypatch):
    partial = replace(ae.solve(["x^2 = 2"]), evidence=(Listed(2),))
    monkeypatch.setattr("algestim.reports.comparison.solve", lambda *_, **__: partial)
    ended = run("compare - --backends native", stdin="x^2 = 2")
    assert ended.status == 1 and "roots may be missing" in ended.out


@pytest.mark.parametrize("command", ["compare --backends maple", "export --to maple", "export --to native"])
def test_an_unknown_engine_is_bad_input(command):
    ended = run(command, SYSTEM)
    assert (ended.status, ended.out) == (2, "") and "phcpack" in ended.err


@pytest.mark.parametrize("engine", ["phcpack", "bertini", "hom4ps2"])
def test_an_exported_file_solves_to_the_same_roots(engine):
    exported = run("export", SYSTEM, "--to", engine)
    assert "v001 = y" in exported.err
    assert (
        run("solve - --json", stdin=exported.out).json["roots"] == run("solve --json", SYSTEM).json["roots"]
    )


@pytest.mark.parametrize(
    ("text", "dimension", "degree"),
    [
        ("(x^2 - x)/x = y\ny^2 = 1", 0, 1),
        ("x^2 = 1j\ny^3 = x", 0, 6),
        ("x*y = 1", 1, 2),
        ("x = 1\nx = 2", -1, 0),
    ],
)
@pytest.mark.parametrize("backend", ["native", "macaulay2"])
def test_count(text, dimension, degree, backend):
    document = run("count - --json --backend", need(backend), stdin=text).json
    assert (document["dimension"], document["degree"]) == (dimension, degree) and document["evidence"]


def test_count_the_degrees_of_a_model():
    document = run("count - --ml-degree --json", stdin="b^2 = 4*a*c").json  # Hardy-Weinberg
    assert document["ml_degree"] == 1 and "ed_degree" not in document
    assert "distance degree is 4." in run("count - --ed-degree", stdin="x^2 + 4*y^2 = 4").out
