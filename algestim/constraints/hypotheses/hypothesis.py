"""A null hypothesis: many polynomials, each zero or at most zero, held as flat arrays."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from algestim.constraints.hypotheses.parameters import Column, CovarianceEntry, Parameter

MAX_ORDER = 10
MAX_TERMS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Hypothesis:
    """Made by `polynomials`, `one_factor`, `two_factors` or `latent_tree`. Iterating gives its labels.

    Constraint j has the terms `starts[j]:starts[j + 1]`. A row of `factors` lists one term's parameters,
    counted from 1 and padded with 0 for the constant.

    >>> from algestim.constraints import polynomials
    >>> len(polynomials("0 <= cov(a, b) <= var(a)"))
    2
    """

    name: str
    parameters: tuple[Parameter, ...]
    starts: NDArray[np.int64]
    coefficients: NDArray[np.float64]
    factors: NDArray[np.int32]
    is_equality: NDArray[np.bool_]
    texts: tuple[str, ...] = ()  # the constraints as the user wrote them
    at_least: tuple[int, ...] = ()  # those written with >=, whose polynomial is right minus left
    width: int | None = None  # the columns that the data must have, where it is all of them by position

    def __len__(self) -> int:
        return len(self.is_equality)

    def __iter__(self) -> Iterator[str]:
        return iter(self.labels(range(len(self))))

    def __repr__(self) -> str:
        return f"<Hypothesis: {self}>"

    def __str__(self) -> str:
        counts = [(self.equalities, "equalit"), (self.inequalities, "inequalit")]
        parts = [f"{count:,} {stem}{'y' if count == 1 else 'ies'}" for count, stem in counts if count]
        return f"{self.name} ({', '.join(parts)})"

    @property
    def equalities(self) -> int:
        return int(self.is_equality.sum())

    @property
    def inequalities(self) -> int:
        return len(self) - self.equalities

    @property
    def signs(self) -> NDArray[np.float64]:
        """What turns each polynomial into the left side of its label minus the right side."""
        signs = np.ones(len(self))
        signs[list(self.at_least)] = -1
        return signs

    @property
    def order(self) -> int:
        """The largest degree, which is the number of rows that the kernel takes."""
        return int(self.factors.shape[1])

    @property
    def columns(self) -> list[Column]:
        """The columns that the constraints name. The user's own estimators may read others."""
        return list(dict.fromkeys(column for parameter in self.parameters for column in parameter.columns))

    def labels(
        self, indices: Sequence[int] | NDArray[Any], columns: Mapping[Column, str] | None = None
    ) -> list[str]:
        """The chosen constraints as text, with the data's names for `columns`."""
        if self.texts:
            return [self.texts[j] for j in indices]
        names = [
            "",
            *(entry.label(columns or {}) for entry in self.parameters if isinstance(entry, CovarianceEntry)),
        ]
        return [self._label(j, names) for j in indices]

    def _label(self, j: int, names: list[str]) -> str:
        """Only the ready hypotheses come without text, and their coefficients are 1 or -1."""
        terms = slice(self.starts[j], self.starts[j + 1])
        text = ""
        for sign, factors in zip(
            self.coefficients[terms].tolist(), self.factors[terms].tolist(), strict=True
        ):
            powers = Counter(names[factor] for factor in factors if factor)
            text += " + " if sign > 0 else " - "
            text += "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())
        return ("-" if text[1] == "-" else "") + text[3:] + (" = 0" if self.is_equality[j] else " <= 0")
