"""A log-likelihood and its region in one exact form, built from irreducible polynomials."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from flint import acb, arb, fmpq, fmpq_mpoly

from algestim.algebra.expression import Expression, log, total
from algestim.algebra.factoring import irreducible_factors
from algestim.algebra.polynomial import from_flint, ring
from algestim.roots.exact.values import BITS, sign_of, value_at
from algestim.runtime.deadline import checked
from algestim.runtime.precision import working_bits
from algestim.search.algebraic.form.charts import Chart, linear_coefficients

Powers = tuple[tuple[int, int], ...]  # (number of a factor, its power)


@dataclass(frozen=True)
class Rule:
    """`sign` times a product of factors stands in `relation` to zero: >, >=, = or !=."""

    sign: int
    powers: Powers
    relation: str

    def holds(self, signs: Sequence[int], *, closed: bool = False) -> bool:
        """Judge it from the factors' signs; `closed` takes in the edge that a strict rule leaves out."""
        sign = self.sign * math.prod(signs[factor] ** power for factor, power in self.powers)
        if sign == 0:
            return closed or self.relation in (">=", "=")
        return self.relation == "!=" or (sign > 0 and self.relation != "=")


@dataclass(frozen=True)
class Problem:
    """ℓ = offset + Σ weight·log|factor| + Σ numerator/(a product of factors), where the rules hold."""

    size: int
    factors: tuple[fmpq_mpoly, ...]
    weights: dict[int, fmpq]
    fractions: tuple[tuple[fmpq_mpoly, Powers], ...]
    rules: tuple[Rule, ...]
    offset: arb

    @property
    def names(self) -> tuple[str, ...]:
        """For the unknowns, where the problem is written as expressions."""
        return tuple(f"x{j + 1}" for j in range(self.size))

    @cached_property
    def barriers(self) -> frozenset[int]:
        """The factors at whose zeros ℓ has no value."""
        return frozenset([*self.weights, *(factor for _, below in self.fractions for factor, _ in below)])

    @cached_property
    def barrier_degree(self) -> int:
        return sum(int(self.factors[factor].total_degree()) for factor in self.barriers)

    @cached_property
    def walls(self) -> list[int]:
        """The other factors whose zeros may bound the region."""
        used = {factor for rule in self.rules if rule.relation != "=" for factor, _ in rule.powers}
        return sorted(used - self.barriers)

    @cached_property
    def equalities(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.relation == "="]

    @cached_property
    def constraints(self) -> list[fmpq_mpoly]:
        """A polynomial for each equality, without repeated factors or those that cannot vanish."""
        rules = self.equalities
        return [self.product(tuple((f, 1) for f, _ in r.powers if f not in self.barriers)) for r in rules]

    @cached_property
    def merged_fractions(self) -> dict[Powers, fmpq_mpoly]:
        merged: dict[Powers, fmpq_mpoly] = {}
        for above, below in self.fractions:
            merged[below] = merged.get(below, 0) + above
        return {below: above for below, above in merged.items() if not above.is_zero()}

    @cached_property
    def constant(self) -> fmpq:
        """The constant term among the fractions."""
        return linear_coefficients(self.merged_fractions.get((), ring(self.size).constant(0)), 0)[0]

    @property
    def is_constant(self) -> bool:
        fractions = self.merged_fractions.items()
        return not self.weights and all(not below and above.is_constant() for below, above in fractions)

    @cached_property
    def known_signs(self) -> dict[int, int]:
        """The factors that the rules alone keep on one side of zero."""
        signs: dict[int, int] = {}
        inequalities = [rule for rule in self.rules if rule.relation in (">", ">=")]
        while True:
            before = len(signs)
            for rule in inequalities:
                unknown = [f for f, power in rule.powers if power % 2 and f not in signs]
                others = [(f, power) for f, power in rule.powers if [f] != unknown]
                if len(unknown) == 1 and all(f in self.barriers for f, _ in others):
                    signs[unknown[0]] = rule.sign * math.prod(signs.get(f, 1) ** p for f, p in others)
            if len(signs) == before:
                return signs

    def product(self, powers: Powers) -> fmpq_mpoly:
        return math.prod((self.factors[f] ** power for f, power in powers), start=ring(self.size).constant(1))

    def admits(self, signs: Sequence[int], *, closed: bool = False) -> bool:
        return all(signs[f] for f in self.barriers) and all(r.holds(signs, closed=closed) for r in self.rules)

    def loglik(self, point: Sequence[Any]) -> arb:
        """A ball about ℓ; at a complex point, about its real part."""
        with working_bits(BITS):
            values = {f: acb(value_at(self.factors[f], point)) for f in self.barriers}
            result = self.offset + sum(weight * abs(values[f]).log() for f, weight in self.weights.items())
            for below, above in self.merged_fractions.items():
                result += value_at(above, point) / math.prod(values[f] ** power for f, power in below)
            return acb(result).real

    def expression(self, names: Sequence[str]) -> Expression:
        """ℓ up to a constant and the signs inside its logarithms, for taking derivatives."""
        logs = [log(from_flint(self.factors[f], names)) * weight for f, weight in self.weights.items()]
        return total([*logs, self.rational_part(names)])

    def rational_part(self, names: Sequence[str]) -> Expression:
        return total(
            math.prod(
                ((1 / from_flint(self.factors[f], names)) ** power for f, power in below),
                start=from_flint(above, names),
            )
            for below, above in self.merged_fractions.items()
        )

    def with_constraints(self, polynomials: Iterable[fmpq_mpoly]) -> Problem:
        """The problem with these equalities in place of its own."""
        kept = tuple(rule for rule in self.rules if rule.relation != "=")
        builder = replace(self, rules=kept)._rebuilt(Chart.identity(self.size), self.factors)
        for polynomial in polynomials:
            builder.add_rule(1, [(polynomial, 1)], "=")
        return builder.finish()

    def restrict(self, chart: Chart) -> Problem | None:
        """The problem in a chart's coordinates; None if ℓ has no value anywhere on it."""
        used = self.barriers.union(factor for rule in self.rules for factor, _ in rule.powers)
        if len(used) == len(self.factors) and chart.size == self.size and chart == Chart.identity(self.size):
            return self
        images = [chart.pull(factor) for factor in checked(self.factors)]
        if any(images[factor].is_zero() for factor in self.barriers):
            return None
        return self._rebuilt(chart, images).finish()

    def _rebuilt(self, chart: Chart, images: Sequence[fmpq_mpoly]) -> Builder:
        builder = Builder(chart.size, self.offset)
        for factor, weight in self.weights.items():
            builder.add_log(weight, images[factor])
        for above, below in checked(self.fractions):
            builder.add_fraction(chart.pull(above), [(images[f], power) for f, power in below])
        for rule in self.rules:
            builder.add_rule(rule.sign, [(images[f], power) for f, power in rule.powers], rule.relation)
        return builder


