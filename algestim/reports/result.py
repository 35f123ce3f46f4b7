"""What each engine found, and where they differ."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from algestim.inference.summary import csv_text, json_number
from algestim.reports.matching import Sighting, match
from algestim.roots.result import Completeness, Roots
from algestim.runtime.files import write_file
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from algestim.inference.fit import Fit

Path = str | os.PathLike[str]
Table = tuple[list[str], list[list[Any]]]  # the header and the rows

_SAME_ESTIMATE = 1e-7  # relative


class Status(Enum):
    SOLVED = "the engine gave an answer"
    UNAVAILABLE = "the engine is not installed"
    CRASHED = "the engine failed, or wrote something that cannot be read"
    TIMEOUT = "the engine ran out of time"


@dataclass(frozen=True, eq=False)
class Attempt:
    """One engine's answer. `seconds` is wall-clock time, with the engine's start-up and the checking."""

    engine: str
    seconds: float
    status: Status = Status.SOLVED
    version: str = ""
    roots: Roots | None = None
    relevant: int | None = None
    fit: Fit | None = None
    message: str = ""

    @property
    def estimate(self) -> dict[str, float] | None:
        if self.fit is None or not self.fit.has_estimate:
            return None
        return dict(zip(self.fit.model.names, map(float, self.fit.best.params), strict=True))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The report of `compare`. Its table has a row for each engine, with these columns among others:

    - `seconds`: wall time, with the engine's start-up, its further runs and the checking.
    - `paths`: those of the run that explained the most.
    - `complex`, `real`, `relevant`: the numbers of distinct roots.
    - `missed`: roots that only other engines found.
    - `spurious`: points that it proposed and the check refused.
    - `worst_residual`: the largest value of an equation at a polished root, in doubles.
    - `completeness`: as in `Roots`. HOM4PS2 and phcpy do not say which paths diverged, so those count as
      failed.
    - `outcome`, `llf` and the parameters: a model's estimate.
    """

    title: str
    attempts: tuple[Attempt, ...]

    @cached_property
    def _answers(self) -> dict[str, Roots]:
        return {each.engine: each.roots for each in self.attempts if each.roots is not None}

    @property
    def variables(self) -> tuple[str, ...]:
        return next((tuple(roots.variables) for roots in self._answers.values()), ())

    @cached_property
    def sightings(self) -> list[Sighting]:
        """Disputed roots first, then the agreed ones, real before complex; then the spurious points."""
        if not self._answers:
            return []
        points, rows = match([(roots.points, roots.radii) for roots in self._answers.values()])
        found = []
        for point, places in zip(points, rows, strict=True):
            seen = [(e, r, k) for (e, r), k in zip(self._answers.items(), places, strict=True) if k >= 0]
            found_by = {engine: int(roots.multiplicities[k]) for engine, roots, k in seen}
            missed_by = tuple(engine for engine in self._answers if engine not in found_by)
            found.append(Sighting(point, any(roots.is_real[k] for _, roots, k in seen), found_by, missed_by))
        found.sort(key=lambda each: (each.kind == "agreed", not each.is_real))
        for engine, roots in self._answers.items():
            found += [Sighting(point, False, {engine: 1}, spurious=True) for point in roots.rejected]
        return found

    @cached_property
    def differences(self) -> list[str]:
        """Each reason why the engines do not agree, as a sentence."""
        reasons = [f"{a.engine} gave no answer: {a.status.value}." for a in self.attempts if a.roots is None]
        roots = [each for each in self.sightings if not each.spurious]
        for engine in self._answers:
            if missed := sum(engine in each.missed_by for each in roots):
                reasons.append(f"{engine} missed {missed:,} of {len(roots):,} roots.")
        if any(len(set(each.found_by.values())) > 1 for each in roots):
            reasons.append("The multiplicities differ.")
        if len({each.positive_dimensional for each in self._answers.values()}) > 1:
            reasons.append("Only some engines found a curve or surface of solutions.")
        fits = [each.fit for each in self.attempts if each.fit is not None]
        if not all(_same_estimate(fits[0], fit) for fit in fits[1:]):
            reasons.append("The estimates differ.")
        return reasons

    @property
    def agree(self) -> bool:
        """Whether every engine answered, with the same roots and estimate. Spurious points do not count."""
        return not self.differences

    @property
    def may_miss_roots(self) -> bool:
        """Whether no engine accounted for every path, so that even agreeing ones may lack a root."""
        return all(roots.completeness is Completeness.INCOMPLETE for roots in self._answers.values())

    @property
    def verdict(self) -> str:
        if self.differences:
            return " ".join(["The engines do not agree.", *self.differences])
        if len(self.attempts) == 1:
            text = f"Only {self.attempts[0].engine} ran, so there is nothing to compare it with."
        else:
            count = len(next(iter(self._answers.values())))
            text = f"All {len(self.attempts)} engines agree on {count:,} root{'' if count == 1 else 's'}"
            text += " and on the estimate." if self.attempts[0].estimate else "."
        if self.may_miss_roots:
            text += " No engine accounted for every path, so roots may be missing."
        return text

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """One for each engine, in the types of JSON; None where it gave no answer."""
        return [self._record(attempt) for attempt in self.attempts]

    def _record(self, attempt: Attempt) -> dict[str, Any]:
        engine, roots, fit = attempt.engine, attempt.roots, attempt.fit
        answer: dict[str, Any] = dict.fromkeys(
            ["paths", "complex", "real", "relevant", "missed", "spurious", "worst_residual", "completeness"]
        )
        if roots is not None:
            answer |= {
                "paths": int(sum(roots.paths.values())),
                "complex": len(roots),
                "real": int(roots.is_real.sum()),
                "relevant": attempt.relevant,
                "missed": sum(engine in each.missed_by for each in self.sightings),
                "spurious": len(roots.rejected),
                "worst_residual": json_number(roots.residuals.max()) if len(roots) else None,
                "completeness": roots.completeness.name,
            }
        if any(each.fit for each in self.attempts):
            answer |= {"outcome": fit and fit.outcome.name, "llf": fit and json_number(fit.llf)}
            answer["estimate"] = attempt.estimate
        head = {"engine": engine, "status": attempt.status.name, "version": attempt.version}
        return head | {"seconds": attempt.seconds} | answer | {"message": attempt.message}

    def engine_table(self) -> Table:
        """As `records`, with the estimate spread over one column for each parameter."""
        header = [key for key in self.records[0] if key not in ("estimate", "message")]
        names = next((list(each.estimate) for each in self.attempts if each.estimate), [])
        rows = [
            [*map(record.get, header), *map((record.get("estimate") or {}).get, names), record["message"]]
            for record in self.records
        ]
        return [*header, *_apart(names, [*header, "message"]), "message"], rows

    def side_by_side(self) -> list[tuple[Any, ...]]:
        """The engines' table for reading: a column for each engine, since a model adds many facts."""
        header, rows = self.engine_table()
        for row in rows:
            for place in map(header.index, ("seconds", "worst_residual")):
                row[place] = row[place] and float(f"{row[place]:.3g}")
        *facts, _messages = zip(header, *rows, strict=True)
        return facts

    def root_table(self, sightings: Sequence[Sighting] | None = None) -> Table:
        rest = ["real", "kind", "found_by", "missed_by"]
        rows = []
        for each in self.sightings if sightings is None else sightings:
            finders = (
                engine if times == 1 else f"{engine} (×{times})" for engine, times in each.found_by.items()
            )
            rows.append(
                [*each.point.tolist(), each.is_real, each.kind, ", ".join(finders), ", ".join(each.missed_by)]
            )
        return [*_apart(self.variables, rest), *rest], rows

    def to_frame(self, by: Literal["engine", "root"] = "engine") -> pd.DataFrame:
        """A row for each engine, indexed by its name; or a row for each root and spurious point."""
        import pandas as pd

        header, rows = self._table(by)
        frame = pd.DataFrame(rows, columns=header)
        return frame.set_index("engine") if by == "engine" else frame

    def _table(self, by: str) -> Table:
        if by not in ("engine", "root"):
            raise InputError(f"by must be 'engine' or 'root', not {by!r}.")
        return self.engine_table() if by == "engine" else self.root_table()

    def to_dict(self) -> dict[str, Any]:
        """The whole report in the types of JSON; a complex number is a pair."""
        roots = [
            {
                "point": [[json_number(z.real), json_number(z.imag)] for z in each.point],
                "real": each.is_real,
                "kind": each.kind,
                "found_by": each.found_by,
                "missed_by": list(each.missed_by),
            }
            for each in self.sightings
        ]
        head = {"format": 1, "title": self.title, "agree": self.agree, "verdict": self.verdict}
        return head | {"variables": list(self.variables), "engines": self.records, "roots": roots}

    def to_json(self, path: Path | None = None) -> str:
        return _saved(json.dumps(self.to_dict(), allow_nan=False) + "\n", path)

    def to_csv(self, path: Path | None = None, *, by: Literal["engine", "root"] = "engine") -> str:
        """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
        header, rows = self._table(by)
        if by == "root":
            count = len(self.variables)
            header = [f"{name} ({part})" for name in header[:count] for part in ("re", "im")] + header[count:]
            rows = [[x for z in row[:count] for x in (z.real, z.imag)] + row[count:] for row in rows]
        return _saved(csv_text([header, *rows]), path)

    def to_html(self, path: Path | None = None) -> str:
        """One page with the roots plotted. It has no script and loads nothing."""
        return _saved(self._page(fragment=False), path)

    def _repr_html_(self) -> str:
        return self._page(fragment=True)

    def _page(self, fragment: bool) -> str:
        from algestim.reports.page import render

        return render(self.variables, self.sightings, self.root_table, report=self, fragment=fragment)

    def __repr__(self) -> str:
        frame = self.to_frame().drop(columns="message")
        return f"{frame.to_string(na_rep='', float_format=lambda x: f'{x:.6g}')}\n\n{self.verdict}"


def _same_estimate(first: Fit, second: Fit) -> bool:
    if first.outcome is not second.outcome or not first.has_estimate:
        return first.outcome is second.outcome
    mine, theirs = first.best.params, second.best.params
    floor = _SAME_ESTIMATE**2 * float(np.abs(mine).max(initial=0))
    return bool(np.allclose(mine, theirs, rtol=_SAME_ESTIMATE, atol=floor, equal_nan=True))


def _apart(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Users' names as column labels, none equal to one of ours."""
    return [f"{name} (value)" if name in taken else name for name in names]


def _saved(text: str, path: Path | None) -> str:
    if path is not None:
        write_file(path, text)
    return text
