"""Check the proven bounds of `Likelihood` on seeded random problems.

    python -m benchmarks.check_bounds [problems] [first seed]

Each likelihood is also written here as a numpy function. Neither a grid nor local searches of that function
may exceed `llf_bound`, a proved fit must reach their best, and where the exact route finishes it must agree.
"""

import sys
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from algestim.inference.fit import Fit
from algestim.models import Likelihood, Optimality, Outcome

Array = np.ndarray
SEARCHES, STEPS, GRID = 1000, 60, 40_000
INF = np.inf


class Case(NamedTuple):
    model: Likelihood
    loglik: Callable[..., Array]  # of a column for each parameter; NaN outside the region
    box: list[tuple[float, float]]
    hints: tuple[tuple[float, ...], ...] = ()  # high points that a blind search would miss
    attained: bool = True


def _case(text: str, data: dict | None, loglik: Callable, box: list, *more: str, **rest: object) -> Case:
    names = "abc"[: len(box)]
    where = [f"{name} >= {low}" for name, (low, _) in zip(names, box, strict=True) if low > -INF]
    where += [f"{name} <= {high}" for name, (_, high) in zip(names, box, strict=True) if high < INF]
    return Case(Likelihood(text, list(names), data, [*where, *more]), loglik, box, **rest)


def _clusters(rng: np.random.Generator, most: int) -> Array:
    count = rng.integers(4, most)
    return (rng.choice(rng.normal(0, 8, 3), count) + rng.standard_cauchy(count) * rng.uniform(0.1, 2)).round(
        3
    )


def needle(rng: np.random.Generator) -> Case:
    (u, v), height = rng.uniform(-4, 4, 2).round(3), round(rng.uniform(0.1, 6), 2)
    sharp, side = 10 ** int(rng.integers(2, 13)), rng.choice([5, INF])
    distance = f"{sharp}*((a - {u})^2 + (b - {v})^2)"
    text, spike = [
        (f"exp(-{distance})", lambda d: np.exp(-d)),
        (f"1/(1 + {distance})", lambda d: 1 / (1 + d)),
    ][rng.integers(2)]
    return _case(
        f"-(a^2 + b^2)/10 + {height}*{text}",
        None,
        lambda a, b: -(a**2 + b**2) / 10 + height * spike(sharp * ((a - u) ** 2 + (b - v) ** 2)),
        [(-side, side)] * 2,
        hints=((u, v),),
    )


def corner(rng: np.random.Generator) -> Case:
    """A cubic and a wave on a box, or on a disc: the maximum is mostly on an edge or a corner."""
    c, reach, wave = rng.integers(-5, 6, 6), rng.choice([1.5, 9]), int(rng.integers(2))
    text = f"{c[0]}*a^3 + {c[1]}*a*b + {c[2]}*b^2 + {c[3]}*a + b/3 + {c[4]}*log(3 + a + b)"

    def loglik(a: Array, b: Array) -> Array:
        plain = c[0] * a**3 + c[1] * a * b + c[2] * b**2 + c[3] * a + b / 3 + c[4] * np.log(3 + a + b)
        return np.where(a**2 + b**2 <= reach, plain + wave * c[5] * np.sin(5 * a * b), np.nan)

    return _case(text + wave * f" + {c[5]}*sin(5*a*b)", None, loglik, [(-1, 1)] * 2, f"a^2 + b^2 <= {reach}")


def tie(rng: np.random.Generator) -> Case:
    x = _clusters(rng, 6)
    x, tilt = np.r_[x, -x], rng.choice([0, 1e-9, 1e-5])
    return _case(
        f"-log(1 + (x - a)^2) + {tilt}/(1 + (a - 1)^2)",
        {"x": x},
        lambda a: (tilt / (1 + (a - 1) ** 2) - np.log1p((x - a) ** 2)).sum(axis=1),
        [(-INF, INF)],
    )


def student(rng: np.random.Generator) -> Case:
    x, power = _clusters(rng, rng.choice([8, 40])), rng.choice([0.7, 1, 2.5])
    return _case(
        f"-log(b) - {power}*log(1 + ((x - a)/b)^2)",
        {"x": x},
        lambda a, b: (-np.log(b) - power * np.log1p(((x - a) / b) ** 2)).sum(axis=1),
        [(-INF, INF), (0, INF)],
        attained=len(x) * (1 - 0.5 / power) > np.unique(x, return_counts=True)[1].max() * 1.001,
    )


def weibull(rng: np.random.Generator) -> Case:
    x = rng.weibull(rng.uniform(0.4, 6), rng.integers(5, 40)) * 10 ** rng.uniform(-2, 2)
    seen = np.r_[1, 1, 1, rng.random(len(x) - 3) < 0.8]
    return _case(
        "seen*(log(a/b) + (a - 1)*log(x/b)) - (x/b)^a",
        {"x": x, "seen": seen},
        lambda a, b: (seen * (np.log(a / b) + (a - 1) * np.log(x / b)) - (x / b) ** a).sum(axis=1),
        [(0, INF)] * 2,
    )


def counts(rng: np.random.Generator) -> Case:
    """Negative binomial counts, which are often less spread than that law can be."""
    from scipy.special import gammaln

    k = np.r_[1, rng.poisson(rng.gamma(20, 0.2, rng.integers(5, 30)))]
    return _case(
        "lgamma(k + a) - lgamma(a) + a*log(a/(a + b)) + k*log(b/(a + b))",
        {"k": k},
        lambda a, b: (gammaln(k + a) - gammaln(a) + a * np.log(a / (a + b)) + k * np.log(b / (a + b))).sum(1),
        [(0.1, 30), (0.1, 30)],
    )


