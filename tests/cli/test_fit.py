"""`algestim fit` gives what the library gives for the same data, or an independent reference."""

import shlex
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from algestim import models
from algestim.cli.commands.fit import estimators as fit_estimators
from algestim.cli.commands.fit.catalogue import LIKELIHOODS
from algestim.cli.commands.fit.estimating import Absent
from algestim.roots.result import Completeness
from tests.cli.running import run
from tests.shared import shared_path

EXAMPLES = Path(__file__).parents[2] / "examples"
LABS, SCORES, TRIAL = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("labs", "scores", "trial"))
RATINGS = [[23, 9, 2], [8, 19, 11], [3, 7, 21]]
GROUPS = [part.to_numpy() for _, part in LABS.groupby("lab", sort=False)["result"]]
THREE = SCORES[["reading", "writing", "memory"]]
GENOTYPES = ["t^2", "2*t*(1-t)", "(1-t)^2"]

CASES = {
    "arma demand.csv --value demand --order 1,1": lambda: models.ARMA(
        pd.read_csv(EXAMPLES / "demand.csv").demand, (1, 1)
    ),
    "latent-class symptoms.csv --classes 2": lambda: models.LatentClass(
        pd.read_csv(EXAMPLES / "symptoms.csv")
    ),
    "log-linear symptoms.csv --margins fever:cough,cough:rash,fatigue": lambda: models.LogLinear(
        pd.read_csv(EXAMPLES / "symptoms.csv"), [("fever", "cough"), ("cough", "rash"), "fatigue"]
    ),
    "cauchy-location cauchy.csv --scale 2": lambda: models.CauchyLocation([-21, -20, 0, 12, 26], scale=2),
    "behrens-fisher labs.csv --value result --group lab": lambda: models.BehrensFisher(GROUPS),
    "behrens-fisher scores.csv --value reading,speed --group school": lambda: models.BehrensFisher(
        [SCORES[["reading", "speed"]][:20], SCORES[["reading", "speed"]][20:]]
    ),
    "variance-components labs.csv --group LAB --reml": lambda: models.VarianceComponents(GROUPS, reml=True),
    "logit trial.csv --response cured --categorical site": lambda: models.Logit(
        TRIAL.cured, np.column_stack([TRIAL.dose, TRIAL.age, TRIAL.site == "south"])
    ),
    "logit trial.csv --response site --success north --predictors age --no-intercept": lambda: models.Logit(
        TRIAL.site == "north", TRIAL[["age"]], intercept=False
    ),
    "sur scores.csv --equation 'reading ~ memory' --equation 'writing~speed'": lambda: models.SUR(
        [SCORES.reading, SCORES.writing],
        [np.column_stack([np.ones(40), SCORES[x]]) for x in ("memory", "speed")],
    ),
    "correlation scores.csv --columns reading,writing --columns 4 --standardise": lambda: models.Correlation(
        models.Covariance(np.corrcoef(THREE.T), 40)
    ),
    "toeplitz scores.csv --columns reading,writing,memory": lambda: models.Toeplitz(THREE),
    "linear-covariance scores.csv --columns 2,3,4 --pattern 'a+b,b,b; b,a+b,b; b,b,2*a+b'": lambda: (
        models.LinearCovariance(THREE, [np.diag([1, 1, 2]), np.ones((3, 3))])
    ),
    "gaussian-graph scores.csv --columns 2,3,4 --edges reading:writing,Writing-memory": lambda: (
        models.GaussianGraph(THREE, [(0, 1), (1, 2)])
    ),
    "factor-model scores.csv --columns reading,writing,memory": lambda: models.FactorModel(THREE),
    f"multinomial genotypes.csv --parameters t --probabilities {','.join(GENOTYPES)}": lambda: (
        models.Multinomial([41, 47, 12], GENOTYPES, ["t"])
    ),
    "low-rank-table ratings.csv --rank 2": lambda: models.LowRankTable(RATINGS, 2),
    "mixed-lm growth.csv --formula 'height ~ week + (1 | tray/plant)' --ml": lambda: models.MixedLM(
        "height ~ week + (1 | tray/plant)", pd.read_csv("growth.csv"), reml=False
    ),
    "meta-analysis studies.csv --effects effect --errors se --moderators dose": lambda: models.MetaAnalysis(
        (studies := pd.read_csv("studies.csv")).effect, studies.se**2, studies.dose
    ),
    "sem scores.csv --model 'f =~ reading + writing + memory; speed ~ f'": lambda: models.SEM(
        "f =~ reading + writing + memory; speed ~ f", SCORES
    ),
    "student-regression enzyme.csv --formula 'Rate ~ log(conc)' --df 2": lambda: models.StudentRegression(
        "rate ~ log(conc)", pd.read_csv("enzyme.csv"), 2
    ),
    "nonlinear-regression enzyme.csv --formula 'Rate ~ v*conc/(k + conc)' --parameters v,k": lambda: (
        models.NonlinearRegression("rate ~ v*conc/(k + conc)", "v k", pd.read_csv("enzyme.csv"))
    ),
    "polychoric ratings.csv": lambda: models.Polychoric(RATINGS),
    "polychoric trial.csv --cross dose,cured": lambda: models.Polychoric(
        pd.crosstab(TRIAL.dose, TRIAL.cured)
    ),
    "likelihood cauchy.csv --loglik '-log(1 + (X - m)^2)' --parameters m --where 'm >= 1'": lambda: (
        models.Likelihood("-log(1 + (x - m)^2)", ["m"], {"x": [-21, -20, 0, 12, 26]}, where=["m >= 1"])
    ),
    "likelihood --loglik '3*log(p) + 7*log(q)' --parameters p,q --subject-to 'p + q = 1'": lambda: (
        models.Likelihood("3*log(p) + 7*log(q)", ["p", "q"], subject_to=["p + q = 1"])
    ),
}


