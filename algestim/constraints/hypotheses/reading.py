"""A hypothesis from the user's own constraints, as text or sympy."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import comb, isfinite, prod
from typing import Any

import numpy as np

from algestim.algebra.expression import Expression, constant, symbol, total
from algestim.algebra.numbers.rationals import to_float
from algestim.algebra.polynomial import degree_bound, expand
from algestim.algebra.text.parser import ParseError
from algestim.algebra.text.reading import read_relation
from algestim.constraints.hypotheses.hypothesis import MAX_ORDER, MAX_TERMS, Hypothesis
from algestim.constraints.hypotheses.parameters import CovarianceEntry, Estimator, Moment, Parameter, Supplied
from algestim.constraints.hypotheses.quantities import QUANTITY, QUOTED, read_quantity
from algestim.constraints.statistic.tuples import split
from algestim_bridges.errors import InputError

_READ_TOGETHER = 500  # the parser is built for each set of names, and slows down with their number
_SIGNS = ("=", "<=", "<", ">=", ">", "!=")
_HELP = "Constraints may use cov(a,b), var(a), mean(a*b), moment(a^3), P(a=1), s12, p12 and named parameters."


def polynomials(constraints: Any, parameters: Mapping[Any, Any] | None = None) -> Hypothesis:
    """A `Hypothesis` of your own equalities and inequalities, with at most 10 million terms.

    Args:
        constraints: text with one on each line and `#` comments, or sympy objects, alone or in a list or
            matrix. The signs `=`, `<=` and `>=` may be chained; `<` and `>` mean the same as those, and a
            lone expression is set to zero.
        parameters: maps further names to one of the quantities below, to a function that gives an unbiased
            estimate from each row of the data, or to an `Estimator`.

    The quantities are `cov(a, b)` and `var(a)`; raw moments `mean(a^2*b)` or `E(a^2*b)`; central moments
    `moment(a^2*b)`; and cell probabilities `P(a=1, b=yes)`. `s12` or `s_1_2` is the covariance of the first
    two columns, and `p12` or `p_1_2` the chance that they take the levels 1 and 2. Put quotes round a name or
    level that holds a comma, a bracket or an operator. In sympy, use symbols, or undefined functions such as
    `sympy.Function("cov")`.

    >>> polynomials(["cov(a,b)*cov(c,d) = cov(a,c)*cov(b,d)", "0 <= cov(a,b) <= var(a)"])
    <Hypothesis: given constraints (1 equality, 2 inequalities)>
    """
    if parameters is not None and not isinstance(parameters, Mapping):
        raise InputError("parameters must map each name to its meaning, such as {'r': 'cov(a,b)'}.")
    sources = list(_sources(constraints))
    if not sources:
        raise InputError("There are no constraints. Give at least one, such as 'cov(a,b) = 0'.")
    meanings = {str(name): _define(str(name), meaning) for name, meaning in (parameters or {}).items()}
    defined, read = frozenset(meanings), list[tuple[str, Expression, str]]()
    for some in split(len(sources), _READ_TOGETHER):
        quantities = [name for source in sources[some] for name in QUANTITY.findall(str(source))]
        meanings |= {name: read_quantity(name) for name in quantities if name not in meanings}
        declared = defined.union(quantities)
        read += [part for source in sources[some] for part in _comparisons(source, declared)]
    names = frozenset(meanings)
    used = sorted(frozenset().union(*(expression.names for _, expression, _ in read)) & names)
    # Contrasts take the mean out of covariances, but would spoil any other parameter.
    by_contrasts = all(isinstance(meanings[name], CovarianceEntry) for name in used)
    numbers: dict[Parameter, int] = {}
    values = {name: _in_parameters(meanings[name], by_contrasts, numbers) for name in used}
    starts, coefficients, factors = [0], [], []
    for text, expression, _ in read:
        substituted = expression.substitute({name: values[name] for name in expression.names & names})
        for coefficient, term in _terms(substituted, text):
            coefficients.append(coefficient)
            factors.append(term)
        starts.append(len(factors))
        if len(factors) > MAX_TERMS:
            raise InputError(f"The constraints have more than {MAX_TERMS:,} terms, which is the limit.")
    order = max(map(len, factors))
    return Hypothesis(
        name="given constraints",
        parameters=tuple(numbers),
        starts=np.array(starts),
        coefficients=np.array(coefficients),
        factors=np.array([term + [0] * (order - len(term)) for term in factors], np.int32),
        is_equality=np.array([sign == "=" for _, _, sign in read]),
        texts=tuple(text for text, _, _ in read),
        at_least=tuple(j for j, (_, _, sign) in enumerate(read) if ">" in sign),
    )


def _sources(constraints: Any) -> Iterator[Any]:
    """Single constraints. In sympy's, each call such as cov(a, b) has become a symbol of that name."""
    if isinstance(constraints, str):
        lines = re.sub(rf"({QUOTED})|#.*", r"\1", constraints).splitlines()
        yield from filter(None, map(str.strip, lines))
    elif getattr(constraints, "is_Equality", False) and constraints.lhs.is_Matrix:
        yield from _sources(constraints.lhs - constraints.rhs)
    elif getattr(constraints, "is_Matrix", False):
        yield from _sources(constraints.as_mutable().tolist())
    elif isinstance(constraints, Iterable) and not isinstance(constraints, bytes):
        for each in constraints:
            yield from _sources(each)
    elif type(constraints).__name__ == "And":
        yield from _sources(constraints.args)
    elif hasattr(constraints, "free_symbols"):
        import sympy

        source = constraints.as_expr() if isinstance(constraints, sympy.Poly) else constraints
        calls = source.atoms(sympy.core.function.AppliedUndef)
        spelled = {call: f"{call.func}({', '.join(map(_spell, call.args))})" for call in calls}
        yield source.xreplace({call: sympy.Symbol(name) for call, name in spelled.items()})
    else:
        yield constraints


