"""A formula's text as a tree that holds only the allowed kinds of node."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from algestim_bridges.errors import InputError

_LONGEST = 20_000
_DEEPEST = 200
_TIGHT = ("^", ":", "/")  # R prints these without spaces
_OPERATORS = ("~", "+", "-", "*", "|", "||", "==", "!=", "<", "<=", ">", ">=", *_TIGHT)


@dataclass(frozen=True)
class Node:
    """`kind` is "column", "number", "text", "call", "brackets", "dot" or "operator"."""

    kind: str
    value: Any = None
    operands: tuple[Node, ...] = ()

    def is_operator(self, *signs: str) -> bool:
        return self.kind == "operator" and self.value in signs

    def columns(self) -> Iterator[str]:
        if self.kind == "column":
            yield self.value
        for operand in self.operands:
            yield from operand.columns()

    def __str__(self) -> str:
        """The text as R prints it, which names the coefficients."""
        inner = [str(operand) for operand in self.operands]
        match self.kind:
            case "call" | "brackets":
                return f"{self.value or ''}({', '.join(inner)})"
            case "operator" if len(inner) == 1:
                return f"{self.value}{inner[0]}"
            case "operator":
                return (self.value if self.value in _TIGHT else f" {self.value} ").join(inner)
            case "number":
                return f"{self.value:.15g}"
            case "text":
                return f'"{self.value}"'
        return str(self.value)


def parse(formula: str) -> Node:
    from algestim.data.formulas.grammar import FAILURES, syntax_tree  # slow to import

    if len(formula) > _LONGEST:
        raise InputError(f"The formula has {len(formula):,} characters; the limit is {_LONGEST:,}.")
    try:
        return _allowed(syntax_tree(formula), 0)
    except RecursionError:
        raise InputError("The formula has too many brackets inside one another.") from None
    except FAILURES as error:
        reason = re.sub("^Don't know how to parse ''$", "It ends too early", str(error)).rstrip(".")
        raise InputError(
            f"Cannot read the formula {formula!r}. {reason}. "
            "A column whose name has spaces or signs goes in backticks, as in y ~ `body mass`."
        ) from None


def _allowed(tree: Any, depth: int) -> Node:
    if depth > _DEEPEST:
        raise InputError(f"The formula has more than {_DEEPEST} terms. Write `.` for all other columns.")

    def each(*operands: Any) -> tuple[Node, ...]:
        return tuple(_allowed(operand, depth + 1) for operand in operands)

    match type(tree).__name__:
        case "Variable" if tree.level is None:
            return Node("dot" if tree.name.lexeme == "." else "column", tree.name.lexeme)
        case "QuotedName":
            return Node("column", tree.expression.lexeme[1:-1])
        case "Literal" if isinstance(tree.value, str):
            return Node("text", tree.value)
        case "Literal":
            return Node("number", float(tree.value))
        case "Grouping":
            return Node("brackets", None, each(tree.expression))
        case "Unary":
            return Node("operator", tree.operator.lexeme, each(tree.right))
        case "Binary" if tree.operator.lexeme in _OPERATORS:
            return Node("operator", tree.operator.lexeme, each(tree.left, tree.right))
        case "Call" if type(tree.callee).__name__ == "Variable":
            return Node("call", tree.callee.name.lexeme, each(*tree.args))
    raise InputError(
        "A formula holds only columns, numbers, operators and functions, "
        "with no named arguments (=) and no square brackets."
    )