@pytest.fixture(autouse=True)
def among_the_examples(monkeypatch):
    monkeypatch.chdir(EXAMPLES)


def fitted(*arguments, stdin=""):
    result = run("fit", *arguments, "--json", stdin=stdin)
    assert result.status == 0, result.err
    return result.json


def estimates(document):
    return list(document["params"].values())


@pytest.mark.parametrize("command", CASES)
def test_same_as_the_library(command):
    document, expected = fitted(command), CASES[command]().fit()
    assert estimates(document) == pytest.approx(expected.params.tolist(), rel=1e-7)
    assert document["llf"] == pytest.approx(expected.llf)
    assert document["outcome"] == expected.outcome.name


def test_every_model_has_a_command_and_a_case():
    classes = [getattr(models, name) for name in models.__all__]
    kinds = {each for each in classes if isinstance(each, type) and issubclass(each, models.Model)}
    assert kinds <= {kind for build in CASES.values() for kind in type(build()).__mro__}
    names = {command.__name__.replace("_", "-") for command in LIKELIHOODS}
    assert {shlex.split(command)[0] for command in CASES} == names


def test_the_global_mode_is_not_the_nearest():
    document = fitted("cauchy-location cauchy.csv")
    assert estimates(document) == pytest.approx([-20.395], abs=1e-3)
    assert [round(point["loglik"], 2) for point in document["critical_points"][:2]] == [-26.85, -29.30]
    printed = run("fit cauchy-location cauchy.csv")
    assert "-20.3949" in printed.out
    assert "4 local maxima" in printed.out


def test_correlation_of_real_data():
    path = shared_path("data/holzinger.csv")
    document = fitted("correlation", path, "--columns x1,x2,x3 --standardize")
    sample = pd.read_csv(path)[["x1", "x2", "x3"]].corr().to_numpy()
    assert estimates(document) == pytest.approx(sample[np.triu_indices(3, 1)].tolist())
    assert document["nobs"] == 301