def _spell(source: Any) -> str:
    return f"{source.lhs} = {source.rhs}" if getattr(source, "rel_op", "") == "==" else str(source)


def _define(name: str, definition: Any) -> Parameter:
    if isinstance(definition, str) and QUANTITY.fullmatch(definition.strip()):
        return read_quantity(definition.strip())
    if isinstance(definition, Estimator):
        return Supplied(name, definition)
    if callable(definition):
        return Supplied(name, Estimator(definition))
    raise InputError(
        f"The parameter {name!r} must be one quantity such as 'cov(a,b)', a function that estimates it from "
        f"each row, or an Estimator; not {definition!r}."
    )


def _comparisons(source: Any, names: frozenset[str]) -> Iterator[tuple[str, Expression, str]]:
    """For each sign: a label, what is to be zero or at most zero, and the sign."""
    try:
        relation = read_relation(source, names, allowed=_SIGNS, most=100)
    except InputError as error:
        reason = error.reason if isinstance(error, ParseError) else str(error).rstrip(".")
        reason = reason.partition("; the names are")[0]  # only those that the constraints happen to use
        raise InputError(f"Cannot read the constraint {_spell(source)[:200]!r}: {reason}. {_HELP}") from error
    text = _spell(source)
    if "!=" in relation.signs:
        raise InputError(f"{text!r} cannot be a null hypothesis. Test the equality: rejecting it shows this.")
    if relation.denominators:
        raise InputError(f"{text!r} divides by a parameter. Multiply through to make it a polynomial.")
    if not relation.signs:
        yield f"{text} = 0", relation.difference, "="
    for left, sign, right in zip(relation.sides, relation.signs, relation.sides[1:], strict=False):
        label = text if len(relation.signs) == 1 else f"{left} {sign} {right}"
        yield label, right - left if ">" in sign else left - right, sign


def _in_parameters(meaning: Parameter, by_contrasts: bool, numbers: dict[Parameter, int]) -> Expression:
    """A polynomial in parameters that one row can estimate; each is named by its number, from 1."""

    def named(parameter: Parameter) -> Expression:
        return symbol(f"t{numbers.setdefault(parameter, len(numbers) + 1)}")

    def raw(columns: Iterable[Any]) -> Expression:
        return named(Moment(columns, centred=True)) if (columns := tuple(columns)) else constant(1)

    is_central = isinstance(meaning, CovarianceEntry) or (isinstance(meaning, Moment) and meaning.centred)
    if by_contrasts or not is_central:
        return named(meaning)
    # The binomial theorem turns a central moment into raw ones.
    powers = Counter(meaning.columns)
    return total(
        raw(column for column, count in zip(powers, kept, strict=True) for _ in range(count))
        * prod(
            comb(power, count) * (-raw([column])) ** (power - count)
            for (column, power), count in zip(powers.items(), kept, strict=True)
        )
        for kept in product(*(range(power + 1) for power in powers.values()))
    )


def _terms(expression: Expression, text: str) -> Iterator[tuple[float, list[int]]]:
    variables = sorted(name for name in expression.names if name.startswith("t"))
    if (degree := degree_bound(expression, variables)) > MAX_ORDER:
        raise InputError(
            f"{text!r} has degree {degree}, above the limit of {MAX_ORDER}. A central moment counts with its "
            "order, and so does a covariance where the hypothesis has other quantities too."
        )
    try:
        polynomial = expand(expression, variables)
    except InputError as error:
        raise InputError(f"{text[:200]!r} has too many terms when multiplied out. Simplify it.") from error
    if not any(map(any, polynomial)):
        raise InputError(f"{text!r} does not depend on any parameter. Correct it or leave it out.")
    # Sorting makes the result independent of how the polynomial was written.
    for powers, (real, imaginary) in sorted(polynomial.items()):
        coefficient = to_float(real)
        if imaginary or not coefficient or not isfinite(coefficient):
            raise InputError(f"{text!r} needs real coefficients within the range of floating point.")
        yield (
            coefficient,
            [int(v[1:]) for v, power in zip(variables, powers, strict=True) for _ in range(power)],
        )
