"""A system of exact polynomial or rational equations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from algestim.algebra.atoms import UNIT, Function
from algestim.algebra.expression import Call, Expression, atoms, constant, reciprocal, substitute, symbol
from algestim.algebra.numbers.constants import approximation, functions_in
from algestim.algebra.numbers.rounding import Rounded
from algestim.algebra.polynomial import MAX_TERMS, Polynomial, expand
from algestim.algebra.text.functions import CONSTANTS
from algestim.algebra.text.parser import BUILT_IN, ParseError
from algestim.algebra.text.plain_sums import Spellings
from algestim.algebra.text.reading import Relation, entries, read_names, read_relation
from algestim_bridges.errors import InputError

MAX_UNKNOWNS = 500  # with one for each denominator


@dataclass(frozen=True, repr=False)
class System:
    """Exact expressions that are set to zero. Make one with `System.read`; `solve` takes it as equations.

    Attributes:
        equations: the expressions. They may hold constants such as pi.
        variables: the names of the unknowns.
        parameters: the names that stand for given values.
        nonzero: expressions that, like the denominators, vanish at no root.
        marked: if there are floats that stand for no exact number, the same system with those as `Rounded`
            atoms.

    >>> System.read(["x^2 = a"], "x", "a").substitute({"a": 2})
    x**2 - 2 = 0
    """

    equations: tuple[Expression, ...]
    variables: tuple[str, ...]
    parameters: tuple[str, ...] = ()
    nonzero: tuple[Expression, ...] = ()
    marked: System | None = field(
        default=None, init=False, compare=False
    )  # so `replace` cannot leave it stale

    @classmethod
    def read(cls, equations: Any, variables: Any = None, parameters: Any = ()) -> System:
        """Read equations given as text or sympy objects. Variables default to the names found.

        >>> System.read(["x^2 + y^2 = 5", "x*y = 2"]).variables
        ('x', 'y')
        """
        parameters = read_names(parameters, "parameters")
        variables = None if variables is None else read_names(variables)
        if isinstance(equations, System):
            if variables is None and not parameters:
                return equations
            stated = equations.marked or equations
            return cls._assemble(
                [Relation([e], [], list(stated.nonzero)) for e in stated], variables, parameters
            )
        names = variables
        if variables is not None and parameters:
            names = read_names(variables + parameters, "names")
        relations, found, known = [], set(names or ()), Spellings()
        for number, source in enumerate(_listed(equations)):
            try:
                relations.append(read_relation(source, names, CONSTANTS, marked=True, known=known))
            except ParseError as error:
                reason, text, offset, _ = error.args
                raise type(error)(reason, text, offset, number) from None
            found.update(relations[-1].undeclared)
            check_unknowns(len(found) - len(parameters) - len(found & BUILT_IN))
        return cls._assemble(relations, variables, parameters)

    @classmethod
    def _assemble(cls, relations: list[Relation], variables: Any, parameters: tuple[str, ...]) -> System:
        if not relations:
            raise InputError("There are no equations. Give at least one, such as 'x^2 = 2'.")
        equations = tuple(relation.difference for relation in relations)
        nonzero = tuple(dict.fromkeys(part for relation in relations for part in relation.denominators))
        parts = atoms(equations + nonzero)
        for value in map(symbol, functions_in(equations + nonzero) if _has_calls(parts) else ()):
            if value.names:
                raise InputError(f"{value} is not polynomial or rational.")
        found = {atom for atom in parts if atom[0] != "\0"}.difference(parameters)
        if variables is None:
            written = {name for relation in relations for name in relation.undeclared}
            variables = read_names(found | written.difference(BUILT_IN, parameters))
            for name in sorted(written & BUILT_IN):
                if len(equations) > len(variables) or name in (*parameters, *found):
                    number = "the imaginary unit" if name == "I" else "the number 3.14159..."
                    raise InputError(f"{name} could be an unknown or {number} here. Name the variables.")
        if not variables:
            raise InputError("The equations have no unknowns. Write each as a name, as in 'x^2 = 2'.")
        if strangers := found.difference(variables):
            raise InputError(f"Undeclared name {min(strangers)!r}; the variables are {list(variables)[:20]}.")
        system = cls(equations, variables, parameters, nonzero)
        floats = {atom: atom.value for atom in parts if isinstance(atom, Rounded)}
        return system.with_values(floats)._marked_as(system) if floats else system

    def _marked_as(self, marked: System | None) -> System:
        object.__setattr__(self, "marked", marked)
        return self

    def __iter__(self) -> Iterator[Expression]:
        return iter(self.equations)

    def __len__(self) -> int:
        return len(self.equations)

    def __getitem__(self, number: int) -> Expression:
        return self.equations[number]

    def __repr__(self) -> str:
        return "\n".join(f"{equation} = 0" for equation in self.equations)

    @cached_property
    def _atoms(self) -> list[str]:
        return atoms([*self.equations, *self.nonzero])

    @property
    def is_real(self) -> bool:
        """Whether every coefficient is written as a real number."""
        return UNIT not in self._atoms

    @property
    def is_multiplied_out(self) -> bool:
        return not _has_calls(self._atoms)

    @cached_property
    def denominators(self) -> tuple[Expression, ...]:
        """Everything that must not vanish at a root, inner denominators first."""
        found = atoms([*self.equations, *map(reciprocal, self.nonzero)]) if self.nonzero else self._atoms
        return tuple(a.argument for a in found if isinstance(a, Call) and a.function is Function.INVERSE)

    @cached_property
    def constants(self) -> list[Call]:
        """The numbers in it that are not rational, such as pi and sqrt(2)."""
        return [] if self.is_multiplied_out else functions_in([*self.equations, *self.nonzero])

    @property
    def is_exact(self) -> bool:
        """Whether every coefficient is known exactly, and has rational parts."""
        return self.marked is None and not self.constants

    def approximated(self) -> System:
        """An exact system: with each float as it prints, and 30 digits of each constant."""
        return self if self.is_exact else self.with_values({c: approximation(c)[0] for c in self.constants})

    def substitute(self, values: Mapping[str, Any]) -> System:
        """The system with some or all parameters given values."""
        if strangers := set(values).difference(self.parameters):
            raise InputError(f"{min(strangers)!r} is not a parameter; they are {list(self.parameters)}.")
        return self.with_values(values)._marked_as(self.marked and self.marked.with_values(values))

    def with_values(self, values: Mapping[Any, Any]) -> System:
        """The system with any atoms replaced."""
        left = tuple(name for name in self.parameters if name not in values)
        # Taken first, since a zero value can wipe out the only term that had a denominator.
        nonzero = substitute(self.denominators, values)
        if not all(nonzero):
            raise InputError("With these values a denominator is zero everywhere.")
        kept = tuple(part for part in nonzero if not part.as_number())
        return System(tuple(substitute(self.equations, values)), self.variables, left, kept)

    def lifted(self) -> System:
        """A polynomial system with the same roots: each denominator d gets an unknown z, with z*d = 1."""
        if not self.denominators:
            return self
        taken = {*self.variables, *self.parameters}
        prefix = "z"
        while any(name.startswith(prefix) for name in taken):
            prefix = "_" + prefix
        inverses: dict[Expression, str] = {}

        def lift(denominator: Expression) -> Expression:
            return symbol(inverses.setdefault(denominator, f"{prefix}{len(inverses) + 1}"))

        equations = substitute([*self.equations, *map(reciprocal, self.nonzero)], {}, lift)[: len(self)]
        guards = [symbol(name) * denominator - constant(1) for denominator, name in inverses.items()]
        return System((*equations, *guards), (*self.variables, *inverses.values()), self.parameters)

    def polynomials(self, max_terms: int = MAX_TERMS) -> list[Polynomial]:
        """The `lifted` equations multiplied out, without those that are zero."""
        lifted = self.lifted()
        return [terms for equation in lifted if (terms := expand(equation, lifted.variables, max_terms))]

    def to_sympy(self) -> list[Any]:
        """The equations as sympy expressions."""

        from algestim.algebra.text.symbolic import to_sympy

        return [to_sympy(equation) for equation in self.equations]


def _has_calls(parts: list[str]) -> bool:
    return any(isinstance(atom, Call) for atom in parts)


def check_unknowns(count: int) -> None:
    if count > MAX_UNKNOWNS:
        raise InputError(
            f"There are at least {count:,} unknowns and denominators; the limit is {MAX_UNKNOWNS}. "
            "Eliminate some unknowns first, or solve independent groups of equations apart."
        )


def _listed(equations: Any) -> list[Any]:
    if isinstance(equations, str):
        lines = (line.partition("#")[0] for line in equations.splitlines())
        return [line for line in lines if line.strip()]
    return entries(equations)
