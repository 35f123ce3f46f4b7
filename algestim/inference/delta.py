"""The delta method: a user's functions of an estimate, and their covariance."""

import re
from typing import Any

import numpy as np

from algestim.algebra.derivatives import jacobian
from algestim.algebra.evaluation import Formulas, fresh_name
from algestim.algebra.text.functions import ANALYTIC
from algestim.algebra.text.parser import ParseError
from algestim.algebra.text.reading import as_list, read_expression
from algestim.data.arrays import Floats
from algestim_bridges.errors import InputError


def delta_method(
    functions: Any, names: tuple[str, ...], values: Floats, covariance: Floats
) -> tuple[tuple[str, ...], Floats, Floats]:
    """The functions as text, their values and their covariance."""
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
    found = Formulas(expressions, words).at(values)
    for place in np.flatnonzero(np.isnan(found))[:1]:
        raise InputError(f"{sources[place]} is not defined at the estimate.")
    slopes = Formulas(jacobian(expressions, words), words).at(values)
    # A parameter on the boundary has no variance, which must spoil only the functions that use it.
    unknown = np.isnan(covariance.diagonal())
    spoiled = (slopes[:, unknown] != 0).any(axis=1)
    result = slopes[:, ~unknown] @ covariance[np.ix_(~unknown, ~unknown)] @ slopes[:, ~unknown].T
    return tuple(map(str, sources)), found, np.where(spoiled | spoiled[:, None], np.nan, result)
