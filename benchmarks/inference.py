"""What comes after the fit, on the reference data: summaries, and profile intervals beside lme4's."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator

import pandas as pd

from algestim import models
from benchmarks.harness import SHARED, Row, best_time

_CONFINT = """
suppressMessages(library(lme4))
fit <- lmer(Reaction ~ Days + (Days | Subject), sleepstudy)
cat(min(replicate(2, sum(system.time(suppressMessages(confint(fit)))[1:2]))))
"""


def reference_cases() -> list[dict]:
    return json.loads((SHARED / "reference" / "applied.json").read_text())


def reference_model(case: dict) -> models.Model:
    kind, options, data = getattr(models, case["model"]), dict(case["args"]), case["data"]
    data = (
        pd.read_csv(SHARED / "data" / f"{data}.csv") if isinstance(data, str) else pd.DataFrame({"x": data})
    )
    match case["model"]:
        case "MetaAnalysis":
            return kind(
                data.yi,
                data.vi,
                data[options["moderators"]] if options["moderators"] else None,
                options["reml"],
            )
        case "FactorModel":
            return kind(data[options["columns"]], options["factors"])
        case "SUR":
            firms = options["firms"]
            return kind(
                [data[f"i{k}"] for k in firms], [data[[f"v{k}", f"c{k}"]].assign(one=1.0) for k in firms]
            )
        case "ARMA":
            return kind(data.iloc[:, 0], tuple(options["order"]))
    return kind(data=data, **options)


def summary_seconds(case: dict) -> tuple[float, int]:
    fit = reference_model(case).fit(workers=1)
    began = time.process_time()
    fit.summary()
    return time.process_time() - began, len(fit.names)


def measure() -> Iterator[Row]:
    for case in reference_cases():
        fitting = best_time(lambda case=case: reference_model(case).fit(workers=1).optimality, 2)
        seconds, size = min(summary_seconds(case) for _ in range(2))
        yield Row(
            f"summary of {case['id']}", seconds, note=f"{size} parameters; the fit takes {fitting:.3f} s"
        )
    if shutil.which("Rscript"):
        peer = float(subprocess.check_output(["Rscript", "-e", _CONFINT], text=True))
        model = reference_model(reference_cases()[0])
        seconds = best_time(lambda: model.fit(workers=1).conf_int(method="profile"))
        yield Row("fit and profile intervals, sleepstudy", seconds, "lme4's confint", peer, 5)
