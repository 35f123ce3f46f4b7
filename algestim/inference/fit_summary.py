"""A fit as a summary and as JSON."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from algestim.inference.summary import Summary, Table, estimate_table, figure, json_number, printable
from algestim.search.candidates import Candidate
from algestim.search.statuses import Kind

if TYPE_CHECKING:
    from algestim.inference.fit import Fit

_POINTS_SHOWN = 12
_PARAMETERS_SHOWN = 4


def counts(fit: Fit) -> dict[str, int | None]:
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


def _count_sentence(fit: Fit) -> str:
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


def _points(fit: Fit) -> list[str | Table]:
    listed = [(point, kind) for point, kind in fit.listing if point.admissible or not point.face]
    if len(listed) < 2:
        return []
    shown, names = listed[:_POINTS_SHOWN], fit.model.names[:_PARAMETERS_SHOWN]
    spreads = np.ptp([point.params[: len(names)] for point, _ in shown], axis=0)
    scales = np.abs(shown[0][0].params[: len(names)])
    table = [["kind", *names, "loglik", "admissible"]]
    for point, kind in shown:
        # What rounding leaves of a zero, such as the middle of symmetric data.
        leading = point.params[: len(names)]
        values = map(figure, np.where(np.abs(leading) < 1e-15 * scales, 0, leading), spreads)
        label = f"boundary {point.face}" if point.face else kind.value
        table.append([label, *values, figure(point.loglik, 0.1), "yes" if point.admissible else "no"])
    if len(shown) == len(listed) and len(names) == len(fit.model.names):
        return [table]
    return [table, "The whole table is in `critical_points`."]


def summarize(fit: Fit, alpha: float) -> Summary:
    blocks: list[str | Table] = []
    outcome = f"Outcome: {fit.outcome.name}: {fit.outcome.value}"
    if not fit.has_estimate:
        blocks += [f"{outcome}. {printable(fit.reason)}", f"Certainty: {fit.optimality.name}."]
        if fit.direction:
            steps = ", ".join(f"{name} {figure(step)}" for name, step in fit.direction.items() if step)
            blocks.append(f"Direction: {printable(steps)}.")
        if not math.isnan(fit.llf):
            blocks.append(f"Supremum of the log-likelihood: {figure(fit.llf, 0.1)}")
    else:
        columns = fit.best.params, fit.standard_errors, fit.wald_limits(alpha)
        blocks += [
            estimate_table(fit.model.names, *columns, alpha),
            f"Log-likelihood: {figure(fit.llf, 0.1)}",
        ]
        if fit.best.face:
            blocks.append(f"{outcome}, at {printable(fit.best.face)}. Standard errors are not valid there.")
        elif np.isnan(fit.standard_errors).all():
            blocks.append(f"{outcome}. It is flat to second order, so standard errors are not valid.")
        else:
            blocks.append(f"{outcome}.")
        if fit.tie_count:
            blocks.append(f"Tie: {fit.tie_count + 1} points share the highest likelihood; see `ties`.")
        blocks.append(f"Optimality: {fit.optimality.name}: {fit.optimality.value}. {printable(fit.reason)}")
        blocks += fit.model.describe_fit(fit)
    if fit.listing:
        blocks += [_count_sentence(fit), *_points(fit)]
    return Summary.of(f"{fit.model.title}, {fit.nobs:,} observation{'s' * (fit.nobs != 1)}", blocks)


def as_dict(fit: Fit) -> dict[str, Any]:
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
        "outcome": fit.outcome.name,
        "face": (fit.best.face or None) if fit.has_estimate else None,
        "optimality": fit.optimality.name,
        "reason": fit.reason,
        "direction": fit.direction and {name: json_number(step) for name, step in fit.direction.items()},
        "ties": fit.tie_count,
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
