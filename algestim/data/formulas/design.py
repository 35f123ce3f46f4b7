"""A formula and a table as a response, a model matrix and random terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from algestim.data.arrays import Floats, distinct
from algestim.data.formulas.frame import Factor, Frame, Integers, as_numbers, as_table
from algestim.data.formulas.syntax import Node
from algestim.data.formulas.terms import Bar, Formula, Term, Terms, expand
from algestim.data.formulas.variables import Learned, Variables
from algestim.data.mistakes import ROW_NAMES
from algestim_bridges.errors import AdvisedError, InputError

INTERCEPT = "(Intercept)"
_MOST_COLUMNS = 2000
_MOST_CELLS = 200_000_000  # in all the matrices of a formula together
_CELLS_AT_ONCE = 10_000_000
# A column is collinear if less than this share of its length is left beside the earlier columns.
_COLLINEAR = 1e-10


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """Row i has the effects `matrix[i] @ b[codes[i]]`, with one vector b for each level of the group."""

    group: str
    levels: tuple[str, ...]
    codes: Integers
    names: tuple[str, ...]
    matrix: Floats


@dataclass(frozen=True, eq=False)
class Design:
    response: Floats
    response_name: str
    success: str | None  # which of a response's two labels counts as 1
    matrix: Floats
    names: tuple[str, ...]
    random: tuple[RandomTerm, ...]
    offset: Floats  # the sum of the offset() terms, whose coefficient is 1; zeros without any
    frame: Frame = field(repr=False)  # its `rows`, `index` and `dropped` say which rows were kept
    _formula: Formula = field(repr=False)
    _learned: Learned = field(repr=False)

    def apply(self, data: Any) -> Floats:
        """The model matrix of new rows, which need only the columns of the fixed terms."""
        frame = Frame(data, Formula(None, self._formula.fixed, ()).columns())
        return _matrix(self._formula.fixed, Variables(frame, self._learned))[0]

    def apply_offset(self, data: Any) -> Floats:
        frame = Frame(data, Formula(None, Terms(True, ()), (), self._formula.offsets).columns())
        return _offset(self._formula, Variables(frame, self._learned))

    def apply_random(self, data: Any) -> tuple[RandomTerm, ...]:
        """The random terms of new rows, with the levels that those rows have."""
        data, names = as_table(data), Formula(None, Terms(True, ()), self._formula.bars).columns()
        if absent := [name for name in names if name not in {*map(str, data.columns), *data.index.names}]:
            raise AdvisedError(
                f"The new rows have no column {absent[0]!r}. Add it; a group that the fit has not seen gets "
                "no random effect.",
                "random=False leaves out all random effects.",
            )
        frame = Frame(data, names)
        return _random_terms(self._formula, Variables(frame, self._learned), 0)


def read_formula(
    formula: str,
    data: Any,
    *,
    missing: str = "raise",
    random: bool = False,
    binary: bool = False,
    offset: bool = False,
    also: Sequence[str] = (),
) -> Design:
    """The design that `formula` describes on `data`, coded and named as in R. Its matrix has full rank.

    `random` allows lme4's terms, and `offset` allows offset(). With `binary` the response may be two
    categories, of which the later is 1, or cbind(successes, failures), which gives two columns. `also` names
    further columns that each row must have, such as weights; `design.frame.numbers` gives them.

    >>> read_formula("y ~ x + g", {"y": [1, 2, 4, 3], "x": [0, 1, 2, 4], "g": list("abab")}).names
    ('(Intercept)', 'x', 'gb')
    """
    if not isinstance(formula, str):
        raise InputError(f"formula must be text such as 'y ~ x', not {type(formula).__name__}.")
    data, taken = as_table(data), {*also, ROW_NAMES}
    others = tuple(name for name in map(str, data.columns) if name not in taken) if "." in formula else ()
    parsed = expand(formula, others)
    if parsed.bars and binary:
        raise InputError(
            "Logistic regression takes no random terms such as (1 | group), and algestim has no mixed model "
            "for such outcomes. Remove the term, or make it a fixed effect: factor(group)."
        )
    if parsed.bars and not random:
        raise AdvisedError(
            "This model takes no random terms such as (1 | group). Remove them, or fit a mixed model.",
            "That is MixedLM.",
            "That is algestim fit mixed-lm.",
        )
    if parsed.offsets and not offset:
        advice = "Leave it out." if binary else "Subtract it from the response instead, as in I(y - z) ~ x."
        raise InputError(f"This model takes no offset(). {advice}")
    assert parsed.response is not None
    frame = Frame(data, [*parsed.columns(), *also], missing)
    variables = Variables(frame, {})
    response, success = _response(parsed.response, variables, binary)
    matrix, names = _matrix(parsed.fixed, variables)
    check_rank(matrix, names)
    terms = _random_terms(parsed, variables, len(names))
    shift = _offset(parsed, variables)
    return Design(
        response, str(parsed.response), success, matrix, names, terms, shift, frame, parsed, variables.learned
    )


def check_rank(matrix: Floats, names: Sequence[str]) -> None:
    """Refuse the first column that is a combination of earlier ones, and name them."""
    rows, width = matrix.shape
    if rows < width:
        raise InputError(f"There are too few rows: {rows} for {width} coefficients. Use fewer terms.")
    if not width:
        return
    sizes = np.maximum(matrix.max(axis=0), -matrix.min(axis=0))
    triangle = np.empty((0, width))
    for block in np.array_split(matrix, 1 + matrix.size // _CELLS_AT_ONCE):  # QR would copy the whole twice
        stacked = np.vstack([triangle, block / np.where(sizes > 0, sizes, 1)])
        triangle = np.asarray(np.linalg.qr(stacked, mode="r"))
    lengths = np.linalg.norm(triangle, axis=0)
    dependent = np.abs(triangle.diagonal()) <= _COLLINEAR * lengths
    if not dependent.any():
        return
    place = int(dependent.argmax())
    if not sizes[place]:
        raise InputError(f"{names[place]} is zero in every row, so it has no estimate. Remove its term.")
    shares = np.abs(np.linalg.solve(triangle[:place, :place], triangle[:place, place])) * lengths[:place]
    partners = ", ".join(names[other] for other in np.flatnonzero(shares > 1e-7 * shares.max())[:10])
    raise InputError(
        f"{names[place]} is collinear with {partners}, so their effects cannot be told apart. "
        "Remove one of these terms."
    )


def _response(node: Node, variables: Variables, binary: bool) -> tuple[Floats, str | None]:
    """Its values, and the label that counts as 1 if it has two."""
    if binary and node.kind == "call" and node.value == "cbind" and len(node.operands) == 2:
        parts = [_column(variables.value(part), f"The response {part}") for part in node.operands]
        return np.column_stack(parts), None
    values = variables.value(node)
    if binary and isinstance(values, Factor) and len(values.levels) == 2:
        return values.codes.astype(float), values.levels[1]
    if binary and isinstance(values, Factor) and len(values.levels) > 2:
        raise InputError(
            f"The response {node} has {len(values.levels):,} labels, and must have two. Say which one is a "
            f'success, as in I({node} == "{values.levels[-1]}").'
        )
    return _column(values, f"The response {node}"), None


def _offset(formula: Formula, variables: Variables) -> Floats:
    parts = (_column(variables.value(node), f"The offset {node}") for node in formula.offsets)
    return sum(parts, np.zeros(len(variables.frame)))


def _column(values: Floats | Factor, what: str) -> Floats:
    if (numbers := as_numbers(values, what)).ndim > 1:
        raise InputError(f"{what} must be one column.")
    return numbers


def _matrix(terms: Terms, variables: Variables, taken: int = 0) -> tuple[Floats, tuple[str, ...]]:
    """`taken` counts the columns of the formula's earlier matrices."""
    rows = len(variables.frame)
    blocks, names = [np.ones((rows, int(terms.intercept)))], [INTERCEPT] * terms.intercept
    has_constant = terms.intercept
    for place, term in enumerate(terms.terms):
        parts = []
        for variable in term:
            values, first_level = variables.predictor(variable), 0
            if isinstance(values, Factor):
                if len(values.levels) < 2:
                    raise InputError(f"{variable} has only the level {values.levels[0]!r}. Remove its term.")
                # R's rule: the first level is left out where the terms before this one already span it.
                rest = set(term) - {variable}
                if not rest or any(rest <= set(earlier) for earlier in terms.terms[:place]):
                    first_level, has_constant = int(has_constant), True
            parts.append((values, first_level, _labels(variable, values)[first_level:]))
        _check_width(term, taken + len(names) + prod(len(labels) for *_, labels in parts), rows)
        block, block_names = np.ones((rows, 1)), [""]
        for values, first_level, labels in parts:
            if isinstance(values, Factor):
                values = values.codes[:, None] == np.arange(first_level, len(values.levels))
            block = (values.reshape(rows, -1, 1) * block[:, None]).reshape(rows, -1)
            block_names = [f"{name}:{label}" if name else label for label in labels for name in block_names]
        blocks.append(block)
        names += block_names
    return np.hstack(blocks), distinct(names, "The coefficients")


