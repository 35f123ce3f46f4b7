"""The checked roots of a system, and filters on them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from algestim.algebra.expression import Expression, symbol
from algestim.algebra.numbers.rationals import MAX_DIGITS
from algestim.algebra.polynomial import MAX_DEGREE, degree_bound, from_flint, to_flint
from algestim.algebra.system import System
from algestim.algebra.text.reading import Condition, read_conditions, read_names
from algestim.roots.evidence import Completeness, Curves, Evidence, completeness
from algestim.roots.pictures import plot_roots
from algestim.roots.sources import Source, sign_at
from algestim.runtime.extras import pandas
from algestim.runtime.precision import DIGITS_PER_BIT
from algestim_bridges.errors import InputError, UndecidedWarning

_SIGNS = {">": (1,), ">=": (0, 1), "=": (0,), "!=": (-1, 1)}
_PER_ROOT = ("points", "radii", "multiplicities", "certified", "is_real", "_numbers", "_unsure")


@dataclass(frozen=True, eq=False, repr=False)
class RootList:
    """What a solve finds. Users get it as `Roots`, which describes the fields."""

    variables: tuple[str, ...]
    points: NDArray[np.complex128]
    radii: NDArray[np.float64]
    multiplicities: NDArray[np.int64]
    certified: NDArray[np.bool_]
    is_real: NDArray[np.bool_]
    evidence: Evidence
    paths: Mapping[str, int]
    backend: str
    seed: int
    system: System
    _source: Source | None = field(default=None)
    _numbers: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))  # in the source
    _unsure: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool))  # whether it is real
    undecided: int = 0  # roots that the filters so far could not decide
    version: str = ""  # of an external engine
    witnessed: bool = False  # an external engine's NUMERICAL rests on a run of the embedded one too
    _rejected: NDArray[np.complex128] | None = None

    def __post_init__(self) -> None:
        for name in _PER_ROOT:
            getattr(self, name).flags.writeable = False

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Any:
        return iter(self.points)

    @property
    def completeness(self) -> Completeness:
        """How sure it is that the solve missed no isolated root."""
        return completeness(self.evidence)

    @property
    def positive_dimensional(self) -> bool:
        """Whether curves or surfaces were found to solve the system too."""
        return any(isinstance(finding, Curves) and finding.exist for finding in self.evidence)

    def summary(self) -> str:
        """The roots' number and completeness, and the evidence for it."""
        return "\n".join([repr(self)[1:-1], *(f"  {finding}" for finding in self.evidence)])

    @property
    def rejected(self) -> NDArray[np.complex128]:
        """Points from an external engine or given to `certify` that led to no root, one in each row."""
        return self.points[:0] if self._rejected is None else self._rejected

    def select(self, rows: Any) -> Self:
        """The roots that a mask, a slice or a list of positions picks."""
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_ROOT})

    def real(self) -> Self:
        """The real roots."""

        return self._filter([])

    def positive(self, *names: Any) -> Self:
        """The real roots at which these unknowns, by default all, are positive."""
        chosen = [
            name for group in names for name in ([group] if group in self.variables else read_names(group))
        ]
        if strangers := set(chosen).difference(self.variables):
            raise InputError(f"Undeclared name {min(strangers)!r}; the variables are {list(self.variables)}.")
        return self._filter([Condition(symbol(name), ">") for name in chosen or self.variables])

    def where(self, *conditions: Any) -> Self:
        """The real roots that meet every condition, such as "x > y" or "0 < p <= 1"."""
        parts = [part for source in conditions for part in read_conditions(source, self.variables)]
        if any(degree_bound(part.expression, self.variables) > MAX_DEGREE for part in parts):
            raise InputError(f"A condition has a degree past the limit of {MAX_DEGREE:,}.")
        poles = System(tuple(part.expression for part in parts), self.variables).denominators
        return self._filter([*(Condition(pole, "!=") for pole in poles), *parts])

    def _filter(self, conditions: Sequence[Condition]) -> Self:
        kept, unsure = self.is_real.copy(), self._unsure.copy()
        for condition in conditions:
            rows = np.flatnonzero(kept)
            above, below = (
                from_flint(p, self.variables) for p in to_flint(condition.expression, self.variables)
            )
            (top, top_unsure), (bottom, bottom_unsure) = self._signs(above, rows), self._signs(below, rows)
            kept[rows] = np.isin(top * bottom, _SIGNS[condition.relation]) & (bottom != 0)
            unsure[rows] |= top_unsure | bottom_unsure
            unsure[rows[~kept[rows] & ~top_unsure & ~bottom_unsure]] = False
        if count := int(unsure.sum()):
            warnings.warn(
                f"Undecided for {count} of {len(self)} roots: a value looks like zero but is not proved to "
                "be. It was taken as zero.",
                UndecidedWarning,
                stacklevel=3,
            )
        return replace(self, undecided=self.undecided + count, _unsure=np.zeros(len(self), bool)).select(kept)

    def _signs(
        self, polynomial: Expression, rows: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """The signs at real roots, and which of them are only taken to be zero."""
        signs, unsure = np.zeros(len(rows), np.int64), np.zeros(len(rows), bool)
        if value := polynomial.as_number():
            return signs + (value[0] > 0) - (value[0] < 0), unsure
        if polynomial == symbol(name := min(polynomial.names)):
            column = self.variables.index(name)
            x = self.points[rows, column].real
            signs = np.where(np.abs(x) > self.radii[rows, column], np.sign(x), 0).astype(np.int64)
        for place in np.flatnonzero(signs == 0):
            assert self._source is not None
            number = self._numbers[rows[place]]
            trusted = bool(self.certified[rows[place]]) or self._source.is_exact(number)
            sign = sign_at(self._source, number, self.variables, polynomial, trusted)
            signs[place], unsure[place] = sign or 0, sign is None
        return signs, unsure

    def enclosure(self, index: int, digits: int = 30) -> tuple[Any, ...]:
        """One root as python-flint `acb` balls with this many digits; rigorous where `radii` is finite."""
        if not (isinstance(digits, int | np.integer) and 1 <= digits <= MAX_DIGITS):
            raise InputError(f"digits must be a whole number from 1 to {MAX_DIGITS:,}, not {digits!r}.")
        number = int(self._numbers[index])
        assert self._source is not None
        balls = self._source.enclose(number, int(digits / DIGITS_PER_BIT) + 8)
        return tuple(type(x)(x.real) for x in balls) if self.is_real[index] else balls

    def refine(self, digits: int) -> list[tuple[Any, ...]]:
        """Every root's `enclosure`. Print a ball with `x.str(digits)`."""
        return [self.enclosure(index, digits) for index in range(len(self))]

    @cached_property
    def residuals(self) -> NDArray[np.float64]:
        """For each root, the largest absolute value of an equation at its point, in doubles."""
        values = dict(zip(self.variables, self.points.T, strict=True))
        with np.errstate(all="ignore"):
            sizes = [np.abs(equation.evaluate(values)) + np.zeros(len(self)) for equation in self.system]
        return np.asarray(np.max(sizes, axis=0))

    def to_frame(self) -> Any:
        """A pandas table: a column for each unknown, then `multiplicity`, `real` and `certified`."""
        return roots_frame(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. A coordinate is a pair: real part, imaginary part."""
        rows = zip(
            self.points.tolist(),
            self.multiplicities.tolist(),
            self.is_real.tolist(),
            self.certified.tolist(),
            strict=True,
        )
        return {
            "variables": list(self.variables),
            "roots": [
                {
                    "point": [[x.real, x.imag] for x in point],
                    "multiplicity": times,
                    "real": real,
                    "certified": proved,
                }
                for point, times, real, proved in rows
            ],
            "positive_dimensional": self.positive_dimensional,
            "completeness": self.completeness.name,
            "evidence": list(map(str, self.evidence)),
            "witnessed": self.witnessed,
            "undecided": self.undecided,
            "paths": dict(self.paths),
            "backend": self.backend,
            "seed": self.seed,
        }

    def plot(self) -> Any:
        """A matplotlib figure with each unknown's values in the complex plane."""
        return plot_roots(self.variables, self.points, self.is_real)

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self)[1:-1])}</p>{self.to_frame().to_html(max_rows=20)}"

    def __repr__(self) -> str:
        curves = ", and curves or surfaces" if self.positive_dimensional else ""
        witness = ", with native as witness" if self.witnessed else ""
        return (
            f"<Roots in {spell_names(self.variables)}: {len(self)} isolated ({self.is_real.sum()} real, "
            f"{self.certified.sum()} certified){curves}; {self.completeness.name}{witness}>"
        )


def spell_names(names: Sequence[str]) -> str:
    """For printing: control characters are escaped."""
    return ", ".join(str(symbol(name)) for name in names)


def roots_frame(roots: Any) -> Any:
    frame = pandas().DataFrame(
        roots.points.real if roots.is_real.all() else roots.points, columns=list(roots.variables)
    )
    for name, column in (
        ("multiplicity", roots.multiplicities),
        ("real", roots.is_real),
        ("certified", roots.certified),
    ):
        while name in frame:
            name += "_"
        frame[name] = column
    return frame
