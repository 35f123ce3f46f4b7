"""The delta method: a user's functions of an estimate, and their covariance."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import Formulas, fresh_name
from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.parser import ParseError
from algestim.algebra.text.reading import as_list, read_expression
from algestim.data.arrays import Floats
from algestim_bridges.errors import InputError

_POINTS, _NUMBERS = 2000, 10**6


class Functions(NamedTuple):
    names: tuple[str, ...]
    values: Floats
    covariance: Floats
    ranges: Floats  # the least and the greatest value that each was seen to take


def delta_method(
    functions: Any,
    names: tuple[str, ...],
    values: Floats,
    propagate: Callable[[Floats], Floats],
    possible: Floats,
) -> Functions:
    """`propagate` takes slopes to a covariance. `possible` has rows from all over the region."""
    if not (sources := as_list(functions)):
        raise InputError(f"`delta` needs at least one formula in {', '.join(names)}.")
    stem = fresh_name("p", names, r"\d+")
    words = [name if name.isidentifier() else f"{stem}{place}" for place, name in enumerate(names)]

    def unquoted(match: re.Match[str]) -> str:
        if match[1] not in names:
            raise InputError(f"There is no parameter {match[1]!r}. The parameters are: {', '.join(names)}.")
        return words[names.index(match[1])]

    def read(source: Any) -> Any:
        if not isinstance(source, str):
            return read_expression(source, words, ANALYTIC)
        text = words[names.index(source)] if source in names else re.sub("`([^`]*)`", unquoted, source)
        try:
            return read_expression(text, words, ANALYTIC)
        except ParseError as error:
            if tuple(words) == names:
                raise
            quoted = ", ".join(name if name.isidentifier() else f"`{name}`" for name in names)
            reason = error.reason.partition("; the names are")[0]
            raise InputError(f"Cannot read {source!r}: {reason}. Write the parameters as {quoted}.") from None

    expressions = list(map(read, sources))
    seen = Formulas(expressions, words)(np.vstack([values, possible]))
    found = seen[0]
    for place in np.flatnonzero(np.isnan(found))[:1]:
        raise InputError(f"{sources[place]} is not defined at the estimate.")
    covariance = propagate(Formulas(jacobian(expressions, words), words).at(values))
    return Functions(tuple(map(str, sources)), found, covariance, _ranges(seen, covariance.diagonal()))


def _ranges(seen: Floats, variances: Floats) -> Floats:
    """The ends of the ranges of functions, from their values at many points.

    An extreme value counts only if others come near it. One that they only approach is rounded outwards.
    """
    ends = np.column_stack([np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)])
    with np.errstate(all="ignore"):
        digit = 10 ** np.floor(np.log10(variances[:, None]) / 2 - 2)  # about a hundredth of a standard error
        gaps = np.sort(np.abs(seen[..., None] - ends), axis=0)[2] / digit
        rounded = np.ceil(ends * [-1, 1] / digit) * digit * [-1, 1] + 0.0
    return np.asarray(np.select([gaps < 1e-8, gaps < 1], [ends, rounded], [-np.inf, np.inf]))


def scattered(centre: Floats, lower: Floats, upper: Floats) -> Floats:
    """Points of a box, from just beside `centre` to its sides and far out towards infinity."""
    rng = np.random.default_rng(0)
    shape = max(min(_POINTS, _NUMBERS // len(centre)), 100), len(centre)
    reach = rng.uniform(-1, 1, (shape[0], 1)) + rng.uniform(-1, 1, shape) * rng.random((shape[0], 1))
    steps = (np.abs(centre) + np.minimum(upper - lower, 1)) * 10 ** np.sinh(2 * reach)
    return np.asarray(np.clip(centre + rng.choice([-1, 1], shape) * steps, lower, upper))