def _labels(variable: Node, values: Floats | Factor) -> list[str]:
    if isinstance(values, Factor):
        return [f"{variable}{level}" for level in values.levels]
    width = values.shape[1] if values.ndim > 1 else 1
    return [f"{variable}{place + 1}" for place in range(width)] if width > 1 else [str(variable)]


def _check_width(term: Term, width: int, rows: int) -> None:
    most = min(_MOST_COLUMNS, _MOST_CELLS // rows)
    if width > most:
        raise InputError(
            f"With {':'.join(map(str, term))} the model has {width:,} coefficients; the limit for {rows:,} "
            f"rows is {most:,}. Use fewer terms, and check that none is an identifier, or numbers read as "
            "text."
        )


def _random_terms(formula: Formula, variables: Variables, taken: int) -> tuple[RandomTerm, ...]:
    terms = []
    for bar in formula.bars:
        _check_width(bar.group, taken + 1, len(variables.frame))
        terms.append(_random_term(bar, variables, taken))
        taken += len(terms[-1].names)
    return tuple(terms)


def _random_term(bar: Bar, variables: Variables, taken: int) -> RandomTerm:
    codes, levels = variables.factor(bar.group[0])
    for variable in bar.group[1:]:
        inner = variables.factor(variable)
        pairs, codes = np.unique(codes * len(inner.levels) + inner.codes, return_inverse=True)
        places = (divmod(pair, len(inner.levels)) for pair in pairs.tolist())
        levels = tuple(f"{levels[first]}:{inner.levels[second]}" for first, second in places)
    matrix, names = _matrix(bar.effects, variables, taken)
    return RandomTerm(":".join(map(str, bar.group)), levels, codes, names, matrix)