def test_behrens_fisher_on_real_data():
    data = pytest.importorskip("statsmodels.datasets").grunfeld.load_pandas().data
    document = fitted("behrens-fisher - --value invest --group firm", stdin=data.to_csv())
    grid = np.linspace(data.invest.min(), 200, 200_001)
    parts = [part for _, part in data.groupby("firm")["invest"]]
    profile = sum(
        -len(x) / 2 * (np.log(2 * np.pi * (x.var(ddof=0) + (x.mean() - grid) ** 2)) + 1) for x in parts
    )
    assert estimates(document)[0] == pytest.approx(grid[profile.argmax()], abs=1e-3)
    assert document["llf"] == pytest.approx(profile.max())


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 3, 1, 0]])
def test_a_covariance_matrix_in_place_of_rows(order):
    matrix = SCORES.drop(columns="school").cov(ddof=0).iloc[order].to_csv()
    for model in ("toeplitz", "correlation --standardize"):
        given = fitted(model, "- --sample-size 40 --columns memory,reading", stdin=matrix)
        assert given["params"] == pytest.approx(
            fitted(model, "scores.csv --columns memory,reading")["params"]
        )


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,4,,\nb,1.5,3,\nc,-1,0.5,2\n",
        ",a,b,c\na,4,1.5,-1\nb,,3,0.5\nc,,,2\n",
        ",a,b,c\nc,-1,0.5,2\na,4,NA,NA\nb,1.5,3,NA\n",
        "Covariances\n\nvariable;a;b;c\na;4;-;-\nb;1,5;3;-\nc;-1;0,5;2\n",
        "a,b,c\n4\n1.5,3\n-1,0.5,2\n",
        "4,,\n1.5,3,\n-1,0.5,2\n",
        "a,4,1.5,-1\nb,,3,0.5\nc,,,2\n",
        "a,4,1.5,-1\nb,1.5,3,0.5\nc,-1,0.5,2\n",
        "a b c\n4\n1.5 3\n-1 0.5 2\n",
        "4,1.5,-1\n,3,0.5\n,,2\n",
        "  4\n1.5   3\n -1 0.5 2\n",
        "a\t4\nb\t1.5\t3\nc\t-1\t0.5\t2\n",
        "    a   b c\na   4\nb 1.5   3\nc  -1 0.5 2\n",
        "    a   b   c\na   4 1.5  -1\nb 1.5   3 0.5\nc  -1 0.5   2\n",
    ],
)
def test_forms_of_a_covariance_matrix(text):
    expected = models.Toeplitz(models.Covariance([[4, 1.5, -1], [1.5, 3, 0.5], [-1, 0.5, 2]], 30)).fit()
    assert estimates(fitted("toeplitz - --sample-size 30", stdin=text)) == pytest.approx(
        list(expected.params)
    )


def test_a_triangle_for_each_part():
    text = "g,a,b\nu,4,\nu,1,2\nv,5,\nv,2,3\n"
    document = fitted("toeplitz - --sample-size 30 --by g", stdin=text)
    assert [estimates(each) for each in document["fits"]] == [pytest.approx([3, 1]), pytest.approx([4, 2])]


def test_a_column_of_row_numbers_is_no_variable():
    numbered = THREE.assign(id=range(1, 41)).to_csv(index=False)
    assert fitted("toeplitz -", stdin=numbered) == fitted("toeplitz scores.csv --columns 2,3,4")
    assert "id" in str(fitted("gaussian-graph - --edges id:reading", stdin=numbered)["params"])
    grouped = THREE.assign(id=range(1, 41), g=list("uv") * 20).to_csv(index=False)
    assert len(fitted("behrens-fisher - --group g", stdin=grouped)["params"]) == len(
        fitted("behrens-fisher - --group g --value reading,writing,memory", stdin=grouped)["params"]
    )


