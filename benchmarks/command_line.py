"""The command line as a user meets it: whole processes, from the first run to large files.

Where R can fit the same model, the baseline is a whole `Rscript` that reads the file and prints a summary.
"""

import contextlib
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row

EXAMPLES = Path(__file__).parents[1] / "examples"
IMPORTS = "import numpy, pandas, sympy, numba"
FIRST_ANSWER_SECONDS = 20

LOGLIK = "--loglik '-log(1 + (x - m)^2)' --parameters m"

SMALL = [
    *re.findall("^algestim (.*)", (EXAMPLES / "every_model.sh").read_text(), re.MULTILINE),
    "solve system.txt",
    "test abilities.csv",
    "polytope pair.fasta",
    "count system.txt",
    "export system.txt --to phcpack",
]
# For a model: R's package, and its call on the data frame d. Large files have the examples' column names.
R = {
    "arma": ("stats", "arima(d$demand, c(1, 0, 1), method = 'ML')"),
    "factor-model": ("stats", "factanal(d, 2)"),
    "logit": ("stats", "summary(glm(cured ~ dose + age, binomial, d))"),
    "meta-analysis": ("metafor", "rma(effect, sei = se, data = d)"),
    "mixed-lm": ("lme4", "summary(lmer(height ~ week + (week | plant), d))"),
    "nonlinear-regression": ("stats", "summary(nls(rate ~ v*conc/(k + conc), d, list(v = 100, k = 2)))"),
    "sem": (
        "lavaan",
        "summary(sem('v =~ reading + spelling + grammar; m =~ algebra + geometry + logic', d))",
    ),
    "variance-components": ("lme4", "summary(lmer(result ~ (1 | lab), d, REML = FALSE))"),
}
STATSMODELS = {
    "arma": "from statsmodels.tsa.arima.model import ARIMA; m = ARIMA(d.demand, order=(1, 0, 1))",
    "logit": "from statsmodels.formula.api import logit; m = logit('cured ~ dose + age', d)",
}
# The examples' commands are run again on this many rows, drawn from their files.
RESAMPLED = {
    "arma": 10_000,
    "factor-model": 100_000,
    "latent-class": 100_000,
    "log-linear": 100_000,
    "logit": 100_000,
    "meta-analysis": 1000,
    "mixed-lm": 30_000,
    "nonlinear-regression": 1000,
    "sem": 100_000,
    "student-regression": 1000,
    "variance-components": 100_000,
}

MILLION = {
    "fit correlation, a million rows": "fit correlation million.csv --known-variances",
    "the same with a title and decimal commas": "fit correlation european.csv --known-variances",
    "fit toeplitz, a million rows": "fit toeplitz million.csv",
    "fit linear-covariance, a million rows": "fit linear-covariance million.csv --pattern a,c,c;c,b,c;c,c,b",
    "fit gaussian-graph, a million rows": "fit gaussian-graph million.csv --edges a:b,b:c",
    "fit factor-model, a million rows": "fit factor-model million.csv",
    "fit sur, a million rows": "fit sur million.csv --equation a~c --equation b~1",
    "fit gaussian-mixture, a million rows": "fit gaussian-mixture million.csv --value c",
}
LARGE = {
    "solve, 10 quadrics with 1,024 roots": "solve quadrics.txt --json",
    "export, 10 quadrics": "export quadrics.txt --to phcpack",
    "fit cauchy-location, 10,000 rows": "fit cauchy-location batches.csv --value x",
    "fit cauchy-location --by, 1,000 data sets": "fit cauchy-location batches.csv --by batch",
    "fit correlation --bootstrap 2000": "fit correlation wide.csv --columns 1,2,3 --bootstrap 2000",
    "fit behrens-fisher, 1,000 groups": "fit behrens-fisher batches.csv --group batch",
    "fit variance-components, 1,000 groups": "fit variance-components batches.csv --group batch",
    "fit logit, 100,000 rows of 20 covariates": "fit logit outcomes.csv --response y",
    "fit likelihood, 200 rows": f"fit likelihood sample.csv {LOGLIK}",
    "fit multinomial, 30 cells": "fit multinomial cells.csv --counts n --parameters t --probabilities p",
    "fit low-rank-table, 3×5 of rank 2": "fit low-rank-table table.csv --rank 2",
    "fit polychoric, 7×7 from 100,000 rows": "fit polychoric answers.csv --cross a,b",
    "fit periodic-gaussian, 100,000 rows": "fit periodic-gaussian rings.csv",
    "fit log-marginal --by, 1,000 tables": "fit log-marginal margins.csv --by table",
    "test, 15 variables in 1,000 rows": "test wide.csv",
    "polytope, two sequences of 200 letters": "polytope sequences.fasta",
}

