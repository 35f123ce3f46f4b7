"""`algestim fit sem`, and the flags that it shares with the other covariance models."""

from pathlib import Path

import pandas as pd
import pytest

from algestim.models import SEM
from tests.cli.running import run

FILE = Path(__file__).parents[2] / "examples" / "abilities.csv"
LINES = "verbal =~ reading + spelling + grammar", "maths =~ algebra + geometry + logic"
MODEL = " ".join(f"--model '{line}'" for line in LINES)


def test_rows_a_matrix_and_a_model_file_give_the_library_s_fit(tmp_path):
    data = pd.read_csv(FILE)
    expected = SEM("\n".join(LINES), data).fit()
    data.rename(columns=str.upper).iloc[:, ::-1].cov(ddof=0).to_csv(tmp_path / "matrix.csv")
    (tmp_path / "model.txt").write_text("\ufeff# two abilities\r\n" + "\r\n".join(LINES), encoding="utf-8")
    for arguments in (
        (FILE, MODEL),
        (FILE, "--model-file", tmp_path / "model.txt"),
        (tmp_path / "matrix.csv", f"{MODEL} --sample-size {len(data)}"),
    ):
        document = run("fit sem", *arguments, "--json").json
        assert document["params"] == pytest.approx(expected.params.to_dict())
        assert (document["chi2"], document["df"]) == (pytest.approx(expected.chi2), 8)
        assert document["standardized"] == pytest.approx(expected.standardized.to_dict())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"{MODEL} --model 'maths ~ verbal + codng'", "Line 3, column 18"),
        ("--model 'f =~ reading + + logic'", "Line 1, column 16"),
        ("--model 'f =~ reading + Reading + logic'", "same column"),
        ("", "--model or --model-file"),
    ],
)
def test_mistakes(options, message):
    result = run("fit sem", FILE, options)
    assert result.status == 2 and message in " ".join(result.err.split())


def test_correlations_of_columns_in_their_own_units_need_a_flag():
    command = "fit correlation", FILE, "--columns reading,logic"
    assert run(*command).status == 2
    assert run(*command, "--known-variances").status == 0


def test_a_header_with_a_space_is_written_with_a_dot(tmp_path):
    data = pd.read_csv(FILE)
    data.rename(columns={"reading": "Reading Score"}).to_csv(tmp_path / "scores.csv", index=False)
    document = run("fit sem", tmp_path / "scores.csv", "--model 'reading.score ~ logic' --json").json
    assert document["llf"] == pytest.approx(SEM("reading ~ logic", data).fit().llf)