@dataclass
class Builder:
    """Collects terms and rules, factoring each polynomial so that equal factors meet."""

    size: int
    offset: arb = field(default_factory=arb)
    _factors: list[fmpq_mpoly] = field(default_factory=list)
    _numbers: dict[str, int] = field(default_factory=dict)
    _factored: dict[str, tuple[fmpq, Powers]] = field(default_factory=dict)
    _weights: dict[int, fmpq] = field(default_factory=dict)
    _fractions: list[tuple[fmpq_mpoly, Powers]] = field(default_factory=list)
    _rules: dict[Rule, None] = field(default_factory=dict)

    def add_log(self, weight: fmpq, polynomial: fmpq_mpoly) -> None:
        """Add weight·log|polynomial|."""
        scale, powers = self.factor([(polynomial, 1)])
        with working_bits(BITS):
            self.offset += weight * arb(abs(scale)).log()
        for factor, power in powers:
            self._weights[factor] = self._weights.get(factor, 0) + weight * power
            self._rules[Rule(1, ((factor, 1),), "!=")] = None

    def add_fraction(self, above: fmpq_mpoly, below: Iterable[tuple[fmpq_mpoly, int]]) -> None:
        scale, powers = self.factor(below)
        left = []
        for factor, power in powers:
            self._rules[Rule(1, ((factor, 1),), "!=")] = None
            while power and (division := divmod(above, self._factors[factor]))[1].is_zero():
                above, power = division[0], power - 1
            if power:
                left.append((factor, power))
        self._fractions.append((above / scale, tuple(left)))

    def add_rule(self, sign: int, parts: Iterable[tuple[fmpq_mpoly, int]], relation: str) -> None:
        scale, powers = self.factor(parts)
        rule = Rule(sign * sign_of(scale), powers if scale else (), relation)
        if rule.powers or not rule.holds(()):
            self._rules[rule] = None

    def factor(self, parts: Iterable[tuple[fmpq_mpoly, int]]) -> tuple[fmpq, Powers]:
        """A product as a number times powers of monic irreducible factors."""
        scale, powers = fmpq(1), dict[int, int]()
        for polynomial, outer in parts:
            if (key := str(polynomial)) not in self._factored:
                found = irreducible_factors(polynomial)
                lead = fmpq(0) if polynomial.is_zero() else polynomial.leading_coefficient()
                self._factored[key] = lead, tuple((self._number(part), int(power)) for part, power in found)
            lead, inner = self._factored[key]
            scale *= lead**outer
            for factor, power in inner:
                powers[factor] = powers.get(factor, 0) + power * outer
        return scale, tuple(sorted(powers.items()))

    def finish(self) -> Problem:
        weights = {factor: weight for factor, weight in self._weights.items() if weight}
        fractions = tuple(fraction for fraction in self._fractions if not fraction[0].is_zero())
        return Problem(self.size, tuple(self._factors), weights, fractions, self._tightest(), self.offset)

    def _number(self, factor: fmpq_mpoly) -> int:
        monic = factor / factor.leading_coefficient()
        number = self._numbers.setdefault(str(monic), len(self._factors))
        if number == len(self._factors):
            self._factors.append(monic)
        return number

    def _tightest(self) -> tuple[Rule, ...]:
        """Of parallel linear inequalities, as data rows give them, only one can bind."""
        kept: dict[Any, tuple[Any, Rule]] = {}
        for rule in self._rules:
            key: Any = rule
            slack: Any = 0
            if len(rule.powers) == 1 and rule.powers[0][1] == 1 and rule.relation in (">", ">="):
                factor = self._factors[rule.powers[0][0]]
                if factor.total_degree() == 1:
                    (level,) = linear_coefficients(factor, 0)
                    key, slack = (rule.sign, str(factor - level)), (rule.sign * level, rule.relation != ">")
            if key not in kept or slack < kept[key][0]:
                kept[key] = slack, rule
        return tuple(rule for _, rule in kept.values())
