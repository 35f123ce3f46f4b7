"""What a test of constraints returns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.hypotheses.parameters import Column, without_local_function
from algestim.constraints.method import Method
from algestim.inference.summary import Summary, json_number, printable
from algestim.inference.wald import check_alpha
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_SPARSE_CELL = 5


@dataclass(frozen=True, eq=False, repr=False)
class ConstraintTest:
    """The result of a test of constraints.

    The arrays are in the hypothesis's order, and `table` has the worst constraint first.

    Attributes:
        estimates: of each constraint's left side minus its right side.
        bse: their standard errors.
        tvalues: their ratios. NaN marks a constraint that holds in the data without any variation, which the
            test skips. If such a constraint does not hold, that is an error.
        scores: each violation in standard errors: |t| for =, t for <= and -t for >=, before any correction
            for skewness.
        subsets: how many subsets of rows were used.

    >>> from algestim.constraints import incomplete_u_test, polynomials
    >>> result = incomplete_u_test({"x": [4, 5, 6, 7] * 25}, polynomials("mean(x) = 5"))
    >>> result.estimates.round(6).tolist(), result.pvalue < 0.01
    ([0.5], True)
    """

    method: Method
    hypothesis: Hypothesis
    columns: Mapping[Column, str]  # the data's name for each column of the hypothesis
    nobs: int
    seed: int
    budget: int | None  # the expected number of subsets, after any cap
    subsets: int  # the number drawn
    mean: str
    smallest_cell: int | None  # the fewest observations behind any cell probability
    estimates: NDArray[np.float64]
    bse: NDArray[np.float64]
    tvalues: NDArray[np.float64]
    scores: NDArray[np.float64]  # each violation in standard errors, corrected for skewness
    maxima: NDArray[np.float64]  # the statistic's bootstrap draws

    def __post_init__(self) -> None:
        for array in (self.estimates, self.bse, self.tvalues, self.scores, self.maxima):
            array.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        """A lambda cannot be pickled, and a finished test needs only the names of its estimators."""
        parameters = tuple(map(without_local_function, self.hypothesis.parameters))
        return vars(self) | {"hypothesis": replace(self.hypothesis, parameters=parameters)}

    def __repr__(self) -> str:
        return (
            f"<{self.method.title} test of {self.hypothesis}: statistic {self.statistic:.4g}, "
            f"p-value {self.pvalue:.4g}, seed {self.seed}>"
        )

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(self.columns.values()))

    @property
    def draws(self) -> int:
        return len(self.maxima)

    @property
    def statistic(self) -> float:
        """The largest score: before any correction, |t| for =, t for <= and -t for >=."""
        return float(self.scores.max())

    @property
    def pvalue(self) -> float:
        """The bootstrap p-value of `statistic`."""

        return float(1 + (self.maxima >= self.statistic).sum()) / (self.draws + 1)

    @cached_property
    def pvalues(self) -> NDArray[np.float64]:
        """Simultaneous: the chance that any true constraint has one below a level is at most that level."""
        return (self.draws + 1 - np.searchsorted(np.sort(self.maxima), self.scores)) / (self.draws + 1)

    @property
    def table(self) -> "pd.DataFrame":
        """The constraints, worst first: `constraint`, `kind`, `estimate`, `std_err`, `t` and `pvalue`."""

        return self.to_frame()

    def critical_value(self, alpha: float = 0.05) -> float:
        """A statistic above this has a p-value of at most `alpha`; infinite if the draws are too few."""
        check_alpha(alpha)
        allowed = int((np.arange(1, self.draws + 1) / (self.draws + 1) <= alpha).sum())
        return float(np.sort(self.maxima)[-allowed]) if allowed else np.inf

    def worst(self, top: int | None = None) -> dict[str, list[Any]]:
        """The columns of `table`, for its first `top` rows."""
        if top is not None and not (isinstance(top, int | np.integer) and top >= 0):
            raise InputError(f"top must be a whole number of at least 0, not {top!r}.")
        ranking = np.argsort(-self.scores, kind="stable")[:top]
        return {
            "index": ranking.tolist(),
            "constraint": self.hypothesis.labels(ranking, self.columns),
            "kind": np.where(self.hypothesis.is_equality[ranking], "equality", "inequality").tolist(),
            "estimate": self.estimates[ranking].tolist(),
            "std_err": self.bse[ranking].tolist(),
            "t": self.tvalues[ranking].tolist(),
            "pvalue": self.pvalues[ranking].tolist(),
        }

    def to_frame(self, top: int | None = None) -> "pd.DataFrame":
        """The constraints, worst first, indexed by their place in the hypothesis."""
        import pandas as pd

        return pd.DataFrame(self.worst(top)).set_index("index").rename_axis(None)

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Plain values for JSON; a number that is not finite becomes None."""
        columns = self.worst(top)
        for name in ("estimate", "std_err", "t"):
            columns[name] = list(map(json_number, columns[name]))
        plain = (
            "statistic",
            "pvalue",
            "variables",
            "nobs",
            "seed",
            "budget",
            "subsets",
            "draws",
            "mean",
            "smallest_cell",
        )
        return {
            "method": self.method.value,
            "hypothesis": self.hypothesis.name,
            "equalities": self.hypothesis.equalities,
            "inequalities": self.hypothesis.inequalities,
            **{name: getattr(self, name) for name in plain},
            "constraints": [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ],
        }

    def summary(self, top: int = 10, *, alpha: float = 0.05) -> Summary:
        """The verdict, how it was reached, and the `top` worst constraints."""
        check_alpha(alpha)
        failing = int((self.pvalues <= alpha).sum())
        verdict = (
            f"rejected; {failing:,} of {len(self.hypothesis):,} constraints fail"
            if failing
            else "not rejected"
        )
        if 1 / (self.draws + 1) > alpha:
            verdict = "too few draws to reject anything"
        budget = "" if self.budget is None else f", budget {self.budget:,} ({self.subsets:,} subsets used)"
        lines = [
            f"{self.method.title} test of {self.hypothesis}",
            f"Statistic {self.statistic:.4g}, p-value {self.pvalue:.4g}",
            f"At level {alpha:g}: {verdict}.",
            f"{self.nobs:,} rows{budget}, {self.draws:,} draws, seed {self.seed}",
            *([f"Variables: {', '.join(self.variables)}"] if self.columns else []),
            self.method.explanation,
        ]
        if self.smallest_cell is not None and self.smallest_cell < _SPARSE_CELL:
            lines.append(f"A cell has a count of only {self.smallest_cell}, so the p-value may be too small.")
        if (np.isfinite(self.scores) & (np.abs(self.scores) != np.abs(self.tvalues))).any():
            lines.append("The statistic and p-values rest on t corrected for skewness.")
        if idle := int(np.isnan(self.tvalues).sum()):
            lines.append(f"Left out, as they hold in the data without any variation: {idle:,} constraints.")
        worst = self.worst(top)
        if top:
            lines += ["", "Worst constraints, with simultaneous p-values:"]
            lines.append(f"{'estimate':>10} {'std err':>10} {'t':>7} {'p-value':>8}  constraint")
        for row in zip(
            *(worst[name] for name in ("estimate", "std_err", "t", "pvalue", "constraint")), strict=True
        ):
            lines.append("{:10.4g} {:10.4g} {:7.2f} {:8.3g}  {}".format(*row))
        return Summary.of_lines(list(map(printable, lines)))

    def plot(self, top: int = 10, *, alpha: float = 0.05) -> Any:
        """A matplotlib figure: the statistic against its bootstrap draws, and the `top` worst constraints."""
        from algestim.constraints.plots import plot_test

        worst, title = self.worst(top), f"{self.hypothesis.name.capitalize()}: p-value {self.pvalue:.3g}"
        return plot_test(title, self.scores, self.maxima, worst, self.critical_value(alpha), alpha)
