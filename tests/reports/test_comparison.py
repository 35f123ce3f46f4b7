"""`ae.compare`, and the forms that its report takes."""

import csv
import io
import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import algestim as ae
from algestim.reports.matching import match
from algestim_bridges.phcpack import PHCpack
from tests.bridges.engines import CIRCLE, EXTERNAL, Careless, need, script

MARKUP, FORMULA = '<img src=x onerror="alert(1)">', "=1+1"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def disputed():
    need("phcpack")
    return ae.compare(CIRCLE, backends=["native", "phcpack", Careless(invents=True)], where="x > 0")


def test_engines_that_agree():
    equations = ["x^2 + y^2 = 5", "y = x^3 - x", "z = 1"]
    report = ae.compare(equations, backends=["native", need("phcpack"), "phcpack"])
    frame = report.to_frame()
    assert report.agree and report.verdict == "All 3 engines agree on 6 roots."
    assert frame.index.tolist() == ["native", "phcpack", "phcpack 2"]
    assert frame[["paths", "complex", "real", "relevant", "missed"]].values.tolist() == [[6, 6, 2, 2, 0]] * 3
    assert (frame.worst_residual < 1e-11).all() and (frame.seconds > 0).all() and frame.version.all()


def test_who_missed_what_and_what_was_spurious(disputed):
    assert not disputed.agree and "careless missed 1 of 4 roots" in disputed.verdict
    engines = disputed.to_frame()[["relevant", "missed", "spurious", "completeness"]]
    assert engines.values.tolist() == [[2, 0, 0, "PROVED"]] * 2 + [[1, 1, 1, "INCOMPLETE"]]
    roots = disputed.to_frame("root")
    assert roots.kind.tolist() == ["disputed", "agreed", "agreed", "agreed", "spurious"]
    assert roots.iloc[0].tolist() == [2, 1, True, "disputed", "native, phcpack", "careless"]
    assert roots.iloc[-1].tolist()[:2] == pytest.approx([0.5, 0.5])


def test_json_csv_and_html_hold_the_same(disputed, tmp_path):
    disputed.to_json(tmp_path / "a.json"), disputed.to_csv(tmp_path / "a.csv")
    disputed.to_html(tmp_path / "a.html")
    document = json.loads((tmp_path / "a.json").read_text())
    assert [each["complex"] for each in document["engines"]] == [4, 4, 3]
    assert pd.read_csv(tmp_path / "a.csv")["complex"].tolist() == [4, 4, 3]
    assert document["roots"][0]["point"] == [[2, 0], [1, 0]]
    assert pd.read_csv(io.StringIO(disputed.to_csv(by="root")))["x (re)"][0] == 2
    page = Page((tmp_path / "a.html").read_text(encoding="utf-8"))
    assert disputed.verdict in page.text
    assert page.tags.count("circle") == 3 + 2 * 4 and page.tags.count("path") == 1 + 2  # with the legend's
    assert not {"script", "link", "img"} & set(page.tags) and not {"src", "href"} & page.attributes


def test_a_crash_a_timeout_and_a_missing_engine_are_rows(tmp_path):
    crashing = PHCpack(executable=script(tmp_path, f"echo '{MARKUP}'; exit 3", "crash"))
    hanging = PHCpack(executable=script(tmp_path, "sleep 100", "hang"))
    missing = PHCpack(executable=tmp_path / "none")
    report = ae.compare(CIRCLE, backends=["native", crashing, hanging, missing], timeout=2)
    assert report.to_frame().status.tolist() == ["SOLVED", "CRASHED", "TIMEOUT", "UNAVAILABLE"]
    assert not report.agree and json.loads(report.to_json())["engines"][1]["complex"] is None
    page = Page(report.to_html())
    assert MARKUP in page.text and "img" not in page.tags


def test_a_report_with_no_answer_at_all_still_prints(tmp_path):
    report = ae.compare(CIRCLE, backends=[PHCpack(executable=tmp_path / "none")])
    assert "not installed" in repr(report) and "not installed" in report.to_html()
    assert not report.agree and report.to_frame("root").empty


def test_a_model_whose_names_are_markup_and_formulas():
    rng = np.random.default_rng(0)
    groups = {MARKUP: rng.normal(size=5), FORMULA: rng.normal(1, 2, size=6)}
    model = ae.models.BehrensFisher(groups)
    model.names = (FORMULA, *model.names[1:])
    report = ae.compare(model, backends=["native", need("phcpack")])
    assert report.verdict == "All 2 engines agree on 3 roots and on the estimate."
    assert report.to_frame()[FORMULA].tolist() == pytest.approx([model.fit().params.iloc[0]] * 2)
    page = Page(report.to_html())
    assert MARKUP in page.text and "img" not in page.tags
    header = next(csv.reader(io.StringIO(report.to_csv())))
    assert f"'{FORMULA}" in header and not any(cell.startswith("=") for cell in header)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"backends": []}, "at least one"),
        ({"backends": ["native", "maple"]}, "maple"),
        ({"backends": 3}, "engine 3"),
        ({"backend": "phcpack"}, "backends="),
        ({"where": "z > 0"}, "z"),
    ],
)
def test_bad_input(options, complaint):
    with pytest.raises(ae.InputError, match=complaint):
        ae.compare(CIRCLE, **options)


@pytest.mark.parametrize("seed", range(5))
def test_matching_finds_a_shuffled_subset_of_roots_of_any_size(seed):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(40, 3)) + 1j * rng.normal(size=(40, 3))) * 10.0 ** rng.integers(
        -20, 20, (40, 3)
    )
    points[1] = points[0] * (1 + 1e-11)
    subset, radii = rng.permutation(40)[:30], 1e-15 * np.abs(points)
    known, rows = match([(points, radii), (points[subset] * (1 + 4e-16), radii[subset])])
    assert len(known) == 40 and rows[subset, 1].tolist() == list(range(30))
    assert (rows[:, 1] < 0).sum() == 10


@pytest.mark.parametrize("engine", EXTERNAL)
def test_the_correlation_model(engine):
    model = ae.models.Correlation(np.random.default_rng(0).normal(size=(5, 3)))
    report = ae.compare(model, backends=["native", need(engine)])
    assert report.verdict == "All 2 engines agree on 15 roots and on the estimate."
    assert "INCOMPLETE" not in set(report.to_frame().completeness)
