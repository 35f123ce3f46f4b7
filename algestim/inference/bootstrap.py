"""A bootstrap in which every draw is solved globally."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from algestim.data.arrays import Floats
from algestim.inference.many import maxima
from algestim.inference.summary import Summary, estimate_table, json_number
from algestim.inference.wald import check_alpha
from algestim.roots.options import Settings, SolverOptions, work_of
from algestim.search.statuses import Optimality
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.maximum import Maximum


_DRAWS_AT_ONCE = 2000
_MOST_DRAWS = 10**7


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """The estimates from data sets drawn by `Fit.bootstrap`. Each array has a row for each draw.

    Attributes:
        estimates: the parameters. A draw with no estimate holds NaN, and stays out of the intervals.
        modes: the number of local maxima.
        on_boundary: whether the estimate lies on the boundary.

    >>> from algestim.models import CauchyLocation
    >>> draws = CauchyLocation([1, 2, 3, 9]).fit().bootstrap(20)
    >>> draws.estimates.shape, draws.failures, draws.conf_int().shape
    ((20, 1), 0, (1, 2))
    """

    fit: Maximum
    estimates: Floats
    modes: NDArray[np.int64]
    on_boundary: NDArray[np.bool_]
    unsure: NDArray[np.bool_]  # a higher likelihood was not ruled out
    alpha: float
    seed: int

    def __len__(self) -> int:
        return len(self.estimates)

    @property
    def multimodal_share(self) -> float:
        """The share of draws whose likelihood had several local maxima."""
        return float(np.mean(self.modes > 1))

    @property
    def failures(self) -> int:
        """The number of draws with no estimate."""
        return int(np.sum(self.modes == 0))

    @property
    def standard_errors(self) -> Floats:
        return np.asarray(self.estimates[self.modes > 0].std(axis=0, ddof=1))

    def percentile_limits(self, alpha: float | None = None) -> Floats:
        alpha = self.alpha if alpha is None else alpha
        check_alpha(alpha)
        return np.asarray(np.quantile(self.estimates[self.modes > 0], [alpha / 2, 1 - alpha / 2], axis=0).T)

    @property
    def params(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.estimates, columns=self.fit.model.names, copy=True)

    @property
    def bse(self) -> pd.Series:
        """The standard deviation of each parameter over the draws."""

        return self.params.std()

    def conf_int(self, alpha: float | None = None) -> pd.DataFrame:
        """Percentile intervals, in columns 0 and 1."""
        import pandas as pd

        return pd.DataFrame(self.percentile_limits(alpha), self.fit.model.names)

    def summary(self) -> Summary:
        """The standard errors and intervals, as text that notebooks show as a table."""

        model = self.fit.model
        columns = self.fit.best.params, self.standard_errors, self.percentile_limits()
        table = estimate_table(model.names, *columns, self.alpha)
        notes = [f"{self.multimodal_share:.1%} of the draws had several modes."]
        for count, what in [
            (self.on_boundary.sum(), "had their maximum on the boundary"),
            (self.failures, "had no estimate and are left out of the table"),
            (self.unsure.sum(), "may have a higher maximum than the one found"),
        ]:
            notes += [f"{count:,} {what}."] if count else []
        if self.fit.best.face:
            notes.append("The estimate is on the boundary, where these intervals may miss their level.")
        return Summary.of(
            f"Bootstrap, {len(self):,} draws {model.bootstrap_scheme}", [table, " ".join(notes)]
        )

    def to_dict(self) -> dict[str, Any]:
        names = self.fit.model.names
        return {
            "draws": len(self),
            "seed": self.seed,
            "alpha": self.alpha,
            "bse": dict(zip(names, map(json_number, self.standard_errors), strict=True)),
            "conf_int": dict(zip(names, self.percentile_limits().tolist(), strict=True)),
            "multimodal_share": self.multimodal_share,
            "on_boundary": int(self.on_boundary.sum()),
            "failures": self.failures,
            "unsure": int(self.unsure.sum()),
        }

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def run_bootstrap(fit: Maximum, draws: int, alpha: float, options: SolverOptions) -> Bootstrap:
    if not isinstance(draws, int | np.integer) or not 2 <= draws <= _MOST_DRAWS:
        raise InputError(f"draws must be a whole number from 2 to {_MOST_DRAWS:,}, not {draws!r}.")
    check_alpha(alpha)
    seed = Settings.read(options).seed
    # A stream of its own: data simulated from default_rng(seed) would come back as the draws' noise.
    rng = np.random.default_rng([seed, *b"bootstrap"])
    params = fit.best.params
    estimates = np.full((draws, len(params)), np.nan)
    modes = np.zeros(draws, np.int64)
    on_boundary, unsure = np.zeros((2, draws), bool)
    with work_of(options) as work:
        for first in range(0, draws, _DRAWS_AT_ONCE):
            models = {}
            for draw in range(first, min(first + _DRAWS_AT_ONCE, draws)):
                work.report("Bootstrap", first, draws)
                # Data that the model refuses, such as a response with one value, have no estimate.
                with contextlib.suppress(InputError):
                    models[draw] = fit.model.redraw(params, rng)
            quiet: SolverOptions = {**options, "progress": False}
            chosen = quiet if draws > _DRAWS_AT_ONCE else options
            for draw, refit in zip(models, maxima(list(models.values()), chosen), strict=True):
                if refit.has_estimate:
                    estimates[draw], modes[draw] = fit.model.aligned(refit.best.params, params), refit.modes
                    on_boundary[draw] = bool(refit.best.face)
                    unsure[draw] = not refit.search.rigour and refit.optimality is Optimality.UNKNOWN
    if np.count_nonzero(modes) < 2:
        raise NoEstimate(f"Fewer than two of the {draws:,} bootstrap draws had an estimate.")
    return Bootstrap(fit, estimates, modes, on_boundary, unsure, alpha, seed)
