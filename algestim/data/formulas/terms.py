"""The terms that a formula's operators spell out, by the rules of R and lme4."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import filterfalse

from algestim.data.formulas.syntax import Node, parse
from algestim.data.formulas.variables import check_functions
from algestim_bridges.errors import InputError

Term = tuple[Node, ...]  # the variables whose product it is

_MOST_TERMS = 2000
_REPEATS = 10  # how often a product may give each term, as (a + b)^2 gives a:b twice


@dataclass(frozen=True)
class Terms:
    intercept: bool
    terms: tuple[Term, ...]  # main effects first


@dataclass(frozen=True)
class Bar:
    """(effects | group), where the group is every combination of its variables."""

    effects: Terms
    group: Term


@dataclass(frozen=True)
class Formula:
    response: Node | None
    fixed: Terms
    bars: tuple[Bar, ...]
    offsets: tuple[Node, ...] = ()  # what stands inside each offset()

    def columns(self) -> list[str]:
        terms = [*self.fixed.terms, *(term for bar in self.bars for term in (*bar.effects.terms, bar.group))]
        variables = [*filter(None, [self.response]), *(variable for term in terms for variable in term)]
        variables += self.offsets
        return list(dict.fromkeys(name for variable in variables for name in variable.columns()))


@lru_cache(maxsize=64)
def expand(text: str, columns: tuple[str, ...]) -> Formula:
    """`columns` are those of the data, which a dot stands for."""
    tree = parse(text)
    if not tree.is_operator("~") or tree.operands[0].is_operator("~"):
        fault = "a second" if tree.is_operator("~") else "no"
        raise InputError(f"The formula {text!r} has {fault} '~'. Write it as 'response ~ terms'.")
    check_functions(tree)
    response, right = tree.operands
    taken = set(response.columns())
    expansion = _Expansion([Node("column", name) for name in columns if name not in taken])
    fixed = expansion.whole(right)
    if any(term == (response,) for term in fixed.terms):
        raise InputError(f"The response {response} is also on the right of the formula. Remove it there.")
    return Formula(response, fixed, tuple(expansion.bars), tuple(expansion.offsets))


def highest_terms(text: str) -> list[list[str]]:
    """The interactions of columns that the right side of a formula spells out, less those within others.

    >>> highest_terms("(a + b + c)^2 - b:c + d")
    [['d'], ['a', 'b'], ['a', 'c']]
    """
    expansion, tree = _Expansion([]), parse(text)
    if tree.is_operator("~"):
        raise InputError(
            f"Give only the terms, {str(tree.operands[1])!r}. Name a column of counts with `weights`."
        )
    terms = expansion.whole(tree).terms
    are_columns = all(node.kind == "column" for term in terms for node in term)
    if expansion.bars or expansion.offsets or not (terms and are_columns):
        raise InputError(f"{text!r} may hold only columns and their interactions, as in 'a*b + c'.")
    sets = list(map(set, terms))
    return [[node.value for node in term] for term in terms if not any(map(set(term).__lt__, sets))]


class _Expansion:
    def __init__(self, others: list[Node]) -> None:
        self.others = others
        self.intercept = True
        self.bars: list[Bar] = []
        self.offsets: list[Node] = []
        self.order: dict[Node, int] = {}

    def whole(self, node: Node) -> Terms:
        terms = sorted(self.summands(node, True), key=len)
        return Terms(self.intercept, tuple(tuple(sorted(term, key=self.order.__getitem__)) for term in terms))

    def summands(self, node: Node, added: bool) -> list[frozenset[Node]]:
        """Only here, outside every product, may the intercept, offsets and random terms stand."""
        if node.kind == "number" and node.value in (0, 1):
            self.intercept = added == bool(node.value)
            return []
        if node.kind == "call" and node.value == "offset" and added and len(node.operands) == 1:
            self.offsets += node.operands
            return []
        if node.kind == "brackets" and added and node.operands[0].is_operator("|", "||"):
            self.bars += _bars(node.operands[0])
            _check_count(len(self.bars))
            return []
        if node.kind == "brackets":
            return self.summands(node.operands[0], added)
        if not node.is_operator("+", "-"):
            return self.products(node)
        left = self.summands(node.operands[0], added) if len(node.operands) == 2 else []
        return _joined(node.value, left, self.summands(node.operands[-1], added == (node.value == "+")))

    def products(self, node: Node) -> list[frozenset[Node]]:
        if node.kind == "call" and node.value == "offset":
            raise InputError(f"Cannot use {node} there. Add it with +, as in y ~ x + offset(-log(time)).")
        if node.kind in ("column", "call", "dot"):
            variables = self.others if node.kind == "dot" else [node]
            for variable in variables:
                self.order.setdefault(variable, len(self.order))
            return [frozenset([variable]) for variable in variables]
        if node.kind == "brackets":
            return self.products(node.operands[0])
        if node.is_operator("+", "-", ":", "*", "/") and len(node.operands) == 2:
            return _joined(node.value, *map(self.products, node.operands))
        if node.is_operator("^") and node.operands[1].kind == "number":
            terms = base = self.products(node.operands[0])
            # R silently reads x^2 as x, which is never what was meant.
            if len(base) > 1 and node.operands[1].value in range(1, 100):
                for _ in range(min(int(node.operands[1].value), len(base)) - 1):
                    terms = _joined(":", base, terms)
                return terms
        if node.is_operator("|", "||"):
            raise InputError(
                f"Cannot use {node} there. A random term goes in brackets, and is added to the other terms, "
                "as in y ~ x + (1 | group)."
            )
        raise InputError(f"{node} is not a term of a formula. For arithmetic, write I({node}).")


def _check_count(terms: int) -> None:
    if terms > _MOST_TERMS:
        raise InputError(f"The formula spells out more than {_MOST_TERMS:,} terms. Use fewer interactions.")


def _joined(sign: str, left: list[frozenset[Node]], right: list[frozenset[Node]]) -> list[frozenset[Node]]:
    if sign in ":*":
        _check_count(len(left) * len(right) // _REPEATS)
    terms: Iterable[frozenset[Node]]
    if sign == "+":
        terms = left + right
    elif sign == "-":
        terms = filterfalse(set(right).__contains__, left)
    elif sign == "/":
        terms = left + [term.union(*left) for term in right]
    else:
        terms = (left + right if sign == "*" else []) + [first | other for first in left for other in right]
    distinct = list(dict.fromkeys(terms))
    _check_count(len(distinct))
    return distinct


def _bars(node: Node) -> list[Bar]:
    inner = _Expansion([])
    effects = inner.whole(node.operands[0])
    if inner.bars or inner.offsets or not (effects.intercept or effects.terms):
        raise InputError(f"The random term ({node}) needs plain effects on its left, such as 1 or x.")
    pieces = [effects]
    if node.value == "||":
        pieces = [Terms(True, ())] * effects.intercept + [Terms(False, (term,)) for term in effects.terms]
    groups = _groups(node.operands[1])
    _check_count(len(groups) * len(pieces))
    return [Bar(piece, group) for group in groups for piece in pieces]


def _groups(node: Node) -> list[Term]:
    """a/b is b:a and a, in lme4's order."""
    if node.kind in ("column", "call"):
        return [(node,)]
    if node.kind == "brackets":
        return _groups(node.operands[0])
    if node.is_operator("/", ":"):
        outer, inner = map(_groups, node.operands)
        _check_count(len(outer) * len(inner))
        if node.value == "/":
            return [group + outer[0] for group in inner] + outer
        return [first + second for first in outer for second in inner]
    raise InputError(
        f"Cannot group by {node}. After '|' comes a column, a:b, or a/b for b nested in a. A name that has "
        "signs goes in backticks."
    )
