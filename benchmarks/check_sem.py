"""Hold `SEM` against lavaan: python -m benchmarks.check_sem [RANDOM_MODELS] [SEED]

Written models and random ones, most of them wrong for their data, are fitted to shuffled columns. The names
of the parameters must agree, and no admissible solution of lavaan's may be higher. At the same mode, so must
the estimates, the standard errors, the standardised estimates and the measures of fit. The reference fits of
structural equations, factors and regressions must reach their values on 20 seeds.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chi2

from algestim.models import SEM, SUR, FactorModel, Outcome
from benchmarks.harness import SHARED

THREE = "v =~ x1 + x2 + x3; t =~ x4 + x5 + x6; s =~ x7 + x8 + x9"
WAVES = "i =~ x1 + x2 + x3; e =~ y1 + a*y2 + b*y3 + c*y4; l =~ y5 + a*y6 + b*y7 + c*y8; e ~ i; l ~ i + e"
MODELS = {
    "holzinger": [
        THREE,
        f"{THREE}; g =~ v + t + s",
        f"{THREE}; v =~ x9; x8 ~~ x7",
        f"{THREE}; v ~~ 0*t + 0*s; t ~~ 0*s",
        f"{THREE}; v ~~ 0*s",
        f"{THREE}; s ~ a*v; t ~ b*s + c*v; indirect := a*b; total := indirect + c",
        f"{THREE}; x4 ~~ e*x4; x5 ~~ e*x5; x6 ~~ e*x6",
        f"{THREE}; v ~~ r*t + r*s; t ~~ r*s",
        f"{THREE}; x1 ~~ u*x1 + w*x4; x4 ~~ u*x4; x2 ~~ u*x2 + w*x5; x5 ~~ u*x5",
        f"{THREE}; v ~~ 0.3*t",
        "v =~ NA*x1 + x2 + x3; t =~ NA*x4 + x5 + x6; v ~~ 1*v; t ~~ 1*t",
        f"{THREE.replace('=~ ', '=~ NA*')}; v ~~ 1*v + r*t + r*s; t ~~ 1*t; s ~~ 1*s",
        "v =~ NA*x1 + a*x1 + a*x2 + a*x3; v ~~ 1*v",
        "v =~ 1*x1 + 1*x2 + x3; t =~ x4 + 1.1*x5 + x6",
        "a =~ x1 + x4 + x7; b =~ x2 + x5 + x8; c =~ x3 + x6 + x9",
        "g =~ x7 + x8 + x9 + x1 + x2 + x3",
        "g =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9; t =~ x4 + x5 + x6; s =~ x7 + x8 + x9;"
        "g ~~ 0*t + 0*s; t ~~ 0*s",
        "v =~ x1 + x2 + x3; t =~ x4 + x5 + x6; v + t ~ x7 + x8; x9 ~ v",
        "v =~ x1 + x2 + x3; w =~ x4; x5 ~ v + w + x9",
        "x4 ~ x1 + x2; x5 ~ x4 + x3; x6 ~ x4",
        "x6 ~ x5 + x1; x5 ~ x4 + x1",
        "x4 ~ x1 + x2 + x3; x1 ~~ x2",
        "x4 ~ x1 + x9; x9 ~ x4 + x8 + x7; x4 ~~ x9",
        "x5 ~ x4; x6 ~ x5; x5 ~~ x6",
        "x1 ~~ x2 + x4; x3 ~~ x2 + x4",
        "i =~ 1*x4 + 1*x5 + 1*x6 + 1*x1; s =~ 0*x4 + 1*x5 + 2*x6 + 3*x1",
    ],
    "democracy": [
        WAVES,
        f"{WAVES}; y1 ~~ y5; y2 ~~ y4 + y6; y3 ~~ y7; y4 ~~ y8; y6 ~~ y8",
        "e =~ y1 + y2 + y3 + y4; l =~ y5 + y6 + y7 + y8",
        "e =~ y1 + y2 + y3 + y4; l =~ y5 + y6 + y7 + y8; l ~ e + x1 + x2; e ~ x1",
        "i =~ x1 + x2 + x3; e =~ y1 + y2 + y3 + y4; l =~ y5 + y6 + y7 + y8; g =~ e + l + i",
        "y5 ~ y1 + y2; y6 ~ y1 + y2; y1 ~ x1; y2 ~ x2; y1 ~~ y2",
        "f =~ y1 + y2 + y3 + x1 + x2 + x3",
    ],
    "bfi": [
        "f =~ A3 + A4 + A5 + N3 + N4 + N5",
        "f =~ O1 + O3 + O5 + C1 + C2 + C4; g =~ E1 + E2 + N1 + N2",
        "f =~ A2 + A3 + A5 + N1 + N2 + N3 + C1 + C2 + C3 + E3 + E4 + E5",
        "f =~ A2 + A3 + A5 + N3 + N4 + N5; g =~ C1 + C2 + C3 + E1 + E2 + E4; g ~ f",
        "a =~ A1 + A2 + A3; c =~ C1 + C2 + C4; e =~ E1 + E2 + E4; n =~ N1 + N2 + N3; g =~ a + c + e + n",
        "a =~ O4 + A2 + A3 + A5; n =~ N1 + N2 + N3 + N4; N1 ~~ N2; a ~ n + C1",
    ],
}
# Each has the labels a, b and c.
LABELLED = [
    ("holzinger", "v =~ x1 + a*x2 + x3; t =~ x4 + x5 + x6; s =~ x7 + x8 + x9; v ~~ b*s; x1 ~~ c*x1"),
    ("democracy", "i =~ x1 + x2 + x3; d =~ y1 + y2 + a*y3 + y4; d ~ c*i; y2 ~~ b*y4"),
    ("democracy", "y1 ~ a*x1; y5 ~ b*x1 + c*y1"),
    ("bfi", "f =~ A2 + A3 + A4 + A5; g =~ C1 + C2 + a*C3; g ~ b*f; g ~~ c*g"),
]
MEASURES = {"logl": "llf", "chisq": "chi2"} | {
    name: name for name in ("df", "cfi", "tli", "rmsea", "srmr", "aic")
}


def random_model(columns, rng):
    """Factors on columns drawn at random, with some regressions, labels and correlated errors."""
    left, lines, used = list(rng.permutation(columns)), [], []
    factors = [f"f{k}" for k in range(rng.integers(1, min(len(left) // 3, 4) + 1))]
    for place, factor in enumerate(factors):
        count = min(rng.integers(3, 7), len(left) - 3 * (len(factors) - place - 1))
        own, left = left[:count], left[count:]
        terms = [
            f"l{place}*{name}" if k in (2, 3) and rng.random() < 0.3 else name for k, name in enumerate(own)
        ]
        lines.append(f"{factor} =~ {' + '.join(terms)}")
        lines += [f"{factor} ~ {earlier}" for earlier in factors[:place] if rng.random() < 0.3]
        used += own
    pairs = rng.permutation(used)[: 2 * rng.integers(0, len(used) // 4 + 1)].reshape(-1, 2)
    lines += [f"{one} ~~ {other}" for one, other in pairs]
    for name in left[: rng.integers(3)]:
        lines.append(" ~ ".join(rng.permutation([name, rng.choice(factors)])))
    return "\n".join(lines)


def by_lavaan(cases, repeats=1):
    """lavaan's fit of each (model, DataFrame)."""
    with tempfile.TemporaryDirectory() as folder:
        listing = [
            {"model": model, "file": f"{folder}/{place}.csv"} for place, (model, _) in enumerate(cases)
        ]
        for entry, (_, data) in zip(listing, cases, strict=True):
            data.to_csv(entry["file"], index=False)
        Path(folder, "cases.json").write_text(json.dumps(listing))
        command = ["Rscript", Path(__file__).with_name("lavaan.R"), Path(folder, "cases.json"), str(repeats)]
        return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def verdict(fit, theirs):
    """What happened, in capitals if it is a fault."""
    if "error" in theirs:
        return "lavaan refuses"
    if list(dict.fromkeys(theirs["names"])) != list(fit.names):
        return "OTHER NAMES"
    if not (theirs["converged"] and theirs["admissible"]):
        state = "inadmissible" if theirs["converged"] else "unconverged"
        return f"lavaan is {state}; ours {fit.outcome.name.lower()}"
    if not fit.has_estimate:
        if None in theirs["bse"] or fit.llf > theirs["measures"]["logl"]:
            return f"ours {fit.outcome.name.lower()}, and lavaan is lower or has no standard errors"
        return "NO ESTIMATE"
    gain = fit.llf - theirs["measures"]["logl"]
    if abs(gain) > 1e-4 or fit.outcome is Outcome.BOUNDARY:
        return "higher" if gain > 0 else "LOWER"
    params, bse = (np.array(theirs[key], float) for key in ("params", "bse"))
    standardized = pd.Series(theirs["standardized"], dtype=float).dropna()
    checks = {
        "ESTIMATES": np.abs(fit.params[theirs["names"]] - params) <= 1e-2 * bse,
        "ERRORS": np.isclose(fit.bse[theirs["names"]], bse, rtol=5e-3),
        "STANDARDISED": np.isclose(fit.standardized[standardized.index].abs(), standardized.abs(), atol=2e-3),
    }
    for name, ours in MEASURES.items():
        checks[name.upper()] = np.isclose(getattr(fit, ours), theirs["measures"][name], rtol=1e-6, atol=1e-4)
    return " ".join(f"OTHER {name}" for name, agrees in checks.items() if not np.all(agrees)) or "the same"


