"""The options that the efficient and the moment estimators share, and how their results are printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from algestim.cli.flags import Flags
from algestim.cli.options import Alpha, OutputFlags, SolverFlags, TableFlags
from algestim.cli.output.formatting import format_table
from algestim.cli.output.results import Output
from algestim.cli.readers.datasets import By, DataSets, Key, emit_each, overview_header, spelled

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Completeness


@dataclass(frozen=True)
class Absent:
    """Stands for the result of a data set that has no efficient estimate."""

    reason: str
    completeness: "Completeness | None"
    has_estimate = False

    def to_dict(self) -> dict[str, Any]:
        return {"params": None, "bse": None, "reason": self.reason, "completeness": self.completeness}

    def summary(self, alpha: float) -> str:
        return "\n".join(_caveats(self))


@dataclass(frozen=True)
class Estimating(DataSets):
    alpha: float
    solver: "SolverOptions"
    output: Output

    def report(self, results: list[Any], keys: list[Key]) -> None:
        """Each result is an `Estimate`, a `MomentFit` or `Absent`."""
        emit_each(
            self.output,
            list(zip(keys, results, strict=True)),
            self._document,
            lambda result: result.summary(self.alpha),
            self._overview,
            complete=all(map(_is_complete, results)),
        )

    def _document(self, result: Any) -> dict[str, Any]:
        limits = None
        if _has_estimate(result):
            limits = dict(zip(result.names, result.ranged_limits(self.alpha), strict=True))
        return {**result.to_dict(), "alpha": self.alpha, "conf_int": limits}

    def _overview(self, results: Sequence[tuple[Key, Any]]) -> str:
        rows, notes = [], []
        for key, result in results:
            notes += [f"For {spelled(key)}: {caveat}" for caveat in _caveats(result)]
            if _has_estimate(result):
                limits = result.ranged_limits(self.alpha).T
                estimates = zip(result.names, result.values, result.standard_errors, *limits, strict=True)
                rows += [[*key.values(), *estimate] for estimate in estimates]
        return "\n".join([format_table(overview_header(results[0][0], self.alpha), rows), "", *notes])


def _has_estimate(result: Any) -> bool:
    return getattr(result, "has_estimate", True)


def _is_complete(result: Any) -> bool:
    return result.completeness is None or result.completeness.name != "INCOMPLETE"


def _caveats(result: Any) -> Iterator[str]:
    """What a result's own summary would warn of, and a row of the overview cannot hold."""
    if not _has_estimate(result):
        yield result.reason
    if ties := getattr(result, "ties", 0):
        yield f"{ties + 1} roots are equally good; --json lists them."
    if not _is_complete(result):
        yield "Roots may be missing, so this answer is incomplete."


def estimating_flags(
    by: By = None, alpha: Alpha = 0.05, *, output: OutputFlags, table: TableFlags, solver: SolverFlags
) -> Estimating:
    return Estimating(by or [], table, alpha, solver, output)


EstimatingFlags = Annotated[Estimating, Flags(estimating_flags, "What to report")]