def test_numeric_categories_are_sorted_as_numbers():
    text = "y,g\n" + "".join(f"{y},{g}\n" for g in (0.5, -1, 0.25, -2) for y in (0, 1))
    names = list(fitted("logit - --response y --categorical g", stdin=text)["params"])
    assert names == ["intercept", "g[-1]", "g[0.25]", "g[0.5]"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("23,9,2\n8,19,11\n3,7,21\n", ""),
        (",1,2,3\n1,23,9,2\n2,8,19,11\n3,3,7,21\n", ""),
        ("judge,1,2,3\n1,23,9,2\n2,8,19,11\n3,3,7,21\n", ""),
        (";a;b;c;Total\na;23;9;2;34\nb;8;19;11;38\nc;3;7;21;31\nTotal;34;35;34;103\n", ""),
        (
            "a,b,n\n" + "".join(f"{i},{j},{RATINGS[i][j]}\n" for i in (2, 0, 1) for j in (1, 2, 0)),
            "--cross a,b --counts n",
        ),
        (
            "a,b,n\n" + "".join(f"{'lmh'[i]},{'lmh'[j]},{RATINGS[i][j]}\n" for i, j in np.ndindex(3, 3)),
            "--cross a,b --counts n",
        ),
    ],
)
def test_forms_of_a_table_of_counts(text, options):
    expected = models.Polychoric(RATINGS).fit().params.tolist()
    assert estimates(fitted("polychoric -", options, stdin=text)) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_standardizing_any_unit(unit):
    document = fitted("correlation - --columns 2,3 --standardize", stdin=(THREE * unit).to_csv())
    assert estimates(document) == pytest.approx([THREE.corr().iloc[0, 1]])


def test_labels_keep_one_order_in_every_part():
    cells = ["lo,lo,9", "lo,hi,2", "hi,lo,3", "hi,hi,8"]
    rows = [f"u,{cell}" for cell in cells] + [f"v,{cell}" for cell in cells[2:] + cells[:2]]
    document = fitted("polychoric - --cross a,b --counts n --by g", stdin="\n".join(["g,a,b,n", *rows]))
    expected = models.Polychoric([[9, 2], [3, 8]]).fit().params.tolist()
    assert [estimates(each) for each in document["fits"]] == [pytest.approx(expected)] * 2


def test_rows_of_counts_keep_their_labels():
    assert "p_middle_high" in fitted("low-rank-table ratings.csv --rank 1")["params"]
    text = "a,b\n1000002,x\n1000001,y\n1000001,x\n1000002,y\n"
    assert "tau_row_1000001" in fitted("polychoric - --cross a,b", stdin=text)["params"]


def test_a_formula_may_use_pi_and_exp_of_data():
    document = fitted("likelihood cauchy.csv --loglik '-log(pi) - log(1 + (x - m)^2)' --parameters m")
    assert document["llf"] == pytest.approx(fitted("cauchy-location cauchy.csv")["llf"])
    document = fitted(
        "likelihood - --loglik '-(exp(Log Dose) - m)^2' --parameters m", stdin="Log Dose\n0\n1\n"
    )
    assert estimates(document) == pytest.approx([(1 + np.e) / 2])
    document = fitted("multinomial - --parameters t --probabilities t/pi,1-t/pi", stdin="n\n1\n3\n")
    assert estimates(document) == pytest.approx([np.pi / 4])


def test_conditions_may_name_columns():
    document = fitted("likelihood cauchy.csv --loglik '-log(t)' --parameters t --where 't >= X'")
    assert (estimates(document), document["llf"]) == ([26], pytest.approx(-5 * np.log(26)))


def test_formulas_from_a_column():
    text = "n,p\n41,t^2\n47,2*t*(1-t)\n12,(1-t)^2\n"
    assert fitted("multinomial - --parameters t --probabilities p", stdin=text)["params"] == pytest.approx(
        {"t": 0.645}
    )


@pytest.mark.parametrize("other", ["North", "north.", "ｎｏｒｔｈ"])
def test_labels_that_look_alike_draw_one_notice(other):
    result = run("fit polychoric - --cross a,b", stdin=f"a,b\nnorth,1\nnorth,2\n{other},1\n{other},2\n")
    assert result.err.count(f"'north' and {other!r} count as different labels") == 1


def test_no_maximum_is_an_answer():
    result = run("fit logit - --response y --bootstrap 5 --json", stdin="x,y\n1,0\n2,0\n3,1\n4,1\n")
    assert (result.status, result.json["outcome"], result.json["params"]) == (0, "NO_MAXIMUM", None)
    assert "nothing to bootstrap" in result.err


