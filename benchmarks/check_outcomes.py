"""Check the outcome of `Likelihood` on seeded formulas that are built to have a known one.

    python -m benchmarks.check_outcomes [problems] [first seed]

Each formula is a constant, less a positive weight times a sum of misfits, each of which is least at zero.
The weight may vanish at infinity, so that the supremum is approached there as well. What a formula does
with its last coordinate decides the outcome. Only the real search is used, and not the exact route.
It is no proof, and a few formulas in a thousand get a wrong outcome.
"""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from algestim.inference.fit import Fit
from algestim.models import Likelihood

MISFITS = ("({})^2", "log(1 + ({})^2)", "(exp(({})^2) - 1)", "(exp({0}) - ({0}) - 1)", "atan({})^2")
WEIGHTS = ("1", "exp({})", "exp(-({}))", "(2 + sin({}))", "1/(1 + ({})^2)", "1/(1 + exp({}))")
FADING = ("exp(-({}))", "log(1 + exp({}))", "1/(1 + exp({}))", "1/(1 + ({})^2)", "(pi/2 - atan({}))")
POLES = ("1/({})^2", "-log(({})^2)/9", "1/tanh({})", "log(1 + 1/tanh({})^2)/9", "(tanh({})^2)^(-1/4)/99")


class Case(NamedTuple):
    kind: str
    loglik: str
    names: str
    where: list[str]
    outcome: str
    dimension: int | None


def case(seed: int) -> Case:
    rng = np.random.default_rng(seed)
    kind = ("ridge", "peak", "escape", "walled ridge", "pole")[seed % 5]
    names = "abc"[: rng.integers(2, 4)]

    def shifted(name: str, other: str) -> str:
        """Coordinates whose zeros meet in one point: each may lean on a later one."""
        lean = rng.choice(["", "", f" + {other}/2", f" - sin({other})"]) if other != name else ""
        return f"{name} - {rng.integers(-9, 10) / 10}{lean}"

    # In a quarter of the problems the last parameter is in other units.
    scaled = (
        f"({rng.choice([1e-3, 1e3, 1e5])}*{names[-1]})"
        if seed % 4 == 3 and kind != "walled ridge"
        else names[-1]
    )
    *first, last = (shifted(name, scaled) for name in [*names[:-1], scaled])
    pinned = first[: rng.integers(1, len(names))] if "ridge" in kind else first
    misfit = " + ".join(rng.choice(MISFITS).format(part) for part in pinned)
    weight, constant = rng.choice(WEIGHTS).format(last), rng.choice([0, 0, -3, 250])
    where, dimension = [], len(names) - len(pinned)
    if kind == "walled ridge":
        squares = " + ".join(f"{k + 1}*{name}^2" for k, name in enumerate(names))
        where = [
            str(rng.choice([f"{squares} < 16", f"{squares} <= 16", f"{squares} >= 1", f"{names[-1]} > 0"]))
        ]
    if "ridge" in kind:
        return Case(kind, f"{constant} - {weight}*({misfit})", names, where, "NOT_IDENTIFIED", dimension)
    if kind == "peak":
        misfit += " + " + rng.choice([*MISFITS, "({})^4"]).format(last)
        return Case(kind, f"{constant} - {weight}*({misfit})", names, where, "INTERIOR", 0)
    if kind == "escape":
        text = f"{constant} - {weight}*({misfit}) - {rng.choice(FADING).format(last)}"
    else:
        pole = rng.choice(POLES).format(f"{last} - {rng.integers(1, 4)}")
        text = f"{constant} - ({misfit}) - ({last})^2 + {pole}"
    return Case(kind, text, names, where, "NO_MAXIMUM", None)


def check(seed: int) -> str:
    """What was found. A label in capitals is a fault."""
    known, options = case(seed), {"workers": 1, "effort": 0.3}
    model = Likelihood(known.loglik, list(known.names), where=known.where)
    fit = Fit(model, model.search_real(options), options)
    if fit.outcome.name != known.outcome:
        return f"{known.kind} as {fit.outcome.name}".upper()
    if known.dimension and fit.dimension != known.dimension:
        return "WRONG DIMENSION" if fit.dimension else f"{known.kind}, with no dimension"
    return known.kind


def main(count: int = 500, first: int = 0) -> int:
    tally: Counter[str] = Counter()
    for seed in range(first, first + count):
        tally[label := check(seed)] += 1
        if label.isupper():
            print(f"seed {seed}: {label}: {case(seed).loglik} {case(seed).where}", flush=True)
    for label, times in sorted(tally.items()):
        print(f"{times:6,}  {label}")
    return any(label.isupper() for label in tally)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
