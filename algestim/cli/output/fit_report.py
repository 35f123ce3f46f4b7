"""Fit likelihood models, bootstrap and draw them, and print the results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from algestim.cli.output.formatting import format_table
from algestim.cli.output.pictures import save_figure
from algestim.cli.output.results import Output, notice
from algestim.cli.readers.datasets import Key, emit_each, overview_header, spelled
from algestim.roots.evidence import counted
from algestim.runtime.files import write_file
from algestim_bridges.errors import InputError, NoEstimate

if TYPE_CHECKING:
    from algestim.inference.likelihood_ratio import LikelihoodRatioTest
    from algestim.inference.wald import NormalEstimate
    from algestim.models import Bootstrap, Fit, Model
    from algestim.roots.options import SolverOptions
    from algestim.runtime.work import Work


class Questions(NamedTuple):
    """What is asked of each fit, beyond its estimate."""

    alpha: float
    method: str | None
    sandwich: bool
    functions: list[str]
    smaller_models: Callable[[], list["Model"]] | None
    points: bool


class Rows(NamedTuple):
    """The rows of --predictions."""

    shown: Any  # the columns that go before the predictions, indexed by the file's row numbers
    new: Any  # the model's columns; None for the rows that were fitted


class _Result(NamedTuple):
    fit: "Fit"
    bootstrap: "Bootstrap | None"
    extras: dict[str, "NormalEstimate"]
    test: "LikelihoodRatioTest | None"


@dataclass(frozen=True)
class FitReport:
    questions: Questions
    draws: int | None
    plot: Path | None
    export: Path | None
    predictions: Path | None
    solver: "SolverOptions"
    output: Output

    @property
    def alpha(self) -> float:
        return self.questions.alpha

    def run(self, models: list["Model"], keys: list[Key], rows: Rows | None = None) -> None:
        from algestim.inference.model import fit_models
        from algestim.roots.options import work_of

        if self.predictions and not hasattr(models[0], "predict"):
            raise InputError(f"{models[0].title} makes no predictions. Leave out --predictions.")
        smaller = self.questions.smaller_models() if self.questions.smaller_models else []
        with work_of(self.solver) as work:  # one time limit for the fits and all that is asked of them
            fits = list(fit_models(models, **self.solver)) if keys[0] else [models[0].fit(**self.solver)]
            nulls = fit_models(smaller, **self.solver) or [None] * len(fits)
            tests = [
                fit.lr_test(null, **self.solver) if null else None
                for fit, null in zip(fits, nulls, strict=True)
            ]
            results = list(
                map(_Result, fits, self._bootstraps(fits, keys, work), map(self._extras, fits), tests)
            )
            if self.draws and not all(fit.has_estimate for fit in fits):
                notice("Without an estimate there is nothing to bootstrap.")
            self._write_files(fits[0], rows)
            keyed, complete = list(zip(keys, results, strict=True)), all(map(self._is_complete, results))
            emit_each(self.output, keyed, self._document, self._summary, self._overview, complete=complete)

    def _extras(self, fit: "Fit") -> dict[str, "NormalEstimate"]:
        extras = {}
        if fit.has_estimate and self.questions.sandwich:
            extras["sandwich"] = fit.sandwich()
        if fit.has_estimate and self.questions.functions:
            extras["delta"] = extras.get("sandwich", fit).delta(self.questions.functions)
        return extras

    def _write_files(self, fit: "Fit", rows: Rows | None) -> None:
        from algestim.inference.summary import csv_text

        if not fit.has_estimate:
            for path, verb in (self.plot, "plot"), (self.export, "export"), (self.predictions, "predict"):
                if path:
                    notice(f"Without an estimate there is nothing to {verb}.")
            return
        if self.plot:
            save_figure(fit.plot(alpha=self.alpha), self.plot)
        if self.export:
            summary = fit.summary(self.alpha, method=self.questions.method)
            write_file(
                self.export, summary.as_csv() if self.export.suffix.lower() == ".csv" else summary.as_latex()
            )
        if self.predictions:
            frame = _predicted(fit, rows)
            write_file(self.predictions, csv_text([list(frame), *frame.itertuples(index=False)]))

    def _bootstraps(self, fits: list["Fit"], keys: list[Key], work: "Work") -> Iterator["Bootstrap | None"]:
        """A bootstrap that fails costs neither its fit nor those of the other data sets."""
        for done, (fit, key) in enumerate(zip(fits, keys, strict=True)):
            if not (self.draws and fit.has_estimate):
                yield None
                continue
            options = self.solver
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
        fit, bootstrap = result.fit, result.bootstrap
        if self.draws and fit.has_estimate and not bootstrap:
            return False
        if fit.optimality.name != "UNKNOWN":
            return True
        roots = fit.search.roots
        return fit.has_estimate and (roots is None or roots().completeness.name != "INCOMPLETE")

    def _document(self, result: _Result) -> dict[str, Any]:
        fit, bootstrap, extras, test = result
        document = fit.to_dict() | {"alpha": self.alpha, "conf_int": None, "conf_set": None}
        if fit.has_estimate:
            intervals = fit.abridged.intervals(self.alpha, self.questions.method)
            document["conf_int"] = dict(zip(fit.names, intervals.limits, strict=True))
            document["conf_set"] = dict(zip(fit.names, intervals.pieces, strict=True))
        if self.draws:
            document["bootstrap"] = bootstrap and bootstrap.to_dict()
        if test:
            document["lr_test"] = test.to_dict()
        return document | {kind: extra.to_dict(self.alpha) for kind, extra in extras.items()}

    def _summary(self, result: _Result) -> str:
        fit, bootstrap, extras, test = result
        parts = [fit.summary(self.alpha, method=self.questions.method, points=self.questions.points)]
        parts += [extra.summary(self.alpha) for extra in extras.values()]
        return "\n\n".join(parts + [each.summary() for each in (test, bootstrap) if each])

    def _overview(self, results: Sequence[tuple[Key, _Result]]) -> str:
        header = [*overview_header(results[0][0], self.alpha), "n", "loglik", "outcome", "optimality"]
        rows, notes = [], []
        if self.draws:
            header.append("multimodal share")
            notes.append(
                f"Standard errors and intervals are from {self.draws:,} bootstrap draws for each data set."
            )
        for key, (fit, bootstrap, extras, test) in results:
            verdict = [fit.nobs, fit.llf, fit.outcome, fit.optimality]
            verdict += [bootstrap and bootstrap.multimodal_share] if self.draws else []
            estimates: list[tuple[Any, ...]] = [(None,) * 5]
            if fit.has_estimate:
                spreads = self._spreads(fit, bootstrap)
                estimates = list(zip(fit.model.names, fit.best.params, *spreads, strict=True))
            notes += [f"For {spelled(key)}: {caveat}" for caveat in _caveats(fit, bootstrap)]
            if test:
                notes.append(f"For {spelled(key)}: the smaller model has the p-value {test.pvalue:.3g}.")
            for kind, extra in extras.items():
                names = (f"{name} ({kind})" for name in extra.names)
                limits = extra.ranged_limits(self.alpha).T
                estimates += zip(names, extra.values, extra.standard_errors, *limits, strict=True)
            for place, estimate in enumerate(estimates):
                rows.append([*key.values(), *estimate, *(item if place == 0 else None for item in verdict)])
        return "\n".join([format_table(header, rows), "", *notes])

    def _spreads(self, fit: "Fit", bootstrap: "Bootstrap | None") -> list[Any]:
        """The standard errors, the lower limits and the upper limits, all by one method."""
        if bootstrap:
            return [bootstrap.standard_errors, *bootstrap.percentile_limits().T]
        if self.draws:
            return [[None] * len(fit.model.names)] * 3
        return [fit.standard_errors, *fit.intervals(self.alpha, self.questions.method).limits.T]


def _predicted(fit: "Fit", rows: Rows | None) -> Any:
    """Each prediction beside its row's number and values, since rows may have been left out."""
    import pandas as pd

    predicted = fit.predict(rows.new) if rows and rows.new is not None else fit.predict()
    frame = predicted if hasattr(predicted, "columns") else pd.DataFrame({"predicted": predicted})
    # The cells of a contingency table come with their own labels.
    if not rows or len(frame) != len(rows.shown) or any(kind.kind != "f" for kind in frame.dtypes):
        return frame
    shown = rows.shown.reset_index(names="row", allow_duplicates=True)
    frame = frame.rename(columns=lambda name: f"predicted {name}" if name in shown else name)
    return pd.concat([shown, frame.reset_index(drop=True)], axis=1)


def _caveats(fit: "Fit", bootstrap: "Bootstrap | None") -> Iterator[str]:
    """What a fit's own summary would warn of, and a row of the overview cannot hold."""
    if not fit.has_estimate or fit.optimality.name == "UNKNOWN":
        yield fit.reason
    if fit.has_estimate and fit.best.face:
        yield f"The estimate is on the boundary, at {fit.best.face}."
    if fit.tie_count:
        yield f"{fit.tie_count + 1} points share the highest likelihood; --json lists them."
    if bootstrap and bootstrap.failures:
        yield f"{counted(bootstrap.failures, 'draw')} had no estimate, and the intervals leave them out."
    if bootstrap and (unsure := int(bootstrap.unsure.sum())):
        yield f"{counted(unsure, 'draw')} may have a higher maximum than the one found."