@pytest.mark.parametrize(
    ("command", "text"),
    [("log-marginal", "0,0,7,4,3,6\n"), ("gaussian-mixture", "x\n0\n0\n0\n0\n1\n-1\n6\n-5\n")],
)
def test_no_estimate_is_an_answer_for_the_other_estimators_too(command, text):
    document = fitted(command, "-", stdin=text)
    assert (document["params"], document["conf_int"]) == (None, None)
    assert document["reason"][:25] in run("fit", command, "-", stdin=text).out


def test_no_estimate_is_no_answer_if_roots_may_be_missing(monkeypatch):
    monkeypatch.setattr(fit_estimators, "Absent", lambda reason, _: Absent(reason, Completeness.INCOMPLETE))
    result = run("fit log-marginal -", stdin="0,0,7,4,3,6\n")
    assert result.status == 1 and "Roots may be missing" in result.out


def test_by_fits_each_part():
    document = fitted("cauchy-location labs.csv --by lab --scale 0.1")
    assert [each["by"] for each in document["fits"]] == [{"lab": lab} for lab in ("North", "East", "West")]
    expected = [models.CauchyLocation(x, scale=0.1).fit().llf for x in GROUPS]
    assert [each["llf"] for each in document["fits"]] == pytest.approx(expected)
    rows = run("fit cauchy-location labs.csv --by lab --scale 0.1 --bootstrap 5").out.splitlines()[2:5]
    assert [float(row.split()[2]) for row in rows] == pytest.approx(
        [estimates(f)[0] for f in document["fits"]]
    )


def test_by_gives_the_caveats_and_survives_a_failed_bootstrap():
    text = "g,y,x\na,1,1\na,0,2\na,1,3\nb,0,1\nb,1,2\n"
    result = run("fit logit - --response y --by g --bootstrap 2", stdin=text)
    assert result.status == 1
    assert "No bootstrap for g = 'a'" in result.err
    assert result.out.splitlines()[2].split()[:4] == ["a", "intercept", f"{np.log(2):.8g}", "3"]
    assert "For g = 'b': Complete separation" in result.out
    result = run("fit cauchy-location - --by g", stdin="g,x\na,-5\na,5\nb,1\n")
    assert result.out.splitlines()[-1].startswith("For g = 'a': 2 points share")


def test_advice_names_options_of_the_command():
    assert "--json lists them" in run("fit cauchy-location -", stdin="x\n-5\n5\n").out
    assert "with --json" in run("fit cauchy-location -", stdin="x\n0\n10\n21\n33\n46\n60\n").out
    result = run("fit cauchy-location cauchy.csv --bootstrap 1000000 --timeout 0.2")
    assert (result.status, result.err) == (
        1,
        "Error: No answer within the time limit of 0.2 s. Raise --timeout.\n",
    )


def test_bootstrap_follows_the_seed_and_the_level():
    found = fitted("behrens-fisher labs.csv --group lab --bootstrap 40 --seed 3 --alpha 0.2")["bootstrap"]
    expected = models.BehrensFisher(GROUPS).fit().bootstrap(40, seed=3, alpha=0.2)
    assert np.allclose(list(found["conf_int"].values()), expected.conf_int())
    assert found["multimodal_share"] == expected.multimodal_share
    assert "several modes" in run("fit cauchy-location cauchy.csv --bootstrap 10").out


def test_plot(tmp_path):
    assert run("fit cauchy-location cauchy.csv --plot", tmp_path / "fit.svg").status == 0
    assert "<svg" in (tmp_path / "fit.svg").read_text()


