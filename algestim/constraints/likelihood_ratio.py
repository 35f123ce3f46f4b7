"""The classical likelihood ratio test of one factor, for comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.constraints.data import Table
from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.method import Method
from algestim.constraints.statistic.sample import Mean, check_mean
from algestim.inference.summary import Summary
from algestim.inference.tails import chi_square_tail
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_SINGULAR = 1e-12  # for the smallest eigenvalue of the correlation matrix
_STARTS = 16


@dataclass(frozen=True)
class LikelihoodRatio:
    """The result of `likelihood_ratio_test`, for n rows of k variables.

    Attributes:
        statistic: twice the loss in log-likelihood.
        df: k(k − 3)/2.
        pvalue: that of `bartlett` times the statistic.
        on_boundary: whether the best fit has a unique variance of zero, which is called a Heywood case.
        bartlett: the factor (n − 1 − (2k + 9)/6)/n.
    """

    statistic: float
    df: int
    pvalue: float
    nobs: int
    on_boundary: bool
    bartlett: float  # what the statistic is multiplied by before it is compared with chi-square

    def to_dict(self) -> dict[str, Any]:
        return {"method": Method.LIKELIHOOD_RATIO.value, "hypothesis": "one factor", **vars(self)}

    def summary(self) -> Summary:
        lines = [
            "Likelihood ratio test of one factor",
            f"Statistic {self.statistic:.6g} on {self.df} degrees of freedom, p-value {self.pvalue:.4g}",
            f"The p-value has Bartlett's correction, a factor of {self.bartlett:.4g}.",
            f"{self.nobs:,} rows. The maximum is the best of several local searches, and not proved global.",
            Method.LIKELIHOOD_RATIO.explanation,
        ]
        if self.on_boundary:
            lines.append(
                "The best fit has a unique variance of zero, where the chi-square law may not apply."
            )
        return Summary.of_lines(lines)


def likelihood_ratio_test(
    data: Any, hypothesis: Hypothesis | None = None, *, mean: Mean = "unknown"
) -> LikelihoodRatio:
    """Test one Gaussian factor against any covariance, by χ² with Bartlett's correction.

    The fit is the best of several local searches and of every fit with a unique variance of zero. It is not
    proved to be the global maximum.

    Args:
        data: rows of observations.
        hypothesis: from `one_factor`, to pick the columns; by default all are used.
        mean: "zero" if the columns are known to have mean zero.

    Returns:
        A `LikelihoodRatio`.

    >>> from algestim.constraints import regular
    >>> likelihood_ratio_test(regular(5)(np.random.default_rng(1), 200, 0.0)).df
    5
    """
    check_mean(mean)
    table = Table(data)
    positions = list(range(len(table.names)))
    if hypothesis is not None:
        if not isinstance(hypothesis, Hypothesis) or hypothesis.name != "one factor":
            raise InputError("The likelihood-ratio test takes a hypothesis from one_factor only.")
        table.check_fits(hypothesis)
        positions = [table.position(column) for column in hypothesis.columns]
    k = len(positions)
    if k < 4:
        raise InputError(
            f"The likelihood ratio has no degrees of freedom with {k} variables. Use at least 4."
        )
    table.check_rows(k + 1)
    values = np.column_stack([table.numbers(position) for position in positions])
    values /= np.abs(values).max(axis=0)
    if mean == "unknown":
        values -= values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0)
    discrepancy, on_boundary = _least_discrepancy(values.T @ values)
    statistic, df = table.rows * discrepancy, k * (k - 3) // 2
    bartlett = (table.rows - (mean == "unknown") - (2 * k + 9) / 6) / table.rows
    pvalue = chi_square_tail(df, bartlett * statistic)
    return LikelihoodRatio(statistic, df, pvalue, table.rows, on_boundary, bartlett)


def _least_discrepancy(correlations: NDArray[np.float64]) -> tuple[float, bool]:
    """The least discrepancy found, and whether it has a unique variance of zero.

    These are the climbs of `FactorModel`. Its proof can take far too long for a simulation.
    """
    from algestim.data.covariance import Covariance
    from algestim.models.gaussian.factor.loadings import Triangle
    from algestim.models.gaussian.factor.objective import Uniquenesses
    from algestim.models.gaussian.likelihood import normal_loglik
    from algestim.search.local.modes import Tally

    size, spectrum = len(correlations), np.linalg.eigvalsh(correlations)
    if spectrum[0] < _SINGULAR:
        raise InputError("The columns are linearly dependent, so the likelihood is unbounded. Leave one out.")
    # With unique variance j at zero the factor is column j, and the others are regressions on it.
    boundary = np.log(1 - correlations**2 + np.eye(size)).sum(axis=1).min() - np.log(spectrum).sum()
    # For two observations, the discrepancy is the loss in log-likelihood.
    tally = Tally(Uniquenesses(Triangle(size, 1), Covariance(correlations, 2), ()), seed=0)
    with Work(workers=1, progress=False) as work:
        tally.draw(_STARTS, work)
    highest = max((mode.value for mode in tally.modes if mode.point.all()), default=-np.inf)
    inside = normal_loglik(correlations, correlations, 2) - highest
    return max(float(min(inside, boundary)), 0.0), bool(boundary <= inside)
