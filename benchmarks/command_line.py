"""The command line as a user meets it: whole processes, from the first run to large files."""

import math
import os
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

THREE = "scores.csv --columns reading,writing,memory"
LOGLIK = "--loglik '-log(1 + (x - m)^2)' --parameters m"

# Without kernels, with the path tracker's, and with those of a family of systems too.
FIRST = ["fit cauchy-location cauchy.csv", "solve system.txt", f"fit correlation {THREE} --standardize"]
SMALL = [
    *FIRST,
    "fit behrens-fisher labs.csv --group lab",
    "fit variance-components labs.csv --group lab",
    "fit logit trial.csv --response cured",
    "fit sur scores.csv --equation 'reading ~ memory' --equation 'writing ~ speed'",
    f"fit toeplitz {THREE}",
    f"fit linear-covariance {THREE} --pattern 'a,c,c; c,b,c; c,c,b'",
    f"fit gaussian-graph {THREE} --edges reading:writing,writing:memory",
    "fit factor-model scores.csv",
    "fit multinomial genotypes.csv --parameters t --probabilities 't^2, 2*t*(1-t), (1-t)^2'",
    "fit low-rank-table ratings.csv --rank 2",
    "fit polychoric ratings.csv",
    f"fit likelihood cauchy.csv {LOGLIK}",
    "fit periodic-gaussian ring.csv",
    "fit log-marginal counts.csv",
    "fit gaussian-mixture shells.csv --value length --counts count",
]
SMALL_WITHOUT_TARGET = [
    "test abilities.csv",
    "polytope pair.fasta",
    "export system.txt --to phcpack",
    "backends",
]
# Each has the program that it needs.
SMALL_EXTERNAL = {"compare system.txt --backends native,phcpack": "phc", "count system.txt": "M2"}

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


def python(
    *arguments: str, folder: Path = EXAMPLES, repeats: int = 1, **variables: str
) -> tuple[float, float]:
    """The least CPU seconds of a Python process, all threads together, and its peak memory in MB."""
    search_path = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    environment = os.environ | {"PYTHONPATH": search_path} | variables
    runs = []
    for _ in range(repeats):
        command = [sys.executable, "-c", _WATCHER, sys.executable, *arguments]
        ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if ended.returncode:
            raise RuntimeError(f"{shlex.join(arguments)} failed:\n{ended.stderr}")
        seconds, peak = map(float, ended.stdout.split())
        runs.append((seconds, peak))
    return min(runs)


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


def measure() -> Iterator[Row]:
    for command in FIRST:
        with tempfile.TemporaryDirectory() as cache:
            seconds, peak = algestim(command, ALGESTIM_CACHE=cache)
        yield Row(f"first run: {command}", seconds, "the limit", FIRST_ANSWER_SECONDS, 1, peak_note(peak))

    imports, _ = python("-c", IMPORTS, repeats=3)
    for task, (seconds, peak) in [
        ("import algestim", python("-c", "import algestim")),
        ("--help", algestim("--help")),
        ("fit correlation --help", algestim("fit correlation --help")),
    ]:
        yield Row(task, seconds, IMPORTS, imports, 2, peak_note(peak))
    external = [command for command, program in SMALL_EXTERNAL.items() if shutil.which(program)]
    for command in [*SMALL, *SMALL_WITHOUT_TARGET, *external]:
        target = 0.5 if command in SMALL else None
        seconds, peak = algestim(command)
        if target and seconds * target > imports:  # the run may have filled a cache
            seconds, peak = algestim(command)
        yield Row(command.partition(" --")[0], seconds, IMPORTS, imports, target, peak_note(peak))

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