# Linux starts a child's peak memory at its parent's, so a small process stands between.
_WATCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))"""


def process(
    *command: str, folder: Path = EXAMPLES, repeats: int = 1, **variables: str
) -> tuple[float, float]:
    """The least CPU seconds of a process, all threads together, and its peak memory in MB."""
    search_path = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    environment = os.environ | {"PYTHONPATH": search_path} | variables
    runs = []
    for _ in range(repeats):
        watched = [sys.executable, "-c", _WATCHER, *command]
        ended = subprocess.run(watched, cwd=folder, env=environment, capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"{shlex.join(command)} failed:\n{ended.stderr}")
        seconds, peak = map(float, ended.stdout.split())
        runs.append((seconds, peak))
    return min(runs)


def python(*arguments: str, **options: object) -> tuple[float, float]:
    return process(sys.executable, *arguments, **options)


def algestim(command: str, **options: object) -> tuple[float, float]:
    return python("-m", "algestim", *shlex.split(command), **options)


def peak_note(megabytes: float) -> str:
    return f"the process peaks at {megabytes:.0f} MB"


def write_tables(folder: Path, rng: np.random.Generator) -> None:
    def save(name: str, columns: object) -> None:
        frame = pd.DataFrame(columns).rename(columns=lambda c: f"v{c}" if isinstance(c, int) else c)
        frame.to_csv(folder / name, index=False, float_format="%.4f")

    rows = rng.normal(size=(10_000, 3)) @ np.array([[1, 0.5, 0.3], [0, 0.9, 0.4], [0, 0, 0.8]])
    rows[:3000, 2] += 2  # two components, for the mixture
    block = "".join(f"{a:.6f},{b:.6f},{c:.6f}\n" for a, b, c in rows) * 100
    (folder / "million.csv").write_text("a,b,c\n" + block)
    (folder / "european.csv").write_text("Title\n\na;b;c\n" + block.replace(",", ";").replace(".", ","))
    save("batches.csv", {"batch": np.arange(10_000) // 10, "x": rng.standard_cauchy(10_000)})
    save("sample.csv", {"x": rng.standard_cauchy(200).round(2)})
    save("wide.csv", 0.6 * rng.normal(size=(1000, 1)) + 0.8 * rng.normal(size=(1000, 15)))
    covariates = rng.normal(size=(100_000, 20))
    outcomes = (covariates.mean(axis=1) > rng.logistic(size=100_000)).astype(int)
    save("outcomes.csv", dict(enumerate(covariates.T), y=outcomes))
    grades = np.clip(covariates[:, :2] + covariates[:, 2:3], -3, 3).round().astype(int)
    save("answers.csv", {"a": grades[:, 0], "b": grades[:, 1]})
    save("table.csv", rng.integers(5, 60, (3, 5)))
    cells = [f"{math.comb(29, k)}*t^{k}*(1-t)^{29 - k}" for k in range(30)]
    save("cells.csv", {"n": np.bincount(rng.binomial(29, 0.4, 10_000), minlength=30), "p": cells})
    save("rings.csv", pd.read_csv(EXAMPLES / "ring.csv").sample(100_000, replace=True, random_state=rng))
    margins = rng.poisson([90, 165, 260, 270, 125, 85], (1000, 6))
    save("margins.csv", dict(enumerate(margins.T), table=np.arange(1000)))


def write_texts(folder: Path, rng: np.random.Generator) -> None:
    sequences = (f">{name}\n{''.join(rng.choice(list('ACGT'), 200))}\n" for name in "ab")
    (folder / "sequences.fasta").write_text("".join(sequences))
    names = [f"x{i}" for i in range(10)]
    lines = [
        " + ".join(
            f"{rng.integers(1, 99)}*{a}*{b}" for a, b in zip(names, rng.permutation(names), strict=True)
        )
        + f" + {rng.integers(1, 99)}*{name}^2 + {name} = {rng.integers(1, 99)}"
        for name in names
    ]
    (folder / "quadrics.txt").write_text("\n".join(lines))


def resample(example: Path, rows: int, folder: Path, rng: np.random.Generator) -> None:
    """Copies of the example's rows. Each copy has groups of its own, and measurements get a little noise."""
    small = pd.read_csv(example)
    large = small.iloc[np.arange(rows) % len(small)].reset_index(drop=True)
    for group in {"plant", "lab"}.intersection(large):
        large[group] += (large.index // len(small)).astype(str)
    for name, values in large.select_dtypes(float).items():
        large[name] = (values * rng.normal(1, 0.02, rows)).round(3)
    large.to_csv(folder / example.name, index=False)


def beside_peers(task: str, command: str, folder: Path, baseline: tuple[str, float]) -> Iterator[Row]:
    """A row for each peer that is installed, or else one against `baseline`."""
    seconds, peak = algestim(command, folder=folder, repeats=2)  # the first run may fill a cache
    _, model, file, *_ = *command.split(), ""
    peers = []
    if model in R and shutil.which("Rscript"):
        package, call = R[model]
        script = f"library({package}); d <- read.csv('{file}'); {call}"
        with contextlib.suppress(RuntimeError):  # the package is missing
            peers.append((f"R, {package}", process("Rscript", "-e", script, folder=folder)[0], 2))
    if model in STATSMODELS:
        script = f"import pandas; d = pandas.read_csv('{file}'); {STATSMODELS[model]}; m.fit().summary()"
        peers.append(("statsmodels", python("-c", script, folder=folder)[0], 2))
    for peer in peers or [(*baseline, None)]:
        yield Row(task, seconds, *peer, peak_note(peak))


def first_runs() -> Iterator[Row]:
    for command in SMALL:
        with tempfile.TemporaryDirectory() as cache:
            seconds, peak = algestim(command, ALGESTIM_CACHE=cache)
        yield Row(
            f"first run: {command.partition(' --')[0]}",
            seconds,
            "the limit",
            FIRST_ANSWER_SECONDS,
            1,
            peak_note(peak),
        )


def small_files(imports: float) -> Iterator[Row]:
    for task, (seconds, peak) in [
        ("import algestim", python("-c", "import algestim")),
        ("--help", algestim("--help")),
        ("fit correlation --help", algestim("fit correlation --help")),
    ]:
        yield Row(task, seconds, IMPORTS, imports, 2, peak_note(peak))
    for command in SMALL:
        yield from beside_peers(command.partition(" --")[0], command, EXAMPLES, (IMPORTS, imports))


def resampled_files(imports: float) -> Iterator[Row]:
    for command in SMALL:
        _, model, file, *_ = *command.split(), ""
        if rows := RESAMPLED.get(model):
            with tempfile.TemporaryDirectory() as name:
                resample(EXAMPLES / file, rows, Path(name), np.random.default_rng(7))
                yield from beside_peers(
                    f"fit {model}, {rows:,} rows", command, Path(name), (IMPORTS, imports)
                )


def large_files(imports: float) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(7)
        write_tables(folder, rng)
        write_texts(folder, rng)
        reading, _ = python("-c", f"{IMPORTS}; pandas.read_csv('million.csv')", folder=folder)
        for commands, baseline in [
            (MILLION, ("those imports and pandas.read_csv", reading)),
            (LARGE, (IMPORTS, imports)),
        ]:
            for task, command in commands.items():
                seconds, peak = algestim(command, folder=folder)
                yield Row(task, seconds, *baseline, None, peak_note(peak))


def measure() -> Iterator[Row]:
    yield from first_runs()
    imports, _ = python("-c", IMPORTS, repeats=3)
    for part in (small_files, resampled_files, large_files):
        yield from part(imports)