def reference_model(case, data):
    arguments = case["args"]
    if case["model"] == "SEM":
        return SEM(arguments["model"], data)
    if case["model"] == "FactorModel":
        return FactorModel(data[arguments["columns"]], arguments["factors"])
    firms, data = arguments["firms"], data.assign(one=1.0)
    return SUR([data[f"i{k}"] for k in firms], [data[["one", f"v{k}", f"c{k}"]] for k in firms])


def reference_verdicts():
    for case in json.loads((SHARED / "reference" / "applied.json").read_text()):
        if case["model"] in ("SEM", "FactorModel", "SUR"):
            model = reference_model(case, pd.read_csv(SHARED / "data" / f"{case['data']}.csv"))
            for seed in range(20):
                reached = model.fit(workers=1, seed=seed).llf > case["llf"] - 1e-5
                yield "reference value reached" if reached else f"MISSED {case['id'].upper()}"


def inference_verdicts(tables):
    """At each end of a profile interval, and for each test of a label against zero, lavaan fits the null."""
    cases, expected = [], []
    for name, model in LABELLED:
        fit = SEM(model, tables[name]).fit(workers=1)
        for label, ends in fit.conf_int(method="profile").loc[["a", "b", "c"]].iterrows():
            cases += [(model.replace(f"{label}*", f"({end:.10f})*"), tables[name]) for end in ends]
            expected += [(fit, 3.841459, 0.05)] * 2
        cases.append((model.replace("b*", "0*"), tables[name]))
        test = fit.lr_test(SEM(*cases[-1]).fit(workers=1))
        expected.append((fit, test.statistic, test.pvalue))
    for (fit, statistic, pvalue), null in zip(expected, by_lavaan(cases), strict=True):
        theirs, freedom = null["measures"]["chisq"] - fit.chi2, null["measures"]["df"] - fit.df
        agrees = np.allclose([theirs, chi2.sf(theirs, freedom)], [statistic, pvalue], rtol=1e-3, atol=0)
        yield "the same test" if agrees else f"OTHER TEST: {theirs:.5f}, NOT {statistic:.5f}"


def main(count=100, seed=0):
    rng = np.random.default_rng(seed)
    tables = {name: pd.read_csv(SHARED / "data" / f"{name}.csv") for name in MODELS}
    cases = [(model, tables[name]) for name, models in MODELS.items() for model in models]
    for name in rng.choice(list(tables), count, p=[0.2, 0.2, 0.6]):
        rows = tables[name].sample(min(len(tables[name]), rng.choice([100, 300, 1000])), random_state=rng)
        cases.append((random_model(rows.columns, rng), rows))
    cases = [(model, data.sample(frac=1, axis=1, random_state=rng)) for model, data in cases]
    tally, slowest = Counter([*reference_verdicts(), *inference_verdicts(tables)]), 0.0
    for (model, data), theirs in zip(cases, by_lavaan(cases), strict=True):
        began = time.process_time()
        fit = SEM(model, data).fit(workers=1, seed=seed)
        slowest = max(slowest, time.process_time() - began)
        tally[found := verdict(fit, theirs)] += 1
        if found.isupper():
            print(f"{found}: {model!r}")
    for found, times in tally.most_common():
        print(f"{times:4d}  {found}")
    print(f"The slowest fit took {slowest:.2f} s.")
    return any(map(str.isupper, tally))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