def local_cluster(workers):
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=workers, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def test_scheduler():
    command = "correlation scores.csv --columns reading,writing,memory --standardize --bootstrap 600"
    with local_cluster(1) as cluster:
        spread = fitted(command, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert spread == fitted(command, "--workers 1")


def test_a_scheduler_without_workers():
    with local_cluster(0) as cluster:
        result = run(
            "fit cauchy-location labs.csv --by lab --timeout 1 --scheduler", cluster.scheduler_address
        )
    assert (result.status, result.out) == (1, "")
    assert "has no workers" in result.err


def test_a_scheduler_that_does_not_answer():
    pytest.importorskip("distributed")
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        result = run("fit cauchy-location cauchy.csv --timeout 0.3 --scheduler", address)
    assert (result.status, result.out) == (1, "")
    assert f"No Dask scheduler answers at {address}" in result.err


@pytest.mark.parametrize(
    ("command", "text", "cause"),
    [
        ("behrens-fisher labs.csv --value reslut --group lab", "", "Did you mean 'result'?"),
        (
            "behrens-fisher labs.csv --value lab --group result",
            "",
            "row 2, column 'lab': 'North' is not a number",
        ),
        ("behrens-fisher labs.csv --value result --group result", "", "used twice"),
        ("behrens-fisher labs.csv", "", "--group"),
        ("behrens-fisher - --group g", "g,x\nA,1\nA,2\nflat,3\nflat,3\n", "'flat' has no variance"),
        ("behrens-fisher - --group g", "g,x\nA,1\nA,2\nB,\nB,3\n", "row 4, column 'x': the value is missing"),
        ("behrens-fisher - --group g --by k", "k,g,x\nu,A,1\nu,A,1\nu,B,2\nu,B,3\n", "For k = 'u': "),
        ("cauchy-location -", "", "is empty"),
        ("cauchy-location scores.csv", "", "Choose it with --value"),
        ("cauchy-location cauchy.csv --scale 0", "", "scale"),
        ("cauchy-location cauchy.csv --alpha 95", "", "--alpha must lie"),
        ("cauchy-location cauchy.csv --plot fit.docx", "", ".png"),
        ("correlation - --standardize", "a,b\n1,2\n1,3\n1,5\n", "'a' has no variance"),
        ("correlation scores.csv --sample-size 40", "", "square matrix"),
        ("toeplitz - --sample-size 9", ",a,b,c\na,4\nb,1,3\nc,,1,2\n", "row 2, column 'c': the value is"),
        ("toeplitz - --sample-size 9", "4 1 1\n  3 1\n    2\n", "whole triangle"),
        ("toeplitz - --sample-size 9", "4,1\n2,3\n", "not symmetric"),
        ("toeplitz - --sample-size 9 --columns v,a", "v,a\na,4\n", "'v' is no part of the matrix"),
        ("polychoric -", "r,a,b,All\na,23,9,32\nb,8,19,27\nAll,31,28,59\n", "sums of the others"),
        ("polychoric -", "r,a,b,All\na,23,9,32\nb,8,19,27\nTotal,31,28,59\n", "sums of the others"),
        ("polychoric -", "r,a,b,Total\na,23,9,32\nb,8,19,27\nBoth,31,28,59\n", "sums of the others"),
        ("polychoric -", "r,a,b,All\na,23,9,32\nb,8,19,27\n", "sums of the others"),
        ("gaussian-graph scores.csv --edges reading", "", "not a pair"),
        ("linear-covariance scores.csv --pattern 'a,b;b'", "", "square matrix"),
        ("linear-covariance scores.csv --pattern 'a,a*b;a*b,a'", "", "multiples of parameters"),
        ("linear-covariance scores.csv --pattern '1,b;b,a'", "", "multiples of parameters"),
        ("linear-covariance scores.csv --pattern 'a,b;c,a'", "", "must be symmetric"),
        ("linear-covariance scores.csv --pattern 'a,b;b,a'", "", "has 2 variables"),
        ("linear-covariance scores.csv --pattern '1e999*a'", "", "too large"),
        ("cauchy-location cauchy.csv --header-row 99999999999999999999", "", "--header-row"),
        ("cauchy-location cauchy.csv --output fits.csv", "", "text or JSON"),
        (f"cauchy-location cauchy.csv --output {'a' * 300}", "", "Cannot write"),
        ("logit trial.csv --response cured --backend nothing", "", "no external engine"),
        ("logit - --response y", "y,x\n1,1\n2,2\n", "row 3, column 'y': the response must be 0 or 1"),
        ("polychoric -", "a,b\n1,2\n3,4.5\n", "row 3, column 'b': a count cannot be a fraction"),
        ("likelihood --loglik '-t^2' --parameters t --bootstrap 9", "", "no file was given"),
        ("logit trial.csv --response site", "", "--success"),
        ("logit trial.csv --response site --success east", "", "'north', 'south'"),
        ("sur scores.csv --equation reading", "", "response ~ regressor"),
        ("multinomial genotypes.csv --parameters t --probabilities t,1-t", "", "3 counts, but 2 formulas"),
        ("multinomial genotypes.csv --parameters t --probabilities t,u,1-t", "", "undeclared name 'u'"),
        ("polychoric -", "a,b\n1,2\n-3,4\n", "row 3, column 'a': a count cannot be negative"),
        ("polychoric - --cross a,b", "a,b\nlow,1\nhigh,2\nmid,1\n", "Code them as numbers"),
        (
            "likelihood cauchy.csv --loglik 'erf(x - m)' --parameters m",
            "",
            "--loglik: column 1: the function erf",
        ),
        ("likelihood cauchy.csv --loglik '-(y - m)^2' --parameters m", "", "undeclared name 'y'"),
        (
            "nonlinear-regression enzyme.csv --formula 'rate ~ v*k' --parameters v",
            "",
            "Add it to --parameters",
        ),
        ("nonlinear-regression enzyme.csv --formula 'rate ~ v' --parameters v=1", "", "No starting values"),
        ("mixed-lm growth.csv --formula 'height ~ log(week) + (1|plant)'", "", "-inf at row 2. "),
        ("logit - --formula 'y ~ x' --by k", "k,y,x\nu,0,1\nu,1,2\nv,0,1\nv,7,2\n", "7 at row 5."),
        ("logit trial.csv --response cured --predictors site", "", "--categorical"),
        ("cauchy-location - --value b", "a,b\n1,\n2,\n", "is empty"),
        ("polychoric scores.csv", "", "list of observations"),
        ("polychoric -", "a,b\nyes,no\nno,no\n", "with --cross"),
        # Advice names the flag, and not Python's argument.
        ("correlation scores.csv", "", "is 125. Pass --standardize, or insist with --known-variances."),
        ("student-regression scores.csv --formula 'reading ~ memory' --df 0", "", "--df must be"),
        ("gaussian-mixture shells.csv --value length --bin-width -1", "", "--bin-width must be"),
        ("log-marginal counts.csv --method adjusted-score", "", "Use --bias-correct instead"),
        ("log-marginal counts.csv --method taylor", "", "with --steps 2."),
    ],
)
def test_bad_input(command, text, cause):
    result = run("fit", command, stdin=text)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%Y-%m"])
def test_the_dates_of_a_series_must_rise_without_a_gap(spelling):
    dates = pd.date_range("2020-01-01", periods=30, freq="MS").strftime(spelling)
    rows = pd.DataFrame({"month": dates, "x": np.random.default_rng(0).normal(size=30)})

    def fitted(frame):
        return run("fit arma - --order 1,0 --json", stdin=frame.to_csv(index=False))

    assert fitted(rows).json["params"] == fitted(rows[["x"]]).json["params"]
    assert "oldest first" in fitted(rows[::-1]).err
    assert "has a gap after" in fitted(rows.drop(index=range(12, 24))).err


def test_years_that_count_down_are_refused():
    text = "year,x\n" + "".join(f"{2020 - k},{k * k % 7}\n" for k in range(20))
    assert "oldest first" in run("fit arma - --value x --order 1,0", stdin=text).err


def test_a_column_that_never_varies_is_no_item():
    text = pd.read_csv(EXAMPLES / "symptoms.csv").assign(remark="checked").to_csv(index=False)
    command = "fit latent-class --classes 1 --intervals wald --json"
    assert run(command, "-", stdin=text).json == run(command, "symptoms.csv").json