def wave(rng: np.random.Generator) -> Case:
    t = rng.uniform(0, 6, 12).round(2)
    y = (np.exp(-t / 4) * np.cos(rng.uniform(0, 12) * t) + rng.normal(0, 0.4, 12)).round(2)
    return _case(
        "-(y - a*exp(-b*t)*cos(c*t))^2",
        {"t": t, "y": y},
        lambda a, b, c: -((y - a * np.exp(-b * t) * np.cos(c * t)) ** 2).sum(axis=1),
        [(-3, 3), (0, 1), (0, 12)],
    )


def ridge(rng: np.random.Generator) -> Case:
    x, tilt = np.abs(_clusters(rng, 7)) % 4, rng.choice([0, 1e-3])
    return _case(
        f"-log(1 + (x - a*b)^2) - {tilt}*sqrt(a)",
        {"x": x},
        lambda a, b: (-np.log1p((x - a * b) ** 2) - tilt * np.sqrt(a)).sum(axis=1),
        [(0, 3), (0, 3)],
    )


def far_supremum(rng: np.random.Generator) -> Case:
    """A bump, and a limit at infinity that is higher or lower than it."""
    u, height = round(rng.uniform(-3, 3), 2), rng.choice([0.3, 0.6, 1.5, 3])
    text, limit = [
        ("1/(1 + exp(9 - a))", lambda a: 1 / (1 + np.exp(9 - a))),
        ("1 - 400/(400 + a^2)", lambda a: 1 - 400 / (400 + a**2)),
    ][rng.integers(2)]
    return _case(
        f"{text} + {height}/(1 + 100*(a - {u})^2) - (b - 1)^2",
        None,
        lambda a, b: limit(a) + height / (1 + 100 * (a - u) ** 2) - (b - 1) ** 2,
        [(-INF, INF)] * 2,
        hints=((u, 1), (1e12, 1)),
        attained=height > 1 or "exp" in text,  # the bump's tail outlasts an exponential
    )


KINDS = (needle, corner, tie, student, weibull, counts, wave, ridge, far_supremum)


def highest_seen(case: Case, rng: np.random.Generator, searches: int) -> float:
    """Over a grid, and over random ascents from its best points, from the hints and from random points."""
    low, high = np.array(case.box, float).T

    def heights(points: Array) -> Array:
        with np.errstate(all="ignore"):
            values = np.ravel(case.loglik(*points.T[..., None]))
        return np.where(np.isfinite(values), values, -INF)

    steps = np.linspace(0, 1, round(GRID ** (1 / len(low))))
    axes = [
        a + (b - a) * steps if b - a < INF else np.exp(20 * steps - 10) if a == 0 else np.sinh(14 * steps - 7)
        for a, b in case.box
    ]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(low))
    best = grid[np.argsort(-heights(grid))[: searches // 10]]
    points = np.vstack([best, rng.choice(grid, searches), np.reshape(case.hints, (-1, len(low)))])
    values, sizes = heights(points), np.full((len(points), 1), 0.3)
    for _ in range(STEPS):
        trials = np.clip(
            points + sizes * (0.1 + np.abs(points)) * rng.standard_normal(points.shape), low, high
        )
        rises = (found := heights(trials)) > values
        points[rises], values[rises] = trials[rises], found[rises]
        sizes *= np.where(rises, 1.5, 0.75)[:, None]
    return float(values.max())


def check(seed: int, searches: int = SEARCHES) -> list[str]:
    """What was found. A label in capitals is a fault."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    case, options = kind(rng), {"workers": 1, "effort": 0.1}
    model = case.model
    fit, seen = Fit(model, model.search_real(options), options), highest_seen(case, rng, searches)
    slack, is_proved = 1e-12 * (1 + abs(seen)), fit.optimality is Optimality.PROVED and fit.has_estimate
    labels = [f"{kind.__name__}: {'proved' if is_proved else fit.outcome.name.lower() + ', not proved'}"]
    faults = {
        "BOUND EXCEEDED": seen > fit.llf_bound + slack,
        "PROVED BUT BEATEN": is_proved and seen > fit.llf + 2e-6,
        "PROVED WITHOUT A MAXIMUM": is_proved and not case.attained,
        "MAXIMUM DENIED": case.attained and fit.outcome is Outcome.NO_MAXIMUM,
    }
    labels += [label for label, occurs in faults.items() if occurs]
    if fit.has_estimate:
        own = float(np.ravel(case.loglik(*fit.best.params[:, None, None]))[0])
        labels += ["WRONG HEIGHT"] * (not abs(own - fit.llf) < 1e-9 * (1 + abs(own)))
    if is_proved and model.root_search().takes_at_most(0.1, options):
        exact = Fit(model, model.root_search().search(options), options)
        if exact.optimality is not Optimality.UNKNOWN:
            labels.append("strategies agree" if abs(exact.llf - fit.llf) <= 2e-6 else "STRATEGIES DIFFER")
    return labels


def main(count: int = 1000, first: int = 0) -> int:
    tally: Counter[str] = Counter()
    for seed in range(first, first + count):
        tally.update(labels := check(seed))
        if any(label.isupper() for label in labels):
            print(f"seed {seed}: {labels}", flush=True)
    for label, times in sorted(tally.items()):
        print(f"{times:6,}  {label}")
    return any(label.isupper() for label in tally)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
