"""Check that neither statsmodels nor local searches beat `ARMA`, on simulated series of orders up to (2, 2).

python -m benchmarks.check_arma [--series 300] [--starts 300] [--length 50] [--first 0]

The local searches share no code with algestim: they run Nelder and Mead's method on a likelihood from the
autocovariances, by Durbin and Levinson's recursion.
"""

import argparse
import sys
import warnings
from collections import Counter, defaultdict

import numba
import numpy as np
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from algestim.models import ARMA

ORDERS = [(2, 2), (1, 1), (2, 1), (0, 2), (2, 2), (1, 2), (2, 0), (2, 2), (0, 1), (1, 1)]
_SLACK = 1e-5  # rounding in the rivals' formulas, near the edge of stationarity


@numba.njit(error_model="numpy")
def polynomials(point, p):
    """ar1, ar2, ma1 and ma2, from free coordinates."""
    r1 = (1 - 1e-7) * np.sin(point[0]) if p > 0 else 0.0
    r2 = (1 - 1e-7) * np.sin(point[1]) if p > 1 else 0.0
    k1 = np.sin(point[p]) if len(point) > p else 0.0
    k2 = np.sin(point[p + 1]) if len(point) > p + 1 else 0.0
    return r1 * (1 - r2), r2, k1 * (1 + k2), k2


@numba.njit(error_model="numpy", fastmath={"reassoc"})
def loglik(point, p, x, work):
    ar1, ar2, ma1, ma2 = polynomials(point, p)
    n, pure, gamma, weights = len(x), work[0], work[1], work[2]
    pure[0] = 1 / ((1 - ar2**2) * (1 - (ar1 / (1 - ar2)) ** 2))
    pure[1] = pure[0] * ar1 / (1 - ar2)
    for h in range(2, n + 2):
        pure[h] = ar1 * pure[h - 1] + ar2 * pure[h - 2]
    for h in range(n):
        gamma[h] = (1 + ma1**2 + ma2**2) * pure[h] + ma1 * (1 + ma2) * (pure[abs(h - 1)] + pure[h + 1])
        gamma[h] += ma2 * (pure[abs(h - 2)] + pure[h + 2])
    variance, log_det, xx, x1, ones = gamma[0], 0.0, 0.0, 0.0, 0.0
    for t in range(n):
        error, level, partial = x[t], 1.0, gamma[min(t + 1, n - 1)]
        for i in range(t):
            error, level = error - weights[i] * x[t - 1 - i], level - weights[i]
            partial -= weights[i] * gamma[t - i]
        log_det += np.log(variance)
        xx, x1, ones = xx + error**2 / variance, x1 + error * level / variance, ones + level**2 / variance
        partial /= variance
        for i in range((t + 1) // 2):
            early, late = weights[i], weights[t - 1 - i]
            weights[i], weights[t - 1 - i] = early - partial * late, late - partial * early
        weights[t], variance = partial, variance * (1 - partial**2)
    value = -(log_det + n * (np.log(2 * np.pi * (xx - x1**2 / ones) / n) + 1)) / 2
    return value if np.isfinite(value) and pure[0] < 1e9 else -np.inf


@numba.njit(error_model="numpy")
def logliks(points, p, x, work):
    values = np.empty(len(points))
    for k in range(len(points)):
        values[k] = loglik(points[k], p, x, work)
    return values


@numba.njit(error_model="numpy")
def nelder_mead(start, p, x):
    size, work = len(start), np.zeros((3, len(x) + 2))
    points = start + 0.1 * np.eye(size + 1, size)
    values = logliks(points, p, x, work)
    for _ in range(600):
        order = np.argsort(values)
        best, worst = order[-1], order[0]
        if values[best] - values[worst] < 1e-7:
            break
        away = (points.sum(axis=0) - points[worst]) / size - points[worst]
        trial = points[worst] + 2 * away
        value = loglik(trial, p, x, work)
        if value > values[best] or value <= values[order[1]]:
            other = points[worst] + (3.0 if value > values[best] else 0.5) * away
            second = loglik(other, p, x, work)
            if second > value:
                trial, value = other, second
        if value > values[worst]:
            points[worst] = trial
            values[worst] = value
        else:
            points[:] = (points + points[best]) / 2
            values[:] = logliks(points, p, x, work)
    return values.max()


def simulate(rng, order, length):
    """One series in five is white noise, which gives the most modes."""
    point = np.arcsin(rng.uniform(-0.95, 0.95, sum(order))) * (rng.random() > 0.2)
    ar1, ar2, ma1, ma2 = polynomials(point, order[0])
    return lfilter([1, ma1, ma2], [1, -ar1, -ar2], rng.standard_normal(length + 200))[200:]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("series", 300), ("starts", 300), ("length", 50), ("first", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    counts = defaultdict(Counter)
    for seed in range(arguments.first, arguments.first + arguments.series):
        rng, (p, q) = np.random.default_rng(seed), ORDERS[seed % len(ORDERS)]
        x = simulate(rng, (p, q), arguments.length)
        fit, peer = ARMA(x, (p, q)).fit(workers=1), ARIMA(x, order=(p, 0, q)).fit().llf
        starts = rng.uniform(-np.pi / 2, np.pi / 2, (arguments.starts, p + q))
        rival = max(nelder_mead(start, p, x) for start in starts)
        if beaten := not max(rival, peer) <= fit.llf + _SLACK:
            print(f"seed {seed}: ours {fit.llf}, local searches {rival}, statsmodels {peer}", flush=True)
        findings = {
            "beaten": beaten,
            "matched": abs(rival - fit.llf) < 1e-3,
            "statsmodels lower": peer < fit.llf - 0.01,
        }
        counts[p, q].update({"series": 1, **{name: int(found) for name, found in findings.items()}})
        counts[p, q].update([fit.outcome.name, fit.optimality.name])
    for order, tally in sorted(counts.items()):
        print(order, ", ".join(f"{what} {count}" for what, count in tally.items()))
    return 1 if any(tally["beaten"] for tally in counts.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
