"""Fit likelihood models, bootstrap and draw them, and print the results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from algestim.cli.output.formatting import counted, format_table
from algestim.cli.output.pictures import save_figure
from algestim.cli.output.results import Output, notice
from algestim.cli.readers.datasets import Key, emit_each, overview_header, spelled
from algestim_bridges.errors import NoEstimate

if TYPE_CHECKING:
    from algestim.models import Bootstrap, Fit, Model
    from algestim.roots.options import SolverOptions
    from algestim.runtime.work import Work


class _Result(NamedTuple):
    fit: "Fit"
    bootstrap: "Bootstrap | None"


@dataclass(frozen=True)
class FitReport:
    draws: int | None
    alpha: float
    plot: Path | None
    solver: "SolverOptions"
    output: Output

    def run(self, models: list["Model"], keys: list[Key]) -> None:
        from algestim.inference.model import fit_models, whole_job

        with whole_job(self.solver) as work:  # one time limit for the fits and their bootstraps
            fits = list(fit_models(models, **self.solver)) if keys[0] else [models[0].fit(**self.solver)]
            results = list(map(_Result, fits, self._bootstraps(fits, keys, work)))
        if self.draws and not all(fit.has_estimate for fit in fits):
            notice("Without an estimate there is nothing to bootstrap.")
        if self.plot and fits[0].has_estimate:
            save_figure(fits[0].plot(), self.plot)
        elif self.plot:
            notice("Without an estimate there is nothing to plot.")
        keyed, complete = list(zip(keys, results, strict=True)), all(map(self._is_complete, results))
        emit_each(self.output, keyed, self._document, self._summary, self._overview, complete=complete)

    def _bootstraps(self, fits: list["Fit"], keys: list[Key], work: "Work") -> Iterator["Bootstrap | None"]:
        """A bootstrap that fails costs neither its fit nor those of the other data sets."""
        from algestim.inference.model import within

        for done, (fit, key) in enumerate(zip(fits, keys, strict=True)):
            if not (self.draws and fit.has_estimate):
                yield None
                continue
            options = within(work, self.solver)
            if len(fits) > 1:  # one bar for them all
                work.report("Bootstrap", done, len(fits))
                options = {**options, "progress": False}
            try:
                yield fit.bootstrap(self.draws, alpha=self.alpha, **options)
            except NoEstimate as error:
                notice(f"No bootstrap{f' for {spelled(key)}' if key else ''}: {error}")
                yield None

    def _is_complete(self, result: _Result) -> bool:
        """A model whose method cannot rule out a higher mode has not failed; one that lost roots has."""
        fit, bootstrap = result
        if self.draws and fit.has_estimate and not bootstrap:
            return False
        if fit.optimality.name != "UNKNOWN":
            return True
        roots = fit.search.roots
        return fit.has_estimate and (roots is None or roots().completeness.name != "INCOMPLETE")

    def _document(self, result: _Result) -> dict[str, Any]:
        fit, bootstrap = result
        document = fit.to_dict() | {"alpha": self.alpha, "conf_int": None}
        if fit.has_estimate:
            document["conf_int"] = dict(zip(fit.model.names, fit.wald_limits(self.alpha), strict=True))
        if self.draws:
            document["bootstrap"] = bootstrap and bootstrap.to_dict()
        return document

    def _summary(self, result: _Result) -> str:
        summary = result.fit.summary(self.alpha)
        return f"{summary}\n\n{result.bootstrap.summary()}" if result.bootstrap else summary

    def _overview(self, results: Sequence[tuple[Key, _Result]]) -> str:
        header = [*overview_header(results[0][0], self.alpha), "n", "loglik", "outcome", "optimality"]
        rows, notes = [], []
        if self.draws:
            header.append("multimodal share")
            notes.append(
                f"Standard errors and intervals are from {self.draws:,} bootstrap draws for each data set."
            )
        for key, (fit, bootstrap) in results:
            verdict = [fit.nobs, fit.llf, fit.outcome, fit.optimality]
            verdict += [bootstrap and bootstrap.multimodal_share] if self.draws else []
            estimates: list[tuple[Any, ...]] = [(None,) * 5]
            if fit.has_estimate:
                spreads = self._spreads(fit, bootstrap)
                estimates = list(zip(fit.model.names, fit.best.params, *spreads, strict=True))
            notes += [f"For {spelled(key)}: {caveat}" for caveat in _caveats(fit, bootstrap)]
            for place, estimate in enumerate(estimates):
                rows.append([*key.values(), *estimate, *(item if place == 0 else None for item in verdict)])
        return "\n".join([format_table(header, rows), "", *notes])

    def _spreads(self, fit: "Fit", bootstrap: "Bootstrap | None") -> list[Any]:
        """The standard errors, the lower limits and the upper limits, all by one method."""
        if bootstrap:
            return [bootstrap.standard_errors, *bootstrap.percentile_limits().T]
        if self.draws:
            return [[None] * len(fit.model.names)] * 3
        return [fit.standard_errors, *fit.wald_limits(self.alpha).T]


def _caveats(fit: "Fit", bootstrap: "Bootstrap | None") -> Iterator[str]:
    """What a fit's own summary would warn of, and a row of the overview cannot hold."""
    if not fit.has_estimate or fit.optimality.name == "UNKNOWN":
        yield fit.reason
    if fit.has_estimate and fit.best.face:
        yield f"The estimate is on the boundary, at {fit.best.face}, where intervals are not valid."
    if fit.tie_count:
        yield f"{fit.tie_count + 1} points share the highest likelihood; --json lists them."
    if bootstrap and bootstrap.failures:
        yield f"{counted(bootstrap.failures, 'draw')} had no estimate, and the intervals leave them out."
    if bootstrap and (unsure := int(bootstrap.unsure.sum())):
        yield f"{counted(unsure, 'draw')} may have a higher maximum than the one found."
