"""Sum a user's log-likelihood over the rows of the data, exactly, and gather like terms."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpq, fmpq_mpoly
from numpy.typing import NDArray

from algestim.algebra.atoms import Function
from algestim.algebra.derivatives import derivative
from algestim.algebra.expression import Call, Expression, atoms, constant, fold, reciprocal, symbol, total
from algestim.algebra.numbers.rationals import rational
from algestim.algebra.polynomial import ring
from algestim.algebra.text.reading import Condition
from algestim.data.arrays import Floats
from algestim.search.algebraic.form.problem import Builder, Problem
from algestim.search.algebraic.form.rows import Factored, Rows
from algestim_bridges.errors import InputError


def gather(
    loglik: Expression,
    parameters: Sequence[str],
    columns: Mapping[str, Floats],
    count: int,
    conditions: Sequence[Condition],
) -> Problem:
    """The problem whose ℓ is `loglik` added over the rows; a condition on the data must hold in each row."""
    rows = Rows(list(parameters), dict(columns), count)
    flat, arguments = name_logs(loglik, rows)
    builder = Builder(len(parameters))
    for name, argument in arguments.items():
        weight = derivative(flat, name)
        if weight.names & {*parameters, *arguments} or argument.names & set(arguments):
            raise InputError(
                "The log-likelihood must add up rational terms and multiples of logarithms, the multiples "
                f"holding only numbers and data. The term with log({argument}) is not of that form."
            )
        _add_log(builder, rows, weight, argument)
    for monomial, coefficient in flat.substitute(dict.fromkeys(arguments, 0)).terms.items():
        _add_fraction(builder, rows, Expression({monomial: coefficient}))
    for condition in conditions:
        _add_condition(builder, rows, condition)
    return builder.finish()


def name_logs(loglik: Expression, rows: Rows) -> tuple[Expression, dict[str, Expression]]:
    """Give each logarithm of parameters a name. A function of data alone becomes a new column."""
    arguments: dict[str, Expression] = {}
    given: dict[str, Expression] = {}
    data = dict(rows.columns)
    for atom in atoms([loglik]):
        if not isinstance(atom, Call) or atom.function in (Function.GROUP, Function.INVERSE):
            continue
        name = str(call := symbol(atom))
        if not call.names <= set(data):
            if atom.function is not Function.LOG:
                raise InputError(
                    f"{name} is not algebraic in the parameters. Make it a parameter of its own."
                )
            continue
        with np.errstate(all="ignore"):
            values = np.broadcast_to(
                call.evaluate({column: data[column] for column in call.names}), rows.count
            )
        if call.names and atom.function is Function.LOG:
            # A model accepts log 0 in its data only where the term is 0·log 0, which is 0.
            values = np.where(np.isneginf(values), 0, values)
        if not np.isfinite(values).all():
            raise InputError(f"{name} has no finite value in some rows. Correct or remove them.")
        given[atom] = symbol(name) if call.names else constant(values[0])
        if call.names:
            rows.columns[name] = values

    def apply(function: Function, inside: Expression) -> Expression:
        if function is Function.INVERSE:
            return reciprocal(inside)
        arguments[name := f"log({inside})"] = inside
        return symbol(name)

    return fold([loglik], symbol, constant, apply, total, given=given)[0], arguments


def _division_by_zero(expression: Expression, row: int) -> InputError:
    return InputError(f"{expression} divides by zero in row {row} of the data. Correct or remove that row.")


def _divisor_signs(rows: Rows, divisor: fmpq_mpoly, expression: Expression) -> NDArray[np.int64]:
    if not (signs := rows.signs(divisor)).all():
        raise _division_by_zero(expression, np.flatnonzero(signs == 0)[0])
    return signs


def _add_log(builder: Builder, rows: Rows, weight: Expression, argument: Expression) -> None:
    above, below = rows.ratio(weight)
    counted = rows.signs(above) * _divisor_signs(rows, below, weight) != 0
    (top, upper), (bottom, lower) = map(rows.split, rows.ratio(argument))
    signs = rows.signs(top) * _divisor_signs(rows, bottom, argument)
    groups, filled = rows.group(upper + lower, signs, counted)
    (weights,) = rows.sums([above], below, groups)
    for row, factors, summed in zip(groups.firsts, filled, weights, strict=True):
        _exclude_poles(builder, factors[len(upper) :])
        # 0·log p is 0 down to p = 0, as for an empty cell of a table.
        builder.add_rule(int(signs[row]), factors, ">" if counted[row] else ">=")
        if not counted[row]:
            continue
        if not signs[row] or any(factor.is_zero() for factor, _ in factors):
            raise InputError(
                f"log({argument}) has no value in row {row} of the data, whatever the parameters are. "
                "Correct or remove that row."
            )
        for place, (factor, power) in enumerate(factors):
            builder.add_log(summed * (power if place < len(upper) else -power), factor)
    # The factors that hold no parameter add a constant.
    if (logs := rows.log_sizes(top) - rows.log_sizes(bottom)).any():
        multiples = np.broadcast_to(rows.floats(above) / rows.floats(below), rows.count)[counted]
        shift = math.fsum(multiples * np.broadcast_to(logs, rows.count)[counted])
        builder.add_fraction(ring(builder.size).constant(rational(shift)), [])


def _add_fraction(builder: Builder, rows: Rows, term: Expression) -> None:
    above, below = rows.ratio(term)
    divisor, moving = rows.split(below)
    _divisor_signs(rows, divisor, term)
    size = builder.size
    by_monomial: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
    for powers, coefficient in above.terms():
        by_monomial.setdefault(powers[:size], {})[(0,) * size + powers[size:]] = coefficient
    groups, filled = rows.group(moving)
    sums = rows.sums(map(above.context().from_dict, by_monomial.values()), divisor, groups)
    for row, factors, *coefficients in zip(groups.firsts, filled, *sums, strict=True):
        if any(factor.is_zero() for factor, _ in factors):
            raise _division_by_zero(term, row)
        builder.add_fraction(ring(size).from_dict(dict(zip(by_monomial, coefficients, strict=True))), factors)


def _add_condition(builder: Builder, rows: Rows, condition: Condition) -> None:
    (top, upper), (bottom, lower) = map(rows.split, rows.ratio(condition.expression))
    signs = rows.signs(top) * _divisor_signs(rows, bottom, condition.expression)
    groups, filled = rows.group(upper + lower, signs)
    for row, factors in zip(groups.firsts, filled, strict=True):
        _exclude_poles(builder, factors[len(upper) :])
        kept = factors[: len(upper)] if condition.relation == "=" else factors
        builder.add_rule(int(signs[row]), kept, condition.relation)


def _exclude_poles(builder: Builder, denominator: Factored) -> None:
    for factor, _ in denominator:
        builder.add_rule(1, [(factor, 1)], "!=")
