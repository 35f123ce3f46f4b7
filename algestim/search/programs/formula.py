"""Real formulas in a form that suits bounds: sums of products of rational powers of atoms.

Unlike an `Expression`, a formula cancels x against 1/x, knows which of its parts are positive, and may add
over the rows of data. It keeps no record of where it is defined; `translation` does that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, IntEnum, auto
from fractions import Fraction
from functools import reduce
from hashlib import blake2b

from flint import fmpq

from algestim.algebra.numbers.rationals import check_size

Power = int | Fraction
Monomial = tuple[tuple["Atom", Power], ...]  # sorted by atom


class Kind(Enum):
    INPUT = auto()
    COLUMN = auto()
    GROUP = auto()  # a bracketed sum
    TOTAL = auto()  # over the rows
    LEAST = auto()  # over the rows
    LOG = auto()
    EXP = auto()
    SIN = auto()
    ATAN = auto()
    LGAMMA = auto()
    DIGAMMA = auto()
    TRIGAMMA = auto()
    ZERO_POWER = auto()  # 0ˣ
    # These two have ranges that their parts do not show.
    SHARE = auto()  # 1/(1 + x), for x ≥ 0
    TIMES_EXP = auto()  # x exp(x)


class Sign(IntEnum):
    """What is known inside the box of parameters, on whose sides a positive number may tend to zero."""

    UNKNOWN = 0
    NOT_NEGATIVE = 1
    POSITIVE = 2


class Atom(str):
    """As a string it is a name, or a digest of a function and its argument."""

    kind: Kind
    argument: Formula
    inputs: frozenset[str]  # those that it depends on
    by_row: bool
    sign: Sign


class Formula:
    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms = terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Formula | int) -> Formula:
        return add([self, _as_formula(other)])

    def __sub__(self, other: Formula | int) -> Formula:
        return self + -_as_formula(other)

    def __neg__(self) -> Formula:
        return Formula({monomial: -c for monomial, c in self.terms.items()})

    def __mul__(self, other: Formula | int) -> Formula:
        """Sums stay in brackets, unless the other factor is a number."""
        other = _as_formula(other)
        if self.as_number() is not None or other.as_number() is not None:
            return distribute(self, other)
        return distribute(self._as_product(), other._as_product())

    def __pow__(self, power: Power) -> Formula:
        """A fractional power is taken to be defined."""
        if power == 1 or (not self and power > 0):
            return self
        if len(self.terms) != 1:
            return product({call(Kind.GROUP, self): power})
        ((monomial, coefficient),) = self.terms.items()
        if isinstance(power, int):
            check_size(abs(power) * (coefficient.height_bits() - 1))
            return product({atom: p * power for atom, p in monomial}, coefficient**power)
        size, known, rest = _split_signs(self)
        powers = {atom: p * power for atom, p in known}
        for part in (number(size), rest):
            if part.as_number() != 1:
                powers[part.as_atom() or call(Kind.GROUP, part)] = power
        return product(powers)

    def _as_product(self) -> Formula:
        if len(self.terms) < 2:
            return self
        common = self.common_factor()
        return distribute(common, product({call(Kind.GROUP, distribute(self, common**-1)): 1}))

    def common_factor(self) -> Formula:
        """The product of the powers that divide every term."""
        first, *others = map(dict, self.terms)
        shared = {}
        for atom, power in first.items():
            powers = [power, *(other.get(atom, 0) for other in others)]
            if min(powers) > 0 or max(powers) < 0:
                shared[atom] = min(powers) if power > 0 else max(powers)
        return product(shared)

    def as_number(self) -> fmpq | None:
        return self.terms.get((), fmpq(0)) if not any(self.terms) else None

    def as_atom(self) -> Atom | None:
        if len(self.terms) != 1:
            return None
        ((monomial, coefficient),) = self.terms.items()
        return monomial[0][0] if coefficient == 1 and len(monomial) == 1 and monomial[0][1] == 1 else None

    def multiple_of(self, atom: Atom) -> Formula:
        """The terms that hold `atom`, divided by it."""
        held = Formula({monomial: c for monomial, c in self.terms.items() if atom in dict(monomial)})
        return distribute(held, product({atom: -1}))

    def rebuilt(self, factor: Callable[[Atom, Power], Formula]) -> Formula:
        """With `factor(atom, power)` in place of each power of an atom that holds an input."""
        terms = []
        for monomial, coefficient in self.terms.items():
            factors = (factor(atom, p) if atom.inputs else product({atom: p}) for atom, p in monomial)
            terms.append(reduce(distribute, factors, number(coefficient)))
        return add(terms)

    def parts(self) -> list[Formula]:
        return [Formula({monomial: c}) for monomial, c in self.terms.items()]

    @property
    def atoms(self) -> list[Atom]:
        return [atom for monomial in self.terms for atom, _ in monomial]

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset[str]().union(*(atom.inputs for atom in self.atoms))

    @property
    def by_row(self) -> bool:
        return any(atom.by_row for atom in self.atoms)

    @property
    def sign(self) -> Sign:
        signs = [
            min((_sign_of_power(*factor) for factor in monomial), default=Sign.POSITIVE)
            if coefficient > 0
            else Sign.UNKNOWN
            for monomial, coefficient in self.terms.items()
        ]
        return Sign.UNKNOWN if Sign.UNKNOWN in signs else max(signs, default=Sign.NOT_NEGATIVE)

    @property
    def key(self) -> str:
        """Equal for equal formulas."""
        return repr(sorted((monomial, str(c)) for monomial, c in self.terms.items()))


def _sign_of_power(atom: Atom, power: Power) -> Sign:
    return max(atom.sign, Sign.UNKNOWN if power % 2 == 1 else Sign.NOT_NEGATIVE)


def _split_signs(term: Formula) -> tuple[fmpq, Monomial, Formula]:
    """A product as a positive number, powers of atoms that are not negative, and the rest."""
    ((monomial, coefficient),) = term.terms.items()
    known = tuple((atom, p) for atom, p in monomial if atom.sign or not isinstance(p, int))
    rest = product(dict(factor for factor in monomial if factor not in known), coefficient / abs(coefficient))
    return abs(coefficient), known, rest


def _as_formula(value: Formula | int) -> Formula:
    return value if isinstance(value, Formula) else number(value)


def number(value: fmpq | int) -> Formula:
    return Formula({(): fmpq(value)} if value else {})


def leaf(kind: Kind, name: str, sign: Sign = Sign.UNKNOWN) -> Formula:
    atom = Atom(name)
    atom.kind, atom.argument, atom.by_row, atom.sign = kind, number(0), kind is Kind.COLUMN, sign
    atom.inputs = frozenset([name] if kind is Kind.INPUT else [])
    return product({atom: 1})


def call(kind: Kind, argument: Formula) -> Atom:
    atom = Atom("\0" + blake2b((kind.name + argument.key).encode(), digest_size=16).hexdigest())
    atom.kind, atom.argument, atom.inputs = kind, argument, argument.inputs
    atom.by_row = argument.by_row and kind not in (Kind.TOTAL, Kind.LEAST)
    if kind in (Kind.GROUP, Kind.TOTAL, Kind.LEAST, Kind.ATAN):
        atom.sign = argument.sign
    else:
        atom.sign = {Kind.EXP: Sign.POSITIVE, Kind.ZERO_POWER: Sign.NOT_NEGATIVE}.get(kind, Sign.UNKNOWN)
    return atom


def apply(kind: Kind, argument: Formula) -> Formula:
    return product({call(kind, argument): 1})


def product(powers: Mapping[Atom, Power], coefficient: fmpq | int = 1) -> Formula:
    return Formula({_monomial(powers): fmpq(coefficient)})


def _monomial(powers: Mapping[Atom, Power]) -> Monomial:
    return tuple(sorted((atom, int(p) if p.denominator == 1 else p) for atom, p in powers.items() if p))


def _collect(terms: Iterable[tuple[Monomial, fmpq]]) -> Formula:
    sums: dict[Monomial, fmpq] = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums[monomial] + coefficient if monomial in sums else coefficient
    return Formula({monomial: c for monomial, c in sums.items() if c})


def add(formulas: Iterable[Formula]) -> Formula:
    return _collect(term for formula in formulas for term in formula.terms.items())


def distribute(left: Formula, right: Formula) -> Formula:
    """The product, multiplied out."""

    def times(first: Monomial, second: Monomial) -> Monomial:
        if not first or not second:
            return first or second
        powers = dict(first)
        for atom, power in second:
            powers[atom] = powers.get(atom, 0) + power
        return _monomial(powers)

    return _collect((times(m, n), a * b) for m, a in left.terms.items() for n, b in right.terms.items())


def unbracketed(atom: Atom) -> Formula:
    return atom.argument if atom.kind is Kind.GROUP else product({atom: 1})


def all_atoms(formulas: Iterable[Formula]) -> list[Atom]:
    """Nested ones too."""
    found: dict[Atom, None] = {}
    waiting = list(formulas)
    while waiting:
        for atom in waiting.pop().atoms:
            if atom not in found:
                found[atom] = None
                waiting.append(atom.argument)
    return list(found)


def exp(argument: Formula) -> Formula:
    return apply(Kind.EXP, argument) if argument else number(1)


def log(argument: Formula) -> Formula:
    """The logarithm of a product is split over the factors whose signs are known."""
    if len(argument.terms) != 1:
        return apply(Kind.LOG, argument)
    size, known, rest = _split_signs(argument)
    ((unknown, sign),) = rest.terms.items()
    parts = [(number(size), 1), *((unbracketed(atom), power) for atom, power in known)]
    if len(unknown) == 1 and unknown[0][1] % 2:
        parts.append((unbracketed(unknown[0][0]) * number(sign), unknown[0][1]))
    else:
        parts.append((rest, 1))

    def log_of(part: Formula) -> Formula:
        atom = part.as_atom()
        return atom.argument if atom and atom.kind is Kind.EXP else apply(Kind.LOG, part)

    return add(log_of(part) * as_factor(power) for part, power in parts if part.as_number() != 1)


def as_factor(power: Power) -> Formula:
    return number(fmpq(power.numerator, power.denominator))


def total(row: Formula) -> Formula:
    """The sum over the rows, with each factor that is the same in all rows taken out of it."""
    sums: dict[tuple[Monomial, bool], dict[Monomial, fmpq]] = {}
    for monomial, coefficient in row.terms.items():
        inside = tuple(factor for factor in monomial if factor[0].by_row)
        outside = tuple(factor for factor in monomial if not factor[0].by_row)
        sums.setdefault((outside, any(atom.inputs for atom, _ in inside)), {})[inside] = coefficient
    parts = []
    for (outside, _), terms in sums.items():
        lead = terms[min(terms)]
        summed = apply(Kind.TOTAL, Formula(terms) * number(1 / lead))
        parts.append(distribute(Formula({outside: lead}), summed))
    return add(parts)


def total_by_row(row: Formula) -> Formula:
    """The same sum with each row's terms kept together, which shows its sign if all rows share it."""
    if not row:
        return row
    (common,) = row.common_factor().terms
    outside = product({atom: power for atom, power in common if not atom.by_row})
    return distribute(outside, apply(Kind.TOTAL, distribute(row, outside**-1)))


PI = apply(Kind.ATAN, number(1)) * 4
