"""A fit as a summary and as JSON."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.data.arrays import Floats
from algestim.inference.summary import Summary, Table, estimate_table, figure, json_number
from algestim.search.candidates import Candidate
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from algestim.inference.maximum import Maximum
    from algestim.inference.profiles.intervals import Intervals

_MODES_SHOWN = 5
_PARAMETERS_SHOWN = 8


def counts(fit: Maximum) -> dict[str, int | None]:
    """How many critical points are complex, real, admissible and maxima; None where not counted."""
    interior = [(point, kind) for point, kind in fit.listing if not point.face]
    if fit.search.failure and not interior:
        return dict.fromkeys(("complex", "real", "admissible", "maxima"))
    survey = fit.survey
    return {
        "complex": len(survey.roots()) if survey.roots else survey.degree,
        "real": None if survey.scope else len(interior),
        "admissible": sum(bool(point.admissible) for point, _ in interior),
        "maxima": sum(bool(point.admissible) and kind is Kind.MAXIMUM for point, kind in interior),
    }


def _count_sentence(fit: Maximum) -> str:
    found = counts(fit)
    words = {"maxima": "local maximum" if found["maxima"] == 1 else "local maxima"}
    listed = ", ".join(
        f"{count:,} {words.get(name, name)}" for name, count in found.items() if count is not None
    )
    scope = f" Only those {fit.survey.scope} were sought." if fit.survey.scope else ""
    on_edge = sum(
        bool(point.face and point.admissible) and kind is Kind.MAXIMUM for point, kind in fit.listing
    )
    on_edge = max(on_edge, int(fit.has_estimate and bool(fit.best.face)))
    edge = f" inside the region and {on_edge:,} on its boundary" if on_edge and listed else ""
    return f"Critical points: {listed or 'not counted'}{edge}.{scope}"


def _points(fit: Maximum) -> list[str | Table]:
    """Every candidate, in rows."""
    listed = [(point, kind) for point, kind in fit.listing if point.admissible or not point.face]
    values = _without_dust(np.array([point.params for point, _ in listed]))
    table = [["kind", *fit.names, "loglik", "admissible"]]
    for (point, kind), row in zip(listed, values, strict=True):
        label = f"boundary {point.face}" if point.face else kind.value
        figures = map(figure, row, np.ptp(values, axis=0))
        table.append([label, *figures, figure(point.loglik, 0.1), "yes" if point.admissible else "no"])
    return [table]


def _without_dust(rows: Floats) -> Floats:
    """What rounding leaves of a zero, such as the middle of symmetric data."""
    return np.where(np.abs(rows) < 1e-15 * np.abs(rows).max(axis=0), 0, rows)


def differences(fit: Maximum, modes: list[Candidate]) -> Floats:
    """How far apart the modes put each parameter, in standard errors where there are any."""
    values = np.array([mode.params for mode in modes])
    units = np.where(fit.standard_errors > 0, fit.standard_errors, np.abs(values).max(axis=0) / 4)
    return np.asarray(np.ptp(values, axis=0) / np.where(units > 0, units, 1))


def _rivals(fit: Maximum) -> list[str | Table]:
    """The best modes side by side, by the parameters in which they differ most."""
    modes = fit.mode_list[:_MODES_SHOWN]
    if len(modes) < 2:
        return []
    shown = np.sort(np.argsort(-differences(fit, modes), kind="stable")[:_PARAMETERS_SHOWN])
    values = _without_dust(np.array([mode.params for mode in modes]))
    table = [
        ["", "estimate", *(f"mode {rank}" for rank in range(2, len(modes) + 1))],
        ["loglik", *(figure(mode.loglik, 0.1) for mode in modes)],
    ]
    if not np.isnan(starts := fit.starts_reaching(modes)).all():
        table.append(["starts", *map(figure, starts)])
    if any(mode.face for mode in modes):
        table.append(["on the boundary", *("yes" if mode.face else "no" for mode in modes)])
    table += [[fit.names[k], *(figure(value, np.ptp(values[:, k])) for value in values[:, k])] for k in shown]
    text = f"The likelihood has {fit.modes:,} modes. A local optimiser can stop at any of them."
    if len(shown) < len(fit.names) or len(modes) < fit.modes:
        text += " Here are the highest, where they differ most; the whole table is in `rivals`."
    return [text, table]


def _estimates(fit: Maximum, intervals: Intervals, alpha: float) -> list[str | Table]:
    table = estimate_table(fit.names, fit.values, fit.standard_errors, intervals.limits, alpha)
    # A test of zero means something only where zero lies inside the range.
    testable = (fit.ranges[:, 0] < 0) & (fit.ranges[:, 1] > 0)
    pvalues = np.where(testable, fit.wald_pvalues(), np.nan)
    columns = []
    if not np.isnan(pvalues).all():
        header = "P>|z|" if fit.df_resid == math.inf else "P>|t|"
        columns.append([header, *("-" if math.isnan(pvalue) else f"{pvalue:.3g}" for pvalue in pvalues)])
    if any(intervals.is_profile):
        columns.append(["interval", *("profile" if each else "Wald" for each in intervals.is_profile)])
    blocks: list[str | Table] = [[[*row, *more] for row, *more in zip(table, *columns, strict=True)]]
    split = [
        f"for {name}, "
        + " and ".join(f"[{figure(low, error)}, {figure(high, error)}]" for low, high in pieces)
        for name, error, pieces in zip(fit.names, fit.standard_errors, intervals.pieces, strict=True)
        if len(pieces) > 1
    ]
    if split:
        more = f"; and {len(split) - _PARAMETERS_SHOWN} more" * (len(split) > _PARAMETERS_SHOWN)
        blocks.append(
            f"Some {1 - alpha:.4g} confidence sets are in pieces, and the table spans them all: "
            f"{'; '.join(split[:_PARAMETERS_SHOWN])}{more}."
        )
    return blocks


def _outcome(fit: Maximum) -> str:
    outcome = f"Outcome: {fit.outcome.name}: {fit.outcome.value}"
    if fit.best.face:
        return f"{outcome}, at {fit.best.face}. Standard errors treat that as known."
    if np.isnan(fit.standard_errors).all():
        return f"{outcome}. It is flat to second order, so standard errors are not valid."
    return f"{outcome}."


def _without_estimate(fit: Maximum) -> list[str | Table]:
    blocks: list[str | Table] = [
        f"Outcome: {fit.outcome.name}: {fit.outcome.value}. {fit.reason}",
        f"Certainty: {fit.optimality.name}.",
    ]
    if fit.dimension:
        blocks.append(f"Dimension of the set of maxima: {fit.dimension}.")
    if fit.direction:
        steps = ", ".join(f"{name} {figure(step)}" for name, step in fit.direction.items() if step)
        blocks.append(f"Direction: {steps}.")
    if not math.isnan(fit.llf):
        blocks.append(f"Supremum of the log-likelihood: {figure(fit.llf, 0.1)}")
    return blocks


def summarize(fit: Maximum, intervals: Intervals | None, alpha: float, points: bool) -> Summary:
    """`intervals` is None if there is no estimate."""
    if intervals is None:
        blocks = _without_estimate(fit)
    else:
        criteria = zip(("Log-likelihood", "AIC", "BIC"), (fit.llf, fit.aic, fit.bic), strict=True)
        blocks = [
            *_estimates(fit, intervals, alpha),
            f"Optimality: {fit.optimality.name}: {fit.optimality.value}. {fit.reason}",
            *_rivals(fit),
            "   ".join(f"{name}: {figure(value, 0.1)}" for name, value in criteria),
            _outcome(fit),
        ]
        if fit.tie_count:
            blocks.append(f"Tie: {fit.tie_count + 1} points share the highest likelihood; see `ties`.")
        blocks += fit.model.describe_fit(fit)
    # Local searches find modes alone, and those are listed above.
    if fit.listing and (points or all(point.reached is None for point, _ in fit.listing)):
        blocks += [_count_sentence(fit), *(_points(fit) if points else [])]
    return Summary.of(f"{fit.title}, {fit.nobs:,} observation{'s' * (fit.nobs != 1)}", blocks)


def as_dict(fit: Maximum) -> dict[str, Any]:
    def named(values: Any) -> dict[str, float | None]:
        return dict(zip(fit.model.names, map(json_number, values), strict=True))

    def row(point: Candidate, **more: object) -> dict[str, Any]:
        return {"params": named(point.params), "loglik": json_number(point.loglik), **more}

    return {
        "model": fit.model.class_name,
        "nobs": int(fit.nobs),
        "params": named(fit.best.params) if fit.has_estimate else None,
        "bse": named(fit.standard_errors) if fit.has_estimate else None,
        "llf": json_number(fit.llf),
        "llf_bound": json_number(fit.llf_bound),
        "aic": json_number(fit.aic),
        "bic": json_number(fit.bic),
        "pvalues": named(fit.wald_pvalues()) if fit.has_estimate else None,
        "outcome": fit.outcome.name,
        "face": (fit.best.face or None) if fit.has_estimate else None,
        "optimality": fit.optimality.name,
        "reason": fit.reason,
        "evidence": list(map(str, fit.evidence)),
        "direction": fit.direction and {name: json_number(step) for name, step in fit.direction.items()},
        "dimension": fit.dimension,
        "ties": fit.tie_count,
        "modes": [
            row(mode, face=mode.face or None, starts=None if math.isnan(starts) else int(starts))
            for mode, starts in zip(fit.mode_list, fit.starts_reaching(fit.mode_list), strict=True)
        ],
        "counts": counts(fit),
        "critical_points": [
            row(point, admissible=bool(point.admissible), kind=kind.value)
            for point, kind in fit.listing
            if not point.face
        ],
        "boundary_points": [
            row(point, face=point.face, mode=kind is Kind.MAXIMUM)
            for point, kind in fit.listing
            if point.face and point.admissible
        ],
        **(fit.model.fit_details(fit) if fit.has_estimate else {}),
    }
