"""Expressions, equations and conditions from whatever the user gave: text, sympy objects or numbers."""

import numbers
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from flint import fmpq, fmpz

from algestim.algebra.atoms import spelling_of
from algestim.algebra.expression import Expression, constant
from algestim.algebra.text.parser import BUILT_IN, MAX_CHARACTERS, Parser
from algestim.algebra.text.plain_sums import Spellings, read_plain_sum
from algestim_bridges.errors import InputError

_COMPARISONS = ("=", "!=", ">", ">=", "<", "<=")


@dataclass(frozen=True)
class Condition:
    """`expression` stands in `relation` to zero: one of >, >=, = and !=."""

    expression: Expression
    relation: str

    def __str__(self) -> str:
        return f"{self.expression} {self.relation} 0"


@dataclass(frozen=True)
class Relation:
    """Expressions with signs between them, what they divide by, and the undeclared names in their text."""

    sides: list[Expression]
    signs: list[str]
    denominators: list[Expression]
    undeclared: Collection[str] = ()
    logarithms: Collection[Expression] = ()  # the arguments of those in their text, even where they cancelled
    calls: Collection[Expression] = ()  # the value of each function and real power in their text, likewise

    @property
    def difference(self) -> Expression:
        return self.sides[0] - self.sides[1] if self.signs else self.sides[0]


def read_relation(
    source: Any,
    names: Collection[str] | None,
    functions: Collection[str] = (),
    allowed: Collection[str] = ("=",),
    most: int = 1,
    *,
    marked: bool = False,
    known: Spellings | None = None,
) -> Relation:
    """If `marked`, the floats that stand for no exact number become `Rounded` atoms."""
    if isinstance(source, str):
        if plain := _read_plain(source, names, most if "=" in allowed else 0, {} if known is None else known):
            return plain
        parser = Parser(source, names, functions)
        sides, signs = parser.relation(allowed, most)
        return Relation(sides, signs, parser.denominators, parser.found, parser.logarithms, parser.calls)
    if isinstance(source, bool) or type(source).__name__ in ("BooleanTrue", "BooleanFalse"):
        raise InputError(
            f"An equation was already reduced to {source}. Give its two sides' difference instead."
        )
    if marked and isinstance(source, float):
        import sympy

        source = sympy.sympify(float(source))
    if hasattr(source, "free_symbols"):
        relation = _read_sympy(source, functions, allowed, marked)
    elif isinstance(source, Expression | numbers.Number | fmpq | fmpz):
        relation = Relation([constant(source)], [], [])
    else:
        raise InputError(f"Expected text or a sympy expression, not {type(source).__name__}.")
    if names is not None:
        for side in relation.sides:
            if strangers := side.names.difference(names):
                raise InputError(f"Undeclared name {min(strangers)!r}; the names are {sorted(names)[:20]}.")
    return relation


def _read_plain(
    text: str, names: Collection[str] | None, most_signs: int, known: Spellings
) -> Relation | None:
    """Plain sums with any = between them. Names with a meaning of their own need the full grammar."""
    if len(text) > MAX_CHARACTERS or (names is not None and not all(map(str.isidentifier, names))):
        return None
    sides, found = [], set[str]()
    for part in text.split("=", most_signs):
        if (side := read_plain_sum(part.strip(), found, known)) is None:
            return None
        sides.append(side)
    if not (found.isdisjoint(BUILT_IN) if names is None else found.issubset(names)):
        return None
    return Relation(sides, ["="] * (len(sides) - 1), [], found if names is None else ())


def _read_sympy(source: Any, functions: Collection[str], allowed: Collection[str], marked: bool) -> Relation:
    from algestim.algebra.text.symbolic import from_sympy

    signs = [source.rel_op.replace("==", "=")] if hasattr(source, "rel_op") else []
    if signs and signs[0] not in allowed:
        raise InputError(f"The sign {signs[0]} cannot be used here, in {source}.")
    denominators: list[Expression] = []
    written = source.args if signs else [source]
    sides = [from_sympy(side, functions, denominators, marked=marked) for side in written]
    return Relation(sides, signs, denominators)


def read_expression(
    source: Any, names: Collection[str] | None = None, functions: Collection[str] = ()
) -> Expression:
    """Read one expression. With `names`, any other name is an error; `functions` are from `ANALYTIC`."""
    return read_relation(source, names, functions, allowed=()).difference


