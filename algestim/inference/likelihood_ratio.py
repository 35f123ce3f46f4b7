"""The likelihood ratio test of a model against a smaller one that it contains."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.inference.many import maxima
from algestim.inference.nesting import find_nesting, not_nested
from algestim.inference.summary import Summary, figure, json_number
from algestim.inference.tails import chi_square_tail
from algestim.roots.options import Settings, SolverOptions, whole_number, work_of
from algestim.search.evidence import proof_gap
from algestim.search.statuses import Optimality
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    from algestim.inference.maximum import Maximum

_DEFAULT_DRAWS = 199
_NESTING_DRAWS = 3


@dataclass(frozen=True, repr=False)
class LikelihoodRatioTest:
    """The result of `Fit.lr_test`.

    Attributes:
        statistic: twice the gain in log-likelihood.
        df: the number of parameters that the larger model adds.
        pvalue: the chance of so large a statistic if the smaller model holds.
        law: the distribution that gave the p-value, in words.
    """

    statistic: float
    df: int
    pvalue: float
    law: str

    def summary(self) -> Summary:
        table = [["statistic", "df", "p-value"], [figure(self.statistic), str(self.df), f"{self.pvalue:.3g}"]]
        return Summary.of("Likelihood ratio test", [table, f"The p-value is from {self.law}."])

    def to_dict(self) -> dict[str, Any]:
        return {
            "statistic": self.statistic,
            "df": self.df,
            "pvalue": json_number(self.pvalue),
            "law": self.law,
        }

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def likelihood_ratio_test(
    larger: Maximum, smaller: Maximum, draws: int | None, options: SolverOptions
) -> LikelihoodRatioTest:
    df = _check_comparable(larger, smaller)
    statistic, nesting = _statistic(larger, smaller), find_nesting(larger, smaller)
    is_regular = (not nesting or nesting.is_regular) and larger.model.is_regular_within(smaller.model)
    if draws is not None or not (is_regular and larger.has_estimate):
        draws = _DEFAULT_DRAWS if draws is None else whole_number("draws", draws, 1)
        return _by_bootstrap(larger, smaller, df, draws, options)
    pvalue, law = chi_square_tail(df, statistic), f"the χ² law with {df} degree{'s' * (df > 1)} of freedom"
    if not nesting:
        _try_to_refute_nesting(larger, smaller, options)
        law += ", if the smaller model is a special case of the larger, which algestim could not confirm"
    elif nesting.edges:  # Self and Liang (1987), case 6
        pvalue = (pvalue + (chi_square_tail(df - 1, statistic) if df > 1 else statistic == 0)) / 2
        law = (
            f"an equal mixture of χ² laws with {df - 1} and {df} degrees of freedom, since the smaller model "
            "puts a parameter on the edge of its range"
        )
    return LikelihoodRatioTest(statistic, df, pvalue, law)


def _statistic(larger: Maximum, smaller: Maximum) -> float:
    gain = larger.llf - smaller.llf
    return 2 * gain if gain > proof_gap(larger.llf) / 1000 else 0.0


def _check_comparable(larger: Maximum, smaller: Maximum) -> int:
    """The number of parameters that the smaller model gives up."""
    if not np.isfinite([larger.llf, smaller.llf]).all():
        raise NoEstimate("A likelihood ratio test needs two likelihoods that have a maximum.")
    first, second = larger.model.data_key(), smaller.model.data_key()
    if first is None or second is None:
        raise InputError(
            f"{(larger if first is None else smaller).model.class_name} does not say what its data are, so "
            "its likelihood cannot be compared with another. Give it a method `data_key`."
        )
    if len(first) != len(second) or not all(map(_equal, first, second)):
        if larger.nobs != smaller.nobs:
            raise InputError(
                f"The two fits are not of the same data: they have {larger.nobs:,} and {smaller.nobs:,} "
                "observations. Fit both to the same rows; if values are missing, drop those rows first."
            )
        if any(getattr(fit.model, "reml", False) for fit in (larger, smaller)):
            raise InputError(
                "Restricted likelihoods can be compared only on the same data with the same fixed effects. "
                "To test fixed effects, fit both models with reml=False."
            )
        raise InputError(
            "The two fits are not of the same data, so their likelihoods cannot be compared. Fit both "
            "models to the same response and the same rows."
        )
    if (df := larger.model.df_model - smaller.model.df_model) <= 0:
        raise InputError(
            f"The smaller fit has {smaller.model.df_model} parameters, and this one {larger.model.df_model}. "
            "Call larger.lr_test(smaller); compare models that are not nested by `aic` or `bic`."
        )
    if _fits_better(smaller, larger):
        raise InputError(
            "The smaller model fits better, so it is not nested in this one, or this fit missed its highest "
            "mode. Compare them by `aic` or `bic`, or raise `effort`."
        )
    return df


def _fits_better(smaller: Maximum, larger: Maximum) -> bool:
    return smaller.llf - larger.llf > 10 * proof_gap(larger.llf)


def _try_to_refute_nesting(larger: Maximum, smaller: Maximum, options: SolverOptions) -> None:
    """A special case can fit no data better, and other models tend to win on their own data."""
    if type(larger.model) is not type(smaller.model) or not smaller.has_estimate:
        return
    try:
        pairs = list(_fits_to_draws(larger, smaller, _NESTING_DRAWS, options))
    except InputError:  # a model that cannot be put on other data
        return
    if any(_fits_better(null, fit) and fit.optimality is not Optimality.UNKNOWN for fit, null in pairs):
        raise not_nested("it fits some data that are drawn from it better")


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):  # named columns, of which a model may use fewer
        shared = first.keys() & second.keys()
        return bool(shared or not (first or second)) and all(_equal(first[k], second[k]) for k in shared)
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape or not first.dtype.kind == second.dtype.kind == "f":
        return np.array_equal(first, second)
    # Sufficient statistics differ in their last digits when they are summed in another order.
    return np.allclose(first, second, rtol=1e-12, atol=1e-12 * np.abs(first).max(initial=0), equal_nan=True)


def _fits_to_draws(
    larger: Maximum, smaller: Maximum, draws: int, options: SolverOptions
) -> Iterator[list[Maximum]]:
    """Draw from the smaller fit, and fit both models to each draw globally."""
    rng = np.random.default_rng([Settings.read(options).seed, *b"lr_test"])
    quiet: SolverOptions = {**options, "progress": False}
    with work_of(options) as work:
        for draw in range(draws):
            work.report("Bootstrap", draw, draws)
            try:
                null = smaller.model.redraw(smaller.best.params, rng)
            except InputError:  # data that the model refuses, such as a response with one value
                continue
            pair = larger.model.on_data_of(null), null
            with contextlib.suppress(NoEstimate):
                fits = maxima(pair, quiet)
                if np.isfinite([fit.llf for fit in fits]).all():
                    yield fits


def _by_bootstrap(
    larger: Maximum, smaller: Maximum, df: int, draws: int, options: SolverOptions
) -> LikelihoodRatioTest:
    statistic = _statistic(larger, smaller)
    statistics = [_statistic(*fits) for fits in _fits_to_draws(larger, smaller, draws, options)]
    if not statistics:
        raise NoEstimate(f"None of the {draws:,} bootstrap draws had an estimate under both models.")
    pvalue = (1 + sum(drawn >= statistic for drawn in statistics)) / (1 + len(statistics))
    law = f"{len(statistics):,} data sets drawn from the smaller fit, each fitted globally by both models"
    if failures := draws - len(statistics):
        law += f"; {failures:,} more had no maximum and are left out, which can bias it"
    return LikelihoodRatioTest(statistic, df, pvalue, law)
