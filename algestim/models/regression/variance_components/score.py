"""The likelihood equation of the one-way model, exactly."""

from typing import Any

from flint import fmpq_poly

from algestim.algebra.numbers.rationals import rational


def score_polynomial(sizes: Any, counts: Any, means: Any, spreads: Any, within: float, reml: bool) -> Any:
    """An integer polynomial in the ratio of the variances, from the statistics of each size of group."""
    classes = zip(sizes.tolist(), counts.tolist(), means, spreads, strict=True)
    fractions, nobs = [], int(sizes @ counts)
    for n, count, mean, spread in classes:
        mean = rational(mean)
        tops = n * count, n * count * mean, n * (rational(spread) + count * mean**2)
        fractions.append([fmpq_poly([1, n]), *(fmpq_poly([top]) for top in tops)])
    below, weight, first, second = _add_fractions(fractions)
    # The residual sum of squares is squares/(weight·below), and the mean's precision is weight/below.
    squares = (below * rational(within) + second) * weight - first * first
    freedom = nobs - reml
    drift = weight.derivative() * below * (freedom - reml)
    drift += (below.derivative() * nobs - weight) * weight
    score = (squares.derivative() * (weight * below) * freedom - squares * drift).numer()
    for pole in (below, weight, squares):
        while score and (common := score.gcd(pole.numer())).degree() > 0:
            score //= common
    return score


def _add_fractions(fractions: list[list[Any]]) -> list[Any]:
    """Each is a denominator with several numerators. Adding halves keeps the products balanced."""
    if len(fractions) == 1:
        return fractions[0]
    half = len(fractions) // 2
    (left, *lefts), (right, *rights) = _add_fractions(fractions[:half]), _add_fractions(fractions[half:])
    return [left * right, *(a * right + b * left for a, b in zip(lefts, rights, strict=True))]
