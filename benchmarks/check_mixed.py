"""MixedLM and MetaAnalysis beside lme4 and metafor on their own data sets: results, proofs and times.

Run `python -m benchmarks.check_mixed`. It needs `Rscript` with lme4, metafor and jsonlite.
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from algestim.models import MetaAnalysis, MixedLM
from benchmarks.harness import best_time

# R code for the data, the formula, and whether by REML.
MIXED = [
    ("lme4::sleepstudy", "Reaction ~ Days + (Days | Subject)", True),
    ("lme4::sleepstudy", "Reaction ~ Days + (1 | Subject)", False),
    ("lme4::Pastes", "strength ~ 1 + (1 | batch/cask)", True),
    ("lme4::Penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)", True),
    ("lme4::Dyestuff", "Yield ~ 1 + (1 | Batch)", False),
    ("lme4::Dyestuff2", "Yield ~ 1 + (1 | Batch)", True),
    ("lme4::sleepstudy", "Reaction ~ poly(Days, 2) + (Days || Subject)", False),
    ("lme4::cake", "angle ~ recipe * temperature + (1 | recipe:replicate)", True),
    ("lme4::cbpp", "I(incidence/size) ~ period + (1 | herd)", True),
    ("lme4::Arabidopsis", "log1p(total.fruits) ~ nutrient * amd + (1 | reg/popu/gen)", True),
    ("lme4::grouseticks", "log1p(TICKS) ~ YEAR + cHEIGHT + (1 | BROOD) + (1 | LOCATION)", False),
    ("lme4::VerbAgg", "I(1 * (r2 == 'Y')) ~ Anger + btype + (1 | id) + (1 | item)", True),
    ("nlme::Orthodont", "distance ~ age * Sex + (age | Subject)", True),
    ("nlme::Oxboys", "height ~ age + (age | Subject)", False),
    ("nlme::Machines", "score ~ Machine + (1 | Worker/Machine)", True),
    ("nlme::Oats", "yield ~ nitro + (nitro | Block)", True),
    ("nlme::BodyWeight", "weight ~ Time * Diet + (Time | Rat)", True),
    ("nlme::MathAchieve", "MathAch ~ SES + MEANSES + (SES | School)", True),
    ("datasets::ChickWeight", "weight ~ Time + Diet + (Time | Chick)", True),
    ("datasets::OrchardSprays", "log(decrease) ~ treatment + (1 | rowpos) + (1 | colpos)", True),
    ("nlme::Pixel", "pixel ~ day + I(day^2) + (day | Dog) + (1 | Side:Dog)", True),
    ("nlme::Machines", "score ~ Machine + (0 + Machine | Worker)", True),
]
# R code for a table with yi and vi, the moderators, and whether by REML.
META = [
    ("escalc('RR', tpos, tneg, cpos, cneg, data=dat.bcg)", [], False),
    ("escalc('RR', tpos, tneg, cpos, cneg, data=dat.bcg)", ["ablat"], True),
    ("dat.raudenbush1985", ["weeks"], True),
    ("dat.bangertdrowns2004", [], True),
    ("dat.konstantopoulos2011", ["year"], False),
    ("dat.hackshaw1998", [], True),
    ("escalc('ZCOR', ri=ri, ni=ni, data=dat.mcdaniel1994)", [], True),
    ("escalc('ZCOR', ri=ri, ni=ni, data=dat.molloy2014)", ["meanage", "quality"], True),
    (
        "escalc('MD', m1i=m1i, sd1i=sd1i, n1i=n1i, m2i=m2i, sd2i=sd2i, n2i=n2i, data=dat.normand1999)",
        [],
        True,
    ),
    ("escalc('RD', ai=ai, n1i=n1i, ci=ci, n2i=n2i, data=dat.hine1989)", [], True),
]
_SCRIPT = """
suppressMessages({library(lme4); library(metafor); library(jsonlite)})
cases <- fromJSON("cases.json", simplifyVector=FALSE)
timed <- function(job) min(replicate(2, system.time(for (i in 1:4) job(), gcFirst=FALSE)[[1]])) / 4
results <- lapply(seq_along(cases), function(k) {
  data <- as.data.frame(eval(parse(text=cases[[k]][[1]])))
  # Levels are named in their order, so that both sides take the same baseline.
  data[] <- lapply(data, function(x) if (is.factor(x)) factor(sprintf("L%04d", as.integer(x))) else x)
  if (!is.null(data$r2)) data$r2 <- ifelse(data$r2 == "L0002", "Y", "N")
  write.csv(data, paste0(k - 1, ".csv"), row.names=FALSE)
  model <- cases[[k]][[2]]; reml <- cases[[k]][[3]]
  if (is.character(model)) {
    job <- function() suppressMessages(suppressWarnings(lmer(as.formula(model), data, REML=reml)))
    fit <- job()
    list(llf=logLik(fit)[1], params=I(c(unname(fixef(fit)), as.data.frame(VarCorr(fit))$vcov)),
         bse=I(unname(sqrt(diag(as.matrix(vcov(fit)))))), fitted=unname(fitted(fit)), seconds=timed(job))
  } else {
    mods <- reformulate(c("1", unlist(model)))
    job <- function(...) rma(yi, vi, mods=mods, data=data, method=if (reml) "REML" else "ML", ...)
    fit <- job(control=list(REMLf=FALSE, threshold=1e-10))
    list(llf=logLik(fit)[1], params=c(fit$beta, fit$tau2), bse=I(c(fit$se, if (fit$tau2 > 0) fit$se.tau2)),
         fitted=unname(fitted(fit)), i2=fit$I2 / 100, seconds=timed(job))
  }
})
writeLines(toJSON(results, auto_unbox=TRUE, digits=NA), "results.json")
"""


def peers(folder: Path) -> list[dict[str, Any]]:
    """What R finds. The data sets are left in `folder`."""
    if not (folder / "results.json").exists():
        (folder / "cases.json").write_text(json.dumps(MIXED + META))
        (folder / "peers.R").write_text(_SCRIPT)
        subprocess.run(["Rscript", "peers.R"], cwd=folder, check=True)
    return list(json.loads((folder / "results.json").read_text()))


def _fit(data: Any, model: Any, reml: bool) -> Any:
    if isinstance(model, str):
        fit = MixedLM(model, data, reml).fit(workers=1)
    else:
        fit = MetaAnalysis(data.yi, data.vi, data[model] if model else None, reml).fit(workers=1)
    assert fit.optimality
    return fit


def _faults(fit: Any, peer: dict[str, Any]) -> list[str]:
    """A peer that stops on a lower point has other estimates, which is no fault of ours."""
    errors, count = np.nan_to_num(fit.standard_errors, nan=np.nanmin(fit.standard_errors)), len(peer["bse"])
    variances = len(fit.names) - len(getattr(fit.model, "design", fit).names) - 1
    checks = {"llf": fit.llf >= peer["llf"] - 1e-7, "proof": variances > 3 or fit.optimality.name == "PROVED"}
    if fit.llf < peer["llf"] + 1e-4:
        checks |= {
            "params": (np.abs(fit.values - peer["params"]) < 0.02 * errors).all(),
            "bse": np.allclose(errors[:count], peer["bse"], rtol=3e-3),
            "fitted": np.allclose(fit.fittedvalues, peer["fitted"], atol=3e-3 * fit.resid.std()),
            "i2": "i2" not in peer or abs(fit.i2 - peer["i2"]) < 1e-5,
        }
    return [name for name, holds in checks.items() if not holds]


def main(folder: Path) -> int:
    ratios, failed = [], 0
    print(f"{'':54} {'above peer':>10} {'ours, ms':>9} {'peer, ms':>9}")
    for place, ((source, model, reml), peer) in enumerate(zip(MIXED + META, peers(folder), strict=True)):
        job = partial(_fit, pd.read_csv(folder / f"{place}.csv"), model, reml)
        fit = job()
        seconds, faults = best_time(job), _faults(fit, peer)
        if fit.optimality.name == "PROVED":
            ratios.append(peer["seconds"] / seconds)
        failed += bool(faults)
        name = f"{source.rsplit('dat.')[-1].rsplit('::')[-1].rstrip(')')}: {str(model).split('~')[-1]}"
        print(
            f"{name[:54]:54} {fit.llf - peer['llf']:10.1e} {1e3 * seconds:9.1f} {1e3 * peer['seconds']:9.1f}",
            fit.optimality.name,
            fit.outcome.name,
            *(f"WRONG {fault}" for fault in faults),
        )
    print(f"With a proof: {np.exp(np.log(ratios).mean()):.1f} times as fast, and at least {min(ratios):.2f}.")
    return int(failed > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)))