def read_equation(
    source: Any, names: Collection[str] | None = None, functions: Collection[str] = ()
) -> Expression:
    """Read `left = right`, or a lone expression, as something to set to zero."""
    return read_relation(source, names, functions).difference


def read_conditions(
    source: Any, names: Collection[str] | None = None, functions: Collection[str] = ()
) -> list[Condition]:
    """Read a comparison, or a chain of them such as `0 < x < 1`."""
    if isinstance(source, Condition):
        return [source]
    if type(source).__name__ == "And":
        return [condition for part in source.args for condition in read_conditions(part, names, functions)]
    relation = read_relation(source, names, functions, allowed=_COMPARISONS, most=100)
    if not relation.signs:
        raise InputError(f"The condition {str(source)!r} compares nothing. Write it like 'x > 0'.")
    return [
        Condition(right - left, sign.replace("<", ">")) if "<" in sign else Condition(left - right, sign)
        for left, sign, right in zip(relation.sides, relation.signs, relation.sides[1:], strict=False)
    ]


def as_list(sources: Any) -> list[Any]:
    """None, one formula or several, as a list."""
    several = hasattr(sources, "__iter__") or getattr(sources, "is_Matrix", False)
    return list(sources) if several and not isinstance(sources, str) else [] if sources is None else [sources]


def entries(sources: Any) -> list[Any]:
    """The single formulas in lists, arrays and matrices at any depth, and in equations between matrices."""
    if isinstance(sources, str):
        return [sources]
    if isinstance(sources, Mapping):
        raise InputError("Expected formulas, not a mapping. Give a list of them, such as list(x.values()).")
    if getattr(sources, "is_Equality", False) and any(map(_is_array, sources.args)):
        left, right = (getattr(side, "shape", ()) for side in sources.args)
        if left != right:
            raise InputError(f"The sides of a matrix equation have the shapes {left} and {right}.")
        return [a - b for a, b in zip(*map(entries, sources.args), strict=True)]
    if type(sources).__name__ == "And":
        sources = sources.args
    elif hasattr(sources, "as_explicit"):
        sources = sources.doit().as_explicit()
    elif hasattr(sources, "to_numpy"):
        sources = sources.to_numpy()
    if not _is_array(sources) and (isinstance(sources, bytes) or not hasattr(sources, "__iter__")):
        return [] if sources is None else [sources]
    parts = sources.flat if hasattr(sources, "flags") else sources  # a numpy matrix has matrices as rows
    return [entry for part in parts for entry in ([None] if part is None else entries(part))]


def _is_array(source: Any) -> bool:
    return bool(getattr(source, "is_Matrix", False)) or "NDimArray" in type(source).__name__


def read_names(names: Any, role: str = "variables") -> tuple[str, ...]:
    """Names from a sequence of text or sympy symbols, or from one text such as 'x, y'."""
    if isinstance(names, str):
        names = re.findall(r"(?:\[[^]]*\]|[^\s,])+", names)
    elif _is_array(names) or getattr(names, "ndim", 1) > 1:
        names = dict.fromkeys(entries(names))  # a symmetric matrix repeats some
    elif not hasattr(names, "__iter__"):
        names = [names]
    elif isinstance(names, list | tuple) and any(map(_is_array, names)):
        names = [name for part in names for name in (read_names(part, role) if _is_array(part) else [part])]
    spelled = []
    for name in sorted(names, key=natural_order) if isinstance(names, set | frozenset) else names:
        is_name = isinstance(name, str) or getattr(name, "is_symbol", False)
        is_name = is_name or (isinstance(name, Expression) and {str(name)} == name.names)
        if not is_name or not str(name).strip() or "\0" in str(name):
            raise InputError(f"The {role} must be names; {name!r} is not one.")
        spelled.append(spelling_of(name))
    if len(set(spelled)) < len(spelled):
        raise InputError(f"The name {max(spelled, key=spelled.count)!r} appears twice among the {role}.")
    return tuple(spelled)


def natural_order(name: object) -> list[tuple[int, str]]:
    """A sort key that puts x2 before x10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [(len(part.lstrip("0")), part) if place % 2 else (0, part) for place, part in enumerate(parts)]
