"""Summaries lose nothing to a narrow terminal, and keep labels as text in every format."""

import csv
import io

import pytest

import algestim as ae
from algestim.inference.summary import Summary

TABLE = [["", "estimate", "std err"], ["=cmd()", "-1.5e-07", "-"], ["a_b & 50%", "2", "0.25"]]


def test_csv_keeps_numbers_and_disarms_formulas():
    rows = list(csv.reader(io.StringIO(Summary.of("Title", ["Text", TABLE]).as_csv())))
    assert rows == [TABLE[0], ["'=cmd()", "-1.5e-07", ""], TABLE[2]]


def test_latex_escapes_labels():
    latex = Summary.of("Title", [TABLE]).as_latex()
    assert r"a\_b \& 50\% & 2 & 0.25 \\" in latex
    assert latex.startswith(r"\begin{tabular}{lrr}")
    with pytest.raises(ae.InputError, match="no table 1"):
        Summary.of("Title", [TABLE]).as_latex(1)


def test_wide_rows_wrap(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    table = [["name", *(f"column{k}" for k in range(9))], ["row", *(str(k * 111) for k in range(9))]]
    text = Summary.of("Title", [table])
    assert max(map(len, text.splitlines())) <= 30
    assert set(text.split()) == {"Title", *table[0], *table[1]}


def test_the_estimate_comes_first_and_saddles_on_request():
    fit = ae.models.CauchyLocation([-21, -20, 0, 12, 26]).fit()
    text = fit.summary()
    assert text.index("-20.39") < text.index("PROVED") < text.index("mode 2") < text.index("7 real")
    assert "minimum" not in text
    assert fit.summary(points=True).count("minimum") == 3
    assert fit.to_dict()["evidence"] == list(map(str, fit.evidence))
    assert fit.rivals.loglik.tolist() == [mode["loglik"] for mode in fit.to_dict()["modes"]]
